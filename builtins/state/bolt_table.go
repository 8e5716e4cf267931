package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// A boltTable is a locked state file. It is read through a read-only handle,
// which loads no list of free pages, and is opened for writing only to commit.
type boltTable struct {
	path    string
	unlock  func()
	file    boltFile
	entries *bbolt.Bucket // nil when there is no file
	stats   table.Stats
}

// recoverCorruption calls fn, and converts the panics and memory faults that an invalid file causes in
// bbolt to [ErrCorrupt]. It adds the file's path to any error.
func (t *boltTable) recoverCorruption(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = newCorruptionError("%v", r)
		}
		if err != nil {
			err = t.wrapError(err)
		}
	}()
	return fn()
}

func (t *boltTable) wrapError(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok && pathErr.Path == t.path { //nolint:errorlint // a wrapper's message must be kept
		err = fmt.Errorf("%s: %w", pathErr.Op, pathErr.Err)
	}
	return fmt.Errorf("state file %s: %w", t.path, err)
}

func (t *boltTable) openReadOnly() error {
	return t.recoverCorruption(func() error {
		err := t.file.openDatabase(t.path, modeRead)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		meta := t.file.tx.Bucket([]byte(metaBucket))
		if meta == nil {
			return newCorruptionError("format version is missing")
		}
		if err := t.file.checkBucket(meta, selectAllChildren); err != nil {
			return err
		}
		if err := checkFormat(meta.Get([]byte(formatKey))); err != nil {
			return err
		}
		if t.entries = t.file.tx.Bucket([]byte(entriesBucket)); t.entries == nil {
			return newCorruptionError("entries bucket is missing")
		}
		if t.stats, err = decodeStats(meta.Get([]byte(statsKey))); err != nil {
			return err
		}
		t.stats.Size, t.stats.IsSizeUnknown = decodeSize(meta.Get([]byte(sizeKey)), t.file.tx.ID())
		return t.checkRoot()
	})
}

// checkRoot validates the root page of the entries. If it is a leaf, no parent page can reveal missing
// keys, so it also verifies the key count.
func (t *boltTable) checkRoot() error {
	if err := t.file.checkBucket(t.entries, selectNoChildren); err != nil || t.file.pageChecker.isBranch(uint64(t.entries.Root())) {
		return err
	}
	count := 0
	_ = t.entries.ForEach(func(_, _ []byte) error { count++; return nil })
	return t.checkCount(count)
}

func (t *boltTable) checkCount(actual int) error {
	if uint64(actual) != t.stats.KeyCount {
		return newCorruptionError("got %d keys, expected %d", actual, t.stats.KeyCount)
	}
	return nil
}

// findEntry looks up key. It reports key as absent only after validating the entries on both sides of
// its position, because corruption can misdirect the search.
func (t *boltTable) findEntry(key string) (e table.Entry, checksummedValue []byte, err error) {
	if t.entries == nil {
		return table.Entry{}, nil, nil
	}
	targetID := encodeKeyID(key)
	if err := t.file.checkBucket(t.entries, selectChildrenNear(targetID)); err != nil {
		return table.Entry{}, nil, err
	}
	cursor := t.entries.Cursor()
	next, data := cursor.Seek(targetID)
	if next != nil {
		if e, checksummedValue, err = decodeEntry(next, data); err != nil || e.Key == key {
			return e, checksummedValue, err
		}
	}
	previous, data := cursor.Prev()
	if previous != nil {
		if _, _, err := decodeEntry(previous, data); err != nil {
			return table.Entry{}, nil, err
		}
	}
	if next != nil && bytes.Compare(next, targetID) <= 0 || bytes.Compare(previous, targetID) >= 0 {
		return table.Entry{}, nil, newCorruptionError("keys are out of order")
	}
	return table.Entry{}, nil, nil
}

func (t *boltTable) GetEntry(key string) (found table.Entry, err error) {
	err = t.recoverCorruption(func() error {
		e, checksummedValue, err := t.findEntry(key)
		if err != nil || !e.IsPresent() {
			return err
		}
		value, ok := verifyChecksum(checksummedValue)
		if !ok {
			return newCorruptionError("checksum mismatch in the value of key %.80q", key)
		}
		found, found.Value = e, bytes.Clone(value)
		return nil
	})
	return found, err
}

