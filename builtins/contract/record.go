package contract

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// callStruct implements struct(**members).
func callStruct(call BuiltinCall) (starlark.Value, error) {
	if len(call.Args) > 0 {
		return nil, errors.New("struct: got a positional argument, expected keyword arguments, as in struct(find = find)")
	}
	var kwargs []starlark.Tuple
	if err := call.UnpackArgs(&kwargs); err != nil {
		return nil, err
	}
	fields, values := make([]Field, len(kwargs)), make([]starlark.Value, len(kwargs))
	for i, kv := range kwargs {
		fields[i], values[i] = Field{Name: string(kv[0].(starlark.String)), Type: Any}, kv[1]
	}
	rt := &recordType{name: "struct", fields: fields, indexByName: indexFields(fields), isStruct: true}
	if name, ok := rt.findDuplicateField(); ok {
		return nil, fmt.Errorf("struct: got member %s twice", name)
	}
	return &Record{typ: rt, values: values}, nil
}

// A Record is a value of a record type, a struct, or a record-like value from
// the host. Scripts read it as r.x, r["x"], r.get("x") and dict(r).
type Record struct {
	typ      *recordType
	values   []starlark.Value
	isFrozen bool
	// A validated record is frozen plain data that matches its type, so later validations need only
	// its size and depth.
	isValidated bool
	depth       int32
	size        int
}

var (
	_ starlark.HasAttrs        = (*Record)(nil)
	_ starlark.IterableMapping = (*Record)(nil)
	_ starlark.Comparable      = (*Record)(nil)
	_ dialect.Container        = (*Record)(nil)
)

// GetField returns the value of the field called name, or nil if r has no such field.
func (r *Record) GetField(name string) starlark.Value {
	if i := r.typ.findFieldIndex(name); i >= 0 {
		return r.values[i]
	}
	return nil
}

// Entries yields the names and values of the fields in order.
func (r *Record) Entries() iter.Seq2[starlark.Value, starlark.Value] {
	return func(yield func(k, v starlark.Value) bool) {
		for i, v := range r.values {
			if !yield(starlark.String(r.typ.fields[i].Name), v) {
				return
			}
		}
	}
}

// Elements implements [dialect.Container].
func (r *Record) Elements() iter.Seq[starlark.Value] { return slices.Values(r.values) }

// Attr implements [starlark.HasAttrs]. A field shadows a method of the same name.
func (r *Record) Attr(name string) (starlark.Value, error) {
	if v := r.GetField(name); v != nil {
		return v, nil
	}
	for _, method := range r.typ.methods {
		if method.Name == name {
			return method.BuildValue(name), nil
		}
	}
	if method := recordMethods.GetValue(r, "", name); method != nil {
		return method, nil
	}
	message := fmt.Sprintf("%s has no field %s", r.typ.name, name)
	if names := r.AttrNames(); len(names) > 0 {
		message += ", only " + strings.Join(names, ", ")
	}
	return nil, starlark.NoSuchAttrError(message)
}

// recordMethods holds the methods of every record.
var recordMethods = Attributes[*Record]{
	{
		Name: "get", Signature: dialect.DeclareSignature("(key: str, default = None)"), Call: (*Record).callGet,
		Doc: "Returns the value of the field `key`, or `default` if there is no such field.",
	},
	{Name: "keys", Signature: dialect.DeclareSignature("() -> list[str]"), Call: (*Record).callDictMethod, Doc: "Returns the names of the fields."},
	{Name: "values", Signature: dialect.DeclareSignature("() -> list"), Call: (*Record).callDictMethod, Doc: "Returns the values of the fields."},
	{Name: "items", Signature: dialect.DeclareSignature("() -> list[tuple]"), Call: (*Record).callDictMethod, Doc: "Returns a (name, value) pair for each field."},
}

func (r *Record) callGet(call BuiltinCall) (starlark.Value, error) {
	var (
		name         string
		defaultValue starlark.Value = starlark.None
	)
	err := call.UnpackArgs(&name, &defaultValue)
	if v := r.GetField(name); v != nil {
		return v, err
	}
	return defaultValue, err
}

// callDictMethod calls the method of dict(r) that has the name of the builtin, and no parameters.
func (r *Record) callDictMethod(call BuiltinCall) (starlark.Value, error) {
	method, err := r.convertToDict().Attr(call.Name)
	if err = cmp.Or(err, call.UnpackArgs()); err != nil {
		return nil, err
	}
	return method.(starlark.Callable).CallInternal(call.Thread, nil, nil)
}

func (r *Record) convertToDict() *starlark.Dict {
	d := starlark.NewDict(len(r.values))
	for k, v := range r.Entries() {
		mustSetKey(d, k, v)
	}
	return d
}

// AttrNames implements [starlark.HasAttrs].
func (r *Record) AttrNames() []string {
	names := r.typ.getFieldNames()
	for _, method := range r.typ.methods {
		names = append(names, method.Name)
	}
	return names
}

// Get implements [starlark.Mapping].
func (r *Record) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, ok := key.(starlark.String)
	if !ok {
		return nil, false, fmt.Errorf("%s is read by field name, not by %s", r.typ.name, key.Type())
	}
	v := r.GetField(string(name))
	return v, v != nil, nil
}

// Iterate implements [starlark.Iterable]; like a dict, a record yields its keys.
func (r *Record) Iterate() starlark.Iterator { return r.convertToDict().Iterate() }

// Items implements [starlark.IterableMapping].
func (r *Record) Items() []starlark.Tuple { return r.convertToDict().Items() }

// CompareSameType implements [starlark.Comparable].
func (r *Record) CompareSameType(op syntax.Token, y starlark.Value, depth int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("%s values have no order; sort them with key = lambda r: r.FIELD", r.typ.name)
	}
	other, ok := y.(*Record)
	equal := ok && len(r.values) == len(other.values)
	for i := 0; equal && i < len(r.values); i++ {
		v := other.GetField(r.typ.fields[i].Name)
		if v == nil {
			return op == syntax.NEQ, nil
		}
		var err error
		if equal, err = starlark.EqualDepth(r.values[i], v, depth-1); err != nil {
			return false, err
		}
	}
	return equal == (op == syntax.EQL), nil
}

// String formats r as a call of its constructor.
func (r *Record) String() string {
	// Starlark's formatter cannot detect a cycle that passes through a record.
	if !r.isValidated && dialect.CheckSize(r, dialect.Limits{}.ApplyDefaults()) != nil {
		return r.typ.name + "(...)"
	}
	parts := make([]string, len(r.values))
	for i, v := range r.values {
		parts[i] = r.typ.fields[i].Name + " = " + v.String()
	}
	return r.typ.name + "(" + strings.Join(parts, ", ") + ")"
}

// Type implements [starlark.Value].
func (r *Record) Type() string { return r.typ.name }

// Freeze implements [starlark.Value].
func (r *Record) Freeze() {
	if !r.isFrozen {
		r.isFrozen = true
		starlark.Tuple(r.values).Freeze()
	}
}

// Truth implements [starlark.Value].
func (r *Record) Truth() starlark.Bool {
	if r.typ.truthField == "" {
		return true
	}
	return r.GetField(r.typ.truthField).Truth()
}

// Hash implements [starlark.Value]. The hash is independent of the field order.
func (r *Record) Hash() (uint32, error) {
	var sum uint32
	for _, v := range r.values {
		h, err := v.Hash()
		if err != nil {
			return 0, err
		}
		sum += h * (h | 1)
	}
	return sum, nil
}
