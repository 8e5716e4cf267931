package dialect_test

import (
	"testing"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestFormatErrors(t *testing.T) {
	h := newTestHost(t, dialect.Limits{})
	for src, expected := range map[string]string{
		`"{:.2f}".format("a")`:                  `format spec ".2f": got str, expected int or float`,
		`"{:d}".format(1.5)`:                    `format spec "d": got float, expected int`,
		`"{:.2}".format(1)`:                     `format spec ".2": got int, expected str or float; add the type f to format an int as a float`,
		`"{:>8}".format(struct())`:              `format spec ">8": got struct, expected str or int or float; add !s before the colon to convert the value`,
		`"{:.2d}".format(1)`:                    `format spec ".2d": got int, but type d does not allow these options for any value`,
		`"{:,x}".format(1)`:                     `invalid format spec ",x": type x does not allow the separator ','`,
		`"{:.f}".format(1)`:                     `invalid format spec ".f": expected a precision after "."`,
		`"{:f}".format(1 << 500 << 500 << 500)`: `format spec "f": got an int of 1501 bits, expected one that fits in a float`,
		`"{:c}".format(-1)`:                     `format spec "c": got an int out of range, expected a code point from 0 to 0x10FFFF`,
		`"{} {}".format(1)`:                     `format field "{}": got 1 positional arguments, expected at least 2`,
		`"{} {0}".format(1)`:                    `format field "{0}": cannot mix automatic and manual field numbering`,
		`"{a}".format()`:                        `format field "{a}": missing keyword argument a`,
		`"{0.a}".format([])`:                    `format field "{0.a}": list has no .a field or method`,
		`"{0[a]}".format({})`:                   `format field "{0[a]}": dict has no element ["a"]`,
		`"{!x}".format(1)`:                      `format field "{!x}": unknown conversion, expected !s, !r or !a`,
		`"a {".format()`:                        `format field "{": expected "}"; write "{{" for a literal brace`,
		`"}".format()`:                          `single "}" in format string; write "}}" for a literal brace`,
		`"%5d" % "a"`:                           `format "%5d": got str, expected int or float`,
		`"%d" % float("inf")`:                   `format "%d": got the float inf, expected a finite number`,
		`"%c" % "ab"`:                           `format "%c": got a str of 2 code points, expected 1`,
		`"%*d" % ("a", 1)`:                      `format "%*d": got str for *, expected int`,
		`"%(a)s" % 1`:                           `format "%(a)s": got int, expected a mapping such as a dict or a record`,
		`"%(a)s" % {}`:                          `format "%(a)s": key "a" not in dict`,
		`"%s %d" % 1`:                           `not enough arguments for format string: got 1, and none is left for "%d"`,
		`"%s" % (1, 2)`:                         `too many arguments for format string: got 2, expected 1`,
		`"5%" % ()`:                             `incomplete format "%": expected a conversion such as s or d; write %% for a percent sign`,
		`"%y" % 1`:                              `invalid format "%y": unknown conversion, expected one of a c d e E f F g G i o r s u x X; write %% for a percent sign`,
		`fail(1234567.0, [1.5], 1e16)`:          `1234567.0 [1.5] 1e+16`,
	} {
		if _, err := h.loadSource(src); requireScriptError(t, err).Message != expected {
			t.Errorf("%s:\n got %v\nexpected %s", src, err, expected)
		}
	}
}
