package parser

import (
	"fmt"

	"go.starlark.net/syntax"
)

const (
	// maxNesting limits the nesting of brackets, blocks and prefix operators, and so the parser's recursion.
	maxNesting = 500
	// maxTreeDepth limits chains such as a+b+c... and elif, for which later passes take quadratic time.
	maxTreeDepth = 2500
)

// A parser is a recursive descent parser that never stops at an error. It substitutes UnknownName for a missing
// expression, and skips unexpected tokens up to the next comma, closing bracket or line end.
type parser struct {
	file     *File
	filename *string // compiled code retains this pointer, so it must not point into the tree
	options  Options
	tokens   []Token
	index    int // of the next token

	nestingDepth, blockDepth int
	isAborted                bool
	isInClassBody            bool
	// hasLineError is true after a syntax error in the current logical line. Further errors there would follow from it.
	hasLineError bool
	// lineDiagnosticIndex is the index of the first diagnostic of the current logical line.
	lineDiagnosticIndex int

	generators    map[*syntax.Comprehension]generator
	fixConditions []fixCondition
	indentUnit    string // see getIndentUnit
}

func (p *parser) getKind() syntax.Token { return p.tokens[p.index].Kind }

// getKindAt returns the kind of the token at index, or NEWLINE if there is none.
func (p *parser) getKindAt(index int) syntax.Token {
	if index < 0 || index >= len(p.tokens) {
		return syntax.NEWLINE
	}
	return p.tokens[index].Kind
}

func (p *parser) getText(index int) string { return p.file.GetTokenText(p.tokens[index]) }

// getSource returns the text from the token firstIndex to the token lastIndex.
func (p *parser) getSource(firstIndex, lastIndex int) string {
	return p.file.Text[p.tokens[firstIndex].Start:max(p.tokens[lastIndex].End, p.tokens[firstIndex].Start)]
}

// getRange returns the range from the token firstIndex to the token lastIndex.
func (p *parser) getRange(firstIndex, lastIndex int) Range {
	return Range{p.tokens[firstIndex].GetPosition(), p.file.GetTokenRange(p.tokens[max(firstIndex, lastIndex)]).End}
}

func (p *parser) makePosition(c cursor) syntax.Position {
	return syntax.MakePosition(p.filename, c.line, c.column)
}

func (p *parser) getPosition() syntax.Position { return p.makePosition(p.tokens[p.index].getCursor()) }

// advance consumes the next token, and returns its position.
func (p *parser) advance() syntax.Position {
	pos := p.getPosition()
	if p.index < len(p.tokens)-1 {
		p.index++
	}
	return pos
}

// accept consumes the next token if it has kind.
func (p *parser) accept(kind syntax.Token) bool {
	if p.getKind() != kind {
		return false
	}
	p.advance()
	return true
}

// expect consumes the next token if it has kind, and otherwise reports an error.
func (p *parser) expect(kind syntax.Token) syntax.Position {
	if p.getKind() != kind {
		p.reportUnexpected("'" + kind.String() + "'")
		return p.getPosition()
	}
	return p.advance()
}

func (p *parser) isAtLineEnd() bool {
	return p.getKind() == syntax.NEWLINE || p.getKind() == syntax.EOF
}

// skipUntil skips tokens, and whole brackets, until the next has kind, closes a bracket or ends the line.
func (p *parser) skipUntil(kind syntax.Token) {
	for p.getKind() != kind && !p.isAtLineEnd() && !isClosingBracket(p.getKind()) {
		if isOpeningBracket(p.getKind()) {
			p.index = int(p.tokens[p.index].closingIndex)
		}
		p.advance()
	}
}

// closeBracket consumes the bracket that closes the token openingIndex, and returns its position.
func (p *parser) closeBracket(openingIndex int) syntax.Position {
	if closingIndex := int(p.tokens[openingIndex].closingIndex); p.index != closingIndex && !p.isAborted {
		p.reportUnexpected("'" + p.tokens[closingIndex].Kind.String() + "'")
		p.index = closingIndex
	}
	return p.advance()
}

