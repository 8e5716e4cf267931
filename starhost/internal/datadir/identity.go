package datadir

import (
	"errors"
	"path/filepath"
)

// An accessMode specifies whether a project is resolved for reading or for writing.
type accessMode int

const (
	forReading accessMode = iota // leave a project that has no data unregistered
	forWriting
)

// resolveProjectFile returns the path of a file among the data of the project
// at root. With forWriting, the file's directory exists afterwards.
func (d *DataDir) resolveProjectFile(root, name string, mode accessMode) (string, error) {
	record, err := d.resolveProject(projectQuery{root: root}, mode)
	if err != nil {
		return "", err
	}
	path := filepath.Join(d.getProjectDir(record.getKey(".")), name)
	if mode == forWriting {
		err = d.prepareDir(filepath.Dir(path))
	}
	return path, err
}

// readProjectFile returns the file name from the data of the project at root, or nil if it
// does not exist.
func (d *DataDir) readProjectFile(root, name string) ([]byte, error) {
	path, err := d.resolveProjectFile(root, name, forReading)
	if err != nil {
		return nil, err
	}
	data, err := d.readFile(path)
	return data, ignoreNotExist(err)
}

// A projectQuery holds the arguments of [locateProject].
type projectQuery struct {
	root           string
	inMainCheckout bool
}

// resolveProject returns the record of a project. It registers the project if
// that has moved, is about to be written to, or has data that no project owns yet.
func (d *DataDir) resolveProject(query projectQuery, mode accessMode) (projectRecord, error) {
	d.recordsMu.Lock()
	defer d.recordsMu.Unlock()
	// A running process keeps its project's data after the directory is moved or deleted.
	cached, wasIdentified := d.records[query]
	if wasIdentified && (getFingerprint(cached.markerPath) == cached.fingerprint || !pathExists(query.root)) {
		return cached, nil
	}
	loc := locateProject(query.root, query.inMainCheckout)
	record, isCurrent, err := d.findRecord(loc)
	if err != nil {
		return record, err
	}
	if !isCurrent {
		key := record.getKey(".")
		if mode == forReading && !pathExists(d.getProjectDir(key)) && !pathExists(d.getTrustPath(key)) {
			return record, nil
		}
		// A missing marker may mean that the project is being deleted, and a new file would
		// make that deletion fail.
		registered, err := d.registerProject(loc, !wasIdentified)
		if err != nil && mode == forReading { // a read-only data directory can still be read
			return record, nil
		} else if err != nil {
			return record, err
		}
		record = registered
	}
	if record.identity != "" {
		d.records[query] = record
	}
	return record, nil
}

// registerProject stores the record of the project at loc. The write of the
// record is the commit point, so an interrupted call can be repeated.
func (d *DataDir) registerProject(loc location, mayCreateMarker bool) (projectRecord, error) {
	unlock, err := d.lockRecords()
	if err != nil {
		return projectRecord{}, err
	}
	defer unlock()
	if mayCreateMarker {
		_ = loc.createMarker() // a project that cannot hold a marker is identified by its path
	}
	record, isCurrent, err := d.findRecord(loc)
	if err != nil || isCurrent {
		return record, err
	}
	stored, identity, fingerprint := record, loc.readIdentity(), getFingerprint(loc.markerPath)
	isFork := identity != "" && record.identity == identity && record.top != loc.top && record.fingerprint != fingerprint
	if isFork {
		if record, err = d.forkRecord(stored, loc); err != nil {
			return record, err
		}
	}
	key := record.getKey(".")
	if record.location, record.identity = loc, identity; identity != "" {
		record.fingerprint, record.isAdopted = fingerprint, false
		if err := errors.Join(d.addToIndex(identity, key), d.addToIndex(loc.readSubprojectAlias(), key)); err != nil {
			return record, err
		}
	}
	if record == stored {
		return record, nil
	}
	if err := d.writeRecord(key, record); err != nil || !isFork {
		return record, err
	}
	stored.isAdopted = true
	return record, d.writeRecord(stored.getKey("."), stored)
}
