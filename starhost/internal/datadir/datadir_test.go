package datadir_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	requireNoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func newDataDir(t testing.TB) *datadir.DataDir {
	return datadir.New(filepath.Join(t.TempDir(), "new", "home"))
}

// walkDataDir calls visit for every file and directory in dataDir.
func walkDataDir(t *testing.T, dataDir *datadir.DataDir, visit func(path string, info fs.FileInfo)) {
	t.Helper()
	requireNoError(t, filepath.Walk(dataDir.GetPath(), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			visit(path, info)
		}
		return err
	}))
}

func snapshotDataDir(t *testing.T, dataDir *datadir.DataDir) (snapshot string) {
	walkDataDir(t, dataDir, func(path string, info fs.FileInfo) { snapshot += fmt.Sprintln(path, info.Size(), info.ModTime()) })
	return snapshot
}

func discardValue[T any](_ T, err error) error { return err }

// replaceWith returns a transform for a conversation that ignores the old record.
func replaceWith(data []byte) func([]byte) []byte { return func([]byte) []byte { return data } }

func allowWrite() bool { return true }

// runAllWrites runs each write operation once, and returns the errors by operation name.
func runAllWrites(t *testing.T, dataDir *datadir.DataDir, root string) map[string]error {
	log := dataDir.OpenLog(root)
	defer log.Close()
	return map[string]error{
		"Check":        dataDir.CheckWritable(),
		"Trust":        dataDir.TrustProject(root),
		"StateDir":     discardValue(dataDir.EnsureStateDir(root)),
		"Key":          discardValue(dataDir.EnsureSecretKey()),
		"Log":          discardValue(log.Write([]byte("line\n"))),
		"Conversation": dataDir.OpenConversation(root, "id").UpdateRecord(replaceWith([]byte("record"))),
		"Bundles":      dataDir.OpenBundles(root, root).WriteBundle(t.Context(), "a", []byte("bundle"), allowWrite),
	}
}

// runAllReads runs each operation that needs no write access, and returns the errors by
// operation name.
func runAllReads(dataDir *datadir.DataDir, root string) map[string]error {
	return map[string]error{
		"Trusted": discardValue(dataDir.IsTrusted(root)),
		"Untrust": dataDir.UntrustProject(root + "-other"),
		"Tail":    discardValue(dataDir.OpenLog(root).ReadTail(1)),
		"Read":    discardValue(dataDir.OpenConversation(root, "id").ReadRecord()),
		"Names":   discardValue(dataDir.OpenBundles(root, root).ListNames()),
	}
}

func expectErrors(t *testing.T, errs map[string]error, expected string) {
	t.Helper()
	for name, err := range errs {
		if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", name, err, expected)
		}
	}
}

func TestDefaultPathFromEnvironment(t *testing.T) {
	tempDir := t.TempDir()
	env := map[string]string{}
	getenv := func(name string) string { return env[name] }
	if dir, err := datadir.GetDefaultPath(getenv); err == nil || !strings.Contains(err.Error(), "STARHOST_HOME") {
		t.Errorf("got %q, %v, expected an error that names the variable", dir, err)
	}
	env["HOME"], env["USERPROFILE"] = tempDir, tempDir
	if dir, _ := datadir.GetDefaultPath(getenv); dir != filepath.Join(tempDir, ".starhost") {
		t.Errorf("got %q, expected .starhost in %s", dir, tempDir)
	}
	env["STARHOST_HOME"] = filepath.Join(tempDir, "data")
	if dir, _ := datadir.GetDefaultPath(getenv); dir != env["STARHOST_HOME"] {
		t.Errorf("got %q, expected %q", dir, env["STARHOST_HOME"])
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	tempDir := t.TempDir()
	dataDir := datadir.New(filepath.Join(tempDir, "home"))
	expectErrors(t, runAllReads(dataDir, t.TempDir()), "")
	requireNoError(t, errors.Join(dataDir.CheckWritable(), dataDir.OpenLog(tempDir).Close()))
	if entries, _ := os.ReadDir(tempDir); len(entries) > 0 {
		t.Errorf("got entries %v, expected an empty directory", entries)
	}
}

func TestFileModesAreOwnerOnly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	dataDir := newDataDir(t)
	expectErrors(t, runAllWrites(t, dataDir, t.TempDir()), "")
	walkDataDir(t, dataDir, func(path string, info fs.FileInfo) {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	})
}

