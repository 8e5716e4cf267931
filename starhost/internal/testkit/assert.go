package testkit

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// Error codes that end a test.
const (
	codeAssertion = "assertion"
	codeSkipped   = "skipped"
)

// A testCall is one call of a builtin of assert or vis.testing.
type testCall struct {
	*Test
	contract.BuiltinCall
}

// newMember returns a documented builtin that calls fn with t.
func (t *Test) newMember(name, signature string, fn func(*testCall) (starlark.Value, error), doc string) contract.Member {
	return contract.Member{
		Name: name, Signature: dialect.DeclareSignature(signature), Doc: doc,
		Fn: func(base contract.BuiltinCall) (starlark.Value, error) { return fn(&testCall{t, base}) },
	}
}

// failTest records a failed assertion, so that the test fails even if the script catches the returned error. msg
// is the assertion's optional msg argument.
func (call *testCall) failTest(msg, format string, args ...any) (starlark.Value, error) {
	if msg != "" {
		msg += ": "
	}
	err := extension.Errorf(codeAssertion, "%s: %s%s", call.Name, msg, fmt.Sprintf(format, args...))
	pos := call.Thread.CallFrame(1).Pos
	if call.failure == nil {
		call.failure = extension.AsError(err).SetDefaultPosition(pos.Filename(), int(pos.Line))
	}
	return nil, err
}

func (t *Test) newAssertModule() *contract.Module {
	newOrderMember := func(name string, op syntax.Token) contract.Member {
		return t.newMember(name, `(a, b, msg: str = "") -> None`, newOrderAssertion(op), fmt.Sprintf("Fails unless `a %s b`.", op))
	}
	return &contract.Module{
		Name: "assert",
		Doc:  "Assertions for `*_test.star` files. A failed assertion ends the test, and its `msg` argument is shown with the failure.",
		Members: []contract.Member{
			t.newMember("eq", `(got, want, msg: str = "") -> None`, newEqualityAssertion(true),
				"Fails unless the values are equal, and shows a diff. At any depth, a record equals a dict or another record with the same fields."),
			t.newMember("ne", `(got, other, msg: str = "") -> None`, newEqualityAssertion(false), "Fails if `assert.eq` would pass."),
			t.newMember("true", `(value, msg: str = "") -> None`, newTruthAssertion(true), "Fails unless the value is truthy."),
			t.newMember("false", `(value, msg: str = "") -> None`, newTruthAssertion(false), "Fails unless the value is falsy."),
			newOrderMember("lt", syntax.LT), newOrderMember("le", syntax.LE), newOrderMember("gt", syntax.GT), newOrderMember("ge", syntax.GE),
			t.newMember("near", `(got: float, want: float, tolerance: float = 1e-9, msg: str = "") -> None`, assertNear, "Fails unless two numbers differ by at most `tolerance`."),
			t.newMember("contains", `(container, item, msg: str = "") -> None`, newContainsAssertion(true), "Fails unless `item in container`, comparing items as `assert.eq` does."),
			t.newMember("not_contains", `(container, item, msg: str = "") -> None`, newContainsAssertion(false), "Fails if `assert.contains` would pass."),
			t.newMember("matches", `(text: str, pattern: str, msg: str = "") -> None`, assertMatches, "Fails unless the regular expression matches somewhere in the text."),
			t.newMember("fails", `(fn: Callable, message: str = "", code: str = "") -> vis.Error`, assertFails,
				"Calls `fn` with no arguments, and fails unless `fn` fails. `message` is a substring of the expected error message, or a "+
					"regular expression that matches part of it. `code` is the expected error code. Returns the error, which has the fields `code "+
					"message hint data`."),
		},
	}
}

// checkSize returns an error if values are too large or too deeply nested to compare or format.
func (call *testCall) checkSize(values ...starlark.Value) error {
	return call.WrapError(dialect.CheckSize(starlark.Tuple(values), call.GetLimits()))
}

// unpackOperands unpacks two operands and msg, and checks the size of the operands.
func (call *testCall) unpackOperands() (first, second starlark.Value, msg string, err error) {
	if err = call.UnpackArgs(&first, &second, &msg); err == nil {
		err = call.checkSize(first, second)
	}
	return first, second, msg, err
}

func newEqualityAssertion(expectEqual bool) func(*testCall) (starlark.Value, error) {
	return func(call *testCall) (starlark.Value, error) {
		actual, other, msg, err := call.unpackOperands()
		switch {
		case err != nil || areEqual(actual, other) == expectEqual:
			return starlark.None, err
		case expectEqual:
			return call.failTest(msg, "%s", formatDifference(actual, other))
		}
		return call.failTest(msg, "both are %s", formatShort(actual))
	}
}

func newTruthAssertion(expected starlark.Bool) func(*testCall) (starlark.Value, error) {
	return func(call *testCall) (starlark.Value, error) {
		var (
			value starlark.Value
			msg   string
		)
		if err := call.UnpackArgs(&value, &msg); err != nil || value.Truth() == expected {
			return starlark.None, err
		}
		if err := call.checkSize(value); err != nil {
			return nil, err
		}
		return call.failTest(msg, "got %s", formatShort(value))
	}
}

