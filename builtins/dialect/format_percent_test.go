package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// expectSameFormatAsUpstream is expectSameAsUpstream for a source whose format errors the dialect words
// differently. TestFormatErrors checks those messages.
func expectSameFormatAsUpstream(h *testHost, src string) {
	h.Helper()
	if _, upstreamErr := runUpstream(src); upstreamErr == nil || !strings.Contains(upstreamErr.Error(), "format") {
		expectSameAsUpstream(h, src)
	} else if _, err := h.loadSource(src); err == nil || !strings.Contains(err.Error(), "format") {
		h.Errorf("%q: got %v, expected a format error like %v", src, err, upstreamErr)
	}
}

func TestPercentFormatMatchesUpstream(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	for _, format := range []string{"", "a", "%", "%d", "<%s>", "%s%", "%d%%", "%%%s", "%s, %d.", "%r%x", "%(a)s", "é%sé%s", "%X", "%o", "%e", "%(a)%", "%s%(a)s"} {
		for _, operand := range []string{`()`, `-7`, `1 << 70`, `"é"`, `("x" * 200,)`, `("a", 1)`, `(1, "a")`, `(1, 2, 3)`, `1.5`, `True`, `{"a": 1}`, `[1]`, `b"a"`} {
			if operand == "True" && slices.Contains([]string{"%d", "%d%%", "%X", "%o", "%e"}, format) {
				continue // as in Python, a bool is formatted as a number
			}
			expectSameFormatAsUpstream(h, fmt.Sprintf("a = %q %% (%s)", format, operand))
			expectSameFormatAsUpstream(h, fmt.Sprintf("a = [%q]\na[0] %%= (%s)", format, operand))
		}
	}
}

func TestPercentAssignmentEvaluatesOperandsOnce(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	for _, src := range []string{
		"log = []\ndef at(x):\n  log.append(str(x))\n  return x\na = [7, '%d']\nat(a)[at(1)] %= at(3)\n(a[-2]) %= 4",
		"def f(d):\n  for k in d.keys():\n    if k: d[k] %= 3\n  return d\na = f({1: 8, 2: '%s'})",
		"s = struct(count = '%s')\ns.count %= 1",
		"a = ('%s',)\na[0] %= 1",
		"a = {}\na['k'] %= 1",
	} {
		expectSameAsUpstream(h, src)
	}
}

func TestFormatResultIsAnOperand(t *testing.T) {
	const src = "def main(f = '%2d'): return [f % 1 + 'a', f % 1 == ' 1', f % 1 * 2, (f + '%%d') % 1 % 2]"
	if actual, err := newTestHost(t, dialect.Limits{}).runMain(src); err != nil || actual.String() != `[" 1a", True, " 1 1", " 12"]` {
		t.Errorf("got %v, %v", actual, err)
	}
}

func TestSessionFormatsVariableOfEarlierChunk(t *testing.T) {
	evalChunk := newEvaluator(t, nil)
	evalChunk("a, b = '%03d', '%3d'")
	if actual := evalChunk("a %= 1\nb = b % 2\na + b"); actual != `"001  2"` {
		t.Errorf("got %s", actual)
	}
}
