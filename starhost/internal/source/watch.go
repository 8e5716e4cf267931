package source

import (
	"slices"
	"time"
)

const (
	// debounceInterval is the time without events after which they are processed, and
	// maxDebounceDelay is the upper limit of the total delay.
	debounceInterval = 2 * time.Millisecond
	maxDebounceDelay = 50 * time.Millisecond
)

// StartWatcher keeps the Set synchronized with the disk until it is closed. It returns immediately,
// and scans in the background if no scan has finished yet. File events only reduce the
// latency: without them, polling detects a change within one second.
func (s *Set[T]) StartWatcher() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isWatching || s.ctx.Err() != nil {
		return
	}
	s.isWatching = true
	isScanned := s.isScanned
	s.activeWork.Go(func() {
		if !isScanned && s.ScanDirectories(s.ctx) != nil {
			return
		}
		if w := newWatcher[T](s.warnings); w != nil {
			s.watcher.Store(w)
			s.activeWork.Go(func() { w.receiveEvents(s.ctx) })
			s.activeWork.Go(func() { s.refreshOnEvents(w) })
		}
		for {
			s.startBackgroundBatch(s.discoverAllUnits())
			if !sleepWithContext(s.ctx, s.pollInterval) {
				return
			}
			s.syncBundles()
		}
	})
}

// refreshOnEvents debounces the signals of w, and refreshes the units in its dirty set.
func (s *Set[T]) refreshOnEvents(w *watcher[T]) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var firstEventTime time.Time // the time of the oldest unprocessed event
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-w.dirtySignal:
			if firstEventTime.IsZero() {
				firstEventTime = time.Now()
			}
			timer.Reset(min(debounceInterval, maxDebounceDelay-time.Since(firstEventTime)))
		case <-timer.C:
			firstEventTime = time.Time{}
			s.startBackgroundBatch(s.claimDirtyUnits(w.takeDirtySet()))
		}
	}
}

// claimDirtyUnits claims the units that dirty refers to. A unit may be claimed twice.
func (s *Set[T]) claimDirtyUnits(dirty dirtySet[T]) (units []*trackedUnit[T]) {
	if dirty.hasOverflowed {
		return s.discoverAllUnits()
	}
	for dir := range dirty.dirs {
		units = append(units, s.discoverUnits(dir)...)
	}
	for child := range dirty.children {
		if unit := s.discoverChildUnit(child.dir, child.name); unit != nil {
			units = append(units, unit)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for unit := range dirty.units {
		if i, ok := unit.dir.findUnitIndex(unit.Name); ok { // It may have been removed since the event.
			unit = unit.dir.units[i]
			unit.claimCount++
			units = append(units, unit)
		}
	}
	return units
}

// startBackgroundBatch starts a batch for the claimed units that are not already queued, and
// releases the other claims.
func (s *Set[T]) startBackgroundBatch(units []*trackedUnit[T]) {
	units = slices.DeleteFunc(units, func(unit *trackedUnit[T]) bool {
		wasQueued := unit.isQueued.Swap(true)
		if wasQueued {
			s.releaseClaim(unit)
		}
		return wasQueued
	})
	if len(units) > 0 {
		s.activeWork.Go(func() {
			s.refreshBatch(s.ctx, units, false)
			s.publishUnits(batchDone)
			s.startBackgroundBatch(s.claimOrphanedHelpers())
		})
	}
}
