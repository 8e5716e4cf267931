package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestEntryDiscovery(t *testing.T) {
	fixture := newFixture(t, "b.star", formatExtension("b"), "a/extension.star", formatExtension("a"), "dir.star/extension.star", formatExtension("d"))
	for _, name := range []string{
		"_private.star", ".hidden.star", "b_test.star", "b.star~", "#b.star#", "b.star.swp", "4913",
		"_pkg/extension.star", ".git/extension.star", "a/other.star", "a/deep/extension.star",
		"nothing.star/notes.txt", "odd/extension.star/notes.txt",
	} {
		fixture.writeFile(name, formatExtension("wrong"))
	}
	set := fixture.scanOnce("a=a b=b dir.star=d")
	set.expectWarnings()
	if actual, expected := set.getUnits()[0].Entry, (Entry{Name: "a/extension.star", Path: fixture.getPath("a/extension.star")}); actual != expected {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func TestUnitsAreOrderedByDir(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("disk"))
	embedded := fstest.MapFS{
		"z.star":             {Data: []byte("register\nload(\"lib.star\")\n")},
		"lib.star":           {Data: []byte("add lib\n")},
		"pkg/extension.star": {Data: []byte("register\npages\n")},
		"pkg/docs/x.md":      {Data: []byte("x")},
	}
	set := fixture.newSet(func(cfg *Config[string]) {
		cfg.Dirs = []Dir{{Path: "/embedded", FS: embedded}, {Path: fixture.getPath("absent")}, cfg.Dirs[0]}
	})
	set.expectScan("pkg=docs/x.md:x z=lib a=disk")
	delete(embedded, "pkg/docs/x.md")
	delete(embedded, "lib.star")
	set.expectScan("pkg= z=lib! a=disk")
	set.expectWarnings()
}

func TestEmptyListIsPublishedOnceWithoutWrites(t *testing.T) {
	fixture := newFixture(t)
	set := fixture.newSet()
	set.expectScan("")
	set.expectScan("")
	if len(set.publishedLists) != 1 {
		t.Errorf("got %d lists, expected 1", len(set.publishedLists))
	}
	if _, err := os.Stat(fixture.dataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data directory was created: %v", err)
	}
}

func TestOnlyChangedBytesReload(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"_lib.star\")\n", "_lib.star", "add 1\n", "b.star", formatExtension("b"), "c.star", "invalid")
	fixture.backdateFiles("_lib.star")
	originalInfo, err := os.Stat(fixture.getPath("_lib.star"))
	fixture.requireNoError(err)
	set := fixture.newSet()
	set.expectScan("a=1 b=b c!")
	initialUnits := set.getUnits()

	fixture.writeFile("b.star", formatExtension("b"))
	fixture.writeFile("c.star", "invalid")
	set.expectScan("a=1 b=b c!")
	set.expectLoadCount(3)

	fixture.writeFile("_lib.star", "add 2\n")
	fixture.requireNoError(os.Chtimes(fixture.getPath("_lib.star"), originalInfo.ModTime(), originalInfo.ModTime()))
	set.expectScan("a=2 b=b c!")
	set.expectLoadCount(4)
	set.expectPublished("a=1 b=b c!", "a=2 b=b c!")
	if updatedUnits := set.getUnits(); updatedUnits[0].Version == initialUnits[0].Version || updatedUnits[1].Version != initialUnits[1].Version {
		t.Errorf("got versions %v after %v, expected only the first to change", updatedUnits, initialUnits)
	}
}

func TestInvalidSaveIsStaleUntilFixed(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet()
	set.expectScan("a=1")
	for _, text := range []string{formatExtension("2") + "invalid", "add no-register\n", "", "register\nload(\"_new.star\")\n"} {
		fixture.writeFile("a.star", text)
		fixture.backdateFiles("a.star", ".")
		set.expectScan("a=1!")
	}
	if !errors.Is(set.joinErrors(), fs.ErrNotExist) {
		t.Errorf("got %v, expected a missing file", set.joinErrors())
	}
	fixture.writeFile("_new.star", "add 3\n")
	set.expectScan("a=3")
}

func TestHelperDetection(t *testing.T) {
	const loadsLib = "register\nload(\"lib.star\")\n"
	tests := []struct {
		name     string
		files    []string
		expected string
	}{
		{"loaded", []string{"a.star", loadsLib, "lib.star", "add 1"}, "a=1"},
		{"by a package", []string{"p/extension.star", "register\nload(\"../lib.star\")", "lib.star", "add 1"}, "p=1"},
		{"broken", []string{"a.star", loadsLib, "lib.star", "invalid"}, "a!"},
		{"loader broken", []string{"a.star", "\uFEFFload(\r\n  # why\r\n  'lib.star', invalid", "lib.star", "add 1"}, "a!"},
		{"through a broken one", []string{"a.star", "invalid\n" + loadsLib, "lib.star", "invalid\nload(\"z.star\")", "z.star", "add 1"}, "a!"},
		{"only in a comment", []string{"a.star", "invalid\n# load(\"lib.star\")", "lib.star", "add 1"}, "a! lib!"},
		{"not loaded", []string{"a.star", formatExtension("a"), "lib.star", "add 1"}, "a=a lib!"},
		{"an extension too", []string{"a.star", loadsLib, "lib.star", formatExtension("1")}, "a=1 lib=1"},
		{"only by each other", []string{"a.star", loadsLib, "lib.star", "load(\"a.star\")"}, "a! lib!"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			fixture := newFixture(t, test.files...)
			fixture.scanOnce(test.expected)
			fixture.scanOnce(test.expected).expectWarnings()
		})
	}
}

