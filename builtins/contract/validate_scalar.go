package contract

import (
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// This file accepts the most common values, scalars and records of scalars, without the state of a validator.
// Any other value, valid or not, is left to the validator.

// measureExactScalar returns the size of v if it is a string, a bool or a small int that t accepts unchanged, and
// otherwise 0.
func (t *Type) measureExactScalar(v starlark.Value) int {
	valueKind, size := boolKind, scalarSize
	switch x := v.(type) {
	case starlark.Bool:
	case starlark.String:
		valueKind, size = stringKind, size+len(x)
	case starlark.Int:
		if _, isInt64 := x.Int64(); !isInt64 {
			return 0
		}
		valueKind = intKind
	default:
		return 0
	}
	if t.kind != valueKind && t.kind != anyKind || t.rules.hasConstraints() {
		return 0
	}
	return size
}

// newScalarRecord returns a record that holds values, or nil unless each is an exact scalar of its field.
// The record shares the values, so its size is only checked where the record is used.
func (rt *recordType) newScalarRecord(values starlark.Tuple) *Record {
	if len(values) != len(rt.fields) || len(values) == 0 {
		return nil
	}
	size := 0
	for i, v := range values {
		valueSize := rt.fields[i].Type.measureExactScalar(v)
		if size += valueSize + len(rt.fields[i].Name); valueSize == 0 {
			return nil
		}
	}
	return &Record{typ: rt, values: values, isFrozen: true, isValidated: true, depth: 1, size: size}
}

// measureExactValue is like measureExactScalar, but also accepts a validated record within limits.
func (t *Type) measureExactValue(v starlark.Value, limits *dialect.Limits) (size int) {
	if r, ok := v.(*Record); !ok {
		size = t.measureExactScalar(v)
	} else if r.isValidated && (t.record == r.typ || t.kind == anyKind) && int(r.depth) <= limits.Nesting && !t.rules.hasConstraints() {
		size = scalarSize + r.size
	}
	if size > limits.Value {
		return 0
	}
	return size
}
