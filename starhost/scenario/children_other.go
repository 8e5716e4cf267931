//go:build !linux

package scenario

import "os"

// signalChildren does nothing on this platform. The terminal delivers Ctrl-C to the child processes
// directly.
func signalChildren(string, os.Signal) {}
