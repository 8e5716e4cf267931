package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost/sandbox"
)

const loopCallCount = 10_000

var loopSource = fmt.Sprintf("n = 0\nfor i in range(%d): n = lab.add(n)\nn", loopCallCount)

// BenchmarkLoop measures tool calls in a loop. The time includes starting the child process.
func BenchmarkLoop(b *testing.B) {
	box := newSandbox(b, sandbox.Options{})
	for b.Loop() {
		expectResult(b, box, loopSource, fmt.Sprint(loopCallCount))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*loopCallCount), "µs/call")
}

// BenchmarkCommand builds starhost, and compares the median times of interleaved call and eval commands.
func BenchmarkCommand(b *testing.B) {
	dir := b.TempDir()
	if out, err := exec.Command("go", "build", "-o", dir, "../../cmd/starhost").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	timeCommand := func(b *testing.B, expected string, args ...string) time.Duration {
		cmd := exec.Command(filepath.Join(dir, "starhost"), append([]string{"--dir", "testdata"}, args...)...)
		cmd.Env = append(os.Environ(), "STARHOST_HOME="+filepath.Join(dir, "home"))
		start := time.Now()
		if out, err := cmd.Output(); err != nil || string(out) != expected+"\n" {
			b.Fatalf("%q: got %q and the error %v", args, out, err)
		}
		return time.Since(start)
	}
	computeMedian := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2].Microseconds())
	}
	b.Run("one", func(b *testing.B) {
		var calls, evals []time.Duration
		for b.Loop() {
			calls, evals = append(calls, timeCommand(b, "2", "call", "lab.add", "1")), append(evals, timeCommand(b, "2", "eval", "lab.add(1)"))
		}
		b.ReportMetric(computeMedian(calls), "µs/call")
		b.ReportMetric(computeMedian(evals), "µs/eval")
		b.ReportMetric(computeMedian(evals)/computeMedian(calls), "eval/call")
	})
	b.Run("loop", func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			times = append(times, timeCommand(b, fmt.Sprint(loopCallCount), "eval", loopSource))
		}
		b.ReportMetric(computeMedian(times)/loopCallCount, "µs/call")
	})
}
