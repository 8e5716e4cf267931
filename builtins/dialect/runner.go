package dialect

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.starlark.net/starlark"
)

const (
	pollInterval = 2 * time.Millisecond
	maxIdlePolls = 50 // consecutive polls without runs after which the watchdog exits
)

// A Runner starts the runs of one host. A single watchdog goroutine monitors the runs that are
// executing script code, and exits when there are none. A Runner is safe for concurrent use.
type Runner struct {
	// GracePeriod, if positive, is the approximate time that a stopped run has to return. After that its
	// caller receives the error and the worker goroutine is abandoned. Set it before the first run.
	GracePeriod time.Duration
	// InitThread, if set, is called with each new thread before its first run. Set it before the first run.
	InitThread func(*starlark.Thread)

	limits Limits
	epoch  time.Time
	pool   sync.Pool // of *Run

	mu       sync.Mutex
	runs     []*Run // the runs whose watched flag is set
	watching bool   // the watchdog's goroutine exists
	closed   bool
	closing  chan struct{}
	jobs     chan func() // see submitJob
	workers  sync.WaitGroup
}

// NewRunner returns a Runner that enforces limits on its runs.
func NewRunner(limits Limits) *Runner {
	r := &Runner{limits: limits.ApplyDefaults(), epoch: time.Now(), closing: make(chan struct{}), jobs: make(chan func())}
	r.pool.New = func() any { return newRun(r) }
	return r
}

// ReadClock returns the time since r.epoch. It reads only the monotonic clock, which is faster than [time.Now].
func (r *Runner) ReadClock() time.Duration { return time.Since(r.epoch) }

// StartRun starts a run that is stopped when ctx is done or when timeout, if positive,
// expires. [Run.GetLocal] returns local. The caller must call [Run.ReleaseToPool].
func (r *Runner) StartRun(ctx context.Context, timeout time.Duration, local any) *Run {
	run := r.pool.Get().(*Run)
	run.ctx, run.local, run.clock = ctx, local, runClock{timeout: timeout}
	run.initialSteps = run.thread.Steps
	run.SetStepLimit(r.limits.Steps, 0)
	run.checkContext()
	return run
}

// Close cancels every run that is executing script code or starts to later, and waits
// for the Runner's goroutines to exit. It is idempotent.
func (r *Runner) Close() {
	r.mu.Lock()
	if !r.closed {
		r.closed = true
		close(r.closing)
	}
	for _, run := range r.runs {
		run.watched.Store(false)
		run.callIfRunning(func() { run.stopWithError(newClosedError()) })
	}
	r.runs = nil
	r.mu.Unlock()
	r.workers.Wait()
}

func newClosedError() *Error {
	return &Error{Message: "cancelled: the host is closed", cause: context.Canceled}
}

// callIfRunning calls fn with r.mu held, if the run is executing script code. The
// watchdog accesses runs only this way, because their owners can end them at any time.
func (r *Run) callIfRunning(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.running.Load() {
		fn()
	}
}

// watchRun adds run to r.runs and starts the watchdog if necessary. A run that is
// reused immediately stays in r.runs, so a busy host rarely calls this.
func (r *Runner) watchRun(run *Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		run.stopWithError(newClosedError())
		return
	}
	if !run.watched.Swap(true) {
		r.runs = append(r.runs, run)
	}
	if !r.watching {
		r.watching = true
		r.workers.Go(r.runWatchdog)
	}
}

func (r *Runner) runWatchdog() {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	monitor := heapMonitor{limit: r.limits.Heap, workers: &r.workers}
	var runs []*Run
	for idlePollCount := 0; ; {
		select {
		case <-ticker.C:
		case <-r.closing:
			return
		}
		r.mu.Lock()
		if idlePollCount++; len(r.runs) > 0 {
			idlePollCount = 0
		}
		r.runs = slices.DeleteFunc(r.runs, (*Run).unwatchIfIdle)
		runs = append(runs[:0], r.runs...)
		r.watching = idlePollCount < maxIdlePolls
		r.mu.Unlock()
		if idlePollCount >= maxIdlePolls {
			return
		}
		for _, run := range runs {
			run.callIfRunning(func() { run.checkDeadlineLocked() })
		}
		monitor.checkHeap(runs)
	}
}

// unwatchIfIdle reports whether the run is idle and must be removed from Runner.runs.
// It clears watched before it reads running, and markRunning sets running before it
// reads watched, so at least one of them observes the other's write.
func (r *Run) unwatchIfIdle() bool {
	r.watched.Store(false)
	if r.running.Load() {
		r.watched.Store(true)
		return false
	}
	return true
}
