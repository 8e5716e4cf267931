//go:build unix

package datadir

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// getFingerprint returns a string that a file keeps when a directory above it
// is renamed, and that a copy of it does not have. It is "" if there is no file.
func getFingerprint(path string) string {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Ctim.Nano())
}
