package lsp

import (
	"context"
	"fmt"
	"path/filepath"

	"go.lsp.dev/protocol"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

var completionKinds = [...]protocol.CompletionItemKind{
	analysis.VariableSymbol: protocol.CompletionItemKindVariable, analysis.FunctionSymbol: protocol.CompletionItemKindFunction,
	analysis.TypeSymbol: protocol.CompletionItemKindClass, analysis.ModuleSymbol: protocol.CompletionItemKindModule,
	analysis.FieldSymbol: protocol.CompletionItemKindField, analysis.ParameterSymbol: protocol.CompletionItemKindProperty,
	analysis.KeywordSymbol: protocol.CompletionItemKindKeyword, analysis.StringSymbol: protocol.CompletionItemKindEnumMember,
	analysis.FileSymbol: protocol.CompletionItemKindFile,
}

func (s *server) listCompletions(ctx context.Context, doc *document, params *protocol.CompletionParams) any {
	position := doc.text.convertToParserPosition(params.Position)
	completions := doc.result.ListCompletions(position)
	if completions.AcceptsToolNames {
		completions.AddStrings(analysis.FunctionSymbol, s.workspace.listToolNames(ctx, doc))
	}
	if completions.AcceptsLoadPaths {
		completions.AddStrings(analysis.FileSymbol, s.workspace.listLoadPaths(doc))
	}
	replacedRange := doc.text.convertToClientRange(parser.Range{Start: completions.Start, End: position})
	list := &protocol.CompletionList{Items: make([]protocol.CompletionItem, len(completions.Items))}
	for i, completion := range completions.Items {
		item := &list.Items[i]
		item.Label, item.Kind, item.TextEdit = completion.Name, completionKinds[completion.Kind], &protocol.TextEdit{Range: replacedRange, NewText: completion.Text}
		if item.SortText.Set(fmt.Sprintf("%06d", i)); completion.Kind == analysis.ParameterSymbol {
			item.Label = completion.Name + " =" // a variable can have the same name
			item.FilterText.Set(completion.Name)
		}
		if completion.Usage != "" {
			item.Detail.Set(completion.Usage)
		}
		item.Documentation = formatDocumentation(completion.Doc, s.client.completionFormat)
	}
	return list
}

// listLoadPaths returns the paths by which doc can load the files in its root, other than itself and the tests.
func (w *workspace) listLoadPaths(doc *document) (loadPaths []string) {
	for _, filePath := range w.listRelatedFiles(doc) {
		if relativePath, err := filepath.Rel(filepath.Dir(doc.path), filePath); err == nil && filePath != doc.path && !testkit.IsTestFile(filePath) {
			loadPaths = append(loadPaths, filepath.ToSlash(relativePath))
		}
	}
	return loadPaths
}
