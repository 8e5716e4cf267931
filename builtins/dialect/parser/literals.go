package parser

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"
)

func (p *parser) parseNumber() syntax.Expr {
	index, raw := p.index, p.getText(p.index)
	literal := &syntax.Literal{Token: syntax.INT, TokenPos: p.advance(), Raw: raw, Value: int64(0)}
	if n, err := strconv.ParseInt(raw, 10, 64); err == nil && (raw[0] != '0' || n == 0) {
		literal.Value = n
		return literal
	}
	digits := strings.ReplaceAll(raw, "_", "")
	parsed, err := p.file.Tree.Options.ParseExpr("", digits, 0)
	if number, ok := parsed.(*syntax.Literal); ok {
		literal.Token, literal.Value = number.Token, number.Value
	} else {
		syntaxErr, _ := errors.AsType[syntax.Error](err)
		p.reportSyntaxError(p.getRange(index, index), "invalid number: "+syntaxErr.Msg, "")
	}
	if digits != raw {
		p.reportPython(index, index, "underscores in numbers", "Write "+digits+".", NewSafeFix("Remove the underscores", p.replaceTokens(index, index, digits)))
	}
	return literal
}

func isString(kind syntax.Token) bool { return kind == syntax.STRING || kind == FString }

// parseStrings parses a string, and any that Python would join to it.
func (p *parser) parseStrings() (x syntax.Expr) {
	firstIndex := p.index
	var edits []Edit
	for isString(p.getKind()) {
		var operand syntax.Expr
		pos := p.getPosition()
		if p.index > firstIndex {
			edits = append(edits, p.insertAfter(p.index-1, " +"))
		}
		if p.getKind() == FString {
			operand = p.parseFString()
		} else {
			operand = p.parseString()
		}
		if x != nil {
			operand = &syntax.BinaryExpr{X: x, OpPos: pos, Op: syntax.PLUS, Y: operand}
		}
		x = operand
	}
	if edits != nil {
		if !p.isWholeExpression(firstIndex, p.index-1) {
			edits = append([]Edit{p.insertBefore(firstIndex, "("), p.insertAfter(p.index-1, ")")}, edits...)
		}
		p.reportPython(firstIndex+1, firstIndex+1, "joining of adjacent strings", "Put + between them, or a comma if they are separate items.", NewSafeFix("Join the strings with +", edits...))
	}
	return x
}

// A stringToken is the structure of a string or an f-string token.
type stringToken struct {
	prefix, quote  string
	isRaw, isBytes bool
	bodyEnd        int    // an offset
	cursor         cursor // in the body
	escapes        escapeReport
}

// An escapeReport collects the escape sequences of one string that only Python accepts.
type escapeReport struct {
	firstRange   Range
	firstMessage string
	edits        []Edit
	isFixable    bool
	// preventsRawPrefix is true if the string has an escape sequence that a raw string would not decode.
	preventsRawPrefix bool
}

func (p *parser) beginString() stringToken {
	token, text := p.tokens[p.index], p.getText(p.index)
	quoteIndex := strings.IndexAny(text, `"'`)
	s := stringToken{prefix: text[:quoteIndex], quote: getQuote(text[quoteIndex:]), bodyEnd: int(token.End)}
	s.isRaw, s.isBytes = strings.ContainsAny(s.prefix, "rR"), strings.ContainsAny(s.prefix, "bB")
	s.cursor = token.getCursor().moveTo(p.file.Text, int(token.Start)+quoteIndex+len(s.quote))
	if strings.HasSuffix(text[quoteIndex+len(s.quote):], s.quote) {
		s.bodyEnd -= len(s.quote)
	}
	return s
}

