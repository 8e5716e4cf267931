package parser_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// dumpTree writes each exported field of the nodes under v, including their positions.
func dumpTree(out *strings.Builder, v reflect.Value) {
	switch {
	case (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface) && v.IsNil():
		out.WriteString("nil")
	case v.Type() == reflect.TypeFor[syntax.Position]():
		fmt.Fprint(out, parser.ConvertPosition(v.Interface().(syntax.Position)))
	case v.Type() == reflect.TypeFor[*syntax.Literal]():
		literal := v.Interface().(*syntax.Literal)
		fmt.Fprintf(out, "%s(%v %T %q)", literal.Token, parser.ConvertPosition(literal.TokenPos), literal.Value, fmt.Sprint(literal.Value))
	case v.Kind() == reflect.Pointer, v.Kind() == reflect.Interface:
		dumpTree(out, v.Elem())
	case v.Kind() == reflect.Slice:
		for _, element := range v.Seq2() {
			dumpTree(out, element)
			out.WriteString(", ")
		}
	case v.Kind() == reflect.Struct:
		out.WriteString(v.Type().Name() + "{")
		for field, value := range v.Fields() {
			if field.IsExported() {
				out.WriteString(" " + field.Name + ":")
				dumpTree(out, value)
			}
		}
		out.WriteString("}")
	default:
		fmt.Fprint(out, v.Interface())
	}
}

func formatTree(stmts []syntax.Stmt) string {
	var out strings.Builder
	dumpTree(&out, reflect.ValueOf(stmts))
	return out.String()
}

// isRejectedLater reports whether d is about code that the library parses, but that it cannot resolve or that has no effect.
func isRejectedLater(d parser.Diagnostic) bool {
	return strings.Contains(d.Message, "assert statement") || strings.Contains(d.Message, "arguments after *args")
}

// compareWithLibrary checks that Parse gives go.starlark.net's tree for source if that accepts it, and otherwise a
// tree that can be resolved. It reports whether the library accepts source.
func compareWithLibrary(t *testing.T, source string) bool {
	t.Helper()
	file := parser.Parse("a.star", []byte(source), parser.Options{IsPredeclared: func(name string) bool { return name == "json" }})
	expected, err := file.Tree.Options.Parse("a.star", string(parser.NormalizeSource([]byte(source))), 0)
	isAccepted := err == nil && !strings.Contains(source, "\x00")
	switch usesAddition := file.Annotations != nil || strings.ContainsAny(source, "fF") || strings.Contains(source, ",") && strings.Contains(source, "]"); {
	case isAccepted && slices.ContainsFunc(file.Diagnostics, isRejectedLater):
	case isAccepted && len(file.Diagnostics) > 0:
		t.Fatalf("%q: got %+v, expected no diagnostics", source, file.Diagnostics)
	case isAccepted && formatTree(file.Tree.Stmts) != formatTree(expected.Stmts):
		t.Fatalf("%q:\ngot      %s\nexpected %s", source, formatTree(file.Tree.Stmts), formatTree(expected.Stmts))
	case !isAccepted && len(file.Diagnostics) == 0 && !usesAddition && !strings.Contains(source, "\\\n"):
		t.Fatalf("%q: got no diagnostics, expected one like %v", source, err)
	}
	for _, stmt := range file.Tree.Stmts {
		syntax.Walk(stmt, func(node syntax.Node) bool { return node != nil && parser.GetRange(node).Start.Line > 0 })
	}
	_ = resolve.File(file.Tree, func(string) bool { return true }, func(string) bool { return false }) // must not panic
	fixed, _ := parser.ApplySafeFixes([]byte(source), file.Diagnostics)
	if !file.HasSyntaxError && parser.Parse("a.star", fixed, parser.Options{}).HasSyntaxError {
		t.Fatalf("%q: the fixes gave %q, which has a syntax error", source, fixed)
	}
	return isAccepted
}

func TestProjectFilesParseAsInLibrary(t *testing.T) {
	acceptedCount := 0
	err := filepath.WalkDir("../../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".star" {
			return err
		}
		source, err := os.ReadFile(path)
		if compareWithLibrary(t, string(source)) {
			acceptedCount++
		}
		return err
	})
	if err != nil || acceptedCount < 10 {
		t.Fatalf("compared %d files, and got the error %v", acceptedCount, err)
	}
}

var sourceFragments = strings.Split(`a|b|é|1|0x1F|1.5e3|.5|07|1_0|"s"|'\n\x41\u00e9\101'|b"\xff"|r'\d'|"\d"|"""x`+"\n"+`y"""|f"{a!r:>{b}}"|f'{|}'|None|`+
	`(|)|[|]|{|}|()|[]|{}|(a)|[a]|,|,|:|:|;|.|=|=|+=|==|<|-|+|*|**|/|//|%|~|&|<<|->|@|...|:=|!|\|#c|`+
	"\n|\n|\n  |\n  |\n\t|\n    |\\\n| |"+
	`and|or|not|in|is|if|else|elif|for|while|def|def g(|lambda|return|pass|break|load(|for a in|if a:|`+
	`import json|from|raise E(|del|try|except|class|with|as|assert|global|any(|match|case|async|await|yield`, "|")

func TestRandomSourcesParseAsInLibrary(t *testing.T) {
	random, acceptedCount := rand.New(rand.NewPCG(1, 2)), 0
	for range 200_000 {
		fragments := make([]string, 1+random.IntN(9))
		for i := range fragments {
			fragments[i] = sourceFragments[random.IntN(len(sourceFragments))]
		}
		if compareWithLibrary(t, strings.Join(fragments, " "[:random.IntN(2)])) {
			acceptedCount++
		}
	}
	if acceptedCount < 5000 {
		t.Errorf("the library accepted %d sources, expected at least 5000", acceptedCount)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("def f(a: int, *b, c = [x for x in y if not x in z]) -> str:\n\treturn a[1:2], {1: -2}\nload('a', b = 'c')")
	f.Add("@d\ndef f():\n  try:\n    del a[1], b[2]\n  except E as e:\n    raise E({**a, 1: [*b, 2]} if 1 < x < 3 else {1})\n  assert a is None, '\\d' 'b'")
	f.Fuzz(func(t *testing.T, source string) { compareWithLibrary(t, source) })
}

func FuzzFString(f *testing.F) {
	f.Add(`a{{{b["c"]!r:>{d}.{e}f}\n{f"{g=}"}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, format := range []string{`f"%s"`, `rf'''%s'''`} {
			compareWithLibrary(t, fmt.Sprintf(format, body))
		}
	})
}
