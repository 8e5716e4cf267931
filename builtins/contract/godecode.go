package contract

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// ConvertToGo converts the validated value v to nil, bool, int64, *big.Int, float64, string, []any or map[string]any.
// A native value becomes its JSON string, and a [Handle] stays as it is.
func ConvertToGo(v starlark.Value) any { return convertToGo(v, false) }

func convertToGo(v starlark.Value, isNative bool) any {
	switch v := v.(type) {
	case starlark.Bool:
		return bool(v)
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return n
		}
		return v.BigInt()
	case starlark.Float:
		return float64(v)
	case starlark.String:
		return string(v)
	case *starlark.List:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = convertToGo(v.Index(i), isNative)
		}
		return items
	case *starlark.Dict:
		object := make(map[string]any, v.Len())
		for key, value := range IterateEntries(v) {
			object[string(key.(starlark.String))] = convertToGo(value, isNative)
		}
		return object
	case *Record:
		object := make(map[string]any, len(v.values))
		for i, value := range v.values {
			object[v.typ.fields[i].Name] = convertToGo(value, isNative)
		}
		return object
	case Handle:
		return v
	}
	if isNative {
		return unwrapNative(v)
	}
	if text, ok := formatNative(v); ok {
		return text
	}
	return nil
}

// DecodeValue stores the validated value v in the Go value that target points to, as [UnmarshalJSON] would store its JSON.
// A native value, a [Handle] and a record are preserved if the target's type can hold them.
func DecodeValue(v starlark.Value, target any) error { return goDecoder{}.decodeInto(v, target) }

// DecodeNative is like [DecodeValue], but never uses the JSON form of a native value: an interface gets a []byte, a
// [time.Time] or a [time.Duration], and a number is not a duration. It gives each [Callback] the owner.
func DecodeNative(v starlark.Value, target any, owner *Owner) error {
	return goDecoder{true, owner}.decodeInto(v, target)
}

type goDecoder struct {
	isNative bool
	owner    *Owner
}

func (d goDecoder) decodeInto(v starlark.Value, target any) error {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return &json.InvalidUnmarshalError{Type: reflect.TypeOf(target)}
	}
	return d.decodeValue(getGoShape(pointer.Type().Elem()), v, pointer.Elem())
}

func (d goDecoder) decodeValue(shape *goShape, v starlark.Value, target reflect.Value) error {
	switch shape.class {
	case starlarkClass:
		if value := reflect.ValueOf(v); value.Type().AssignableTo(target.Type()) {
			target.Set(value)
			return nil
		}
		if v != starlark.None {
			return fmt.Errorf("got %s, expected the Go type %s", v.Type(), target.Type())
		}
	case callbackClass:
		function, _ := v.(starlark.Callable)
		target.Set(reflect.ValueOf(Callback{function, d.owner}).Convert(target.Type()))
		return nil
	case pointerClass:
		if v != starlark.None {
			if target.IsNil() {
				target.Set(reflect.New(target.Type().Elem()))
			}
			return d.decodeValue(shape.element, v, target.Elem())
		}
	case sliceClass:
		if list, ok := v.(*starlark.List); ok {
			return d.decodeSlice(shape.element, list, target)
		}
	case mapClass, structClass:
		switch v.(type) {
		case *starlark.Dict, *Record:
			if shape.class == mapClass {
				return d.decodeMap(shape.element, v.(starlark.IterableMapping), target)
			}
			return d.decodeStruct(shape, v, target)
		}
	case anyClass:
		if v != starlark.None {
			target.Set(reflect.ValueOf(convertToGo(v, d.isNative)))
			return nil
		}
	default:
		if decodeScalar(shape.class, v, target) {
			return nil
		}
		if d.isNative && v != starlark.None && shape.class != jsonClass && (shape.class == durationClass || getNativeKind(v) != anyKind) {
			return decodeDurationString(shape.class, v, target)
		}
	}
	// encoding/json handles null, marshalers and the strings of native values, and reports each mismatch.
	return UnmarshalJSON(AppendValidatedJSON(nil, v), target.Addr().Interface())
}

// decodeScalar stores v in target and returns true, if v is a value of class that fits.
func decodeScalar(class goClass, v starlark.Value, target reflect.Value) bool {
	switch v := v.(type) {
	case starlark.String:
		if class == stringClass {
			target.SetString(string(v))
			return true
		}
	case starlark.Bool:
		if class == boolClass {
			target.SetBool(bool(v))
			return true
		}
	case starlark.Int:
		if n, ok := v.Int64(); ok && class == intClass && !target.OverflowInt(n) {
			target.SetInt(n)
			return true
		} else if ok && class == uintClass && n >= 0 && !target.OverflowUint(uint64(n)) {
			target.SetUint(uint64(n))
			return true
		} else if ok && class == floatClass {
			target.SetFloat(float64(n))
			return true
		}
	case starlark.Float:
		if class == floatClass {
			target.SetFloat(float64(v))
			return true
		}
	case starlark.Bytes:
		if class == bytesClass {
			target.SetBytes([]byte(v))
			return true
		}
	case startime.Time:
		if class == timeClass {
			target.Set(reflect.ValueOf(time.Time(v)))
			return true
		}
	case startime.Duration:
		if class == durationClass {
			target.SetInt(int64(v))
			return true
		}
	}
	return false
}

