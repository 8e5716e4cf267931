package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// renameDurably is [os.Rename], retried for up to two seconds, because Windows does not replace a file that a
// reader has open.
func renameDurably(files FileSystem, oldPath, newPath string) error {
	for delay := time.Millisecond; ; delay *= 2 {
		err := files.Rename(oldPath, newPath)
		inUse := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !inUse || delay > 2*time.Second {
			return err
		}
		time.Sleep(delay)
	}
}

// copyOwner does nothing: a new file inherits the permissions of its directory.
func copyOwner(*os.File, fs.FileInfo) {}

func openLockFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
}

func lockFile(f *os.File, block bool) error {
	flags := uint32(windows.LOCKFILE_EXCLUSIVE_LOCK)
	if !block {
		flags |= windows.LOCKFILE_FAIL_IMMEDIATELY
	}
	err := windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errLocked
	}
	return err
}

func unlockFile(f *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, new(windows.Overlapped))
}

// isUnlinked always returns false: Windows does not delete an open file.
func isUnlinked(*os.File) bool { return false }
