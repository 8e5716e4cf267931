//go:build unix

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

const processToolsSource = `
def hi():
    """Say hi."""
    return "hi"

def linger():
    """Start a grandchild, and wait."""
    job = vis.shell("sleep 600 & echo $!; wait", background = True)
    while not job.logs():
        vis.sleep(0.005)
    print("child", job.logs().strip())
    vis.publish_activity(vis.ActivityPresentation("Linger", content = vis.ActivityProgress("files", 1, 4)))
    job.wait()

def big():
    """Return 50 MB."""
    return ["x" * 1000000] * 50

def hostile():
    """Return an escape sequence."""
    return "\x1b]0;title\a"

def form():
    """Ask for one of each."""
    answer = vis.ask("Details", [
        dict(name = "name", is_required = True), dict(name = "key", type = "password"), dict(name = "note", type = "multiline"),
        dict(name = "one", type = "select", options = ["x", "y"]), dict(name = "many", type = "multiselect", options = ["x", "y"]),
        dict(name = "sure", type = "checkbox"), dict(name = "size", type = "range", min = 1, max = 5, default = 2),
    ])
    return "got " + json.encode(dict(answer.values, key = len(answer.values["key"]))) if answer else "was " + answer.reason

vis.register_extension(vis.Extension("t", "Tools.", symbols = [vis.Symbol(f) for f in [hi, linger, big, hostile, form]],
    op_hooks = [vis.Guard(["shell"], lambda call: vis.confirm("Risky."))]))
`

// A testProcess is the test binary running as starhost in a temporary project.
type testProcess struct {
	*testing.T
	*exec.Cmd
	output         io.Reader
	terminalInput  io.Writer
	receivedOutput []byte
	matchedLength  int // length of the prefix of receivedOutput that expectOutput has matched
}

func newTestProcess(t *testing.T, args ...string) *testProcess {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	s := &testProcess{T: t, Cmd: exec.CommandContext(ctx, getTestBinary(t), args...)}
	s.Args[0], s.Dir = "starhost", t.TempDir()
	s.Env = []string{"STARHOST_HOME=" + t.TempDir(), "TERM=xterm", "PATH=" + os.Getenv("PATH")}
	s.requireNoError(os.MkdirAll(filepath.Join(s.Dir, ".vis", "extensions"), 0o777))
	s.writeEntry(processToolsSource)
	return s
}

func (s *testProcess) requireNoError(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *testProcess) getEntryPath() string {
	return filepath.Join(s.Dir, ".vis", "extensions", "t.star")
}

func (s *testProcess) writeEntry(source string) {
	s.requireNoError(os.WriteFile(s.getEntryPath(), []byte(source), 0o666))
}

func (s *testProcess) startWithTerminal(env ...string) *testProcess {
	s.Env = append(s.Env, env...)
	terminal, err := pty.StartWithSize(s.Cmd, &pty.Winsize{Rows: 24, Cols: 80})
	s.requireNoError(err)
	s.Cleanup(func() { terminal.Close() })
	s.output, s.terminalInput = terminal, terminal
	return s
}

// startWithPipe starts the process with its stdout and stderr on one pipe.
func (s *testProcess) startWithPipe() *testProcess {
	output, err := s.StdoutPipe()
	s.output, s.Stderr = output, s.Stdout
	s.requireNoError(errors.Join(err, s.Start()))
	return s
}

// expectOutput reads the output until pattern matches, and returns the last capture group.
func (s *testProcess) expectOutput(pattern string) string {
	s.Helper()
	re, buffer := regexp.MustCompile(pattern), make([]byte, 4096)
	for {
		if match := re.FindSubmatchIndex(s.receivedOutput[s.matchedLength:]); match != nil {
			group := s.receivedOutput[s.matchedLength:][match[len(match)-2]:match[len(match)-1]]
			s.matchedLength += match[1]
			return string(group)
		}
		n, err := s.output.Read(buffer)
		if s.receivedOutput = append(s.receivedOutput, buffer[:n]...); err != nil {
			s.Fatalf("expected %q, but the output ended: %q", pattern, s.receivedOutput)
		}
	}
}

func (s *testProcess) answerPrompt(prompt, keys string) {
	s.Helper()
	s.expectOutput(prompt)
	_, err := io.WriteString(s.terminalInput, keys)
	s.requireNoError(err)
}

// expectExit waits for the process to exit, checks its exit status, and returns its complete output.
func (s *testProcess) expectExit(status int) string {
	s.Helper()
	rest, _ := io.ReadAll(s.output) // reading a closed terminal returns an error
	s.receivedOutput = append(s.receivedOutput, rest...)
	if err := s.Wait(); s.ProcessState.ExitCode() != status {
		s.Fatalf("got %v, expected status %d: %q", err, status, s.receivedOutput)
	}
	return string(s.receivedOutput)
}

func TestSignalTerminatesCallAndChildren(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newTestProcess(t, "--trust", "call", "linger", "--json").startWithPipe()
			child := s.expectOutput(`child (\d+)\n`)
			s.requireNoError(s.Process.Signal(signal))
			s.expectOutput(`"outcome": "cancelled"`)
			s.expectExit(1)
			pid, _ := strconv.Atoi(child)
			if stat, _ := os.ReadFile("/proc/" + child + "/stat"); syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z") {
				t.Errorf("process %d is still there", pid)
			}
		})
	}
}

