package command

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/sourcefile"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

// A fileAnalyzer analyzes the files in the extensions directories of a host.
type fileAnalyzer struct {
	host *starhost.Host
	// fixedFiles holds, by path, the content that replaces that on disk.
	fixedFiles map[string]*fixedFile
}

// A fixedFile is the content of a file before and after its fixes.
type fixedFile struct {
	path            string
	original, fixed []byte
	fixCount        int
}

func (f *fixedFile) writeToDisk() error { return sourcefile.RewriteFile(f.path, f.original, f.fixed) }

func (f *fixedFile) formatDiff(name string) string {
	return udiff.Unified(name, name, string(f.original), string(f.fixed))
}

func (a fileAnalyzer) readFile(path string) ([]byte, error) {
	if file := a.fixedFiles[path]; file != nil {
		return file.fixed, nil
	}
	return sourcefile.ReadFile(path, dialect.Limits{Source: hostapi.Get(a.host).GetLimits().Source}.ApplyDefaults().Source)
}

// findDir returns the extensions directory that contains path, or "".
func (a fileAnalyzer) findDir(path string) string {
	dirs := a.host.Dirs()
	if i := slices.IndexFunc(dirs, func(dir string) bool { return pathutil.IsInside(dir, path) }); i >= 0 {
		return dirs[i]
	}
	return ""
}

// analyzeFile analyzes the file at path, which is inside dir.
func (a fileAnalyzer) analyzeFile(ctx context.Context, dir, path string) (*analysis.Result, error) {
	name, err := filepath.Rel(dir, path)
	if err != nil {
		return nil, err
	}
	readFile := func(name string) ([]byte, error) { return a.readFile(filepath.Join(dir, filepath.FromSlash(name))) }
	return testkit.AnalyzeFile(ctx, a.host, builtins.Source{Dir: dir, Entry: filepath.ToSlash(name), ReadFile: readFile})
}

// checkTestFiles returns the findings of the test files, except those in a disabled directory. They are all warnings,
// because no extension depends on a test.
func checkTestFiles(ctx context.Context, host *starhost.Host) (findings []starhost.Finding) {
	for _, dir := range host.Dirs() {
		for path, err := range sourcefile.FindFiles([]string{dir}) {
			// The host reports a directory that cannot be listed.
			if err != nil || !testkit.IsTestFile(path) || strings.Contains(filepath.ToSlash(strings.TrimPrefix(path, dir)), "/_") {
				continue
			}
			if result, err := (fileAnalyzer{host: host}).analyzeFile(ctx, dir, path); err != nil {
				findings = append(findings, starhost.Finding{Error: extension.AsError(err)})
			} else {
				findings = append(findings, hostapi.Get(host).ConvertDiagnostics(dialect.AddSourceLines(result.Diagnostics, result.File))...)
			}
		}
	}
	for i := range findings {
		findings[i].Warning = true
	}
	return findings
}

// computeFixes returns the changes for the files of findings and for the files that they load, and writes nothing.
func computeFixes(ctx context.Context, host *starhost.Host, findings []starhost.Finding) (changedFiles []*fixedFile, _ error) {
	analyzer := fileAnalyzer{host, map[string]*fixedFile{}}
	var paths []string
	for _, finding := range findings {
		if hasSafeFix(finding) {
			paths = append(paths, finding.Error.File)
		}
	}
	visitedRealPaths := map[string]bool{}
	for ; len(paths) > 0; paths = paths[1:] {
		realPath := pathutil.ResolveRealPath(paths[0])
		if visitedRealPaths[realPath] || analyzer.findDir(paths[0]) == "" {
			continue
		}
		visitedRealPaths[realPath] = true
		loadedPaths, err := analyzer.fixFile(ctx, paths[0])
		if err != nil {
			return nil, err
		}
		if file := analyzer.fixedFiles[paths[0]]; file.fixCount > 0 {
			changedFiles = append(changedFiles, file)
		}
		paths = append(paths, loadedPaths...)
	}
	slices.SortFunc(changedFiles, func(a, b *fixedFile) int { return strings.Compare(a.path, b.path) })
	return changedFiles, nil
}

// fixFile stores the fixed content of path in a.fixedFiles, and returns the paths of the files that it then loads.
func (a fileAnalyzer) fixFile(ctx context.Context, path string) (loadedPaths []string, _ error) {
	original, err := a.readFile(path)
	if err != nil {
		return nil, err
	}
	file := &fixedFile{path: path, original: original, fixed: original}
	a.fixedFiles[path] = file
	var result *analysis.Result
	file.fixed, file.fixCount, err = parser.RepeatSafeFixes(original, func(source []byte) (_ []parser.Diagnostic, err error) {
		file.fixed = source
		if result, err = a.analyzeFile(ctx, a.findDir(path), path); err != nil {
			return nil, err
		}
		return result.Diagnostics, ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for _, loaded := range result.ListResults() {
		loadedPaths = append(loadedPaths, loaded.File.Tree.Path)
	}
	return loadedPaths, nil
}
