// Package sourcefile finds, reads and rewrites the Starlark files that fmt, check and the language server work on.
package sourcefile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
)

var errConcurrentChange = errors.New("file changed after it was read, so it was not overwritten")

// FindFiles yields each of paths that is not a directory, and the *.star files under each directory in lexical
// order. Under a directory it skips hidden entries other than .vis, and symbolic links to directories. A file with
// several paths is yielded once. A directory that cannot be listed is yielded with its error, and the search continues.
func FindFiles(paths []string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		visitedPaths := map[string]bool{}
		var visitPath func(path string, isDirectory bool) (shouldContinue bool)
		visitPath = func(path string, isDirectory bool) bool {
			realPath := pathutil.ResolveRealPath(path)
			if visitedPaths[realPath] {
				return true
			}
			if visitedPaths[realPath] = true; !isDirectory {
				return yield(path, nil)
			}
			entries, err := os.ReadDir(path)
			if err != nil && !yield(path, newFileError(path, err)) {
				return false
			}
			for _, entry := range entries {
				entryPath := filepath.Join(path, entry.Name())
				if shouldVisitEntry(entryPath, entry) && !visitPath(entryPath, entry.IsDir()) {
					return false
				}
			}
			return true
		}
		for _, path := range paths {
			if !visitPath(path, isDirectoryPath(path)) {
				return
			}
		}
	}
}

func shouldVisitEntry(path string, entry fs.DirEntry) bool {
	if name := entry.Name(); strings.HasPrefix(name, ".") && name != ".vis" {
		return false
	}
	return entry.IsDir() || filepath.Ext(path) == ".star" && !isDirectoryPath(path)
}

// isDirectoryPath reports whether path is a directory or a symbolic link to one.
func isDirectoryPath(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ReadFile returns the content of the regular file at path, which must have at most maxSize bytes.
func ReadFile(path string, maxSize int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // without O_NONBLOCK, opening a FIFO blocks
	if err != nil {
		return nil, newFileError(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, newFileError(path, errors.New("not a regular file"))
	}
	return ReadSource(path, file, maxSize)
}

// ReadSource returns the content of reader, the file at path. It fails as soon as it has read more than maxSize bytes.
func ReadSource(path string, reader io.Reader, maxSize int) ([]byte, error) {
	source, err := io.ReadAll(io.LimitReader(reader, max(int64(maxSize), int64(maxSize)+1))) // the sum can overflow
	switch {
	case err != nil:
		return nil, newFileError(path, err)
	case len(source) > maxSize:
		return nil, NewSizeError(path, "file", maxSize)
	}
	return source, nil
}

// RewriteFile atomically replaces original, the content that was read from path, with updated. It keeps the
// file's mode, follows symbolic links, and writes nothing if the two are equal. If the file no longer holds original,
// the error wraps errConcurrentChange. Editors take no lock, so a change during the write itself is not detected.
func RewriteFile(path string, original, updated []byte) error {
	if bytes.Equal(original, updated) {
		return nil
	}
	current, err := ReadFile(path, len(original))
	switch {
	case err != nil && extension.AsError(err).Code != starhost.CodeLimit:
		return err
	case err != nil || !bytes.Equal(current, original):
		return newFileError(path, errConcurrentChange)
	}
	if err := fsutil.WriteAtomic(path, updated, 0o666); err != nil {
		return newFileError(path, err)
	}
	return nil
}

// newFileError returns an error that wraps cause, and has path as its position instead of in its message.
func newFileError(path string, cause error) *starhost.Error {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = extension.Errorf(starhost.CodeFailed, "cannot %s: %w", pathErr.Op, pathErr.Err)
	}
	err := extension.AsError(cause)
	if err.File = path; errors.Is(cause, fs.ErrNotExist) {
		err.Code = starhost.CodeNotFound
	}
	return err
}

// NewSizeError returns the error for subject, a version of the file at path, having more than maxSize bytes.
func NewSizeError(path, subject string, maxSize int) *starhost.Error {
	return newFileError(path, extension.Errorf(starhost.CodeLimit, "%s is larger than the source limit of %s", subject, dialect.FormatByteSize(maxSize)))
}
