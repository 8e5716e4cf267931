package analysis_test

import (
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/contract"
)

func TestFixes(t *testing.T) {
	loader := newLoader(t)
	for _, test := range [][2]string{
		{"x = a is None or a is not True", "x = a == None or a != True"},
		{"x = sum(a for a in b), ''.join((a for a in b)), any(a > 1 for a in f(b))", "x = sum([a for a in b]), ''.join([a for a in b]), any([a > 1 for a in f(b)])"},
		{"x = {1, 2}, {a for a in b}, a in{3}", "x = set([1, 2]), set([a for a in b]), a in set([3])"},
		{"x = {**a}, {**a, 1: 2, 3: 4, **b}.keys()", "x = dict(a), (dict(a) | {1: 2, 3: 4} | dict(b)).keys()"},
		{"x = [*a, 1], (*a,), {0, *a}", "x = list(a) + [1], tuple(list(a)), set([0] + list(a))"},
		{"x = {\n    **a,  # one\n    1: 2,\n}", "x = (\n    dict(a) |  # one\n    {1: 2}\n)"},
		{"x = 0 < len(a) <= b < 9, not 1 < a < 2", "x = 0 < len(a) and len(a) <= b and b < 9, not (1 < a and a < 2)"},
		{"del d[k], d[1, 2]  # why", "d.pop(k); d.pop((1, 2))  # why"},
		{"raise ValueError(f'a {b}')\nraise KeyError", "fail(f'a {b}')\nfail(\"KeyError\")"},
		{"import json, re\nimport math as m  # why\nimport vis  # kept\nfrom typing import Any\nfrom math import pi, sqrt as root\nx = 1", "m = math  # why\n# kept\npi = math.pi\nroot = math.sqrt\nx = 1"},
		{"from helpers import Point, scale as s", `load("helpers.star", "Point", s = "scale")`},
		{"def f():\n    import json\n", "def f():\n    pass\n"},
		{"def d(f): return f\n@d  # why\n@vis.method(tag = 'a')\ndef f():\n    pass  # end\nx = 1", "def d(f): return f\n# why\ndef f():\n    pass  # end\n\nf = d(vis.method(tag = 'a')(f))\nx = 1"},
		{`x = "\d+", "\d\n", "\xe9", f"\w{a}", u"a"`, `x = r"\d+", "\\d\n", "\u00e9", rf"\w{a}", "a"`},
		{"x = ('a'\n  'b'), 'c' f'{d}' % e", "x = ('a' +\n  'b'), ('c' + f'{d}') % e"},
		{"x: List[int] = 1_000\ndef f(a: Optional[Dict[str, int]], /) -> Union[int, str]:\n\t...", "x = 1000\ndef f(a: dict[str, int] | None) -> int | str:\n\tpass"},
		{"def f():\n\tassert a > 1, 'b'\n\tassert c", "def f():\n\tif not (a > 1):\n\t\tfail('b')\n\tif not (c):\n\t\tfail(\"AssertionError\")"},
		{"x = max(*a, key = len,), 2 ** 10, a.keys() - b, type(a) is type(b)", "x = max(key = len, *a,), 1024, set(a.keys()) - set(b), type(a) == type(b)"},
		{"x = -a ** 2 + (a < 2) - 3 * isinstance(a, int)", "x = -(a * a) + int(a < 2) - 3 * int(isinstance(a, int))"},
		{"x = [c for c in 'ab']", "x = [c for c in 'ab'.codepoints()]"},
		{"\ufeffimport re\r\nassert 'é' is None\r\n", "\ufeffif not ('é' == None):\r\n    fail(\"AssertionError\")\r\n"},
	} {
		if actual := applyFixes(t, loader, test[0]); actual != test[1] {
			t.Errorf("%q:\ngot      %q\nexpected %q", test[0], actual, test[1])
		}
	}
}

func TestNoFixChangesMeaning(t *testing.T) {
	loader := newLoader(t)
	for _, source := range []string{
		"x = any(f(a) for a in b)", "x = all(1 / a for a in b)", "x = next(a for a in b)", "x = (a for a in b)", "b.extend(a for a in c if a not in b)",
		"x = any(a['k'] for a in b)", "b.extend(a for a in c if is_new(a))", "b.extend(a for a in c if a not in alias)", "x = f'{a is None=}'", "def f(a, /, **kwargs): pass",
		"x = a is b", "x = 1 < f() < 2", "x = a ** 8", "x = 2 ** -1", "x = 2 ** 3 ** a", "f(*a, b)", "f(*g(), a = b)", "del a", "del a[1:]", "raise", "raise e", "raise E(1, 2)", "raise E('a') from e",
		"try: pass\nexcept E: pass", "import os", "import json, os", "from missing import a", "from json import *", "@undefined\ndef f(): pass",
		"set = 1\nx = {1}", "def f(list): return [*list]", "[*a, b] = c", `x = "\N{DASH}"`, "x = a is None +", "x = 'a\ny = b is None",
	} {
		if actual := applyFixes(t, loader, source); actual != source {
			t.Errorf("%q: got %q, expected no change", source, actual)
		}
	}
}

