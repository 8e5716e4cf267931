package scenario

import (
	"os"
	"path/filepath"
)

// linkBinary copies binary to starhost.exe in binDir. On Windows, creating a symbolic link requires a
// privilege, and a hard link to a running program cannot be removed.
func linkBinary(binary, binDir string) error {
	data, err := os.ReadFile(binary)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(binDir, binaryName+".exe"), data, 0o777)
}
