package analysis

import (
	"slices"
	"strconv"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

func (c *checker) checkFrozenTarget(target, container syntax.Expr, isFrozen func(*shape) bool) {
	if containerType := c.inferType(container); containerType.matchesAll(isFrozen) {
		diagnostic := c.reportFailure(target, operandTypeRule, "cannot assign to a field of "+containerType.String())
		diagnostic.Hint = `Use a dict, or make a new record: Task(**(dict(task) | {"done": True})).`
		_, isSubscript := target.(*syntax.IndexExpr)
		diagnostic.Warning = diagnostic.Warning || isSubscript && containerType[0].isUnenforced // the value may be a dict
	}
}

func (c *checker) checkLoop(variables, iterable syntax.Expr) {
	c.checkExpression(iterable)
	c.checkTarget(variables)
	if iterableType := c.inferType(iterable); iterableType.hasOnlyKinds(dialect.IntKind, dialect.FloatKind, dialect.BoolKind, dialect.FunctionKind) {
		c.reportFailure(iterable, operandTypeRule, "a value of type "+iterableType.String()+" is not iterable")
	}
	c.reportStringIteration(iterable)
}

// reportStringIteration reports iterable and returns true, if it is certainly or probably a string.
func (c *checker) reportStringIteration(iterable syntax.Expr) bool {
	iterableType := c.inferType(iterable)
	if !c.isProbablyString(iterable) {
		return false
	}
	diagnostic := c.reportFailure(iterable, operandTypeRule, "a string is not iterable")
	diagnostic.Warning = diagnostic.Warning || !iterableType.hasOnlyKinds(dialect.StringKind, dialect.NoneKind)
	if diagnostic.Hint = dialect.FindHint("string value is not iterable"); isPrimary(iterable) {
		diagnostic.Fix = parser.NewSafeFix("Iterate over the code points", newInsertion(diagnostic.Range.End, ".codepoints()"))
		diagnostic.Fix.Safe = isStringType(iterableType)
	}
	return true
}

// checkKeysOperation reports a set operation on the keys of a dict, which are a list.
func (c *checker) checkKeysOperation(x *syntax.BinaryExpr) {
	if c.keywordNames["keys"] || !isMethodCall(x.X, "keys") && !isMethodCall(x.Y, "keys") {
		return
	}
	var edits []parser.Edit
	for _, operand := range []syntax.Expr{x.X, x.Y} { // Python accepts any iterable as the other operand
		if call, isCall := operand.(*syntax.CallExpr); !isCall || c.getPredeclaredName(call.Fn) != "set" {
			operandRange := parser.GetRange(operand)
			edits = append(edits, newInsertion(operandRange.Start, "set("), newInsertion(operandRange.End, ")"))
		}
	}
	diagnostic := c.reportFailure(x, operandTypeRule, "keys() returns a list, which has no "+x.Op.String()+" operator")
	if diagnostic.Hint = "Write set(d.keys())."; c.globals["set"] == nil {
		diagnostic.Fix = parser.NewSafeFix("Convert the keys to a set", edits...)
	}
}

// checkDuplicateKeys reports each literal key that x repeats. Python would keep the last value.
func (c *checker) checkDuplicateKeys(x *syntax.DictExpr) {
	seenKeys := map[string]bool{}
	for _, element := range x.List {
		key := element.(*syntax.DictEntry).Key
		if name, isString := getLiteralValue(key).(string); isString {
			if seenKeys[name] {
				c.reportFailure(key, operandTypeRule, "duplicate key: "+strconv.Quote(name)).Hint = "Keep one of the entries."
			}
			seenKeys[name] = true
		}
	}
}

func newInsertion(pos parser.Position, text string) parser.Edit {
	return parser.Edit{Range: parser.Range{Start: pos, End: pos}, NewText: text}
}

// isPrimary reports whether a dot after x applies to all of it.
func isPrimary(x syntax.Expr) bool {
	switch x.(type) {
	case *syntax.BinaryExpr, *syntax.UnaryExpr, *syntax.CondExpr, *syntax.LambdaExpr:
		return false
	}
	return true
}

func (c *checker) checkOperands(x *syntax.BinaryExpr) {
	switch x.Op {
	case syntax.PERCENT:
		c.checkPercentFormat(x)
	case syntax.PIPE, syntax.AMP, syntax.MINUS, syntax.CIRCUMFLEX:
		c.checkKeysOperation(x)
	case syntax.PLUS:
		c.checkSum(x)
	default:
	}
	isConcatenation := x.Op == syntax.PLUS && (isStringType(c.inferType(x.X)) || isStringType(c.inferType(x.Y)))
	if !isConcatenation && (x.Op == syntax.PLUS || x.Op == syntax.MINUS || x.Op == syntax.STAR) {
		c.checkNumericOperand(x.X)
		c.checkNumericOperand(x.Y)
	}
}

// checkNumericOperand reports an operand of arithmetic that is a bool, which Python would treat as an int.
func (c *checker) checkNumericOperand(operand syntax.Expr) {
	operandType := c.inferType(operand)
	if !operandType.matchesAll(func(s *shape) bool { return s.kind == dialect.BoolKind }) {
		return
	}
	diagnostic := c.reportFailure(operand, operandTypeRule, "a bool is not a number")
	diagnostic.Warning = diagnostic.Warning || !operandType.hasOnlyKinds(dialect.BoolKind)
	if diagnostic.Hint = dialect.FindHint("unknown binary op: int + bool"); c.globals["int"] == nil {
		edits := []parser.Edit{newInsertion(diagnostic.Range.Start, "int("), newInsertion(diagnostic.Range.End, ")")}
		if _, hasParens := operand.(*syntax.ParenExpr); hasParens {
			edits = []parser.Edit{newInsertion(diagnostic.Range.Start, "int")}
		}
		diagnostic.Fix = parser.NewSafeFix("Convert it to an int", edits...)
	}
}

func (c *checker) checkSum(x *syntax.BinaryExpr) {
	left, right := c.inferType(x.X), c.inferType(x.Y)
	isNotString := func(t valueType) bool {
		return t.hasOnlyKinds(dialect.IntKind, dialect.FloatKind, dialect.BoolKind, dialect.ListKind, dialect.DictKind, dialect.BytesKind)
	}
	if left.hasOnlyKinds(dialect.StringKind) && isNotString(right) || isNotString(left) && right.hasOnlyKinds(dialect.StringKind) {
		operator := &syntax.Ident{NamePos: x.OpPos, Name: x.Op.String()}
		c.reportFailure(operator, operandTypeRule, "cannot add "+left.String()+" and "+right.String()).Hint = "Convert the value with str(x), or write an f-string."
	}
}

// checkTypeComparison reports a comparison of type(x) with a type, or with a list of types.
func (c *checker) checkTypeComparison(x *syntax.BinaryExpr) {
	if x.Op != syntax.EQL && x.Op != syntax.NEQ && x.Op != syntax.IN && x.Op != syntax.NOT_IN {
		return
	}
	for _, pair := range [][2]syntax.Expr{{x.X, x.Y}, {x.Y, x.X}} {
		call, ok := pair[0].(*syntax.CallExpr)
		if !ok || c.getPredeclaredName(call.Fn) != "type" {
			continue
		}
		operands := []syntax.Expr{pair[1]}
		switch container := parser.StripParens(pair[1]).(type) {
		case *syntax.TupleExpr:
			operands = container.List
		case *syntax.ListExpr:
			operands = container.List
		}
		for _, operand := range operands {
			if name := c.getPredeclaredName(operand); slices.Contains([]string{"bool", "bytes", "dict", "float", "int", "list", "set", "str", "tuple"}, name) {
				c.addDiagnostic(call, noEffectRule, "type(x) is a string, so it never equals "+name).Hint = "Write isinstance(x, " + name + ")."
				return
			}
		}
	}
}
