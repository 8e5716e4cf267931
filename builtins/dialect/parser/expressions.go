package parser

import (
	"go.starlark.net/syntax"
)

// The precedences of the operators, from the lowest.
const (
	orPrecedence = 1 + iota
	andPrecedence
	notPrecedence
	comparisonPrecedence
	bitOrPrecedence
	bitXorPrecedence
	bitAndPrecedence
	shiftPrecedence
	sumPrecedence
	productPrecedence
)

// getPrecedence returns the precedence of the binary operator at the next token, or 0 if there is none.
func (p *parser) getPrecedence() int {
	switch p.getKind() {
	case syntax.OR, foreignOperator:
		return orPrecedence
	case syntax.AND:
		return andPrecedence
	case syntax.EQL, syntax.NEQ, syntax.LT, syntax.GT, syntax.LE, syntax.GE, syntax.IN, syntax.NOT, syntax.IS:
		return comparisonPrecedence
	case syntax.PIPE:
		return bitOrPrecedence
	case syntax.CIRCUMFLEX:
		return bitXorPrecedence
	case syntax.AMP:
		return bitAndPrecedence
	case syntax.LTLT, syntax.GTGT:
		return shiftPrecedence
	case syntax.PLUS, syntax.MINUS:
		return sumPrecedence
	case syntax.STAR, syntax.PERCENT, syntax.SLASH, syntax.SLASHSLASH:
		return productPrecedence
	default:
		return 0
	}
}

// parseExpressionList parses one expression, or several as a tuple without parentheses.
func (p *parser) parseExpressionList() syntax.Expr {
	firstIndex := p.index
	x := p.parseListElement()
	if p.getKind() != syntax.COMMA {
		return x
	}
	tuple := &syntax.TupleExpr{List: []syntax.Expr{x}}
	for p.accept(syntax.COMMA) {
		if kind := p.getKind(); p.isAtStatementEnd() || kind == syntax.EQ || kind == syntax.COLON || isClosingBracket(kind) {
			fix := NewSafeFix("Add parentheses", p.insertBefore(firstIndex, "("), p.insertAfter(p.index-1, ")"))
			p.reportPython(p.index-1, p.index-1, "trailing comma outside brackets", "Put the tuple in parentheses, or drop the comma.", fix)
			break
		}
		tuple.List = append(tuple.List, p.parseListElement())
	}
	return tuple
}

func (p *parser) parseExpression() syntax.Expr {
	p.enterNesting()
	defer p.leaveNesting()
	if p.getKind() == syntax.LAMBDA {
		return p.parseLambda(p.parseExpression)
	}
	x := p.parseBinary(orPrecedence)
	switch p.getKind() {
	case syntax.IF:
		conditional := &syntax.CondExpr{True: x, If: p.advance(), Cond: p.parseBinary(orPrecedence)}
		conditional.ElsePos = p.expect(syntax.ELSE)
		conditional.False = p.parseExpression()
		return conditional
	case walrus:
		return p.parseWalrus(x)
	default:
		return x
	}
}

// parseFilter parses the condition of a comprehension, which cannot be a conditional expression.
func (p *parser) parseFilter() syntax.Expr {
	p.enterNesting()
	defer p.leaveNesting()
	if p.getKind() == syntax.LAMBDA {
		return p.parseLambda(p.parseFilter)
	}
	return p.parseBinary(orPrecedence)
}

func (p *parser) parseLambda(parseBody func() syntax.Expr) syntax.Expr {
	lambda := &syntax.LambdaExpr{Lambda: p.advance()}
	for isFirst := true; p.getKind() != syntax.COLON && (isFirst || p.accept(syntax.COMMA)); isFirst = false {
		lambda.Params = p.parseParam(lambda.Params, nil)
	}
	p.expect(syntax.COLON)
	lambda.Body = parseBody()
	return lambda
}

