package datadir

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// A StateLayer identifies the kind of directory that an extension is loaded from.
type StateLayer string

// The layers whose extensions can have the same name in one project.
const (
	UserLayer    StateLayer = "user"
	ProjectLayer StateLayer = "project"
)

// namesPrefix starts the name of each file that holds a [stateNames].
const namesPrefix = "names-"

// stateNames maps each layer to the name that its extension's state is stored under.
type stateNames map[StateLayer]string

// ResolveStateName returns the name under which an extension's state is stored in the
// project at root, or for all projects if root is "". The result is name, unless
// hasNameConflict is set, meaning that the other layer has an extension of that name too,
// and that extension used the state first. The result is then permanently NAME@LAYER. The
// choice is stored only if shouldPersist is set.
func (d *DataDir) ResolveStateName(root, name string, layer StateLayer, hasNameConflict, shouldPersist bool) (string, error) {
	dir, err := d.EnsureStateDir(root)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, namesPrefix+computeDigest(name))
	names, isChanged, err := assignStateName(path, name, layer, hasNameConflict)
	if err != nil || !isChanged || !shouldPersist {
		return names[layer], err
	}
	unlock, err := d.lockDir(context.Background(), dir)
	if err != nil {
		return names[layer], ignoreErrorWithoutConflict(err, hasNameConflict)
	}
	defer unlock()
	if names, _, err = assignStateName(path, name, layer, hasNameConflict); err != nil {
		return "", err
	}
	data, _ := json.Marshal(names) // a map of strings cannot fail to encode
	return names[layer], ignoreErrorWithoutConflict(d.wrapWriteError(fsutil.WriteAtomic(path, data, fileMode)), hasNameConflict)
}

// copyStateNames copies each name assignment in sourceDir that the project at root lacks.
func (d *DataDir) copyStateNames(sourceDir, root string) error {
	dir, err := d.EnsureStateDir(root)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(sourceDir)
	for _, entry := range entries {
		if target := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), namesPrefix) && !pathExists(target) {
			data, err := os.ReadFile(filepath.Join(sourceDir, entry.Name()))
			if err == nil {
				err = d.wrapWriteError(fsutil.WriteAtomic(target, data, fileMode))
			}
			if err != nil {
				return err
			}
		}
	}
	return ignoreNotExist(err)
}

// ignoreErrorWithoutConflict returns err only if hasNameConflict is set. Without a conflict
// the name need not be stored, so state on a full or read-only disk stays readable.
func ignoreErrorWithoutConflict(err error, hasNameConflict bool) error {
	if hasNameConflict {
		return err
	}
	return nil
}

// assignStateName reads the names in the file at path, and adds one for layer if it has none.
func assignStateName(path, name string, layer StateLayer, hasNameConflict bool) (names stateNames, isChanged bool, _ error) {
	names = stateNames{}
	data, err := os.ReadFile(path)
	if err == nil {
		if err = json.Unmarshal(data, &names); err != nil {
			err = fmt.Errorf("%s is corrupt: %w", path, err)
		}
	}
	if ignoreNotExist(err) != nil || names[layer] != "" {
		return names, false, err
	}
	switch {
	case !hasNameConflict: // an extension that was moved to the other layer keeps its state
		maps.DeleteFunc(names, func(_ StateLayer, stored string) bool { return stored == name })
		names[layer] = name
	case layer == ProjectLayer && names[UserLayer] != name, layer == UserLayer && names[ProjectLayer] != "" && names[ProjectLayer] != name:
		names[layer] = name
	default:
		names[layer] = name + "@" + string(layer)
	}
	return names, true, nil
}