// endString consumes the string token, and reports its prefix and escape sequences.
func (p *parser) endString(s *stringToken) {
	start := p.tokens[p.index].GetPosition()
	prefixRange := Range{start, Position{start.Line, start.Column + len(s.prefix)}}
	if prefix := strings.Replace(strings.TrimPrefix(strings.ToLower(s.prefix), "u"), "br", "rb", 1); prefix != s.prefix && p.getKind() == syntax.STRING {
		fix := NewSafeFix("Change the prefix", Edit{prefixRange, prefix})
		p.reportPython(p.index, p.index, "string prefix "+s.prefix, "The prefixes are r, b, rb, f and rf.", fix)
	}
	if report := &s.escapes; report.firstMessage != "" && !p.hasLineError {
		diagnostic := &p.file.Diagnostics[p.file.addDiagnostic(report.firstRange, PythonSyntaxRule, report.firstMessage, `Write a raw string such as r"\d+", or double the backslash.`)]
		if report.isFixable && !report.preventsRawPrefix && (s.prefix == "" || s.prefix == "b" || s.prefix == "f") {
			diagnostic.Fix = NewSafeFix("Make it a raw string", p.insertBefore(p.index, "r"))
		} else if report.isFixable {
			diagnostic.Fix = NewSafeFix("Rewrite the escape sequences", report.edits...)
		}
	}
	p.advance()
}

func (p *parser) parseString() *syntax.Literal {
	literal, s := &syntax.Literal{Token: syntax.STRING, TokenPos: p.getPosition(), Raw: p.getText(p.index)}, p.beginString()
	if literal.Value = p.decodeText(&s, s.bodyEnd); s.isBytes {
		literal.Token = syntax.BYTES
	}
	p.endString(&s)
	return literal
}

// decodeText returns the value of the text from s.cursor to the offset end. Invalid UTF-8 becomes U+FFFD.
func (p *parser) decodeText(s *stringToken, end int) string {
	start := int(s.cursor.offset)
	text := p.file.Text[start:end]
	if (s.isRaw || !strings.Contains(text, `\`)) && utf8.ValidString(text) {
		return text
	}
	var decoded []byte
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == '\\' && !s.isRaw {
			s.cursor = s.cursor.moveTo(p.file.Text, start+i)
			decoded, size = p.decodeEscape(s, decoded, text[i:])
		} else {
			decoded = utf8.AppendRune(decoded, r)
		}
		i += size
	}
	return string(decoded)
}

// decodeEscape appends the value of the escape sequence at the start of text to decoded, and returns its length.
func (p *parser) decodeEscape(s *stringToken, decoded []byte, text string) (_ []byte, length int) {
	const octalDigits = "01234567"
	letter, letterSize := utf8.DecodeRuneInString(text[1:])
	report := func(length int, message, replacement string) {
		escapeRange := s.cursor.getRange(p.file.Text, int(s.cursor.offset)+length)
		if s.escapes.firstMessage == "" {
			s.escapes.firstRange, s.escapes.firstMessage, s.escapes.isFixable = escapeRange, message, true
		}
		s.escapes.edits, s.escapes.isFixable = append(s.escapes.edits, Edit{escapeRange, replacement}), s.escapes.isFixable && replacement != ""
	}
	if letterSize == 0 || !strings.ContainsRune("\n\\'\"abfnrtvxuUN"+octalDigits, letter) { // Python keeps the backslash
		report(1+letterSize, "invalid escape sequence "+text[:1+letterSize], `\`+text[:1+letterSize])
		return append(decoded, '\\'), 1
	}
	s.escapes.preventsRawPrefix = true
	value, isCodePoint, tail, err := strconv.UnquoteChar(text, byte(letter))
	switch length = len(text) - len(tail); {
	case letter == '\n':
		return decoded, 2
	case strings.ContainsRune(octalDigits, letter): // Go requires three digits
		digits := text[1:min(4, len(text))]
		digits = digits[:len(digits)-len(strings.TrimLeft(digits, octalDigits))]
		n, _ := strconv.ParseInt(digits, 8, 32)
		value, length = rune(n), 1+len(digits)
	case err != nil:
		report(2, "invalid escape sequence "+text[:2], "")
		return decoded, 2
	}
	switch {
	case isCodePoint || value < utf8.RuneSelf:
		return utf8.AppendRune(decoded, value), length
	case !s.isBytes:
		report(length, "the escape sequence "+text[:length]+" is not ASCII, so it is only valid in bytes", fmt.Sprintf(`\u%04x`, value))
	case value > 0xff:
		report(length, "the escape sequence "+text[:length]+" is larger than a byte", "")
	}
	return append(decoded, byte(value)), length
}
