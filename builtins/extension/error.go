package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// The host's error codes. Extensions may define others.
const (
	CodeUnknownTool      = "unknown_tool"
	CodeInvalidArguments = "invalid_arguments"
	CodeInvalidResult    = "invalid_result"
	CodeNotFound         = "not_found"
	CodeFailed           = "failed"
	CodeBlocked          = "blocked"
	CodeDenied           = "denied"
	CodeTimeout          = "timeout"
	CodeCancelled        = "cancelled"
	CodeLimit            = "limit"
)

// An Error describes why a call or a load failed. It has the fields of [dialect.Error]: Code, Message, Hint,
// Data, File, Line, Column, Source and Trace. It is a distinct type so that [errors.As] can distinguish
// an error that has a code from the script errors that wrap it or that it wraps.
type Error dialect.Error

// A Frame is one call in the stack trace of an [Error].
type Frame = dialect.Frame

// Errorf returns an error with code and a formatted message. It wraps the operand of a %w verb.
func Errorf(code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return (&Error{Code: code, Message: err.Error()}).WithCause(errors.Unwrap(err))
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(hint string) *Error {
	e.Hint = hint
	return e
}

// WithCause sets the error that [Error.Unwrap] returns, and returns e.
func (e *Error) WithCause(cause error) *Error {
	(*dialect.Error)(e).SetCause(cause)
	return e
}

// SetDefaultPosition sets the source position of e, unless it already has one, and returns e.
func (e *Error) SetDefaultPosition(file string, line int) *Error {
	if e.File == "" {
		e.File, e.Line = file, line
	}
	return e
}

// Error returns "file:line: message", omitting the parts that are zero.
func (e *Error) Error() string {
	return (&dialect.Error{Message: cmp.Or(e.Message, e.Code), File: e.File, Line: e.Line}).Error()
}

// Unwrap returns the cause, such as [context.Canceled].
func (e *Error) Unwrap() error { return (*dialect.Error)(e).Unwrap() }

// Is reports whether target is an *Error that has e's Code and no other field set,
// so that errors.Is(err, &Error{Code: "not_found"}) matches by code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && e.Code != "" && reflect.DeepEqual(other, &Error{Code: e.Code})
}

// AsError converts err to a new Error, with the code, position, hint and trace of the errors in its chain.
func AsError(err error) *Error {
	e := (&Error{Code: CodeFailed, Message: err.Error()}).WithCause(err)
	inner, hasCode := errors.AsType[*Error](err)
	switch {
	case hasCode:
		*e = *inner
		if isWrapped := error(inner) != err; isWrapped && inner.File == "" { //nolint:errorlint // compares identity
			e.Message = err.Error()
		}
	case errors.Is(err, dialect.ErrLimit):
		e.Code = CodeLimit
	case errors.Is(err, context.DeadlineExceeded):
		e.Code = CodeTimeout
	case errors.Is(err, context.Canceled):
		e.Code = CodeCancelled
	}
	if e.Code == "" {
		e.Code = CodeFailed
	}
	if scriptErr, ok := errors.AsType[*dialect.Error](err); ok && (!hasCode || errors.Is(scriptErr, inner)) {
		e.mergeScriptError(scriptErr)
	}
	return e
}

// mergeScriptError prepends the trace of scriptErr, through which e propagated.
// It also copies the position and the hint of scriptErr if e has none.
func (e *Error) mergeScriptError(scriptErr *dialect.Error) {
	if e.File == "" {
		e.Message, e.File, e.Line, e.Column, e.Source = scriptErr.Message, scriptErr.File, scriptErr.Line, scriptErr.Column, scriptErr.Source
		e.Diagnostics = scriptErr.Diagnostics
	}
	if e.Hint == "" {
		e.Hint = scriptErr.Hint
	}
	e.Trace = slices.Concat(scriptErr.Trace, e.Trace)
}

var errorType = &contract.ObjectType{
	Name: "vis.Error", RuntimeName: "error", Doc: "The error of a failed call.",
	Fields: []contract.ObjectField{
		{Name: "code", Type: "str", Doc: "The error code, such as `not_found`."},
		{Name: "message", Type: "str", Doc: "The description of the error."},
		{Name: "hint", Type: "str", Doc: "How to fix the problem, or \"\"."},
		{Name: "data", Doc: "The plain data that was returned with the error, or None."},
	},
}

// ToStarlark converts e to its Starlark representation, which is None if e is nil.
func (e *Error) ToStarlark() starlark.Value {
	if e == nil {
		return starlark.None
	}
	data, err := contract.ParseJSON(string(e.Data), dialect.Limits{})
	if err != nil { // Data is empty
		data = starlark.None
	}
	v := errorType.NewRecord(starlark.String(e.Code), starlark.String(e.Message), starlark.String(e.Hint), data)
	v.Freeze()
	return v
}
