package datadir

import (
	"os"
	"strconv"
	"syscall"
)

// getFingerprint returns a string that a file keeps when a directory above it
// is renamed, and that a copy of it does not have. It is "" if there is no file.
func getFingerprint(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), 10)
}
