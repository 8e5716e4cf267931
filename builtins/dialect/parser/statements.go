package parser

import (
	"go.starlark.net/syntax"
)

// parseStatements parses statements until the next token has the kind end.
func (p *parser) parseStatements(end syntax.Token) (stmts []syntax.Stmt) {
	for p.getKind() != end && p.getKind() != syntax.EOF {
		stmts = p.parseStatement(stmts)
	}
	return stmts
}

// parseStatement appends the statements of the next logical line, with its blocks, to stmts.
func (p *parser) parseStatement(stmts []syntax.Stmt) []syntax.Stmt {
	p.beginLine()
	switch p.getKind() {
	case syntax.DEF:
		return append(stmts, p.parseDef())
	case syntax.IF:
		return append(stmts, p.parseIf())
	case syntax.FOR:
		loop := &syntax.ForStmt{For: p.advance(), Vars: p.parseLoopVariables()}
		p.expect(syntax.IN)
		loop.X = p.parseExpressionList()
		loop.Body = p.parseBlock()
		return p.parseLoopElse(append(stmts, loop))
	case syntax.WHILE:
		loop := &syntax.WhileStmt{While: p.advance(), Cond: p.parseExpression()}
		loop.Body = p.parseBlock()
		return p.parseLoopElse(append(stmts, loop))
	case syntax.INDENT:
		p.reportSyntaxError(p.getRange(p.index+1, p.index+1), "unexpected indentation", indentHint)
		return append(stmts, p.parseIndentedBlock()...)
	case syntax.ELIF, syntax.ELSE:
		p.reportUnexpected("a statement")
		return append(stmts, p.parseUnknownBlock())
	default:
	}
	if pythonStmts, ok := p.parsePythonCompoundStatement(); ok {
		return append(stmts, pythonStmts...)
	}
	pos := p.getPosition()
	if stmts = p.parseSimpleStatements(stmts); p.hasLineError && p.getKind() == syntax.INDENT { // the line was meant to start a block
		return append(stmts, newConditionalBlock(pos, p.parseIndentedBlock()))
	}
	return stmts
}

// parseBlock parses a colon and the statements after it. The result is never empty.
func (p *parser) parseBlock() []syntax.Stmt {
	if p.getKind() != syntax.COLON {
		p.reportUnexpected("':'")
		p.skipUntil(syntax.COLON)
	}
	pos := p.getPosition()
	if p.accept(syntax.COLON); !p.isAtLineEnd() {
		p.blockDepth++
		defer func() { p.blockDepth-- }()
		return p.parseSimpleStatements(nil)
	}
	if p.endLine(); p.getKind() != syntax.INDENT {
		p.reportSyntaxError(p.getRange(p.index, p.index), "the block is empty; expected an indented line", "Indent the block's lines, or write pass.")
		return []syntax.Stmt{newPass(pos)}
	}
	return p.parseIndentedBlock()
}

func (p *parser) parseIndentedBlock() []syntax.Stmt {
	p.enterNesting()
	p.blockDepth++
	pos := p.advance()
	stmts := p.parseStatements(syntax.OUTDENT)
	p.advance()
	p.blockDepth--
	if p.leaveNesting(); len(stmts) == 0 {
		return []syntax.Stmt{newPass(pos)}
	}
	return stmts
}

// parseUnknownBlock skips a line up to its colon, and parses the block after it.
func (p *parser) parseUnknownBlock() syntax.Stmt {
	pos := p.advance()
	p.skipUntil(syntax.COLON)
	return newConditionalBlock(pos, p.parseBlock())
}

func (p *parser) parseDef() *syntax.DefStmt {
	def := &syntax.DefStmt{Def: p.advance(), Name: p.parseIdentifier()}
	var annotations []Annotation
	if openingIndex := p.index; p.getKind() == syntax.LPAREN {
		def.Lparen = p.advance()
		for count := 0; p.hasNextItem(count); count++ {
			def.Params = p.parseParam(def.Params, &annotations)
		}
		def.Rparen = p.closeBracket(openingIndex)
	} else {
		def.Lparen = p.expect(syntax.LPAREN)
		def.Rparen = def.Lparen
	}
	if p.getKind() == Arrow {
		annotations = append(annotations, Annotation{ResultName, p.parseAnnotation()})
	}
	if annotations != nil {
		if p.file.Annotations == nil {
			p.file.Annotations = map[*syntax.DefStmt][]Annotation{}
		}
		p.file.Annotations[def] = annotations
	}
	wasInClassBody := p.isInClassBody
	p.isInClassBody = false
	def.Body = p.parseBlock()
	p.isInClassBody = wasInClassBody
	return def
}

