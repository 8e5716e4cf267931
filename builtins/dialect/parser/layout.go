package parser

import (
	"fmt"
	"slices"

	"go.starlark.net/syntax"
)

const indentHint = "Indent each block by the same amount, with spaces or with tabs but not both."

// unclosed is the closingIndex of an opening bracket that no token closes.
const unclosed = -1

// matchBrackets sets the closingIndex of each opening bracket in tokens, and reports each bracket without a partner.
// A stray closing bracket becomes ILLEGAL.
func matchBrackets(file *File, tokens []Token) {
	var openIndexes []int
	var openCounts [3]int
	getCount := func(closing syntax.Token) *int {
		return &openCounts[slices.Index([]syntax.Token{syntax.RPAREN, syntax.RBRACK, syntax.RBRACE}, closing)]
	}
	popOpening := func(closingIndex int) *Token {
		opening := &tokens[openIndexes[len(openIndexes)-1]]
		openIndexes, opening.closingIndex = openIndexes[:len(openIndexes)-1], int32(closingIndex)
		*getCount(getClosingBracket(opening.Kind))--
		return opening
	}
	for i := range tokens {
		token := &tokens[i]
		switch {
		case isOpeningBracket(token.Kind):
			openIndexes = append(openIndexes, i)
			*getCount(getClosingBracket(token.Kind))++
		case !isClosingBracket(token.Kind):
		case len(openIndexes) == 0:
			file.addScanError(file.GetTokenRange(*token), fmt.Sprintf("unexpected '%s'", token.Kind), "")
			token.Kind = syntax.ILLEGAL
		default:
			innermost := tokens[openIndexes[len(openIndexes)-1]]
			if expected := getClosingBracket(innermost.Kind); expected != token.Kind {
				message := fmt.Sprintf("got '%s', expected '%s' to close the '%s' on line %d", token.Kind, expected, innermost.Kind, innermost.line)
				if file.addScanError(file.GetTokenRange(*token), message, ""); *getCount(token.Kind) == 0 {
					token.Kind = expected
				}
			}
			for getClosingBracket(tokens[openIndexes[len(openIndexes)-1]].Kind) != token.Kind {
				popOpening(unclosed)
			}
			popOpening(i)
		}
	}
	for len(openIndexes) > 0 {
		opening := popOpening(unclosed)
		file.hasUnclosedBracket = true
		file.addScanError(file.GetTokenRange(*opening), fmt.Sprintf("'%s' is never closed", opening.Kind), "")
	}
}

// A layoutPass derives logical lines from a scanner's tokens. In its output, brackets are balanced and hold no NEWLINE,
// every logical line ends in a NEWLINE, and INDENT and OUTDENT tokens enclose each block.
type layoutPass struct {
	file         *File
	output       []Token
	indentWidths []int
	openBrackets []openBracket
}

type openBracket struct {
	outputIndex int
	isUnclosed  bool
}

// layOutTokens returns the result of a [layoutPass]. With isExpression, all tokens form one line without indentation.
func layOutTokens(file *File, tokens []Token, isExpression bool) []Token {
	matchBrackets(file, tokens)
	l := layoutPass{file: file, output: make([]Token, 0, len(tokens)+len(tokens)/16+2), indentWidths: []int{0}}
	lineStart, isAtLineStart := int32(0), !isExpression
	for i, token := range tokens {
		switch {
		case token.Kind == syntax.ILLEGAL:
		case token.Kind == syntax.NEWLINE && (isExpression || len(l.openBrackets) > 0 && !l.endsUnclosedLine(token, tokens[i+1])):
		case token.Kind == syntax.NEWLINE, token.Kind == syntax.EOF:
			if l.closeUnclosedBrackets(token); !isAtLineStart {
				l.output = append(l.output, Token{Kind: syntax.NEWLINE, Start: token.Start, End: token.End, line: token.line, column: token.column})
			}
			lineStart, isAtLineStart = token.End, true
		default:
			if isAtLineStart {
				l.setIndent(measureIndent(file.Text[lineStart:]), token)
				isAtLineStart = false
			}
			l.addToken(token)
		}
	}
	end := tokens[len(tokens)-1]
	l.setIndent(0, end)
	return append(l.output, end)
}

// endsUnclosedLine reports whether the logical line probably ends at newline, inside a bracket that is never closed.
func (l *layoutPass) endsUnclosedLine(newline, next Token) bool {
	if slices.ContainsFunc(l.openBrackets[max(len(l.openBrackets)-maxNesting, 0):], func(bracket openBracket) bool { return !bracket.isUnclosed }) || !l.openBrackets[0].isUnclosed {
		return false
	}
	switch next.Kind {
	case syntax.NEWLINE, syntax.EOF, syntax.DEF, syntax.RETURN, syntax.PASS, syntax.ELIF, syntax.WHILE, syntax.BREAK, syntax.CONTINUE:
		return true
	default:
		return l.output[len(l.output)-1].Kind == syntax.COLON || measureIndent(l.file.Text[newline.End:]) <= l.indentWidths[len(l.indentWidths)-1]
	}
}

func (l *layoutPass) addToken(token Token) {
	if isClosingBracket(token.Kind) {
		l.closeUnclosedBrackets(token)
		l.closeBracket(token)
		return
	}
	if isOpeningBracket(token.Kind) {
		l.openBrackets = append(l.openBrackets, openBracket{len(l.output), token.closingIndex == unclosed})
	}
	l.output = append(l.output, token)
}

func (l *layoutPass) closeBracket(token Token) {
	lastIndex := len(l.openBrackets) - 1
	opening := &l.output[l.openBrackets[lastIndex].outputIndex]
	token.Kind, opening.closingIndex = getClosingBracket(opening.Kind), int32(len(l.output))
	l.output, l.openBrackets = append(l.output, token), l.openBrackets[:lastIndex]
}

// closeUnclosedBrackets inserts an empty closing bracket before next for each of the innermost unclosed brackets.
func (l *layoutPass) closeUnclosedBrackets(next Token) {
	for next.End = next.Start; len(l.openBrackets) > 0 && l.openBrackets[len(l.openBrackets)-1].isUnclosed; {
		l.closeBracket(next)
	}
}

// setIndent adds the INDENT or OUTDENT tokens for a line with the indentation width, whose first token is next.
func (l *layoutPass) setIndent(width int, next Token) {
	marker := Token{Kind: syntax.INDENT, Start: next.Start, End: next.Start, line: next.line, column: next.column}
	if width > l.indentWidths[len(l.indentWidths)-1] {
		l.output, l.indentWidths = append(l.output, marker), append(l.indentWidths, width)
	}
	for marker.Kind = syntax.OUTDENT; width < l.indentWidths[len(l.indentWidths)-1]; {
		lastIndex := len(l.indentWidths) - 1
		if width > l.indentWidths[lastIndex-1] { // the line stays in the inner block
			l.file.addScanError(l.file.GetTokenRange(next), "the indentation does not match that of any enclosing block", indentHint)
			return
		}
		l.output, l.indentWidths = append(l.output, marker), l.indentWidths[:lastIndex]
	}
}

// measureIndent returns the width of the spaces and tabs at the start of line. As in go.starlark.net, the width of a tab
// depends on the number of characters before it.
func measureIndent(line string) (width int) {
	const tabWidth = 8
	for i := 0; i < len(line) && (line[i] == ' ' || line[i] == '\t'); i++ {
		if width++; line[i] == '\t' {
			width += tabWidth - 1 - i%tabWidth
		}
	}
	return width
}
