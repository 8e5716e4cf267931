package dialect

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// maxSignificantDigits is the maximum number of significant digits in the exact decimal form of a float64.
const maxSignificantDigits = 767

// FormatFloat returns str(f), which is Python's repr: 1234567.0, 1e+16, inf.
func FormatFloat(f float64) string {
	var buffer [32]byte
	text, _ := new(FormatSpec).appendFloat(buffer[:0], f, &Limits{Value: len(buffer)}) // the longest result has 24 bytes
	return string(text)
}

// getIntOrBool returns the value of an int, or 0 or 1 for a bool.
func getIntOrBool(v starlark.Value) (_ starlark.Int, ok bool) {
	switch v := v.(type) {
	case starlark.Int:
		return v, true
	case starlark.Bool:
		if v {
			return starlark.MakeInt(1), true
		}
		return starlark.MakeInt(0), true
	}
	return starlark.MakeInt(0), false
}

// appendCodePoint appends the code point n, padded to the width.
func (s *FormatSpec) appendCodePoint(dst []byte, n starlark.Int, limits *Limits) ([]byte, error) {
	r, isInt64 := n.Int64()
	if !isInt64 || r < 0 || r > unicode.MaxRune {
		return nil, fmt.Errorf("format spec %q: got an int out of range, expected a code point from 0 to 0x10FFFF", s.text)
	}
	return s.padField(utf8.AppendRune(dst, rune(r)), len(dst), len(dst), '>', limits)
}

// appendInt appends n. The precision, which only the % operator allows, is the minimum number of digits.
func (s *FormatSpec) appendInt(dst []byte, n starlark.Int, limits *Limits) ([]byte, error) {
	base, groupSize := 10, 3
	switch s.verb {
	case 'b':
		base, groupSize = 2, 4
	case 'o':
		base, groupSize = 8, 4
	case 'x', 'X':
		base, groupSize = 16, 4
	}
	maxBitsPerDigit := bits.Len(uint(base - 1))
	if err := checkFormattedSize(dst, max(s.precision, countBigIntBits(n)/maxBitsPerDigit), limits); err != nil {
		return nil, err
	}
	start := len(dst)
	dst = s.appendSign(dst, n.Sign() < 0)
	if s.isAlternate && base != 10 {
		dst = append(dst, '0', s.verb)
	}
	digitStart := len(dst)
	if small, isInt64 := n.Int64(); isInt64 {
		dst = strconv.AppendUint(dst, uint64(max(small, -small)), base) // also correct for math.MinInt64
	} else {
		magnitude := n.BigInt()
		dst = magnitude.Abs(magnitude).Append(dst, base)
	}
	if zeroCount := s.precision - (len(dst) - digitStart); zeroCount > 0 {
		dst = insertRepeated(dst, digitStart, "0", zeroCount)
	}
	if s.verb == 'X' {
		convertToUpper(dst[digitStart:])
	}
	return s.padNumber(dst, start, digitStart, len(dst)-digitStart, groupSize, limits)
}

func (s *FormatSpec) appendSign(dst []byte, isNegative bool) []byte {
	switch {
	case isNegative:
		return append(dst, '-')
	case s.sign == '+' || s.sign == ' ':
		return append(dst, s.sign)
	}
	return dst
}

// convertToUpper converts the ASCII letters of text to upper case in place.
func convertToUpper(text []byte) {
	for i, c := range text {
		if 'a' <= c && c <= 'z' {
			text[i] -= 'a' - 'A'
		}
	}
}

func (s *FormatSpec) appendFloat(dst []byte, f float64, limits *Limits) ([]byte, error) {
	if s.verb == '%' {
		f *= 100
	}
	var buffer [64]byte
	magnitude := buffer[:0]
	switch {
	case math.IsNaN(f):
		magnitude, f = append(magnitude, "nan"...), 0
	case math.IsInf(f, 0):
		magnitude = append(magnitude, "inf"...)
	default:
		if s.isAlternate || containsByte("eEfF%", s.verb) { // the other forms omit trailing zeros
			if err := checkFormattedSize(dst, s.precision, limits); err != nil {
				return nil, err
			}
		}
		magnitude = s.formatMagnitude(magnitude, math.Abs(f))
		if s.omitsNegativeZero && !bytes.ContainsAny(magnitude, "123456789") {
			f = 0
		}
	}
	switch s.verb {
	case 'E', 'F', 'G':
		convertToUpper(magnitude)
	case '%':
		magnitude = append(magnitude, '%')
	}
	start := len(dst)
	dst = s.appendSign(dst, math.Signbit(f))
	return s.padNumber(append(dst, magnitude...), start, len(dst), countLeadingDigits(magnitude), 3, limits)
}

