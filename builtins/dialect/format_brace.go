package dialect

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
)

// A BraceFormat is a parsed receiver of str.format.
type BraceFormat struct {
	// Fields holds the replacement fields in order. "{{" and "}}" are not fields.
	Fields []BraceField
	suffix string
}

// A BraceField is one replacement field: {[name][.attribute or [key]]...[!conversion][:spec]}.
type BraceField struct {
	// Text is the source text, such as "{0:>8}".
	Text string
	// Key is the name of the keyword argument, or "" if the argument is positional.
	Key string
	// Index is the index of the positional argument, with automatic numbering resolved, or -1 if Key is set.
	Index int
	// Conversion is 's', 'r' or 'a', or 0 for none.
	Conversion byte
	// Nested holds the fields within the spec, as in "{:{width}}". Each consumes an argument of its own.
	Nested *BraceFormat

	prefix    string // the literal text before the field
	accessors string // the text that follows the argument's name, such as ".rows[0]"
	spec      FormatSpec
}

// CountArguments returns the number of arguments that f reads: its own, and one for each nested field.
func (f *BraceField) CountArguments() int {
	if f.Nested == nil {
		return 1
	}
	return 1 + len(f.Nested.Fields)
}

// CheckKind returns the error that f gives for any argument of kind, or nil if some argument can succeed.
func (f *BraceField) CheckKind(kind ValueKind) error {
	switch {
	case f.accessors != "":
		return nil
	case f.Conversion != 0:
		kind = StringKind
	}
	return f.spec.CheckKind(kind)
}

// ParseBraceFormat parses text, the receiver of str.format.
func ParseBraceFormat(text string) (BraceFormat, error) {
	return new(braceParser).parseFormat(text)
}

// A braceParser holds the state that the fields of one format share.
type braceParser struct {
	automaticCount int
	hasManualIndex bool
	isInSpec       bool
}

func (p *braceParser) parseFormat(text string) (BraceFormat, error) {
	var format BraceFormat
	var literal []byte
	for text != "" {
		field, rest, err := p.parseField(text)
		if err != nil {
			return BraceFormat{}, err
		}
		if literal, text = append(literal, field.prefix...), rest; field.Text != "" {
			field.prefix, literal = string(literal), literal[:0]
			format.Fields = append(format.Fields, field)
		}
	}
	format.suffix = string(literal)
	return format, nil
}

// parseField parses the literal text and the field at the start of text. f.Text is
// empty if the literal text ends in a doubled brace or at the end of text.
func (p *braceParser) parseField(text string) (f BraceField, rest string, err error) {
	start := strings.IndexAny(text, "{}")
	switch {
	case start < 0:
		return BraceField{prefix: text}, "", nil
	case start+1 < len(text) && text[start+1] == text[start]:
		return BraceField{prefix: text[:start+1]}, text[start+2:], nil
	case text[start] == '}':
		return f, "", errors.New(`single "}" in format string; write "}}" for a literal brace`)
	}
	f.prefix, text = text[:start], text[start:]
	nameEnd, end := findFieldEnd(text)
	if end < 0 {
		return f, "", fmt.Errorf(`format field %.40q: expected "}"; write "{{" for a literal brace`, text)
	}
	f.Text, rest = text[:end+1], text[end+1:]
	options := text[nameEnd:end]
	if consumeByte(&options, "!") != 0 {
		if f.Conversion = consumeByte(&options, "sra"); f.Conversion == 0 || options != "" && options[0] != ':' {
			return f, "", fmt.Errorf("format field %q: unknown conversion, expected !s, !r or !a", f.Text)
		}
	}
	if err := p.parseName(&f, text[1:nameEnd]); err != nil {
		return f, "", fmt.Errorf("format field %q: %w", f.Text, err)
	}
	switch specText := strings.TrimPrefix(options, ":"); {
	case !strings.Contains(specText, "{"):
		f.spec, err = ParseFormatSpec(specText)
	case p.isInSpec:
		err = fmt.Errorf("format field %q: a nested field cannot contain another field", f.Text)
	default:
		f.Nested, p.isInSpec = new(BraceFormat), true
		*f.Nested, err = p.parseFormat(specText)
		p.isInSpec = false
	}
	return f, rest, err
}

// findFieldEnd returns the offsets of the end of the name and of the closing brace of the
// field that starts text. end is -1 if the field is not closed or its name contains "{".
func findFieldEnd(text string) (nameEnd, end int) {
	isInKey := false
	for nameEnd = 1; nameEnd < len(text) && (isInKey || !containsByte("{}!:", text[nameEnd])); nameEnd++ {
		isInKey = text[nameEnd] == '[' || isInKey && text[nameEnd] != ']'
	}
	depth := 1
	for end = nameEnd; end < len(text) && text[nameEnd] != '{'; end++ {
		switch text[end] {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return nameEnd, end
			}
		}
	}
	return nameEnd, -1
}

// parseName sets the argument and the accessors of f from name.
func (p *braceParser) parseName(f *BraceField, name string) (err error) {
	name, f.accessors = cutBeforeAccessor(name)
	switch index, isIndex := parseIndex(name); {
	case name == "":
		f.Index = p.automaticCount
		p.automaticCount++
	case isIndex:
		f.Index, p.hasManualIndex = index, true
	default:
		f.Index, f.Key = -1, name
	}
	if p.automaticCount > 0 && p.hasManualIndex {
		return errors.New("cannot mix automatic and manual field numbering")
	}
	for rest := f.accessors; rest != "" && err == nil; {
		_, _, rest, err = parseAccessor(rest)
	}
	return err
}

