package lsp

import (
	"encoding/json"
	"errors"

	"go.lsp.dev/protocol"
)

func (s *server) openDocument(data []byte) error {
	params, err := decodeParams[protocol.DidOpenTextDocumentParams](data)
	if err != nil {
		return err
	}
	if params.TextDocument.URI == "" {
		return newMissingURIError()
	}
	doc := s.workspace.addDocument(params.TextDocument.URI)
	doc.version = params.TextDocument.Version
	s.workspace.setText(doc, newIndexedText(params.TextDocument.Text, s.workspace.encoding))
	return nil
}

// changeParams replaces protocol.DidChangeTextDocumentParams, which decodes a change with an invalid range as one of
// the whole document.
type changeParams struct {
	TextDocument   struct{ Version int32 }
	ContentChanges []struct {
		Range *struct{ Start, End *protocol.Position }
		Text  *string
	}
}

func (s *server) changeDocument(data []byte) error {
	doc, err := s.findDocument(data)
	if doc == nil {
		return err
	}
	var params changeParams
	text, err := doc.text, json.Unmarshal(data, &params)
	for _, change := range params.ContentChanges {
		switch {
		case err != nil:
		case change.Text == nil || change.Range != nil && (change.Range.Start == nil || change.Range.End == nil):
			err = errors.New("invalid params: a content change lacks text, range.start or range.end")
		case change.Range == nil:
			text = newIndexedText(*change.Text, s.workspace.encoding)
		case text != nil:
			text = text.replaceRange(protocol.Range{Start: *change.Range.Start, End: *change.Range.End}, *change.Text)
		}
	}
	if doc.version = params.TextDocument.Version; err != nil {
		text = nil
	}
	s.workspace.setText(doc, text)
	return err
}

func (s *server) closeDocument(data []byte) error {
	doc, err := s.findDocument(data)
	if doc != nil {
		delete(s.workspace.documents, doc.uri)
		s.sendNotification(protocol.MethodTextDocumentPublishDiagnostics, &protocol.PublishDiagnosticsParams{URI: doc.uri, Diagnostics: []protocol.Diagnostic{}})
	}
	return err
}
