package source

import (
	"errors"
	"io/fs"
	"time"

	"github.com/starhost-dev/starhost/starhost/internal/project"
)

const (
	// stableDuration is how long a file must stay missing or empty before that state is
	// accepted. Where writers cannot be detected, every file must stay unchanged this long.
	stableDuration = 150 * time.Millisecond

	// maxSampleInterval caps the time credited between two samples, so that a suspended
	// process does not satisfy stableDuration.
	maxSampleInterval = 25 * time.Millisecond
)

// A writeInProgressError reports that a file is, or may be, in the middle of a save.
type writeInProgressError struct {
	name, path    string
	lastWriteTime time.Time // the modification time if a writer has the file open; otherwise zero
}

func (e *writeInProgressError) Error() string {
	if e.lastWriteTime.IsZero() {
		return "read " + e.path + ": file was still being modified when the write timeout expired"
	}
	return "read " + e.path + ": file is still open for writing in another program"
}

// A stableReader reads only completely written files. It belongs to one unit, and retains
// its debounceStates from one refresh attempt to the next.
type stableReader struct {
	*dirReader
	debounceStates map[string]*debounceState
}

// A debounceState records a recently changed file sample and how long it has stayed
// unchanged. It decides the cases that a modification time cannot: a missing file in a
// frequently modified directory, and a timestamp in the future.
type debounceState struct {
	fileSample
	lastSampleTime time.Time
	unchangedFor   time.Duration
}

// readStableFile returns the content of name, or an error if the caller must retry because a
// save may be in progress.
func (r *stableReader) readStableFile(name string) (readResult, *writeInProgressError) {
	now := time.Now()
	sample := r.sampleFile(name, true)
	changeTime := sample.modTime
	switch {
	case sample.writers == writersPresent:
		delete(r.debounceStates, name)
		return readResult{}, &writeInProgressError{name: name, path: r.getPath(name), lastWriteTime: sample.modTime}
	case errors.Is(sample.err, fs.ErrNotExist), errors.Is(sample.err, project.ErrDanglingLink):
		changeTime = r.estimateDeletionTime(name)
	case sample.writers == writersNone && len(sample.data) > 0:
		changeTime = time.Time{}
	case sample.writers == writersUnknown && len(sample.data) == 0 && !changeTime.IsZero():
		changeTime = now // Truncation empties a file before it updates the modification time.
	}
	if changeTime.Before(now.Add(-stableDuration)) {
		delete(r.debounceStates, name)
		return sample.readResult, nil
	}

	debounce := r.debounceStates[name]
	if debounce == nil || !debounce.isEqual(sample.readResult) || !debounce.modTime.Equal(sample.modTime) {
		if r.debounceStates == nil {
			r.debounceStates = map[string]*debounceState{}
		}
		debounce = &debounceState{fileSample: sample, lastSampleTime: now}
		r.debounceStates[name] = debounce
	}
	debounce.unchangedFor += min(now.Sub(debounce.lastSampleTime), maxSampleInterval)
	debounce.lastSampleTime = now
	if debounce.unchangedFor < stableDuration {
		return readResult{}, &writeInProgressError{name: name, path: r.getPath(name)}
	}
	return sample.readResult, nil
}
