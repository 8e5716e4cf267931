package source

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// supersedeCheckInterval is how often a slow load checks whether its files have been saved
// again.
const supersedeCheckInterval = 50 * time.Millisecond

// A refreshAttempt is one attempt to update a unit's state from the files on disk.
type refreshAttempt[T any] struct {
	*trackedUnit[T]
	cfg           *Config[T]
	oldState      *unitState[T]
	storedBundle  *bundle // the bundle in the store at startTime
	hasBundleFile bool    // a bundle file existed, possibly a helper marker or a corrupt one
	startTime     time.Time
}

// computeState returns the unit's new state, or r.oldState if nothing changed. Its error is
// a *writeInProgressError or ctx.Err(). A scan also repeats a load that timed out, or that
// has other inputs.
func (r *refreshAttempt[T]) computeState(ctx context.Context, isScan bool) (*unitState[T], error) {
	retryTimeout := isScan && errors.Is(r.oldState.err, context.DeadlineExceeded)
	hasOtherInputs := isScan && r.oldState.isPresent && r.cfg.HasOtherInputs != nil && r.cfg.HasOtherInputs(r.oldState.value, r.oldState.err)
	isOrphanedHelper := r.isOrphanedHelper.Load() && errors.Is(r.oldState.err, errMarkedAsHelper)
	if !retryTimeout && !hasOtherInputs && !isOrphanedHelper && r.oldState.diskFiles.matchesDisk(r.dir.dirReader) {
		if r.needsBundleWrite.Swap(false) {
			r.retryBundleWrite(ctx)
		}
		return r.oldState, nil
	}
	r.startTime = time.Now()
	r.storedBundle, r.hasBundleFile = r.dir.store.readBundle(r.Entry)
	if marker := r.storedBundle; marker != nil && marker.isHelperMarker {
		r.storedBundle = nil
		if !isOrphanedHelper && r.oldState.lastGood == nil && marker.files.matchesDisk(r.dir.dirReader) {
			return &unitState[T]{isPresent: true, diskFiles: marker.files, err: errMarkedAsHelper, hasHelperMarker: true}, nil
		}
	}

	if hasOtherInputs {
		return r.loadFromDisk(ctx)
	}
	if r.oldState.isLoaded && r.oldState.lastGood.files.matchesDisk(r.dir.dirReader) {
		return r.acceptVersion(ctx, r.oldState.lastGood.files, r.oldState.value, r.oldState.lastGood.cache), nil
	}
	if r.storedBundle != nil && r.storedBundle.files.matchesDisk(r.dir.dirReader) {
		if nextState, err := r.loadStoredBundle(ctx, false); err == nil {
			nextState.diskFiles = nextState.lastGood.files
			return nextState, nil
		}
	}
	return r.loadFromDisk(ctx)
}

// loadFromDisk loads the unit from the files on disk.
func (r *refreshAttempt[T]) loadFromDisk(ctx context.Context) (*unitState[T], error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !r.oldState.isPresent && !r.hasBundleFile {
		// The unit has no state or bundle to discard, so a missing entry needs no debounce.
		if result := r.dir.readUnlocked(r.Name); isEntryAbsent(result) {
			return &unitState[T]{diskFiles: fileSet{r.Name: result}}, nil
		}
	}
	if r.unstableFile != "" && r.unstableFile != r.Name {
		if _, unstableErr := r.reader.readStableFile(r.unstableFile); unstableErr != nil {
			return nil, unstableErr
		}
	}
	entry, unstableErr := r.reader.readStableFile(r.Name)
	if unstableErr != nil {
		return nil, unstableErr
	}
	contents := fileSet{r.Name: entry}
	if isEntryAbsent(entry) {
		if r.hasBundleFile {
			r.storeBundleIfCurrent(ctx, nil, contents)
		}
		return &unitState[T]{diskFiles: contents}, nil
	}

	files := &Files{dir: r.dir.dirReader, entry: r.Name, contents: contents, diskReader: &r.reader}
	if lastGood := r.selectLastGood(); lastGood != nil {
		files.lastGoodFiles = lastGood.files
	}
	loadCtx, stopChecking := cancelWhenSuperseded(ctx, files)
	value, cache, err := r.cfg.Load(loadCtx, r.Entry, files, nil)
	isSuperseded := loadCtx.Err() != nil
	stopChecking()
	contents, unstableErr = files.finishReading()
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case unstableErr != nil:
		return nil, unstableErr
	case err != nil && isSuperseded, len(contents) > 1 && !contents.matchesDisk(r.dir.dirReader):
		// A single file is read atomically, but a change can occur between the reads of
		// several.
		return nil, &writeInProgressError{path: r.Path}
	case err != nil:
		return r.rejectVersion(ctx, contents, err)
	}
	return r.acceptVersion(ctx, contents, value, cache), nil
}

// cancelWhenSuperseded returns a context that is cancelled when one of files changes on
// disk, so that the fix for an infinite loop takes effect before the load's timeout.
func cancelWhenSuperseded(ctx context.Context, files *Files) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	timer := time.AfterFunc(supersedeCheckInterval, func() {
		defer close(done)
		for ctx.Err() == nil && !files.isSuperseded() {
			sleepWithContext(ctx, supersedeCheckInterval)
		}
		cancel()
	})
	return ctx, func() {
		cancel()
		if !timer.Stop() {
			<-done
		}
	}
}

