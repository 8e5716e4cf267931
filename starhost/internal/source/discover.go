package source

import (
	"io/fs"
	"slices"
	"strings"
)

// A trackedDir is a [Dir] with the units discovered in it.
type trackedDir[T any] struct {
	*dirReader
	index           int
	store           *bundleStore
	units           []*trackedUnit[T] // sorted by name; guarded by Set.mu
	testLoadTargets []string          // the files that its tests load; guarded by Set.mu

	listErr     error  // the error from the last listing; guarded by Set.mu
	listVersion uint64 // changes with listErr; guarded by Set.mu
}

// discoverAllUnits claims the units of all directories. Claiming a unit increments its
// claimCount; the caller must pass it to refreshBatch, which releases the claim.
func (s *Set[T]) discoverAllUnits() (units []*trackedUnit[T]) {
	for _, dir := range s.dirs {
		units = append(units, s.discoverUnits(dir)...)
	}
	return units
}

// discoverUnits claims the units of dir: those that are already tracked, those on disk, and
// those that have only a bundle, whose entry file may be in the middle of a save. It stops
// tracking the units that are none of these.
func (s *Set[T]) discoverUnits(dir *trackedDir[T]) []*trackedUnit[T] {
	s.watcher.Load().watchDir(dir)
	children, err := dir.listChildren()
	diskEntries, testLoadTargets := dir.listEntryNames(children), dir.listTestLoadTargets(children)
	storedEntries := dir.store.listEntries()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.isListDirty, dir.testLoadTargets = s.isListDirty || !slices.Equal(testLoadTargets, dir.testLoadTargets), testLoadTargets
	if !isSameError(err, dir.listErr) {
		s.version++
		s.isListDirty, dir.listErr, dir.listVersion = true, err, s.version
	}
	for _, name := range slices.Concat(diskEntries, storedEntries) {
		dir.ensureUnit(name)
	}
	dir.units = slices.DeleteFunc(dir.units, func(unit *trackedUnit[T]) bool {
		_, isOnDisk := slices.BinarySearch(diskEntries, unit.Name)
		_, hasBundle := slices.BinarySearch(storedEntries, unit.Name)
		if !isOnDisk && (dir.isRenamedByCase(unit.Name, diskEntries) || !hasBundle && !unit.state.isPresent && unit.claimCount == 0) {
			s.isListDirty = s.isListDirty || unit.state.isPresent
			s.watcher.Load().unwatchUnit(unit)
			return true
		}
		if hasBundle != (unit.state.lastGood != nil) && unit.state.diskFiles != nil {
			unit.needsBundleWrite.Store(true)
		}
		unit.claimCount++
		return false
	})
	return slices.Clone(dir.units)
}

// listEntryNames returns the sorted names of the possible entries among children.
func (d *trackedDir[T]) listEntryNames(children []fs.DirEntry) (names []string) {
	for _, child := range children {
		if name := d.getEntryName(child.Name(), child.Type()); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// isRenamedByCase reports whether name, which is not among entries, still opens because the
// file system is case-insensitive and one of entries differs from it only in case.
func (d *trackedDir[T]) isRenamedByCase(name string, entries []string) bool {
	_, err := d.statFile(name)
	return err == nil && slices.ContainsFunc(entries, func(entry string) bool { return strings.EqualFold(entry, name) })
}

// discoverChildUnit claims and returns the unit for the file or package directory named
// child in dir, or returns nil if child cannot be an entry.
func (s *Set[T]) discoverChildUnit(dir *trackedDir[T], child string) *trackedUnit[T] {
	name := dir.getEntryName(child, fs.ModeSymlink) // ModeSymlink makes getEntryName look up the file type
	if _, err := dir.statFile(child); name == "" || err != nil && !dir.isLink(child) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	unit := dir.ensureUnit(name)
	unit.claimCount++
	return unit
}

// findUnitIndex returns the index of the named unit in d.units, or its insertion index and
// false.
func (d *trackedDir[T]) findUnitIndex(name string) (int, bool) {
	return slices.BinarySearchFunc(d.units, name, func(unit *trackedUnit[T], name string) int { return strings.Compare(unit.Name, name) })
}

// ensureUnit returns the named unit, and adds it to d.units if it is missing.
func (d *trackedDir[T]) ensureUnit(name string) *trackedUnit[T] {
	i, ok := d.findUnitIndex(name)
	if !ok {
		d.units = slices.Insert(d.units, i, &trackedUnit[T]{
			DirIndex: d.index, Name: name, Path: d.getPath(name),
			dir:         d,
			state:       &unitState[T]{},
			refreshLock: make(chan struct{}, 1),
			reader:      stableReader{dirReader: d.dirReader},
		})
	}
	return d.units[i]
}
