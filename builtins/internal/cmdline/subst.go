package cmdline

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A wordContext is the syntactic context of a word part.
type wordContext struct {
	isQuoted bool        // in double quotes or a similar context, where single quotes are literal
	isBraced bool        // in ${...}, an extended pattern or a regular expression
	index    syntax.Node // the parent's subscript, which is expanded as if quoted
}

// walkSubstitutions walks the command and process substitutions in the words under node.
func (s *scanner) walkSubstitutions(node syntax.Node, sh shellState) {
	if node == nil {
		return
	}
	contextStack := []wordContext{{}} // one for each level of the walk
	syntax.Walk(node, func(node syntax.Node) bool {
		if node == nil {
			contextStack = contextStack[:len(contextStack)-1]
			return true
		}
		if len(contextStack) > maxFrames {
			s.recordError(newNestingError())
		}
		context := contextStack[len(contextStack)-1]
		context.isQuoted = context.isQuoted || node == context.index
		switch node := node.(type) {
		case *syntax.Assign:
			context.index = node.Index
		case *syntax.ArrayElem:
			context.index = node.Index
		case *syntax.CmdSubst:
			s.walkStatements(node.Stmts, sh.newSubshell())
			return false
		case *syntax.ProcSubst:
			subshell := sh.newSubshell()
			if node.Op == syntax.CmdOut {
				subshell.stdin = &stream{}
			}
			s.walkStatements(node.Stmts, subshell)
			return false
		case *syntax.Lit:
			s.rejectAmbiguousLiteral(node, context)
			if group, ok := getGlobGroup(node); ok && !context.isQuoted && !context.isBraced {
				s.walkGlobGroup(node.Pos(), group, sh)
			}
		case *syntax.ExtGlob:
			if node.Op == syntax.GlobZeroOrMore { // zsh reads *(...) as * with a qualifier
				s.rejectCodeQualifier(node.Pos(), node.Pattern.Value)
			}
			s.walkUnparsedText(node.Pattern.Value, sh)
			context = wordContext{isBraced: true}
		case *syntax.SglQuoted:
			if context.isQuoted { // as in "${x:-'$(cmd)'}"
				s.walkUnparsedText(node.Value, sh)
			}
		case *syntax.ParamExp:
			if node.Flags != nil && strings.Contains(node.Flags.Value, "e") {
				s.recordError(fmt.Errorf("%s: the expansion flag (e) runs code, which is not supported", node.Pos()))
			}
			context = wordContext{isQuoted: context.isQuoted && !takesPattern(node), isBraced: true, index: node.Index}
		case *syntax.DblQuoted, *syntax.CStyleLoop, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
			context = wordContext{isQuoted: true}
		case *syntax.BinaryTest:
			context = wordContext{isBraced: node.Op == syntax.TsReMatch}
		case *syntax.Redirect:
			context = wordContext{isQuoted: node.Hdoc != nil}
		}
		if s.err != nil {
			return false
		}
		contextStack = append(contextStack, context)
		return true
	})
}

// takesPattern reports whether p is like ${x#a} or ${x/a/b}, where quotes are special even inside double quotes.
func takesPattern(p *syntax.ParamExp) bool {
	return p.Repl != nil || p.Exp != nil && strings.ContainsAny(p.Exp.Op.String(), "#%")
}

// rejectAmbiguousLiteral records an error if the parser treats lit as literal text, but a shell may
// run a command in it.
func (s *scanner) rejectAmbiguousLiteral(lit *syntax.Lit, context wordContext) {
	switch source := s.source[min(int(lit.Pos().Offset()), len(s.source)):]; {
	case strings.HasPrefix(source, "$"+lineContinuation):
		s.recordError(fmt.Errorf("%s: a line continuation directly after $ is not supported", lit.Pos()))
	case context.isBraced && !context.isQuoted && (strings.Contains(lit.Value, "<(") || strings.Contains(lit.Value, ">(")):
		s.recordError(fmt.Errorf("%s: a process substitution can't be inside ${...} or a pattern", lit.Pos()))
	}
}

// walkUnparsedText walks the substitutions in text, which the parser treats as literal but a shell expands.
func (s *scanner) walkUnparsedText(text string, sh shellState) {
	defer s.exitLevel()
	if !s.enterLevel() || !strings.ContainsAny(text, "$`") || !s.consumeBudget(len(text)) {
		return
	}
	doc, err := syntax.NewParser().Document(&limitCheckReader{scanner: s, remaining: text})
	if _, exceeded := inspectParseError(err); exceeded {
		err = newNestingError()
	}
	if err != nil {
		s.recordError(fmt.Errorf("in %q: %w", text, err))
		return
	}
	s.runWithSource(text, func() { s.walkSubstitutions(doc, sh) })
}
