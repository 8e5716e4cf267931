package project

import (
	"os"
	"path/filepath"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// A Locator finds the directory that corresponds to one project's root in the
// work tree that contains a given path. It caches what it reads, so it serves
// one request, and is not safe for concurrent use.
type Locator struct {
	root, realRoot string
	tree           WorkTree         // the work tree that contains realRoot, if any
	bases          map[string]*Base // the result of findWorkTreeBase for each path
}

// A Base is the directory against which a project's hooks evaluate a path.
type Base struct {
	// Dir is written with the same symbolic links as the path where possible,
	// so that the two can be compared as strings.
	Dir string
	// Subdirectory is "" if Dir stands for the project root. In a worktree of a
	// repository below the project root, it is that repository's path in the project.
	Subdirectory string
}

// NewLocator returns a Locator for the project at root.
func NewLocator(root string) *Locator {
	l := &Locator{root: root, realRoot: pathutil.ResolveRealPath(root), bases: map[string]*Base{}}
	l.tree, _ = FindWorkTree(l.realRoot)
	return l
}

// FindBase returns the base for a clean, absolute path. ok is false if path is
// outside the project and all of its work trees.
func (l *Locator) FindBase(path string) (_ Base, ok bool) {
	if base := l.findWorkTreeBase(path); base != nil {
		return *base, true
	}
	for _, root := range []string{l.root, l.realRoot} {
		if pathutil.IsInside(root, path) {
			return Base{Dir: root}, true
		}
	}
	return Base{Dir: l.root}, false
}

// ResolveRoot returns the project root in the work tree that contains path,
// also through a symbolic link. If there is none, it returns the project's own root.
func (l *Locator) ResolveRoot(path string) string {
	base, ok := l.FindBase(path)
	if !ok {
		base, _ = l.FindBase(pathutil.ResolveRealPath(path))
	}
	if base.Subdirectory != "" {
		return l.root
	}
	return base.Dir
}

// findWorkTreeBase returns the base in the nearest work tree at or above path that belongs
// to the project's repository or to a repository below the project root, or nil.
func (l *Locator) findWorkTreeBase(path string) *Base {
	base, isCached := l.bases[path]
	if isCached {
		return base
	}
	tree, ok := readWorkTree(path)
	switch {
	case ok && l.tree.Top != "" && l.isOwnWorkTree(tree):
		base = &Base{Dir: RebasePath(l.realRoot, l.tree.Top, path)}
	case tree.MainTop != "" && pathutil.IsInside(l.realRoot, tree.MainTop):
		base = &Base{Dir: path, Subdirectory: RebasePath(tree.MainTop, l.realRoot, ".")}
	case path != filepath.Dir(path):
		base = l.findWorkTreeBase(filepath.Dir(path))
	}
	l.bases[path] = base
	return base
}

// isOwnWorkTree reports whether tree belongs to the project's repository. That
// includes a worktree whose links to the repository were broken by a move of either.
func (l *Locator) isOwnWorkTree(tree WorkTree) bool {
	if tree.Top == l.tree.Top {
		return true
	}
	if top := pathutil.ResolveRealPath(tree.Top); top == l.tree.Top || top == l.tree.MainTop {
		return true
	}
	if tree.linkTarget == "" || l.tree.CommonDir == "" {
		return false
	}
	record := pathutil.ResolveRealPath(filepath.Join(l.tree.CommonDir, "worktrees", filepath.Base(tree.linkTarget)))
	return (tree.linkTarget == record || !pathExists(tree.linkTarget)) && isRecordOf(record, tree.Top)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
