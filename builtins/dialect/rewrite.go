package dialect

import (
	"slices"
	"strconv"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// maxUncheckedFactor is the largest integer literal that is allowed as an operand of * without
// a limit check. Even repeated doubling can exhaust memory between two polls of the watchdog.
const maxUncheckedFactor = 1

// A rewriter injects limit checks into a syntax tree.
type rewriter struct {
	annotations      map[*syntax.DefStmt][]parser.Annotation
	prologue         []syntax.Stmt
	hoistedConstants []syntax.Stmt // see hoistConstant
	scope            *scope
	scopes           []*scope // the top-level scope is first
	hasChecks        bool     // at least one limit check was injected
	functionDepth    int      // nesting depth of def statements

	comprehensionLines []syntax.Expr // see comprehensionsName
}

func (r *rewriter) rewriteFile(tree *syntax.File) {
	r.enterScope()
	body := r.rewriteStmts(tree.Stmts)
	for _, s := range r.scopes {
		r.insertOperatorChecks(s)
	}
	if r.hasChecks {
		// The limit checks are assigned to globals, which are faster to read than predeclared names.
		pos := getStartPosition(tree)
		names := &syntax.TupleExpr{}
		for _, name := range listCheckNames() {
			names.List = append(names.List, newIdent(pos, name))
		}
		r.prologue = append(r.prologue, newAssignStmt(pos, names, newIdent(pos, checksName)))
	}
	if r.comprehensionLines != nil {
		pos := getStartPosition(tree)
		r.prologue = append(r.prologue, newAssignStmt(pos, newIdent(pos, comprehensionsName), &syntax.TupleExpr{List: r.comprehensionLines}))
	}
	tree.Stmts = slices.Concat(r.prologue, r.hoistedConstants, body)
}

func (r *rewriter) enterScope() {
	r.scope = &scope{outer: r.scope}
	r.scopes = append(r.scopes, r.scope)
}

// getStartPosition returns the first position of tree. It copies Path, because compiled
// code retains positions, and a pointer to tree.Path would retain the whole tree.
func getStartPosition(tree *syntax.File) syntax.Position {
	return syntax.MakePosition(new(tree.Path), 1, 1)
}

func newIdent(pos syntax.Position, name string) *syntax.Ident {
	return &syntax.Ident{NamePos: pos, Name: name}
}

func newStringLiteral(pos syntax.Position, text string) *syntax.Literal {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: pos, Value: text}
}

func newAssignStmt(pos syntax.Position, target, value syntax.Expr) *syntax.AssignStmt {
	return &syntax.AssignStmt{OpPos: pos, Op: syntax.EQ, LHS: target, RHS: value}
}

func newIndexExpr(pos syntax.Position, name string, key syntax.Expr) *syntax.IndexExpr {
	return &syntax.IndexExpr{X: newIdent(pos, name), Lbrack: pos, Y: key, Rbrack: pos}
}

// getLiteralValue returns the value of x if it is a string or number literal, and otherwise nil.
func getLiteralValue(x syntax.Expr) any {
	if lit, ok := parser.StripParens(x).(*syntax.Literal); ok {
		return lit.Value
	}
	return nil
}

func (r *rewriter) wrapInCheck(pos syntax.Position, name string, x syntax.Expr) syntax.Expr {
	r.hasChecks = true
	return newIndexExpr(pos, name, x)
}

// hoistConstant assigns x, a wrapped literal, to a hidden global and returns the
// global's identifier, so that x is evaluated once and not in each loop iteration.
func (r *rewriter) hoistConstant(pos syntax.Position, x syntax.Expr) syntax.Expr {
	name := hiddenPrefix + strconv.Itoa(len(r.hoistedConstants))
	r.hoistedConstants = append(r.hoistedConstants, newAssignStmt(pos, newIdent(pos, name), x))
	return newIdent(pos, name)
}

