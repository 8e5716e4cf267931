package contract

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// ConvertFromGo converts any Go value that encoding/json can encode to the Starlark value of that JSON. Map keys are
// sorted; a [json.RawMessage] and a struct keep their key order. A [starlark.Value] stays as it is.
func ConvertFromGo(v any, limits dialect.Limits) (starlark.Value, error) {
	encoder := goEncoder{limits: limits}
	return encoder.encodeAny(v, 0)
}

// ConvertNativeFromGo is like [ConvertFromGo], but converts a []byte, a [time.Time] and a [time.Duration] to
// native values, and a nil slice or map to an empty one.
func ConvertNativeFromGo(v any, limits dialect.Limits) (starlark.Value, error) {
	encoder := goEncoder{limits: limits, isNative: true}
	return encoder.encodeAny(v, 0)
}

type goEncoder struct {
	limits   dialect.Limits
	isNative bool
}

func (e *goEncoder) encodeAny(v any, depth int) (starlark.Value, error) {
	if depth > e.limits.Nesting {
		return nil, newLimitError(depth, e.limits)
	}
	switch v := v.(type) {
	case nil:
		return starlark.None, nil
	case string:
		return starlark.String(v), nil
	case int:
		return starlark.MakeInt(v), nil
	case []string:
		return NewStringList(v), nil
	case []any, []map[string]any: // as for []string, nil is empty
		return e.encodeSlice(getGoShape(reflect.TypeOf(v)).element, reflect.ValueOf(v), depth)
	case map[string]any:
		return e.encodeObject(v, depth)
	case json.RawMessage:
		if v != nil {
			return ParseJSON(string(v), e.limits)
		}
	}
	return e.encodeValue(getGoShape(reflect.TypeOf(v)), reflect.ValueOf(v), depth)
}

func (e *goEncoder) encodeValue(shape *goShape, v reflect.Value, depth int) (starlark.Value, error) {
	if depth > e.limits.Nesting {
		return nil, newLimitError(depth, e.limits)
	}
	if k := v.Kind(); (k == reflect.Pointer || k == reflect.Interface) && v.IsNil() {
		return starlark.None, nil
	}
	switch shape.class {
	case boolClass:
		return starlark.Bool(v.Bool()), nil
	case intClass:
		return starlark.MakeInt64(v.Int()), nil
	case uintClass:
		return starlark.MakeUint64(v.Uint()), nil
	case floatClass:
		return starlark.Float(v.Float()), nil
	case stringClass:
		return starlark.String(v.String()), nil
	case starlarkClass:
		return v.Interface().(starlark.Value), nil
	case anyClass:
		return e.encodeAny(v.Interface(), depth)
	case pointerClass:
		if k := v.Elem().Kind(); k == reflect.Pointer || k == reflect.Interface { // a cycle of pointers has no container that counts
			depth++
		}
		return e.encodeValue(shape.element, v.Elem(), depth)
	case sliceClass, mapClass:
		if v.IsNil() && !e.isNative {
			return starlark.None, nil
		}
		if shape.class == mapClass {
			return e.encodeObject(copyToObject(v), depth)
		}
		return e.encodeSlice(shape.element, v, depth)
	case structClass:
		dict := starlark.NewDict(len(shape.fields))
		return dict, e.encodeFields(shape, v, depth, func(field *goField, value starlark.Value) { mustSetKey(dict, field.key, value) })
	case callbackClass:
		return nil, fmt.Errorf("a %s cannot be passed back to a script", v.Type())
	case bytesClass, timeClass, durationClass:
		if e.isNative {
			return encodeNative(shape.class, v), nil
		}
	case jsonClass:
	}
	if v.CanAddr() { // a marshaler may have a pointer receiver
		v = v.Addr()
	}
	data, err := json.Marshal(v.Interface())
	if err != nil {
		return nil, err
	}
	return ParseJSON(string(data), e.limits)
}

func encodeNative(class goClass, v reflect.Value) starlark.Value {
	if class == bytesClass {
		return starlark.Bytes(v.Bytes())
	}
	if instant, ok := reflect.TypeAssert[time.Time](v); ok {
		return startime.Time(instant)
	}
	return startime.Duration(v.Int())
}

func (e *goEncoder) encodeSlice(element *goShape, v reflect.Value, depth int) (_ starlark.Value, err error) {
	items := make([]starlark.Value, v.Len())
	for i := range items {
		if items[i], err = e.encodeValue(element, v.Index(i), depth+1); err != nil {
			return nil, err
		}
	}
	return starlark.NewList(items), nil
}

// copyToObject returns the entries of v, a map with string keys.
func copyToObject(v reflect.Value) map[string]any {
	object := make(map[string]any, v.Len())
	for iterator := v.MapRange(); iterator.Next(); {
		object[iterator.Key().String()] = iterator.Value().Interface()
	}
	return object
}

func (e *goEncoder) encodeObject(object map[string]any, depth int) (starlark.Value, error) {
	dict := starlark.NewDict(len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		value, err := e.encodeAny(object[key], depth+1)
		if err != nil {
			return nil, err
		}
		mustSetKey(dict, starlark.String(key), value)
	}
	return dict, nil
}

// encodeFields calls visit with each field of the struct v that is not omitted.
func (e *goEncoder) encodeFields(shape *goShape, v reflect.Value, depth int, visit func(*goField, starlark.Value)) error {
	for i := range shape.fields {
		field := &shape.fields[i]
		fieldValue := field.getValue(v)
		if (field.omitsZero || field.omitsEmpty) && field.isOmitted(fieldValue) {
			continue
		}
		value, err := e.encodeValue(field.shape, fieldValue, depth+1)
		if err != nil {
			return err
		}
		visit(field, value)
	}
	return nil
}

// iterateGoFields yields the fields of a struct, or of a pointer to one. It yields nothing if input is of another
// type, or is a struct that only encoding/json can convert.
func iterateGoFields(input any) iter.Seq2[*goField, reflect.Value] {
	return func(yield func(*goField, reflect.Value) bool) {
		v := reflect.Indirect(reflect.ValueOf(input))
		if !v.IsValid() {
			return
		}
		shape := getGoShape(v.Type())
		for i := range shape.fields {
			if shape.class != structClass || !yield(&shape.fields[i], shape.fields[i].getValue(v)) {
				return
			}
		}
	}
}

// SplitGoStruct returns the fields of a struct, or of a pointer to one, by their JSON names. It returns false if input
// is of another type, has no fields, or is a struct that only encoding/json can convert.
func SplitGoStruct(input any) (values map[string]any, ok bool) {
	values = map[string]any{}
	for field, value := range iterateGoFields(input) {
		if ok = true; !field.isOmitted(value) {
			values[field.name] = value.Interface()
		}
	}
	return values, ok
}

// NewStringList returns a new Starlark list of values.
func NewStringList[S ~string](values []S) *starlark.List {
	items := make([]starlark.Value, len(values))
	for i, value := range values {
		items[i] = starlark.String(value)
	}
	return starlark.NewList(items)
}
