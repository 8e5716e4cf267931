package lsp

import (
	"cmp"
	"slices"

	"go.lsp.dev/protocol"
)

const serverName = "starhost"

// clientCapabilities holds the optional parts of the protocol that the client supports.
type clientCapabilities struct {
	hoverFormat, completionFormat, signatureFormat protocol.MarkupKind
	hasParameterOffsets, hasSymbolHierarchy        bool
}

func (s *server) initializeSession(data []byte) (any, error) {
	params, err := decodeParams[protocol.InitializeParams](data)
	if err != nil {
		return nil, err
	}
	s.isInitialized, s.client = true, convertCapabilities(getOrZero(params.Capabilities.TextDocument))
	s.workspace.encoding = selectSupported(getOrZero(params.Capabilities.General).PositionEncodings,
		protocol.PositionEncodingKindUTF16, protocol.PositionEncodingKindUTF8, protocol.PositionEncodingKindUTF32)
	const isProvided = protocol.Boolean(true)
	return &protocol.InitializeResult{
		ServerInfo: protocol.ServerInfo{Name: serverName, Version: protocol.NewOptional(s.config.Version)},
		Capabilities: protocol.ServerCapabilities{
			PositionEncoding:      s.workspace.encoding,
			TextDocumentSync:      &protocol.TextDocumentSyncOptions{OpenClose: new(true), Change: new(protocol.TextDocumentSyncKindIncremental)},
			CompletionProvider:    &protocol.CompletionOptions{TriggerCharacters: []string{".", `"`, "'"}},
			SignatureHelpProvider: &protocol.SignatureHelpOptions{TriggerCharacters: []string{"(", ","}},
			CodeActionProvider:    &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{protocol.CodeActionKindQuickFix, protocol.CodeActionKindSourceFixAll}},
			HoverProvider:         isProvided, DefinitionProvider: isProvided, ReferencesProvider: isProvided,
			DocumentSymbolProvider: isProvided, DocumentFormattingProvider: isProvided,
		},
	}, nil
}

func convertCapabilities(capabilities protocol.TextDocumentClientCapabilities) clientCapabilities {
	selectFormat := func(formats []protocol.MarkupKind) protocol.MarkupKind {
		return selectSupported(formats, protocol.MarkupKindPlainText, protocol.MarkupKindMarkdown)
	}
	signature := getOrZero(getOrZero(capabilities.SignatureHelp).SignatureInformation)
	return clientCapabilities{
		hoverFormat:         selectFormat(getOrZero(capabilities.Hover).ContentFormat),
		completionFormat:    selectFormat(getOrZero(getOrZero(capabilities.Completion).CompletionItem).DocumentationFormat),
		signatureFormat:     selectFormat(signature.DocumentationFormat),
		hasParameterOffsets: getOrZero(getOrZero(signature.ParameterInformation).LabelOffsetSupport),
		hasSymbolHierarchy:  getOrZero(getOrZero(capabilities.DocumentSymbol).HierarchicalDocumentSymbolSupport),
	}
}

// selectSupported returns the first of the client's preferences that is in supported, or else supported[0].
func selectSupported[Value comparable](preferences []Value, supported ...Value) Value {
	if i := slices.IndexFunc(preferences, func(value Value) bool { return slices.Contains(supported, value) }); i >= 0 {
		return preferences[i]
	}
	return supported[0]
}

func getOrZero[Value any](pointer *Value) Value { return *cmp.Or(pointer, new(Value)) }
