package lsp

import (
	"context"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/starhost/internal/formatter"
)

func (s *server) listCodeActions(ctx context.Context, doc *document, params *protocol.CodeActionParams) any {
	isRequested := func(kind protocol.CodeActionKind) bool {
		return len(params.Context.Only) == 0 || slices.ContainsFunc(params.Context.Only, func(prefix protocol.CodeActionKind) bool {
			return prefix == protocol.CodeActionKindEmpty || strings.HasPrefix(string(kind)+".", string(prefix)+".")
		})
	}
	actions := []protocol.CodeAction{}
	if isRequested(protocol.CodeActionKindQuickFix) {
		actions = append(actions, doc.listQuickFixes(params.Range)...)
	}
	if isRequested(protocol.CodeActionKindSourceFixAll) {
		if fixed := s.workspace.applySafeFixes(ctx, doc); string(fixed) != doc.text.content {
			actions = append(actions, doc.newCodeAction("Apply all safe fixes", protocol.CodeActionKindSourceFixAll, fixed))
		}
	}
	return actions
}

// listQuickFixes returns the fixes of the diagnostics that touch selection.
func (d *document) listQuickFixes(selection protocol.Range) (actions []protocol.CodeAction) {
	start, end := d.text.convertToParserPosition(selection.Start), d.text.convertToParserPosition(selection.End)
	for _, diagnostic := range d.listDiagnostics() {
		if diagnostic.Fix == nil || diagnostic.Range.End.Compare(start) < 0 || end.Compare(diagnostic.Range.Start) < 0 {
			continue
		}
		// The user's choice is the review that an unsafe fix needs. The parser adapts the edits to the file's line endings.
		reviewed := *diagnostic.Fix
		reviewed.Safe = true
		fixed, _ := parser.ApplySafeFixes([]byte(d.text.content), []parser.Diagnostic{{Fix: &reviewed}})
		action := d.newCodeAction(reviewed.Title, protocol.CodeActionKindQuickFix, fixed)
		action.Diagnostics, action.IsPreferred = []protocol.Diagnostic{d.convertDiagnostic(diagnostic)}, new(diagnostic.Fix.Safe)
		actions = append(actions, action)
	}
	return actions
}

// newCodeAction returns an action that changes the text of d to updated.
func (d *document) newCodeAction(title string, kind protocol.CodeActionKind, updated []byte) protocol.CodeAction {
	return protocol.CodeAction{Title: title, Kind: &kind, Edit: &protocol.WorkspaceEdit{Changes: map[uri.URI][]protocol.TextEdit{d.uri: d.text.computeEdits(updated)}}}
}

// applySafeFixes returns the text of doc after its safe fixes. It omits a pass whose result exceeds the source limit.
func (w *workspace) applySafeFixes(ctx context.Context, doc *document) []byte {
	fixed, _, _ := parser.RepeatSafeFixes([]byte(doc.text.content), func(source []byte) ([]parser.Diagnostic, error) {
		if string(source) == doc.text.content {
			return doc.result.Diagnostics, nil
		}
		result, err := w.analyzeSource(ctx, doc.root, doc.path, source, nil)
		if err != nil {
			return nil, err
		}
		return result.Diagnostics, nil
	})
	return fixed
}

// formatDocument returns null for a document with a syntax error, which its diagnostics already show, and for a result
// that is too large for a host to load.
func (s *server) formatDocument(_ context.Context, doc *document, _ *protocol.DocumentFormattingParams) any {
	formatted, err := formatter.FormatSource(doc.path, []byte(doc.text.content))
	if err != nil || len(formatted) > s.workspace.maxSourceSize {
		return nil
	}
	return doc.text.computeEdits(formatted)
}
