package parser

import (
	"slices"

	"go.starlark.net/syntax"
)

// checkArgumentOrder reports the first argument after *args in call that Python allows there and Starlark does not. It then
// merges them with *args, so that the resolver accepts the call. indexes holds each argument's first token, and
// finally the closing parenthesis.
func (p *parser) checkArgumentOrder(call *syntax.CallExpr, indexes []int) {
	isStarred := func(op syntax.Token) func(syntax.Expr) bool {
		return func(arg syntax.Expr) bool { x, ok := arg.(*syntax.UnaryExpr); return ok && x.Op == op }
	}
	starIndex, end := slices.IndexFunc(call.Args, isStarred(syntax.STAR)), slices.IndexFunc(call.Args, isStarred(syntax.STARSTAR))
	if end < 0 {
		end = len(call.Args)
	}
	if starIndex < 0 || starIndex+1 >= end || p.hasLineError || p.isAborted {
		return
	}
	star, later := call.Args[starIndex], slices.Clone(call.Args[starIndex+1:end])
	hint, first, next := "Collect all positional arguments in one list: f(*(list(args) + [last])).", indexes[starIndex], indexes[starIndex+1]
	var fix *Fix
	if !slices.ContainsFunc(later, func(arg syntax.Expr) bool { return isPositionalArgument(arg) || isStarred(syntax.STAR)(arg) }) {
		hint = "Put the keyword arguments first: f(key = value, *args)."
		lastIndex := indexes[end] - 1
		if p.getKindAt(lastIndex) == syntax.COMMA {
			lastIndex--
		}
		keepsOrder := !hasSideEffects(star) || !slices.ContainsFunc(later, func(arg syntax.Expr) bool { return !isConstant(arg.(*syntax.BinaryExpr).Y) })
		if keepsOrder && !slices.ContainsFunc(later, func(arg syntax.Expr) bool { return hasSideEffects(arg) }) && !p.containsComment(first, next) {
			fix = NewSafeFix("Move *args after the keywords", p.replaceUpTo(first, next, ""), p.insertAfter(lastIndex, ", "+p.getSource(first, next-2)))
		}
	}
	p.reportPython(next, next, "arguments after *args", hint, fix)
	call.Args = slices.Concat(call.Args[:starIndex], []syntax.Expr{&syntax.UnaryExpr{OpPos: syntax.Start(star), Op: syntax.STAR, X: newUnknown(syntax.Start(star), listValues(call.Args[starIndex:end])...)}}, call.Args[end:])
}

func isConstant(x syntax.Expr) bool {
	_, isLiteral := x.(*syntax.Literal)
	return isLiteral || IsName(x, "None") || IsName(x, "True") || IsName(x, "False")
}

// listValues returns args without their keywords and stars.
func listValues(args []syntax.Expr) (values []syntax.Expr) {
	for _, arg := range args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			arg = keyword.Y
		} else if !isPositionalArgument(arg) {
			arg = arg.(*syntax.UnaryExpr).X
		}
		values = append(values, arg)
	}
	return values
}

// A generator is a generator expression, which the tree holds as a list comprehension.
type generator struct {
	diagnosticIndex int
	edits           []Edit // convert it to a list comprehension
}

// parseGenerator parses the clauses after body. firstIndex is the token of the generator's own opening parenthesis, if
// hasParens, and otherwise the first of body.
func (p *parser) parseGenerator(body syntax.Expr, firstIndex int, hasParens bool) syntax.Expr {
	diagnosticIndex := p.reportPython(p.index, p.index, "generator expressions", "Use a list comprehension, [f(x) for x in items], or a loop if the elements must be computed one at a time.", nil)
	comprehension := &syntax.Comprehension{Lbrack: syntax.Start(body), Body: body, Clauses: p.parseClauses(), Rbrack: p.getPosition()}
	edits := []Edit{p.insertBefore(firstIndex, "["), p.insertAfter(p.index-1, "]")}
	if hasParens {
		edits = []Edit{p.replaceTokens(firstIndex, firstIndex, "["), p.replaceTokens(p.index, p.index, "]")}
	}
	if p.generators == nil {
		p.generators = map[*syntax.Comprehension]generator{}
	}
	p.generators[comprehension] = generator{diagnosticIndex, edits}
	return comprehension
}

// fixGeneratorArgument adds the fix for a generator that is the first argument of call, if a list has the same effect.
func (p *parser) fixGeneratorArgument(call *syntax.CallExpr) {
	if p.generators == nil || len(call.Args) == 0 || p.isAborted {
		return
	}
	comprehension, _ := call.Args[0].(*syntax.Comprehension)
	argument, ok := p.generators[comprehension]
	if !ok {
		return
	}
	diagnostic, isEquivalent := &p.file.Diagnostics[argument.diagnosticIndex], false
	switch fn := call.Fn.(type) {
	case *syntax.Ident:
		p.requireBuiltins(argument.diagnosticIndex, fn.Name)
		isEquivalent = slices.Contains([]string{"sum", "min", "max", "sorted", "list", "tuple", "set", "dict", "bytes"}, fn.Name)
		if fn.Name == "any" || fn.Name == "all" {
			if isEquivalent = !containsLazyNode(comprehension, dependsOnShortCircuit); !isEquivalent {
				diagnostic.Hint = "Write " + fn.Name + "([... for ...]) if every element may be evaluated, or else a loop that stops early. " +
					"It is not fixed automatically, because " + fn.Name + " stops a generator at the deciding element."
			}
		}
	case *syntax.DotExpr:
		// A generator would see the elements that extend or update has already added, also through a function or an alias.
		receiver, isName := fn.X.(*syntax.Ident)
		isEquivalent = fn.Name.Name == "join" || isName && (fn.Name.Name == "extend" || fn.Name.Name == "update") &&
			!containsNode(comprehension, func(node syntax.Node) bool {
				x, _ := node.(syntax.Expr)
				return IsName(x, receiver.Name)
			}) && !containsLazyNode(comprehension, mayReadContainer)
	}
	if isEquivalent {
		diagnostic.Fix = NewSafeFix("Use a list comprehension", argument.edits...)
	}
}

// containsLazyNode reports whether a node that a generator evaluates for each element matches.
func containsLazyNode(comprehension *syntax.Comprehension, matches func(syntax.Node) bool) bool {
	nodes := append([]syntax.Node{comprehension.Body}, comprehension.Clauses[1:]...) // the first iterable is evaluated once
	return slices.ContainsFunc(nodes, func(root syntax.Node) bool { return containsNode(root, matches) })
}

// dependsOnShortCircuit reports whether node is a call, a subscript or a division by a variable, which may have an effect
// or fail for an element after the deciding one.
func dependsOnShortCircuit(node syntax.Node) bool {
	switch x := node.(type) {
	case *syntax.CallExpr:
		return !isHiddenCall(x)
	case *syntax.IndexExpr:
		return true
	case *syntax.BinaryExpr:
		_, isLiteral := x.Y.(*syntax.Literal)
		return !isLiteral && (x.Op == syntax.SLASH || x.Op == syntax.SLASHSLASH || x.Op == syntax.PERCENT)
	}
	return false
}

// mayReadContainer reports whether node is a call, a subscript or a membership test.
func mayReadContainer(node syntax.Node) bool {
	x, isBinary := node.(*syntax.BinaryExpr)
	return isBinary && (x.Op == syntax.IN || x.Op == syntax.NOT_IN) || dependsOnShortCircuit(node)
}
