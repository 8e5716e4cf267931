//go:build unix

package state

import (
	"os"
	"syscall"
)

// releaseBoltLock releases bbolt's lock. Closing the file is not enough while a child process between
// fork and exec shares the descriptor, and the next bbolt.Open would then poll.
func releaseBoltLock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
}
