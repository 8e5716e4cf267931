package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
	"github.com/starhost-dev/starhost/starhost/scenario"
)

func (a *app) newTestCommand() *cobra.Command {
	var (
		suite  scenario.Suite
		filter string
	)
	cmd := &cobra.Command{
		Use: "test [PATH...]", Short: "Run the *.txtar scenarios and *_test.star files",
		Long: "Run the *.txtar scenarios, and the test_* functions in *_test.star files. Each PATH is a test file\n" +
			"or a directory to search recursively. The default is the project's extensions directory.\n" +
			"Each test gets its own working directory, home directory and state.\n\n" +
			"`starhost doc assert` and `starhost doc vis.testing` describe the functions that a test can use.",
		Example: "  starhost test\n  starhost test -v -run find .vis/extensions/marks",
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if flags := cmd.Flags(); (flags.Changed("dash-r") || flags.Changed("dash-u")) && !flags.Changed("dash-n") {
				return command.NewUsageErrorf("there is no -r or -u; the flags are -run REGEX and --update")
			}
			if suite.Filter, err = regexp.Compile(filter); err != nil {
				return command.NewUsageErrorf("-run: %w", err)
			}
			report, err := a.runTests(cmd.Context(), suite, paths)
			if err == nil && a.JSON {
				err = a.PrintJSON(report)
			}
			if err == nil && !report.OK {
				return command.ExitStatus(1)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter, "run", "", "run only the tests whose file or function matches `REGEX` (also -run)")
	flags.BoolVarP(&suite.Verbose, "verbose", "v", false, "show the transcript and logs of every test")
	flags.BoolVar(&suite.Update, "update", false, "when a scenario's cmp fails, update the expected file in the scenario")
	addSingleDashRunFlag(flags)
	return cmd
}

// addSingleDashRunFlag accepts -run as an alias of --run, as in go test. pflag parses it
// as -r -u -n, so -r and -u are ignored and -n takes the value.
func addSingleDashRunFlag(flags *pflag.FlagSet) {
	flags.BoolP("dash-r", "r", false, "")
	flags.BoolP("dash-u", "u", false, "")
	flags.VarP(flags.Lookup("run").Value, "dash-n", "n", "")
	for _, name := range []string{"dash-r", "dash-u", "dash-n"} {
		flags.Lookup(name).Hidden = true
	}
}

// A testReport is the output of test --json.
type testReport struct {
	OK      bool         `json:"ok"`
	Passed  int          `json:"passed"`
	Failed  int          `json:"failed"`
	Skipped int          `json:"skipped"`
	Tests   []testResult `json:"tests"`
}

type testResult struct {
	scenario.Result
	DurationMS int64 `json:"duration_ms"`
}

// runTests runs the tests in paths, or the project's tests if paths is empty. Without --json,
// it prints each result and a summary.
func (a *app) runTests(ctx context.Context, suite scenario.Suite, paths []string) (report testReport, err error) {
	if suite.Options, err = a.buildOptions(); err != nil {
		return report, err
	}
	if suite.Binary, err = os.Executable(); err != nil {
		return report, err
	}
	for _, path := range paths {
		if _, err := os.Stat(command.ResolvePath(a.Dir, path)); errors.Is(err, fs.ErrNotExist) {
			return report, command.NewUsageErrorf("%s: no such file or directory", path)
		}
	}
	if len(paths) == 0 {
		paths = a.listDefaultDirs(suite.Options)
	}
	a.waitUntilReady()
	startTime := time.Now()
	counts := map[scenario.Status]*int{scenario.Passed: &report.Passed, scenario.Failed: &report.Failed, scenario.Skipped: &report.Skipped}
	err = suite.Run(ctx, paths, func(result scenario.Result) {
		*counts[result.Status]++
		if report.Tests = append(report.Tests, testResult{result, result.Duration.Milliseconds()}); !a.JSON {
			_ = a.Out.PrintText(a.formatTestResult(result, suite.Verbose)) // a write error is returned when the summary is printed
		}
	})
	switch report.OK = err == nil && report.Failed == 0; {
	case errors.Is(err, fs.ErrNotExist):
		err = extension.Errorf(starhost.CodeNotFound, "no tests: %w", err).WithHint("Pass a test file or a directory of tests, or run `starhost init`.")
	case errors.Is(err, context.Canceled):
		err = extension.Errorf(starhost.CodeCancelled, "cancelled, after %d tests", len(report.Tests))
	case err == nil && !a.JSON:
		err = a.Printf("%d passed, %d failed, %d skipped (%s)\n", report.Passed, report.Failed, report.Skipped, time.Since(startTime).Round(time.Millisecond))
	}
	return report, err
}

func (a *app) formatTestResult(result scenario.Result, verbose bool) string {
	screen := a.Out
	label := map[scenario.Status]string{
		scenario.Passed: screen.ApplyStyle(terminal.Green, "ok  "), scenario.Failed: screen.ApplyStyle(terminal.Red, "FAIL"), scenario.Skipped: screen.ApplyStyle(terminal.Yellow, "skip"),
	}[result.Status]
	details := result.Duration.Round(time.Millisecond).String()
	if result.Updated {
		details += ", updated"
	}
	var output strings.Builder
	lines := strings.Split(strings.TrimSpace(result.Output), "\n")
	switch {
	case lines[0] == "":
		lines = nil
	case result.Status == scenario.Passed && !verbose:
		isFunction := result.Name != result.File // a scenario's transcript also has the warnings that it expects
		lines = slices.DeleteFunc(lines, func(line string) bool { return !isFunction || !strings.HasPrefix(line, "warning: ") })
	case result.Status == scenario.Skipped && !verbose:
		lines = lines[len(lines)-1:] // the reason
	}
	for _, line := range lines {
		output.WriteString(screen.ApplyStyle(getTranscriptStyle(line), line) + "\n")
	}
	return fmt.Sprintf("%s %s %s\n%s", label, terminal.SanitizeLine(result.Name), screen.ApplyStyle(terminal.Dim, "("+details+")"), terminal.IndentLines(output.String(), "     "))
}

func getTranscriptStyle(line string) terminal.Style {
	switch {
	case strings.HasPrefix(line, "FAIL: "), strings.HasPrefix(line, "-"):
		return terminal.Red
	case strings.HasPrefix(line, "+"):
		return terminal.Green
	case strings.HasPrefix(line, "> "):
		return terminal.Bold
	}
	return terminal.Plain
}
