package scenario

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

const (
	// scriptName is the base name of the normalized copy of a scenario, which testscript reads.
	scriptName = "0"

	// scenarioTimeout is the deadline after which a scenario's processes are terminated.
	scenarioTimeout = 5 * time.Minute
	// cancelGracePeriod is how long a cancelled scenario has to stop its host and its processes.
	cancelGracePeriod = time.Second
)

// runScenario runs the txtar file of env.
func (s *Suite) runScenario(ctx context.Context, env *testEnv) Result {
	original, err := os.ReadFile(env.path)
	script, restore := normalizeScript(string(original))
	copyPath := env.getTempPath(scriptName + scenarioSuffix)
	if err == nil {
		err = os.WriteFile(copyPath, []byte(script), 0o666)
	}
	if err == nil && strings.ContainsRune(script[:min(len(script), 4)], 0) {
		err = errors.New("the file is UTF-16; save it as UTF-8")
	}
	if err != nil {
		return Result{Status: Failed, Output: formatFailure(env.displayPath, err.Error())}
	}

	scriptSession := &session{testEnv: env, ctx: ctx, script: script}
	recorder := &testRecorder{isVerbose: s.Verbose, status: Passed}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer recorder.recoverPanic(env.displayPath)
		testscript.RunT(recorder, testscript.Params{
			Files: []string{copyPath}, WorkdirRoot: env.tempDir, Setup: scriptSession.setUpEnv, Cmds: scriptSession.buildCommands(),
			UpdateScripts: s.Update, Deadline: time.Now().Add(scenarioTimeout),
		})
	}()
	select {
	case <-done:
	case <-ctx.Done():
		env.interruptProcesses(done)
		return Result{Status: Failed, Output: formatFailure(env.displayPath, "cancelled")}
	}

	result := Result{Status: recorder.status, Output: strings.ReplaceAll(recorder.getOutput(), copyPath, env.displayPath)}
	switch {
	case result.Status != Passed:
	case scriptSession.verifyStubs() != nil:
		result.Status, result.Output = Failed, result.Output+formatFailure(env.displayPath, scriptSession.verifyStubs().Error())
	case !getCommandLinePattern().MatchString(getCommandSection(script)):
		result.Status, result.Output = Failed, formatFailure(env.displayPath, "the scenario has no commands; they go before its first file")
	}
	if updated, err := os.ReadFile(copyPath); s.Update && err == nil && !bytes.Equal(updated, []byte(script)) {
		if err := fsutil.WriteAtomic(env.path, []byte(restore(string(updated))), 0o666); err != nil {
			return Result{Status: Failed, Output: result.Output + formatFailure(env.displayPath, err.Error())}
		}
		result.Updated = true
	}
	return result
}

// interruptProcesses interrupts the scenario's child processes until done is closed, and kills them after
// cancelGracePeriod. testscript cannot cancel its wait for a process.
func (env *testEnv) interruptProcesses(done <-chan struct{}) {
	deadline, retryTicks := time.After(cancelGracePeriod), time.Tick(cancelGracePeriod/4)
	for {
		signalChildren("WORK="+env.workDir, os.Interrupt)
		select {
		case <-done:
			return
		case <-retryTicks:
		case <-deadline:
			signalChildren("WORK="+env.workDir, os.Kill)
			return
		}
	}
}

var (
	getCommandLinePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*[^#\s]`) })
	// getPaddedMarkerPattern returns a pattern for a txtar file marker with trailing whitespace.
	getPaddedMarkerPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(-- .+ --)[ \t]+$`) })
	// getBoilerplatePattern returns a pattern for testscript's own output: the work directory, the environment
	// in verbose mode, and the PASS line.
	getBoilerplatePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\AWORK=.*\n(?:(?:[^\s#>]+=.*\n)+\n)?|(?m)^PASS\n`) })
)

// getCommandSection returns the part of a scenario before its files.
func getCommandSection(script string) string { return string(txtar.Parse([]byte(script)).Comment) }

// normalizeScript removes a byte order mark and CRLF line endings from original, and returns a function
// that restores them. If the first line ends with a bare LF, any CRLF is treated as content and kept. It
// also removes trailing whitespace from file markers, which txtar would otherwise not recognize.
func normalizeScript(original string) (script string, restore func(string) string) {
	script, hasBOM := strings.CutPrefix(original, fsutil.BOM)
	firstLine, _, _ := strings.Cut(script, "\n")
	hasCRLF := strings.HasSuffix(firstLine, "\r")
	if hasCRLF {
		script = strings.ReplaceAll(script, "\r\n", "\n")
	}
	return getPaddedMarkerPattern().ReplaceAllString(script, "$1"), func(script string) string {
		if hasCRLF {
			script = strings.ReplaceAll(script, "\n", "\r\n")
		}
		if hasBOM {
			script = fsutil.BOM + script
		}
		return script
	}
}

// A testRecorder implements [testscript.T] for one scenario, and records its status and log. Like
// [testing.T], it ends the test by exiting the calling goroutine.
type testRecorder struct {
	isVerbose bool
	status    Status
	log       strings.Builder
	reason    string // the message of a skip or a fatal error
}

func (t *testRecorder) Run(_ string, fn func(testscript.T)) { fn(t) }
func (t *testRecorder) Parallel()                           {}
func (t *testRecorder) Verbose() bool                       { return t.isVerbose }
func (t *testRecorder) Log(args ...any)                     { fmt.Fprint(&t.log, args...) }
func (t *testRecorder) FailNow()                            { t.endTest(Failed) }
func (t *testRecorder) Fatal(args ...any)                   { t.endTest(Failed, args...) }
func (t *testRecorder) Skip(args ...any)                    { t.endTest(Skipped, args...) }

func (t *testRecorder) endTest(status Status, reason ...any) {
	if t.status = status; len(reason) > 0 {
		t.reason = fmt.Sprintln(reason...)
	}
	runtime.Goexit()
}

// recoverPanic records a panic as the scenario's failure. The conditions [short] and [net] panic outside go
// test.
func (t *testRecorder) recoverPanic(file string) {
	if cause := recover(); cause != nil {
		t.status, t.reason = Failed, formatFailure(file, fmt.Sprint(cause))
	}
}

func (t *testRecorder) getOutput() string {
	return getBoilerplatePattern().ReplaceAllString(t.log.String(), "") + t.reason
}
