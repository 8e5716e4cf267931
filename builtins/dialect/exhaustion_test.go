package dialect_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
)

// An exhaustionCase is a script that crashes or hangs an interpreter without limit
// checks. It must fail with cause and message, or succeed if cause is nil.
type exhaustionCase struct {
	name, src string
	cause     error
	message   string
}

func listExhaustionCases(deepListScript string) []exhaustionCase {
	const (
		cyclicValueScript  = "l = []\nx = struct(l = l)\nl.append(x)\n"
		doubledTupleScript = "x = ()\nfor i in range(60): x = (x, x)\n"
		heapLimitMessage   = "memory grew"
		valueLimitMessage  = "larger than the limit"
		anyLimitMessage    = "the limit" // matches the value limit and the heap limit, whichever is exceeded first
	)
	limitErr, timeoutErr := dialect.ErrLimit, context.DeadlineExceeded
	return []exhaustionCase{
		{"recursive closure", "def make():\n  def f(n): return n and f(n - 1)\n  return f\ng = make()\ng(9)", nil, ""},
		{"recursive lambdas", "def make():\n  t = (lambda: u,)\n  u = struct(f = lambda: t)\n  return t\ng = make()", nil, ""},
		{"recursive closure, then an error", "def make():\n  def f(): return f\n  return f\ng = make()\nrange(1 << 30)", limitErr, "longer"},
		{"cyclic value", cyclicValueScript, nil, ""},
		{"cycle in str", cyclicValueScript + "str(x)", limitErr, "contains itself"},
		{"cycle in repr", cyclicValueScript + "repr([x])", limitErr, "contains itself"},
		{"cycle in fail", cyclicValueScript + "fail(x)", limitErr, "contains itself"},
		{"cycle in percent", cyclicValueScript + "f = '%s'\nf %= (x,)", limitErr, "contains itself"},
		{"cycle in format", cyclicValueScript + "f = '{a}'.format\nf(a = x)", limitErr, "contains itself"},
		{"cycle in a literal's format", cyclicValueScript + "'{a}'.format(1, a = x)", limitErr, "contains itself"},
		{"cyclic dict", "d = {}\nd[0] = d\n'{}'.format(*[d])", limitErr, "contains itself"},
		{"endless recursion", "def f(): f()\nf()", limitErr, "nested more than 1000"},
		{"recursion through a builtin", "def f(x): sorted([x], key = f)\nf(1)", limitErr, "nested more than 1000"},
		{"list of a huge range", "list(range(1 << 40))", limitErr, "longer than the limit"},
		{"max of a huge range", "max(range(1 << 50))", limitErr, "longer than the limit"},
		{"range that overflows", "max(range(-(1 << 63), (1 << 63) - 1))", limitErr, "longer than the limit"},
		{"loop over a huge range", "for i in range(1 << 50): pass", timeoutErr, "timed out after"},
		{"endless loop", "while True: pass", timeoutErr, "timed out after"},
		{"repeated list", "[0] * 1000000000", limitErr, valueLimitMessage},
		{"repeated string", "s = 'x'\nwhile True: s *= 2", limitErr, valueLimitMessage},
		{"squared integer", "n = 3\nwhile True: n = n * n", limitErr, valueLimitMessage},
		{"join", "('x' * 1000000).join([''] * 1000000)", limitErr, valueLimitMessage},
		{"replace", "s = 'x' * 1000000\ns.replace('x', s)", limitErr, valueLimitMessage},
		{"format width", "'{:99999999999999999999}'.format(1)", limitErr, valueLimitMessage},
		{"format precision", "'%.*f' % (1 << 70, 1.5)", limitErr, valueLimitMessage},
		{"grouped zeros", "'{:09999999999,}'.format(1)", limitErr, valueLimitMessage},
		{"repeated field", "('{0}' * 1000000).format('x' * 1000000)", limitErr, valueLimitMessage},
		{"padding", "'x'.ljust(1 << 62, 'é')", limitErr, valueLimitMessage},
		{"map of a builtin", "map('x'.ljust, [1000000] * 100000)", limitErr, heapLimitMessage},
		{"doubled string", "s = 'x'\nwhile True: s = s + s", limitErr, valueLimitMessage},
		{"doubled list", "l = [0]\nwhile True: l += l", limitErr, anyLimitMessage},
		{"extended list", "l = [0]\nwhile True: l.extend(l)", limitErr, anyLimitMessage},
		{"Fibonacci strings", "a, b = 'a', 'b'\nwhile True: a, b = b, a + b", limitErr, valueLimitMessage},
		{"large strings", "l = []\nwhile True: l.append('x' * 4000000)", limitErr, heapLimitMessage},
		{"append", "l = []\nwhile True: l.append([l])", limitErr, heapLimitMessage},
		{"comprehension", "[str(i) * 1000 for i in range(1 << 50)]", limitErr, heapLimitMessage},
		{"megabytes of source", "a" + strings.Repeat("-a", 2<<20), limitErr, valueLimitMessage},
		{"long chain", "a" + strings.Repeat("-a", 500_000), limitErr, "nested more than"},
		{"long chain of calls", "a" + strings.Repeat("()", 500_000), limitErr, "nested more than"},
		{"long annotation", "def f(a: a" + strings.Repeat("|a", 500_000) + "): pass", limitErr, "nested more than"},
		{"elif", "if 0:0\n" + strings.Repeat("elif 0:0\n", 85_000), limitErr, "nested more than"},
		{"clauses", "[0 " + strings.Repeat("for a in [] ", 80_000) + "]", limitErr, "nested more than"},
		{"brackets", strings.Repeat("[", 400_000) + strings.Repeat("]", 400_000), limitErr, "nested too deeply"},
		{"signs", strings.Repeat("-", 900_000) + "1", limitErr, "nested too deeply"},
		{"deep value printed", deepListScript + "str(x)", limitErr, "nested more than 200"},
		{"doubled tuple printed", doubledTupleScript + "'%s' % (x,)", limitErr, valueLimitMessage},
	}
}

