package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// checkBranch calls check for code that runs only if the truth of condition is expected. If it never is, the code's
// errors are warnings.
func (c *checker) checkBranch(condition syntax.Expr, expected bool, check func()) {
	outerTolerance := c.tolerance
	if c.hasConstantTruth(condition, !expected, maxConditionDepth) {
		c.tolerance = max(c.tolerance, reportAsWarning)
	}
	check()
	c.tolerance = outerTolerance
}

// maxConditionDepth limits the operators that are searched, so that a long chain of them is checked in linear time.
const maxConditionDepth = 4

// hasConstantTruth reports whether the truth of condition is always expected.
func (c *checker) hasConstantTruth(condition syntax.Expr, expected bool, remainingDepth int) bool {
	if remainingDepth == 0 {
		return false
	}
	switch x := c.findConstant(condition).(type) {
	case *syntax.Ident:
		return c.getPredeclaredName(x) == map[bool]string{false: "False", true: "True"}[expected]
	case *syntax.UnaryExpr:
		return x.Op == syntax.NOT && c.hasConstantTruth(x.X, !expected, remainingDepth-1)
	case *syntax.CallExpr:
		return !expected && c.testsMissingMember(x)
	case *syntax.BinaryExpr:
		switch {
		case x.Op == syntax.AND && !expected, x.Op == syntax.OR && expected:
			return c.hasConstantTruth(x.X, expected, remainingDepth-1) || c.hasConstantTruth(x.Y, expected, remainingDepth-1)
		case x.Op == syntax.EQL && !expected, x.Op == syntax.NEQ && expected:
			return c.comparesOtherOp(x)
		}
	}
	return false
}

// testsMissingMember reports whether call is a hasattr test that is always false, such as one for a newer feature.
func (c *checker) testsMissingMember(call *syntax.CallExpr) bool {
	if c.getPredeclaredName(call.Fn) != "hasattr" || len(call.Args) != 2 {
		return false
	}
	name, isConstant := c.findConstantString(call.Args[1])
	return isConstant && c.inferType(call.Args[0]).matchesAll(func(s *shape) bool { return !s.hasDynamicFields && c.analyzer.findMember(s, name) == nil })
}

// comparesOtherOp reports whether x compares call.op with an op that the hook is not registered for.
func (c *checker) comparesOtherOp(x *syntax.BinaryExpr) bool {
	field, isField := parser.StripParens(x.X).(*syntax.DotExpr)
	if !isField || field.Name.Name != "op" {
		return false
	}
	op, isConstant := c.findConstantString(x.Y)
	ops := c.inferType(field.X).getOnlyShape().ops
	return isConstant && ops != nil && !slices.Contains(ops, op)
}
