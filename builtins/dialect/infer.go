package dialect

import (
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// An inferredType is the statically inferred type of an expression. Arithmetic on
// inferred numbers needs no limit checks, which would slow a tight loop by half.
//
// Inference identifies variables by name only, and assumes that range, len and int are the
// builtins. If that is wrong, a limit check is omitted and the interpreter's own operation runs.
type inferredType int

const (
	boundedNumber   inferredType = iota // a number that is not a product, so it cannot grow by squaring
	unboundedNumber                     // a number of any size
	unknownType                         // a value of any type
)

// A scope holds the variables of the top level, or of a top-level def with all
// that is nested in it.
type scope struct {
	outer         *scope
	variableTypes map[string]inferredType
	bindings      []binding
	operations    []operation // the +, * and % operations and the comparisons, innermost first
}

type operation struct {
	*syntax.BinaryExpr
	rightOperand *syntax.Expr // the field of the syntax tree that holds Y
}

type binding struct {
	name  string
	value syntax.Expr // nil if unknown
}

// bindTarget records that value is assigned to the name or names in target.
func (s *scope) bindTarget(target, value syntax.Expr) {
	var targets []syntax.Expr
	switch x := parser.StripParens(target).(type) {
	case *syntax.Ident:
		s.bindings = append(s.bindings, binding{x.Name, value})
	case *syntax.TupleExpr:
		targets = x.List
	case *syntax.ListExpr:
		targets = x.List
	}
	values, ok := parser.StripParens(value).(*syntax.TupleExpr)
	for i, target := range targets {
		if ok && i < len(values.List) {
			s.bindTarget(target, values.List[i])
		} else {
			s.bindTarget(target, nil)
		}
	}
}

func (s *scope) bindParams(params []syntax.Expr) {
	for _, param := range params {
		if name := parser.GetParamName(param); name != nil {
			s.bindTarget(name, nil)
		}
	}
}

// inferVariableTypes computes for each variable the widest type that is assigned to it. To run in linear
// time, it makes at most 8 passes, and marks every variable as unknownType if they reach no fixed point.
func (s *scope) inferVariableTypes() {
	s.variableTypes = make(map[string]inferredType, len(s.bindings))
	for _, b := range s.bindings {
		if _, isBound := s.variableTypes[b.name]; isBound {
			continue
		}
		s.variableTypes[b.name] = boundedNumber
		// If the first binding is x = x % y, then x comes from an earlier chunk of a Session, and may be a string.
		if value, ok := b.value.(*syntax.BinaryExpr); ok && value.Op == syntax.PERCENT && parser.IsName(value.X, b.name) {
			s.variableTypes[b.name] = unknownType
		}
	}
	for range 8 {
		isFixedPoint := true
		for _, b := range s.bindings {
			if inferred := s.inferType(b.value); inferred > s.variableTypes[b.name] {
				s.variableTypes[b.name], isFixedPoint = inferred, false
			}
		}
		if isFixedPoint {
			return
		}
	}
	for name := range s.variableTypes {
		s.variableTypes[name] = unknownType
	}
}

func (s *scope) inferType(x syntax.Expr) inferredType { return s.inferTypeToDepth(x, 12) }

// inferTypeToDepth infers the type of expr, descending at most maxDepth levels.
func (s *scope) inferTypeToDepth(expr syntax.Expr, maxDepth int) inferredType {
	if maxDepth--; maxDepth < 0 {
		return unknownType
	}
	switch x := parser.StripParens(expr).(type) {
	case *syntax.Literal:
		if x.Token == syntax.INT || x.Token == syntax.FLOAT {
			return boundedNumber
		}
	case *syntax.Ident:
		for enclosing := s; enclosing != nil; enclosing = enclosing.outer {
			if inferred, ok := enclosing.variableTypes[x.Name]; ok {
				return inferred
			}
		}
	case *syntax.CallExpr:
		switch {
		case parser.IsName(x.Fn, "len"), parser.IsName(x.Fn, "ord"), parser.IsName(x.Fn, "float"):
			return boundedNumber
		case parser.IsName(x.Fn, "int"), parser.IsName(x.Fn, "abs"):
			return unboundedNumber
		}
	case *syntax.UnaryExpr:
		return s.inferTypeToDepth(x.X, maxDepth)
	case *syntax.CondExpr:
		return max(s.inferTypeToDepth(x.True, maxDepth), s.inferTypeToDepth(x.False, maxDepth))
	case *syntax.BinaryExpr:
		return inferResultType(x.Op, s.inferTypeToDepth(x.X, maxDepth), s.inferTypeToDepth(x.Y, maxDepth))
	}
	return unknownType
}

func inferResultType(op syntax.Token, x, y inferredType) inferredType {
	switch op {
	case syntax.SLASH:
		return boundedNumber
	case syntax.STAR:
		return max(x, y, unboundedNumber)
	case syntax.PERCENT:
		if x != unknownType {
			return min(y, unboundedNumber)
		}
	case syntax.PLUS, syntax.MINUS, syntax.SLASHSLASH, syntax.AMP, syntax.PIPE, syntax.CIRCUMFLEX, syntax.LTLT, syntax.GTGT:
		if min(x, y) != unknownType { // then the other is a number too, or the operation fails
			return min(max(x, y), unboundedNumber)
		}
	}
	return unknownType
}
