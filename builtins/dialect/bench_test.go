package dialect_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// compareTimes alternates between runDialect and runBaseline. It reports the minimum time of runDialect and
// its ratio to the minimum of runBaseline. The minimum is the least sensitive to other load on the machine.
func compareTimes(b *testing.B, ratioUnit string, repeatCount int, runDialect, runBaseline func() error) {
	minDurations := [2]time.Duration{math.MaxInt64, math.MaxInt64}
	for b.Loop() {
		for i, fn := range []func() error{runDialect, runBaseline} {
			runtime.GC()
			start := time.Now()
			for range repeatCount {
				if err := fn(); err != nil {
					b.Fatal(err)
				}
			}
			minDurations[i] = min(minDurations[i], time.Since(start))
		}
	}
	b.ReportMetric(float64(minDurations[0])/float64(repeatCount), "ns/op")
	b.ReportMetric(float64(minDurations[0])/float64(minDurations[1]), ratioUnit)
}

// compareCalls compares calls of the main function of src.
func compareCalls(b *testing.B, repeatCount int, src string, getThread func() *starlark.Thread) {
	h := newTestHost(b, dialect.Limits{})
	main, ctx := h.mustLoad(src)["main"], b.Context()
	globals, err := runUpstream(src)
	if err != nil {
		b.Fatal(err)
	}
	upstreamMain := globals["main"]
	compareTimes(b, "x-upstream", repeatCount, func() error {
		run := h.runner.StartRun(ctx, time.Minute, nil)
		_, err := run.CallFunction(h.sources, main, nil, nil)
		run.ReleaseToPool()
		return err
	}, func() error {
		_, err := starlark.Call(getThread(), upstreamMain, nil, nil)
		return err
	})
}

func newThread() *starlark.Thread { return new(starlark.Thread) }

func BenchmarkLimitChecks(b *testing.B) {
	for _, script := range []struct{ name, src string }{
		{"calls", `
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def main(): fib(18)`},
		{"closures", `
def adder(n): return lambda x: x + n
add = adder(1)
def main():
    for i in range(2000):
        adder(i)(add(i))`},
		{"loops", `
def main():
    total = 0
    for i in range(100):
        for j in range(100):
            if (i + j) % 3 == 0:
                total += i * j
            else:
                total -= 1`},
		{"products", `
def main():
    total, m = 0, 1009
    for i in range(10000):
        total = (total * 31 + i * i) % m`},
		{"remainders", `
values = list(range(10000))
def main():
    count = 0
    for value in values:
        if value % 3 == 0:
            count += 1`},
		{"untyped remainders", `
values = list(range(10000))
def main():
    for value in values:
        remainder = value % 3`},
		{"vectors", `
def dot(a, b):
    total = 0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
v = list(range(100))
def main():
    for _ in range(100): dot(v, v)`},
		{"strings", `
def main():
    lines = []
    for i in range(1000):
        words = ("item %d of %s" % (i, "many")).split(" ")
        lines.append("{}: {}".format(str(i), "-".join(words).replace("m", "<m>").upper()) + " " * 3)
    return "\n".join(lines)`},
		{"byte scanner", `
text = "naïve words, split by spaces " * 100
def main():
    count, separator = 0, " "
    for i in range(len(text)):
        if text[i] == separator:
            count += 1`},
		{"slices", `
words = ("école maison table café " * 500).split()
def main():
    for word in words:
        word[0].upper() + word[1:]`},
		{"rows", `
rows = [(i, "name", [i, i]) for i in range(2000)]
def main():
    for row in rows:
        if row[0] in row[2] and row[1] != row[-1]:
            row[:2]`},
		{"printing", `
row = {"file": "main.go", "line": 12, "tags": ["a", "b"]}
def main():
    for i in range(1000):
        str(row) + "%s" % row["tags"]`},
	} {
		b.Run(script.name, func(b *testing.B) { compareCalls(b, 1, script.src, newThread) })
	}
}

// BenchmarkCall measures Start, Call and End around a function that does nothing.
func BenchmarkCall(b *testing.B) {
	const src = "def main(): pass"
	thread := newThread()
	b.Run("against a fresh thread", func(b *testing.B) { compareCalls(b, 5000, src, newThread) })
	b.Run("against a reused thread", func(b *testing.B) { compareCalls(b, 5000, src, func() *starlark.Thread { return thread }) })
	b.Run("parallel", func(b *testing.B) {
		h := newTestHost(b, dialect.Limits{})
		main, ctx := h.mustLoad(src)["main"], b.Context()
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				run := h.runner.StartRun(ctx, time.Minute, nil)
				if _, err := run.CallFunction(h.sources, main, nil, nil); err != nil {
					b.Error(err)
				}
				run.ReleaseToPool()
			}
		})
	})
}

// BenchmarkCompile compares an annotated file of 150 lines with the same file
// unannotated on the standard compiler.
func BenchmarkCompile(b *testing.B) {
	var annotated, plain []byte
	for i := range 15 {
		body := `:
    """List the lines that hold a word."""
    rows = [row.split(":", 2) for row in vis.lines(word)]
    if len(rows) > limit:
        fail("found %d rows" % len(rows))
    found = []
    for file, line, text in rows:
        found.append(struct(file = file, line = int(line), text = text.strip()))
    return found

`
		annotated = fmt.Appendf(annotated, `def find%d(word: T[str, "The word."], limit: int = 10) -> T[str]%s`, i, body)
		plain = fmt.Appendf(plain, `def find%d(word, limit = 10)%s`, i, body)
	}
	h := newTestHost(b, dialect.Limits{})
	compileUpstream := func() error {
		_, _, err := starlark.SourceProgramOptions(&syntax.FileOptions{}, "main.star", plain, h.predeclared.Has)
		return err
	}
	var program *dialect.Program
	compileDialect := func() (err error) {
		program, err = dialect.CompileSource("main.star", annotated, h.predeclared.Has, h.limits)
		return err
	}
	if err := compileDialect(); err != nil {
		b.Fatal(err)
	}
	encoded := program.EncodeBytecode()
	b.Run("source", func(b *testing.B) { compareTimes(b, "x-upstream", 1, compileDialect, compileUpstream) })
	b.Run("encoded", func(b *testing.B) {
		compareTimes(b, "x-upstream", 1, func() error { _, err := dialect.DecodeProgram("main.star", annotated, encoded); return err }, compileUpstream)
	})
}
