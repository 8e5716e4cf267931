package dialect

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"
)

var (
	copySignature    = DeclareSignature(`()`)
	countSignature   = DeclareSignature(`(value, /) -> int`)
	reverseSignature = DeclareSignature(`() -> None`)
	sortSignature    = DeclareSignature(`(*, key: Callable = None, reverse: bool = False) -> None`)
)

// copyCollection implements copy for a list, a dict and a set.
func copyCollection(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if err := unpackNamedArgs(m.name, copySignature, args, kwargs); err != nil {
		return nil, err
	}
	return getStandardBuiltin(m.receiver.Type()).CallInternal(thread, starlark.Tuple{m.receiver}, nil)
}

// countElements implements list.count.
func countElements(m *boundMethod, _ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var value starlark.Value
	if err := unpackNamedArgs(m.name, countSignature, args, kwargs, &value); err != nil {
		return nil, err
	}
	for count, start := 0, 0; ; count++ {
		i, err := findEqual(m.receiver.(*starlark.List), value, start)
		if err != nil {
			return nil, fmt.Errorf("count: %w", err)
		}
		if start = i + 1; i < 0 {
			return starlark.MakeInt(count), nil
		}
	}
}

// searchList implements list.index and list.remove. It replaces the search argument with the first element
// that equals it. The standard method then finds that element, or reports the error.
func searchList(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) > 0 && isComposite(args[0]) {
		list, start := m.receiver.(*starlark.List), sliceBound{}
		if len(args) > 1 {
			_ = start.setFromOperand(args[1], list.Len(), 1) // the standard method reports an invalid start
		}
		if i, _ := findEqual(list, args[0], start.index); i >= 0 { // it also reports a failed comparison
			args = append(starlark.Tuple{list.Index(i)}, args[1:]...)
		}
	}
	return m.callStandard(thread, args, kwargs)
}

func reverseList(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if err := unpackNamedArgs(m.name, reverseSignature, args, kwargs); err != nil {
		return nil, err
	}
	return m.reorderList(thread, "reversed", nil)
}

func sortList(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var key starlark.Callable
	var isReversed bool
	if err := unpackNamedArgs(m.name, sortSignature, args, kwargs, &key, &isReversed); err != nil {
		return nil, err
	}
	return m.reorderList(thread, "sorted", appendKeyArgument([]starlark.Tuple{{starlark.String("reverse"), starlark.Bool(isReversed)}}, key))
}

// appendKeyArgument appends the keyword argument key, unless key is nil.
func appendKeyArgument(kwargs []starlark.Tuple, key starlark.Callable) []starlark.Tuple {
	if key == nil {
		return kwargs
	}
	return append(kwargs, starlark.Tuple{starlark.String("key"), key})
}

// reorderList replaces the receiver's elements with the result of the standard builtin builtinName, or leaves
// them unchanged if it fails. The builtin iterates over the list, so a key function cannot modify it.
func (m *boundMethod) reorderList(thread *starlark.Thread, builtinName string, kwargs []starlark.Tuple) (starlark.Value, error) {
	list := m.receiver.(*starlark.List)
	if err := checkListMutable(list, m.name); err != nil {
		return nil, err
	}
	reordered, err := starlark.Call(thread, getStandardBuiltin(builtinName), starlark.Tuple{list}, kwargs)
	for i := 0; err == nil && i < list.Len(); i++ {
		err = list.SetIndex(i, reordered.(*starlark.List).Index(i))
	}
	return starlark.None, err
}

// checkListMutable returns an error that names operation if list is frozen or is being iterated.
// The interpreter exposes that state only through the error of a mutation, so this attempts one that has no effect.
func checkListMutable(list *starlark.List, operation string) (err error) {
	attemptedOperation := "clear"
	if list.Len() == 0 {
		err = list.Clear()
	} else {
		attemptedOperation, err = "assign to element of", list.SetIndex(0, list.Index(0))
	}
	if err != nil {
		return errors.New(strings.Replace(err.Error(), attemptedOperation, operation, 1))
	}
	return nil
}
