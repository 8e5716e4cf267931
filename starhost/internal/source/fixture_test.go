package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// interpretFile runs a file of a minimal test language in which, as in Starlark, most
// prefixes of a valid file are valid. Its statements are:
//
//	add WORD        add a word to the value
//	load("NAME")    run another file
//	pages           add the package's pages to the value
//	register        make this an extension, if it is the entry
//	hang            wait until cancelled
//
// Any other line is a syntax error, found before the file runs.
func interpretFile(ctx context.Context, files *Files, name string, depth int) (words []string, isRegistered bool, err error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, false, err
	}
	if depth > 8 || strings.Contains(string(data), "invalid") {
		return nil, false, fmt.Errorf("%s: syntax error", name)
	}
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		var lineWords []string
		switch {
		case strings.HasPrefix(line, "add "):
			lineWords = []string{line[4:]}
		case strings.HasPrefix(line, "load("):
			lineWords, _, err = interpretFile(ctx, files, path.Join(path.Dir(name), strings.Trim(line[4:], `(")`)), depth+1)
		case line == "pages":
			var pages []Page
			pages, err = files.ReadPages()
			for _, page := range pages {
				lineWords = append(lineWords, page.Name+":"+string(page.Data))
			}
		case line == "register":
			isRegistered = true
		case line == "hang":
			<-ctx.Done()
			err = ctx.Err()
		default:
			err = fmt.Errorf("%s: syntax error", name)
		}
		if err != nil {
			return nil, false, err
		}
		words = append(words, lineWords...)
	}
	return words, isRegistered, nil
}

func loadTestExtension(ctx context.Context, entry Entry, files *Files, cache []byte) (string, []byte, error) {
	if value, ok := strings.CutPrefix(string(cache), "cached "); ok {
		return value, nil, nil
	}
	words, isRegistered, err := interpretFile(ctx, files, entry.Name, 0)
	if err == nil && !isRegistered {
		err = fmt.Errorf("%s %w", entry.Name, ErrNotEntry)
	}
	value := strings.Join(words, "+")
	return value, []byte("cached " + value), err
}

// formatExtension returns the source of an extension whose value is word.
func formatExtension(word string) string { return "register\nadd " + word + "\n" }

// A dirFixture is a temporary extensions directory and data directory.
type dirFixture struct {
	t            testing.TB
	dir, dataDir string
}

func newFixture(t testing.TB, namesAndContents ...string) *dirFixture {
	tempDir := t.TempDir()
	fixture := &dirFixture{t: t, dir: filepath.Join(tempDir, "project", ".vis", "extensions"), dataDir: filepath.Join(tempDir, "home")}
	for i := 0; i < len(namesAndContents); i += 2 {
		fixture.writeFile(namesAndContents[i], namesAndContents[i+1])
	}
	return fixture
}

func (f *dirFixture) getPath(name string) string { return filepath.Join(f.dir, name) }

func (f *dirFixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *dirFixture) writeFile(name, contents string) {
	f.t.Helper()
	f.requireNoError(os.MkdirAll(filepath.Dir(f.getPath(name)), 0o755))
	f.requireNoError(os.WriteFile(f.getPath(name), []byte(contents), 0o644))
}

func (f *dirFixture) renamePath(oldName, newName string) {
	f.t.Helper()
	f.requireNoError(os.Rename(f.getPath(oldName), f.getPath(newName)))
}

func (f *dirFixture) removePath(name string) {
	f.t.Helper()
	f.requireNoError(os.RemoveAll(f.getPath(name)))
}

// replaceSymlink atomically creates or replaces the symlink name.
func (f *dirFixture) replaceSymlink(name, target string) {
	f.t.Helper()
	f.requireNoError(os.MkdirAll(filepath.Dir(f.getPath(name)), 0o755))
	if err := os.Symlink(target, f.getPath(name+"_tmp")); err != nil {
		f.t.Skip("no symbolic links:", err)
	}
	f.renamePath(name+"_tmp", name)
}

// backdateFiles sets the modification time of the named files and directories to one hour
// ago.
func (f *dirFixture) backdateFiles(names ...string) {
	f.t.Helper()
	modTime := time.Now().Add(-time.Hour)
	for _, name := range names {
		f.requireNoError(os.Chtimes(f.getPath(name), modTime, modTime))
	}
}

func (f *dirFixture) getBundlePath(name string) string {
	return datadir.New(f.dataDir).OpenBundles("", f.dir).GetPath(name)
}

// A recordingSet is a Set that records its loads, published lists and warnings.
type recordingSet struct {
	*Set[string]
	t           testing.TB
	loadCount   atomic.Int64 // the number of loads without a cache
	latestUnits atomic.Pointer[[]Unit[string]]

	mu             sync.Mutex
	publishedLists []string
	warnings       []string
	publishSignal  chan struct{}
}

type configOption func(*Config[string])

func disableStale(cfg *Config[string]) { cfg.NoStale = true }

