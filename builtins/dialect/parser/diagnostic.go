package parser

import (
	"cmp"
	"slices"

	"go.starlark.net/syntax"
)

// A Position is a location in a file. Lines count from 1, and columns count code points from 1. A position does not
// depend on the file's line endings or byte order mark.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// ConvertPosition returns pos without its file name.
func ConvertPosition(pos syntax.Position) Position { return Position{int(pos.Line), int(pos.Col)} }

// Compare orders positions as [cmp.Compare] orders numbers.
func (p Position) Compare(other Position) int {
	return cmp.Or(p.Line-other.Line, p.Column-other.Column)
}

// A Range is the text from Start up to, but not including, End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Contains reports whether pos is in r or at its end, where a cursor still touches the text.
func (r Range) Contains(pos Position) bool {
	return r.Start.Compare(pos) <= 0 && pos.Compare(r.End) <= 0
}

// A Diagnostic is an error or a warning about a range of a source file.
type Diagnostic struct {
	File  string `json:"file"`
	Range Range  `json:"range"`
	// Rule classifies the diagnostic, such as "undefined-name".
	Rule string `json:"rule"`
	// Warning is true for a probable mistake that does not prevent loading.
	Warning bool   `json:"warning"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Fix     *Fix   `json:"fix,omitempty"`
	// Source is the text of the first line of Range. The parser and the analyzer leave it empty.
	Source string `json:"-"`
}

// The rules of the parser's diagnostics.
const (
	SyntaxRule       = "syntax"
	PythonSyntaxRule = "python-syntax"
	LimitRule        = "limit"
)

// A Fix is a change of the source that resolves a [Diagnostic].
type Fix struct {
	Title string `json:"title"`
	// Safe is true if the change keeps the code's meaning, so that it can be applied without review.
	Safe bool `json:"safe"`
	// Edits are sorted, and do not overlap.
	Edits []Edit `json:"edits"`
}

// An Edit replaces the text of Range with NewText, whose lines end in "\n".
type Edit struct {
	Range   Range  `json:"range"`
	NewText string `json:"new_text"`
}

// NewSafeFix returns a fix that keeps the code's meaning.
func NewSafeFix(title string, edits ...Edit) *Fix {
	slices.SortStableFunc(edits, func(a, b Edit) int {
		return cmp.Or(a.Range.Start.Compare(b.Range.Start), a.Range.End.Compare(b.Range.End))
	})
	return &Fix{Title: title, Safe: true, Edits: edits}
}

// SortDiagnostics sorts the diagnostics of one file by position.
func SortDiagnostics(diagnostics []Diagnostic) {
	slices.SortStableFunc(diagnostics, func(a, b Diagnostic) int { return a.Range.Start.Compare(b.Range.Start) })
}
