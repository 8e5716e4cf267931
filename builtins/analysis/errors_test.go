package analysis_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestFirstErrorHasPositionMessageAndHint(t *testing.T) {
	for _, test := range []struct{ source, position, message, hint string }{
		// Syntax that only Python has.
		{"def f():\n  try:\n    pass\n  except: pass", "2:3", "no try", "vis.catch"},
		{"def f():\n  raise ValueError('x')", "2:3", "no raise", "vis.fail"},
		{"import os", "1:1", "no import", "load("},
		{"from typing import Any", "1:1", "no import", "predeclared"},
		{"class A:\n  pass", "1:1", "no classes", "record("},
		{"x = 1\nif x is None: pass", "2:6", "no is operator", "== None"},
		{"x = [y for y in [] if y is not None]", "1:25", "no is operator", "!= None"},
		{"@tool\ndef f(): pass", "1:1", "no decorators", "vis.Symbol"},
		{"any(x for x in [])", "1:7", "no generator expressions", "list comprehension"},
		{"y = (x\n  for x in [])", "2:3", "no generator expressions", "list comprehension"},
		{`x = "\d+"`, "1:6", `invalid escape sequence \d`, `r"\d+"`},
		{"x = ('a'\n  'b')", "2:3", "adjacent strings", "+"},
		{"x = ('a' r'b')", "1:10", "adjacent strings", "+"},
		{"with open('f') as f:\n  pass", "1:1", "no with", "vis.fs"},
		{"assert 1 == 1", "1:1", "no assert", "fail("},
		{"if True: assert 1", "1:10", "no assert", "fail("},
		{"def f():\n  global n", "2:3", "no global", "vis.state"},
		{"def f():\n  nonlocal n", "2:3", "no nonlocal", "list or dict"},
		{"del d[1]", "1:1", "no del", ".pop("},
		{"x = 2 ** 8", "1:7", "no ** operator", "math.pow"},
		{"x = 1 < 2 < 3", "1:11", "no chained comparisons", "and"},
		{"n: int = 1", "1:2", "no annotations on variables", "Drop the type"},
		{"def f():\n  yield 1", "2:3", "no generators", "list"},
		{"async def f(): pass", "1:1", "no async", "plain def"},
		{"print 'x'", "1:1", "no print statement", "print("},
		{"match x:\n  case 1: pass", "1:1", "no match", "elif"},
		{"if (n := 1): pass", "1:7", "no := operator", "Assign"},
		{"def f(): ...", "1:10", "no ellipsis", "pass"},
		{"def f(a: list[int, ...]): pass", "1:20", "no ellipsis", "list[T]"},
		{"x = {1, 2}", "1:5", "no set literals", "set(["},
		{"x = {y for y in []}", "1:5", "no set literals", "set(["},
		{"x = {**a, **b}", "1:6", "no ** in a dict", "a | b"},
		{"a, *b = [1]", "1:4", "no * in a list", "slices"},
		{"x = 1_000", "1:5", "no underscores", "1000"},
		{"x = 1 && 2", "1:7", "no !, && or ||", "and"},
		{"x = !a", "1:5", "no !, && or ||", "not"},
		{"def f(a, /): pass", "1:10", "no positional-only", "Drop"},
		{"for x in []: pass\nelse: pass", "2:1", "else", "flag"},
		{"if 1: pass\nelse if 2: pass", "2:1", "no else if", "elif"},
		{"dict(from = 1)", "1:6", "from: it is a reserved word", "from_"},
		{"f = lambda x: int: x", "1:18", "got ':'", ""},

		// Other syntax errors.
		{"\x1b[31mx = 1\x1b[0m", "1:1", "invisible character U+001B", "pasted"},
		{"x =\u00a01", "1:4", "invisible character U+00A0", "plain space"},
		{"x = “it's”", "1:5", "curly quote “", `"`},
		{"x = [1,\ny = 2\n", "1:5", "'[' is never closed", ""},
		{"def f(a: list[int):\n  pass", "1:18", "expected ']' to close the '[' on line 1", ""},
		{"x = 'a\ny = 1", "1:5", "string is never closed", "quote"},
		{"def f(a:): pass", "1:8", "annotation has no type", "such as"},
		{"def f() -> : pass", "1:9", "annotation has no type", "such as"},
		{"def f(é: 1 2): pass", "1:12", "got '2'", ""},
		{"def f() -> int\n  pass", "1:15", "got the end of the line, expected ':'", ""},
		{"if True\n  pass", "1:8", "got the end of the line, expected ':'", ""},
		{"def f():\npass", "2:1", "expected an indented line", "Indent"},
		{"x = {1: 2, 3}", "1:13", "expected ':'", ""},
		{"x = 1\ny = 2\x00", "2:6", "NUL byte", "UTF-8"},
		{encodeUTF16("x = 1\n"), "1:1", "UTF-16", "UTF-8"},

		// Name resolution errors.
		{"def f(a: Optional[int]): pass", "1:10", "undefined: Optional", "T | None"},
		{"def f() -> List[int]: pass", "1:12", "undefined: List", "list[T]"},
		{"Mark = 1\ndef f(a: Makr): pass", "2:10", `undefined: Makr (did you mean "Mark"?)`, ""},
		{"x = strcut(a = 1)", "1:5", `(did you mean "struct"?)`, ""},
		{"def f(count): return cuont", "1:22", `(did you mean "count"?)`, ""},
		{"x = sorte([])", "1:5", `(did you mean "sorted"?)`, ""},
		{"def f(): return aa\nx = bb + bb", "1:17", "undefined: aa; line 2: undefined: bb", ""},
		{"x = f()\ndef f(): pass", "1:5", "undefined: f", "Move its definition"},
		{"open('f')", "1:1", "undefined: open", "vis.fs"},
		{"format(1.5, '.2f')", "1:1", "undefined: format", "f-string"},
		{"fail(KeyError('x'))", "1:6", "undefined: KeyError", "vis.fail"},
		{"return 1", "1:1", "not within a function", ""},

		// Lint findings.
		{"def f(x): return type(x) == int", "1:18", "never equals int", "isinstance(x, int)"},
		{"def f(x): return type(x) not in (str, list)", "1:18", "never equals str", "isinstance"},
		{"def f():\n  vis.block('no')", "2:3", "no effect", "return vis.block("},
		{"def f():\n  if 1: vis.confirm('?')", "2:9", "no effect", "return vis.confirm("},

		{"json.load(1)", "1:6", "load: it is a keyword", "json.decode"},

		// F-strings.
		{`x = f"é {nam} b"`, "1:10", "undefined: nam", ""},
		{"x = f'''a\n  {1 +}'''", "2:7", "expected an expression", ""},
		{`x = f"{1:.2q}"`, "1:10", `".2q"`, ""},
		{`x = f"{'a':d}"`, "1:8", "str", ""},
		{`x = f"{1!x}"`, "1:9", "expected !s, !r or !a", ""},
		{`x = f"a {1"`, "1:9", "never closed", ""},
		{`x = f"a } b"`, "1:9", "single }", ""},
		{`x = f"{}"`, "1:8", "no expression", ""},
		{`x = f"{f'{vis.blok}'}"`, "1:15", "no member blok", ""},
	} {
		e := requireLoadError(t, test.source)
		if !strings.HasPrefix(fmt.Sprint(e.Line, ":", e.Column), test.position) || !strings.Contains(e.Message, test.message) ||
			!strings.Contains(e.Hint, test.hint) || test.hint == "" && e.Hint != "" {
			t.Errorf("%q:\n got %v (%s)\nexpected %s: %s (%s)", test.source, e, e.Hint, test.position, test.message, test.hint)
		} else if line := strings.Split(test.source, "\n")[e.Line-1]; e.Source != line && !strings.Contains(test.source, "\x00") {
			t.Errorf("%q: got the source line %q, expected %q", test.source, e.Source, line)
		}
	}
}

func encodeUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}
