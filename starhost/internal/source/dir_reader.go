package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// A dirReader reads an extensions directory. Its methods take clean, slash-separated names
// relative to that directory.
type dirReader struct {
	Dir
	maxFileSize int
}

// A readResult is the data or the error from reading one name.
type readResult struct {
	data []byte
	err  error // exactly fs.ErrNotExist for a missing file; never includes the path
}

func (r readResult) isMissing() bool { return errors.Is(r.err, fs.ErrNotExist) }

func (r readResult) isEqual(other readResult) bool {
	return bytes.Equal(r.data, other.data) && isSameError(r.err, other.err)
}

func isSameError(a, b error) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Error() == b.Error()
}

var (
	errIsDirectory    = errors.New("is a directory")
	errNotRegularFile = errors.New("not a regular file")
	errFlattenedLink  = errors.New("the package is a link that git checked out as a text file; set core.symlinks to true and check it out again")
)

// A writerStatus records whether any process had a file open for writing.
type writerStatus int

const (
	writersUnknown writerStatus = iota
	writersNone
	writersPresent
)

// A fileSample is a readResult with the metadata that shows whether a save is in progress.
type fileSample struct {
	readResult
	writers writerStatus
	modTime time.Time
}

func (r *dirReader) getPath(name string) string {
	return filepath.Join(r.Path, filepath.FromSlash(name))
}

// readUnlocked returns the current content of name, which may be partially written.
func (r *dirReader) readUnlocked(name string) readResult {
	if pkg, ok := strings.CutSuffix(name, pageListSuffix); ok {
		return r.readPageList(pkg)
	}
	return r.sampleFile(name, false).readResult
}

// sampleFile reads the file name. If useLease is set, it blocks writers during the read
// where the platform supports that.
func (r *dirReader) sampleFile(name string, useLease bool) (sample fileSample) {
	file, err := r.openFile(name)
	if err != nil {
		sample.err = normalizeFileError(err)
		if sample.isMissing() && r.FS == nil {
			sample.err = cmp.Or(project.DiagnoseMissing(r.getPath(name)), sample.err)
			if pkg, ok := getPackageDir(name); ok && r.isFlattenedLink(pkg) {
				sample.err = errFlattenedLink
			}
		}
		return sample
	}
	defer file.Close()
	if osFile, ok := file.(*os.File); ok && useLease {
		if sample.writers = acquireLease(osFile); sample.writers == writersNone {
			defer releaseLease(osFile)
		}
	}
	info, err := file.Stat()
	if err == nil {
		sample.data, err = r.readContents(file, info)
	}
	if err == nil && useLease && sample.writers == writersUnknown {
		info, err = file.Stat() // A write may have begun during the read.
	}
	if err != nil {
		return fileSample{err: normalizeFileError(err)}
	}
	sample.modTime = info.ModTime()
	return sample
}

func (r *dirReader) openFile(name string) (fs.File, error) {
	if r.FS == nil {
		// Without O_NONBLOCK, opening a FIFO waits for a writer.
		return os.OpenFile(r.getPath(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	if info, err := fs.Stat(r.FS, name); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errNotRegularFile
	}
	return r.FS.Open(name)
}

func (r *dirReader) readContents(file fs.File, info fs.FileInfo) ([]byte, error) {
	switch {
	case info.IsDir():
		return nil, errIsDirectory
	case !info.Mode().IsRegular():
		return nil, errNotRegularFile
	case r.maxFileSize > 0 && info.Size() > int64(r.maxFileSize):
		return nil, fmt.Errorf("file is too large: got %d bytes, expected at most %d", info.Size(), r.maxFileSize)
	}
	data := make([]byte, info.Size())
	byteCount, err := io.ReadFull(file, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // The file was truncated, which its modification time will show.
	}
	return data[:byteCount], err
}

// normalizeFileError strips the path from err, and maps every error for a missing file to
// fs.ErrNotExist.
func normalizeFileError(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (r *dirReader) isLink(name string) bool {
	if r.FS != nil {
		return false
	}
	info, err := os.Lstat(r.getPath(name))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func (r *dirReader) statFile(name string) (fs.FileInfo, error) {
	if r.FS != nil {
		return fs.Stat(r.FS, name)
	}
	return os.Stat(r.getPath(name))
}

// readDir lists the directory name, sorted by file name. A missing directory counts as
// empty.
func (r *dirReader) readDir(name string) (entries []fs.DirEntry, err error) {
	if r.FS != nil {
		entries, err = fs.ReadDir(r.FS, name)
	} else {
		entries, err = os.ReadDir(r.getPath(name))
	}
	if errors.Is(normalizeFileError(err), fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// listChildren lists the extensions directory itself. A missing directory counts as empty,
// unless its path is a file or [project.DiagnoseMissing] reports a cause.
func (r *dirReader) listChildren() ([]fs.DirEntry, error) {
	children, err := r.readDir(".")
	if err == nil && len(children) == 0 && r.FS == nil {
		if info, statErr := os.Stat(r.Path); statErr == nil && !info.IsDir() {
			err = syscall.ENOTDIR
		} else {
			err = project.DiagnoseMissing(r.Path)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		err = fmt.Errorf("cannot list the extensions in %s: %w", r.Path, err)
	}
	return children, err
}

// estimateDeletionTime returns the latest time at which the missing file name can have been
// deleted: the modification time of the nearest existing directory above it or above its
// symlink target.
func (r *dirReader) estimateDeletionTime(name string) (latest time.Time) {
	if r.FS != nil {
		for ; ; name = path.Dir(name) {
			if info, err := r.statFile(name); err == nil {
				return info.ModTime()
			} else if name == "." {
				return latest
			}
		}
	}
	if _, err := r.statFile(name); err == nil {
		return time.Now() // The file has been recreated since the read.
	}
	for _, file := range []string{r.getPath(name), pathutil.ResolveRealPath(r.getPath(name))} {
		for dir := range project.WalkAncestors(filepath.Dir(file)) {
			if info, err := os.Stat(dir); err == nil {
				if info.ModTime().After(latest) {
					latest = info.ModTime()
				}
				break
			}
		}
	}
	return latest
}

// getEntryName returns the entry name for the file or package directory named child, or ""
// if child cannot be an entry.
func (r *dirReader) getEntryName(child string, fileType fs.FileMode) string {
	if isHidden(child) || child == "lost+found" { // only root can read lost+found
		return ""
	}
	if fileType&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		info, err := r.statFile(child)
		if err == nil {
			fileType = info.Mode()
		} else if !strings.HasSuffix(child, sourceSuffix) {
			fileType = fs.ModeDir // The link's target may be created later as a package directory.
		}
	}
	switch {
	case fileType.IsDir(), !strings.HasSuffix(child, sourceSuffix) && r.isFlattenedLink(child):
		return child + packageEntrySuffix
	case strings.HasSuffix(child, sourceSuffix) && !isTestFile(child):
		return child
	}
	return ""
}

// isFlattenedLink reports whether name is a file that holds only the path of a
// package, which is how git checks out a symbolic link without core.symlinks.
func (r *dirReader) isFlattenedLink(name string) bool {
	const maxLinkLength = 4096
	if info, err := r.statFile(name); r.FS != nil || err != nil || info.Size() == 0 || info.Size() > maxLinkLength {
		return false
	}
	target, ok := project.ReadSmallFile(r.getPath(name))
	_, err := os.Stat(r.getPath(string(target) + packageEntrySuffix))
	return ok && err == nil
}

func isTestFile(name string) bool { return strings.HasSuffix(name, "_test"+sourceSuffix) }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }
