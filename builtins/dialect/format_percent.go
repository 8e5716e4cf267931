package dialect

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// A PercentFormat is a parsed left operand of the % operator.
type PercentFormat struct {
	// Fields holds the conversion specifiers in order. "%%" is not a field.
	Fields []PercentField
	suffix string
}

// A PercentField is one conversion specifier: %[(key)][flags][width][.precision]conversion.
type PercentField struct {
	// Text is the source text, such as "%-8s".
	Text string
	// Key is the mapping key, which may be empty. It is valid if HasKey is set.
	Key    string
	HasKey bool
	// Conversion is the final letter.
	Conversion byte
	// ArgumentCount is the number of positional arguments that the field consumes: an int for each *,
	// and then the value. It is 0 if HasKey is set.
	ArgumentCount int

	prefix                         string // the literal text before the field
	spec                           FormatSpec
	hasStarWidth, hasStarPrecision bool
}

// ParsePercentFormat parses text, the left operand of the % operator.
func ParsePercentFormat(text string) (PercentFormat, error) {
	var format PercentFormat
	var literal []byte
	for text != "" {
		var field PercentField
		err := field.consumeField(&text)
		if err != nil {
			return PercentFormat{}, err
		}
		if literal = append(literal, field.prefix...); field.Text != "" {
			field.prefix, literal = string(literal), literal[:0]
			format.Fields = append(format.Fields, field)
		}
	}
	format.suffix = string(literal)
	return format, nil
}

// consumeField removes the literal text and the field at the start of *text, and stores them in f, which must be
// zero. f.Text remains empty if the literal text ends in "%%" or at the end of *text.
func (f *PercentField) consumeField(text *string) error {
	start := strings.IndexByte(*text, '%')
	switch {
	case start < 0:
		f.prefix, *text = *text, ""
		return nil
	case strings.HasPrefix((*text)[start:], "%%"):
		f.prefix, *text = (*text)[:start+1], (*text)[start+2:]
		return nil
	}
	source, rest := (*text)[start:], (*text)[start+1:]
	if f.HasKey = strings.HasPrefix(rest, "("); f.HasKey {
		end := findKeyEnd(rest)
		if end < 0 {
			return fmt.Errorf(`incomplete format %.40q: expected ")" after the key`, source)
		}
		f.Key, rest = rest[1:end], rest[end+1:]
	}
	isBareKey := f.HasKey && strings.HasPrefix(rest, "%") // the standard interpreter accepts "%(key)%"
	f.consumeOptions(&rest)
	if rest == "" {
		return fmt.Errorf("incomplete format %q: expected a conversion such as s or d; write %%%% for a percent sign", source)
	}
	_, size := utf8.DecodeRuneInString(rest)
	f.prefix, f.Text, f.Conversion, *text = (*text)[:start], source[:len(source)-len(rest)+size], rest[0], rest[size:]
	f.spec.text, f.spec.verb = f.Text, f.Conversion
	switch {
	case containsByte("acrs", f.Conversion):
		f.spec.fill, f.spec.isZeroPadded = "", false
		f.spec.hasPrecision = f.spec.hasPrecision && f.Conversion != 'c'
	case !containsByte("diuoxXeEfFgG", f.Conversion) && !isBareKey:
		return fmt.Errorf("invalid format %q: unknown conversion, expected one of a c d e E f F g G i o r s u x X; write %%%% for a percent sign", f.Text)
	}
	if f.spec.align == 0 && !f.spec.isZeroPadded {
		f.spec.align = '>'
	}
	switch {
	case !f.HasKey:
		f.ArgumentCount++
	case f.ArgumentCount > 0:
		return fmt.Errorf("invalid format %q: a field with a key cannot use *", f.Text)
	}
	return nil
}

// findKeyEnd returns the offset of the parenthesis that closes text[0]. If the parentheses are
// unbalanced, it returns the offset of the first closing one, or -1.
func findKeyEnd(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return strings.IndexByte(text, ')')
}

