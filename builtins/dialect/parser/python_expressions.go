package parser

import (
	"math/big"
	"slices"
	"strings"

	"go.starlark.net/syntax"
)

// parseComparisons parses the comparisons after left, which starts at the token firstIndex.
func (p *parser) parseComparisons(left syntax.Expr, firstIndex int) syntax.Expr {
	comparison, operandIndex := p.parseComparison(left)
	if p.getPrecedence() != comparisonPrecedence {
		return comparison
	}
	operands, operatorIndex, isFixable := []syntax.Expr{comparison}, p.index, true
	var edits []Edit
	for p.getPrecedence() == comparisonPrecedence {
		// The fix evaluates the middle operand twice.
		middle := p.getSource(operandIndex, p.index-1)
		isFixable = isFixable && !hasSideEffects(comparison.Y) && !strings.Contains(middle, "\n")
		edits = append(edits, p.insertAfter(p.index-1, " and "+middle))
		comparison, operandIndex = p.parseComparison(newUnknown(p.getPosition()))
		operands = append(operands, comparison)
	}
	if p.getKindAt(firstIndex-1) == syntax.NOT {
		edits = append(edits, p.insertBefore(firstIndex, "("), p.insertAfter(p.index-1, ")"))
	}
	hint, fix := "Write a < b and b < c.", NewSafeFix("Join the comparisons with and", edits...)
	if !isFixable {
		hint, fix = "Assign the middle operand to a variable b, then write a < b and b < c.", nil
	}
	p.reportPython(operatorIndex, operatorIndex, "chained comparisons", hint, fix)
	return newUnknown(syntax.Start(left), operands...)
}

// hasSideEffects reports whether x calls anything other than a builtin that only converts or measures a value.
func hasSideEffects(x syntax.Node) bool {
	return containsNode(x, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		return ok && !isHiddenCall(call) && !slices.ContainsFunc([]string{"len", "abs", "int", "float", "ord"}, func(name string) bool { return IsName(call.Fn, name) })
	})
}

func isHiddenCall(call *syntax.CallExpr) bool {
	id, ok := call.Fn.(*syntax.Ident)
	return ok && IsHidden(id.Name)
}

func containsNode(root syntax.Node, matches func(syntax.Node) bool) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || node != nil && matches(node)
		return !found
	})
	return found
}

// reportIsOperator reports the "is" or "is not" from the token firstIndex to the token lastIndex.
func (p *parser) reportIsOperator(comparison *syntax.BinaryExpr, firstIndex, lastIndex int) {
	var fix *Fix
	// In Starlark, each of these constants equals only itself, and type returns a string.
	isTypeComparison := MatchCall(comparison.X, "type") != nil && MatchCall(comparison.Y, "type") != nil
	if IsName(comparison.Y, "None") || IsName(comparison.Y, "True") || IsName(comparison.Y, "False") || isTypeComparison {
		fix = NewSafeFix("Write "+comparison.Op.String(), p.replaceTokens(firstIndex, lastIndex, comparison.Op.String()))
	}
	if p.containsComment(firstIndex, lastIndex) {
		fix = nil
	}
	p.reportPython(firstIndex, lastIndex, "is operator", "Write == or !=, as in x == None or x != None.", fix)
}

func (p *parser) reportForeignOperator() {
	p.reportPython(p.index, p.index, "!, && or || operator", "Write not, and, or.", nil)
}

func (p *parser) reportStar(index int) {
	p.reportPython(index, index, "* in a list or an assignment", starHint, nil)
}

// parseListElement parses an element of a tuple without parentheses, which in Python can start with *.
func (p *parser) parseListElement() syntax.Expr {
	if p.getKind() != syntax.STAR {
		return p.parseExpression()
	}
	p.reportStar(p.index)
	p.advance()
	return p.parseBinary(bitOrPrecedence)
}

// unwrapStarredTargets returns target, or a tuple of its names if it is a display with a * item.
func (p *parser) unwrapStarredTargets(target syntax.Expr, firstIndex int) syntax.Expr {
	if call := MatchCall(target, UnknownName); call != nil && isOpeningBracket(p.getKindAt(firstIndex)) && len(call.Args) > 0 {
		return &syntax.TupleExpr{List: call.Args}
	}
	return target
}

