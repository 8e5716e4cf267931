package dialect_test

import (
	"syscall"
	"testing"
)

// limitMemory makes this process crash if it uses more than maxBytes.
func limitMemory(t *testing.T, maxBytes uint64) {
	if isRaceEnabled() {
		return // the race detector reserves terabytes of address space
	}
	// RLIMIT_DATA does not cover Go's heap, so the limit is on address space, of which Go
	// and Starlark reserve much that is unused.
	maxBytes += 6 << 30
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: maxBytes, Max: maxBytes}); err != nil {
		t.Fatal(err)
	}
}
