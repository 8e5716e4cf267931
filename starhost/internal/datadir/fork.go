package datadir

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// forkRecord returns a new record for the project at loc, and copies the data of original to
// its keys. A move to another file system is indistinguishable from a copy whose original
// was moved elsewhere, so original must keep its data. The caller holds the lock from
// lockRecords.
func (d *DataDir) forkRecord(original projectRecord, loc location) (projectRecord, error) {
	fork := projectRecord{origin: loc.getRoot()}
	for pathExists(d.getProjectDir(fork.getKey("."))) || pathExists(d.getTrustPath(fork.getKey("."))) {
		fork.generation++
	}
	for parent, relativePath := range map[string]string{"projects": ".", "trust": ".", "bundles": project.GetExtensionsDir(".")} {
		source, target := filepath.Join(d.dir, parent, original.getKey(relativePath)), filepath.Join(d.dir, parent, fork.getKey(relativePath))
		if err := copyTree(source, target); ignoreNotExist(err) != nil {
			return fork, d.wrapWriteError(err)
		}
	}
	return fork, nil
}

// copyTree copies a file or a directory, except for a project's record.
func copyTree(source, target string) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.Name() == recordFileName:
			return err
		case entry.IsDir():
			return os.MkdirAll(project.RebasePath(path, source, target), dirMode)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return ignoreNotExist(err)
		}
		return fsutil.WriteAtomic(project.RebasePath(path, source, target), data, fileMode)
	})
}
