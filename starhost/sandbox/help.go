package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

// A helpIndex holds the data for doc, apropos, contracts and name completion.
type helpIndex struct {
	// Pages and builtins are represented as tool specs too.
	tools, pages, builtins []*starhost.Spec
}

func newHelpIndex(catalog *starhost.Catalog) *helpIndex {
	h, sandboxMembers := new(helpIndex), new(child).listPredeclared()
	isBuiltinName := func(name string) bool { return starlark.Universe.Has(name) || h.findBuiltin(name) != nil }
	for _, member := range slices.Concat(sandboxMembers, builtins.BuildReference()) {
		if member.Name != "vis" && !strings.HasPrefix(member.Name, "vis.") && h.findBuiltin(member.Name) == nil {
			summary, _, _ := strings.Cut(member.Doc, "\n")
			usage := member.FormatUsage()
			h.builtins = append(h.builtins, &starhost.Spec{Name: member.Name, Usage: usage, Summary: summary, Help: usage + "\n\n" + member.Doc + "\n"})
		}
	}
	for _, declaration := range builtins.ListTypes() {
		if len(declaration.Members) > 0 && !strings.HasPrefix(declaration.Name, "vis.") {
			h.addType(declaration)
		}
	}
	for _, spec := range slices.Concat(catalog.Tools, catalog.SandboxFunctions) {
		if spec.Expose == extension.ExposeDirect {
			continue
		}
		// A tool that cannot be called by its dotted name is documented as tools["name"].
		if root, _, _ := strings.Cut(spec.Name, "."); isBuiltinName(root) || !isDottedName(spec.Name) {
			indexExpression := toolsName + `["` + spec.Name + `"]`
			spec.Usage, spec.Help = strings.Replace(spec.Usage, spec.Name, indexExpression, 1), strings.Replace(spec.Help, spec.Name, indexExpression, 1)
		}
		h.tools = append(h.tools, &spec)
	}
	for _, page := range catalog.Pages {
		h.pages = append(h.pages, &starhost.Spec{Name: page.Name, Usage: `doc("` + page.Name + `")`, Summary: page.Summary, Help: page.Text})
	}
	return h
}

// addType adds the members of a type to the help of the builtin that has its name, which it creates if necessary.
func (h *helpIndex) addType(declaration dialect.TypeDeclaration) {
	spec := h.findBuiltin(declaration.Name)
	if spec == nil {
		spec = &starhost.Spec{Name: declaration.Name, Usage: declaration.Name, Summary: declaration.Doc, Help: declaration.Name + "\n\n" + declaration.Doc + "\n"}
		h.builtins = append(h.builtins, spec)
	}
	members := make([]*starhost.Spec, len(declaration.Members))
	for i, member := range declaration.Members {
		members[i] = &starhost.Spec{Usage: member.FormatUsage(), Summary: member.Doc}
	}
	spec.Help += "\n" + extension.FormatHelp(declaration.Name, members)
}

func isDottedName(name string) bool {
	return !slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return !parser.IsIdentifier(part) })
}

func findSpec(specs []*starhost.Spec, name string) *starhost.Spec {
	for _, spec := range specs {
		if spec.Name == name {
			return spec
		}
	}
	return nil
}

func (h *helpIndex) findBuiltin(name string) *starhost.Spec { return findSpec(h.builtins, name) }

// listMembers returns the sorted names of the direct members of namespace.
func (h *helpIndex) listMembers(namespace string) (names []string) {
	for _, tool := range h.tools {
		if rest, ok := strings.CutPrefix(tool.Name, joinName(namespace, "")); ok {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// joinName returns the full name of a member of a namespace, which is "" for the top level.
func joinName(namespace, member string) string {
	if namespace == "" {
		return member
	}
	return namespace + "." + member
}

func (h *helpIndex) getContract(name string) (starlark.Value, error) {
	if tool := findSpec(h.tools, name); tool != nil {
		return tool.ToStarlark()
	}
	return nil, newUnknownNameError("no contract for", name, h.tools)
}

// formatDoc returns the help for name, followed by a list of its members.
func (h *helpIndex) formatDoc(name string) (starlark.Value, error) {
	var sections []string
	for _, specs := range [][]*starhost.Spec{h.tools, h.pages, h.builtins} {
		if spec := findSpec(specs, name); spec != nil {
			sections = append(sections, spec.Help)
		}
		members := slices.DeleteFunc(slices.Clone(specs), func(s *starhost.Spec) bool { return !strings.HasPrefix(s.Name, joinName(name, "")) })
		if len(members) > 0 {
			sections = append(sections, extension.FormatHelp(name, members))
		}
		if name == "" { // an empty name lists only the tools
			return starlark.String(strings.Join(sections, "")), nil
		}
	}
	if len(sections) == 0 {
		return nil, newUnknownNameError("no help for", name, slices.Concat(h.tools, h.pages, h.builtins))
	}
	return starlark.String(strings.Join(sections, "\n")), nil
}

func listSpecNames(specs []*starhost.Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}

func newUnknownNameError(messagePrefix, name string, specs []*starhost.Spec) error {
	return extension.Errorf(starhost.CodeUnknownTool, "%s %q%s", messagePrefix, name, dialect.FormatSuggestion(name, listSpecNames(specs))).WithHint(listToolsHint)
}

const listToolsHint = `apropos("") lists the tools.`

func (h *helpIndex) searchNames(pattern string) (starlark.Value, error) {
	re, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return nil, extension.Errorf(starhost.CodeInvalidArguments, "apropos: %s", strings.Replace(err.Error(), "(?i)", "", 1))
	}
	var matches []starlark.Value
	matchType := contract.NewObjectType("match", "name", "usage", "summary")
	for _, spec := range slices.Concat(h.tools, h.pages) {
		if re.MatchString(spec.Name) {
			matches = append(matches, matchType.NewRecord(starlark.String(spec.Name), starlark.String(spec.Usage), starlark.String(spec.Summary)))
		}
	}
	return starlark.NewList(matches), nil
}
