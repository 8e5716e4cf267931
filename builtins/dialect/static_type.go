package dialect

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// A ValueKind is the name of a core type in a signature. The kinds are the types that a literal can have.
type ValueKind string

// The values of [ValueKind]. OtherKind stands for every other type, such as a record or a module.
const (
	OtherKind    ValueKind = ""
	NoneKind     ValueKind = "None"
	BoolKind     ValueKind = "bool"
	IntKind      ValueKind = "int"
	FloatKind    ValueKind = "float"
	StringKind   ValueKind = "str"
	BytesKind    ValueKind = "bytes"
	ListKind     ValueKind = "list"
	TupleKind    ValueKind = "tuple"
	DictKind     ValueKind = "dict"
	SetKind      ValueKind = "set"
	FunctionKind ValueKind = "Callable"
)

// GetValueKind returns the kind of v.
func GetValueKind(v starlark.Value) ValueKind {
	switch v.(type) {
	case starlark.NoneType:
		return NoneKind
	case starlark.Bool:
		return BoolKind
	case starlark.Int:
		return IntKind
	case starlark.Float:
		return FloatKind
	case starlark.String:
		return StringKind
	case starlark.Bytes:
		return BytesKind
	case *starlark.List:
		return ListKind
	case starlark.Tuple:
		return TupleKind
	case *starlark.Dict:
		return DictKind
	case *starlark.Set:
		return SetKind
	case *starlark.Function:
		return FunctionKind
	}
	return OtherKind
}

// A StaticType is a type in the signature of a builtin: the union of its alternatives. nil is Any.
type StaticType []TypeAlternative

// A TypeAlternative is one member of a union.
type TypeAlternative struct {
	// Name is a [ValueKind], "Iterable", "Literal", or the name of another type, such as "re.Match".
	Name string
	// Element is the type of the elements of a list, a tuple, a set or an Iterable, or of the values of a dict.
	Element StaticType
	// Choices holds the strings that a Literal accepts.
	Choices []string
}

// ParseStaticType parses a type such as `list[str] | None`, `dict[str, int]` or `Literal["a", "b"]`.
func ParseStaticType(text string) (union StaticType) {
	if text == "" || text == "Any" {
		return nil
	}
	for _, part := range splitOutsideBrackets(text, '|') {
		name, subscript, _ := strings.Cut(strings.TrimSuffix(part, "]"), "[")
		alternative, arguments := TypeAlternative{Name: name}, splitOutsideBrackets(subscript, ',')
		if name == "Literal" {
			for _, quoted := range arguments {
				alternative.Choices = append(alternative.Choices, strings.Trim(quoted, `"`))
			}
		} else if len(arguments) > 0 {
			alternative.Element = ParseStaticType(arguments[len(arguments)-1])
		}
		union = append(union, alternative)
	}
	return union
}

// splitOutsideBrackets splits text at each separator that is outside brackets and quotes, and trims the parts.
func splitOutsideBrackets(text string, separator byte) (parts []string) {
	start, depth, isQuoted := 0, 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if text != "" {
		parts = append(parts, strings.TrimSpace(text[start:]))
	}
	return parts
}

// String returns t in the syntax of an annotation.
func (t StaticType) String() string {
	if t == nil {
		return "Any"
	}
	parts := make([]string, len(t))
	for i, alternative := range t {
		switch parts[i] = alternative.Name; {
		case alternative.Choices != nil:
			quoted := make([]string, len(alternative.Choices))
			for j, choice := range alternative.Choices {
				quoted[j] = strconv.Quote(choice)
			}
			parts[i] += "[" + strings.Join(quoted, ", ") + "]"
		case alternative.Element != nil && alternative.Name == string(DictKind):
			parts[i] += "[str, " + alternative.Element.String() + "]"
		case alternative.Element != nil:
			parts[i] += "[" + alternative.Element.String() + "]"
		}
	}
	return strings.Join(parts, " | ")
}

// AcceptsKind reports whether an argument of kind can match t. Every type accepts OtherKind, whose values only the
// builtin can judge.
func (t StaticType) AcceptsKind(kind ValueKind) bool {
	return t == nil || kind == OtherKind || slices.ContainsFunc(t, func(alternative TypeAlternative) bool { return alternative.AcceptsKind(kind) })
}

// AcceptsKind reports whether a value of kind can match a. A float accepts an int, and a list a tuple.
func (a TypeAlternative) AcceptsKind(kind ValueKind) bool {
	switch a.Name {
	case string(FloatKind):
		return kind == FloatKind || kind == IntKind
	case string(ListKind):
		return kind == ListKind || kind == TupleKind
	case "Iterable":
		return kind == ListKind || kind == TupleKind || kind == DictKind || kind == SetKind
	case "Literal":
		return kind == StringKind
	}
	return a.Name == string(kind)
}
