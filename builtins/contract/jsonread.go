package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// maxDigits limits the length of one number, because parsing it takes quadratic time.
const maxDigits = 200_000

// ParseJSON decodes one JSON value, keeping the order of keys and integers of
// any size. Invalid syntax or UTF-8 is an error that gives its line and column.
func ParseJSON(text string, limits dialect.Limits) (starlark.Value, error) {
	limits = limits.ApplyDefaults()
	if len(text) > limits.Value {
		return nil, newLimitError(0, limits)
	}
	text = fsutil.TrimBOM(text)
	if !utf8.ValidString(text) {
		return nil, ValidateJSON([]byte(text))
	}
	v, err := decodeJSON(text, limits)
	if err != nil { // a syntax error anywhere in text takes precedence over a limit error
		return nil, cmp.Or(ValidateJSON([]byte(text)), err)
	}
	return v, nil
}

// ValidateJSON returns an error with a line and column unless data is one JSON value in UTF-8.
func ValidateJSON(data []byte) error {
	if !utf8.Valid(data) {
		offset := 0
		for r, size := utf8.DecodeRune(data); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRune(data[offset:]) {
			offset += size
		}
		return newSyntaxError(data[:offset], fmt.Errorf("byte 0x%02X is not valid UTF-8; convert the input to UTF-8", data[offset]))
	}
	if json.Valid(data) {
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return newSyntaxError(data[:max(syntaxErr.Offset-1, 0)], err)
	}
	return err
}

// newSyntaxError adds to cause the position at the end of prefix.
func newSyntaxError(prefix []byte, cause error) error {
	line := prefix[bytes.LastIndexByte(prefix, '\n')+1:]
	return fmt.Errorf("invalid JSON at line %d, column %d: %w", bytes.Count(prefix, []byte("\n"))+1, utf8.RuneCount(line)+1, cause)
}

// A jsonReader builds Starlark values from the tokens of one JSON document.
type jsonReader struct {
	source  string // strings without escapes are substrings of source, not copies
	input   bytes.Buffer
	decoder jsontext.Decoder
	limits  dialect.Limits
}

// jsonReaderPool holds idle readers. A new decoder for each call takes about 20% more CPU time for a three-key dict.
var jsonReaderPool = sync.Pool{New: func() any { return new(jsonReader) }}

// decodeJSON decodes source, which must contain exactly one JSON value. As in encoding/json,
// the last duplicate key applies, and an unpaired surrogate escape becomes U+FFFD.
func decodeJSON(source string, limits dialect.Limits) (starlark.Value, error) {
	r := jsonReaderPool.Get().(*jsonReader)
	defer r.releaseToPool()
	r.source, r.limits = source, limits
	r.input.Reset()
	r.input.WriteString(source)
	r.decoder.Reset(&r.input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := r.readValue(0)
	if err != nil {
		return nil, err
	}
	if _, err := r.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("unexpected data after the JSON value")
	}
	return v, nil
}

// releaseToPool returns r to jsonReaderPool, unless that would retain a large buffer.
func (r *jsonReader) releaseToPool() {
	const maxPooledBufferSize = 64 << 10
	if r.input.Cap() <= maxPooledBufferSize {
		r.source = ""
		jsonReaderPool.Put(r)
	}
}

func (r *jsonReader) readValue(depth int) (starlark.Value, error) {
	if depth > r.limits.Nesting {
		return nil, newLimitError(depth, r.limits)
	}
	switch r.decoder.PeekKind() {
	case jsontext.KindBeginArray:
		return r.readList(depth)
	case jsontext.KindBeginObject:
		return r.readDict(depth)
	}
	return r.readScalar()
}

func (r *jsonReader) readScalar() (starlark.Value, error) {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(r.decoder.InputOffset())
	token := r.source[end-len(raw) : end]
	switch token[0] {
	case 'n':
		return starlark.None, nil
	case 't':
		return starlark.True, nil
	case 'f':
		return starlark.False, nil
	case '"':
		if !strings.Contains(token, `\`) {
			return starlark.String(token[1 : len(token)-1]), nil
		}
		unquoted, _ := jsontext.AppendUnquote(nil, raw) // an error only reports a replacement with U+FFFD
		return starlark.String(unquoted), nil
	}
	return parseNumber(token)
}

func (r *jsonReader) readList(depth int) (starlark.Value, error) {
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	var items []starlark.Value
	for r.decoder.PeekKind() != jsontext.KindEndArray {
		item, err := r.readValue(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.decoder.ReadToken()
	return starlark.NewList(items), err
}

func (r *jsonReader) readDict(depth int) (starlark.Value, error) {
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	dict := new(starlark.Dict)
	for r.decoder.PeekKind() != jsontext.KindEndObject {
		key, err := r.readScalar() // the decoder rejects a key that is not a string
		if err != nil {
			return nil, err
		}
		value, err := r.readValue(depth + 1)
		if err != nil {
			return nil, err
		}
		mustSetKey(dict, key, value)
	}
	_, err := r.decoder.ReadToken()
	return dict, err
}

func parseNumber(token string) (starlark.Value, error) {
	if n, err := strconv.ParseInt(token, 10, 64); err == nil {
		return starlark.MakeInt64(n), nil
	}
	if len(token) > maxDigits {
		return nil, fmt.Errorf("%w: a number has more than %d digits", dialect.ErrLimit, maxDigits)
	}
	if !strings.ContainsAny(token, ".eE") {
		if n, ok := new(big.Int).SetString(token, 10); ok {
			return starlark.MakeBigInt(n), nil
		}
	}
	f, err := strconv.ParseFloat(token, 64)
	if err != nil {
		return nil, fmt.Errorf("number %s is out of range for a float", token)
	}
	return starlark.Float(f), nil
}
