package builtins

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newAskMembers() []contract.Member {
	return []contract.Member{{
		Name: "ask", Signature: dialect.DeclareSignature("(title: str, fields: list | set = []) -> vis.Answer"), Fn: wrapEffectBuiltin(0, askUser),
		Doc: "Shows the user a form and waits for the answer. The form appears on the terminal, as an MCP elicitation, or through the " +
			"embedding program.\n\n" +
			"Each field is a dict with the keys `name label description type options default is_required min max`. The types are " +
			"`plaintext` (the default), `password`, `multiline`, `select`, `multiselect`, `checkbox` and `range`. The value of a `range` " +
			"is an int, unless `min`, `max` or `default` is a float. An option is a string, or a dict with the keys `value` and `label`.\n\n" +
			"The answer is truthy if the user submitted the form. Its dict `values` then has every field, as in `answer.values[\"name\"]`; " +
			"otherwise it is empty. Its `reason` is `submitted`, `declined`, `cancelled` or `undeliverable`. The form is `undeliverable` " +
			"immediately if there is no user to ask, or if `VIS_OUTSIDE_NONINTERACTIVE=1` is set.\n\n" +
			"To answer without a user, set `VIS_OUTSIDE_ANSWERS` to a JSON object that maps field names to values. Time spent waiting for " +
			"the user does not count against any timeout.",
	}}
}

// newFormFieldsType returns the type of the fields parameter of vis.ask.
func newFormFieldsType() *contract.Type {
	newOptionalField := func(name string, t *contract.Type) contract.Field {
		return contract.Field{Name: name, Type: contract.NewUnionType(t, contract.None)}
	}
	optionType := contract.NewRecordType("option", "", contract.Field{Name: "value", Type: contract.String}, newOptionalField("label", contract.String))
	return contract.NewListType(contract.NewRecordType("field", "",
		contract.Field{Name: "name", Type: contract.String.WithRules(contract.Rules{MinLength: starlark.MakeInt(1)})},
		newOptionalField("label", contract.String), newOptionalField("description", contract.String), newOptionalField("type", contract.String),
		newOptionalField("options", contract.NewListType(contract.NewUnionType(contract.String, optionType))), newOptionalField("default", contract.Any),
		newOptionalField("is_required", contract.Bool), newOptionalField("min", contract.Number), newOptionalField("max", contract.Number),
	))
}

var answerType = &contract.ObjectType{
	Name: "vis.Answer", RuntimeName: "answer", TruthField: "submitted", Doc: "The result of `vis.ask`. It is truthy if the user submitted the form.",
	Fields: []contract.ObjectField{
		{Name: "submitted", Type: "bool", Doc: "Whether the user submitted the form."},
		{Name: "values", Type: "dict", Doc: "The value of each field by name, or an empty dict if the form was not submitted."},
		{Name: "reason", Type: "str", Doc: "`submitted`, `declined`, `cancelled` or `undeliverable`."},
	},
}

func askUser(call *builtinCall) (starlark.Value, error) {
	var (
		form   extension.Form
		fields starlark.Value = new(starlark.List)
	)
	if err := call.UnpackArgs(&form.Title, &fields); err != nil {
		return nil, err
	}
	fields, err := newFormFieldsType().ValidateValue("fields", fields, call.GetLimits())
	if err == nil {
		form.Fields, err = decodeFormFields(fields.(*starlark.List))
	}
	if err = cmp.Or(err, form.ValidateFields()); err != nil {
		return nil, call.WrapError(err)
	}
	answer, err := call.AskUser(form)
	if err != nil {
		return nil, call.WrapError(err)
	}
	values := new(starlark.Dict)
	for _, field := range form.Fields {
		if goValue, ok := answer.Values[field.Name]; ok {
			value, err := contract.ConvertFromGo(goValue, call.GetLimits())
			if err = cmp.Or(err, values.SetKey(starlark.String(field.Name), value)); err != nil {
				return nil, call.WrapError(err)
			}
		}
	}
	return answerType.NewRecord(starlark.Bool(answer.Reason == extension.AnswerSubmitted), values, starlark.String(answer.Reason)), nil
}

func decodeFormFields(records *starlark.List) ([]extension.FormField, error) {
	fields := make([]extension.FormField, records.Len())
	for i := range fields {
		field, record := &fields[i], records.Index(i).(*contract.Record)
		if err := contract.DecodeValue(record, field); err != nil {
			return nil, fmt.Errorf("fields[%d]: %w", i, err)
		}
		field.Label, field.Type, field.Default = cmp.Or(field.Label, field.Name), cmp.Or(field.Type, extension.FieldPlaintext), contract.ConvertToGo(record.GetField("default"))
		field.Whole = field.Type == extension.FieldRange &&
			!slices.ContainsFunc([]string{"min", "max", "default"}, func(name string) bool { return record.GetField(name).Type() == "float" })
	}
	return fields, nil
}
