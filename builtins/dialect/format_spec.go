package dialect

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// The presentation types of a [FormatSpec], apart from s.
const integerVerbs, floatVerbs = "bcdnoxX", "eEfFgGn%"

// maxFormatNumber is the value at which a width, a precision or an index saturates. It exceeds every
// practical Limits.Value, and leaves room for size computations without overflow.
const maxFormatNumber = math.MaxInt / 16

// A FormatSpec is a parsed format specification in Python's syntax:
// [[fill]align][sign][z][#][0][width][grouping][.precision][type]. The zero value is the empty specification.
type FormatSpec struct {
	text             string
	fill             string // one code point, or "" for a space
	width, precision int

	align, sign, grouping, verb byte // 0 if omitted

	hasPrecision      bool
	omitsNegativeZero bool // z
	isAlternate       bool // #
	isZeroPadded      bool // 0
}

// ParseFormatSpec parses text, the part of a replacement field that follows the colon.
func ParseFormatSpec(text string) (FormatSpec, error) {
	const alignments = "<>=^"
	s, rest := FormatSpec{text: text}, text
	if _, size := utf8.DecodeRuneInString(rest); size < len(rest) && containsByte(alignments, rest[size]) {
		s.fill, rest = rest[:size], rest[size:]
	}
	s.align = consumeByte(&rest, alignments)
	s.sign = consumeByte(&rest, "+- ")
	s.omitsNegativeZero = consumeByte(&rest, "z") != 0
	s.isAlternate = consumeByte(&rest, "#") != 0
	if s.fill == "" && consumeByte(&rest, "0") != 0 {
		s.fill, s.isZeroPadded = "0", true
	}
	s.width, _ = consumeNumber(&rest)
	s.grouping = consumeByte(&rest, ",_")
	if consumeByte(&rest, ".") != 0 {
		if s.precision, s.hasPrecision = consumeNumber(&rest); !s.hasPrecision {
			return FormatSpec{}, fmt.Errorf(`invalid format spec %q: expected a precision after "."`, text)
		}
	}
	s.verb = consumeByte(&rest, "s"+integerVerbs+floatVerbs)
	switch {
	case rest != "":
		return FormatSpec{}, fmt.Errorf("invalid format spec %q: unexpected %q; expected [[fill]align][sign][z][#][0][width][grouping][.precision][type], "+
			"where type is one of b c d e E f F g G n o s x X %%", text, rest)
	case s.grouping != 0 && containsByte("cns", s.verb), s.grouping == ',' && containsByte("boxX", s.verb):
		return FormatSpec{}, fmt.Errorf("invalid format spec %q: type %c does not allow the separator %q", text, s.verb, s.grouping)
	}
	return s, nil
}

func containsByte(set string, c byte) bool { return strings.IndexByte(set, c) >= 0 }

// consumeByte removes and returns the first byte of *text if it is in set, and otherwise returns 0.
func consumeByte(text *string, set string) (c byte) {
	if *text != "" && containsByte(set, (*text)[0]) {
		c, *text = (*text)[0], (*text)[1:]
	}
	return c
}

// consumeNumber removes the leading decimal digits of *text and returns their value, at most maxFormatNumber.
func consumeNumber(text *string) (n int, found bool) {
	for ; *text != "" && '0' <= (*text)[0] && (*text)[0] <= '9'; *text = (*text)[1:] {
		n, found = min(n*10+int((*text)[0]-'0'), maxFormatNumber), true
	}
	return n, found
}

// CheckKind returns the error that formatting any value of kind gives, or nil if some value can succeed.
// It returns nil for OtherKind.
func (s *FormatSpec) CheckKind(kind ValueKind) error {
	if kind == OtherKind {
		return nil
	}
	return s.checkType(kind, string(kind))
}

// checkType returns an error if s cannot format a value of kind, whose type is called typeName.
func (s *FormatSpec) checkType(kind ValueKind, typeName string) error {
	if s.text == "" {
		return nil
	}
	acceptsString := (s.verb == 0 || s.verb == 's') && s.align != '=' && s.sign == 0 && s.grouping == 0 && !s.omitsNegativeZero && !s.isAlternate
	acceptsFloat := s.verb == 0 || containsByte(floatVerbs, s.verb)
	acceptsInt := acceptsFloat
	if s.hasIntegerVerb() {
		acceptsInt = !s.hasPrecision && !s.omitsNegativeZero && (s.verb != 'c' || s.sign == 0 && !s.isAlternate)
	}
	if kind == StringKind && acceptsString || kind == FloatKind && acceptsFloat || (kind == IntKind || kind == BoolKind) && acceptsInt {
		return nil
	}
	var expected []string
	for i, isAccepted := range []bool{acceptsString, acceptsInt, acceptsFloat} {
		if isAccepted {
			expected = append(expected, string([]ValueKind{StringKind, IntKind, FloatKind}[i]))
		}
	}
	advice := ""
	switch {
	case expected == nil:
		return fmt.Errorf("format spec %q: got %s, but type %c does not allow these options for any value", s.text, typeName, s.verb)
	case kind == IntKind && s.verb == 0:
		advice = "; add the type f to format an int as a float"
	case acceptsString:
		advice = "; add !s before the colon to convert the value"
	}
	return fmt.Errorf("format spec %q: got %s, expected %s%s", s.text, typeName, strings.Join(expected, " or "), advice)
}

// hasIntegerVerb reports whether s formats an int without converting it to a float.
func (s *FormatSpec) hasIntegerVerb() bool { return s.verb == 0 || containsByte(integerVerbs, s.verb) }

// getKindAndTypeName returns the kind of v, and the name of its type for an error message.
func getKindAndTypeName(v starlark.Value) (ValueKind, string) {
	if kind := GetValueKind(v); kind != OtherKind {
		return kind, string(kind)
	}
	return OtherKind, v.Type()
}

// appendValue appends v as Python's format(v, spec) formats it. It fails if dst would exceed limits.Value.
func (s *FormatSpec) appendValue(dst []byte, v starlark.Value, limits *Limits) ([]byte, error) {
	if s.text == "" {
		return appendConversion(dst, v, 's', limits)
	}
	if err := s.checkType(getKindAndTypeName(v)); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case starlark.String:
		return s.appendString(dst, string(v), limits)
	case starlark.Float:
		return s.appendFloat(dst, float64(v), limits)
	}
	n, _ := getIntOrBool(v)
	switch {
	case s.verb == 'c':
		return s.appendCodePoint(dst, n, limits)
	case s.hasIntegerVerb():
		return s.appendInt(dst, n, limits)
	}
	f := float64(n.Float())
	if math.IsInf(f, 0) {
		return nil, fmt.Errorf("format spec %q: got an int of %d bits, expected one that fits in a float", s.text, countBigIntBits(n))
	}
	return s.appendFloat(dst, f, limits)
}

// appendConverted is appendValue for the string that results from applying conversion to v.
// conversion is 's', 'r' or 'a', or 0 for none.
func (s *FormatSpec) appendConverted(dst []byte, v starlark.Value, conversion byte, limits *Limits) ([]byte, error) {
	if conversion == 0 {
		return s.appendValue(dst, v, limits)
	}
	if err := s.CheckKind(StringKind); err != nil {
		return nil, err
	}
	return s.appendAsString(dst, v, conversion, limits)
}