// parseBinary parses an expression whose operators have at least minPrecedence.
func (p *parser) parseBinary(minPrecedence int) (x syntax.Expr) {
	firstIndex := p.index
	if p.getKind() == syntax.NOT && minPrecedence <= notPrecedence {
		p.enterNesting()
		x = &syntax.UnaryExpr{OpPos: p.advance(), Op: syntax.NOT, X: p.parseBinary(notPrecedence)}
		p.leaveNesting()
	} else {
		x = p.parseUnary()
	}
	for precedence := p.getPrecedence(); precedence >= minPrecedence; precedence = p.getPrecedence() {
		op := p.getKind()
		if precedence == comparisonPrecedence {
			x = p.parseComparisons(x, firstIndex)
			continue
		}
		if op == foreignOperator {
			op = syntax.OR
			p.reportForeignOperator()
		}
		x = &syntax.BinaryExpr{X: x, OpPos: p.advance(), Op: op, Y: p.parseBinary(precedence + 1)}
	}
	return x
}

// parseComparison parses a comparison operator and its right operand, and returns the index of that operand's first token.
func (p *parser) parseComparison(left syntax.Expr) (_ *syntax.BinaryExpr, operandIndex int) {
	comparison, operatorIndex := &syntax.BinaryExpr{X: left, Op: p.getKind()}, p.index
	switch comparison.OpPos = p.advance(); {
	case comparison.Op == syntax.NOT:
		comparison.Op, comparison.OpPos = syntax.NOT_IN, p.expect(syntax.IN)
	case comparison.Op == syntax.IS && p.accept(syntax.NOT):
		comparison.Op = syntax.NEQ
	case comparison.Op == syntax.IS:
		comparison.Op = syntax.EQL
	}
	operandIndex = p.index
	if comparison.Y = p.parseBinary(comparisonPrecedence + 1); p.getKindAt(operatorIndex) == syntax.IS {
		p.reportIsOperator(comparison, operatorIndex, operandIndex-1)
	}
	return comparison, operandIndex
}

func (p *parser) parseUnary() syntax.Expr {
	switch op := p.getKind(); op {
	case syntax.MINUS, syntax.PLUS, syntax.TILDE:
		p.enterNesting()
		defer p.leaveNesting()
		return &syntax.UnaryExpr{OpPos: p.advance(), Op: op, X: p.parseUnary()}
	case syntax.AWAIT, syntax.YIELD, foreignOperator:
		if !p.isReservedWordUsedAsName() {
			return p.parsePythonPrefix()
		}
	default:
	}
	x := p.parsePostfix()
	if p.getKind() == syntax.STARSTAR {
		return p.parsePower(x)
	}
	return x
}

// parsePostfix parses an operand with its attributes, subscripts and calls.
func (p *parser) parsePostfix() syntax.Expr {
	for x := p.parseOperand(); ; {
		switch p.getKind() {
		case syntax.DOT:
			dot := &syntax.DotExpr{X: x, Dot: p.advance(), Name: p.parseIdentifier()}
			if x = dot; IsHidden(dot.Name.Name) { // the name is missing, as in half-typed code
				dot.Name.Name, dot.Name.NamePos = "", dot.Dot
				dot.Name.NamePos.Col++
			}
		case syntax.LBRACK:
			x = p.parseSubscript(x)
		case syntax.LPAREN:
			x = p.parseCall(x)
		default:
			return x
		}
	}
}

func (p *parser) parseIdentifier() *syntax.Ident {
	if p.getKind() != syntax.IDENT && !p.reportReservedWord() {
		p.reportUnexpected("a name")
		return &syntax.Ident{NamePos: p.getPosition(), Name: UnknownName}
	}
	name := p.getText(p.index)
	return &syntax.Ident{NamePos: p.advance(), Name: name}
}

func (p *parser) parseOperand() syntax.Expr {
	switch p.getKind() {
	case syntax.IDENT:
		return p.parseIdentifier()
	case syntax.INT:
		return p.parseNumber()
	case syntax.STRING, FString:
		return p.parseStrings()
	case syntax.LPAREN, syntax.LBRACK, syntax.LBRACE:
		return p.parseDisplay()
	case ellipsis:
		p.reportPython(p.index, p.index, "ellipsis", ellipsisHint, nil)
		return newUnknown(p.advance())
	default:
		if p.isReservedWordUsedAsName() {
			return p.parseIdentifier()
		}
		p.reportUnexpected("an expression")
		return newUnknown(p.getPosition())
	}
}

