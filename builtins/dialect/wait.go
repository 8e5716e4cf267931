package dialect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
)

// A runClock measures a run's elapsed time. Its times are results of [Runner.ReadClock]. It starts at its first use,
// which is a blocking call or the watchdog's next poll, so a short run never reads the system's clock.
type runClock struct {
	timeout    time.Duration // no timeout unless positive
	startTime  time.Duration // advanced by the duration of each pause
	pauseCount int           // number of active pauses
	pausedAt   time.Duration
	hasStarted bool
}

func (c *runClock) ensureStarted(now time.Duration) {
	if !c.hasStarted {
		c.hasStarted, c.startTime = true, now
	}
}

const noTimeout = time.Duration(math.MaxInt64)

func (c *runClock) getRemainingTime(now time.Duration) time.Duration {
	if c.timeout <= 0 {
		return noTimeout
	}
	if c.ensureStarted(now); c.pauseCount > 0 {
		now = c.pausedAt
	}
	return c.timeout - max(now-c.startTime, 0)
}

func (c *runClock) beginPause(now time.Duration) {
	c.ensureStarted(now)
	if c.pauseCount++; c.pauseCount == 1 {
		c.pausedAt = now
	}
}

func (c *runClock) endPause(now time.Duration) {
	if c.pauseCount--; c.pauseCount == 0 {
		c.startTime += now - c.pausedAt
	}
}

// checkDeadline stops the run if it or an ancestor is cancelled or has timed out. It
// returns the shortest remaining time among them.
func (r *Run) checkDeadline() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checkDeadlineLocked()
}

func (r *Run) checkDeadlineLocked() time.Duration {
	r.checkContext()
	remaining := r.clock.getRemainingTime(r.runner.ReadClock())
	if remaining <= 0 {
		r.stopWithError(&Error{Message: fmt.Sprintf("timed out after %v", r.clock.timeout), cause: context.DeadlineExceeded})
	}
	if r.parent != nil {
		remaining = min(remaining, r.parent.checkDeadline())
		if stopErr := r.parent.stopErr.Load(); stopErr != nil {
			r.stopWithError(stopErr)
		}
	}
	return remaining
}

// RunBlockingCall calls fn, a blocking call that executes no script code on r, with a context that is done
// when the run is cancelled or times out. The heap limit does not apply to the run during fn.
// If the run is stopped before or during fn, Wait returns [Run.GetStopError] instead of fn's error.
func (r *Run) RunBlockingCall(fn func(ctx context.Context) error) error {
	remaining := r.checkDeadline()
	if err := r.GetStopError(); err != nil {
		return err
	}
	if r.running.Swap(false) {
		defer r.markRunning()
	}
	ctx, release := r.newContext(remaining)
	defer release()
	err := fn(ctx)
	r.checkDeadline()
	if stopErr := r.GetStopError(); stopErr != nil {
		return stopErr
	}
	return err
}

// NewContext returns a context that is done when the run is cancelled or times out. The caller must call release
// before the run ends.
func (r *Run) NewContext() (_ context.Context, release func()) {
	return r.newContext(r.checkDeadline())
}

func (r *Run) newContext(remaining time.Duration) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	if remaining == noTimeout {
		return waitContext{ctx}, func() { cancel(nil) }
	}
	stopTimer := r.cancelOnTimeout(remaining, cancel)
	return waitContext{ctx}, func() {
		stopTimer()
		cancel(nil)
	}
}

// cancelOnTimeout calls cancel when the run times out. A pause postpones the deadline,
// so the timer checks the remaining time whenever it fires.
func (r *Run) cancelOnTimeout(remaining time.Duration, cancel context.CancelCauseFunc) (release func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once released
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(remaining, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer == nil {
			return
		}
		if remaining := r.checkDeadline(); r.GetStopError() == nil {
			timer.Reset(max(remaining, pollInterval))
		} else {
			cancel(r.GetStopError())
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// ReportTimeout wraps ctx, which derives from a context of a run, so that its Err is [context.DeadlineExceeded] after the run's timeout.
func ReportTimeout(ctx context.Context) context.Context { return waitContext{ctx} }

// A waitContext returns [context.DeadlineExceeded] from Err after a timeout, as a context with a deadline does.
type waitContext struct{ context.Context }

func (c waitContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

// WaitWithTimeoutPaused is like [Run.RunBlockingCall], but for waiting on the user: the duration of fn does not
// count against the timeout of the run or of its ancestors.
func (r *Run) WaitWithTimeoutPaused(fn func(ctx context.Context) error) error {
	r.updateClocks((*runClock).beginPause)
	defer r.updateClocks((*runClock).endPause)
	return r.RunBlockingCall(fn)
}

func (r *Run) updateClocks(update func(*runClock, time.Duration)) {
	for run := r; run != nil; run = run.parent {
		run.mu.Lock()
		update(&run.clock, r.runner.ReadClock())
		run.mu.Unlock()
	}
}
