package parser

import (
	"strings"

	"go.starlark.net/syntax"
)

// maxFStringDepth limits f-strings and format specs inside fields. Each level scans its text again.
const maxFStringDepth = 16

// A fieldBounds holds the offsets of the parts of a field: {expression=!conversion:spec}.
type fieldBounds struct {
	expressionEnd int
	// labelEnd is after the "=" and the spaces that follow it. It equals expressionEnd if there is no "=".
	labelEnd int
	// specStart is after the ":", or equals closingBrace if there is none.
	specStart, closingBrace int
}

// An fstringError is an error in the structure of an f-string.
type fstringError struct {
	offset  int
	message string
}

// findFStringEnd returns the offset after the f-string whose opening quote is at start. Its fields can contain any
// quotes. depth is the number of enclosing fields.
func findFStringEnd(text string, start, depth int) (end int, _ *fstringError) {
	quote := getQuote(text[start:])
	end, err := skipFStringText(text, start+len(quote), quote, false, depth)
	return end + len(quote), err
}

// skipFStringText returns the offset of the closing quote after the text and the fields at start. With isSpec, it
// returns that of the closing brace.
func skipFStringText(text string, start int, quote string, isSpec bool, depth int) (int, *fstringError) {
	for i := start; ; {
		switch i = findTextEnd(text, i, quote); {
		case !isSpec && (strings.HasPrefix(text[i:], "{{") || strings.HasPrefix(text[i:], "}}")):
			i += 2
		case strings.HasPrefix(text[i:], "{"):
			bounds, err := findFieldBounds(text, i, quote, depth+1)
			if err != nil {
				return 0, err
			}
			i = bounds.closingBrace + 1
		case isSpec && strings.HasPrefix(text[i:], "}"), !isSpec && strings.HasPrefix(text[i:], quote):
			return i, nil
		default:
			return 0, newUnclosedFieldError(start)
		}
	}
}

// findTextEnd returns the offset of the first brace, closing quote or invalid line break from start on.
func findTextEnd(text string, start int, quote string) int {
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text) && text[i+1] != '{' && text[i+1] != '}':
			i++
		case c == '{', c == '}', c == '\n' && len(quote) == 1, c == quote[0] && strings.HasPrefix(text[i:], quote):
			return i
		}
	}
	return len(text)
}

// findFieldBounds returns the bounds of the field whose opening brace is at start.
func findFieldBounds(text string, start int, quote string, depth int) (bounds fieldBounds, err *fstringError) {
	if depth > maxFStringDepth {
		return bounds, &fstringError{start, "the fields of the f-string are nested too deeply"}
	}
	if bounds.expressionEnd, err = findExpressionEnd(text, start, quote, depth); err != nil {
		return bounds, err
	}
	i := bounds.expressionEnd
	if text[i] == '=' {
		i = len(text) - len(strings.TrimLeft(text[i+1:], " \t"))
	}
	if bounds.labelEnd = i; strings.HasPrefix(text[i:], "!") {
		i += 1 + measureWord(text[i+1:])
	}
	if bounds.specStart = i; strings.HasPrefix(text[i:], ":") {
		bounds.specStart++
		i, err = skipFStringText(text, bounds.specStart, quote, true, depth)
	}
	if bounds.closingBrace = i; err != nil || !strings.HasPrefix(text[i:], "}") {
		return bounds, newUnclosedFieldError(start)
	}
	return bounds, nil
}

func newUnclosedFieldError(start int) *fstringError {
	return &fstringError{start, "the field of the f-string is never closed; write {{ for a literal brace"}
}

// findExpressionEnd returns the offset of the "=", "!", ":" or "}" that ends the expression of the field at start.
func findExpressionEnd(text string, start int, quote string, depth int) (int, *fstringError) {
	for i, bracketDepth := start+1, 0; i < len(text) && (text[i] != '\n' || len(quote) == 3); {
		wordLength := measureWord(text[i:])
		switch c, wordEnd := text[i], i+wordLength; {
		case wordEnd < len(text) && (text[wordEnd] == '"' || text[wordEnd] == '\''):
			end, isClosed := findStringEnd(text, wordEnd)
			if prefix := text[i:wordEnd]; isStringPrefix(prefix) && isFStringPrefix(prefix) {
				var err *fstringError
				end, err = findFStringEnd(text, wordEnd, depth)
				isClosed = err == nil
			}
			if !isClosed {
				return 0, newUnclosedFieldError(start)
			}
			i = end
		case wordLength > 0:
			i = wordEnd
		case c == '#' && len(quote) == 3:
			i = findLineEnd(text, i)
		case strings.IndexByte("=!<>", c) >= 0 && strings.HasPrefix(text[i+1:], "="):
			i += 2
		case bracketDepth == 0 && strings.IndexByte("=!:}", c) >= 0:
			return i, nil
		default:
			if i++; strings.IndexByte("([{", c) >= 0 {
				bracketDepth++
			} else if strings.IndexByte(")]}", c) >= 0 {
				bracketDepth = max(bracketDepth-1, 0)
			}
		}
	}
	return 0, newUnclosedFieldError(start)
}

