package lsp

import (
	"context"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
)

func (s *server) handleRequest(ctx context.Context, method string, params []byte) (any, error) {
	switch {
	case s.isShutDown:
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "got %s after shutdown, expected exit", method)
	case method == protocol.MethodInitialize && s.isInitialized:
		return nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the server is already initialized")
	case method != protocol.MethodInitialize && !s.isInitialized:
		return nil, jsonrpc2.Errorf(jsonrpc2.ServerNotInitialized, "got %s, expected initialize", method)
	}
	switch method {
	case protocol.MethodInitialize:
		return s.initializeSession(params)
	case protocol.MethodShutdown:
		s.isShutDown = true
		return nil, nil
	case protocol.MethodTextDocumentCompletion:
		return callDocumentHandler(ctx, s, s.listCompletions, params)
	case protocol.MethodTextDocumentHover:
		return callDocumentHandler(ctx, s, s.buildHover, params)
	case protocol.MethodTextDocumentSignatureHelp:
		return callDocumentHandler(ctx, s, s.buildSignatureHelp, params)
	case protocol.MethodTextDocumentDefinition:
		return callDocumentHandler(ctx, s, s.findDefinition, params)
	case protocol.MethodTextDocumentReferences:
		return callDocumentHandler(ctx, s, s.findReferences, params)
	case protocol.MethodTextDocumentDocumentSymbol:
		return callDocumentHandler(ctx, s, s.listDocumentSymbols, params)
	case protocol.MethodTextDocumentCodeAction:
		return callDocumentHandler(ctx, s, s.listCodeActions, params)
	case protocol.MethodTextDocumentFormatting:
		return callDocumentHandler(ctx, s, s.formatDocument, params)
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "unknown method %q", method)
}

// handleNotification ignores an unknown method. The notifications about saved files need no handler, because the
// server checks the loaded files after every message.
func (s *server) handleNotification(method string, params []byte) error {
	switch {
	case method == protocol.MethodExit:
		s.hasExited = true
	case !s.isInitialized || s.isShutDown:
	case method == protocol.MethodTextDocumentDidOpen:
		return s.openDocument(params)
	case method == protocol.MethodTextDocumentDidChange:
		return s.changeDocument(params)
	case method == protocol.MethodTextDocumentDidClose:
		return s.closeDocument(params)
	}
	return nil
}

func decodeParams[Params any](data []byte) (*Params, error) {
	params := new(Params)
	if err := protocol.Unmarshal(data, params); err != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidParams, "invalid params: %v", err)
	}
	return params, nil
}

// findDocument returns the document that params name in their textDocument field, or nil if it is not open.
func (s *server) findDocument(params []byte) (*document, error) {
	target, err := decodeParams[protocol.DidCloseTextDocumentParams](params) // it has no other field
	if err != nil {
		return nil, err
	}
	if target.TextDocument.URI == "" {
		return nil, newMissingURIError()
	}
	return s.workspace.documents[target.TextDocument.URI], nil
}

func newMissingURIError() error {
	return jsonrpc2.NewError(jsonrpc2.InvalidParams, "invalid params: textDocument.uri is missing")
}

// callDocumentHandler calls handle with the analyzed document that data names. The result is null if that document is
// not open or cannot be analyzed.
func callDocumentHandler[Params any](ctx context.Context, s *server, handle func(context.Context, *document, *Params) any, data []byte) (any, error) {
	params, err := decodeParams[Params](data)
	if err != nil {
		return nil, err
	}
	doc, err := s.findDocument(data)
	if doc == nil {
		return nil, err
	}
	if s.workspace.updateAnalysis(ctx, doc); doc.result == nil {
		return nil, nil
	}
	return handle(ctx, doc, params), nil
}
