package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

// A Suite configures how tests run. The zero value is ready to use.
type Suite struct {
	// Options is the base configuration of each test's host, which includes a program's Go extensions, modules,
	// policy and limits. Each test replaces the working directory, data directory, store, environment and
	// caller with its own. Options.Dirs lists extensions directories; a test outside any extensions directory
	// starts with a copy of them.
	Options starhost.Options
	// Binary is the program that a scenario runs as starhost. It defaults to the test binary under [Main], and
	// otherwise to the starhost in PATH.
	Binary string
	// Filter, if set, keeps only the tests whose [Result].Name it matches.
	Filter *regexp.Regexp
	// Update makes a failing cmp command rewrite its expected file in the scenario.
	Update bool
	// Verbose keeps the whole transcript of a scenario, not only the section that failed.
	Verbose bool
}

// A Status is the outcome of a test.
type Status string

// The values of Status.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// A Result is the outcome of one scenario or test function.
type Result struct {
	// Name is File, and for a function also "::" and the function's name.
	Name string `json:"name"`
	// File is relative to the working directory, if it is inside that directory.
	File   string `json:"file"`
	Status Status `json:"status"`
	// Output is the transcript of a scenario, or the log of a function. After a failure it includes a line of
	// the form "FAIL: file:line: message".
	Output string `json:"output"`
	// Updated is true if [Suite].Update rewrote the file.
	Updated  bool          `json:"updated,omitempty"`
	Duration time.Duration `json:"-"`
}

// ErrNoTests is wrapped by the error that is returned if the paths contain no test, or none that matches
// the filter.
var ErrNoTests = errors.New("no tests")

// A testCase is one scenario, or one function of a file.
type testCase struct {
	testFile
	name string
	run  func(context.Context, *testEnv) Result
}

// Run runs the tests in paths concurrently, and passes their results to report in a deterministic order.
// Directories are searched recursively, and relative paths are resolved against Options.WorkDir. A failed
// test does not make Run return an error.
func (s *Suite) Run(ctx context.Context, paths []string, report func(Result)) error {
	tests, err := s.collectTests(ctx, paths)
	if err != nil {
		return err
	}
	// Run more tests than CPUs, because they mostly block on processes, disk I/O and timers.
	semaphore := make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	results := make(chan chan Result, len(tests))
	go func() {
		defer close(results)
		for _, test := range tests {
			if semaphore <- struct{}{}; ctx.Err() != nil {
				return
			}
			resultChannel := make(chan Result, 1)
			results <- resultChannel
			go func() {
				resultChannel <- s.runTest(ctx, test)
				<-semaphore
			}()
		}
	}()
	for resultChannel := range results {
		if result := <-resultChannel; ctx.Err() == nil {
			report(result)
		}
	}
	return ctx.Err()
}

// collectTests returns the tests in paths that match s.Filter.
func (s *Suite) collectTests(ctx context.Context, paths []string) (tests []testCase, _ error) {
	files, err := s.findTestFiles(paths)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%w in %s: a test is a *.txtar or a *_test.star file", ErrNoTests, strings.Join(paths, ", "))
	}
	totalCount := 0
	for _, file := range files {
		fileTests := []testCase{{file, file.displayPath, s.runScenario}}
		if strings.HasSuffix(file.path, starlarkTestSuffix) {
			fileTests = s.listTestFunctions(ctx, file)
		}
		totalCount += len(fileTests)
		for _, test := range fileTests {
			if s.Filter == nil || s.Filter.MatchString(test.name) {
				tests = append(tests, test)
			}
		}
	}
	if len(tests) == 0 {
		return nil, fmt.Errorf("%w match %#q, of the %d found", ErrNoTests, s.Filter, totalCount)
	}
	return tests, nil
}

// runTest runs test in a new testEnv.
func (s *Suite) runTest(ctx context.Context, test testCase) (result Result) {
	startTime := time.Now()
	env, err := s.newTestEnv(test.testFile)
	if err == nil {
		result = test.run(ctx, env)
		err = env.removeTempDir()
	}
	if err != nil {
		result.Status, result.Output = Failed, result.Output+formatFailure(test.displayPath, err.Error())
	}
	result.Name, result.File, result.Duration = test.name, test.displayPath, time.Since(startTime)
	return result
}

// formatFailure returns the last line of a failed test's output, in testscript's format.
func formatFailure(position, message string) string {
	return "FAIL: " + position + ": " + message + "\n"
}

// binaryVariable is the environment variable in which [Main] passes the test binary's path to each Suite.
const binaryVariable = "STARHOST_TEST_BINARY"

func (s *Suite) getBinary() string { return cmp.Or(s.Binary, os.Getenv(binaryVariable)) }
