package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A watcher converts file events into a dirtySet. A nil watcher does nothing.
//
// Units and directories subscribe to keys. A key is either a real path, which matches the
// events on that path, or the real path of a directory plus anyChildSuffix, which matches
// the events on its children.
type watcher[T any] struct {
	events      *fsnotify.Watcher
	warnings    *warningReporter
	dirtySignal chan struct{} // holds a value after dirty has changed

	watchListMu sync.Mutex // serializes changes to the operating system's watches; locked before mu

	mu             sync.Mutex
	keys           map[subscriber[T]][]string
	keySubscribers subscriberIndex[T] // indexed by key
	dirSubscribers subscriberIndex[T] // indexed by watched directory
	realDirPaths   map[string]string  // the real path for each Dir.Path
	dirty          dirtySet[T]
}

const anyChildSuffix = string(filepath.Separator) + "\x00"

// A subscriber is a unit or a directory; exactly one field is set.
type subscriber[T any] struct {
	unit *trackedUnit[T]
	dir  *trackedDir[T]
}

// A subscriberIndex maps each path to its set of subscribers. It has no empty sets.
type subscriberIndex[T any] map[string]map[subscriber[T]]bool

func (r subscriberIndex[T]) addSubscriber(path string, sub subscriber[T]) {
	if r[path] == nil {
		r[path] = map[subscriber[T]]bool{}
	}
	r[path][sub] = true
}

func (r subscriberIndex[T]) removeSubscriber(path string, sub subscriber[T]) {
	if delete(r[path], sub); len(r[path]) == 0 {
		delete(r, path)
	}
}

// A dirtySet holds the units, children and directories that may have changed.
type dirtySet[T any] struct {
	units         map[*trackedUnit[T]]bool
	children      map[dirChild[T]]bool
	dirs          map[*trackedDir[T]]bool
	hasOverflowed bool // events were dropped, so any file may have changed
}

type dirChild[T any] struct {
	dir  *trackedDir[T]
	name string
}

func newDirtySet[T any]() dirtySet[T] {
	return dirtySet[T]{units: map[*trackedUnit[T]]bool{}, children: map[dirChild[T]]bool{}, dirs: map[*trackedDir[T]]bool{}}
}

const noEventsWarning = "file events are unavailable, so changes may take a second to be detected"

// newWatcher returns a watcher, or reports a warning and returns nil if file events are
// unavailable.
func newWatcher[T any](warnings *warningReporter) *watcher[T] {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		warnings.reportWarning(noEventsWarning, noEventsWarning, err)
		return nil
	}
	return &watcher[T]{
		events:         events,
		warnings:       warnings,
		dirtySignal:    make(chan struct{}, 1),
		keys:           map[subscriber[T]][]string{},
		keySubscribers: subscriberIndex[T]{},
		dirSubscribers: subscriberIndex[T]{},
		realDirPaths:   map[string]string{},
		dirty:          newDirtySet[T](),
	}
}

// receiveEvents handles file events until ctx is cancelled, and then closes the watcher.
func (w *watcher[T]) receiveEvents(ctx context.Context) {
	defer w.events.Close()
	for {
		select {
		case <-ctx.Done():
			return
		case event, isOpen := <-w.events.Events:
			if !isOpen {
				return
			}
			w.handleEvent(event)
		case <-w.events.Errors: //nolint:errcheck // any error may mean that events were dropped
			w.markOverflow()
		}
	}
}

func (w *watcher[T]) handleEvent(event fsnotify.Event) {
	path := filepath.Clean(event.Name)
	w.mu.Lock()
	defer w.mu.Unlock()
	for sub := range w.keySubscribers[path] {
		w.markSubscriberDirty(sub)
	}
	if event.Has(fsnotify.Remove | fsnotify.Rename) {
		for sub := range w.dirSubscribers[path] {
			w.markSubscriberDirty(sub)
		}
	}
	name := filepath.Base(path)
	for sub := range w.keySubscribers[filepath.Dir(path)+anyChildSuffix] {
		switch {
		case strings.HasPrefix(name, "."):
			continue
		case sub.unit != nil:
			w.dirty.units[sub.unit] = true
		case isTestFile(name):
			w.dirty.dirs[sub.dir] = true
		default:
			w.dirty.children[dirChild[T]{sub.dir, name}] = true
		}
		w.signalDirty()
	}
}

// markSubscriberDirty records an event on a key of sub. The caller holds w.mu.
func (w *watcher[T]) markSubscriberDirty(sub subscriber[T]) {
	if sub.unit != nil {
		sub.unit.hasFileEvent.Store(true)
		w.dirty.units[sub.unit] = true
	} else {
		w.dirty.dirs[sub.dir] = true
	}
	w.signalDirty()
}

// markOverflow requests a refresh of all units.
func (w *watcher[T]) markOverflow() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dirty.hasOverflowed = true
	w.signalDirty()
}

// markUnitDirty requests a refresh of unit.
func (w *watcher[T]) markUnitDirty(unit *trackedUnit[T]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dirty.units[unit] = true
	w.signalDirty()
}