// A programGenerator writes Python in which every construct that Starlark lacks has a fix.
type programGenerator struct{ *rand.Rand }

// expand returns one of templates, with a random expression for each $I (int), $B (bool), $L (list), $D (dict) and $S (str).
func (g programGenerator) expand(depth int, templates ...string) string {
	if depth > 3 { // the first two templates have no placeholders
		templates = templates[:2]
	}
	parts := strings.Split(templates[g.IntN(len(templates))], "$")
	for i, part := range parts[1:] {
		parts[i+1] = g.expand(depth+1, expressionTemplates[part[0]]...) + part[1:]
	}
	return strings.Join(parts, "")
}

var expressionTemplates = map[byte][]string{
	'I': {"n", "1_0", "3", "len($L)", "sum(v + $I for v in $L)", "len({$I, $I})", "len({v % 2 for v in $L})", "max(v for v in [0, *$L])", "($I if $B else $I)", "tick()", "len($D)"},
	'B': {"none is None", "n is not None", "0 < n <= $I", "$I < len(items) < 5 != $I", "not 1 < n < $I", "any(v > n for v in $L)", "all(v % 2 for v in $L)", "$I in {*$L, 3}", "($B) is True"},
	'L': {"items", "[4, 5]", "[*$L]", "[$I, *$L, $I, $I, *$L,]", "[*$L, $I][1:]", "sorted(-v for v in $L)", "list((*$L, $I))", "[\n  *$L,  # comment\n  $I\n]", "2 * [*$L, 1]"},
	'D': {"table", "{'z': 1}", "{**$D}", "{'a': $I, **$D, 'b': $I}", "dict((str(v), v) for v in $L)"},
	'S': {`"\d\n"`, `'\w' "\xe9"`, "'-'.join(str(v) for v in $L)", "('a' 'b').upper()", "f'{n:>{n}}|{n = }|{tick()}{calls}{tick()}' f'{n * 1.5:.2f}'"},
}

func (g programGenerator) generateProgram() string {
	const prologue = `import math
from math import floor
n: int = 2
none, items, table, calls, out = None, [1, 2, 3], {"a": 1, "c": 3}, [], []
def tick():
    calls.append(len(calls))
    return len(calls)
def add(k):
    return lambda f: lambda *args: f(*args) * 2 + k
`
	statements := make([]string, 6)
	for i := range statements {
		statements[i] = g.expand(0,
			"out.append([$I, $B])", "out.append([$L, $D, $S])", "d = {**$D, 'k': 1}\ndel d['k']\nout.append(d)",
			"@add(1)\n@add(n)\ndef f(a, /):\n    assert a > 0, 'negative'\n    if a > 99:\n        raise ValueError('large')\n    return a + $I\nout.append(f(floor(1.5)))")
	}
	return prologue + strings.Join(statements, "\n") + "\nout.append(calls)\n"
}

func TestFixedProgramAgreesWithPython(t *testing.T) {
	const runPrograms = `
import json, sys
results = []
for program in json.load(sys.stdin):
    names = {}
    exec(program, names)
    results.append(json.dumps(names["out"], separators=(",", ":"), ensure_ascii=False))
json.dump(results, sys.stdout)`
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	generator, programs := programGenerator{rand.New(rand.NewPCG(1, 2))}, make([]string, 300)
	for i := range programs {
		programs[i] = generator.generateProgram()
	}
	input, _ := json.Marshal(programs)
	python := exec.CommandContext(t.Context(), "python3", "-W", "ignore", "-c", runPrograms)
	python.Stdin, python.Stderr = strings.NewReader(string(input)), t.Output()
	var expected []string
	output, err := python.Output()
	if err != nil || json.Unmarshal(output, &expected) != nil {
		t.Fatal(err, string(output))
	}
	loader := newLoader(t)
	for i, program := range programs {
		fixed := applyFixes(t, loader, program)
		file, err := executeSource(t, loader, fixed)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, fixed)
		}
		if actual := string(contract.AppendValidatedJSON(nil, file.Globals["out"])); actual != expected[i] {
			t.Fatalf("%s\nwas fixed to\n%s\ngot      %s\nexpected %s", program, fixed, actual, expected[i])
		}
	}
}