func (f *dirFixture) newConfig() Config[string] {
	return Config[string]{
		Dirs:        []Dir{{Path: f.dir, Bundles: datadir.New(f.dataDir).OpenBundles("", f.dir)}},
		MaxFileSize: 1 << 16,
		Load:        loadTestExtension,
		Publish:     func([]Unit[string]) {},
	}
}

// newSet returns a recordingSet that has not scanned yet.
func (f *dirFixture) newSet(options ...configOption) *recordingSet {
	set := &recordingSet{t: f.t, publishSignal: make(chan struct{}, 1)}
	cfg := f.newConfig()
	cfg.Publish = func(units []Unit[string]) {
		set.mu.Lock()
		defer set.mu.Unlock()
		set.publishedLists = append(set.publishedLists, formatUnits(units))
	}
	cfg.ReportWarning = func(err error) {
		set.mu.Lock()
		defer set.mu.Unlock()
		set.warnings = append(set.warnings, err.Error())
	}
	for _, option := range options {
		option(&cfg)
	}
	load, publish := cfg.Load, cfg.Publish
	cfg.Load = func(ctx context.Context, entry Entry, files *Files, cache []byte) (string, []byte, error) {
		if cache == nil {
			set.loadCount.Add(1)
		}
		return load(ctx, entry, files, cache)
	}
	cfg.Publish = func(units []Unit[string]) {
		publish(units)
		set.latestUnits.Store(&units)
		select {
		case set.publishSignal <- struct{}{}:
		default:
		}
	}
	set.Set = New(cfg)
	f.t.Cleanup(set.Close)
	return set
}

// scanOnce simulates a short-lived process: it creates a set, scans, checks that the list
// equals expected, and closes the set.
func (f *dirFixture) scanOnce(expected string, options ...configOption) *recordingSet {
	f.t.Helper()
	set := f.newSet(options...)
	defer set.Close()
	set.expectScan(expected)
	return set
}

// startWatching returns a watching set with a poll interval of one hour, so that it detects
// later changes only through file events.
func (f *dirFixture) startWatching(expected string, options ...configOption) *recordingSet {
	f.t.Helper()
	set := f.newSet(options...)
	set.pollInterval = time.Hour
	set.expectScan(expected)
	set.StartWatcher()
	return set
}

func (s *recordingSet) expectScan(expected string) {
	s.t.Helper()
	if err := s.ScanDirectories(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	if actual := formatUnits(s.getUnits()); actual != expected {
		s.t.Fatalf("got %q, expected %q (%v)", actual, expected, s.joinErrors())
	}
}

func (s *recordingSet) getUnits() []Unit[string] {
	if units := s.latestUnits.Load(); units != nil {
		return *units
	}
	return nil
}

func (s *recordingSet) joinErrors() (err error) {
	for _, unit := range s.getUnits() {
		err = errors.Join(err, unit.Err)
	}
	return err
}

func (s *recordingSet) waitForList(expected string) {
	s.t.Helper()
	s.waitUntil(expected, func(units []Unit[string]) bool { return formatUnits(units) == expected })
}

func (s *recordingSet) waitUntil(description string, condition func([]Unit[string]) bool) {
	s.t.Helper()
	timeout := time.After(20 * time.Second)
	for s.latestUnits.Load() == nil || !condition(s.getUnits()) {
		select {
		case <-s.publishSignal:
		case <-timeout:
			s.t.Fatalf("got %.200q, expected %q (%v)", formatUnits(s.getUnits()), description, s.joinErrors())
		}
	}
}

// expectPublished checks that the sequence of all published lists equals expected.
func (s *recordingSet) expectPublished(expected ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if actual, expected := strings.Join(s.publishedLists, " | "), strings.Join(expected, " | "); actual != expected {
		s.t.Fatalf("published %q, expected %q", actual, expected)
	}
}

// expectWarnings checks that there is exactly one warning for each substring in expected, in
// order.
func (s *recordingSet) expectWarnings(expected ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	ok := len(s.warnings) == len(expected)
	for i := 0; ok && i < len(expected); i++ {
		ok = strings.Contains(s.warnings[i], expected[i])
	}
	if !ok {
		s.t.Fatalf("got warnings %q, expected %q", s.warnings, expected)
	}
}

func (s *recordingSet) expectError(expected string) {
	s.t.Helper()
	if err := s.joinErrors(); err == nil || !strings.Contains(err.Error(), expected) {
		s.t.Fatalf("got error %v, expected one with %q", err, expected)
	}
}

func (s *recordingSet) expectLoadCount(expected int64) {
	s.t.Helper()
	if actual := s.loadCount.Load(); actual != expected {
		s.t.Fatalf("got %d loads from source, expected %d", actual, expected)
	}
}

// formatUnits formats a loaded unit as "a=1", a stale one as "a=1!", and a failed one as
// "a!".
func formatUnits(units []Unit[string]) string {
	var words []string
	for _, unit := range units {
		word := unit.GetStem()
		if unit.IsLoaded {
			word += "=" + unit.Value
		}
		if unit.Err != nil {
			word += "!"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
