package scenario

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// Test runs the scenarios and *_test.star files in paths as parallel subtests of t. Each test's host is
// configured from opts. Directories are searched recursively, and paths defaults to "testdata".
func Test(t *testing.T, opts starhost.Options, paths ...string) {
	t.Helper()
	(&Suite{Options: opts}).Test(t, paths...)
}

// Test is [Test] with the suite's settings.
func (s *Suite) Test(t *testing.T, paths ...string) {
	t.Helper()
	if len(paths) == 0 {
		paths = []string{"testdata"}
	}
	suite := *s
	suite.Verbose = s.Verbose || testing.Verbose()
	tests, err := suite.collectTests(t.Context(), paths)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range tests {
		// Each directory is one element of the subtest name, for -run: TestScenarios/reload/rename.
		name := strings.NewReplacer(scenarioSuffix, "", starlarkTestSuffix, "", "::", "/").Replace(test.relativePath + strings.TrimPrefix(test.name, test.displayPath))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			switch result := suite.runTest(t.Context(), test); result.Status {
			case Failed:
				t.Error("\n" + result.Output)
			case Skipped:
				t.Skip("\n" + result.Output)
			default:
				t.Log("\n" + result.Output)
			}
		})
	}
}

// Main lets scenarios run the test binary as starhost, so that nothing has to be built or installed, and
// lets them use the sandbox. Call it as the only statement of TestMain, with the program's main function.
func Main(m *testing.M, main func()) {
	sandbox.Main()
	executable, err := os.Executable()
	// A test may also start the binary by its real path, as an agent's configuration file does.
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == binaryName || err == nil && os.Getenv(testProcessVariable) == executable {
		main()
		os.Exit(0)
	}
	if err := cmp.Or(err, os.Setenv(binaryVariable, executable)); err != nil {
		fmt.Fprintln(os.Stderr, "scenario:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}