func cutBeforeAccessor(text string) (name, accessors string) {
	if i := strings.IndexAny(text, ".["); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// parseIndex returns the value of text if it consists of decimal digits.
func parseIndex(text string) (index int, ok bool) {
	index, ok = consumeNumber(&text)
	return index, ok && text == ""
}

// parseAccessor parses the ".name" or "[name]" at the start of text.
func parseAccessor(text string) (name string, isAttribute bool, rest string, err error) {
	switch text[0] {
	case '.':
		name, rest = cutBeforeAccessor(text[1:])
	case '[':
		name, rest, _ = strings.Cut(text[1:], "]")
	}
	if name == "" {
		err = fmt.Errorf("got %q, expected .attribute or [key]", text)
	}
	return name, text[0] == '.', rest, err
}

// braceArguments holds the arguments of one call of str.format.
type braceArguments struct {
	args   starlark.Tuple
	kwargs []starlark.Tuple
	limits *Limits
}

func (a *braceArguments) findKeyword(name string) starlark.Value {
	for _, pair := range a.kwargs {
		if pair[0] == starlark.String(name) {
			return pair[1]
		}
	}
	return nil
}

// getFieldValue returns the argument of f with its accessors applied.
func (a *braceArguments) getFieldValue(f *BraceField) (v starlark.Value, err error) {
	if f.Key == "" && f.Index < len(a.args) {
		v = a.args[f.Index]
	} else if f.Key == "" {
		return nil, fmt.Errorf("format field %q: got %d positional arguments, expected at least %d", f.Text, len(a.args), f.Index+1)
	} else if v = a.findKeyword(f.Key); v == nil {
		// The standard interpreter accepts "{a.b}".format(**{"a.b": 1}).
		if v = a.findKeyword(f.Key + f.accessors); v == nil {
			err = fmt.Errorf("format field %q: missing keyword argument %s", f.Text, f.Key)
		}
		return v, err
	}
	for accessors := f.accessors; accessors != ""; {
		name, isAttribute, rest, _ := parseAccessor(accessors) // validated by parseName
		if accessors = rest; isAttribute {
			v, err = requireAttribute(v, name, a.limits)
		} else {
			v, err = getElement(v, name)
		}
		if err != nil {
			return nil, fmt.Errorf("format field %q: %w", f.Text, err)
		}
	}
	return v, nil
}

// getElement returns container[key], where the key is an int if keyText consists of digits, and otherwise a string.
func getElement(container starlark.Value, keyText string) (starlark.Value, error) {
	var key starlark.Value = starlark.String(keyText)
	index, isIndex := parseIndex(keyText)
	if isIndex {
		key = starlark.MakeInt(index)
	}
	if text, ok := container.(starlark.String); ok {
		container = codePointIndexer{text}
	}
	switch container := container.(type) {
	case starlark.Mapping:
		if v, found, err := container.Get(key); found || err != nil {
			return v, err
		}
	case starlark.Indexable:
		if isIndex && index < container.Len() {
			return container.Index(index), nil
		}
	}
	return nil, fmt.Errorf("%s has no element [%s]", container.Type(), key)
}

// appendField appends the prefix of f and its formatted argument.
func (a *braceArguments) appendField(dst []byte, f *BraceField) ([]byte, error) {
	if f.Nested == nil {
		return a.appendFieldWithSpec(dst, f, &f.spec)
	}
	var specText []byte
	var err error
	for i := range f.Nested.Fields {
		nestedField := &f.Nested.Fields[i]
		if specText, err = a.appendFieldWithSpec(specText, nestedField, &nestedField.spec); err != nil {
			return nil, err
		}
	}
	spec, err := ParseFormatSpec(string(specText) + f.Nested.suffix)
	if err != nil {
		return nil, err
	}
	return a.appendFieldWithSpec(dst, f, &spec)
}

func (a *braceArguments) appendFieldWithSpec(dst []byte, f *BraceField, spec *FormatSpec) ([]byte, error) {
	dst, err := appendText(dst, f.prefix, a.limits)
	if err != nil || f.Text == "" {
		return dst, err
	}
	v, err := a.getFieldValue(f)
	if err != nil {
		return nil, err
	}
	return spec.appendConverted(dst, v, f.Conversion, a.limits)
}

// formatBraces implements str.format for format followed by unparsedText, one of which is empty.
// It parses unparsedText one field at a time, so its memory use does not depend on the number of fields.
func formatBraces(format *BraceFormat, unparsedText string, args braceArguments) (_ starlark.Value, err error) {
	var buffer [formatBufferSize]byte
	dst := buffer[:0]
	for i := 0; i < len(format.Fields) && err == nil; i++ {
		dst, err = args.appendField(dst, &format.Fields[i])
	}
	var parser braceParser
	for unparsedText != "" && err == nil {
		var field BraceField
		if field, unparsedText, err = parser.parseField(unparsedText); err == nil {
			dst, err = args.appendField(dst, &field)
		}
	}
	if err == nil {
		dst, err = appendText(dst, format.suffix, args.limits)
	}
	if err != nil {
		return nil, err
	}
	return starlark.String(dst), nil
}
