package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Field is one field of a record type.
type Field struct {
	Name string
	Type *Type
	// Doc replaces the description of Type in the reference. Schemas do not include it.
	Doc string
}

type recordType struct {
	name, doc     string
	declaredName  string // see [Type.WithDeclaredName]
	fields        []Field
	indexByName   map[string]int   // nil unless there are many fields
	defaults      []starlark.Value // indexed like fields; nil for a required field
	methods       []Member
	truthField    string // the field that determines a record's truth value, if any
	isStruct      bool
	ignoresCase   bool
	hasIdentifier bool // at least one field can contain an identifier
}

// NewRecordType returns a record type whose constructor validates fields. A field's default comes from
// its rules, or is None if its type accepts None.
func NewRecordType(name, doc string, fields ...Field) *Type {
	rt := &recordType{name: name, doc: doc, fields: fields, indexByName: indexFields(fields), defaults: make([]starlark.Value, len(fields))}
	for i, f := range fields {
		rt.hasIdentifier = rt.hasIdentifier || f.Type.hasIdentifier()
		if rt.defaults[i] = f.Type.rules.Default; rt.defaults[i] == nil && f.Type.includesKind(noneKind) {
			rt.defaults[i] = starlark.None
		}
	}
	return &Type{kind: recordKind, record: rt}
}

// NewObjectType returns a record type with untyped fields, for values that the host passes to scripts.
// Create its values with [Type.NewRecord].
func NewObjectType(name string, fieldNames ...string) *Type {
	fields := make([]Field, len(fieldNames))
	for i, fieldName := range fieldNames {
		fields[i] = Field{Name: fieldName, Type: Any}
	}
	return NewRecordType(name, "", fields...)
}

// WithMethods returns a distinct record type that has the fields of t, and methods.
func (t *Type) WithMethods(methods []Member) *Type {
	extended := *t.record
	extended.methods = methods
	return &Type{kind: recordKind, record: &extended}
}

// WithDeclaredName sets the name of the record type t in signatures, such as "vis.Page". The default is its own name.
func (t *Type) WithDeclaredName(name string) *Type {
	t.record.declaredName = name
	return t
}

// WithCaseInsensitiveFields makes field lookup on the record type t case-insensitive. Its field names must be lowercase.
func (t *Type) WithCaseInsensitiveFields() *Type {
	t.record.ignoresCase = true
	return t
}

// WithConstructor returns a copy of t that calls fn instead of the default constructor. signature is that of fn,
// and is required if t is a record type.
func (t *Type) WithConstructor(fn starlark.Callable, signature *dialect.BuiltinSignature) *Type {
	custom := *t
	custom.convert, custom.convertSignature = fn, signature
	return &custom
}

// NewRecord returns a record of type t from values, one for each field in order. It neither validates nor copies them.
func (t *Type) NewRecord(values ...starlark.Value) *Record {
	if len(values) != len(t.record.fields) {
		panic(fmt.Sprintf("%s: got %d values, expected %d", t, len(values), len(t.record.fields)))
	}
	return &Record{typ: t.record, values: values}
}

// AsRecord returns v if it is a value of the record type t, else nil.
func (t *Type) AsRecord(v starlark.Value) *Record {
	if r, ok := v.(*Record); ok && r.typ == t.record {
		return r
	}
	return nil
}

// indexFields maps each field name to its first index. It returns nil if there are so few fields that
// a linear search is faster.
func indexFields(fields []Field) map[string]int {
	const maxLinearSearchLength = 32
	if len(fields) <= maxLinearSearchLength {
		return nil
	}
	indexByName := make(map[string]int, len(fields))
	for i, f := range slices.Backward(fields) {
		indexByName[f.Name] = i
	}
	return indexByName
}

// findFieldIndex returns the index of the first field called name, or -1.
func (rt *recordType) findFieldIndex(name string) int {
	if rt.ignoresCase {
		name = strings.ToLower(name)
	}
	if rt.indexByName != nil {
		if i, ok := rt.indexByName[name]; ok {
			return i
		}
		return -1
	}
	for i := range rt.fields {
		if rt.fields[i].Name == name {
			return i
		}
	}
	return -1
}

func (rt *recordType) getFieldNames() []string {
	names := make([]string, len(rt.fields))
	for i, f := range rt.fields {
		names[i] = f.Name
	}
	return names
}

func (rt *recordType) constructRecord(args starlark.Tuple, kwargs []starlark.Tuple, thread *starlark.Thread) (starlark.Value, error) {
	if len(args) > len(rt.fields) {
		return nil, fmt.Errorf("%s: got %d values, expected at most %d: %s", rt.name, len(args), len(rt.fields), strings.Join(rt.getFieldNames(), ", "))
	}
	if len(kwargs) == 0 {
		if r := rt.newScalarRecord(args); r != nil { // shares args, which is immutable
			return r, nil
		}
	}
	c := validator{limits: GetLimits(thread)}
	values := make([]starlark.Value, len(rt.fields))
	copy(values, args)
	for _, kv := range kwargs {
		c.setField(rt, values, string(kv[0].(starlark.String)), kv[1])
	}
	if r := rt.newScalarRecord(values); r != nil && c.countErrors() == 0 {
		return r, nil
	}
	r := c.buildRecord(rt, values, 0)
	if err := c.getError(); err != nil {
		return nil, fmt.Errorf("%s: %w", rt.name, err)
	}
	return r, nil
}

// callRecord implements record(name, doc, **fields).
func callRecord(call BuiltinCall) (starlark.Value, error) {
	if len(call.Args) == 0 {
		return nil, errors.New(`record: missing name; expected it as the first positional argument: record("Point", x = int, y = int)`)
	}
	var (
		name, doc string
		kwargs    []starlark.Tuple
	)
	if err := call.UnpackArgs(&name, &doc, &kwargs); err != nil {
		return nil, err
	}
	fields := make([]Field, len(kwargs))
	for i, kv := range kwargs {
		field := string(kv[0].(starlark.String))
		t, err := convertToType(kv[1])
		if err == nil && t.rules.Default != nil {
			var converted starlark.Value
			converted, err = t.validateAndFreeze("default value", t.rules.Default, call.GetLimits())
			t = t.WithRules(Rules{Default: converted})
		}
		if err != nil {
			return nil, fmt.Errorf("record %s: field %s: %w", name, field, err)
		}
		fields[i] = Field{Name: field, Type: t}
	}
	t := NewRecordType(name, doc, fields...)
	if field, ok := t.record.findDuplicateField(); ok {
		return nil, fmt.Errorf("record %s: got field %s twice", name, field)
	}
	return t, nil
}

// findDuplicateField returns a field name that occurs twice, which is possible after a call with **kwargs.
func (rt *recordType) findDuplicateField() (name string, ok bool) {
	for i, f := range rt.fields {
		if rt.findFieldIndex(f.Name) != i {
			return f.Name, true
		}
	}
	return "", false
}
