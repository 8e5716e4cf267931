package builtins

import (
	"cmp"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newEndpointMembers() []contract.Member {
	const optionsDoc = " It also accepts the options of `vis.Symbol`, such as `title`, `capabilities` and `sensitivity`."
	replySignature := dialect.DeclareSignature(`(title: str, body: str = "", data = None) -> vis.Reply`)
	return []contract.Member{
		{
			Name: "SlashCommand", Signature: dialect.DeclareSignature("(name: str, run: Callable, doc: str = None, usage: str = None, " + optionParams + ") -> vis.SlashCommand"), Fn: wrapPureBuiltin(declareCommand),
			Doc: "Declares a command that the user types, to list in `slash_commands`. `run(ctx)` receives the fields `args` (the arguments as " +
				"a list of words), `raw` (the unsplit text) and `channel`. It returns a string, `vis.ok(...)` or `vis.err(...)`. `doc` " +
				"defaults to the docstring of `run`." + optionsDoc,
		},
		{Name: "ok", Signature: replySignature, Fn: wrapPureBuiltin(newReplyConstructor(true)), Doc: "Returns the reply of a slash command that succeeded."},
		{Name: "err", Signature: replySignature, Fn: wrapPureBuiltin(newReplyConstructor(false)), Doc: "Returns the reply of a slash command that failed."},
		{
			Name: "Resource", Signature: dialect.DeclareSignature("(uri: str, fn: Callable, name: str = None, description: str = None, mime_type: str = None, " + optionParams + ") -> vis.Resource"), Fn: wrapPureBuiltin(newResourceConstructor(extension.KindResource)),
			Doc: "Declares a resource, to list in `resources`. `fn()` returns a string, bytes, or plain data, which is sent as JSON. `name` " +
				"and `description` default to the function's name and docstring." + optionsDoc,
		},
		{
			Name: "ResourceTemplate", Signature: dialect.DeclareSignature("(uri_template: str, fn: Callable, completions: dict[str, Callable] = {}, name: str = None, description: str = None, mime_type: str = None, " + optionParams + ") -> vis.ResourceTemplate"),
			Fn: wrapPureBuiltin(newResourceConstructor(extension.KindTemplate)),
			Doc: "Declares the resources that match a URI template, such as `notes://day/{date}`, to list in `resources`. The parameters of " +
				"`fn` are the template's variables. `completions` maps a variable's name to a function `fn(partial)` that returns a list of " +
				"strings." + optionsDoc,
		},
		{
			Name: "Prompt", Signature: dialect.DeclareSignature("(fn: Callable, name: str = None, completions: dict[str, Callable] = {}, description: str = None, " + optionParams + ") -> vis.Prompt"), Fn: wrapPureBuiltin(declarePrompt),
			Doc: "Declares a prompt, to list in `prompts`. Its arguments and description come from the parameters and docstring of `fn`, which " +
				"returns a string or a list of `vis.Message`. `completions` maps an argument's name to a function `fn(partial)` that returns " +
				"a list of strings." + optionsDoc,
		},
	}
}

// An endpointDecl declares a slash command, a resource, a resource template or a prompt.
type endpointDecl struct {
	symbolDecl
	kind        extension.Kind
	doc         string
	completions completionsArg
}

// completionsArg unpacks a dict of names to functions.
type completionsArg map[string]starlark.Callable

// Unpack implements [starlark.Unpacker].
func (a *completionsArg) Unpack(arg starlark.Value) error {
	dict, ok := arg.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("got %s, expected a dict of names to functions", arg.Type())
	}
	*a = completionsArg{}
	for key, value := range dict.Entries() {
		name, isString := key.(starlark.String)
		fn, isFunction := value.(starlark.Callable)
		if !isString || !isFunction {
			return fmt.Errorf("got %s: %s, expected a name and a function", key.Type(), value.Type())
		}
		(*a)[string(name)] = fn
	}
	return nil
}

func newEndpointDecl(call *builtinCall, kind extension.Kind) *endpointDecl {
	return &endpointDecl{pos: call.getCallerPosition(), kind: kind}
}

func declareCommand(call *builtinCall) (starlark.Value, error) {
	endpoint := newEndpointDecl(call, extension.KindCommand)
	return newDeclValue(call, endpoint), call.unpackOptions(&endpoint.toolOptions, &endpoint.name, handlerArg{&endpoint.target}, &endpoint.doc, &endpoint.Usage)
}

func newResourceConstructor(kind extension.Kind) func(*builtinCall) (starlark.Value, error) {
	return func(call *builtinCall) (starlark.Value, error) {
		endpoint := newEndpointDecl(call, kind)
		targets := []any{&endpoint.name, handlerArg{&endpoint.target}}
		if kind == extension.KindTemplate {
			targets = append(targets, &endpoint.completions)
		}
		err := call.unpackOptions(&endpoint.toolOptions, append(targets, &endpoint.Label, &endpoint.doc, &endpoint.MIMEType)...)
		endpoint.Label = cmp.Or(endpoint.Label, getFunctionName(endpoint.target), endpoint.name)
		return newDeclValue(call, endpoint), err
	}
}

func declarePrompt(call *builtinCall) (starlark.Value, error) {
	endpoint := newEndpointDecl(call, extension.KindPrompt)
	err := call.unpackOptions(&endpoint.toolOptions, handlerArg{&endpoint.target}, &endpoint.name, &endpoint.completions, &endpoint.doc)
	endpoint.name = cmp.Or(endpoint.name, getFunctionName(endpoint.target))
	return newDeclValue(call, endpoint), err
}

func newReplyConstructor(ok starlark.Bool) func(*builtinCall) (starlark.Value, error) {
	return func(call *builtinCall) (starlark.Value, error) {
		var (
			title, body string
			data        starlark.Value = starlark.None
		)
		err := call.UnpackArgs(&title, &body, &data)
		return extension.ReplyType.NewRecord(ok, starlark.String(title), starlark.String(body), data), err
	}
}
