package analysis

import (
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A nameCollector records the bindings and the uses of each variable.
type nameCollector struct {
	*Result
	function *function
}

func (c *nameCollector) walkStatements(stmts []syntax.Stmt) {
	for _, stmt := range stmts {
		switch s := stmt.(type) {
		case *syntax.ExprStmt:
			c.walkExpression(s.X, s)
		case *syntax.ReturnStmt:
			c.walkExpression(s.Result, s)
		case *syntax.AssignStmt:
			c.walkExpression(s.RHS, s)
			c.bindTarget(s.LHS, s, false)
		case *syntax.IfStmt:
			c.walkExpression(s.Cond, s)
			c.walkStatements(s.True)
			c.walkStatements(s.False)
		case *syntax.WhileStmt:
			c.walkExpression(s.Cond, s)
			c.walkStatements(s.Body)
		case *syntax.ForStmt:
			c.walkExpression(s.X, s)
			c.bindTarget(s.Vars, s, false)
			c.walkStatements(s.Body)
		case *syntax.LoadStmt:
			for _, id := range s.To {
				c.bindTarget(id, s, false)
			}
		case *syntax.DefStmt:
			c.bindTarget(s.Name, s, false)
			for _, annotation := range c.File.Annotations[s] {
				c.walkExpression(annotation.Type, s)
			}
			c.enterFunction(s, s.Params).variable = c.getVariable(s.Name)
			c.walkStatements(s.Body)
			c.function = c.function.outer
		}
	}
}

func (c *nameCollector) enterFunction(node syntax.Node, params []syntax.Expr) *function {
	for _, param := range params {
		if optional, ok := param.(*syntax.BinaryExpr); ok {
			c.walkExpression(optional.Y, node)
		}
	}
	c.function = &function{node: node, params: params, outer: c.function}
	c.functions[node] = c.function
	for _, param := range params {
		if id := parser.GetParamName(param); id != nil {
			c.bindTarget(id, nil, false)
		}
	}
	return c.function
}

func (c *nameCollector) bindTarget(target syntax.Expr, source syntax.Node, isUnpacked bool) {
	var elements []syntax.Expr
	switch x := parser.StripParens(target).(type) {
	case *syntax.Ident:
		c.bindName(binding{x, source, isUnpacked, c.function})
	case *syntax.TupleExpr:
		elements = x.List
	case *syntax.ListExpr:
		elements = x.List
	case *syntax.IndexExpr:
		if id, ok := x.X.(*syntax.Ident); ok && c.getVariable(id) != nil {
			c.getVariable(id).hasAssignedElement = true
		}
		c.walkExpression(x.X, source) // the parent makes it a possible mutation
		c.walkExpression(x.Y, x)
	default:
		c.walkExpression(x, source)
	}
	for _, element := range elements {
		c.bindTarget(element, source, true)
	}
}

func (c *nameCollector) bindName(b binding) {
	v := c.getVariable(b.name)
	if v == nil { // the resolver rejected the statement
		return
	}
	if v.bindings = append(v.bindings, b); len(v.bindings) > 1 {
		return
	}
	_, isClause := b.source.(*syntax.ForClause)
	if c.function != nil {
		c.function.locals = append(c.function.locals, v)
	} else if v.isTopLevel = !isClause; b.name.Binding.(*resolve.Binding).Scope == resolve.Global {
		c.globals[b.name.Name] = v
	}
}

// walkExpression records the uses in expr, which may be nil.
func (c *nameCollector) walkExpression(expr syntax.Expr, parent syntax.Node) {
	switch x := expr.(type) {
	case nil:
	case *syntax.Ident:
		c.recordUse(nameUse{x, parent, c.function})
	case *syntax.LambdaExpr:
		c.enterFunction(x, x.Params)
		c.walkExpression(x.Body, x)
		c.function = c.function.outer
	case *syntax.Comprehension:
		for _, clause := range x.Clauses {
			if loop, ok := clause.(*syntax.ForClause); ok {
				c.walkExpression(loop.X, loop)
				c.bindTarget(loop.Vars, loop, false)
			} else {
				c.walkExpression(clause.(*syntax.IfClause).Cond, clause)
			}
		}
		c.walkExpression(x.Body, x)
	default:
		c.recordTest(x)
		visitOperands(x, func(operand syntax.Expr) { c.walkExpression(operand, x) })
	}
}

// visitOperands calls visit for each expression that expr evaluates directly. It omits the name of an attribute or of
// a keyword argument, and passes nil for an omitted bound. expr is not a lambda or a comprehension.
func visitOperands(expr syntax.Expr, visit func(syntax.Expr)) {
	var list []syntax.Expr
	switch x := expr.(type) {
	case *syntax.BinaryExpr:
		if x.Op != syntax.EQ {
			visit(x.X)
		}
		visit(x.Y)
	case *syntax.UnaryExpr:
		visit(x.X)
	case *syntax.ParenExpr:
		visit(x.X)
	case *syntax.DotExpr:
		visit(x.X)
	case *syntax.CallExpr:
		visit(x.Fn)
		list = x.Args
	case *syntax.CondExpr:
		list = []syntax.Expr{x.True, x.Cond, x.False}
	case *syntax.DictEntry:
		list = []syntax.Expr{x.Key, x.Value}
	case *syntax.IndexExpr:
		list = []syntax.Expr{x.X, x.Y}
	case *syntax.SliceExpr:
		list = []syntax.Expr{x.X, x.Lo, x.Hi, x.Step}
	case *syntax.DictExpr:
		list = x.List
	case *syntax.ListExpr:
		list = x.List
	case *syntax.TupleExpr:
		list = x.List
	}
	for _, operand := range list {
		visit(operand)
	}
}

func (c *nameCollector) recordUse(use nameUse) {
	v := c.getVariable(use.name)
	if v == nil {
		if !parser.IsHidden(use.name.Name) && c.analyzer.findPredeclared(use.name.Name) == nil {
			c.undefinedUses = append(c.undefinedUses, use)
		}
		return
	}
	v.uses = append(v.uses, use)
	switch parent := use.parent.(type) {
	case *syntax.ForStmt, *syntax.ForClause, *syntax.IfStmt, *syntax.IfClause, *syntax.IndexExpr, *syntax.SliceExpr, *syntax.ReturnStmt:
	case *syntax.DotExpr:
		v.mayBeMutated = v.mayBeMutated || !slices.Contains([]string{"get", "items", "keys", "values", "index", "count"}, parent.Name.Name)
	case *syntax.BinaryExpr:
		v.mayBeMutated = v.mayBeMutated || parent.Op == syntax.EQ || parent.Op == syntax.AND || parent.Op == syntax.OR
	case *syntax.UnaryExpr:
		v.mayBeMutated = v.mayBeMutated || parent.Op != syntax.NOT
	case *syntax.CallExpr:
		callee, isName := parent.Fn.(*syntax.Ident)
		isUndefined := isName && c.getVariable(callee) == nil && !parser.IsHidden(callee.Name) && c.analyzer.findPredeclared(callee.Name) == nil
		v.mayBeMutated = v.mayBeMutated || !isUndefined && !slices.Contains(listReadingFunctions(), c.getPredeclaredName(parent.Fn)) && !isMethodCall(parent, "join")
	default:
		v.mayBeMutated = true
	}
}

// listReadingFunctions returns the builtins that neither change nor retain a container that is passed to them.
func listReadingFunctions() []string {
	return []string{"all", "any", "bool", "enumerate", "filter", "len", "list", "map", "repr", "reversed", "set", "sorted", "str", "sum", "tuple", "zip", parser.FieldName}
}

func isMethodCall(x syntax.Expr, name string) bool {
	method := getCalledMethod(x)
	return method != nil && method.Name.Name == name
}

// recordTest records what expr tests, if it tests a type, or the presence of a member or of a key.
func (c *nameCollector) recordTest(expr syntax.Expr) {
	recordName := func(names map[string]bool, literal syntax.Expr) {
		if name, ok := getLiteralValue(literal).(string); ok {
			names[name] = true
		}
	}
	if x, ok := expr.(*syntax.BinaryExpr); ok && (x.Op == syntax.IN || x.Op == syntax.NOT_IN) {
		if recordName(c.testedKeys, x.X); parser.MatchCall(x.Y, "dir") != nil {
			recordName(c.testedMembers, x.X)
		}
	}
	if x, ok := expr.(*syntax.BinaryExpr); ok && x.Op == syntax.EQ { // it may define a member of a struct or a record
		c.keywordNames[x.X.(*syntax.Ident).Name] = true
	}
	call, ok := expr.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	switch fn := call.Fn.(type) {
	case *syntax.DotExpr:
		if module, ok := fn.X.(*syntax.Ident); ok && c.getVariable(module) == nil {
			c.predeclaredCalls = append(c.predeclaredCalls, call)
		}
		if fn.Name.Name == "get" {
			recordName(c.testedKeys, call.Args[0])
		}
	case *syntax.Ident:
		if (fn.Name == "hasattr" || fn.Name == "getattr") && len(call.Args) > 1 && isStringLiteral(call.Args[1]) {
			recordName(c.testedMembers, call.Args[1])
		} else if slices.Contains([]string{"hasattr", "dir", "isinstance", "type"}, fn.Name) {
			c.markTypeTested(call.Args[0])
		}
	}
}

func (c *nameCollector) markTypeTested(x syntax.Expr) {
	if name := c.getPredeclaredName(x); name != "" {
		c.inspectedModules[name] = true
	} else if id, ok := parser.StripParens(x).(*syntax.Ident); ok && c.getVariable(id) != nil {
		c.getVariable(id).isTypeTested = true
	}
}
