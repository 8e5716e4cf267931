package dialect

import (
	"errors"
	"slices"

	"go.starlark.net/starlark"
)

// ExplainError converts an error from script code to a new Error with its position, source line, stack
// trace and hint. It returns nil if err is nil. If s is nil, the source line is left empty.
func (s *Sources) ExplainError(err error) *Error {
	if err == nil {
		return nil
	}
	// The type assertions here do not unwrap: an error that the host wrapped around another
	// has its own message, which must be kept.
	var stack starlark.CallStack
	if evalErr, ok := err.(*starlark.EvalError); ok { //nolint:errorlint // see above
		stack = evalErr.CallStack
		if cause := evalErr.Unwrap(); cause != nil {
			err = cause
		}
	}
	if loadErr, ok := errors.Unwrap(err).(loadError); ok { //nolint:errorlint // see above
		err = loadErr.scriptErr
	}
	var e Error
	if scriptErr, ok := err.(*Error); ok { //nolint:errorlint // see above
		e = *scriptErr
	} else {
		e = Error{Message: err.Error(), cause: err}
		if innerErr, ok := errors.AsType[*Error](err); ok {
			e.Hint = innerErr.Hint
		} else {
			addErrorHint(&e)
		}
	}
	if len(e.Trace) == 0 {
		e.Trace = buildTrace(stack)
	}
	if e.File == "" && len(e.Trace) > 0 {
		innermost := e.Trace[len(e.Trace)-1]
		if e.File = innermost.File; e.Line == 0 {
			e.Line, e.Column = innermost.Line, innermost.Column
		}
	}
	s.attachSourceLine(&e)
	return &e
}

// The number of outermost and innermost frames that a stack trace keeps.
const outerFrameCount, innerFrameCount = 4, 8

// buildTrace returns the script frames of stack. Of recursive frames at the same position, it keeps the innermost.
func buildTrace(stack starlark.CallStack) []Frame {
	var frames []Frame
	seen := map[Frame]bool{}
	for _, call := range slices.Backward(stack) {
		frame := Frame{call.Name, call.Pos.Filename(), int(call.Pos.Line), int(call.Pos.Col)}
		if frame.Line > 0 && !seen[frame] {
			seen[frame] = true
			frames = append(frames, frame)
		}
	}
	slices.Reverse(frames)
	if len(frames) > outerFrameCount+innerFrameCount {
		frames = slices.Delete(frames, outerFrameCount, len(frames)-innerFrameCount)
	}
	return frames
}
