package builtins

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

func copyPath(call *builtinCall) (starlark.Value, error) {
	source, target, err := call.unpackSourceAndTarget(extension.ReadPath, extension.WritePath)
	if err != nil {
		return nil, err
	}
	info, err := source.files.Stat(source.name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, call.copyDirectory(source, target)
	}
	content, err := call.readFile(source)
	if err != nil {
		return nil, err
	}
	return nil, fsutil.WriteAtomicIn(target.files, target.name, content, info.Mode().Perm())
}

func (call *builtinCall) copyDirectory(source, target location) error {
	if pathutil.IsInside(pathutil.ResolveRealPath(source.path), pathutil.ResolveRealPath(target.path)) {
		return fmt.Errorf("%s can't be copied into itself", source.path)
	}
	return call.copyTree(source, target, fs.ModeDir)
}

// copyTree is [os.CopyFS] for locations. It copies source, which has the type fileType, and never overwrites a file.
func (call *builtinCall) copyTree(source, target location, fileType fs.FileMode) error {
	if err := dialect.GetRun(call.Thread).GetStopError(); err != nil {
		return err
	}
	switch fileType {
	case 0:
		return copyNewFile(source, target)
	case fs.ModeSymlink:
		linkTarget, err := source.files.Readlink(source.name)
		if err != nil {
			return err
		}
		return target.files.Symlink(linkTarget, target.name)
	case fs.ModeDir:
		entries, err := source.readDirectory()
		if err == nil {
			err = target.files.MkdirAll(target.name, 0o777)
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			err = call.copyTree(source.joinName(entries[i].Name()), target.joinName(entries[i].Name()), entries[i].Type())
		}
		return err
	}
	return fmt.Errorf("%s is not a regular file", source.path)
}

func copyNewFile(source, target location) error {
	reader, err := source.files.OpenFile(source.name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer reader.Close()
	info, err := reader.Stat()
	if err != nil {
		return err
	}
	writer, err := target.files.OpenFile(target.name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666|info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(writer, reader)
	return errors.Join(err, writer.Close())
}

func movePath(call *builtinCall) (starlark.Value, error) {
	// The source must be readable, or a move to a readable directory would disclose it.
	source, target, err := call.unpackSourceAndTarget(extension.ReadPath|extension.WritePath|extension.LinkItself, extension.WritePath|extension.LinkItself)
	if err != nil {
		return nil, err
	}
	if sourceRoot, isConfined := source.files.(*os.Root); !isConfined || sourceRoot.Name() == target.files.(*os.Root).Name() {
		return nil, source.files.Rename(source.name, target.name)
	}
	// An os.Root cannot rename a file into another one.
	info, err := source.files.Lstat(source.name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		err = call.copyDirectory(source, target)
	} else {
		err = call.replaceWithCopy(source, target, info.Mode().Type())
	}
	if err != nil {
		return nil, err
	}
	return nil, source.files.RemoveAll(source.name)
}

// replaceWithCopy atomically replaces target with a copy of source, which is not a directory.
func (call *builtinCall) replaceWithCopy(source, target location, fileType fs.FileMode) error {
	temporary := location{target.files, fsutil.NewTemporaryName(target.name), target.path}
	err := call.copyTree(source, temporary, fileType)
	if err == nil {
		err = target.files.Rename(temporary.name, target.name)
	}
	if err != nil {
		_ = target.files.Remove(temporary.name) // it may not exist
	}
	return err
}
