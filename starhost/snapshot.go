package starhost

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost/internal/source"
)

// A Status indicates which version of an extension runs, if any.
type Status string

// The statuses.
const (
	// StatusOK means that the current files are loaded.
	StatusOK Status = "ok"
	// StatusStale means that the last good version runs because the current files fail to load.
	StatusStale Status = "stale"
	// StatusFailed means that the files fail to load and there is no last good version.
	StatusFailed Status = "failed"
	// StatusInactive means that the activation callback returned false. Only the hooks run.
	StatusInactive Status = "inactive"
	// StatusShadowed means that a later extension has the same name. Only the guards run.
	StatusShadowed Status = "shadowed"
)

// An extensionEntry is a snapshot's record of one entry file or one Go extension.
type extensionEntry struct {
	*lazyExtension // nil if the entry has failed
	name           string
	stem           string // the name to use if the entry has failed
	file           string
	dir            extensionDir
	err            *Error        // the load error of a stale or failed entry
	summary        sourceSummary // summarizes the files that caused err
	revision       uint64        // changes whenever the entry is reloaded
	isGo           bool
	isUntrusted    bool
	isShadowed     bool
	isFromMemory   bool                    // loaded by Host.Load
	stateName      *atomic.Pointer[string] // caches the name that its state is stored under
}

func newExtensionEntry(sourceUnit source.Unit[*lazyExtension], dir extensionDir) *extensionEntry {
	entry := &extensionEntry{
		name: sourceUnit.GetStem(), stem: sourceUnit.GetStem(), file: sourceUnit.Path, dir: dir, revision: sourceUnit.Version,
		isUntrusted: dir.isUntrusted, stateName: new(atomic.Pointer[string]),
	}
	if sourceUnit.IsLoaded {
		entry.lazyExtension, entry.name = sourceUnit.Value, sourceUnit.Value.manifest.Name
	}
	if sourceUnit.Err != nil {
		if entry.err, _ = errors.AsType[*Error](sourceUnit.Err); entry.err == nil {
			entry.err = extension.AsError(sourceUnit.Err).SetDefaultPosition(sourceUnit.Path, 1)
		}
		entry.summary = summarizeSources(sourceUnit.ListSources())
	}
	return entry
}

func (e *extensionEntry) getLoadStatus() Status {
	switch {
	case e.lazyExtension == nil:
		return StatusFailed
	case e.err != nil:
		return StatusStale
	}
	return StatusOK
}

// formatWarning returns the warning about a stale or failed entry.
func (e *extensionEntry) formatWarning() string {
	if e.lazyExtension == nil {
		return fmt.Sprintf("%s failed to load, so its tools and rules are missing: %v", e.name, e.err)
	}
	return fmt.Sprintf("%s is stale, so its last good version runs: %v", e.name, e.err)
}

// A handlerRef identifies a tool or a hook by its entry and its index in that entry.
type handlerRef struct {
	entry *extensionEntry
	index int
}

// A snapshot is an immutable set of extensions with its routing tables. A request uses one
// snapshot from start to end, even across a reload.
type snapshot struct {
	entries         []*extensionEntry // all, in load order
	runnableEntries []*extensionEntry // the entries that are loaded, trusted and not shadowed

	routes      map[extension.RouteKey]handlerRef
	toolRoutes  map[string]handlerRef // the tools of routes, by a key that is faster to hash
	wireRoutes  map[string]handlerRef // tools by wire name
	templates   []string              // URI templates, in load order
	chain       *hooks.Chain
	hooks       []handlerRef // indexed like the hooks of chain
	secretNames []string

	untrustedRoots []string // the roots of the untrusted projects that have entries
	missingGuards  []missingGuard
	nameConflicts  []*Error
	// missingHookReasons reports the untrusted projects and failed extensions. warnings has the
	// same messages, followed by those for stale extensions, name conflicts and invalid op
	// patterns.
	missingHookReasons, warnings []string

	replaced chan struct{}
}

