package dialect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"go.starlark.net/starlark"
	"pgregory.net/rapid"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// pythonEvaluator reads a JSON list of expressions, and prints the list of their string values, with null for an error.
// The generated strings have no quotes, so replacing each single quote turns Python's repr into Starlark's.
const pythonEvaluator = `
import json, sys
def evaluate(expression):
    try:
        return eval(expression).replace("'", '"')
    except (ValueError, TypeError, LookupError, OverflowError, AttributeError):
        return None
json.dump([evaluate(e) for e in json.load(sys.stdin.buffer)] if sys.version_info >= (3, 11) else None, sys.stdout)
`

func evaluateInPython(t *testing.T, expressions []string) (results []*string) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
	input, err := json.Marshal(expressions)
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "python3", "-I", "-c", pythonEvaluator)
	command.Stdin, command.Stderr = bytes.NewReader(input), &stderr
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, &results)
	}
	if err != nil {
		t.Fatalf("python3: %v\n%s", err, &stderr)
	}
	if results == nil {
		t.Skip("python3 is older than 3.11")
	}
	return results
}

func drawOneOf(t *rapid.T, options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }

// drawOptional returns one of options in about one of period draws, and otherwise "".
func drawOptional(t *rapid.T, period uint64, options ...string) string {
	// rapid prefers small and extreme values, so the draw is hashed to make it more uniform.
	if hash := rapid.Uint64().Draw(t, "") * 0x9e3779b97f4a7c15 >> 32; hash%period == 1 {
		return options[hash/period%uint64(len(options))]
	}
	return ""
}

func drawConcatenation(t *rapid.T, maxCount int, parts ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, maxCount).Draw(t, ""), "")
}

func drawIntSource(t *rapid.T) string {
	if special := drawOptional(t, 3, "0", "65", "233", "999", "-1000", "123456", "True", "False", "-(1 << 63)", "(1 << 64)", "-(3 << 200)"); special != "" {
		return special
	}
	n := rapid.Int64().Draw(t, "")
	if 0xd800 <= n && n <= 0xdfff { // a Starlark string cannot hold a surrogate
		n = -n
	}
	return strconv.FormatInt(n, 10)
}

func drawFloatSource(t *rapid.T) string {
	if special := drawOptional(t, 2, "0.0", "-0.0", "0.5", "2.5", "-0.004", "0.0001", "0.00001", "9.9999995", "999999.5", "100.0", "1234567.0",
		"1e15", "1e16", "1e22", "5e-324", "1.7976931348623157e308", `float("inf")`, `float("-inf")`, `float("nan")`); special != "" {
		return special
	}
	f := rapid.Float64Range(-10, 10).Draw(t, "") * math.Pow10(rapid.IntRange(-7, 18).Draw(t, ""))
	return strconv.FormatFloat(f, 'e', rapid.IntRange(-1, 8).Draw(t, ""), 64)
}

func drawStringSource(t *rapid.T) string {
	return strconv.Quote(drawConcatenation(t, 5, "a", "é", "-", "+", "7", " ", "日", "😀", "\n"))
}

func drawValueSource(t *rapid.T) string {
	if other := drawOptional(t, 15, "None", `[1, "é"]`, "(1,)", `{"k": 2}`); other != "" {
		return other
	}
	return rapid.SampledFrom([]func(*rapid.T) string{drawFloatSource, drawIntSource, drawStringSource}).Draw(t, "")(t)
}

func drawSpec(t *rapid.T, verbs ...string) string {
	return drawOptional(t, 3, "<", ">", "^", "=", "*<", "é^", "0>", "0=", "😀=", "<<") + drawOptional(t, 4, "+", "-", " ") + drawOptional(t, 8, "z") +
		drawOptional(t, 4, "#") + drawOptional(t, 3, "0") + drawOptional(t, 2, "1", "4", "5", "8", "9", "10", "12", "25", "140") + drawOptional(t, 3, ",", "_") +
		drawOptional(t, 3, ".0", ".1", ".2", ".3", ".7", ".17", ".30", ".900") + drawOptional(t, 2, verbs...)
}

