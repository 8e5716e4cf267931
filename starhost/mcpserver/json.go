package mcpserver

import (
	"bytes"
	"encoding/json/jsontext"
	"slices"
	"sync"
)

// This file reads and edits raw JSON, which preserves the order of members and the precision of numbers.

// A rawDecoder is a decoder whose values are subslices of its input, so they stay valid after the next read.
type rawDecoder struct {
	jsontext.Decoder
	input  []byte
	buffer bytes.Buffer
}

var rawDecoderPool = sync.Pool{New: func() any { return new(rawDecoder) }}

// acquireDecoder returns a decoder for input. Like encoding/json, it accepts duplicate names and invalid UTF-8.
func acquireDecoder(input []byte) *rawDecoder {
	d := rawDecoderPool.Get().(*rawDecoder)
	d.resetInput(input)
	return d
}

func (d *rawDecoder) resetInput(input []byte) {
	d.input, d.buffer = input, *bytes.NewBuffer(input)
	d.Reset(&d.buffer, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (d *rawDecoder) releaseToPool() {
	d.resetInput(nil)
	rawDecoderPool.Put(d)
}

// enterContainer consumes the next token, and reports whether it has the given kind.
func (d *rawDecoder) enterContainer(kind jsontext.Kind) bool {
	token, err := d.ReadToken()
	return err == nil && token.Kind() == kind
}

// readRawValue returns the next name or value, or nil at a closing delimiter or a syntax error.
func (d *rawDecoder) readRawValue() jsontext.Value {
	if kind := d.PeekKind(); kind == jsontext.KindEndObject || kind == jsontext.KindEndArray {
		return nil
	}
	value, err := d.ReadValue()
	if err != nil {
		return nil
	}
	end := int(d.InputOffset())
	return d.input[end-len(value) : end : end]
}

// unquoteString returns the contents of value, or "" if value is not a JSON string.
func unquoteString(value jsontext.Value) string {
	var buffer [64]byte
	unquoted, _ := jsontext.AppendUnquote(buffer[:0], value) // invalid UTF-8 becomes U+FFFD
	return string(unquoted)
}

// findMember returns the value at path, a list of nested member names, or nil if there is none.
// object may be truncated or invalid after that value.
func findMember(object []byte, path ...string) jsontext.Value {
	d := acquireDecoder(object)
	defer d.releaseToPool()
	for _, name := range path {
		if !d.enterContainer(jsontext.KindBeginObject) {
			return nil
		}
		for unquoteString(d.readRawValue()) != name {
			if d.readRawValue() == nil {
				return nil
			}
		}
	}
	return d.readRawValue()
}

// mapMembers returns a copy of object in which each member has the value that transform returns; nil removes
// the member. For each of addedNames that object lacks, transform is called with a nil value, and the
// member is appended. A value that is not an object is treated as an empty object.
func mapMembers(object []byte, transform func(name string, value jsontext.Value) jsontext.Value, addedNames ...string) jsontext.Value {
	mapped := append(make([]byte, 0, len(object)+len("{}")), '{')
	appendMember := func(quotedName, value jsontext.Value) {
		if value != nil {
			mapped = append(append(append(append(mapped, quotedName...), ':'), value...), ',')
		}
	}
	d := acquireDecoder(object)
	defer d.releaseToPool()
	missingNames := slices.Clone(addedNames)
	if d.enterContainer(jsontext.KindBeginObject) {
		for quotedName := d.readRawValue(); quotedName != nil; quotedName = d.readRawValue() {
			name := unquoteString(quotedName)
			missingNames = slices.DeleteFunc(missingNames, func(missing string) bool { return missing == name })
			appendMember(quotedName, transform(name, d.readRawValue()))
		}
	}
	for _, name := range missingNames {
		appendMember(appendJSONString(nil, name), transform(name, nil))
	}
	return append(bytes.TrimSuffix(mapped, []byte(",")), '}')
}

// setMember returns a copy of object in which the member name has newValue. A nil newValue removes the member.
func setMember(object []byte, name string, newValue jsontext.Value) jsontext.Value {
	return mapMembers(object, func(memberName string, value jsontext.Value) jsontext.Value {
		if memberName == name {
			return newValue
		}
		return value
	}, name)
}

// mapElements returns array with transform applied to each element, or nil if array is empty or not an array.
func mapElements(array []byte, transform func(jsontext.Value) jsontext.Value) jsontext.Value {
	d := acquireDecoder(array)
	defer d.releaseToPool()
	if !d.enterContainer(jsontext.KindBeginArray) || d.PeekKind() == jsontext.KindEndArray {
		return nil
	}
	mapped := []byte{'['}
	for element := d.readRawValue(); element != nil; element = d.readRawValue() {
		mapped = append(append(mapped, transform(element)...), ',')
	}
	return append(bytes.TrimSuffix(mapped, []byte(",")), ']')
}
