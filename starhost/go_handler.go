package starhost

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"runtime"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// A Handler is a Go function together with its contract. Create one with [Typed] or [WithSchema].
//
// The function runs on the caller's goroutine, and its context is done at the call's deadline.
// [ScopeOf] provides the equivalent of the vis module. If it returns an [*Error], the code is
// preserved; any other error, or a panic, has [CodeFailed]. Its result may also be a [Content], a
// []Content or a []Message, or []byte for a resource.
type Handler struct {
	fn            any // used only for its source position
	buildContract func(isNative bool) (*contract.Contract, error)
	callFunction  func(ctx context.Context, args starlark.Value, isNative bool) (any, error)
}

// Typed returns a handler whose contract comes from the struct In and the type
// Out, as encoding/json sees them. Each field of In is a parameter. An
// interface value in In, at any depth, gets the types of [Result.Value].
//
// A field is optional if it is a pointer, is omitempty or omitzero, or has a default. These struct
// tags describe and constrain a field:
//
//	jsonschema:"What it is."   its description
//	enum:"a,b"                 the allowed strings
//	default:"5"                its default
//	ge le gt lt                bounds on a number
//	min_length max_length      bounds on a length
//	pattern                    a regular expression that a string must match
//	identifier:"true"          replaced with a pseudonym in output under PolicyStrict
func Typed[In, Out any](fn func(context.Context, In) (Out, error)) Handler {
	return Handler{
		fn: fn,
		buildContract: func(isNative bool) (*contract.Contract, error) {
			resultType := reflect.TypeFor[Out]()
			switch any(*new(Out)).(type) {
			case Content, []Content, []Message:
				resultType = reflect.TypeFor[any]()
			}
			return getGoContract(goSignature{reflect.TypeFor[In](), resultType, isNative})
		},
		callFunction: func(ctx context.Context, args starlark.Value, isNative bool) (_ any, err error) {
			var input In
			if isNative {
				err = contract.DecodeNative(args, &input, ScopeOf(ctx).callbackOwner)
			} else {
				err = contract.DecodeValue(args, &input)
			}
			if err != nil {
				return nil, wrapValidationError(err, CodeInvalidArguments, "invalid arguments")
			}
			return fn(ctx, input)
		},
	}
}

type goSignature struct {
	input, output reflect.Type
	isNative      bool
}

// goContracts caches the contracts of [Typed] handlers by goSignature, because an [Object] needs one for each method call.
var goContracts sync.Map

// getGoContract returns a shallow copy of the contract of signature.
func getGoContract(signature goSignature) (*contract.Contract, error) {
	cached, ok := goContracts.Load(signature)
	if !ok {
		built, err := contract.NewFromGoTypes(signature.input, signature.output, signature.isNative)
		if err != nil {
			return nil, err
		}
		cached, _ = goContracts.LoadOrStore(signature, built)
	}
	return new(*cached.(*contract.Contract)), nil
}

// WithSchema returns a handler whose arguments and result are validated against the JSON Schemas
// input and output. input must describe an object, with no union at its root. output may be empty.
// fn receives a JSON object with the defaults applied.
func WithSchema(input, output string, fn func(ctx context.Context, args json.RawMessage) (any, error)) Handler {
	return Handler{
		fn: fn,
		buildContract: func(bool) (*contract.Contract, error) {
			if output == "" {
				return contract.NewFromSchemas([]byte(input), nil)
			}
			return contract.NewFromSchemas([]byte(input), []byte(output))
		},
		callFunction: func(ctx context.Context, args starlark.Value, _ bool) (any, error) {
			return fn(ctx, contract.AppendValidatedJSON(nil, args))
		},
	}
}

// buildTool returns a tool that runs h, with default options. isNative is true if only scripts call it, so that
// its values need no JSON form.
func (h Handler) buildTool(kind extension.Kind, name, description string, isNative bool) (*extension.Tool, error) {
	if h.callFunction == nil {
		return nil, errors.New("it has no Handler; create one with starhost.Typed or starhost.WithSchema")
	}
	toolContract, err := h.buildContract(isNative)
	if err != nil {
		return nil, err
	}
	toolContract.Doc = description
	handler := newGoHandler(name, h.fn, func(ctx context.Context, args starlark.Tuple) (any, error) {
		result, err := h.callFunction(ctx, args[0], isNative)
		if raw, ok := result.([]byte); ok && (kind == extension.KindResource || kind == extension.KindTemplate) {
			return starlark.Bytes(raw), err
		}
		if isNative && !toolContract.HasSchemas() {
			return nativeResult{result}, err
		}
		return result, err
	})
	return &extension.Tool{Kind: kind, Name: name, Handler: *handler, Contract: toolContract}, nil
}

// newGoHandler returns a handler that runs call as a blocking call. call is the adapter of the
// embedder's function fn, which provides the handler's source position.
func newGoHandler(name string, fn any, call func(context.Context, starlark.Tuple) (any, error)) *extension.Handler {
	builtin := starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		var (
			run    = dialect.GetRun(thread)
			result any
			err    error
		)
		scope := &Scope{run: run}
		callInScope := func(ctx context.Context) (err error) {
			defer scope.detachInvocation()
			result, err = call(context.WithValue(ctx, scopeKey{}, scope), args)
			return err
		}
		if inv, ok := run.GetLocal().(*invocation); ok {
			scope.invocation, scope.env, scope.callbackOwner = inv, inv.GetEnv(), &inv.callbackOwner
			err = inv.RunBlockingCall(callInScope)
		} else {
			scope.callbackOwner = new(contract.Owner)
			err = run.RunBlockingCall(callInScope)
		}
		if err != nil {
			return nil, err
		}
		return convertGoResult(result, run.GetLimits())
	})
	pc := reflect.ValueOf(fn).Pointer()
	file, line := runtime.FuncForPC(pc).FileLine(pc)
	return &extension.Handler{Fn: builtin, File: file, Line: line}
}

// A nativeResult marks a result whose bytes, times and durations keep their types.
type nativeResult struct{ value any }

// convertGoResult converts the result of a Go function to the Starlark value that a script would
// return.
func convertGoResult(result any, limits dialect.Limits) (starlark.Value, error) {
	convert := contract.ConvertFromGo
	if native, ok := result.(nativeResult); ok {
		result, convert = native.value, contract.ConvertNativeFromGo
	}
	switch result := result.(type) {
	case Content:
		return result.ToStarlark()
	case []Content:
		return convertList(result, Content.ToStarlark)
	case []Message:
		return convertList(result, Message.ToStarlark)
	}
	value, err := convert(result, limits)
	if err != nil {
		return nil, wrapValidationError(err, CodeInvalidResult, "invalid result")
	}
	return value, nil
}

func convertList[T any](elements []T, convert func(T) (starlark.Value, error)) (_ starlark.Value, err error) {
	values := make([]starlark.Value, len(elements))
	for i, element := range elements {
		if values[i], err = convert(element); err != nil {
			return nil, err
		}
	}
	return starlark.NewList(values), nil
}
