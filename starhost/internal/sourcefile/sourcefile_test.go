package sourcefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestRewriteSourceFileKeepsConcurrentChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.star")
	original, updated := []byte("a=1"), []byte("a = 1\n")
	if err := RewriteFile(path, original, updated); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a deleted file, expected %v", err, fs.ErrNotExist)
	}
	for _, current := range []string{"", "a=2", "a=1\nb=2"} {
		if err := os.WriteFile(path, []byte(current), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := RewriteFile(path, original, updated); !errors.Is(err, errConcurrentChange) {
			t.Errorf("%q: got %v, expected %v", current, err, errConcurrentChange)
		}
		if actual, err := os.ReadFile(path); err != nil || string(actual) != current {
			t.Errorf("got %q and %v, expected %q", actual, err, current)
		}
	}
}