func TestUnknownFormatIsNotModified(t *testing.T) {
	for format, expected := range map[string]string{"2\r\n": "has format 2, expected at most 1", "one": "format is corrupt"} {
		dataDir, root := newDataDir(t), t.TempDir()
		expectErrors(t, runAllWrites(t, dataDir, root), "")
		writeFile(t, filepath.Join(dataDir.GetPath(), "format"), format)
		before := snapshotDataDir(t, dataDir)
		expectErrors(t, runAllWrites(t, dataDir, root), expected)
		expectErrors(t, runAllReads(dataDir, root), expected)
		if after := snapshotDataDir(t, dataDir); after != before {
			t.Errorf("got\n%sexpected\n%s", after, before)
		}
	}
}

// The file names in format 1 must never change, or stored data would be lost.
func TestFormatOneFileNames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("absolute paths have a different syntax")
	}
	dataDir := newDataDir(t)
	expectErrors(t, runAllWrites(t, dataDir, "/no/such/my project"), "")
	requireNoError(t, discardValue(dataDir.EnsureStateDir("")))
	const key = "my_project-0b384099ee150521b2ccca24cabadc76"
	for _, name := range []string{
		"format", "key", "state", "trust/" + key, "bundles/" + key + "/a", "projects/" + key + "/state",
		"projects/" + key + "/log", "projects/" + key + "/conversations/a56145270ce6b3bebd1dd012b7394867",
	} {
		requireNoError(t, discardValue(os.Stat(filepath.Join(dataDir.GetPath(), name))))
	}
}

