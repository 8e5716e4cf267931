package extension

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A Spec describes a tool, slash command, resource or prompt to its callers.
type Spec struct {
	// Name is the URI of a resource, and the URI template of a template.
	Name string `json:"name"`
	// FormatWireName is a tool's name in MCP. In a host's catalog it is empty if it conflicts with that of another tool.
	WireName  string `json:"wire_name,omitempty"`
	Extension string `json:"extension,omitempty"`
	Title     string `json:"title,omitempty"`
	// Summary is the first line of Description.
	Summary     string `json:"summary"`
	Description string `json:"description"`
	// Usage is the signature, or the syntax of a slash command.
	Usage string `json:"usage"`
	// Help is the full help text.
	Help         string          `json:"-"`
	Params       []Param         `json:"parameters"`
	InputSchema  json.RawMessage `json:"input_schema"`
	OutputSchema json.RawMessage `json:"output_schema"`
	// Returns classifies the result type: "text", "object", "content" (which may hold
	// images, audio or embedded resources), "value" (any other declared type) or "any".
	Returns string `json:"returns"`

	Tag         string `json:"tag"`
	Category    string `json:"category,omitempty"`
	Sensitivity string `json:"sensitivity"`
	Expose      string `json:"expose"`
	// Capabilities is nil if the tool declares none, and empty if it needs none.
	Capabilities []string `json:"capabilities"`
	Hints        Hints    `json:"hints"`

	// Label and MIMEType are a resource's short name and media type.
	Label    string `json:"label,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`

	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// A Param describes one parameter in a [Spec].
type Param struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required"`
	// Choices holds the values of a Literal or a bool.
	Choices []string `json:"choices,omitempty"`
}

// Hints describe a tool's side effects to MCP clients. The host enforces ReadOnly and the absence of OpenWorld.
type Hints struct {
	ReadOnly    bool `json:"read_only"`
	Destructive bool `json:"destructive"`
	Idempotent  bool `json:"idempotent"`
	OpenWorld   bool `json:"open_world"`
}

// GetSpec returns the tool's description, which is cached. Callers must not modify it.
func (t *Tool) GetSpec() *Spec {
	t.specOnce.Do(func() {
		c := t.Contract
		t.spec = &Spec{
			Name: t.Name, WireName: t.getWireName(), Title: t.Title, Summary: c.GetSummary(), Description: c.Doc,
			Usage: t.Name + c.FormatUsage(), Help: c.FormatHelp(t.Name), Params: []Param{},
			InputSchema: c.BuildInputSchema(), OutputSchema: c.BuildOutputSchema(), Returns: classifyResultType(c.Result),
			Tag: cmp.Or(t.Tag, TagObservation), Category: t.Category,
			Sensitivity: cmp.Or(t.Sensitivity, "internal"), Expose: cmp.Or(t.Expose, "both"), Hints: t.computeHints(),
			Label: t.Label, MIMEType: t.MIMEType, File: t.File, Line: t.Line,
		}
		if t.Capabilities != nil {
			t.spec.Capabilities = t.Capabilities.ListNames()
		}
		if t.Kind == KindCommand {
			t.spec.Usage = cmp.Or(t.Usage, "/"+t.Name)
			t.spec.Help = t.spec.Usage + "\n\n" + c.Doc + "\n"
			return
		}
		for _, p := range c.Params {
			t.spec.Params = append(t.spec.Params, Param{p.Name, p.Type.String(), p.Type.GetDescription(), p.IsRequired(), p.Type.GetChoices()})
		}
	})
	return t.spec
}

// ToStarlark returns s as a frozen value whose fields are its JSON keys.
func (s *Spec) ToStarlark() (starlark.Value, error) {
	v, err := contract.ConvertFromGo(s, dialect.Limits{}.ApplyDefaults())
	if err != nil {
		return nil, err
	}
	var (
		names  []string
		values []starlark.Value
	)
	for name, value := range v.(*starlark.Dict).Entries() {
		names, values = append(names, contract.FormatValue(name)), append(values, value)
	}
	v = contract.NewObjectType("spec", names...).NewRecord(values...)
	v.Freeze()
	return v, nil
}

// FormatHelp returns the help text of the spec called name or, if specs has none, a listing of all specs.
func FormatHelp(name string, specs []*Spec) string {
	var listing strings.Builder
	for _, spec := range specs {
		if spec.Name == name {
			return spec.Help
		}
		fmt.Fprintf(&listing, "%s\n    %s\n", spec.Usage, spec.Summary)
	}
	return listing.String()
}

func classifyResultType(t *contract.Type) string {
	switch {
	case t.ContainsRecordType(ImageType) || t.ContainsRecordType(AudioType) || t.ContainsRecordType(EmbeddedType):
		return "content"
	case t.IsAny():
		return "any"
	case t.IsString():
		return "text"
	case t.IsObject():
		return "object"
	}
	return "value"
}

func (t *Tool) computeHints() Hints {
	capabilities := AllCapabilities
	if t.Capabilities != nil {
		capabilities = *t.Capabilities
	}
	readOnly := capabilities&^ReadOnly == 0
	return Hints{
		ReadOnly:    readOnly,
		OpenWorld:   capabilities&(Exec|Network) != 0,
		Destructive: *cmp.Or(t.Destructive, new(!readOnly)),
		Idempotent:  *cmp.Or(t.Idempotent, new(readOnly)),
	}
}
