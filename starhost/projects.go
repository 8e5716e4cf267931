package starhost

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/source"
)

// An extensionDir is a directory or file system that the host loads extensions from.
type extensionDir struct {
	// path is absolute, or a label for an element of [Options.FS].
	path string
	// root is the root directory of the project in which the extensions run.
	root string
	// ownerRoot is the root of the project under which the last good versions are stored. It is ""
	// for the user's directory, which all projects share.
	ownerRoot string
	// stateLayer is empty unless the directory was discovered.
	stateLayer datadir.StateLayer
	// needsTrust is true if the extensions run only while the user trusts root. isUntrusted is
	// true if root was not trusted when the directory was listed.
	needsTrust, isUntrusted bool
}

// isInherited reports whether d belongs to the main checkout of a linked worktree.
func (d extensionDir) isInherited() bool { return d.ownerRoot != "" && d.ownerRoot != d.root }

// Dirs returns the extensions directories on disk, in load order.
func (h *Host) Dirs() []string {
	var paths []string
	for _, dir := range (*h.sources.dirs.Load())[len(h.opts.FS):] {
		paths = append(paths, dir.path)
	}
	return paths
}

// usesDiscovery reports whether the host discovers its extensions directories, instead of taking
// them from [Options.Dirs] and [Options.FS].
func (h *Host) usesDiscovery() bool { return h.opts.Dirs == nil && h.opts.FS == nil }

// listDirs returns the sources of extensions in load order, starting with [Options.FS]. If a
// project's trust record cannot be read, the project is untrusted and err is the read error.
func (h *Host) listDirs(layers []project.Layer) (dirs []extensionDir, err error) {
	if !h.usesDiscovery() {
		for i := range h.opts.FS {
			dirs = append(dirs, extensionDir{path: fmt.Sprintf("fs%d:", i), root: h.root, ownerRoot: h.root})
		}
		for _, path := range h.opts.Dirs {
			dirs = append(dirs, extensionDir{path: joinUnlessAbsolute(h.opts.WorkDir, path), root: h.root, ownerRoot: h.root})
		}
		return slices.Compact(dirs), nil
	}

	// The host's project stays fixed, even if its .vis/extensions is deleted.
	if !slices.ContainsFunc(layers, func(layer project.Layer) bool { return layer.Root == h.root }) {
		layers = append(layers, project.Layer{Root: h.root, Owner: h.root})
	}
	if h.opts.DataDir != "" {
		dirs = []extensionDir{{path: h.dataDir.GetExtensionsDir(), root: h.root, stateLayer: datadir.UserLayer}}
	}
	for _, layer := range layers {
		dir := extensionDir{path: project.GetExtensionsDir(layer.Owner), root: layer.Root, ownerRoot: layer.Owner, stateLayer: datadir.ProjectLayer}
		if dir.path == h.dataDir.GetExtensionsDir() {
			continue
		}
		if dir.needsTrust = !h.opts.Trust || !layer.InWorkTree && layer.Root != h.root; dir.needsTrust {
			trusted, trustErr := h.dataDir.IsTrusted(dir.root)
			dir.isUntrusted, err = !trusted, cmp.Or(err, trustErr)
		}
		dirs = append(dirs, dir)
	}
	return dirs, err
}

// newSourceDirs converts dirs, a result of [Host.listDirs], to the configuration of package
// source.
func (h *Host) newSourceDirs(dirs []extensionDir) []source.Dir {
	sourceDirs := make([]source.Dir, len(dirs))
	for i, dir := range dirs {
		sourceDirs[i].Path = dir.path
		bundlePath := dir.path
		if i < len(h.opts.FS) {
			sourceDirs[i].FS, bundlePath = h.opts.FS[i], filepath.Join(h.root, getFSName(i, h.opts.FS[i]))
		}
		if !h.opts.NoBundles && !dir.isUntrusted {
			sourceDirs[i].Bundles = h.dataDir.OpenBundles(dir.ownerRoot, bundlePath)
		}
	}
	return sourceDirs
}

// getFSName returns a name for the element of [Options.FS] at index that is the
// same after a restart, and differs between programs and between directories of [os.DirFS].
func getFSName(index int, fsys fs.FS) string {
	var program, dir string
	if info, ok := debug.ReadBuildInfo(); ok {
		program = info.Path
	}
	if value := reflect.ValueOf(fsys); value.Kind() == reflect.String {
		dir = value.String()
	}
	return fmt.Sprintf("fs%d-%.8x", index, sha256.Sum256([]byte(program+"\x00"+dir)))
}

// A locatedOp is an operation whose paths are in one git work tree.
type locatedOp struct {
	Op
	// workTreePath is a path in that work tree.
	workTreePath string
}

// splitByWorkTree returns one locatedOp for each git work tree that the paths of the normalized
// operation op are in.
func (r *requestContext) splitByWorkTree(op Op) []locatedOp {
	var (
		locations []string           // the first path in each work tree
		roots     []string           // the project's real root in each
		indexes   = map[string]int{} // the work tree index of each path; 0 for a path outside all of them
	)
	for _, path := range op.GetPaths() {
		base, ok := r.getLocator(r.host.root).FindBase(path)
		if !ok {
			continue
		}
		root := base.Dir
		if !slices.Contains(roots, root) && len(roots) > 0 {
			root, roots[0] = pathutil.ResolveRealPath(root), pathutil.ResolveRealPath(roots[0])
		}
		if !slices.Contains(roots, root) {
			locations, roots = append(locations, path), append(roots, root)
		}
		indexes[path] = slices.Index(roots, root)
	}
	switch len(locations) {
	case 0:
		if cwd, ok := op.Args["cwd"].(string); ok && op.Name == hooks.Shell {
			return []locatedOp{{op, cwd}}
		}
		return []locatedOp{{op, r.GetEnv().Cwd}}
	case 1:
		return []locatedOp{{op, locations[0]}}
	}
	locatedOps := make([]locatedOp, len(locations))
	for i, location := range locations {
		locatedOps[i] = locatedOp{op.FilterPaths(func(path string) bool { return indexes[path] == i }), location}
	}
	return locatedOps
}

func (r *requestContext) getLocator(root string) *project.Locator {
	if r.locators[root] == nil {
		if r.locators == nil {
			r.locators = map[string]*project.Locator{}
		}
		r.locators[root] = project.NewLocator(root)
	}
	return r.locators[root]
}

// locateRoot returns the counterpart of a project root in the work tree of the
// operation that hooks are running for. Outside an operation it returns root.
func (r *requestContext) locateRoot(root string) string {
	if r.workTreePath == "" {
		return root
	}
	return r.getLocator(root).ResolveRoot(r.workTreePath)
}

// listEditableDirs returns the extensions directories, and their counterparts
// in the work tree of the current operation.
func (r *requestContext) listEditableDirs() []string {
	paths := r.host.Dirs()
	for _, dir := range *r.host.sources.dirs.Load() {
		if dir.stateLayer == datadir.ProjectLayer {
			if path := project.GetExtensionsDir(r.locateRoot(dir.root)); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// FindBase returns the directory that path is made relative to in the handler's project, and that
// directory's own path within the project. The Starlark module path calls it.
func (inv *invocation) FindBase(path string) (dir, subdirectory string) {
	if base, ok := inv.getLocator(inv.entry.dir.root).FindBase(path); ok {
		return base.Dir, base.Subdirectory
	}
	return inv.root, ""
}
