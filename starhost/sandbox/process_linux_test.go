package sandbox_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRoleCommand(t *testing.T, role, code string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), mustSucceed(os.Executable()), t.TempDir(), code)
	cmd.Args[0] = role
	return cmd
}

func TestNewFailsWithoutMain(t *testing.T) {
	if out, _ := newRoleCommand(t, roleWithoutMain, "1").CombinedOutput(); !strings.Contains(string(out), "call sandbox.Main() first") {
		t.Errorf("got %q", out)
	}
}

func TestChildIsConfinedAndExitsWithParent(t *testing.T) {
	inherited := mustSucceed(os.Create(filepath.Join(t.TempDir(), "inherited")))
	defer inherited.Close()
	parent := newRoleCommand(t, roleParent, uninterruptibleSource)
	parent.ExtraFiles = []*os.File{inherited}
	out := bufio.NewReader(mustSucceed(parent.StdoutPipe()))
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = parent.Wait() }) // t.Context is cancelled before cleanup, which kills the process
	if line, err := out.ReadString('\n'); line != "started\n" {
		t.Fatalf("got %q and the error %v", line, err)
	}

	var childProcDir string
	for _, status := range mustSucceed(filepath.Glob("/proc/[0-9]*/status")) {
		if text, _ := os.ReadFile(status); strings.Contains(string(text), fmt.Sprintf("\nPPid:\t%d\n", parent.Process.Pid)) {
			childProcDir = filepath.Dir(status)
		}
	}
	for file, pattern := range map[string]string{
		"environ": `\A\z`,
		"limits":  `(?s)Max file size +0 +0 .*Max core file size +0 +0 .*Max open files +0 +0 .*Max address space +\d+ `,
		"status":  `NoNewPrivs:\t1\nSeccomp:\t2`,
	} {
		if text := mustSucceed(os.ReadFile(filepath.Join(childProcDir, file))); !regexp.MustCompile(pattern).Match(text) {
			t.Errorf("the child's %s file does not match %s:\n%s", file, pattern, text)
		}
	}
	for _, fd := range mustSucceed(filepath.Glob(childProcDir + "/fd/*")) {
		if target := mustSucceed(os.Readlink(fd)); !regexp.MustCompile(`^(pipe:|anon_inode:|/sys/fs/cgroup/)`).MatchString(target) {
			t.Errorf("the child has %s open, expected only pipes and runtime descriptors", target)
		}
	}

	pidfd := mustSucceed(unix.PidfdOpen(mustSucceed(strconv.Atoi(filepath.Base(childProcDir))), 0))
	defer unix.Close(pidfd)
	defer func() { _ = unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0) }()
	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	for {
		readyCount, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 30_000)
		if readyCount == 1 {
			return
		} else if !errors.Is(err, unix.EINTR) {
			t.Fatalf("the child outlived its parent (%v)", err)
		}
	}
}
