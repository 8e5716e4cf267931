package source

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// errMarkedAsHelper replaces the error of a load that was skipped because of a helper
// marker. It is never published.
var errMarkedAsHelper = errors.New("marked as a helper")

// claimOrphanedHelpers claims the units whose load was skipped because of a helper marker,
// but that no other unit loads any more. They must now be loaded, so that they are published
// with their own error.
func (s *Set[T]) claimOrphanedHelpers() (units []*trackedUnit[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isListDirty {
		return nil
	}
	for _, dir := range s.dirs {
		helpers := dir.findHelpers()
		for _, unit := range dir.units {
			if errors.Is(unit.state.err, errMarkedAsHelper) && !helpers[unit] {
				unit.isOrphanedHelper.Store(true)
				unit.claimCount++
				units = append(units, unit)
			}
		}
	}
	return units
}

// mayBeHelper reports whether u is a top-level file that is not known to be an extension.
func (u *trackedUnit[T]) mayBeHelper() bool {
	state := u.state
	return state.err != nil && !strings.Contains(u.Name, "/") && (state.lastGood == nil || errors.Is(state.err, ErrNotEntry))
}

// findHelpers returns the helper units: those that are not extensions and that a published
// unit or a test loads.
func (d *trackedDir[T]) findHelpers() map[*trackedUnit[T]]bool {
	if !slices.ContainsFunc(d.units, (*trackedUnit[T]).mayBeHelper) {
		return nil
	}
	listLoadedHelpers := func(unit *trackedUnit[T]) (units []*trackedUnit[T]) {
		for _, name := range unit.state.dependencies {
			if i, ok := d.findUnitIndex(name); ok && d.units[i].mayBeHelper() {
				units = append(units, d.units[i])
			}
		}
		return units
	}
	isLoadedByOther := map[*trackedUnit[T]]bool{}
	for _, unit := range d.units {
		for _, helper := range listLoadedHelpers(unit) {
			isLoadedByOther[helper] = true
		}
	}
	// Marking starts from the units that no other unit loads. Files that only load each
	// other therefore stay in the published list, which shows their errors.
	helpers := map[*trackedUnit[T]]bool{}
	var markHelpers func(*trackedUnit[T])
	markHelpers = func(unit *trackedUnit[T]) {
		for _, helper := range listLoadedHelpers(unit) {
			if !helpers[helper] {
				helpers[helper] = true
				markHelpers(helper)
			}
		}
	}
	for _, unit := range d.units {
		if !isLoadedByOther[unit] {
			markHelpers(unit)
		}
	}
	// A test also loads the entry that it tests, so a load by a test marks a file as a
	// helper only if the file has never been an extension and has no other error.
	for _, name := range d.testLoadTargets {
		if i, ok := d.findUnitIndex(name); ok && d.units[i].isPlainModule() {
			helpers[d.units[i]] = true
			markHelpers(d.units[i])
		}
	}
	return helpers
}

// isPlainModule reports whether u has never been an extension, and its only error is that
// it registers none.
func (u *trackedUnit[T]) isPlainModule() bool {
	return u.mayBeHelper() && u.state.lastGood == nil && (errors.Is(u.state.err, ErrNotEntry) || errors.Is(u.state.err, errMarkedAsHelper))
}

// listTestLoadTargets returns the files that the tests among children load.
func (d *trackedDir[T]) listTestLoadTargets(children []fs.DirEntry) (names []string) {
	for _, child := range children {
		if isTestFile(child.Name()) {
			for _, target := range scanLoadTargets(d.readUnlocked(child.Name()).data) {
				names = append(names, path.Clean(target))
			}
		}
	}
	return names
}

// listDependencies returns the other top-level files that entry loads, that its last good
// version loaded, or that it would load if it had not failed earlier.
func listDependencies[T any](entry string, state *unitState[T]) (dependencies []string) {
	addDependency := func(name string) {
		if name != entry && !strings.Contains(name, "/") {
			dependencies = append(dependencies, name)
		}
	}
	for name := range state.diskFiles {
		addDependency(name)
	}
	if state.err == nil {
		return dependencies
	}
	if state.lastGood != nil {
		for name := range state.lastGood.files {
			addDependency(name)
		}
	}
	return dependencies
}

// addLoadTargets returns a copy of files plus the transitive targets of their load
// statements, which a load that failed early has not read.
func (r *dirReader) addLoadTargets(files fileSet) fileSet {
	files = maps.Clone(files)
	for pending := slices.Collect(maps.Keys(files)); len(pending) > 0; pending = pending[1:] {
		for _, target := range scanLoadTargets(files[pending[0]].data) {
			name := path.Join(path.Dir(pending[0]), target)
			_, isRead := files[name]
			if !isRead && strings.HasSuffix(pending[0], sourceSuffix) && strings.HasSuffix(name, sourceSuffix) && fs.ValidPath(name) {
				files[name], pending = r.readUnlocked(name), append(pending, name)
			}
		}
	}
	return files
}

// scanLoadTargets returns the quoted names that follow "load" at the start of a line. source
// may contain syntax errors.
func scanLoadTargets(source []byte) (targets []string) {
	inLoad := false
	for line := range bytes.Lines(fsutil.TrimBOM(source)) {
		line, startsLoad := bytes.CutPrefix(bytes.TrimSpace(line), []byte("load"))
		line = bytes.TrimLeft(line, "( \t")
		inLoad = inLoad || startsLoad
		if !inLoad || len(line) == 0 || line[0] == '#' {
			continue
		}
		inLoad = false
		if line[0] == '"' || line[0] == '\'' {
			target, _, _ := bytes.Cut(line[1:], line[:1])
			targets = append(targets, string(target))
		}
	}
	return targets
}
