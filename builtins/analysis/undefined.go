package analysis

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

func (r *Result) reportUndefinedNames() {
	var outerNames []string
	for _, use := range r.undefinedUses {
		name := use.name.Name
		if r.File.UntrackedNames[name] {
			continue
		}
		diagnostic := r.addDiagnostic(use.name, undefinedNameRule, "undefined: "+name)
		diagnostic.Hint, diagnostic.Fix = getUndefinedNameHint(name), r.fixTypingName(use)
		if r.globals[name] != nil {
			diagnostic.Hint = "It is not defined here yet. Move its definition above this line."
		}
		if diagnostic.Hint != "" || r.suggestionCount > maxSuggestionCount {
			continue
		}
		if outerNames == nil {
			outerNames = slices.Concat(starlark.Universe.Keys(), r.analyzer.env.ListNames(), listNames(r.listTopLevelVariables()))
		}
		candidates := slices.Clip(outerNames)
		for fn := use.function; fn != nil; fn = fn.outer {
			candidates = append(candidates, listNames(fn.locals)...)
		}
		r.suggestName(diagnostic, name, candidates)
	}
}

// listTopLevelVariables returns the variables that no function encloses, including those of comprehensions.
func (r *Result) listTopLevelVariables() []*variable {
	return slices.DeleteFunc(slices.Clone(r.variableList), func(v *variable) bool { return len(v.bindings) == 0 || v.bindings[0].function != nil })
}

func listNames(variables []*variable) (names []string) {
	for _, v := range variables {
		if !parser.IsHidden(v.first.Name) {
			names = append(names, v.first.Name)
		}
	}
	return names
}

// fixTypingName returns the fix for a generic type of Python's typing module, or nil.
func (r *Result) fixTypingName(use nameUse) *parser.Fix {
	nameRange := parser.GetRange(use.name)
	switch name := use.name.Name; name {
	case "List", "Dict":
		if r.globals[strings.ToLower(name)] == nil {
			return parser.NewSafeFix("Write "+strings.ToLower(name), parser.Edit{Range: nameRange, NewText: strings.ToLower(name)})
		}
	case "Optional", "Union":
		subscript, ok := use.parent.(*syntax.IndexExpr)
		if !ok || subscript.X != use.name || subscript.Lbrack.Line != subscript.Rbrack.Line {
			return nil
		}
		members := []syntax.Expr{subscript.Y}
		if tuple, ok := subscript.Y.(*syntax.TupleExpr); ok {
			members = tuple.List
		}
		if slices.ContainsFunc(members, isStringLiteral) { // a forward reference has no | operator
			return nil
		}
		var edits []parser.Edit
		start, separator := nameRange.Start, ""
		for _, member := range members {
			memberRange := parser.GetRange(member)
			edits = append(edits, parser.Edit{Range: parser.Range{Start: start, End: memberRange.Start}, NewText: separator})
			start, separator = memberRange.End, " | "
		}
		suffix := map[string]string{"Optional": " | None"}[name]
		return parser.NewSafeFix("Write a union with |", append(edits, parser.Edit{Range: parser.Range{Start: start, End: parser.GetRange(subscript).End}, NewText: suffix})...)
	}
	return nil
}
