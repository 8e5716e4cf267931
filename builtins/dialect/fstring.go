package dialect

import (
	"errors"
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// rewriteFString converts call, the parser's form of an f-string, to template[operands]. The template is a constant that
// is built from a tuple: the first text, and then for each field its conversion, spec, line, column and following text.
// The operands are the fields' values, each followed by its spec if that is not constant.
func (r *rewriter) rewriteFString(call *syntax.CallExpr) syntax.Expr {
	pos := call.Lparen
	text := newStringLiteral(pos, "")
	description, operands := []syntax.Expr{text}, []syntax.Expr(nil)
	lastCallIndex := -1
	for i, part := range call.Args {
		if field := parser.MatchCall(part, parser.FieldName); field != nil && slices.ContainsFunc(field.Args, containsCall) {
			lastCallIndex = i
		}
	}
	var pendingText []byte
	for i, part := range call.Args {
		field := parser.MatchCall(part, parser.FieldName)
		if field == nil {
			pendingText = append(pendingText, getLiteralValue(part).(string)...)
			continue
		}
		value, conversion, spec := r.rewriteExpr(field.Args[0]), field.Args[1], field.Args[2]
		if i < lastCallIndex { // a later call may change the value
			value = r.wrapInCheck(field.Lparen, snapshotCheck, value)
		}
		if operands = append(operands, value); getLiteralValue(spec) == nil {
			operands, spec = append(operands, r.rewriteExpr(spec)), newIdent(pos, omittedBound)
		}
		text.Value, pendingText = string(pendingText), nil
		text = newStringLiteral(pos, "")
		valuePos := syntax.Start(field.Args[0])
		description = append(description, conversion, spec, newIntLiteral(pos, valuePos.Line), newIntLiteral(pos, valuePos.Col), text)
	}
	if text.Value = string(pendingText); operands == nil {
		return text
	}
	template := r.hoistConstant(pos, r.wrapInCheck(pos, fstringCheck, &syntax.TupleExpr{List: description}))
	key := operands[0]
	if len(operands) > 1 {
		key = &syntax.TupleExpr{List: operands}
	}
	return &syntax.IndexExpr{X: template, Lbrack: pos, Y: key, Rbrack: call.Rparen}
}

func newIntLiteral(pos syntax.Position, n int32) *syntax.Literal {
	return &syntax.Literal{Token: syntax.INT, TokenPos: pos, Value: int64(n)}
}

// containsCall reports whether x calls anything but len, which changes no value.
func containsCall(x syntax.Expr) (found bool) {
	syntax.Walk(x, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		found = found || isCall && !parser.IsName(call.Fn, "len")
		return !found
	})
	return found
}

// takeSnapshot returns a value that is formatted as v is now, even if v changes.
func takeSnapshot(v starlark.Value, limits *Limits) (starlark.Value, error) {
	if !isContainer(v) {
		return v, nil
	}
	text, err := formatRepr(v, limits)
	return containerSnapshot{v, text}, err
}

// A containerSnapshot is never visible to a script.
type containerSnapshot struct {
	starlark.Value
	text string
}

func (s containerSnapshot) String() string { return s.text }

// An fstringTemplate formats the operands of one f-string. See [rewriter.rewriteFString].
type fstringTemplate struct {
	limitCheck
	limits      *Limits
	description starlark.Tuple

	once         sync.Once // the description is decoded on first use, so that loading a file does not pay for it
	prefix       string
	fields       []fstringField
	operandCount int
}

type fstringField struct {
	conversion    byte
	spec          FormatSpec
	specErr       error
	isSpecOperand bool
	line, column  int
	suffix        string
}

func (t *fstringTemplate) decodeDescription() {
	const valuesPerField = 5
	t.prefix = string(t.description[0].(starlark.String))
	for values := range slices.Chunk(t.description[1:], valuesPerField) {
		field := fstringField{suffix: string(values[4].(starlark.String))}
		if conversion := values[0].(starlark.String); conversion != "" {
			field.conversion = conversion[0]
		}
		specText, isConstant := values[1].(starlark.String)
		field.spec, field.specErr = ParseFormatSpec(string(specText))
		field.line, _ = starlark.AsInt32(values[2]) // the rewriter wrote small ints
		field.column, _ = starlark.AsInt32(values[3])
		if t.operandCount++; !isConstant {
			field.isSpecOperand = true
			t.operandCount++
		}
		t.fields = append(t.fields, field)
	}
}

// Get implements [starlark.Mapping].
func (t *fstringTemplate) Get(key starlark.Value) (starlark.Value, bool, error) {
	t.once.Do(t.decodeDescription)
	operands := starlark.Tuple{key}
	if t.operandCount > 1 {
		operands = key.(starlark.Tuple)
	}
	var buffer [formatBufferSize]byte
	formatted := append(buffer[:0], t.prefix...)
	for i := range t.fields {
		field, value := &t.fields[i], operands[0]
		spec, err := &field.spec, field.specErr
		if operands = operands[1:]; field.isSpecOperand {
			var parsed FormatSpec
			parsed, err = ParseFormatSpec(string(operands[0].(starlark.String)))
			spec, operands = &parsed, operands[1:]
		}
		if err == nil {
			formatted, err = spec.appendConverted(formatted, value, field.conversion, t.limits)
		}
		if err == nil {
			formatted, err = appendText(formatted, field.suffix, t.limits)
		}
		if err != nil {
			return nil, false, field.locateError(err)
		}
	}
	return starlark.String(formatted), true, nil
}

// locateError returns err with the line and column of the field. [Sources.ExplainError] adds the file.
func (f *fstringField) locateError(err error) error {
	located := &Error{Message: err.Error(), Line: f.line, Column: f.column, cause: err}
	if limitErr, ok := errors.AsType[*Error](err); ok {
		located.Hint = limitErr.Hint
	}
	return located
}
