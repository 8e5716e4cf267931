package datadir

import (
	"os"
	"path/filepath"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// IsTrusted reports whether the extensions of the project at root may run. Trust is keyed by
// the project's identity, and is shared by the same directory in each of a repository's git
// worktrees. Parent directories and subdirectories do not inherit it.
func (d *DataDir) IsTrusted(root string) (bool, error) {
	record, err := d.resolveProject(projectQuery{root, true}, forReading)
	if err == nil {
		_, err = d.readFile(d.getTrustPath(record.getKey(".")))
	}
	return err == nil, ignoreNotExist(err)
}

// TrustProject marks the project at root as trusted.
func (d *DataDir) TrustProject(root string) error {
	if locateProject(root, true).isOutsideGit() {
		_ = os.Mkdir(filepath.Join(root, ".vis"), 0o777) // for the marker; without one the path identifies the project
	}
	record, err := d.resolveProject(projectQuery{root, true}, forWriting)
	if err != nil {
		return err
	}
	path := d.getTrustPath(record.getKey("."))
	if err := d.prepareDir(filepath.Dir(path)); err != nil {
		return err
	}
	return d.wrapWriteError(fsutil.WriteAtomic(path, []byte(record.getRoot()+"\n"), fileMode))
}

// UntrustProject reverts [DataDir.TrustProject]. It does nothing if the project is not trusted.
func (d *DataDir) UntrustProject(root string) error {
	record, err := d.resolveProject(projectQuery{root, true}, forReading)
	if err != nil {
		return err
	}
	return d.wrapWriteError(ignoreNotExist(os.Remove(d.getTrustPath(record.getKey(".")))))
}

func (d *DataDir) getTrustPath(key string) string { return filepath.Join(d.dir, "trust", key) }
