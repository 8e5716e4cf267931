package datadir

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// Bundles holds the last good versions from one extensions directory, as named files whose
// content is opaque to this package.
type Bundles struct {
	dataDir *DataDir
	// root is the root of the project that contains the extensions directory, and path is
	// that directory relative to root. If root is "", path is its real path.
	root, path string
	dir        atomic.Pointer[string] // the most recently resolved bundle directory
}

// OpenBundles returns the bundles of the extensions directory dir. If dir is inside the project
// at root, which may be "", they are keyed by that project's identity. If dir is a symlink,
// they are keyed by the link's path, not by its target.
func (d *DataDir) OpenBundles(root, dir string) *Bundles {
	b := &Bundles{dataDir: d, path: filepath.Join(pathutil.ResolveRealPath(filepath.Dir(dir)), filepath.Base(dir))}
	b.setKey(computePathKey(b.path))
	if root == "" {
		return b
	}
	realRoot := root
	if !pathutil.IsInside(root, b.path) { // otherwise root is a prefix of a real path, so it contains no symlinks
		realRoot = pathutil.ResolveRealPath(root)
	}
	if pathutil.IsInside(realRoot, b.path) {
		b.root, b.path = root, project.RebasePath(b.path, realRoot, ".")
	}
	return b
}

func (b *Bundles) setKey(key string) { b.dir.Store(new(filepath.Join(b.dataDir.dir, "bundles", key))) }

// resolveDir returns the current path of the bundle directory.
func (b *Bundles) resolveDir(mode accessMode) (string, error) {
	if b.root != "" {
		record, err := b.dataDir.resolveProject(projectQuery{root: b.root}, mode)
		if err != nil {
			return "", err
		}
		b.setKey(record.getKey(b.path))
	}
	return *b.dir.Load(), nil
}

// ListNames returns the names of the bundles. After an error, the caller must not read any
// bundle.
func (b *Bundles) ListNames() ([]string, error) {
	if _, err := b.dataDir.checkFormat(); err != nil {
		return nil, err
	}
	dir, err := b.resolveDir(forReading)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	names := make([]string, 0, len(entries))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, ignoreNotExist(err)
}

// GetPath returns the file path of the bundle name, as resolved by the last listing or write.
// The file may be read without a lock.
func (b *Bundles) GetPath(name string) string {
	return *b.dir.Load() + string(filepath.Separator) + name
}

// WriteBundle stores data as the bundle name, or removes the bundle if data is nil, provided that
// shouldWrite returns true while the bundle directory is locked. Other processes see the
// change immediately, but it survives a power failure only after [Bundles.SyncBundle].
func (b *Bundles) WriteBundle(ctx context.Context, name string, data []byte, shouldWrite func() bool) error {
	dir, err := b.resolveDir(forWriting)
	if err == nil {
		err = b.dataDir.prepareDir(dir)
	}
	if err != nil {
		return err
	}
	unlock, err := b.dataDir.lockDir(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	switch {
	case !shouldWrite():
		return nil
	case data == nil:
		return b.dataDir.wrapWriteError(ignoreNotExist(os.Remove(b.GetPath(name))))
	}
	return b.dataDir.replaceFile(b.GetPath(name), data)
}

// SyncBundle flushes the bundle name to disk. A missing bundle is not an error.
func (b *Bundles) SyncBundle(name string) error {
	file, err := os.OpenFile(b.GetPath(name), os.O_WRONLY, 0)
	if err == nil {
		err = file.Sync()
		file.Close()
	}
	return b.dataDir.wrapWriteError(ignoreNotExist(err))
}
