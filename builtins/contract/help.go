package contract

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// FormatUsage returns the signature without a name, as in `(word: str = "TODO") -> list[Mark]`.
func (c *Contract) FormatUsage() string {
	var parts []string
	hasStar := false
	for _, p := range c.Params {
		if p.Kind == dialect.KeywordOnly && !hasStar {
			parts = append(parts, "*")
		}
		hasStar = p.Kind != dialect.Positional
		parts = append(parts, p.String())
	}
	if c.KwargsType != nil {
		parts = append(parts, "**kwargs: "+c.KwargsType.String())
	}
	usage := "(" + strings.Join(parts, ", ") + ")"
	if c.Result.kind != anyKind {
		usage += " -> " + c.Result.String()
	}
	return usage
}

// String formats p as it appears in a signature.
func (p Param) String() string {
	switch {
	case p.Kind == dialect.VariadicArgs:
		return "*" + p.Name + ": " + p.Type.elementType.String()
	case p.Default != nil && !p.ShowDefault, p.Default == nil && p.isOptional:
		return formatDeclaration(p.Name, p.Type, nil) + " = ..."
	}
	return formatDeclaration(p.Name, p.Type, p.Default)
}

func formatDeclaration(name string, t *Type, defaultValue starlark.Value) string {
	if defaultValue == nil {
		return name + ": " + t.String()
	}
	return name + ": " + t.String() + " = " + defaultValue.String()
}

// FormatHelp returns the help text of the function called name: its signature, its documentation, the
// descriptions of its parameters and result, and the record types that they use.
func (c *Contract) FormatHelp(name string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s%s\n\n%s\n", name, c.FormatUsage(), c.Doc)
	var recordTypes []*recordType
	if len(c.Params) > 0 {
		b.WriteString("\nParameters:\n")
	}
	for _, p := range c.Params {
		writeHelpItem(&b, p.String(), p.Type)
		recordTypes = p.Type.appendRecordTypes(recordTypes)
	}
	if c.Result.GetDescription() != "" {
		b.WriteString("\nReturns:\n")
		writeHelpItem(&b, c.Result.String(), c.Result)
	}
	for _, rt := range c.Result.appendRecordTypes(recordTypes) {
		fmt.Fprintf(&b, "\n%s\n", strings.TrimSpace(rt.name+": "+rt.doc))
		for i, f := range rt.fields {
			writeHelpItem(&b, formatDeclaration(f.Name, f.Type, rt.defaults[i]), f.Type)
		}
	}
	return b.String()
}

func writeHelpItem(b *strings.Builder, heading string, t *Type) {
	rules := t.rules
	for _, member := range t.members {
		rules.mergeRules(member.rules.getConstraints())
	}
	if summary := rules.formatConstraints(); summary != "" {
		heading += " (" + summary + ")"
	}
	fmt.Fprintf(b, "  %s\n", heading)
	for line := range strings.Lines(t.GetDescription()) {
		fmt.Fprintf(b, "      %s\n", strings.TrimSpace(line))
	}
}
