package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A watchPathResolver collects the watch keys whose events can change the file that a path
// resolves to.
type watchPathResolver struct {
	keys      []string
	linkCount int
}

// maxLinkCount is the number of symlinks in one path above which it is treated as a loop.
const maxLinkCount = 40

// addDir is like addFile, and also adds the key for the directory's children.
func (r *watchPathResolver) addDir(base, name string) string {
	resolved := r.addFile(base, name)
	if resolved != "" {
		r.keys = append(r.keys, resolved+anyChildSuffix)
	}
	return resolved
}

// addFile adds the keys for name, which is relative to the real directory base. It returns
// the real path of name, or "" if name does not resolve.
func (r *watchPathResolver) addFile(base, name string) string {
	r.linkCount = 0
	return r.resolvePath(base, filepath.FromSlash(name))
}

// resolvePath resolves path from the directory current, and adds a key for each component of
// a relative path. For an absolute path it adds only symlinks, a missing component and the
// last component, because the directories above are rarely renamed and produce many events.
func (r *watchPathResolver) resolvePath(current, path string) string {
	isAbsolute := filepath.IsAbs(path)
	if isAbsolute {
		volume := filepath.VolumeName(path)
		current, path = volume+string(filepath.Separator), path[len(volume):]
	}
	components := strings.FieldsFunc(path, func(char rune) bool { return char == filepath.Separator })
	for i, component := range components {
		parent := current
		current = filepath.Join(parent, component)
		if component == "." || component == ".." {
			continue
		}
		target, err := os.Readlink(current)
		isMissing := errors.Is(normalizeFileError(err), fs.ErrNotExist)
		if err == nil || isMissing || !isAbsolute || i == len(components)-1 {
			r.keys = append(r.keys, current)
		}
		if err == nil {
			if r.linkCount++; r.linkCount > maxLinkCount {
				return ""
			}
			current = r.resolvePath(parent, target)
		}
		if isMissing || current == "" {
			return ""
		}
	}
	return current
}
