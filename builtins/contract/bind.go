package contract

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Binder collects the arguments of one call. It takes ownership of the values passed to it, which
// the called function may mutate.
type Binder struct {
	args            Arguments
	validator       validator
	positionalCount int
	ignoresUnknown  bool
	ignoredNames    []string
}

// Arguments holds the validated arguments of one call, with defaults applied.
type Arguments struct {
	contract    *Contract
	values      starlark.Tuple // indexed like Contract.Params
	extraKwargs []starlark.Tuple
}

// NewBinder returns a Binder for one call of the function that c describes.
func (c *Contract) NewBinder(limits dialect.Limits) Binder {
	return Binder{
		args:      Arguments{contract: c, values: make(starlark.Tuple, len(c.Params))},
		validator: validator{limits: limits, decodesStrings: true, decodesBase64: true, omitsNull: true, expandsShared: true},
	}
}

// RequireUTF8 makes a string that is not valid UTF-8 an error. A Go function gets
// its arguments through JSON, which would replace the invalid bytes with U+FFFD.
func (b *Binder) RequireUTF8() { b.validator.requiresUTF8 = true }

// RequireExactTypes makes a string an error for a parameter that rejects strings, even if it is the JSON of a valid value.
func (b *Binder) RequireExactTypes() { b.validator.decodesStrings = false }

// AllowNative lets a parameter of any type accept native values and handles.
func (b *Binder) AllowNative() { b.validator.allowsNative = true }

// IgnoreUnknown drops each keyword argument that matches no parameter, instead of rejecting it.
func (b *Binder) IgnoreUnknown() { b.ignoresUnknown = true }

// AddGoArguments adds the fields of a Go struct, or the entries of a Go map, as keyword arguments. They are
// converted as by [ConvertNativeFromGo]. input may also be a pointer, or nil for no arguments. mapValue is applied
// to each argument.
func (b *Binder) AddGoArguments(input any, mapValue func(starlark.Value) starlark.Value) error {
	b.validator.allowsNative, b.validator.decodesBase64 = true, false
	encoder := goEncoder{limits: b.validator.limits, isNative: true}
	if v := reflect.Indirect(reflect.ValueOf(input)); v.IsValid() {
		if shape := getGoShape(v.Type()); shape.class == structClass {
			return encoder.encodeFields(shape, v, 0, func(field *goField, value starlark.Value) { b.AddKeyword(field.name, mapValue(value)) })
		}
	}
	converted, err := encoder.encodeAny(input, 0)
	if err != nil || converted == starlark.None {
		return err
	}
	dict, ok := converted.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %T, expected a struct or a map with a field for each parameter", input)
	}
	for key, value := range IterateEntries(dict) {
		b.AddKeyword(FormatValue(key), mapValue(value))
	}
	return nil
}

// AddOmittedFields passes each field of the Go struct input that omitempty or omitzero omits, if it is the only value
// for a required parameter. So a call does not fail just because a field is false or 0.
func (b *Binder) AddOmittedFields(input any) (err error) {
	params := b.args.contract.Params
	for i := 0; i < len(params) && err == nil; i++ {
		if b.args.values[i] != nil || !params[i].IsRequired() {
			continue
		}
		for field, value := range iterateGoFields(input) {
			if field.name == params[i].Name && field.isOmitted(value) {
				b.args.values[i], err = ConvertNativeFromGo(value.Interface(), b.validator.limits)
			}
		}
	}
	return err
}

// AddCallArguments adds the arguments of a call from a script. They are copied, because the script retains
// references to them.
func (b *Binder) AddCallArguments(args starlark.Tuple, kwargs []starlark.Tuple) {
	b.validator.copiesValues, b.validator.decodesBase64 = true, false
	for _, v := range args {
		if b.checkSize(v) {
			b.AddPositional(v)
		}
	}
	for _, kv := range kwargs {
		if b.checkSize(kv[1]) {
			b.AddKeyword(FormatValue(kv[0]), kv[1])
		}
	}
}

// checkSize reports whether v is within the limits, before a copy expands its shared parts.
func (b *Binder) checkSize(v starlark.Value) bool {
	if b.validator.limitErr == nil {
		b.validator.limitErr = dialect.CheckSize(v, b.validator.limits)
	}
	return b.validator.limitErr == nil
}

