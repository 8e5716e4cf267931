package mcpserver

import (
	"cmp"
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

const (
	// commandArgument is the name of the only argument of a slash command that is exposed as a prompt.
	commandArgument = "args"
	// maxCompletions is the protocol's limit on the number of values in a completion result.
	maxCompletions = 100
)

func matchSpecName(name string) func(starhost.Spec) bool {
	return func(spec starhost.Spec) bool { return spec.Name == name }
}

// listPrompts returns the prompts of listing, followed by each slash command whose name no prompt uses.
func listPrompts(listing *starhost.Listing) []*mcp.Prompt {
	list := []*mcp.Prompt{}
	addPrompt := func(spec *starhost.Spec, args ...*mcp.PromptArgument) {
		list = append(list, &mcp.Prompt{Name: spec.Name, Title: spec.Title, Description: spec.Description, Arguments: args, Meta: buildSpecMeta(spec)})
	}
	for _, spec := range listing.Prompts {
		var args []*mcp.PromptArgument
		for _, p := range spec.Params {
			args = append(args, &mcp.PromptArgument{Name: p.Name, Description: p.Description, Required: p.Required})
		}
		addPrompt(&spec, args...)
	}
	for _, spec := range listing.Commands {
		if !slices.ContainsFunc(listing.Prompts, matchSpecName(spec.Name)) {
			addPrompt(&spec, &mcp.PromptArgument{Name: commandArgument, Description: "The arguments of the command. Usage: " + spec.Usage})
		}
	}
	return list
}

func (c *session) getPrompt(ctx context.Context, params *mcp.GetPromptParams) (mcp.Result, error) {
	defer c.scheduleChecks()
	args := make(map[string]any, len(params.Arguments))
	for name, value := range params.Arguments {
		args[name] = value
	}
	prompt, err := c.host.Prompt(ctx, params.Name, args)
	if isUnknownName(err) {
		if command, commandErr := c.runCommand(ctx, params); !isUnknownName(commandErr) {
			prompt, err = command, commandErr
		}
	}
	if err != nil {
		return nil, newProtocolError(err, prompt.ResponseMetadata)
	}
	result := &mcp.GetPromptResult{Description: prompt.Description, Messages: []*mcp.PromptMessage{}}
	for _, message := range prompt.Messages {
		content, err := convertContent(message.Content)
		if err != nil {
			return nil, err
		}
		result.Messages = append(result.Messages, &mcp.PromptMessage{Role: mcp.Role(message.Role), Content: content})
	}
	for _, content := range appendNotice(prompt.ResponseMetadata) {
		result.Messages = append(result.Messages, &mcp.PromptMessage{Role: "user", Content: content})
	}
	return result, nil
}

// runCommand runs a slash command, and returns its reply as a prompt of one message.
func (s *Server) runCommand(ctx context.Context, params *mcp.GetPromptParams) (*starhost.Prompt, error) {
	reply, err := hostapi.Get(s.host).RunCommandLine(ctx, params.Name, params.Arguments[commandArgument])
	parts := []string{reply.Title, reply.Body}
	if string(reply.Data) != "null" {
		parts = append(parts, string(reply.Data))
	}
	text := joinNonEmpty(parts, "\n\n")
	if err == nil && !reply.OK {
		err = extension.Errorf(starhost.CodeFailed, "%s", text)
	}
	message := starhost.Message{Role: "user", Content: starhost.Content{Text: cmp.Or(text, "/"+params.Name+" has run.")}}
	return &starhost.Prompt{Messages: []starhost.Message{message}, ResponseMetadata: reply.ResponseMetadata}, err
}

func (s *Server) completeArgument(ctx context.Context, params *mcp.CompleteParams) (mcp.Result, error) {
	if params.Ref == nil {
		return nil, newInvalidParamsError("completion/complete: ref: missing; expected a prompt or resource reference")
	}
	ref := cmp.Or(params.Ref.Name, params.Ref.URI)
	values, err := s.host.Complete(ctx, ref, params.Argument.Name, params.Argument.Value)
	if err != nil {
		catalog := s.host.Catalog(ctx)
		if !isUnknownName(err) || !slices.ContainsFunc(catalog.Commands, matchSpecName(ref)) { // a slash command has no completions
			return nil, newProtocolError(err, catalog.ResponseMetadata)
		}
	}
	firstValues := append([]string{}, values[:min(len(values), maxCompletions)]...)
	return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: firstValues, Total: len(values), HasMore: len(firstValues) < len(values)}}, nil
}
