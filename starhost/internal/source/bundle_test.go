package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

// snapshotDir returns the path, modification time and content of each file under dir.
func snapshotDir(t *testing.T, dir string) string {
	var listing strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			data, _ := os.ReadFile(path)
			listing.WriteString(path + info.ModTime().String() + string(data))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return listing.String()
}

func TestLastGoodVersionPersistsAcrossProcesses(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"_lib.star\")\n", "_lib.star", "add 1")
	fixture.scanOnce("a=1")
	fixture.writeFile("_lib.star", "invalid")
	fixture.scanOnce("a=1!").expectError("_lib.star: syntax error")
	fixture.scanOnce("a!", disableStale)
	fixture.scanOnce("a!", func(cfg *Config[string]) { cfg.Dirs[0].Bundles = nil })

	fixture.writeFile("_lib.star", "add 2")
	strict := fixture.newSet(disableStale)
	strict.expectScan("a=2")
	fixture.writeFile("_lib.star", "invalid")
	strict.expectScan("a!")
	fixture.scanOnce("a=2!")
}

func TestUnchangedFilesSkipLoadAndWrite(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"lib.star\")\n", "lib.star", "add a", "p/extension.star", formatExtension("p"))
	fixture.scanOnce("a=a p=p").expectLoadCount(3)
	before := snapshotDir(t, fixture.dataDir)
	fixture.scanOnce("a=a p=p").expectLoadCount(0)
	if snapshotDir(t, fixture.dataDir) != before {
		t.Error("the data directory changed")
	}
}

func TestDirWithoutBundlesWritesNothing(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1", func(cfg *Config[string]) { cfg.Dirs[0].Bundles = nil })
	if _, err := os.Stat(fixture.dataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data directory was created: %v", err)
	}
}

func TestLazyLoadReadsItsOwnVersion(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", formatExtension("1")+"pages\n", "p/docs/a.md", "A")
	fixture.scanOnce("p=1+docs/a.md:A")
	var retainedFiles *Files
	fixture.scanOnce("p=lazy", func(cfg *Config[string]) {
		cfg.Load = func(_ context.Context, _ Entry, files *Files, _ []byte) (string, []byte, error) {
			retainedFiles = files
			return "lazy", nil, nil
		}
	})
	fixture.removePath("p")
	fixture.writeFile("other.star", "")
	if value, _, err := loadTestExtension(t.Context(), Entry{Name: "p/extension.star"}, retainedFiles, nil); value != "1+docs/a.md:A" || err != nil {
		t.Errorf("got %q, %v, expected the bundle's files", value, err)
	}
	if _, err := retainedFiles.ReadFile("other.star"); !errors.Is(err, errNotInVersion) {
		t.Errorf("got %v, expected %v", err, errNotInVersion)
	}
}

func TestNewCacheIsStored(t *testing.T) {
	replaceCache := func(value string) configOption {
		return func(cfg *Config[string]) {
			cfg.Load = func(ctx context.Context, entry Entry, files *Files, _ []byte) (string, []byte, error) {
				actual, _, err := loadTestExtension(ctx, entry, files, nil)
				return actual, []byte("cached " + value), err
			}
		}
	}
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1")
	fixture.scanOnce("a=1", replaceCache("x"))
	fixture.scanOnce("a=x")
	fixture.writeFile("a.star", "invalid")
	fixture.scanOnce("a=1!", replaceCache("y"))
	fixture.scanOnce("a=y!")
}

func TestBundleThatNoLongerLoadsIsReported(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1")
	fixture.writeFile("a.star", "invalid")
	fixture.scanOnce("a!", func(cfg *Config[string]) {
		cfg.Load = func(context.Context, Entry, *Files, []byte) (string, []byte, error) {
			return "", nil, errors.New("refused")
		}
	}).expectWarnings("ignoring the last good version of " + fixture.getPath("a.star") + ": refused")
}