// TestResourceExhaustionIsContained runs each exhaustionCase at load time and in a call, in a child
// process with memory and time limits. STARHOST_FULL=1 raises the script limits to their defaults.
func TestResourceExhaustionIsContained(t *testing.T) {
	if os.Getenv("DIALECT_TEST_CHILD") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestResourceExhaustionIsContained$", "-test.timeout=5m", "-test.v")
		child.Env = append(os.Environ(), "DIALECT_TEST_CHILD=1")
		output, err := child.CombinedOutput()
		if t.Logf("%.20000s", output); err != nil || !strings.Contains(string(output), "--- PASS: TestResourceExhaustionIsContained ") {
			t.Fatalf("the child process failed: %v", err)
		}
		return
	}
	limits, maxMemory := dialect.Limits{Value: 4 << 20, Heap: 48 << 20}, uint64(1<<30)
	nestingDepth := "200000" // uses much less memory than the heap limit
	if os.Getenv("STARHOST_FULL") == "1" {
		limits, maxMemory, nestingDepth = dialect.Limits{}, 6<<30, "1000000"
	}
	deepListScript := "x = []\nfor i in range(" + nestingDepth + "): x = [x]\n"
	limitMemory(t, maxMemory)
	h := newTestHost(t, limits)
	runCase := func(t *testing.T, test exhaustionCase, src string) {
		h.timeout = time.Minute
		if errors.Is(test.cause, context.DeadlineExceeded) {
			h.timeout = 20 * time.Millisecond
		}
		_, err := h.runMain(src)
		if !errors.Is(err, test.cause) || err != nil && !strings.Contains(requireScriptError(t, err).Message, test.message) {
			t.Errorf("got %v, expected %v with %q", err, test.cause, test.message)
		}
		h.timeout = time.Minute
		if v, err := h.runMain("def main(): return 'alive'"); v != starlark.String("alive") {
			t.Errorf("the next call got %v, %v", v, err)
		}
	}
	for _, test := range listExhaustionCases(deepListScript) {
		t.Run(test.name, func(t *testing.T) {
			runCase(t, test, test.src+"\ndef main(): pass")
			runCase(t, test, "def main():\n "+strings.ReplaceAll(test.src, "\n", "\n "))
		})
	}
	t.Run("globals that can't be frozen", func(t *testing.T) {
		runCase(t, exhaustionCase{cause: dialect.ErrLimit, message: "global x: value is nested"}, deepListScript)
		runCase(t, exhaustionCase{cause: dialect.ErrLimit, message: "global x: value is larger"}, "x = ()\nfor i in range(60): x = (x, x)")
	})
}
