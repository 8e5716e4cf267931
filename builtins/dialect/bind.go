package dialect

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// An ThreadBinder is a placeholder for vis.state that resolves to a different value on each
// thread. Starlark does not pass the thread to an index operation, so the expression
// vis.state is rewritten to call Bind. A value of any other type is passed through unchanged.
type ThreadBinder interface {
	starlark.Value
	BindThread(*starlark.Thread) (starlark.Value, error)
}

var stateBinder = starlark.NewBuiltin("vis.state", func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
	if v, ok := args[0].(ThreadBinder); ok {
		return v.BindThread(thread)
	}
	return args[0], nil
})

// rewriteStateAccess wraps x in a call of stateBinder if x is vis.state, and otherwise returns it unchanged.
func (r *rewriter) rewriteStateAccess(x *syntax.DotExpr) syntax.Expr {
	if module, ok := x.X.(*syntax.Ident); !ok || module.Name != "vis" || x.Name.Name != "state" {
		return x
	}
	r.hasChecks = true
	return &syntax.CallExpr{Fn: newIdent(x.Dot, bindCheck), Lparen: x.Dot, Args: []syntax.Expr{x}, Rparen: x.Dot}
}