func TestDeletingEntryRemovesBundle(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"), "p/extension.star", formatExtension("1"))
	fixture.scanOnce("a=1 p=1")
	fixture.removePath(".")
	fixture.scanOnce("")
	fixture.writeFile("a.star", "invalid")
	fixture.writeFile("p/extension.star", "invalid")
	fixture.scanOnce("a! p!")
}

// A process that starts in the middle of a save waits until the save is complete.
func TestScanWaitsForSaveInProgress(t *testing.T) {
	for style, beginSave := range map[string]func(*dirFixture){
		"deleted":        func(fixture *dirFixture) { fixture.removePath("guard.star") },
		"emptied":        func(fixture *dirFixture) { fixture.writeFile("guard.star", "") },
		"parent deleted": func(fixture *dirFixture) { fixture.removePath("..") },
	} {
		t.Run(style, func(t *testing.T) {
			fixture := newFixture(t, "guard.star", formatExtension("1"))
			fixture.scanOnce("guard=1")
			beginSave(fixture)
			saved := make(chan struct{})
			time.AfterFunc(stableDuration/10, func() {
				defer close(saved)
				fixture.writeFile("guard.star", formatExtension("2"))
			})
			fixture.scanOnce("guard=2")
			<-saved
		})
	}
}

func TestSlowProcessKeepsNewerBundle(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("old"))
	fixture.scanOnce("a=old", runDuringLoad(func() {
		fixture.writeFile("a.star", formatExtension("new"))
		fixture.scanOnce("a=new")
		fixture.writeFile("a.star", "invalid")
	}), ignoreCancellation)
	fixture.scanOnce("a=new!")
}

func TestSlowProcessStoresLastGoodVersion(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1")
	fixture.writeFile("a.star", formatExtension("2"))
	fixture.scanOnce("a=2", runDuringLoad(func() { fixture.writeFile("a.star", "invalid") }), ignoreCancellation)
	fixture.scanOnce("a=2!")
}

func TestSlowProcessStoresNoDeletedEntry(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	fixture.scanOnce("a=1", runDuringLoad(func() { fixture.removePath("a.star") }), ignoreCancellation)
	fixture.writeFile("a.star", "invalid")
	fixture.scanOnce("a!")
}

func ignoreCancellation(cfg *Config[string]) {
	load := cfg.Load
	cfg.Load = func(ctx context.Context, entry Entry, files *Files, cache []byte) (string, []byte, error) {
		return load(context.WithoutCancel(ctx), entry, files, cache)
	}
}

func TestFallbackUsesBundleFromAnotherProcess(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet()
	set.expectScan("a=1")
	fixture.writeFile("a.star", formatExtension("2"))
	fixture.scanOnce("a=2")
	fixture.writeFile("a.star", "invalid")
	set.expectScan("a=2!")
}

func TestBundleIsStoredBeforePublish(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.startWatching("a=1", func(cfg *Config[string]) {
		cfg.Publish = func(units []Unit[string]) {
			if data, _ := os.ReadFile(fixture.getBundlePath("a.file")); !strings.Contains(string(data), formatExtension(units[0].Value)) {
				t.Errorf("published %s with the bundle %q", formatUnits(units), data)
			}
		}
	})
	fixture.writeFile("a.star", formatExtension("2"))
	set.waitForList("a=2")
}

func TestCorruptBundleIsReportedAndIgnored(t *testing.T) {
	for name, corruptData := range map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"truncated": func(data []byte) []byte { return data[:len(data)-9] },
		"altered":   func(data []byte) []byte { return []byte(strings.ReplaceAll(string(data), "good", "evil")) },
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newFixture(t, "a.star", formatExtension("good"))
			fixture.scanOnce("a=good")
			data, err := os.ReadFile(fixture.getBundlePath("a.file"))
			fixture.requireNoError(errors.Join(err, os.WriteFile(fixture.getBundlePath("a.file"), corruptData(data), 0o600)))

			fixture.writeFile("a.star", "invalid")
			fixture.scanOnce("a!").expectWarnings(fixture.getBundlePath("a.file") + " is corrupt")
			fixture.writeFile("a.star", formatExtension("good"))
			fixture.scanOnce("a=good").expectWarnings("is corrupt")
			fixture.scanOnce("a=good").expectWarnings()
		})
	}
}

