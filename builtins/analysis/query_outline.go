package analysis

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

// An OutlineEntry is one definition in a file.
type OutlineEntry struct {
	SymbolInfo
	// Range is that of the whole definition. It contains the range of the name.
	Range parser.Range
	// Children holds the nested functions of a function, or the fields of a record type.
	Children []OutlineEntry
}

// ListOutline returns the functions and the variables that the top level defines, in the order of their definitions.
func (r *Result) ListOutline() []OutlineEntry {
	return r.listOutlineEntries(slices.DeleteFunc(r.listTopLevelVariables(), func(v *variable) bool { return !v.isTopLevel }))
}

func (r *Result) listOutlineEntries(variables []*variable) (entries []OutlineEntry) {
	for _, v := range variables {
		if !parser.IsIdentifier(v.first.Name) {
			continue
		}
		switch source := v.bindings[0].source.(type) {
		case *syntax.DefStmt:
			entry := newOutlineEntry(r.describeVariable(v), source)
			entry.Kind, entry.Children = FunctionSymbol, r.listOutlineEntries(r.functions[source].locals)
			entries = append(entries, entry)
		case *syntax.AssignStmt:
			if v.isTopLevel {
				entry := newOutlineEntry(r.describeVariable(v), source)
				entry.Children = r.listRecordFields(source.RHS)
				entries = append(entries, entry)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b OutlineEntry) int { return a.Definition.Range.Start.Compare(b.Definition.Range.Start) })
	return entries
}

// listRecordFields returns the fields that value declares, if it is a call of record.
func (r *Result) listRecordFields(value syntax.Expr) (entries []OutlineEntry) {
	call, ok := value.(*syntax.CallExpr)
	if !ok || r.getPredeclaredName(call.Fn) != "record" {
		return nil
	}
	for _, keyword := range splitArguments(call).keywords {
		if field := r.describeKeyword(call, keyword.X.(*syntax.Ident).Name); field != nil {
			entries = append(entries, newOutlineEntry(field, keyword))
		}
	}
	return entries
}

// newOutlineEntry returns the entry for info, which node defines. After a syntax error, the name can be outside node.
func newOutlineEntry(info *SymbolInfo, node syntax.Node) OutlineEntry {
	nodeRange, nameRange := parser.GetRange(node), info.Definition.Range
	bounds := []parser.Position{nodeRange.Start, nodeRange.End, nameRange.Start, nameRange.End}
	return OutlineEntry{SymbolInfo: *info, Range: parser.Range{Start: slices.MinFunc(bounds, parser.Position.Compare), End: slices.MaxFunc(bounds, parser.Position.Compare)}}
}
