//go:build unix

package shell_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/builtins/shell"
)

func TestMain(m *testing.M) {
	if line := os.Getenv("SHELL_TEST_HOST"); line != "" {
		fmt.Println(shell.RunCommand(context.Background(), shell.Command{Line: line}))
		return
	}
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	goleak.VerifyTestMain(m)
}

func mustRunCommand(t *testing.T, c shell.Command) shell.Result {
	t.Helper()
	result, err := shell.RunCommand(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func mustStartProcess(t *testing.T, c shell.Command) *shell.Process {
	t.Helper()
	p, err := shell.StartProcess(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.StopGroup() })
	return p
}

func writeFile(t *testing.T, path, content string, perm fs.FileMode) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), perm)); err != nil {
		t.Fatal(err)
	}
}

// waitForFirstLine returns the first line of p's output, once it is complete.
func waitForFirstLine(t *testing.T, p *shell.Process) string {
	t.Helper()
	for {
		running := p.IsRunning()
		if line, _, ok := strings.Cut(p.GetOutput(), "\n"); ok {
			return line
		} else if !running {
			t.Fatalf("the command ended without a line: %+v", p.StopGroup())
		}
		runtime.Gosched()
	}
}

// expectProcessExited fails the test if the process with the given id is running. A zombie counts as exited.
func expectProcessExited(t *testing.T, id string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(id))
	if err != nil {
		t.Fatal(err)
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	running := err == nil && !strings.Contains(string(stat), ") Z")
	if runtime.GOOS != "linux" {
		running = exec.Command("kill", "-0", strconv.Itoa(pid)).Run() == nil
	}
	if running {
		t.Errorf("process %d is still running", pid)
	}
}

func TestRun(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "bin", "greet"), "#!/bin/sh\necho hello\n", 0o700)
	writeFile(t, filepath.Join(dir, "plain", "greet"), "", 0o600)
	largeInput := strings.Repeat("0123456789", 100_000)

	for name, test := range map[string]struct {
		command shell.Command
		exit    int
		stdout  string
		stderr  string
	}{
		"both streams":     {shell.Command{Line: "echo out; echo err >&2; exit 3"}, 3, "out\n", "err\n"},
		"argv is not code": {shell.Command{Argv: []string{"echo", "$HOME; *"}}, 0, "$HOME; *\n", ""},
		"signal":           {shell.Command{Line: "kill -KILL $$"}, 137, "", ""},
		"no input":         {shell.Command{Line: "cat"}, 0, "", ""},
		"large input":      {shell.Command{Line: "cat", Stdin: []byte(largeInput)}, 0, largeInput, ""},
		"unread input":     {shell.Command{Line: "true", Stdin: []byte(largeInput)}, 0, "", ""},
		"invalid text":     {shell.Command{Line: `printf 'a\377b'`}, 0, "a\uFFFDb", ""},
		"reopened stream":  {shell.Command{Line: "echo a >/dev/stderr"}, 0, "", "a\n"},
		"directory":        {shell.Command{Line: "pwd -P", Dir: dir}, 0, dir + "\n", ""},
		"relative program": {shell.Command{Argv: []string{"bin/greet"}, Dir: dir}, 0, "hello\n", ""},
		"explicit env":     {shell.Command{Argv: []string{"env"}, Env: []string{"A=1", "A=2"}}, 0, "A=2\n", ""},
		"empty env":        {shell.Command{Argv: []string{"env"}, Env: []string{}}, 0, "", ""},
		"own PATH": {
			shell.Command{Argv: []string{"greet"}, Dir: dir, Env: []string{"PATH=/usr/bin", "PATH=plain:bin"}},
			0, "hello\n", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual := mustRunCommand(t, test.command)
			if actual.Exit != test.exit || actual.Stdout != test.stdout || actual.Stderr != test.stderr ||
				len(actual.Out) != len(test.stdout+test.stderr) || actual.TimedOut || actual.Truncated || actual.Duration <= 0 {
				t.Errorf("got %+.200v", actual)
			}
		})
	}
}

