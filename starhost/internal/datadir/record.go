package datadir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

const (
	recordFileName = "record"
	// recordFormat is not JSON, which cannot hold a path that is not UTF-8.
	recordFormat = "top %q\nsubdirectory %q\nmarker %q\nidentity %q\nfingerprint %q\norigin %q\ngeneration %d\nadopted %t\n"
)

// A projectRecord identifies the project that owns the data under one key. Data without a
// record, or whose record has no identity, belongs to the project at its path.
type projectRecord struct {
	// location is where the project was last used.
	location
	// identity is the result of [location.readIdentity]. Copies of a project share it.
	identity string
	// fingerprint is the fingerprint of the marker file, and distinguishes a project from
	// its copies.
	fingerprint string
	// origin is the root where the project was first used, and generation counts
	// the projects that were used there before it. They determine its keys.
	origin     string
	generation int
	// isAdopted is set once another project has adopted the state.
	isAdopted bool
}

// getKey returns the file name for the data of a path relative to the project root.
func (r projectRecord) getKey(relativePath string) string {
	path := filepath.Join(r.origin, relativePath)
	if r.generation == 0 {
		return computePathKey(path)
	}
	return computePathKey(path) + "-" + strconv.Itoa(r.generation+1)
}

func (d *DataDir) getProjectDir(key string) string { return filepath.Join(d.dir, "projects", key) }

func (d *DataDir) readRecord(key string) (record projectRecord, _ error) {
	path := filepath.Join(d.getProjectDir(key), recordFileName)
	data, err := os.ReadFile(path)
	if err != nil {
		return record, err
	}
	if _, err := fmt.Sscanf(string(data), recordFormat, &record.top, &record.subdirectory, &record.markerPath,
		&record.identity, &record.fingerprint, &record.origin, &record.generation, &record.isAdopted); err != nil {
		return record, fmt.Errorf("project record %s is corrupt: %w; delete it to give its data to the project at its original path", path, err)
	}
	return record, nil
}

func (d *DataDir) writeRecord(key string, record projectRecord) error {
	dir := d.getProjectDir(key)
	if err := d.prepareDir(dir); err != nil {
		return err
	}
	data := fmt.Appendf(nil, recordFormat, record.top, record.subdirectory, record.markerPath,
		record.identity, record.fingerprint, record.origin, record.generation, record.isAdopted)
	return d.wrapWriteError(fsutil.WriteAtomic(filepath.Join(dir, recordFileName), data, fileMode))
}

// lockRecords acquires the lock that guards all changes to records and indexes.
func (d *DataDir) lockRecords() (unlock func(), _ error) {
	dir := d.getIndexPath("")
	if err := d.prepareDir(dir); err != nil {
		return nil, err
	}
	return d.lockDir(context.Background(), dir)
}

func (d *DataDir) getIndexPath(identity string) string {
	return filepath.Join(d.dir, "identities", identity)
}

// readIndex returns the keys that have been registered for an identity or an alias, which may be "".
func (d *DataDir) readIndex(identity string) ([]string, error) {
	if identity == "" {
		return nil, nil
	}
	data, err := os.ReadFile(d.getIndexPath(identity))
	return strings.Fields(string(data)), ignoreNotExist(err)
}

// addToIndex lists key under name, unless name is empty.
func (d *DataDir) addToIndex(name, key string) error {
	keys, err := d.readIndex(name)
	if name == "" || err != nil || slices.Contains(keys, key) {
		return err
	}
	return d.wrapWriteError(fsutil.WriteAtomic(d.getIndexPath(name), []byte(strings.Join(append(keys, key), "\n")+"\n"), fileMode))
}

// readRecords returns the records that have the given identity, which may be "".
func (d *DataDir) readRecords(identity string) (records []projectRecord, _ error) {
	keys, err := d.readIndex(identity)
	for _, key := range keys {
		record, err := d.readRecord(key)
		if ignoreNotExist(err) != nil {
			return nil, err
		}
		if record.identity == identity {
			records = append(records, record)
		}
	}
	return records, err
}
