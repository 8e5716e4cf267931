package datadir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxConversationSize   = 64 << 10
	maxConversationCount  = 256 // for each project
	conversationRetention = 30 * 24 * time.Hour
)

// A Conversation is a small record that persists between the events of an agent. A project
// retains the 256 most recently written, for 30 days.
type Conversation struct {
	dataDir  *DataDir
	root     string
	fileName string // relative to the project's directory in the data directory
}

// OpenConversation returns the record for id, which may be any string, in the project at root.
func (d *DataDir) OpenConversation(root, id string) *Conversation {
	return &Conversation{dataDir: d, root: root, fileName: filepath.Join("conversations", computeDigest(id))}
}

// ReadRecord returns the record's data, or nil if it has never been written.
func (c *Conversation) ReadRecord() ([]byte, error) {
	return c.dataDir.readProjectFile(c.root, c.fileName)
}

// UpdateRecord replaces the record with the result of transform, which is limited to 64 KiB,
// while holding the lock of its directory. It does not call fsync, so a power failure may
// leave the record empty.
func (c *Conversation) UpdateRecord(transform func(old []byte) []byte) error {
	path, err := c.dataDir.resolveProjectFile(c.root, c.fileName, forWriting)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	unlock, err := c.dataDir.lockDir(context.Background(), dir)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := c.ReadRecord()
	if err != nil {
		return err
	}
	data := transform(old)
	if len(data) > maxConversationSize {
		return fmt.Errorf("conversation record is too large: got %d bytes, expected at most %d", len(data), maxConversationSize)
	}
	if old == nil {
		pruneConversations(dir)
	}
	return c.dataDir.replaceFile(path, data)
}

// pruneConversations deletes the expired records in dir, and the oldest ones until there is
// capacity for one more. A failed deletion is retried by the next call.
func pruneConversations(dir string) {
	entries, _ := os.ReadDir(dir)
	var records []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			records = append(records, info)
		}
	}
	slices.SortFunc(records, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, record := range records {
		if i >= maxConversationCount-1 || time.Since(record.ModTime()) > conversationRetention {
			os.Remove(filepath.Join(dir, record.Name()))
		}
	}
}
