package builtins

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// A globFS is a file system whose reads fail after the run has stopped, and in directories that the policy denies.
type globFS struct {
	fs.FS
	call *builtinCall
	dir  string
	// entriesByDir caches directory listings: "**" reads each directory twice, and again for every alternative in
	// braces.
	entriesByDir map[string][]fs.DirEntry
}

// ReadDir implements [fs.ReadDirFS].
func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := cmp.Or(dialect.GetRun(g.call.Thread).GetStopError(), g.call.AuthorizePath(filepath.Join(g.dir, name), extension.ReadPath)); err != nil {
		return nil, err
	}
	if entries, ok := g.entriesByDir[name]; ok {
		return entries, nil
	}
	entries, err := fs.ReadDir(g.FS, name)
	if err == nil {
		g.entriesByDir[name] = entries
	}
	return entries, err
}

// Stat implements [fs.StatFS].
func (g globFS) Stat(name string) (fs.FileInfo, error) {
	if err := g.call.AuthorizePath(filepath.Join(g.dir, name), extension.ReadPath); err != nil {
		return nil, err
	}
	return fs.Stat(g.FS, name)
}

func globPaths(call *builtinCall) (starlark.Value, error) {
	var fullPattern string
	if err := call.UnpackArgs(&fullPattern); err != nil {
		return nil, err
	}
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(fullPattern))
	directory, err := call.locatePath(pathArg(filepath.FromSlash(base)), extension.ReadPath)
	if err != nil {
		return nil, err
	}
	files, err := fsutil.OpenDirFS(directory.files, directory.name)
	if err != nil {
		return nil, err
	}
	matches, err := doublestar.Glob(globFS{files, call, directory.path, map[string][]fs.DirEntry{}}, pattern, doublestar.WithNoFollow())
	if err != nil {
		return nil, fmt.Errorf("%q: %w", fullPattern, err)
	}
	slices.Sort(matches)
	matches = slices.DeleteFunc(slices.Compact(matches), func(match string) bool { return match == "." })
	if base != "." {
		for i, match := range matches {
			matches[i] = strings.TrimSuffix(base, "/") + "/" + match
		}
	}
	return contract.NewStringList(matches), dialect.GetRun(call.Thread).GetStopError()
}
