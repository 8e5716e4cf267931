package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

func supportsFormElicitation(req serverRequest) bool {
	capabilities := req.ClientCapabilities()
	return capabilities != nil && capabilities.Elicitation != nil && (capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil)
}

type askFunc = func(context.Context, starhost.Form) (starhost.Answer, error)

// filterPasswordFields wraps ask to remove password fields, which the protocol forbids. A form with a required
// password field that has no default is reported as undeliverable.
func filterPasswordFields(ask askFunc) askFunc {
	return func(ctx context.Context, form starhost.Form) (starhost.Answer, error) {
		var fields []starhost.FormField
		for _, field := range form.Fields {
			if field.Type != extension.FieldPassword {
				fields = append(fields, field)
			} else if field.Required && field.Default == nil {
				warning := fmt.Sprintf("the form %q requires the password field %s, which MCP does not allow in a form; "+
					"use a terminal, or have the extension declare it in secrets", form.Title, field.Name)
				return starhost.Answer{Reason: extension.AnswerUndeliverable, Warning: warning}, nil
			}
		}
		form.Fields = fields
		return ask(ctx, form)
	}
}

// sendElicitation sends form in an elicitation/create request. It is for protocol versions before 2026-07-28.
func (c *session) sendElicitation(ctx context.Context, form starhost.Form, version string) (starhost.Answer, error) {
	requestCtx, cancel := c.withInputLifetime(ctx)
	defer cancel()
	defer c.forms.registerForm(&pendingForm{cancel: cancel})()
	e := elicitation{form, version < "2025-11-25"}
	// ServerSession.Elicit would also validate the answer, with less precise error messages than the host's.
	reply, err := c.sendToSession(requestCtx, "elicitation/create", &mcp.ServerRequest[*mcp.ElicitParams]{Session: c.peer, Params: e.buildParams()})
	if c.callsCtx.Err() != nil {
		<-ctx.Done() // cancellation of ctx is imminent, and the script must not continue before it
	}
	if err != nil {
		return starhost.Answer{Reason: extension.AnswerUndeliverable}, ctx.Err()
	}
	return e.decodeAnswer(reply.(*mcp.ElicitResult)), nil
}

// An elicitation converts a form to MCP elicitation parameters, and the client's result to an answer.
type elicitation struct {
	starhost.Form
	// lacksArrays is set for version 2025-06-18, which has no array fields. Each multiselect option is then a checkbox.
	lacksArrays bool
}

func (e elicitation) isCheckboxGroup(field starhost.FormField) bool {
	return e.lacksArrays && field.Type == extension.FieldMultiselect
}

func formatCheckboxName(field starhost.FormField, optionIndex int) string {
	return fmt.Sprintf("%s[%d]", field.Name, optionIndex)
}

func (e elicitation) buildParams() *mcp.ElicitParams {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	addProperty := func(name string, property *jsonschema.Schema, defaultValue any) {
		if defaultValue != nil {
			property.Default, _ = json.Marshal(defaultValue) // a field's default is always encodable
		}
		schema.Properties[name], schema.PropertyOrder = property, append(schema.PropertyOrder, name)
	}
	for _, field := range e.Fields {
		defaultValue, _ := field.ParseInput(nil) // the default converted to the field's type, or nil
		if e.isCheckboxGroup(field) {
			selected, _ := defaultValue.([]any)
			for i, option := range field.Options {
				title := field.Label + ": " + cmp.Or(option.Label, option.Value)
				addProperty(formatCheckboxName(field, i), &jsonschema.Schema{Type: "boolean", Title: title}, slices.Contains(selected, any(option.Value)))
			}
			continue
		}
		if addProperty(field.Name, e.buildPropertySchema(field), defaultValue); field.Required && defaultValue == nil {
			schema.Required = append(schema.Required, field.Name)
		}
	}
	return &mcp.ElicitParams{Mode: "form", Message: e.Title, RequestedSchema: schema}
}

func (e elicitation) buildPropertySchema(field starhost.FormField) *jsonschema.Schema {
	property := &jsonschema.Schema{Type: "string", Title: field.Label, Description: field.Description}
	var (
		values, labels []any
		titledOptions  []*jsonschema.Schema
	)
	for _, option := range field.Options {
		label := cmp.Or(option.Label, option.Value)
		values, labels = append(values, option.Value), append(labels, label)
		titledOptions = append(titledOptions, &jsonschema.Schema{Const: new(any(option.Value)), Title: label})
	}
	switch hasLabels := !slices.Equal(values, labels); {
	case field.Type == extension.FieldCheckbox:
		property.Type = "boolean"
	case field.Type == extension.FieldRange && field.Whole:
		property.Type, property.Minimum, property.Maximum = "integer", field.Min, field.Max
	case field.Type == extension.FieldRange:
		property.Type, property.Minimum, property.Maximum = "number", field.Min, field.Max
	case field.Type == extension.FieldSelect && !hasLabels:
		property.Enum = values
	case field.Type == extension.FieldSelect && e.lacksArrays:
		property.Enum, property.Extra = values, map[string]any{"enumNames": labels}
	case field.Type == extension.FieldSelect:
		property.OneOf = titledOptions
	case field.Type == extension.FieldMultiselect && !hasLabels:
		property.Type, property.Items = "array", &jsonschema.Schema{Type: "string", Enum: values}
	case field.Type == extension.FieldMultiselect:
		property.Type, property.Items = "array", &jsonschema.Schema{AnyOf: titledOptions}
	}
	return property
}

func (e elicitation) decodeAnswer(reply *mcp.ElicitResult) starhost.Answer {
	switch reply.Action {
	case "accept":
	case "decline":
		return starhost.Answer{Reason: extension.AnswerDeclined}
	default:
		return starhost.Answer{Reason: extension.AnswerCancelled}
	}
	values := map[string]any{}
	for _, field := range e.Fields {
		if values[field.Name] = reply.Content[field.Name]; !e.isCheckboxGroup(field) {
			continue
		}
		selected, hasValue := []any{}, false
		for i, option := range field.Options {
			checked, isPresent := reply.Content[formatCheckboxName(field, i)]
			if hasValue = hasValue || isPresent; checked == true {
				selected = append(selected, option.Value)
			}
		}
		if hasValue {
			values[field.Name] = selected
		}
	}
	return starhost.Answer{Reason: extension.AnswerSubmitted, Values: values}
}