// parseFString returns a call of FStringName.
func (p *parser) parseFString() syntax.Expr {
	pos, s := p.getPosition(), p.beginString()
	parts := p.parseFStringParts(&s, s.bodyEnd, false)
	lastCharacter := p.makePosition(s.cursor.moveTo(p.file.Text, int(p.tokens[p.index].End)))
	lastCharacter.Col--
	p.endString(&s)
	return newHiddenCall(FStringName, pos, lastCharacter, parts...)
}

func newHiddenCall(name string, start, lastCharacter syntax.Position, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: start, Name: name}, Lparen: start, Args: args, Rparen: lastCharacter}
}

// newTextLiteral returns a literal with value for the text from start to the offset end.
func (p *parser) newTextLiteral(start cursor, end int, value string) *syntax.Literal {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: p.makePosition(start), Raw: p.file.Text[start.offset:end], Value: value}
}

// parseFStringParts parses the text and the fields from s.cursor to the offset end.
func (p *parser) parseFStringParts(s *stringToken, end int, isSpec bool) (parts []syntax.Expr) {
	text := p.file.Text[:end]
	for int(s.cursor.offset) < end {
		start := s.cursor
		offset, next := int(start.offset), 0
		switch rest := text[offset:]; {
		case !isSpec && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}")):
			parts, next = append(parts, p.newTextLiteral(start, offset+2, rest[:1])), offset+2
		case rest[0] == '{':
			bounds, err := findFieldBounds(text, offset, s.quote, 1)
			if err != nil {
				p.reportSyntaxError(start.moveTo(text, err.offset).getRange(text, err.offset+1), err.message, "")
				return parts
			}
			parts, next = p.parseField(s, parts, bounds), bounds.closingBrace+1
		case rest[0] == '}':
			p.reportSyntaxError(start.getRange(text, offset+1), "the f-string has a single }; write }} for a literal brace", "")
			next = offset + 1
		default:
			next = findTextEnd(text, offset, s.quote)
			if next == offset { // the quote or the line break of a string that is not closed
				return parts
			}
			parts = append(parts, p.newTextLiteral(start, next, p.decodeText(s, next)))
		}
		s.cursor = s.cursor.moveTo(text, next)
	}
	return parts
}

// parseField appends the field at s.cursor to parts, after its label if it has one.
func (p *parser) parseField(s *stringToken, parts []syntax.Expr, bounds fieldBounds) []syntax.Expr {
	text, start := p.file.Text, s.cursor
	expressionStart := start.moveTo(text, int(start.offset)+1)
	diagnosticCount := len(p.file.Diagnostics)
	value := p.parseEmbeddedExpression(expressionStart, bounds.expressionEnd)

	conversionStart, hasSpec := start.moveTo(text, bounds.labelEnd), text[bounds.specStart-1] == ':' && bounds.specStart > bounds.labelEnd
	written := strings.TrimSuffix(text[bounds.labelEnd:bounds.specStart], ":")
	conversion := strings.TrimPrefix(written, "!")
	if written != "" && conversion != "s" && conversion != "r" && conversion != "a" {
		p.reportSyntaxError(conversionStart.getRange(text, bounds.labelEnd+len(written)), "got the conversion "+written+", expected !s, !r or !a", "")
	}
	if bounds.labelEnd > bounds.expressionEnd {
		for i := diagnosticCount; i < len(p.file.Diagnostics); i++ { // a fix would change the label
			p.file.Diagnostics[i].Fix = nil
		}
		parts = append(parts, p.newTextLiteral(expressionStart, bounds.labelEnd, text[expressionStart.offset:bounds.labelEnd]))
		if conversion == "" && !hasSpec {
			conversion = "r"
		}
	}

	s.cursor = conversionStart.moveTo(text, bounds.specStart)
	specStart := s.cursor
	var spec syntax.Expr = p.newTextLiteral(specStart, bounds.specStart, "")
	specParts := p.parseFStringParts(s, bounds.closingBrace, true)
	closingBrace := p.makePosition(s.cursor.moveTo(text, bounds.closingBrace))
	if len(specParts) == 1 && MatchCall(specParts[0], FieldName) == nil {
		spec = specParts[0]
	} else if len(specParts) > 0 {
		spec = newHiddenCall(FStringName, p.makePosition(specStart), closingBrace, specParts...)
	}
	return append(parts, newHiddenCall(FieldName, p.makePosition(start), closingBrace, value, p.newTextLiteral(conversionStart, bounds.labelEnd+len(written), conversion), spec))
}

// parseEmbeddedExpression parses the text from start to the offset end as an expression.
func (p *parser) parseEmbeddedExpression(start cursor, end int) syntax.Expr {
	outerTokens, outerIndex, comments, scanErrorCount := p.tokens, p.index, p.file.Comments, p.file.scanErrorCount
	p.tokens, p.index = layOutTokens(p.file, scanRange(p.file, start, end), true), 0
	p.file.Comments, p.hasLineError = comments, p.hasLineError || p.file.scanErrorCount > scanErrorCount
	if p.isAtLineEnd() {
		p.reportSyntaxError(start.getRange(p.file.Text, end), "the field of the f-string has no expression; write {{}} for literal braces", "")
	}
	x := p.parseExpressionList()
	if !p.isAtLineEnd() {
		p.reportUnexpected("'}'")
	}
	if p.tokens, p.index = outerTokens, outerIndex; p.isAborted {
		p.index = len(p.tokens) - 1
	}
	return x
}
