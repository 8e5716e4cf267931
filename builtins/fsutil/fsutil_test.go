package fsutil_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func createSymlink(t *testing.T, target, name string) {
	t.Helper()
	err := os.Symlink(target, name)
	if err != nil && runtime.GOOS == "windows" {
		t.Skip(err) // Creating a symbolic link requires a privilege.
	}
	requireNoError(t, err)
}

func expectFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	requireNoError(t, err)
	info, err := os.Lstat(path)
	requireNoError(t, err)
	if string(data) != content || runtime.GOOS != "windows" && info.Mode() != mode {
		t.Errorf("%s: got %q, %v; expected %q, %v", path, data, info.Mode(), content, mode)
	}
}

func TestWriteAtomicPreservesMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 250))
	requireNoError(t, fsutil.WriteAtomic(path, []byte("one"), 0o600))
	expectFile(t, path, "one", 0o600)
	requireNoError(t, os.Chmod(path, 0o777))
	requireNoError(t, fsutil.WriteAtomic(path, []byte("two"), 0o600))
	expectFile(t, path, "two", 0o777)
}

func TestWriteAtomicFollowsSymlinks(t *testing.T) {
	t.Chdir(t.TempDir())
	createSymlink(t, "target", "link")
	for _, content := range []string{"while it dangles", "once it exists"} {
		requireNoError(t, fsutil.WriteAtomic("link", []byte(content), 0o600))
		expectFile(t, "target", content, 0o600)
	}
}

func TestWriteAtomicErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	requireNoError(t, os.Mkdir("directory", 0o700))
	createSymlink(t, "loop", "loop")
	for _, path := range []string{"directory", "loop", "missing/file"} {
		err := fsutil.WriteAtomic(path, nil, 0o600)
		if err == nil || !strings.HasPrefix(err.Error(), "write "+path+": ") || errors.Is(err, fs.ErrNotExist) != (path == "missing/file") {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if files, err := os.ReadDir("."); err != nil || len(files) != 2 {
		t.Errorf("got %v, %v; expected the directory and the link", files, err)
	}
}

func TestConcurrentReadsAreAtomic(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	buildContent := func(b byte) []byte { return bytes.Repeat([]byte{b}, 100_000) }
	requireNoError(t, fsutil.WriteAtomic(path, buildContent(0), 0o600))
	var group sync.WaitGroup
	for writer := range byte(4) {
		group.Go(func() {
			for range 20 {
				if err := fsutil.WriteAtomic(path, buildContent(writer), 0o600); err != nil {
					t.Error(err)
				}
				data, err := os.ReadFile(path)
				if err != nil && runtime.GOOS == "windows" {
					continue // Windows can fail to open a file while it is being replaced.
				}
				if len(data) == 0 || !bytes.Equal(data, buildContent(data[0])) {
					t.Errorf("got %d bytes and error %v, expected one complete version", len(data), err)
				}
			}
		})
	}
	group.Wait()
}
