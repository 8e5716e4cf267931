package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// A Change replaces the content of one file. The file may contain an agent's credentials,
// so display only the diff, never the whole content.
type Change struct {
	Path string
	// Before is nil if the file does not exist, and After if it is to be deleted.
	Before, After []byte
}

// A Plan lists the file changes of an installation or uninstallation.
type Plan struct {
	// Changes is empty when there is nothing to do.
	Changes []Change

	backups   []Change
	isPrivate bool // create files and directories with owner-only permissions
}

// ApplyChanges writes the changes. Each file is replaced atomically, keeps its mode, and is
// written through symbolic links. If a file was modified after the plan was built, or cannot
// be written, the earlier changes are rolled back.
func (p *Plan) ApplyChanges() error {
	for i, fileChange := range p.Changes {
		if err := fileChange.applyToFile(p.isPrivate); err != nil {
			for _, applied := range slices.Backward(p.Changes[:i]) {
				err = errors.Join(err, Change{applied.Path, applied.After, applied.Before}.applyToFile(p.isPrivate))
			}
			return err
		}
	}
	for _, fileChange := range p.backups {
		if err := writeOrDeleteFile(fileChange.Path, fileChange.After, true); err != nil {
			return fmt.Errorf("the configuration was changed, but its backup could not be updated: %w", err)
		}
	}
	return nil
}

func (c Change) applyToFile(isPrivate bool) error {
	current, err := readFileIfExists(c.Path)
	if err != nil {
		return err
	}
	if !isSameContent(current, c.Before) {
		return fmt.Errorf("%s was modified by another program during the edit; try again", c.Path)
	}
	if err := writeOrDeleteFile(c.Path, c.After, isPrivate); err != nil {
		return err
	}
	// Delete a directory such as .claude with its last file. os.Remove fails if it is not empty.
	dir := filepath.Dir(c.Path)
	if info, err := os.Lstat(dir); c.After == nil && err == nil && info.IsDir() && isAgentConfigDir(dir) {
		_ = os.Remove(dir)
	}
	return nil
}

func isAgentConfigDir(dir string) bool {
	name, isHidden := strings.CutPrefix(filepath.Base(dir), ".")
	return isHidden && slices.Contains(agent.ListNames(), name)
}

// writeOrDeleteFile writes a file, or deletes it if content is nil.
func writeOrDeleteFile(path string, content []byte, isPrivate bool) error {
	if content == nil {
		if err := os.Remove(pathutil.ResolveRealPath(path)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	mode := fs.FileMode(0o777)
	if isPrivate {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(path), mode); err != nil {
		return err
	}
	return fsutil.WriteAtomic(path, content, mode&^0o111)
}

// isSameContent reports whether two file contents are equal. A missing file (nil) differs from an empty one.
func isSameContent(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
