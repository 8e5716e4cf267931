package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// findRecord returns the record that the project at loc has or would get.
// isCurrent is true if it is stored and needs no update.
func (d *DataDir) findRecord(loc location) (record projectRecord, isCurrent bool, err error) {
	if _, err := d.checkFormat(); err != nil {
		return record, false, err
	}
	identity, fingerprint := loc.readIdentity(), getFingerprint(loc.markerPath)
	candidates, err := d.readRecords(identity)
	if err != nil {
		return record, false, err
	}
	if record, ok := selectRecord(candidates, loc, fingerprint); ok {
		return record, record.fingerprint == fingerprint && (record.location == loc || isSameDir(record.top, loc.top)), nil
	}

	// After git init, the project still has its original marker file. A clone can reproduce
	// the file's content, but not its fingerprint.
	if nonGitLocation := locateOutsideGit(loc.getRoot()); nonGitLocation != loc {
		if candidates, err = d.readRecords(nonGitLocation.readIdentity()); err != nil {
			return record, false, err
		}
		for _, candidate := range candidates {
			if candidate.fingerprint == getFingerprint(nonGitLocation.markerPath) && (candidate.top == nonGitLocation.top || !candidate.isUnchanged()) {
				return candidate, false, nil
			}
		}
	}

	// A subproject that was renamed within its work tree still has its original .vis
	// directory.
	keys, err := d.readIndex(loc.readSubprojectAlias())
	if err != nil {
		return record, false, err
	}
	for _, key := range keys {
		if candidate, err := d.readRecord(key); err == nil && candidate.fingerprint == fingerprint && !pathExists(candidate.getRoot()) {
			return candidate, false, nil
		}
	}

	for record = (projectRecord{origin: loc.getRoot()}); ; record.generation++ {
		stored, err := d.readRecord(record.getKey("."))
		if errors.Is(err, fs.ErrNotExist) {
			return record, false, nil
		}
		if err != nil || stored.identity == "" {
			record.location, record.isAdopted = stored.location, stored.isAdopted
			return record, stored.location == loc && !loc.canHaveMarker(), err
		}
	}
}

// selectRecord chooses among the records that have the identity of the project
// at loc, whose marker has the given fingerprint. It reports false for a new copy.
func selectRecord(candidates []projectRecord, loc location, fingerprint string) (projectRecord, bool) {
	for _, matches := range []func(projectRecord) bool{
		// The project has not moved.
		func(r projectRecord) bool {
			return r.fingerprint == fingerprint && (r.top == loc.top || isSameDir(r.top, loc.top))
		},
		// It was renamed.
		func(r projectRecord) bool { return r.fingerprint == fingerprint && !r.isUnchanged() },
		// Its files were restored or remounted, as when a container restarts.
		func(r projectRecord) bool { return r.top == loc.top },
		// It was moved to another file system, unless the original was only renamed.
		func(r projectRecord) bool {
			return !r.isAdopted && !slices.ContainsFunc(candidates, projectRecord.isPresent) && !r.isRenamedInto(filepath.Dir(r.top)) && !r.isRenamedInto(filepath.Dir(loc.top))
		},
	} {
		if i := slices.IndexFunc(candidates, matches); i >= 0 {
			return candidates[i], true
		}
	}
	return projectRecord{}, false
}

// isPresent reports whether the project, or a copy, is where it was last used.
func (r projectRecord) isPresent() bool {
	return pathExists(r.top) && (r.identity == "" || r.readIdentity() == r.identity)
}

// isUnchanged reports whether the project itself is where it was last used.
func (r projectRecord) isUnchanged() bool {
	return pathExists(r.top) && getFingerprint(r.markerPath) == r.fingerprint
}

// isRenamedInto reports whether a child of dir has the project's own marker file.
func (r projectRecord) isRenamedInto(dir string) bool {
	children, _ := os.ReadDir(dir) // an unreadable directory counts as empty
	return pathutil.IsInside(r.top, r.markerPath) && slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		return getFingerprint(project.RebasePath(r.markerPath, r.top, filepath.Join(dir, child.Name()))) == r.fingerprint
	})
}

func isSameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
