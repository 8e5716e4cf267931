// Package source finds extensions on disk and keeps them loaded.
//
// It determines which files are entries, reads them only when no save is in progress,
// reloads an extension when its bytes change, and falls back to the last good version when
// the new one fails to load. That version is also stored on disk, as a bundle, for processes
// that start later. [Config.Load] does the loading itself.
//
// A [Set] tracks one unit for each possible entry. Scans, file events and the once-a-second
// poll all take the same steps: claim the affected units (discover.go), refresh each of them
// (refresh.go) in a batch (batch.go), and publish the list (publish.go).
package source

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

const (
	sourceSuffix       = ".star"
	packageEntrySuffix = "/extension.star"
)

// ErrNotEntry is the error that [Config.Load] wraps when a file ran but registered no
// extension. Such a file is a helper, and is not published, if another entry loads it.
var ErrNotEntry = errors.New("registers no extension")

// ErrAllowedAsFallback is the error that [Config.Load] wraps if it may accept the same files with [Files.IsFallback].
var ErrAllowedAsFallback = errors.New("rejected by the analysis")

// A Dir is an extensions directory. It need not exist.
type Dir struct {
	Path    string           // absolute; only a label when FS is set
	FS      fs.FS            // if not nil, where the files are read from
	Bundles *datadir.Bundles // where last good versions are stored; nil disables storage
}

// An Entry is the file that an extension starts from. One without a Name stands
// for all the extensions in a directory that cannot be listed.
type Entry struct {
	DirIndex int    // index in Config.Dirs
	Name     string // "marks.star" or "pkg/extension.star"
	Path     string // Name under the Dir's Path
}

// GetStem returns the entry's file name without ".star", or the name of its package directory.
func (e Entry) GetStem() string {
	if e.Name == "" {
		return path.Base(filepath.ToSlash(e.Path))
	}
	if pkg, ok := getPackageDir(e.Name); ok {
		return pkg
	}
	return strings.TrimSuffix(e.Name, sourceSuffix)
}

// getPackageDir returns the package directory of entry. ok is false for a single-file
// extension.
func getPackageDir(entry string) (pkg string, ok bool) {
	return strings.CutSuffix(entry, packageEntrySuffix)
}

// Config specifies the directories that a [Set] loads, and its callbacks.
type Config[T any] struct {
	Dirs        []Dir
	NoStale     bool // never fall back to the last good version, but still store bundles
	MaxFileSize int  // the size limit of a file in bytes; 0 for no limit

	// Load converts files into a value. It is called concurrently for different entries, and
	// must return promptly after ctx is cancelled.
	//
	// cache is the newCache of an earlier Load of the same bytes, or nil. Given a cache,
	// Load may read nothing, retain files, and read them later. A nil newCache leaves the
	// stored cache unchanged.
	Load func(ctx context.Context, entry Entry, files *Files, cache []byte) (value T, newCache []byte, err error)

	// HasOtherInputs, if not nil, reports whether the result of a Load, its value or its error, also depended on
	// something other than files. Each scan repeats such a Load.
	HasOtherInputs func(T, error) bool

	// Publish receives the complete list of units, sorted by index in Dirs and then by name:
	// after the first scan, and then whenever the list changes. It may retain the slice.
	// Calls are serialized, and must not call Scan or Close.
	Publish func([]Unit[T])

	// ReportWarning, if not nil, receives the errors that do not make an extension fail, such as a
	// corrupt bundle or a failed bundle write. Calls are serialized.
	ReportWarning func(error)
}

// A Unit is an extension together with the files that it loads. It is stale if Good is true
// and Err is not nil, and failed if Good is false.
type Unit[T any] struct {
	Entry
	Value    T
	IsLoaded bool   // Value is usable
	Err      error  // the error from loading the files on disk
	Version  uint64 // changes whenever the unit does; unique within its Set

	diskFiles, lastGoodFiles fileSet
}

// ListSources returns the text of the unit's Starlark files, both those on disk
// and those of its last good version. isComplete is false if one on disk could
// not be read.
func (u Unit[T]) ListSources() (sources [][]byte, isComplete bool) {
	isComplete = len(u.diskFiles) > 0
	for _, files := range []fileSet{u.diskFiles, u.lastGoodFiles} {
		for name, result := range files {
			if strings.HasSuffix(name, sourceSuffix) {
				sources, isComplete = append(sources, result.data), isComplete && result.err == nil
			}
		}
	}
	return sources, isComplete
}

// IsCopyOf reports whether u and other have the same files on disk, and run the same version.
func (u Unit[T]) IsCopyOf(other Unit[T]) bool {
	return u.Name == other.Name && u.IsLoaded == other.IsLoaded && u.diskFiles.isEqual(other.diskFiles) && u.lastGoodFiles.isEqual(other.lastGoodFiles)
}
