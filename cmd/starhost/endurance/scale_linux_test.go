package endurance

import (
	"fmt"
	"io"
	"math"
	"syscall"
	"testing"
	"time"
)

const bulkToolsSource = `
def fill(n: int):
    "Write n keys."
    for i in range(n): vis.state["key %d" % i] = {"i": i, "round": vis.state.get("round", 0)}
    vis.state["round"] = vis.state.get("round", 0) + 1
def total():
    "Read every key."
    return len(vis.state.items())
def touch():
    "Write one key."
    vis.state["n"] = vis.state.get("n", 0) + 1
def rows(megabytes: int):
    "Return many rows."
    return [{"id": i, "text": "x" * 480} for i in range(megabytes * 2000)]
`

// BenchmarkTenfold runs the starhost binary on a workload at its base size and at ten times that
// size, and reports the ratios of CPU time and of peak memory.
func BenchmarkTenfold(b *testing.B) {
	writeExtensions := func(s *fixture, n int) {
		for i := range n {
			s.writeExtension(fmt.Sprint("e", i), fmt.Sprintf("def t%d(a: int = 1) -> int:\n 'Add.'\n return a + 1", i), fmt.Sprint("t", i), "")
		}
	}
	writeStateKeys := func(s *fixture, n int) { s.expectCommand(fmt.Sprint("--trust call fill ", n), 0) }
	for _, job := range []struct {
		name     string
		baseSize int
		prepare  func(s *fixture, n int)
		line     func(n int) string
	}{
		{"1000 extensions, check", 100, writeExtensions, func(int) string { return "check" }},
		{"1000 extensions, call", 100, writeExtensions, func(int) string { return "call t1" }},
		{"100000 keys, write all", 10_000, writeStateKeys, func(n int) string { return fmt.Sprint("call fill ", n) }},
		{"100000 keys, read all", 10_000, writeStateKeys, func(int) string { return "call total" }},
		{"100000 keys, write one", 10_000, writeStateKeys, func(int) string { return "call touch" }},
		{"50 MB result", 5, func(*fixture, int) {}, func(n int) string { return fmt.Sprint("call rows ", n) }},
	} {
		b.Run(job.name, func(b *testing.B) {
			sizes, fixtures := [2]int{job.baseSize, 10 * job.baseSize}, [2]*fixture{newFixture(b), newFixture(b)}
			for i, s := range fixtures {
				s.writeExtension("bulk", bulkToolsSource, "fill, total, touch, rows", "")
				job.prepare(s, sizes[i])
				s.expectCommand("--trust list", 0) // the first load stores the bundles
			}
			cpuTimes, peakMemory := [2]time.Duration{math.MaxInt64, math.MaxInt64}, [2]float64{math.MaxInt64, math.MaxInt64}
			for b.Loop() {
				for i, s := range fixtures {
					cmd := s.newCommand("--trust " + job.line(sizes[i]))
					cmd.Stdout = io.Discard
					s.requireNoError(cmd.Run())
					cpuTimes[i] = min(cpuTimes[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
					peakMemory[i] = min(peakMemory[i], float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cpuTimes[1].Seconds()*1000, "cpu-ms")
			b.ReportMetric(peakMemory[1]/1024, "peak-MiB")
			b.ReportMetric(float64(cpuTimes[1])/float64(cpuTimes[0]), "x-time")
			b.ReportMetric(peakMemory[1]/peakMemory[0], "x-memory")
		})
	}
}
