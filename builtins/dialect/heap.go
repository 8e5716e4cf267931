package dialect

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// heapUsage is the watchdog's estimate of one run's heap usage. Go does not report heap usage per
// goroutine, so a run is charged for all heap growth while it executes script code. When the charge
// exceeds the limit, the run measures its own values to determine whether it can have caused the growth.
type heapUsage struct {
	firstPoll   int64 // number of the poll that first saw the run; 0 if none has
	minHeapSize int64 // the smallest heap size since firstPoll
	growth      int64

	suspended    bool  // the run may have caused the growth, and is blocked in waitForHeapCheck
	retainedSize int64 // bytes reachable from the run at the last measurement
	growthCount  int   // consecutive measurements at which retained grew
}

const (
	// A run that retains Limits.Heap/retainedDivisor bytes is suspended. The margin covers
	// the error of the estimate, and bounds the memory that the measurement itself uses.
	retainedDivisor = 4
	// A run is also suspended if its retained size grows at maxGrowthCount consecutive measurements.
	// Its values may pin more memory than is measured, as a slice of a large string does.
	maxGrowthCount = 3
)

// A heapMonitor enforces Limits.Heap by stopping the run that most likely caused the heap growth.
type heapMonitor struct {
	limit   int64
	workers *sync.WaitGroup

	pollCount int64
	heapSize  int64 // heap size at the last poll; 0 if it was not read

	// heapSize includes garbage, so one collection runs before a run is cancelled, and
	// another after that run has ended and before the next is cancelled.
	collecting         atomic.Bool
	hasFreshCollection bool // a collection started after all runs over the limit were flagged; no poll has seen it finish
	cancelledRun       *Run // stopped, but its memory may not be released yet
}

// ReadHeapSize returns the bytes of all objects in the process, garbage included.
func ReadHeapSize() int64 {
	sample := [1]metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample[:])
	return int64(sample[0].Value.Uint64())
}

func (h *heapMonitor) checkHeap(runs []*Run) {
	if h.cancelledRun != nil && (!h.cancelledRun.running.Load() || h.cancelledRun.GetStopError() == nil) && h.startCollection(debug.FreeOSMemory) {
		h.cancelledRun = nil
	}
	collecting := h.collecting.Load()
	if len(runs) == 0 {
		h.heapSize, h.hasFreshCollection = 0, false
		return
	}
	size, delta := ReadHeapSize(), int64(0)
	if h.heapSize != 0 {
		delta = size - h.heapSize
	}
	h.heapSize = size
	maxGrowth := h.chargeRuns(runs, delta, collecting)
	confirmed := h.hasFreshCollection && !collecting
	h.hasFreshCollection = h.hasFreshCollection && collecting
	switch {
	case maxGrowth <= h.limit, h.cancelledRun != nil:
	case confirmed:
		h.cancelLargestRun(runs, maxGrowth)
	default:
		h.startCollection(runtime.GC)
	}
}

// chargeRuns adds delta to each run's heap growth, and returns the largest growth of a
// run that is suspended and not stopped.
func (h *heapMonitor) chargeRuns(runs []*Run, delta int64, collecting bool) (maxGrowth int64) {
	h.pollCount++
	for _, run := range runs {
		run.callIfRunning(func() {
			usage := &run.heap
			if usage.firstPoll == 0 {
				*usage = heapUsage{firstPoll: h.pollCount, minHeapSize: h.heapSize}
			}
			usage.minHeapSize = min(usage.minHeapSize, h.heapSize)
			usage.growth = max(0, min(usage.growth+delta, h.heapSize-usage.minHeapSize))
			isOverLimit := usage.growth > h.limit
			if isOverLimit && !run.overHeapLimit.Swap(true) {
				h.hasFreshCollection = false // the collection started before this run was flagged
			} else if !isOverLimit && !collecting {
				run.overHeapLimit.Store(false)
			}
			if usage.suspended && run.GetStopError() == nil {
				maxGrowth = max(maxGrowth, usage.growth)
			}
		})
	}
	return maxGrowth
}

// cancelLargestRun stops the newest suspended run whose growth is within 10% of maxGrowth. Older runs
// executed without heap growth until it started, and newer runs started after much of the growth.
func (h *heapMonitor) cancelLargestRun(runs []*Run, maxGrowth int64) {
	var candidate *Run
	var firstPoll int64
	for _, run := range runs {
		run.callIfRunning(func() {
			if run.heap.suspended && run.GetStopError() == nil && run.heap.growth >= maxGrowth-maxGrowth/10 && run.heap.firstPoll > firstPoll {
				candidate, firstPoll = run, run.heap.firstPoll
			}
		})
	}
	if candidate == nil {
		return
	}
	candidate.callIfRunning(func() {
		if candidate.heap.firstPoll == firstPoll { // otherwise the pooled Run has been reused
			candidate.stopWithError(newLimitError("Look for a loop that keeps adding to a list or a string.",
				"memory grew too much: the limit is %s", FormatByteSize(h.limit)))
			h.cancelledRun = candidate
		}
	})
}

// waitForHeapCheck blocks a run that may exceed Limits.Heap until the heap monitor clears r.overHeapLimit
// or stops the run. Garbage that it allocated during the collection would be charged to it.
func (r *Run) waitForHeapCheck() {
	if r.GetStopError() != nil || !r.suspendIfAllocating() {
		return
	}
	for r.overHeapLimit.Load() && r.GetStopError() == nil {
		time.Sleep(pollInterval)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heap.suspended = false
}

// suspendIfAllocating measures the run's values, and marks it as suspended if they could explain
// the growth that it is charged. Otherwise other code grew the heap, and the charge is reset.
func (r *Run) suspendIfAllocating() bool {
	threshold := r.runner.limits.Heap / retainedDivisor
	retainedSize, complete := r.measureRetained(threshold)
	r.mu.Lock()
	defer r.mu.Unlock()
	usage := &r.heap
	if usage.growthCount++; retainedSize <= usage.retainedSize {
		usage.growthCount = 0
	}
	usage.retainedSize = retainedSize
	usage.suspended = !complete || retainedSize >= threshold || usage.growthCount >= maxGrowthCount
	if !usage.suspended {
		usage.growth = retainedSize
		r.overHeapLimit.Store(false)
	}
	return usage.suspended
}

// startCollection calls runGC on a new goroutine, so that timeouts are still polled
// during the collection. It returns false if a collection is already in progress.
func (h *heapMonitor) startCollection(runGC func()) bool {
	if h.collecting.Swap(true) {
		return false
	}
	h.hasFreshCollection = true
	h.workers.Go(func() {
		runGC()
		h.collecting.Store(false)
	})
	return true
}