func TestNewerDataDirIsNotModified(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"), "b.star", formatExtension("1"), "c.star", formatExtension("1"))
	fixture.scanOnce("a=1 b=1 c=1")
	fixture.requireNoError(os.WriteFile(filepath.Join(fixture.dataDir, "format"), []byte("2\n"), 0o600))
	before := snapshotDir(t, fixture.dataDir)
	fixture.writeFile("a.star", formatExtension("2"))
	fixture.writeFile("b.star", "invalid")
	fixture.removePath("c.star")
	fixture.scanOnce("a=2 b!").expectWarnings(datadir.ErrNewerFormat.Error())
	if snapshotDir(t, fixture.dataDir) != before {
		t.Error("the data directory changed")
	}
}

func TestFailedBundleWriteIsRetried(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"), "b.star", formatExtension("1"))
	tempFilePath := fixture.getBundlePath(".new")
	fixture.requireNoError(os.MkdirAll(filepath.Join(tempFilePath, "full"), 0o700))
	set := fixture.newSet()
	set.expectScan("a=1 b=1")
	set.expectScan("a=1 b=1")
	set.expectWarnings("last good versions are not being stored")

	fixture.requireNoError(os.RemoveAll(tempFilePath))
	set.expectScan("a=1 b=1")
	fixture.writeFile("a.star", "invalid")
	fixture.scanOnce("a=1! b=1")
	fixture.writeFile("a.star", formatExtension("1"))

	fixture.requireNoError(os.RemoveAll(fixture.dataDir))
	set.expectScan("a=1 b=1")
	fixture.writeFile("b.star", "invalid")
	fixture.scanOnce("a=1 b=1!")
	set.expectPublished("a=1 b=1")
}

// formatOneBundle is a bundle encoded in format 1, which all future versions must be able to
// read.
const formatOneBundle = "starhost bundle 1\n" +
	"\x08\x18\x00\x00\x00\x00\x00\x00\x00" + "\x00" +
	"\x09_new.star\x07missing\x00" +
	"\x02p/\x04data\x09docs/a.md" +
	"\x0bp/docs/a.md\x04data\x01A" +
	"\x10p/extension.star\x04data\x0fregister\npages\n" +
	"\x8d\x32\x9a\xb6"

func TestFormatOneBundleRoundTrips(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", "invalid")
	fixture.requireNoError(os.MkdirAll(fixture.getBundlePath(""), 0o700))
	fixture.requireNoError(os.WriteFile(fixture.getBundlePath("p.pkg"), []byte(formatOneBundle), 0o600))
	fixture.scanOnce("p=docs/a.md:A!").expectWarnings()
	if b, err := decodeBundle([]byte(formatOneBundle)); err != nil || string(b.encodeToBytes()) != formatOneBundle {
		t.Errorf("the bundle does not round-trip: %v", err)
	}
}

func FuzzBundle(f *testing.F) {
	f.Add([]byte(formatOneBundle[len(bundleHeader) : len(formatOneBundle)-4]))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, body []byte) {
		b, err := decodeBundle(appendChecksum(append([]byte(bundleHeader), body...)))
		if err != nil {
			return
		}
		decoded, err := decodeBundle(b.encodeToBytes())
		if err != nil || !decoded.files.isEqual(b.files) || string(decoded.cache) != string(b.cache) || !decoded.readAt.Equal(b.readAt) {
			t.Errorf("got %+v, %v, expected %+v", decoded, err, b)
		}
	})
}
