package analysis

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// A SymbolKind classifies a [SymbolInfo].
type SymbolKind uint8

// The values of [SymbolKind].
const (
	VariableSymbol SymbolKind = iota
	FunctionSymbol
	TypeSymbol
	ModuleSymbol
	FieldSymbol
	ParameterSymbol
	KeywordSymbol
	// StringSymbol is a value that a string literal can have, such as a choice of a Literal.
	StringSymbol
	FileSymbol
)

// A Location is a range of the file that diagnostics show as Path.
type Location struct {
	Path  string
	Range parser.Range
}

// A SymbolInfo describes a name to the user of an editor.
type SymbolInfo struct {
	// Name is the name at the definition, which a load statement can bind to another.
	Name string
	Kind SymbolKind
	// Usage is one line with the name and its signature or type, and Doc is Markdown.
	Usage, Doc string
	// Definition is zero for a builtin.
	Definition Location
}

// FindSymbol describes the name or the path of a load statement at position, and returns its range. The result is nil
// if there is none, or if nothing is known about it.
func (r *Result) FindSymbol(position parser.Position) (*SymbolInfo, parser.Range) {
	path := r.findLeafPath(position)
	if path == nil {
		return nil, parser.Range{}
	}
	return r.describeLeaf(path), parser.GetRange(path.getAncestor(0))
}

// FindReferences returns the sorted ranges of the names in this file that refer to target, including its definition.
// target can come from another result whose files have the same paths and content. A builtin has no references.
func (r *Result) FindReferences(target *SymbolInfo) (ranges []parser.Range) {
	if target.Definition.Path == "" {
		return nil
	}
	r.walkPaths(func(path nodePath) {
		leaf := path.getAncestor(0)
		id, isName := leaf.(*syntax.Ident)
		_, isInLoad := path.getAncestor(1).(*syntax.LoadStmt)
		if !isInLoad && (!isName || id.Name != target.Name && !isLoadedVariable(r.getVariable(id))) {
			return
		}
		if info := r.describeLeaf(path); info != nil && info.Definition == target.Definition {
			ranges = append(ranges, parser.GetRange(leaf))
		}
	})
	slices.SortFunc(ranges, func(a, b parser.Range) int { return a.Start.Compare(b.Start) })
	return slices.Compact(ranges)
}

func isLoadedVariable(v *variable) bool {
	if v == nil || len(v.bindings) == 0 {
		return false
	}
	_, ok := v.bindings[0].source.(*syntax.LoadStmt)
	return ok
}

func locateIdentifier(id *syntax.Ident) Location {
	return Location{id.NamePos.Filename(), parser.GetRange(id)}
}

// describeLeaf describes the identifier or the literal at the end of path, or returns nil.
func (r *Result) describeLeaf(path nodePath) *SymbolInfo {
	id, isName := path.getAncestor(0).(*syntax.Ident)
	switch parent := path.getAncestor(1).(type) {
	case *syntax.LoadStmt:
		if index := slices.Index(parent.From, id); index >= 0 {
			return r.describeExpression(parent.To[index])
		}
		if loaded := r.loadedResults[parent]; loaded != nil && !isName {
			start := parser.Position{Line: 1, Column: 1}
			return &SymbolInfo{Kind: FileSymbol, Usage: loaded.Name, Definition: Location{loaded.File.Tree.Path, parser.Range{Start: start, End: start}}}
		}
	case *syntax.DotExpr:
		if parent.Name == id {
			return r.describeExpression(parent)
		}
	case *syntax.BinaryExpr:
		if call, ok := path.getAncestor(2).(*syntax.CallExpr); ok && parent.Op == syntax.EQ && isName && parent.X == id {
			return r.describeKeyword(call, id.Name)
		}
	}
	if !isName {
		return nil
	}
	return r.describeExpression(id)
}

// describeExpression describes expr if it is a name or a member, and otherwise returns nil.
func (r *Result) describeExpression(expr syntax.Expr) *SymbolInfo {
	switch x := expr.(type) {
	case *syntax.DotExpr:
		return r.analyzer.describeMember(r.inferType(x.X), x.Name.Name)
	case *syntax.Ident:
		if v := r.getVariable(x); v != nil {
			return r.describeVariable(v)
		}
		return r.analyzer.describePredeclared(x.Name)
	}
	return nil
}

