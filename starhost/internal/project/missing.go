package project

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// The causes that [DiagnoseMissing] finds.
var (
	ErrDanglingLink           = errors.New("is a link to a file that does not exist")
	errUninitializedSubmodule = errors.New("is a git submodule that is not initialized; run `git submodule update --init`")
	errSparseCheckout         = errors.New("is omitted by the sparse checkout; run `git sparse-checkout add .vis`")
)

// DiagnoseMissing explains a path that does not exist or is an empty directory.
// It returns an error if the path is behind a dangling symbolic link, in a git
// submodule that is not initialized, or in a .vis that a sparse checkout omits.
// It returns nil if none of these causes applies.
func DiagnoseMissing(path string) error {
	for existing := range WalkAncestors(path) {
		info, err := os.Lstat(existing)
		if err != nil {
			continue
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			if _, err := os.Stat(existing); err != nil {
				return fmt.Errorf("%s %w", filepath.Base(existing), ErrDanglingLink)
			}
		}
		if isEmptyDir(existing) && isSubmodule(pathutil.ResolveRealPath(existing)) {
			return fmt.Errorf("%s %w", filepath.Base(existing), errUninitializedSubmodule)
		}
		if strings.HasPrefix(path, GetExtensionsDir(existing)) && isOmittedBySparseCheckout(existing) {
			return fmt.Errorf(".vis %w", errSparseCheckout)
		}
		break
	}
	return nil
}

func isEmptyDir(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

// isSubmodule reports whether a .gitmodules file above dir lists it. The file
// counts without a repository too, since an archive has the same empty directory.
func isSubmodule(dir string) bool {
	for top := range WalkAncestors(filepath.Dir(dir)) {
		for path := range readConfigValues(filepath.Join(top, ".gitmodules"), "path") {
			if filepath.Join(top, path) == dir {
				return true
			}
		}
	}
	return false
}

// isOmittedBySparseCheckout reports whether top is a sparse checkout whose index lists
// extensions at the top. The index is sorted, so they are in its first megabyte.
func isOmittedBySparseCheckout(top string) bool {
	tree, _ := readWorkTree(top)
	if tree.GitDir == "" || !pathExists(filepath.Join(tree.GitDir, "info", "sparse-checkout")) {
		return false
	}
	index, err := os.Open(filepath.Join(tree.GitDir, "index"))
	if err != nil {
		return false
	}
	defer index.Close()
	entries, _ := io.ReadAll(io.LimitReader(index, maxSmallFileSize)) // after a read error, search the partial data
	entries = bytes.ReplaceAll(entries, []byte("/.vis/"), nil)        // ignore the .vis directories of subdirectories
	return bytes.Contains(entries, []byte(".vis/extensions/")) || bytes.Contains(entries, []byte(".vis/\x00"))
}
