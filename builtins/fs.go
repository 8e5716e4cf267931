package builtins

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

func newFSModule() *contract.Module {
	const read, write = extension.ReadFS, extension.WriteFS
	return &contract.Module{
		Name: "vis.fs",
		Doc: "Reads and writes files. A relative path is resolved against the project root. A missing file is an error with the code " +
			"`not_found`. These calls do not trigger hooks.",
		Members: []contract.Member{
			{
				Name: "read_text", Signature: dialect.DeclareSignature("(path: str) -> str"), Fn: wrapFSBuiltin(read, readText),
				Doc: "Returns the text of a UTF-8 file, without its byte order mark. Line endings are not changed.",
			},
			{Name: "read", Signature: dialect.DeclareSignature("(path: str) -> bytes"), Fn: wrapFSBuiltin(read, readBytes), Doc: "Returns the content of a file as bytes."},
			{
				Name: "write", Signature: dialect.DeclareSignature("(path: str, content: str | bytes) -> None"), Fn: wrapFSBuiltin(write, writeFile),
				Doc: "Writes a string or bytes to a file, replacing it atomically. Missing parent directories are created.",
			},
			{
				Name: "append", Signature: dialect.DeclareSignature("(path: str, content: str | bytes) -> None"), Fn: wrapFSBuiltin(write, appendFile),
				Doc: "Appends a string or bytes to a file. The file is created if it does not exist.",
			},
			{Name: "exists", Signature: dialect.DeclareSignature("(path: str) -> bool"), Fn: wrapFSBuiltin(read, checkPathExists), Doc: "Reports whether a file or directory exists at `path`."},
			{
				Name: "stat", Signature: dialect.DeclareSignature("(path: str) -> vis.fs.Stat"), Fn: wrapFSBuiltin(read, statPath),
				Doc: "Returns a file's metadata, with the fields `size is_file is_dir mode modified`. `modified` is in seconds since 1970.",
			},
			{
				Name: "real_path", Signature: dialect.DeclareSignature("(path: str) -> str"), Fn: wrapFSBuiltin(read, resolveRealPath),
				Doc: "Returns the absolute path that opening or creating `path` would reach, with all symbolic links resolved. The file does not " +
					"have to exist.",
			},
			{
				Name: "list", Signature: dialect.DeclareSignature(`(path: str = ".") -> list[str]`), Fn: wrapFSBuiltin(read, listDirectory),
				Doc: "Returns the names of the entries in a directory, sorted.",
			},
			{
				Name: "glob", Signature: dialect.DeclareSignature("(pattern: str) -> list[str]"), Fn: wrapFSBuiltin(read, globPaths),
				Doc: "Returns the paths that match `pattern`, sorted. They are relative if the pattern is relative. A pattern may contain `*`, " +
					"`?`, `[a-z]`, `{a,b}` and `**`. `**` matches any number of directories, and does not follow symbolic links.",
			},
			{Name: "mkdir", Signature: dialect.DeclareSignature("(path: str) -> None"), Fn: wrapFSBuiltin(write, createDirectory), Doc: "Creates a directory and its parents, if they do not exist."},
			{
				Name: "copy", Signature: dialect.DeclareSignature("(source: str, target: str) -> None"), Fn: wrapFSBuiltin(read|write, copyPath),
				Doc: "Copies a file or a directory. A file replaces `target`. Copying a directory fails if `target` already contains one of its files.",
			},
			{Name: "move", Signature: dialect.DeclareSignature("(source: str, target: str) -> None"), Fn: wrapFSBuiltin(write, movePath), Doc: "Renames a file or directory."},
			{
				Name: "remove", Signature: dialect.DeclareSignature("(path: str, recursive: bool = False) -> None"), Fn: wrapFSBuiltin(write, removePath),
				Doc: "Removes a file or an empty directory. With `recursive = True`, removes a directory and its contents.",
			},
		},
	}
}

// wrapFSBuiltin adapts a builtin of vis.fs. It prefixes errors with the builtin's name, gives a missing file the
// code not_found, and converts a nil result to None.
func wrapFSBuiltin(required extension.Capabilities, fn func(*builtinCall) (starlark.Value, error)) contract.BuiltinFunc {
	return wrapEffectBuiltin(required, func(call *builtinCall) (starlark.Value, error) {
		defer func() {
			for _, root := range call.openRoots {
				root.Close()
			}
		}()
		result, err := fn(call)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && len(call.openRoots) == 1 && !filepath.IsAbs(pathErr.Path) {
			pathErr.Path = filepath.Join(call.openRoots[0].Name(), pathErr.Path)
		}
		// For a read, ENOTDIR (a parent in the path is a file) also means that the file does not exist.
		if errors.Is(err, fs.ErrNotExist) || required == extension.ReadFS && errors.Is(err, syscall.ENOTDIR) {
			return nil, extension.Errorf(extension.CodeNotFound, "%s: %w", call.Name, err)
		}
		if err != nil {
			return nil, call.WrapError(err)
		}
		return coalesceValues(result), nil
	})
}

