package dialect

import (
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// formatBufferSize is the size in bytes of the stack buffer in which a formatted string is built.
const formatBufferSize = 128

// The hidden variables that hold the operands of the target of %=.
const targetObjectName, targetKeyName = hiddenPrefix + "object", hiddenPrefix + "key"

func isStringLiteral(x syntax.Expr) bool {
	literal, ok := parser.StripParens(x).(*syntax.Literal)
	return ok && literal.Token == syntax.STRING
}

// wrapPercentOperand wraps the left operand of x, a % operation, which may be a string.
func (r *rewriter) wrapPercentOperand(x *syntax.BinaryExpr) {
	if isStringLiteral(x.X) {
		x.X = r.hoistConstant(x.OpPos, r.wrapInCheck(x.OpPos, percentLiteralCheck, x.X))
	} else {
		x.X = r.wrapInCheck(x.OpPos, percentOperandCheck, x.X)
	}
}

// expandPercentAssignments replaces each a[i] %= b and a.name %= b in stmts with plain assignments, so that
// the left operand of % can be wrapped. a and i are still evaluated once.
func expandPercentAssignments(stmts []syntax.Stmt) []syntax.Stmt {
	if !slices.ContainsFunc(stmts, isPercentAssignment) {
		return stmts
	}
	var expanded []syntax.Stmt
	for _, stmt := range stmts {
		if !isPercentAssignment(stmt) {
			expanded = append(expanded, stmt)
			continue
		}
		s := stmt.(*syntax.AssignStmt)
		storeOperand := func(name string, x syntax.Expr) {
			expanded = append(expanded, newAssignStmt(s.OpPos, newIdent(s.OpPos, name), x))
		}
		var newTarget func() syntax.Expr
		switch target := parser.StripParens(s.LHS).(type) {
		case *syntax.IndexExpr:
			storeOperand(targetObjectName, target.X)
			storeOperand(targetKeyName, target.Y)
			newTarget = func() syntax.Expr {
				return newIndexExpr(target.Lbrack, targetObjectName, newIdent(target.Lbrack, targetKeyName))
			}
		case *syntax.DotExpr:
			storeOperand(targetObjectName, target.X)
			newTarget = func() syntax.Expr {
				return &syntax.DotExpr{X: newIdent(target.Dot, targetObjectName), Dot: target.Dot, NamePos: target.NamePos, Name: target.Name}
			}
		default: // a name needs no hidden variable, and the resolver rejects other targets
			expanded = append(expanded, stmt)
			continue
		}
		expanded = append(expanded, newAssignStmt(s.OpPos, newTarget(), &syntax.BinaryExpr{X: newTarget(), OpPos: s.OpPos, Op: syntax.PERCENT, Y: s.RHS}))
	}
	return expanded
}

func isPercentAssignment(stmt syntax.Stmt) bool {
	s, ok := stmt.(*syntax.AssignStmt)
	return ok && s.Op == syntax.PERCENT_EQ
}

// A percentOperandChecker wraps a left operand of % if it is a string. It is frequent in tight
// loops, so it implements Get directly to avoid an indirect call.
type percentOperandChecker struct {
	limitCheck
	limits *Limits
}

func (c *percentOperandChecker) Get(v starlark.Value) (starlark.Value, bool, error) {
	if _, ok := v.(starlark.String); ok {
		v = &percentOperand{v, c.limits}
	}
	return v, true, nil
}

// A percentOperand wraps a string that is the left operand of %. It is never visible to a script.
type percentOperand struct {
	starlark.Value
	limits *Limits
}

func (p *percentOperand) Binary(_ syntax.Token, operand starlark.Value, _ starlark.Side) (starlark.Value, error) {
	return formatPercent(new(PercentFormat), string(p.Value.(starlark.String)), operand, p.limits)
}

// A formatCache holds the parsed form of a literal format. Parsing is deferred to the first use, so that
// loading a file does not pay for it, and an invalid format fails only where it is evaluated.
type formatCache[Format any] struct {
	once   sync.Once
	format Format
	err    error
}

func (c *formatCache[Format]) getFormat(text starlark.Value, parse func(string) (Format, error)) (*Format, error) {
	c.once.Do(func() { c.format, c.err = parse(string(text.(starlark.String))) })
	return &c.format, c.err
}

// A percentLiteral is the percentOperand of a string literal.
type percentLiteral struct {
	percentOperand
	cache formatCache[PercentFormat]
}

func (p *percentLiteral) Binary(_ syntax.Token, operand starlark.Value, _ starlark.Side) (starlark.Value, error) {
	format, err := p.cache.getFormat(p.Value, ParsePercentFormat)
	if err != nil {
		return nil, err
	}
	return formatPercent(format, "", operand, p.limits)
}

// A braceLiteral is the bound method format of a string literal.
type braceLiteral struct {
	boundMethod
	cache formatCache[BraceFormat]
}

func (b *braceLiteral) CallInternal(_ *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	format, err := b.cache.getFormat(b.receiver, ParseBraceFormat)
	if err != nil {
		return nil, err
	}
	return formatBraces(format, "", braceArguments{args, kwargs, b.limits})
}
