package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// An ExitStatus is the error of a command that has already printed its diagnostics. Its value is the exit status.
type ExitStatus int

func (e ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// NewUsageErrorf returns a usage error, whose exit status is 2.
func NewUsageErrorf(format string, args ...any) *starhost.Error {
	return extension.Errorf(starhost.CodeInvalidArguments, format, args...)
}

// GetExitCode returns the exit status for a command's error.
func GetExitCode(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[ExitStatus](err); ok {
		return int(status)
	}
	switch extension.AsError(err).Code {
	case starhost.CodeUnknownTool, starhost.CodeInvalidArguments:
		return 2
	case starhost.CodeBlocked, starhost.CodeDenied:
		return 3
	}
	return 1
}

// PrepareCommandTree adds the --json flag to root. It wraps every command in the tree so that the command runs on the
// console, prints its own errors and returns an [ExitStatus].
func (c *Console) PrepareCommandTree(root *cobra.Command) {
	root.PersistentFlags().BoolVar(&c.JSON, "json", false, "print the result or the error as one JSON document")
	root.SetFlagErrorFunc(c.reportUsageError)
	c.prepareCommand(root)
}

func (c *Console) prepareCommand(cmd *cobra.Command) {
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = rejectUnknownCommand, func(cmd *cobra.Command, _ []string) error { return c.handleMissingCommand(cmd) }
	}
	validateArgs, run := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if validateArgs == nil {
			return nil
		}
		return c.reportUsageError(cmd, validateArgs(cmd, args))
	}
	if run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			return c.finishCommand(cmd, c.superviseCommand(cmd, func() error { return run(cmd, args) }))
		}
	}
	for _, subcommand := range cmd.Commands() {
		c.prepareCommand(subcommand)
	}
}

func rejectUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, subcommand := range cmd.Commands() {
		names = append(names, subcommand.Name())
	}
	return fmt.Errorf("unknown command %q%s", args[0], dialect.FormatSuggestion(args[0], names))
}

func (c *Console) handleMissingCommand(cmd *cobra.Command) error {
	if c.JSON {
		return wrapUsageError(cmd, errors.New("missing a command"))
	}
	return cmd.Help()
}

// ExecuteCommandTree runs the command in args, and returns the exit status. root must have been passed to
// [Console.PrepareCommandTree].
func (c *Console) ExecuteCommandTree(ctx context.Context, root *cobra.Command, args []string) int {
	// Detect --json before parsing, so that an error in an earlier argument is also reported as JSON.
	if i := slices.Index(args, "--json"); i >= 0 && !slices.Contains(args[:i], "--") {
		c.JSON = true
	}
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	return GetExitCode(c.reportUsageError(cmd, err))
}

// RunWithoutFlags calls run with the process's standard streams and without a cobra command, and returns the
// exit status.
func (c *Console) RunWithoutFlags(ctx context.Context, run func() error) int {
	c.bindStreams(os.Stdin, os.Stdout, os.Stderr)
	c.ctx = ctx
	defer c.runCleanups()
	return GetExitCode(c.finishCommand(nil, run()))
}

func (c *Console) bindStreams(stdin io.Reader, stdout, stderr io.Writer) {
	c.Stdin, c.Stdout, c.Stderr = stdin, stdout, stderr
	c.Out, c.Err = terminal.NewScreen(stdout, c.Getenv), terminal.NewScreen(stderr, c.Getenv)
}

// reportUsageError prints err, an error in the flags or arguments of cmd, and returns an [ExitStatus]. It returns
// nil, a help request and an already reported error unchanged.
func (c *Console) reportUsageError(cmd *cobra.Command, err error) error {
	if _, isReported := errors.AsType[ExitStatus](err); isReported || err == nil || errors.Is(err, pflag.ErrHelp) {
		return err
	}
	_ = c.beginCommand(cmd) // only the first error is reported
	return c.finishCommand(cmd, wrapUsageError(cmd, err))
}

func wrapUsageError(cmd *cobra.Command, err error) error {
	usageErr := extension.AsError(err)
	usageErr.Code = starhost.CodeInvalidArguments
	if unknownFlagErr, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		usageErr.Message += dialect.FormatSuggestion("--"+unknownFlagErr.GetSpecifiedName(), names)
	}
	switch {
	case usageErr.Hint != "":
	case cmd.HasSubCommands():
		usageErr.Hint = fmt.Sprintf("`%s --help` lists the commands.", cmd.CommandPath())
	default:
		usageErr.Hint = "Usage: " + cmd.UseLine()
	}
	return usageErr
}

// beginCommand binds the console to the streams and context of cmd, whose flags have been parsed, and
// resolves c.Dir.
func (c *Console) beginCommand(cmd *cobra.Command) (err error) {
	c.bindStreams(cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
	if c.parent != nil {
		c.Err = c.parent.Err // the parent's screen tracks the tasks that are drawn
		if c.Out.IsTerminal() {
			c.Out = c.parent.Out
		}
	}
	c.ctx = cmd.Context()
	c.hasPrintedJSON.Store(false)
	if c.ResolveWorkDir != nil {
		if c.Dir, err = c.ResolveWorkDir(); err != nil {
			return err
		}
	}
	c.Dir, err = filepath.Abs(c.Dir)
	return err
}

// finishCommand prints err unless it is nil or already reported, and returns the exit status as an [ExitStatus].
func (c *Console) finishCommand(cmd *cobra.Command, err error) error {
	if _, isReported := errors.AsType[ExitStatus](err); isReported || err == nil {
		return err
	}
	if errors.Is(err, syscall.EPIPE) && extension.AsError(err).File == "" { // the reader closed the pipe
		return ExitStatus(1)
	}
	c.ShowError(err)
	if c.JSON && !c.hasPrintedJSON.Load() {
		var document any = newResultHeader(err)
		if cmd.Name() == "call" {
			document = callDocument{resultHeader: newResultHeader(err)}
		}
		_ = c.PrintJSON(document) // the error is already on stderr
	}
	return ExitStatus(GetExitCode(err))
}

// A resultHeader holds the first fields of the JSON document of a command that can fail.
type resultHeader struct {
	OK    bool            `json:"ok"`
	Error *starhost.Error `json:"error"`
}

func newResultHeader(err error) resultHeader {
	if err == nil {
		return resultHeader{OK: true}
	}
	return resultHeader{Error: extension.AsError(err)}
}