func (r *rewriter) rewriteStmts(stmts []syntax.Stmt) []syntax.Stmt {
	stmts = expandPercentAssignments(stmts)
	rewritten := stmts[:0]
	isAliased := true // rewritten still shares the backing array of stmts
	for _, stmt := range stmts {
		r.rewriteStmt(stmt)
		rewritten = append(rewritten, stmt)
		if def, ok := stmt.(*syntax.DefStmt); ok && r.functionDepth > 0 {
			if isAliased {
				rewritten, isAliased = slices.Clone(rewritten), false
			}
			pos, name := def.Name.NamePos, def.Name.Name
			rewritten = append(rewritten, newAssignStmt(pos, newIdent(pos, name), r.wrapInCheck(pos, closureCheck, newIdent(pos, name))))
		}
	}
	return rewritten
}

func (r *rewriter) rewriteStmt(stmt syntax.Stmt) {
	switch s := stmt.(type) {
	case *syntax.ExprStmt:
		s.X = r.rewriteExpr(s.X)
	case *syntax.AssignStmt:
		r.rewriteAssignment(s)
	case *syntax.DefStmt:
		r.rewriteDef(s)
	case *syntax.IfStmt:
		s.Cond, s.True, s.False = r.rewriteExpr(s.Cond), r.rewriteStmts(s.True), r.rewriteStmts(s.False)
	case *syntax.ForStmt:
		s.X, s.Body = r.rewriteLoop(s.Vars, s.X), r.rewriteStmts(s.Body)
	case *syntax.WhileStmt:
		s.Cond, s.Body = r.rewriteExpr(s.Cond), r.rewriteStmts(s.Body)
		if parser.IsName(s.Cond, "True") || getLiteralValue(s.Cond) != nil {
			// A constant has no position in compiled code, so a timeout would be reported at an
			// earlier line. A limit check is truthy and has a position.
			r.hasChecks = true
			s.Cond = &syntax.BinaryExpr{X: newIdent(s.While, loopCheck), OpPos: s.While, Op: syntax.AND, Y: s.Cond}
		}
	case *syntax.LoadStmt:
		for _, name := range s.To {
			r.scope.bindTarget(name, nil)
		}
	case *syntax.ReturnStmt:
		s.Result = r.rewriteExpr(s.Result)
	}
}

func (r *rewriter) rewriteDef(s *syntax.DefStmt) {
	r.recordSignature(s.Def, s.Params, r.annotations[s])
	r.rewriteExprs(s.Params)
	outer := r.scope
	if r.functionDepth++; r.functionDepth == 1 {
		r.enterScope()
	}
	r.scope.bindParams(s.Params)
	s.Body = r.rewriteStmts(s.Body)
	r.functionDepth--
	r.scope = outer
}

func (r *rewriter) rewriteAssignment(s *syntax.AssignStmt) {
	r.rewriteTarget(s.LHS)
	s.RHS = r.rewriteExpr(s.RHS)
	if s.Op == syntax.PLUS_EQ {
		sum := &syntax.BinaryExpr{X: s.LHS, OpPos: s.OpPos, Op: syntax.PLUS, Y: s.RHS}
		r.scope.operations = append(r.scope.operations, operation{sum, &s.RHS})
	}
	name, isNameTarget := parser.StripParens(s.LHS).(*syntax.Ident)
	switch {
	case s.Op == syntax.EQ:
		r.scope.bindTarget(s.LHS, s.RHS)
	case isNameTarget:
		result := &syntax.BinaryExpr{X: newIdent(name.NamePos, name.Name), OpPos: s.OpPos, Op: s.Op - syntax.PLUS_EQ + syntax.PLUS, Y: s.RHS}
		r.scope.bindTarget(name, result)
		if result.Op == syntax.STAR || result.Op == syntax.PERCENT { // neither operator mutates its left operand
			s.Op, s.RHS = syntax.EQ, result
			r.scope.operations = append(r.scope.operations, operation{result, &result.Y})
		}
	case s.Op == syntax.STAR_EQ && !isUncheckedFactor(s.RHS):
		s.RHS = r.wrapInCheck(s.OpPos, factorCheck, s.RHS)
	}
}