func TestLargeResultIsNotTruncated(t *testing.T) {
	s := newTestProcess(t, "--trust", "call", "big")
	out, err := s.Output()
	if expected := len("[\n]\n") + 50*(1000000+len(`  "",`+"\n")) - 1; err != nil || len(out) != expected {
		t.Errorf("got %d bytes and %v, expected %d", len(out), err, expected)
	}
}

func TestClosedStdoutExitsWithoutMessage(t *testing.T) {
	s := newTestProcess(t, "--trust", "call", "big")
	var stderr strings.Builder
	stdout, err := s.StdoutPipe()
	s.Stderr = &stderr
	s.requireNoError(errors.Join(err, s.Start(), stdout.Close()))
	if err := s.Wait(); s.ProcessState.ExitCode() != 1 || stderr.Len() > 0 {
		t.Errorf("got %v and %q, expected status 1 and no message", err, stderr.String())
	}
}

func TestDevReportsEachSaveAndRepeatsItsCommand(t *testing.T) {
	s := newTestProcess(t, "--trust", "dev", "--json", "--run", "call 'hi'").startWithPipe()
	s.expectOutput(`(?m)^{"event":"loaded","extension":"t".*\n{"event":"run".*"exit":0,"stdout":"hi\\n"}$`)
	s.writeEntry("def (")
	s.expectOutput(`"event":"stale".*"line":1`)
	s.expectOutput(`"stdout":"hi\\n"`)
	s.writeEntry(strings.Replace(processToolsSource, `return "hi"`, `return "ho"`, 1))
	s.expectOutput(`"event":"loaded"`)
	s.expectOutput(`"stdout":"ho\\n"`)
	s.requireNoError(os.Remove(s.getEntryPath()))
	s.expectOutput(`"event":"removed"`)
	s.expectOutput(`"exit":2`)
	s.requireNoError(s.Process.Signal(syscall.SIGTERM))
	s.expectExit(0)
}

func TestDevExitsWhenStdinCloses(t *testing.T) {
	s := newTestProcess(t, "--trust", "dev")
	stdin, err := s.StdinPipe()
	s.requireNoError(err)
	s.startWithPipe().expectOutput(`loaded: t \(.vis/extensions/t.star\)`)
	s.requireNoError(stdin.Close())
	s.expectExit(0)
}

func TestTerminalShowsProgressUntilInterrupt(t *testing.T) {
	s := newTestProcess(t, "--trust", "call", "linger").startWithTerminal()
	s.answerPrompt(`█+░+  25% files`, "\x03")
	s.expectOutput(`\x1b\[J.*✗.*cancelled after`)
	s.expectExit(1)
}

func TestEscapeSequencesFollowTerminalSettings(t *testing.T) {
	for setting, forbidden := range map[string]string{"TERM=xterm": `\x1b\]|\a`, "NO_COLOR=1": `\x1b\[\d+m`, "TERM=dumb": `\x1b`} {
		t.Run(setting, func(t *testing.T) {
			out := newTestProcess(t, "--trust", "call", "hostile").startWithTerminal(setting).expectExit(0)
			if !strings.Contains(out, `\u001b]0;title\u0007`) || regexp.MustCompile(forbidden).MatchString(out) {
				t.Errorf("got %q", out)
			}
		})
	}
}

func TestTerminalPromptsForEveryFieldType(t *testing.T) {
	s := newTestProcess(t, "--trust", "call", "form").startWithTerminal("NO_COLOR=1")
	for _, step := range [][2]string{
		{"name: ", "\r"}, {"(?s)is needed.*name: ", "Ada\r"}, {"key.*: ", "hunter2\r"}, {"> ", "a\r\rb\r.\r"},
		{`(?s)2\) y.*> `, "3\r"}, {`(?s)got "3".*> `, "2\r"}, {`(?s)2\) y.*> `, "y, 1\r"}, {`\[y/N\] `, "y\r"},
		{"size.*: ", "9\r"}, {"(?s)at most 5.*size.*: ", "\r"},
	} {
		s.answerPrompt(step[0], step[1])
	}
	actual := s.expectOutput(`got (\{.*\})`)
	for _, expected := range []string{`"name":"Ada"`, `"key":7`, `"note":"a\n\nb"`, `"one":"y"`, `"many":["y","x"]`, `"sure":true`, `"size":2`} {
		if !strings.Contains(actual, expected) {
			t.Errorf("got %s, expected %s in it", actual, expected)
		}
	}
	if out := s.expectExit(0); strings.Contains(out, "hunter2") {
		t.Errorf("the password was shown: %q", out)
	}
}

func TestTerminalFormCanBeCancelled(t *testing.T) {
	for name, tt := range map[string]struct {
		line, prompt, keys, expected string
		status                       int
	}{
		"Ctrl-D":  {"--trust call form", "name: ", "\x04", "was cancelled", 0},
		"Ctrl-C":  {"--trust call form", "name: ", "\x03", "error: .*cancelled", 1},
		"confirm": {"--trust emit shell command=ls", `\[y/N\] `, "y\r", "", 0},
		"decline": {"--trust emit shell command=ls", `\[y/N\] `, "\r", "not confirmed", 3},
		"trust":   {"call hi", `\[y/N\] `, "y\r", `(?m)^hi\r$`, 0},
		"doubt":   {"call hi", `\[y/N\] `, "n\r", "untrusted", 3},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTestProcess(t, strings.Fields(tt.line)...).startWithTerminal("NO_COLOR=1")
			s.answerPrompt(tt.prompt, tt.keys)
			s.expectOutput(tt.expected)
			s.expectExit(tt.status)
		})
	}
}
