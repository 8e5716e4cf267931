package analysis

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// statementKeywords holds the keywords of the dialect, separated by spaces.
const statementKeywords = "and break continue def elif else for if in lambda load not or pass return while"

// Completions lists the texts that can replace the text from Start to the cursor, which are on the same line.
type Completions struct {
	Start parser.Position
	// Items starts with the most specific. It is not filtered by the text that has been typed.
	Items []Completion
	// AcceptsToolNames and AcceptsLoadPaths tell the caller to add those strings, which depend on other files.
	AcceptsToolNames, AcceptsLoadPaths bool
}

// A Completion is a name, and the text that inserts it.
type Completion struct {
	SymbolInfo
	Text string
}

// addSymbol adds name, unless info is nil.
func (c *Completions) addSymbol(name string, info *SymbolInfo) {
	if info != nil && parser.IsIdentifier(name) {
		info.Name = name
		c.Items = append(c.Items, Completion{*info, name})
	}
}

// ListCompletions returns the completions for a cursor at position.
func (r *Result) ListCompletions(position parser.Position) Completions {
	precedingText := r.File.Text[:r.convertToOffset(position)]
	beforeWord := strings.TrimRightFunc(precedingText, func(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) })
	word := precedingText[len(beforeWord):]
	completions := Completions{Start: parser.Position{Line: position.Line, Column: position.Column - utf8.RuneCountInString(word)}}
	leafPath := r.findLeafPath(position)
	switch member := r.findMemberAccess(completions.Start); {
	case r.isInComment(position):
	case r.isInString(leafPath, position):
		r.addStringCompletions(&completions, leafPath, position)
	case member != nil:
		receiver := r.inferType(member.X)
		for _, name := range receiver.listMemberNames() {
			completions.addSymbol(name, r.analyzer.describeMember(receiver, name))
		}
	case word != "" && unicode.IsDigit(rune(word[0])), strings.ContainsAny(beforeWord[max(len(beforeWord)-1, 0):], `."'`), isNewName(leafPath):
	case r.findInnermostPath(func(node syntax.Node) bool {
		_, ok := node.(*syntax.LoadStmt)
		return ok && isInBrackets(node, position)
	}) != nil:
	default:
		r.addArgumentCompletions(&completions, position)
		r.addNameCompletions(&completions, position)
	}
	isListed := map[string]bool{}
	completions.Items = slices.DeleteFunc(completions.Items, func(item Completion) bool {
		isDuplicate := isListed[item.Text]
		isListed[item.Text] = true
		return isDuplicate
	})
	return completions
}

// findMemberAccess returns the expression whose member name starts at position or is missing there, or nil.
func (r *Result) findMemberAccess(position parser.Position) *syntax.DotExpr {
	member, _ := r.findInnermostPath(func(node syntax.Node) bool {
		x, ok := node.(*syntax.DotExpr)
		return ok && parser.ConvertPosition(x.Dot).Compare(position) < 0 && position.Compare(parser.ConvertPosition(x.Name.NamePos)) <= 0
	}).getAncestor(0).(*syntax.DotExpr)
	return member
}

// isNewName reports whether leafPath leads to the name of a def statement or of a parameter.
func isNewName(leafPath nodePath) bool {
	leaf := leafPath.getAncestor(0)
	return slices.ContainsFunc(leafPath, func(node syntax.Node) bool {
		def, ok := node.(*syntax.DefStmt)
		return ok && (def.Name == leaf || slices.ContainsFunc(def.Params, func(param syntax.Expr) bool { return parser.GetParamName(param) == leaf }))
	})
}

// addArgumentCompletions adds the Literal choices and the keywords that can start the argument at position.
func (r *Result) addArgumentCompletions(completions *Completions, position parser.Position) {
	site := r.findCallSite(position)
	if site == nil {
		return
	}
	value, suffix, acceptsKeyword := site.argument, " = ", true
	if keyword := getKeywordArgument(site.argument); keyword != nil {
		if acceptsKeyword = position.Compare(parser.ConvertPosition(keyword.OpPos)) <= 0; acceptsKeyword {
			value, suffix = keyword.X, ""
		} else {
			value = keyword.Y
		}
	}
	if _, isName := value.(*syntax.Ident); !isName && value != nil && parser.MatchCall(value, parser.UnknownName) == nil {
		return
	}
	for _, choice := range listChoices(site.getParam().Type) {
		if text := strconv.Quote(choice); suffix != "" {
			completions.Items = append(completions.Items, Completion{SymbolInfo{Name: text, Kind: StringSymbol}, text})
		}
	}
	for _, name := range site.unusedKeywords {
		if info := r.describeKeyword(site.call, name); info != nil && acceptsKeyword {
			info.Kind = ParameterSymbol
			completions.Items = append(completions.Items, Completion{*info, name + suffix})
		}
	}
}

func (r *Result) addNameCompletions(completions *Completions, position parser.Position) {
	for _, v := range r.listVisibleVariables(position) {
		completions.addSymbol(v.first.Name, r.describeVariable(v))
	}
	for _, name := range slices.Concat(r.analyzer.env.ListNames(), starlark.Universe.Keys()) {
		completions.addSymbol(name, r.analyzer.describePredeclared(name))
	}
	for keyword := range strings.FieldsSeq(statementKeywords) {
		completions.Items = append(completions.Items, Completion{SymbolInfo{Name: keyword, Kind: KeywordSymbol}, keyword})
	}
}
