package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// callArguments holds the arguments of a call by kind.
type callArguments struct {
	positional []syntax.Expr
	keywords   []*syntax.BinaryExpr // name = value
	// isOpen is true if the call also has *args or **kwargs.
	isOpen bool
}

func splitArguments(call *syntax.CallExpr) (arguments callArguments) {
	for i, arg := range call.Args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			arguments.keywords = append(arguments.keywords, keyword)
		} else if starred, ok := arg.(*syntax.UnaryExpr); ok && (starred.Op == syntax.STAR || starred.Op == syntax.STARSTAR) {
			arguments.isOpen = true
		} else if len(arguments.positional) == i { // the resolver reports a positional argument after another kind
			arguments.positional = call.Args[:i+1]
		}
	}
	return arguments
}

// find returns the argument at index, or else the one for the keyword name, or nil.
func (a callArguments) find(index int, name string) syntax.Expr {
	if index >= 0 && index < len(a.positional) {
		return a.positional[index]
	}
	for _, keyword := range a.keywords {
		if parser.IsName(keyword.X, name) {
			return keyword.Y
		}
	}
	return nil
}

// A boundArgument is an argument with the parameter that receives it.
type boundArgument struct {
	param *dialect.BuiltinParam
	value syntax.Expr
}

func (c *checker) checkCall(call *syntax.CallExpr) {
	method, isMethod := call.Fn.(*syntax.DotExpr)
	if isMethod {
		c.checkMember(method, true)
		c.checkExpression(method.X)
	} else {
		c.checkExpression(call.Fn)
	}
	for _, arg := range call.Args {
		c.checkExpression(arg)
	}
	if parser.IsName(call.Fn, parser.FieldName) {
		c.checkFStringField(call)
		return
	}

	arguments, calleeType := splitArguments(call), c.inferType(call.Fn)
	switch {
	case !isMethod:
		c.checkRecordFields(call, arguments)
	case method.Name.Name == "format":
		c.checkBraceFormat(method.X, arguments)
	case method.Name.Name == "get":
		c.checkKey(method.X, arguments.find(0, ""), true)
	case isMutatingMethod(method.Name.Name):
		c.checkGlobalMutation(method.X)
	}
	if callee := calleeType.getOnlyShape(); callee.signature != nil {
		bound := c.bindArguments(call, callee, arguments)
		for _, argument := range bound {
			c.checkArgumentType(callee, argument)
		}
		c.checkPatterns(callee, bound, arguments.isOpen)
		c.checkTimeLayout(callee, arguments)
	} else if calleeType.matchesAll(isNotCallable) {
		c.reportFailure(call.Fn, operandTypeRule, "a value of type "+calleeType.String()+" cannot be called")
	}
}

func isNotCallable(s *shape) bool {
	return !s.isUnenforced && (s.module != nil || s.isRecord || s.kind != dialect.OtherKind && s.kind != dialect.FunctionKind)
}

// bindArguments matches arguments to the parameters of callee, and reports those that do not match.
func (c *checker) bindArguments(call *syntax.CallExpr, callee *shape, arguments callArguments) (bound []boundArgument) {
	matcher, params, isComplete := callee.signature.NewMatcher(), callee.signature.GetParams(), !arguments.isOpen
	report := func(node syntax.Node, err error) *parser.Diagnostic {
		diagnostic := c.reportFailure(node, argumentsRule, callee.name+": "+err.Error())
		diagnostic.Hint, isComplete = "Usage: "+callee.name+callee.signature.String(), false
		if len(params) > maxParamsInHint {
			diagnostic.Hint = ""
		}
		return diagnostic
	}
	if c.File.HasSyntaxError && c.hasSyntaxErrorNear(call, callee) {
		return nil
	}
	bound = make([]boundArgument, 0, len(call.Args))
	for _, value := range arguments.positional {
		i, err := matcher.MatchPositional(len(arguments.positional))
		if err != nil {
			report(value, err)
			break
		}
		bound = append(bound, boundArgument{&params[i], value})
	}
	for _, keyword := range arguments.keywords {
		name := keyword.X.(*syntax.Ident).Name
		i, err := matcher.MatchKeyword(name)
		if err == nil {
			bound = append(bound, boundArgument{&params[i], keyword.Y})
			continue
		}
		diagnostic, keywords := report(keyword.X, err), matcher.ListKeywords()
		if closest := dialect.FindClosestName(name, keywords); closest != "" && !slices.Contains(keywords, name) {
			diagnostic.Fix = newReplacementFix(diagnostic.Range, closest)
		}
	}
	if err := matcher.CheckMissing(); err != nil && isComplete {
		report(call, err)
	}
	return bound
}

