package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// parseArgsManually replaces cobra's flag parsing for cmd, so that a negative number such as -5 is a
// positional argument. If allowUnknownFlags is true, every argument that is not one of cmd's flags is also
// positional.
func parseArgsManually(cmd *cobra.Command, allowUnknownFlags bool) *cobra.Command {
	validateArgs, run, complete := cmd.Args, cmd.RunE, cmd.ValidArgsFunction
	var positionalArgs []string
	cmd.DisableFlagParsing = true
	cmd.Args = func(cmd *cobra.Command, args []string) (err error) {
		if positionalArgs, err = parseFlags(cmd, args, allowUnknownFlags); err != nil {
			return err
		}
		if isHelpRequested, _ := cmd.Flags().GetBool("help"); isHelpRequested {
			return pflag.ErrHelp
		}
		return validateArgs(cmd, positionalArgs)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd, positionalArgs) }
	if complete != nil {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, partial string) ([]string, cobra.ShellCompDirective) {
			positionalArgs, err := parseFlags(cmd, args, allowUnknownFlags)
			if err != nil { // partial is the value of a flag
				return nil, cobra.ShellCompDirectiveDefault
			}
			return complete(cmd, positionalArgs, partial)
		}
	}
	return cmd
}

// parseFlags sets the flags of cmd from args, and returns the positional arguments.
func parseFlags(cmd *cobra.Command, args []string, allowUnknownFlags bool) (positionalArgs []string, err error) {
	cmd.InheritedFlags() // merges the inherited flags into cmd.Flags
	flagSet := cmd.Flags()
	var flagArgs []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			positionalArgs = append(positionalArgs, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' || strings.ContainsAny(arg[1:2], "0123456789.") {
			positionalArgs = append(positionalArgs, arg)
			continue
		}
		flag, hasInlineValue := flagSet.ShorthandLookup(arg[1:2]), len(arg) > 2
		if longName, ok := strings.CutPrefix(arg, "--"); ok {
			longName, _, hasInlineValue = strings.Cut(longName, "=")
			flag = flagSet.Lookup(longName)
		}
		switch {
		case flag == nil && allowUnknownFlags:
			positionalArgs = append(positionalArgs, arg)
		case flag == nil && arg[1] != '-':
			return nil, NewUsageErrorf("unknown flag %s", arg).WithHint("To pass it as a value, put -- before it.")
		case flag != nil && flag.NoOptDefVal == "" && !hasInlineValue && i+1 < len(args):
			i++
			flagArgs = append(flagArgs, arg, args[i])
		default:
			flagArgs = append(flagArgs, arg)
		}
	}
	return positionalArgs, flagSet.Parse(flagArgs)
}

// RequireArgs returns a validator that requires one positional argument for each of requiredNames, and allows up
// to maxOptional more. A negative maxOptional allows any number.
func RequireArgs(maxOptional int, requiredNames ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(requiredNames):
			return errors.New("missing " + requiredNames[len(args)])
		case maxOptional >= 0 && len(args) > len(requiredNames)+maxOptional:
			return fmt.Errorf("unexpected argument %q", args[len(requiredNames)+maxOptional])
		}
		return nil
	}
}

// parseKeywordArg splits arg at the first "=". ok is false unless name is an identifier.
func parseKeywordArg(arg string) (name, value string, ok bool) {
	name, value, ok = strings.Cut(arg, "=")
	for i, r := range name {
		ok = ok && (unicode.IsLetter(r) || r == '_' || i > 0 && '0' <= r && r <= '9')
	}
	return name, value, ok && name != ""
}

// splitArgs separates args into positional values and KEY=VALUE arguments.
func splitArgs(args []string) (values []any, keywords map[string]any, err error) {
	keywords = map[string]any{}
	for _, arg := range args {
		switch name, value, ok := parseKeywordArg(arg); {
		case !ok:
			values = append(values, arg)
		case keywords[name] != nil:
			return nil, nil, NewUsageErrorf("%s is given twice", name)
		default:
			keywords[name] = value
		}
	}
	return values, keywords, nil
}

// parseKeywordArgs is splitArgs for a command that accepts only KEY=VALUE arguments.
func parseKeywordArgs(args []string) (map[string]any, error) {
	values, keywords, err := splitArgs(args)
	if len(values) > 0 {
		return nil, NewUsageErrorf("got %q, expected KEY=VALUE", values[0])
	}
	return keywords, err
}

// readInput returns the content of the file name, or of stdin for "-", without a byte order mark. It
// returns an error if the content exceeds the default size limit of a value.
func (c *Console) readInput(name string) ([]byte, error) {
	return c.readInputWithLimit(name, dialect.Limits{}.ApplyDefaults().Value)
}

func (c *Console) readInputWithLimit(name string, maxBytes int) ([]byte, error) {
	source := c.Stdin
	if name != "-" {
		file, err := os.Open(ResolvePath(c.Dir, name))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	data, err := io.ReadAll(io.LimitReader(terminal.NewCancelableReader(c.ctx, source), int64(maxBytes)+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the input is over the limit of %d MiB", maxBytes>>20)
	}
	return fsutil.TrimBOM(data), err
}

// wrapInputError converts err, from reading inputName, to a usage error. It returns a cancellation
// unchanged.
func wrapInputError(inputName string, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return NewUsageErrorf("%s: %w", inputName, err)
}

const argsFlagUsage = "named arguments as a `JSON` object; @FILE reads the object from a file, and - from stdin"

// readArgsFlag returns the JSON object given by the --args flag, or nil if the flag is not set.
func (c *Console) readArgsFlag(cmd *cobra.Command) (data json.RawMessage, err error) {
	flag := cmd.Flags().Lookup("args")
	if !flag.Changed {
		return nil, nil
	}
	flagValue := flag.Value.String()
	if name, isFile := strings.CutPrefix(flagValue, "@"); isFile || flagValue == "-" {
		data, err = c.readInput(name)
	} else {
		data = []byte(flagValue)
	}
	if err == nil {
		err = validateJSONObject(data)
	}
	if err != nil {
		return nil, wrapInputError("--args", err)
	}
	return data, nil
}

// validateJSONObject returns an error unless data is exactly one JSON object.
func validateJSONObject(data []byte) error {
	if err := contract.ValidateJSON(data); err != nil {
		return err
	}
	if data = bytes.TrimSpace(data); data[0] != '{' {
		return fmt.Errorf("got %.40s, expected a JSON object", data)
	}
	return nil
}
