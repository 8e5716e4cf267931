package parser

import (
	"strings"

	"go.starlark.net/syntax"
)

// parsePythonCompoundStatement parses a statement with a block that only Python has. It returns false if there is none.
func (p *parser) parsePythonCompoundStatement() ([]syntax.Stmt, bool) {
	if p.isReservedWordUsedAsName() {
		return nil, false
	}
	switch kind := p.getKind(); {
	case kind == at:
		return p.parseDecorated(), true
	case kind == syntax.CLASS:
		return p.parseClass(), true
	case kind == syntax.TRY, kind == syntax.EXCEPT, kind == syntax.FINALLY:
		return p.parseTry(), true
	case kind == syntax.WITH:
		return p.parseWith(), true
	case kind == syntax.ASYNC:
		p.enterNesting()
		defer p.leaveNesting()
		p.reportAsync()
		p.advance()
		return p.parseStatement(nil), true
	case kind == syntax.IDENT && p.getText(p.index) == "match" && p.startsMatchStatement():
		return p.parseMatch(), true
	}
	return nil, false
}

// parseLoopElse appends the else block after a loop to stmts, if there is one.
func (p *parser) parseLoopElse(stmts []syntax.Stmt) []syntax.Stmt {
	if p.getKind() != syntax.ELSE {
		return stmts
	}
	p.beginLine()
	p.reportPython(p.index, p.index, "else except after if", "After a loop, test a flag that the loop sets.", nil)
	return append(stmts, p.parseUnknownBlock())
}

// parseDecorated parses decorators and the definition after them. The fix applies them in an assignment after it.
func (p *parser) parseDecorated() []syntax.Stmt {
	p.enterNesting()
	defer p.leaveNesting()
	firstIndex, indent, isFixable := p.index, p.getIndent(p.index), !p.isInClassBody
	var (
		decorators []syntax.Expr
		edits      []Edit
		calls      strings.Builder
	)
	for p.getKind() == at {
		p.beginLine()
		atIndex := p.index
		p.advance()
		decorators = append(decorators, p.parseExpression())
		lastIndex := p.index - 1
		p.endLine()
		if isFixable = isFixable && !p.hasLineError && getRootName(decorators[len(decorators)-1]) != nil; isFixable {
			edits = append(edits, p.deleteLine(atIndex, lastIndex))
			calls.WriteString(p.getSource(atIndex+1, lastIndex) + "(")
		}
	}
	if p.getKind() == syntax.CLASS { // the class is reported, and its replacement has no decorators
		return p.parseStatement(nil)
	}
	diagnosticIndex := p.reportPython(firstIndex, firstIndex+1, "decorators", "Define the function, then pass it on: "+SymbolHint+"wrapped = wrap(fn).", nil)
	if p.getText(firstIndex+1) == "pytest" && !p.isAborted {
		p.file.Diagnostics[diagnosticIndex].Hint = "A test function has no parameters or fixtures. Loop over the cases inside it."
	}
	if p.getKind() != syntax.DEF {
		return nil
	}
	p.beginLine()
	def := p.parseDef()
	if isFixable && !p.isAborted && !IsHidden(def.Name.Name) {
		lineEndIndex := p.index - 1
		for p.getKindAt(lineEndIndex) == syntax.OUTDENT {
			lineEndIndex--
		}
		assignment := "\n\n" + indent + def.Name.Name + " = " + calls.String() + def.Name.Name + strings.Repeat(")", len(decorators))
		p.file.Diagnostics[diagnosticIndex].Fix = NewSafeFix("Apply the decorators in an assignment", append(edits, p.insertBefore(lineEndIndex, assignment))...)
		for _, decorator := range decorators {
			p.fixConditions = append(p.fixConditions, fixCondition{diagnosticIndex, getRootName(decorator).Name, false})
		}
	}
	// The decorators are evaluated where the def is, before it.
	operands := []syntax.Expr{new(*def.Name)}
	return []syntax.Stmt{&syntax.ExprStmt{X: newUnknown(syntax.Start(decorators[0]), decorators...)}, def, newAssignment(new(*def.Name), newUnknown(def.Def, operands...))}
}

