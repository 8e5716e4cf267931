package parser

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/syntax"
)

// maxScanErrors is the number of errors after which the scanner ignores the rest of a file.
const maxScanErrors = 100

// A scanner splits text into tokens. It emits a NEWLINE for every line break that no backslash precedes;
// [layoutPass] then derives the logical lines.
type scanner struct {
	file   *File
	text   string // File.Text up to the end of the scanned range
	cursor cursor // at the start of the last token
	tokens []Token
}

// scanRange returns the tokens of file.Text from start to the offset end.
func scanRange(file *File, start cursor, end int) []Token {
	s := scanner{file: file, text: file.Text[:end], cursor: start, tokens: make([]Token, 0, (end-int(start.offset))/3+2)}
	for i := int(start.offset); i < end && file.scanErrorCount < maxScanErrors; {
		switch c := s.text[i]; {
		case c == ' ' || c == '\t':
			i++
		case c == '\\' && strings.HasPrefix(s.text[i+1:], "\n"):
			i += 2
		default:
			s.cursor = s.cursor.moveTo(s.text, i)
			i = s.scanToken(i)
		}
	}
	s.cursor = s.cursor.moveTo(s.text, end)
	s.addToken(syntax.EOF, end)
	return s.tokens
}

func (s *scanner) addToken(kind syntax.Token, end int) int {
	s.tokens = append(s.tokens, Token{Kind: kind, Start: s.cursor.offset, End: int32(end), line: s.cursor.line, column: s.cursor.column})
	return end
}

func (s *scanner) reportError(end int, message, hint string) {
	s.file.addScanError(s.cursor.getRange(s.text, end), message, hint)
}

// scanToken scans the token at the offset start, and returns its end.
func (s *scanner) scanToken(start int) int {
	rest := s.text[start:]
	switch c := rest[0]; {
	case c == '\n':
		return s.addToken(syntax.NEWLINE, start+1)
	case c == '#':
		end := findLineEnd(s.text, start)
		s.file.Comments = append(s.file.Comments, Token{Kind: Comment, Start: int32(start), End: int32(end), line: s.cursor.line, column: s.cursor.column})
		return end
	case c == '"' || c == '\'':
		return s.scanString(start, start)
	case isDigit(c) || c == '.' && len(rest) > 1 && isDigit(rest[1]):
		return s.addToken(syntax.INT, start+measureNumber(rest))
	case c < utf8.RuneSelf:
		for _, candidate := range operators[c] {
			if strings.HasPrefix(rest, candidate.text) {
				return s.addToken(candidate.kind, start+len(candidate.text))
			}
		}
	}
	length := measureWord(rest)
	switch {
	case length == 0:
		return s.skipInvalidCharacter(start)
	case length < len(rest) && (rest[length] == '"' || rest[length] == '\'') && isStringPrefix(rest[:length]):
		return s.scanString(start, start+length)
	}
	return s.addToken(lookUpKeyword(rest[:length]), start+length)
}

func (s *scanner) skipInvalidCharacter(start int) int {
	r, size := utf8.DecodeRuneInString(s.text[start:])
	switch end := start + size; {
	case r >= '‘' && r <= '‟':
		s.reportError(end, fmt.Sprintf("got the curly quote %c, expected a straight quote", r), `Write ' or ".`)
	case !unicode.IsPrint(r):
		s.reportError(end, fmt.Sprintf("unexpected invisible character %U", r),
			"Delete it, or type a plain space. It may have come with text pasted from a terminal or a web page.")
	case r == '\\':
		s.reportError(end, "unexpected backslash; it must be the last character of its line", "")
	default:
		s.reportError(end, fmt.Sprintf("unexpected character %q", r), "")
	}
	return start + size
}

// scanString scans the string whose prefix is at the offset start, and whose opening quote is at quoteStart.
func (s *scanner) scanString(start, quoteStart int) int {
	kind := syntax.STRING
	if isFStringPrefix(s.text[start:quoteStart]) {
		if end, err := findFStringEnd(s.text, quoteStart, 0); err == nil {
			return s.addToken(FString, end)
		}
		kind = FString // the parser reports the invalid field
		s.file.scanErrorCount++
	}
	end, isClosed := findStringEnd(s.text, quoteStart)
	if !isClosed {
		s.reportError(end, "string is never closed", `Close the quote. Text of several lines goes between """ and """.`)
	}
	return s.addToken(kind, end)
}

// getQuote returns the one or three quote characters at the start of text.
func getQuote(text string) string {
	if len(text) >= 3 && text[1] == text[0] && text[2] == text[0] {
		return text[:3]
	}
	return text[:1]
}

// findStringEnd returns the offset after the string whose opening quote is at start. A string that is not closed ends
// with its line, or with the text if it has triple quotes.
func findStringEnd(text string, start int) (end int, isClosed bool) {
	quote := getQuote(text[start:])
	for i := start + len(quote); i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '\n' && len(quote) == 1:
			return i, false
		case c == quote[0] && strings.HasPrefix(text[i:], quote):
			return i + len(quote), true
		}
	}
	return len(text), false
}

func findLineEnd(text string, start int) int {
	if i := strings.IndexByte(text[start:], '\n'); i >= 0 {
		return start + i
	}
	return len(text)
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// isStringPrefix reports whether Starlark or Python allows word before a quote.
func isStringPrefix(word string) bool {
	switch strings.ToLower(word) {
	case "r", "b", "rb", "br", "u", "f", "rf", "fr":
		return true
	}
	return false
}

func isFStringPrefix(prefix string) bool { return strings.ContainsAny(prefix, "fF") }

// measureWord returns the length of the letters, digits and underscores at the start of text.
func measureWord(text string) int {
	for i, r := range text {
		if isASCIIWordCharacter := r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'; !isASCIIWordCharacter && (r < utf8.RuneSelf || !unicode.IsLetter(r)) {
			return i
		}
	}
	return len(text)
}

// measureNumber returns the length of the number at the start of text. The parser checks its syntax.
func measureNumber(text string) int {
	skip := func(start int, characters string) int {
		return len(text) - len(strings.TrimLeft(text[start:], characters))
	}
	const digits = "0123456789_"
	if len(text) > 1 && text[0] == '0' {
		switch text[1] {
		case 'x', 'X':
			return skip(2, digits+"abcdefABCDEF")
		case 'o', 'O', 'b', 'B':
			return skip(2, digits)
		}
	}
	end := skip(0, digits)
	if strings.HasPrefix(text[end:], ".") {
		end = skip(end+1, digits)
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		digitsStart := end + 1
		if digitsStart < len(text) && (text[digitsStart] == '+' || text[digitsStart] == '-') {
			digitsStart++
		}
		if digitsStart < len(text) && isDigit(text[digitsStart]) {
			return skip(digitsStart, digits)
		}
	}
	return end
}

// IsIdentifier reports whether name is a valid identifier.
func IsIdentifier(name string) bool {
	return name != "" && !isDigit(name[0]) && measureWord(name) == len(name) && lookUpKeyword(name) == syntax.IDENT
}