// consumeOptions removes the flags, the width, the precision and the length modifier from *text.
func (f *PercentField) consumeOptions(text *string) {
	s := &f.spec
	for flag := byte(1); flag != 0; {
		switch flag = consumeByte(text, "-+ #0"); {
		case flag == '-':
			s.alignLeft()
		case flag == '+', flag == ' ' && s.sign == 0:
			s.sign = flag
		case flag == '#':
			s.isAlternate = true
		case flag == '0' && s.align == 0:
			s.fill, s.isZeroPadded = "0", true
		}
	}
	s.width, f.hasStarWidth = f.consumeNumberOrStar(text)
	if s.hasPrecision = consumeByte(text, ".") != 0; s.hasPrecision {
		s.precision, f.hasStarPrecision = f.consumeNumberOrStar(text)
	}
	consumeByte(text, "hlL") // a length modifier has no effect
}

func (f *PercentField) consumeNumberOrStar(text *string) (n int, isStar bool) {
	if consumeByte(text, "*") != 0 {
		f.ArgumentCount++
		return 0, true
	}
	n, _ = consumeNumber(text)
	return n, false
}

// alignLeft applies the flag "-", which overrides the flag "0".
func (s *FormatSpec) alignLeft() { s.align, s.fill, s.isZeroPadded = '<', "", false }

// CheckKind returns the error that f gives for any value of kind, or nil if some value can succeed.
// It returns nil for OtherKind.
func (f *PercentField) CheckKind(kind ValueKind) error {
	if kind == OtherKind {
		return nil
	}
	return f.checkType(kind, string(kind))
}

func (f *PercentField) checkType(kind ValueKind, typeName string) error {
	switch {
	case kind == IntKind, kind == BoolKind, containsByte("sra%", f.Conversion):
	case f.Conversion == 'c' && kind != StringKind:
		return fmt.Errorf("format %q: got %s, expected int or str", f.Text, typeName)
	case f.Conversion != 'c' && kind != FloatKind:
		return fmt.Errorf("format %q: got %s, expected int or float", f.Text, typeName)
	}
	return nil
}

// percentArguments is the right operand of one % operation.
type percentArguments struct {
	operand   starlark.Value
	usedCount int
}

func (a *percentArguments) countArguments() int {
	if tuple, ok := a.operand.(starlark.Tuple); ok {
		return len(tuple)
	}
	return 1
}

// consumeArgument returns the next positional argument for f, or the value of its key.
func (a *percentArguments) consumeArgument(f *PercentField) (starlark.Value, error) {
	a.usedCount++
	if f.HasKey {
		mapping, ok := a.operand.(starlark.Mapping)
		if !ok {
			_, typeName := getKindAndTypeName(a.operand)
			return nil, fmt.Errorf("format %q: got %s, expected a mapping such as a dict or a record", f.Text, typeName)
		}
		v, found, err := mapping.Get(starlark.String(f.Key))
		if err == nil && !found {
			err = fmt.Errorf("format %q: key %q not in %s", f.Text, f.Key, mapping.Type())
		}
		return v, err
	}
	if a.usedCount > a.countArguments() {
		return nil, fmt.Errorf("not enough arguments for format string: got %d, and none is left for %q", a.countArguments(), f.Text)
	}
	if tuple, ok := a.operand.(starlark.Tuple); ok {
		return tuple[a.usedCount-1], nil
	}
	return a.operand, nil
}

// consumeStarArgument returns the next argument as a width or a precision.
func (a *percentArguments) consumeStarArgument(f *PercentField) (int, error) {
	v, err := a.consumeArgument(f)
	if err != nil {
		return 0, err
	}
	n, ok := getIntOrBool(v)
	if !ok {
		_, typeName := getKindAndTypeName(v)
		return 0, fmt.Errorf("format %q: got %s for *, expected int", f.Text, typeName)
	}
	return int(max(-maxFormatNumber, min(n.Float(), maxFormatNumber))), nil
}

