package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// A Tool is a tool that the server implements itself. The host's hooks and policy do not apply to it.
type Tool struct {
	mcp.Tool
	// Call returns text, an error or both, and the model sees each. Host calls that use ctx send their forms, logs
	// and progress to the client.
	Call func(ctx context.Context, args json.RawMessage) (string, starhost.ResponseMetadata, error)
}

func (s *Server) findServerTool(name string) int {
	return slices.IndexFunc(s.opts.Tools, func(t Tool) bool { return t.Name == name })
}

// selectExposedTools returns the host's tools that appear in the client's tool list.
func (s *Server) selectExposedTools(listing *starhost.Listing) (specs []*starhost.Spec) {
	for i := range listing.Tools {
		if spec := &listing.Tools[i]; !s.opts.OnlyTools && spec.WireName != "" && spec.Expose != extension.ExposeSandbox && s.findServerTool(spec.WireName) < 0 {
			specs = append(specs, spec)
		}
	}
	return specs
}

func (s *Server) listTools(listing *starhost.Listing) []*mcp.Tool {
	tools := []*mcp.Tool{}
	for _, spec := range s.selectExposedTools(listing) {
		tools = append(tools, convertTool(spec))
	}
	for i := range s.opts.Tools {
		tools = append(tools, &s.opts.Tools[i].Tool)
	}
	return tools
}

func convertTool(spec *starhost.Spec) *mcp.Tool {
	tool := &mcp.Tool{
		Name: spec.WireName, Title: spec.Title, Description: spec.Description, Meta: buildSpecMeta(spec), InputSchema: buildInputSchema(spec),
		Annotations: &mcp.ToolAnnotations{
			Title: spec.Title, ReadOnlyHint: spec.Hints.ReadOnly, IdempotentHint: spec.Hints.Idempotent,
			DestructiveHint: &spec.Hints.Destructive, OpenWorldHint: &spec.Hints.OpenWorld,
		},
	}
	if schema := buildOutputSchema(spec); schema != nil {
		tool.OutputSchema = schema
	}
	return tool
}

// buildSpecMeta returns the _meta entries for the fields of spec that the protocol does not define.
func buildSpecMeta(spec *starhost.Spec) mcp.Meta {
	meta := mcp.Meta{"starhost/tag": spec.Tag, "starhost/sensitivity": spec.Sensitivity}
	if spec.Category != "" {
		meta["starhost/category"] = spec.Category
	}
	if spec.Capabilities != nil {
		meta["starhost/capabilities"] = spec.Capabilities
	}
	return meta
}

// schedulingArgument is a parameter that Gemini CLI adds to every tool's schema
// to order its own calls, and then forwards to the server.
const schedulingArgument = "wait_for_previous"

// removeSchedulingArgument returns args without [schedulingArgument], unless the tool declares a parameter of that name.
func (s *Server) removeSchedulingArgument(tool string, args json.RawMessage) json.RawMessage {
	if findMember(args, schedulingArgument) == nil || findMember(s.getInputSchema(tool), "properties", schedulingArgument) != nil {
		return args
	}
	return setMember(args, schedulingArgument, nil)
}

// getInputSchema returns the input schema of the tool with that wire name, or nil if there is none.
func (s *Server) getInputSchema(tool string) json.RawMessage {
	if index := s.findServerTool(tool); index >= 0 {
		schema, _ := json.Marshal(s.opts.Tools[index].InputSchema) // tools/list reports one that does not encode
		return schema
	}
	return hostapi.Get(s.host).GetInputSchema(tool)
}

func (c *session) callTool(ctx context.Context, params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	defer c.scheduleChecks()
	name, args := params.Name, c.removeSchedulingArgument(params.Name, params.Arguments)
	if i := c.findServerTool(name); i >= 0 {
		text, notes, err := c.opts.Tools[i].Call(ctx, args)
		if err != nil {
			result := newErrorResult(err, notes)
			if text != "" {
				result.Content = slices.Insert(result.Content, 0, mcp.Content(&mcp.TextContent{Text: text}))
			}
			return result, nil
		}
		return &mcp.CallToolResult{Content: appendNotice(notes, &mcp.TextContent{Text: text})}, nil
	}
	if c.opts.OnlyTools {
		return nil, newProtocolError(extension.Errorf(starhost.CodeUnknownTool, "unknown tool %q", name), c.host.Catalog(ctx).ResponseMetadata)
	}
	result, err := c.host.Do(ctx, starhost.Request{Tool: name, JSON: args, Wire: true})
	switch {
	case isUnknownName(err):
		return nil, newProtocolError(err, result.ResponseMetadata)
	case err != nil:
		return newErrorResult(err, result.ResponseMetadata), nil
	}
	return c.newSuccessResult(result)
}
