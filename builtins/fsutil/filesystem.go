package fsutil

import (
	"io/fs"
	"os"
	"path/filepath"
)

// A FileSystem is the operations that [*os.Root] and [Unconfined] have in common.
type FileSystem interface {
	Stat(name string) (fs.FileInfo, error)
	Lstat(name string) (fs.FileInfo, error)
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	ReadFile(name string) ([]byte, error)
	MkdirAll(name string, perm fs.FileMode) error
	Readlink(name string) (string, error)
	Symlink(target, name string) error
	Rename(oldName, newName string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// Unconfined is the [FileSystem] of package os, whose names are ordinary paths.
var Unconfined FileSystem = osFileSystem{}

type osFileSystem struct{}

func (osFileSystem) Stat(name string) (fs.FileInfo, error)  { return os.Stat(name) }
func (osFileSystem) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }
func (osFileSystem) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (osFileSystem) ReadFile(name string) ([]byte, error)         { return os.ReadFile(name) }
func (osFileSystem) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (osFileSystem) Readlink(name string) (string, error)         { return os.Readlink(name) }
func (osFileSystem) Symlink(target, name string) error            { return os.Symlink(target, name) }
func (osFileSystem) Rename(oldName, newName string) error         { return os.Rename(oldName, newName) }
func (osFileSystem) Remove(name string) error                     { return os.Remove(name) }
func (osFileSystem) RemoveAll(name string) error                  { return os.RemoveAll(name) }

// OpenDirFS returns the directory name of files as an [fs.FS].
func OpenDirFS(files FileSystem, name string) (fs.FS, error) {
	if root, ok := files.(*os.Root); ok {
		return fs.Sub(root.FS(), filepath.ToSlash(name))
	}
	return os.DirFS(name), nil
}
