//go:build !windows

package scenario

import (
	"os"
	"path/filepath"
)

// linkBinary creates a symbolic link to binary, named starhost, in binDir.
func linkBinary(binary, binDir string) error {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	return os.Symlink(binary, filepath.Join(binDir, binaryName))
}