// fractionGrouping matches the separators in the fractional part that Python 3.14 added.
var fractionGrouping = regexp.MustCompile(`\.[0-9]*[,_]`)

// Each generator returns an expression that is valid in both languages, as a string literal and the text that follows it.
func generateSpecCase(t *rapid.T) [2]string {
	var spec, value string
	switch drawOneOf(t, "float", "int", "any", "invalid") {
	case "float":
		spec, value = drawSpec(t, strings.Split("eEfFgGn%", "")...), drawFloatSource(t)
	case "int":
		spec, value = drawSpec(t, strings.Split("bcdnoxXfg", "")...), drawIntSource(t)
	case "any":
		spec, value = drawSpec(t, "s", "d", "f"), drawValueSource(t)
	default:
		spec, value = fractionGrouping.ReplaceAllString(drawConcatenation(t, 4, strings.Split("<=+ z#05,_.dfsxqé", "")...), ""), drawValueSource(t)
	}
	return [2]string{"{" + drawOptional(t, 10, "!s", "!r", "!a") + ":" + spec + "}", ".format(" + value + ")"}
}

func generateBraceCase(t *rapid.T) [2]string {
	format := drawConcatenation(t, 4, "{}", "{0}", "{1}", "{w}", "é", "{{", "}}", "{:{}}", "{0:{w}}", "{!r:{f}^{w}}", "{w:{w}.{p}f}", "{d[k]}", "{d[0]}", "{d[:}]}", "{l[1][0]!a}",
		"{l[9]}", "{[0]}", "{w.nothing}", "{l[0]x}", "{l.}", "{l[]}", "{0:{w:{p}}}", "{nothing}", "{9}")
	if drawOptional(t, 3, "invalid") != "" {
		format = drawOneOf(t, "{", "{0", "") + drawConcatenation(t, 6, strings.Split("{}}:![]0lwr", "")...) + drawOneOf(t, "}", "")
	}
	return [2]string{format, fmt.Sprintf(`.format(%s, 6, "ab", w = 7, p = 2, f = "*", d = {"k": 1.5, 0: "z", ":}": 3}, l = [1, ["é"]])`,
		drawOneOf(t, "1", "-2.5", "[3]", "None", "1234567.0"))}
}

func generatePercentCase(t *rapid.T) [2]string {
	var format string
	var args, entries []string
	hasKeys := drawOptional(t, 5, "keys") != ""
	for i := range rapid.IntRange(1, 2).Draw(t, "") {
		options := drawConcatenation(t, 3, "-", "+", " ", "#", "0") + drawOptional(t, 2, "1", "6", "12", "*") + drawOptional(t, 2, ".", ".0", ".2", ".5", ".20", ".*") + drawOptional(t, 20, "l", "h")
		for range strings.Count(options, "*") {
			args = append(args, drawOneOf(t, "3", "-9", "0", "14", "True", "1.5"))
		}
		conversion, value := drawOneOf(t, strings.Split("sdfgxrcaiuoXeEFGq", "")...), drawValueSource(t)
		if strings.ContainsAny(conversion, "oxX") { // unlike Python, the dialect accepts a float
			value = drawIntSource(t)
		}
		key := fmt.Sprintf(drawOneOf(t, "k%d", "f(%d)"), i)
		if hasKeys {
			options = "(" + key + ")" + options
		}
		format += drawOptional(t, 3, "é", "%%", " ") + "%" + options + conversion
		args, entries = append(args, value), append(entries, fmt.Sprintf("%q: %s", key, value))
	}
	format += drawOptional(t, 10, "%", "%s", "%%", "%(", "%(nothing)s", "%5%")
	if hasKeys {
		return [2]string{format, " % {" + strings.Join(entries, ", ") + "}"}
	}
	return [2]string{format, " % (" + strings.Join(args, ", ") + "," + drawOptional(t, 20, "1") + ")"}
}

