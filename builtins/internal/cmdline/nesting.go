package cmdline

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// minSplitProgress is the minimum number of bytes by which splitting a list moves the parser's nesting error.
const minSplitProgress = 10_000

// parseFile returns the syntax tree of text, or [ErrTooComplex] if text exceeds the parser's nesting limit.
//
// The parser counts each && and || as a nesting level, so it also rejects a long, flat list. Such a list is
// split by overwriting an operator with "; ", which preserves all offsets, and is joined again in the tree.
func (s *scanner) parseFile(text string, options ...syntax.ParserOption) (*syntax.File, error) {
	parser := syntax.NewParser(options...)
	source := text
	var splitOffsets []int
	for limitOffset := 0; s.consumeBudget(len(text)); {
		file, err := parser.Parse(&limitCheckReader{scanner: s, remaining: source}, "")
		errorOffset, exceeded := inspectParseError(err)
		searchEnd := min(errorOffset, len(text))
		switch last := len(splitOffsets) - 1; {
		case last >= 0 && err != nil && errorOffset < limitOffset+minSplitProgress:
			// The last operator was quoted or nested. Restore it, and try an earlier one.
			searchEnd, splitOffsets = splitOffsets[last], splitOffsets[:last]
			source = source[:searchEnd] + text[searchEnd:]
		case exceeded:
			limitOffset = errorOffset
		case err != nil || joinLists(file, text, splitOffsets):
			return file, err
		default:
			searchEnd = 0 // the list is not at the top level
		}
		offset := max(strings.LastIndex(source[:searchEnd], "&&"), strings.LastIndex(source[:searchEnd], "||"))
		if offset < 0 {
			break
		}
		source = source[:offset] + "; " + source[offset+2:]
		splitOffsets = append(splitOffsets, offset)
	}
	s.recordError(newNestingError())
	return nil, s.err
}

// inspectParseError returns the offset of err, and reports whether it is the parser's nesting error, which has no type of its own.
func inspectParseError(err error) (offset int, exceeded bool) {
	parseError, ok := errors.AsType[syntax.ParseError](err)
	return int(parseError.Pos.Offset()), ok && strings.HasPrefix(parseError.Text, "nesting is deeper than")
}

// joinLists restores the operators that text has at splitOffsets, which are in ascending order.
// It reports false unless each offset separates two top-level statements of file.
func joinLists(file *syntax.File, text string, splitOffsets []int) bool {
	var joined []*syntax.Stmt
	for _, statement := range file.Stmts {
		last := len(joined) - 1
		if last < 0 || len(splitOffsets) == 0 || int(joined[last].Semicolon.Offset()) != splitOffsets[0] {
			joined = append(joined, statement)
			continue
		}
		operator := syntax.AndStmt
		if text[splitOffsets[0]] == '|' {
			operator = syntax.OrStmt
		}
		prependToList(joined[last], operator, statement)
		joined[last], splitOffsets = statement, splitOffsets[1:]
	}
	file.Stmts = joined
	return len(splitOffsets) == 0
}

// prependToList changes list to "prefix operator list", keeping the tree left-associative.
func prependToList(prefix *syntax.Stmt, operator syntax.BinCmdOperator, list *syntax.Stmt) {
	for {
		binary, ok := list.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(binary) {
			break
		}
		list = binary.X
	}
	first := &syntax.Stmt{Position: list.Position, Cmd: list.Cmd, Redirs: list.Redirs}
	list.Cmd, list.Redirs = &syntax.BinaryCmd{Op: operator, X: prefix, Y: first}, nil
}
