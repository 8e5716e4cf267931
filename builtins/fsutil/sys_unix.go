//go:build unix

package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// renameDurably is [os.Rename], followed by a directory sync so that the new name survives a power failure.
func renameDurably(files FileSystem, oldPath, newPath string) error {
	if err := files.Rename(oldPath, newPath); err != nil {
		return err
	}
	syncDirIn(files, filepath.Dir(newPath))
	return nil
}

// copyOwner sets the owner of f to that of oldInfo, if the process has permission.
func copyOwner(f *os.File, oldInfo fs.FileInfo) {
	if stat, ok := oldInfo.Sys().(*syscall.Stat_t); ok {
		_ = f.Chown(int(stat.Uid), int(stat.Gid))
	}
}

// openLockFile opens path for writing, which NFS requires for an exclusive lock. It falls back to
// read-only access if writing is not permitted.
func openLockFile(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		if f, err := os.Open(path); err == nil {
			return f, nil
		}
	}
	return f, err
}

func lockFile(f *os.File, block bool) error {
	operation := syscall.LOCK_EX
	if !block {
		operation |= syscall.LOCK_NB
	}
	for {
		switch err := syscall.Flock(int(f.Fd()), operation); {
		case errors.Is(err, syscall.EINTR):
		case errors.Is(err, syscall.EWOULDBLOCK):
			return errLocked
		default:
			return err
		}
	}
}

func unlockFile(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN)
}

func isUnlinked(f *os.File) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(int(f.Fd()), &stat) == nil && stat.Nlink == 0
}
