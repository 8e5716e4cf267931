package parser

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"
)

// A display is the content of brackets that form a tuple, a list, a dict or a set, or that group an expression.
type display struct {
	openingIndex, closingIndex int
	items                      []displayItem
}

type displayItem struct {
	expr                  syntax.Expr // a *syntax.DictEntry for key: value
	firstIndex, lastIndex int
	isUnpacked            bool // the item starts with * or **
}

func (d *display) listExpressions() []syntax.Expr {
	if len(d.items) == 0 {
		return nil
	}
	expressions := make([]syntax.Expr, len(d.items))
	for i, item := range d.items {
		expressions[i] = item.expr
	}
	return expressions
}

// parseDisplay parses an operand that starts with a bracket.
func (p *parser) parseDisplay() syntax.Expr {
	d, bracket := display{openingIndex: p.index}, p.getKind()
	opening, isDict := p.advance(), false
	for p.hasNextItem(len(d.items)) {
		item := p.parseDisplayItem(bracket, len(d.items) == 0, &isDict)
		if d.items = append(d.items, item); len(d.items) == 1 && !item.isUnpacked && p.getKind() == syntax.FOR {
			return p.parseComprehension(&d, opening, isDict)
		}
	}
	hasTrailingComma := p.getKindAt(p.index-1) == syntax.COMMA
	d.closingIndex = int(p.tokens[d.openingIndex].closingIndex)
	closing, elements := p.closeBracket(d.openingIndex), d.listExpressions()
	switch {
	case slices.ContainsFunc(d.items, func(item displayItem) bool { return item.isUnpacked }):
		p.reportUnpacking(&d, isDict)
		return newUnknown(opening, flattenEntries(elements)...)
	case bracket == syntax.LBRACK:
		return &syntax.ListExpr{Lbrack: opening, List: elements, Rbrack: closing}
	case bracket == syntax.LBRACE && (isDict || len(elements) == 0):
		return &syntax.DictExpr{Lbrace: opening, List: elements, Rbrace: closing}
	case bracket == syntax.LBRACE:
		p.reportSet(&d)
		return newUnknown(opening, elements...)
	case len(elements) == 0:
		return &syntax.TupleExpr{Lparen: opening, Rparen: closing}
	case len(elements) == 1 && !hasTrailingComma:
		return &syntax.ParenExpr{Lparen: opening, X: elements[0], Rparen: closing}
	}
	return &syntax.ParenExpr{Lparen: opening, X: &syntax.TupleExpr{List: elements}, Rparen: closing}
}

// parseDisplayItem parses one item. The first item in braces sets isDict.
func (p *parser) parseDisplayItem(bracket syntax.Token, isFirst bool, isDict *bool) displayItem {
	item := displayItem{firstIndex: p.index}
	if p.getKind() == syntax.STARSTAR && bracket == syntax.LBRACE && isFirst {
		*isDict = true
	}
	if item.isUnpacked = *isDict && p.accept(syntax.STARSTAR) || !*isDict && p.accept(syntax.STAR); item.isUnpacked {
		item.expr = p.parseBinary(bitOrPrecedence)
	} else if item.expr = p.parseExpression(); *isDict || isFirst && bracket == syntax.LBRACE && p.getKind() == syntax.COLON {
		*isDict = true
		item.expr = &syntax.DictEntry{Key: item.expr, Colon: p.expect(syntax.COLON), Value: p.parseExpression()}
	}
	item.lastIndex = p.index - 1
	return item
}

func flattenEntries(elements []syntax.Expr) (operands []syntax.Expr) {
	for _, element := range elements {
		if entry, ok := element.(*syntax.DictEntry); ok {
			operands = append(operands, entry.Key, entry.Value)
		} else {
			operands = append(operands, element)
		}
	}
	return operands
}