// readFile reads file. It rejects a file that exceeds Limits.Value, and a non-regular file, which could block
// indefinitely.
func (call *builtinCall) readFile(file location) ([]byte, error) {
	info, err := file.files.Stat(file.name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", file.path)
	case info.Size() > int64(call.GetLimits().Value):
		return nil, fmt.Errorf("%w: %s has %d bytes, expected at most %d", dialect.ErrLimit, file.path, info.Size(), call.GetLimits().Value)
	}
	return file.files.ReadFile(file.name)
}

func readBytes(call *builtinCall) (starlark.Value, error) {
	file, err := call.unpackPath(extension.ReadPath)
	if err != nil {
		return nil, err
	}
	content, err := call.readFile(file)
	return starlark.Bytes(content), err
}

func readText(call *builtinCall) (starlark.Value, error) {
	file, err := call.unpackPath(extension.ReadPath)
	if err != nil {
		return nil, err
	}
	content, err := call.readFile(file)
	text := string(content)
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, extension.Errorf(extension.CodeFailed, "%s is UTF-16, expected UTF-8", file.path).WithHint("Save it as UTF-8, or read its bytes with vis.fs.read.")
	}
	return starlark.String(fsutil.TrimBOM(text)), err
}

// unpackPathAndContent unpacks path and content, and creates the parent directory of path.
func (call *builtinCall) unpackPathAndContent() (target location, content bytesArg, err error) {
	if target, err = call.unpackPath(extension.WritePath, &content); err == nil {
		err = target.createParent()
	}
	return target, content, err
}

func writeFile(call *builtinCall) (starlark.Value, error) {
	target, content, err := call.unpackPathAndContent()
	if err != nil {
		return nil, err
	}
	return nil, fsutil.WriteAtomicIn(target.files, target.name, content, 0o644)
}

func appendFile(call *builtinCall) (starlark.Value, error) {
	target, content, err := call.unpackPathAndContent()
	if err != nil {
		return nil, err
	}
	file, err := target.files.OpenFile(target.name, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o644) // a pipe with no reader would block
	if err != nil {
		return nil, err
	}
	_, err = file.Write(content)
	return nil, errors.Join(err, file.Close())
}

func checkPathExists(call *builtinCall) (starlark.Value, error) {
	_, err := statPath(call)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return starlark.False, nil
	}
	return starlark.True, err
}

func resolveRealPath(call *builtinCall) (starlark.Value, error) {
	var path string
	if err := call.UnpackArgs(&path); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) { // not cleaned, because that would change the target of link/../x
		path = call.GetRoot() + string(filepath.Separator) + path
	}
	return starlark.String(filepath.ToSlash(pathutil.ResolveRealPath(path))), call.AuthorizePath(path, extension.ReadPath)
}

var statType = &contract.ObjectType{
	Name: "vis.fs.Stat", RuntimeName: "stat", Doc: "The metadata of a file, from `vis.fs.stat`.",
	Fields: []contract.ObjectField{
		{Name: "size", Type: "int", Doc: "The size in bytes."},
		{Name: "is_file", Type: "bool", Doc: "Whether it is a regular file."},
		{Name: "is_dir", Type: "bool", Doc: "Whether it is a directory."},
		{Name: "mode", Type: "int", Doc: "The permission bits."},
		{Name: "modified", Type: "float", Doc: "The modification time, in seconds since 1970."},
	},
}

func statPath(call *builtinCall) (starlark.Value, error) {
	file, err := call.unpackPath(extension.ReadPath)
	if err != nil {
		return nil, err
	}
	info, err := file.files.Stat(file.name)
	if err != nil {
		return nil, err
	}
	return statType.NewRecord(starlark.MakeInt64(info.Size()), starlark.Bool(info.Mode().IsRegular()), starlark.Bool(info.IsDir()),
		starlark.MakeUint(uint(info.Mode().Perm())), starlark.Float(float64(info.ModTime().UnixMicro())/1e6)), nil
}

func listDirectory(call *builtinCall) (starlark.Value, error) {
	directory, err := call.unpackPath(extension.ReadPath)
	if err != nil {
		return nil, err
	}
	entries, err := directory.readDirectory()
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return contract.NewStringList(names), err
}

func createDirectory(call *builtinCall) (starlark.Value, error) {
	directory, err := call.unpackPath(extension.WritePath)
	if err != nil {
		return nil, err
	}
	return nil, directory.files.MkdirAll(directory.name, 0o777)
}

func removePath(call *builtinCall) (starlark.Value, error) {
	var recursive bool
	target, err := call.unpackPath(extension.WritePath|extension.LinkItself, &recursive)
	if err != nil {
		return nil, err
	}
	if !recursive {
		return nil, target.files.Remove(target.name)
	}
	path := target.path
	// If the last element of path is a symbolic link, the link is removed, not its target.
	resolvedPath := filepath.Join(pathutil.ResolveRealPath(filepath.Dir(path)), filepath.Base(path))
	if pathutil.IsInside(path, call.GetRoot()) || pathutil.IsInside(resolvedPath, pathutil.ResolveRealPath(call.GetRoot())) {
		return nil, fmt.Errorf("cannot remove %s: it contains the project root", path)
	}
	if _, err := target.files.Lstat(target.name); err != nil {
		return nil, err
	}
	return nil, target.files.RemoveAll(target.name)
}
