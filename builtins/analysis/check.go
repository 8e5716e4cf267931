package analysis

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A checker walks the statements and expressions of a file, and reports the operations that cannot succeed.
type checker struct {
	*Result
	function *function // that encloses the current node; nil at the top level
	// tolerance applies to the errors in the current node.
	tolerance tolerance
	// loadTimeFunctions holds the functions that may run while the file loads. It is nil until it is needed.
	loadTimeFunctions map[*function]bool
}

// A tolerance says how to report an operation that is certain to fail.
type tolerance uint8

const (
	reportAsError   tolerance = iota
	reportAsWarning           // the code is unreachable, or vis.catch handles its failure
	ignoreFailure             // a test expects the failure
)

func (r *Result) checkFile() {
	c := checker{Result: r}
	c.checkStatements(r.File.Tree.Stmts)
}

// reportFailure reports that node fails if it runs. The result is valid until the next diagnostic.
func (c *checker) reportFailure(node syntax.Node, rule, message string) *parser.Diagnostic {
	if c.tolerance == ignoreFailure {
		return new(parser.Diagnostic)
	}
	diagnostic := c.addDiagnostic(node, rule, message)
	diagnostic.Warning = c.tolerance == reportAsWarning
	return diagnostic
}

func (c *checker) reportWarning(node syntax.Node, rule, message string) *parser.Diagnostic {
	diagnostic := c.reportFailure(node, rule, message)
	diagnostic.Warning = true
	return diagnostic
}

// checkStatements checks a block, and reports whether execution never continues after it.
func (c *checker) checkStatements(stmts []syntax.Stmt) (isTerminal bool) {
	outerTolerance, isReported := c.tolerance, false
	for _, stmt := range stmts {
		if isTerminal && !isReported && !c.File.HasSyntaxError {
			c.reportWarning(stmt, unreachableCodeRule, "this code is unreachable").Range.End = parser.GetRange(stmts[len(stmts)-1]).End
			c.tolerance, isReported = max(c.tolerance, reportAsWarning), true
		}
		isTerminal = c.checkStatement(stmt) || isTerminal
	}
	c.tolerance = outerTolerance
	return isTerminal
}

func (c *checker) checkStatement(stmt syntax.Stmt) (isTerminal bool) {
	switch s := stmt.(type) {
	case *syntax.ExprStmt:
		c.checkExpression(s.X)
		return c.checkDiscardedResult(s.X)
	case *syntax.ReturnStmt:
		c.checkExpression(s.Result)
		return true
	case *syntax.BranchStmt:
		return s.Token != syntax.PASS
	case *syntax.AssignStmt:
		c.checkExpression(s.RHS)
		c.checkTarget(s.LHS)
		c.checkAugmentedAssignment(s)
		if s.Op == syntax.PLUS_EQ || s.Op == syntax.MINUS_EQ {
			c.checkNumericOperand(s.RHS)
		}
	case *syntax.IfStmt:
		c.checkExpression(s.Cond)
		c.checkBranch(s.Cond, true, func() { isTerminal = c.checkStatements(s.True) })
		exitsIfTrue := isTerminal
		c.checkBranch(s.Cond, false, func() { isTerminal = c.checkStatements(s.False) && isTerminal })
		if exitsIfTrue && c.hasConstantTruth(s.Cond, true, maxConditionDepth) { // checkStatements restores the tolerance
			c.tolerance = max(c.tolerance, reportAsWarning)
		}
		return isTerminal
	case *syntax.WhileStmt:
		c.checkExpression(s.Cond)
		c.checkBranch(s.Cond, true, func() { c.checkStatements(s.Body) })
	case *syntax.ForStmt:
		c.checkLoop(s.Vars, s.X)
		c.checkStatements(s.Body)
	case *syntax.DefStmt:
		c.checkToolDefinition(s)
		c.checkTestDefinition(s)
		c.checkFunction(s, s.Params, func() { c.checkStatements(s.Body) })
	}
	return false
}

