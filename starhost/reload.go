package starhost

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/source"
)

// A ReloadEvent reports a change in one extension.
type ReloadEvent struct {
	// Event is "loaded", "stale", "failed" or "removed".
	Event     string `json:"event"`
	Extension string `json:"extension"`
	File      string `json:"file"`
	// Error is the load error of a stale or failed extension.
	Error *Error `json:"error,omitempty"`
}

// publishedEntries holds the parts of the current snapshot. Its mutex serializes the publishing of snapshots.
type publishedEntries struct {
	mu           sync.Mutex
	files        []*extensionEntry // from directories
	scripts      []*extensionEntry // from Host.Load, in the order of their first load
	lastRevision uint64            // of scripts
}

// sourceState holds the directories that a host loads from, and the source set that reads them.
type sourceState struct {
	mu sync.Mutex
	// set and dirs are replaced when a project appears or its trust changes.
	set  *source.Set[*lazyExtension]
	dirs atomic.Pointer[[]extensionDir]
	// initialLayers caches the projects found by resolveOptions for the first load.
	initialLayers []project.Layer
	isClosed      bool
}

func (s *sourceState) closeSet() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.set != nil && !s.isClosed {
		s.set.Close()
	}
	s.isClosed = true
}

// Reload loads the extensions whose files have changed or that use [Options.Resolve], applies changes of trust, and
// returns when the result is in use. An extension that fails to load keeps its last good version. It returns an
// error if a directory or an element of [Options.FS] cannot be listed.
func (h *Host) Reload(ctx context.Context) error {
	set, isNew, err := h.ensureSourceSet(false)
	if err != nil {
		return err
	}
	if isNew && h.opts.Watch && len(*h.sources.dirs.Load()) > 0 {
		defer set.StartWatcher()
	}
	if err := set.ScanDirectories(ctx); err != nil {
		return err
	}
	return set.GetListError()
}

// ensureSourceSet returns the source set for the current projects and their trust, and reports
// whether it was just created. A project whose trust record cannot be read is untrusted, except
// that with isPoll the existing set is kept.
func (h *Host) ensureSourceSet(isPoll bool) (set *source.Set[*lazyExtension], isNew bool, err error) {
	sources := &h.sources
	sources.mu.Lock()
	defer sources.mu.Unlock()
	if sources.isClosed {
		return nil, false, newClosedError()
	}
	layers := sources.initialLayers
	if sources.initialLayers = nil; layers == nil && h.usesDiscovery() {
		layers = project.FindLayers(h.opts.WorkDir, h.getEnvVariable)
	}
	dirs, err := h.listDirs(layers)
	if err != nil && isPoll {
		return sources.set, false, nil
	} else if err != nil {
		h.opts.Logger.Warn("reading trust", "error", err)
	}
	if sources.set != nil {
		if slices.Equal(dirs, *sources.dirs.Load()) {
			return sources.set, false, nil
		}
		sources.set.Close()
	}
	sources.dirs.Store(&dirs)
	isFirstPublish := true
	sources.set = source.New(source.Config[*lazyExtension]{
		Dirs: h.newSourceDirs(dirs), NoStale: h.opts.NoStale, MaxFileSize: h.limits.Source,
		Load: h.newEntryLoader(dirs),
		HasOtherInputs: func(lazyExt *lazyExtension, err error) bool {
			return h.opts.Resolve != nil && (err != nil && !errors.Is(err, source.ErrNotEntry) || lazyExt != nil && lazyExt.usesResolve)
		},
		Publish: func(units []source.Unit[*lazyExtension]) {
			if isFirstPublish {
				isFirstPublish = false
				h.publishFiles(buildEntries(units, dirs))
			} else {
				h.publishFiles(buildEntries(units, h.recheckTrust(dirs)))
			}
		},
		ReportWarning: func(err error) { h.opts.Logger.Warn(err.Error()) },
	})
	return sources.set, true, nil
}

// recheckTrust returns a copy of dirs in which directories that are no longer trusted have
// isUntrusted set. Changed files may belong to a different repository, and must not run in the
// interval before the next poll.
func (h *Host) recheckTrust(dirs []extensionDir) []extensionDir {
	dirs = slices.Clone(dirs)
	for i, dir := range dirs {
		if dir.needsTrust && !dir.isUntrusted {
			trusted, err := h.dataDir.IsTrusted(dir.root)
			dirs[i].isUntrusted = !trusted && err == nil
		}
	}
	return dirs
}

// buildEntries returns the entries for units, which were loaded from dirs.
func buildEntries(units []source.Unit[*lazyExtension], dirs []extensionDir) []*extensionEntry {
	entries := make([]*extensionEntry, 0, len(units))
	for _, sourceUnit := range units {
		// A worktree's own directory follows the inherited one, and usually has the same files.
		if !dirs[sourceUnit.DirIndex].isInherited() || !slices.ContainsFunc(units, func(ownUnit source.Unit[*lazyExtension]) bool {
			return ownUnit.DirIndex == sourceUnit.DirIndex+1 && ownUnit.IsCopyOf(sourceUnit)
		}) {
			entries = append(entries, newExtensionEntry(sourceUnit, dirs[sourceUnit.DirIndex]))
		}
	}
	return entries
}

// watchProjects polls every second for new projects and for changes of trust, until the host is
// closed.
func (h *Host) watchProjects() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-h.lifetimeCtx.Done():
			return
		case <-ticker.C:
		}
		if set, isNew, err := h.ensureSourceSet(true); err == nil && isNew {
			_ = set.ScanDirectories(h.lifetimeCtx) // fails only when the host is closing
			set.StartWatcher()
		}
	}
}

// Changed returns a channel that is closed when the extensions next change.
func (h *Host) Changed() <-chan struct{} { return h.currentSnapshot.Load().replaced }

func (h *Host) publishFiles(entries []*extensionEntry) {
	h.published.mu.Lock()
	defer h.published.mu.Unlock()
	h.published.files = entries
	h.publishSnapshot()
}

// publishSnapshot replaces the current snapshot with one of the Go extensions and h.published, whose mutex the
// caller holds. It reports each difference to [Options.OnReload].
func (h *Host) publishSnapshot() {
	entries := slices.Concat(h.goExtensions, h.published.files, h.published.scripts)
	for i, entry := range entries {
		entries[i] = new(*entry) // newSnapshot modifies its entries
	}
	next := newSnapshot(h, entries)
	previous := h.currentSnapshot.Swap(next)
	close(previous.replaced)
	if h.opts.OnReload == nil {
		return
	}
	previousByFile, nextByFile := previous.indexByFile(), next.indexByFile()
	for _, entry := range previous.entries {
		if nextEntry := nextByFile[entry.file]; nextEntry == nil || nextEntry.name != entry.name && entry.lazyExtension != nil && nextEntry.lazyExtension != nil {
			h.opts.OnReload(ReloadEvent{Event: "removed", Extension: entry.name, File: entry.file})
		}
	}
	outputMasker := h.newMasker(next)
	for _, entry := range next.entries {
		if previousEntry := previousByFile[entry.file]; previousEntry == nil || previousEntry.revision != entry.revision || previousEntry.isUntrusted != entry.isUntrusted {
			event := ReloadEvent{Event: string(entry.getLoadStatus()), Extension: entry.name, File: entry.file, Error: outputMasker.maskError(entry.err)}
			if entry.err == nil {
				event.Event = "loaded"
			}
			h.opts.OnReload(event)
		}
	}
}
