package analysis

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/hooks"
)

// registrations holds what a file passes to the declaration builtins and to the builtins that catch errors.
type registrations struct {
	registersExtension bool
	// tools holds the functions of the tools whose names are constant.
	tools   map[string]*function
	hookOps []*syntax.ListExpr
}

// A role is one use of a function as the argument of a builtin that calls it.
type role struct {
	kind     roleKind
	argument syntax.Expr
	ops      syntax.Expr // of a hook
}

type roleKind uint8

const (
	toolRole roleKind = iota
	hookRole
	envCallbackRole
	commandRole
	// caughtRole is for vis.catch, and expectedFailureRole for assert.fails.
	caughtRole
	expectedFailureRole
)

// isCalledOnlyAs reports whether fn has a role of kind, and no other use.
func (fn *function) isCalledOnlyAs(kind roleKind) bool {
	if len(fn.roles) == 0 || slices.ContainsFunc(fn.roles, func(other role) bool { return other.kind != kind }) {
		return false
	}
	return fn.variable == nil || len(fn.variable.uses) == len(fn.roles)
}

// findFunction returns the function of this file that x always is, or nil. x may be nil.
func (r *Result) findFunction(x syntax.Expr) *function {
	if id, ok := x.(*syntax.Ident); ok {
		if v := r.getVariable(id); v != nil && len(v.bindings) == 1 {
			return r.functions[v.bindings[0].source]
		}
	}
	return r.functions[x]
}

func (r *Result) addRole(argument syntax.Expr, kind roleKind, ops syntax.Expr) *function {
	fn := r.findFunction(argument)
	if fn != nil && !slices.ContainsFunc(fn.roles[max(len(fn.roles)-maxUnionSize, 0):], func(other role) bool { return other.argument == argument }) {
		fn.roles = append(fn.roles, role{kind, argument, ops})
	}
	return fn
}

func (r *Result) findRegistrations() {
	r.tools = map[string]*function{}
	for _, call := range r.predeclaredCalls {
		switch r.getPredeclaredName(call.Fn) {
		case "vis.register_extension":
			r.registersExtension = true
		case "vis.Symbol":
			arguments := splitArguments(call)
			target := arguments.find(0, "fn_or_namespace")
			name, isKnown := r.findConstantString(arguments.find(1, "name"))
			if id, ok := target.(*syntax.Ident); ok && arguments.find(1, "name") == nil && !arguments.isOpen {
				name, isKnown = id.Name, true
			}
			r.addTools(target, name, isKnown, 0)
		case "vis.Guard", "vis.OpHook":
			arguments := splitArguments(call)
			r.addRole(arguments.find(1, "fn"), hookRole, arguments.find(0, "ops"))
			if ops, ok := arguments.find(0, "ops").(*syntax.ListExpr); ok {
				r.hookOps = append(r.hookOps, ops)
			}
		case "vis.Extension":
			for _, keyword := range []string{"ctx", "prompt", "activation"} {
				r.addRole(splitArguments(call).find(-1, keyword), envCallbackRole, nil)
			}
		case "vis.SlashCommand":
			r.addRole(splitArguments(call).find(1, "run"), commandRole, nil)
		case "vis.catch":
			r.addRole(splitArguments(call).find(0, ""), caughtRole, nil)
		case "assert.fails":
			r.addRole(splitArguments(call).find(0, "fn"), expectedFailureRole, nil)
		}
	}
}

// addTools records the tools in target, a function, a vis.method or a struct of them.
func (r *Result) addTools(target syntax.Expr, name string, isNameKnown bool, depth int) {
	const maxDepth = 3
	if fn := r.addRole(target, toolRole, nil); fn != nil && isNameKnown {
		r.tools[name] = fn
	}
	call, isCall := target.(*syntax.CallExpr)
	if depth == 0 {
		call, isCall = r.findConstant(target).(*syntax.CallExpr)
	}
	if !isCall || depth == maxDepth {
		return
	}
	switch arguments := splitArguments(call); r.getPredeclaredName(call.Fn) {
	case "vis.method":
		r.addTools(arguments.find(0, "fn"), name, isNameKnown && depth > 0, depth+1)
	case "struct":
		for _, keyword := range arguments.keywords {
			if memberName := keyword.X.(*syntax.Ident).Name; !strings.HasPrefix(memberName, "_") {
				r.addTools(keyword.Y, name+"."+memberName, isNameKnown, depth+1)
			}
		}
	}
}

// inferReceivedType returns the type that the host passes as the first argument of fn, if only the host calls it.
func (r *Result) inferReceivedType(fn *function) valueType {
	getDeclaredType := func(name string) valueType {
		return r.analyzer.convertStaticType(dialect.StaticType{{Name: name}}, nil)
	}
	switch {
	case fn.isCalledOnlyAs(envCallbackRole):
		return getDeclaredType("vis.Env")
	case fn.isCalledOnlyAs(commandRole):
		return getDeclaredType("vis.CommandContext")
	case !fn.isCalledOnlyAs(hookRole):
		return nil
	}
	ops, keys := r.listHookArguments(fn)
	return getDeclaredType("vis.Call").mapShapes(func(call *shape) {
		if ops == nil {
			return
		}
		args := r.analyzer.buildMember(call, "args")
		args.typ = args.typ.mapShapes(func(dict *shape) { dict.keys, dict.keysOrigin = keys, strings.Join(ops, " or ") })
		call.symbols, call.ops = []*symbol{args}, ops
	})
}

// listHookArguments returns the ops of the hook fn and the keys of their arguments, or nil if any of them is unknown.
func (r *Result) listHookArguments(fn *function) (ops, keys []string) {
	for _, hook := range fn.roles {
		list, ok := hook.ops.(*syntax.ListExpr)
		if !ok {
			return nil, nil
		}
		for _, element := range list.List {
			op, _ := r.findConstantString(element)
			opKeys, isKnown := r.listOpArguments(op)
			if !isKnown {
				return nil, nil
			}
			ops, keys = append(ops, op), append(keys, opKeys...)
		}
	}
	return ops, slices.Compact(slices.Sorted(slices.Values(keys)))
}

// listOpArguments returns the keys of call.args for a built-in operation, or for a tool of this file.
func (r *Result) listOpArguments(op string) (keys []string, isKnown bool) {
	tool := r.tools[op]
	if tool == nil {
		return hooks.ListOpArguments(op), slices.Contains(hooks.ListBuiltinOps(), op)
	}
	for _, param := range r.getFunctionType(tool.node)[0].signature.GetParams() {
		if keys = append(keys, param.Name); param.Kind == dialect.VariadicKwargs {
			return nil, false
		}
	}
	return keys, true
}
