package cmdline

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// getGlobGroup returns the text between the parentheses if part, which must be unquoted, is a zsh
// glob group such as (a|b) or a glob qualifier such as (N). The parser returns both as literals.
func getGlobGroup(part syntax.Node) (group string, ok bool) {
	literal, ok := part.(*syntax.Lit)
	if !ok || !strings.HasPrefix(literal.Value, "(") || !strings.HasSuffix(literal.Value, ")") {
		return "", false
	}
	return literal.Value[1 : len(literal.Value)-1], true
}

// isQualifiedWildcard reports whether part is a * with a common qualifier, such as *(N) or *(.).
// Bash parses that as an extended pattern, which matches a subset of *.
func isQualifiedWildcard(part syntax.WordPart) bool {
	glob, ok := part.(*syntax.ExtGlob)
	return ok && glob.Op == syntax.GlobZeroOrMore && strings.IndexAny(glob.Pattern.Value, "DN./@") == 0 &&
		!strings.ContainsAny(glob.Pattern.Value, "|:$`")
}

// rewriteGlobGroups returns parts with each (a|b) as a brace expansion and without a trailing qualifier, which only
// filters the matches. Any other group becomes a placeholder. It reports whether parts has a group.
func (s *scanner) rewriteGlobGroups(parts []syntax.WordPart) (rewritten []syntax.WordPart, found bool) {
	for i, part := range parts {
		group, ok := getGlobGroup(part)
		hasQualifier := i == len(parts)-1 && isQualifiedWildcard(part)
		found = found || ok || hasQualifier
		switch {
		case hasQualifier:
			rewritten = append(rewritten, &syntax.Lit{Value: "*"})
		case !ok:
			rewritten = append(rewritten, part)
		case strings.ContainsAny(group, "()$`'\"\\:~#"): // nesting, an expansion, quoting, a modifier or a glob operator
			rewritten = append(rewritten, &syntax.Lit{Value: s.newPlaceholder("(" + group + ")")})
		case strings.Contains(group, "|") || i == 0 || i < len(parts)-1:
			alternatives := &syntax.BraceExp{}
			for alternative := range strings.SplitSeq(group, "|") {
				alternatives.Elems = append(alternatives.Elems, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: alternative}}})
			}
			rewritten = append(rewritten, alternatives)
		}
	}
	return rewritten, found
}

// rejectCodeQualifier fails if group has a glob qualifier that runs a command for each match: e:code: or +name.
func (s *scanner) rejectCodeQualifier(position syntax.Pos, group string) {
	qualifiers, _, _ := strings.Cut(group, "|")
	_, name, _ := strings.Cut(qualifiers, "+")
	callsFunction := qualifiers == group && name != "" && syntax.ValidName(name[:1])
	hasCode := slices.ContainsFunc([]string{"e:", "e{", "e'", `e"`, "e['", `e["`}, func(prefix string) bool {
		return strings.Contains(qualifiers, prefix)
	})
	if callsFunction || hasCode {
		s.recordError(fmt.Errorf("%s: the glob qualifier (%.40s) runs code, which is not supported", position, group))
	}
}

// walkGlobGroup walks the command substitutions in a glob group.
func (s *scanner) walkGlobGroup(position syntax.Pos, group string, sh shellState) {
	s.rejectCodeQualifier(position, group)
	s.walkUnparsedText(group, sh)
	// In fish and PowerShell, (a b) runs the command a.
	if strings.ContainsAny(group, " \t\n") || strings.Contains(group, "<(") || strings.Contains(group, ">(") {
		s.recordError(fmt.Errorf("%s: the glob group (%.40s) contains whitespace or a process substitution", position, group))
	}
}

// addClobberTarget adds the file of zsh's ">! file" to c.redirects. Bash parses that as a redirect to "!" and an argument.
func (s *scanner) addClobberTarget(r *syntax.Redirect, cmd syntax.Command, c *call) {
	simple, ok := cmd.(*syntax.CallExpr)
	if !ok || r.Word.Lit() != "!" || !s.consumeBudget(len(simple.Args)) {
		return
	}
	if index := slices.IndexFunc(simple.Args, func(w *syntax.Word) bool { return w.Pos().After(r.Pos()) }); index >= 0 {
		c.redirects = append(c.redirects, redirect{s.expandParts(simple.Args[index].Parts, unquoted), true})
	}
}
