package contract

import (
	"cmp"
	"encoding"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
)

// A goClass selects how values of a Go type are converted.
type goClass uint8

const (
	// jsonClass converts through encoding/json. It covers marshalers and the rarely used rules of that package.
	jsonClass goClass = iota
	boolClass
	intClass
	uintClass
	floatClass
	stringClass
	bytesClass
	timeClass
	durationClass
	sliceClass
	mapClass
	pointerClass
	structClass
	anyClass
	starlarkClass // implements starlark.Value
	callbackClass
)

// A goShape is the result of analyzing a Go type once, so that a conversion reads no struct tags.
type goShape struct {
	goType  reflect.Type
	class   goClass
	element *goShape // of a slice, a map or a pointer
	fields  []goField
}

// A goField is a struct field that encoding/json would encode.
type goField struct {
	reflect.StructField
	name    string
	key     starlark.Value // name
	options []string       // of the json tag
	shape   *goShape

	omitsEmpty, omitsZero bool
}

var (
	goShapes sync.Map // *goShape by reflect.Type
	// recentGoShapes is a direct-mapped cache in front of goShapes, indexed by the address of the type.
	recentGoShapes [61]atomic.Pointer[goShape]
)

func getGoShape(t reflect.Type) *goShape {
	slot := &recentGoShapes[reflect.ValueOf(t).Pointer()%uintptr(len(recentGoShapes))]
	if shape := slot.Load(); shape != nil && shape.goType == t {
		return shape
	}
	shape, ok := goShapes.Load(t)
	if !ok {
		shape = analyzeGoType(t, map[reflect.Type]*goShape{})
		goShapes.Store(t, shape)
	}
	slot.Store(shape.(*goShape))
	return shape.(*goShape)
}

// analyzeGoType returns the shape of t. visited holds the shapes created so far, which a recursive type refers to.
func analyzeGoType(t reflect.Type, visited map[reflect.Type]*goShape) *goShape {
	if shape := visited[t]; shape != nil {
		return shape
	}
	shape := &goShape{goType: t, class: classifyGoType(t)}
	visited[t] = shape
	switch shape.class {
	case sliceClass, mapClass, pointerClass:
		shape.element = analyzeGoType(t.Elem(), visited)
	case structClass:
		shape.fields = listGoFields(t)
		for i := range shape.fields {
			if shape.fields[i].shape = analyzeGoType(shape.fields[i].Type, visited); shape.fields[i].needsJSON(t, shape.fields[:i]) {
				shape.class = jsonClass
			}
		}
	default:
	}
	return shape
}

func implementsInterface[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func classifyGoType(t reflect.Type) goClass {
	switch k := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return timeClass
	case t == reflect.TypeFor[time.Duration]():
		return durationClass
	case t.Implements(reflect.TypeFor[starlark.Value]()):
		return starlarkClass
	case k == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[Callback]()):
		return callbackClass
	case t == reflect.TypeFor[json.Number](), implementsInterface[json.Marshaler](t), implementsInterface[json.Unmarshaler](t),
		implementsInterface[jsonv2.MarshalerTo](t), implementsInterface[jsonv2.UnmarshalerFrom](t),
		implementsInterface[encoding.TextMarshaler](t), implementsInterface[encoding.TextUnmarshaler](t):
		return jsonClass
	case k == reflect.Bool:
		return boolClass
	case k >= reflect.Int && k <= reflect.Int64:
		return intClass
	case k >= reflect.Uint && k <= reflect.Uint64:
		return uintClass
	case k == reflect.Float64:
		return floatClass
	case k == reflect.String:
		return stringClass
	case k == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return bytesClass
	case k == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return sliceClass
	case k == reflect.Map && t.Key() == reflect.TypeFor[string]():
		return mapClass
	case k == reflect.Pointer:
		return pointerClass
	case k == reflect.Struct:
		return structClass
	case k == reflect.Interface && t.NumMethod() == 0:
		return anyClass
	}
	return jsonClass
}

// listGoFields returns the fields of the struct t, including the promoted ones, without their shapes.
func listGoFields(t reflect.Type) (fields []goField) {
	var namedEmbeddedIndexes [][]int // indexes of embedded structs with a JSON name, whose fields are not promoted
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if slices.ContainsFunc(namedEmbeddedIndexes, func(outer []int) bool { return len(f.Index) > len(outer) && slices.Equal(f.Index[:len(outer)], outer) }) {
			continue
		}
		if f.Anonymous && name != "" {
			namedEmbeddedIndexes = append(namedEmbeddedIndexes, f.Index)
		}
		promotesFields := f.Anonymous && name == "" && (f.Type.Kind() == reflect.Struct || f.Type.Kind() == reflect.Pointer)
		if promotesFields || !f.IsExported() || f.Tag.Get("json") == "-" {
			continue
		}
		field := goField{StructField: f, name: cmp.Or(name, f.Name), options: strings.Split(options, ",")}
		field.key = starlark.String(field.name)
		field.omitsEmpty, field.omitsZero = slices.Contains(field.options, "omitempty"), slices.Contains(field.options, "omitzero")
		fields = append(fields, field)
	}
	return fields
}

// needsJSON reports whether f, a field of the struct owner after previousFields, depends on a rule of encoding/json
// that the direct conversion lacks: the string option, a conflict of names, or promotion through a pointer.
func (f *goField) needsJSON(owner reflect.Type, previousFields []goField) bool {
	for depth := 1; depth < len(f.Index); depth++ {
		if owner.FieldByIndex(f.Index[:depth]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return slices.Contains(f.options, "string") || slices.ContainsFunc(previousFields, func(other goField) bool { return other.name == f.name })
}

// getValue returns the field of the struct v.
func (f *goField) getValue(v reflect.Value) reflect.Value {
	for _, index := range f.Index { // needsJSON excludes promotion through a pointer
		v = v.Field(index)
	}
	return v
}

// isOmitted reports whether the options omitempty and omitzero leave out the field's value v.
func (f *goField) isOmitted(v reflect.Value) bool {
	if f.omitsZero {
		if v.IsZero() {
			return true
		}
		if checker, ok := reflect.TypeAssert[interface{ IsZero() bool }](v); ok && checker.IsZero() {
			return true
		}
	}
	if !f.omitsEmpty || v.Kind() == reflect.Struct {
		return false
	}
	if k := v.Kind(); k == reflect.Slice || k == reflect.Map || k == reflect.Array {
		return v.Len() == 0
	}
	return v.IsZero()
}