// decodeDurationString stores v in target if v is a string such as "90s" and class is durationClass, and otherwise
// returns an error.
func decodeDurationString(class goClass, v starlark.Value, target reflect.Value) error {
	text, _ := v.(starlark.String)
	duration, err := time.ParseDuration(string(text))
	if err != nil || class != durationClass {
		return fmt.Errorf("got %s, expected the Go type %s", describeValue(v), target.Type())
	}
	target.SetInt(int64(duration))
	return nil
}

func (d goDecoder) decodeSlice(element *goShape, list *starlark.List, target reflect.Value) error {
	target.Set(reflect.MakeSlice(target.Type(), list.Len(), list.Len()))
	for i := range list.Len() {
		if err := d.decodeValue(element, list.Index(i), target.Index(i)); err != nil {
			return fmt.Errorf("index %d: %w", i, err)
		}
	}
	return nil
}

func (d goDecoder) decodeMap(element *goShape, object starlark.IterableMapping, target reflect.Value) error {
	if target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	item := reflect.New(target.Type().Elem()).Elem()
	for key, value := range starlark.Entries(object) {
		item.SetZero()
		if err := d.decodeValue(element, value, item); err != nil {
			return fmt.Errorf("key %s: %w", describeValue(key), err)
		}
		target.SetMapIndex(reflect.ValueOf(string(key.(starlark.String))), item)
	}
	return nil
}

// decodeStruct stores the dict or record object in target. A key matches the field with that name, or else one
// whose name differs only in case. Other keys are ignored.
func (d goDecoder) decodeStruct(shape *goShape, object starlark.Value, target reflect.Value) error {
	matchCount := 0
	record, _ := object.(*Record)
	for i := range shape.fields {
		var value starlark.Value
		field := &shape.fields[i]
		if record != nil && i < len(record.values) && record.typ.fields[i].Name == field.name {
			value = record.values[i]
		} else if entry, found, _ := object.(starlark.Mapping).Get(field.key); found { // a string is always hashable
			value = entry
		} else {
			continue
		}
		matchCount++
		if err := d.decodeField(field, value, target); err != nil {
			return err
		}
	}
	if matchCount == len(shape.fields) || matchCount == countElements(object) {
		return nil
	}
	return d.decodeFoldedFields(shape, object.(starlark.IterableMapping), target)
}

// decodeFoldedFields stores the entries of object whose key matches a field that has no exact match, ignoring case.
func (d goDecoder) decodeFoldedFields(shape *goShape, object starlark.IterableMapping, target reflect.Value) error {
	for key, value := range starlark.Entries(object) {
		name := string(key.(starlark.String))
		i := slices.IndexFunc(shape.fields, func(field goField) bool { return strings.EqualFold(field.name, name) })
		if i < 0 || slices.ContainsFunc(shape.fields, func(field goField) bool { return field.name == name }) {
			continue
		}
		if _, hasExactMatch, _ := object.Get(shape.fields[i].key); hasExactMatch {
			continue
		}
		if err := d.decodeField(&shape.fields[i], value, target); err != nil {
			return err
		}
	}
	return nil
}

func (d goDecoder) decodeField(field *goField, v starlark.Value, target reflect.Value) error {
	if err := d.decodeValue(field.shape, v, field.getValue(target)); err != nil {
		return fmt.Errorf("field %s: %w", field.name, err)
	}
	return nil
}

// UnmarshalJSON is [json.Unmarshal], except that an interface value at any depth gets the
// types of [ConvertToGo]. So an integer stays exact, where json.Unmarshal rounds it to a float64.
func UnmarshalJSON(data []byte, target any) error {
	return jsonv2.Unmarshal(data, target, getUnmarshalOptions())
}

var getUnmarshalOptions = sync.OnceValue(func() jsonv2.Options {
	return jsonv2.JoinOptions(json.DefaultOptionsV1(), jsonv2.WithUnmarshalers(jsonv2.UnmarshalFromFunc(unmarshalInterface)))
})

func unmarshalInterface(decoder *jsontext.Decoder, target *any) error {
	data, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	v, err := decodeJSON(string(data), dialect.Limits{Nesting: math.MaxInt}) // decoder bounds the nesting
	*target = ConvertToGo(v)
	return err
}
