package contract

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// AppendJSON appends the plain data v to dst as compact JSON in valid UTF-8. An integral float keeps
// its ".0", so that it is parsed back as a float.
func AppendJSON(dst []byte, v starlark.Value, limits dialect.Limits) ([]byte, error) {
	v, err := Any.ValidateValue("", v, limits.ApplyDefaults())
	if err != nil {
		return dst, err
	}
	return AppendValidatedJSON(dst, v), nil
}

// FormatValue formats the validated value v for display: a string unchanged, and any other value as JSON.
func FormatValue(v starlark.Value) string {
	if text, ok := v.(starlark.String); ok {
		return string(text)
	}
	return string(AppendValidatedJSON(nil, v))
}

// AppendValidatedJSON is [AppendJSON] for a value that is already validated.
//
// It appends the bytes itself because a reused jsontext.Encoder takes 62% more CPU time
// for 1,000 records, and 77% more for a three-key dict.
func AppendValidatedJSON(dst []byte, v starlark.Value) []byte {
	switch v := v.(type) {
	case starlark.NoneType:
		return append(dst, "null"...)
	case starlark.Bool:
		return strconv.AppendBool(dst, bool(v))
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return strconv.AppendInt(dst, n, 10)
		}
		return append(dst, v.String()...)
	case starlark.Float:
		return appendFloat(dst, float64(v))
	case starlark.String:
		return appendString(dst, string(v))
	case *starlark.List:
		dst = append(dst, '[')
		for i := range v.Len() {
			dst = append(AppendValidatedJSON(dst, v.Index(i)), ',')
		}
		return appendClosingBracket(dst, ']')
	case *starlark.Dict:
		dst = append(dst, '{')
		for key, value := range IterateEntries(v) {
			dst = appendMember(dst, string(key.(starlark.String)), value)
		}
		return appendClosingBracket(dst, '}')
	case *Record:
		dst = append(dst, '{')
		for i, value := range v.values {
			dst = appendMember(dst, v.typ.fields[i].Name, value)
		}
		return appendClosingBracket(dst, '}')
	}
	if text, ok := formatNative(v); ok {
		return appendString(dst, text)
	}
	return appendString(dst, "<"+v.Type()+">") // a value that only passes between a script and a Go function
}

func appendMember(dst []byte, name string, v starlark.Value) []byte {
	return append(AppendValidatedJSON(append(appendString(dst, name), ':'), v), ',')
}

// appendClosingBracket ends an array or object, replacing its trailing comma if it has one.
func appendClosingBracket(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

// appendFloat appends the shortest representation of f that parses back as a float. It differs from
// jsontext.AppendFloat by the ".0" of an integral value and by a two-digit exponent, as in 1e-07.
func appendFloat(dst []byte, f float64) []byte {
	if abs := math.Abs(f); abs != 0 && (abs < 1e-6 || abs >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// appendString appends s as a JSON string, with invalid UTF-8 replaced by U+FFFD. Unlike
// jsontext.AppendQuote, it also escapes DEL and the C1 control characters. Scanning for those
// before calling AppendQuote takes 24% more CPU time for 1,000 records.
func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	flushedLength := 0
	for i := 0; i < len(s); {
		if b := s[i]; b >= ' ' && b < 0x7f && b != '"' && b != '\\' {
			i++
			continue
		}
		r, width := utf8.DecodeRuneInString(s[i:])
		if r > 0x9f && r != utf8.RuneError {
			i += width
			continue
		}
		dst = append(dst, s[flushedLength:i]...)
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		case utf8.RuneError:
			dst = utf8.AppendRune(dst, r)
		default: // a control character
			dst = fmt.Appendf(dst, `\u%04x`, r)
		}
		i += width
		flushedLength = i
	}
	return append(append(dst, s[flushedLength:]...), '"')
}
