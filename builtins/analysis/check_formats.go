package analysis

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/internal/pyre"
)

// checkFormattedValue reports value if checkKind rejects each kind that it can have.
func (c *checker) checkFormattedValue(value syntax.Expr, checkKind func(dialect.ValueKind) error) {
	var err error
	if c.inferType(value).matchesAll(func(s *shape) bool { err = checkKind(s.kind); return err != nil && !s.isUnenforced }) {
		c.reportFailure(value, formatRule, err.Error())
	}
}

// checkFStringField checks field, a call of [parser.FieldName].
func (c *checker) checkFStringField(field *syntax.CallExpr) {
	value, conversion, specNode := field.Args[0], getLiteralValue(field.Args[1]), field.Args[2]
	text, isConstant := getLiteralValue(specNode).(string)
	if !isConstant || text == "" {
		return
	}
	spec, err := dialect.ParseFormatSpec(text)
	if err == nil && conversion != "" {
		err = spec.CheckKind(dialect.StringKind)
	}
	if err != nil {
		c.reportFailure(specNode, formatRule, err.Error())
	} else if conversion == "" {
		c.checkFormattedValue(value, spec.CheckKind)
	}
}

// checkPercentFormat checks x if its left operand is a constant format.
func (c *checker) checkPercentFormat(x *syntax.BinaryExpr) {
	text, ok := c.findConstantString(x.X)
	if !ok {
		return
	}
	format, err := dialect.ParsePercentFormat(text)
	if err != nil {
		c.reportFailure(x.X, formatRule, err.Error())
		return
	}
	values := []syntax.Expr{x.Y}
	if tuple, ok := parser.StripParens(x.Y).(*syntax.TupleExpr); ok {
		values = tuple.List
	} else if !c.inferType(x.Y).hasOnlyKinds(dialect.StringKind, dialect.IntKind, dialect.FloatKind, dialect.BoolKind) {
		return // it may be a tuple or a mapping
	}
	expectedCount := 0
	for _, field := range format.Fields {
		if field.HasKey {
			return
		}
		if expectedCount += field.ArgumentCount; expectedCount <= len(values) {
			c.checkFormattedValue(values[expectedCount-1], field.CheckKind)
		}
	}
	if expectedCount != len(values) {
		c.reportFailure(x.Y, formatRule, fmt.Sprintf("got %d values for the format, expected %d", len(values), expectedCount))
	}
}

// checkBraceFormat checks a call of the method format, if its receiver is a constant.
func (c *checker) checkBraceFormat(receiver syntax.Expr, arguments callArguments) {
	text, ok := c.findConstantString(receiver)
	if !ok {
		return
	}
	format, err := dialect.ParseBraceFormat(text)
	if err != nil {
		c.reportFailure(receiver, formatRule, err.Error())
		return
	}
	for _, field := range format.Fields {
		if value := arguments.find(field.Index, field.Key); value != nil {
			c.checkFormattedValue(value, field.CheckKind)
		} else if !arguments.isOpen && !c.File.HasSyntaxError {
			c.reportFailure(receiver, formatRule, "the field "+field.Text+" of the format has no argument")
		}
	}
}

// checkPatterns compiles the constant regular expression and replacement in the arguments of a builtin.
func (c *checker) checkPatterns(callee *shape, arguments []boundArgument, isOpen bool) {
	findArgument := func(matches func(*dialect.BuiltinParam) bool) syntax.Expr {
		if i := slices.IndexFunc(arguments, func(argument boundArgument) bool { return matches(argument.param) }); i >= 0 {
			return arguments[i].value
		}
		return nil
	}
	patternNode := findArgument(func(param *dialect.BuiltinParam) bool { return param.Type != nil && param.Type[0].Name == "re.Pattern" })
	source, ok := c.findConstantString(patternNode)
	if !ok || isOpen || callee.function != nil {
		return
	}
	flags, ok := c.evaluateFlags(findArgument(func(param *dialect.BuiltinParam) bool { return param.Name == "flags" }))
	if !ok {
		return
	}
	pattern, err := pyre.CompilePattern(source, pyre.Flags(flags))
	if err != nil {
		c.reportFailure(patternNode, patternRule, callee.name+": "+err.Error())
		return
	}
	templateNode := findArgument(func(param *dialect.BuiltinParam) bool { return param.Name == "repl" })
	if template, ok := c.findConstantString(templateNode); ok {
		if _, err := pattern.ParseTemplate(template); err != nil {
			c.reportFailure(templateNode, patternRule, callee.name+": "+err.Error())
		}
	}
}

// evaluateFlags returns the value of flags such as re.I | re.M, and false if it is not constant. flags may be nil.
func (c *checker) evaluateFlags(flags syntax.Expr) (int, bool) {
	switch x := parser.StripParens(flags).(type) {
	case nil:
		return 0, true
	case *syntax.BinaryExpr:
		left, isLeftConstant := c.evaluateFlags(x.X)
		right, isRightConstant := c.evaluateFlags(x.Y)
		return left | right, x.Op == syntax.PIPE && isLeftConstant && isRightConstant
	case *syntax.DotExpr:
		if module := c.inferType(x.X).getOnlyShape().module; module != nil {
			if value, err := module.Attr(x.Name.Name); err == nil {
				n, err := starlark.AsInt32(value)
				return n, err == nil
			}
		}
	}
	return 0, false
}

// checkTimeLayout warns of Python's directives in a constant layout of time.parse_time.
func (c *checker) checkTimeLayout(callee *shape, arguments callArguments) {
	if layoutNode := arguments.find(1, "format"); callee.name == "time.parse_time" {
		if layout, _ := c.findConstantString(layoutNode); strings.Contains(layout, "%") {
			c.reportWarning(layoutNode, formatRule, "time.parse_time takes a layout of Go, in which % has no meaning").Hint = `Write the reference time in your format, as in "2006-01-02 15:04:05".`
		}
	}
}
