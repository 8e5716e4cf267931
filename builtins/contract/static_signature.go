package contract

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// GetConstructorSignature returns the signature of a call of the record type t.
func (t *Type) GetConstructorSignature() *dialect.BuiltinSignature {
	if t.convertSignature != nil {
		return t.convertSignature
	}
	return dialect.DeriveSignature(func() (params []dialect.BuiltinParam, _ dialect.StaticType) {
		for i, field := range t.record.fields {
			param := field.Type.declareParam(field.Name, dialect.Positional, false)
			if defaultValue := t.record.defaults[i]; defaultValue != nil {
				param.Default = defaultValue.String()
			}
			params = append(params, param)
		}
		return params, t.GetStaticType()
	})
}

// DeclareParams returns the parameters of c, which accept every argument that a [Binder] accepts.
func (c *Contract) DeclareParams() (params []dialect.BuiltinParam) {
	for _, p := range c.Params {
		param := p.Type.declareParam(p.Name, p.Kind, true)
		switch {
		case p.Kind == dialect.VariadicArgs:
			param = p.Type.elementType.declareParam(p.Name, p.Kind, true)
		case p.Default != nil && p.ShowDefault:
			param.Default = p.Default.String()
		case !p.IsRequired():
			param.Default = "..."
		}
		params = append(params, param)
	}
	if c.KwargsType != nil {
		params = append(params, c.KwargsType.declareParam("kwargs", dialect.VariadicKwargs, true))
	}
	return params
}

// declareParam returns a parameter of type t. decodesStrings is the option of the [validator] for its argument.
func (t *Type) declareParam(name string, paramKind dialect.ParamKind, decodesStrings bool) dialect.BuiltinParam {
	param := dialect.BuiltinParam{Name: name, Kind: paramKind, Type: t.GetStaticType()}
	if param.Type == nil {
		return param
	}
	for _, member := range t.getAlternatives() {
		for _, extraKind := range member.listConvertibleKinds(decodesStrings) {
			if !slices.Contains(param.ExtraKinds, extraKind) {
				param.ExtraKinds = append(param.ExtraKinds, extraKind)
			}
		}
	}
	return param
}

// listConvertibleKinds returns the kinds that a [validator] can convert to t, which is not a union. It omits the
// conversions that [dialect.TypeAlternative.AcceptsKind] implies.
func (t *Type) listConvertibleKinds(decodesStrings bool) (kinds []dialect.ValueKind) {
	hasIntLiteral := slices.ContainsFunc(t.literals, func(literal starlark.Value) bool { return dialect.GetValueKind(literal) == dialect.IntKind })
	switch {
	case t.kind == intKind || hasIntLiteral:
		kinds = append(kinds, dialect.FloatKind)
	case t.kind == listKind:
		kinds = append(kinds, dialect.SetKind)
	case t.kind == recordKind:
		kinds = append(kinds, dialect.DictKind)
	}
	if t.kind == timeKind || t.kind == durationKind || decodesStrings && !t.IsString() {
		kinds = append(kinds, dialect.StringKind)
	}
	if t.nativeKind == bytesKind {
		kinds = append(kinds, dialect.BytesKind)
	}
	if t.isNilable {
		kinds = append(kinds, dialect.NoneKind)
	}
	return kinds
}
