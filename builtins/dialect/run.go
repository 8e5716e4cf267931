package dialect

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
)

// A Run is the execution state of one load or call: a thread, a timeout and the caller's
// local value. One goroutine uses it at a time, and it must not be used after [Run.ReleaseToPool].
type Run struct {
	runner        *Runner
	thread        starlark.Thread
	local         any
	loadDepth     int  // number of active calls of [Sources.ExecProgram]
	isOnWorker    bool // executing on a worker goroutine
	isLocalShared bool

	// initialSteps and maxSteps are values of thread.Steps, which grows across the runs that reuse the thread.
	initialSteps, maxSteps uint64
	stepLimit              int64

	stopErr       atomic.Pointer[Error]
	running       atomic.Bool // executing script code, and not in a blocking call
	watched       atomic.Bool // in Runner.runs
	overHeapLimit atomic.Bool // see waitForHeapCheck

	abandoned atomic.Bool // the thread is still executing, so the Run cannot be reused

	// The watchdog accesses these fields only while it holds mu and running is set. [Runner.StartRun] can
	// therefore initialize them without the lock, and [Run.ReleaseToPool] acquires it to wait for the watchdog.
	mu     sync.Mutex
	ctx    context.Context
	parent *Run
	clock  runClock
	heap   heapUsage
}

const (
	runKey                = "dialect.Run"
	maxStepsBetweenChecks = 48 // maximum steps between two calls of OnMaxSteps, which bounds how far a run can exceed the heap limit
)

func newRun(runner *Runner) *Run {
	r := &Run{runner: runner, maxSteps: noStepLimit}
	if runner.InitThread != nil {
		runner.InitThread(&r.thread)
	}
	r.thread.SetLocal(runKey, r)
	r.thread.OnMaxSteps = func(*starlark.Thread) { r.checkLimits() }
	r.checkDepth()
	return r
}

// checkLimits stops the run if it exceeds its limit on steps, call depth or heap growth.
func (r *Run) checkLimits() {
	r.checkSteps()
	r.checkDepth()
	if r.overHeapLimit.Load() {
		r.waitForHeapCheck()
	}
}

// GetRun returns the Run that owns thread, or nil if there is none.
func GetRun(thread *starlark.Thread) *Run {
	if thread == nil {
		return nil
	}
	run, _ := thread.Local(runKey).(*Run)
	return run
}

// StartChild starts a Run that is stopped when r is stopped, or when its own timeout
// expires. It must be started and ended inside r's [Run.RunBlockingCall].
func (r *Run) StartChild(timeout time.Duration, local any) *Run {
	child := r.runner.StartRun(r.ctx, timeout, local)
	child.parent = r
	if child.stepLimit, child.maxSteps = r.stepLimit, noStepLimit; r.stepLimit > 0 {
		child.maxSteps = child.initialSteps + r.maxSteps - min(r.thread.Steps, r.maxSteps)
		child.checkDepth()
	}
	child.checkDeadline()
	return child
}

// GetLocal returns the value that the run was started with.
func (r *Run) GetLocal() any {
	r.isLocalShared = true
	return r.local
}

// IsLocalShared reports whether [Run.GetLocal] has been called during the run, or may still be.
func (r *Run) IsLocalShared() bool { return r.abandoned.Load() || r.isLocalShared }

// GetThread returns the run's thread. Later runs reuse it, so callers must not cancel it
// or modify its fields or thread-local values.
func (r *Run) GetThread() *starlark.Thread { return &r.thread }

// GetLimits returns the run's limits, with the defaults filled in.
func (r *Run) GetLimits() Limits { return r.runner.limits }

// IsLoading reports whether the run is inside [Sources.ExecProgram].
func (r *Run) IsLoading() bool { return r.loadDepth > 0 }

// GetStopError returns the error that stopped the run, or nil. It is an [*Error] that wraps
// [ErrLimit], [context.DeadlineExceeded], [context.Canceled] or the error passed to
// [Run.AbortWithError]. A stopped run cannot resume. The call is cheap enough for polling.
func (r *Run) GetStopError() error {
	if stopErr := r.stopErr.Load(); stopErr != nil {
		return stopErr
	}
	return nil
}

// AbortWithError stops the run with err. It is for methods of Starlark values whose signatures have no error result.
func (r *Run) AbortWithError(err error) { r.stopWithError(&Error{Message: err.Error(), cause: err}) }

