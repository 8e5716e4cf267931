package starhost

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// A Reply is the result of a slash command. If the command returns a string, that is the Body.
type Reply struct {
	// OK is false for vis.err.
	OK    bool            `json:"ok"`
	Title string          `json:"title"`
	Body  string          `json:"body"`
	Data  json.RawMessage `json:"data"`
	ResponseMetadata
}

// Run runs the slash command name with args. The reply is never nil.
func (h *Host) Run(ctx context.Context, name string, args ...string) (*Reply, error) {
	return h.runCommand(ctx, name, args, strings.Join(args, " "))
}

func (h *Host) runCommand(ctx context.Context, name string, args []string, rawArgs string) (*Reply, error) {
	request := h.newRequestContext(ctx)
	commandInput := map[string]any{"args": args, "raw": rawArgs, "channel": request.GetEnv().Channel}
	result, err := request.finishResult(request.callHandler(nil, extension.KindCommand, &callInput{Tool: strings.TrimPrefix(name, "/"), Values: []any{commandInput}}))
	reply := &Reply{OK: err == nil, ResponseMetadata: result.ResponseMetadata}
	text, isString := result.Text()
	switch {
	case extension.ReplyType.AsRecord(result.value) != nil:
		err = request.maskFailure(result.Decode(reply))
	case isString:
		reply.Body = text
	case result.value != starlark.None:
		reply.Data = result.JSON()
	}
	return reply, err
}

// A Prompt holds the messages that a prompt's function returned.
type Prompt struct {
	Description string    `json:"description"`
	Messages    []Message `json:"messages"`
	ResponseMetadata
}

// Prompt calls the function of the prompt name with args. The result is never nil.
func (h *Host) Prompt(ctx context.Context, name string, args map[string]any) (*Prompt, error) {
	request := h.newRequestContext(ctx)
	result, err := request.finishResult(request.callHandler(nil, extension.KindPrompt, &callInput{Tool: name, Args: args}))
	prompt := &Prompt{ResponseMetadata: result.ResponseMetadata}
	if err != nil {
		return prompt, err
	}
	prompt.Description = request.masker.maskMessage(result.tool.Contract.Doc)
	if prompt.Messages, err = extension.ConvertMessages(result.value); err != nil {
		return prompt, wrapValidationError(err, CodeInvalidResult, name+" returned an invalid result").SetDefaultPosition(result.tool.File, result.tool.Line)
	}
	return prompt, nil
}

// Complete returns completions of partial for arg, an argument of a prompt or a variable of a
// resource template. ref is the prompt's name or the URI template. If arg has no completion
// function, the values of its Literal type are used.
func (h *Host) Complete(ctx context.Context, ref, arg, partial string) (values []string, _ error) {
	request := h.newRequestContext(ctx)
	result, err := request.completeArgument(ref, arg, partial)
	if err == nil {
		err = contract.DecodeValue(result, &values)
	}
	return values, request.maskFailure(err)
}

func (r *requestContext) completeArgument(ref, arg, partial string) (starlark.Value, error) {
	kind := extension.KindPrompt
	if strings.Contains(ref, ":") {
		kind = extension.KindTemplate
	}
	inv, err := r.lookUpHandler(nil, kind, &Request{Tool: r.masker.unmaskString(ref)})
	if err == nil {
		err = inv.policy.authorizeTool(inv.tool)
	}
	if err != nil {
		return nil, err
	}
	tool := inv.tool
	inv.tool = nil // a completion runs with the tool's permissions, but is not a tool call
	names := tool.Contract.GetParamNames()
	i := slices.Index(names, arg)
	if i < 0 {
		return nil, extension.Errorf(CodeInvalidArguments, "%s has no argument %q%s", ref, arg, dialect.FormatSuggestion(arg, names))
	}
	param, handler := tool.Contract.Params[i].Type, tool.Completions[arg]
	var result starlark.Value = contract.NewStringList(slices.DeleteFunc(param.GetChoices(), func(choice string) bool { return !strings.HasPrefix(choice, partial) }))
	if handler != nil {
		if result, err = inv.runHandler(handler.Fn, r.limits.getHookTimeout(0), starlark.Tuple{r.masker.unmaskValue(starlark.String(partial))}, nil); err != nil {
			return nil, err
		}
		if result, err = contract.NewListType(contract.String).ValidateValue("result", result, r.host.limits); err != nil {
			return nil, wrapValidationError(err, CodeInvalidResult, "the completion of "+arg+" returned an invalid result").SetDefaultPosition(handler.File, handler.Line)
		}
	}
	return r.masker.maskValue(contract.NewListType(param), result), nil
}

