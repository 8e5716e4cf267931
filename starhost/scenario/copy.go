package scenario

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// getLoadPattern returns a pattern that captures the path of each load statement. A pattern is used because
// the file may not parse. It starts with a literal newline, which is much faster to search for than ^.
var getLoadPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\nload\s*\((?:\s|#.*)*["']([^"'\n]+)["']`) })

// copyExtensions copies the package or extensions directory that contains the test to .vis/extensions. If
// there is none, it copies the suite's directories. It does not overwrite the scenario's own files.
func (env *testEnv) copyExtensions() error {
	sources := []testFile{env.testFile}
	if env.extensionsDir == "" {
		sources = nil
		for _, dir := range env.suite.listExtensionDirs() {
			sources = append([]testFile{{extensionsDir: dir}}, sources...) // a later directory has priority
		}
	}
	for _, source := range sources {
		if err := os.MkdirAll(env.getExtensionsCopyDir(), 0o777); err != nil {
			return err
		}
		root := filepath.Join(source.extensionsDir, source.packageName)
		err := walkDir(root, func(name string, info fs.FileInfo) (bool, error) {
			if !info.IsDir() {
				return false, env.copyFile(source.extensionsDir, path.Join(source.packageName, name))
			}
			dir := filepath.Join(root, filepath.FromSlash(name))
			shouldCopy := !source.isDirInferred || strings.Contains(name, "/") || dir == filepath.Dir(source.path) || pathExists(filepath.Join(dir, packageEntryFile))
			return shouldCopy && !isIgnoredDir(info.Name()), nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies the file at the slash-separated path name in dir, and the files that it loads
// transitively.
func (env *testEnv) copyFile(dir, name string) error {
	sourcePath, targetPath := filepath.Join(dir, filepath.FromSlash(name)), filepath.Join(env.getExtensionsCopyDir(), filepath.FromSlash(name))
	info, err := os.Stat(sourcePath)
	if err != nil || info.IsDir() || pathExists(targetPath) || strings.HasSuffix(name, scenarioSuffix) {
		return nil // the host reports a load of a missing file
	}
	data, err := os.ReadFile(sourcePath)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(targetPath), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(targetPath, data, info.Mode().Perm()|0o200); err != nil || path.Ext(name) != ".star" {
		return err
	}
	env.pathReplacements = append(env.pathReplacements, targetPath, env.suite.getDisplayPath(sourcePath), sourcePath, env.suite.getDisplayPath(sourcePath))
	for _, match := range getLoadPattern().FindAllStringSubmatch("\n"+fsutil.TrimBOM(string(data)), -1) {
		if loadedPath := path.Join(path.Dir(name), match[1]); fs.ValidPath(loadedPath) {
			if err := env.copyFile(dir, loadedPath); err != nil {
				return err
			}
		}
	}
	return nil
}
