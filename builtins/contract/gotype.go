package contract

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// NewFromGoTypes returns the contract of a Go function that takes the struct inputType and returns outputType,
// following the rules of encoding/json. Its parameters are the fields of inputType.
//
// A field is optional if it is a pointer, is omitempty or omitzero, or has a default. The jsonschema
// tag is its description, and the enum tag lists its allowed strings, separated by commas. The tags
// default, ge, le, gt, lt, min_length, max_length, pattern and identifier correspond to the parameters
// of Field.
//
// If isNative is true, the function is only called by scripts. It then has the native types instead of their
// JSON forms, and can take a [Callback] or any [starlark.Value].
func NewFromGoTypes(inputType, outputType reflect.Type, isNative bool) (*Contract, error) {
	if inputType.Kind() != reflect.Struct {
		return nil, fmt.Errorf("input type is %s, expected a struct with a field for each parameter", inputType)
	}
	g := goTypeStack{isNative: isNative}
	fields, err := g.convertFields(inputType)
	if err != nil {
		return nil, err
	}
	c := &Contract{TakesDict: true}
	for i, value := range NewRecordType("", "", fields...).record.defaults {
		c.Params = append(c.Params, Param{Name: fields[i].Name, Type: fields[i].Type, Default: value, ShowDefault: true})
	}
	c.Result, err = g.convertType(outputType)
	return c, err
}

// goTypeStack holds the types that are being converted, outermost first.
type goTypeStack struct {
	types    []enclosingType
	isNative bool
}

func (g goTypeStack) pushType(enclosing enclosingType) goTypeStack {
	g.types = append(g.types, enclosing)
	return g
}

type enclosingType struct {
	goType reflect.Type
	record *recordType // of a struct, filled in once its fields are converted; else nil
}

// convertStruct returns the record type of the struct t, which its own fields may refer to.
func (g goTypeStack) convertStruct(t reflect.Type) (*Type, error) {
	if i := slices.IndexFunc(g.types, func(e enclosingType) bool { return e.goType == t }); i >= 0 {
		return &Type{kind: recordKind, record: g.types[i].record, isRecursive: true}, nil
	}
	record := &recordType{name: cmp.Or(t.Name(), "object")}
	fields, err := g.pushType(enclosingType{t, record}).convertFields(t)
	if err != nil {
		return nil, err
	}
	*record = *NewRecordType(record.name, "", fields...).record
	return &Type{kind: recordKind, record: record}, nil
}

// isContainerCycle reports whether t is a slice or map that contains itself with no struct in between.
func (g goTypeStack) isContainerCycle(t reflect.Type) bool {
	for _, enclosing := range slices.Backward(g.types) {
		if enclosing.record != nil || enclosing.goType == t {
			return enclosing.record == nil
		}
	}
	return false
}

// convertSpecialType returns the type for a native type, a callback or a [starlark.Value], and nil for any other t.
func (g goTypeStack) convertSpecialType(t reflect.Type) (*Type, error) {
	switch class := classifyGoType(t); {
	case class == callbackClass && !g.isNative:
		return nil, fmt.Errorf("%s can only be a parameter of a module's function or of an object's method", t)
	case class == callbackClass:
		return &Type{kind: goKind, goType: reflect.TypeFor[starlark.Callable]()}, nil
	case class == starlarkClass && t.Kind() == reflect.Pointer && (g.isNative || t.Implements(reflect.TypeFor[Handle]())):
		return NewUnionType(&Type{kind: goKind, goType: t}, None), nil
	case class == starlarkClass && (g.isNative || t.Implements(reflect.TypeFor[Handle]())):
		return &Type{kind: goKind, goType: t}, nil
	case class == bytesClass && g.isNative:
		return &Type{kind: bytesKind, isNilable: true}, nil
	case class == bytesClass:
		return &Type{kind: stringKind, isNilable: true, nativeKind: bytesKind}, nil
	case class == timeClass && g.isNative:
		return Time, nil
	case class == timeClass:
		return &Type{kind: stringKind, nativeKind: timeKind}, nil
	case class == durationClass && g.isNative:
		return Duration, nil
	case class == durationClass:
		return &Type{kind: intKind, nativeKind: durationKind}, nil
	}
	return nil, nil
}

