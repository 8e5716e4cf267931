package source

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// newLargeFixture returns a fixture with extensionCount extensions of typical size, whose
// file names follow nameFormat.
func newLargeFixture(b *testing.B, extensionCount int, nameFormat string) *dirFixture {
	fixture := newFixture(b)
	for i := range extensionCount {
		name := fmt.Sprintf(nameFormat, i)
		fixture.writeFile(name, formatExtension("0")+strings.Repeat("register\n", 300))
		fixture.backdateFiles(name)
	}
	return fixture
}

func BenchmarkSaveToPublish(b *testing.B) {
	for _, bench := range []struct {
		extensionCount   int
		kind, nameFormat string
	}{{1, "files", "e%04d.star"}, {1000, "files", "e%04d.star"}, {1000, "packages", "e%04d/extension.star"}} {
		b.Run(fmt.Sprint(bench.extensionCount, "-", bench.kind), func(b *testing.B) {
			fixture := newLargeFixture(b, bench.extensionCount, bench.nameFormat)
			set := fixture.newSet(func(cfg *Config[string]) { cfg.Publish = func([]Unit[string]) {} })
			fixture.requireNoError(set.ScanDirectories(b.Context()))
			set.StartWatcher()
			var latencies []time.Duration
			for b.Loop() {
				expected := strconv.Itoa(len(latencies) + 1)
				fixture.writeFile(fmt.Sprintf(bench.nameFormat, 0), formatExtension(expected))
				saveTime := time.Now()
				set.waitUntil(expected, func(units []Unit[string]) bool { return units[0].Value == expected })
				latencies = append(latencies, time.Since(saveTime))
			}
			slices.Sort(latencies)
			b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
		})
	}
}

// BenchmarkFirstScan measures the first scan of a new process, with and without stored
// bundles. Reading the files without loading them is the baseline.
func BenchmarkFirstScan(b *testing.B) {
	for _, extensionCount := range []int{1, 50, 1000} {
		fixture := newLargeFixture(b, extensionCount, "e%04d.star")
		runScan := func(b *testing.B) {
			set := New(fixture.newConfig())
			fixture.requireNoError(set.ScanDirectories(b.Context()))
			set.Close()
		}
		b.Run(fmt.Sprint(extensionCount, "/cold"), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				fixture.requireNoError(os.RemoveAll(fixture.dataDir))
				b.StartTimer()
				runScan(b)
			}
		})
		b.Run(fmt.Sprint(extensionCount, "/unchanged"), func(b *testing.B) {
			runScan(b)
			for b.Loop() {
				runScan(b)
			}
		})
		b.Run(fmt.Sprint(extensionCount, "/read-only-the-files"), func(b *testing.B) {
			for b.Loop() {
				entries, _ := os.ReadDir(fixture.dir)
				for _, entry := range entries {
					if _, err := os.ReadFile(fixture.getPath(entry.Name())); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