func generateMethodCase(t *rapid.T) [2]string {
	text, _ := strconv.Unquote(drawStringSource(t))
	width := strconv.Itoa(rapid.IntRange(-1, 12).Draw(t, "")) + drawOptional(t, 20, ".0")
	switch method := drawOneOf(t, "center", "ljust", "rjust", "zfill", "split", "rsplit", "decode", "casefold"); method {
	case "zfill":
		return [2]string{text, ".zfill(" + width + ")"}
	case "casefold":
		return [2]string{drawConcatenation(t, 5, "A", "ß", "ẞ", "Σ", "ς", "İ", "ı", "ǅ", "ﬃ", "Ꭰ", "ꭰ"), ".casefold().encode().decode()"}
	case "split", "rsplit":
		arguments := drawOneOf(t, "", `"a", `, `sep = "-", `, "sep = None, ", `sep = "", `, "1, ") + drawOneOf(t, "maxsplit = 1", "maxsplit = 0", "maxsplit = -1", "")
		return [2]string{"|", fmt.Sprintf(".join(%q.%s(%s))", text, method, arguments)}
	case "decode":
		data := drawConcatenation(t, 6, "a", `\xc3`, `\xa9`, `\xe2`, `\x82`, `\xf0`, `\x9f`, `\xed`, `\xff`, `\xef\xbf\xbd`)
		return [2]string{"", fmt.Sprintf(` + b"%s".decode(%s)`, data, drawOneOf(t, `errors = "replace"`, `"UTF8", "ignore"`, "", `"utf-8"`))}
	default:
		return [2]string{text, "." + method + "(" + width + drawOptional(t, 2, `, "*"`, `, "é"`, `, "ab"`, `, ""`, ", 1") + ")"}
	}
}

// listCasefoldCases returns expressions that together fold every cased letter of the scripts that have special cases.
// The ranges omit blocks to which recent Unicode versions added letters.
func listCasefoldCases() (cases [][2]string) {
	for _, bounds := range [][2]rune{{0x41, 0x58f}, {0x13a0, 0x13fd}, {0x1e00, 0x2184}, {0xab70, 0xabbf}, {0xfb00, 0xfb17}} {
		var letters []rune
		for r := bounds[0]; r <= bounds[1]; r++ {
			if unicode.IsLetter(r) {
				letters = append(letters, r)
			}
		}
		cases = append(cases, [2]string{string(letters), ".casefold()"})
	}
	return cases
}

func TestFormattingMatchesPython(t *testing.T) {
	cases := listCasefoldCases()
	for _, generate := range []func(*rapid.T) [2]string{generateSpecCase, generateSpecCase, generateBraceCase, generatePercentCase, generateMethodCase} {
		generator := rapid.Custom(generate)
		for range 2000 {
			cases = append(cases, generator.Example(len(cases))) // the index is the seed
		}
	}
	expressions := make([]string, len(cases))
	for i, parts := range cases {
		expressions[i] = strconv.Quote(parts[0]) + parts[1]
	}
	h, errorCount := newTestHost(t, dialect.Limits{}), 0
	for i, expected := range evaluateInPython(t, expressions) {
		if expected == nil {
			errorCount++
		}
		globals := h.mustLoad(fmt.Sprintf("def literal(): return %s\ndef variable(text = %q): return text%s", expressions[i], cases[i][0], cases[i][1]))
		for name, function := range globals {
			actual, err := h.callFunction(function)
			if expected == nil && (err == nil || strings.Contains(err.Error(), "panic")) {
				t.Errorf("%s (%s): got %v, %v; expected an error", expressions[i], name, actual, err)
			} else if expected != nil && actual != starlark.String(*expected) {
				t.Errorf("%s (%s): got %v, %v; expected %q", expressions[i], name, actual, err, *expected)
			}
		}
	}
	if errorCount < len(cases)/10 || errorCount > len(cases)/2 {
		t.Errorf("got %d errors in %d cases, expected between a tenth and a half", errorCount, len(cases))
	}
}
