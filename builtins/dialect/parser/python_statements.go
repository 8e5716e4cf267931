package parser

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.starlark.net/syntax"
)

// parsePythonSimpleStatement parses a one-line statement that only Python has. It returns false if there is none.
func (p *parser) parsePythonSimpleStatement() ([]syntax.Stmt, bool) {
	if p.isReservedWordUsedAsName() {
		return nil, false
	}
	var stmt syntax.Stmt
	switch kind, next := p.getKind(), p.getKindAt(p.index+1); {
	case kind == syntax.IMPORT, kind == syntax.FROM:
		return p.parseImport(), true
	case kind == syntax.RAISE:
		stmt = p.parseRaise()
	case kind == syntax.DEL:
		stmt = p.parseDel()
	case kind == syntax.GLOBAL, kind == syntax.NONLOCAL:
		stmt = p.parseScopeDeclaration()
	case kind == ellipsis && next == syntax.NEWLINE:
		p.reportPython(p.index, p.index, "ellipsis", ellipsisHint, NewSafeFix("Write pass", p.replaceTokens(p.index, p.index, "pass")))
		stmt = newPass(p.advance())
	case kind == syntax.IDENT && p.getText(p.index) == "assert" && (p.startsOperand(p.index+1) || p.startsLongerCondition(p.index+1)):
		stmt = p.parseAssert()
	case kind == syntax.IDENT && p.getText(p.index) == "print" && p.startsOperand(p.index+1):
		p.reportPython(p.index, p.index, "print statement", "Write print(...).", nil)
		stmt = &syntax.ExprStmt{X: newUnknown(p.advance(), p.parseExpressionList())}
	default:
		return nil, false
	}
	return []syntax.Stmt{stmt}, true
}

// startsOperand reports whether the token at index starts an expression, and cannot follow a name in Starlark.
func (p *parser) startsOperand(index int) bool {
	kind := p.getKindAt(index)
	return kind == syntax.IDENT || kind == syntax.INT || isString(kind) || kind == syntax.LBRACE || kind == syntax.NOT && p.getKindAt(index+1) != syntax.IN
}

// startsLongerCondition reports whether the token at index is a bracket after a space, and the statement continues after the
// closing bracket, as in "assert (a + b) == c". Without that continuation, it could be a call of the script's own function.
func (p *parser) startsLongerCondition(index int) bool {
	if !isOpeningBracket(p.getKindAt(index)) || p.tokens[index].Start == p.tokens[index-1].End {
		return false
	}
	next := p.getKindAt(int(p.tokens[index].closingIndex) + 1)
	return next == syntax.COMMA || next == syntax.IS || next == syntax.EQL || next == syntax.NEQ || next == syntax.IN || next == syntax.AND || next == syntax.OR
}

func (p *parser) parseRaise() syntax.Stmt {
	firstIndex := p.index
	pos := p.advance()
	var fix *Fix
	var operands []syntax.Expr
	if !p.isAtStatementEnd() {
		exception := p.parseExpression()
		call, isCall := exception.(*syntax.CallExpr)
		if isCall {
			exception, operands = call.Fn, call.Args
		}
		class, _ := exception.(*syntax.Ident)
		isError := class != nil && unicode.IsUpper(rune(class.Name[0])) && !slices.Contains([]string{"SystemExit", "StopIteration"}, class.Name)
		switch {
		case !isError:
			operands = append([]syntax.Expr{exception}, operands...)
		case len(operands) == 0 && !p.containsComment(firstIndex, p.index-1):
			fix = NewSafeFix("Call fail", p.replaceTokens(firstIndex, p.index-1, "fail("+strconv.Quote(class.Name)+")"))
		case len(operands) == 1 && isPositionalArgument(operands[0]):
			fix = NewSafeFix("Call fail", p.replaceTokens(firstIndex, firstIndex+1, "fail"))
		}
		if p.accept(syntax.FROM) {
			fix, operands = nil, append([]syntax.Expr{p.parseExpression()}, operands...)
		}
	}
	p.requireBuiltins(p.reportPython(firstIndex, firstIndex, "raise statement", FailHint, fix), "fail")
	return &syntax.ExprStmt{X: newUnknown(pos, operands...)}
}

func isPositionalArgument(arg syntax.Expr) bool {
	switch x := arg.(type) {
	case *syntax.BinaryExpr:
		return x.Op != syntax.EQ
	case *syntax.UnaryExpr:
		return x.Op != syntax.STAR && x.Op != syntax.STARSTAR
	}
	return true
}

func (p *parser) parseDel() syntax.Stmt {
	firstIndex := p.index
	pos := p.advance()
	edits, isFixable := []Edit{p.replaceUpTo(firstIndex, p.index, "")}, true
	var targets []syntax.Expr
	for len(targets) == 0 || p.accept(syntax.COMMA) {
		if len(targets) > 0 {
			edits = append(edits, p.replaceTokens(p.index-1, p.index-1, ";"))
		}
		targets = append(targets, p.parseExpression())
		element, ok := targets[len(targets)-1].(*syntax.IndexExpr)
		if isFixable = isFixable && ok; ok {
			opening, closing := ".pop(", ")"
			if _, isTuple := element.Y.(*syntax.TupleExpr); isTuple {
				opening, closing = ".pop((", "))"
			}
			start := ConvertPosition(element.Lbrack)
			edits = append(edits, Edit{Range{start, Position{start.Line, start.Column + 1}}, opening}, p.replaceTokens(p.index-1, p.index-1, closing))
		}
	}
	fix := NewSafeFix("Call pop", edits...)
	if !isFixable {
		fix = nil
	}
	p.reportPython(firstIndex, firstIndex, "del statement", "Write d.pop(key) or items.pop(index).", fix)
	return &syntax.ExprStmt{X: newUnknown(pos, targets...)}
}

