package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// maxErrorsInMessage is the number of errors that the message of [NewDiagnosticError] describes.
const maxErrorsInMessage = 4

// NewDiagnosticError returns an Error for the first diagnostic that is not a warning, or nil if there is none. Its
// message also describes the next few errors, and its Diagnostics has all of diagnostics. files are their sources.
func NewDiagnosticError(diagnostics []parser.Diagnostic, files ...*parser.File) *Error {
	errs := slices.DeleteFunc(slices.Clone(diagnostics), func(diagnostic parser.Diagnostic) bool { return diagnostic.Warning })
	if len(errs) == 0 {
		return nil
	}
	diagnostics = AddSourceLines(diagnostics, files...)
	first := ConvertDiagnostic(diagnostics[slices.IndexFunc(diagnostics, func(diagnostic parser.Diagnostic) bool { return !diagnostic.Warning })])
	for _, other := range errs[1:min(len(errs), maxErrorsInMessage)] {
		location := "line "
		if other.File != first.File {
			location = other.File + ":"
		}
		first.Message += fmt.Sprintf("; %s%d: %s", location, other.Range.Start.Line, other.Message)
	}
	if omittedCount := len(errs) - maxErrorsInMessage; omittedCount > 0 {
		first.Message += fmt.Sprintf("; and %d more", omittedCount)
	}
	first.Diagnostics = diagnostics
	return first
}

// AddSourceLines returns a copy of diagnostics in which each has the text of its first line, from files.
func AddSourceLines(diagnostics []parser.Diagnostic, files ...*parser.File) []parser.Diagnostic {
	diagnostics = slices.Clone(diagnostics)
	for _, file := range files {
		var lines []string
		for i := range diagnostics {
			if diagnostics[i].File != file.Tree.Path {
				continue
			}
			if lines == nil {
				lines = strings.Split(strings.ToValidUTF8(file.Text, "\ufffd"), "\n")
			}
			diagnostics[i].Source = lines[min(diagnostics[i].Range.Start.Line, len(lines))-1]
		}
	}
	return diagnostics
}

// ConvertDiagnostic returns an Error with the message, the hint and the start of diagnostic.
func ConvertDiagnostic(diagnostic parser.Diagnostic) *Error {
	start := diagnostic.Range.Start
	err := &Error{Message: diagnostic.Message, Hint: diagnostic.Hint, File: diagnostic.File, Line: start.Line, Column: start.Column, Source: diagnostic.Source}
	if diagnostic.Rule == parser.LimitRule {
		err.cause = ErrLimit
	}
	return err
}
