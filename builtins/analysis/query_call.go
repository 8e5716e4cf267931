package analysis

import (
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A CallInfo describes the function of a call.
type CallInfo struct {
	// Usage is the name and the signature, and Doc is Markdown.
	Usage, Doc string
	// Params holds the text of each parameter, as in Usage.
	Params []string
	// ActiveIndex is the index in Params of the parameter that receives the argument at the position, or -1.
	ActiveIndex int
}

// FindCall describes the innermost call whose parentheses contain position. It returns nil if there is none, or if
// its signature is unknown.
func (r *Result) FindCall(position parser.Position) *CallInfo {
	site := r.findCallSite(position)
	if site == nil {
		return nil
	}
	info := &CallInfo{Usage: site.callee.name + site.callee.signature.String(), ActiveIndex: site.paramIndex}
	if callee := r.describeExpression(site.call.Fn); callee != nil {
		info.Doc = callee.Doc
	}
	for _, param := range site.callee.signature.GetParams() {
		info.Params = append(info.Params, param.String())
	}
	return info
}

// A callSite is a position among the arguments of a call whose signature is known.
type callSite struct {
	call   *syntax.CallExpr
	callee *shape
	// argument is the one at the position. It is nil if that has not been typed yet.
	argument syntax.Expr
	// paramIndex is the index of the parameter that receives argument, or -1.
	paramIndex int
	// unusedKeywords lists the parameters that no other argument sets, and that can be passed by name.
	unusedKeywords []string
}

func (r *Result) findCallSite(position parser.Position) *callSite {
	// The parser ends an unclosed call at its last token, but an indented blank line after that continues it.
	if index := r.findPrecedingToken(position); index >= 0 && position.Column > 1 {
		if next := r.File.Tokens[index+1]; next.Kind == syntax.RPAREN && next.Start == next.End && next.GetPosition().Compare(position) < 0 {
			position = next.GetPosition()
		}
	}
	path := r.findInnermostPath(func(node syntax.Node) bool {
		_, isCall := node.(*syntax.CallExpr)
		return isCall && isInBrackets(node, position)
	})
	if path == nil {
		return nil
	}
	site := &callSite{call: path.getAncestor(0).(*syntax.CallExpr)}
	if site.callee = r.inferType(site.call.Fn).getOnlyShape(); site.callee.signature == nil {
		return nil
	}
	site.matchArguments(r.findArgument(site.call, position))
	return site
}

// findArgument returns the argument of call at position, or nil, and the number of arguments before position.
func (r *Result) findArgument(call *syntax.CallExpr, position parser.Position) (argument syntax.Expr, precedingCount int) {
	for _, arg := range call.Args {
		if parser.ConvertPosition(syntax.Start(arg)).Compare(position) > 0 {
			break
		}
		argument, precedingCount = arg, precedingCount+1
	}
	if argument == nil {
		return nil, 0
	}
	end, offset := r.convertToOffset(parser.GetRange(argument).End), r.convertToOffset(position)
	if keyword := getKeywordArgument(argument); keyword != nil && parser.MatchCall(keyword.Y, parser.UnknownName) != nil {
		end = r.convertToOffset(parser.ConvertPosition(keyword.OpPos)) // a missing value has the range of the token after it
	}
	if end < offset && strings.Contains(r.File.Text[end:offset], ",") {
		return nil, precedingCount
	}
	return argument, precedingCount - 1
}

// getKeywordArgument returns argument if it has the form name = value, and otherwise nil.
func getKeywordArgument(argument syntax.Node) *syntax.BinaryExpr {
	if keyword, ok := argument.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
		return keyword
	}
	return nil
}

// matchArguments sets the fields of s that depend on argument, which may be nil, and follows precedingCount others.
func (s *callSite) matchArguments(argument syntax.Expr, precedingCount int) {
	matcher, params := s.callee.signature.NewMatcher(), s.callee.signature.GetParams()
	isUsed, followsKeyword := map[string]bool{}, false
	for i, arg := range s.call.Args {
		if keyword := getKeywordArgument(arg); keyword != nil && arg != argument {
			isUsed[keyword.X.(*syntax.Ident).Name], followsKeyword = true, followsKeyword || i < precedingCount
		} else if i < precedingCount {
			if index, err := matcher.MatchPositional(precedingCount); err == nil && params[index].Kind == dialect.Positional {
				isUsed[params[index].Name] = true
			}
		}
	}
	for _, name := range matcher.ListKeywords() {
		if !isUsed[name] {
			s.unusedKeywords = append(s.unusedKeywords, name)
		}
	}
	// After an error, the matcher returns the index -1.
	if s.argument, s.paramIndex = argument, -1; getKeywordArgument(argument) != nil {
		s.paramIndex, _ = matcher.MatchKeyword(getKeywordArgument(argument).X.(*syntax.Ident).Name)
	} else if !followsKeyword {
		s.paramIndex, _ = matcher.MatchPositional(precedingCount + 1)
	}
}

// getParam returns the parameter that receives the argument, or a zero value if there is none.
func (s *callSite) getParam() dialect.BuiltinParam {
	if s.paramIndex < 0 {
		return dialect.BuiltinParam{}
	}
	return s.callee.signature.GetParams()[s.paramIndex]
}
