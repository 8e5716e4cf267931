package analysis

import (
	"reflect"
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A valueType is a union: a value has one of its shapes. It is nil if the type is unknown.
type valueType []*shape

// maxUnionSize is the number of shapes above which a union counts as unknown.
const maxUnionSize = 8

// A shape is what the analyzer knows about a set of values: a type, or a single module, function or record type.
// It is immutable once it is part of a valueType.
type shape struct {
	name string // such as "str", "vis.fs" or "Task"
	kind dialect.ValueKind

	// The members come from one of these three fields.
	declarations []dialect.Declaration
	module       *contract.Module
	symbols      []*symbol
	// hasDynamicFields is true if there may be other members.
	hasDynamicFields bool
	isRecord         bool

	element valueType // of a list, or the value type of a dict
	// keys lists all keys of a dict, if keysOrigin is set. That describes their source for messages.
	keys       []string
	keysOrigin string
	choices    []string // of a Literal
	ops        []string // of a hook's call, if they are known

	// signature is set if the value is callable and its parameters are known.
	signature *dialect.BuiltinSignature
	getResult func() valueType
	function  *function // if the script defines the callable
	// instance is set if the value is a type. It is the type of the values that an annotation with it describes.
	instance valueType

	// mayHaveDefault marks an annotation with a Field that may have a default.
	mayHaveDefault bool
	// isUnenforced marks a type from an annotation that no caller checks, so a value may differ from it.
	isUnenforced bool
}

// A symbol is a variable, a predeclared name or a member.
type symbol struct {
	name, doc string
	// definition is the identifier that defines the symbol in the file of result. Both are nil for a builtin.
	definition *syntax.Ident
	result     *Result
	typ        valueType
}

// mapShapes returns t with a modified copy of each shape.
func (t valueType) mapShapes(modify func(*shape)) (mapped valueType) {
	for _, s := range t {
		s = new(*s)
		modify(s)
		mapped = append(mapped, s)
	}
	return mapped
}

// getOnlyShape returns the shape of t if it has exactly one, and otherwise an empty shape.
func (t valueType) getOnlyShape() *shape {
	if len(t) != 1 {
		return &unknownShape
	}
	return t[0]
}

var unknownShape = shape{hasDynamicFields: true}

// matchesAll reports whether t is known, and each of its shapes satisfies predicate.
func (t valueType) matchesAll(predicate func(*shape) bool) bool {
	return t != nil && !slices.ContainsFunc(t, func(s *shape) bool { return !predicate(s) })
}

// hasOnlyKinds reports whether every value of t is certain to have one of kinds.
func (t valueType) hasOnlyKinds(kinds ...dialect.ValueKind) bool {
	return t.matchesAll(func(s *shape) bool { return !s.isUnenforced && slices.Contains(kinds, s.kind) })
}

// joinTypes returns the union of a and b.
func joinTypes(a, b valueType) valueType {
	if a == nil || b == nil {
		return nil
	}
	union := slices.Clip(a)
	for _, s := range b {
		if !slices.Contains(union, s) {
			union = append(union, s)
		}
	}
	if len(union) > maxUnionSize {
		return nil
	}
	return union
}

// toStaticType returns t as the type of a parameter.
func (t valueType) toStaticType() (union dialect.StaticType) {
	for _, s := range t {
		alternative := dialect.TypeAlternative{Name: s.name, Element: s.element.toStaticType(), Choices: s.choices}
		if s.choices != nil {
			alternative.Name = "Literal"
		} else if s.kind == dialect.FunctionKind {
			alternative.Name = string(s.kind)
		}
		if !slices.ContainsFunc(union, func(other dialect.TypeAlternative) bool { return reflect.DeepEqual(other, alternative) }) {
			union = append(union, alternative)
		}
	}
	return union
}

func (t valueType) String() string { return t.toStaticType().String() }

// findDeclaredType returns the core or builtin type called name, or nil.
func (a *Analyzer) findDeclaredType(name string) *shape {
	s, ok := a.declaredTypes[name]
	if ok {
		return s
	}
	hasName := func(declaration dialect.TypeDeclaration) bool { return declaration.Name == name }
	declarations, kind := dialect.ListCoreTypes(), dialect.ValueKind(name)
	if !slices.ContainsFunc(declarations, hasName) && a.env.ListTypes != nil {
		declarations, kind = a.env.ListTypes(), dialect.OtherKind
	}
	if i := slices.IndexFunc(declarations, hasName); i >= 0 {
		s = &shape{name: name, kind: kind, declarations: declarations[i].Members, hasDynamicFields: declarations[i].HasDynamicFields}
	}
	a.declaredTypes[name] = s
	return s
}

// getCoreType returns the type of the values of kind.
func (a *Analyzer) getCoreType(kind dialect.ValueKind) valueType {
	if a.coreTypes[kind] == nil {
		a.coreTypes[kind] = valueType{a.findDeclaredType(string(kind))}
	}
	return a.coreTypes[kind]
}

// newContainerType returns the type of kind whose elements have the type element.
func (a *Analyzer) newContainerType(kind dialect.ValueKind, element valueType) valueType {
	if element == nil {
		return a.getCoreType(kind)
	}
	return a.getCoreType(kind).mapShapes(func(s *shape) { s.element = element })
}

// convertStaticType converts a type from a signature. receiverElement replaces the type T.
func (a *Analyzer) convertStaticType(static dialect.StaticType, receiverElement valueType) (union valueType) {
	for i, alternative := range static {
		var converted valueType
		switch declared := a.findDeclaredType(alternative.Name); {
		case alternative.Name == "T":
			converted = receiverElement
		case alternative.Name == "Literal":
			converted = a.getCoreType(dialect.StringKind)
		case declared != nil && alternative.Element != nil:
			converted = a.newContainerType(declared.kind, a.convertStaticType(alternative.Element, receiverElement))
		case declared != nil:
			converted = valueType{declared}
		}
		if i > 0 {
			converted = joinTypes(union, converted)
		}
		union = converted
	}
	return union
}

// newBuiltinFunction returns the type of a builtin with signature.
func (a *Analyzer) newBuiltinFunction(name string, signature *dialect.BuiltinSignature, receiverElement valueType) valueType {
	return valueType{{
		name: name, kind: dialect.FunctionKind, signature: signature, hasDynamicFields: true,
		getResult: sync.OnceValue(func() valueType { return a.convertStaticType(signature.GetResult(), receiverElement) }),
	}}
}

// convertMember returns the symbol for a predeclared name or a member of a module. fullName names it in messages.
func (a *Analyzer) convertMember(fullName string, member contract.Member) *symbol {
	converted := &symbol{name: member.Name, doc: member.Doc, typ: a.convertStaticType(member.Type, nil)}
	if member.Signature != nil {
		converted.typ = a.newBuiltinFunction(fullName, member.Signature, nil)
	}
	switch value := member.Value.(type) {
	case nil:
	case *contract.Module:
		converted.typ = valueType{{name: value.Name, module: value}}
	case *contract.Type:
		if converted.typ == nil {
			converted.typ = valueType{{name: fullName, hasDynamicFields: true}}
		}
		typeShape := converted.typ[0]
		typeShape.kind, typeShape.instance, typeShape.hasDynamicFields = dialect.OtherKind, a.convertStaticType(value.GetStaticType(), nil), false
	default:
		// None often stands for an absent value that the code tests for.
		if kind := dialect.GetValueKind(value); kind != dialect.OtherKind && kind != dialect.FunctionKind && (kind != dialect.NoneKind || fullName == "None") {
			converted.typ = a.getCoreType(kind)
		}
	}
	return converted
}

// findPredeclared returns the symbol of a name that scripts can use without defining it, or nil.
func (a *Analyzer) findPredeclared(name string) *symbol {
	found, ok := a.predeclared[name]
	if ok {
		return found
	}
	member, ok := a.env.LookUpName(name)
	if !ok {
		member, ok = DescribeCoreName(name, starlark.Universe[name]), starlark.Universe.Has(name)
	}
	if ok {
		found = a.convertMember(name, member)
	}
	a.predeclared[name] = found
	return found
}

// DescribeCoreName returns the member for value, which is the dialect's own definition of name.
func DescribeCoreName(name string, value starlark.Value) contract.Member {
	member := contract.Member{Name: name, Value: value}
	functions := dialect.ListCoreFunctions()
	if i := slices.IndexFunc(functions, func(declaration dialect.Declaration) bool { return declaration.Name == name }); i >= 0 {
		member.Signature, member.Doc = functions[i].Signature, functions[i].Doc
	}
	return member
}

type memberKey struct {
	owner *shape
	name  string
}

// findMember returns the member of s called name, or nil. The caller must not modify it.
func (a *Analyzer) findMember(s *shape, name string) *symbol {
	member, ok := a.members[memberKey{s, name}]
	if !ok {
		member = a.buildMember(s, name)
		a.members[memberKey{s, name}] = member
	}
	return member
}

func (a *Analyzer) buildMember(s *shape, name string) *symbol {
	if i := slices.IndexFunc(s.symbols, func(member *symbol) bool { return member.name == name }); i >= 0 {
		return s.symbols[i]
	}
	if s.module != nil {
		if i := slices.IndexFunc(s.module.Members, func(member contract.Member) bool { return member.Name == name }); i >= 0 {
			return a.convertMember(s.name+"."+name, s.module.Members[i])
		}
	}
	for i := range s.declarations {
		declaration := &s.declarations[i]
		if declaration.Name != name {
			continue
		}
		if declaration.Signature != nil {
			return &symbol{name: name, doc: declaration.Doc, typ: a.newBuiltinFunction(s.name+"."+name, declaration.Signature, s.element)}
		}
		return &symbol{name: name, doc: declaration.Doc, typ: a.convertStaticType(declaration.Type, nil)}
	}
	return nil
}

// listMemberNames returns the names of the known members of all shapes of t. It may repeat a name.
func (t valueType) listMemberNames() (names []string) {
	for _, s := range t {
		for _, member := range s.symbols {
			names = append(names, member.name)
		}
		if s.module != nil {
			names = append(names, s.module.AttrNames()...)
		}
		for _, declaration := range s.declarations {
			names = append(names, declaration.Name)
		}
	}
	return names
}
