package contract

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

type kind uint8

const (
	anyKind kind = iota
	noneKind
	boolKind
	intKind
	floatKind
	stringKind
	listKind
	dictKind
	literalKind
	unionKind
	recordKind
	bytesKind
	timeKind
	durationKind
	goKind // the values of a Go type that implements starlark.Value
)

// A Type is an immutable set of plain data values. As a Starlark value it supports `|` and subscripts,
// and calling it converts or constructs a value.
type Type struct {
	kind        kind
	elementType *Type            // element type of a list or dict
	members     []*Type          // member types of a union; none is itself a union
	literals    []starlark.Value // values of a Literal type
	record      *recordType
	goType      reflect.Type // of a goKind
	nativeKind  kind         // the native kind whose encoding/json form this type is, if any
	rules       Rules
	isNilable   bool // None converts to the empty value, like a nil Go slice or map
	// isRecursive marks a reference to a record type from inside that type. Type traversals stop at it.
	isRecursive bool

	convert          starlark.Callable                   // implements calls such as str(x) and list(x)
	convertSignature *dialect.BuiltinSignature           // of convert, for a record type
	subscript        func(starlark.Value) (*Type, error) // implements subscripts such as list[T]
}

// The basic types. Number is the type inferred from a numeric default.
var (
	Any    = &Type{kind: anyKind}
	None   = &Type{kind: noneKind}
	Bool   = &Type{kind: boolKind}
	Int    = &Type{kind: intKind}
	Float  = &Type{kind: floatKind}
	String = &Type{kind: stringKind}
	Number = &Type{kind: unionKind, members: []*Type{Int, Float}}
)

// NewListType returns list[elem].
func NewListType(elementType *Type) *Type { return &Type{kind: listKind, elementType: elementType} }

// NewDictType returns dict[str, elem].
func NewDictType(elementType *Type) *Type { return &Type{kind: dictKind, elementType: elementType} }

// NewLiteralType returns the Literal type that accepts only values.
func NewLiteralType(values ...string) *Type {
	t := &Type{kind: literalKind}
	for _, value := range values {
		t.literals = append(t.literals, starlark.String(value))
	}
	return t
}

// NewUnionType returns the type that accepts the values of any of types.
func NewUnionType(types ...*Type) *Type {
	union := &Type{kind: unionKind}
	for _, t := range types {
		// The union inherits each member's metadata, which describes the whole parameter or field.
		union.rules.inheritMetadata(t.rules)
		previousMembers := union.members // the members of t are already distinct from each other
		for _, member := range t.getAlternatives() {
			if t.kind == unionKind && t.rules.hasConstraints() {
				member = member.WithRules(t.rules.getConstraints())
			}
			if !slices.Contains(previousMembers, member) {
				union.members = append(union.members, member)
			}
		}
	}
	return union
}

// WithRules returns a copy of t with rules merged into its own.
func (t *Type) WithRules(rules Rules) *Type {
	annotated := *t
	annotated.rules.mergeRules(rules)
	return &annotated
}

// WithTypeParameter returns a copy of t that accepts one type as a subscript, and evaluates it with instantiate.
func (t *Type) WithTypeParameter(instantiate func(*Type) *Type) *Type {
	generic := *t
	generic.subscript = func(key starlark.Value) (*Type, error) {
		arg, err := convertToType(key)
		if err != nil {
			return nil, err
		}
		return instantiate(arg), nil
	}
	return &generic
}

// convertToType returns the type denoted by v, the value of an annotation.
func convertToType(v starlark.Value) (*Type, error) {
	switch v := v.(type) {
	case *Type:
		return v, nil
	case starlark.NoneType:
		return None, nil
	case starlark.String:
		return nil, fmt.Errorf("got the string %s, expected a type; write a type without quotes, and a description as Annotated[str, %[1]s]", v)
	case starlark.Tuple:
		return nil, fmt.Errorf("got %d values, expected one type; write a union as A | B", len(v))
	case *starlark.Builtin:
		return nil, fmt.Errorf("%s is not a type here; use str, int, float, bool, list[T], dict[str, T] or a record", v.Name())
	}
	return nil, fmt.Errorf("got %s, expected a type such as str, list[int] or a record", v.Type())
}

// GetDescription returns the description passed to Annotated or Field.
func (t *Type) GetDescription() string { return t.rules.Description }

// IsString reports whether every value of t is a string.
func (t *Type) IsString() bool {
	return t.matchAllAlternatives(func(t *Type) bool {
		return t.kind == stringKind || t.kind == literalKind && !slices.ContainsFunc(t.literals, isNotString)
	})
}

// IsObject reports whether every value of t is a JSON object.
func (t *Type) IsObject() bool {
	return t.matchAllAlternatives(func(t *Type) bool { return t.kind == recordKind || t.kind == dictKind })
}

// IsAny reports whether t is Any, or a union that includes Any.
func (t *Type) IsAny() bool { return t.includesKind(anyKind) }

