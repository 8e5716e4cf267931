package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// maxDiagnosticCount limits the diagnostics of one document.
const maxDiagnosticCount = 500

// publishChangedDiagnostics publishes the diagnostics of each document that has changed, or that loads a changed file.
func (s *server) publishChangedDiagnostics(ctx context.Context) {
	for _, doc := range s.workspace.documents {
		_ = s.recoverPanic(func() error { // a panic is logged, and leaves doc.analysisErr set
			s.workspace.updateAnalysis(ctx, doc)
			return nil
		})
		if doc.isPublished {
			continue
		}
		doc.isPublished = true
		params := protocol.PublishDiagnosticsParams{URI: doc.uri, Version: protocol.NewOptional(doc.version), Diagnostics: []protocol.Diagnostic{}}
		for _, diagnostic := range doc.listDiagnostics() {
			params.Diagnostics = append(params.Diagnostics, doc.convertDiagnostic(diagnostic))
		}
		s.sendNotification(protocol.MethodTextDocumentPublishDiagnostics, &params)
	}
}

func (d *document) listDiagnostics() []parser.Diagnostic {
	if d.result == nil {
		err := extension.AsError(d.analysisErr)
		return []parser.Diagnostic{{Rule: err.Code, Message: err.Message, Hint: err.Hint}}
	}
	return d.result.Diagnostics[:min(len(d.result.Diagnostics), maxDiagnosticCount)]
}

func (d *document) convertDiagnostic(diagnostic parser.Diagnostic) protocol.Diagnostic {
	converted := protocol.Diagnostic{
		Severity: protocol.DiagnosticSeverityError, Source: protocol.NewOptional(serverName), Code: protocol.String(diagnostic.Rule),
		Message: protocol.String(strings.TrimSpace(diagnostic.Message + "\n" + diagnostic.Hint)),
	}
	if d.result != nil {
		converted.Range = d.text.convertToClientRange(diagnostic.Range)
	}
	if diagnostic.Warning {
		converted.Severity = protocol.DiagnosticSeverityWarning
	}
	return converted
}
