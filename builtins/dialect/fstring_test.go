package dialect_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// generateFString returns an f-string that Python 3.11 can parse, so its fields have no backslash or single quote.
func generateFString(t *rapid.T) string {
	var text strings.Builder
	for range rapid.IntRange(1, 3).Draw(t, "") {
		value := drawOneOf(t, " %s", "(%s)", " [%s][0] ", ` {"k": %s}["k"]`, "(lambda: %s)()", " %s if 1 != 2 else 0", `f"{1}" and %s`)
		value = fmt.Sprintf(value, strings.ReplaceAll(drawValueSource(t), `\n`, "n"))
		text.WriteString(drawOptional(t, 2, "é", "{{", "}}", `\t`, `\u00e9`, `"`, ":!=") + "{" + value + drawOptional(t, 6, "=", " = ") + drawOptional(t, 6, "!r", "!s", "!a"))
		text.WriteString(drawOptional(t, 2, ":"+drawSpec(t, "f", "d", "s", "g"), ":", ":>{4 + 5}", `:{"*"}^{12}`) + "}")
	}
	return drawOneOf(t, "f", "F", "rf", "fR") + "'" + text.String() + "'"
}

func TestFStringsAgreeWithPython(t *testing.T) {
	samples, seeds, expressions := rapid.Custom(generateFString), rand.New(rand.NewPCG(1, 2)), make([]string, 2000)
	for i := range expressions {
		expressions[i] = samples.Example(seeds.Int())
	}
	host, successCount := newTestHost(t, dialect.Limits{}), 0
	for i, expected := range evaluateInPython(t, expressions) {
		globals, err := host.loadSource("x = " + expressions[i])
		if (err != nil) != (expected == nil) {
			t.Fatalf("%s: got %v and %v, expected %v", expressions[i], globals, err, expected)
		}
		if err != nil {
			continue
		}
		if successCount++; globals["x"] != starlark.String(*expected) {
			t.Fatalf("%s: got %s, expected %q", expressions[i], globals["x"], *expected)
		}
	}
	if successCount < len(expressions)/2 {
		t.Errorf("only %d of %d f-strings are valid", successCount, len(expressions))
	}
}

func TestFStringEvaluation(t *testing.T) {
	for source, expected := range map[string]string{
		`d = {"k": "v"}` + "\n" + `x = f"{d["k"]} {f"{d["k"]!r}"} {"\n".join(["a", "b"])}"`: "v \"v\" a\nb",
		"items = [1, 2]\nx = f'{items} {items.pop()} {items!r:>4}'":                         "[1, 2] 2  [1]",
		"x = f'''{\n  1 +  # one\n  2\n} {1, 2} {(1,)}'''":                                  "3 (1, 2) (1,)",
		"def f(a = f'{1}'): return [f'{a}{b}' for b in [2]][0]\nx = f() + f''":              "12",
	} {
		if actual := newTestHost(t, dialect.Limits{}).mustLoad(source)["x"]; actual != starlark.String(expected) {
			t.Errorf("%s: got %s, expected %q", source, actual, expected)
		}
	}
}

func TestFStringErrorsHaveTheColumnOfTheirField(t *testing.T) {
	for source, position := range map[string]string{
		`x = f"é {1} {s:d} {2}"`: "2:14", `x = f"{1:{s}}"`: "2:8", `x = f"ab {1 // 0}"`: "2:13", "x = f'''\n  {s.upper():.2f}'''": "3:4",
	} {
		_, err := newTestHost(t, dialect.Limits{}).loadSource("s = 'text'\n" + source)
		if err == nil || !strings.HasPrefix(err.Error(), "main.star:"+position+":") {
			t.Errorf("%s: got %v, expected an error at %s", source, err, position)
		}
	}
	if _, err := newTestHost(t, dialect.Limits{Value: 1000}).loadSource("x = 'a'\nwhile True: x = f'{x}{x}'"); !errors.Is(err, dialect.ErrLimit) {
		t.Errorf("got %v, expected the size limit", err)
	}
}

// BenchmarkFString reports the time of an f-string relative to that of the equivalent % operation.
func BenchmarkFString(b *testing.B) {
	for _, test := range [][3]string{
		{"one", `f"item {i}"`, `"item %d" % i`},
		{"plain", `f"{name}: {i} of {total}"`, `"%s: %d of %d" % (name, i, total)`},
		{"specs", `f"{name:<10} {i:05d} {ratio:.2f}"`, `"%-10s %05d %.2f" % (name, i, ratio)`},
		{"calls", `f"{name} {i} {name.upper()}"`, `"%s %d %s" % (name, i, name.upper())`},
	} {
		b.Run(test[0], func(b *testing.B) {
			host := newTestHost(b, dialect.Limits{})
			newCall := func(expression string) func() error {
				main := host.mustLoad("def main(name = 'tea', total = 1000, ratio = 0.125):\n  for i in range(total): " + expression)["main"]
				return func() error {
					run := host.startRun()
					defer run.ReleaseToPool()
					_, err := run.CallFunction(nil, main, nil, nil)
					return err
				}
			}
			compareTimes(b, "x-percent", 5, newCall(test[1]), newCall(test[2]))
		})
	}
}
