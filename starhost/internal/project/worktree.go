package project

import (
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// A WorkTree is a directory that has a .git entry.
type WorkTree struct {
	Top string
	// GitDir is the work tree's own git directory. It is empty if .git is a
	// file that does not lead to one.
	GitDir string
	// CommonDir is the git directory that all work trees of the repository
	// share. It differs from GitDir only in a linked worktree.
	CommonDir string
	// MainTop is the real path of the main checkout, if this is a linked
	// worktree and the repository records one.
	MainTop string
	// IsVerifiedLink is true for a linked worktree that the repository's record points back to.
	IsVerifiedLink bool

	linkTarget string // what .git points to, if it is a file
}

// FindWorkTree returns the nearest work tree at or above dir.
func FindWorkTree(dir string) (WorkTree, bool) {
	for top := range WalkAncestors(dir) {
		if tree, ok := readWorkTree(top); ok {
			return tree, true
		}
	}
	return WorkTree{}, false
}

// readWorkTree returns the work tree whose top directory is top, if there is one.
func readWorkTree(top string) (WorkTree, bool) {
	dotGit := filepath.Join(top, ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return WorkTree{}, false
	}
	if !info.Mode().IsRegular() {
		return WorkTree{Top: top, GitDir: dotGit, CommonDir: dotGit}, true
	}
	tree := WorkTree{Top: top, linkTarget: readGitLink(dotGit, "gitdir: ")}
	if tree.linkTarget == "" || !pathExists(filepath.Join(tree.linkTarget, "HEAD")) {
		return tree, true
	}
	tree.GitDir, tree.CommonDir = tree.linkTarget, tree.linkTarget
	if records := filepath.Dir(tree.GitDir); filepath.Base(records) == "worktrees" && isRecordOf(tree.GitDir, top) {
		tree.CommonDir, tree.MainTop = filepath.Dir(records), findMainTop(filepath.Dir(records))
		// The .git file is untrusted input, so only the repository's record verifies the
		// link.
		tree.IsVerifiedLink = readGitLink(filepath.Join(tree.GitDir, "gitdir"), "") == pathutil.ResolveRealPath(dotGit)
	}
	return tree, true
}

// isRecordOf reports whether a repository's record of a worktree points to top,
// or to a directory that no longer exists, as after the worktree was moved without git.
func isRecordOf(record, top string) bool {
	dotGit := readGitLink(filepath.Join(record, "gitdir"), "")
	return dotGit != "" && (dotGit == pathutil.ResolveRealPath(filepath.Join(top, ".git")) || !pathExists(dotGit))
}

// findMainTop returns the main checkout of the repository whose git directory
// is commonDir, or "". A submodule names it in its configuration.
func findMainTop(commonDir string) string {
	if filepath.Base(commonDir) == ".git" {
		return filepath.Dir(commonDir)
	}
	for path := range readConfigValues(filepath.Join(commonDir, "config"), "worktree") {
		if !filepath.IsAbs(path) {
			path = filepath.Join(commonDir, path)
		}
		return pathutil.ResolveRealPath(path)
	}
	return ""
}

// readConfigValues yields the values of key in all sections of a git configuration file.
func readConfigValues(file, key string) iter.Seq[string] {
	return func(yield func(string) bool) {
		data, _ := ReadSmallFile(file)
		for line := range strings.Lines(string(data)) {
			if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key && !yield(strings.Trim(value, "\" \t\r\n")) {
				return
			}
		}
	}
}

// readGitLink returns the real path that follows prefix in one of git's
// one-line files, or "" if the file has none.
func readGitLink(file, prefix string) string {
	data, _ := ReadSmallFile(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(file) + string(filepath.Separator) + target
	}
	return pathutil.ResolveRealPath(target)
}

// maxSmallFileSize is the size limit of [ReadSmallFile], in bytes.
const maxSmallFileSize = 1 << 20

// ReadSmallFile reads a file that an untrusted project supplies. It reports
// false unless path is a readable, regular file of at most 1 MiB.
func ReadSmallFile(path string) ([]byte, bool) {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSmallFileSize {
		return nil, false
	}
	data, err := os.ReadFile(path)
	return data, err == nil
}
