package dialect

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

const encodingParams = `(encoding: str = "utf-8", errors: Literal["strict", "replace", "ignore"] = "strict")`

var (
	encodeSignature = DeclareSignature(encodingParams + " -> bytes")
	decodeSignature = DeclareSignature(encodingParams + " -> str")
)

// unpackEncodingArgs validates the arguments of encode or decode, and returns the value of the parameter errors.
func unpackEncodingArgs(name string, signature *BuiltinSignature, args starlark.Tuple, kwargs []starlark.Tuple) (errorMode string, _ error) {
	encoding, errorMode := "utf-8", "strict"
	if err := unpackNamedArgs(name, signature, args, kwargs, &encoding, &errorMode); err != nil {
		return "", err
	}
	if !slices.Contains([]string{"utf-8", "utf8", "utf_8"}, strings.ToLower(encoding)) {
		return "", fmt.Errorf(`%s: for parameter encoding: got %q, expected "utf-8"`, name, encoding)
	}
	if modeType := signature.GetParams()[1].Type; !slices.Contains(modeType[0].Choices, errorMode) {
		return "", fmt.Errorf("%s: for parameter errors: got %q, expected %s", name, errorMode, modeType)
	}
	return errorMode, nil
}

// encodeString implements str.encode. A string is stored as UTF-8, so its bytes are copied exactly.
func encodeString(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if _, err := unpackEncodingArgs(m.name, encodeSignature, args, kwargs); err != nil {
		return nil, err
	}
	return starlark.Bytes(m.getText()), nil
}

func decodeBytes(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	errorMode, err := unpackEncodingArgs(m.name, decodeSignature, args, kwargs)
	if err != nil {
		return nil, err
	}
	data := string(m.receiver.(starlark.Bytes))
	if utf8.ValidString(data) {
		return starlark.String(data), nil
	}
	var text strings.Builder
	for offset := 0; offset < len(data); {
		r, size := utf8.DecodeRuneInString(data[offset:])
		isValid := r != utf8.RuneError || size > 1
		if !isValid && errorMode == "strict" {
			return nil, fmt.Errorf(`decode: byte 0x%02X at offset %d is not valid UTF-8; pass errors = "replace" to substitute U+FFFD`, data[offset], offset)
		}
		// As in Python, a truncated sequence is one error.
		for !isValid && offset+size < len(data) && !utf8.FullRuneInString(data[offset:offset+size+1]) {
			size++
		}
		if offset += size; isValid || errorMode == "replace" {
			text.WriteRune(r)
		}
		if text.Len() > m.limits.Value {
			return nil, newTooLargeError("result of decode", *m.limits)
		}
	}
	return starlark.String(text.String()), nil
}