// AddPositional adds the next positional argument. It must be called before any [Binder.AddKeyword].
func (b *Binder) AddPositional(v starlark.Value) {
	params := b.args.contract.Params
	switch i := b.positionalCount; {
	case i < len(params) && params[i].Kind == dialect.Positional:
		b.args.values[i] = v
		b.positionalCount++
	case i < len(params) && params[i].Kind == dialect.VariadicArgs:
		varargs, _ := b.args.values[i].(starlark.Tuple)
		b.args.values[i] = append(varargs, v)
	case i < len(params):
		b.validator.addErrorf("got %s by position, but at most %d positional arguments are allowed; pass %s by name", describeValue(v), i, params[i].Name)
	default:
		b.validator.addErrorf("got %s as one argument too many; expected at most %d", describeValue(v), i)
	}
}

// AddKeyword adds a keyword argument.
func (b *Binder) AddKeyword(name string, v starlark.Value) {
	c := b.args.contract
	for i := range c.Params {
		if c.Params[i].Name == name {
			if b.args.values[i] != nil {
				b.validator.addErrorf("got argument %s twice", name)
			}
			b.args.values[i] = v
			return
		}
	}
	if c.KwargsType != nil {
		b.args.extraKwargs = append(b.args.extraKwargs, starlark.Tuple{starlark.String(name), b.validator.validateNamed(name, c.KwargsType, v)})
		return
	}
	if b.ignoresUnknown {
		b.ignoredNames = append(b.ignoredNames, name)
		return
	}
	hint := dialect.FormatSuggestion(name, c.GetParamNames())
	if hint == "" && len(c.Params) > 0 {
		hint = " (it takes " + strings.Join(c.GetParamNames(), ", ") + ")"
	}
	b.validator.addErrorf("unknown argument %s%s", describeValue(starlark.String(name)), hint)
}

// ValidateArguments validates the arguments and applies defaults. The error is a [*ValidationError] that lists the
// invalid arguments, or wraps [dialect.ErrLimit].
func (b *Binder) ValidateArguments() (Arguments, error) {
	for i := range b.args.contract.Params {
		p, v := &b.args.contract.Params[i], &b.args.values[i]
		if size := p.Type.measureExactScalar(*v); size > 0 && !b.validator.requiresUTF8 {
			b.validator.addSize(size, 0)
			continue
		}
		if *v == starlark.None && !p.IsRequired() && (p.schemaExcludesNull || !p.Type.acceptsNone()) {
			*v = nil // some clients send null for each argument that they omit
		}
		switch {
		case *v != nil:
			*v = b.validator.validateNamed(p.Name, p.Type, *v)
		case p.Default != nil:
			*v = p.Default
		case !p.isOptional:
			startIndex := len(b.validator.fieldErrors)
			b.validator.addErrorf("missing; expected %s%s", p.Type, dialect.FormatSuggestion(p.Name, b.ignoredNames))
			b.validator.prefixErrorPaths(startIndex, p.Name)
		}
	}
	if err := b.validator.getError(); err != nil || b.args.contract.rawInputSchema == nil {
		return b.args, err
	}
	return b.args, b.args.contract.rawInputSchema.validateInstance(b.args.BuildDict())
}

// SplitArguments returns the positional and keyword arguments to pass to [starlark.Call].
func (a Arguments) SplitArguments() (args starlark.Tuple, kwargs []starlark.Tuple) {
	if a.contract.TakesDict {
		return starlark.Tuple{a.BuildDict()}, nil
	}
	kwargs = slices.Clip(a.extraKwargs)
	for i, v := range a.values {
		switch p := &a.contract.Params[i]; p.Kind {
		case dialect.Positional:
			args = a.values[: i+1 : i+1]
		case dialect.VariadicArgs:
			args = slices.AppendSeq(args, v.(*starlark.List).Elements())
		default:
			kwargs = append(kwargs, starlark.Tuple{starlark.String(p.Name), v})
		}
	}
	return args, kwargs
}

// BuildDict returns the arguments keyed by name. The values are not copied.
func (a Arguments) BuildDict() *starlark.Dict {
	dict := starlark.NewDict(len(a.values) + len(a.extraKwargs))
	for i, v := range a.values {
		if v != nil {
			mustSetKey(dict, starlark.String(a.contract.Params[i].Name), v)
		}
	}
	for _, kv := range a.extraKwargs {
		mustSetKey(dict, kv[0], kv[1])
	}
	return dict
}
