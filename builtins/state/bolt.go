package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// Bolt is a [Store] with one bbolt file for each scope. A file is open only during a transaction, so
// any number of processes can share it, and it exists only while it has keys. A file that is corrupt
// or has a newer format causes an error and is not modified.
type Bolt struct {
	getDirectory func(project string) (string, error)
	locks        fsutil.FileLocks
}

// NewBolt returns a store that keeps a project's files in the directory dir(project). It creates the
// directory when needed, with mode 0700.
func NewBolt(dir func(project string) (string, error)) *Bolt {
	return &Bolt{getDirectory: dir}
}

// Begin implements [Store].
func (b *Bolt) Begin(ctx context.Context, scope Scope) (Tx, error) {
	name := formatFileStem(scope.Extension)
	if len(name) > maxStemLength {
		return nil, fmt.Errorf("extension name %q is too long for a state file: got %d bytes after escaping, expected at most %d",
			scope.Extension, len(name), maxStemLength)
	}
	dir, err := b.getDirectory(scope.Project)
	if err != nil {
		return nil, err
	}
	stem := filepath.Join(dir, name)
	t := &boltTable{path: stem + dataSuffix}
	if t.unlock, err = b.acquireLock(ctx, stem+lockSuffix); err != nil {
		if errors.Is(err, ctx.Err()) {
			return nil, err
		}
		return nil, t.wrapError(err)
	}
	if err := t.openReadOnly(); err != nil {
		t.ReleaseLock()
		return nil, err
	}
	return table.NewTx(t, t.stats), nil
}

func (b *Bolt) acquireLock(ctx context.Context, path string) (unlock func(), err error) {
	unlock, err = b.locks.LockFile(ctx, path)
	if !errors.Is(err, fs.ErrNotExist) {
		return unlock, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return b.locks.LockFile(ctx, path)
}

// Extensions implements [Lister].
func (b *Bolt) Extensions(project string) ([]string, error) {
	dir, err := b.getDirectory(project)
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, file := range files {
		escaped := strings.TrimSuffix(strings.TrimPrefix(file.Name(), stemPrefix), dataSuffix)
		if name, err := url.PathUnescape(escaped); err == nil && formatFileStem(name)+dataSuffix == file.Name() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

const (
	stemPrefix    = "ext-" // prevents "con" and "nul" from naming devices on Windows
	dataSuffix    = ".db"
	lockSuffix    = ".lock"
	tempSuffix    = ".new" // appended to dataSuffix while the file is being created
	maxStemLength = 255 - len(dataSuffix+tempSuffix)
)

// formatFileStem returns the name, without a suffix, of an extension's files. Uppercase letters are
// escaped too, because some file systems are case-insensitive.
func formatFileStem(extension string) string {
	stem := []byte(stemPrefix)
	for _, c := range []byte(extension) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-' {
			stem = append(stem, c)
		} else {
			stem = fmt.Appendf(stem, "%%%02x", c)
		}
	}
	return string(stem)
}
