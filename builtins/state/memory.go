package state

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// Memory is a [Store] that keeps its data in memory only.
type Memory struct {
	mu     sync.Mutex
	tables map[Scope]*memoryTable
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{tables: map[Scope]*memoryTable{}}
}

// Begin implements [Store].
func (m *Memory) Begin(ctx context.Context, scope Scope) (Tx, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	t := m.getOrCreateTable(scope)
	select {
	case t.semaphore <- struct{}{}:
		return table.NewTx(t, t.stats), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Extensions implements [Lister].
func (m *Memory) Extensions(project string) (names []string, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for scope, t := range m.tables {
		if scope.Project == project && t.hasKeys.Load() {
			names = append(names, scope.Extension)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (m *Memory) getOrCreateTable(scope Scope) *memoryTable {
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.tables[scope]
	if t == nil {
		t = &memoryTable{semaphore: make(chan struct{}, 1), entries: map[string]table.Entry{}}
		m.tables[scope] = t
	}
	return t
}

type memoryTable struct {
	semaphore chan struct{} // capacity 1; held for the duration of a transaction
	stats     table.Stats
	entries   map[string]table.Entry
	hasKeys   atomic.Bool // can be read outside a transaction
}

func (t *memoryTable) GetEntry(key string) (table.Entry, error) {
	e := t.entries[key]
	e.Value = bytes.Clone(e.Value)
	return e, nil
}

func (t *memoryTable) StatEntry(key string) (table.Entry, error) {
	return t.entries[key], nil
}

func (t *memoryTable) ListEntries() ([]table.Entry, error) {
	return slices.Collect(maps.Values(t.entries)), nil
}

func (t *memoryTable) ApplyChanges(changes map[string]table.Entry, newStats table.Stats) error {
	for key, e := range changes {
		if e.IsPresent() {
			t.entries[key] = e
		} else {
			delete(t.entries, key)
		}
	}
	t.stats = newStats
	t.hasKeys.Store(len(t.entries) > 0)
	return nil
}

func (t *memoryTable) ReleaseLock() { <-t.semaphore }