func (w *watcher[T]) signalDirty() {
	select {
	case w.dirtySignal <- struct{}{}:
	default:
	}
}

// takeDirtySet returns the dirty set and resets it.
func (w *watcher[T]) takeDirtySet() dirtySet[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	dirty := w.dirty
	w.dirty = newDirtySet[T]()
	return dirty
}

// watchDir watches the children of dir, and dir itself for creation, deletion or a change of
// symlink target.
func (w *watcher[T]) watchDir(dir *trackedDir[T]) {
	if w == nil || dir.FS != nil {
		return
	}
	w.updateWatches(subscriber[T]{dir: dir}, func() []string {
		var resolver watchPathResolver
		resolved := resolver.addDir("", dir.Path)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.realDirPaths[dir.Path] = resolved
		return resolver.keys
	})
}

// watchUnit watches the entry of unit and the names in files, and reports whether its keys
// changed.
func (w *watcher[T]) watchUnit(unit *trackedUnit[T], files fileSet) bool {
	if w == nil || unit.dir.FS != nil {
		return false
	}
	return w.updateWatches(subscriber[T]{unit: unit}, func() []string {
		w.mu.Lock()
		base := w.realDirPaths[unit.dir.Path]
		w.mu.Unlock()
		if base == "" {
			return nil // The directory's own keys report when it is recreated.
		}
		var resolver watchPathResolver
		resolver.addFile(base, unit.Name)
		for name := range files {
			if pkg, ok := strings.CutSuffix(name, pageListSuffix); ok {
				resolver.addDir(base, pkg+"/docs")
				resolver.addDir(base, pkg+"/skills")
				pages, _ := unit.dir.listPageCandidates(pkg)
				for _, page := range pages {
					resolver.addFile(base, name+page)
				}
			} else if name != unit.Name {
				resolver.addFile(base, name)
			}
		}
		return resolver.keys
	})
}

// updateWatches subscribes sub to the keys that resolveKeys returns, and reports whether
// they changed. A directory can be created after its path is resolved but before its parent
// is watched, so the keys are resolved again after a change.
func (w *watcher[T]) updateWatches(sub subscriber[T], resolveKeys func() []string) (isChanged bool) {
	for range 4 {
		keys := resolveKeys()
		slices.Sort(keys)
		if !w.subscribeToKeys(sub, slices.Compact(keys)) {
			break
		}
		isChanged = true
	}
	return isChanged
}

// unwatchUnit removes the subscriptions of unit.
func (w *watcher[T]) unwatchUnit(unit *trackedUnit[T]) {
	if w != nil {
		w.subscribeToKeys(subscriber[T]{unit: unit}, nil)
	}
}

// subscribeToKeys replaces the keys of sub, and reports whether they changed or are already
// out of date. It adds their watches even if they did not change, because deleting a
// directory removes its watch.
func (w *watcher[T]) subscribeToKeys(sub subscriber[T], keys []string) (isChanged bool) {
	w.watchListMu.Lock()
	defer w.watchListMu.Unlock()
	unusedDirs, isChanged := w.indexKeys(sub, keys)
	for _, dir := range unusedDirs {
		// An active watch on a path that no longer exists has moved with its directory, and
		// may have been shared with a watch on the new path.
		if w.events.Remove(dir) == nil {
			if _, err := os.Lstat(dir); err != nil {
				w.markOverflow()
			}
		}
	}
	for _, dir := range listParentDirs(keys) {
		switch err := w.events.Add(dir); {
		case errors.Is(normalizeFileError(err), fs.ErrNotExist):
			isChanged = true
		case errors.Is(err, syscall.ENOSPC):
			w.warnings.reportWarning(noEventsWarning, noEventsWarning, errors.New("out of file watches: raise fs.inotify.max_user_watches"))
		case err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fsnotify.ErrClosed):
			w.warnings.reportWarning(noEventsWarning, noEventsWarning, &fs.PathError{Op: "watch", Path: dir, Err: err})
		}
	}
	return isChanged
}

// indexKeys records the keys of sub, and returns the directories that no longer need a
// watch.
func (w *watcher[T]) indexKeys(sub subscriber[T], keys []string) (unusedDirs []string, isChanged bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	oldKeys := w.keys[sub]
	if slices.Equal(oldKeys, keys) {
		return nil, false
	}
	for _, key := range oldKeys {
		w.keySubscribers.removeSubscriber(key, sub)
		w.dirSubscribers.removeSubscriber(filepath.Dir(key), sub)
	}
	for _, key := range keys {
		w.keySubscribers.addSubscriber(key, sub)
		w.dirSubscribers.addSubscriber(filepath.Dir(key), sub)
	}
	if w.keys[sub] = keys; len(keys) == 0 {
		delete(w.keys, sub)
	}
	return slices.DeleteFunc(listParentDirs(oldKeys), func(dir string) bool { return w.dirSubscribers[dir] != nil }), true
}

// listParentDirs returns the directories that must be watched to receive the events for
// keys.
func listParentDirs(keys []string) []string {
	dirs := make([]string, len(keys))
	for i, key := range keys {
		dirs[i] = filepath.Dir(key)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
