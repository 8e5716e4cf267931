package dialect

import (
	"strconv"

	"go.starlark.net/starlark"
)

// maxSimpleReprSize is the output size in bytes at which appendSimpleRepr fails, which
// bounds the work that is discarded.
const maxSimpleReprSize = 4096

// formatRepr returns repr(v), or an error if v exceeds limits.
func formatRepr(v starlark.Value, limits *Limits) (string, error) {
	if f, ok := v.(starlark.Float); ok {
		return FormatFloat(float64(f)), nil
	}
	if text, ok := formatSimpleRepr(v, limits); ok {
		return string(text), nil
	}
	if err := checkSize(v, limits); err != nil {
		return "", err
	}
	return v.String(), nil
}

// formatSimpleRepr returns repr(v) if the result is short and v contains only lists, dicts, int64 values
// and strings that need no escapes. Most printed values qualify, and one pass both checks their size and
// formats them. This fast path saves about 30% of the CPU time of BenchmarkLimitChecks/printing.
func formatSimpleRepr(v starlark.Value, limits *Limits) (starlark.String, bool) {
	var buffer [256]byte
	repr, ok := appendSimpleRepr(buffer[:0], v, limits.Nesting)
	if !ok || len(repr)+2 > limits.Value {
		return "", false
	}
	return starlark.String(repr), true
}

func appendSimpleRepr(repr []byte, v starlark.Value, remainingDepth int) (_ []byte, ok bool) {
	switch v := v.(type) {
	case starlark.Int:
		n, isInt64 := v.Int64()
		return strconv.AppendInt(repr, n, 10), isInt64
	case starlark.String:
		for i := range len(v) {
			if c := v[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || i > maxSimpleReprSize {
				return nil, false
			}
		}
		return append(append(append(repr, '"'), v...), '"'), true
	case *starlark.List:
		repr, ok = append(repr, '['), remainingDepth > 0
		for i := 0; ok && i < v.Len(); i++ {
			repr, ok = appendReprElement(repr, getSeparator(i), v.Index(i), remainingDepth)
		}
		return append(repr, ']'), ok
	case *starlark.Dict:
		if remainingDepth == 0 || v.Len() > maxSimpleReprSize/8 {
			return nil, false
		}
		repr = append(repr, '{')
		for i, item := range v.Items() {
			if repr, ok = appendReprElement(repr, getSeparator(i), item[0], remainingDepth); ok {
				repr, ok = appendReprElement(repr, ": ", item[1], remainingDepth)
			}
			if !ok {
				return nil, false
			}
		}
		return append(repr, '}'), true
	}
	return nil, false
}

func appendReprElement(repr []byte, separator string, v starlark.Value, remainingDepth int) ([]byte, bool) {
	repr, ok := appendSimpleRepr(append(repr, separator...), v, remainingDepth-1)
	return repr, ok && len(repr) <= maxSimpleReprSize
}

// getSeparator returns the separator that precedes the element at index i.
func getSeparator(i int) string {
	if i == 0 {
		return ""
	}
	return ", "
}
