package source

import (
	"context"
	"sync/atomic"
)

// A trackedUnit is the mutable record for a name that is, was or may become an entry.
type trackedUnit[T any] struct {
	Entry
	dir *trackedDir[T]

	state            *unitState[T] // guarded by Set.mu
	claimCount       int           // the number of batches that have not finished with it; guarded by Set.mu
	isPublished      bool          // in the last published list; guarded by Set.mu
	isQueued         atomic.Bool   // a background batch is going to refresh it
	hasFileEvent     atomic.Bool   // an event has named one of its files since the last refresh
	needsBundleWrite atomic.Bool   // the stored bundle may be older than state
	isOrphanedHelper atomic.Bool   // it has only a helper marker, and no unit loads it

	refreshLock  chan struct{} // full while a refresh runs; guards the fields below
	reader       stableReader
	unstableFile string // the file that was being written during the last refresh
}

// A unitState is the result of refreshing a unit. It is immutable once committed.
type unitState[T any] struct {
	isPresent       bool     // the entry exists
	diskFiles       fileSet  // the version last read from disk; nil if it was unreadable
	err             error    // the error from loading diskFiles
	dependencies    []string // the top-level files that may be its helpers
	hasHelperMarker bool     // a helper marker has been written for diskFiles

	lastGood *bundle // the last good version, if any
	value    T       // the value of lastGood, if isLoaded
	isLoaded bool

	version uint64
}

// exportUnit returns the unit as it is published. The caller holds Set.mu.
func (u *trackedUnit[T]) exportUnit() Unit[T] {
	state := u.state
	exported := Unit[T]{Entry: u.Entry, Value: state.value, IsLoaded: state.isLoaded, Err: state.err, Version: state.version, diskFiles: state.diskFiles}
	if state.lastGood != nil {
		exported.lastGoodFiles = state.lastGood.files
	}
	return exported
}

// storeBundle calls [bundleStore.writeBundle], and sets needsBundleWrite on failure so that
// a later refresh retries.
func (u *trackedUnit[T]) storeBundle(ctx context.Context, b *bundle, shouldWrite func() bool) {
	if !u.dir.store.writeBundle(ctx, u.Entry, b, shouldWrite) {
		u.needsBundleWrite.Store(true)
	}
}

// storeBundleIfCurrent stores b only if files still match the disk.
func (u *trackedUnit[T]) storeBundleIfCurrent(ctx context.Context, b *bundle, files fileSet) {
	u.storeBundle(ctx, b, func() bool { return files.matchesDisk(u.dir.dirReader) })
}
