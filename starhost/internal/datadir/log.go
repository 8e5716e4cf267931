package datadir

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	maxLogSize       = 2 << 20  // the size in bytes at which a log is rotated
	maxLogWriteSize  = 64 << 10 // the size in bytes at which a write is truncated
	truncationMarker = "...(cut)"
)

// A Log is a project's log: lines of text, of which the last 2 to 4 MiB are
// kept. Goroutines and processes may write to one log at the same time.
type Log struct {
	dataDir *DataDir
	root    string

	mu       sync.Mutex
	file     *os.File // nil until the first write
	isClosed bool
}

// OpenLog returns the log of the project at root. It opens no file until the first read or
// write.
func (d *DataDir) OpenLog(root string) *Log { return &Log{dataDir: d, root: root} }

// Write appends p in a single write, and adds a newline if p does not end with one. Data
// beyond 64 KiB is replaced with truncationMarker.
func (l *Log) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	lines := p
	if len(lines) > maxLogWriteSize {
		lines = append(bytes.ToValidUTF8(lines[:maxLogWriteSize], nil), truncationMarker...)
	}
	if lines[len(lines)-1] != '\n' {
		lines = append(slices.Clip(lines), '\n')
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isClosed {
		return 0, os.ErrClosed
	}
	if err := l.ensureWritableFile(); err != nil {
		return 0, err
	}
	if _, err := l.file.Write(lines); err != nil {
		return 0, l.dataDir.wrapWriteError(err)
	}
	return len(p), nil
}

// ensureWritableFile opens l.file on a log smaller than maxLogSize, and rotates the log if
// necessary. A file that another process has rotated is also full, so the size check covers
// that case.
func (l *Log) ensureWritableFile() error {
	if l.file != nil {
		if !isLogFull(l.file.Stat()) {
			return nil
		}
		l.file.Close()
		l.file = nil
	}
	path, err := l.dataDir.resolveProjectFile(l.root, "log", forWriting)
	if err != nil {
		return err
	}
	if isLogFull(os.Stat(path)) {
		if err := l.rotateFile(path); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode)
	l.file = file
	return l.dataDir.wrapWriteError(err)
}

func (l *Log) rotateFile(path string) error {
	unlock, err := l.dataDir.lockDir(context.Background(), filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	if !isLogFull(os.Stat(path)) || os.Rename(path, path+".1") == nil {
		return nil
	}
	// Windows can't rename a file that another process has open.
	data, err := os.ReadFile(path)
	if err == nil {
		err = errors.Join(os.WriteFile(path+".1", data, fileMode), os.Truncate(path, 0))
	}
	return l.dataDir.wrapWriteError(err)
}

func isLogFull(info os.FileInfo, err error) bool { return err == nil && info.Size() >= maxLogSize }

// ReadTail returns the last lineCount lines, oldest first and without newlines. If lineCount is
// not positive, it returns all retained lines.
func (l *Log) ReadTail(lineCount int) ([]string, error) {
	var lines []string
	for _, name := range []string{"log", "log.1"} {
		data, err := l.dataDir.readProjectFile(l.root, name)
		if err != nil {
			return nil, err
		}
		// Any data after the last newline is still being written.
		if completeLines, _, ok := bytes.CutLast(data, []byte{'\n'}); ok {
			lines = append(strings.Split(string(completeLines), "\n"), lines...)
		}
		if 0 < lineCount && lineCount <= len(lines) {
			return lines[len(lines)-lineCount:], nil
		}
	}
	return lines, nil
}

// Close releases the file. Later writes fail.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.file
	l.file, l.isClosed = nil, true
	if file == nil {
		return nil
	}
	return file.Close()
}
