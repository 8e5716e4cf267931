// Package table implements the transactions of the stores in this module. A [Tx] buffers its writes in memory,
// so a store only provides a [Table]: locked reads, and one atomic write.
package table

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
)

// ErrTxDone is returned by a transaction that has ended.
var ErrTxDone = errors.New("the state transaction has ended")

// An Entry is a key with its value and its insertion sequence number.
type Entry struct {
	Key      string
	Sequence uint64 // counts up from 1; 0 means that the key is absent
	Size     int64  // bytes in the key and the value, even if Value was not read; 0 if the key is absent
	Value    []byte
}

// IsPresent reports whether the table has the entry's key.
func (e Entry) IsPresent() bool { return e.Sequence != 0 }

// Stats holds the totals of a table, so that reading them requires no scan.
type Stats struct {
	KeyCount     uint64
	LastSequence uint64
	// Size is the sum of the entries' sizes. If IsSizeUnknown is true, it only counts the transaction's changes.
	Size          int64
	IsSizeUnknown bool
}

// A Table is the committed content of a scope, locked exclusively until ReleaseLock.
type Table interface {
	// GetEntry returns the entry of key. The caller owns its value.
	GetEntry(key string) (Entry, error)
	// StatEntry is like GetEntry, but may omit the value.
	StatEntry(key string) (Entry, error)
	// ListEntries returns all entries in any order, and may omit their values.
	ListEntries() ([]Entry, error)
	// ApplyChanges stores changes atomically and durably. An entry that is not present is a deletion.
	ApplyChanges(changes map[string]Entry, newStats Stats) error
	ReleaseLock()
}

// A Tx implements state.Tx and state.Sizer on a [Table].
type Tx struct {
	table   Table // nil once the transaction has ended
	stats   Stats
	changes map[string]Entry
	err     error // the first error, which every later call returns
}

// NewTx returns a transaction on the locked table, whose committed totals are stats.
func NewTx(table Table, stats Stats) *Tx {
	return &Tx{table: table, stats: stats, changes: map[string]Entry{}}
}

// Get implements state.Tx.
func (t *Tx) Get(key string) ([]byte, bool, error) {
	if t.err != nil {
		return nil, false, t.err
	}
	if e, ok := t.changes[key]; ok {
		return bytes.Clone(e.Value), e.IsPresent(), nil
	}
	var e Entry
	e, t.err = t.table.GetEntry(key)
	return e.Value, e.IsPresent(), t.err
}

func (t *Tx) statEntry(key string) (Entry, error) {
	e, isChanged := t.changes[key]
	if t.err == nil && !isChanged {
		e, t.err = t.table.StatEntry(key)
	}
	return e, t.err
}

// Put implements state.Tx.
func (t *Tx) Put(key string, value []byte) error {
	previous, err := t.statEntry(key)
	if err != nil {
		return err
	}
	e := Entry{Key: key, Sequence: previous.Sequence, Size: int64(len(key) + len(value)), Value: bytes.Clone(value)}
	if !previous.IsPresent() {
		t.stats.KeyCount++
		t.stats.LastSequence++
		e.Sequence = t.stats.LastSequence
	}
	t.stats.Size += e.Size - previous.Size
	t.changes[key] = e
	return nil
}

// Delete implements state.Tx.
func (t *Tx) Delete(key string) error {
	previous, err := t.statEntry(key)
	if err != nil || !previous.IsPresent() {
		return err
	}
	t.stats.KeyCount--
	t.stats.Size -= previous.Size
	t.changes[key] = Entry{Key: key}
	return nil
}

func (t *Tx) listCommittedEntries() (entries []Entry, _ error) {
	if t.err == nil {
		entries, t.err = t.table.ListEntries()
	}
	return entries, t.err
}

// Keys implements state.Tx.
func (t *Tx) Keys() ([]string, error) {
	entries, err := t.listCommittedEntries()
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e Entry) bool {
		_, isChanged := t.changes[e.Key]
		return isChanged
	})
	for _, e := range t.changes {
		if e.IsPresent() {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	return keys, nil
}

// Len implements state.Tx.
func (t *Tx) Len() (int, error) { return int(t.stats.KeyCount), t.err }

// Size implements state.Sizer.
func (t *Tx) Size() (int64, error) {
	if t.stats.IsSizeUnknown {
		entries, err := t.listCommittedEntries()
		for _, e := range entries {
			t.stats.Size += e.Size
		}
		t.stats.IsSizeUnknown = err != nil
	}
	return t.stats.Size, t.err
}

// Commit implements state.Tx.
func (t *Tx) Commit() error {
	defer t.releaseTable()
	if t.err != nil || len(t.changes) == 0 {
		return t.err
	}
	return t.table.ApplyChanges(t.changes, t.stats)
}

// Rollback implements state.Tx.
func (t *Tx) Rollback() error {
	t.releaseTable()
	return nil
}

func (t *Tx) releaseTable() {
	if t.table != nil {
		t.table.ReleaseLock()
		*t = Tx{err: ErrTxDone}
	}
}
