package pathutil

import "path/filepath"

// makeAbsolute returns path as a clean, absolute path, because Windows cleans a path before
// it follows any symlink.
func makeAbsolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
