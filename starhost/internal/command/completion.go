package command

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A completionList collects the shell completions that start with partial.
type completionList struct {
	partial     string
	completions []cobra.Completion
}

func (l *completionList) addCompletion(candidate, description string) {
	if strings.HasPrefix(candidate, l.partial) && terminal.SanitizeLine(candidate) == candidate {
		l.completions = append(l.completions, strings.TrimSuffix(candidate+"\t"+terminal.SanitizeLine(getFirstSentence(description)), "\t"))
	}
}

// listCompletionTopics returns the topics of the given kinds, or of all kinds if kinds is nil. The result
// includes every topic whose name starts with prefix, and may include others. It prints no output and reads
// no input.
func (c *commandSet) listCompletionTopics(cmd *cobra.Command, prefix string, kinds ...string) []helpTopic {
	if err := c.beginCommand(cmd); err != nil {
		return nil
	}
	defer c.runCleanups()
	c.Stdin, c.Err = strings.NewReader(""), terminal.NewScreen(io.Discard, c.Getenv)
	host, catalog, err := c.loadCatalog(cmd, func(name string) bool { return strings.HasPrefix(name, prefix) })
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(listAllTopics(host, catalog), func(t helpTopic) bool { return kinds != nil && !slices.Contains(kinds, t.Kind) })
}

// newTopicCompleter returns a function that completes the first argument with the names of topics of the
// given kinds.
func (c *commandSet) newTopicCompleter(kinds ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, partial string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if slices.ContainsFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		list := completionList{partial: strings.TrimPrefix(partial, "/")}
		for _, t := range c.listCompletionTopics(cmd, list.partial, kinds...) {
			list.addCompletion(strings.TrimPrefix(t.Name, "/"), t.Summary)
		}
		return list.completions, cobra.ShellCompDirectiveNoFileComp
	}
}

// newCallCompleter returns a function that completes the name of a tool or a prompt, and then its
// arguments.
func (c *commandSet) newCallCompleter(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, partial string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return c.newTopicCompleter(kind)(cmd, args, partial)
		}
		for _, t := range c.listCompletionTopics(cmd, args[0], kind) {
			if t.Name == args[0] {
				return completeArgument(t.spec.Params, args[1:], partial)
			}
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeArgument returns the names of the params that args does not set, and the values of a Literal
// parameter.
func completeArgument(params []extension.Param, args []string, partial string) ([]cobra.Completion, cobra.ShellCompDirective) {
	list := completionList{partial: partial}
	values, keywords, _ := splitArgs(args) // the call itself reports a duplicate name
	name, _, isKeyword := parseKeywordArg(partial)
	for i, param := range params {
		switch {
		case isKeyword && param.Name == name:
			for _, choice := range param.Choices {
				list.addCompletion(name+"="+choice, "")
			}
		case isKeyword, i < len(values), keywords[param.Name] != nil:
		default:
			list.addCompletion(param.Name+"=", param.Description)
			for _, choice := range param.Choices {
				if i == len(values) && len(keywords) == 0 {
					list.addCompletion(choice, param.Description)
				}
			}
		}
	}
	switch {
	case len(list.completions) == 0:
		return nil, cobra.ShellCompDirectiveDefault // let the shell complete a file name
	case slices.ContainsFunc(list.completions, func(entry string) bool {
		candidate, _, _ := strings.Cut(entry, "\t")
		return strings.HasSuffix(candidate, "=")
	}):
		return list.completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return list.completions, cobra.ShellCompDirectiveNoFileComp
}