// isEntryAbsent reports whether result shows that the entry file is missing or is a
// directory.
func isEntryAbsent(result readResult) bool {
	return result.isMissing() || errors.Is(result.err, errIsDirectory)
}

// acceptVersion stores the bundle of a version that loaded successfully, and returns its
// state.
func (r *refreshAttempt[T]) acceptVersion(ctx context.Context, files fileSet, value T, cache []byte) *unitState[T] {
	newBundle := &bundle{files: files, cache: cache, readAt: time.Now()}
	if r.storedBundle == nil || !r.storedBundle.files.isEqual(files) || cache != nil && !bytes.Equal(cache, r.storedBundle.cache) {
		r.storeBundle(ctx, newBundle, func() bool { return r.isNewestVersion(files) })
	}
	return &unitState[T]{isPresent: true, diskFiles: files, lastGood: newBundle, value: value, isLoaded: true}
}

// retryBundleWrite stores the running version, or removes the bundle of a deleted entry,
// after a write failed or the data directory was deleted.
func (r *refreshAttempt[T]) retryBundleWrite(ctx context.Context) {
	if r.oldState.err == nil {
		r.storeBundleIfCurrent(ctx, r.oldState.lastGood, r.oldState.diskFiles)
	}
}

// isNewestVersion reports whether files are known to be at least as recent as the stored
// bundle.
func (r *refreshAttempt[T]) isNewestVersion(files fileSet) bool {
	if files.matchesDisk(r.dir.dirReader) {
		return true
	}
	if stored, _ := r.dir.store.readBundle(r.Entry); stored != nil {
		return stored.readAt.Before(r.startTime)
	}
	// If the bundle was removed since startTime, its entry was deleted too.
	return r.storedBundle == nil && !r.dir.readUnlocked(r.Name).isMissing()
}

// rejectVersion returns the state of a unit whose diskFiles failed to load with loadErr. It
// falls back to the last good version, unless Config.NoStale is set.
func (r *refreshAttempt[T]) rejectVersion(ctx context.Context, diskFiles fileSet, loadErr error) (*unitState[T], error) {
	nextState := &unitState[T]{lastGood: r.oldState.lastGood, value: r.oldState.value, isLoaded: r.oldState.isLoaded}
	switch {
	case r.cfg.NoStale:
		nextState = &unitState[T]{lastGood: r.selectLastGood()}
	case r.storedBundle == nil, r.storedBundle.files.isEqual(diskFiles) && !errors.Is(loadErr, ErrAllowedAsFallback):
	case !nextState.isLoaded || r.selectLastGood() == r.storedBundle && !r.storedBundle.files.isEqual(nextState.lastGood.files):
		storedState, err := r.loadStoredBundle(ctx, true)
		if err == nil {
			nextState = storedState
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		r.dir.store.reportUnusableBundle(r.Entry, err)
	}
	nextState.isPresent, nextState.diskFiles, nextState.err = true, r.dir.addLoadTargets(diskFiles), loadErr
	return nextState, nil
}

// markUnstable returns the state of a unit whose files were still being written when the
// write timeout expired.
func (r *refreshAttempt[T]) markUnstable(ctx context.Context, unstableErr *writeInProgressError) (*unitState[T], error) {
	if r.oldState.diskFiles == nil && isSameError(r.oldState.err, unstableErr) {
		return r.oldState, nil
	}
	return r.rejectVersion(ctx, nil, unstableErr)
}

// selectLastGood returns the more recent of the last good versions in memory and in the
// bundle store, where another process may have written one that this process never loaded.
func (r *refreshAttempt[T]) selectLastGood() *bundle {
	if r.oldState.lastGood == nil || r.storedBundle != nil && r.storedBundle.readAt.After(r.oldState.lastGood.readAt) {
		return r.storedBundle
	}
	return r.oldState.lastGood
}

// loadStoredBundle loads the unit from r.storedBundle, and stores the new cache if
// Config.Load returns one.
func (r *refreshAttempt[T]) loadStoredBundle(ctx context.Context, isFallback bool) (*unitState[T], error) {
	lastGood := r.storedBundle
	value, cache, err := r.cfg.Load(ctx, r.Entry, &Files{IsFallback: isFallback, dir: r.dir.dirReader, entry: r.Name, contents: lastGood.files}, lastGood.cache)
	if err != nil {
		return nil, err
	}
	if cache != nil && !bytes.Equal(cache, lastGood.cache) {
		lastGood = &bundle{files: lastGood.files, cache: cache, readAt: lastGood.readAt}
		r.storeBundle(ctx, lastGood, func() bool {
			stored, _ := r.dir.store.readBundle(r.Entry)
			return stored != nil && stored.files.isEqual(lastGood.files)
		})
	}
	return &unitState[T]{isPresent: true, lastGood: lastGood, value: value, isLoaded: true}, nil
}

// sleepWithContext waits for duration. It returns false if ctx is cancelled first.
func sleepWithContext(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
