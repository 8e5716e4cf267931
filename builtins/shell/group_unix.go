//go:build unix

package shell

import (
	"os"
	"os/exec"
	"syscall"
)

const (
	shellProgram = "/bin/sh"
	// DefaultPath is where programs are looked up if PATH is not set.
	DefaultPath = "/usr/local/bin:/usr/bin:/bin"
)

func isPathVariable(name string) bool { return name == "PATH" }

func checkArguments(*exec.Cmd) error { return nil }

func getExitStatus(state *os.ProcessState) int {
	if state == nil {
		return -1
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// A group is a session whose leader is the command. It has no controlling terminal, so a command that
// prompts on /dev/tty fails immediately; in a background process group it would be suspended until it
// timed out.
type group struct{ id int }

func (g *group) startCommand(cmd *exec.Cmd) error {
	cmd.SysProcAttr = newSessionAttr()
	if err := cmd.Start(); err != nil {
		return err
	}
	g.id = cmd.Process.Pid
	return nil
}

// isEmpty reports, with one system call, whether the leader's process group has no members, including zombies.
func (g *group) isEmpty() bool { return syscall.Kill(-g.id, 0) != nil }

// terminateAll sends SIGTERM, and SIGCONT so that suspended processes can handle it.
func (g *group) terminateAll() { g.sendSignals(syscall.SIGTERM, syscall.SIGCONT) }

func (g *group) killAll() { g.sendSignals(syscall.SIGKILL) }

func (g *group) sendSignals(signals ...syscall.Signal) {
	for _, id := range g.listProcessGroups() {
		for _, signal := range signals {
			_ = syscall.Kill(-id, signal)
		}
	}
}

func (g *group) releaseResources() {}
