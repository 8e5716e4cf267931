//go:build unix && !linux

package shell

import "syscall"

func newSessionAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (g *group) listProcessGroups() []int { return []int{g.id} }

func (g *group) isAlive() bool { return !g.isEmpty() }

// waitUntilBlocked does nothing, since only Linux lists the members of a session.
func (g *group) waitUntilBlocked() {}
