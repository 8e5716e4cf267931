// Package formatter normalizes the indentation, spacing and blank lines of Starlark source. It keeps every token,
// comment and line break. docs/editing.md lists the rules.
package formatter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// FormatSource returns source, the content of the file called filename, in the standard format. The result has the
// byte order mark and the first line ending of source. If source does not parse, the error is an [*extension.Error]
// for the first diagnostic.
func FormatSource(filename string, source []byte) ([]byte, error) {
	file := parser.Parse(filename, source, parser.Options{})
	if len(file.Diagnostics) > 0 {
		return nil, newParseError(file.Text, file.Diagnostics[0])
	}
	formatted := printFile(file)
	if lineEnding := parser.DetectLineEnding(source); lineEnding != "\n" {
		formatted = bytes.ReplaceAll(formatted, []byte("\n"), []byte(lineEnding))
	}
	byteOrderMark := source[:len(source)-len(fsutil.TrimBOM(source))]
	return slices.Insert(formatted, 0, byteOrderMark...), nil
}

// newParseError converts diagnostic to an error that includes its line of text.
func newParseError(text string, diagnostic parser.Diagnostic) *extension.Error {
	start := diagnostic.Range.Start
	for range start.Line - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	sourceLine, _, _ := strings.Cut(text, "\n")
	return &extension.Error{
		Code: extension.CodeFailed, Message: diagnostic.Message, Hint: diagnostic.Hint,
		File: diagnostic.File, Line: start.Line, Column: start.Column, Source: sourceLine,
	}
}
