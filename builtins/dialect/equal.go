package dialect

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// The interpreter treats values of different types as unequal. A record becomes a
// dict in vis.state and in JSON, so ==, !=, in, list.count, list.index and list.remove
// are rewritten to use isEqual, in which the two are equal.

// insertComparisonChecks wraps the operands of ==, !=, in or not in, unless one of them cannot contain a record.
func (r *rewriter) insertComparisonChecks(s *scope, x *syntax.BinaryExpr) {
	isScalar := func(operand syntax.Expr) bool {
		return getLiteralValue(operand) != nil || parser.IsName(operand, "None") || parser.IsName(operand, "True") || parser.IsName(operand, "False") || s.inferType(operand) != unknownType
	}
	switch {
	case isScalar(x.X) || isScalar(x.Y):
	case x.Op == syntax.EQL || x.Op == syntax.NEQ:
		x.X, x.Y = r.wrapInCheck(x.OpPos, equalityCheck, x.X), r.wrapInCheck(x.OpPos, equalityCheck, x.Y)
	default:
		x.Y = r.wrapInCheck(x.OpPos, membershipCheck, x.Y)
	}
}

// isEqual is [starlark.EqualDepth], except that mappings of any types are equal if their entries are.
func isEqual(x, y starlark.Value, depth int) (bool, error) {
	if depth >= 1 {
		switch x := x.(type) {
		case starlark.String, starlark.Int:
		case *starlark.List:
			if y, ok := y.(*starlark.List); ok {
				return hasEqualElements(x, y, depth-1)
			}
		case starlark.Tuple:
			if y, ok := y.(starlark.Tuple); ok {
				return hasEqualElements(x, y, depth-1)
			}
		case starlark.IterableMapping:
			if y, ok := y.(starlark.IterableMapping); ok {
				return hasEqualEntries(x, y, depth-1)
			}
		}
	}
	return starlark.EqualDepth(x, y, depth)
}

func hasEqualElements[S starlark.Indexable](x, y S, depth int) (equal bool, err error) {
	equal = x.Len() == y.Len()
	for i := 0; equal && i < x.Len(); i++ {
		equal, err = isEqual(x.Index(i), y.Index(i), depth)
	}
	return equal, err
}

func hasEqualEntries(x, y starlark.IterableMapping, depth int) (bool, error) {
	if countEntries(x) != countEntries(y) {
		return false, nil
	}
	for key, value := range starlark.Entries(x) {
		other, found, _ := y.Get(key) // a key of a type that y rejects is not in y
		if !found {
			return false, nil
		}
		if equal, err := isEqual(value, other, depth); !equal {
			return false, err
		}
	}
	return true, nil
}

func countEntries(m starlark.IterableMapping) (count int) {
	if sized, ok := m.(starlark.Sequence); ok {
		return sized.Len()
	}
	for range starlark.Entries(m) {
		count++
	}
	return count
}

// isComposite reports whether isEqual can differ from [starlark.Equal] for v.
func isComposite(v starlark.Value) bool {
	switch v.(type) {
	case starlark.String, starlark.Int:
	case *starlark.List, starlark.Tuple, starlark.IterableMapping:
		return true
	}
	return false
}

// An equalityOperand is a composite operand of == or !=. It lives only until the comparison.
type equalityOperand struct{ starlark.Value }

// Type differs from that of every other value, so CompareSameType only gets another equalityOperand.
func (equalityOperand) Type() string { return equalityCheck }

func (x equalityOperand) CompareSameType(op syntax.Token, y starlark.Value, depth int) (bool, error) {
	equal, err := isEqual(x.Value, y.(equalityOperand).Value, depth)
	return equal == (op == syntax.EQL), err
}

// A membershipOperand is a list or tuple on the right of in. It lives only until the test.
type membershipOperand struct{ starlark.Indexable }

// Has implements [starlark.Container].
func (m membershipOperand) Has(v starlark.Value) (bool, error) {
	if !isComposite(v) {
		return m.Indexable.(starlark.Container).Has(v)
	}
	i, err := findEqual(m.Indexable, v, 0)
	return i >= 0, err
}

// findEqual returns the first index from start at which sequence has an element equal to v, or -1.
func findEqual(sequence starlark.Indexable, v starlark.Value, start int) (int, error) {
	for i := start; i < sequence.Len(); i++ {
		switch equal, err := isEqual(sequence.Index(i), v, starlark.CompareLimit); {
		case err != nil:
			return -1, err
		case equal:
			return i, nil
		}
	}
	return -1, nil
}
