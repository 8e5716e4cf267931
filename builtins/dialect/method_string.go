package dialect

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

var (
	justifySignature = DeclareSignature(`(width: int, fillchar: str = " ", /) -> str`)
	zfillSignature   = DeclareSignature(`(width: int, /) -> str`)
	splitSignature   = DeclareSignature(`(sep: str = None, maxsplit: int = -1) -> list[str]`)
)

func formatString(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return formatBraces(new(BraceFormat), m.getText(), braceArguments{args, kwargs, m.limits})
}

// justifyString implements ljust, rjust and center.
func justifyString(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	spec := FormatSpec{fill: " ", align: '<'}
	if err := unpackNamedArgs(m.name, justifySignature, args, kwargs, &spec.width, &spec.fill); err != nil {
		return nil, err
	}
	if count := utf8.RuneCountInString(spec.fill); count != 1 {
		return nil, fmt.Errorf("%s: for parameter fillchar: got %d code points, expected 1", m.name, count)
	}
	prefix := ""
	switch m.name {
	case "rjust":
		spec.align = '>'
	case "center":
		// Unlike the alignment "^", Python's center puts an odd fill character on the left if the width is odd.
		spec.align = '^'
		if length := utf8.RuneCountInString(m.getText()); spec.width > length && spec.width%2 == 1 && length%2 == 0 {
			prefix = spec.fill
		}
	}
	return m.padText(&spec, prefix, m.getText())
}

// padWithZeros implements zfill.
func padWithZeros(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	spec := FormatSpec{fill: "0", align: '='}
	if err := unpackNamedArgs(m.name, zfillSignature, args, kwargs, &spec.width); err != nil {
		return nil, err
	}
	text, digits := m.getText(), m.getText()
	consumeByte(&digits, "+-")
	return m.padText(&spec, text[:len(text)-len(digits)], digits)
}

// padText returns prefix+text, padded by spec. The alignment "=" inserts the padding after prefix.
func (m *boundMethod) padText(spec *FormatSpec, prefix, text string) (starlark.Value, error) {
	var buffer [formatBufferSize]byte
	spec.width = min(spec.width, maxFormatNumber)
	padded, err := spec.padField(append(append(buffer[:0], prefix...), text...), 0, len(prefix), spec.align, m.limits)
	if err != nil {
		return nil, err
	}
	return starlark.String(padded), nil
}

// splitString adds keyword arguments to split and rsplit.
func splitString(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(kwargs) > 0 {
		positionalArgs := starlark.Tuple{starlark.None, starlark.MakeInt(-1)}
		if err := unpackNamedArgs(m.name, splitSignature, args, kwargs, &positionalArgs[0], &positionalArgs[1]); err != nil {
			return nil, err
		}
		args = positionalArgs
	}
	return m.callStandard(thread, args, nil)
}

// joinStrings adds a size check to join.
func joinStrings(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) == 1 && computeJoinedSize(m.getText(), args[0]) > int64(m.limits.Value) {
		return nil, newTooLargeError("result of join", *m.limits)
	}
	return m.callStandard(thread, args, kwargs)
}

// replaceSubstrings adds a size check to replace.
func replaceSubstrings(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) >= 2 && !isReplacementWithinLimit(m.getText(), args, int64(m.limits.Value)) {
		return nil, newTooLargeError("result of replace", *m.limits)
	}
	return m.callStandard(thread, args, kwargs)
}

func computeJoinedSize(separator string, parts starlark.Value) int64 {
	var size, partCount int64
	addPart := func(part starlark.Value) {
		text, _ := part.(starlark.String)
		size, partCount = size+int64(len(text)), partCount+1
	}
	if list, ok := parts.(*starlark.List); ok {
		for i := range list.Len() {
			addPart(list.Index(i))
		}
	} else if iterator := starlark.Iterate(parts); iterator != nil {
		defer iterator.Done()
		var part starlark.Value
		for iterator.Next(&part) {
			addPart(part)
		}
	}
	return size + (partCount-1)*int64(len(separator))
}

func isReplacementWithinLimit(text string, args starlark.Tuple, maxSize int64) bool {
	oldSubstring, _ := starlark.AsString(args[0])
	newSubstring, _ := starlark.AsString(args[1])
	size, growth := int64(len(text)), int64(len(newSubstring)-len(oldSubstring))
	if growth <= 0 || size+(size+1)*growth <= maxSize {
		return true
	}
	matchCount := strings.Count(text, oldSubstring)
	if len(args) > 2 {
		if maxCount, err := starlark.AsInt32(args[2]); err == nil && maxCount >= 0 {
			matchCount = min(matchCount, maxCount)
		}
	}
	return size+int64(matchCount)*growth <= maxSize
}
