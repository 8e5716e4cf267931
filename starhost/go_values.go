package starhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// An Object gives scripts the listed methods of a Go value, and nothing else of it. It can be a parameter or a
// result of a [Func], a constant of a [Module], or part of the input or the result of [Host.Invoke] and
// [Host.CallAll]. It is not plain data, so scripts cannot store it or return it to other callers.
type Object struct {
	typeName string
	value    any
	methods  []Func
}

// NewObject returns an object whose type has the name typeName in scripts. methods follow the rules of a module's
// functions, and are usually method values of value, as in Typed(builder.AddTarget). If calls that run at the same
// time share the object, they must be safe for concurrent use.
func NewObject(typeName string, value any, methods ...Func) *Object {
	return &Object{typeName, value, slices.Clone(methods)}
}

var (
	_ starlark.HasAttrs = (*Object)(nil)
	_ contract.Handle   = (*Object)(nil)
)

// Unwrap returns the value that was passed to [NewObject].
func (o *Object) Unwrap() any { return o.value }

// String implements [starlark.Value]. It shows only the type name.
func (o *Object) String() string { return "<" + o.typeName + ">" }

// Type implements [starlark.Value].
func (o *Object) Type() string { return o.typeName }

// Freeze implements [starlark.Value]. It does not affect the Go value.
func (*Object) Freeze() {}

// Truth implements [starlark.Value].
func (*Object) Truth() starlark.Bool { return true }

// Hash implements [starlark.Value].
func (o *Object) Hash() (uint32, error) { return starlark.String(o.typeName).Hash() }

// Attr implements [starlark.HasAttrs].
func (o *Object) Attr(name string) (starlark.Value, error) {
	i := slices.IndexFunc(o.methods, func(method Func) bool { return method.Name == name })
	if i < 0 {
		return nil, nil
	}
	method := &o.methods[i]
	tool, err := method.buildTool(o.typeName, true)
	if err != nil {
		return nil, err
	}
	return starlark.NewBuiltin(tool.Name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return callGoFunction(thread, tool, method.Pure, args, kwargs)
	}), nil
}

// AttrNames implements [starlark.HasAttrs].
func (o *Object) AttrNames() []string {
	names := make([]string, len(o.methods))
	for i, method := range o.methods {
		names[i] = method.Name
	}
	return names
}

// A Callback is a script's function that was passed to a [Func]. Declare it as a field of the function's input.
// It stays valid until the handler that passed it returns.
type Callback contract.Callback

// Call calls the script's function with the positional arguments args, and returns its result as an Out. Values are
// converted as in [Host.Invoke]. The function runs as a part of the handler that passed it, under the same
// permissions, deadline and step limit.
//
// ctx must be the context of the [Func] that the handler is calling now. Concurrent calls run one at a time.
func (c Callback) Call[Out any](ctx context.Context, args ...any) (Out, error) {
	var output, zero Out
	result, err := ScopeOf(ctx).runCallback(c, args)
	if err == nil {
		if err = contract.DecodeNative(result, &output, nil); err != nil {
			err = extension.Errorf(CodeInvalidResult, "the callback's result does not fit %s: %w", reflect.TypeFor[Out](), err)
		}
	}
	if err != nil {
		return zero, extension.AsError(err)
	}
	return output, nil
}

func (s *Scope) runCallback(callback Callback, goArgs []any) (result starlark.Value, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	function := contract.Callback(callback).GetFunction(s.callbackOwner)
	switch {
	case contract.Callback(callback).IsZero():
		return nil, errors.New("starhost: the callback is the zero value, because the script passed no function")
	case s.callbackOwner == nil:
		return nil, errors.New("starhost: ctx is not the context of a Go function that a script is calling; pass that context to Callback.Call")
	case function == nil || s.run == nil:
		return nil, errors.New("starhost: the callback has expired; it can only be called with the context of a Go function that its own handler is calling")
	}
	limits, args := s.run.GetLimits(), make(starlark.Tuple, len(goArgs))
	for i, goArg := range goArgs {
		if args[i], err = contract.ConvertNativeFromGo(goArg, limits); err != nil {
			return nil, wrapValidationError(err, CodeInvalidArguments, fmt.Sprintf("invalid argument %d for the callback", i+1))
		}
	}
	var sources *dialect.Sources
	if s.invocation != nil {
		sources = s.invocation.ext.Sources
	}
	if result, err = s.run.CallFunction(sources, function, args, nil); err == nil && s.invocation != nil {
		err = s.invocation.commitStateTx() // the Go function may block next
	}
	if err != nil {
		return nil, err
	}
	if result, _, err = (&contract.Contract{Result: contract.Any}).ValidateResult(result, limits, true); err != nil {
		return nil, wrapValidationError(err, CodeInvalidResult, "the callback returned an invalid result")
	}
	return result, nil
}

// ContextOf returns the context of the call that thread is executing, for a builtin in [Options.Predeclared]. It has
// the values of the caller's context, and is done at the call's deadline. While a script loads or renders an
// Activity it must have no side effects, so the context is then already cancelled.
func ContextOf(thread *starlark.Thread) context.Context {
	if run := dialect.GetRun(thread); run != nil {
		if inv, ok := run.GetLocal().(*invocation); ok {
			return inv.ensureThreadContext()
		}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(errors.New("side effects are only available inside a handler, not at load time"))
	return ctx
}

func (inv *invocation) ensureThreadContext() context.Context {
	if inv.threadContext == nil {
		ctx, release := inv.run.NewContext()
		ctx, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(inv.host.lifetimeCtx, cancel)
		inv.DeferCleanup(func() {
			stop()
			cancel()
			release()
		})
		inv.threadContext = inv.addSpan(dialect.ReportTimeout(ctx))
	}
	return inv.threadContext
}

// addPredeclared freezes the values of [Options.Predeclared], which all calls share, and adds them to predeclared.
func (h *Host) addPredeclared(predeclared starlark.StringDict) error {
	for name, value := range h.opts.Predeclared {
		switch {
		case value == nil:
			return fmt.Errorf("invalid Options.Predeclared: %s is nil", name)
		case name == "vis" || slices.ContainsFunc(h.opts.Modules, func(module Module) bool { return module.Name == name }):
			return fmt.Errorf("invalid Options.Predeclared: %s conflicts with a module", name)
		}
		if err := checkIdentifier(name); err != nil {
			return fmt.Errorf("invalid Options.Predeclared: %w", err)
		}
		value.Freeze()
		predeclared[name] = value
	}
	return nil
}
