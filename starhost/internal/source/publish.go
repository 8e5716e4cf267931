package source

import (
	"errors"
	"slices"
	"time"
)

// A publishStage is the progress of the caller of publishUnits. Before scanDone, a failed
// file that has never been published, and may still prove to be a helper or deleted, is
// omitted instead of being published as failed.
type publishStage int

const (
	batchInProgress publishStage = iota
	batchDone
	scanDone
)

// publishUnits calls [Config.Publish] if the list of units has changed.
func (s *Set[T]) publishUnits(stage publishStage) {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()
	list, markers, ok := s.buildUnitList(stage)
	if !ok {
		return
	}
	for unit, marker := range markers {
		unit.storeBundleIfCurrent(s.ctx, marker, marker.files)
	}
	versions := make([]uint64, len(list))
	for i := range list {
		versions[i] = list[i].Version
	}
	if s.publishedVersions == nil || !slices.Equal(versions, s.publishedVersions) {
		s.publishedVersions = versions
		s.cfg.Publish(list)
	}
}

// buildUnitList returns the units to publish, or ok false if the list cannot have changed.
// It also returns a helper marker for each new helper. A helper that was previously an
// extension loses its last good version, so that it is never loaded again.
func (s *Set[T]) buildUnitList(stage publishStage) (list []Unit[T], markers map[*trackedUnit[T]]*bundle, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isScanned || !s.isListDirty || s.ctx.Err() != nil {
		return nil, nil, false
	}
	s.isListDirty = false
	list = make([]Unit[T], 0, len(s.publishedVersions)+1)
	markers = map[*trackedUnit[T]]*bundle{}
	for _, dir := range s.dirs {
		helpers, hasStaleUnit := dir.findHelpers(), false
		for _, unit := range dir.units {
			state := unit.state
			isProvisional := stage == batchInProgress || stage == batchDone && unit.claimCount > 0
			switch {
			case helpers[unit]:
				unit.isPublished = false
				if !state.hasHelperMarker && errors.Is(state.err, ErrNotEntry) {
					markers[unit] = &bundle{isHelperMarker: true, files: state.diskFiles, readAt: time.Now()}
					unit.state = &unitState[T]{
						isPresent: true, diskFiles: state.diskFiles, err: state.err,
						dependencies: state.dependencies, hasHelperMarker: true, version: state.version,
					}
				}
			case errors.Is(state.err, errMarkedAsHelper), isProvisional && !unit.isPublished && state.lastGood == nil && unit.mayBeHelper():
				s.isListDirty = true
			default:
				if unit.isPublished = state.isPresent; unit.isPublished {
					list = append(list, unit.exportUnit())
					hasStaleUnit = hasStaleUnit || state.isLoaded && state.err != nil
				}
			}
		}
		if dir.listErr != nil && !hasStaleUnit { // a stale unit reports the same cause
			list = append(list, Unit[T]{DirIndex: dir.index, Path: dir.Path, Err: dir.listErr, Version: dir.listVersion})
		}
	}
	return list, markers, true
}
