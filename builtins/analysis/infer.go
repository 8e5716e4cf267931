package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// inferType returns the type of expr.
func (r *Result) inferType(expr syntax.Expr) valueType {
	a := r.analyzer
	switch x := expr.(type) {
	case *syntax.Ident:
		if parser.IsHidden(x.Name) {
			return nil
		} else if v := r.getVariable(x); v != nil {
			return r.inferVariableType(v)
		} else if predeclared := a.findPredeclared(x.Name); predeclared != nil && !r.File.UntrackedNames[x.Name] {
			return predeclared.typ
		}
		return nil
	case *syntax.Literal:
		return a.getCoreType(getLiteralKind(x))
	case *syntax.ParenExpr:
		return r.inferType(x.X)
	case *syntax.ListExpr:
		return a.getCoreType(dialect.ListKind)
	case *syntax.TupleExpr:
		return a.getCoreType(dialect.TupleKind)
	case *syntax.DictExpr:
		return a.getCoreType(dialect.DictKind)
	case *syntax.Comprehension:
		if x.Curly {
			return a.getCoreType(dialect.DictKind)
		}
		return a.getCoreType(dialect.ListKind)
	case *syntax.LambdaExpr:
		return r.getFunctionType(x)
	}
	inferred, ok := r.types[expr]
	if !ok {
		r.types[expr] = nil // ends a cycle
		inferred = r.inferOperationType(expr)
		r.types[expr] = inferred
	}
	return inferred
}

func getLiteralKind(literal *syntax.Literal) dialect.ValueKind {
	switch literal.Token {
	case syntax.STRING:
		return dialect.StringKind
	case syntax.BYTES:
		return dialect.BytesKind
	case syntax.INT:
		return dialect.IntKind
	default:
		return dialect.FloatKind
	}
}

func (r *Result) inferOperationType(expr syntax.Expr) valueType {
	switch x := expr.(type) {
	case *syntax.DotExpr:
		return r.inferMemberType(r.inferType(x.X), x.Name.Name)
	case *syntax.CallExpr:
		return r.inferResultType(x)
	case *syntax.IndexExpr:
		if instance := r.evaluateSubscriptedType(x); instance != nil {
			return newTypeValue(instance)
		}
		return mapUnion(r.inferType(x.X), func(s *shape) valueType {
			if s.kind == dialect.StringKind {
				return valueType{s}
			}
			return s.element
		})
	case *syntax.SliceExpr:
		if sequence := r.inferType(x.X); sequence.matchesAll(func(s *shape) bool { return s.kind == dialect.StringKind || s.kind == dialect.ListKind }) {
			return sequence
		}
	case *syntax.CondExpr:
		return joinTypes(r.inferType(x.True), r.inferType(x.False))
	case *syntax.UnaryExpr:
		if x.Op == syntax.NOT {
			return r.analyzer.getCoreType(dialect.BoolKind)
		} else if operand := r.inferType(x.X); x.Op == syntax.MINUS && operand.hasOnlyKinds(dialect.IntKind, dialect.FloatKind) {
			return operand
		}
	case *syntax.BinaryExpr:
		return r.inferBinaryType(x)
	}
	return nil
}

// mapUnion returns the union of the types that convert gives for the shapes of t other than None.
func mapUnion(t valueType, convert func(*shape) valueType) (union valueType) {
	for _, s := range t {
		if s.kind == dialect.NoneKind {
			continue
		}
		converted := convert(s)
		if s.isUnenforced {
			converted = markUnenforced(converted)
		}
		if union != nil {
			converted = joinTypes(union, converted)
		}
		if union = converted; union == nil {
			return nil
		}
	}
	return union
}

func markUnenforced(t valueType) valueType {
	return t.mapShapes(func(s *shape) { s.isUnenforced = true })
}

func (r *Result) inferMemberType(receiver valueType, name string) valueType {
	// A shape without the member fails, and so adds nothing to the union.
	if len(receiver) > 1 {
		receiver = slices.DeleteFunc(slices.Clone(receiver), func(s *shape) bool {
			return !s.hasDynamicFields && !s.isUnenforced && r.analyzer.findMember(s, name) == nil
		})
	}
	return mapUnion(receiver, func(s *shape) valueType {
		if member := r.analyzer.findMember(s, name); member != nil {
			return member.typ
		}
		return nil
	})
}

func (r *Result) inferResultType(call *syntax.CallExpr) valueType {
	switch name := r.getPredeclaredName(call.Fn); {
	case name == parser.FStringName:
		return r.analyzer.getCoreType(dialect.StringKind)
	case r.inferType(call.Fn).getOnlyShape().signature == nil: // the embedder may have replaced the builtin
	case name == "record":
		return r.inferRecordType(call)
	case name == "struct":
		return r.inferStructType(call)
	case (name == "sorted" || name == "reversed" || name == "list") && len(call.Args) > 0:
		return r.analyzer.newContainerType(dialect.ListKind, r.inferElementType(call.Args[0]))
	}
	return mapUnion(r.inferType(call.Fn), func(s *shape) valueType {
		if s.getResult == nil {
			return nil
		}
		return s.getResult()
	})
}

