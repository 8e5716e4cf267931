package builtins

import (
	"os"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// A builtinCall is one call of a builtin of the vis module.
type builtinCall struct {
	contract.BuiltinCall
	// Scope is nil for a pure builtin.
	extension.Scope
	openRoots []*os.Root // closed when a builtin of vis.fs returns
}

// wrapPureBuiltin adapts a builtin that needs no handler scope, and so also works at load time.
func wrapPureBuiltin(fn func(*builtinCall) (starlark.Value, error)) contract.BuiltinFunc {
	return func(base contract.BuiltinCall) (starlark.Value, error) {
		return fn(&builtinCall{BuiltinCall: base})
	}
}

// wrapEffectBuiltin adapts a builtin with side effects. Only a handler that has every capability in required may call it.
func wrapEffectBuiltin(required extension.Capabilities, fn func(*builtinCall) (starlark.Value, error)) contract.BuiltinFunc {
	return wrapPureBuiltin(func(call *builtinCall) (_ starlark.Value, err error) {
		if call.Scope, err = extension.GetScope(call.Thread, call.Name); err != nil {
			return nil, err
		}
		if err := call.AuthorizeCapabilities(required); err != nil {
			return nil, call.WrapError(err)
		}
		return fn(call)
	})
}

// coalesceValues returns the first of values that is not nil, or None if all are nil.
func coalesceValues(values ...starlark.Value) starlark.Value {
	for _, value := range values {
		if value != nil {
			return value
		}
	}
	return starlark.None
}