// A Resource is the content at a URI, as Text or as Data.
type Resource struct {
	Content
	ResponseMetadata
}

// Resource reads the resource declared with uri, or else calls the first template that matches
// uri. If neither exists, the error has [CodeNotFound]. The resource is never nil.
func (h *Host) Resource(ctx context.Context, uri string) (*Resource, error) {
	request := h.newRequestContext(ctx)
	kind, req := request.findResource(uri)
	result, err := request.finishResult(request.callHandler(nil, kind, &callInput{Request: req}))
	resource := &Resource{ResponseMetadata: result.ResponseMetadata}
	if err == nil {
		resource.Content = extension.ConvertContent(extension.NewEmbedded(uri, result.tool.MIMEType, result.value))
	}
	return resource, err
}

// findResource returns the request that reads uri.
func (r *requestContext) findResource(uri string) (extension.Kind, Request) {
	unmaskedURI := r.masker.unmaskString(uri)
	if declared, ok := r.findStaticResource(unmaskedURI); ok {
		return extension.KindResource, Request{Tool: declared}
	}
	// A template that uses a reserved character as a separator takes precedence over one that would take it as data.
	for _, allowReserved := range []bool{false, true} {
		for _, template := range r.snapshot.templates {
			values := extension.MatchURITemplate(template, uri, allowReserved)
			if values == nil && unmaskedURI != uri { // the template was listed with a pseudonym in it
				values = extension.MatchURITemplate(r.masker.maskMessage(template), uri, allowReserved)
			}
			if values != nil {
				return extension.KindTemplate, Request{Tool: template, Args: r.buildTemplateArgs(template, values)}
			}
		}
	}
	return extension.KindResource, Request{Tool: unmaskedURI}
}

// findStaticResource returns the declared URI that is equal to uri, or else the first that is equivalent.
func (r *requestContext) findStaticResource(uri string) (declaredURI string, ok bool) {
	if _, ok := r.snapshot.routes[extension.RouteKey{Kind: extension.KindResource, Name: uri}]; ok {
		return uri, true
	}
	normalized := extension.NormalizeURI(uri)
	for _, entry := range r.snapshot.runnableEntries {
		for _, routeKey := range entry.manifest.RouteKeys {
			if routeKey.Kind == extension.KindResource && extension.NormalizeURI(routeKey.Name) == normalized {
				return routeKey.Name, true
			}
		}
	}
	return "", false
}

// buildTemplateArgs converts the matched variables of template to arguments. A value
// with commas is a list, unless its parameter accepts it only as one string.
func (r *requestContext) buildTemplateArgs(template string, values uritemplate.Values) map[string]any {
	args := make(map[string]any, len(values))
	for variable, value := range values {
		name, _, _ := strings.Cut(variable, ":") // a prefix modifier, as in {id:4}
		joined := strings.Join(value.V, ",")
		requiresString := func(param contract.Param) bool {
			_, listErr := param.Type.ValidateValue(name, contract.NewStringList(value.V), r.host.limits)
			_, stringErr := param.Type.ValidateValue(name, starlark.String(joined), r.host.limits)
			return param.Name == name && listErr != nil && stringErr == nil
		}
		args[name] = joined
		if len(value.V) > 1 && (strings.Contains(template, name+"*") || !slices.ContainsFunc(r.getTemplateParams(template), requiresString)) {
			args[name] = value.V
		}
	}
	return args
}

// getTemplateParams returns the parameters of template's function, or nil if its extension does not load.
func (r *requestContext) getTemplateParams(template string) []contract.Param {
	ref := r.snapshot.routes[extension.RouteKey{Kind: extension.KindTemplate, Name: template}]
	ext, err := ref.entry.getExtension()
	if err != nil {
		return nil
	}
	return ext.Tools[ref.index].Contract.Params
}
