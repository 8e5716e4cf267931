package builtins

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// A pathArg unpacks a path that is not empty.
type pathArg string

// Unpack implements [starlark.Unpacker].
func (p *pathArg) Unpack(arg starlark.Value) error {
	if err := starlark.UnpackArg(arg, (*string)(p)); err != nil || *p != "" {
		return err
	}
	return errors.New(`the path is empty; use "." for the project root`)
}

// resolvePath returns path as a clean absolute path. As in the operating system, ".." after a symbolic link refers to
// the parent of the link's target.
func (call *builtinCall) resolvePath(path string) string {
	const parentElement = string(filepath.Separator) + ".." + string(filepath.Separator)
	if !filepath.IsAbs(path) {
		path = call.GetRoot() + string(filepath.Separator) + path
	}
	path = filepath.FromSlash(path) + string(filepath.Separator)
	if prefix, rest, found := strings.CutLast(path, parentElement); found {
		prefix += parentElement
		if realPrefix := pathutil.ResolveRealPath(prefix); realPrefix != pathutil.ResolveRealPath(filepath.Clean(prefix)) {
			return filepath.Join(realPrefix, rest)
		}
	}
	return filepath.Clean(path)
}

// A location is a path that the handler may access, and the file system through which it must do so.
type location struct {
	files fsutil.FileSystem
	name  string // in files
	path  string // absolute, for messages
}

// locatePath checks that the handler has access to arg. The location is valid until the builtin returns.
func (call *builtinCall) locatePath(arg pathArg, access extension.PathAccess) (location, error) {
	path := call.resolvePath(string(arg))
	root, name, err := call.ConfinePath(path, access)
	if root == nil {
		return location{fsutil.Unconfined, path, path}, err
	}
	call.openRoots = append(call.openRoots, root)
	return location{root, name, path}, nil
}

// unpackPath unpacks the first parameter and locates it, and unpacks the others into otherTargets. An omitted path is the
// project root.
func (call *builtinCall) unpackPath(access extension.PathAccess, otherTargets ...any) (location, error) {
	var arg pathArg
	if err := call.UnpackArgs(append([]any{&arg}, otherTargets...)...); err != nil {
		return location{}, err
	}
	return call.locatePath(arg, access)
}

// unpackSourceAndTarget locates both paths, checks that source exists, and creates the parent directory of target.
func (call *builtinCall) unpackSourceAndTarget(sourceAccess, targetAccess extension.PathAccess) (source, target location, err error) {
	var targetArg pathArg
	if source, err = call.unpackPath(sourceAccess, &targetArg); err == nil {
		target, err = call.locatePath(targetArg, targetAccess)
	}
	if err == nil {
		_, err = source.files.Lstat(source.name)
	}
	if err == nil {
		err = target.createParent()
	}
	return source, target, err
}

func (l location) createParent() error { return l.files.MkdirAll(filepath.Dir(l.name), 0o777) }

func (l location) joinName(name string) location {
	return location{l.files, filepath.Join(l.name, name), filepath.Join(l.path, name)}
}

func (l location) readDirectory() ([]fs.DirEntry, error) {
	if l.files == fsutil.Unconfined {
		return os.ReadDir(l.name) // its error has the whole path
	}
	directory, err := fsutil.OpenDirFS(l.files, l.name)
	if err != nil {
		return nil, err
	}
	return fs.ReadDir(directory, ".")
}
