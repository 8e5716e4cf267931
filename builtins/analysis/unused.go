package analysis

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// reportUnusedNames warns of each variable that nothing reads.
func (r *Result) reportUnusedNames() {
	if r.File.HasSyntaxError {
		return
	}
	for _, v := range r.variableList {
		name := v.first.Name
		if len(v.uses) > 0 || len(v.bindings) == 0 || parser.IsHidden(name) || r.File.UntrackedNames[name] || !r.shouldBeUsed(v) {
			continue
		}
		diagnostic := r.addDiagnostic(v.first, unusedNameRule, name+" is never used")
		diagnostic.Warning, diagnostic.Hint = true, "Remove it."
		if _, isDef := v.bindings[0].source.(*syntax.DefStmt); isDef && v.isTopLevel {
			diagnostic.Hint = "Remove it, or list it in the extension's symbols or op_hooks."
		} else if !v.isTopLevel {
			diagnostic.Hint = "Remove it, or start its name with _."
		}
	}
}

// shouldBeUsed reports whether v is useless unless this file reads it.
func (r *Result) shouldBeUsed(v *variable) bool {
	isPrivate := strings.HasPrefix(v.first.Name, "_")
	if v.first.Name == "_" || isPrivate && !v.isTopLevel {
		return false
	}
	return !slices.ContainsFunc(v.bindings, func(b binding) bool {
		switch source := b.source.(type) {
		case *syntax.LoadStmt:
			return false
		case *syntax.AssignStmt:
			if b.function.isClassBody() || b.isUnpacked || parser.MatchCall(source.RHS, parser.UnknownName) != nil {
				return true
			}
		case *syntax.DefStmt:
			if b.function.isClassBody() {
				return true
			}
		default: // a parameter or a loop variable
			return true
		}
		return v.isTopLevel && !isPrivate && !r.registersExtension // another file may load it
	})
}
