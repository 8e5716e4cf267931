// Package pathutil resolves and compares file paths. It is exported only because
// the other packages of this module need it, and has no compatibility promise.
package pathutil

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinkCount is the number of symlinks that ResolveRealPath follows before it assumes a loop.
const maxLinkCount = 255

// ResolveRealPath returns the absolute path that opening or creating path would access. Symlinks,
// including dangling ones, are resolved as far as the path exists, and the remaining
// components are appended. As in the operating system, ".." after a symlink refers to the
// parent of its target. A symlink loop is left unresolved.
func ResolveRealPath(path string) string {
	resolved, rest := splitRoot(makeAbsolute(path))
	for linkCount := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, string(filepath.Separator))
		if name == "" {
			continue
		}
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || linkCount == maxLinkCount {
			resolved = next
			continue
		}
		linkCount++
		target = filepath.FromSlash(target)
		if filepath.IsAbs(target) {
			resolved, target = splitRoot(target)
		} else if os.IsPathSeparator(target[0]) {
			resolved, _ = splitRoot(resolved)
		}
		rest = target + string(filepath.Separator) + rest
	}
	return resolved
}

// splitRoot splits an absolute path after its volume and first separator.
func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), path[len(volume):]
}

// IsInside reports whether path is dir or is below it. The comparison is lexical, so pass both
// through [ResolveRealPath] where symlinks matter. A relative path is never inside an absolute one,
// nor the reverse.
func IsInside(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && rel != ".." && !strings.HasPrefix(rel, ".."+string(filepath.Separator))
}
