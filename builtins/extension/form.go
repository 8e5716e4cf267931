package extension

import (
	"encoding/json"
	"fmt"
	"math"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Form is a request for input from the user.
type Form struct {
	Title  string      `json:"title"`
	Fields []FormField `json:"fields"`
}

// The types of a [FormField].
const (
	FieldPlaintext   = "plaintext"
	FieldPassword    = "password"
	FieldMultiline   = "multiline"
	FieldSelect      = "select"
	FieldMultiselect = "multiselect"
	FieldCheckbox    = "checkbox"
	FieldRange       = "range"
)

// A FormField is one input of a [Form].
type FormField struct {
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
	Type        string `json:"type"`
	// Options lists the choices of a Select or Multiselect field.
	Options []Option `json:"options,omitempty"`
	// Default is the default value as JSON-compatible data, or nil.
	Default  any  `json:"default,omitempty"`
	Required bool `json:"is_required,omitempty"`
	// Min and Max are the bounds of a Range field, and Whole restricts it to integers.
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
	Whole bool     `json:"whole,omitempty"`
}

// An Option is one choice in a [FormField]. Its Label may be empty.
type Option struct {
	Value string `json:"value"`
	Label string `json:"label,omitempty"`
}

// UnmarshalJSON decodes a JSON object, or a JSON string as Value.
func (o *Option) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &o.Value)
	}
	type optionFields Option
	return json.Unmarshal(data, (*optionFields)(o))
}

// The values of [Answer.Reason].
const (
	AnswerSubmitted     = "submitted"
	AnswerDeclined      = "declined"
	AnswerCancelled     = "cancelled"
	AnswerUndeliverable = "undeliverable"
)

// An Answer is the outcome of presenting a [Form] to the user.
type Answer struct {
	Reason string
	// Values holds the submitted values by field name. The host validates them, parses
	// strings for fields of other types, and applies defaults.
	Values map[string]any
	// Warning, if set, is the reason that the form could not be displayed. It is added to the call's warnings.
	Warning string
}

// ValidateFields validates the field definitions: their types, unique names, options and defaults.
func (f Form) ValidateFields() error {
	seenNames := make(map[string]bool, len(f.Fields))
	for _, field := range f.Fields {
		err := ValidateEnum("type", field.Type, FieldPlaintext, FieldPassword, FieldMultiline, FieldSelect, FieldMultiselect, FieldCheckbox, FieldRange)
		switch {
		case err != nil:
		case seenNames[field.Name]:
			err = fmt.Errorf("two fields are named %s", field.Name)
		case (field.Type == FieldSelect || field.Type == FieldMultiselect) && len(field.Options) == 0:
			err = fmt.Errorf("a %s needs options", field.Type)
		case field.Default != nil:
			_, err = field.ParseInput(field.Default)
		}
		if err != nil {
			return fmt.Errorf("field %s: %w", field.Name, err)
		}
		seenNames[field.Name] = true
	}
	return nil
}

// ParseInput validates input and converts it to the field's type. input may be a string as the user typed
// it, or nil if there is none. The result is nil for an optional field with no input and no default.
func (f FormField) ParseInput(input any) (any, error) {
	if input == nil {
		input = f.Default
	}
	if input == nil && !f.Required {
		return nil, nil
	}
	limits := dialect.Limits{}.ApplyDefaults()
	binder := (&contract.Contract{Params: []contract.Param{{Name: f.Name, Type: f.getValueType()}}}).NewBinder(limits)
	if input != nil {
		value, err := contract.ConvertFromGo(input, limits)
		if err != nil {
			return nil, err
		}
		binder.AddPositional(value)
	}
	bound, err := binder.ValidateArguments()
	if err != nil {
		return nil, err
	}
	values, _ := bound.SplitArguments()
	return contract.ConvertToGo(values[0]), nil
}

func (f FormField) getValueType() *contract.Type {
	var lengthRules contract.Rules
	if f.Required {
		lengthRules.MinLength = starlark.MakeInt(1)
	}
	choices := make([]string, len(f.Options))
	for i, option := range f.Options {
		choices[i] = option.Value
	}
	switch f.Type {
	case FieldSelect:
		return contract.NewLiteralType(choices...)
	case FieldMultiselect:
		return contract.NewListType(contract.NewLiteralType(choices...)).WithRules(lengthRules)
	case FieldCheckbox:
		return contract.Bool
	case FieldRange:
		numberType := contract.Number
		if f.Whole {
			numberType = contract.Int
		}
		return numberType.WithRules(contract.Rules{GE: convertBound(f.Min), LE: convertBound(f.Max)})
	}
	return contract.String.WithRules(lengthRules)
}

func convertBound(bound *float64) starlark.Value {
	switch {
	case bound == nil:
		return nil
	case *bound == math.Trunc(*bound) && math.Abs(*bound) < 1<<53:
		return starlark.MakeInt64(int64(*bound))
	}
	return starlark.Float(*bound)
}

// ParseValues validates and converts the submitted values. The result has exactly one key for each field.
func (f Form) ParseValues(values map[string]any) (map[string]any, error) {
	validated := make(map[string]any, len(f.Fields))
	for _, field := range f.Fields {
		var err error
		if validated[field.Name], err = field.ParseInput(values[field.Name]); err != nil {
			return nil, err
		}
	}
	return validated, nil
}