func TestInvalidCommands(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "crlf"), "#!/bin/sh\r\n", 0o700)
	writeFile(t, filepath.Join(dir, "plain"), "", 0o600)
	for _, test := range []struct {
		command    shell.Command
		expected   string
		isNotExist bool
	}{
		{shell.Command{}, "the command is empty", false},
		{shell.Command{Line: "true", Argv: []string{"true"}}, "got both", false},
		{shell.Command{Line: "echo \x00"}, "NUL byte", false},
		{shell.Command{Line: "true", Env: []string{"A=\x00"}}, "NUL", false},
		{shell.Command{Line: "true", Timeout: -1}, "timeout", false},
		{shell.Command{Line: "true", MaxOutput: -1}, "output limit", false},
		{shell.Command{Line: "true", Dir: dir + "/missing"}, "working directory " + dir + "/missing does not exist", true},
		{shell.Command{Line: "true", Dir: dir + "/plain"}, "is a file", false},
		{shell.Command{Argv: []string{"no-such-program"}}, `program "no-such-program" is not on PATH`, true},
		{shell.Command{Argv: []string{"crlf"}, Dir: dir, Env: []string{"PATH=:/bin"}}, "is not on PATH", true},
		{shell.Command{Argv: []string{"./missing"}, Dir: dir}, `program "./missing" does not exist`, true},
		{shell.Command{Argv: []string{"./plain"}, Dir: dir}, `cannot run "./plain": permission denied`, false},
		{shell.Command{Argv: []string{"./crlf"}, Dir: dir, Interactive: true}, "check its #! line", true},
	} {
		_, err := shell.RunCommand(t.Context(), test.command)
		if err == nil || !strings.Contains(err.Error(), test.expected) || errors.Is(err, fs.ErrNotExist) != test.isNotExist {
			t.Errorf("%+v: got %v, expected %q (missing: %v)", test.command, err, test.expected, test.isNotExist)
		}
	}
}

// ignoreTermPrefix starts a grandchild that ignores SIGTERM from the moment it is forked.
const ignoreTermPrefix = `trap '' TERM; sleep 100 & trap - TERM; `

func TestGroupIsTerminated(t *testing.T) {
	t.Run("on timeout", func(t *testing.T) {
		t.Parallel()
		actual := mustRunCommand(t, shell.Command{Line: ignoreTermPrefix + "echo $!; wait", Timeout: time.Second})
		if !actual.TimedOut || actual.Exit != 128+15 {
			t.Errorf("got %+v", actual)
		}
		expectProcessExited(t, actual.Stdout)
	})
	t.Run("on cancel", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		mustRunCommand(t, shell.Command{Line: "mkfifo ready", Dir: dir})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			_, _ = os.ReadFile(filepath.Join(dir, "ready"))
		}()
		actual, err := shell.RunCommand(ctx, shell.Command{Line: ignoreTermPrefix + "echo $!; : >ready; wait", Dir: dir})
		if !errors.Is(err, context.Canceled) || actual.TimedOut {
			t.Errorf("got %+v, %v", actual, err)
		}
		expectProcessExited(t, actual.Stdout)
	})
	t.Run("on stop", func(t *testing.T) {
		t.Parallel()
		p := mustStartProcess(t, shell.Command{Line: `trap '' TERM; sleep 100 & echo $!; wait`})
		grandchild := waitForFirstLine(t, p)
		if actual := p.StopGroup(); actual.Exit != 128+9 || actual != p.StopGroup() || p.IsRunning() {
			t.Errorf("got %+v", actual)
		}
		expectProcessExited(t, grandchild)
		expectProcessExited(t, strconv.Itoa(p.GetPID()))
	})
	for _, line := range []string{"sleep 100 & echo $!", "sleep 100 >/dev/null 2>&1 & echo $!", ignoreTermPrefix + "echo $!"} {
		t.Run("on exit", func(t *testing.T) {
			t.Parallel()
			actual := mustRunCommand(t, shell.Command{Line: line})
			if actual.Exit != 0 {
				t.Errorf("got %+v", actual)
			}
			expectProcessExited(t, actual.Stdout)
		})
	}
}

