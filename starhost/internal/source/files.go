package source

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A fileSet holds the result of every read during one load, including those of missing
// files. It may also hold a package's page list, under the package's name plus
// pageListSuffix.
type fileSet map[string]readResult

// pageListSuffix marks a page list in a fileSet. No file name ends with it.
const pageListSuffix = "/"

func (s fileSet) isEqual(other fileSet) bool { return maps.EqualFunc(s, other, readResult.isEqual) }

// findChangedFile returns a name whose content in dir differs from that in s, or "".
func (s fileSet) findChangedFile(dir *dirReader) string {
	for name, result := range s {
		if !result.isEqual(dir.readUnlocked(name)) {
			return name
		}
	}
	return ""
}

// matchesDisk reports whether s is non-empty and equal to the files in dir.
func (s fileSet) matchesDisk(dir *dirReader) bool { return len(s) > 0 && s.findChangedFile(dir) == "" }

// Files is one version of an extension's files. Repeated reads of a name return the same
// result, and a later change to any file that was read creates a new version. After
// [Config.Load] has returned, only the names that it read are readable. Files is safe for
// concurrent use.
type Files struct {
	// IsFallback is true for the last good version, when it is loaded because the files on disk fail to load.
	IsFallback bool

	dir   *dirReader
	entry string

	mu            sync.Mutex
	contents      fileSet
	diskReader    *stableReader         // nil once contents is complete
	lastGoodFiles fileSet               // the last good version
	unstableErr   *writeInProgressError // if not nil, the result of this load is discarded
}

// ReadFile returns the contents of a file, which the caller must not modify. name is a
// slash-separated path relative to the extensions directory, and must stay inside it.
func (f *Files) ReadFile(name string) ([]byte, error) {
	cleanName := path.Clean(name)
	if _, err := filepath.Localize(cleanName); err != nil {
		return nil, fmt.Errorf("%q is not a path inside the extensions directory %s", name, f.dir.Path)
	}
	result := f.getContent(cleanName)
	if result.err != nil {
		return nil, &fs.PathError{Op: "read", Path: f.dir.getPath(cleanName), Err: result.err}
	}
	return result.data, nil
}

// ReadPages returns a package's docs/*.md and skills/*/SKILL.md files, sorted by name. A
// single-file extension has none.
func (f *Files) ReadPages() ([]Page, error) {
	pkg, ok := getPackageDir(f.entry)
	if !ok {
		return nil, nil
	}
	list := f.getContent(pkg + pageListSuffix)
	if list.err != nil {
		return nil, &fs.PathError{Op: "list the pages of", Path: f.dir.getPath(pkg), Err: list.err}
	}
	return readNamedPages(parsePageList(list), func(name string) ([]byte, error) { return f.ReadFile(pkg + "/" + name) })
}

var errNotInVersion = errors.New("not part of the version that was loaded")

func (f *Files) getContent(name string) readResult {
	f.mu.Lock()
	defer f.mu.Unlock()
	result, ok := f.contents[name]
	if ok {
		return result
	}
	if f.diskReader == nil {
		return readResult{err: errNotInVersion}
	}
	if f.unstableErr == nil {
		result, f.unstableErr = f.readFromDisk(name)
	}
	if f.unstableErr != nil {
		return readResult{err: f.unstableErr}
	}
	f.contents[name] = result
	return result
}

func (f *Files) readFromDisk(name string) (readResult, *writeInProgressError) {
	pkg, ok := strings.CutSuffix(name, pageListSuffix)
	if !ok {
		return f.diskReader.readStableFile(name)
	}
	// A page that is missing from the new list may only be in the middle of a save.
	list := f.dir.readPageList(pkg)
	names := parsePageList(list)
	for _, page := range parsePageList(f.lastGoodFiles[name]) {
		if _, isListed := slices.BinarySearch(names, page); !isListed {
			if _, unstableErr := f.diskReader.readStableFile(name + page); unstableErr != nil {
				return readResult{}, unstableErr
			}
		}
	}
	return list, nil
}

// finishReading disables further reads from disk. It returns the files that were read, and
// the error for the first one that was being written, if any.
func (f *Files) finishReading() (fileSet, *writeInProgressError) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.diskReader, f.lastGoodFiles = nil, nil
	return f.contents, f.unstableErr
}

// isSuperseded reports whether a file has changed since it was read.
func (f *Files) isSuperseded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.diskReader != nil && f.contents.findChangedFile(f.dir) != ""
}
