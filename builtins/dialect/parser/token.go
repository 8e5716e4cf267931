package parser

import (
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"
)

// A Token is a range of a file's normalized text. INDENT and OUTDENT tokens are empty, and so is a bracket that
// the scanner inserted to close an unclosed one.
type Token struct {
	Kind syntax.Token
	// Start and End are byte offsets in [File.Text].
	Start, End   int32
	line, column int32
	// closingIndex is the index of the token that closes an opening bracket.
	closingIndex int32
}

// The kinds of token that package syntax lacks.
const (
	FString syntax.Token = -1 - iota
	Comment
	Arrow
	at
	walrus
	ellipsis
	powerAssign
	foreignOperator // !, && or ||
)

// GetPosition returns the position of the token's first character.
func (t Token) GetPosition() Position { return Position{int(t.line), int(t.column)} }

func isOpeningBracket(kind syntax.Token) bool {
	return kind == syntax.LPAREN || kind == syntax.LBRACK || kind == syntax.LBRACE
}

func isClosingBracket(kind syntax.Token) bool {
	return kind == syntax.RPAREN || kind == syntax.RBRACK || kind == syntax.RBRACE
}

func getClosingBracket(opening syntax.Token) syntax.Token {
	switch opening {
	case syntax.LPAREN:
		return syntax.RPAREN
	case syntax.LBRACK:
		return syntax.RBRACK
	default:
		return syntax.RBRACE
	}
}

// A cursor is an offset in a text, with its line and column.
type cursor struct{ offset, line, column int32 }

func (t Token) getCursor() cursor { return cursor{t.Start, t.line, t.column} }

// moveTo returns the cursor at offset, which is not before c.
func (c cursor) moveTo(text string, offset int) cursor {
	skipped := text[c.offset:offset]
	if i := strings.LastIndexByte(skipped, '\n'); i >= 0 {
		c.line, c.column, skipped = c.line+int32(strings.Count(skipped, "\n")), 1, skipped[i+1:]
	}
	return cursor{int32(offset), c.line, c.column + int32(utf8.RuneCountInString(skipped))}
}

func (c cursor) getPosition() Position { return Position{int(c.line), int(c.column)} }

// getRange returns the range from c to the offset end.
func (c cursor) getRange(text string, end int) Range {
	return Range{c.getPosition(), c.moveTo(text, end).getPosition()}
}

// lookUpKeyword returns the kind of the token word, which is IDENT unless it is a keyword or a reserved word.
func lookUpKeyword(word string) syntax.Token {
	if len(word) <= len("nonlocal") {
		for _, kind := range keywords[word[0]%32] {
			if kind.String() == word {
				return kind
			}
		}
	}
	return syntax.IDENT
}

// keywords is indexed by the low bits of the first letter. Unlike a map, it needs no initialization.
var keywords = [32][]syntax.Token{
	'a' % 32: {syntax.AND, syntax.AS, syntax.ASYNC, syntax.AWAIT}, 'b' % 32: {syntax.BREAK}, 'c' % 32: {syntax.CONTINUE, syntax.CLASS},
	'd' % 32: {syntax.DEF, syntax.DEL}, 'e' % 32: {syntax.ELIF, syntax.ELSE, syntax.EXCEPT}, 'f' % 32: {syntax.FOR, syntax.FINALLY, syntax.FROM},
	'g' % 32: {syntax.GLOBAL}, 'i' % 32: {syntax.IF, syntax.IN, syntax.IMPORT, syntax.IS}, 'l' % 32: {syntax.LAMBDA, syntax.LOAD},
	'n' % 32: {syntax.NOT, syntax.NONLOCAL}, 'o' % 32: {syntax.OR}, 'p' % 32: {syntax.PASS}, 'r' % 32: {syntax.RETURN, syntax.RAISE},
	't' % 32: {syntax.TRY}, 'w' % 32: {syntax.WHILE, syntax.WITH}, 'y' % 32: {syntax.YIELD},
}

// An operator is the text and the kind of a punctuation token.
type operator struct {
	text string
	kind syntax.Token
}

// operators lists the punctuation tokens by their first byte, longest first.
var operators = [utf8.RuneSelf][]operator{
	'(': {{"(", syntax.LPAREN}}, ')': {{")", syntax.RPAREN}}, '[': {{"[", syntax.LBRACK}}, ']': {{"]", syntax.RBRACK}},
	'{': {{"{", syntax.LBRACE}}, '}': {{"}", syntax.RBRACE}}, ',': {{",", syntax.COMMA}}, ';': {{";", syntax.SEMI}},
	'~': {{"~", syntax.TILDE}}, '@': {{"@", at}},
	'.': {{"...", ellipsis}, {".", syntax.DOT}},
	':': {{":=", walrus}, {":", syntax.COLON}},
	'=': {{"==", syntax.EQL}, {"=", syntax.EQ}},
	'!': {{"!=", syntax.NEQ}, {"!", foreignOperator}},
	'+': {{"+=", syntax.PLUS_EQ}, {"+", syntax.PLUS}},
	'-': {{"-=", syntax.MINUS_EQ}, {"->", Arrow}, {"-", syntax.MINUS}},
	'*': {{"**=", powerAssign}, {"**", syntax.STARSTAR}, {"*=", syntax.STAR_EQ}, {"*", syntax.STAR}},
	'/': {{"//=", syntax.SLASHSLASH_EQ}, {"//", syntax.SLASHSLASH}, {"/=", syntax.SLASH_EQ}, {"/", syntax.SLASH}},
	'%': {{"%=", syntax.PERCENT_EQ}, {"%", syntax.PERCENT}},
	'&': {{"&&", foreignOperator}, {"&=", syntax.AMP_EQ}, {"&", syntax.AMP}},
	'|': {{"||", foreignOperator}, {"|=", syntax.PIPE_EQ}, {"|", syntax.PIPE}},
	'^': {{"^=", syntax.CIRCUMFLEX_EQ}, {"^", syntax.CIRCUMFLEX}},
	'<': {{"<<=", syntax.LTLT_EQ}, {"<<", syntax.LTLT}, {"<=", syntax.LE}, {"<", syntax.LT}},
	'>': {{">>=", syntax.GTGT_EQ}, {">>", syntax.GTGT}, {">=", syntax.GE}, {">", syntax.GT}},
}
