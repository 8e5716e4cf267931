package lsp

import (
	"context"
	"strings"

	"go.lsp.dev/protocol"
)

// formatDocumentation returns the documentation of a completion or a signature, or nil if text is empty.
func formatDocumentation(text string, format protocol.MarkupKind) protocol.InlayHintTooltip {
	switch {
	case text == "":
		return nil
	case format == protocol.MarkupKindMarkdown:
		return &protocol.MarkupContent{Kind: format, Value: text}
	}
	return protocol.String(text)
}

func (s *server) buildHover(_ context.Context, doc *document, params *protocol.HoverParams) any {
	symbol, nameRange := doc.result.FindSymbol(doc.text.convertToParserPosition(params.Position))
	if symbol == nil {
		return nil
	}
	usage := symbol.Usage
	if s.client.hoverFormat == protocol.MarkupKindMarkdown {
		usage = "```python\n" + usage + "\n```"
	}
	return &protocol.Hover{
		Contents: &protocol.MarkupContent{Kind: s.client.hoverFormat, Value: strings.TrimSpace(usage + "\n\n" + symbol.Doc)},
		Range:    new(doc.text.convertToClientRange(nameRange)),
	}
}

func (s *server) buildSignatureHelp(_ context.Context, doc *document, params *protocol.SignatureHelpParams) any {
	call := doc.result.FindCall(doc.text.convertToParserPosition(params.Position))
	if call == nil {
		return nil
	}
	signature := protocol.SignatureInformation{Label: call.Usage, Documentation: formatDocumentation(call.Doc, s.client.signatureFormat)}
	// The offsets in a label are in UTF-16, whatever the encoding of positions.
	measurePrefix := func(length int) uint32 {
		return uint32(measureString(call.Usage[:length], protocol.PositionEncodingKindUTF16))
	}
	end := strings.IndexByte(call.Usage, '(')
	for _, param := range call.Params {
		start := end + strings.Index(call.Usage[end:], param)
		end = start + len(param)
		var label protocol.ParameterInformationLabel = protocol.String(param)
		if s.client.hasParameterOffsets {
			label = protocol.ParameterInformationLabelTuple{measurePrefix(start), measurePrefix(end)}
		}
		signature.Parameters = append(signature.Parameters, protocol.ParameterInformation{Label: label})
	}
	activeIndex := call.ActiveIndex
	if activeIndex < 0 { // clients highlight the first parameter by default, and none for an index out of range
		activeIndex = len(call.Params)
	}
	return &protocol.SignatureHelp{Signatures: []protocol.SignatureInformation{signature}, ActiveParameter: protocol.NewNullable(uint32(activeIndex))}
}
