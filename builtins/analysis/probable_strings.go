package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A stringDetector recognizes a string whose type is not inferred, by the methods that produce and use it. A loop over a
// string is the most common run-time failure of code written as Python. The result is a heuristic, for warnings only.
type stringDetector struct {
	*Result
	// remainingSteps bounds the work for one expression.
	remainingSteps int
	// activeVariables are assumed to be strings while their bindings are examined, as in text = text.strip().
	activeVariables []*variable
}

func (r *Result) isProbablyString(x syntax.Expr) bool {
	const maxStepCount = 100
	return (&stringDetector{Result: r, remainingSteps: maxStepCount}).isString(x)
}

// isStringToStringMethod reports whether name is a method that only a string has, and that returns one.
func isStringToStringMethod(name string) bool {
	return slices.Contains([]string{"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "capitalize", "removeprefix", "removesuffix", "zfill", "ljust", "rjust"}, name)
}

func isSplittingMethod(name string) bool {
	return slices.Contains([]string{"split", "rsplit", "splitlines", "partition", "rpartition"}, name)
}

// getCalledMethod returns the method that x calls, or nil.
func getCalledMethod(x syntax.Expr) *syntax.DotExpr {
	if call, ok := x.(*syntax.CallExpr); ok {
		method, _ := call.Fn.(*syntax.DotExpr)
		return method
	}
	return nil
}

func (d *stringDetector) takeStep() bool {
	d.remainingSteps--
	return d.remainingSteps >= 0
}

func isStringShape(s *shape) bool { return s.kind == dialect.StringKind }

func isStringType(t valueType) bool {
	return slices.ContainsFunc(t, isStringShape) && t.matchesAll(func(s *shape) bool { return isStringShape(s) || s.kind == dialect.NoneKind })
}

func (d *stringDetector) isString(expr syntax.Expr) bool {
	// A union with a string, such as the result of Match.group, decides nothing.
	if inferred := d.inferType(expr); isStringType(inferred) || inferred != nil && !slices.ContainsFunc(inferred, isStringShape) || !d.takeStep() {
		return isStringType(inferred)
	}
	switch x := parser.StripParens(expr).(type) {
	case *syntax.Ident:
		return d.isStringVariable(d.getVariable(x))
	case *syntax.SliceExpr:
		return d.isString(x.X)
	case *syntax.IndexExpr:
		return d.hasStringElements(x.X) || d.hasStringValues(x.X)
	case *syntax.BinaryExpr:
		return x.Op == syntax.PLUS && (d.isString(x.X) || d.isString(x.Y))
	case *syntax.CallExpr:
		if method := getCalledMethod(x); method != nil {
			name := method.Name.Name
			return isStringToStringMethod(name) || name == "group" && len(x.Args) < 2 || name == "replace" && d.isString(method.X)
		}
	}
	return false
}

func (d *stringDetector) hasStringElements(expr syntax.Expr) bool {
	if isStringType(d.inferElementType(expr)) || !d.takeStep() {
		return d.remainingSteps >= 0
	}
	switch x := d.findConstant(expr).(type) {
	case *syntax.SliceExpr:
		return d.hasStringElements(x.X)
	case *syntax.ListExpr:
		return len(x.List) > 0 && d.isString(x.List[0]) && d.isString(x.List[len(x.List)-1])
	case *syntax.Comprehension:
		return !x.Curly && d.isString(x.Body)
	case *syntax.CallExpr:
		method := getCalledMethod(x)
		return method != nil && (isSplittingMethod(method.Name.Name) || method.Name.Name == "groups" || method.Name.Name == "values" && d.hasStringValues(method.X))
	}
	return false
}

// hasStringValues reports whether x is a dict literal whose first value is a string, or is annotated as a dict of strings.
func (d *stringDetector) hasStringValues(x syntax.Expr) bool {
	if dict, ok := d.findConstant(x).(*syntax.DictExpr); ok {
		return len(dict.List) > 0 && d.isString(dict.List[0].(*syntax.DictEntry).Value)
	}
	return isStringType(d.inferType(x).getOnlyShape().element)
}

func (d *stringDetector) isStringVariable(v *variable) bool {
	if v == nil || v.isTypeTested || slices.Contains(d.activeVariables, v) {
		return v != nil && !v.isTypeTested
	}
	if len(v.bindings) == 1 && slices.ContainsFunc(v.uses[:min(len(v.uses), d.remainingSteps)], func(use nameUse) bool {
		method, ok := use.parent.(*syntax.DotExpr)
		return ok && (isStringToStringMethod(method.Name.Name) || slices.Contains([]string{"startswith", "endswith", "isdigit", "splitlines", "partition"}, method.Name.Name))
	}) {
		return true
	}
	d.activeVariables = append(d.activeVariables, v)
	defer func() { d.activeVariables = d.activeVariables[:len(d.activeVariables)-1] }()
	return len(v.bindings) > 0 && !slices.ContainsFunc(v.bindings, func(b binding) bool { return !d.takeStep() || !d.bindsString(b) })
}

func (d *stringDetector) bindsString(b binding) bool {
	switch source := b.source.(type) {
	case nil:
		return isStringType(d.inferBindingType(b)) || d.isPassedString(b)
	case *syntax.AssignStmt:
		if b.isUnpacked {
			return d.hasStringElements(source.RHS)
		}
		return source.Op == syntax.PLUS_EQ || source.Op == syntax.EQ && d.isString(source.RHS)
	case *syntax.ForStmt:
		return d.iteratesStrings(b, source.Vars, source.X)
	case *syntax.ForClause:
		return d.iteratesStrings(b, source.Vars, source.X)
	}
	return false
}

// iteratesStrings reports whether a loop of targets over iterable assigns strings to b.
func (d *stringDetector) iteratesStrings(b binding, targets, iterable syntax.Expr) bool {
	pair, isTuple := parser.StripParens(targets).(*syntax.TupleExpr)
	if call := parser.MatchCall(iterable, "enumerate"); call != nil && isTuple && len(pair.List) == 2 && len(call.Args) > 0 {
		return pair.List[1] == b.name && d.hasStringElements(call.Args[0])
	}
	if isMethodCall(iterable, "items") && isTuple && len(pair.List) == 2 {
		return pair.List[1] == b.name && d.hasStringValues(getCalledMethod(iterable).X)
	}
	return !b.isUnpacked && d.hasStringElements(iterable)
}

// isPassedString reports whether the first use of the function of the parameter b is a call that passes a string for it.
func (d *stringDetector) isPassedString(b binding) bool {
	if b.function.variable == nil || len(b.function.variable.uses) == 0 {
		return false
	}
	argument := b.function.findArgument(b.function.variable.uses[0], b.name)
	return argument != nil && d.isString(argument)
}
