package builtins

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newControlMembers() []contract.Member {
	return []contract.Member{
		{
			Name: "fail", Signature: dialect.DeclareSignature(`(message: str, code: str = "failed", hint: str = "", data = None)`), Fn: wrapPureBuiltin(failCall),
			Doc: "Ends the call with an error. `code` is one of the host's codes, `unknown_tool invalid_arguments invalid_result not_found " +
				"failed blocked denied timeout cancelled limit`, or any other word that you choose. `hint` tells the caller how to fix the " +
				"problem, and `data` is plain data that is returned with the error.",
		},
		NewCatchMember(),
		{
			Name: "call", Signature: dialect.DeclareSignature("(name: str, /, *args, **kwargs)"), Fn: wrapEffectBuiltin(0, callTool),
			Doc: "Calls another tool and returns its result. The call goes through the same checks and hooks as any other call. It uses the " +
				"same version of every extension as the current call, and has the same deadline. Calls can be nested at most 16 deep.",
		},
		{Name: "sleep", Signature: dialect.DeclareSignature("(seconds: float) -> None"), Fn: wrapEffectBuiltin(0, sleepSeconds), Doc: "Waits for a number of seconds. The wait ends early if the call is cancelled or times out."},
	}
}

func failCall(call *builtinCall) (starlark.Value, error) {
	var (
		failure                = extension.Errorf(extension.CodeFailed, "%w", dialect.ErrExplicitFailure)
		data    starlark.Value = starlark.None
	)
	err := call.UnpackArgs(&failure.Message, &failure.Code, &failure.Hint, &data)
	if err == nil && data != starlark.None {
		failure.Data, err = contract.AppendJSON(nil, data, call.GetLimits())
		err = call.WrapError(err)
	}
	if err != nil {
		return nil, err
	}
	return nil, failure
}

// NewCatchMember returns the builtin vis.catch.
func NewCatchMember() contract.Member {
	return contract.Member{
		Name: "catch", Signature: dialect.DeclareSignature("(fn: Callable, /, *args, **kwargs) -> vis.Caught"), Fn: wrapPureBuiltin(catchError),
		Doc: "Calls `fn` and catches its error. The result has the fields `ok`, `value` and `error`, and is truthy if `fn` succeeded. An " +
			"error has the fields `code`, `message`, `hint` and `data`. The current call's own cancellation, timeout or limit error is " +
			"never caught.",
	}
}

var catchResultType = &contract.ObjectType{
	Name: "vis.Caught", RuntimeName: "caught", TruthField: "ok", Doc: "The result of `vis.catch`. It is truthy if the function succeeded.",
	Fields: []contract.ObjectField{
		{Name: "ok", Type: "bool", Doc: "Whether the function succeeded."},
		{Name: "value", Doc: "The result of the function, or None if it failed."},
		{Name: "error", Type: "vis.Error | None", Doc: "The error, or None if the function succeeded."},
	},
}

func catchError(call *builtinCall) (starlark.Value, error) {
	var (
		fn     starlark.Callable
		args   starlark.Tuple
		kwargs []starlark.Tuple
	)
	if err := call.UnpackArgs(&fn, &args, &kwargs); err != nil {
		return nil, fmt.Errorf("%w; pass the function and then its arguments, as in %s(int, text)", err, call.Name)
	}
	value, err := starlark.Call(call.Thread, fn, args, kwargs)
	if err == nil {
		return catchResultType.NewRecord(starlark.True, value, starlark.None), nil
	}
	caughtErr := extension.AsError((*dialect.Sources)(nil).ExplainError(err))
	if dialect.GetRun(call.Thread).GetStopError() != nil || errors.Is(err, dialect.ErrLimit) {
		return nil, err
	}
	return catchResultType.NewRecord(starlark.False, starlark.None, caughtErr.ToStarlark()), nil
}

func callTool(call *builtinCall) (starlark.Value, error) {
	var (
		name   string
		args   starlark.Tuple
		kwargs []starlark.Tuple
	)
	if err := call.UnpackArgs(&name, &args, &kwargs); err != nil {
		return nil, fmt.Errorf("%w; the first argument is the tool's name, as a string", err)
	}
	return call.CallTool(name, args, kwargs)
}

func sleepSeconds(call *builtinCall) (starlark.Value, error) {
	var duration secondsArg
	if err := call.UnpackArgs(&duration); err != nil {
		return nil, err
	}
	return starlark.None, call.RunBlockingCall(func(ctx context.Context) error {
		select {
		case <-time.After(time.Duration(duration)):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