func (t *boltTable) StatEntry(key string) (found table.Entry, err error) {
	err = t.recoverCorruption(func() (err error) {
		found, _, err = t.findEntry(key)
		return err
	})
	return found, err
}

func (t *boltTable) ListEntries() (entries []table.Entry, err error) {
	if t.entries == nil {
		return nil, nil
	}
	err = t.recoverCorruption(func() error {
		if err := t.file.checkBucket(t.entries, selectAllChildren); err != nil {
			return err
		}
		entries = make([]table.Entry, 0, t.stats.KeyCount)
		var previous []byte
		err := t.entries.ForEach(func(storedID, data []byte) error {
			if bytes.Compare(previous, storedID) >= 0 {
				return newCorruptionError("keys are out of order")
			}
			previous = storedID
			e, _, err := decodeEntry(storedID, data)
			entries = append(entries, e)
			return err
		})
		if err != nil {
			return err
		}
		return t.checkCount(len(entries))
	})
	return entries, err
}

func (t *boltTable) ApplyChanges(changes map[string]table.Entry, newStats table.Stats) error {
	return t.recoverCorruption(func() error {
		if t.entries == nil {
			return t.createFile(changes, newStats)
		}
		if err := t.file.pageChecker.checkFreeList(); err != nil {
			return err
		}
		t.file.closeDatabase()
		if newStats.KeyCount == 0 {
			defer fsutil.SyncDir(filepath.Dir(t.path))
			return os.Remove(t.path)
		}
		return t.writeChanges(t.path, modeWrite, changes, newStats)
	})
}

// createFile writes a temporary file and renames it, so that a crash leaves either no file or a complete one.
func (t *boltTable) createFile(changes map[string]table.Entry, newStats table.Stats) error {
	if newStats.KeyCount == 0 {
		return nil
	}
	tempPath := t.path + tempSuffix
	os.Remove(tempPath) // may remain from a crash
	err := t.writeChanges(tempPath, modeCreate, changes, newStats)
	if err == nil {
		err = fsutil.RenameFile(tempPath, t.path)
	}
	if err != nil {
		os.Remove(tempPath)
	}
	return err
}

func (t *boltTable) writeChanges(path string, mode openMode, changes map[string]table.Entry, newStats table.Stats) error {
	defer t.file.closeDatabase()
	if err := t.file.openDatabase(path, mode); err != nil {
		return err
	}
	meta, err := t.file.tx.CreateBucketIfNotExists([]byte(metaBucket))
	if err != nil {
		return err
	}
	entries, err := t.file.tx.CreateBucketIfNotExists([]byte(entriesBucket))
	if err != nil {
		return err
	}
	err = errors.Join(
		meta.Put([]byte(formatKey), []byte(strconv.Itoa(formatVersion))),
		meta.Put([]byte(statsKey), encodeStats(newStats)),
		writeEntries(entries, changes),
	)
	if err == nil && !newStats.IsSizeUnknown {
		err = meta.Put([]byte(sizeKey), encodeSize(newStats.Size, t.file.tx.ID()))
	}
	if err != nil {
		return err
	}
	return t.file.tx.Commit()
}

// writeEntries applies changes in the order of their ids. bbolt splits a page only on commit, so in
// any other order each insert would shift all earlier ones.
func writeEntries(entries *bbolt.Bucket, changes map[string]table.Entry) error {
	type change struct{ id, data []byte }
	sorted := make([]change, 0, len(changes))
	for key, e := range changes {
		c := change{id: encodeKeyID(key)}
		if e.IsPresent() {
			c.data = encodeEntry(e)
		}
		sorted = append(sorted, c)
	}
	slices.SortFunc(sorted, func(a, b change) int { return bytes.Compare(a.id, b.id) })
	for _, c := range sorted {
		var err error
		if c.data == nil {
			err = entries.Delete(c.id)
		} else {
			err = entries.Put(c.id, c.data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *boltTable) ReleaseLock() {
	t.file.closeDatabase()
	t.unlock()
}
