package dialect

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// maxFreezeDepth is the recursion limit of freezing. It is far above the default Limits.Nesting
// because the traversal follows every edge of a graph, which can have long paths without deep nesting.
const maxFreezeDepth = 10_000

// FreezeValue freezes v, unless that would overflow the stack or never end, in which
// case it changes nothing and returns an error that wraps [ErrLimit].
func FreezeValue(v starlark.Value, limits Limits) error {
	if err := newFreezer(limits).freezeValue(v); err != nil {
		return err
	}
	return nil
}

// A freezer checks limits in a dry run of [starlark.Value.Freeze], which visits each
// list, dict and set once, but visits tuples and functions once per reference.
type freezer struct {
	limits                         Limits
	visited                        map[starlark.Value]bool
	remainingCount, remainingDepth int
}

func newFreezer(limits Limits) *freezer {
	limits = limits.ApplyDefaults()
	return &freezer{limits: limits, visited: map[starlark.Value]bool{}, remainingDepth: max(limits.Nesting, maxFreezeDepth)}
}

func (f *freezer) freezeValue(v starlark.Value) *Error {
	f.remainingCount = f.limits.Value / 2
	switch {
	case f.visitValue(v):
		v.Freeze()
		return nil
	case f.remainingCount < 0:
		return newTooLargeError("value", f.limits)
	}
	return newLimitError("Use a flat list instead of nested containers.",
		"value is nested more than %d deep, or holds a function that refers to itself", f.limits.Nesting)
}

func (f *freezer) visitValue(v starlark.Value) bool {
	f.remainingCount--
	switch v.(type) {
	case nil, starlark.String, starlark.Int:
		return f.remainingCount >= 0
	case *starlark.List, *starlark.Dict, *starlark.Set, *closure:
		if f.visited[v] {
			return f.remainingCount >= 0
		}
		f.visited[v] = true
	}
	f.remainingDepth--
	ok := f.remainingCount >= 0 && f.remainingDepth >= 0 && visitReferences(v, f.visitValue)
	f.remainingDepth++
	return ok
}

// visitReferences visits the values that v refers to, some of which may be nil, until a visit returns false.
func visitReferences(v starlark.Value, visit func(starlark.Value) bool) bool {
	switch v := v.(type) {
	case *closure:
		return visitReferences(v.Function, visit)
	case interface{ Receiver() starlark.Value }: // a bound method, wrapped or not
		return visit(v.Receiver())
	case *starlark.Function:
		for i := range v.NumParams() {
			if !visit(v.ParamDefault(i)) {
				return false
			}
		}
		for i := range v.NumFreeVars() {
			if _, captured := v.FreeVar(i); !visit(captured) {
				return false
			}
		}
		return true
	}
	return visitElements(v, visit)
}

// A closure wraps a function with a frozen flag, so that it is frozen only once. A
// [starlark.Function] has no such flag, so freezing one that captures itself overflows the stack.
type closure struct {
	*starlark.Function
	frozen bool
}

func (c *closure) Freeze() {
	if !c.frozen {
		c.frozen = true
		c.Function.Freeze()
	}
}

// Position returns the zero position, which excludes the wrapper's own frame from stack traces.
func (c *closure) Position() syntax.Position { return syntax.Position{} }

func (c *closure) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return starlark.Call(thread, c.Function, args, kwargs)
}
