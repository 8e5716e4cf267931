package dialect

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// ErrFrozen is wrapped by an [Error] that came from changing a frozen value.
var ErrFrozen = errors.New("value is frozen")

// ErrExplicitFailure is wrapped by the error of fail or vis.fail, which a script calls
// on purpose, and by no run-time error.
var ErrExplicitFailure = errors.New("the script called fail")

// An Error describes a failure in a script, with its source position and a hint for fixing it.
// The host's error type, extension.Error, is defined from this struct and shares its fields.
type Error struct {
	// Code classifies the error, such as "not_found". This package leaves it empty.
	Code string `json:"code"`
	// Message describes the failure, without its position.
	Message string `json:"message"`
	// Hint describes how to fix the failure. It may be empty.
	Hint string `json:"hint"`
	// Data is a JSON value with details. This package leaves it nil.
	Data json.RawMessage `json:"data"`

	// File, Line and Column are the innermost position in a script, and Source is the text of that
	// line. They are zero if the error did not come from a script. Column counts code points from 1.
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Source string `json:"source,omitempty"`
	// Trace is the script's call stack, innermost frame last, without repeated frames.
	Trace []Frame `json:"trace,omitempty"`
	// Diagnostics holds every error and warning that the analysis found, if that is why a script did not load.
	Diagnostics []parser.Diagnostic `json:"-"`

	cause error
}

// A Frame is one call in the stack trace of an [Error].
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
}

// Error returns "file:line:column: message", omitting the parts that are zero.
func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Message
	case e.Line == 0:
		return e.File + ": " + e.Message
	case e.Column == 0:
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Message)
}

// Unwrap returns the cause, which may be nil.
func (e *Error) Unwrap() error { return e.cause }

// SetCause sets the error that [Error.Unwrap] returns.
func (e *Error) SetCause(cause error) { e.cause = cause }

func newErrorAt(pos syntax.Position, message, hint string) *Error {
	e := &Error{Message: message, Hint: hint}
	e.setPosition(pos)
	return e
}

func (e *Error) setPosition(pos syntax.Position) {
	if pos.IsValid() {
		e.File, e.Line, e.Column = pos.Filename(), int(pos.Line), int(pos.Col)
	}
}
