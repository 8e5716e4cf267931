package analysis

import (
	"cmp"
	"slices"
	"sync"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// newTypeValue returns the type of a value that is itself the type instance, or nil if instance is nil.
func newTypeValue(instance valueType) valueType {
	if instance == nil {
		return nil
	}
	return valueType{{name: instance.String(), instance: instance, hasDynamicFields: true}}
}

// evaluateType returns the type that the annotation x describes.
func (r *Result) evaluateType(x syntax.Expr) valueType {
	name := r.getPredeclaredName(x)
	if instance := r.inferType(x).getOnlyShape().instance; instance != nil {
		return instance
	}
	// A function that is not a tool can name any declared type, such as vis.Call, because its annotations are never evaluated.
	if declared := r.analyzer.findDeclaredType(name); declared != nil {
		return valueType{declared}
	}
	return nil
}

// evaluateSubscriptedType returns the type that x describes, or nil if it is not a known type.
func (r *Result) evaluateSubscriptedType(x *syntax.IndexExpr) valueType {
	arguments := []syntax.Expr{x.Y}
	if tuple, ok := x.Y.(*syntax.TupleExpr); ok && len(tuple.List) > 0 {
		arguments = tuple.List
	}
	switch name := r.getPredeclaredName(x.X); name {
	case "list", "dict":
		return r.analyzer.newContainerType(dialect.ValueKind(name), r.evaluateType(arguments[len(arguments)-1]))
	case "Annotated":
		mayHaveDefault := slices.ContainsFunc(arguments[1:], r.mayDeclareDefault)
		return r.evaluateType(arguments[0]).mapShapes(func(s *shape) { s.mayHaveDefault = s.mayHaveDefault || mayHaveDefault })
	case "Literal":
		var choices []string
		for _, argument := range arguments {
			choice, ok := getLiteralValue(argument).(string)
			if !ok {
				return nil
			}
			choices = append(choices, choice)
		}
		return r.analyzer.getCoreType(dialect.StringKind).mapShapes(func(s *shape) { s.choices = choices })
	}
	return nil
}

// mayDeclareDefault reports whether metadata, an argument of Annotated, may be a Field with a default.
func (r *Result) mayDeclareDefault(metadata syntax.Expr) bool {
	call, isCall := metadata.(*syntax.CallExpr)
	if !isCall || r.getPredeclaredName(call.Fn) != "Field" {
		return !r.inferType(metadata).hasOnlyKinds(dialect.StringKind)
	}
	arguments := splitArguments(call)
	return arguments.isOpen || len(arguments.positional) > 1 || arguments.find(-1, "default") != nil
}

// inferRecordType returns the type of the record type that call, a call of record, creates.
func (r *Result) inferRecordType(call *syntax.CallExpr) valueType {
	arguments := splitArguments(call)
	if arguments.isOpen {
		return nil
	}
	name, _ := r.findConstantString(arguments.find(0, ""))
	record := r.newRecordShape(cmp.Or(name, "record"))
	var params []dialect.BuiltinParam
	for _, keyword := range arguments.keywords {
		fieldName, fieldType := keyword.X.(*syntax.Ident), r.evaluateType(keyword.Y)
		record.symbols = append(record.symbols, &symbol{name: fieldName.Name, definition: fieldName, result: r, typ: fieldType})
		param := newConvertingParam(fieldName.Name, fieldType)
		if fieldType == nil || slices.ContainsFunc(fieldType, func(s *shape) bool { return s.mayHaveDefault || s.kind == dialect.NoneKind }) {
			param.Default = "..."
		}
		params = append(params, param)
	}
	instance := valueType{record}
	signature := dialect.DeriveSignature(func() ([]dialect.BuiltinParam, dialect.StaticType) { return params, instance.toStaticType() })
	return valueType{{name: record.name, instance: instance, hasDynamicFields: true, signature: signature, getResult: func() valueType { return instance }}}
}

func (r *Result) newRecordShape(name string) *shape {
	return &shape{name: name, isRecord: true, declarations: getRecordMethods()}
}

var getRecordMethods = sync.OnceValue(func() []dialect.Declaration { return contract.DeclareRecordLike("", "", nil).Members })

// newConvertingParam returns a parameter that also accepts the kinds that validation converts to paramType.
func newConvertingParam(name string, paramType valueType) dialect.BuiltinParam {
	param := dialect.BuiltinParam{Name: name, Type: paramType.toStaticType()}
	for _, s := range paramType {
		switch s.kind {
		case dialect.IntKind:
			param.ExtraKinds = append(param.ExtraKinds, dialect.FloatKind)
		case dialect.ListKind:
			param.ExtraKinds = append(param.ExtraKinds, dialect.SetKind)
		case dialect.OtherKind:
			if param.ExtraKinds = append(param.ExtraKinds, dialect.DictKind); !s.isRecord { // a time or a duration
				param.ExtraKinds = append(param.ExtraKinds, dialect.StringKind)
			}
		default:
		}
	}
	return param
}

// inferStructType returns the type of call, a call of struct.
func (r *Result) inferStructType(call *syntax.CallExpr) valueType {
	arguments, structShape := splitArguments(call), r.newRecordShape("struct")
	structShape.hasDynamicFields = arguments.isOpen
	for _, keyword := range arguments.keywords {
		memberName, memberType := keyword.X.(*syntax.Ident), r.inferType(keyword.Y)
		if memberType.hasOnlyKinds(dialect.NoneKind) {
			memberType = nil
		}
		// A struct does not copy a list, so its elements may change.
		memberType = memberType.mapShapes(func(s *shape) { s.element = nil })
		structShape.symbols = append(structShape.symbols, &symbol{name: memberName.Name, definition: memberName, result: r, typ: memberType})
	}
	return valueType{structShape}
}

// findAnnotation returns the annotation of the parameter name of fn, or of its result, or nil.
func (r *Result) findAnnotation(fn *function, name string) syntax.Expr {
	def, _ := fn.node.(*syntax.DefStmt)
	for _, annotation := range r.File.Annotations[def] {
		if annotation.Name == name {
			return annotation.Type
		}
	}
	return nil
}

func (r *Result) evaluateAnnotation(fn *function, name string) valueType {
	if annotation := r.findAnnotation(fn, name); annotation != nil {
		return r.evaluateType(annotation)
	}
	return nil
}

// inferParamType returns the type of the parameter name of fn.
func (r *Result) inferParamType(fn *function, name *syntax.Ident) valueType {
	index := slices.IndexFunc(fn.params, func(param syntax.Expr) bool { return parser.GetParamName(param) == name })
	if variadic, ok := fn.params[index].(*syntax.UnaryExpr); ok && variadic.Op == syntax.STAR {
		return r.analyzer.getCoreType(dialect.TupleKind)
	} else if ok {
		return r.analyzer.getCoreType(dialect.DictKind)
	}
	if received := r.inferReceivedType(fn); received != nil && index == 0 {
		return received
	}
	if fn.params[index] == name && r.findAnnotation(fn, name.Name) == nil {
		return r.inferPassedType(fn, name)
	}
	annotated := r.evaluateAnnotation(fn, name.Name)
	if optional, ok := fn.params[index].(*syntax.BinaryExpr); ok && parser.IsName(optional.Y, "None") {
		annotated = joinTypes(annotated, r.analyzer.getCoreType(dialect.NoneKind))
	}
	if !fn.isCalledOnlyAs(toolRole) {
		return markUnenforced(annotated)
	}
	return annotated
}

// inferPassedType returns the type of the arguments for the required parameter param, if all calls of fn are
// in this file and pass a string or a builtin object. The result is as uncertain as an annotation.
func (r *Result) inferPassedType(fn *function, param *syntax.Ident) (union valueType) {
	if fn.variable == nil || len(fn.variable.bindings) != 1 || !r.registersExtension || r.File.HasSyntaxError {
		return nil
	}
	isImmutable := func(s *shape) bool {
		return s.kind == dialect.StringKind || s.kind == dialect.OtherKind && s.declarations != nil && s.symbols == nil && !s.isRecord
	}
	for i, use := range fn.variable.uses {
		passed := r.inferType(fn.findArgument(use, param))
		if i > 0 {
			passed = joinTypes(union, passed)
		}
		if union = passed; !union.matchesAll(isImmutable) {
			return nil
		}
	}
	return markUnenforced(union)
}

// findArgument returns the argument for param if use is a call of fn that has one, and otherwise nil.
func (fn *function) findArgument(use nameUse, param *syntax.Ident) syntax.Expr {
	call, isCall := use.parent.(*syntax.CallExpr)
	if !isCall || call.Fn != use.name {
		return nil
	}
	index := slices.IndexFunc(fn.params, func(other syntax.Expr) bool { return parser.GetParamName(other) == param })
	if slices.ContainsFunc(fn.params[:index+1], func(other syntax.Expr) bool { _, isStarred := other.(*syntax.UnaryExpr); return isStarred }) {
		index = -1 // the parameter is keyword-only
	}
	return splitArguments(call).find(index, param.Name)
}

// getFunctionType returns the type of the def statement or the lambda node.
func (r *Result) getFunctionType(node syntax.Node) valueType {
	fn := r.functions[node]
	if fn == nil { // the resolver rejected the enclosing statement
		return nil
	}
	if fn.shape == nil {
		getResult := func() valueType {
			if result := r.evaluateAnnotation(fn, parser.ResultName); !result.hasOnlyKinds(dialect.NoneKind) {
				return markUnenforced(result)
			}
			return nil
		}
		fn.shape = &shape{name: "lambda", kind: dialect.FunctionKind, function: fn, getResult: getResult}
		if def, ok := node.(*syntax.DefStmt); ok {
			fn.shape.name = def.Name.Name
		}
		fn.shape.signature = dialect.DeriveSignature(func() ([]dialect.BuiltinParam, dialect.StaticType) {
			return r.declareParams(fn), r.evaluateAnnotation(fn, parser.ResultName).toStaticType()
		})
	}
	return valueType{fn.shape}
}

func (r *Result) declareParams(fn *function) (params []dialect.BuiltinParam) {
	kind := dialect.Positional
	for _, node := range fn.params {
		name, paramKind := parser.GetParamName(node), kind
		if variadic, ok := node.(*syntax.UnaryExpr); ok && variadic.Op == syntax.STAR {
			paramKind, kind = dialect.VariadicArgs, dialect.KeywordOnly
		} else if ok {
			paramKind = dialect.VariadicKwargs
		}
		if name == nil {
			continue
		}
		param := newConvertingParam(name.Name, r.evaluateAnnotation(fn, name.Name))
		param.Kind = paramKind
		if optional, ok := node.(*syntax.BinaryExpr); ok {
			param.Default = formatDefault(optional.Y)
		}
		params = append(params, param)
	}
	return params
}

// formatDefault returns the source of a default value if it is one token, and otherwise "...".
func formatDefault(value syntax.Expr) string {
	switch x := value.(type) {
	case *syntax.Literal:
		return x.Raw
	case *syntax.Ident:
		return x.Name
	}
	return "..."
}

// getDocstring returns the docstring of def, or "".
func getDocstring(def *syntax.DefStmt) string {
	if first, ok := def.Body[0].(*syntax.ExprStmt); ok {
		if literal, ok := first.X.(*syntax.Literal); ok && literal.Token == syntax.STRING {
			return literal.Value.(string)
		}
	}
	return ""
}
