package dialect

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
)

var (
	mapSignature      = DeclareSignature(`(function: Callable, iterable: Iterable, /, *iterables: Iterable) -> list`)
	filterSignature   = DeclareSignature(`(function: Callable | None, iterable: Iterable, /) -> list`)
	extremumSignature = DeclareSignature(`(iterable_or_value, /, *values, key: Callable = None, default = None)`)
)

// mapElements implements map.
func mapElements(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var function starlark.Callable
	if err := unpackNamedArgs(b.Name(), mapSignature, args, kwargs, &function, new(starlark.Iterable), new(starlark.Tuple)); err != nil {
		return nil, err
	}
	return collectResults(thread, b.Name(), args[1:], func(elements starlark.Tuple) (starlark.Value, error) {
		return starlark.Call(thread, function, elements, nil)
	})
}

// filterElements implements filter.
func filterElements(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var function starlark.Value
	if err := unpackNamedArgs(b.Name(), filterSignature, args, kwargs, &function, new(starlark.Iterable)); err != nil {
		return nil, err
	}
	if _, ok := function.(starlark.Callable); !ok && function != starlark.None {
		return nil, fmt.Errorf("filter: for parameter function: got %s, expected Callable | None", function.Type())
	}
	return collectResults(thread, b.Name(), args[1:], func(elements starlark.Tuple) (_ starlark.Value, err error) {
		condition := elements[0]
		if function != starlark.None {
			condition, err = starlark.Call(thread, function, elements, nil)
		}
		if err != nil || !condition.Truth() {
			return nil, err
		}
		return elements[0], nil
	})
}

// collectResults calls computeResult with one element of each iterable until the shortest is exhausted, and returns
// a list of the results that are not nil. Each call counts as one step, and the run can be stopped between two calls.
func collectResults(thread *starlark.Thread, name string, iterables starlark.Tuple, computeResult func(starlark.Tuple) (starlark.Value, error)) (starlark.Value, error) {
	iterators := make([]starlark.Iterator, len(iterables))
	for i, iterable := range iterables {
		if iterators[i] = starlark.Iterate(iterable); iterators[i] == nil {
			return nil, fmt.Errorf("%s: got %s, expected Iterable", name, iterable.Type())
		}
		defer iterators[i].Done()
	}
	run, limits := GetRun(thread), getLimits(thread)
	var results []starlark.Value
	for {
		elements := make(starlark.Tuple, len(iterators)) // the callee may retain its arguments
		for i, iterator := range iterators {
			if !iterator.Next(&elements[i]) {
				return starlark.NewList(results), nil
			}
		}
		if thread.Steps++; run != nil {
			if run.checkLimits(); run.GetStopError() != nil {
				return nil, run.GetStopError()
			}
		}
		switch result, err := computeResult(elements); {
		case err != nil:
			return nil, err
		case result == nil:
		case len(results) >= limits.Value/elementSize:
			return nil, newTooLargeError("result of "+name, *limits)
		default:
			results = append(results, result)
		}
	}
}

// findExtremum adds the keyword argument default to max and min.
func findExtremum(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	standard := getStandardBuiltin(b.Name())
	if !slices.ContainsFunc(kwargs, func(pair starlark.Tuple) bool {
		return pair[0] == starlark.String("default") || pair[1] == starlark.None
	}) {
		return standard.CallInternal(thread, args, kwargs)
	}
	var first, defaultValue starlark.Value
	var key starlark.Callable
	if err := unpackNamedArgs(b.Name(), extremumSignature, args, kwargs, &first, new(starlark.Tuple), &key, &defaultValue); err != nil {
		return nil, err
	}
	if defaultValue != nil && len(args) > 1 {
		return nil, fmt.Errorf("%s: got %d positional arguments with default, expected one iterable", b.Name(), len(args))
	}
	if iterable, ok := first.(starlark.Iterable); ok && defaultValue != nil {
		if starlark.Len(iterable) < 0 { // it may support only one iteration
			args = starlark.Tuple{starlark.Tuple(slices.Collect(starlark.Elements(iterable)))}
		}
		if starlark.Len(args[0]) == 0 {
			return defaultValue, nil
		}
	}
	return standard.CallInternal(thread, args, appendKeyArgument(nil, key))
}
