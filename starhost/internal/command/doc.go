package command

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

// A helpTopic is one entry that the doc command can display.
type helpTopic struct {
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Summary string `json:"summary"`

	usage, text   string
	extensionName string // empty unless an extension provides the topic
	spec          *starhost.Spec
	extension     *starhost.ExtensionInfo
	attributes    []helpTopic // the fields and methods of a type
}

// Values of helpTopic.Kind.
const (
	kindTool      = "tool"
	kindCommand   = "command"
	kindPrompt    = "prompt"
	kindResource  = "resource"
	kindExtension = "extension"
	kindNamespace = "namespace"
	kindBuiltin   = "builtin"
	kindModule    = "module"
	kindOperation = "operation"
	kindType      = "type"
	kindAttribute = "attribute"
)

// An extensionKey identifies an extension. It includes isUntrusted, because an untrusted extension may have
// the same name as a trusted one.
type extensionKey struct {
	name        string
	isUntrusted bool
}

type topicsByExtension map[extensionKey][]helpTopic

// getTopics returns the topics of ext, or nil if ext is shadowed or failed.
func (topics topicsByExtension) getTopics(ext starhost.ExtensionInfo) []helpTopic {
	if ext.Status == starhost.StatusShadowed || ext.Status == starhost.StatusFailed {
		return nil
	}
	return topics[extensionKey{ext.Name, ext.Untrusted}]
}

func groupTopicsByExtension(catalog *starhost.Catalog) topicsByExtension {
	topics := topicsByExtension{}
	topics.addListing(&catalog.Listing, false)
	topics.addListing(&catalog.Untrusted, true)
	return topics
}

func (topics topicsByExtension) addListing(listing *starhost.Listing, isUntrusted bool) {
	addTopic := func(t helpTopic) {
		key := extensionKey{t.extensionName, isUntrusted}
		topics[key] = append(topics[key], t)
	}
	addSpecs := func(kind, prefix string, specs []starhost.Spec) {
		for i := range specs {
			spec := &specs[i]
			addTopic(helpTopic{Name: prefix + spec.Name, Kind: kind, Summary: spec.Summary, usage: spec.Usage, text: spec.Help, extensionName: spec.Extension, spec: spec})
		}
	}
	addSpecs(kindTool, "", listing.Tools)
	addSpecs(kindCommand, "/", listing.Commands)
	addSpecs(kindPrompt, "", listing.Prompts)
	addSpecs(kindResource, "", listing.Resources)
	addSpecs(kindResource, "", listing.Templates)
	for _, page := range listing.Pages {
		t := helpTopic{Name: page.Name, Kind: "page", Summary: page.Summary, text: page.Text, extensionName: page.Extension}
		if page.Skill {
			t.Kind = "skill"
		}
		addTopic(t)
	}
}

// listAllTopics returns the topics of the extensions, builtins, Go modules and operations. Among topics
// with the same name, the earlier one has priority.
func listAllTopics(host *starhost.Host, catalog *starhost.Catalog) []helpTopic {
	var providedTopics, otherTopics []helpTopic
	namespaces, byExtension := map[string]bool{}, groupTopicsByExtension(catalog)
	for i, ext := range catalog.Extensions {
		providedTopics = append(providedTopics, byExtension.getTopics(ext)...)
		otherTopics = append(otherTopics, helpTopic{Name: ext.Name, Kind: kindExtension, Summary: getFirstSentence(ext.Description), extension: &catalog.Extensions[i]})
	}
	for _, t := range providedTopics {
		for i, r := range t.Name {
			if r == '.' && t.Kind == kindTool && !namespaces[t.Name[:i]] {
				namespaces[t.Name[:i]] = true
				providedTopics = append(providedTopics, helpTopic{Name: t.Name[:i], Kind: kindNamespace, extensionName: t.extensionName})
			}
		}
	}
	return slices.Concat(providedTopics, otherTopics, listBuiltinTopics(), listGoModuleTopics(hostapi.Get(host).ListModules(), catalog.Functions), listOperationTopics())
}