func (r *Result) inferBinaryType(x *syntax.BinaryExpr) valueType {
	a := r.analyzer
	switch x.Op {
	case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.IN, syntax.NOT_IN:
		return a.getCoreType(dialect.BoolKind)
	case syntax.AND, syntax.OR:
		return joinTypes(r.inferType(x.X), r.inferType(x.Y))
	case syntax.PIPE:
		return newTypeValue(joinTypes(r.evaluateType(x.X), r.evaluateType(x.Y)))
	case syntax.PERCENT:
		if r.inferType(x.X).hasOnlyKinds(dialect.StringKind) {
			return a.getCoreType(dialect.StringKind)
		}
	case syntax.PLUS:
		for _, kind := range []dialect.ValueKind{dialect.StringKind, dialect.ListKind} {
			if r.inferType(x.X).hasOnlyKinds(kind) && r.inferType(x.Y).hasOnlyKinds(kind) {
				return a.getCoreType(kind)
			}
		}
	default:
	}
	return nil
}

// inferElementType returns the type of the values that a loop over iterable gives.
func (r *Result) inferElementType(iterable syntax.Expr) valueType {
	return mapUnion(r.inferType(iterable), func(s *shape) valueType {
		if s.kind == dialect.DictKind {
			return nil
		}
		return s.element
	})
}

func (r *Result) inferVariableType(v *variable) valueType {
	if v.isInferred || v.isTypeTested || r.File.UntrackedNames[v.first.Name] {
		return v.typ
	}
	v.isInferred = true
	var union valueType
	isAugmented := false
	for _, b := range v.bindings {
		if assignment, ok := b.source.(*syntax.AssignStmt); ok && assignment.Op == syntax.PLUS_EQ {
			isAugmented = true
			continue
		}
		assigned := r.inferBindingType(b)
		if union != nil {
			assigned = joinTypes(union, assigned)
		}
		if union = assigned; union == nil {
			return nil
		}
	}
	// += keeps the type of a string or a list. A variable that is always None is a setting that the code tests.
	if isAugmented && !union.hasOnlyKinds(dialect.StringKind, dialect.ListKind) || union.hasOnlyKinds(dialect.NoneKind) {
		return nil
	}
	if v.typ = union; slices.ContainsFunc(union, func(s *shape) bool { return s.element != nil }) {
		v.typ = union.mapShapes(func(s *shape) {
			// Other code can change the variable's elements only through an alias, but nested ones through any loop.
			if s.element = s.element.mapShapes(func(element *shape) { element.element = nil }); !isAugmented && !v.mayBeMutated {
				return
			}
			if s.element = markUnenforced(s.element); v.bindings[0].source != nil || v.hasAssignedElement { // only an annotation says what may be added
				s.element = nil
			}
		})
	}
	return v.typ
}

func (r *Result) inferBindingType(b binding) valueType {
	if b.isUnpacked {
		return nil
	}
	switch source := b.source.(type) {
	case nil:
		return r.inferParamType(b.function, b.name)
	case *syntax.AssignStmt:
		if source.Op == syntax.EQ {
			return r.inferType(source.RHS)
		}
	case *syntax.DefStmt:
		return r.getFunctionType(source)
	case *syntax.ForStmt:
		return r.inferElementType(source.X)
	case *syntax.ForClause:
		return r.inferElementType(source.X)
	case *syntax.LoadStmt:
		if loaded, v := r.findLoadedVariable(source, b.name); v != nil {
			return loaded.inferVariableType(v)
		}
	}
	return nil
}

// findLoadedVariable returns the global that load binds to localName, and the result of its file. v is nil if it is unknown.
func (r *Result) findLoadedVariable(load *syntax.LoadStmt, localName *syntax.Ident) (loaded *Result, v *variable) {
	if loaded = r.loadedResults[load]; loaded == nil {
		return nil, nil
	}
	return loaded, loaded.globals[load.From[slices.Index(load.To, localName)].Name]
}

// findConstant returns the expression that x is always equal to: x itself, or the value of a variable that is assigned
// once. The result has no parentheses.
func (r *Result) findConstant(x syntax.Expr) syntax.Expr {
	x = parser.StripParens(x)
	if id, ok := x.(*syntax.Ident); ok {
		if v := r.getVariable(id); v != nil && len(v.bindings) == 1 && !v.bindings[0].isUnpacked {
			if assignment, ok := v.bindings[0].source.(*syntax.AssignStmt); ok && assignment.Op == syntax.EQ {
				return parser.StripParens(assignment.RHS)
			}
		}
	}
	return x
}

// findConstantString returns the string that x is always equal to.
func (r *Result) findConstantString(x syntax.Expr) (string, bool) {
	text, ok := getLiteralValue(r.findConstant(x)).(string)
	return text, ok
}
