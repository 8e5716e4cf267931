package dialect

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A Signature describes a function's declaration.
type Signature struct {
	Name   string
	Doc    string          // the docstring, without its indentation or outer blank lines
	Pos    syntax.Position // position of the def or lambda keyword
	Params []Param         // in the order of the source
	Result starlark.Value  // the result's annotation; nil if absent
}

// A Param is one parameter of a function.
type Param struct {
	Name              string
	Kind              ParamKind
	Annotation        starlark.Value // nil if absent
	Default           starlark.Value // nil if absent
	HasLiteralDefault bool           // the default is written as a literal
}

// A ParamKind specifies how an argument is passed to a parameter.
type ParamKind int

// The kinds of parameter.
const (
	Positional     ParamKind = iota // by position or by name
	KeywordOnly                     // after * or *args
	VariadicArgs                    // *args
	VariadicKwargs                  // **kwargs
)

// recordSignature records the information that compiled code discards about the
// function at pos, by adding this statement to the file's prologue:
//
//	$signatures[key] = lambda: ({name: annotation, ...}, (name with a literal default, ...))
//
// Annotations are therefore resolved and encoded with the file, and can refer to its globals.
func (r *rewriter) recordSignature(pos syntax.Position, params []syntax.Expr, declared []parser.Annotation) {
	annotations := &syntax.DictExpr{Lbrace: pos, Rbrace: pos}
	for _, annotation := range declared {
		// A repeated name is left for the resolver to report.
		start := syntax.Start(annotation.Type)
		annotations.List = append(annotations.List, &syntax.DictEntry{Key: newStringLiteral(start, annotation.Name), Colon: start, Value: r.rewriteExpr(annotation.Type)})
	}
	literalDefaults := &syntax.TupleExpr{Lparen: pos, Rparen: pos}
	for _, param := range params {
		if optional, ok := param.(*syntax.BinaryExpr); ok && isLiteral(optional.Y) {
			literalDefaults.List = append(literalDefaults.List, newStringLiteral(pos, optional.X.(*syntax.Ident).Name))
		}
	}
	if len(annotations.List)+len(literalDefaults.List) > 0 {
		body := &syntax.TupleExpr{Lparen: pos, List: []syntax.Expr{annotations, literalDefaults}, Rparen: pos}
		slot := newIndexExpr(pos, signaturesName, newStringLiteral(pos, formatSignatureKey(pos)))
		r.prologue = append(r.prologue, newAssignStmt(pos, slot, &syntax.LambdaExpr{Lambda: pos, Body: body}))
	}
}

func formatSignatureKey(pos syntax.Position) string { return fmt.Sprint(pos.Line, pos.Col) }

// isLiteral reports whether x is a constant, or a list, tuple or dict of them.
func isLiteral(expr syntax.Expr) bool {
	var elements []syntax.Expr
	switch x := parser.StripParens(expr).(type) {
	case *syntax.Literal:
	case *syntax.Ident:
		return x.Name == "None" || x.Name == "True" || x.Name == "False"
	case *syntax.UnaryExpr:
		return (x.Op == syntax.MINUS || x.Op == syntax.PLUS) && getLiteralValue(x.X) != nil
	case *syntax.DictEntry:
		return isLiteral(x.Key) && isLiteral(x.Value)
	case *syntax.ListExpr:
		elements = x.List
	case *syntax.TupleExpr:
		elements = x.List
	case *syntax.DictExpr:
		elements = x.List
	default:
		return false
	}
	return !slices.ContainsFunc(elements, func(element syntax.Expr) bool { return !isLiteral(element) })
}

// ReadSignature describes fn, which must come from a def or lambda. It evaluates
// the annotations in run, against the globals that fn's file has so far. Any
// error is an [*Error].
func (s *Sources) ReadSignature(run *Run, fn starlark.Value) (*Signature, error) {
	if wrapped, ok := fn.(*closure); ok {
		fn = wrapped.Function
	}
	function, ok := fn.(*starlark.Function)
	if !ok {
		return nil, &Error{Message: fmt.Sprintf("got %s, expected a function made by def or lambda", fn.Type())}
	}
	sig := &Signature{Name: function.Name(), Doc: DedentDocstring(function.Doc()), Pos: function.Position(), Params: listParams(function)}
	signatureTable, ok := function.Module().Predeclared()[signaturesName].(*starlark.Dict)
	if !ok {
		return sig, nil
	}
	metadataFunc, found, _ := signatureTable.Get(starlark.String(formatSignatureKey(sig.Pos)))
	if !found {
		return sig, nil
	}
	pair, err := run.CallFunction(s, metadataFunc, nil, nil)
	if err != nil {
		return nil, s.explainAnnotationError(err, sig)
	}
	annotations, literalDefaults := pair.(starlark.Tuple)[0].(*starlark.Dict), pair.(starlark.Tuple)[1].(starlark.Tuple)
	getAnnotation := func(name string) starlark.Value {
		if v, found, _ := annotations.Get(starlark.String(name)); found {
			return v
		}
		return nil
	}
	sig.Result = getAnnotation(parser.ResultName)
	for i := range sig.Params {
		p := &sig.Params[i]
		p.Annotation = getAnnotation(p.Name)
		if len(literalDefaults) > 0 && literalDefaults[0] == starlark.String(p.Name) {
			p.HasLiteralDefault, literalDefaults = true, literalDefaults[1:]
		}
	}
	return sig, nil
}

// explainAnnotationError is [Sources.ExplainError], and renames the stack frame of the
// lambda that recordSignature generated.
func (s *Sources) explainAnnotationError(err error, sig *Signature) *Error {
	e := s.ExplainError(err)
	if last := len(e.Trace) - 1; last >= 0 && e.Trace[last].Function == "lambda" {
		e.Trace[last].Function = "the annotations of " + sig.Name
	}
	return e
}

func listParams(f *starlark.Function) []Param {
	params := make([]Param, f.NumParams())
	for i := range params {
		params[i].Name, _ = f.Param(i)
		params[i].Default = f.ParamDefault(i)
	}
	// The function lists *args and **kwargs last.
	namedCount := len(params)
	if f.HasKwargs() {
		namedCount--
		params[namedCount].Kind = VariadicKwargs
	}
	if f.HasVarargs() {
		namedCount--
		params[namedCount].Kind = VariadicArgs
	}
	positionalCount := namedCount - f.NumKwonlyParams()
	for i := positionalCount; i < namedCount; i++ {
		params[i].Kind = KeywordOnly
	}
	if f.HasVarargs() {
		args := params[namedCount]
		params = slices.Insert(slices.Delete(params, namedCount, namedCount+1), positionalCount, args)
	}
	return params
}

// DedentDocstring removes the indentation common to the lines after the first.
func DedentDocstring(doc string) string {
	lines := strings.Split(doc, "\n")
	indentWidth := len(doc)
	for _, line := range lines[1:] {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			indentWidth = min(indentWidth, len(line)-len(text))
		}
	}
	for i, line := range lines {
		if i > 0 {
			line = line[min(indentWidth, len(line)):]
		}
		lines[i] = strings.TrimRight(line, " \t")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
