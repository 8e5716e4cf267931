package agent

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"slices"
)

// This file reads and writes JSON with jsontext only. Marshaling uses reflection, whose
// first use adds about 1% to the run time of a process that handles a single event.

// objectMembers maps the member names of a JSON object to their undecoded values.
type objectMembers map[string]jsontext.Value

// openContainer returns a decoder that is positioned after the opening bracket of container.
func openContainer(container jsontext.Value) *jsontext.Decoder {
	// The decoder reads a bytes.Buffer without copying it.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(container), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, _ = decoder.ReadToken() // container has been validated
	return decoder
}

// readNextValue returns the next name or value from decoder as a slice of container, so that
// it stays valid after later reads. It returns nil at the end of container.
func readNextValue(decoder *jsontext.Decoder, container jsontext.Value) jsontext.Value {
	if kind := decoder.PeekKind(); kind == '}' || kind == ']' {
		return nil
	}
	value, _ := decoder.ReadValue() // container has been validated
	end := int(decoder.InputOffset())
	return container[end-len(value) : end : end]
}

// parseObject returns the members of value, or nil if it is not an object. If a name is
// duplicated, the last member is used, as in the agents' own parsers.
func parseObject(value jsontext.Value) objectMembers {
	if value.Kind() != '{' {
		return nil
	}
	members, decoder := objectMembers{}, openContainer(value)
	for name := readNextValue(decoder, value); len(name) > 0; name = readNextValue(decoder, value) {
		members[decodeString(name)] = readNextValue(decoder, value)
	}
	return members
}

// listElements returns the elements of an array. Any other value is treated as an array of one element.
func listElements(value jsontext.Value) (elements []jsontext.Value) {
	if value.Kind() != '[' {
		return []jsontext.Value{value}
	}
	decoder := openContainer(value)
	for element := readNextValue(decoder, value); len(element) > 0; element = readNextValue(decoder, value) {
		elements = append(elements, element)
	}
	return elements
}

// listStrings returns the non-empty strings among the [listElements] of value.
func listStrings(value jsontext.Value) (values []string) {
	for _, element := range listElements(value) {
		if decoded := decodeString(element); decoded != "" {
			values = append(values, decoded)
		}
	}
	return values
}

// decodeString returns the content of a JSON string, or "" for any other value.
func decodeString(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	decoded, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 becomes U+FFFD
	return string(decoded)
}

// formatValue returns the content of a JSON string, or the source text of any other value.
func formatValue(value jsontext.Value) string {
	if value.Kind() == '"' {
		return decodeString(value)
	}
	return string(value)
}

func isNullOrMissing(value jsontext.Value) bool { return value == nil || value.Kind() == 'n' }

func (m objectMembers) hasMember(name string) bool { return m[name] != nil }

// getString returns the value of the first member in names that is a non-empty string.
func (m objectMembers) getString(names ...string) string {
	for _, name := range names {
		if value := decodeString(m[name]); value != "" {
			return value
		}
	}
	return ""
}

// unwrapJSONString returns the JSON value that is encoded in the string value. If value is
// not a string that contains valid JSON, it returns value.
func unwrapJSONString(value jsontext.Value) jsontext.Value {
	if content := []byte(decodeString(value)); len(content) > 0 && json.Valid(content) {
		return bytes.TrimSpace(content)
	}
	return value
}

// convertToOpValue converts value to an argument or a result of an operation. Values other than
// strings and null stay raw JSON, which preserves key order and number precision.
func convertToOpValue(value jsontext.Value) any {
	switch {
	case isNullOrMissing(value):
		return nil
	case value.Kind() == '"':
		return decodeString(value)
	}
	return value.Clone()
}

// A jsonObject is a JSON object to encode, with its members in output order.
type jsonObject []jsonMember

// A jsonMember is one member of a [jsonObject]. Its value is a string, a bool or a jsonObject.
type jsonMember struct {
	key   string
	value any
}

// omitEmpty removes the members whose value is nil or "".
func (o jsonObject) omitEmpty() jsonObject {
	return slices.DeleteFunc(o, func(member jsonMember) bool { return member.value == nil || member.value == "" })
}

// appendTokens appends the JSON tokens of o to tokens.
func (o jsonObject) appendTokens(tokens []jsontext.Token) []jsontext.Token {
	tokens = append(tokens, jsontext.BeginObject)
	for _, member := range o {
		tokens = append(tokens, jsontext.String(member.key))
		switch value := member.value.(type) {
		case jsonObject:
			tokens = value.appendTokens(tokens)
		case bool:
			tokens = append(tokens, jsontext.Bool(value))
		default:
			tokens = append(tokens, jsontext.String(value.(string)))
		}
	}
	return append(tokens, jsontext.EndObject)
}

// encodeLine returns o as compact JSON, followed by a newline.
func (o jsonObject) encodeLine() []byte {
	var output bytes.Buffer
	encoder := jsontext.NewEncoder(&output, jsontext.AllowInvalidUTF8(true))
	for _, token := range o.appendTokens(nil) {
		_ = encoder.WriteToken(token) // the token sequence is valid, and writing to a bytes.Buffer cannot fail
	}
	return output.Bytes()
}
