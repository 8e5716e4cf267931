// Package datadir manages the data directory, which holds all files that starhost writes.
//
// Format 1 has this layout:
//
//	format                     "1\n"
//	key                        32 random bytes
//	extensions/                the user's own extensions; read-only for starhost
//	state/                     state shared by all projects
//	identities/DIGEST          the KEYs of a project and its copies
//	trust/KEY                  a trusted project; holds its path
//	backups/                   what an uninstall must restore in agents' files
//	bundles/KEY/               last good versions from one extensions directory
//	projects/KEY/record        which project owns KEY, and where it was last used
//	projects/KEY/state/        its state
//	projects/KEY/log           its log, and log.1 before that
//	projects/KEY/history       its REPL input history
//	projects/KEY/conversations/
//
// A KEY is a directory's name and a digest of the real path where it was first
// used, with a number for each later project at that path. A random token in the
// project's git directory maps to its KEY; see identity.go. Directories are created
// with mode 0700 and files with 0600, and only when there is something to write.
package datadir

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// formatVersion is the version of the layout that this package reads and writes.
const formatVersion = 1

const (
	dirMode  = 0o700
	fileMode = 0o600
	keySize  = 32

	// timestampResolution is the file age after which any change also changes the
	// modification time.
	timestampResolution = 2 * time.Second

	// lockTimeout limits the wait for a lock, which is normally held briefly, so that a
	// suspended process cannot block the others.
	lockTimeout = 2 * time.Second
)

// ErrNewerFormat is wrapped by every error caused by a data directory that a later version of
// starhost wrote. Nothing in such a directory is read or changed.
var ErrNewerFormat = errors.New("upgrade starhost, or set STARHOST_HOME to another directory")

