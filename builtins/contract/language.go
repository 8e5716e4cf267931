package contract

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// NewConversionTypes returns str, int, float, bool, bytes, list and dict as types that also convert a value when
// called. Each calls the function of the same name in base, or else in [starlark.Universe].
func NewConversionTypes(base starlark.StringDict) starlark.StringDict {
	dict := NewDictType(Any)
	dict.subscript = evalDictSubscript
	types := starlark.StringDict{}
	for _, t := range []*Type{String, Int, Float, Bool, Bytes, NewListType(Any).WithTypeParameter(NewListType), dict} {
		name := t.String()
		convert, ok := base[name]
		if !ok {
			convert = starlark.Universe[name]
		}
		types[name] = t.WithConstructor(convert.(starlark.Callable), nil)
	}
	return types
}

// NewPredeclaredMembers returns the predeclared names that scripts use to declare types and construct records.
func NewPredeclaredMembers() []Member {
	return []Member{
		{Name: "Any", Value: Any, Doc: "The type of all plain data."},
		{
			Name: "Literal", Usage: `["a", "b"]`, Value: &specialForm{"Literal", evalLiteral},
			Doc: "The type that accepts only the listed strings, ints or bools.",
		},
		{
			Name: "Annotated", Usage: "[T, description, Field(...)]", Value: &specialForm{"Annotated", evalAnnotated},
			Doc: "The type T with a description, a Field, or both.",
		},
		{
			Name: "Field", Signature: fieldSignature, Fn: callField,
			Doc: "Rules for Annotated. `ge`, `le`, `gt` and `lt` bound a number. `min_length` and `max_length` bound a list, a dict " +
				"or the code points of a string, and `pattern` must match somewhere in a string. `default` is for record fields. " +
				"Under the strict policy, a value with `identifier = True` leaves the host as a pseudonym.",
		},
		{
			Name: "record", Signature: dialect.DeclareSignature(`(name: str, doc: str = "", /, **fields)`), Fn: callRecord,
			Doc: "Creates a record type. `name` and the optional `doc` are positional. Its constructor takes fields by position or name, " +
				"and validates and copies them; a `T | None` field defaults to None. The value is frozen, and reads as `r.x`, " +
				"`r[\"x\"]`, `r.get(\"x\")` and `dict(r)`.",
		},
		{
			Name: "struct", Signature: dialect.DeclareSignature("(**members) -> struct"), Fn: callStruct,
			Doc: "Groups any values under names, without validation. A struct of functions is a namespace of tools.",
		},
		{
			Name: "isinstance", Signature: dialect.DeclareSignature("(value, type, /) -> bool"), Fn: callIsInstance,
			Doc: "Reports whether the value is of the type, or of one in a tuple of types. A bool is never a number.",
		},
	}
}

// DeclarePredeclaredTypes returns the types of the values that the members of [NewPredeclaredMembers] return.
func DeclarePredeclaredTypes() []dialect.TypeDeclaration {
	structType := DeclareRecordLike("struct", "A group of named values. Its fields are the arguments of `struct`.", nil)
	structType.HasDynamicFields = true
	return []dialect.TypeDeclaration{structType, {Name: "Field"}}
}

// A specialForm is a name, such as Literal, that evaluates to a type only when subscripted.
type specialForm struct {
	name      string
	subscript func(starlark.Value) (*Type, error)
}

func (f *specialForm) String() string        { return f.name }
func (f *specialForm) Type() string          { return f.name + " without a subscript" }
func (*specialForm) Freeze()                 {}
func (*specialForm) Truth() starlark.Bool    { return true }
func (f *specialForm) Hash() (uint32, error) { return 0, errors.New("unhashable: " + f.name) }

func (f *specialForm) Get(key starlark.Value) (starlark.Value, bool, error) {
	t, err := f.subscript(key)
	if err != nil {
		return nil, false, fmt.Errorf("%s[...]: %w", f.name, err)
	}
	return t, true, nil
}

func evalDictSubscript(key starlark.Value) (*Type, error) {
	parts, _ := key.(starlark.Tuple)
	if len(parts) != 2 {
		return nil, errors.New("expected a key type and a value type, as in dict[str, int]")
	}
	if t, ok := parts[0].(*Type); !ok || t.kind != stringKind {
		return nil, errors.New("the key type must be str, as in JSON")
	}
	elem, err := convertToType(parts[1])
	return NewDictType(elem), err
}

func evalLiteral(key starlark.Value) (*Type, error) {
	values := convertToTuple(key)
	if len(values) == 0 {
		return nil, errors.New("expected at least one value")
	}
	for _, v := range values {
		switch v.(type) {
		case starlark.String, starlark.Int, starlark.Bool, starlark.NoneType:
		default:
			return nil, fmt.Errorf("got %s, expected strings, ints, bools or None", describeValue(v))
		}
	}
	return &Type{kind: literalKind, literals: values}, nil
}

func convertToTuple(v starlark.Value) starlark.Tuple {
	if t, ok := v.(starlark.Tuple); ok {
		return t
	}
	return starlark.Tuple{v}
}

func callIsInstance(call BuiltinCall) (starlark.Value, error) {
	var v, types starlark.Value
	if err := call.UnpackArgs(&v, &types); err != nil {
		return nil, err
	}
	for _, candidate := range convertToTuple(types) {
		if fn, ok := candidate.(starlark.Callable); ok && slices.Contains([]string{"tuple", "set", "struct"}, fn.Name()) {
			if v.Type() == fn.Name() {
				return starlark.True, nil
			}
			continue
		}
		t, err := convertToType(candidate)
		if err != nil {
			return nil, fmt.Errorf("isinstance: %w", err)
		}
		if t.isInstance(v) {
			return starlark.True, nil
		}
	}
	return starlark.False, nil
}

// isInstance reports whether v matches t without conversion.
func (t *Type) isInstance(v starlark.Value) bool {
	switch {
	case t.rules.hasConstraints() && t.rules.findViolation(v) != "":
		return false
	case t.kind == anyKind:
		return true
	case t.kind == unionKind:
		return slices.ContainsFunc(t.members, func(member *Type) bool { return member.isInstance(v) })
	case t.matchKind(v) != exactMatch:
		return false
	case t.getElementType().kind == anyKind:
		return true
	}
	if dict, ok := v.(*starlark.Dict); ok {
		return !slices.ContainsFunc(dict.Items(), func(kv starlark.Tuple) bool { return isNotString(kv[0]) || !t.elementType.isInstance(kv[1]) })
	}
	for item := range v.(*starlark.List).Elements() {
		if !t.elementType.isInstance(item) {
			return false
		}
	}
	return true
}