func (p *parser) parsePower(base syntax.Expr) syntax.Expr {
	p.enterNesting()
	defer p.leaveNesting()
	operatorIndex := p.index
	p.advance()
	exponent := p.parseUnary()
	var fix *Fix
	if power := computeIntPower(base, exponent); power != nil && !p.containsComment(operatorIndex-1, operatorIndex+1) {
		fix = NewSafeFix("Write "+power.String(), p.replaceTokens(operatorIndex-1, operatorIndex+1, power.String()))
	} else if name, isName := base.(*syntax.Ident); isName && p.getSource(operatorIndex+1, p.index-1) == "2" && !p.containsComment(operatorIndex-1, operatorIndex+1) {
		square := "(" + name.Name + " * " + name.Name + ")"
		fix = NewSafeFix("Write "+square, p.replaceTokens(operatorIndex-1, operatorIndex+1, square))
	}
	p.reportPython(operatorIndex, operatorIndex, "** operator", PowerHint, fix)
	return newUnknown(syntax.Start(base), base, exponent)
}

// computeIntPower returns base ** exponent if both are int literals and the result fits 64 bits, and otherwise nil.
func computeIntPower(base, exponent syntax.Expr) *big.Int {
	const maxBitCount = 64
	var operands [2]*big.Int
	for i, operand := range []syntax.Expr{base, exponent} {
		literal, _ := operand.(*syntax.Literal)
		if literal == nil || literal.Token != syntax.INT {
			return nil
		}
		n, ok := literal.Value.(int64)
		if operands[i] = big.NewInt(n); !ok || i == 1 && n > maxBitCount {
			return nil
		}
	}
	if power := new(big.Int).Exp(operands[0], operands[1], nil); power.BitLen() <= maxBitCount+1 {
		return power
	}
	return nil
}

// parseWalrus parses the := after target. No expression can bind a name, so the file records it.
func (p *parser) parseWalrus(target syntax.Expr) syntax.Expr {
	p.reportPython(p.index, p.index, ":= operator", "Assign on a line of its own.", nil)
	if id, ok := target.(*syntax.Ident); ok {
		p.file.addUntrackedName(id.Name)
	}
	return newUnknown(p.advance(), p.parseExpression())
}

// parsePythonPrefix parses await, yield or !, and its operand.
func (p *parser) parsePythonPrefix() syntax.Expr {
	p.enterNesting()
	defer p.leaveNesting()
	switch p.getKind() {
	case syntax.AWAIT:
		p.reportAsync()
	case syntax.YIELD:
		p.reportPython(p.index, p.index, "generators", "Append to a list and return it.", nil)
		pos := p.advance()
		if p.accept(syntax.FROM); p.isAtStatementEnd() || isClosingBracket(p.getKind()) {
			return newUnknown(pos)
		}
		return newUnknown(pos, p.parseExpressionList())
	default:
		p.reportForeignOperator()
	}
	return newUnknown(p.advance(), p.parseUnary())
}

func (p *parser) reportAsync() {
	p.reportPython(p.index, p.index, "async or await", "Use a plain def. A call returns when it is done.", nil)
}

// isReservedWord reports whether kind is a keyword of Python that Starlark does not use.
func isReservedWord(kind syntax.Token) bool { return kind >= syntax.AS && kind <= syntax.YIELD }

// isReservedWordUsedAsName reports whether the next token is a reserved word that is assigned or is a keyword argument.
func (p *parser) isReservedWordUsedAsName() bool {
	return isReservedWord(p.getKind()) && p.getKindAt(p.index+1) == syntax.EQ
}

// reportReservedWord reports the next token and returns true, if it is a reserved word.
func (p *parser) reportReservedWord() bool {
	if p.getKind() == syntax.LOAD {
		p.reportPython(p.index, p.index, "name load: it is a keyword", "Choose another name. To read a JSON file, write json.decode(vis.fs.read_text(path)).", nil)
		return true
	}
	if !isReservedWord(p.getKind()) {
		return false
	}
	word := p.getText(p.index)
	p.reportPython(p.index, p.index, "name "+word+": it is a reserved word", "Choose another name, such as "+word+`_, or pass it as **{"`+word+`": value}.`, nil)
	return true
}
