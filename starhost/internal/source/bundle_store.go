package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

// maxSyncCount is the largest number of bundles that syncBundles flushes. More than that
// come from a first run or a checkout, and are left to the operating system's write-back.
const maxSyncCount = 4

// A bundleStore stores the bundles of one extensions directory. It reports its errors only
// as warnings. A nil bundleStore stores nothing.
type bundleStore struct {
	bundles        *datadir.Bundles
	warnings       *warningReporter
	isUsable       atomic.Bool // the last listing succeeded, so the data directory's format is supported
	hasWriteFailed atomic.Bool // a write has failed since the last listing

	mu            sync.Mutex
	unsyncedNames map[string]bool
}

// listEntries returns the sorted names of the entries that have a bundle.
func (s *bundleStore) listEntries() []string {
	if s == nil {
		return nil
	}
	names, err := s.bundles.ListNames()
	s.isUsable.Store(err == nil)
	s.hasWriteFailed.Store(false)
	s.warnings.reportWarning(s.bundles.GetPath(""), "last good versions are not available", err)
	entries := names[:0]
	for _, name := range names {
		if entry := parseBundleName(name); entry != "" {
			entries = append(entries, entry)
		}
	}
	slices.Sort(entries)
	return entries
}

// readBundle returns the bundle of entry, or nil. For a corrupt or unreadable bundle file it
// returns nil and found true.
func (s *bundleStore) readBundle(entry Entry) (b *bundle, found bool) {
	if s == nil || !s.isUsable.Load() {
		return nil, false
	}
	path := s.bundles.GetPath(getBundleName(entry))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false
	}
	if err == nil {
		if b, err = decodeBundle(data); err != nil {
			err = fmt.Errorf("bundle %s is corrupt: %w", path, err)
		}
	}
	s.reportUnusableBundle(entry, err)
	return b, true
}

// reportUnusableBundle warns that the bundle of entry is ignored because of err. A nil err
// clears the warning.
func (s *bundleStore) reportUnusableBundle(entry Entry, err error) {
	s.warnings.reportWarning(entry.Path, "ignoring the last good version of "+entry.Path, err)
}

// writeBundle stores b as the bundle of entry, or removes the bundle if b is nil, provided
// that shouldWrite returns true while the bundle directory is locked. It returns false on
// failure. After one failure it skips all writes until the next listing.
func (s *bundleStore) writeBundle(ctx context.Context, entry Entry, b *bundle, shouldWrite func() bool) bool {
	if s == nil {
		return true
	}
	if !s.isUsable.Load() || s.hasWriteFailed.Load() {
		return false
	}
	var data []byte
	if b != nil {
		data = b.encodeToBytes()
	}
	// A version that is about to be published is stored even if the scan is cancelled.
	err := s.bundles.WriteBundle(context.WithoutCancel(ctx), getBundleName(entry), data, shouldWrite)
	if s.reportWriteError(err); err != nil {
		s.hasWriteFailed.Store(true)
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsyncedNames == nil {
		s.unsyncedNames = map[string]bool{}
	}
	s.unsyncedNames[getBundleName(entry)] = true
	return true
}

func (s *bundleStore) reportWriteError(writeErr error) {
	s.warnings.reportWarning(s.bundles.GetPath("."), "last good versions are not being stored", writeErr)
}

// syncBundles flushes recently written bundles to disk, so that they survive a power
// failure. It is separate from writeBundle so that a reload never waits for fsync.
func (s *bundleStore) syncBundles() {
	if s == nil {
		return
	}
	s.mu.Lock()
	names := s.unsyncedNames
	s.unsyncedNames = nil
	s.mu.Unlock()
	if len(names) > maxSyncCount {
		return
	}
	for name := range names {
		if err := s.bundles.SyncBundle(name); err != nil {
			s.reportWriteError(err)
		}
	}
}