// parseParam appends one parameter to params. annotations is nil for a lambda, whose parameters have none.
func (p *parser) parseParam(params []syntax.Expr, annotations *[]Annotation) []syntax.Expr {
	if p.getKind() == syntax.SLASH && len(params) > 0 {
		p.reportPositionalOnlyMarker()
		return params
	}
	var star *syntax.UnaryExpr
	if kind := p.getKind(); kind == syntax.STAR || kind == syntax.STARSTAR {
		if star = (&syntax.UnaryExpr{OpPos: p.advance(), Op: kind}); kind == syntax.STAR && p.getKind() != syntax.IDENT {
			return append(params, star)
		}
	}
	name := p.parseIdentifier()
	if annotations != nil && p.getKind() == syntax.COLON {
		*annotations = append(*annotations, Annotation{name.Name, p.parseAnnotation()})
	}
	switch {
	case star != nil:
		star.X = name
		return append(params, star)
	case p.getKind() == syntax.EQ:
		return append(params, &syntax.BinaryExpr{X: name, OpPos: p.advance(), Op: syntax.EQ, Y: p.parseExpression()})
	}
	return append(params, name)
}

// parseAnnotation parses a colon or an arrow, and the type after it.
func (p *parser) parseAnnotation() syntax.Expr {
	markerRange := p.getRange(p.index, p.index)
	p.advance()
	if kind := p.getKind(); kind == syntax.COMMA || kind == syntax.RPAREN || kind == syntax.COLON || kind == syntax.EQ {
		p.reportSyntaxError(markerRange, "annotation has no type", "Write a type such as str or list[int] after it.")
	}
	return p.parseExpression()
}

func (p *parser) parseIf() syntax.Stmt {
	var first, last *syntax.IfStmt
	for first == nil || p.getKind() == syntax.ELIF || p.getKind() == syntax.ELSE && p.getKindAt(p.index+1) == syntax.IF {
		p.beginLine()
		if p.getKind() == syntax.ELSE {
			p.reportPython(p.index, p.index+1, "else if", "Write elif.", NewSafeFix("Write elif", p.replaceTokens(p.index, p.index+1, "elif")))
			p.advance()
		}
		branch := &syntax.IfStmt{If: p.advance(), Cond: p.parseExpression()}
		if branch.True = p.parseBlock(); first == nil {
			first = branch
		} else {
			last.ElsePos, last.False = branch.If, []syntax.Stmt{branch}
		}
		last = branch
	}
	if p.getKind() == syntax.ELSE {
		p.beginLine()
		last.ElsePos = p.advance()
		last.False = p.parseBlock()
	}
	return first
}

// parseSimpleStatements appends the semicolon-separated statements up to the end of the line to stmts.
func (p *parser) parseSimpleStatements(stmts []syntax.Stmt) []syntax.Stmt {
	for {
		stmts = p.parseSimpleStatement(stmts)
		if !p.accept(syntax.SEMI) || p.isAtLineEnd() {
			p.endLine()
			return stmts
		}
	}
}

func (p *parser) isAtStatementEnd() bool { return p.isAtLineEnd() || p.getKind() == syntax.SEMI }

