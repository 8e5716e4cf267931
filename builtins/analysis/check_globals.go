package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// checkAugmentedAssignment reports "x += y" on a local that nothing else assigns, which Python programmers write to
// change a global.
func (c *checker) checkAugmentedAssignment(stmt *syntax.AssignStmt) {
	id, ok := stmt.LHS.(*syntax.Ident)
	if !ok || stmt.Op == syntax.EQ || c.File.UntrackedNames[id.Name] || c.File.HasSyntaxError {
		return
	}
	v := c.getVariable(id)
	if v == nil || v.bindings[0].name != id {
		return
	}
	isInitialization := func(b binding) bool {
		assignment, ok := b.source.(*syntax.AssignStmt)
		return !ok || assignment.Op == syntax.EQ
	}
	if !slices.ContainsFunc(v.bindings, isInitialization) {
		diagnostic := c.reportFailure(id, undefinedNameRule, id.Name+" has no value here, because nothing in this scope assigns it before "+stmt.Op.String())
		if c.function != nil {
			diagnostic.Hint = dialect.FindHint("local variable " + id.Name + " referenced before assignment")
		}
	}
}

// checkGlobalMutation warns if container is a global list, dict or set that a function changes after the file has loaded.
func (c *checker) checkGlobalMutation(container syntax.Expr) {
	id, ok := container.(*syntax.Ident)
	if !ok || c.function == nil {
		return
	}
	v := c.getVariable(id)
	if v == nil || !v.isTopLevel || !c.inferVariableType(v).hasOnlyKinds(dialect.ListKind, dialect.DictKind, dialect.SetKind) {
		return
	}
	if c.loadTimeFunctions == nil {
		c.findLoadTimeFunctions()
	}
	if !c.loadTimeFunctions[c.function] {
		c.reportWarning(id, frozenGlobalRule, "the global "+id.Name+" is frozen when this function runs, so it cannot change").Hint = parser.StateHint
	}
}

// isMutatingMethod reports whether the method name of a list, a dict or a set changes its receiver.
func isMutatingMethod(name string) bool {
	return slices.Contains([]string{"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem", "remove", "reverse", "setdefault", "sort", "update"}, name)
}

// findLoadTimeFunctions sets c.loadTimeFunctions to the functions that the top level calls, directly or not.
func (c *checker) findLoadTimeFunctions() {
	callees := map[*function][]*function{} // by caller, which is nil for the top level
	for _, fn := range c.functions {
		if fn.variable == nil || !fn.variable.isTopLevel {
			if len(fn.roles) == 0 {
				callees[fn.outer] = append(callees[fn.outer], fn)
			}
			continue
		}
		for _, use := range fn.variable.uses {
			if use.isCall() {
				callees[use.function] = append(callees[use.function], fn)
			}
		}
	}
	c.loadTimeFunctions = map[*function]bool{}
	for pending := []*function{nil}; len(pending) > 0; pending = pending[1:] {
		if caller := pending[0]; !c.loadTimeFunctions[caller] {
			c.loadTimeFunctions[caller], pending = true, append(pending, callees[caller]...)
		}
	}
}
