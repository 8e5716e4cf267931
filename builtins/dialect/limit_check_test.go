package dialect_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"
)

// runUpstream executes src on the unmodified go.starlark.net interpreter.
func runUpstream(src string) (starlark.StringDict, error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	names := starlark.StringDict{"struct": starlark.NewBuiltin("struct", starlarkstruct.Make)}
	_, program, err := starlark.SourceProgramOptions(options, "main.star", src, names.Has)
	if err != nil {
		return nil, err
	}
	return program.Init(new(starlark.Thread), names)
}

func expectSameAsUpstream(h *testHost, src string) {
	h.Helper()
	expected, expectedErr := runUpstream(src)
	actual, err := h.loadSource(src)
	if evalErr, ok := errors.AsType[*starlark.EvalError](expectedErr); ok {
		if e := requireScriptError(h, err); e.Message != evalErr.Msg {
			h.Errorf("%q: got %v, expected %v", src, e, evalErr)
		}
	} else if err != nil || expectedErr != nil || actual.String() != expected.String() {
		h.Errorf("%q:\n got %v, %v\nexpected %v, %v", src, actual, err, expected, expectedErr)
	}
}

func TestLimitChecksPreserveSemantics(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	for _, src := range []string{
		"log = []\ndef at(x):\n  log.append(x)\n  return x\na = [2, 'x']\na[at(1)] *= at(3)\nb = at(4) * at([5])\nc = at('%s') % at(6)",
		"a = [1]\nb = a\nb *= 3",
		"a = [1]\nb, c = a, [a]\nb += a\nc[0] += a\na.extend(b)",
		"def f(range): return [x for x in range(3)]\na = f(lambda n: [n])",
		"a = [type(range), str(range), str(str), repr(repr), type(''.join), str(''.format), range(3), range(9)[2:4]]",
		"a = [i for i in range(1, 9, 3)]\nfor i in (range(2)): a.append(i)\nfor i in range(1 << 50): break",
		"for i in range(): pass",
		"s = struct(format = lambda x: x, join = 1, replace = len)\na = [s.format(1), s.join, s.replace('ab')]",
		"j = ', '.join\na = [j(['a', 'b']), j(('c',)), j({'d': 1}), j([]), j('ab'.elems()), {j: 1}[j], j == j]",
		"','.join([1])", "','.join()", "'a'.replace(1, 2)", "[].join",
		"a = ['aaa'.replace('a', 'bb', 2), 'ab'.replace('', '-'), '{}{x!r}'.format([1], x = ('a',))]",
		"n = 2\na = '{}{}{}{k}{j}'.format(-n, n * n, k = n, *[1], **{'j': 3})",
		"def f():\n  def g(n): return n and g(n - 1)\n  return g\ng = f()\na = [type(g), str(g), g == g, g == f(), {g: 1}[g], g(900), bool(g)]",
		"def f(n):\n  def g():\n    'Doc.'\n    return n\n  def h(): return g\n  return h() == g\na = f(1)",
		"def f(n): return lambda: n\nf(1)(2)",
		"def f(int, type):\n  return type(1) == int\na = f(2, lambda x: 2)",
		"def f(vis): vis.block()\nf(struct(block = list))",
		"if True: a = 1\nelse: a = 2\nwhile a < 9: a *= 3",
		"a = [[1,], (2,), {3: [4,],}]\nfor x in [1,]: pass",
	} {
		expectSameAsUpstream(h, src)
	}
	expectSameFormatAsUpstream(h, "'{}{x}'.format()")
	const formats = "a = '%d%%. %s' % (1, 2)\nb = '{{:x}} {0:}'.format(1)\nc = '%(k)s' % {'k': 1}\n"
	expectSameFormatAsUpstream(h, formats+"b %= ()")
	if _, err := h.loadSource(formats + "a %= ()"); requireScriptError(t, err).Line != 4 {
		t.Errorf("got %v, expected an error on line 4", err)
	}

	operands := []string{"0", "3", "-1", "(1 << 70)", "2.5", "'a%s'", "b'a'", "[1]", "(1, 2)", "[]", "None", "True", "{}", "range(2)"}
	for _, x := range operands {
		for _, y := range operands {
			if strings.Contains(x+y, "<<") && strings.ContainsAny(x+y, "'[,") {
				continue // exceeds a limit, so the error message differs from upstream
			}
			for _, form := range []string{"a = X * Y", "x = X\ny = Y\na = x * y", "a = X\na *= Y", "a = [X]\na[0] *= Y", "a = X % Y", "x, y = X, Y\nx += y\na = x + y"} {
				expectSameFormatAsUpstream(h, strings.NewReplacer("X", x, "Y", y).Replace(form))
			}
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	h := newTestHost(t, dialect.Limits{Depth: 50, Value: 4000, Nesting: 5, Source: 300})
	const nested = "x = 1\nfor i in range(%d): x = [x]\nstr(x)"
	for _, test := range []struct {
		src        string
		maxAllowed int
	}{
		{"def f(n): return n and f(n - 1)\nf(%d)", 48},
		{"def f(n): return n and max([n - 1], key = f)\nf(%d)", 48},
		{"def make():\n  def f(n): return n and f(n - 1)\n  return f\nmake()(%d)", 48},
		{"'ab' * %d", 2000},
		{"n = %d\nn * [0]", 1000},
		{"x = [(0,)]\nx[0] *= %d", 1000},
		{"a, b = 0, 0\nfor i in range(3): a, b = b, [i]\nn = %d\na * n", 1000},
		{"x = 1\ndef f(x): return x * %d\nf([0])", 1000},
		{"range(%d)", 1000},
		{"('a' * 1000).join([''] * %d)", 5},
		{"('a' * 1000).replace('a', 'b' * %d)", 4},
		{"('a' * 1000).replace('a', 'b' * 11, %d)", 300},
		{"'a{:%d}'.format(1)", 3999},
		{"'{:é>%d}'.format('')", 2000},
		{"'{:0%d,}'.format(1)", 3999},
		{"'%%.*f' %% (%d, 1)", 3998},
		{"f = '%%.%dd'\nf %% 1", 4000},
		{"('{0}' * %d).format('a' * 1000)", 4},
		{"'a'.center(%d)", 4000},
		{"'a'.zfill(%d)", 4000},
		{"('ΐ' * %d).casefold()", 666},
		{"(b'\\xff' * %d).decode(errors = 'replace')", 1333},
		{nested, 5},
	} {
		if _, err := h.loadSource(fmt.Sprintf(test.src, test.maxAllowed)); err != nil {
			t.Errorf("%q at %d: %v", test.src, test.maxAllowed, err)
		}
		if _, err := h.loadSource(fmt.Sprintf(test.src, test.maxAllowed+1)); !errors.Is(err, dialect.ErrLimit) || requireScriptError(t, err).Line == 0 {
			t.Errorf("%q at %d: got %v, expected ErrLimit with a line number", test.src, test.maxAllowed+1, err)
		}
	}
	h.mustLoad(strings.Repeat("#", 300))
	if _, err := h.loadSource(strings.Repeat("#", 301)); !errors.Is(err, dialect.ErrLimit) || err.Error() != "main.star: file is larger than the limit of 300 bytes" {
		t.Errorf("got %v", err)
	}
}

func TestClosuresAreFrozen(t *testing.T) {
	_, err := newTestHost(t, dialect.Limits{}).runMain("def make():\n  seen = []\n  def add(): seen.append(add)\n  return add\nmain = make()")
	if !errors.Is(err, dialect.ErrFrozen) {
		t.Errorf("got %v, expected ErrFrozen", err)
	}
}

func TestFreezeRejectsSelfReferencingFunction(t *testing.T) {
	fn, err := newTestHost(t, dialect.Limits{}).runMain("def main():\n  def f(): return f\n  return [f]")
	if err != nil {
		t.Fatal(err)
	}
	if err := dialect.FreezeValue(fn, dialect.Limits{}); !errors.Is(err, dialect.ErrLimit) {
		t.Errorf("got %v, expected ErrLimit", err)
	}
}

type testContainer struct {
	starlark.Value
	elements []starlark.Value
}

func (b *testContainer) Elements() iter.Seq[starlark.Value] { return slices.Values(b.elements) }

func TestCheckSizeTraversesContainers(t *testing.T) {
	list := starlark.NewList(nil)
	container := &testContainer{starlark.None, []starlark.Value{starlark.String("text"), list}}
	if err := dialect.CheckSize(container, dialect.Limits{}); err != nil {
		t.Error(err)
	}
	if err := dialect.CheckSize(container, dialect.Limits{Value: 5}); err == nil || !strings.Contains(err.Error(), "5 bytes") {
		t.Errorf("got %v", err)
	}
	if err := list.Append(container); err != nil {
		t.Fatal(err)
	}
	if err := dialect.CheckSize(container, dialect.Limits{}); err == nil || err.Error() != "value contains itself" {
		t.Errorf("got %v", err)
	}
}

func TestPredeclaredWorksOnThreadWithoutRun(t *testing.T) {
	evalExpression := func(src string) (starlark.Value, error) {
		return starlark.EvalOptions(&syntax.FileOptions{}, new(starlark.Thread), "expr", src, dialect.NewBuiltins())
	}
	if v, err := evalExpression("str(list(range(2))) + repr('a')"); err != nil || v != starlark.String(`[0, 1]"a"`) {
		t.Errorf("got %v, %v", v, err)
	}
	if _, err := evalExpression("range(1 << 30)"); !errors.Is(err, dialect.ErrLimit) {
		t.Errorf("got %v, expected ErrLimit", err)
	}
}

func TestEncodeRoundTripsAndDecodeRejectsCorruption(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	src := []byte("\ufeffdef f(a: T[1,] = 3) -> 2:\r\n  return a * 'x' // 0\r\n")
	program, err := dialect.CompileSource("main.star", src, h.predeclared.Has, h.limits)
	if err != nil {
		t.Fatal(err)
	}
	encoded := program.EncodeBytecode()
	if program, err = dialect.DecodeProgram("main.star", src, encoded); err != nil {
		t.Fatal(err)
	}
	h.sources = new(dialect.Sources)
	run := h.startRun()
	defer run.ReleaseToPool()
	globals, err := h.sources.ExecProgram(run, program, h.predeclared, nil)
	if err != nil || len(globals) != 1 {
		t.Fatalf("got %v, %v", globals, err)
	}
	if sig, err := h.getSignature(globals["f"]); err != nil || formatSignature(sig) != `f(a: "T[1]" = 3) 2` {
		t.Errorf("got %+v, %v", sig, err)
	}
	if _, err := h.callFunction(globals["f"]); requireScriptError(t, err).Source != "  return a * 'x' // 0" {
		t.Errorf("got %+v", err)
	}

	expectDecodeError := func(filename string, src, encoded []byte) {
		t.Helper()
		if _, err := dialect.DecodeProgram(filename, src, encoded); err == nil {
			t.Errorf("decoded %d bytes for %s", len(encoded), filename)
		}
	}
	expectDecodeError("other.star", src, encoded)
	expectDecodeError("main.star", src[:len(src)-3], encoded)
	for i := range encoded {
		expectDecodeError("main.star", src, encoded[:i])
		corrupt := slices.Clone(encoded)
		corrupt[i]++
		expectDecodeError("main.star", src, corrupt)
	}
}