// parseScopeDeclaration parses a global or a nonlocal statement.
func (p *parser) parseScopeDeclaration() syntax.Stmt {
	if p.getKind() == syntax.GLOBAL {
		p.reportPython(p.index, p.index, "global statement", StateHint, nil)
	} else {
		p.reportPython(p.index, p.index, "nonlocal statement", "Keep the value in a list or dict of the outer function, and change that.", nil)
	}
	pos := p.advance()
	for isFirst := true; isFirst || p.accept(syntax.COMMA); isFirst = false {
		p.file.addUntrackedName(p.parseIdentifier().Name)
	}
	return newPass(pos)
}

// parseAssert parses an assert statement. Its fix calls the module assert in a test file, and otherwise fail.
func (p *parser) parseAssert() syntax.Stmt {
	firstIndex := p.index
	pos := p.advance()
	operands := []syntax.Expr{p.parseExpression()}
	conditionEnd := p.index - 1
	if p.accept(syntax.COMMA) {
		operands = append(operands, p.parseExpression())
	}
	var fix *Fix
	switch comparison, _ := operands[0].(*syntax.BinaryExpr); {
	case p.isPredeclared("assert") && comparison != nil && comparison.Op == syntax.EQL && p.getKindAt(p.findToken(firstIndex, comparison.OpPos)) == syntax.EQL:
		operatorIndex := p.findToken(firstIndex, comparison.OpPos)
		separator := Range{p.getRange(operatorIndex-1, operatorIndex-1).End, p.getRange(operatorIndex, operatorIndex).End}
		fix = NewSafeFix("Call assert.eq", p.replaceUpTo(firstIndex, firstIndex+1, "assert.eq("), Edit{separator, ","}, p.insertAfter(p.index-1, ")"))
	case p.isPredeclared("assert"):
		fix = NewSafeFix("Call assert.true", p.replaceUpTo(firstIndex, firstIndex+1, "assert.true("), p.insertAfter(p.index-1, ")"))
	case p.isWholeLine(firstIndex, p.index-1):
		failure := "):\n" + p.getIndent(firstIndex) + p.getIndentUnit() + "fail("
		edits := []Edit{p.replaceUpTo(firstIndex, firstIndex+1, "if not ("), p.insertAfter(conditionEnd, failure+`"AssertionError")`)}
		if len(operands) > 1 {
			edits = []Edit{edits[0], p.replaceUpTo(conditionEnd+1, conditionEnd+2, failure), p.insertAfter(p.index-1, ")")}
		}
		fix = NewSafeFix("Call fail", edits...)
	}
	p.requireBuiltins(p.reportPython(firstIndex, firstIndex, "assert statement", AssertHint, fix), "fail", "assert")
	return &syntax.ExprStmt{X: newUnknown(pos, operands...)}
}

// findToken returns the index of the first token from firstIndex on that starts at pos.
func (p *parser) findToken(firstIndex int, pos syntax.Position) int {
	return firstIndex + slices.IndexFunc(p.tokens[firstIndex:], func(token Token) bool { return token.GetPosition() == ConvertPosition(pos) })
}

// getIndentUnit returns a tab if the file's first block is indented with tabs, and otherwise four spaces.
func (p *parser) getIndentUnit() string {
	if p.indentUnit == "" {
		p.indentUnit = "    "
		if i := slices.IndexFunc(p.tokens, func(token Token) bool { return token.Kind == syntax.INDENT }); i >= 0 && strings.HasPrefix(p.getIndent(i), "\t") {
			p.indentUnit = "\t"
		}
	}
	return p.indentUnit
}

// parseVariableAnnotation parses the colon and the type after the target of an assignment.
func (p *parser) parseVariableAnnotation() syntax.Expr {
	colonIndex := p.index
	p.advance()
	annotation := p.parseExpression()
	if p.isInClassBody { // the class is reported
		return annotation
	}
	var fix *Fix
	if p.getKind() == syntax.EQ && !p.containsComment(colonIndex, p.index-1) {
		fix = NewSafeFix("Remove the annotation", p.replaceTokens(colonIndex, p.index-1, ""))
	}
	p.reportPython(colonIndex, p.index-1, "annotations on variables", "Drop the type. Only the parameters and result of a def take one.", fix)
	return annotation
}

// reportPositionalOnlyMarker consumes the / in a parameter list.
func (p *parser) reportPositionalOnlyMarker() {
	const maxSearchedTokenCount = 1024
	var fix *Fix
	hasKwargs := false // which could receive a keyword with the name of a positional-only parameter
	for i := p.index; p.getKindAt(i) != syntax.NEWLINE && p.getKindAt(i) != syntax.EOF && i < p.index+maxSearchedTokenCount; i++ {
		hasKwargs = hasKwargs || p.getKindAt(i) == syntax.STARSTAR
	}
	if !hasKwargs && !p.containsComment(p.index-1, p.index) {
		fix = NewSafeFix("Remove the /", p.replaceTokens(p.index-1, p.index, ""))
	}
	p.reportPython(p.index, p.index, "positional-only parameters", "Drop the /.", fix)
	p.advance()
}