// rewriteTarget rewrites the operands within the assignment target x.
func (r *rewriter) rewriteTarget(x syntax.Expr) {
	var elements []syntax.Expr
	switch x := parser.StripParens(x).(type) {
	case *syntax.TupleExpr:
		elements = x.List
	case *syntax.ListExpr:
		elements = x.List
	case *syntax.DotExpr:
		x.X = r.rewriteExpr(x.X)
	case *syntax.IndexExpr:
		x.X, x.Y = r.rewriteExpr(x.X), r.rewriteExpr(x.Y)
	default:
		r.rewriteExpr(x)
	}
	for _, element := range elements {
		r.rewriteTarget(element)
	}
}

// rewriteLoop rewrites the variables and the operand x of a for statement or clause, and returns the new operand.
func (r *rewriter) rewriteLoop(vars, x syntax.Expr) syntax.Expr {
	r.rewriteTarget(vars)
	x = r.rewriteExpr(x)
	var element syntax.Expr
	if call, ok := parser.StripParens(x).(*syntax.CallExpr); ok && parser.IsName(call.Fn, "range") {
		call.Fn, element = r.wrapInCheck(call.Lparen, loopCheck, call.Fn), &syntax.Literal{Token: syntax.INT}
	}
	r.scope.bindTarget(vars, element)
	return x
}

func (r *rewriter) rewriteExprs(list []syntax.Expr) {
	for i, x := range list {
		list[i] = r.rewriteExpr(x)
	}
}

// rewriteExpr returns expr with limit checks injected. expr may be nil.
func (r *rewriter) rewriteExpr(expr syntax.Expr) syntax.Expr {
	switch x := expr.(type) {
	case *syntax.BinaryExpr:
		x.X, x.Y = r.rewriteExpr(x.X), r.rewriteExpr(x.Y)
		switch x.Op {
		case syntax.STAR, syntax.PLUS, syntax.PERCENT:
			r.scope.operations = append(r.scope.operations, operation{x, &x.Y})
		case syntax.EQL, syntax.NEQ, syntax.IN, syntax.NOT_IN:
			r.scope.operations = append(r.scope.operations, operation{x, &x.Y})
		}
	case *syntax.DotExpr:
		x.X = r.rewriteExpr(x.X)
		if isDialectMethod(x.Name.Name) {
			return r.rewriteMethodAccess(x)
		}
		return r.rewriteStateAccess(x)
	case *syntax.LambdaExpr:
		r.recordSignature(x.Lambda, x.Params, nil)
		r.rewriteExprs(x.Params)
		r.scope.bindParams(x.Params)
		x.Body = r.rewriteExpr(x.Body)
		return r.wrapInCheck(x.Lambda, closureCheck, x)
	case *syntax.Comprehension:
		r.rewriteComprehension(x)
	case *syntax.CallExpr:
		if parser.IsName(x.Fn, parser.FStringName) {
			return r.rewriteFString(x)
		}
		r.rewriteCall(x)
	case *syntax.CondExpr:
		x.True, x.Cond, x.False = r.rewriteExpr(x.True), r.rewriteExpr(x.Cond), r.rewriteExpr(x.False)
	case *syntax.DictEntry:
		x.Key, x.Value = r.rewriteExpr(x.Key), r.rewriteExpr(x.Value)
	case *syntax.IndexExpr:
		x.X, x.Y = r.rewriteExpr(x.X), r.rewriteExpr(x.Y)
		if isIntegerLiteral(x.Y) {
			x.X = r.wrapInCheck(x.Lbrack, indexCheck, x.X)
		}
	case *syntax.SliceExpr:
		return r.rewriteSlice(x)
	case *syntax.ParenExpr:
		x.X = r.rewriteExpr(x.X)
	case *syntax.UnaryExpr:
		x.X = r.rewriteExpr(x.X)
	case *syntax.DictExpr:
		r.rewriteExprs(x.List)
	case *syntax.ListExpr:
		r.rewriteExprs(x.List)
	case *syntax.TupleExpr:
		r.rewriteExprs(x.List)
	}
	return expr
}

