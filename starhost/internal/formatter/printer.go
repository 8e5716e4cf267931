package formatter

import (
	"strings"
	"unicode"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

const indentUnit = "    "

// A printer writes the tokens and comments of a file in one pass, and replaces the white space between them.
// A level is an indentation in multiples of indentUnit.
type printer struct {
	file     *parser.File
	output   []byte
	comments []parser.Token // those that are not printed yet
	offset   int32          // the end of the last printed token or comment in file.Text
	previous printedToken   // its kind is NEWLINE between logical lines

	lineLevel      int  // the level of the current output line
	allowBlankLine bool // false at the start of the file, of a block and of brackets

	// blockWidths holds the source indentation of each open block, so its length is the level of a statement.
	blockWidths []int
	// brackets holds an entry for the code outside brackets, followed by the open brackets.
	brackets []bracket
}

type bracket struct {
	kind      syntax.Token
	lineLevel int // the level of the line that opened it
	// lambdaCount is the number of lambdas directly inside it whose colon is not printed yet.
	lambdaCount int
}

// printFile returns the formatted text of file, which has no diagnostics. Its lines end in "\n".
func printFile(file *parser.File) []byte {
	p := printer{
		file: file, output: make([]byte, 0, len(file.Text)+len(file.Text)/8), comments: file.Comments,
		previous: printedToken{kind: syntax.NEWLINE}, brackets: make([]bracket, 1),
	}
	outdentCount := 0
	for _, token := range file.Tokens {
		switch token.Kind {
		case syntax.NEWLINE:
			p.previous = printedToken{kind: syntax.NEWLINE}
		case syntax.INDENT:
			p.blockWidths, p.allowBlankLine = append(p.blockWidths, p.measureSourceIndent(token)), false
		case syntax.OUTDENT:
			outdentCount++
		default:
			statementLevel := len(p.blockWidths) - outdentCount
			p.printCommentsBefore(token, statementLevel)
			p.blockWidths, outdentCount = p.blockWidths[:statementLevel], 0
			if token.Kind != syntax.EOF {
				p.printToken(token)
			}
		}
	}
	if len(p.output) == 0 {
		return p.output
	}
	return append(p.output, '\n')
}

// printCommentsBefore prints the comments that precede next, a token of a statement at statementLevel. Of the blocks
// that end before next, it closes each one that is indented more than a comment.
func (p *printer) printCommentsBefore(next parser.Token, statementLevel int) {
	for ; len(p.comments) > 0 && p.comments[0].Start < next.Start; p.comments = p.comments[1:] {
		comment := p.comments[0]
		if gap := p.getGapBefore(comment); len(p.output) > 0 && !strings.Contains(gap, "\n") {
			p.output = append(p.output, "  "...)
		} else {
			width := p.measureSourceIndent(comment)
			for len(p.blockWidths) > statementLevel && p.blockWidths[len(p.blockWidths)-1] > width {
				p.blockWidths = p.blockWidths[:len(p.blockWidths)-1]
			}
			p.startLine(p.getContentLevel(), countLineBreaks(gap) > 1)
			p.allowBlankLine = true
		}
		p.output = append(p.output, strings.TrimRightFunc(p.file.GetTokenText(comment), unicode.IsSpace)...)
		p.offset = comment.End
	}
}

func (p *printer) printToken(token parser.Token) {
	p.printSeparator(token)
	current := printedToken{token.Kind, p.file.GetTokenText(token), isPrefixOperator(p.previous.kind, token.Kind)}
	switch innermost := p.getInnermostBracket(); {
	case isOpeningBracket(token.Kind):
		p.brackets = append(p.brackets, bracket{kind: token.Kind, lineLevel: p.lineLevel})
	case isClosingBracket(token.Kind):
		p.brackets = p.brackets[:len(p.brackets)-1]
	case token.Kind == syntax.LAMBDA:
		innermost.lambdaCount++
	case token.Kind == syntax.COLON && innermost.lambdaCount > 0:
		innermost.lambdaCount--
	case token.Kind == syntax.COLON:
		current.isPrefix = innermost.kind == syntax.LBRACK
	}
	p.output = append(p.output, current.text...)
	p.previous, p.offset, p.allowBlankLine = current, token.End, !isOpeningBracket(token.Kind)
}

// printSeparator prints the white space before next. It keeps a backslash only if that joins the lines of two tokens.
func (p *printer) printSeparator(next parser.Token) {
	gap := p.getGapBefore(next)
	lineBreakCount, level := countLineBreaks(gap), p.getContentLevel()
	switch {
	case lineBreakCount > 0 || p.previous.kind == syntax.NEWLINE:
	case strings.Contains(gap, `\`):
		p.output = append(p.output, ` \`...)
		level++
	case needsSpace(p.previous, next.Kind):
		p.output = append(p.output, ' ')
		return
	default:
		return
	}
	if isClosingBracket(next.Kind) {
		p.startLine(p.getInnermostBracket().lineLevel, false)
	} else {
		p.startLine(level, lineBreakCount > 1)
	}
}

// startLine ends the current line, if there is one, and indents the next line to level.
func (p *printer) startLine(level int, followsBlankLine bool) {
	if len(p.output) > 0 {
		p.output = append(p.output, '\n')
	}
	if followsBlankLine && p.allowBlankLine {
		p.output = append(p.output, '\n')
	}
	for range level {
		p.output = append(p.output, indentUnit...)
	}
	p.lineLevel = level
}

// getContentLevel returns the level of a line in the innermost bracket or, outside brackets, in the innermost block.
func (p *printer) getContentLevel() int {
	if len(p.brackets) > 1 {
		return p.getInnermostBracket().lineLevel + 1
	}
	return len(p.blockWidths)
}

func (p *printer) getInnermostBracket() *bracket { return &p.brackets[len(p.brackets)-1] }

// getGapBefore returns the white space and backslashes between the last printed token or comment and next.
func (p *printer) getGapBefore(next parser.Token) string { return p.file.Text[p.offset:next.Start] }

// measureSourceIndent returns the width of the indentation before token, which is the first of its line.
func (p *printer) measureSourceIndent(token parser.Token) (width int) {
	const tabWidth = 8
	before := p.file.Text[:token.Start]
	for _, character := range before[strings.LastIndexByte(before, '\n')+1:] {
		if character == '\t' {
			width += tabWidth - width%tabWidth
		} else {
			width++
		}
	}
	return width
}

// countLineBreaks returns the number of line breaks in gap that no backslash precedes.
func countLineBreaks(gap string) int {
	return strings.Count(gap, "\n") - strings.Count(gap, `\`)
}