// getRootName returns the name that a chain of attributes, subscripts and calls starts with, or nil.
func getRootName(expr syntax.Expr) *syntax.Ident {
	for {
		switch x := expr.(type) {
		case *syntax.Ident:
			return x
		case *syntax.DotExpr:
			expr = x.X
		case *syntax.IndexExpr:
			expr = x.X
		case *syntax.CallExpr:
			expr = x.Fn
		default:
			return nil
		}
	}
}

// parseClass returns a function with the class's body, and an assignment of an unknown value to the class's name.
func (p *parser) parseClass() []syntax.Stmt {
	p.reportPython(p.index, p.index, "classes", ClassHint, nil)
	pos, name := p.advance(), p.parseIdentifier()
	p.skipUntil(syntax.COLON)
	wasInClassBody := p.isInClassBody
	p.isInClassBody = true
	body := p.parseBlock()
	p.isInClassBody = wasInClassBody
	def := &syntax.DefStmt{Def: pos, Name: &syntax.Ident{NamePos: pos, Name: ClassName}, Lparen: pos, Rparen: pos, Body: body}
	return []syntax.Stmt{newAssignment(name, newUnknown(pos)), def}
}

// parseTry returns a conditional block for each clause.
func (p *parser) parseTry() (stmts []syntax.Stmt) {
	p.reportPython(p.index, p.index, "try statement", CatchHint, nil)
	for len(stmts) == 0 || p.getKind() == syntax.EXCEPT || p.getKind() == syntax.ELSE || p.getKind() == syntax.FINALLY {
		pos := p.advance()
		for !p.isAtLineEnd() && p.getKind() != syntax.COLON && p.getKind() != syntax.AS {
			p.advance()
		}
		if p.accept(syntax.AS) {
			stmts = append(stmts, newAssignment(p.parseIdentifier(), newUnknown(pos)))
		}
		stmts = append(stmts, newConditionalBlock(pos, p.parseBlock()))
		p.beginLine()
	}
	return stmts
}

func (p *parser) parseWith() (stmts []syntax.Stmt) {
	if p.getText(p.index+1) == "pytest" {
		p.reportPython(p.index, p.index, "with statement", `Write assert.fails(lambda: ..., "part of the message").`, nil)
		return []syntax.Stmt{p.parseUnknownBlock()}
	}
	p.reportPython(p.index, p.index, "with statement", FilesHint, nil)
	pos := p.advance()
	for len(stmts) == 0 || p.accept(syntax.COMMA) {
		value := newUnknown(pos, p.parseExpression())
		if p.accept(syntax.AS) {
			stmts = append(stmts, newAssignment(p.parsePostfix(), value))
		} else {
			stmts = append(stmts, &syntax.ExprStmt{X: value})
		}
	}
	return append(stmts, newConditionalBlock(pos, p.parseBlock()))
}

// startsMatchStatement reports whether the line ends in a colon, and its block starts with "case".
func (p *parser) startsMatchStatement() bool {
	i := p.index
	for p.getKindAt(i) != syntax.NEWLINE {
		i++
	}
	return p.getKindAt(i-1) == syntax.COLON && p.getKindAt(i+1) == syntax.INDENT && p.getText(i+2) == "case"
}

func (p *parser) parseMatch() []syntax.Stmt {
	p.reportPython(p.index, p.index, "match statement", "Use if and elif, or a dict.", nil)
	stmts := []syntax.Stmt{&syntax.ExprStmt{X: newUnknown(p.advance(), p.parseExpressionList())}}
	p.expect(syntax.COLON)
	p.endLine()
	for p.advance(); p.getKind() == syntax.IDENT && p.getText(p.index) == "case"; {
		p.beginLine()
		for i := p.index + 1; p.getKindAt(i) != syntax.NEWLINE; i++ {
			if p.getKindAt(i) == syntax.IDENT { // it may be a capture pattern
				p.file.addUntrackedName(p.getText(i))
			}
		}
		stmts = append(stmts, p.parseUnknownBlock())
	}
	stmts = append(stmts, p.parseStatements(syntax.OUTDENT)...)
	p.advance()
	return stmts
}
