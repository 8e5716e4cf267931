package parser

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// maxFixPassCount limits the nesting of fixed constructs, because a fix waits for the next pass only if it overlaps another.
const maxFixPassCount = 32

// RepeatSafeFixes alternates analyze and [ApplySafeFixes] until no fix is left, and returns the result and the number
// of fixes. If analyze fails, it returns the error with the last source that analyze accepted.
func RepeatSafeFixes(source []byte, analyze func(source []byte) ([]Diagnostic, error)) (fixed []byte, fixCount int, _ error) {
	diagnostics, err := analyze(source)
	for pass := 0; err == nil && pass < maxFixPassCount; pass++ {
		next, passFixCount := ApplySafeFixes(source, diagnostics)
		if passFixCount == 0 {
			break
		}
		if diagnostics, err = analyze(next); err == nil {
			source, fixCount = next, fixCount+passFixCount
		}
	}
	return source, fixCount, err
}

// ApplySafeFixes returns source with the safe fixes of diagnostics, and the number of fixes that it applied. It skips
// a fix that overlaps an earlier one. The byte order mark and the line endings of source are kept.
func ApplySafeFixes(source []byte, diagnostics []Diagnostic) (fixed []byte, fixCount int) {
	var edits []Edit // sorted
	findIndex := func(edit Edit) int {
		i, _ := slices.BinarySearchFunc(edits, edit.Range.Start, func(other Edit, start Position) int { return other.Range.End.Compare(start) })
		return i
	}
	touchesEarlierEdit := func(edit Edit) bool {
		i := findIndex(edit)
		return i < len(edits) && edits[i].Range.Start.Compare(edit.Range.End) <= 0
	}
	for _, diagnostic := range diagnostics {
		if fix := diagnostic.Fix; fix != nil && fix.Safe && !slices.ContainsFunc(fix.Edits, touchesEarlierEdit) {
			for _, edit := range slices.Backward(fix.Edits) {
				edits = slices.Insert(edits, findInsertionIndex(edits, edit), edit)
			}
			fixCount++
		}
	}
	return applyEdits(source, edits), fixCount
}

func findInsertionIndex(edits []Edit, edit Edit) int {
	i, _ := slices.BinarySearchFunc(edits, edit.Range.Start, func(other Edit, start Position) int { return other.Range.Start.Compare(start) })
	return i
}

// applyEdits returns source with edits, which are sorted and do not overlap.
func applyEdits(source []byte, edits []Edit) []byte {
	rest, position, lineEnding := fsutil.TrimBOM(source), Position{1, 1}, DetectLineEnding(source)
	result := bytes.Clone(source[:len(source)-len(rest)])
	readUntil := func(target Position) []byte {
		length := 0
		for length < len(rest) && position.Compare(target) < 0 {
			r, size := utf8.DecodeRune(rest[length:])
			if bytes.HasPrefix(rest[length:], []byte("\r\n")) {
				size = 2
			}
			if length, position.Column = length+size, position.Column+1; r == '\n' || r == '\r' {
				position = Position{position.Line + 1, 1}
			}
		}
		text := rest[:length]
		rest = rest[length:]
		return text
	}
	for _, edit := range edits {
		result = append(result, readUntil(edit.Range.Start)...)
		if last, _ := utf8.DecodeLastRune(result); measureWord(string(last)) > 0 && measureWord(edit.NewText) > 0 { // as in "in{1}"
			result = append(result, ' ')
		}
		result = append(result, strings.ReplaceAll(edit.NewText, "\n", lineEnding)...)
		readUntil(edit.Range.End)
	}
	return append(result, rest...)
}

// DetectLineEnding returns the first line ending of source, or "\n" if it has none.
func DetectLineEnding(source []byte) string {
	switch i := bytes.IndexAny(source, "\r\n"); {
	case i < 0 || source[i] == '\n':
		return "\n"
	case bytes.HasPrefix(source[i:], []byte("\r\n")):
		return "\r\n"
	}
	return "\r"
}

// NormalizeSource strips a byte order mark and converts every line ending to "\n".
func NormalizeSource(source []byte) []byte {
	source = fsutil.TrimBOM(source)
	if bytes.IndexByte(source, '\r') < 0 {
		return source
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(source, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