// formatMagnitude formats f, which is finite and not negative, into the empty buffer.
func (s *FormatSpec) formatMagnitude(buffer []byte, f float64) (text []byte) {
	precision := 6
	if s.hasPrecision {
		precision = s.precision
	}
	switch s.verb {
	case 'e', 'E':
		text = strconv.AppendFloat(buffer, f, 'e', precision, 64)
	case 'f', 'F', '%':
		text = strconv.AppendFloat(buffer, f, 'f', precision, 64)
	default:
		text = s.formatGeneral(buffer, f, max(precision, 1))
	}
	if s.isAlternate && bytes.IndexByte(text, '.') < 0 {
		text = insertRepeated(text, countLeadingDigits(text), ".", 1)
	}
	return text
}

// formatGeneral implements the types g, G and n, and the omitted type. It rounds f to digitCount
// significant digits, and chooses between fixed-point and exponent notation.
func (s *FormatSpec) formatGeneral(buffer []byte, f float64, digitCount int) []byte {
	maxFixedExponent, isShortest := digitCount-1, s.verb == 0 && !s.hasPrecision
	switch {
	case isShortest:
		maxFixedExponent, digitCount = 15, 0 // strconv interprets the precision -1 as the shortest exact form
	case s.verb == 0:
		maxFixedExponent-- // the mandatory ".0" takes one digit
	}
	if !s.isAlternate {
		digitCount = min(digitCount, maxSignificantDigits)
	}
	text := strconv.AppendFloat(buffer, f, 'e', digitCount-1, 64)
	mantissaEnd := bytes.LastIndexByte(text, 'e')
	exponent := 0
	for _, digit := range text[mantissaEnd+2:] {
		exponent = exponent*10 + int(digit-'0')
	}
	if text[mantissaEnd+1] == '-' {
		exponent = -exponent
	}
	isFixed := -4 <= exponent && exponent <= maxFixedExponent
	if isFixed {
		decimalCount := digitCount - 1 - exponent
		if isShortest {
			decimalCount = -1
		}
		text = strconv.AppendFloat(buffer, f, 'f', decimalCount, 64)
		mantissaEnd = len(text)
	}
	if !s.isAlternate && bytes.IndexByte(text, '.') >= 0 {
		text = append(bytes.TrimSuffix(bytes.TrimRight(text[:mantissaEnd], "0"), []byte(".")), text[mantissaEnd:]...)
	}
	if isFixed && s.verb == 0 && bytes.IndexByte(text, '.') < 0 {
		text = append(text, ".0"...)
	}
	return text
}

func countLeadingDigits(text []byte) (count int) {
	for count < len(text) && '0' <= text[count] && text[count] <= '9' {
		count++
	}
	return count
}

// padNumber groups and pads the number dst[start:], whose integer part is the digitCount digits at digitStart.
func (s *FormatSpec) padNumber(dst []byte, start, digitStart, digitCount, groupSize int, limits *Limits) ([]byte, error) {
	defaultAlign := byte('>')
	if s.isZeroPadded {
		defaultAlign = '='
	}
	if s.grouping != 0 && digitCount > 0 {
		groupedSize := digitCount + (digitCount-1)/groupSize
		if s.fill == "0" && (s.align == '=' || s.align == 0) { // the padding zeros are grouped too
			groupedSize = max(groupedSize, s.width-(len(dst)-start-digitCount))
			if groupedSize%(groupSize+1) == 0 { // the number would start with a separator
				groupedSize++
			}
		}
		if err := checkFormattedSize(dst, groupedSize-digitCount, limits); err != nil {
			return nil, err
		}
		dst = insertRepeated(dst, digitStart, "0", groupedSize-digitCount)
		grouped := dst[digitStart : digitStart+groupedSize]
		// The digits move left, so each one is read before it is overwritten.
		source := groupedSize / (groupSize + 1)
		for i := range grouped {
			if (groupedSize-i)%(groupSize+1) == 0 {
				grouped[i] = s.grouping
			} else {
				grouped[i] = grouped[source]
				source++
			}
		}
	}
	return s.padField(dst, start, digitStart, defaultAlign, limits)
}