func TestHelperOfLastGoodVersionIsNotListed(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"lib.star\")\n", "lib.star", "add 1")
	fixture.scanOnce("a=1")
	fixture.writeFile("a.star", "invalid")
	fixture.scanOnce("a=1!")
	fixture.scanOnce("a!", disableStale)
	fixture.writeFile("a.star", formatExtension("2"))
	if err := fixture.scanOnce("a=2 lib!").joinErrors(); !errors.Is(err, ErrNotEntry) || !strings.Contains(err.Error(), "lib.star") {
		t.Errorf("got %v, expected the loader's own error", err)
	}
}

func TestExtensionRewrittenAsHelperLosesBundle(t *testing.T) {
	fixture := newFixture(t, "lib.star", formatExtension("old"))
	set := fixture.newSet()
	set.expectScan("lib=old")
	fixture.writeFile("a.star", "register\nload(\"lib.star\")\n")
	fixture.writeFile("lib.star", "add 1")
	set.expectScan("a=1")
	fixture.writeFile("lib.star", "invalid")
	set.expectScan("a=1!")
	fixture.scanOnce("a=1!")
}

func TestPageDiscovery(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", "register\npages\n", "single.star", "register\npages\n", "docs/no.md", "no",
		"p/docs/a.md", "A", "p/docs/a.txt", "no", "p/docs/.#a.md", "no", "p/docs/sub.md/b.md", "no",
		"p/skills/s/SKILL.md", "S", "p/skills/s/more.md", "no", "p/skills/README.md", "no")
	set := fixture.newSet()
	set.expectScan("p=docs/a.md:A+skills/s/SKILL.md:S single=")
	fixture.removePath("p/docs/a.md")
	fixture.writeFile("p/skills/t/SKILL.md", "T")
	set.expectScan("p=skills/s/SKILL.md:S+skills/t/SKILL.md:T single=")
	fixture.scanOnce("p=skills/s/SKILL.md:S+skills/t/SKILL.md:T single=").expectLoadCount(0)
}

func TestReadPagesSelectsDocsAndSkills(t *testing.T) {
	fsys := fstest.MapFS{"docs/a.md": {Data: []byte("A")}, "skills/s/SKILL.md": {Data: []byte("S")}}
	for _, ignored := range []string{"docs/a.txt", "docs/.#a.md", "docs/sub.md/b.md", "skills/README.md", "skills/empty/notes.md"} {
		fsys[ignored] = &fstest.MapFile{}
	}
	expected := []Page{{Name: "docs/a.md", Data: []byte("A")}, {Name: "skills/s/SKILL.md", Data: []byte("S")}}
	if actual, err := ReadPages(fsys); err != nil || !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %q, %v, expected %q", actual, err, expected)
	}
	if actual, err := ReadPages(fstest.MapFS{}); err != nil || actual != nil {
		t.Errorf("got %q, %v from an empty package, expected no pages", actual, err)
	}
}

func TestReadRejectsPathsOutsideDir(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("a"), "../secret.star", "add secret")
	fixture.scanOnce("a=a", func(cfg *Config[string]) {
		cfg.Load = func(ctx context.Context, entry Entry, files *Files, cache []byte) (string, []byte, error) {
			for _, name := range []string{"../secret.star", "x/../../secret.star", fixture.getPath("../secret.star"), "a\x00"} {
				if _, err := files.ReadFile(name); err == nil || !strings.Contains(err.Error(), "inside the extensions directory") {
					t.Errorf("Read(%q): got %v, expected an error for a path outside the directory", name, err)
				}
			}
			return loadTestExtension(ctx, entry, files, cache)
		}
	})
}

func TestOversizedFileIsRejected(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1")
	fixture.requireNoError(os.Truncate(fixture.getPath("a.star"), 1<<30))
	fixture.scanOnce("a=1!").expectError("a.star: file is too large: got 1073741824 bytes, expected at most 65536")
}

