package datadir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// markerFileName is the file that holds a work tree's random token.
const markerFileName = "starhost-id"

// A location holds the real paths of a project and of its marker file.
type location struct {
	// top is the top of the git work tree, or the root of a project outside git.
	top string
	// subdirectory is the project root relative to top.
	subdirectory string
	// markerPath is in the git directory, which no clone can write to, or in
	// .vis/local outside git. It is empty for a work tree with no git directory.
	markerPath string
}

func (loc location) getRoot() string { return filepath.Join(loc.top, loc.subdirectory) }

// locateProject returns the location of the project at root. If inMainCheckout
// is set, a project in a linked worktree maps to its counterpart in the main one.
func locateProject(root string, inMainCheckout bool) location {
	root = pathutil.ResolveRealPath(root)
	tree, inGit := project.FindWorkTree(root)
	if !inGit {
		return locateOutsideGit(root)
	}
	loc, gitDir := location{top: tree.Top, subdirectory: project.RebasePath(root, tree.Top, ".")}, tree.GitDir
	if inMainCheckout && tree.IsVerifiedLink {
		if loc.top, gitDir = tree.MainTop, tree.CommonDir; filepath.Base(gitDir) != ".git" { // its worktrees share trust only with each other
			loc.top = filepath.Dir(tree.GitDir)
		}
	}
	if gitDir != "" {
		loc.markerPath = filepath.Join(gitDir, markerFileName)
	}
	return loc
}

func locateOutsideGit(root string) location {
	return location{top: root, subdirectory: ".", markerPath: filepath.Join(root, ".vis", "local", markerFileName)}
}

func (loc location) isOutsideGit() bool { return loc == locateOutsideGit(loc.top) }

// readIdentity returns the digest of the marker's token and the subdirectory,
// or "" if there is no marker.
func (loc location) readIdentity() string {
	data, _ := project.ReadSmallFile(loc.markerPath)
	token := strings.TrimSpace(string(data))
	if token == "" {
		return ""
	}
	return computeDigest(token + "\x00" + filepath.ToSlash(loc.subdirectory))
}

// readSubprojectAlias returns a name for a project below the top of its work tree
// that stays the same when its directory is renamed, or "" for any other project.
func (loc location) readSubprojectAlias() string {
	if loc.subdirectory == "." {
		return ""
	}
	if fingerprint := getFingerprint(filepath.Join(loc.getRoot(), ".vis")); fingerprint != "" {
		return computeDigest(fingerprint)
	}
	return ""
}

// canHaveMarker reports whether there is a directory for the marker. Outside git
// that needs .vis, so that running in an arbitrary directory leaves it unchanged.
func (loc location) canHaveMarker() bool {
	return loc.markerPath != "" && (!loc.isOutsideGit() || pathExists(filepath.Join(loc.top, ".vis")))
}

// createMarker writes a new token, unless there is one.
func (loc location) createMarker() error {
	if !loc.canHaveMarker() || pathExists(loc.markerPath) {
		return nil
	}
	dir := filepath.Dir(loc.markerPath)
	if loc.isOutsideGit() {
		if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := fsutil.WriteAtomic(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o666); err != nil {
			return err
		}
	}
	temporaryPath := filepath.Join(dir, "."+rand.Text()+".tmp")
	if err := fsutil.WriteAtomic(temporaryPath, []byte(rand.Text()+"\n"), 0o644); err != nil {
		return err
	}
	defer os.Remove(temporaryPath)
	// Unlike a rename, a link fails if a process with another data directory created the
	// marker first.
	err := os.Link(temporaryPath, loc.markerPath)
	if err != nil && !pathExists(loc.markerPath) { // the file system has no hard links
		return fsutil.RenameFile(temporaryPath, loc.markerPath)
	}
	fsutil.SyncDir(dir)
	return nil
}
