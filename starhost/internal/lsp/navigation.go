package lsp

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/fsutil"
)

func (s *server) findDefinition(_ context.Context, doc *document, params *protocol.DefinitionParams) any {
	symbol, _ := doc.result.FindSymbol(doc.text.convertToParserPosition(params.Position))
	if symbol == nil {
		return nil
	}
	return s.workspace.convertToLocations(doc, symbol.Definition.Path, []parser.Range{symbol.Definition.Range})
}

func (s *server) findReferences(ctx context.Context, doc *document, params *protocol.ReferenceParams) any {
	symbol, _ := doc.result.FindSymbol(doc.text.convertToParserPosition(params.Position))
	if symbol == nil || symbol.Definition.Path == "" {
		return nil
	}
	locations := []protocol.Location{}
	for _, filePath := range s.workspace.listRelatedFiles(doc) {
		ranges := s.workspace.findReferencesInFile(ctx, doc, filePath, symbol)
		if !params.Context.IncludeDeclaration && filePath == symbol.Definition.Path {
			ranges = slices.DeleteFunc(ranges, func(reference parser.Range) bool { return reference == symbol.Definition.Range })
		}
		locations = append(locations, s.workspace.convertToLocations(doc, filePath, ranges)...)
	}
	return locations
}

// findReferencesInFile returns the references to symbol, which is from the analysis of doc, in the file at filePath.
// A file that cannot be read has none.
func (w *workspace) findReferencesInFile(ctx context.Context, doc *document, filePath string, symbol *analysis.SymbolInfo) []parser.Range {
	if filePath == doc.path {
		return doc.result.FindReferences(symbol)
	}
	source, err := w.readFile(filePath)
	if err != nil || !bytes.Contains(source, []byte(symbol.Name)) {
		return nil
	}
	result, err := w.analyzeSource(ctx, doc.root, filePath, source, nil)
	if err != nil {
		return nil
	}
	return result.FindReferences(symbol)
}

// convertToLocations converts ranges in the file that the analysis of doc calls filePath. The result is empty for a
// file that the client cannot open, such as a library of the embedder.
func (w *workspace) convertToLocations(doc *document, filePath string, ranges []parser.Range) []protocol.Location {
	locations, target := []protocol.Location{}, doc
	if len(ranges) == 0 || filePath != doc.path && !filepath.IsAbs(filePath) {
		return locations
	}
	if filePath != doc.path {
		target = w.findOpenFile(filePath)
	}
	if target == nil {
		source, err := w.readFile(filePath)
		if err != nil {
			return locations
		}
		// An editor removes the byte order mark when it opens the file.
		target = &document{uri: uri.File(filePath), text: newIndexedText(string(fsutil.TrimBOM(source)), w.encoding)}
	}
	for _, textRange := range ranges {
		locations = append(locations, protocol.Location{URI: target.uri, Range: target.text.convertToClientRange(textRange)})
	}
	return locations
}