// GetDefaultPath returns the path of the data directory: $STARHOST_HOME, or else ~/.starhost.
func GetDefaultPath(getenv func(string) string) (string, error) {
	if dir := getenv("STARHOST_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	name := "HOME"
	if runtime.GOOS == "windows" {
		name = "USERPROFILE"
	}
	if dir := getenv(name); dir != "" {
		return filepath.Abs(filepath.Join(dir, ".starhost"))
	}
	return "", fmt.Errorf("cannot locate the data directory: set STARHOST_HOME or %s", name)
}

// A DataDir is a data directory. It is safe for concurrent use by multiple goroutines and
// processes.
type DataDir struct {
	unavailableErr error // see NewUnavailable
	dir            string
	locks          fsutil.FileLocks

	checkedFormat atomic.Pointer[fs.FileInfo] // the metadata of the format file at its last successful check

	recordsMu sync.Mutex
	records   map[projectQuery]projectRecord // cached records of the projects that have an identity
}

// New returns the data directory at dir, which need not exist.
func New(dir string) *DataDir {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return &DataDir{dir: dir, records: map[projectQuery]projectRecord{}}
}

// NewUnavailable returns a data directory whose path could not be determined. Each access fails with cause.
func NewUnavailable(cause error) *DataDir {
	return &DataDir{unavailableErr: cause, records: map[projectQuery]projectRecord{}}
}

// GetPath returns the absolute path of the data directory.
func (d *DataDir) GetPath() string { return d.dir }

// GetExtensionsDir returns the directory of the user's own extensions.
func (d *DataDir) GetExtensionsDir() string { return filepath.Join(d.dir, "extensions") }

// GetBackupsDir returns the directory for the backups of the agents' files that an install
// changes.
func (d *DataDir) GetBackupsDir() string { return filepath.Join(d.dir, "backups") }

// CheckWritable returns an error if the data directory has a newer format or is not writable. It
// removes the temporary file that it writes.
func (d *DataDir) CheckWritable() error {
	if _, err := d.checkFormat(); err != nil {
		return err
	}
	dir := d.dir
	for !pathExists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	probeFile, err := os.CreateTemp(dir, ".starhost-*")
	if err != nil {
		return d.wrapWriteError(err)
	}
	defer os.Remove(probeFile.Name())
	_, err = probeFile.WriteString("probe")
	return d.wrapWriteError(errors.Join(err, probeFile.Close()))
}

// EnsureStateDir creates and returns the state directory of the project at root. If root is "", it
// is the directory of the state that all projects share.
func (d *DataDir) EnsureStateDir(root string) (string, error) {
	parent := d.dir
	if root != "" {
		record, err := d.resolveProject(projectQuery{root: root}, forWriting)
		if err != nil {
			return "", err
		}
		parent = d.getProjectDir(record.getKey("."))
	}
	dir := filepath.Join(parent, "state")
	return dir, d.prepareDir(dir)
}

// EnsureNamespaceDir is like [DataDir.EnsureStateDir], for the state of a namespace.
func (d *DataDir) EnsureNamespaceDir(namespace string) (string, error) {
	dir := filepath.Join(d.dir, "namespaces", fmt.Sprintf("%.16x", sha256.Sum256([]byte(namespace))))
	return dir, d.prepareDir(dir)
}

// EnsureSecretKey returns the 32-byte secret key, which is generated on first use and never changes.
func (d *DataDir) EnsureSecretKey() ([]byte, error) {
	path := filepath.Join(d.dir, "key")
	if key, err := d.readKey(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := d.prepareDir(d.dir); err != nil {
		return nil, err
	}
	unlock, err := d.lockDir(context.Background(), d.dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if key, err := d.readKey(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key := make([]byte, keySize)
	rand.Read(key)
	if err := fsutil.WriteAtomic(path, key, fileMode); err != nil {
		return nil, d.wrapWriteError(err)
	}
	return key, nil
}

func (d *DataDir) readKey(path string) ([]byte, error) {
	key, err := d.readFile(path)
	if err == nil && len(key) != keySize {
		return nil, fmt.Errorf("%s is corrupt: got %d bytes, expected %d; removing it changes every pseudonym", path, len(key), keySize)
	}
	return key, err
}

// checkFormat returns an error unless the data directory has the format formatVersion or has
// no format file yet.
func (d *DataDir) checkFormat() (hasFormatFile bool, err error) {
	if d.unavailableErr != nil {
		return false, d.unavailableErr
	}
	path := filepath.Join(d.dir, "format")
	info, err := os.Stat(path)
	if checked := d.checkedFormat.Load(); err == nil && checked != nil && os.SameFile(*checked, info) && (*checked).ModTime().Equal(info.ModTime()) {
		return true, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot read the data directory: %w", err)
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(data)))
	switch {
	case err != nil || format < 1:
		return false, fmt.Errorf("%s is corrupt: got %.20q, expected a format number such as %d", path, data, formatVersion)
	case format > formatVersion:
		return false, fmt.Errorf("data directory %s has format %d, expected at most %d: %w", d.dir, format, formatVersion, ErrNewerFormat)
	}
	if info != nil && time.Since(info.ModTime()) > timestampResolution {
		d.checkedFormat.Store(&info)
	}
	return true, nil
}

// readFile returns the file at path, after checking the data directory's format.
func (d *DataDir) readFile(path string) ([]byte, error) {
	if _, err := d.checkFormat(); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// prepareDir checks or records the format, and creates dir. It must be called before every
// write.
func (d *DataDir) prepareDir(dir string) error {
	hasFormatFile, err := d.checkFormat()
	if err != nil {
		return err
	}
	if err = os.MkdirAll(dir, dirMode); err == nil && !hasFormatFile {
		err = fsutil.WriteAtomic(filepath.Join(d.dir, "format"), fmt.Appendln(nil, formatVersion), fileMode)
	}
	return d.wrapWriteError(err)
}

// lockDir acquires the file lock of dir, which must exist.
func (d *DataDir) lockDir(ctx context.Context, dir string) (unlock func(), err error) {
	timeoutCtx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	path := filepath.Join(dir, ".lock")
	unlock, err = d.locks.LockFile(timeoutCtx, path)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("lock %s: still held by another process after the %v timeout", path, lockTimeout)
	}
	return unlock, d.wrapWriteError(err)
}

// replaceFile atomically replaces the file at path with data, without fsync. The caller
// holds the lock of the file's directory, so a fixed temporary name is safe, and the next
// write reuses a temporary file that a killed process left.
func (d *DataDir) replaceFile(path string, data []byte) error {
	tempPath := filepath.Join(filepath.Dir(path), ".new")
	err := os.WriteFile(tempPath, data, fileMode)
	if err == nil {
		err = os.Rename(tempPath, path)
	}
	if err != nil {
		os.Remove(tempPath)
	}
	return d.wrapWriteError(err)
}

func (d *DataDir) wrapWriteError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to the data directory %s: %w", d.dir, err)
}

// computePathKey returns the file name for path: a readable label from its base name, and
// its digest.
func computePathKey(path string) string {
	label := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, filepath.Base(path))
	return label[:min(len(label), 32)] + "-" + computeDigest(path)
}

func computeDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ignoreNotExist returns nil if err is fs.ErrNotExist, and otherwise err.
func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
