//go:build unix

package pathutil

import (
	"os"
	"path/filepath"
)

// makeAbsolute is filepath.Abs without filepath.Clean, which would reduce "link/.." to ".".
func makeAbsolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	cwd, _ := os.Getwd()
	return cwd + "/" + path
}
