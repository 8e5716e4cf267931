package endurance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

// entryTemplate and helperTemplate each report their version three times. Both remain valid without
// their last lines, so a partially written file would load and return a detectable result.
const (
	entryTemplate = `load("_lib.star", "lib")
own = []
def inner():
    "Say the versions."
    return [own, lib]
def versions():
    "Say the versions, before a wait and after it."
    return inner() + vis.call("inner")
vis.register_extension(vis.Extension("a", "For a test.", symbols = [vis.Symbol(inner), vis.Symbol(versions)]))
own.append(#)
own.append(#)
own.append(#)
`
	helperTemplate = "lib = []\nlib.append(#)\nlib.append(#)\nlib.append(#)\n"
)

// A versionPair holds the versions of the entry file and the helper file. A negative version fails to load.
type versionPair [2]int

func (p versionPair) renderFile(i int) (name, text string) {
	text = strings.ReplaceAll([]string{entryTemplate, helperTemplate}[i], "#", fmt.Sprint(p[i]))
	if p[i] < 0 {
		text += []string{"def (\n", "fail('broken')\n"}[-p[i]%2]
	}
	return []string{"a.star", "_lib.star"}[i], text
}

func (p versionPair) getExpectedResult() string {
	return fmt.Sprintf("[[%[1]d,%[1]d,%[1]d],[%[2]d,%[2]d,%[2]d],[%[1]d,%[1]d,%[1]d],[%[2]d,%[2]d,%[2]d]]", p[0], p[1])
}

// A soakTest runs one editor and eight callers concurrently against one watching host.
type soakTest struct {
	*fixture
	host           *starhost.Host
	versionsOnDisk versionPair
	mu             sync.RWMutex   // read-locked during each call
	validResults   map[string]int // maps the result of each valid versionPair to the number of its save
	callCount      atomic.Int64
	lastCallError  atomic.Pointer[error]
}

// sleepMidWrite simulates an editor that pauses during a save.
func sleepMidWrite() { time.Sleep(time.Duration(rand.IntN(3000)) * time.Microsecond) }

func (s *soakTest) writeBothFiles(dir string) {
	for i := range 2 {
		name, text := s.versionsOnDisk.renderFile(i)
		s.writeFile(filepath.Join(dir, name), text)
	}
}

func (s *soakTest) renameFile(from, to string) {
	s.requireNoError(os.Rename(s.getExtensionPath(from), s.getExtensionPath(to)))
}

func (s *soakTest) removeFile(name string) { s.requireNoError(os.RemoveAll(s.getExtensionPath(name))) }

func (s *soakTest) createSymlink(name, target string) {
	s.requireNoError(os.Symlink(target, s.getExtensionPath(name+".tmp")))
	s.renameFile(name+".tmp", name)
}

// listFileSaveStyles returns the functions that save a single file, keyed by style name.
func (s *soakTest) listFileSaveStyles() map[string]func(name, text string) {
	return map[string]func(name, text string){
		"in place":           s.writeFile,
		"rename over":        func(name, text string) { s.writeFile("new", text); s.renameFile("new", name) },
		"delete then create": func(name, text string) { s.removeFile(name); sleepMidWrite(); s.writeFile(name, text) },
		"backup then create": func(name, text string) {
			s.renameFile(name, name+"~")
			sleepMidWrite()
			s.writeFile(name, text)
			s.removeFile(name + "~")
		},
		"empty then fill": func(name, text string) { s.writeFile(name, ""); sleepMidWrite(); s.writeFile(name, text) },
		"link swapped": func(name, text string) {
			target := filepath.Join(s.root, ".vis", fmt.Sprint("target", s.versionsOnDisk))
			s.requireNoError(os.WriteFile(target, []byte(text), 0o666))
			s.createSymlink(name, target)
		},
		"slow writer": func(name, text string) {
			file, err := os.Create(s.getExtensionPath(name))
			s.requireNoError(err)
			for line := range strings.Lines(text) {
				_, err := file.WriteString(line)
				s.requireNoError(err)
				sleepMidWrite()
			}
			s.requireNoError(file.Close())
		},
	}
}

