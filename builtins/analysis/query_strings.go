package analysis

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/hooks"
)

// ListToolNames returns the sorted names of the tools that this file declares with a constant name and one of its own functions.
func (r *Result) ListToolNames() []string { return slices.Sorted(maps.Keys(r.tools)) }

// isInString reports whether position is in the text of a string. The fields of an f-string are not text.
func (r *Result) isInString(leafPath nodePath, position parser.Position) bool {
	index := r.findPrecedingToken(position)
	if index < 0 {
		return false
	}
	token := r.File.Tokens[index]
	if token.Kind != syntax.STRING && token.Kind != parser.FString {
		return false
	}
	text := r.File.GetTokenText(token)
	quoteIndex := strings.IndexAny(text, `"'`)
	isClosed := quoteIndex < len(text)-1 && text[len(text)-1] == text[quoteIndex]
	if offset := int32(r.convertToOffset(position)); offset > token.End || offset == token.End && isClosed {
		return false
	}
	if token.Kind == syntax.STRING {
		return true
	}
	isInField := r.findInnermostPath(func(node syntax.Node) bool {
		field := parser.MatchCall(node, parser.FieldName)
		return field != nil && parser.ConvertPosition(field.Lparen).Compare(position) < 0 && position.Compare(parser.ConvertPosition(field.Rparen)) <= 0
	}) != nil
	literal, isLiteral := leafPath.getAncestor(0).(*syntax.Literal)
	return !isInField || isLiteral && literal.Token == syntax.STRING && strings.ContainsAny(literal.Raw, `"'`)
}

// addStringCompletions adds the values that the string at the end of leafPath can have.
func (r *Result) addStringCompletions(completions *Completions, leafPath nodePath, position parser.Position) {
	load, isInLoad := leafPath.getAncestor(1).(*syntax.LoadStmt)
	switch leaf := leafPath.getAncestor(0).(type) {
	case *syntax.Ident:
		if isInLoad {
			completions.Start = parser.ConvertPosition(leaf.NamePos)
			r.addLoadableNames(completions, load, leaf)
		}
	case *syntax.Literal:
		start := parser.ConvertPosition(leaf.TokenPos)
		start.Column += strings.IndexAny(leaf.Raw, `"'`) + 1
		if leaf.Token != syntax.STRING || start.Line != position.Line || start.Column > position.Column {
			return
		}
		if completions.Start, completions.AcceptsLoadPaths = start, isInLoad; !isInLoad {
			r.addExpectedStrings(completions, leafPath, position)
		}
	}
}

// addLoadableNames adds the public globals of the file of load, except those that it names elsewhere than at current.
func (r *Result) addLoadableNames(completions *Completions, load *syntax.LoadStmt, current *syntax.Ident) {
	loaded := r.loadedResults[load]
	if loaded == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(loaded.globals)) {
		if !strings.HasPrefix(name, "_") && !slices.ContainsFunc(load.From, func(id *syntax.Ident) bool { return id != current && id.Name == name }) {
			completions.addSymbol(name, loaded.describeVariable(loaded.globals[name]))
		}
	}
}

// addExpectedStrings adds the values that the context of the string literal at the end of path expects.
func (r *Result) addExpectedStrings(completions *Completions, path nodePath, position parser.Position) {
	isElement := false
	for ; isSequenceDisplay(path.getAncestor(1)); isElement = true {
		path = path[:len(path)-1]
	}
	operand := path.getAncestor(0)
	if keyword := getKeywordArgument(path.getAncestor(1)); keyword != nil {
		if _, isDefault := path.getAncestor(2).(*syntax.DefStmt); isDefault {
			r.addValuesOf(completions, keyword.X)
			return
		}
		path = path[:len(path)-1]
	}
	switch parent := path.getAncestor(1).(type) {
	case *syntax.IndexExpr:
		r.addKeysOf(completions, parent.X)
	case *syntax.BinaryExpr:
		switch isMembership := parent.Op == syntax.IN || parent.Op == syntax.NOT_IN; {
		case !isMembership && parent.Op != syntax.EQL && parent.Op != syntax.NEQ:
		case parent.Y == operand:
			r.addValuesOf(completions, parent.X)
		case isMembership:
			r.addKeysOf(completions, parent.Y)
		default:
			r.addValuesOf(completions, parent.Y)
		}
	case *syntax.CallExpr:
		if method, ok := parent.Fn.(*syntax.DotExpr); ok && method.Name.Name == "get" && splitArguments(parent).find(0, "") == operand {
			r.addKeysOf(completions, method.X)
		}
		if site := r.findCallSite(position); site != nil && site.call == parent {
			completions.addArgumentValues(site, isElement)
		}
	}
}

func isSequenceDisplay(node syntax.Node) bool {
	switch node.(type) {
	case *syntax.ListExpr, *syntax.TupleExpr, *syntax.ParenExpr:
		return true
	}
	return false
}

// addArgumentValues adds the strings that the parameter of site accepts, or with isElement those that its elements do.
func (c *Completions) addArgumentValues(site *callSite, isElement bool) {
	param := site.getParam()
	switch site.callee.name + ":" + param.Name {
	case "vis.Guard:ops", "vis.OpHook:ops":
		c.addOpNames()
	case "vis.call:name":
		c.AcceptsToolNames = true
	}
	if !isElement {
		c.AddStrings(StringSymbol, listChoices(param.Type))
		return
	}
	for _, alternative := range param.Type {
		c.AddStrings(StringSymbol, listChoices(alternative.Element))
	}
}

// addKeysOf adds the known keys of container, a dict or a record.
func (r *Result) addKeysOf(completions *Completions, container syntax.Expr) {
	for _, s := range r.inferType(container) {
		completions.AddStrings(StringSymbol, s.keys)
		for _, field := range s.symbols {
			if s.isRecord {
				completions.addSymbol(field.name, r.analyzer.describeMember(valueType{s}, field.name))
			}
		}
	}
}

// addValuesOf adds the strings that x can be equal to.
func (r *Result) addValuesOf(completions *Completions, x syntax.Expr) {
	if member, ok := x.(*syntax.DotExpr); ok && member.Name.Name == "op" && r.inferType(member.X).getOnlyShape().name == "vis.Call" {
		completions.addOpNames()
	}
	completions.AddStrings(StringSymbol, listChoices(r.inferType(x).toStaticType()))
}

func (c *Completions) addOpNames() {
	c.AddStrings(StringSymbol, hooks.ListBuiltinOps())
	c.AcceptsToolNames = true
}

// AddStrings adds values, each escaped for a string literal with either kind of quotes.
func (c *Completions) AddStrings(kind SymbolKind, values []string) {
	for _, value := range values {
		quoted := strconv.Quote(value)
		c.Items = append(c.Items, Completion{SymbolInfo{Name: value, Kind: kind}, strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`)})
	}
}

// listChoices returns the nonempty choices of the Literal alternatives of t.
func listChoices(t dialect.StaticType) (choices []string) {
	for _, alternative := range t {
		choices = append(choices, alternative.Choices...)
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return choice == "" })
}
