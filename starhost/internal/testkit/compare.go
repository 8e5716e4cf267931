package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.starlark.net/starlark"
)

// areEqual is ==, except that it compares records as dicts. A test that loads an entry file has its own copy of
// each record type, so with == its records would never equal a tool's result.
func areEqual(a, b starlark.Value) bool {
	switch a := a.(type) {
	case starlark.IterableMapping:
		b, ok := b.(starlark.IterableMapping)
		return ok && len(a.Items()) == len(b.Items()) && !slices.ContainsFunc(a.Items(), func(item starlark.Tuple) bool {
			other, found, _ := b.Get(item[0]) // a key that is invalid for b counts as not found
			return !found || !areEqual(item[1], other)
		})
	case *starlark.List, starlark.Tuple:
		return a.Type() == b.Type() && slices.EqualFunc(listElements(a), listElements(b), areEqual)
	}
	equal, err := starlark.Equal(a, b)
	return equal && err == nil
}

func listElements(value starlark.Value) []starlark.Value {
	return slices.Collect(starlark.Elements(value.(starlark.Iterable)))
}

// maxInlineLength is the maximum length of a value that is formatted on one line.
const maxInlineLength = 60

// formatShort formats value on one line, or returns its type and size if it is long. It never truncates value, because
// masking would not recognize a truncated secret.
func formatShort(value starlark.Value) string {
	const maxLength = 4 * maxInlineLength
	if text := value.String(); len(text) > maxLength {
		return fmt.Sprintf("a %s of %d bytes", value.Type(), len(text))
	}
	return value.String()
}

// formatFull formats value on one line if it fits in maxInlineLength, and with one element on each line otherwise.
func formatFull(value starlark.Value) string {
	if text := value.String(); len(text) <= maxInlineLength {
		return text
	}
	return "\n" + indentLines(formatMultiline(value))
}

// formatDifference returns both values if they are short, and a unified diff otherwise.
func formatDifference(actual, expected starlark.Value) string {
	actualText, expectedText := formatMultiline(actual), formatMultiline(expected)
	// A difference only in whitespace is easier to see in quoted strings than in a diff.
	differsOnlyInWhitespace := slices.Equal(strings.Fields(actualText), strings.Fields(expectedText))
	if isShort := len(actual.String()) <= maxInlineLength && len(expected.String()) <= maxInlineLength; isShort || differsOnlyInWhitespace {
		return fmt.Sprintf("got %s, expected %s", actual, expected)
	}
	return "the values differ\n" + strings.TrimSuffix(udiff.Unified("got", "expected", actualText, expectedText), "\n")
}

// formatMultiline formats value with one element on each line, and with sorted keys. A string is not quoted.
func formatMultiline(value starlark.Value) string {
	if text, ok := value.(starlark.String); ok {
		return string(text) + "\n"
	}
	var output strings.Builder
	writeLines(&output, value, "")
	return output.String() + "\n"
}

func writeLines(b *strings.Builder, value starlark.Value, indentation string) {
	var (
		brackets string
		entries  []starlark.Tuple // (key, value) pairs; key is nil in a list or tuple
	)
	switch value := value.(type) {
	case starlark.IterableMapping:
		brackets, entries = "{}", value.Items()
		slices.SortFunc(entries, func(a, b starlark.Tuple) int { return cmp.Compare(a[0].String(), b[0].String()) })
	case *starlark.List, starlark.Tuple:
		if brackets = "[]"; value.Type() == "tuple" {
			brackets = "()"
		}
		for _, item := range listElements(value) {
			entries = append(entries, starlark.Tuple{nil, item})
		}
	}
	if len(entries) == 0 {
		b.WriteString(value.String())
		return
	}
	b.WriteString(brackets[:1] + "\n")
	for _, entry := range entries {
		if b.WriteString(indentation + "  "); entry[0] != nil {
			b.WriteString(entry[0].String() + ": ")
		}
		writeLines(b, entry[1], indentation+"  ")
		b.WriteString(",\n")
	}
	b.WriteString(indentation + brackets[1:])
}