func newSnapshot(h *Host, entries []*extensionEntry) *snapshot {
	latestByName, routeCount := make(map[string]*extensionEntry, len(entries)), 0
	for _, entry := range entries {
		if entry.lazyExtension != nil && !entry.isUntrusted {
			latestByName[entry.name], routeCount = entry, routeCount+len(entry.manifest.RouteKeys)
		}
	}
	result := &snapshot{entries: entries, routes: make(map[extension.RouteKey]handlerRef, routeCount), toolRoutes: make(map[string]handlerRef, routeCount), wireRoutes: make(map[string]handlerRef, routeCount), replaced: make(chan struct{})}
	var chainHooks []hooks.Hook
	for _, entry := range entries {
		result.secretNames = append(result.secretNames, h.listSecretNames(entry)...)
		if entry.isUntrusted && !slices.Contains(result.untrustedRoots, entry.dir.root) {
			result.untrustedRoots = append(result.untrustedRoots, entry.dir.root)
		}
		if entry.lazyExtension == nil && !entry.isUntrusted && entry.summary.mayHaveGuard {
			result.addFailedGuard(entry)
		}
		if entry.lazyExtension == nil || entry.isUntrusted {
			continue
		}
		entry.isShadowed = latestByName[entry.name] != entry
		for i, hook := range entry.manifest.Hooks {
			if hook.Guard || !entry.isShadowed {
				chainHooks, result.hooks = append(chainHooks, hook), append(result.hooks, handlerRef{entry, i})
			}
		}
		if !entry.isShadowed {
			result.runnableEntries = append(result.runnableEntries, entry)
			result.addRoutes(entry)
		}
	}
	result.chain = hooks.NewChain(chainHooks)
	result.collectWarnings()
	for _, pattern := range findUnknownPatterns(entries, h.listProgramOps()) {
		result.addUnknownPattern(pattern)
	}
	return result
}

// listSecretNames returns the variables that entry declares as secrets, which are masked even while it does not run.
// A script cannot name a variable that the permissions deny, because the masking would confirm guesses of its value.
func (h *Host) listSecretNames(entry *extensionEntry) []string {
	names := slices.Clone(entry.summary.secrets)
	if entry.lazyExtension != nil {
		names = append(names, entry.manifest.Secrets...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !entry.isGo && !h.allowLists.allowsVariable(name) })
}

// withoutStale returns a copy of s in which each stale entry is marked as failed.
func (s *snapshot) withoutStale(h *Host) *snapshot {
	entries := make([]*extensionEntry, len(s.entries))
	for i, entry := range s.entries {
		if entries[i] = new(*entry); entry.getLoadStatus() == StatusStale {
			entries[i].lazyExtension, entries[i].name, entries[i].isShadowed = nil, entry.stem, false
		}
	}
	return newSnapshot(h, entries)
}

// addRoutes adds a route for each handler of entry. A name that an earlier entry owns is recorded
// as a name conflict.
func (s *snapshot) addRoutes(entry *extensionEntry) {
	for i, routeKey := range entry.manifest.RouteKeys {
		if routeKey.Kind == extension.KindExtensionPoint { // CallAll searches the entries
			continue
		}
		if existing, exists := s.routes[routeKey]; exists {
			s.addNameConflict(entry, "the %s %s conflicts with that of %s, which keeps the name", routeKey.Kind, routeKey.Name, existing.entry.name)
			continue
		}
		s.routes[routeKey] = handlerRef{entry, i}
		switch routeKey.Kind {
		case extension.KindTemplate:
			s.templates = append(s.templates, routeKey.Name)
		case extension.KindTool:
			s.toolRoutes[routeKey.Name] = handlerRef{entry, i}
			wireName := extension.FormatWireName(routeKey.Name)
			if existing, exists := s.wireRoutes[wireName]; exists {
				s.addNameConflict(entry, "the tool %s conflicts with %s of %s, which keeps the MCP name %s",
					routeKey.Name, existing.entry.manifest.RouteKeys[existing.index].Name, existing.entry.name, wireName)
			} else {
				s.wireRoutes[wireName] = handlerRef{entry, i}
			}
		}
	}
}

func (s *snapshot) addNameConflict(entry *extensionEntry, format string, args ...any) {
	s.nameConflicts = append(s.nameConflicts, extension.Errorf(CodeFailed, format, args...).SetDefaultPosition(entry.file, 0))
}

func (s *snapshot) collectWarnings() {
	for _, root := range s.untrustedRoots {
		s.missingHookReasons = append(s.missingHookReasons, formatUntrustedWarning(root))
	}
	for _, entry := range s.entries {
		switch {
		case entry.isUntrusted || entry.err == nil:
		case entry.lazyExtension == nil:
			s.missingHookReasons = append(s.missingHookReasons, entry.formatWarning())
		default:
			s.warnings = append(s.warnings, entry.formatWarning())
		}
	}
	s.warnings = slices.Concat(s.missingHookReasons, s.warnings)
	for _, conflict := range s.nameConflicts {
		s.warnings = append(s.warnings, conflict.Error())
	}
}

func formatUntrustedWarning(root string) string {
	return fmt.Sprintf("the project %s is untrusted, so its extensions don't run; read them, then run `starhost trust` there", root)
}

func (s *snapshot) indexByFile() map[string]*extensionEntry {
	entries := make(map[string]*extensionEntry, len(s.entries))
	for _, entry := range s.entries {
		entries[entry.file] = entry
	}
	return entries
}
