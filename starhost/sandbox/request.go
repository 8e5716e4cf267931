package sandbox

import (
	"encoding/json"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// handleRequest returns the reply to a request from the child. These requests are the evaluated code's only
// access to the host.
func (e *evaluation) handleRequest(request message) message {
	value, err := e.evaluateRequest(request)
	if err != nil {
		return newErrorReply(extension.AsError(err))
	}
	return message{kindValueReply, []string{string(appendValue(nil, value))}}
}

func newErrorReply(failure *starhost.Error) message {
	encoded, _ := json.Marshal(failure) // failure.Data is valid JSON
	return message{kindErrorReply, []string{string(encoded)}}
}

func (e *evaluation) evaluateRequest(request message) (starlark.Value, error) {
	name := request.getField(0)
	if e.ctx.Err() != nil {
		return nil, getContextError(e.ctx)
	}
	if len(name) > maxNameLength {
		return nil, errProtocol
	}
	switch request.kind {
	case kindCall:
		return e.callTool(name, request.getField(1), request.getField(2))
	case kindExists:
		return starlark.Bool(e.hasToolOrNamespace(name)), nil
	case kindSession:
		modelContext := hostapi.Get(e.host).BuildContextWithoutPrompt(e.ctx)
		e.mergeMetadata(modelContext.ResponseMetadata)
		return contract.ParseJSON(string(modelContext.Context), e.process.settings.Limits)
	}
	if e.help == nil {
		catalog := e.host.Catalog(e.ctx)
		e.mergeMetadata(catalog.ResponseMetadata)
		e.help = newHelpIndex(catalog)
	}
	switch request.kind {
	case kindMembers:
		return contract.NewStringList(e.help.listMembers(name)), nil
	case kindTools:
		return contract.NewStringList(listSpecNames(e.help.tools)), nil
	case kindContract:
		return e.help.getContract(name)
	case kindDoc:
		return e.help.formatDoc(name)
	case kindApropos:
		return e.help.searchNames(name)
	}
	return nil, errProtocol
}

// hasToolOrNamespace reports whether name is a tool or a namespace of tools. It loads no extension.
func (e *evaluation) hasToolOrNamespace(name string) bool {
	for tool := range hostapi.Get(e.host).IterateToolNames() {
		if rest, ok := strings.CutPrefix(tool, name); ok && (rest == "" || rest[0] == '.') {
			return true
		}
	}
	return false
}

func (e *evaluation) callTool(tool, args, keywords string) (value starlark.Value, _ error) {
	if estimateDecodedSize(args)+estimateDecodedSize(keywords) > e.opts.Memory {
		return nil, extension.Errorf(starhost.CodeLimit, "the arguments for %s need more memory than the limit of %s", tool, dialect.FormatByteSize(e.opts.Memory))
	}
	var values []json.RawMessage
	if json.Unmarshal([]byte(args), &values) != nil {
		return nil, errProtocol
	}
	req := starhost.Request{Tool: tool, Sandboxed: true}
	for _, value := range values {
		req.Values = append(req.Values, value)
	}
	if keywords != "" {
		req.JSON = json.RawMessage(keywords)
	}
	result, err := e.host.Do(e.ctx, req)
	e.mergeMetadata(result.ResponseMetadata)
	if err != nil {
		return nil, err
	}
	e.result.Links = appendUnique(e.result.Links, result.Links)
	err = result.Decode(&value)
	return value, err
}

// estimateDecodedSize returns an approximate upper bound, in bytes, on the memory needed to decode the JSON in
// encoded. A list of a million references to one dict is small in the child, but decodes to a million dicts in
// the parent.
func estimateDecodedSize(encoded string) int64 {
	count := func(delimiter string) int64 { return int64(strings.Count(encoded, delimiter)) }
	return int64(len(encoded)) + 512*count("{") + 64*count("[") + 128*count(":") + 64*count(",")
}