// hasNextItem is the loop condition for the comma-separated items in brackets. It consumes the comma before the item.
func (p *parser) hasNextItem(itemCount int) bool {
	if itemCount > 0 && p.getKind() != syntax.COMMA && !isClosingBracket(p.getKind()) {
		p.reportUnexpected("',' or a closing bracket")
		p.skipUntil(syntax.COMMA)
	}
	return (itemCount == 0 || p.accept(syntax.COMMA)) && !isClosingBracket(p.getKind()) && !p.isAtLineEnd()
}

func (p *parser) reportUnexpected(expected string) {
	var actual string
	switch kind := p.getKind(); kind {
	case syntax.NEWLINE, syntax.EOF:
		actual = "the end of the line"
	case syntax.STRING, FString:
		actual = "a string"
	case syntax.INDENT, syntax.OUTDENT:
		actual = "a change of indentation"
	default:
		actual = "'" + p.getText(p.index) + "'"
	}
	p.reportSyntaxError(p.getRange(p.index, p.index), fmt.Sprintf("syntax error: got %s, expected %s", actual, expected), "")
}

func (p *parser) reportSyntaxError(errorRange Range, message, hint string) {
	if !p.hasLineError && !p.isAborted {
		p.file.addDiagnostic(errorRange, SyntaxRule, message, hint)
	}
	p.hasLineError, p.file.HasSyntaxError = true, true
}

// beginLine starts the error tracking of the logical line at the next token.
func (p *parser) beginLine() {
	p.hasLineError, p.lineDiagnosticIndex = false, len(p.file.Diagnostics)
	for i := p.index; p.file.scanErrorLines != nil && p.getKindAt(i) != syntax.NEWLINE && !p.hasLineError; i++ {
		p.hasLineError = p.file.scanErrorLines[p.tokens[i].line]
	}
}

// endLine consumes the rest of the logical line, which must be empty.
func (p *parser) endLine() {
	if !p.isAtLineEnd() {
		p.reportUnexpected("the end of the line")
	}
	for !p.isAtLineEnd() {
		p.advance()
	}
	for i := p.lineDiagnosticIndex; p.hasLineError && i < len(p.file.Diagnostics); i++ {
		p.file.Diagnostics[i].Fix = nil
	}
	p.advance()
}

// enterNesting starts a nested construct. Past maxNesting, it skips the rest of the file.
func (p *parser) enterNesting() {
	if p.nestingDepth++; p.nestingDepth > maxNesting && !p.isAborted {
		p.abort(p.getRange(p.index, p.index), "code is nested too deeply", "Assign the inner expressions to variables.")
	}
}

func (p *parser) leaveNesting() { p.nestingDepth-- }

func (p *parser) abort(errorRange Range, message, hint string) {
	p.file.addDiagnostic(errorRange, LimitRule, message, hint)
	p.index, p.isAborted, p.file.HasSyntaxError = len(p.tokens)-1, true, true
}

// checkTreeDepth empties the tree if it is deeper than maxTreeDepth, or if the parser has aborted.
func (p *parser) checkTreeDepth() {
	var depths []int // of the ancestors
	visit := func(node syntax.Node) bool {
		if node == nil {
			depths = depths[:len(depths)-1]
			return true
		}
		depth := 1
		if len(depths) > 0 {
			depth += depths[len(depths)-1]
		}
		if comprehension, ok := node.(*syntax.Comprehension); ok { // each clause nests the later ones
			depth += len(comprehension.Clauses)
		}
		if depth > maxTreeDepth && !p.isAborted {
			start := ConvertPosition(syntax.Start(node))
			p.abort(Range{start, start}, fmt.Sprintf("code is nested more than %d deep", maxTreeDepth), "Use a loop or a dict instead of the long chain.")
		}
		if !p.isAborted {
			depths = append(depths, depth)
		}
		return !p.isAborted
	}
	if len(p.file.Text) > maxTreeDepth { // each level takes at least one character
		syntax.Walk(p.file.Tree, visit)
		for _, annotations := range p.file.Annotations {
			for _, annotation := range annotations {
				syntax.Walk(annotation.Type, visit)
			}
		}
	}
	if p.isAborted {
		p.file.Tree.Stmts, p.file.Annotations = nil, nil
	}
}
