package shell_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/starhost-dev/starhost/builtins/shell"
)

func TestArrivalOrder(t *testing.T) {
	for range 50 {
		for _, line := range []string{"echo a; echo b >&2", "echo a >&2; echo b"} {
			if actual := mustRunCommand(t, shell.Command{Line: line}); actual.Out != "a\nb\n" {
				t.Fatalf("%s: got %q", line, actual.Out)
			}
		}
	}
}

func TestJobInSeparateProcessGroupIsTerminated(t *testing.T) {
	const job = `timeout 100 sh -c 'echo $$; : >ready; exec sleep 100'`
	dir := t.TempDir()
	mustRunCommand(t, shell.Command{Line: "mkfifo ready", Dir: dir})
	expectProcessExited(t, mustRunCommand(t, shell.Command{Line: job + " & cat ready", Dir: dir}).Stdout)

	p := mustStartProcess(t, shell.Command{Line: job + "; true", Dir: dir})
	pid := waitForFirstLine(t, p)
	p.StopGroup()
	expectProcessExited(t, pid)
}

func TestDaemonHoldingThePipeDoesNotHang(t *testing.T) {
	dir := t.TempDir()
	actual := mustRunCommand(t, shell.Command{Line: `mkfifo ready; setsid sh -c 'echo $$; : >ready; exec sleep 100' & cat ready`, Dir: dir})
	pid, err := strconv.Atoi(strings.TrimSpace(actual.Stdout))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the daemon did not outlive the command: %v", err)
	}
}

func TestChildIsKilledWhenHostExits(t *testing.T) {
	dir := t.TempDir()
	mustRunCommand(t, shell.Command{Line: "mkfifo alive", Dir: dir})
	host := exec.Command("/proc/self/exe")
	host.Dir, host.Env = dir, append(os.Environ(), "SHELL_TEST_HOST=exec sleep 1000 >alive")
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	fifo, err := os.Open(filepath.Join(dir, "alive")) // returns once the child has it open
	_ = host.Process.Kill()
	_ = host.Wait()
	if err != nil {
		t.Fatal(err)
	}
	defer fifo.Close()
	if _, err := io.ReadAll(fifo); err != nil { // returns once the child is dead
		t.Fatal(err)
	}
}

// A goroutine that exits while locked to its thread terminates the thread.
func TestChildSurvivesThreadExit(t *testing.T) {
	var p *shell.Process
	var err error
	var group sync.WaitGroup
	group.Go(func() {
		runtime.LockOSThread()
		p, err = shell.StartProcess(t.Context(), shell.Command{Line: "read a; echo $a", Interactive: true})
	})
	group.Wait()
	if err != nil {
		t.Fatal(err)
	}
	defer p.StopGroup()
	for range 100 {
		group.Go(runtime.LockOSThread)
		group.Wait()
	}
	if err := p.SendInput(t.Context(), "alive\n"); err != nil {
		t.Fatal(err)
	}
	if actual, err := p.WaitForExit(t.Context()); err != nil || actual.Stdout != "alive\n" {
		t.Errorf("got %+v, %v", actual, err)
	}
}

func TestNoDescriptorLeaks(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "bad"), "not a program", 0o700)
	countAfterUse := func() int {
		mustRunCommand(t, shell.Command{Line: "sleep 100 &", Interactive: true})
		if _, err := shell.RunCommand(t.Context(), shell.Command{Argv: []string{"./bad"}, Dir: dir, Interactive: true}); err == nil {
			t.Error("got no error for a file with an invalid executable format")
		}
		descriptors, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Fatal(err)
		}
		return len(descriptors)
	}
	if first, second := countAfterUse(), countAfterUse(); second > first {
		t.Errorf("open descriptors went from %d to %d", first, second)
	}

	listCommand := shell.Command{Line: "ls /proc/self/fd"}
	baseline := mustRunCommand(t, listCommand).Stdout
	mustStartProcess(t, shell.Command{Line: "cat", Interactive: true})
	if actual := mustRunCommand(t, listCommand).Stdout; actual != baseline {
		t.Errorf("child descriptors while another command runs: got %q, expected %q", actual, baseline)
	}
}
