package analysis_test

import (
	"errors"
	"io/fs"
	"log/slog"
	"testing"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// helperSource is the content of helpers.star, which every test can load.
const helperSource = `
Point = record("Point", x = int, y = int)
def scale(point, factor = 2): return Point(point.x * factor, point.y * factor)
`

func newLoader(tb testing.TB) *builtins.Loader {
	runner := dialect.NewRunner(dialect.Limits{})
	tb.Cleanup(runner.Close)
	return &builtins.Loader{Runner: runner, Timeout: time.Minute, Predeclared: builtins.NewPredeclared(), Logger: slog.New(slog.DiscardHandler)}
}

func newSource(text string) builtins.Source {
	return builtins.Source{Dir: ".", Entry: "main.star", ReadFile: func(name string) ([]byte, error) {
		content, ok := map[string]string{"main.star": text, "helpers.star": helperSource}[name]
		if !ok {
			return nil, fs.ErrNotExist
		}
		return []byte(content), nil
	}}
}

func analyzeSource(tb testing.TB, loader *builtins.Loader, text string) *analysis.Result {
	tb.Helper()
	result, err := loader.AnalyzeEntry(tb.Context(), newSource(text), nil)
	if err != nil {
		tb.Fatal(err)
	}
	return result
}

// executeSource runs the top level of text, which need not register an extension.
func executeSource(tb testing.TB, loader *builtins.Loader, text string) (*builtins.TestFile, error) {
	return loader.LoadTest(tb.Context(), newSource(text), ".", builtins.TestPredeclared{Assert: starlark.None, Testing: starlark.None, ListTypes: func() []dialect.TypeDeclaration { return nil }})
}

func requireLoadError(t *testing.T, text string) *extension.Error {
	t.Helper()
	_, err := newLoader(t).LoadExtension(t.Context(), newSource(text))
	loadErr, ok := errors.AsType[*extension.Error](err)
	if !ok {
		t.Fatalf("%q: got %v, expected a load error", text, err)
	}
	return loadErr
}

// applyFixes returns text after all its safe fixes.
func applyFixes(tb testing.TB, loader *builtins.Loader, text string) string {
	tb.Helper()
	for range 50 {
		fixed, fixCount := parser.ApplySafeFixes([]byte(text), analyzeSource(tb, loader, text).Diagnostics)
		if fixCount == 0 {
			return text
		}
		text = string(fixed)
	}
	tb.Fatalf("the fixes reach no fixed point: %q", text)
	return ""
}