// listDirectorySaveStyles returns the functions that save both files together, keyed by style name.
func (s *soakTest) listDirectorySaveStyles() map[string]func() {
	return map[string]func(){
		"directory removed and restored": func() { s.removeFile(".."); sleepMidWrite(); s.writeBothFiles(".") },
		"directory swapped": func() {
			s.writeBothFiles("../new")
			s.renameFile(".", "../old")
			sleepMidWrite()
			s.renameFile("../new", ".")
			s.removeFile("../old")
		},
		"volume swapped": func() { // the update method of a Kubernetes ConfigMap volume
			data := fmt.Sprint("..", s.versionsOnDisk)
			if _, err := os.Lstat(s.getExtensionPath("..data")); err == nil && s.isSymlink("a.star") && s.isSymlink("_lib.star") {
				s.writeBothFiles(data)
				s.createSymlink("..data", data)
				return
			}
			s.writeBothFiles("../new/" + data)
			s.createSymlink("../new/..data", data)
			s.createSymlink("../new/a.star", "..data/a.star")
			s.createSymlink("../new/_lib.star", "..data/_lib.star")
			s.renameFile(".", "../old")
			s.renameFile("../new", ".")
			s.removeFile("../old")
		},
	}
}

func (s *soakTest) isSymlink(name string) bool {
	target, _ := os.Readlink(s.getExtensionPath(name))
	return target == "..data/"+name
}

// saveWithEventOverflow writes name while this process is stopped and its inotify queue is full, so the events are dropped.
func (s *soakTest) saveWithEventOverflow(name, text string) {
	s.writeFile("../next", text)
	overflowCommand := newLimitedCommand(s, time.Minute, "sh", "-c", `trap 'kill -CONT $PPID' EXIT; kill -STOP $PPID
		exec 3>.a 4>.b; n=$(($(cat /proc/sys/fs/inotify/max_queued_events) / 2 + 4096))
		while [ $((n -= 1)) -gt 0 ]; do echo >&3; echo >&4; done; mv ../next "$0"`, name)
	overflowCommand.Dir = s.getExtensionPath("")
	s.requireNoError(overflowCommand.Run())
}

// callAndVerify calls the versions tool and checks that the result is in validResults and not older than *lastSaveNumber.
func (s *soakTest) callAndVerify(lastSaveNumber *int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.callCount.Add(1)
	res, err := s.host.Call(s.Context(), "versions", nil)
	if err != nil {
		s.lastCallError.Store(&err)
	} else if saveNumber, ok := s.validResults[string(res.JSON())]; !ok || saveNumber < *lastSaveNumber {
		s.Errorf("got %s, which was never on disk or is older than save %d", res.JSON(), *lastSaveNumber)
	} else {
		*lastSaveNumber = saveNumber
	}
}

// waitForReload returns once the host has loaded the files on disk without a call to Reload.
func (s *soakTest) waitForReload() {
	s.Helper()
	for timeout := time.After(time.Minute); ; {
		changed := s.host.Changed()
		res, err := s.host.Call(s.Context(), "versions", nil)
		if broken := min(s.versionsOnDisk[0], s.versionsOnDisk[1]) < 0; err == nil && res.Stale == broken && (broken || string(res.JSON()) == s.versionsOnDisk.getExpectedResult()) {
			return
		}
		select {
		case <-changed:
		case <-timeout:
			s.Fatalf("got %s and %v, expected %v", res.JSON(), err, s.versionsOnDisk)
		}
	}
}

// saveNextVersion performs save number n with one of the save styles, and returns the style's name.
func (s *soakTest) saveNextVersion(n int, random *rand.Rand) string {
	fileStyles, directoryStyles := s.listFileSaveStyles(), s.listDirectorySaveStyles()
	styles := slices.Concat(slices.Sorted(maps.Keys(fileStyles)), slices.Sorted(maps.Keys(directoryStyles)))
	style, fileIndex := styles[random.IntN(len(styles))], random.IntN(2)
	if n%1000 == 50 {
		style, fileStyles["overflow"] = "overflow", s.saveWithEventOverflow
	}
	if directoryStyles[style] != nil {
		s.versionsOnDisk = versionPair{n, n}
	}
	if s.versionsOnDisk[fileIndex] = n; random.IntN(5) == 0 {
		s.versionsOnDisk[fileIndex] = -n
	}
	s.mu.Lock()
	if min(s.versionsOnDisk[0], s.versionsOnDisk[1]) >= 0 {
		s.validResults[s.versionsOnDisk.getExpectedResult()] = n
	}
	maps.DeleteFunc(s.validResults, func(_ string, saveNumber int) bool { return saveNumber < n-200 }) // bounds the test's own memory use
	s.mu.Unlock()
	if directoryStyles[style] != nil {
		directoryStyles[style]()
	} else {
		fileStyles[style](s.versionsOnDisk.renderFile(fileIndex))
	}
	return style
}