// checkUnusedArguments returns an error if a positional argument was not consumed.
func (a *percentArguments) checkUnusedArguments() error {
	if a.usedCount >= a.countArguments() {
		return nil
	}
	if _, isMapping := a.operand.(starlark.Mapping); isMapping {
		return nil
	}
	return fmt.Errorf("too many arguments for format string: got %d, expected %d", a.countArguments(), a.usedCount)
}

// appendField appends the prefix of f and its formatted argument.
func (f *PercentField) appendField(dst []byte, args *percentArguments, limits *Limits) ([]byte, error) {
	dst, err := appendText(dst, f.prefix, limits)
	if err != nil || f.Text == "" {
		return dst, err
	}
	spec := &f.spec
	if f.hasStarWidth || f.hasStarPrecision {
		resolvedSpec, err := f.resolveStars(args)
		if err != nil {
			return nil, err
		}
		spec = &resolvedSpec
	}
	v, err := args.consumeArgument(f)
	switch {
	case err != nil:
		return nil, err
	case f.Conversion == 's' || f.Conversion == 'r' || f.Conversion == 'a':
		return spec.appendAsString(dst, v, f.Conversion, limits)
	case f.Conversion == '%':
		return appendText(dst, "%", limits)
	}
	if err := f.checkType(getKindAndTypeName(v)); err != nil {
		return nil, err
	}
	n, _ := getIntOrBool(v)
	hasFloatConversion := containsByte(floatVerbs, f.Conversion)
	switch v := v.(type) {
	case starlark.String:
		if count := utf8.RuneCountInString(string(v)); count != 1 {
			return nil, fmt.Errorf("format %q: got a str of %d code points, expected 1", f.Text, count)
		}
		return spec.appendString(dst, string(v), limits)
	case starlark.Float:
		if hasFloatConversion {
			return spec.appendFloat(dst, float64(v), limits)
		}
		if n, err = starlark.NumberToInt(v); err != nil {
			return nil, fmt.Errorf("format %q: got the float %s, expected a finite number", f.Text, FormatFloat(float64(v)))
		}
	}
	switch {
	case f.Conversion == 'c':
		return spec.appendCodePoint(dst, n, limits)
	case hasFloatConversion:
		return spec.appendFloat(dst, float64(n.Float()), limits)
	}
	return spec.appendInt(dst, n, limits)
}

// resolveStars returns the spec of f with the width and the precision that args gives for each *.
func (f *PercentField) resolveStars(args *percentArguments) (spec FormatSpec, err error) {
	spec = f.spec
	if f.hasStarWidth {
		if spec.width, err = args.consumeStarArgument(f); spec.width < 0 {
			spec.width = -spec.width
			spec.alignLeft()
		}
	}
	if f.hasStarPrecision && err == nil {
		spec.precision, err = args.consumeStarArgument(f)
		spec.precision = max(spec.precision, 0)
	}
	return spec, err
}

// formatPercent implements the % operator for format followed by unparsedText, one of which is empty.
// It parses unparsedText one field at a time, so its memory use does not depend on the number of fields.
func formatPercent(format *PercentFormat, unparsedText string, operand starlark.Value, limits *Limits) (_ starlark.Value, err error) {
	var buffer [formatBufferSize]byte
	dst, args := buffer[:0], percentArguments{operand: operand}
	for i := 0; i < len(format.Fields) && err == nil; i++ {
		dst, err = format.Fields[i].appendField(dst, &args, limits)
	}
	for unparsedText != "" && err == nil {
		var field PercentField
		if err = field.consumeField(&unparsedText); err == nil {
			dst, err = field.appendField(dst, &args, limits)
		}
	}
	if err == nil {
		dst, err = appendText(dst, format.suffix, limits)
	}
	if err == nil {
		err = args.checkUnusedArguments()
	}
	if err != nil {
		return nil, err
	}
	return starlark.String(dst), nil
}
