package source

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// TestConcurrentSavesAndScans saves valid and invalid versions in every save style, while
// eight goroutines read the list and short-lived sets scan. STARHOST_FULL=1 raises the count
// to 10,000 saves.
func TestConcurrentSavesAndScans(t *testing.T) {
	saveCount := 200
	if os.Getenv("STARHOST_FULL") == "1" {
		saveCount = 10_000
	}
	// One extension is a single file. The other has two files, in a separate volume.
	fixture, volume := newFixture(t), newFixture(t)
	formatSingleFile := func(version, lastLine string) string {
		return formatExtension(version) + "add " + version + "\n" + lastLine
	}
	savePackage := func(version, lastLine string) {
		swapVolume(volume, version, "lib.star", "add "+version, "b.star", formatExtension(version)+"load(\"lib.star\")\n"+lastLine)
	}
	fixture.writeFile("a.star", formatSingleFile("0", ""))
	savePackage("0", "")
	addVolumeDir := func(cfg *Config[string]) { cfg.Dirs = append(cfg.Dirs, volume.newConfig().Dirs[0]) }

	// validateUnits checks that each unit runs one consistent version, and returns the
	// version numbers.
	validateUnits := func(observer string, units []Unit[string]) (versions [2]int) {
		if len(units) != 2 {
			t.Errorf("%s got %q, expected a and b", observer, formatUnits(units))
			return versions
		}
		for i, unit := range units {
			first, second, _ := strings.Cut(unit.Value, "+")
			if !unit.IsLoaded || first != second || unit.Err != nil && !strings.Contains(unit.Err.Error(), "syntax error") {
				t.Errorf("%s got %q (%v), expected a consistent version", observer, formatUnits(units), unit.Err)
			}
			versions[i], _ = strconv.Atoi(first)
		}
		return versions
	}
	var latest [2]int
	set := fixture.newSet(addVolumeDir, func(cfg *Config[string]) {
		cfg.Publish = func(units []Unit[string]) {
			versions := validateUnits("Publish", units)
			if versions[0] < latest[0] || versions[1] < latest[1] {
				t.Errorf("versions decreased from %v to %v", latest, versions)
			}
			latest = versions
		}
	})
	set.expectScan("a=0+0 b=0+0")
	set.StartWatcher()

	var stopped atomic.Bool
	var readers sync.WaitGroup
	stopReaders := func() { stopped.Store(true); readers.Wait() }
	defer stopReaders()
	startReader := func(interval time.Duration, read func()) {
		readers.Go(func() {
			for ; !stopped.Load() && !t.Failed(); time.Sleep(interval) {
				read()
			}
		})
	}
	for range 8 {
		startReader(time.Millisecond, func() { validateUnits("a reader", set.getUnits()) })
	}
	startReader(20*time.Millisecond, func() { _ = set.ScanDirectories(t.Context()) })
	startReader(5*time.Millisecond, func() {
		cfg := fixture.newConfig()
		addVolumeDir(&cfg)
		cfg.Publish = func(units []Unit[string]) { validateUnits("a short-lived set", units) }
		cfg.ReportWarning = func(err error) { t.Error(err) }
		set := New(cfg)
		defer set.Close()
		_ = set.ScanDirectories(t.Context())
	})

	styles := getSaveStyles()
	styles["link swapped"] = func(fixture *dirFixture, name, text string) {
		target := fmt.Sprint("../target", rand.Uint64())
		fixture.writeFile(target, text)
		fixture.replaceSymlink(name, target)
	}
	names := slices.Sorted(maps.Keys(styles))
	random := rand.New(rand.NewPCG(1, 2))
	var earlyUsage resourceUsage
	for i := 1; i <= saveCount && !t.Failed(); i++ {
		version, lastLine := strconv.Itoa(i), ""
		if random.IntN(4) == 0 {
			lastLine = "invalid\n"
		}
		unitIndex := 0
		if i%2500 == 100 {
			runWithQueueOverflow(set, fixture, func() { fixture.writeFile("a.star", formatSingleFile(version, lastLine)) })
		} else if style := random.IntN(len(names) + 2); style < len(names) {
			styles[names[style]](fixture, "a.star", formatSingleFile(version, lastLine))
		} else {
			unitIndex = 1
			savePackage(version, lastLine)
		}
		// For half of the saves, the next one starts without waiting for the reload.
		if random.IntN(2) == 0 {
			set.waitUntil("save "+version, func(units []Unit[string]) bool {
				return t.Failed() || lastLine != "" && units[unitIndex].Err != nil || units[unitIndex].Value == version+"+"+version
			})
		}
		if i == saveCount/4 {
			earlyUsage = measureResourceUsage()
		}
	}
	stopReaders()
	fixture.writeFile("a.star", formatSingleFile("99999", ""))
	savePackage("99999", "")
	set.waitForList("a=99999+99999 b=99999+99999")
	set.expectWarnings()

	finalUsage := measureResourceUsage()
	t.Logf("after %d saves: %+v; after %d: %+v", saveCount/4, earlyUsage, saveCount, finalUsage)
	if finalUsage.goroutineCount > earlyUsage.goroutineCount || finalUsage.descriptorCount > earlyUsage.descriptorCount+4 ||
		finalUsage.watchCount > 12 || finalUsage.heapBytes > earlyUsage.heapBytes+1<<20 {
		t.Errorf("resource usage grew from %+v to %+v", earlyUsage, finalUsage)
	}
}

// runWithQueueOverflow calls save while the inotify queue is full, so that its events are
// dropped.
func runWithQueueOverflow(set *recordingSet, fixture *dirFixture, save func()) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	fixture.requireNoError(err)
	maxEventCount, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	fixture.requireNoError(err)
	var fillerFiles [2]*os.File // Two files, because the kernel merges consecutive identical events.
	for i := range fillerFiles {
		fillerFiles[i], err = os.Create(fixture.getPath(fmt.Sprint(".noise", i)))
		fixture.requireNoError(err)
		defer fillerFiles[i].Close()
	}
	w := set.watcher.Load()
	w.mu.Lock() // This blocks receiveEvents.
	defer w.mu.Unlock()
	for i := range maxEventCount + 8192 {
		_, err := fillerFiles[i%2].WriteAt([]byte{0}, 0)
		fixture.requireNoError(err)
	}
	save()
}

type resourceUsage struct {
	goroutineCount, descriptorCount, watchCount int
	heapBytes                                   uint64
}

func measureResourceUsage() resourceUsage {
	runtime.GC()
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	fds, _ := os.ReadDir("/proc/self/fdinfo")
	usage := resourceUsage{goroutineCount: runtime.NumGoroutine(), descriptorCount: len(fds), heapBytes: mem.HeapAlloc}
	for _, fd := range fds {
		info, _ := os.ReadFile("/proc/self/fdinfo/" + fd.Name())
		usage.watchCount += strings.Count(string(info), "inotify wd:")
	}
	return usage
}
