package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// smallHeapGCPercent is the GOGC value for a small heap. Most servers have so little live
	// data that the default value triggers a collection after every few large results.
	smallHeapGCPercent = 250
	// maxSmallHeapBytes is the largest live heap for which smallHeapGCPercent is used.
	maxSmallHeapBytes = 8 << 20
)

// A gcTuner raises GOGC while the live heap is small. On 2,000 calls that each return 1,000
// records, it reduces the server's CPU time by about 20%, and adds 6 MB to its peak resident memory.
type gcTuner struct {
	mu              sync.Mutex
	originalPercent int // the GOGC value before the tuner started
	stopped         bool
}

func startGCTuner() *gcTuner {
	tuner := &gcTuner{originalPercent: debug.SetGCPercent(smallHeapGCPercent)}
	tuner.scheduleAdjustment()
	return tuner
}

// scheduleAdjustment arranges a call to adjustPercent after the next garbage collection.
func (tuner *gcTuner) scheduleAdjustment() {
	runtime.AddCleanup(new(*byte), (*gcTuner).adjustPercent, tuner)
}

func (tuner *gcTuner) adjustPercent() {
	tuner.mu.Lock()
	defer tuner.mu.Unlock()
	if tuner.stopped {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	liveBytes, currentPercent, percent := samples[0].Value.Uint64(), int(samples[1].Value.Uint64()), smallHeapGCPercent
	if liveBytes > maxSmallHeapBytes {
		percent = tuner.originalPercent
	}
	if percent != currentPercent { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	tuner.scheduleAdjustment()
}

func (tuner *gcTuner) stopTuning() {
	tuner.mu.Lock()
	defer tuner.mu.Unlock()
	tuner.stopped = true
	debug.SetGCPercent(tuner.originalPercent)
}
