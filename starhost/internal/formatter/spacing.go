package formatter

import (
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A printedToken is a token in the output, with the context that decides the spacing after it.
type printedToken struct {
	kind syntax.Token
	text string
	// isPrefix is true for a unary operator, the * or ** of an argument or a parameter, and the colon of a slice.
	isPrefix bool
}

// needsSpace reports whether a space separates previous from a token of the kind next on the same line.
func needsSpace(previous printedToken, next syntax.Token) bool {
	if previous.isPrefix || previous.kind == syntax.DOT || isOpeningBracket(previous.kind) || isClosingBracket(next) {
		return false
	}
	switch next {
	case syntax.COMMA, syntax.SEMI, syntax.COLON:
		return false
	case syntax.DOT: // directly after a decimal integer, a dot is a decimal point
		return previous.kind == syntax.INT && strings.Trim(previous.text, "0123456789_") == ""
	case syntax.LPAREN, syntax.LBRACK:
		return !isOperandEnd(previous.kind) && previous.kind != syntax.LOAD
	default:
		return true
	}
}

// isPrefixOperator reports whether a token of the given kind is an operator without a left operand.
func isPrefixOperator(previous, kind syntax.Token) bool {
	switch kind {
	case syntax.PLUS, syntax.MINUS, syntax.TILDE, syntax.STAR, syntax.STARSTAR:
		return !isOperandEnd(previous)
	default:
		return false
	}
}

func isOperandEnd(kind syntax.Token) bool {
	return kind == syntax.IDENT || kind == syntax.INT || kind == syntax.STRING || kind == parser.FString || isClosingBracket(kind)
}

func isOpeningBracket(kind syntax.Token) bool {
	return kind == syntax.LPAREN || kind == syntax.LBRACK || kind == syntax.LBRACE
}

func isClosingBracket(kind syntax.Token) bool {
	return kind == syntax.RPAREN || kind == syntax.RBRACK || kind == syntax.RBRACE
}