func TestKeyIsGeneratedOnce(t *testing.T) {
	dir := newDataDir(t).GetPath()
	keys := make([][]byte, 16)
	var wg sync.WaitGroup
	for i := range keys {
		wg.Go(func() {
			var err error
			if keys[i], err = datadir.New(dir).EnsureSecretKey(); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	other, err := newDataDir(t).EnsureSecretKey()
	requireNoError(t, err)
	if keys = slices.CompactFunc(keys, bytes.Equal); len(keys) != 1 || len(keys[0]) != 32 || bytes.Equal(keys[0], other) {
		t.Errorf("got %x, expected one key of 32 bytes that differs from %x", keys, other)
	}

	writeFile(t, filepath.Join(dir, "key"), "short")
	expectErrors(t, map[string]error{"Key": discardValue(datadir.New(dir).EnsureSecretKey())}, "got 5 bytes, expected 32")
}

func TestConversationRoundTrip(t *testing.T) {
	dataDir, root := newDataDir(t), t.TempDir()
	ids := []string{"", "a", "A", "../../format", "nul\x00", strings.Repeat("x", 1<<20)}
	for i, id := range ids {
		requireNoError(t, dataDir.OpenConversation(root, id).UpdateRecord(replaceWith(fmt.Append(nil, i))))
	}
	for i, id := range ids {
		if actual, err := dataDir.OpenConversation(root, id).ReadRecord(); string(actual) != fmt.Sprint(i) || err != nil {
			t.Errorf("id %.20q: got %q, %v, expected %d", id, actual, err, i)
		}
	}
	if actual, err := dataDir.OpenConversation(t.TempDir(), "a").ReadRecord(); actual != nil || err != nil {
		t.Errorf("another project got %q, %v", actual, err)
	}
	expectErrors(t, map[string]error{"Update": dataDir.OpenConversation(root, "a").UpdateRecord(replaceWith(make([]byte, 1<<20)))}, "too large")
}

func TestConversationsArePruned(t *testing.T) {
	dataDir, root := newDataDir(t), t.TempDir()
	isRetained := func(id any) bool {
		data, err := dataDir.OpenConversation(root, fmt.Sprint(id)).ReadRecord()
		requireNoError(t, err)
		return data != nil
	}
	requireNoError(t, dataDir.OpenConversation(root, "old").UpdateRecord(replaceWith([]byte("x"))))
	expiredTime := time.Now().AddDate(0, -2, 0)
	walkDataDir(t, dataDir, func(path string, _ fs.FileInfo) { requireNoError(t, os.Chtimes(path, expiredTime, expiredTime)) })
	requireNoError(t, dataDir.OpenConversation(root, "0").UpdateRecord(replaceWith([]byte("x"))))
	if isRetained("old") {
		t.Error("a record older than 30 days was not pruned")
	}
	count := 0
	for id := range 300 {
		requireNoError(t, dataDir.OpenConversation(root, fmt.Sprint(id)).UpdateRecord(replaceWith([]byte("x"))))
	}
	for id := range 300 {
		if isRetained(id) {
			count++
		}
	}
	if count != 256 || !isRetained(299) {
		t.Errorf("got %d records, expected the newest 256", count)
	}
}

func TestLogTerminatesAndTruncatesLines(t *testing.T) {
	log := newDataDir(t).OpenLog(t.TempDir())
	oversizedLine := []byte(strings.Repeat("é", 1<<20))
	for _, text := range [][]byte{[]byte("one\ntwo\n"), nil, []byte("three"), oversizedLine} {
		if n, err := log.Write(text); n != len(text) || err != nil {
			t.Fatalf("got %d, %v, expected %d", n, err, len(text))
		}
	}
	requireNoError(t, log.Close())
	actual, err := log.ReadTail(3)
	requireNoError(t, err)
	if expected := []string{"two", "three", strings.Repeat("é", 32<<10) + "...(cut)"}; !slices.Equal(actual, expected) {
		t.Errorf("got %.20q, expected %.20q", actual, expected)
	}
	if _, err := log.Write([]byte("late")); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v, expected %v", err, os.ErrClosed)
	}
}

func TestConcurrentLogWritesAreAtomicAndRotated(t *testing.T) {
	const writerCount, linesPerWriter = 6, 2000
	dataDir, root := newDataDir(t), t.TempDir()
	padding := strings.Repeat("x", 1000)
	var wg sync.WaitGroup
	var log *datadir.Log
	for writer := range writerCount {
		if writer%2 == 0 { // Each pair of writers simulates one process with two goroutines.
			log = datadir.New(dataDir.GetPath()).OpenLog(root)
			defer log.Close()
		}
		log := log
		wg.Go(func() {
			for i := range linesPerWriter {
				if _, err := fmt.Fprintln(log, writer, i, padding); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()

	lines, err := dataDir.OpenLog(root).ReadTail(0)
	requireNoError(t, err)
	lastIndexByWriter := map[int]int{}
	for _, line := range lines {
		var writer, i int
		var rest string
		_, err := fmt.Sscan(line, &writer, &i, &rest)
		if previousIndex, seen := lastIndexByWriter[writer]; err != nil || rest != padding || seen && i != previousIndex+1 {
			t.Fatalf("got %.30q after line %d of that writer", line, previousIndex)
		}
		lastIndexByWriter[writer] = i
	}
	var size int64
	walkDataDir(t, dataDir, func(_ string, info fs.FileInfo) { size += info.Size() })
	if len(lines) < 2000 || size > 4<<20+64<<10 {
		t.Errorf("got %d lines in %d bytes, expected 2 to 4 MiB", len(lines), size)
	}
}

func BenchmarkLogWrite(b *testing.B) {
	log := newDataDir(b).OpenLog(b.TempDir())
	defer log.Close()
	line := []byte(strings.Repeat("x", 150) + "\n")
	for b.Loop() {
		requireNoError(b, discardValue(log.Write(line)))
	}
}
