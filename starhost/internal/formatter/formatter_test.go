package formatter_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost/internal/formatter"
)

var goldenCases = []struct{ name, source, expected string }{
	{"empty file", "", ""},
	{"only white space", " \n\t\n\\\n", ""},
	{"only a comment", "\n\n  #a \t", "#a\n"},
	{"final newline", "x\n\n\n", "x\n"},
	{"blocks", "def f():\n\tif a :\n\t\tpass\n\telse :pass;pass ;", "def f():\n    if a:\n        pass\n    else: pass; pass;\n"},
	{"binary operators", "x=a+b*c-1if a<b else(c)not  in[d]\nx|=f'{a}'%b", "x = a + b * c - 1 if a < b else (c) not in [d]\nx |= f'{a}' % b\n"},
	{"unary operators", "x = - a - - 1 + ~ ( + b )\n- x\nnot(- - x)", "x = -a - -1 + ~(+b)\n-x\nnot (--x)\n"},
	{"arguments", "f ( a , b=1 , * c , ** d ) ( ) [ 0 ] . e", "f(a, b = 1, *c, **d)()[0].e\n"},
	{"parameters", "def f (a:int=1,* ,b :list [ str ],** c)->str|None:pass", "def f(a: int = 1, *, b: list[str], **c) -> str | None: pass\n"},
	{"displays", "x = { 'a' :( 1 , ) ,2:[ y for y in(z)if y ] }", "x = {'a': (1,), 2: [y for y in (z) if y]}\n"},
	{"load", "load ( 'a' , b='c' )", "load('a', b = 'c')\n"},
	{"slices", "x[ a : b ] [ : : - 1 ] [ a+1 : ] [ {1:2}[1] : (3) ]", "x[a:b][::-1][a + 1:][{1: 2}[1]:(3)]\n"},
	{"lambdas", "[lambda :1, lambda * a,b=lambda:2 :- 3, x[lambda:4 : 5]]", "[lambda: 1, lambda *a, b = lambda: 2: -3, x[lambda: 4:5]]\n"},
	{"attributes of numbers", "1  . real, 1.5 . real, 1. . real, 0x1 .real, 1e3 .real", "1 .real, 1.5.real, 1..real, 0x1.real, 1e3.real\n"},
	{"strings", "if a:\n  '''b  \n\n\n\t# c'''\n  f'{ a+b }  ' , 'd\\\n e'", "if a:\n    '''b  \n\n\n\t# c'''\n    f'{ a+b }  ', 'd\\\n e'\n"},
	{"nested brackets", "f(g([\na,\n{\nb: c,\n   },\n  ]),\nd)", "f(g([\n    a,\n    {\n        b: c,\n    },\n]),\n    d)\n"},
	{"brackets opened on a continuation line", "f(a,\nb) + g(\nc,\n)", "f(a,\n    b) + g(\n        c,\n    )\n"},
	{"operators at the start of a line", "(a\n-b\n. c,\n- d)", "(a\n    - b\n    .c,\n    -d)\n"},
	{"backslashes", "if a:\n x = b+\\\nc   \\\n\\\n + f(\nd)", "if a:\n    x = b + \\\n        c \\\n        + f(\n            d)\n"},
	{"backslashes in brackets", "f(a,\\\nb\\\n)", "f(a, \\\n        b \\\n)\n"},
	{"backslashes that join no tokens", "\\\na \\\n\nb \\\n# c\n", "a\nb\n# c\n"},
	{"blank lines", "\n\nif a:\n\n  b\n \n\n\n  c = [\n\n1,\n\n\n2,\n\n]\n\n\nd", "if a:\n    b\n\n    c = [\n        1,\n\n        2,\n    ]\n\nd\n"},
	{"comments after code", "if a:#b\n\n  f(     #  c \\\n\n  d)# e  ", "if a:  #b\n    f(  #  c \\\n        d)  # e\n"},
	{"comments in brackets", "[\n\n# a\n\nb,\n\n\n         # c\n\n]", "[\n    # a\n\n    b,\n\n    # c\n]\n"},
	{"comments in a block", "if a:\n\n# b\n\n  c\n# d\n      # e\n  f", "if a:\n    # b\n\n    c\n    # d\n    # e\n    f\n"},
	{
		"comments where blocks end", "if a:\n  if b:\n    c\n      # d\n    # e\n   # f\n  # g\n # h\n    # i\nj",
		"if a:\n    if b:\n        c\n        # d\n        # e\n    # f\n    # g\n# h\n# i\nj\n",
	},
	{"comments before else and at the end", "if a:\n\tb\n        # c\n# d\nelse:\n\te\n\t# f\n    # g", "if a:\n    b\n    # c\n# d\nelse:\n    e\n    # f\n# g\n"},
	{"byte order mark and CRLF", "\ufeffa='''\r\n'''\r\n\r\n\r\nb #c \r\n", "\ufeffa = '''\r\n'''\r\n\r\nb  #c\r\n"},
	{"only a byte order mark", "\ufeff", "\ufeff"},
	{"mixed line endings", "a\rb\nc\r\n", "a\rb\rc\r"},
}

func TestGoldenCases(t *testing.T) {
	for _, c := range goldenCases {
		t.Run(c.name, func(t *testing.T) {
			if actual := formatAndVerify(t, c.source); actual != c.expected {
				t.Errorf("got %q, expected %q", actual, c.expected)
			}
		})
	}
}

func TestParseErrorHasPositionAndSourceLine(t *testing.T) {
	for _, c := range []struct{ source, expectedPrefix, expectedLine string }{
		{"\ufeffa\r\né = (1\r\n", "a.star:2:5: '(' is never closed", "é = (1"},
		{"a\nb\nimport json", "a.star:3:1: ", "import json"},
		{"\xff\xfea\x00", "a.star:1:1: file is UTF-16", ""},
	} {
		formatted, err := formatter.FormatSource("a.star", []byte(c.source))
		parseErr, ok := errors.AsType[*extension.Error](err)
		if !ok || formatted != nil {
			t.Fatalf("%q: got %q and %#v, expected only an *extension.Error", c.source, formatted, err)
		}
		actual := fmt.Sprintf("%s:%d:%d: %s", parseErr.File, parseErr.Line, parseErr.Column, parseErr.Message)
		if !strings.HasPrefix(actual, c.expectedPrefix) || parseErr.Source != c.expectedLine {
			t.Errorf("%q: got %q in the line %q, expected %q in the line %q", c.source, actual, parseErr.Source, c.expectedPrefix, c.expectedLine)
		}
	}
}

func BenchmarkFormatSource(b *testing.B) {
	const function = `def find(word:str,limit=10)->list[str]:
  """Find a word."""
  # The result is sorted.
  lines=vis.shell(["git","grep",word],
      timeout=5).stdout.splitlines()
  if not lines: # no match
    return []

  return sorted([f"{line}" for line in lines[:limit+1]],key=lambda line:-len(line))

`
	for _, lineCount := range []int{2_000, 20_000} {
		b.Run(fmt.Sprintf("lines=%d", lineCount), func(b *testing.B) {
			source := []byte(strings.Repeat(function, lineCount/strings.Count(function, "\n")))
			b.SetBytes(int64(len(source)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := formatter.FormatSource("a.star", source); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
