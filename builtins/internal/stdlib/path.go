package stdlib

import (
	"fmt"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

const pathDoc = `Functions on file paths as strings. They do not follow symbolic links, and the file does not have to exist.
Results use "/" as the separator on every system.

In rel, inside and match, a relative path is resolved against the project root. A path that starts with ~, $ or a
backquote is treated as an unexpanded shell word, and is not inside the project. The project includes its git
worktrees: a path in a worktree is compared with the corresponding project root in that worktree.`

func newPathModule() *contract.Module {
	return &contract.Module{
		Name: "path",
		Doc:  pathDoc,
		Members: []contract.Member{
			newFunction("join", "(*parts: str) -> str", `Join the parts into one path, and remove "." and "..". An absolute part discards the parts before it.`, joinPaths),
			newFunction("dir", "(path: str) -> str", `Return path without its last element, or "." if it has only one.`,
				wrapPathFunc(func(path string) starlark.Value { return newSlashPath(filepath.Dir(filepath.Clean(path))) })),
			newFunction("base", "(path: str) -> str", "Return the last element of path.",
				wrapPathFunc(func(path string) starlark.Value { return newSlashPath(filepath.Base(path)) })),
			newFunction("ext", "(path: str) -> str", `Return the last file name extension with its dot, or "" if there is none. A name such as .env has none.`,
				wrapPathFunc(func(path string) starlark.Value {
					return newSlashPath(filepath.Ext(strings.TrimLeft(filepath.Base(path), ".")))
				})),
			newFunction("is_abs", "(path: str) -> bool", "Report whether path is absolute.",
				wrapPathFunc(func(path string) starlark.Value { return starlark.Bool(isAbs(path)) })),
			newFunction("root", "(path: str) -> str", "Return the project root for path: the corresponding directory in the git worktree that contains path, or else vis.root.", findPathRoot),
			newFunction("rel", "(path: str, start: str = path.root(path)) -> str", "Return the relative path from the directory start to path.", computeRelativePath),
			newFunction("inside", "(path: str, dir: str = path.root(path)) -> bool", "Report whether path is dir or is inside dir.", isPathInside),
			newFunction("match", "(pattern: str, path: str, ignore_case: bool = False) -> bool", matchDoc, matchPath),
		},
	}
}

func wrapPathFunc(fn func(string) starlark.Value) builtinImpl {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var path string
		if err := call.UnpackArgs(&path); err != nil {
			return nil, err
		}
		return fn(path), nil
	}
}

func newSlashPath(path string) starlark.Value { return starlark.String(filepath.ToSlash(path)) }

func isAbs(path string) bool { return strings.HasPrefix(path, "/") || filepath.IsAbs(path) }

func isUnexpanded(path string) bool { return path != "" && strings.ContainsAny(path[:1], "~$`") }

// getProjectRoot returns the project root, or "" if the calling thread has none.
func getProjectRoot(call contract.BuiltinCall) string {
	if run := dialect.GetRun(call.Thread); run != nil {
		if scope, ok := run.GetLocal().(extension.PureScope); ok {
			return scope.GetRoot()
		}
	}
	return ""
}

// findBase returns the directory that corresponds to the project root for path, which is a result of
// [resolvePath]. If dir corresponds to only a subdirectory of the project, subdirectory is its relative path.
func findBase(call contract.BuiltinCall, path string) (dir, subdirectory string) {
	if run := dialect.GetRun(call.Thread); run != nil {
		if host, ok := run.GetLocal().(interface{ FindBase(string) (string, string) }); ok {
			return host.FindBase(path)
		}
	}
	return resolvePath(call, ""), ""
}

// resolvePathAndBase resolves path and base. An empty base defaults to the project root for path. A path in a
// worktree of a repository below the root is then mapped to that repository.
func resolvePathAndBase(call contract.BuiltinCall, path, base string) (resolvedPath, resolvedBase string) {
	if resolvedPath = resolvePath(call, path); base != "" {
		return resolvedPath, resolvePath(call, base)
	}
	dir, subdirectory := findBase(call, resolvedPath)
	if subdirectory != "" {
		return filepath.Join(getProjectRoot(call), subdirectory, resolvedPath[len(dir):]), resolvePath(call, "")
	}
	return resolvedPath, dir
}

// resolvePath resolves path against the project root, and cleans it.
func resolvePath(call contract.BuiltinCall, path string) string {
	switch {
	case isUnexpanded(path):
		// No real path contains NUL, so the result can only be inside another unexpanded path.
		return filepath.Join("/\x00", filepath.Clean("/\x00"+path))
	case isAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Clean(filepath.Join(getProjectRoot(call), path))
}

func joinPaths(call contract.BuiltinCall) (starlark.Value, error) {
	var args starlark.Tuple
	if err := call.UnpackArgs(&args); err != nil {
		return nil, err
	}
	parts, err := collectStrings(args, newSizeBudget(call))
	if err != nil {
		return nil, err
	}
	startIndex := 0
	for i, part := range parts {
		if isAbs(part) {
			startIndex = i
		}
	}
	return newSlashPath(filepath.Join(parts[startIndex:]...)), nil
}

func findPathRoot(call contract.BuiltinCall) (starlark.Value, error) {
	var path string
	if err := call.UnpackArgs(&path); err != nil {
		return nil, err
	}
	dir, _ := findBase(call, resolvePath(call, path))
	return newSlashPath(dir), nil
}

func computeRelativePath(call contract.BuiltinCall) (starlark.Value, error) {
	var path, start string
	if err := call.UnpackArgs(&path, &start); err != nil {
		return nil, err
	}
	targetPath, baseDir := resolvePathAndBase(call, path, start)
	if isUnexpanded(path) && !pathutil.IsInside(baseDir, targetPath) {
		return starlark.String(path), nil
	}
	rel, err := filepath.Rel(baseDir, targetPath)
	if err != nil && start == "" {
		return newSlashPath(targetPath), nil // there is no root, or it is on another volume
	}
	if err != nil || isUnexpanded(start) && !isUnexpanded(path) {
		return nil, fmt.Errorf("there is no relative path from %q to %q", start, path)
	}
	return newSlashPath(rel), nil
}

func isPathInside(call contract.BuiltinCall) (starlark.Value, error) {
	var path, dir string
	if err := call.UnpackArgs(&path, &dir); err != nil {
		return nil, err
	}
	path, dir = resolvePathAndBase(call, path, dir)
	return starlark.Bool(pathutil.IsInside(dir, path)), nil
}
