package starhost_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

// BenchmarkGlob alternates between vis.fs.glob and filepath.WalkDir with filepath.Match, over
// 50,000 files of which half match.
func BenchmarkGlob(b *testing.B) {
	const fileCount, filesPerDirectory = 50_000, 20
	const toolSource = `
def count(pattern: str) -> int:
    """Count the files that match."""
    return len(vis.fs.glob(pattern))
`
	fixture := startHost(b, starhost.Options{}, "a.star", buildScript("a", toolSource, "count"))
	root := filepath.Join(fixture.opts.WorkDir, "src")
	for i := range fileCount {
		directory := filepath.Join(root, fmt.Sprint(i/1000), fmt.Sprint(i/filesPerDirectory))
		name := fmt.Sprint("file", i, []string{".py", ".txt"}[i%2])
		if err := errors.Join(os.MkdirAll(directory, 0o777), os.WriteFile(filepath.Join(directory, name), nil, 0o666)); err != nil {
			b.Fatal(err)
		}
	}
	walkDirectory := func() {
		var matchedPaths []string
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			matched, err := filepath.Match("*.py", entry.Name())
			if matched {
				matchedPaths = append(matchedPaths, path)
			}
			return err
		})
		if err != nil || len(matchedPaths) != fileCount/2 {
			b.Fatalf("found %d files: %v", len(matchedPaths), err)
		}
	}
	for name, pattern := range map[string]string{"one": "src/**/*.py", "alternatives": "src/**/*.{py,pyi,pyx}"} {
		b.Run(name, func(b *testing.B) {
			callHost := func() { fixture.expectResult("count", map[string]any{"pattern": pattern}, fmt.Sprint(fileCount/2)) }
			var durations [2]time.Duration
			for b.Loop() {
				for i, glob := range []func(){callHost, walkDirectory} {
					startTime := time.Now()
					glob()
					durations[i] += time.Since(startTime)
				}
			}
			b.ReportMetric(float64(durations[0])/float64(b.N), "ns/op")
			b.ReportMetric(float64(durations[0])/float64(durations[1]), "x-plain")
		})
	}
}