func (p *parser) parseSimpleStatement(stmts []syntax.Stmt) []syntax.Stmt {
	switch kind := p.getKind(); kind {
	case syntax.RETURN:
		stmt := &syntax.ReturnStmt{Return: p.advance()}
		if !p.isAtStatementEnd() {
			stmt.Result = p.parseExpressionList()
		}
		return append(stmts, stmt)
	case syntax.BREAK, syntax.CONTINUE, syntax.PASS:
		return append(stmts, &syntax.BranchStmt{Token: kind, TokenPos: p.advance()})
	case syntax.LOAD:
		return append(stmts, p.parseLoad())
	default:
	}
	if pythonStmts, ok := p.parsePythonSimpleStatement(); ok {
		return append(stmts, pythonStmts...)
	}
	firstIndex := p.index
	x := p.parseExpressionList()
	if p.getKind() == syntax.COLON && p.getKindAt(p.index+1) != syntax.NEWLINE && !p.hasLineError {
		if annotation := p.parseVariableAnnotation(); p.isInClassBody { // the type is needed for the record that replaces the class
			stmts = append(stmts, &syntax.ExprStmt{X: newHiddenCall(ClassName, syntax.Start(annotation), syntax.Start(annotation), annotation)})
		}
		if p.getKind() != syntax.EQ {
			return append(stmts, newAssignment(x, newUnknown(syntax.Start(x))))
		}
	}
	switch op := p.getKind(); op {
	case syntax.EQ, syntax.PLUS_EQ, syntax.MINUS_EQ, syntax.STAR_EQ, syntax.SLASH_EQ, syntax.SLASHSLASH_EQ, syntax.PERCENT_EQ,
		syntax.AMP_EQ, syntax.PIPE_EQ, syntax.CIRCUMFLEX_EQ, syntax.LTLT_EQ, syntax.GTGT_EQ:
		return p.parseAssignment(stmts, x, firstIndex)
	case powerAssign:
		p.reportPython(p.index, p.index, "** operator", PowerHint, nil)
		return append(stmts, newAssignment(x, newUnknown(p.advance(), p.parseExpressionList())))
	default:
		return append(stmts, &syntax.ExprStmt{X: x})
	}
}

// parseAssignment parses the operator and the value after target, which starts at the token firstIndex.
func (p *parser) parseAssignment(stmts []syntax.Stmt, target syntax.Expr, firstIndex int) []syntax.Stmt {
	stmt := &syntax.AssignStmt{LHS: p.unwrapStarredTargets(target, firstIndex), Op: p.getKind()}
	stmt.OpPos = p.advance()
	stmt.RHS = p.parseExpressionList()
	if stmt.Op == syntax.EQ && p.getKind() == syntax.EQ && !p.hasLineError {
		p.reportPython(p.index, p.index, "chained assignment", "Assign each variable on a line of its own.", nil)
		for p.getKind() == syntax.EQ {
			stmts = append(stmts, newAssignment(stmt.RHS, newUnknown(p.advance())))
			stmt.RHS = p.parseExpressionList()
		}
	}
	return append(stmts, stmt)
}

func (p *parser) parseLoad() syntax.Stmt {
	stmt := &syntax.LoadStmt{Load: p.advance()}
	openingIndex := p.index
	if p.getKind() != syntax.LPAREN {
		return newPass(p.expect(syntax.LPAREN))
	}
	p.advance()
	stmt.Module = p.parseLoadString("the file's name in quotes")
	for p.hasNextItem(1) {
		var localName *syntax.Ident
		if p.getKind() == syntax.IDENT && p.getKindAt(p.index+1) == syntax.EQ {
			localName = p.parseIdentifier()
			p.advance()
		}
		literal := p.parseLoadString(`"name" or local_name = "name"`)
		if literal == nil {
			continue
		}
		pos := literal.TokenPos
		pos.Col++
		name := &syntax.Ident{NamePos: pos, Name: literal.Value.(string)}
		if localName == nil {
			localName = name
		}
		stmt.From, stmt.To = append(stmt.From, name), append(stmt.To, localName)
	}
	if stmt.Rparen = p.closeBracket(openingIndex); len(stmt.To) == 0 {
		p.reportSyntaxError(p.getRange(openingIndex, p.index-1), "load names nothing to load", `Write load("file.star", "name").`)
	}
	if stmt.Module == nil {
		return newPass(stmt.Load)
	}
	return stmt
}

// parseLoadString returns the next string literal, or nil after an error.
func (p *parser) parseLoadString(expected string) *syntax.Literal {
	if p.getKind() == syntax.STRING {
		if literal := p.parseString(); literal.Token == syntax.STRING {
			return literal
		}
		p.index--
	}
	p.reportUnexpected(expected)
	return nil
}