func runSoak(t *testing.T, saveCount int) {
	s := &soakTest{fixture: newFixture(t), validResults: map[string]int{versionPair{}.getExpectedResult(): 0}}
	s.writeBothFiles(".")
	s.host = s.newHost(starhost.Options{Watch: true})
	var (
		callers sync.WaitGroup
		done    atomic.Bool
	)
	defer callers.Wait()
	defer done.Store(true)
	for range 8 {
		callers.Go(func() {
			for lastSaveNumber := 0; !done.Load() && !t.Failed(); sleepMidWrite() {
				s.callAndVerify(&lastSaveNumber)
			}
		})
	}

	random, stallCount := rand.New(rand.NewPCG(1, 2)), 0
	var initialUsage resourceUsage
	for n := 1; n <= saveCount && !t.Failed(); n++ {
		startTime := time.Now()
		style := s.saveNextVersion(n, random)
		// Under CPU load a save can leave a file absent for 150 ms, which the host correctly treats as a deletion.
		if duration := time.Since(startTime); duration > 140*time.Millisecond && style != "overflow" && style != "slow writer" {
			s.restoreGoodVersion(n)
			stallCount++
		} else if random.IntN(2) == 0 || style == "overflow" || n == saveCount { // otherwise the next save overlaps this one
			s.waitForReload()
		}
		if err := s.lastCallError.Load(); err != nil {
			t.Fatalf("save %d, %s: a call failed: %v", n, style, *err)
		}
		if n == (saveCount+3)/4 {
			initialUsage = s.measureUsage()
		}
	}
	if t.Failed() {
		return
	}
	finalUsage := s.measureUsage()
	t.Logf("%d saves (%d stalled), %d calls; after a quarter: %+v; at the end: %+v", saveCount, stallCount, s.callCount.Load(), initialUsage, finalUsage)
	if finalUsage.goroutines > initialUsage.goroutines+8 || finalUsage.descriptors > initialUsage.descriptors+8 || finalUsage.heap > initialUsage.heap+1<<20 {
		t.Error("the use of resources grew")
	}
}

// restoreGoodVersion loads a valid version, and clears lastCallError.
func (s *soakTest) restoreGoodVersion(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeFile("..")
	s.versionsOnDisk = versionPair{n, n}
	s.validResults[s.versionsOnDisk.getExpectedResult()] = n
	s.writeBothFiles(".")
	s.requireNoError(s.host.Reload(s.Context()))
	s.lastCallError.Store(nil)
}

type resourceUsage struct{ goroutines, descriptors, heap int }

func (s *soakTest) measureUsage() resourceUsage {
	s.mu.Lock()
	defer s.mu.Unlock()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/proc/self/fd")
	return resourceUsage{runtime.NumGoroutine(), len(descriptors), int(memory.HeapAlloc)}
}

func TestReloadWithConcurrentCalls(t *testing.T) {
	if runInChildProcess(t, nil) {
		runSoak(t, selectByTestMode(150, 10_000))
	}
}

func TestReloadWithoutInotify(t *testing.T) {
	for _, limit := range []string{"max_inotify_instances", "max_inotify_watches"} {
		t.Run(limit, func(t *testing.T) {
			if !runInChildProcess(t, newUserNamespace(0)) {
				return
			}
			if err := os.WriteFile("/proc/sys/user/"+limit, []byte("0"), 0); err != nil { // the limit applies only to this user namespace
				t.Skip(err)
			}
			runSoak(t, selectByTestMode(2, 100))
		})
	}
}
