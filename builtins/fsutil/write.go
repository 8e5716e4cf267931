// Package fsutil holds the file operations that must stay correct when several
// processes share a directory: atomic writes and locks. It is exported only because
// package starhost needs it, and has no compatibility promise.
package fsutil

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// WriteAtomic replaces the content of the file at path atomically: a concurrent reader, or a reader
// after a crash, sees either the old content or the new. The content is on disk when it returns.
// Symbolic links are followed. An existing file keeps its mode, and a new one gets perm (before
// umask). The parent directory must exist, and an existing path must be a regular file. An error is a
// [*fs.PathError] that names path.
func WriteAtomic(path string, data []byte, perm fs.FileMode) error {
	return WriteAtomicIn(Unconfined, path, data, perm)
}

// WriteAtomicIn is [WriteAtomic] for a name in files. In an [*os.Root], the name must not be a symbolic link.
func WriteAtomicIn(files FileSystem, path string, data []byte, perm fs.FileMode) error {
	target := path
	if files == Unconfined {
		target = pathutil.ResolveRealPath(path)
	}
	err := replaceFile(files, target, data, perm)
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // The outer error names the temporary file.
	}
	return &fs.PathError{Op: "write", Path: path, Err: err}
}

// NewTemporaryName returns a random name beside path. It has a bounded length, and starts with a dot so that file
// watchers ignore it.
func NewTemporaryName(path string) string {
	return filepath.Join(filepath.Dir(path), "."+strconv.FormatUint(rand.Uint64(), 36)+".tmp")
}

func replaceFile(files FileSystem, path string, data []byte, perm fs.FileMode) error {
	oldInfo, err := files.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case oldInfo.IsDir():
		return errors.New("is a directory")
	case !oldInfo.Mode().IsRegular():
		return errors.New("not a regular file")
	default:
		perm = oldInfo.Mode().Perm()
	}

	tempPath := NewTemporaryName(path)
	tempFile, err := files.OpenFile(tempPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = writeAndSync(tempFile, data, oldInfo)
	if closeErr := tempFile.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = renameDurably(files, tempPath, path)
	}
	if err != nil {
		_ = files.Remove(tempPath) // the first error is the one to report
	}
	return err
}

// writeAndSync writes data to f, copies the mode and owner from oldInfo unless it is nil, and syncs f.
func writeAndSync(f *os.File, data []byte, oldInfo fs.FileInfo) error {
	if _, err := f.Write(data); err != nil {
		return err
	}
	if oldInfo != nil {
		copyOwner(f, oldInfo)
		if err := f.Chmod(oldInfo.Mode()); err != nil {
			return err
		}
	}
	return f.Sync()
}

// SyncDir flushes the entries of the directory at path to disk, on platforms that support it.
func SyncDir(path string) { syncDirIn(Unconfined, path) }

// RenameFile renames a file like [os.Rename], and makes the new name durable.
func RenameFile(oldPath, newPath string) error { return renameDurably(Unconfined, oldPath, newPath) }

func syncDirIn(files FileSystem, path string) {
	if dir, err := files.OpenFile(path, os.O_RDONLY, 0); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