func (c *checker) checkFunction(node syntax.Node, params []syntax.Expr, checkBody func()) {
	for _, param := range params {
		if optional, ok := param.(*syntax.BinaryExpr); ok {
			c.checkExpression(optional.Y)
		}
	}
	outerFunction, outerTolerance := c.function, c.tolerance
	c.function = c.functions[node]
	c.tolerance = max(c.tolerance, c.getTolerance(c.function))
	checkBody()
	c.function, c.tolerance = outerFunction, outerTolerance
}

func (c *checker) isInTest() bool { return c.analyzer.findPredeclared("assert") != nil }

// getTolerance returns the tolerance for the body of fn. A test can pass any function to a helper that expects it to fail.
func (c *checker) getTolerance(fn *function) tolerance {
	switch isInTest := c.isInTest(); {
	case isInTest && fn.variable == nil, slices.ContainsFunc(fn.roles, func(r role) bool { return r.kind == expectedFailureRole }):
		return ignoreFailure
	case isInTest && !strings.HasPrefix(fn.variable.first.Name, "test_"), fn.isCalledOnlyAs(caughtRole):
		return reportAsWarning
	}
	return reportAsError
}

// checkExpression checks expr, which may be nil, and its operands.
func (c *checker) checkExpression(expr syntax.Expr) {
	switch x := expr.(type) {
	case nil, *syntax.Ident, *syntax.Literal:
		return
	case *syntax.LambdaExpr:
		c.checkFunction(x, x.Params, func() { c.checkExpression(x.Body) })
		return
	case *syntax.Comprehension:
		for _, clause := range x.Clauses {
			if loop, ok := clause.(*syntax.ForClause); ok {
				c.checkLoop(loop.Vars, loop.X)
			} else {
				c.checkExpression(clause.(*syntax.IfClause).Cond)
			}
		}
		c.checkExpression(x.Body)
		return
	case *syntax.CallExpr:
		c.checkCall(x)
		return
	case *syntax.DotExpr:
		c.checkMember(x, false)
	case *syntax.IndexExpr:
		c.checkKey(x.X, x.Y, false)
	case *syntax.DictExpr:
		c.checkDuplicateKeys(x)
	case *syntax.CondExpr:
		c.checkExpression(x.Cond)
		c.checkBranch(x.Cond, true, func() { c.checkExpression(x.True) })
		c.checkBranch(x.Cond, false, func() { c.checkExpression(x.False) })
		return
	case *syntax.BinaryExpr:
		if x.Op == syntax.AND || x.Op == syntax.OR {
			c.checkExpression(x.X)
			c.checkBranch(x.X, x.Op == syntax.AND, func() { c.checkExpression(x.Y) })
			return
		}
		c.checkTypeComparison(x)
		c.checkOperands(x)
	}
	visitOperands(expr, c.checkExpression)
}

func (c *checker) checkTarget(target syntax.Expr) {
	switch x := parser.StripParens(target).(type) {
	case *syntax.IndexExpr:
		c.checkGlobalMutation(x.X)
		c.checkFrozenTarget(x, x.X, func(s *shape) bool { return s.isRecord })
		visitOperands(x, c.checkExpression)
	case *syntax.DotExpr:
		c.checkFrozenTarget(x, x.X, func(s *shape) bool { return !s.hasDynamicFields })
		c.checkExpression(x.X)
	case *syntax.TupleExpr, *syntax.ListExpr:
		visitOperands(x, c.checkTarget)
	}
}

// checkDiscardedResult checks the expression statement x, and reports whether it never returns. A discarded verdict
// would allow the operation that the hook was written to block.
func (c *checker) checkDiscardedResult(x syntax.Expr) (isTerminal bool) {
	call, ok := parser.StripParens(x).(*syntax.CallExpr)
	if !ok {
		return false
	}
	name := c.getPredeclaredName(call.Fn)
	if name == "vis.block" || name == "vis.confirm" {
		diagnostic := c.addDiagnostic(x, noEffectRule, name+"(...) has no effect unless the hook returns it")
		diagnostic.Hint = "Write: return " + name + "(...)"
		diagnostic.Fix = &parser.Fix{Title: "Return the verdict", Edits: []parser.Edit{newInsertion(diagnostic.Range.Start, "return ")}}
	}
	return name == "fail" || name == "vis.fail"
}
