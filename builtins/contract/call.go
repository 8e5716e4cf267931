package contract

import (
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A BuiltinFunc implements a builtin.
type BuiltinFunc = func(BuiltinCall) (starlark.Value, error)

// A BuiltinCall holds the thread and the arguments of one call of a builtin.
type BuiltinCall struct {
	Thread *starlark.Thread
	// Name is the builtin's full name, such as "vis.fs.read".
	Name      string
	Signature *dialect.BuiltinSignature
	Args      starlark.Tuple
	Kwargs    []starlark.Tuple
}

// NewBuiltin returns a builtin that calls fn, and uses name in its error messages.
func NewBuiltin(name string, signature *dialect.BuiltinSignature, fn BuiltinFunc) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, builtin *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return fn(BuiltinCall{Thread: thread, Name: builtin.Name(), Signature: signature, Args: args, Kwargs: kwargs})
	})
}

// UnpackArgs stores the call's arguments in targets, one for each parameter of the signature. See
// [dialect.BuiltinSignature.UnpackArgs]. The error starts with the builtin's name.
func (c BuiltinCall) UnpackArgs(targets ...any) error {
	return c.WrapError(c.Signature.UnpackArgs(c.Args, c.Kwargs, targets...))
}

// DecodeArg validates arg, the value of the parameter paramName, against argType, and stores
// it in the Go value that target points to. It does nothing if arg is nil.
func (c BuiltinCall) DecodeArg(paramName string, argType *Type, arg starlark.Value, target any) error {
	if arg == nil {
		return nil
	}
	validated, err := argType.ValidateValue(paramName, arg, c.GetLimits())
	if err == nil {
		err = DecodeValue(validated, target)
	}
	return c.WrapError(err)
}

// GetLimits returns the limits of the calling thread.
func (c BuiltinCall) GetLimits() dialect.Limits { return GetLimits(c.Thread) }

// WrapError prefixes the message of err with the builtin's name. It returns err
// unchanged if err is nil, or if a method of c has already added the prefix.
func (c BuiltinCall) WrapError(err error) error {
	prefixed, ok := err.(*builtinError) //nolint:errorlint // only the outermost error determines the prefix
	if err == nil || ok && prefixed.builtinName == c.Name {
		return err
	}
	return &builtinError{builtinName: c.Name, message: c.Name + ": " + err.Error(), cause: err}
}

// A builtinError is an error whose message starts with builtinName.
type builtinError struct {
	builtinName, message string
	cause                error
}

func (e *builtinError) Error() string { return e.message }
func (e *builtinError) Unwrap() error { return e.cause }
