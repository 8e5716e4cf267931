package parser

import (
	"strings"

	"go.starlark.net/syntax"
)

// GetRange returns the range of node.
func GetRange(node syntax.Node) Range {
	return Range{ConvertPosition(syntax.Start(node)), getEnd(node)}
}

// getEnd is like [syntax.End], but includes the closing bracket of a subscript or a load statement.
func getEnd(node syntax.Node) Position {
	var closingBracket syntax.Position
	switch n := node.(type) {
	case *syntax.IndexExpr:
		closingBracket = n.Rbrack
	case *syntax.SliceExpr:
		closingBracket = n.Rbrack
	case *syntax.LoadStmt:
		closingBracket = n.Rparen
	default:
		if last := getLastChild(node); last != nil {
			return getEnd(last)
		}
		return ConvertPosition(syntax.End(node))
	}
	return Position{int(closingBracket.Line), int(closingBracket.Col) + 1}
}

// getLastChild returns the child that node ends with, or nil if node ends with a token of its own.
func getLastChild(node syntax.Node) syntax.Node {
	var body []syntax.Stmt
	switch n := node.(type) {
	case *syntax.BinaryExpr:
		return n.Y
	case *syntax.UnaryExpr:
		return n.X
	case *syntax.CondExpr:
		return n.False
	case *syntax.LambdaExpr:
		return n.Body
	case *syntax.DictEntry:
		return n.Value
	case *syntax.TupleExpr:
		if !n.Lparen.IsValid() {
			return n.List[len(n.List)-1]
		}
	case *syntax.ExprStmt:
		return n.X
	case *syntax.AssignStmt:
		return n.RHS
	case *syntax.ReturnStmt:
		return n.Result
	case *syntax.DefStmt:
		body = n.Body
	case *syntax.ForStmt:
		body = n.Body
	case *syntax.WhileStmt:
		body = n.Body
	case *syntax.IfStmt:
		if body = n.False; body == nil {
			body = n.True
		}
	}
	if body == nil {
		return nil
	}
	return body[len(body)-1]
}

// newUnknown returns an expression of unknown value at pos, which uses operands.
func newUnknown(pos syntax.Position, operands ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: pos, Name: UnknownName}, Lparen: pos, Args: operands, Rparen: pos}
}

// newConditionalBlock returns a statement at pos that may or may not run body.
func newConditionalBlock(pos syntax.Position, body []syntax.Stmt) syntax.Stmt {
	return &syntax.IfStmt{If: pos, Cond: newUnknown(pos), True: body}
}

func newAssignment(target, value syntax.Expr) syntax.Stmt {
	return &syntax.AssignStmt{OpPos: syntax.Start(target), Op: syntax.EQ, LHS: target, RHS: value}
}

func newPass(pos syntax.Position) syntax.Stmt {
	return &syntax.BranchStmt{Token: syntax.PASS, TokenPos: pos}
}

// MatchCall returns x if it is a call of the function name, and otherwise nil.
func MatchCall(x syntax.Node, name string) *syntax.CallExpr {
	if call, ok := x.(*syntax.CallExpr); ok && IsName(call.Fn, name) {
		return call
	}
	return nil
}

// IsName reports whether x is the identifier name.
func IsName(x syntax.Expr, name string) bool {
	id, ok := x.(*syntax.Ident)
	return ok && id.Name == name
}

// IsHidden reports whether name is one that no script can write.
func IsHidden(name string) bool { return strings.HasPrefix(name, HiddenPrefix) }

// StripParens returns x without its enclosing parentheses.
func StripParens(x syntax.Expr) syntax.Expr {
	for {
		paren, ok := x.(*syntax.ParenExpr)
		if !ok {
			return x
		}
		x = paren.X
	}
}

// GetParamName returns the identifier that param, a parameter of a def or a lambda, declares. It is nil for a bare *.
func GetParamName(param syntax.Expr) *syntax.Ident {
	switch x := param.(type) {
	case *syntax.BinaryExpr:
		param = x.X
	case *syntax.UnaryExpr:
		param = x.X
	}
	id, _ := param.(*syntax.Ident)
	return id
}

// VisitTargets calls visit for each identifier that an assignment to target binds.
func VisitTargets(target syntax.Expr, visit func(*syntax.Ident)) {
	var elements []syntax.Expr
	switch x := StripParens(target).(type) {
	case *syntax.Ident:
		visit(x)
	case *syntax.TupleExpr:
		elements = x.List
	case *syntax.ListExpr:
		elements = x.List
	}
	for _, element := range elements {
		VisitTargets(element, visit)
	}
}
