package contract

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Contract describes the parameters and the result type of a function.
type Contract struct {
	Doc    string
	Params []Param
	// KwargsType is the type of each keyword argument that matches no parameter. If it is nil, such
	// arguments are rejected.
	KwargsType *Type
	Result     *Type
	// TakesDict is true if the function receives all its arguments in a single dict.
	TakesDict bool

	rawInputSchema, rawOutputSchema *rawSchema // nil unless the contract was created by [NewFromSchemas]
}

// A Param is one parameter of a [Contract].
type Param struct {
	Name string
	// Kind is never Kwargs. An Args parameter has a list type.
	Kind dialect.ParamKind
	Type *Type
	// Default is frozen, or nil if there is none.
	Default starlark.Value
	// isOptional allows a parameter without a default to be omitted. It is set only if
	// [Contract.TakesDict] is true.
	isOptional bool
	// ShowDefault allows help and schemas to include Default. It is false for a computed default,
	// which may contain a value that the author did not intend to publish.
	ShowDefault bool

	schemaExcludesNull bool // a keyword of the raw JSON Schema rejects null, although Type accepts it
}

// IsRequired reports whether a caller must supply an argument for p.
func (p *Param) IsRequired() bool { return p.Default == nil && !p.isOptional }

// NewFromSignature returns the contract that the function signature sig declares.
func NewFromSignature(sig *dialect.Signature, limits dialect.Limits) (*Contract, error) {
	c := &Contract{Doc: sig.Doc, Result: Any}
	for _, declared := range sig.Params {
		p, err := newParam(declared, limits)
		if err != nil {
			return nil, fmt.Errorf("parameter %s of %s: %w", declared.Name, sig.Name, err)
		}
		if p.Kind == dialect.VariadicKwargs {
			c.KwargsType = p.Type
		} else {
			c.Params = append(c.Params, p)
		}
	}
	// Arguments are passed in this order: by position, *args, by keyword.
	kindOrder := []dialect.ParamKind{dialect.Positional, dialect.VariadicArgs, dialect.KeywordOnly}
	slices.SortStableFunc(c.Params, func(a, b Param) int { return slices.Index(kindOrder, a.Kind) - slices.Index(kindOrder, b.Kind) })
	if sig.Result != nil {
		var err error
		if c.Result, err = convertToType(sig.Result); err != nil {
			return nil, fmt.Errorf("result of %s: %w", sig.Name, err)
		}
	}
	return c, nil
}

func newParam(declared dialect.Param, limits dialect.Limits) (Param, error) {
	p := Param{Name: declared.Name, Kind: declared.Kind, Type: inferTypeFromDefault(declared.Default), ShowDefault: declared.HasLiteralDefault}
	var err error
	if declared.Annotation != nil {
		if p.Type, err = convertToType(declared.Annotation); err != nil {
			return p, err
		}
	}
	if p.Kind == dialect.VariadicArgs {
		p.Type = NewListType(p.Type).WithRules(Rules{Description: p.Type.GetDescription()})
		declared.Default = starlark.Tuple{}
	}
	switch declared.Default.(type) {
	case nil:
		if p.Type.rules.Default != nil {
			return p, fmt.Errorf("a Field's default is for record fields; write %s = %s in the signature", p.Name, p.Type.rules.Default)
		}
		return p, nil
	case Opaque[Rules]:
		return p, fmt.Errorf("a Field goes in the annotation: %s: Annotated[TYPE, Field(...)]", p.Name)
	case starlark.NoneType:
		if !p.Type.IsAny() && !p.Type.includesKind(noneKind) {
			p.Type = NewUnionType(p.Type, None)
		}
	}
	p.Default, err = p.Type.validateAndFreeze("default value", declared.Default, limits)
	return p, err
}

func inferTypeFromDefault(v starlark.Value) *Type {
	switch v := v.(type) {
	case starlark.Bool:
		return Bool
	case starlark.Int, starlark.Float:
		return Number
	case starlark.String:
		return String
	case *starlark.List, starlark.Tuple:
		return NewListType(Any)
	case *starlark.Dict:
		return NewDictType(Any)
	case *Record:
		if !v.typ.isStruct {
			return &Type{kind: recordKind, record: v.typ}
		}
	}
	return Any
}

// HasSchemas reports whether the contract was created by [NewFromSchemas].
func (c *Contract) HasSchemas() bool { return c.rawInputSchema != nil }

// GetSummary returns the first line of c.Doc.
func (c *Contract) GetSummary() string {
	line, _, _ := strings.Cut(c.Doc, "\n")
	return line
}

// GetParamNames returns the names of the parameters.
func (c *Contract) GetParamNames() []string {
	names := make([]string, len(c.Params))
	for i, p := range c.Params {
		names[i] = p.Name
	}
	return names
}
