package dialect_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const infiniteLoopScript = "def main():\n  started()\n  while True: pass"

// setStartCallback defines the builtin started, which infiniteLoopScript calls, to call fn.
func (h *testHost) setStartCallback(fn func()) {
	h.defineBuiltin("started", func(*dialect.Run, starlark.Tuple) (starlark.Value, error) {
		fn()
		return starlark.None, nil
	})
}

func TestBlockedCallIsAbandonedAfterGracePeriod(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.runner.GracePeriod = time.Millisecond
	release := make(chan struct{})
	defer close(release)
	ctx, cancel := context.WithCancel(t.Context())
	h.setStartCallback(func() { cancel(); <-release })
	run := h.runner.StartRun(ctx, 0, nil)
	_, err := run.CallFunction(h.sources, h.mustLoad(infiniteLoopScript)["main"], nil, nil)
	run.ReleaseToPool()
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "cannot be interrupted") {
		t.Errorf("got %v", err)
	}
	if actual, err := h.runMain("def main(): return 1"); err != nil || actual.String() != "1" {
		t.Errorf("the next call: got %v, %v", actual, err)
	}
}

func TestContextCancellationStopsRun(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	ctx, cancel := context.WithCancel(t.Context())
	startCount := 0
	h.setStartCallback(func() { startCount++; cancel() })
	main := h.mustLoad(infiniteLoopScript)["main"]
	for range 2 { // in the second iteration, ctx is already cancelled
		run := h.runner.StartRun(ctx, 0, nil)
		_, err := run.CallFunction(h.sources, main, nil, nil)
		if !errors.Is(err, context.Canceled) || !errors.Is(run.GetStopError(), context.Canceled) || requireScriptError(t, err).Message != "cancelled" || startCount != 1 {
			t.Errorf("got %v and %v after %d starts", err, run.GetStopError(), startCount)
		}
		run.ReleaseToPool()
	}
}

func TestTimeoutReportsLoopPosition(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.setStartCallback(func() {})
	main := h.mustLoad(infiniteLoopScript)["main"]
	h.timeout = 200 * time.Millisecond
	if _, err := h.callFunction(main); requireScriptError(t, err).Error() != "main.star:3:3: timed out after 200ms" {
		t.Errorf("got %v", err)
	}
}

func TestStopCannotBeCaught(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.defineBuiltin("catch", func(run *dialect.Run, args starlark.Tuple) (starlark.Value, error) {
		_, err := run.CallFunction(h.sources, args[0], nil, nil)
		return starlark.Bool(err != nil), nil
	})
	if v, err := h.runMain("def main(): return catch(lambda: [0] * (1 << 30))"); v != starlark.True {
		t.Errorf("got %v, %v", v, err)
	}
	if _, err := h.runMain("def f(): f()\ndef main(): return catch(f)"); !errors.Is(err, dialect.ErrLimit) {
		t.Errorf("got %v, expected ErrLimit", err)
	}
}

func TestPanicBecomesError(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.defineBuiltin("crash", func(run *dialect.Run, _ starlark.Tuple) (starlark.Value, error) {
		return nil, run.WaitWithTimeoutPaused(func(context.Context) error { panic("oops") })
	})
	for _, src := range []string{"crash()", "def main(): crash()"} {
		if _, err := h.runMain(src); requireScriptError(t, err).Message != "panic: oops" {
			t.Errorf("got %v", err)
		}
	}
	if _, err := h.runMain("def main(): pass"); err != nil {
		t.Error(err)
	}
}

func TestRunExposesLoadingFlagAndLocalValue(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.defineBuiltin("loading", func(run *dialect.Run, _ starlark.Tuple) (starlark.Value, error) {
		return starlark.Bool(run.IsLoading()), nil
	})
	h.moduleSources = map[string]string{"lib": "a = loading()"}
	if v, err := h.runMain("load('lib', 'a')\nb = loading()\ndef main(): return a, b, loading()"); err != nil || v.String() != "(True, True, False)" {
		t.Errorf("got %v, %v", v, err)
	}
	run := h.runner.StartRun(t.Context(), 0, "local value")
	defer run.ReleaseToPool()
	if dialect.GetRun(run.GetThread()).GetLocal() != "local value" || dialect.GetRun(new(starlark.Thread)) != nil {
		t.Error("the thread does not map to the run that owns it")
	}
}

// newSleepFunc returns a function that sleeps for duration or until its context is done, for use in a synctest bubble.
func newSleepFunc(duration time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-time.After(duration):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestWaitCountsTowardTimeoutAndPauseDoesNot(t *testing.T) {
	runInChild := func(timeout time.Duration, fn func(child *dialect.Run) error) func(*dialect.Run) error {
		return func(run *dialect.Run) error {
			return run.RunBlockingCall(func(ctx context.Context) error {
				child := run.StartChild(timeout, nil)
				defer child.ReleaseToPool()
				return errors.Join(fn(child), ctx.Err())
			})
		}
	}
	newWaitAction := func(duration time.Duration) func(*dialect.Run) error {
		return func(run *dialect.Run) error { return run.RunBlockingCall(newSleepFunc(duration)) }
	}
	pauseBetweenWaits := func(run *dialect.Run) error {
		return errors.Join(run.RunBlockingCall(newSleepFunc(time.Second)), run.WaitWithTimeoutPaused(newSleepFunc(time.Hour)), run.RunBlockingCall(newSleepFunc(time.Second)))
	}
	for name, test := range map[string]struct {
		action        func(*dialect.Run) error
		err           string
		parentStopped bool
	}{
		"in time":  {newWaitAction(9 * time.Second), "", false},
		"too long": {newWaitAction(11 * time.Second), "timed out after 10s", true},
		"pause":    {pauseBetweenWaits, "", false},
		"pause extends the timeout only by its duration": {func(run *dialect.Run) error {
			return errors.Join(pauseBetweenWaits(run), newWaitAction(9*time.Second)(run))
		}, "timed out after 10s", true},
		"child's timeout":       {runInChild(time.Second, newWaitAction(2*time.Second)), "timed out after 1s", false},
		"parent's timeout":      {runInChild(time.Minute, newWaitAction(11*time.Second)), "timed out after 10s", true},
		"pause in a grandchild": {runInChild(5*time.Second, runInChild(0, pauseBetweenWaits)), "", false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				run := newTestHost(t, dialect.Limits{}).runner.StartRun(t.Context(), 10*time.Second, nil)
				defer run.ReleaseToPool()
				err := test.action(run)
				if err == nil && test.err != "" || err != nil && (err.Error() != test.err || !errors.Is(err, context.DeadlineExceeded)) {
					t.Errorf("got %v, expected %q", err, test.err)
				}
				if stopped := run.GetStopError() != nil; stopped != test.parentStopped {
					t.Errorf("got stopped = %v", stopped)
				}
			})
		})
	}
}

