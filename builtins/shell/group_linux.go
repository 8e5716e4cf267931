package shell

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func newSessionAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// listProcessGroups returns the IDs of the process groups in the session. Programs such as timeout,
// and shells with job control, create their own.
func (g *group) listProcessGroups() []int {
	ids := []int{g.id}
	members, _ := g.listMembers()
	for _, pid := range members {
		if id, err := unix.Getpgid(pid); err == nil && id > 1 && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// isAlive reports whether any member is still running. Zombies do not count, since PID 1 of a
// container may never reap them.
func (g *group) isAlive() bool {
	members, err := g.listMembers()
	if err != nil {
		return !g.isEmpty()
	}
	hasLiveMember := false
	for _, pid := range members {
		if state := readProcessState(pid); state != "" && state != "Z" {
			hasLiveMember = true
		} else if pid != g.id {
			// If the host is PID 1, it must reap the orphan itself.
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
	return hasLiveMember
}

// detachTimeout bounds [group.waitUntilBlocked], for a member that never blocks.
const detachTimeout = time.Second

// waitUntilBlocked waits until every member sleeps or has left the session. After
// "setsid daemon &" the shell exits before its child has called setsid, so
// without this wait the scheduler would decide whether the daemon survives.
func (g *group) waitUntilBlocked() {
	pollUntil(detachTimeout, func() bool {
		before, _ := g.listMembers() // without /proc there is nothing to wait for
		isRunnable := slices.ContainsFunc(before, func(pid int) bool {
			state := readProcessState(pid)
			return state == "R" || state == "D"
		})
		if isRunnable {
			return false
		}
		after, _ := g.listMembers() // a member may have forked since it was listed
		return slices.Equal(before, after)
	})
}

// readProcessState returns the state letter of proc_pid_stat(5), or "" if the process does not exist.
func readProcessState(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	state, _, _ := bytes.Cut(bytes.TrimSpace(stat[bytes.LastIndexByte(stat, ')')+1:]), []byte(" "))
	return string(state)
}

func (g *group) listMembers() (pids []int, err error) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	names, err := proc.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if session, err := unix.Getsid(pid); err == nil && session == g.id {
				pids = append(pids, pid)
			}
		}
	}
	return pids, err
}