// describeVariable describes v or, if a load statement binds it, the global that it refers to.
func (r *Result) describeVariable(v *variable) *SymbolInfo {
	if isLoadedVariable(v) {
		if loaded, global := r.findLoadedVariable(v.bindings[0].source.(*syntax.LoadStmt), v.bindings[0].name); global != nil {
			r, v = loaded, global
		}
	}
	info := describeValue(v.first.Name, r.inferVariableType(v), v.first)
	if call, ok := r.findConstant(v.first).(*syntax.CallExpr); ok && r.getPredeclaredName(call.Fn) == "record" {
		doc, _ := r.findConstantString(splitArguments(call).find(1, ""))
		info.Doc = dialect.DedentDocstring(doc)
	}
	return info
}

// describeValue describes a name of the type t that a script defines at definition.
func describeValue(name string, t valueType, definition *syntax.Ident) *SymbolInfo {
	info := &SymbolInfo{Name: name, Kind: classifyValue(t, VariableSymbol), Usage: name, Definition: locateIdentifier(definition)}
	switch s := t.getOnlyShape(); {
	case s.signature != nil:
		if info.Usage += s.signature.String(); s.function != nil {
			if def, ok := s.function.node.(*syntax.DefStmt); ok {
				info.Doc = dialect.DedentDocstring(getDocstring(def))
			}
		}
	case s.instance != nil:
		info.Usage += " = " + s.instance.String()
	case t != nil:
		info.Usage += ": " + t.String()
	}
	return info
}

// classifyValue returns the kind of a name of the type t. It is dataKind unless the value is a type, a function or a module.
func classifyValue(t valueType, dataKind SymbolKind) SymbolKind {
	switch s := t.getOnlyShape(); {
	case s.instance != nil:
		return TypeSymbol
	case s.signature != nil:
		return FunctionSymbol
	case s.module != nil:
		return ModuleSymbol
	}
	return dataKind
}

func (a *Analyzer) describePredeclared(name string) *SymbolInfo {
	predeclared := a.findPredeclared(name)
	if predeclared == nil {
		return nil
	}
	member, ok := a.env.LookUpName(name)
	if !ok {
		member = DescribeCoreName(name, starlark.Universe[name])
	}
	return &SymbolInfo{Name: name, Kind: classifyValue(predeclared.typ, VariableSymbol), Usage: member.FormatUsage(), Doc: predeclared.doc}
}

// describeMember describes the member name of the first shape of receiver that has it, or returns nil.
func (a *Analyzer) describeMember(receiver valueType, name string) *SymbolInfo {
	for _, s := range receiver {
		member := a.findMember(s, name)
		if member == nil {
			continue
		}
		info := &SymbolInfo{Name: name, Usage: formatBuiltinUsage(s, name), Doc: member.doc}
		if member.definition != nil {
			info = describeValue(name, member.typ, member.definition)
			info.Usage = s.name + "." + info.Usage
		}
		info.Kind = classifyValue(member.typ, FieldSymbol)
		return info
	}
	return nil
}

// formatBuiltinUsage returns the usage line of the member name of a module or a declared type.
func formatBuiltinUsage(owner *shape, name string) string {
	fullName := owner.name + "." + name
	if owner.module != nil {
		if i := slices.IndexFunc(owner.module.Members, func(member contract.Member) bool { return member.Name == name }); i >= 0 {
			member := owner.module.Members[i]
			member.Name = fullName
			return member.FormatUsage()
		}
	}
	if i := slices.IndexFunc(owner.declarations, func(declaration dialect.Declaration) bool { return declaration.Name == name }); i >= 0 {
		return owner.name + "." + owner.declarations[i].FormatUsage()
	}
	return fullName
}

// describeKeyword describes the field or the parameter that the keyword argument name of call defines or sets, or returns nil.
func (r *Result) describeKeyword(call *syntax.CallExpr, name string) *SymbolInfo {
	callee := r.inferType(call.Fn).getOnlyShape()
	switch builtinName := r.getPredeclaredName(call.Fn); {
	case builtinName == "record" || builtinName == "struct":
		created := r.inferType(call)
		if instance := created.getOnlyShape().instance; instance != nil {
			created = instance
		}
		return r.analyzer.describeMember(created, name)
	case callee.instance.getOnlyShape().isRecord:
		return r.analyzer.describeMember(callee.instance, name)
	case callee.signature == nil:
		return nil
	}
	params := callee.signature.GetParams()
	index := slices.IndexFunc(params, func(param dialect.BuiltinParam) bool { return param.Name == name })
	if index < 0 {
		return nil
	}
	info := &SymbolInfo{Name: name, Kind: ParameterSymbol, Usage: params[index].String()}
	for _, param := range cmp.Or(callee.function, &function{}).params {
		if id := parser.GetParamName(param); id != nil && id.Name == name {
			info.Definition = locateIdentifier(id)
		}
	}
	return info
}