func TestWaitContextReportsTimeout(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	run := h.runner.StartRun(t.Context(), 200*time.Millisecond, nil)
	defer run.ReleaseToPool()
	_ = run.RunBlockingCall(func(ctx context.Context) error {
		if <-ctx.Done(); !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Errorf("got %v", ctx.Err())
		}
		return nil
	})
	if _, err := run.CallFunction(nil, h.predeclared["str"], starlark.Tuple{starlark.None}, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a call after the timeout got %v", err)
	}
}

func TestWatchdogRestartsAfterIdleExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newTestHost(t, dialect.Limits{})
		h.timeout = time.Second
		h.defineBuiltin("busy", func(run *dialect.Run, _ starlark.Tuple) (starlark.Value, error) {
			_ = run.RunBlockingCall(newSleepFunc(time.Second / 2)) // long enough for the watchdog to exit
			for run.GetStopError() == nil {
				_ = newSleepFunc(time.Millisecond)(t.Context())
			}
			return starlark.None, nil
		})
		if _, err := h.runMain("def main(): busy()"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCloseStopsScripts(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.setStartCallback(h.runner.Close)
	for range 2 {
		if _, err := h.runMain(infiniteLoopScript); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

// Stopping one run must never affect a later run that reuses the pooled Run.
func TestStopDoesNotAffectReusedRun(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	globals := h.mustLoad("def spin():\n  while True: pass\ndef quick(): return 'a' * 3")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 600 {
				name, timeout := "quick", time.Duration(i%2) // no timeout, or one that expires immediately
				if i%200 == 1 {
					name = "spin"
				}
				run := h.runner.StartRun(t.Context(), timeout, nil)
				_, err := run.CallFunction(h.sources, globals[name], nil, nil)
				run.ReleaseToPool()
				if timeout == 0 && err != nil || name == "spin" && !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("%s got %v", name, err)
				}
			}
		})
	}
	group.Wait()
}

func TestHeapLimitStopsOnlyAllocatingRun(t *testing.T) {
	h := newTestHost(t, dialect.Limits{Heap: 64 << 20})
	allocatorCtx, cancel := context.WithCancel(t.Context())
	waiting := make(chan struct{})
	h.defineBuiltin("wait", func(run *dialect.Run, _ starlark.Tuple) (starlark.Value, error) {
		return starlark.None, run.RunBlockingCall(func(context.Context) error { close(waiting); <-allocatorCtx.Done(); return nil })
	})
	// A call that was descheduled during all of the heap growth would be charged as much as
	// the allocating call, so the short calls are interleaved with its iterations.
	var runShortCall func()
	h.defineBuiltin("run_short_call", func(*dialect.Run, starlark.Tuple) (starlark.Value, error) {
		runShortCall()
		return starlark.None, nil
	})
	globals := h.mustLoad(`
def allocate():
    l = []
    while True: l.append([0] * 50000); run_short_call()
def waiter(): wait()
def short(): return [str(i) for i in range(100)]
`)
	runtime.GC()
	var group sync.WaitGroup
	expectSuccess := func(name string) {
		if _, err := h.callFunction(globals[name]); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	group.Go(func() { expectSuccess("waiter") })
	<-waiting
	runShortCall = func() { expectSuccess("short") }
	_, err := h.callFunction(globals["allocate"])
	cancel()
	group.Wait()
	if e := requireScriptError(t, err); !errors.Is(e, dialect.ErrLimit) || !strings.Contains(e.Message, "64 MiB") || e.Line != 4 {
		t.Errorf("got %v", e)
	}
}

// In a process with a large heap, garbage exceeds the limit before Go collects it.
func TestHeapLimitExcludesGarbage(t *testing.T) {
	ballast := make([]*int, 16<<20)
	runtime.GC()
	const garbageScript = "def main():\n  for i in range(40000): s = 'x' * 10000"
	if _, err := newTestHost(t, dialect.Limits{Heap: 32 << 20}).runMain(garbageScript); err != nil {
		t.Error(err)
	}
	runtime.KeepAlive(ballast)
}

func TestCallAddsNoAllocation(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	fn, thread := h.mustLoad("def f(): pass")["f"], new(starlark.Thread)
	upstreamAllocs := testing.AllocsPerRun(1000, func() { _, _ = starlark.Call(thread, fn, nil, nil) })
	if dialectAllocs := testing.AllocsPerRun(1000, func() { _, _ = h.callFunction(fn) }); dialectAllocs > upstreamAllocs && !isRaceEnabled() {
		t.Errorf("got %v allocations, expected %v", dialectAllocs, upstreamAllocs)
	}
}
