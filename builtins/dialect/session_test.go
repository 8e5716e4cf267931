package dialect_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

type mapProvider starlark.StringDict

func (p mapProvider) LookupName(name string) starlark.Value { return p[name] }
func (p mapProvider) ListNames() []string                   { return starlark.StringDict(p).Keys() }

// newEvaluator returns a function that evaluates a chunk in one session, and returns
// its value, or its error message and hint.
func newEvaluator(t *testing.T, provider mapProvider) func(code string) string {
	runner, session, chunkCount := dialect.NewRunner(dialect.Limits{}), dialect.NewSession(dialect.NewBuiltins(), provider, analysis.AnalyzeChunk), 0
	t.Cleanup(runner.Close)
	return func(code string) string {
		run := runner.StartRun(t.Context(), 0, nil)
		defer run.ReleaseToPool()
		chunkCount++
		value, err := session.EvalChunk(run, fmt.Sprint(chunkCount), []byte(code))
		if e, ok := errors.AsType[*dialect.Error](err); ok {
			return e.Message + ". " + e.Hint
		}
		return value.String()
	}
}

func TestSessionSharesGlobals(t *testing.T) {
	provider := mapProvider{"clock": starlark.MakeInt(1)}
	evalChunk := newEvaluator(t, provider)
	expectResult := func(code, expected string) {
		t.Helper()
		if actual := evalChunk(code); !strings.HasPrefix(actual, expected) {
			t.Errorf("%q: got %q, expected %q", code, actual, expected)
		}
	}
	expectResult("", "None")
	expectResult("1\nx, items = 1, []", "None")
	expectResult("def f(k: int = 1): return k * x + clock", "None")
	expectResult("for i in range(3): x += 1\nitems.append(x); items", "[4]")
	provider["clock"] = starlark.MakeInt(10)
	expectResult("f()", "14")
	expectResult("clock = 0\nif False: x = 0\nfail('no')", "no.")
	expectResult("f()", "4")
	expectResult("y = 1\ndef g(): return y", "None")
	expectResult("y = 2", "None")
	expectResult("g()", "1") // a function keeps the globals that its own chunk assigned
	expectResult("itemz", `undefined: itemz (did you mean "items"?)`)
	expectResult("[0] * (1 << 40)", "repeated list is larger")
}

func TestSessionHintsOmitVis(t *testing.T) {
	evalChunk := newEvaluator(t, nil)
	for _, code := range []string{
		"try: pass", "raise x", "import os", "with a: pass", "global x", "@a", "await x", "vis.log", "open", "input", "exit", "os", "requests",
		"logging", "__file__", "ValueError", `load("a", "b")`, "n = 0\ndef f(): n += 1\nf()",
	} {
		if _, hint, _ := strings.Cut(evalChunk(code), ". "); hint == "" || strings.Contains(hint, "vis") || strings.Contains(hint, "load") {
			t.Errorf("%q: got the hint %q", code, hint)
		}
	}
}

func TestIncompleteInputDetection(t *testing.T) {
	for src, expected := range map[string]bool{
		"": false, "x = 1": false, "if x: y": false, `"open`: false, "f(]": false, "{1:\n2}": false, `"a:"`: false, "if x:\n  y\n": false, "if x:\n  y\n  ": false,
		"f(": true, "[1,\n": true, `x = """a`: true, "if x:": true, "if x: # why": true, "if x:\n  y": true, "if x:\n  y\nelse:": true, `1 + \`: true, "1 + \\\n2": false,
	} {
		if actual := parser.IsIncompleteInput([]byte(src)); actual != expected {
			t.Errorf("%q: got %v, expected %v", src, actual, expected)
		}
	}
}
