package scenario

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

// listTestFunctions returns a test for each test_* function of file. If file does not load or has no such
// function, it returns one failing test.
func (s *Suite) listTestFunctions(ctx context.Context, file testFile) (tests []testCase) {
	name, _ := filepath.Rel(file.extensionsDir, file.path) // both are absolute
	src := builtins.Source{Dir: file.extensionsDir, Entry: filepath.ToSlash(name), ReadFile: func(name string) ([]byte, error) { return fs.ReadFile(os.DirFS(file.extensionsDir), name) }}
	listResult := s.runTest(ctx, testCase{file, file.displayPath, newFileRunner(src, func(_ context.Context, _ *testkit.Test, loadedFile *hostapi.TestFile) ([]string, error) {
		src.Programs = loadedFile.Programs // each test executes the file again, but reuses the compiled program
		for _, function := range loadedFile.TestNames {
			tests = append(tests, testCase{file, file.displayPath + "::" + function, newFileRunner(src, func(ctx context.Context, test *testkit.Test, loadedFile *hostapi.TestFile) ([]string, error) {
				return test.RunFunction(ctx, loadedFile, function)
			})})
		}
		if len(tests) == 0 {
			return nil, errors.New("the file has no function whose name starts with test_")
		}
		return nil, nil
	})})
	if listResult.Status == Failed {
		return []testCase{{file, file.displayPath, func(context.Context, *testEnv) Result { return listResult }}}
	}
	return tests
}

// newFileRunner returns a testCase.run function that starts a host, loads the file of src, and passes it to
// fn.
func newFileRunner(src builtins.Source, fn func(context.Context, *testkit.Test, *hostapi.TestFile) (warnings []string, _ error)) func(context.Context, *testEnv) Result {
	return func(ctx context.Context, env *testEnv) Result {
		var log strings.Builder
		warnings, err := func() ([]string, error) {
			if err := env.copyExtensions(); err != nil {
				return nil, err
			}
			opts := env.buildHostOptions(env.workDir, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: dropTimeAttr})))
			opts.NoBundles = true // no other host will read them
			host, err := starhost.New(opts)
			if err != nil {
				return nil, err
			}
			defer host.Close()
			test := &testkit.Test{Stubs: &env.kit, Host: host, Setenv: env.setVariable, Caller: opts.Caller}
			file, err := test.LoadFile(ctx, env.getExtensionsCopyDir(), src)
			if err != nil {
				return nil, err
			}
			return fn(ctx, test, file)
		}()
		for _, warning := range warnings {
			fmt.Fprintf(&log, "warning: %s\n", warning)
		}
		status := Passed
		if skipped, ok := errors.AsType[*testkit.SkipError](err); ok {
			status = Skipped
			log.WriteString(skipped.Reason + "\n")
		} else if err != nil {
			status = Failed
			log.WriteString(formatError(extension.AsError(err).SetDefaultPosition(env.displayPath, 0)))
		}
		return Result{Status: status, Output: env.replaceTempPaths(log.String())}
	}
}

func dropTimeAttr(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}

// formatError returns the "FAIL: file:line: message" line for err, followed by its source line,
// traceback and hint. Paths are kept absolute, for [testEnv.replaceTempPaths].
func formatError(err *starhost.Error) string {
	var plainScreen terminal.Screen
	return "FAIL: " + err.Error() + "\n" + plainScreen.FormatErrorDetails(err, terminal.Plain, func(path string) string { return path })
}
