package mcpserver

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

const (
	// wrapKey is the structured content key for a result that is not a JSON object.
	wrapKey = "result"
	// noticeKey is the structured content key that repeats the notice, for clients that show the model only
	// structured content.
	noticeKey = "_notice"
	errorKey  = "starhost/error"
)

// formatNotice returns the warnings and feedback of notes as text for the model, or "" if there are none.
func formatNotice(notes starhost.ResponseMetadata) string {
	var lines []string
	for _, warning := range notes.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return strings.Join(append(lines, notes.Feedback...), "\n")
}

func appendNotice(notes starhost.ResponseMetadata, blocks ...mcp.Content) []mcp.Content {
	if text := formatNotice(notes); text != "" {
		return append(blocks, &mcp.TextContent{Text: text})
	}
	return blocks
}

// errorDetails is the form in which a host error is sent to clients.
type errorDetails struct {
	Code    string          `json:"code"`
	Message string          `json:"message"`
	Hint    string          `json:"hint"`
	Data    json.RawMessage `json:"data"`
	File    string          `json:"file,omitempty"`
	Line    int             `json:"line,omitempty"`
}

func getErrorDetails(err error) errorDetails {
	e := extension.AsError(err)
	return errorDetails{e.Code, e.Message, e.Hint, e.Data, e.File, e.Line}
}

func (f errorDetails) String() string {
	text := f.Code + ": " + f.Message
	if f.Hint != "" {
		text += "\nhint: " + f.Hint
	}
	if len(f.Data) > 0 && string(f.Data) != "null" {
		text += "\ndata: " + string(f.Data)
	}
	if f.File != "" {
		text += fmt.Sprintf("\nat %s:%d", f.File, f.Line)
	}
	return text
}

// isUnknownName reports whether err means that the requested tool, prompt or command does not exist. An error
// with the same code that a script raised is distinguished by its source position.
func isUnknownName(err error) bool {
	if err == nil {
		return false
	}
	details := getErrorDetails(err)
	return details.Code == starhost.CodeUnknownTool && details.File == ""
}

// newErrorResult returns the result of a failed tool call. It has no structured content, because clients would
// validate that against the output schema.
func newErrorResult(err error, notes starhost.ResponseMetadata) *mcp.CallToolResult {
	details := getErrorDetails(err)
	return &mcp.CallToolResult{IsError: true, Meta: mcp.Meta{errorKey: details}, Content: appendNotice(notes, &mcp.TextContent{Text: details.String()})}
}

// newProtocolError converts err to a JSON-RPC error, for requests whose result type cannot represent a failure.
func newProtocolError(err error, notes starhost.ResponseMetadata) *jsonrpc.Error {
	details, code := getErrorDetails(err), int64(jsonrpc.CodeInternalError)
	switch details.Code {
	case starhost.CodeUnknownTool, starhost.CodeInvalidArguments, starhost.CodeNotFound, starhost.CodeBlocked, starhost.CodeDenied:
		code = jsonrpc.CodeInvalidParams
	}
	data, _ := json.Marshal(map[string]errorDetails{errorKey: details}) // details.Data is valid JSON from the host
	return &jsonrpc.Error{Code: code, Message: joinNonEmpty([]string{details.String(), formatNotice(notes)}, "\n"), Data: data}
}

// convertContent converts a content block of the host to the SDK's type.
func convertContent(content starhost.Content) (mcp.Content, error) {
	data, err := base64.StdEncoding.DecodeString(content.Data)
	switch content.Type {
	case "image":
		return &mcp.ImageContent{Data: data, MIMEType: content.MIMEType}, err
	case "audio":
		return &mcp.AudioContent{Data: data, MIMEType: content.MIMEType}, err
	case "resource":
		resource := &mcp.ResourceContents{URI: content.URI, MIMEType: content.MIMEType, Text: content.Text}
		if len(data) > 0 {
			resource.Blob = data
		}
		return &mcp.EmbeddedResource{Resource: resource}, err
	}
	return &mcp.TextContent{Text: content.Text}, nil
}

// newSuccessResult converts the result of a successful tool call.
func (s *Server) newSuccessResult(result *starhost.Result) (mcp.Result, error) {
	var blocks []mcp.Content
	for _, content := range result.Content() {
		block, err := convertContent(content)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	hasContentBlocks := len(blocks) > 0
	for _, link := range result.Links {
		blocks = append(blocks, &mcp.ResourceLink{URI: link.URI, Name: link.Name, Description: link.Description, MIMEType: link.MIMEType})
	}
	blocks = appendNotice(result.ResponseMetadata, blocks...)
	if hasContentBlocks && !isStructured(result.Spec()) { // a tool with an output schema must always return structured content
		return &mcp.CallToolResult{Content: blocks}, nil
	}
	members, err := appendResultMembers(s.buffers.getBuffer(), result, blocks)
	return &encodedResult{members: members}, err
}
