package analysis

import (
	"errors"
	"slices"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A nameTable holds the variables of one file.
type nameTable struct {
	variables     map[*syntax.Ident]*variable // by the identifier of the first binding
	variableList  []*variable                 // in the order of the walk
	globals       map[string]*variable        // the names that other files can load
	functions     map[syntax.Node]*function   // by def statement or lambda
	undefinedUses []nameUse
	// predeclaredCalls holds the calls of members of predeclared modules.
	predeclaredCalls []*syntax.CallExpr
	// testedMembers holds each name that the file tests with hasattr, getattr or dir, and testedKeys each string that
	// it tests with in or get. The code may use such a member or key only where it exists.
	testedMembers, testedKeys map[string]bool
	// inspectedModules holds the predeclared names whose members the file tests without naming them.
	inspectedModules map[string]bool
	keywordNames     map[string]bool // of all keyword arguments
	suggestionCount  int
}

// A variable is a name that a file binds, in one scope.
type variable struct {
	first      *syntax.Ident
	isTopLevel bool
	bindings   []binding
	uses       []nameUse
	// isTypeTested is true if the code branches on its type, so a use may be unreachable for its assigned types.
	isTypeTested bool
	// mayBeMutated is true if the elements of its value may change.
	mayBeMutated bool
	// hasAssignedElement is true if the variable is x in x[i] = value.
	hasAssignedElement bool

	typ        valueType
	isInferred bool // also true during the inference, to end cycles
}

// A binding is one statement, clause or parameter that assigns to a variable.
type binding struct {
	name *syntax.Ident
	// source is an *syntax.AssignStmt, a *syntax.DefStmt, a *syntax.LoadStmt, a *syntax.ForStmt or a *syntax.ForClause.
	// It is nil for a parameter.
	source syntax.Node
	// isUnpacked is true if name is one of several targets.
	isUnpacked bool
	function   *function // that encloses the binding; nil at the top level
}

// A nameUse is an identifier that reads a variable.
type nameUse struct {
	name     *syntax.Ident
	parent   syntax.Node
	function *function // that encloses the use; nil at the top level
}

func (u nameUse) isCall() bool {
	call, ok := u.parent.(*syntax.CallExpr)
	return ok && call.Fn == u.name
}

// A function is a def statement or a lambda.
type function struct {
	node   syntax.Node
	params []syntax.Expr
	outer  *function
	// variable is the name of a def. It is nil for a lambda.
	variable *variable
	locals   []*variable
	roles    []role
	shape    *shape // caches getFunctionShape
}

// isClassBody reports whether fn, which may be nil, stands for a Python class.
func (fn *function) isClassBody() bool {
	return fn != nil && fn.variable != nil && fn.variable.first.Name == parser.ClassName
}

// resolveNames fills the name table, and reports the errors of name resolution.
func (r *Result) resolveNames() {
	// Annotations are evaluated after the top level has run, as the body of a top-level function would be.
	annotations := &syntax.ListExpr{}
	for _, list := range r.File.Annotations {
		for _, annotation := range list {
			annotations.List = append(annotations.List, annotation.Type)
		}
	}
	tree := *r.File.Tree
	tree.Stmts = append(slices.Clip(tree.Stmts), &syntax.ExprStmt{X: &syntax.LambdaExpr{Body: annotations}})
	// Every name counts as predeclared, because the resolver's own suggestions take quadratic time.
	err := resolve.File(&tree, func(string) bool { return true }, nil)
	if resolveErrs, ok := errors.AsType[resolve.ErrorList](err); ok && !r.File.HasSyntaxError {
		for _, resolveErr := range resolveErrs {
			r.addDiagnostic(&syntax.Ident{NamePos: resolveErr.Pos, Name: " "}, parser.SyntaxRule, resolveErr.Msg)
		}
	}

	r.variables, r.globals = map[*syntax.Ident]*variable{}, map[string]*variable{}
	r.functions, r.keywordNames = map[syntax.Node]*function{}, map[string]bool{}
	r.testedMembers, r.testedKeys, r.inspectedModules = map[string]bool{}, map[string]bool{}, map[string]bool{}
	collector := nameCollector{Result: r}
	collector.walkStatements(r.File.Tree.Stmts)
	r.reportUndefinedNames()
}

// getVariable returns the variable that id refers to, or nil if the file does not define it.
func (r *Result) getVariable(id *syntax.Ident) *variable {
	resolved, _ := id.Binding.(*resolve.Binding)
	if resolved == nil || resolved.First == nil {
		return nil
	}
	v := r.variables[resolved.First]
	if v == nil {
		v = &variable{first: resolved.First}
		r.variables[v.first], r.variableList = v, append(r.variableList, v)
	}
	return v
}

// getPredeclaredName returns the dotted name of x, such as "vis.fs.read", if it starts with a name that the file does
// not define. Otherwise it returns "".
func (r *Result) getPredeclaredName(x syntax.Expr) string {
	const maxDepth = 3
	suffix := ""
	for range maxDepth {
		switch node := x.(type) {
		case *syntax.Ident:
			if r.getVariable(node) == nil {
				return node.Name + suffix
			}
			return ""
		case *syntax.DotExpr:
			x, suffix = node.X, "."+node.Name.Name+suffix
		}
	}
	return ""
}

// getLiteralValue returns the value of x if it is a string or number literal, and otherwise nil. x may be nil.
func getLiteralValue(x syntax.Expr) any {
	if literal, ok := parser.StripParens(x).(*syntax.Literal); ok && literal.Token != syntax.BYTES {
		return literal.Value
	}
	return nil
}

func isStringLiteral(x syntax.Expr) bool {
	_, ok := getLiteralValue(x).(string)
	return ok
}
