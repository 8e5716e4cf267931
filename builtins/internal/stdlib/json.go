package stdlib

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

func newJSONModule() *contract.Module {
	return &contract.Module{
		Name: "json",
		Doc: "JSON encoding and decoding, with both Starlark's and Python's function names.\n" +
			"Keys keep their order, and integers may have any size.",
		Members: []contract.Member{
			newFunction("encode", "(x) -> str", "Return x as compact JSON. A record or struct becomes an object.", encodeJSON),
			newFunction("encode_indent", `(x, prefix: str = "", indent: str = "\t") -> str`, "Return x as indented JSON, with one item on each line.", encodeIndentedJSON),
			newFunction("indent", `(text: str, prefix: str = "", indent: str = "\t") -> str`, "Reformat JSON text with one item on each line.", indentJSON),
			newFunction("decode", "(x: str | bytes, default = ...)",
				"Decode the JSON text x and return its value.\n"+
					"If x is invalid, return default if it was given, or else fail with the line and column of the error.", decodeJSON),
			newFunction("dumps", "(obj, indent: int | str = None, sort_keys = False, separators: Iterable[str] = None, ensure_ascii = True, default: Callable = None) -> str",
				"Return obj as JSON, formatted as Python does. Keys that are numbers, bools or None become strings.\n"+
					"default is a function that receives a value that JSON cannot represent, and returns a replacement.", dumpJSON),
			newFunction("loads", "(s: str | bytes)", "Decode the JSON text s and return its value. If s is invalid, fail with the line and column of the error.", loadJSON),
		},
	}
}

func encodeJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var value starlark.Value
	if err := call.UnpackArgs(&value); err != nil {
		return nil, err
	}
	text, err := contract.AppendJSON(nil, value, call.GetLimits())
	return starlark.String(text), err
}

func encodeIndentedJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var value starlark.Value
	layout := newTabLayout()
	if err := call.UnpackArgs(&value, &layout.prefix, &layout.indent); err != nil {
		return nil, err
	}
	text, err := contract.AppendJSON(nil, value, call.GetLimits())
	if err != nil {
		return nil, err
	}
	return layout.formatJSON(string(text), newSizeBudget(call))
}

func indentJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var text string
	layout := newTabLayout()
	if err := call.UnpackArgs(&text, &layout.prefix, &layout.indent); err != nil {
		return nil, err
	}
	if _, err := contract.ParseJSON(text, call.GetLimits()); err != nil {
		return nil, err
	}
	return layout.formatJSON(fsutil.TrimBOM(text), newSizeBudget(call))
}

func decodeJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var text stringOrBytes
	var fallback starlark.Value
	if err := call.UnpackArgs(&text, &fallback); err != nil {
		return nil, err
	}
	value, err := contract.ParseJSON(string(text), call.GetLimits())
	if err != nil && fallback != nil && !errors.Is(err, dialect.ErrLimit) {
		return fallback, nil
	}
	return value, err
}

func loadJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var text stringOrBytes
	if err := call.UnpackArgs(&text); err != nil {
		return nil, err
	}
	return contract.ParseJSON(string(text), call.GetLimits())
}

func dumpJSON(call contract.BuiltinCall) (starlark.Value, error) {
	var obj, indent starlark.Value
	var separators starlark.Iterable
	sortKeys, ensureASCII := starlark.Value(starlark.False), starlark.Value(starlark.True)
	normalizer := jsonNormalizer{call: call, budget: newSizeBudget(call)}
	if err := call.UnpackArgs(&obj, &indent, &sortKeys, &separators,
		&ensureASCII, &normalizer.fallback); err != nil {
		return nil, err
	}
	layout, err := newPythonLayout(indent, separators, newSizeBudget(call))
	if err != nil {
		return nil, err
	}
	layout.ensureASCII, normalizer.sortKeys = bool(ensureASCII.Truth()), bool(sortKeys.Truth())

	// Most values need no normalization, so try encoding obj directly first.
	text, err := contract.AppendJSON(nil, obj, call.GetLimits())
	if !errors.Is(err, dialect.ErrLimit) && (err != nil || normalizer.sortKeys) {
		if obj, err = normalizer.normalizeValue(obj, 0); err == nil {
			text, err = contract.AppendJSON(nil, obj, call.GetLimits())
		}
	}
	if err != nil {
		return nil, err
	}
	return layout.formatJSON(string(text), newSizeBudget(call))
}

// A jsonNormalizer copies a value for json.dumps. It sorts keys, converts them to strings, and calls fallback on
// values that JSON cannot represent.
type jsonNormalizer struct {
	call     contract.BuiltinCall
	budget   *sizeBudget
	sortKeys bool
	fallback starlark.Callable // may be nil
}

