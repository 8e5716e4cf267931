package analysis

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// This file finds the mistakes in declarations that executing the top level would report one at a time.

func (c *checker) checkToolDefinition(def *syntax.DefStmt) {
	fn := c.functions[def]
	if !slices.ContainsFunc(fn.roles, func(r role) bool { return r.kind == toolRole }) || !c.registersExtension {
		return
	}
	if strings.TrimSpace(getDocstring(def)) == "" && !c.File.HasSyntaxError {
		c.reportFailure(def.Name, declarationRule, "the tool "+def.Name.Name+" has no docstring").Hint = extension.DocstringHint
	}
	for _, annotation := range c.File.Annotations[def] {
		c.checkExpression(annotation.Type)
		c.checkDataType(annotation.Type, "a tool")
	}
}

// checkDataType reports each type in annotation that is not plain data. subject names the declaration.
func (c *checker) checkDataType(annotation syntax.Expr, subject string) {
	syntax.Walk(annotation, func(node syntax.Node) bool {
		if id, ok := node.(*syntax.Ident); ok && id.Binding != nil && (id.Name == "tuple" || id.Name == "set") && c.getVariable(id) == nil {
			c.reportFailure(id, declarationRule, subject+" cannot have the type "+id.Name+", which JSON lacks").Hint = "Write list[T]. A tuple or a set is converted to a list."
		}
		_, isCall := node.(*syntax.CallExpr)
		return !isCall
	})
}

// checkRecordFields checks the field types in call, if it declares a record type or is a field of a Python class.
func (c *checker) checkRecordFields(call *syntax.CallExpr, arguments callArguments) {
	if parser.IsName(call.Fn, parser.ClassName) {
		c.checkDataType(call.Args[0], "a record's field")
	} else if c.getPredeclaredName(call.Fn) == "record" && c.inferType(call.Fn).getOnlyShape().signature != nil {
		for _, keyword := range arguments.keywords {
			c.checkDataType(keyword.Y, "a record's field")
		}
	}
}

func (c *checker) checkTestDefinition(def *syntax.DefStmt) {
	if !strings.HasPrefix(def.Name.Name, "test_") || c.function != nil || len(def.Params) == 0 || !c.isInTest() {
		return
	}
	if param, isRequired := def.Params[0].(*syntax.Ident); isRequired {
		c.reportWarning(param, declarationRule, "a test function is called without arguments, so "+param.Name+" has no value").
			Hint = "There are no fixtures. Each test has its own state and an empty project directory, so it can write files with vis.fs.write."
	}
}

// checkHookOps warns of each constant op on which a hook can never run. The host reports those of a file that loads.
func (r *Result) checkHookOps() {
	if r.analyzer.env.CheckOp == nil || !slices.ContainsFunc(r.Diagnostics, func(d parser.Diagnostic) bool { return !d.Warning }) {
		return
	}
	for _, ops := range r.hookOps {
		for _, element := range ops.List {
			op, isConstant := getLiteralValue(element).(string)
			if !isConstant || r.tools[op] != nil {
				continue
			}
			if err := r.analyzer.env.CheckOp(op); err != nil {
				diagnostic := r.addDiagnostic(element, declarationRule, err.Message)
				diagnostic.Warning, diagnostic.Hint = true, err.Hint
			}
		}
	}
}