// maxParamsInHint is the number of parameters above which a signature is too long for a hint.
const maxParamsInHint = 8

// hasSyntaxErrorNear reports whether the parser may have dropped an argument of call, or a parameter of callee.
func (c *checker) hasSyntaxErrorNear(call *syntax.CallExpr, callee *shape) bool {
	hasError := func(first, last syntax.Position) bool {
		diagnostics := c.File.Diagnostics
		i, _ := slices.BinarySearchFunc(diagnostics, int(first.Line), func(d parser.Diagnostic, line int) int { return d.Range.Start.Line - line })
		return i < len(diagnostics) && diagnostics[i].Range.Start.Line <= int(last.Line)
	}
	if callee.function != nil {
		if def, ok := callee.function.node.(*syntax.DefStmt); ok && hasError(def.Def, def.Rparen) {
			return true
		}
	}
	return hasError(call.Lparen, call.Rparen)
}

// checkArgumentType reports an argument that its parameter rejects. A script's own function checks no annotation, so
// for it that is a warning.
func (c *checker) checkArgumentType(callee *shape, argument boundArgument) {
	param := argument.param
	isIterable := func(alternative dialect.TypeAlternative) bool { return alternative.Name == "Iterable" }
	if param.Type == nil || slices.ContainsFunc(param.Type, isIterable) && !param.Type.AcceptsKind(dialect.StringKind) && c.reportStringIteration(argument.value) {
		return
	}
	var err error
	isRejected := c.inferType(argument.value).matchesAll(func(s *shape) bool {
		err = param.CheckKind(s.kind)
		return err != nil && !s.isUnenforced
	})
	if text, ok := getLiteralValue(argument.value).(string); ok && !isRejected {
		err = param.CheckChoice(text)
		isRejected = err != nil
	}
	if !isRejected {
		c.checkListElements(callee, argument)
		return
	}
	diagnostic := c.reportFailure(argument.value, argumentTypeRule, callee.name+": "+err.Error())
	diagnostic.Warning = diagnostic.Warning || callee.function != nil
	if isStringLiteral(argument.value) && param.Type[0].Name == string(dialect.ListKind) {
		diagnostic.Hint = "Put a single item in brackets."
		diagnostic.Fix = &parser.Fix{Title: "Put it in brackets", Edits: []parser.Edit{newInsertion(diagnostic.Range.Start, "["), newInsertion(diagnostic.Range.End, "]")}}
	}
}

// checkListElements reports each function in a list of declarations, such as symbols = [fn].
func (c *checker) checkListElements(callee *shape, argument boundArgument) {
	list, ok := argument.value.(*syntax.ListExpr)
	if !ok || callee.name != "vis.Extension" {
		return
	}
	expected := argument.param.Type[0].Element
	for _, element := range list.List {
		if elementType := c.inferType(element); elementType.matchesAll(func(s *shape) bool { return !s.isUnenforced && !expected.AcceptsKind(s.kind) }) {
			message := callee.name + ": for parameter " + argument.param.Name + ": got an element of type " + elementType.String() + ", expected " + expected.String()
			c.reportFailure(element, argumentTypeRule, message)
		}
	}
}
