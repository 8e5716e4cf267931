package lsp

import (
	"context"

	"go.lsp.dev/protocol"

	"github.com/starhost-dev/starhost/builtins/analysis"
)

func (s *server) listDocumentSymbols(_ context.Context, doc *document, _ *protocol.DocumentSymbolParams) any {
	symbols := convertOutline(doc.text, doc.result.ListOutline())
	if s.client.hasSymbolHierarchy {
		return symbols
	}
	return appendFlatSymbols([]protocol.SymbolInformation{}, doc, symbols, nil)
}

func convertOutline(text *indexedText, entries []analysis.OutlineEntry) []protocol.DocumentSymbol {
	symbols := make([]protocol.DocumentSymbol, len(entries))
	for i, entry := range entries {
		symbols[i] = protocol.DocumentSymbol{
			Name: entry.Name, Detail: new(entry.Usage), Kind: convertSymbolKind(entry.Kind), Children: convertOutline(text, entry.Children),
			Range: text.convertToClientRange(entry.Range), SelectionRange: text.convertToClientRange(entry.Definition.Range),
		}
	}
	return symbols
}

func convertSymbolKind(kind analysis.SymbolKind) protocol.SymbolKind {
	switch kind {
	case analysis.FunctionSymbol:
		return protocol.SymbolKindFunction
	case analysis.TypeSymbol:
		return protocol.SymbolKindClass
	case analysis.FieldSymbol:
		return protocol.SymbolKindField
	default:
		return protocol.SymbolKindVariable
	}
}

func appendFlatSymbols(flat []protocol.SymbolInformation, doc *document, symbols []protocol.DocumentSymbol, containerName *string) []protocol.SymbolInformation {
	for _, symbol := range symbols {
		flat = append(flat, protocol.SymbolInformation{
			Name: symbol.Name, Kind: symbol.Kind, ContainerName: containerName, Location: protocol.Location{URI: doc.uri, Range: symbol.Range},
		})
		flat = appendFlatSymbols(flat, doc, symbol.Children, &symbol.Name)
	}
	return flat
}
