package install

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strconv"
)

// A jsonObject is a JSON object to write to a configuration file, with its members in output order.
type jsonObject []jsonMember

// A jsonMember is one member of a [jsonObject]. Its value is a string, a bool, an int,
// a []string, a jsonObject or a []jsonObject.
type jsonMember struct {
	key   string
	value any
}

// omitEmpty removes the members whose value is nil or "".
func (o jsonObject) omitEmpty() jsonObject {
	return slices.DeleteFunc(o, func(m jsonMember) bool { return m.value == nil || m.value == "" })
}

// A jsonLayout specifies the whitespace of JSON output. The zero value writes no whitespace.
type jsonLayout struct {
	linePrefix     string // the line ending and the indentation at the current depth
	indentUnit     string // the indentation that each nesting level adds to linePrefix
	separatorSpace string // the whitespace after a colon, and after a comma in a []string
}

func (l jsonLayout) increaseIndent() jsonLayout {
	l.linePrefix += l.indentUnit
	return l
}

// appendJSON appends value to buffer in the given layout. A [jsontext.Encoder] cannot match an
// existing file: it writes no CRLF, and cannot keep a []string on one line of multi-line output.
func appendJSON(buffer []byte, value any, layout jsonLayout) []byte {
	switch value := value.(type) {
	case string:
		buffer, _ = jsontext.AppendQuote(buffer, value) // invalid UTF-8 becomes U+FFFD
		return buffer
	case bool:
		return strconv.AppendBool(buffer, value)
	case int:
		return strconv.AppendInt(buffer, int64(value), 10)
	case jsonMember:
		buffer = append(appendJSON(buffer, value.key, layout), ':')
		return appendJSON(append(buffer, layout.separatorSpace...), value.value, layout)
	case []string:
		buffer = append(buffer, '[')
		for i, item := range value {
			if i > 0 {
				buffer = append(append(buffer, ','), layout.separatorSpace...)
			}
			buffer = appendJSON(buffer, item, layout)
		}
		return append(buffer, ']')
	case jsonObject:
		return appendItems(buffer, "{}", value, layout)
	case []jsonObject:
		return appendItems(buffer, "[]", value, layout)
	}
	panic(fmt.Sprintf("appendJSON: unsupported value type %T", value))
}

func appendItems[T any](buffer []byte, brackets string, items []T, layout jsonLayout) []byte {
	buffer = append(buffer, brackets[0])
	itemLayout := layout.increaseIndent()
	for i, item := range items {
		if i > 0 {
			buffer = append(buffer, ',')
		}
		buffer = appendJSON(append(buffer, itemLayout.linePrefix...), item, itemLayout)
	}
	return append(append(buffer, layout.linePrefix...), brackets[1])
}
