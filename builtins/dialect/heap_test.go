package dialect_test

import (
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
)

const testHeapLimit = 16 << 20

// countingScript counts until is_done returns True.
const countingScript = `
def main():
    names, count = [str(i) for i in range(100)], 0
    get_count = lambda: count
    while not is_done():
        count += 1
    return "finished"
`

// runWhileCounting calls allocate while countingScript runs, and fails the test if the script does not finish.
// allocate gets a function that returns after the script has executed many more steps.
func runWhileCounting(t *testing.T, allocate func(waitForProgress func())) {
	h := newTestHost(t, dialect.Limits{Heap: testHeapLimit})
	var done atomic.Bool
	progress, finished := make(chan struct{}), make(chan struct{})
	h.defineBuiltin("is_done", func(*dialect.Run, starlark.Tuple) (starlark.Value, error) {
		select {
		case progress <- struct{}{}:
		default:
		}
		return starlark.Bool(done.Load()), nil
	})
	main := h.mustLoad(countingScript)["main"]
	runtime.GC()
	go func() {
		defer close(finished)
		if v, err := h.callFunction(main); v != starlark.String("finished") {
			t.Errorf("the counting script returned %v, %v; expected \"finished\"", v, err)
		}
	}()
	waitForProgress := func() {
		for range 200 {
			select {
			case <-progress:
			case <-finished:
				return
			}
		}
	}
	waitForProgress()
	allocate(waitForProgress)
	done.Store(true)
	<-finished
}

func TestHeapLimitIgnoresEmbedderAllocations(t *testing.T) {
	runWhileCounting(t, func(waitForProgress func()) {
		var buffers [][]byte
		for range 8 {
			buffers = append(buffers, make([]byte, 2*testHeapLimit))
			runtime.GC()
			waitForProgress()
		}
		runtime.KeepAlive(buffers)
	})
}

func TestHeapLimitIgnoresAnotherHost(t *testing.T) {
	runWhileCounting(t, func(waitForProgress func()) {
		other := newTestHost(t, dialect.Limits{Heap: 8 * testHeapLimit})
		other.defineBuiltin("wait_for_progress", func(*dialect.Run, starlark.Tuple) (starlark.Value, error) {
			waitForProgress()
			return starlark.None, nil
		})
		_, err := other.runMain("def main():\n  items = []\n  while True: items.append('x' * 8000000); wait_for_progress()")
		if !errors.Is(err, dialect.ErrLimit) {
			t.Errorf("the allocating script failed with %v; expected ErrLimit", err)
		}
	})
}

func TestHeapLimitFindsIndirectAllocations(t *testing.T) {
	for name, body := range map[string]string{
		"captured variable": "items = []\n  (lambda: items)()\n  while True: items.append('x' * 10000)",
		"closure chain":     "def link(f, s): return lambda: (f, s)\n  f = None\n  while True: f = link(f, 'x' * 10000)",
		"dict":              "d = {}\n  while True: d[len(d)] = {}",
		"pinned strings":    "items = []\n  while True: items.append(('x' * 100000)[:1])",
		"sort keys":         "sorted(range(20000), key = lambda i: 'x' * 100000)",
		"operands":          "def f(n): return ('x' * 500000, f(n + 1))\n  f(0)",
		"comprehension":     "def f(): return 'x' * 100000\n  return {\n    i: f()\n    for i in range(20000)}",
	} {
		t.Run(name, func(t *testing.T) {
			runtime.GC()
			_, err := newTestHost(t, dialect.Limits{Heap: testHeapLimit}).runMain("def main():\n  " + body)
			if !errors.Is(err, dialect.ErrLimit) || !strings.Contains(err.Error(), "memory grew") {
				t.Errorf("got %v; expected the heap limit", err)
			}
		})
	}
}