func (p *parser) parseSubscript(x syntax.Expr) syntax.Expr {
	openingIndex := p.index
	lbrack := p.advance()
	slice := &syntax.SliceExpr{X: x, Lbrack: lbrack}
	if p.getKind() != syntax.COLON {
		keys := []syntax.Expr{p.parseExpression()}
		for p.accept(syntax.COMMA) && p.getKind() != syntax.RBRACK { // a trailing comma makes no tuple
			keys = append(keys, p.parseExpression())
		}
		if slice.Lo = keys[0]; len(keys) > 1 {
			slice.Lo = &syntax.TupleExpr{List: keys}
		}
		if p.getKind() != syntax.COLON {
			return &syntax.IndexExpr{X: x, Lbrack: lbrack, Y: slice.Lo, Rbrack: p.closeBracket(openingIndex)}
		}
	}
	for _, bound := range []*syntax.Expr{&slice.Hi, &slice.Step} {
		if p.accept(syntax.COLON) && p.getKind() != syntax.COLON && p.getKind() != syntax.RBRACK {
			*bound = p.parseExpression()
		}
	}
	slice.Rbrack = p.closeBracket(openingIndex)
	return slice
}

func (p *parser) parseCall(fn syntax.Expr) syntax.Expr {
	openingIndex := p.index
	call := &syntax.CallExpr{Fn: fn, Lparen: p.advance()}
	indexes := make([]int, 0, 8)
	for p.hasNextItem(len(call.Args)) {
		indexes = append(indexes, p.index)
		call.Args = append(call.Args, p.parseArgument())
	}
	p.checkArgumentOrder(call, append(indexes, p.index))
	call.Rparen = p.closeBracket(openingIndex)
	p.fixGeneratorArgument(call)
	return call
}

func (p *parser) parseArgument() syntax.Expr {
	if op := p.getKind(); op == syntax.STAR || op == syntax.STARSTAR {
		return &syntax.UnaryExpr{OpPos: p.advance(), Op: op, X: p.parseExpression()}
	}
	firstIndex := p.index
	x := p.parseExpression()
	switch p.getKind() {
	case syntax.EQ:
		if _, isName := x.(*syntax.Ident); !isName {
			p.reportSyntaxError(p.getRange(firstIndex, p.index-1), "a keyword argument must have the form name = value", "")
			return newUnknown(p.advance(), x, p.parseExpression())
		}
		return &syntax.BinaryExpr{X: x, OpPos: p.advance(), Op: syntax.EQ, Y: p.parseExpression()}
	case syntax.FOR:
		return p.parseGenerator(x, firstIndex, false)
	default:
		return x
	}
}

// parseClauses parses the for and if clauses of a comprehension.
func (p *parser) parseClauses() (clauses []syntax.Node) {
	for {
		switch p.getKind() {
		case syntax.FOR:
			clause := &syntax.ForClause{For: p.advance(), Vars: p.parseLoopVariables()}
			clause.In = p.expect(syntax.IN)
			clause.X = p.parseBinary(orPrecedence)
			clauses = append(clauses, clause)
		case syntax.IF:
			clauses = append(clauses, &syntax.IfClause{If: p.advance(), Cond: p.parseFilter()})
		default:
			return clauses
		}
	}
}

func (p *parser) parseLoopVariables() syntax.Expr {
	var variables []syntax.Expr
	for len(variables) == 0 || p.accept(syntax.COMMA) {
		if p.getKind() == syntax.STAR {
			p.reportStar(p.index)
			p.advance()
		}
		variables = append(variables, p.parsePostfix())
	}
	if len(variables) == 1 {
		return variables[0]
	}
	return &syntax.TupleExpr{List: variables}
}
