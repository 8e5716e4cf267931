package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
)

// formatSignature formats sig on one line, with ~ before a default that is not a literal.
func formatSignature(sig *dialect.Signature) string {
	var params []string
	for _, p := range sig.Params {
		text := [...]string{"", "kw ", "*", "**"}[p.Kind] + p.Name
		if p.Annotation != nil {
			text += ": " + p.Annotation.String()
		}
		if p.HasLiteralDefault {
			text += " = " + p.Default.String()
		} else if p.Default != nil {
			text += " ~ " + p.Default.String()
		}
		params = append(params, text)
	}
	return fmt.Sprintf("%s(%s) %v", sig.Name, strings.Join(params, ", "), sig.Result)
}

func TestSignatureHasAnnotationsAndDefaults(t *testing.T) {
	for _, test := range []struct{ src, expected string }{
		{"def f(): pass", "f() <nil>"},
		{"def f(a: 1, b: 2 = 3) -> None: pass", "f(a: 1, b: 2 = 3) None"},
		{"def f(a, *rest: 1, k: 2, j = -1, **more: 3): pass", "f(a, *rest: 1, kw k: 2, kw j = -1, **more: 3) <nil>"},
		{"def f(*, k: 1 = None,): pass", "f(kw k: 1 = None) <nil>"},
		{"N = 2\ndef f(a = N, b = [1, {2: (True,)}], c = [N], d = 1 + 1): pass", "f(a ~ 2, b = [1, {2: (True,)}], c ~ [2], d ~ 2) <nil>"},
		{"def f(a: Later) -> Later: pass\nLater = 7", "f(a: 7) 7"},
		{"load('lib', 'Kind')\ndef f(a: Kind): pass", "f(a: 9) <nil>"},
		{"def f(\n  a: T[\n    1,  # it's ) é\n    2,\n  ] = 0,\n) -> T[\n  3,\n]:\n  pass", `f(a: "T[(1, 2)]" = 0) "T[3]"`},
		{"def f(a: 'é,)=:#', b: {1: 2}[1]) \\\n  -> 'ü': pass", `f(a: "é,)=:#", b: 2) "ü"`},
		{"def f(a = lambda x, y: x, b: 1 = 2): pass", "f(a ~ <function lambda>, b: 1 = 2) <nil>"},
		{"def f(a: 1 if 2 == 2 else 3 = 4): pass", "f(a: 1 = 4) <nil>"},
		{"def f(a: 'ab' * 3): pass", `f(a: "ababab") <nil>`},
		{"def make(n):\n  def g(a: 1) -> 2: return n\n  return g\nf = make(1)", "g(a: 1) 2"},
		{"f = lambda a, b = 'x': a", `lambda(a, b = "x") <nil>`},
		{"if True:\n\tdef f(a: 1): pass\nelse:\n\tdef f(a: 2): pass", "f(a: 1) <nil>"},
		{"\ufeffdef f(a: 1,\r\n  b: 2):\r\n\tpass\r\n", "f(a: 1, b: 2) <nil>"},
		{"'''\ndef g(a: nope)\n'''\n# def g(a: nope)\ndef f(a: 1): pass", "f(a: 1) <nil>"},
	} {
		h := newTestHost(t, dialect.Limits{})
		h.moduleSources = map[string]string{"lib": "Kind = 9"}
		sig, err := h.getSignature(h.mustLoad(test.src)["f"])
		if err != nil {
			t.Errorf("%q: %v", test.src, err)
		} else if actual := formatSignature(sig); actual != test.expected {
			t.Errorf("%q: got %s, expected %s", test.src, actual, test.expected)
		}
	}
}

func TestDocIsDedented(t *testing.T) {
	const src = "def f():\n    \"\"\"Title.\n\n    Body\n      indented\n    \"\"\"\n"
	for _, src := range []string{src, strings.ReplaceAll(src, "\n", "\r\n"), strings.ReplaceAll(src, "\n    ", "\n\t")} {
		h := newTestHost(t, dialect.Limits{})
		sig, err := h.getSignature(h.mustLoad(src)["f"])
		if expected := "Title.\n\nBody\n  indented"; err != nil || sig.Doc != expected {
			t.Errorf("%q: got %+v, %v, expected %q", src, sig, err, expected)
		}
	}
}

func TestSignatureDuringLoad(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.defineBuiltin("format_signature", func(run *dialect.Run, args starlark.Tuple) (starlark.Value, error) {
		sig, err := h.sources.ReadSignature(run, args[0])
		if err != nil {
			return nil, err
		}
		return starlark.String(formatSignature(sig)), nil
	})
	if actual := h.mustLoad("A = 1\ndef f(a: A): pass\ns = format_signature(f)")["s"]; actual != starlark.String("f(a: 1) <nil>") {
		t.Errorf("got %v", actual)
	}
	_, err := h.loadSource("def f(a: Late): pass\nformat_signature(f)\nLate = 1")
	e := requireScriptError(t, err)
	if e.Line != 1 || e.Column != 10 || fmt.Sprint(e.Trace) != "[{<toplevel> main.star 2 17} {the annotations of f main.star 1 10}]" {
		t.Errorf("got %v with trace %v", e, e.Trace)
	}
	if _, err := h.loadSource("format_signature(len)"); !strings.Contains(requireScriptError(t, err).Message, "expected a function") {
		t.Errorf("got %v", err)
	}
}
