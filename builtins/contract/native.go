package contract

import (
	"encoding/base64"
	"reflect"
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"
)

// The native types. Their values are not plain data, so a value of type Any can only be one in a
// call between a script and Go. In JSON they are strings: base64, RFC 3339, and Go's duration syntax.
var (
	Bytes    = &Type{kind: bytesKind}
	Time     = &Type{kind: timeKind}
	Duration = &Type{kind: durationKind}
)

// A Handle is a reference to a Go value that a script can use but not copy. Its JSON form is its String.
type Handle interface {
	starlark.Value
	// Unwrap returns the Go value.
	Unwrap() any
}

// A Callback is a script function that was passed to Go. A struct field whose type has the same
// underlying type receives one.
type Callback struct {
	function starlark.Callable
	owner    *Owner
}

// An Owner identifies the handler or the load that created a [Callback]. Only its address is used.
type Owner struct{ _ byte }

// IsZero reports whether c holds no function.
func (c Callback) IsZero() bool { return c.function == nil }

// GetFunction returns the script function, or nil unless owner created the callback.
func (c Callback) GetFunction(owner *Owner) starlark.Callable {
	if c.owner != owner {
		return nil
	}
	return c.function
}

func (t *Type) matchNativeKind(v starlark.Value) kindMatch {
	if t.kind == getNativeKind(v) || t.kind == goKind && reflect.TypeOf(v).AssignableTo(t.goType) {
		return exactMatch
	}
	return noMatch
}

// getNativeKind returns the kind of a native value, and anyKind for any other value.
func getNativeKind(v starlark.Value) kind {
	switch v.(type) {
	case starlark.Bytes:
		return bytesKind
	case startime.Time:
		return timeKind
	case startime.Duration:
		return durationKind
	}
	return anyKind
}

func isNativeOrHandle(v starlark.Value) bool {
	_, isHandle := v.(Handle)
	return isHandle || getNativeKind(v) != anyKind
}

// formatNative returns the JSON string of a native value or a [Handle], and false for any other value.
func formatNative(v starlark.Value) (string, bool) {
	switch v := v.(type) {
	case starlark.Bytes:
		return base64.StdEncoding.EncodeToString([]byte(v)), true
	case startime.Time:
		return time.Time(v).Format(time.RFC3339Nano), true
	case startime.Duration, Handle:
		return v.String(), true
	}
	return "", false
}

// unwrapNative returns the Go value of a native value, and nil for any other value.
func unwrapNative(v starlark.Value) any {
	switch v := v.(type) {
	case starlark.Bytes:
		return []byte(v)
	case startime.Time:
		return time.Time(v)
	case startime.Duration:
		return time.Duration(v)
	}
	return nil
}

// convertNative handles a value that does not match t, but may be another form of a native value that does. It
// returns that form, or nil.
func (c *validator) convertNative(t *Type, v starlark.Value) starlark.Value {
	if text, ok := v.(starlark.String); ok {
		return c.parseNative(t, string(text))
	}
	// A Go tool declares the types that encoding/json gives to native values.
	nativeKind := getNativeKind(v)
	if nativeKind == anyKind || t.matchAllAlternatives(func(t *Type) bool { return t.nativeKind != nativeKind }) {
		return nil
	}
	if duration, ok := v.(startime.Duration); ok {
		return starlark.MakeInt64(int64(duration))
	}
	text, _ := formatNative(v)
	return starlark.String(text)
}

func (c *validator) parseNative(t *Type, text string) starlark.Value {
	if t.includesKind(timeKind) {
		if parsed, err := time.Parse(time.RFC3339, text); err == nil {
			return startime.Time(parsed)
		}
	}
	if t.includesKind(durationKind) {
		if parsed, err := time.ParseDuration(text); err == nil {
			return startime.Duration(parsed)
		}
	}
	if c.decodesBase64 && t.includesKind(bytesKind) {
		if parsed, err := base64.StdEncoding.DecodeString(text); err == nil {
			return starlark.Bytes(parsed)
		}
	}
	return nil
}

// describeNativeSyntax returns a suffix for the error about a string that t does not accept.
func (c *validator) describeNativeSyntax(t *Type) string {
	switch {
	case t.includesKind(timeKind):
		return ` or a string such as "2030-01-31T09:00:00Z"`
	case t.includesKind(durationKind):
		return ` or a string such as "1h30m"`
	case t.includesKind(bytesKind) && c.decodesBase64:
		return " as a base64 string"
	}
	return ""
}