// ContainsRecordType reports whether the record type record is t or occurs in t at any depth.
func (t *Type) ContainsRecordType(record *Type) bool {
	return slices.Contains(t.appendRecordTypes(nil), record.record)
}

// GetChoices returns the literal and bool values of t as strings, for completion and suggestions.
func (t *Type) GetChoices() []string {
	var choices []string
	for _, member := range t.getAlternatives() {
		if member.kind == boolKind {
			choices = append(choices, "true", "false")
		}
		for _, literal := range member.literals {
			choices = append(choices, FormatValue(literal))
		}
	}
	return choices
}

func isNotString(v starlark.Value) bool {
	_, ok := v.(starlark.String)
	return !ok
}

func (t *Type) getAlternatives() []*Type {
	if t.kind == unionKind {
		return t.members
	}
	return []*Type{t}
}

func (t *Type) matchAllAlternatives(predicate func(*Type) bool) bool {
	return !slices.ContainsFunc(t.getAlternatives(), func(t *Type) bool { return !predicate(t) })
}

func (t *Type) includesKind(k kind) bool {
	return !t.matchAllAlternatives(func(t *Type) bool { return t.kind != k })
}

// appendRecordTypes appends the record types in t to recordTypes, outermost first and without duplicates.
func (t *Type) appendRecordTypes(recordTypes []*recordType) []*recordType {
	switch {
	case t.elementType != nil:
		return t.elementType.appendRecordTypes(recordTypes)
	case t.record != nil && !slices.Contains(recordTypes, t.record):
		recordTypes = append(recordTypes, t.record)
		for _, f := range t.record.fields {
			recordTypes = f.Type.appendRecordTypes(recordTypes)
		}
	}
	for _, member := range t.members {
		recordTypes = member.appendRecordTypes(recordTypes)
	}
	return recordTypes
}

// String formats t in annotation syntax, without its rules.
func (t *Type) String() string {
	switch t.kind {
	case listKind:
		if t.elementType.kind == anyKind {
			return "list"
		}
		return "list[" + t.elementType.String() + "]"
	case dictKind:
		if t.elementType.kind == anyKind {
			return "dict"
		}
		return "dict[str, " + t.elementType.String() + "]"
	case literalKind:
		return "Literal[" + joinStringers(t.literals, ", ") + "]"
	case unionKind:
		return joinStringers(t.members, " | ")
	case recordKind:
		return t.record.name
	case goKind:
		if t.goType == reflect.TypeFor[starlark.Callable]() {
			return "function"
		}
		return strings.TrimPrefix(t.goType.String(), "*")
	}
	return [...]string{"Any", "None", "bool", "int", "float", "str", bytesKind: "bytes", timeKind: "time.Time", durationKind: "time.Duration"}[t.kind]
}

func joinStringers[T fmt.Stringer](items []T, separator string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.String()
	}
	return strings.Join(parts, separator)
}

var (
	_ starlark.Callable  = (*Type)(nil)
	_ starlark.Mapping   = (*Type)(nil)
	_ starlark.HasBinary = (*Type)(nil)
)

// Type implements [starlark.Value].
func (*Type) Type() string { return "type" }

// Freeze implements [starlark.Value].
func (*Type) Freeze() {}

// Truth implements [starlark.Value].
func (*Type) Truth() starlark.Bool { return true }

// Hash implements [starlark.Value].
func (t *Type) Hash() (uint32, error) { return uint32(t.kind), nil }

// Name implements [starlark.Callable].
func (t *Type) Name() string { return t.String() }

// CallInternal implements [starlark.Callable].
func (t *Type) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	switch {
	case t.convert != nil:
		return t.convert.CallInternal(thread, args, kwargs)
	case t.record != nil:
		record, err := t.record.constructRecord(args, kwargs, thread)
		if err == nil && t.record.hasIdentifier {
			t.notifyRecordObserver(thread, record)
		}
		return record, err
	}
	return nil, fmt.Errorf("the type %s is only for annotations and can't be called", t)
}

// Get implements [starlark.Mapping].
func (t *Type) Get(key starlark.Value) (starlark.Value, bool, error) {
	if t.subscript == nil {
		return nil, false, fmt.Errorf("the type %s takes no subscript", t)
	}
	instantiated, err := t.subscript(key)
	if err != nil {
		return nil, false, fmt.Errorf("%s[...]: %w", t, err)
	}
	return instantiated, true, nil
}

// Binary implements [starlark.HasBinary].
func (t *Type) Binary(op syntax.Token, y starlark.Value, side starlark.Side) (starlark.Value, error) {
	if op != syntax.PIPE {
		return nil, nil
	}
	other, err := convertToType(y)
	if err != nil {
		return nil, fmt.Errorf("%s | ...: %w", t, err)
	}
	if side == starlark.Left {
		return NewUnionType(t, other), nil
	}
	return NewUnionType(other, t), nil
}