// listBuiltinTopics returns a topic for each predeclared name and each type. A type shares the topic of a builtin that
// has the same name.
func listBuiltinTopics() (topics []helpTopic) {
	for _, member := range append(builtins.BuildReference(), testkit.BuildReference()...) {
		t := helpTopic{Name: member.Name, Kind: kindBuiltin, Summary: getFirstSentence(member.Doc), usage: member.FormatUsage(), text: member.Doc}
		if _, ok := member.Value.(*contract.Module); ok {
			t.Kind = kindModule
		}
		topics = append(topics, t)
	}
	for _, declaration := range slices.Concat(builtins.ListTypes(), testkit.ListTypes()) {
		i := slices.IndexFunc(topics, func(t helpTopic) bool { return t.Name == declaration.Name })
		if i < 0 {
			i = len(topics)
			topics = append(topics, helpTopic{Name: declaration.Name, Kind: kindType, Summary: getFirstSentence(declaration.Doc), usage: declaration.Name, text: declaration.Doc})
		}
		for _, member := range declaration.Members {
			topics[i].attributes = append(topics[i].attributes,
				helpTopic{Name: declaration.Name + "." + member.Name, Kind: kindAttribute, Summary: member.Doc, usage: member.FormatUsage(), text: member.Doc})
		}
	}
	return topics
}

// listGoModuleTopics returns a topic for each of modules, and for each of their functions.
func listGoModuleTopics(modules []starhost.Module, functions []starhost.Spec) (topics []helpTopic) {
	for _, module := range modules {
		topics = append(topics, helpTopic{Name: module.Name, Kind: kindModule, Summary: getFirstSentence(module.Description), usage: module.Name, text: module.Description})
	}
	for i := range functions {
		spec := &functions[i]
		topics = append(topics, helpTopic{Name: spec.Name, Kind: kindBuiltin, Summary: spec.Summary, usage: spec.Usage, text: spec.Help, spec: spec})
	}
	return topics
}

func getFirstSentence(text string) string {
	text, _, _ = strings.Cut(text, "\n\n")
	text = strings.Join(strings.Fields(text), " ")
	if first, _, ok := strings.Cut(text, ". "); ok {
		return first + "."
	}
	return text
}

// listMembers returns the tools in a namespace, the direct members of a module, or the attributes of a type.
func (t helpTopic) listMembers(topics []helpTopic) (members []helpTopic) {
	if t.attributes != nil {
		return t.attributes
	}
	for _, other := range topics {
		memberName, isMember := strings.CutPrefix(other.Name, t.Name+".")
		isBuiltin := other.Kind == kindBuiltin || other.Kind == kindModule || other.Kind == kindType
		if isMember && (t.Kind == kindNamespace && other.Kind == kindTool || t.Kind == kindModule && isBuiltin && !strings.Contains(memberName, ".")) {
			members = append(members, other)
		}
	}
	return members
}

// findTopics returns the topics that match name. The slash of a slash command is optional, and a topic of
// an extension also matches EXTENSION/NAME.
func findTopics(topics []helpTopic, name string) (matches []helpTopic) {
	for _, t := range topics {
		if t.Name == name || t.Name == agentOperation && hooks.MatchOpName(agentOperation, name) {
			matches = append(matches, t)
		}
		if i := slices.IndexFunc(t.attributes, func(attribute helpTopic) bool { return attribute.Name == name }); i >= 0 {
			matches = append(matches, t.attributes[i])
		}
	}
	for _, t := range topics {
		if t.Name == "/"+name || t.extensionName != "" && t.extensionName+"/"+t.Name == name {
			matches = append(matches, t)
		}
	}
	return matches
}

// newNameFilter returns a filter for [starhost.Host.Search] that accepts every name needed for [findTopics]
// to find topicName and its members.
func newNameFilter(topicName string) func(name string) bool {
	return func(name string) bool {
		return name == strings.TrimPrefix(topicName, "/") || strings.HasPrefix(name, topicName+".") || strings.HasPrefix(topicName, name+"/")
	}
}

func newUnknownTopicError(topics []helpTopic, name string) error {
	names := make([]string, len(topics))
	for i, t := range topics {
		names[i] = t.Name
	}
	suggestion := dialect.FormatSuggestion(name, names)
	if i := slices.IndexFunc(names, func(other string) bool { return strings.HasSuffix(other, "."+name) }); i >= 0 {
		suggestion = ` (did you mean "` + names[i] + `"?)`
	}
	return extension.Errorf(starhost.CodeUnknownTool, "no help for %q%s", name, suggestion).WithHint("`starhost apropos REGEX` searches the names.")
}