func (g goTypeStack) convertType(t reflect.Type) (*Type, error) {
	if special, err := g.convertSpecialType(t); special != nil || err != nil {
		return special, err
	}
	switch k := t.Kind(); {
	case t == reflect.TypeFor[big.Int]():
		return Int, nil
	case t == reflect.TypeFor[json.Number]():
		return Number, nil
	case k == reflect.Pointer:
		elem, err := g.convertType(t.Elem())
		if err != nil {
			return nil, err
		}
		return NewUnionType(elem, None), nil
	case implementsInterface[encoding.TextMarshaler](t), k == reflect.String:
		return String, nil
	case implementsInterface[json.Marshaler](t), k == reflect.Interface, g.isContainerCycle(t):
		return Any, nil
	case k == reflect.Bool:
		return Bool, nil
	case k >= reflect.Int && k <= reflect.Int64:
		return Int, nil
	case k >= reflect.Uint && k <= reflect.Uint64:
		return Int.WithRules(Rules{GE: starlark.MakeInt(0)}), nil
	case k == reflect.Float32 || k == reflect.Float64:
		return Float, nil
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &Type{kind: stringKind, isNilable: true}, nil // encoding/json encodes []byte as base64
	case k == reflect.Slice || k == reflect.Array || k == reflect.Map:
		elem, err := g.pushType(enclosingType{goType: t}).convertType(t.Elem())
		if k == reflect.Map {
			return &Type{kind: dictKind, elementType: elem, isNilable: true}, err
		}
		return &Type{kind: listKind, elementType: elem, isNilable: true}, err
	case k == reflect.Struct:
		return g.convertStruct(t)
	}
	return nil, fmt.Errorf("%s is not plain data", t)
}

func (g goTypeStack) convertFields(t reflect.Type) (fields []Field, _ error) {
	for _, f := range listGoFields(t) {
		fieldType, err := g.convertFieldType(f.StructField, f.options)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		fields = append(fields, Field{Name: f.name, Type: fieldType})
	}
	return fields, nil
}

func (g goTypeStack) convertFieldType(f reflect.StructField, options []string) (*Type, error) {
	limits := dialect.Limits{}.ApplyDefaults()
	t, err := g.convertType(f.Type)
	if err != nil {
		return nil, err
	}
	if slices.Contains(options, "string") {
		t = String
	}
	if choices, ok := f.Tag.Lookup("enum"); ok {
		if t = NewLiteralType(strings.Split(choices, ",")...); f.Type.Kind() == reflect.Pointer {
			t = NewUnionType(t, None)
		}
	}
	kwargs := []starlark.Tuple{{starlark.String("description"), starlark.String(f.Tag.Get("jsonschema"))}}
	for _, key := range []string{"default", "ge", "le", "gt", "lt", "min_length", "max_length", "pattern", "identifier"} {
		text, ok := f.Tag.Lookup(key)
		if !ok {
			continue
		}
		value, err := ParseJSON(text, limits)
		if err != nil || key == "pattern" || key == "default" && t.includesKind(stringKind) {
			value = starlark.String(text)
		}
		kwargs = append(kwargs, starlark.Tuple{starlark.String(key), value})
	}
	rules, err := callField(BuiltinCall{Name: "struct tags", Signature: fieldSignature, Kwargs: kwargs})
	if err == nil {
		t, err = evalAnnotated(starlark.Tuple{t, rules})
	}
	switch {
	case err != nil:
		return nil, err
	case t.rules.Default != nil:
		value, err := t.validateAndFreeze("default value", t.rules.Default, limits)
		return t.WithRules(Rules{Default: value}), err
	case slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero"):
		// The default is the zero value, or None if the field's rules reject the zero value.
		encoder := goEncoder{limits: limits, isNative: g.isNative}
		if zero, err := encoder.encodeAny(reflect.Zero(f.Type).Interface(), 0); err == nil {
			if zero, err = t.validateAndFreeze("", zero, limits); err == nil {
				return t.WithRules(Rules{Default: zero}), nil
			}
		}
		return NewUnionType(t, None), nil
	}
	return t, nil
}

// newEmptyValue returns the equivalent of Go's nil for a type converted from a slice or a map.
func (t *Type) newEmptyValue() starlark.Value {
	switch t.kind {
	case listKind:
		return new(starlark.List)
	case dictKind:
		return new(starlark.Dict)
	case bytesKind:
		return starlark.Bytes("")
	}
	return starlark.String("")
}