// parseComprehension parses the clauses after the only item of d, and the closing bracket.
func (p *parser) parseComprehension(d *display, opening syntax.Position, isDict bool) syntax.Expr {
	bracket, body := p.getKindAt(d.openingIndex), d.items[0].expr
	if bracket == syntax.LPAREN {
		defer p.closeBracket(d.openingIndex)
		return p.parseGenerator(body, d.openingIndex, true)
	}
	comprehension := &syntax.Comprehension{Curly: isDict, Lbrack: opening, Body: body, Clauses: p.parseClauses()}
	d.closingIndex = int(p.tokens[d.openingIndex].closingIndex)
	if comprehension.Rbrack = p.closeBracket(d.openingIndex); bracket == syntax.LBRACE && !isDict {
		p.reportSet(d)
		return newUnknown(opening, comprehension)
	}
	return comprehension
}

func (p *parser) reportSet(d *display) {
	fix := NewSafeFix("Call set", p.replaceTokens(d.openingIndex, d.openingIndex, "set(["), p.replaceTokens(d.closingIndex, d.closingIndex, "])"))
	p.requireBuiltins(p.reportPython(d.openingIndex, d.closingIndex, "set literals", "Write set([a, b]) or set([x for x in items]).", fix), "set")
}

// reportUnpacking reports a display with * or ** items. Its fix joins a copy of each such item, and a display for each
// run of the other items.
func (p *parser) reportUnpacking(d *display, isDict bool) {
	construct, hint := "* in a list or an assignment", starHint
	function, operator, opening, closing := "list", " +", "[", "]"
	if isDict {
		construct, hint = "** in a dict", "Merge dicts with a | b."
		function, operator, opening, closing = "dict", " |", "{", "}"
	}
	outerFunction, prefix, suffix := function, "", ""
	switch bracket := p.getKindAt(d.openingIndex); {
	case bracket == syntax.LPAREN:
		outerFunction, prefix, suffix = "tuple", "tuple(", ")"
	case bracket == syntax.LBRACE && !isDict:
		outerFunction, prefix, suffix = "set", "set(", ")"
	case strings.Contains(p.getSource(d.openingIndex, d.closingIndex), "\n") || len(d.items) > 1 && !p.isWholeExpression(d.openingIndex, d.closingIndex):
		prefix, suffix = "(", ")"
	}
	edits := []Edit{p.replaceTokens(d.openingIndex, d.openingIndex, prefix)}
	for i, item := range d.items {
		isLast := i == len(d.items)-1
		endsOperand, operandEnd := item.isUnpacked || isLast || d.items[i+1].isUnpacked, closing
		if item.isUnpacked {
			edits, operandEnd = append(edits, p.replaceTokens(item.firstIndex, item.firstIndex, function+"(")), ")"
		} else if i == 0 || d.items[i-1].isUnpacked {
			edits = append(edits, p.insertBefore(item.firstIndex, opening))
		}
		if !endsOperand {
			continue
		}
		edits = append(edits, p.insertAfter(item.lastIndex, operandEnd))
		if commaIndex := item.lastIndex + 1; !isLast {
			edits = append(edits, p.replaceTokens(commaIndex, commaIndex, operator))
		} else if p.getKindAt(commaIndex) == syntax.COMMA {
			edits = append(edits, p.replaceTokens(commaIndex, commaIndex, ""))
		}
	}
	fix := NewSafeFix("Join the parts with"+operator, append(edits, p.replaceTokens(d.closingIndex, d.closingIndex, suffix))...)
	if p.getKindAt(d.closingIndex+1) == syntax.EQ || p.getKindAt(d.openingIndex-1) == syntax.FOR { // the display is a target
		fix = nil
	}
	star := d.items[slices.IndexFunc(d.items, func(item displayItem) bool { return item.isUnpacked })]
	p.requireBuiltins(p.reportPython(star.firstIndex, star.lastIndex, construct, hint, fix), function, outerFunction)
}

// isWholeExpression reports whether no operator applies to the tokens from firstIndex to lastIndex.
func (p *parser) isWholeExpression(firstIndex, lastIndex int) bool {
	switch p.getKindAt(firstIndex - 1) {
	case syntax.EQ, syntax.PLUS_EQ, syntax.COMMA, syntax.COLON, syntax.RETURN, syntax.LPAREN, syntax.LBRACK, syntax.LBRACE, syntax.IN:
		next := p.getKindAt(lastIndex + 1)
		return next == syntax.NEWLINE || next == syntax.COMMA || next == syntax.COLON || next == syntax.FOR || isClosingBracket(next)
	default:
		return false
	}
}