func (c *commandSet) newDocCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doc NAME", Short: "Show the help for a tool, extension, skill, page, builtin or operation", Args: RequireArgs(0, "NAME"),
		ValidArgsFunction: c.newTopicCompleter(),
		Example:           "  starhost doc marks.find\n  starhost doc vis.shell\n  starhost doc re\n  starhost doc patch",
		RunE: func(cmd *cobra.Command, args []string) error {
			host, catalog, err := c.loadCatalog(cmd, newNameFilter(args[0]))
			if err != nil {
				return err
			}
			topics := listAllTopics(host, catalog)
			matches := findTopics(topics, args[0])
			if len(matches) == 0 {
				return newUnknownTopicError(listAllTopics(host, host.Catalog(c.WithCaller(cmd.Context()))), args[0])
			}
			if c.JSON {
				return c.PrintJSON(matches[0].buildJSONDocument(topics))
			}
			sections := make([]string, len(matches))
			for i, t := range matches {
				sections[i] = c.formatHelp(catalog, t, topics)
			}
			return c.Out.PrintText(strings.Join(sections, "\n"))
		},
	}
}

// buildJSONDocument returns the output of doc --json for t. For a tool, that is its contract.
func (t helpTopic) buildJSONDocument(topics []helpTopic) any {
	switch {
	case t.spec != nil:
		return t.spec
	case t.extension != nil:
		return t.extension
	}
	var members []any
	for _, member := range t.listMembers(topics) {
		members = append(members, member.buildJSONDocument(topics))
	}
	return struct {
		helpTopic
		Usage   string `json:"usage,omitempty"`
		Text    string `json:"text,omitempty"`
		Members []any  `json:"members,omitempty"`
	}{t, t.usage, t.text, members}
}

func (c *Console) formatHelp(catalog *starhost.Catalog, t helpTopic, topics []helpTopic) string {
	screen := c.Out
	switch {
	case t.extension != nil:
		return c.formatExtension(*t.extension, groupTopicsByExtension(catalog).getTopics(*t.extension))
	case t.spec != nil:
		usage, description, _ := strings.Cut(t.text, "\n")
		return screen.ApplyStyle(terminal.Bold, usage) + "\n" + terminal.SanitizeText(description)
	}
	var sections []string
	if t.usage != "" {
		sections = append(sections, screen.ApplyStyle(terminal.Bold, t.usage)+"\n")
	}
	if t.text != "" {
		sections = append(sections, screen.FormatMarkdown(t.text))
	}
	var listing strings.Builder
	for _, member := range t.listMembers(topics) {
		listing.WriteString(screen.ApplyStyle(terminal.Bold, member.usage) + "\n    " + terminal.SanitizeText(member.Summary) + "\n")
	}
	if listing.Len() > 0 {
		sections = append(sections, listing.String())
	}
	return strings.Join(sections, "\n")
}

func (c *commandSet) newAproposCommand() *cobra.Command {
	return &cobra.Command{
		Use: "apropos REGEX", Short: "Search the names that the doc command has help for", Args: RequireArgs(0, "REGEX"),
		Long: "List the tools, extensions, skills, pages, builtins and operations whose names match the regular expression REGEX.\n" +
			"Case is ignored.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := regexp.Compile(args[0]); err != nil {
				return NewUsageErrorf("%w", err)
			}
			pattern := regexp.MustCompile("(?i)" + args[0])
			host, catalog, err := c.loadCatalog(cmd, func(name string) bool { return pattern.MatchString(name) || pattern.MatchString("/"+name) })
			if err != nil {
				return err
			}
			matches := slices.DeleteFunc(listAllTopics(host, catalog), func(t helpTopic) bool { return t.Kind == kindNamespace || !pattern.MatchString(t.Name) })
			if c.JSON {
				return c.PrintJSON(map[string][]helpTopic{"matches": matches})
			}
			if len(matches) == 0 {
				c.PrintDiagnostic(terminal.Yellow, "no name matches", args[0])
			}
			var rows [][]string
			for _, t := range matches {
				rows = append(rows, []string{t.Name, t.Kind, cmp.Or(t.Summary, t.usage)})
			}
			return c.Out.PrintText(c.Out.FormatColumns(rows, terminal.Cyan, terminal.Dim))
		},
	}
}
