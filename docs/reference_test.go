package docs_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

var updateReference = flag.Bool("update-reference", false, "rewrite reference.md from the builtins' help")

const rewriteCommand = "go test ./docs -run TestReference -update-reference"

const referenceHeader = `# Reference

<!-- Generated from the help beside each builtin's code. To rewrite it, run ` + rewriteCommand + ` -->

Every name that starhost gives a script, except the optional module [yaml](language.md#yaml). ` + "`starhost doc NAME`" + ` prints the same text, and ` + "`starhost apropos REGEX`" + ` searches the
names. Starlark's own functions and methods are in [its specification](https://github.com/google/starlark-go/blob/master/doc/spec.md),
and those for tests in [Testing](testing.md).

Signatures use Python's syntax. A parameter without a type accepts any value. ` + "`float` also accepts an int, and `list` a tuple. For a\n" +
	"parameter that has a type and a default, passing None is the same as omitting it. The default `...` means that omitting the argument\n" +
	"differs from passing any value. [Types](#types) lists the fields and methods of the results.\n\n"

func TestReference(t *testing.T) {
	expected := buildReference()
	if *updateReference {
		if err := os.WriteFile("reference.md", []byte(expected), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if actual, err := os.ReadFile("reference.md"); err != nil || string(actual) != expected {
		t.Errorf("reference.md is out of date (read error: %v); run: %s", err, rewriteCommand)
	}
}

// buildReference returns the reference page, with one section per module and one for the global names.
func buildReference() string {
	const globals = "Globals"
	var order []string
	sections := map[string]string{}
	for _, member := range builtins.BuildReference() {
		_, isModule := member.Value.(*contract.Module)
		section, entry := globals, "### "+member.Name+"\n\n"
		if dot := strings.LastIndex(member.Name, "."); isModule {
			section, entry = member.Name, ""
		} else if dot >= 0 {
			section = member.Name[:dot]
		}
		if usage := member.FormatUsage(); usage != member.Name {
			entry += "`" + usage + "`\n\n"
		}
		if _, ok := sections[section]; !ok {
			order = append(order, section)
		}
		sections[section] += entry + convertHelpToMarkdown(member.Doc) + "\n\n"
	}
	order, sections["Types"] = append(order, "Types"), buildTypesSection()
	var links []string
	var body strings.Builder
	for _, name := range order {
		links = append(links, fmt.Sprintf("[%s](#%s)", name, strings.ToLower(strings.ReplaceAll(name, ".", ""))))
		fmt.Fprintf(&body, "## %s\n\n%s", name, sections[name])
	}
	return referenceHeader + strings.Join(links, " · ") + "\n\n" + strings.TrimSuffix(body.String(), "\n")
}

// buildTypesSection returns a table of members for each type that has any. The methods that all records share are
// listed only for struct.
func buildTypesSection() string {
	recordMethods := contract.DeclareRecordLike("", "", nil).Members
	var section strings.Builder
	section.WriteString("The types of the values that builtins return and handlers receive. A record also has the methods of [a struct](#type-struct).\n\n")
	for _, declaration := range builtins.ListTypes() {
		var rows strings.Builder
		title := "Type"
		for _, member := range declaration.Members {
			if declaration.Name != "struct" && slices.ContainsFunc(recordMethods, func(method dialect.Declaration) bool { return method.Signature == member.Signature }) {
				title = "Record"
				continue
			}
			fmt.Fprintf(&rows, "| `%s` | %s |\n", strings.ReplaceAll(member.FormatUsage(), "|", `\|`), convertHelpToMarkdown(member.Doc))
		}
		if rows.Len() > 0 {
			fmt.Fprintf(&section, "### %s %s\n\n%s\n\n| Member | Description |\n|---|---|\n%s\n", title, declaration.Name, convertHelpToMarkdown(declaration.Doc), &rows)
		}
	}
	return section.String()
}

// helpSyntaxPattern matches consecutive indented lines, a code span, or a Markdown metacharacter.
var helpSyntaxPattern = regexp.MustCompile("(?m)(?:^    .*\\n?)+|`[^`]*`|[\\\\*<$~]")

// convertHelpToMarkdown converts help to Markdown that renders like the terminal output.
func convertHelpToMarkdown(help string) string {
	return strings.TrimSpace(helpSyntaxPattern.ReplaceAllStringFunc(help, func(s string) string {
		switch s[0] {
		case ' ':
			return "```" + strings.ReplaceAll("\n"+strings.TrimRight(s, "\n"), "\n    ", "\n") + "\n```\n"
		case '`':
			return s
		}
		return `\` + s
	}))
}
