package source

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

var errClosed = errors.New("scan extensions: the source set is closed")

// A Set tracks the extensions in a list of directories. It is safe for concurrent use.
type Set[T any] struct {
	cfg          Config[T]
	dirs         []*trackedDir[T]
	warnings     *warningReporter
	watcher      atomic.Pointer[watcher[T]] // nil without file events
	pollInterval time.Duration              // the interval between full comparisons with the disk, regardless of events

	ctx        context.Context // cancelled by Close
	cancel     context.CancelFunc
	activeWork sync.WaitGroup

	mu          sync.Mutex
	isWatching  bool
	isScanned   bool   // a scan has finished, so the list is complete
	isListDirty bool   // a unit has changed since the last buildUnitList
	version     uint64 // the most recently assigned Unit.Version

	publishMu         sync.Mutex // locked before mu
	publishedVersions []uint64   // nil before the first call of Config.Publish
}

// New returns a Set that has read nothing yet.
func New[T any](cfg Config[T]) *Set[T] {
	s := &Set[T]{cfg: cfg, pollInterval: time.Second, isListDirty: true, warnings: &warningReporter{warn: cfg.ReportWarning, activeKeys: map[string]bool{}}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for i, dirConfig := range cfg.Dirs {
		dir := &trackedDir[T]{dirReader: &dirReader{Dir: dirConfig, maxFileSize: cfg.MaxFileSize}, index: i}
		if dirConfig.Bundles != nil {
			dir.store = &bundleStore{bundles: dirConfig.Bundles, warnings: s.warnings}
		}
		s.dirs = append(s.dirs, dir)
	}
	return s
}

// ScanDirectories loads the extensions on disk, stores their bundles and publishes the list. It waits
// up to one second for a save in progress, and then reports that unit as stale or failed. It
// returns an error only if ctx is cancelled or the Set is closed.
func (s *Set[T]) ScanDirectories(ctx context.Context) error {
	if !s.beginWork() {
		return errClosed
	}
	defer s.activeWork.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	if !s.refreshBatch(ctx, s.discoverAllUnits(), true) || !s.refreshBatch(ctx, s.claimOrphanedHelpers(), true) {
		s.publishUnits(batchInProgress)
		if s.ctx.Err() != nil {
			return errClosed
		}
		return ctx.Err()
	}
	s.mu.Lock()
	s.isScanned = true
	s.mu.Unlock()
	s.publishUnits(scanDone)
	return nil
}

// GetListError returns the joined errors from the last listing of each directory, or nil.
func (s *Set[T]) GetListError() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range s.dirs {
		err = errors.Join(err, dir.listErr)
	}
	return err
}

// Close stops watching, cancels the loads in progress and waits for them.
// Nothing is published after it returns, and the latest bundles are on disk.
func (s *Set[T]) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.activeWork.Wait()
	s.syncBundles()
}

// beginWork increments s.activeWork and returns true, or returns false if the Set is closed.
func (s *Set[T]) beginWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.activeWork.Add(1)
	return true
}

func (s *Set[T]) syncBundles() {
	for _, dir := range s.dirs {
		dir.store.syncBundles()
	}
}
