package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"go.starlark.net/starlark"
)

// invalidUTF8 has stray continuation bytes, a truncated sequence and a valid one.
const invalidUTF8 = starlark.String("\x89\x80\xe2\x82é\xa9")

func TestStringOperationsKeepCodePoints(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	for expression, expected := range map[string]string{
		`"café"[:4]`:                       `"café"`,
		`"café"[:-1]`:                      `"caf"`,
		`"café"[-1:]`:                      `"é"`,
		`"café"[-1]`:                       `"é"`,
		`"école"[0]`:                       `"é"`,
		`"école"[(+1)]`:                    `"é"`,
		`"école"[2]`:                       `"c"`,
		`"école"[0].upper() + "école"[1:]`: `"École"`,
		`"żół"[::-1]`:                      `"łóż"`,
		`"żółw"[::2]`:                      `"żł"`,
		`"a😀b"[2:0:-1]`:                    `"😀"`,
		`len("café")`:                      `5`,
		`[s[s.find("=") + 1:] for s in ["clé=été"]]`:                `["été"]`,
		`["".join([s[i] for i in range(len(s))]) for s in ["aé😀"]]`: `["aé😀"]`,
		`[[s[i:i + 1] for i in range(len(s))] for s in ["aéb"]]`:    `[["a", "é", "", "b"]]`,
		`bytes("é")[:1]`: `b"\xc3"`,
		`[bytes(s[1:3]) + bytes(s[0]) for s in [INVALID]]`:                    `[b"\x80\xe2\x89"]`,
		`"a\r\nb".splitlines()`:                                               `["a", "b"]`,
		`"a\rb\n\r\n\r\r\nc\r".splitlines()`:                                  `["a", "b", "", "", "", "c"]`,
		`"a\r\nb\rc\nd".splitlines(keepends = True)`:                          `["a\r\n", "b\r", "c\n", "d"]`,
		`[f() for f in ["a\r\n".splitlines, getattr("b\r\n", "splitlines")]]`: `[["a"], ["b"]]`,
	} {
		h.predeclared["INVALID"] = invalidUTF8
		v, err := h.runMain("def main(): return " + expression)
		if err != nil || v.String() != expected {
			t.Errorf("%s: got %v, %v; expected %s", expression, v, err, expected)
		}
	}
}

func TestSlicesPartitionAString(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	h.predeclared["INVALID"] = invalidUTF8
	_, err := h.loadSource(`
for s in ["", "abc", "café", "é😀日本", INVALID]:
    for i in range(-15, 15):
        if s[:i] + s[i:] != s or s != INVALID and s[i::-1][::-1] + s[:i:-1][::-1] != s:
            fail("not a partition:", s, i)
        for j in range(-15, 15):
            for step in [1, 2, -1, -3]:
                if s != INVALID and str(bytes(s[i:j:step])) != s[i:j:step]:
                    fail("invalid UTF-8:", s, i, j, step)
`)
	if err != nil {
		t.Error(err)
	}
}

func TestOtherSlicesAndIndexesMatchUpstream(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	bounds := []string{"", "None", "0", "2", "9", "-1", "-9", "'a'", "1 << 40"}
	for _, operand := range []string{`"abcd"`, `""`, `b"caf\xc3\xa9"`, "[1, 2, 3]", "(1, 2, 3)", "range(5)", "{0: 1}", "None"} {
		for _, start := range bounds {
			if start != "" {
				expectSameAsUpstream(h, fmt.Sprintf("a = %s[%s]", operand, start))
			}
			for _, end := range bounds {
				for _, step := range []string{"", "2", "-1", "-2", "0", "'a'"} {
					// Equal empty ranges can print differently.
					expectSameAsUpstream(h, fmt.Sprintf("a = %s[%s:%s:%s] or 'empty'", operand, start, end, step))
				}
			}
		}
	}
	expectSameAsUpstream(h, "a = [[1], 2]\na[0][0] += 1\na[-1], b = a[:1], 3\nNone = 1\nc = a[:]")
	expectSameAsUpstream(h, "a = 'abc'\na[0] = 'x'")
}

func TestComparisonsMatchUpstream(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	operands := []string{
		"1", "1.0", "'a'", "None", "[]", "[1]", "(1,)", "[[1], 'a', [1]]", "{'a': [1]}", "{'a': [2]}", "{1: 1}", "set([1])", "range(2)",
		"struct(a = 1)", strings.Repeat("[", 11) + strings.Repeat("]", 11),
	}
	for _, x := range operands {
		for _, y := range operands {
			for _, statement := range []string{"a = [x == y, x != y]", "a = [x in y, x not in y]", "a = y.index(x)", "a = y.index(x, 1)", "y.remove(x)"} {
				if strings.Contains(statement, "y.") && y[0] != '[' {
					continue
				}
				expectSameAsUpstream(h, fmt.Sprintf("x, y = [%s, %s]\n%s", x, y, statement))
			}
		}
	}
}
