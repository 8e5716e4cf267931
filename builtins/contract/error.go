package contract

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// maxFieldErrors limits the number of errors that one [ValidationError] lists.
const maxFieldErrors = 20

// A FieldError describes one part of a value that does not match its type.
type FieldError struct {
	// Path locates the invalid part, as in rows[2].line. It may be empty.
	Path    string `json:"path"`
	Message string `json:"problem"`
}

// ValidationError is the error for a value or an argument list that does not match its declared types.
type ValidationError struct {
	Errors []FieldError `json:"faults"`
	// OmittedCount is the number of errors beyond those listed in Errors.
	OmittedCount int `json:"more,omitempty"`
}

func (e *ValidationError) Error() string {
	parts := make([]string, len(e.Errors))
	for i, fieldError := range e.Errors {
		if parts[i] = fieldError.Message; fieldError.Path != "" {
			parts[i] = strings.TrimPrefix(fieldError.Path, ".") + ": " + fieldError.Message
		}
	}
	if e.OmittedCount > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", e.OmittedCount))
	}
	return strings.Join(parts, "; ")
}

func (c *validator) getError() error {
	switch {
	case c.limitErr != nil:
		return c.limitErr
	case len(c.fieldErrors) > 0:
		return &ValidationError{c.fieldErrors, c.omittedCount}
	}
	return nil
}

func (c *validator) countErrors() int { return len(c.fieldErrors) + c.omittedCount }

func (c *validator) addErrorf(format string, args ...any) {
	if len(c.fieldErrors) == maxFieldErrors {
		c.omittedCount++
		return
	}
	c.fieldErrors = append(c.fieldErrors, FieldError{Message: fmt.Sprintf(format, args...)})
}

// prefixErrorPaths prepends segment to the path of each error from startIndex on.
func (c *validator) prefixErrorPaths(startIndex int, segment string) {
	for i := startIndex; i < len(c.fieldErrors); i++ {
		c.fieldErrors[i].Path = segment + c.fieldErrors[i].Path
	}
}

// plainDataHints says how to convert each kind of native value to plain data.
var plainDataHints = [...]string{
	bytesKind: "; convert it with base64.b64encode() or str()", timeKind: "; convert it with .unix or .format()", durationKind: "; convert it with .seconds or str()",
}

func (c *validator) addTypeError(t *Type, v starlark.Value) {
	if _, isMapping := v.(starlark.IterableMapping); isMapping && Any.matchKind(v) == noMatch {
		c.addErrorf("got %s, expected plain data; copy it with dict()", v.Type())
		return
	}
	if _, isFunction := v.(starlark.Callable); isFunction && t.kind == anyKind {
		c.addErrorf("got %s, expected plain data (None, bool, number, string, list, dict or record); only a dict or a struct that stays in the script can hold a function", v.Type())
		return
	}
	if t.kind == anyKind {
		c.addErrorf("got %s, expected plain data (None, bool, number, string, list, dict or record)%s", describeValue(v), plainDataHints[getNativeKind(v)])
		return
	}
	suggestion := ""
	if text, ok := v.(starlark.String); ok {
		if suggestion = dialect.FormatSuggestion(string(text), t.GetChoices()); c.decodesStrings && t.kind == listKind {
			suggestion = `; a string argument must contain JSON: ["a", "b"] or [1, 2]`
		}
	}
	suggestion += c.describeNativeSyntax(t)
	c.addErrorf("got %s, expected %s%s", describeValue(v), t, suggestion)
}

func newLimitError(depth int, limits dialect.Limits) error {
	if depth > limits.Nesting {
		return fmt.Errorf("%w: a value is nested more than %d deep, or contains itself", dialect.ErrLimit, limits.Nesting)
	}
	return fmt.Errorf("%w: a value is larger than %s", dialect.ErrLimit, dialect.FormatByteSize(limits.Value))
}

// describeValue formats v for an error message. It never truncates a string, because redaction would
// not recognize part of a secret.
func describeValue(v starlark.Value) string {
	const maxStringLength = 120
	switch v := v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Float:
		return v.String()
	case starlark.Int:
		if _, isInt64 := v.Int64(); isInt64 {
			return v.String()
		}
		return "a very large int"
	case starlark.String:
		if len(v) <= maxStringLength {
			return v.String()
		}
		return fmt.Sprintf("a string of %d bytes", len(v))
	case *starlark.List, starlark.Tuple, *starlark.Dict, *starlark.Set:
		return fmt.Sprintf("a %s of %d", v.Type(), starlark.Len(v))
	}
	return v.Type()
}
