package cli

import (
	"bytes"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/formatter"
	"github.com/starhost-dev/starhost/starhost/internal/sourcefile"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// stdinFilename stands for stdin in the output of fmt.
const stdinFilename = "<stdin>"

func (a *app) newFmtCommand() *cobra.Command {
	var checkOnly bool
	cmd := &cobra.Command{
		Use: "fmt [PATH...]", Short: "Format Starlark files",
		Long: "Normalize the indentation, spacing and blank lines of Starlark files, and print the name of each\n" +
			"changed file. Each PATH is a file, or a directory to search recursively for *.star files. The default\n" +
			"is the project's extensions directory. The PATH - formats stdin to stdout.\n\n" +
			"A file that does not parse is not changed. This command runs no extension, and needs no trust.",
		Example: "  starhost fmt\n  starhost fmt --check .\n  starhost fmt - < rules.star",
		RunE:    func(cmd *cobra.Command, paths []string) error { return a.runFmt(cmd.Context(), paths, checkOnly) },
	}
	cmd.Flags().BoolVar(&checkOnly, "check", false, "change nothing; print the files that would change, and exit 1 if there are any")
	return cmd
}

// A formatReport is the output of fmt --json.
type formatReport struct {
	OK      bool              `json:"ok"`
	Changed []string          `json:"changed"`
	Errors  []*starhost.Error `json:"errors"`
	// Formatted is the result for stdin, without --check.
	Formatted *string `json:"formatted,omitempty"`
}

// A formatRun is one execution of fmt.
type formatRun struct {
	console       *command.Console
	checkOnly     bool
	maxSourceSize int
	report        formatReport
}

func (a *app) runFmt(ctx context.Context, paths []string, checkOnly bool) error {
	opts, err := a.buildOptions()
	if err != nil {
		return err
	}
	run := formatRun{
		console: a.Console, checkOnly: checkOnly, maxSourceSize: dialect.Limits{Source: opts.Limits.Source}.ApplyDefaults().Source,
		report: formatReport{Changed: []string{}, Errors: []*starhost.Error{}},
	}
	a.waitUntilReady() // a signal must not leave a temporary file
	switch {
	case len(paths) == 0:
		err = run.formatPaths(ctx, a.listDefaultDirs(opts))
	case !slices.Contains(paths, "-"):
		err = run.formatPaths(ctx, paths)
	case len(paths) == 1:
		err = run.formatStdin(ctx)
	default:
		err = command.NewUsageErrorf("got - among %d paths, expected it to be the only PATH", len(paths))
	}
	run.report.OK = len(run.report.Errors) == 0 && (!checkOnly || len(run.report.Changed) == 0)
	if err == nil && a.JSON {
		err = a.PrintJSON(run.report)
	}
	if err == nil && !run.report.OK {
		return command.ExitStatus(1)
	}
	return err
}

// formatPaths records the errors of files in the report. It returns only a cancellation or an error of stdout.
func (r *formatRun) formatPaths(ctx context.Context, paths []string) error {
	absolutePaths := make([]string, len(paths))
	for i, path := range paths {
		absolutePaths[i] = command.ResolvePath(r.console.Dir, path)
	}
	for path, err := range sourcefile.FindFiles(absolutePaths) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		isChanged := false
		if err == nil {
			isChanged, err = r.formatFile(path)
		}
		if err != nil {
			r.recordError(err)
		} else if isChanged {
			if err := r.recordChange(path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *formatRun) formatFile(path string) (isChanged bool, _ error) {
	source, err := sourcefile.ReadFile(path, r.maxSourceSize)
	if err != nil {
		return false, err
	}
	formatted, err := r.formatWithinLimit(path, source)
	if err == nil && !r.checkOnly {
		err = sourcefile.RewriteFile(path, source, formatted)
	}
	return !bytes.Equal(source, formatted), err
}

// formatStdin records an error of the input in the report. It returns only an error of stdout.
func (r *formatRun) formatStdin(ctx context.Context) error {
	var formatted []byte
	source, err := sourcefile.ReadSource(stdinFilename, terminal.NewCancelableReader(ctx, r.console.Stdin), r.maxSourceSize)
	if err == nil {
		formatted, err = r.formatWithinLimit(stdinFilename, source)
	}
	switch {
	case err != nil:
		r.recordError(err)
		return nil
	case r.checkOnly:
	case r.console.JSON:
		r.report.Formatted = new(string(formatted))
	default:
		return r.console.Printf("%s", formatted)
	}
	if bytes.Equal(source, formatted) {
		return nil
	}
	return r.recordChange(stdinFilename)
}

// formatWithinLimit formats source, and rejects a result that is too large for a host to load.
func (r *formatRun) formatWithinLimit(path string, source []byte) ([]byte, error) {
	formatted, err := formatter.FormatSource(path, source)
	if len(formatted) > r.maxSourceSize {
		return nil, sourcefile.NewSizeError(path, "formatted file", r.maxSourceSize)
	}
	return formatted, err
}

func (r *formatRun) recordChange(path string) error {
	if r.report.Changed = append(r.report.Changed, path); r.console.JSON {
		return nil
	}
	return r.console.Printf("%s\n", r.console.ShortenPath(path))
}

func (r *formatRun) recordError(err error) {
	r.report.Errors = append(r.report.Errors, extension.AsError(err))
	r.console.ShowError(err)
}