func TestSymlinkedEntries(t *testing.T) {
	fixture := newFixture(t, "../dotfiles/a.star", formatExtension("a"), "../dotfiles/p/extension.star", formatExtension("p"))
	fixture.replaceSymlink("a.star", "../dotfiles/a.star")
	fixture.replaceSymlink("p", fixture.getPath("../dotfiles/p"))
	fixture.replaceSymlink("loop.star", "loop.star")
	fixture.replaceSymlink("nowhere", "../absent")
	fixture.replaceSymlink(".#a.star", "user@host.1234")
	fixture.scanOnce("a=a loop! nowhere! p=p").expectWarnings()
	fixture.removePath("../dotfiles/a.star")
	fixture.scanOnce("a=a! loop! nowhere! p=p").expectError("a.star is a link to a file that does not exist")
}

// runDuringLoad calls action during the first load without a cache, after the entry has been
// read.
func runDuringLoad(action func()) configOption {
	return func(cfg *Config[string]) {
		cfg.Load = func(ctx context.Context, entry Entry, files *Files, cache []byte) (string, []byte, error) {
			if cache == nil && action != nil {
				pendingAction := action
				action = nil
				pendingAction()
			}
			return loadTestExtension(ctx, entry, files, cache)
		}
	}
}

func TestChangeDuringLoadRestartsLoad(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1")+"load(\"_lib.star\")\n", "_lib.star", "add 1")
	fixture.scanOnce("a=2+2", runDuringLoad(func() {
		fixture.writeFile("a.star", formatExtension("2")+"load(\"_lib.star\")\n")
		fixture.writeFile("_lib.star", "add 2")
	})).expectPublished("a=2+2")
}

func TestTimeoutIsRetriedByScan(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	loadErr := fmt.Errorf("too slow: %w", context.DeadlineExceeded)
	set := fixture.newSet(func(cfg *Config[string]) {
		cfg.Load = func(context.Context, Entry, *Files, []byte) (string, []byte, error) { return "1", nil, loadErr }
	})
	set.expectScan("a!")
	loadErr = nil
	set.expectScan("a=1")
}

func TestCancelledScanPublishesNoError(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	ctx, cancel := context.WithCancel(t.Context())
	set := fixture.newSet(func(cfg *Config[string]) {
		cfg.Load = func(ctx context.Context, _ Entry, _ *Files, _ []byte) (string, []byte, error) {
			cancel()
			return "1", nil, ctx.Err()
		}
	})
	if err := set.ScanDirectories(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, expected context.Canceled", err)
	}
	set.expectScan("a=1")
	set.expectPublished("a=1")
}

func TestCloseCancelsALoad(t *testing.T) {
	fixture := newFixture(t, "a.star", "hang")
	loading, scanned := make(chan struct{}), make(chan error)
	set := fixture.newSet(runDuringLoad(func() { close(loading) }))
	go func() { scanned <- set.ScanDirectories(t.Context()) }()
	<-loading
	set.Close()
	if err := errors.Join(<-scanned, set.ScanDirectories(t.Context())); !errors.Is(err, errClosed) {
		t.Errorf("got %v, expected %v", err, errClosed)
	}
	set.StartWatcher()
	set.expectPublished()
}

func TestDebounceEndsWithFutureModTime(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("a"), "b.star", formatExtension("b"))
	fixture.scanOnce("a=a b=b")
	fixture.removePath("a.star")
	fixture.writeFile("b.star", "")
	futureTime := time.Now().Add(time.Hour)
	fixture.requireNoError(errors.Join(os.Chtimes(fixture.dir, futureTime, futureTime), os.Chtimes(fixture.getPath("b.star"), futureTime, futureTime)))
	if err := fixture.scanOnce("b=b!").joinErrors(); !errors.Is(err, ErrNotEntry) {
		t.Errorf("got %v, expected ErrNotEntry for the empty file", err)
	}
}

// caseInsensitiveFS is a file system that finds lower-case names regardless of the case of
// the request.
type caseInsensitiveFS struct{ files fstest.MapFS }

func (c caseInsensitiveFS) Open(name string) (fs.File, error) {
	if _, ok := c.files[name]; !ok {
		name = strings.ToLower(name)
	}
	return c.files.Open(name)
}

func TestRenameThatOnlyChangesCase(t *testing.T) {
	fixture := newFixture(t)
	files := fstest.MapFS{"A.star": {Data: []byte(formatExtension("1"))}}
	useCaseInsensitiveFS := func(cfg *Config[string]) { cfg.Dirs[0].FS = caseInsensitiveFS{files} }
	set := fixture.newSet(useCaseInsensitiveFS)
	set.expectScan("A=1")
	files["a.star"] = files["A.star"]
	delete(files, "A.star")
	set.expectScan("a=1")
	fixture.scanOnce("a=1", useCaseInsensitiveFS)
}

func TestHelperBecomesAnExtension(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"lib.star\")\n", "lib.star", "add 1")
	fixture.scanOnce("a=1")
	fixture.writeFile("lib.star", formatExtension("2"))
	fixture.scanOnce("a=2 lib=2")
	fixture.writeFile("lib.star", "invalid")
	fixture.scanOnce("a=2! lib=2!")
}
