package mcpserver

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"

	"github.com/starhost-dev/starhost/starhost"
)

// This file normalizes tool schemas. The TypeScript SDK rejects a server's whole tool list if one schema has
// a root that is not an object, a property schema of true or a "required" of null, or is an output schema
// that does not compile. A Go extension can declare any of these, and Go's regular expression syntax differs
// from JavaScript's.

// objectType is the JSON value of the "type" keyword at the root of every schema.
const objectType = `"object"`

// isStructured reports whether every result of the tool is structured content.
// spec is nil if middleware returned the result without calling a tool.
func isStructured(spec *starhost.Spec) bool {
	return isWrapped(spec) || spec != nil && spec.Returns == "object"
}

// isWrapped reports whether every result of the tool is nested under wrapKey, because some are not objects.
func isWrapped(spec *starhost.Spec) bool { return spec != nil && spec.Returns == "value" }

// buildInputSchema returns the input schema of spec, with an object type and an object for each property schema.
func buildInputSchema(spec *starhost.Spec) json.RawMessage {
	return mapMembers(spec.InputSchema, func(keyword string, value jsontext.Value) jsontext.Value {
		switch {
		case keyword == "type":
			return jsontext.Value(objectType)
		case keyword == "required" && value.Kind() != jsontext.KindBeginArray:
			return nil
		case keyword == "properties":
			return mapMembers(value, func(_ string, property jsontext.Value) jsontext.Value {
				if property.Kind() != jsontext.KindBeginObject {
					return jsontext.Value("{}")
				}
				return property
			})
		}
		return value
	}, "type", "properties")
}

// buildOutputSchema returns the schema of the tool's structured content, or nil if the tool does not always return any.
func buildOutputSchema(spec *starhost.Spec) json.RawMessage {
	if spec.OutputSchema == nil || !isStructured(spec) {
		return nil
	}
	schema := keepPortableKeywords(spec.OutputSchema)
	if isWrapped(spec) {
		return fmt.Appendf(nil, `{"type":"object","properties":{%q:%s,%q:%s},"required":[%[1]q]}`, wrapKey, schema, noticeKey, stringNoticeSchema)
	}
	return addNoticeProperty(setMember(schema, "type", jsontext.Value(objectType)))
}

// keepPortableKeywords returns schema with only the keywords that all clients interpret identically, and that
// a value still satisfies after secrets in its strings are masked. The host has already validated the others.
func keepPortableKeywords(schema jsontext.Value) jsontext.Value {
	return mapMembers(schema, func(keyword string, value jsontext.Value) jsontext.Value {
		switch keyword {
		case "type", "title", "description", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minItems", "maxItems", "minProperties":
			return value
		case "required", "enum": // removed unless it is a non-empty array
			return mapElements(value, func(element jsontext.Value) jsontext.Value { return element })
		case "properties":
			return mapMembers(value, func(_ string, property jsontext.Value) jsontext.Value { return keepPortableKeywords(property) })
		case "items", "additionalProperties": // their meaning depends on the two keywords below, which are removed
			if findMember(schema, "prefixItems") == nil && findMember(schema, "patternProperties") == nil {
				return keepPortableKeywords(value)
			}
		case "anyOf":
			return mapElements(value, keepPortableKeywords)
		}
		return nil
	})
}

// The schemas of the noticeKey property.
const (
	noticeDescription  = `"description":"A message from the host, such as that the tool is stale."`
	stringNoticeSchema = `{"type":"string",` + noticeDescription + `}`
	anyNoticeSchema    = `{` + noticeDescription + `}`
)

// addNoticeProperty adds the noticeKey property to the object schema, and to each of its anyOf alternatives.
func addNoticeProperty(schema jsontext.Value) jsontext.Value {
	return mapMembers(schema, func(keyword string, value jsontext.Value) jsontext.Value {
		switch {
		case keyword == "anyOf":
			return mapElements(value, addNoticeProperty)
		case keyword != "properties" || findMember(value, noticeKey) != nil:
			return value
		case len(value) <= len("{}"): // a dict result may itself contain noticeKey, with a value of any type
			return setMember(value, noticeKey, jsontext.Value(anyNoticeSchema))
		}
		return setMember(value, noticeKey, jsontext.Value(stringNoticeSchema))
	}, "properties")
}
