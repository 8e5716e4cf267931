package dialect

import (
	"runtime"
	"testing"
	"weak"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

func TestProgramDoesNotRetainSyntaxTree(t *testing.T) {
	var tree weak.Pointer[syntax.File]
	const src = "def f(n: int):\n    return '%d' % n * n\n"
	program, err := compileWithTransform(parser.Parse("a.star", []byte(src), parser.Options{}), starlark.StringDict{}.Has, func(f *syntax.File, _ *rewriter) { tree = weak.Make(f) })
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GC(); tree.Value() != nil {
		t.Error("the program retains its syntax tree")
	}
	runtime.KeepAlive(program)
}
