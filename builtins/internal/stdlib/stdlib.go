// Package stdlib implements the pure modules that are predeclared in every script: json, math, time, re, path,
// shlex, base64 and hashlib, and the functions sum and round.
//
// They follow Python where Starlark allows. None accesses files, processes or the network, and all enforce the
// [dialect.Limits] of the calling thread.
package stdlib

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// NewModules returns the modules. They are immutable. Share them between all scripts and goroutines, so that these
// use one cache of compiled patterns.
func NewModules() []*contract.Module {
	return []*contract.Module{
		newJSONModule(), newMathModule(), newTimeModule(), newRegexpModule(),
		newPathModule(), newShlexModule(), newBase64Module(), newHashlibModule(),
	}
}

// NewFunctions returns the functions that belong to no module.
func NewFunctions() []contract.Member {
	return []contract.Member{
		newFunction("sum", "(iterable: Iterable, start = 0)",
			`Return start plus the sum of the items. True counts as 1. To join strings, use "".join.`, sumItems),
		newFunction("round", "(number: float, ndigits: int = None) -> int | float",
			"Round to an int, or to ndigits decimal places. A tie is rounded to the even digit.\n"+
				`To format a number with a fixed number of decimal places, write f"{x:.2f}".`, roundNumber),
	}
}

// DeclareTypes returns the types of the values that the modules' functions return.
func DeclareTypes() []dialect.TypeDeclaration {
	return append(declareTimeTypes(),
		dialect.TypeDeclaration{Name: "re.Pattern", Doc: "A compiled regular expression, from re.compile.", Members: getPatternAttributes().DeclareMembers()},
		dialect.TypeDeclaration{Name: "re.Match", Doc: `The result of a successful search. m[1] and m["name"] also return groups.`, Members: matchAttributes.DeclareMembers()},
		commandType.DeclareType(),
		dialect.TypeDeclaration{Name: "hashlib.Hash", Doc: "The state of one hash computation.", Members: hashAttributes.DeclareMembers()},
	)
}

// A builtinImpl implements a builtin. Its errors need not include the builtin's name.
type builtinImpl func(call contract.BuiltinCall) (starlark.Value, error)

func newFunction(name, signature, doc string, fn builtinImpl) contract.Member {
	return newFunctionWithSignature(name, dialect.DeclareSignature(signature), doc, fn)
}

// newFunctionWithSignature is [newFunction] for a signature that several functions share.
func newFunctionWithSignature(name string, signature *dialect.BuiltinSignature, doc string, fn builtinImpl) contract.Member {
	return contract.Member{Name: name, Signature: signature, Doc: doc, Fn: fn.callAndWrapError}
}

func newConstant(name, doc string, value starlark.Value) contract.Member {
	return contract.Member{Name: name, Doc: doc, Value: value}
}

// callAndWrapError calls fn, and prefixes its error with the builtin's name.
func (fn builtinImpl) callAndWrapError(call contract.BuiltinCall) (starlark.Value, error) {
	result, err := fn(call)
	return result, wrapError(call, err)
}

// wrapError prefixes err with the builtin's name, unless a callback returned it.
func wrapError(call contract.BuiltinCall, err error) error {
	if _, isFromCallback := errors.AsType[*starlark.EvalError](err); isFromCallback {
		return err // wrapping would discard the callback's stack trace
	}
	return call.WrapError(err)
}

// A sizeBudget tracks the size of a result against Limits.Value while the result is built.
type sizeBudget struct {
	run                 *dialect.Run // nil if the thread does not belong to a dialect.Runner
	usedBytes, maxBytes int
}

// itemOverheadBytes is the size of a list item, excluding its string data.
const itemOverheadBytes = 16

func newSizeBudget(call contract.BuiltinCall) *sizeBudget {
	return &sizeBudget{run: dialect.GetRun(call.Thread), maxBytes: call.GetLimits().Value}
}

// reserveBytes adds byteCount to the used size. It returns an error if the total exceeds maxBytes or the run has
// stopped.
func (b *sizeBudget) reserveBytes(byteCount int) error {
	if b.usedBytes += byteCount; b.usedBytes > b.maxBytes {
		return fmt.Errorf("%w: the result is larger than %s", dialect.ErrLimit, dialect.FormatByteSize(b.maxBytes))
	}
	return b.checkStopped()
}

func (b *sizeBudget) checkStopped() error {
	if b.run == nil {
		return nil
	}
	return b.run.GetStopError()
}

// A boundedBuilder builds a string whose size is limited by a [sizeBudget].
type boundedBuilder struct {
	*sizeBudget
	buffer strings.Builder
}

func (b *boundedBuilder) writeString(text string) error {
	err := b.reserveBytes(len(text))
	if err == nil {
		b.buffer.WriteString(text)
	}
	return err
}

func (b *boundedBuilder) buildString() starlark.String { return starlark.String(b.buffer.String()) }

// stringOrBytes unpacks a str or bytes.
type stringOrBytes string

func (d *stringOrBytes) Unpack(arg starlark.Value) error {
	switch arg := arg.(type) {
	case starlark.String:
		*d = stringOrBytes(arg)
	case starlark.Bytes:
		*d = stringOrBytes(arg)
	default:
		return fmt.Errorf("got %s, expected string or bytes", arg.Type())
	}
	return nil
}

// collectStrings returns the items, which must be strings, and reserves their size in budget.
func collectStrings(items starlark.Iterable, budget *sizeBudget) ([]string, error) {
	var collected []string
	for item := range starlark.Elements(items) {
		text, ok := item.(starlark.String)
		if !ok {
			return nil, fmt.Errorf("item %d: got %s, expected string", len(collected), item.Type())
		}
		if err := budget.reserveBytes(len(text) + 1); err != nil {
			return nil, err
		}
		collected = append(collected, string(text))
	}
	return collected, nil
}