// ReleaseToPool releases the run for reuse.
func (r *Run) ReleaseToPool() {
	if r.abandoned.Load() {
		return
	}
	if r.parent != nil {
		r.parent.thread.Steps += r.thread.Steps - r.initialSteps
		r.parent.checkSteps()
	}
	r.mu.Lock()
	r.ctx, r.parent, r.local, r.isLocalShared, r.heap = nil, nil, nil, false, heapUsage{}
	if r.stopErr.Load() != nil {
		r.stopErr.Store(nil)
		r.thread.Uncancel()
	}
	if r.overHeapLimit.Load() {
		r.overHeapLimit.Store(false)
	}
	r.mu.Unlock()
	r.runner.pool.Put(r)
}

// CallFunction calls fn under the run's limits. Any error, including a panic, is an [*Error] whose
// source line is read from sources, which may be nil. Calls may be sequential or nested.
func (r *Run) CallFunction(sources *Sources, fn starlark.Value, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if r.needsWorker() {
		return RunWithGracePeriod(r, func() (starlark.Value, error) { return r.CallFunction(sources, fn, args, kwargs) })
	}
	var result starlark.Value
	err := r.executeScript(sources, func() (err error) {
		result, err = starlark.Call(&r.thread, fn, args, kwargs)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// A PanicObserver is a run's local value that is notified of each panic that the run recovers.
type PanicObserver interface {
	ObservePanic(message, stack string)
}

// executeScript calls script under the watchdog, and converts its error or panic to an [*Error].
func (r *Run) executeScript(sources *Sources, script func() error) (err error) {
	nested := r.running.Load()
	if !nested {
		r.markRunning()
	}
	defer func() {
		if !nested {
			r.running.Store(false)
		}
		if value := recover(); value != nil {
			message, stack := fmt.Sprintf("panic: %v", value), string(debug.Stack())
			err = &Error{Message: message, Hint: "The panic occurred in Go code that the script called.", cause: errors.New(message + "\n\n" + stack)}
			if observer, ok := r.GetLocal().(PanicObserver); ok {
				observer.ObservePanic(message, stack)
			}
		}
	}()
	r.checkContext()
	if r.stopErr.Load() == nil {
		err = script()
		r.checkSteps()
	}
	stopErr := r.stopErr.Load()
	switch {
	case stopErr == nil && err == nil:
		return nil
	case stopErr == nil:
		return sources.ExplainError(err)
	case err == nil:
		return sources.ExplainError(stopErr)
	}
	e := sources.ExplainError(err)
	e.Message, e.Hint, e.cause = stopErr.Message, stopErr.Hint, stopErr.cause
	return e
}

// markRunning marks the run as running script code.
func (r *Run) markRunning() {
	r.running.Store(true)
	if !r.watched.Load() {
		r.runner.watchRun(r)
	}
}

// stopWithError stops the run, unless it is stopped already.
func (r *Run) stopWithError(stopErr *Error) {
	if r.stopErr.CompareAndSwap(nil, stopErr) {
		r.thread.Cancel(stopErr.Message)
	}
}

func (r *Run) checkContext() {
	err := r.ctx.Err()
	if err == nil || r.stopErr.Load() != nil {
		return
	}
	stopErr := &Error{Message: "cancelled", cause: err}
	if errors.Is(err, context.DeadlineExceeded) {
		stopErr.Message = "timed out at the caller's deadline"
	}
	if cause := context.Cause(r.ctx); !errors.Is(err, cause) {
		stopErr.Message, stopErr.cause = stopErr.Message+": "+cause.Error(), errors.Join(err, cause)
	}
	r.stopWithError(stopErr)
}

// checkDepth stops the run if its call depth exceeds Limits.Depth. It schedules the next
// check for the earliest step at which that could happen: a call takes at least two steps.
func (r *Run) checkDepth() {
	limit, frameCount := r.runner.limits.Depth, r.thread.CallStackDepth()
	depth := frameCount
	if depth > limit { // only then is it necessary to subtract the frames of builtins
		for i := range frameCount {
			if _, ok := r.thread.DebugFrame(i).Callable().(*starlark.Function); !ok {
				depth--
			}
		}
	}
	if depth > limit {
		r.stopWithError(newLimitError("Look for recursion that never ends, or use a loop.", "calls are nested more than %d deep", limit))
	}
	r.thread.SetMaxExecutionSteps(min(r.thread.Steps+uint64(min(2*max(limit-depth, 0)+1, maxStepsBetweenChecks)), r.maxSteps+1))
}
