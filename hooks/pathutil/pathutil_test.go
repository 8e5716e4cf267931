package pathutil_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/starhost-dev/starhost/hooks/pathutil"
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
		t.Skip(err) // Creating a symlink requires a privilege on Windows.
	}
	requireNoError(t, err)
}

func TestRealPath(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	requireNoError(t, err)
	t.Chdir(dir)
	requireNoError(t, os.MkdirAll("a/b", 0o700))
	createSymlink(t, filepath.Join("a", "b"), "relative")
	createSymlink(t, filepath.Join(dir, "relative"), "absolute")
	createSymlink(t, filepath.Join("..", "new", "file"), "a/dangling")
	createSymlink(t, "loop", "loop")
	cases := map[string]string{
		"":                    ".",
		"a//./b/":             "a/b",
		"relative/new/file":   "a/b/new/file",
		"absolute":            "a/b",
		"a/dangling":          "new/file",
		"missing/../relative": "a/b",
		"loop/file":           "loop/file",
		dir + "/absolute/x":   "a/b/x",
	}
	if runtime.GOOS != "windows" {
		cases["relative/../file"] = "a/file"
	}
	for path, expected := range cases {
		if actual := pathutil.ResolveRealPath(path); actual != filepath.Join(dir, expected) {
			t.Errorf("RealPath(%q) = %q, expected %q", path, actual, filepath.Join(dir, expected))
		}
	}
}

func ExampleIsInside() {
	for _, path := range []string{"/app", "/app/a/b", "/app/..a", "/application", "/app/../etc", "/", "app/a"} {
		fmt.Println(path, pathutil.IsInside("/app", path))
	}
	// Output:
	// /app true
	// /app/a/b true
	// /app/..a true
	// /application false
	// /app/../etc false
	// / false
	// app/a false
}