func newOrderAssertion(op syntax.Token) func(*testCall) (starlark.Value, error) {
	return func(call *testCall) (starlark.Value, error) {
		left, right, msg, err := call.unpackOperands()
		if err != nil {
			return nil, err
		}
		if ok, err := starlark.Compare(op, left, right); err != nil || ok {
			return starlark.None, err
		}
		return call.failTest(msg, "%s %s %s is false", formatShort(left), op, formatShort(right))
	}
}

// numberArg unpacks an int or a float.
type numberArg float64

// Unpack implements [starlark.Unpacker].
func (n *numberArg) Unpack(arg starlark.Value) error {
	floatValue, ok := starlark.AsFloat(arg)
	if *n = numberArg(floatValue); !ok {
		return fmt.Errorf("got %s, expected a number", arg.Type())
	}
	return nil
}

func assertNear(call *testCall) (starlark.Value, error) {
	var (
		actual, expected numberArg
		tolerance        numberArg = 1e-9
		msg              string
	)
	if err := call.UnpackArgs(&actual, &expected, &tolerance, &msg); err != nil || math.Abs(float64(actual-expected)) <= float64(tolerance) {
		return starlark.None, err
	}
	return call.failTest(msg, "got %v, expected within %v of %v", actual, tolerance, expected)
}

func newContainsAssertion(expectFound bool) func(*testCall) (starlark.Value, error) {
	return func(call *testCall) (starlark.Value, error) {
		container, item, msg, err := call.unpackOperands()
		if err != nil {
			return nil, err
		}
		found, err := containsItem(container, item)
		switch {
		case err != nil || found == expectFound:
			return starlark.None, err
		case expectFound:
			return call.failTest(msg, "%s is not in %s", formatShort(item), formatFull(container))
		}
		return call.failTest(msg, "%s is in %s", formatShort(item), formatFull(container))
	}
}

func containsItem(container, item starlark.Value) (bool, error) {
	if items, ok := container.(starlark.Iterable); ok {
		for element := range starlark.Elements(items) {
			if areEqual(element, item) {
				return true, nil
			}
		}
		return false, nil
	}
	found, err := starlark.Binary(syntax.IN, item, container)
	return found == starlark.True, err
}

func assertMatches(call *testCall) (starlark.Value, error) {
	var text, pattern, msg string
	if err := call.UnpackArgs(&text, &pattern, &msg); err != nil {
		return nil, err
	}
	if ok, err := regexp.MatchString(pattern, text); err != nil || ok {
		return starlark.None, err
	}
	return call.failTest(msg, "%#q doesn't match in %s", pattern, formatFull(starlark.String(text)))
}

// A functionArg unpacks the function that assert.fails calls.
type functionArg struct{ starlark.Callable }

// Unpack implements [starlark.Unpacker].
func (f *functionArg) Unpack(arg starlark.Value) error {
	if f.Callable, _ = arg.(starlark.Callable); f.Callable == nil {
		return fmt.Errorf("got %s, expected a function; write assert.fails(lambda: ...)", arg.Type())
	}
	return nil
}

func assertFails(call *testCall) (starlark.Value, error) {
	var (
		fn            functionArg
		message, code string
	)
	if err := call.UnpackArgs(&fn, &message, &code); err != nil {
		return nil, err
	}
	// Missing arguments are a bug in the test, and must not count as the expected failure.
	if function, ok := fn.Callable.(*starlark.Function); ok && hasRequiredParams(function) {
		return nil, fmt.Errorf("%s: %s needs arguments; write %s(lambda: %s(...))", call.Name, function.Name(), call.Name, function.Name())
	}
	value, err := starlark.Call(call.Thread, fn.Callable, nil, nil)
	if err == nil {
		if err := call.checkSize(value); err != nil {
			return nil, err
		}
		return call.failTest("", "it succeeded, and returned %s", formatShort(value))
	}
	if dialect.GetRun(call.Thread).GetStopError() != nil || call.failure != nil || call.skipped != nil {
		return nil, err
	}
	actualErr := extension.AsError((*dialect.Sources)(nil).ExplainError(err))
	matched, _ := regexp.MatchString(message, actualErr.Message) // an invalid pattern is matched as a substring below
	switch {
	case code != "" && actualErr.Code != code:
		return call.failTest("", "got the code %q, expected %q; the message is: %s", actualErr.Code, code, actualErr.Message)
	case !matched && !strings.Contains(actualErr.Message, message):
		return call.failTest("", "got the message %q, expected %q in it", actualErr.Message, message)
	}
	return actualErr.ToStarlark(), nil
}

func hasRequiredParams(fn *starlark.Function) bool {
	namedCount := fn.NumParams()
	for _, isVariadic := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if isVariadic {
			namedCount--
		}
	}
	for i := range namedCount {
		if fn.ParamDefault(i) == nil {
			return true
		}
	}
	return false
}
