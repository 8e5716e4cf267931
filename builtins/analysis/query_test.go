package analysis_test

import (
	"os"
	"testing"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// unusualSource has the syntax that the example lacks, including Python's.
const unusualSource = `load("helpers.star", "Point", s = "scale", "")
import os.path as p
@cached
class A(B):
    def m(self, /, *, é: Literal["😀"] = f"{s(1)!r:>{2}} {{", **k) -> Point: return self.x.
try:
    with a as b, c: d = [x for x, *y in {1, 2} if (z := lambda *a, b = 1: a)]
except E as e: raise
R = record("R", "Doc.", x = int); R(x = 1, *a)["x"].y += b'' u"a" # text
def f(call):
    load("helpers.star", "scale")
    return call.args[rb"\d"], sum(i for i in [] if 1 < i < 2)
vis.Guard(["shell"], f)
`

func TestQueriesAtEveryPositionOfTruncatedSource(t *testing.T) {
	example, err := os.ReadFile("../../examples/counter/extension.star")
	if err != nil {
		t.Fatal(err)
	}
	loader := newLoader(t)
	for _, source := range []string{string(example), unusualSource} {
		for length := range source + " " {
			// The test takes quadratic time, so most copies are queried only near their half-typed end.
			firstOffset := length - 3
			if length%199 == 0 || length == len(source) || os.Getenv("STARHOST_FULL") != "" {
				firstOffset = 0
			}
			result, position := analyzeSource(t, loader, source[:length]), parser.Position{Line: 1, Column: 1}
			result.ListOutline()
			for offset, character := range source[:length] + " " {
				if offset >= firstOffset {
					runQueries(t, result, position)
				}
				if position.Column++; character == '\n' {
					position = parser.Position{Line: position.Line + 1, Column: 1}
				}
			}
		}
	}
}

func runQueries(t *testing.T, result *analysis.Result, position parser.Position) {
	defer func() {
		if value := recover(); value != nil {
			t.Logf("at %v of %q", position, result.File.Text)
			panic(value)
		}
	}()
	if start := result.ListCompletions(position).Start; start.Line != position.Line || start.Column < 1 || start.Column > position.Column {
		t.Fatalf("at %v of %q: got the completion start %v, expected one earlier on that line", position, result.File.Text, start)
	}
	if call := result.FindCall(position); call != nil && call.ActiveIndex >= len(call.Params) {
		t.Fatalf("at %v of %q: got the active index %d for %s", position, result.File.Text, call.ActiveIndex, call.Usage)
	}
	if symbol, _ := result.FindSymbol(position); symbol != nil {
		result.FindReferences(symbol)
	}
}
