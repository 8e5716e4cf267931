package dialect_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestErrorsHavePositionMessageAndHint(t *testing.T) {
	for _, test := range []struct{ src, position, message, hint string }{
		{"F = '%.2f'\ndef main(): return F % 'a'", "2:22", "got str, expected int or float", ""},
		{"F = '{:.2f}'\ndef main(): return F.format('a')", "2:28", "format spec", ""},
		{"seen = []\ndef main(): seen.append(1)", "2:24", "frozen list", "vis.state"},
		{"seen = {}\ndef main(): seen[1] = 1", "2:17", "frozen dict", "vis.state"},
		{"count = 0\ndef main(): count += 1", "2:13", "referenced before assignment", "vis.state"},
		{"for c in 'ab': pass", "1:1", "not iterable", "codepoints()"},
		{"list('ab')", "1:5", "want iterable", "codepoints()"},
		{"{}.name", "1:3", "no .name", `d["name"]`},
		{"{}.get(1, default = 1)", "1:7", "keyword", "by position"},
		{"map(str, 'ab')", "1:4", "expected Iterable; a string is not iterable, so use s.split() or s.codepoints()", ""},
		{"'a' + 1", "1:5", "string + int", "str(n)"},
		{"items = []\ndef main(): items.sort()", "2:23", "cannot sort frozen list", "vis.state"},
		{"fail('cannot append to frozen list', 1, sep = '')", "1:5", "cannot append to frozen list1", ""},
	} {
		_, err := newTestHost(t, dialect.Limits{}).runMain(test.src)
		e := requireScriptError(t, err)
		if !strings.HasPrefix(e.Error(), "main.star:"+test.position) || !strings.Contains(e.Message, test.message) ||
			!strings.Contains(e.Hint, test.hint) || test.hint == "" && e.Hint != "" {
			t.Errorf("%q:\n got %v (%s)\nexpected %s: %s (%s)", test.src, e, e.Hint, test.position, test.message, test.hint)
		} else if line := strings.Split(test.src, "\n")[e.Line-1]; e.Source != line && !strings.Contains(test.src, "\x00") {
			t.Errorf("%q: got source %q, expected %q", test.src, e.Source, line)
		}
	}
}

func TestMutatingFrozenValueWrapsErrFrozen(t *testing.T) {
	for src, expected := range map[string]bool{
		"x = [1]\ndef main(): x.pop()":                     true,
		"x = set()\ndef main(): x.add(1)":                  true,
		"def main(x = {}): x |= {1: 2}":                    true,
		"def main(): fail('cannot append to frozen list')": false,
		"def main(): [].pop()":                             false,
	} {
		if _, err := newTestHost(t, dialect.Limits{}).runMain(src); err == nil || errors.Is(err, dialect.ErrFrozen) != expected {
			t.Errorf("%q: got %v, expected ErrFrozen to be %v", src, err, expected)
		}
	}
}

func formatTrace(e *dialect.Error) string {
	var frames []string
	for _, f := range e.Trace {
		frames = append(frames, fmt.Sprintf("%s@%s:%d", f.Function, f.File, f.Line))
	}
	return strings.Join(frames, " ")
}

func TestErrorHasStackTrace(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.moduleSources = map[string]string{
		"outer":  "load('fails', 'x')",
		"fails":  "\nx = 1 // 0",
		"broken": "\n\nimport os",
		"lib":    "def half(n):\n  return 1 // n",
	}
	for _, test := range []struct{ src, err, source, trace string }{
		{"load('outer', 'x')", "fails:2:7: floored division by zero", "x = 1 // 0", "<toplevel>@main.star:1 <toplevel>@outer:1 <toplevel>@fails:2"},
		{"\nload('broken', 'x')", "broken:3:1: Starlark has no import statement", "import os", "<toplevel>@main.star:2"},
		{"load('gone', 'x')", "main.star:1:1: cannot load gone: no such file", "load('gone', 'x')", "<toplevel>@main.star:1"},
		{"load('lib', 'half')\ndef main(): sorted([0], key = lambda n: half(n))", "lib:2:12: floored division by zero", "  return 1 // n", "main@main.star:2 lambda@main.star:2 half@lib:2"},
		{"def f(n):\n  if n: f(n - 1)\n  fail('end')\ndef main(): f(500)", "main.star:3:7: end", "  fail('end')", "main@main.star:4 f@main.star:2 f@main.star:3"},
	} {
		_, err := h.runMain(test.src)
		if e := requireScriptError(t, err); e.Error() != test.err || e.Source != test.source || formatTrace(e) != test.trace {
			t.Errorf("%q: got %v, %q, %s", test.src, e, e.Source, formatTrace(e))
		}
	}

	chain := []byte("def main(): f0()\ndef f50(): fail()\n")
	for i := range 50 {
		chain = fmt.Appendf(chain, "def f%d(): f%d()\n", i, i+1)
	}
	_, err := h.runMain(string(chain))
	if e := requireScriptError(t, err); len(e.Trace) != 12 || e.Trace[0].Function != "main" || e.Trace[11].Function != "f50" {
		t.Errorf("got trace %s", formatTrace(e))
	}
}

func TestErrorWrapsCause(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.defineBuiltin("read", func(*dialect.Run, starlark.Tuple) (starlark.Value, error) {
		return nil, fmt.Errorf("read: %w", fs.ErrNotExist)
	})
	h.defineBuiltin("encode", func(run *dialect.Run, args starlark.Tuple) (starlark.Value, error) {
		return nil, fmt.Errorf("encode: %w", dialect.CheckSize(args[0], run.GetLimits()))
	})
	_, err := h.runMain("def main(): read()")
	if !errors.Is(err, fs.ErrNotExist) || err.Error() != "main.star:1:17: read: file does not exist" {
		t.Errorf("got %v", err)
	}
	_, err = h.runMain("x = []\nx.append(x)\nencode(x)")
	if e := requireScriptError(t, err); !errors.Is(e, dialect.ErrLimit) || e.Error() != "main.star:3:7: encode: value contains itself" || e.Hint == "" {
		t.Errorf("got %v (%s)", e, e.Hint)
	}
}

func TestSuggestReturnsClosestCandidate(t *testing.T) {
	names := []string{"find", "list", "lint", "timeout", "max_length", "id"}
	for word, expected := range map[string]string{
		"fnid": "find", "FIND": "find", "lit": "lint", "timout": "timeout", "maxLength": "max_length",
		"ids": "id", "x": "", "": "", "banana": "", "find": "",
	} {
		if actual := dialect.FindClosestName(word, names); actual != expected {
			t.Errorf("%q: got %q, expected %q", word, actual, expected)
		}
	}
}
