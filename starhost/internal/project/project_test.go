package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

func TestFindLayers(t *testing.T) {
	top := pathutil.ResolveRealPath(t.TempDir())
	for _, dir := range []string{"a/.vis/extensions", "a/b/.git", "a/b/c", "g/.git", "g/.vis/extensions", "g/h/.vis/extensions", "g/h/i", "g/j/.vis", "plain"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	// The roots of the layers for each starting directory, with ! on those that --trust does not cover.
	tests := map[string]string{"a": "a", "a/b/c": "a! a/b", "a/.vis/extensions": "a", "g/h/i": "g g/h", "g/j": "g", "plain": "plain"}
	if os.Symlink("../g/h", filepath.Join(top, "a/link")) == nil && os.Symlink("../plain", filepath.Join(top, "g/out")) == nil {
		tests["a/link/i"], tests["g/out"] = "a! g a/link", "g"
	}
	for start, expected := range tests {
		var roots []string
		for _, layer := range project.FindLayers(filepath.Join(top, start), func(string) string { return top }) {
			root := filepath.ToSlash(project.RebasePath(layer.Root, top, "."))
			if !layer.InWorkTree {
				root += "!"
			}
			roots = append(roots, root)
		}
		if actual := strings.Join(roots, " "); actual != expected {
			t.Errorf("FindLayers(%s) = %s, expected %s", start, actual, expected)
		}
	}
}
