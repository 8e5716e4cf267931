package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A rawSchema is a JSON Schema supplied by an extension's author. It is published unchanged.
type rawSchema struct {
	source   json.RawMessage
	resolved *jsonschema.Resolved
}

// NewFromSchemas returns the contract that the JSON Schemas input and output describe. input must describe
// an object and have no union at its root. output may be nil.
func NewFromSchemas(input, output json.RawMessage) (*Contract, error) {
	c := &Contract{Result: Any, TakesDict: true}
	var err error
	if c.rawInputSchema, err = newRawSchema(input); err != nil {
		return nil, fmt.Errorf("input schema: %w", err)
	}
	root := c.rawInputSchema.resolved.Schema()
	if root.Type != "object" || root.AnyOf != nil || root.OneOf != nil || root.AllOf != nil || root.Ref != "" {
		return nil, errors.New(`input schema must have "type": "object" at its root, with no anyOf, oneOf, allOf or $ref there`)
	}
	if err := c.addProperties(root, input); err != nil {
		return nil, fmt.Errorf("input schema: %w", err)
	}
	if isClosed := root.AdditionalProperties != nil && root.AdditionalProperties.Not != nil; !isClosed || root.PatternProperties != nil {
		c.KwargsType = Any
	}
	if output != nil {
		if c.rawOutputSchema, err = newRawSchema(output); err != nil {
			return nil, fmt.Errorf("output schema: %w", err)
		}
		c.Result = approximateType(c.rawOutputSchema.resolved.Schema())
	}
	return c, nil
}

func newRawSchema(source json.RawMessage) (*rawSchema, error) {
	var (
		schema  jsonschema.Schema
		compact bytes.Buffer
	)
	if err := errors.Join(json.Unmarshal(source, &schema), json.Compact(&compact, source)); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	return &rawSchema{compact.Bytes(), resolved}, err
}

// addProperties adds a parameter for each property of root, in their order in source.
func (c *Contract) addProperties(root *jsonschema.Schema, source json.RawMessage) error {
	ordered, err := ParseJSON(string(source), dialect.Limits{})
	if err != nil || len(root.Properties) == 0 {
		return err
	}
	properties, ok := schema{ordered.(*starlark.Dict)}.getKeyword("properties").(*starlark.Dict)
	if !ok {
		return errors.New(`expected the keyword "properties" in lower case`)
	}
	for key := range properties.Entries() {
		name := FormatValue(key)
		property := root.Properties[name]
		if property == nil {
			return fmt.Errorf("the property %s is null, expected a schema", name)
		}
		p := Param{Name: name, Type: approximateType(property), isOptional: !slices.Contains(root.Required, name), ShowDefault: true}
		p.schemaExcludesNull = excludesNull(property)
		if p.isOptional && property.Default != nil {
			if p.Default, err = ParseJSON(string(property.Default), dialect.Limits{}); err != nil {
				return err
			}
			p.Default.Freeze()
		}
		c.Params = append(c.Params, p)
	}
	return nil
}

// excludesNull reports whether the type, enum, const or subschemas of s reject null. It does not follow references.
func excludesNull(s *jsonschema.Schema) bool {
	allExcludeNull := func(alternatives []*jsonschema.Schema) bool {
		return len(alternatives) > 0 && !slices.ContainsFunc(alternatives, func(s *jsonschema.Schema) bool { return !excludesNull(s) })
	}
	return !approximateType(s).acceptsNone() || s.Enum != nil && !slices.Contains(s.Enum, nil) || s.Const != nil && *s.Const != nil ||
		allExcludeNull(s.AnyOf) || allExcludeNull(s.OneOf) || slices.ContainsFunc(s.AllOf, excludesNull)
}

// approximateType returns a type that accepts at least the values that s does. It is used only for
// help and for decoding string arguments; validation uses the schema itself.
func approximateType(s *jsonschema.Schema) *Type {
	types := map[string]*Type{
		"null": None, "boolean": Bool, "integer": Int, "number": Number, "string": String, "array": NewListType(Any), "object": NewDictType(Any),
	}
	var members []*Type
	for _, name := range append([]string{s.Type}, s.Types...) {
		if t := types[name]; t != nil {
			members = append(members, t)
		}
	}
	t := Any
	if len(members) == 1 {
		t = members[0]
	} else if len(members) > 1 {
		t = NewUnionType(members...)
	}
	return t.WithRules(Rules{Description: s.Description})
}

// validateInstance validates v, which must be plain data, against s. A nil s accepts every value.
func (s *rawSchema) validateInstance(v starlark.Value) error {
	if s == nil {
		return nil
	}
	var instance any
	err := json.Unmarshal(AppendValidatedJSON(nil, v), &instance)
	if err == nil {
		err = s.resolved.Validate(instance)
	}
	if err != nil {
		return &ValidationError{Errors: []FieldError{{Message: err.Error()}}}
	}
	return nil
}

// ValidateResult is [Type.ValidateValue] for the function's result. It also returns the estimated length of its JSON.
// If allowsNative is true, Any accepts native values and handles.
func (c *Contract) ValidateResult(v starlark.Value, limits dialect.Limits, allowsNative bool) (_ starlark.Value, size int, _ error) {
	if size = c.Result.measureExactValue(v, &limits); size == 0 {
		resultValidator := validator{limits: limits, allowsNative: allowsNative}
		v = resultValidator.validateNamed("result", c.Result, v)
		if err := resultValidator.getError(); err != nil {
			return nil, 0, err
		}
		size = resultValidator.size
	}
	return v, size + size/16, c.rawOutputSchema.validateInstance(v) // add 1/16 for commas and escapes
}
