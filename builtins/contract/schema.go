package contract

import (
	"encoding/json"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// BuildInputSchema returns the JSON Schema of the arguments: an object with no union at its root and no
// references. It allows additional properties only if c.Extra is set.
func (c *Contract) BuildInputSchema() json.RawMessage {
	if c.rawInputSchema != nil {
		return c.rawInputSchema.source
	}
	s := newObjectSchema()
	for _, p := range c.Params {
		property := p.Type.buildSchema(true)
		if p.ShowDefault && p.Default != nil && p.Kind != dialect.VariadicArgs {
			property.setKeyword("default", p.Default)
		}
		s.addProperty(p.Name, property, p.IsRequired())
	}
	if c.KwargsType == nil {
		s.setKeyword("additionalProperties", starlark.False)
	} else {
		s.setKeyword("additionalProperties", c.KwargsType.buildSchema(true).Dict)
	}
	return AppendValidatedJSON(nil, s.Dict)
}

// BuildOutputSchema returns the JSON Schema of the result. Its objects allow additional properties, so that
// a client's cached copy remains valid when a field is added.
func (c *Contract) BuildOutputSchema() json.RawMessage {
	if c.rawOutputSchema != nil {
		return c.rawOutputSchema.source
	}
	return AppendValidatedJSON(nil, c.Result.buildSchema(false).Dict)
}

// A schema is a JSON Schema under construction. It is a dict, to preserve the declaration order of properties.
type schema struct{ *starlark.Dict }

func newObjectSchema() schema {
	s := schema{new(starlark.Dict)}
	s.setKeyword("type", starlark.String("object"))
	s.setKeyword("properties", new(starlark.Dict))
	return s
}

func (s schema) setKeyword(key string, v starlark.Value) { mustSetKey(s.Dict, starlark.String(key), v) }

func (s schema) getKeyword(key string) starlark.Value {
	v, _, _ := s.Get(starlark.String(key)) // a string is always hashable
	return v
}

func (s schema) addProperty(name string, property schema, required bool) {
	schema{s.getKeyword("properties").(*starlark.Dict)}.setKeyword(name, property.Dict)
	if !required {
		return
	}
	names, ok := s.getKeyword("required").(*starlark.List)
	if !ok {
		names = new(starlark.List)
		s.setKeyword("required", names)
	}
	_ = names.Append(starlark.String(name)) // the list is not frozen, so this cannot fail
}

func (t *Type) buildSchema(isInput bool) schema {
	s := schema{new(starlark.Dict)}
	switch t.kind {
	case anyKind, goKind:
	case bytesKind:
		s.setKeyword("type", starlark.String("string"))
		s.setKeyword("contentEncoding", starlark.String("base64"))
	case timeKind:
		s.setKeyword("type", starlark.String("string"))
		s.setKeyword("format", starlark.String("date-time"))
	case durationKind:
		s.setKeyword("type", starlark.String("string"))
		s.setKeyword("examples", NewStringList([]string{"1h30m", "250ms"}))
	case recordKind:
		if t.isRecursive { // the schema has no references, so it only names the record type
			s.setKeyword("type", starlark.String("object"))
			s.setKeyword("title", starlark.String(t.record.name))
		} else {
			s = t.record.buildSchema(isInput)
		}
	case unionKind:
		s = t.buildUnionSchema(isInput)
	case literalKind:
		s = newLiteralSchema(t.literals)
	default:
		s.setKeyword("type", [...]starlark.String{
			noneKind: "null", boolKind: "boolean", intKind: "integer", floatKind: "number",
			stringKind: "string", listKind: "array", dictKind: "object",
		}[t.kind])
	}
	switch {
	case t.kind == listKind:
		s.setKeyword("items", t.elementType.buildSchema(isInput).Dict)
	case t.kind == dictKind && t.elementType.kind != anyKind:
		s.setKeyword("additionalProperties", t.elementType.buildSchema(isInput).Dict)
	}
	t.addConstraintKeywords(s)
	if t.rules.Description != "" {
		s.setKeyword("description", starlark.String(t.rules.Description))
	}
	return s
}

// newLiteralSchema returns an enum with its type, or an anyOf of one such enum for each type among literals.
func newLiteralSchema(literals []starlark.Value) schema {
	var enums []starlark.Value
	for _, scalar := range []*Type{String, Int, Bool, None} {
		values := slices.DeleteFunc(slices.Clone(literals), func(v starlark.Value) bool { return scalar.matchKind(v) != exactMatch })
		if len(values) > 0 {
			enum := scalar.buildSchema(false)
			enum.setKeyword("enum", starlark.NewList(values))
			enums = append(enums, enum.Dict)
		}
	}
	if len(enums) == 1 {
		return schema{enums[0].(*starlark.Dict)}
	}
	s := schema{new(starlark.Dict)}
	s.setKeyword("anyOf", starlark.NewList(enums))
	return s
}

// addConstraintKeywords adds the keywords for t's rules to s.
func (t *Type) addConstraintKeywords(s schema) {
	for _, b := range t.rules.getNumberBounds() {
		if b.limit != nil {
			s.setKeyword(b.keyword, b.limit)
		}
	}
	for _, b := range t.rules.getLengthBounds() {
		for k, suffix := range [...]string{stringKind: "Length", listKind: "Items", dictKind: "Properties"} {
			if b.limit != nil && suffix != "" && (t.includesKind(kind(k)) || t.IsAny()) {
				s.setKeyword(b.keyword+suffix, b.limit)
			}
		}
	}
	if t.rules.Pattern != nil {
		s.setKeyword("pattern", starlark.String(t.rules.Pattern.String()))
	}
}

func (t *Type) buildUnionSchema(isInput bool) schema {
	var members []starlark.Value
	acceptsAnyNumber := !t.matchAllAlternatives(func(m *Type) bool { return m.kind != floatKind || m.rules.hasConstraints() })
	for _, member := range t.members {
		if member.kind != intKind || !acceptsAnyNumber {
			members = append(members, member.buildSchema(isInput).Dict)
		}
	}
	if len(members) == 1 {
		return schema{members[0].(*starlark.Dict)}
	}
	s := schema{new(starlark.Dict)}
	if t.IsObject() {
		s.setKeyword("type", starlark.String("object"))
	}
	s.setKeyword("anyOf", starlark.NewList(members))
	return s
}

func (rt *recordType) buildSchema(isInput bool) schema {
	s := newObjectSchema()
	s.setKeyword("title", starlark.String(rt.name))
	if rt.doc != "" {
		s.setKeyword("description", starlark.String(rt.doc))
	}
	for i, f := range rt.fields {
		property := f.Type.buildSchema(isInput)
		if isInput && rt.defaults[i] != nil {
			property.setKeyword("default", rt.defaults[i])
		}
		s.addProperty(f.Name, property, !isInput || rt.defaults[i] == nil)
	}
	if isInput {
		s.setKeyword("additionalProperties", starlark.False)
	}
	return s
}
