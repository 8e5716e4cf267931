package source

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// The write timeouts limit how long a save may be in progress before its unit is
	// reported as stale or failed. A scan blocks its caller, so its timeout is shorter.
	scanWriteTimeout  = time.Second
	watchWriteTimeout = 5 * time.Second

	// minWriteTimeout is the time to wait for a writer that has a file open, even if its
	// last write is older than the write timeout.
	minWriteTimeout = 50 * time.Millisecond

	// The bounds of the delay between two reads of a file that is being saved.
	minRetryDelay = time.Millisecond
	maxRetryDelay = 16 * time.Millisecond

	// stallCheckInterval is how long a batch waits without progress before it starts more
	// workers and publishes partial results.
	stallCheckInterval = 20 * time.Millisecond
)

// refreshBatch refreshes claimed units, and reports whether it finished all of them before
// ctx was cancelled. It starts GOMAXPROCS workers. Whenever all workers are stalled, it
// doubles their number and publishes the finished units.
func (s *Set[T]) refreshBatch(ctx context.Context, units []*trackedUnit[T], isScan bool) bool {
	if len(units) == 0 {
		return true
	}
	var startedCount atomic.Int64
	var isCancelled atomic.Bool
	workerDone := make(chan struct{}, len(units))
	workerCount := 0
	startWorkers := func(count int) {
		for range min(count, len(units)-int(startedCount.Load()), len(units)-workerCount) {
			workerCount++
			go func() {
				for i := startedCount.Add(1); i <= int64(len(units)); i = startedCount.Add(1) {
					if !s.refreshUntilStable(ctx, units[i-1], isScan) {
						isCancelled.Store(true)
					}
				}
				workerDone <- struct{}{}
			}()
		}
	}
	startWorkers(runtime.GOMAXPROCS(0))

	ticker := time.NewTicker(stallCheckInterval)
	defer ticker.Stop()
	for previousCount := int64(0); workerCount > 0; {
		select {
		case <-workerDone:
			workerCount--
		case <-ticker.C:
			currentCount := startedCount.Load()
			if currentCount == previousCount {
				startWorkers(workerCount)
				s.publishUnits(batchInProgress)
			}
			previousCount = currentCount
		}
	}
	return !isCancelled.Load()
}

// refreshUntilStable refreshes a claimed unit until its files are stable or the write
// timeout expires, and releases the claim. It returns false if ctx is cancelled first.
func (s *Set[T]) refreshUntilStable(ctx context.Context, unit *trackedUnit[T], isScan bool) bool {
	defer s.releaseClaim(unit)
	timeout := watchWriteTimeout
	if isScan {
		timeout = scanWriteTimeout
	}
	var unstableSince time.Time // the time of the first writeInProgressError
	hasTimedOut := func(unstableErr *writeInProgressError) bool {
		if unstableSince.IsZero() {
			unstableSince = time.Now()
		}
		isWriterIdle := !unstableErr.lastWriteTime.IsZero() && time.Since(unstableErr.lastWriteTime) > timeout
		return time.Since(unstableSince) > timeout || isWriterIdle && time.Since(unstableSince) > minWriteTimeout
	}
	for {
		err := s.refreshUnit(ctx, unit, isScan, hasTimedOut)
		if _, isUnstable := errors.AsType[*writeInProgressError](err); !isUnstable {
			return err == nil
		}
		if !isScan && unit.isQueued.Swap(true) {
			return true // Another batch is already queued for this unit.
		}
		if !sleepWithContext(ctx, min(max(time.Since(unstableSince)/8, minRetryDelay), maxRetryDelay)) {
			return false
		}
	}
}

// refreshUnit refreshes unit once, and commits its new state. It returns a
// *writeInProgressError if a file is being written and hasTimedOut reports false.
func (s *Set[T]) refreshUnit(ctx context.Context, unit *trackedUnit[T], isScan bool, hasTimedOut func(*writeInProgressError) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case unit.refreshLock <- struct{}{}:
		defer func() { <-unit.refreshLock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !isScan {
		unit.isQueued.Store(false)
	}
	if unit.hasFileEvent.Swap(false) {
		unit.reader.debounceStates = nil
	}
	s.mu.Lock()
	attempt := refreshAttempt[T]{trackedUnit: unit, cfg: &s.cfg, oldState: unit.state}
	s.mu.Unlock()

	// Add the watches before reading, so that a save between the two steps is not missed.
	w := s.watcher.Load()
	w.watchUnit(unit, attempt.oldState.diskFiles)
	nextState, err := attempt.computeState(ctx, isScan)
	if unstableErr, ok := errors.AsType[*writeInProgressError](err); ok {
		unit.unstableFile = unstableErr.name
		if !hasTimedOut(unstableErr) {
			return unstableErr
		}
		nextState, err = attempt.markUnstable(ctx, unstableErr)
	}
	unit.unstableFile, unit.reader.debounceStates = "", nil
	if err != nil || nextState == attempt.oldState {
		return err
	}
	s.commitState(unit, nextState)
	if w.watchUnit(unit, nextState.diskFiles) && nextState.diskFiles.findChangedFile(unit.dir.dirReader) != "" {
		w.markUnitDirty(unit)
	}
	return nil
}

func (s *Set[T]) commitState(unit *trackedUnit[T], nextState *unitState[T]) {
	nextState.dependencies = listDependencies(unit.Name, nextState)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isListDirty = s.isListDirty || nextState.isPresent || unit.state.isPresent
	s.version++
	nextState.version = s.version
	unit.state = nextState
	unit.isOrphanedHelper.Store(false)
}

func (s *Set[T]) releaseClaim(unit *trackedUnit[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unit.claimCount--
}