// rewriteCall rewrites x. The most common uses of split and replace call the
// standard method, without the cost of wrapping it.
func (r *rewriter) rewriteCall(x *syntax.CallExpr) {
	method, isMethod := x.Fn.(*syntax.DotExpr)
	x.Fn = r.rewriteExpr(x.Fn)
	r.rewriteExprs(x.Args)
	switch {
	case !isMethod:
	case (method.Name.Name == "split" || method.Name.Name == "rsplit") && !slices.ContainsFunc(x.Args, isKeywordArgument):
		x.Fn = method
	case method.Name.Name == "extend" && len(x.Args) == 1:
		if name, ok := x.Args[0].(*syntax.Ident); ok {
			x.Args[0] = r.wrapInCheck(x.Lparen, addendCheck, name)
		}
	case method.Name.Name == "replace" && len(x.Args) >= 2:
		oldSubstring, _ := getLiteralValue(x.Args[0]).(string)
		if newSubstring, ok := getLiteralValue(x.Args[1]).(string); ok && len(newSubstring) <= len(oldSubstring) {
			x.Fn = method
		}
	}
}

// isKeywordArgument reports whether arg has the form name = value or **values.
func isKeywordArgument(arg syntax.Expr) bool {
	switch arg := arg.(type) {
	case *syntax.BinaryExpr:
		return arg.Op == syntax.EQ
	case *syntax.UnaryExpr:
		return arg.Op == syntax.STARSTAR
	}
	return false
}

func (r *rewriter) rewriteComprehension(x *syntax.Comprehension) {
	r.recordComprehension(x)
	x.Body = r.rewriteExpr(x.Body)
	for _, clause := range x.Clauses {
		switch c := clause.(type) {
		case *syntax.ForClause:
			c.X = r.rewriteLoop(c.Vars, c.X)
		case *syntax.IfClause:
			c.Cond = r.rewriteExpr(c.Cond)
		}
	}
}

// insertOperatorChecks injects limit checks into the operations of s: for operands of * that may be sequences or big
// integers, of + that may be sequences, of % that may be strings, and of comparisons that may contain records.
func (r *rewriter) insertOperatorChecks(s *scope) {
	if len(s.operations) == 0 && s.outer != nil {
		return
	}
	s.inferVariableTypes()
	// In x % 2 == 0 and x % 7 + 1 the remainder is used as a number, so x is not a format and needs no wrapper.
	isUsedAsNumber := map[syntax.Expr]bool{}
	// A limit check hides the inferred type of its operand, so outer operations are rewritten first.
	for _, x := range slices.Backward(s.operations) {
		leftType, rightType := s.inferType(x.X), s.inferType(x.Y)
		if left, ok := parser.StripParens(x.X).(*syntax.BinaryExpr); ok && left.Op == syntax.PERCENT && rightType != unknownType {
			isUsedAsNumber[left] = x.Op == syntax.EQL || x.Op == syntax.NEQ || x.Op == syntax.PLUS
		}
		switch {
		case x.Op == syntax.PLUS:
			if leftType == unknownType && rightType == unknownType && !isLiteral(x.X) && !isLiteral(x.Y) {
				*x.rightOperand = r.wrapInCheck(x.OpPos, addendCheck, x.Y)
			}
		case x.Op == syntax.PERCENT:
			if leftType == unknownType && (rightType == unknownType || !isUsedAsNumber[x.BinaryExpr]) {
				r.wrapPercentOperand(x.BinaryExpr)
			}
		case x.Op != syntax.STAR:
			r.insertComparisonChecks(s, x.BinaryExpr)
		case !isUncheckedFactor(x.X) && !isUncheckedFactor(x.Y):
			if leftType == unknownType {
				x.X = r.wrapInCheck(x.OpPos, operandCheck, x.X)
			}
			if rightType == unknownType || leftType == unboundedNumber && rightType == unboundedNumber {
				x.Y = r.wrapInCheck(x.OpPos, operandCheck, x.Y)
			}
		}
	}
}

func isUncheckedFactor(x syntax.Expr) bool {
	switch n := getLiteralValue(x).(type) {
	case float64:
		return true
	case int64:
		return n <= maxUncheckedFactor
	}
	return false
}
