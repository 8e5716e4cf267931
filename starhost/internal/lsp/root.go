package lsp

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/sourcefile"
)

// A sourceRoot is the directory inside which the load statements of a file must stay.
type sourceRoot struct {
	dir string
	// isExtensionsDir is false if the file is in no extensions directory, and dir is its own directory.
	isExtensionsDir bool
}

// findRoot returns the root for the file at filePath. Its dir is a prefix of filePath, even through a symbolic link.
func (w *workspace) findRoot(filePath string) sourceRoot {
	configuredDirs := slices.Clone(w.options.Dirs)
	if dataDir := w.host.DataDir(); dataDir != "" {
		configuredDirs = append(configuredDirs, datadir.New(dataDir).GetExtensionsDir())
	}
	for i, dir := range configuredDirs {
		configuredDirs[i] = pathutil.ResolveRealPath(dir)
	}
	for dir := range project.WalkAncestors(filepath.Dir(filePath)) {
		if dir == project.GetExtensionsDir(filepath.Dir(filepath.Dir(dir))) || slices.Contains(configuredDirs, pathutil.ResolveRealPath(dir)) {
			return sourceRoot{dir, true}
		}
	}
	return sourceRoot{dir: filepath.Dir(filePath)}
}

// listRelatedFiles returns the sorted paths of the files in the root of doc, including doc and the unsaved ones. Only
// an extensions directory is searched recursively, because any other can be as large as a home directory.
func (w *workspace) listRelatedFiles(doc *document) []string {
	root, paths := doc.root, []string{doc.path}
	if root.dir == "" {
		return paths
	}
	if root.isExtensionsDir {
		for filePath, err := range sourcefile.FindFiles([]string{root.dir}) {
			if err == nil {
				paths = append(paths, filePath)
			}
		}
	} else {
		entries, _ := os.ReadDir(root.dir) // the directory of an unsaved file need not exist
		for _, entry := range entries {
			if !entry.IsDir() && filepath.Ext(entry.Name()) == ".star" {
				paths = append(paths, filepath.Join(root.dir, entry.Name()))
			}
		}
	}
	for _, other := range w.documents {
		if other.root == root {
			paths = append(paths, other.path)
		}
	}
	for _, loaded := range doc.result.ListResults() {
		if loadedPath := loaded.File.Tree.Path; filepath.IsAbs(loadedPath) {
			paths = append(paths, loadedPath)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
