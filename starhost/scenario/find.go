package scenario

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/command"
)

const (
	scenarioSuffix     = ".txtar"
	starlarkTestSuffix = "_test.star"
	packageEntryFile   = "extension.star"
)

// A testFile is the location of a test file, and of the extensions that it tests.
type testFile struct {
	path         string // absolute
	displayPath  string // relative to the working directory, if it is inside that
	relativePath string // relative to the searched path

	// extensionsDir is the extensions directory that contains the file, and packageName is the package in it
	// that contains the file. Either is empty if there is none.
	extensionsDir, packageName string
	// isDirInferred is true if extensionsDir was inferred from its contents, and so may contain unrelated
	// files.
	isDirInferred bool
}

func (s *Suite) resolvePath(path string) (string, error) {
	return filepath.Abs(command.ResolvePath(s.Options.WorkDir, path))
}

// getDisplayPath returns path relative to the working directory if it is inside that directory, and
// otherwise unchanged.
func (s *Suite) getDisplayPath(path string) string {
	workDir, _ := s.resolvePath(".") // the same call succeeded when path was found
	if relativePath, err := filepath.Rel(workDir, path); err == nil && filepath.IsLocal(relativePath) {
		return filepath.ToSlash(relativePath)
	}
	return path
}

// listExtensionDirs returns the absolute paths of s.Options.Dirs.
func (s *Suite) listExtensionDirs() (dirs []string) {
	for _, dir := range s.Options.Dirs {
		dir, _ = s.resolvePath(dir) // resolvePath succeeded when the tests were found
		dirs = append(dirs, dir)
	}
	return dirs
}

func isTestFile(name string) bool {
	return strings.HasSuffix(name, scenarioSuffix) || strings.HasSuffix(name, starlarkTestSuffix)
}

// isIgnoredDir reports whether a directory with this name is skipped when tests are found and extensions
// are copied.
func isIgnoredDir(name string) bool {
	return name == "node_modules" || strings.HasPrefix(name, ".") && name != ".vis"
}

// isGoTestdataDir reports whether dir is the testdata directory of a Go package. Its scenarios require that
// program's host.
func isGoTestdataDir(dir string) bool {
	if filepath.Base(dir) != "testdata" {
		return false
	}
	goTestFiles, _ := fs.Glob(os.DirFS(filepath.Dir(dir)), "*_test.go") // the pattern is valid
	return len(goTestFiles) > 0
}

// findTestFiles returns the test files in paths, without duplicates. Directories are searched recursively.
func (s *Suite) findTestFiles(paths []string) (files []testFile, _ error) {
	seen := map[string]bool{}
	addFile := func(file, relativePath string) {
		if !seen[file] {
			seen[file] = true
			files = append(files, s.locateExtensionsDir(testFile{path: file, displayPath: s.getDisplayPath(file), relativePath: relativePath}))
		}
	}
	for _, path := range paths {
		root, err := s.resolvePath(path)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(root)
		switch {
		case err != nil:
			return nil, err
		case info.IsDir():
			err = walkDir(root, func(name string, info fs.FileInfo) (bool, error) {
				if !info.IsDir() && isTestFile(name) && !strings.HasPrefix(info.Name(), ".") {
					addFile(filepath.Join(root, filepath.FromSlash(name)), name)
				}
				return !isIgnoredDir(info.Name()) && !isGoTestdataDir(filepath.Join(root, filepath.FromSlash(name))), nil
			})
			if err != nil {
				return nil, err
			}
		case isTestFile(root):
			addFile(root, info.Name())
		}
	}
	return files, nil
}

// walkDir calls visit for each file and directory under root, with its slash-separated relative path. It
// follows symbolic links, as a host does, and descends into the directories for which visit returns true.
func walkDir(root string, visit func(name string, info fs.FileInfo) (bool, error)) error {
	var visitDir func(prefix string, ancestors []string) error
	visitDir = func(prefix string, ancestors []string) error {
		dir := pathutil.ResolveRealPath(filepath.Join(root, filepath.FromSlash(prefix)))
		if slices.Contains(ancestors, dir) {
			return nil
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			info, err := os.Stat(filepath.Join(dir, entry.Name()))
			if err != nil || !info.IsDir() && !info.Mode().IsRegular() { // such as an editor's lock file, which is a dangling link
				continue
			}
			shouldDescend, err := visit(prefix+entry.Name(), info)
			if err == nil && shouldDescend && info.IsDir() {
				err = visitDir(prefix+entry.Name()+"/", append(ancestors, dir))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return visitDir("", nil)
}

// locateExtensionsDir returns file with extensionsDir and packageName set from the nearest ancestor that is
// a package or an extensions directory. If there is none, it infers extensionsDir: the file's directory, or
// the parent of its tests directory, if that contains entry files.
func (s *Suite) locateExtensionsDir(file testFile) testFile {
	configuredDirs := s.listExtensionDirs()
	for dir := filepath.Dir(file.path); ; dir = filepath.Dir(dir) {
		if slices.Contains(configuredDirs, dir) || strings.HasSuffix(filepath.ToSlash(dir), "/.vis/extensions") {
			file.extensionsDir = dir
			return file
		}
		if pathExists(filepath.Join(dir, packageEntryFile)) {
			file.extensionsDir, file.packageName = filepath.Dir(dir), filepath.Base(dir)
			return file
		}
		if pathExists(filepath.Join(dir, ".git")) || dir == filepath.Dir(dir) {
			break
		}
	}
	dir := filepath.Dir(file.path)
	if slices.Contains([]string{"test", "tests", "testdata"}, filepath.Base(dir)) && hasEntryFiles(filepath.Dir(dir)) {
		dir = filepath.Dir(dir)
	}
	// A *_test.star file needs its directory for load statements, even if that contains no extension.
	if hasEntryFiles(dir) || strings.HasSuffix(file.path, starlarkTestSuffix) {
		file.extensionsDir, file.isDirInferred = dir, true
	}
	return file
}

func hasEntryFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // an unreadable directory counts as empty
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return strings.HasSuffix(entry.Name(), ".star") && !isTestFile(entry.Name()) || pathExists(filepath.Join(dir, entry.Name(), packageEntryFile))
	})
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
