package dialect

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"go.starlark.net/starlark"
)

func listFormatSamples() starlark.Tuple {
	return starlark.Tuple{
		starlark.None, starlark.True, starlark.MakeInt(65), starlark.MakeInt(-1).Lsh(100), starlark.String("é"), starlark.Bytes("a"),
		starlark.Float(-1234.5), starlark.Float(math.Inf(1)), starlark.NewList(nil), starlark.Tuple{starlark.None}, new(starlark.Dict),
	}
}

func TestAppendValueDoesNotAllocate(t *testing.T) {
	limits, buffer := new(Limits{}.ApplyDefaults()), make([]byte, 0, 128)
	for v, specTexts := range map[starlark.Value][]string{
		starlark.String("naïve text that is longer than 32 bytes"): {"", "é^50.36"},
		starlark.MakeInt(-1234567):                                 {"", "015,d", "#_X", ".2f"},
		starlark.Float(1234567.891):                                {"", "+012,.2f", "#G", "z.1%", ".3e"},
	} {
		for _, specText := range specTexts {
			allocationCount := testing.AllocsPerRun(10, func() {
				spec, _ := ParseFormatSpec(specText)
				if _, err := spec.appendValue(buffer, v, limits); err != nil {
					t.Fatal(err)
				}
			})
			if allocationCount > 0 {
				t.Errorf("%s with %q: got %v allocations, expected none", v, specText, allocationCount)
			}
		}
	}
}

func TestParsedFormatsExposeFields(t *testing.T) {
	var actual []string
	percentFormat, percentErr := ParsePercentFormat("%% %-8s %*.*f %(a)d")
	for _, f := range percentFormat.Fields {
		actual = append(actual, fmt.Sprintf("%s %q %t %c %d", f.Text, f.Key, f.HasKey, f.Conversion, f.ArgumentCount))
	}
	braceFormat, braceErr := ParseBraceFormat("{{ {!r} {:{}.{p}f} {a.b[0]:d} {}")
	for _, f := range braceFormat.Fields {
		actual = append(actual, fmt.Sprintf("%s %q %d %q %d", f.Text, f.Key, f.Index, f.Conversion, f.CountArguments()))
	}
	const expected = `[%-8s "" false s 1 %*.*f "" false f 3 %(a)d "a" true d 0 {!r} "" 0 'r' 1 {:{}.{p}f} "" 1 '\x00' 3 {a.b[0]:d} "a" -1 '\x00' 1 {} "" 3 '\x00' 1]`
	if err := errors.Join(percentErr, braceErr); err != nil || fmt.Sprint(actual) != expected {
		t.Errorf("got %s, %v; expected %s", actual, err, expected)
	}
}

// FuzzFormatParsers checks that no format panics or exceeds Limits.Value, that a parsed format gives the
// same result as one that is parsed during formatting, and that CheckKind rejects nothing that succeeds.
func FuzzFormatParsers(f *testing.F) {
	for _, seed := range []string{
		"", "é^+z#012,.3f", "_x", "c", ".99999999999999999999g", "999", "%-+ #05.2ld%%", "%c", "%(a(b))s", "%*.*e", "%.3a", "%é",
		"{}", "{0!r:>{w}}{{", "{0[0].x}", "{:d}", "{!s:d}", "{:{:{}}}", "{[}", "\xff<5",
	} {
		f.Add(seed)
	}
	limits := &Limits{Value: 500, Nesting: 5}
	f.Fuzz(func(t *testing.T, text string) {
		checkResult := func(result starlark.Value, err, staticErr error) string {
			if err == nil && (staticErr != nil || starlark.Len(result) > limits.Value) {
				t.Errorf("%q: got %s, and the static error %v", text, result, staticErr)
			}
			return fmt.Sprint(result, err)
		}
		for _, v := range listFormatSamples() {
			kind, args := GetValueKind(v), starlark.Tuple{v}
			if spec, err := ParseFormatSpec(text); err == nil {
				formatted, err := spec.appendValue(nil, v, limits)
				if kindErr := spec.CheckKind(kind); kindErr != nil && fmt.Sprint(err) != kindErr.Error() {
					t.Errorf("%q with %s: got %v, expected %v", text, v, err, kindErr)
				}
				checkResult(starlark.String(formatted), err, nil)
			}

			result, err := formatPercent(new(PercentFormat), text, args, limits)
			percentFormat, staticErr := ParsePercentFormat(text)
			if len(percentFormat.Fields) > 0 {
				staticErr = percentFormat.Fields[0].CheckKind(kind)
			}
			if expected := checkResult(result, err, staticErr); staticErr == nil {
				if result, err := formatPercent(&percentFormat, "", args, limits); checkResult(result, err, nil) != expected && !errors.Is(err, ErrLimit) {
					t.Errorf("%q %% %s: got %v, %v; expected %s", text, args, result, err, expected)
				}
			}

			braceArgs := braceArguments{args, []starlark.Tuple{{starlark.String("w"), starlark.MakeInt(9)}}, limits}
			result, err = formatBraces(new(BraceFormat), text, braceArgs)
			braceFormat, staticErr := ParseBraceFormat(text)
			if len(braceFormat.Fields) > 0 && braceFormat.Fields[0].Index == 0 {
				staticErr = braceFormat.Fields[0].CheckKind(kind)
			}
			if expected := checkResult(result, err, staticErr); staticErr == nil {
				if result, err := formatBraces(&braceFormat, "", braceArgs); checkResult(result, err, nil) != expected && !errors.Is(err, ErrLimit) {
					t.Errorf("%q.format%s: got %v, %v; expected %s", text, args, result, err, expected)
				}
			}
		}
	})
}
