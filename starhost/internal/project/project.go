// Package project finds the project that a directory belongs to, the projects
// that enclose it, and their git work trees. It reads the file system, and
// neither writes to it nor runs git.
package project

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// CeilingVariable names the environment variable that keeps a test from
// discovering the projects around its temporary directory. The search for
// projects ends at the directory in it.
const CeilingVariable = "STARHOST_TEST_CEILING"

// GetExtensionsDir returns the extensions directory of the project at root.
func GetExtensionsDir(root string) string { return filepath.Join(root, ".vis", "extensions") }

// A Layer is one extensions directory that discovery loads.
type Layer struct {
	// Root is the root of the project that the extensions run in.
	Root string
	// Owner is the root of the project that contains the directory. It differs
	// from Root when a linked worktree inherits the directory of its main checkout.
	Owner string
	// InWorkTree is true for the current project, and for the enclosing
	// projects in the same git work tree.
	InWorkTree bool
}

// FindRoot returns the root of the current project for the directory start.
// getenv is used to read [CeilingVariable].
func FindRoot(start string, getenv func(string) string) string {
	layers := FindLayers(start, getenv)
	return layers[len(layers)-1].Root
}

// FindLayers returns the extensions directories for the directory start,
// outermost first. The last one is that of the current project, and need not
// exist. The current project is the nearest directory at or above start that
// has .vis/extensions or .git, or else start itself.
func FindLayers(start string, getenv func(string) string) []Layer {
	if absolute, err := filepath.Abs(start); err == nil {
		start = absolute
	}
	ceiling := getenv(CeilingVariable)
	ancestors := listAncestors(start, ceiling)
	var tree WorkTree
	for _, dir := range ancestors {
		if found, ok := readWorkTree(dir.path); ok {
			tree = found
			tree.Top = dir.realPath
			break
		}
	}

	var layers []Layer // innermost first
	for _, dir := range ancestors {
		isCurrent := len(layers) == 0
		inTree := tree.Top != "" && pathutil.IsInside(tree.Top, dir.realPath)
		var inheritedRoot string
		if inTree && tree.MainTop != "" {
			if mainRoot := RebasePath(dir.realPath, tree.Top, tree.MainTop); hasExtensionsDir(mainRoot) {
				inheritedRoot = mainRoot
			}
		}
		isInherited := slices.ContainsFunc(layers, func(layer Layer) bool { return layer.Owner == dir.realPath })
		if isCurrent && (dir.realPath == tree.Top || inheritedRoot != "") ||
			!isInherited && (hasExtensionsDir(dir.path) || dir.realPath == tree.Top && isOmittedBySparseCheckout(dir.path)) {
			layers = append(layers, Layer{Root: dir.path, Owner: dir.path, InWorkTree: isCurrent || inTree})
		}
		if inheritedRoot != "" {
			layers = append(layers, Layer{Root: dir.path, Owner: inheritedRoot, InWorkTree: true})
		}
	}
	if tree.MainTop != "" { // the projects that enclose the main checkout apply to its worktrees
		for _, dir := range listAncestors(filepath.Dir(tree.MainTop), ceiling) {
			if !slices.ContainsFunc(ancestors, func(a ancestor) bool { return a.realPath == dir.realPath }) && hasExtensionsDir(dir.path) {
				layers = append(layers, Layer{Root: dir.path, Owner: dir.path})
			}
		}
	}
	if len(layers) == 0 {
		return []Layer{{Root: start, Owner: start, InWorkTree: true}}
	}
	slices.Reverse(layers)
	return layers
}

// An ancestor is a directory in which discovery looks for a project.
type ancestor struct {
	path     string // as the caller wrote it, where the caller's path passes through it
	realPath string
}

// listAncestors returns start and the directories above it, nearest first, up
// to ceiling. If start contains a symbolic link, the parents of the link follow
// those of its target, so that neither side's guards are skipped.
func listAncestors(start, ceiling string) []ancestor {
	var ancestors []ancestor
	realStart := pathutil.ResolveRealPath(start)
	for dir := range WalkAncestors(realStart) {
		ancestors = append(ancestors, ancestor{dir, dir})
	}
	if realStart != start {
		for dir := range WalkAncestors(start) {
			realPath := pathutil.ResolveRealPath(dir)
			if i := slices.IndexFunc(ancestors, func(a ancestor) bool { return a.realPath == realPath }); i >= 0 {
				ancestors[i].path = dir
			} else {
				ancestors = append(ancestors, ancestor{dir, realPath})
			}
		}
	}
	if ceiling != "" && pathutil.IsInside(ceiling, realStart) {
		ancestors = slices.DeleteFunc(ancestors, func(a ancestor) bool { return !pathutil.IsInside(ceiling, a.realPath) })
	}
	return ancestors
}

// hasExtensionsDir reports whether the project at root has an extensions
// directory, including one that cannot be read.
func hasExtensionsDir(root string) bool {
	dir := GetExtensionsDir(root)
	info, err := os.Lstat(filepath.Dir(dir))
	if err != nil || info.Mode().IsRegular() {
		return false
	}
	_, err = os.Lstat(dir)
	return err == nil || errors.Is(err, fs.ErrPermission) || DiagnoseMissing(dir) != nil
}

// WalkAncestors yields dir and then each directory above it.
func WalkAncestors(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// RebasePath returns the path that has the same position under newBase as path has
// under oldBase, which must contain it.
func RebasePath(path, oldBase, newBase string) string {
	return filepath.Join(newBase, path[len(oldBase):])
}
