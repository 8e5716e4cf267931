package hooks

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// TargetsExtensionFiles reports whether a failing guard must not block op, so that the guard can be fixed:
// op is a start, prompt or stop, or a read or patch whose paths are all inside
// extensionDirs. op must be a result of [NormalizeOp].
func TargetsExtensionFiles(op Op, extensionDirs []string) bool {
	if op.Name != Read && op.Name != Patch {
		return IsLifecycleOp(op.Name)
	}
	var dirs, linkTargets []string
	for _, dir := range extensionDirs {
		dirs = append(dirs, listPathVariants(makeAbsolute("", dir))...)
	}
	paths := op.GetPaths()
	for _, path := range paths {
		if slices.ContainsFunc(dirs, func(dir string) bool { return pathutil.IsInside(dir, path) }) {
			linkTargets = append(linkTargets, pathutil.ResolveRealPath(path))
		} else if filepath.Ext(path) != ".star" || !slices.Contains(linkTargets, path) { // an extension may be a link
			return false
		}
	}
	return len(paths) > 0
}

// GetPaths returns the paths of a normalized [Patch], [Read] or [Search], and nil for any other operation.
func (op Op) GetPaths() (paths []string) {
	if op.Name == Patch || op.Name == Read || op.Name == Search {
		items, _ := op.Args["paths"].([]any)
		for _, item := range items {
			path, _ := item.(string)
			paths = append(paths, path)
		}
	}
	return paths
}

// FilterPaths returns a copy of a normalized file operation with only the paths
// and changes that keep accepts.
func (op Op) FilterPaths(keep func(path string) bool) Op {
	op.Args = maps.Clone(op.Args)
	op.Args["paths"] = convertToAnySlice(slices.DeleteFunc(op.GetPaths(), func(path string) bool { return !keep(path) }))
	if changes, ok := op.Args["changes"].([]any); ok && op.Name == Patch {
		op.Args["changes"] = slices.DeleteFunc(slices.Clone(changes), func(change any) bool {
			return !keep(change.(map[string]any)["path"].(string))
		})
	}
	return op
}

// makeAbsolute resolves path against dir, and a relative dir against the working directory.
// It expands a leading ~. It does not clean the result, because that would change the target
// of link/../x.
func makeAbsolute(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		if home, err := os.UserHomeDir(); err == nil {
			return home + rest
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	if !filepath.IsAbs(dir) {
		dir, _ = filepath.Abs(dir)
	}
	if path != "" && os.IsPathSeparator(path[0]) { // on Windows, the root of dir's drive
		return filepath.VolumeName(dir) + path
	}
	return dir + string(filepath.Separator) + path
}

// listPathVariants returns the absolute path cleaned, followed by the real paths that it may
// resolve to. There can be two: for link/../x the operating system follows the link first,
// while a program that cleans the path before opening it removes the link.
func listPathVariants(path string) []string {
	clean := filepath.Clean(path)
	variants := []string{clean}
	for _, candidate := range slices.Compact([]string{clean, path}) {
		if resolved := pathutil.ResolveRealPath(candidate); !slices.Contains(variants, resolved) {
			variants = append(variants, resolved)
		}
	}
	return variants
}

// getBaseDir returns the directory against which the operation's relative paths are
// resolved.
func (a *argumentNormalizer) getBaseDir(cwd string) string {
	dir, _ := a.getString("cwd")
	return makeAbsolute(cwd, dir)
}

// takePaths returns the unresolved values of the arguments "path" and "paths", and deletes
// "path".
func (a *argumentNormalizer) takePaths() []string {
	var paths []string
	if path, _ := a.getString("path"); path != "" {
		paths = append(paths, path)
	}
	// Otherwise a guard could read "path" without its symlinks resolved.
	delete(a.values, "path")
	for i, item := range a.getList("paths") {
		key := fmt.Sprintf("paths[%d]", i)
		item = a.decodeRawJSON(key, item)
		path, _ := item.(string)
		if path == "" {
			a.recordTypeError(key, item, "a path")
		}
		paths = append(paths, path)
	}
	return paths
}

func (a *argumentNormalizer) setPaths(dir string, rawPaths []string) {
	if len(rawPaths) == 0 {
		a.recordError("missing argument path or paths")
	}
	var paths []string
	for _, path := range rawPaths {
		paths = append(paths, listPathVariants(makeAbsolute(dir, path))...)
	}
	a.values["paths"] = convertToAnySlice(removeDuplicates(paths))
}

// removeDuplicates removes repeated items in place, and keeps the first occurrence of each.
func removeDuplicates(items []string) []string {
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(items, func(item string) bool {
		isDuplicate := seen[item]
		seen[item] = true
		return isDuplicate
	})
}

// normalizePatch derives the arguments "paths" and "changes" from each other.
func (a *argumentNormalizer) normalizePatch(dir string) {
	type changeKey struct{ path, kind, content string }
	var (
		changes   []any
		paths     []string
		seen      = map[changeKey]bool{}
		hasChange = map[string]bool{}
	)
	addChange := func(fields map[string]any, path, kind, content string) {
		key := changeKey{path, cmp.Or(kind, KindWrite), content}
		if seen[key] {
			return
		}
		seen[key], hasChange[path] = true, true
		change := map[string]any{}
		maps.Copy(change, fields)
		change["path"], change["kind"], change["content"] = key.path, key.kind, key.content
		changes, paths = append(changes, change), append(paths, path)
	}
	for i, item := range a.getList("changes") {
		key := fmt.Sprintf("changes[%d]", i)
		item = a.decodeRawJSON(key, item)
		fields, ok := item.(map[string]any)
		if !ok {
			a.recordTypeError(key, item, "a dict of path, kind and content")
			return
		}
		change := argumentNormalizer{values: fields, keyPrefix: key + "."}
		rawPath, _ := change.getString("path")
		if rawPath == "" {
			change.recordError("missing argument %s.path", key)
		}
		kind, _ := change.getString("kind")
		content, _ := change.getString("content")
		a.err = cmp.Or(a.err, change.err)
		for _, path := range listPathVariants(makeAbsolute(dir, rawPath)) {
			addChange(fields, path, kind, content)
		}
	}
	kind, _ := a.getString("kind")
	content, _ := a.getString("content")
	for _, rawPath := range a.takePaths() {
		for _, path := range listPathVariants(makeAbsolute(dir, rawPath)) {
			if !hasChange[path] {
				addChange(nil, path, kind, content)
			}
		}
	}
	if len(changes) == 0 {
		a.recordError("missing argument path, paths or changes")
	}
	a.values["paths"], a.values["changes"] = convertToAnySlice(removeDuplicates(paths)), changes
}