func TestStopRunsTermHandler(t *testing.T) {
	p := mustStartProcess(t, shell.Command{Line: `trap 'echo bye; exit 7' TERM; echo ready; while :; do :; done`})
	waitForFirstLine(t, p)
	if actual := p.StopGroup(); actual.Exit != 7 || actual.Stdout != "ready\nbye\n" {
		t.Errorf("got %+v", actual)
	}
}

func TestInteractiveInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, err := shell.StartProcess(ctx, shell.Command{
		Line: `read a; read b; echo "$a $b" >&2; read c; echo "$c"`, Stdin: []byte("one\n"), Interactive: true,
	})
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	defer p.StopGroup()
	if _, err := p.WaitForExit(ctx); !errors.Is(err, context.Canceled) || !p.IsRunning() {
		t.Fatalf("a cancelled wait: got %v, running %v", err, p.IsRunning())
	}
	if err := p.SendInput(t.Context(), "two\n"); err != nil || waitForFirstLine(t, p) != "one two" {
		t.Fatalf("got %v, %q", err, p.GetOutput())
	}
	if err := p.SendInput(t.Context(), "three\n"); err != nil {
		t.Fatal(err)
	}
	if actual, err := p.WaitForExit(t.Context()); err != nil || actual.Out != "one two\nthree\n" || p.GetOutput() != actual.Out {
		t.Errorf("got %+v, %v", actual, err)
	}
	if err := p.SendInput(t.Context(), "late"); err == nil {
		t.Error("got no error from sending to a command that has exited")
	}
}

func TestCloseInputWaitsForPendingWrites(t *testing.T) {
	p := mustStartProcess(t, shell.Command{Line: "wc -c", Stdin: make([]byte, 1<<20), Interactive: true})
	p.CloseInput()
	if actual, err := p.WaitForExit(t.Context()); err != nil || strings.TrimSpace(actual.Stdout) != "1048576" {
		t.Errorf("got %+v, %v", actual, err)
	}
}

func TestSendToACommandThatDoesNotRead(t *testing.T) {
	if err := mustStartProcess(t, shell.Command{Line: "sleep 100"}).SendInput(t.Context(), "x"); err == nil {
		t.Error("got no error from sending to a non-interactive command")
	}
	p := mustStartProcess(t, shell.Command{Line: "sleep 100", Interactive: true})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := p.SendInput(ctx, strings.Repeat("x", 4<<20)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestLongOutputIsTruncatedInBoundedMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	actual := mustRunCommand(t, shell.Command{Line: "printf start; head -c 100000000 /dev/zero; printf end", MaxOutput: 12})
	runtime.ReadMemStats(&after)
	if expected := "start\x00\n[... 99999996 bytes cut ...]\n\x00\x00\x00end"; actual.Stdout != expected || actual.Out != expected || !actual.Truncated {
		t.Errorf("got %#v", actual)
	}
	if allocatedBytes := after.TotalAlloc - before.TotalAlloc; allocatedBytes > 2<<20 {
		t.Errorf("allocated %d bytes", allocatedBytes)
	}
}

func BenchmarkRun(b *testing.B) {
	for name, argv := range map[string][]string{"small": {"echo", "hello"}, "4MB": {"head", "-c", "4000000", "/dev/zero"}} {
		b.Run(name+"/shell", func(b *testing.B) {
			for b.Loop() {
				if _, err := shell.RunCommand(b.Context(), shell.Command{Argv: argv}); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/exec", func(b *testing.B) {
			for b.Loop() {
				if _, err := exec.CommandContext(b.Context(), argv[0], argv[1:]...).Output(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func ExampleRunCommand() {
	result, err := shell.RunCommand(context.Background(), shell.Command{Line: "tr a-z A-Z; exit 3", Stdin: []byte("hello")})
	fmt.Println(result.Stdout, result.Exit, err)
	// Output: HELLO 3 <nil>
}