func (n *jsonNormalizer) normalizeValue(value starlark.Value, depth int) (starlark.Value, error) {
	if limit := n.call.GetLimits().Nesting; depth > limit {
		return nil, fmt.Errorf("%w: the value is nested more than %d levels deep, or contains itself", dialect.ErrLimit, limit)
	}
	if err := n.budget.reserveBytes(itemOverheadBytes); err != nil {
		return nil, err
	}
	switch value := value.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String:
		return value, nil
	case starlark.IterableMapping:
		return n.normalizeObject(value.Items(), depth)
	case starlark.Sequence:
		var items []starlark.Value
		for item := range starlark.Elements(value) {
			item, err := n.normalizeValue(item, depth+1)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return starlark.NewList(items), nil
	}
	if n.fallback == nil {
		return value, nil // the encoder rejects it, and reports its path
	}
	value, err := starlark.Call(n.call.Thread, n.fallback, starlark.Tuple{value}, nil)
	if err != nil {
		return nil, err
	}
	return n.normalizeValue(value, depth+1)
}

func (n *jsonNormalizer) normalizeObject(items []starlark.Tuple, depth int) (starlark.Value, error) {
	if n.sortKeys {
		var compareErr error
		slices.SortStableFunc(items, func(a, b starlark.Tuple) int {
			order, err := compareKeys(a[0], b[0])
			if err != nil {
				compareErr = err
			}
			return order
		})
		if compareErr != nil {
			return nil, fmt.Errorf("can't sort the keys: %w", compareErr)
		}
	}
	object := starlark.NewDict(len(items))
	for _, item := range items {
		key := item[0]
		switch key.(type) {
		case starlark.NoneType:
			key = starlark.String("null")
		case starlark.Bool, starlark.Int, starlark.Float:
			key = starlark.String(strings.ToLower(key.String()))
		}
		value, err := n.normalizeValue(item[1], depth+1)
		if err == nil {
			err = object.SetKey(key, value)
		}
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

// compareKeys returns -1 if a is less than b, and 1 otherwise.
func compareKeys(a, b starlark.Value) (int, error) {
	less, err := starlark.Compare(syntax.LT, a, b)
	if less {
		return -1, err
	}
	return 1, err
}

// A jsonLayout holds the separators, indentation and escaping of formatted JSON.
type jsonLayout struct {
	itemSeparator, keySeparator string
	isMultiline                 bool // each item starts a line
	prefix, indent              string
	ensureASCII                 bool
}

func newTabLayout() jsonLayout {
	return jsonLayout{itemSeparator: ",", keySeparator: ": ", isMultiline: true, indent: "\t"}
}

// newPythonLayout returns the layout for the indent and separators arguments of json.dumps, each of which may be
// nil.
func newPythonLayout(indent starlark.Value, separators starlark.Iterable, budget *sizeBudget) (jsonLayout, error) {
	layout := newTabLayout()
	switch indent := indent.(type) {
	case nil:
		layout.itemSeparator, layout.isMultiline = ", ", false
	case starlark.String:
		layout.indent = string(indent)
	default:
		const maxIndent = 1000
		spaces, err := starlark.AsInt32(indent)
		if err != nil || spaces > maxIndent {
			return layout, fmt.Errorf("for parameter indent: got %s, expected None, a string or an int up to %d", indent.Type(), maxIndent)
		}
		layout.indent = strings.Repeat(" ", max(spaces, 0))
	}
	if separators != nil {
		pair, err := collectStrings(separators, budget)
		if err != nil || len(pair) != 2 {
			return layout, errors.New(`for parameter separators: expected two strings, such as (",", ":")`)
		}
		layout.itemSeparator, layout.keySeparator = pair[0], pair[1]
	}
	return layout, nil
}

// formatJSON reformats text, which must be valid JSON.
//
// jsontext cannot produce this output: it allows only spaces and tabs in prefix and indent, and has no options for
// separators or ASCII escaping. It also cannot stop when the output exceeds budget.
func (l jsonLayout) formatJSON(text string, budget *sizeBudget) (starlark.Value, error) {
	var output []byte
	depth, followsOpenBracket := 0, false
	appendNewline := func() {
		if !l.isMultiline {
			return
		}
		output = append(append(output, '\n'), l.prefix...)
		for i := 0; i < depth && len(output) <= budget.maxBytes; i++ {
			output = append(output, l.indent...)
		}
	}
	for i := 0; i < len(text) && len(output) <= budget.maxBytes; i++ {
		char := text[i]
		if char <= ' ' {
			continue
		}
		isCloseBracket := char == ']' || char == '}'
		if isCloseBracket {
			depth--
		}
		if followsOpenBracket != isCloseBracket { // no line break inside an empty array or object
			appendNewline()
		}
		if followsOpenBracket = char == '[' || char == '{'; followsOpenBracket {
			depth++
		}
		switch char {
		case ',':
			output = append(output, l.itemSeparator...)
			appendNewline()
		case ':':
			output = append(output, l.keySeparator...)
		case '"':
			start := i
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			output = l.appendQuoted(output, text[start:i+1])
		default:
			output = append(output, char)
		}
	}
	return starlark.String(output), budget.reserveBytes(len(output))
}

func (l jsonLayout) appendQuoted(output []byte, quoted string) []byte {
	if !l.ensureASCII {
		return append(output, quoted...)
	}
	for _, r := range quoted {
		if r < utf8.RuneSelf {
			output = append(output, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			output = fmt.Appendf(output, `\u%04x`, unit)
		}
	}
	return output
}
