package lsp

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"go.lsp.dev/protocol"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

const byteOrderMark = "\ufeff"

// An indexedText converts between byte offsets, the client's positions and the parser's. A line ends with LF, CRLF or
// CR. The client counts a byte order mark that it sent, and the parser does not. It is immutable.
type indexedText struct {
	content    string
	lineStarts []int
	encoding   protocol.PositionEncodingKind
}

func newIndexedText(content string, encoding protocol.PositionEncodingKind) *indexedText {
	lineStarts := make([]int, 1, strings.Count(content, "\n")+1)
	for i := range len(content) {
		if content[i] == '\n' || content[i] == '\r' && !strings.HasPrefix(content[i+1:], "\n") {
			lineStarts = append(lineStarts, i+1)
		}
	}
	return &indexedText{content, lineStarts, encoding}
}

// measureRune returns the number of code units of r in encoding. size is its number of bytes.
func measureRune(r rune, size int, encoding protocol.PositionEncodingKind) int {
	switch encoding {
	case protocol.PositionEncodingKindUTF8:
		return size
	case protocol.PositionEncodingKindUTF16:
		return utf16.RuneLen(r)
	default:
		return 1
	}
}

// measureString returns the number of code units of text in encoding.
func measureString(text string, encoding protocol.PositionEncodingKind) (unitCount int) {
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		text, unitCount = text[size:], unitCount+measureRune(r, size, encoding)
	}
	return unitCount
}

// findOffset returns the offset that is unitCount code units into the line at lineIndex. It stops at the end of the
// line or of the text, and at the start of a character that unitCount would split.
func (t *indexedText) findOffset(lineIndex, unitCount int64, encoding protocol.PositionEncodingKind) int {
	if lineIndex >= int64(len(t.lineStarts)) {
		return len(t.content)
	}
	offset := t.lineStarts[lineIndex]
	for offset < len(t.content) && t.content[offset] != '\n' && t.content[offset] != '\r' {
		r, size := utf8.DecodeRuneInString(t.content[offset:])
		if unitCount -= int64(measureRune(r, size, encoding)); unitCount < 0 {
			break
		}
		offset += size
	}
	return offset
}

func (t *indexedText) convertToOffset(position protocol.Position) int {
	return t.findOffset(int64(position.Line), int64(position.Character), t.encoding)
}

func (t *indexedText) convertOffset(offset int, encoding protocol.PositionEncodingKind) protocol.Position {
	lineIndex, isLineStart := slices.BinarySearch(t.lineStarts, offset)
	if !isLineStart {
		lineIndex--
	}
	return protocol.Position{Line: uint32(lineIndex), Character: uint32(measureString(t.content[t.lineStarts[lineIndex]:offset], encoding))}
}

// countIgnoredRunes returns the number of code points at the start of a line that the parser does not count.
func (t *indexedText) countIgnoredRunes(lineIndex int) int {
	if lineIndex == 0 && strings.HasPrefix(t.content, byteOrderMark) {
		return 1
	}
	return 0
}

func (t *indexedText) convertToParserPosition(position protocol.Position) parser.Position {
	inRunes := t.convertOffset(t.convertToOffset(position), protocol.PositionEncodingKindUTF32)
	return parser.Position{Line: int(inRunes.Line) + 1, Column: max(int(inRunes.Character)-t.countIgnoredRunes(int(inRunes.Line)), 0) + 1}
}

func (t *indexedText) convertToClientPosition(position parser.Position) protocol.Position {
	lineIndex := max(position.Line-1, 0)
	runeCount := position.Column - 1 + t.countIgnoredRunes(lineIndex)
	return t.convertOffset(t.findOffset(int64(lineIndex), int64(runeCount), protocol.PositionEncodingKindUTF32), t.encoding)
}

func (t *indexedText) convertToClientRange(textRange parser.Range) protocol.Range {
	return protocol.Range{Start: t.convertToClientPosition(textRange.Start), End: t.convertToClientPosition(textRange.End)}
}

// replaceRange returns a copy of t with replacement in textRange, whose ends can be in either order.
func (t *indexedText) replaceRange(textRange protocol.Range, replacement string) *indexedText {
	start, end := t.convertToOffset(textRange.Start), t.convertToOffset(textRange.End)
	return newIndexedText(t.content[:min(start, end)]+replacement+t.content[max(start, end):], t.encoding)
}

// computeEdits returns the edits that change t to updated. They replace whole lines, so they split no CRLF.
func (t *indexedText) computeEdits(updated []byte) []protocol.TextEdit {
	edits := []protocol.TextEdit{}
	for _, edit := range udiff.Lines(t.content, string(updated)) {
		editRange := protocol.Range{Start: t.convertOffset(edit.Start, t.encoding), End: t.convertOffset(edit.End, t.encoding)}
		edits = append(edits, protocol.TextEdit{Range: editRange, NewText: edit.New})
	}
	return edits
}
