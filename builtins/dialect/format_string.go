package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// checkFormattedSize returns an error if appending size bytes to dst would exceed limits.Value.
func checkFormattedSize(dst []byte, size int, limits *Limits) error {
	if size > limits.Value-len(dst) {
		return newTooLargeError("formatted string", *limits)
	}
	return nil
}

// appendText appends text, unless dst would exceed limits.Value.
func appendText(dst []byte, text string, limits *Limits) ([]byte, error) {
	if err := checkFormattedSize(dst, len(text), limits); err != nil {
		return nil, err
	}
	return append(dst, text...), nil
}

// appendConversion appends v after the conversion !s, !r or !a, which is given by its letter.
func appendConversion(dst []byte, v starlark.Value, conversion byte, limits *Limits) ([]byte, error) {
	switch v := v.(type) {
	case starlark.String:
		if conversion == 's' {
			return appendText(dst, string(v), limits)
		}
	case starlark.Int:
		if n, isInt64 := v.Int64(); isInt64 {
			dst = strconv.AppendInt(dst, n, 10)
			return dst, checkFormattedSize(dst, 0, limits)
		}
	case starlark.Float:
		return new(FormatSpec).appendFloat(dst, float64(v), limits)
	}
	repr, err := formatRepr(v, limits)
	if err != nil {
		return nil, err
	}
	if conversion != 'a' {
		return appendText(dst, repr, limits)
	}
	for _, r := range repr {
		switch {
		case r < utf8.RuneSelf:
			dst = append(dst, byte(r))
		case r <= 0xff:
			dst = append(dst, fmt.Sprintf(`\x%02x`, r)...)
		case r <= 0xffff:
			dst = append(dst, fmt.Sprintf(`\u%04x`, r)...)
		default:
			dst = append(dst, fmt.Sprintf(`\U%08x`, r)...)
		}
		if err := checkFormattedSize(dst, 0, limits); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendAsString applies conversion to v, and appends the result truncated to the precision and padded to the width.
func (s *FormatSpec) appendAsString(dst []byte, v starlark.Value, conversion byte, limits *Limits) ([]byte, error) {
	if text, ok := v.(starlark.String); ok && conversion == 's' {
		return s.appendString(dst, string(text), limits)
	}
	start := len(dst)
	dst, err := appendConversion(dst, v, conversion, limits)
	if err != nil {
		return nil, err
	}
	if s.hasPrecision {
		dst = dst[:start+findCodePointOffset(string(dst[start:]), s.precision)]
	}
	return s.padField(dst, start, start, '<', limits)
}

// appendString appends text, truncated to the precision and padded to the width.
func (s *FormatSpec) appendString(dst []byte, text string, limits *Limits) ([]byte, error) {
	if s.hasPrecision {
		text = text[:findCodePointOffset(text, s.precision)]
	}
	start := len(dst)
	dst, err := appendText(dst, text, limits)
	if err != nil {
		return nil, err
	}
	return s.padField(dst, start, start, '<', limits)
}

// findCodePointOffset returns the byte offset of the code point of text at index, or len(text) if there is none.
func findCodePointOffset(text string, index int) int {
	for offset := range text {
		if index--; index < 0 {
			return offset
		}
	}
	return len(text)
}

// padField pads dst[start:] to the width. The alignment "=" inserts the padding at digitStart.
func (s *FormatSpec) padField(dst []byte, start, digitStart int, defaultAlign byte, limits *Limits) ([]byte, error) {
	fill, fillCount := cmp.Or(s.fill, " "), 0
	if s.width > 0 {
		fillCount = max(s.width-countCodePoints(dst[start:]), 0)
	}
	if err := checkFormattedSize(dst, fillCount*len(fill), limits); err != nil || fillCount == 0 {
		return dst, err
	}
	leftCount := fillCount
	switch cmp.Or(s.align, defaultAlign) {
	case '<':
		leftCount = 0
	case '^':
		leftCount = fillCount / 2
	case '=':
		start = digitStart
	}
	dst = insertRepeated(dst, start, fill, leftCount)
	return insertRepeated(dst, len(dst), fill, fillCount-leftCount), nil
}

// countCodePoints is [utf8.RuneCount] without its allocation for long non-ASCII text.
func countCodePoints(text []byte) (count int) {
	for ; len(text) > 0; count++ {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return count
}

// insertRepeated inserts count copies of text into dst at offset.
func insertRepeated(dst []byte, offset int, text string, count int) []byte {
	size := len(text) * count
	dst = slices.Grow(dst, size)[:len(dst)+size]
	copy(dst[offset+size:], dst[offset:])
	for range count {
		offset += copy(dst[offset:], text)
	}
	return dst
}
