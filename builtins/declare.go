package builtins

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// optionParams declares the parameters that [builtinCall.unpackOptions] binds. An empty string counts as omitted.
const optionParams = `tag: Literal["observation", "mutation", "verification", "external", ""] = None, title: str = None, ` +
	`activity: vis.Activity = None, is_hidden: bool = None, expose: Literal["both", "direct", "sandbox", ""] = None, timeout: float = None, ` +
	`category: str = None, sensitivity: Literal["public", "internal", "confidential", "restricted", ""] = None, ` +
	`capabilities: list[str] = None, destructive: bool = None, idempotent: bool = None, replay: vis.Replay = None`

func newDeclarationMembers() []contract.Member {
	return []contract.Member{
		{
			Name: "register_extension", Signature: dialect.DeclareSignature("(extension: vis.Extension) -> None"), Fn: wrapPureBuiltin(registerExtension),
			Doc: "Registers a `vis.Extension`. An entry file must call it once, at load time. It does nothing in a file that another file loads.",
		},
		{
			Name: "Extension", Fn: wrapPureBuiltin(declareExtension),
			Signature: dialect.DeclareSignature(`(name: str, description: str, alias: str = None, version: str = None, symbols: list[vis.Symbol] = [], ` +
				`op_hooks: list[vis.OpHook | vis.Guard] = [], ctx: Callable = None, prompt: str | Callable = None, activation: Callable = None, ` +
				`slash_commands: list[vis.SlashCommand] = [], resources: list[vis.Resource | vis.ResourceTemplate] = [], prompts: list[vis.Prompt] = [], ` +
				`env: list[str] = [], secrets: list[str] = [], state_scope: Literal["project", "user", ""] = "project", implements: dict = {}) -> vis.Extension`),
			Doc: "Declares an extension. Only `name` and `description` are required. `name` may contain letters, digits, `_` and `-`.\n\n" +
				"`ctx`, `prompt` and `activation` are functions that run before each request to the model. Each receives `env`, which has the " +
				"fields `cwd root session_id channel`. If one of them fails, the error is reported and nothing else is affected.\n\n" +
				"- `ctx` returns a dict, which is deep-merged with the dicts of the other extensions.\n" +
				"- `prompt` returns a string for the model, which is labelled with `alias`. It may also be a string instead of a function.\n" +
				"- `activation` returns whether the extension is active. A falsy result hides everything except the hooks.\n\n" +
				"`env` and `secrets` list the environment variables that `vis.env.get` may read. `state_scope = \"user\"` shares `vis.state` " +
				"across projects.\n\n" +
				"`implements` is for plugins of a Go program. It maps the name of each of the program's extension points to a function or a " +
				"`vis.method`. The function declares only the parameters that it needs.",
		},
		{
			Name: "Symbol", Signature: dialect.DeclareSignature("(fn_or_namespace: Callable | struct | vis.Symbol | vis.Catalog, name: str = None, " + optionParams + ") -> vis.Symbol"), Fn: wrapPureBuiltin(declareSymbol),
			Doc: "Declares a tool or a namespace of tools. A tool is a function with a docstring, and has the function's name by default. A " +
				"namespace is a `struct` of functions, `vis.method` values and other structs; members whose names start with `_` are private. " +
				"The options of a namespace are the defaults for its members.\n\n" +
				"- `tag`: `observation` (the default), `mutation`, `verification` or `external`. A tag grants no permissions.\n" +
				"- `title`, `category`: how a client displays and groups the tool.\n" +
				"- `activity`: a `vis.Activity`.\n" +
				"- `is_hidden`: if True, the tool can be called but is not listed.\n" +
				"- `expose`: `both` (the default), `direct` or `sandbox`.\n" +
				"- `timeout`: replaces the default timeout of 300 seconds.\n" +
				"- `sensitivity`: `public`, `internal` (the default), `confidential` or `restricted`.\n" +
				"- `capabilities`: a list of any of `read_state write_state read_fs write_fs exec network`. If it is given, even as `[]`, " +
				"every other capability is denied to the tool, and to the tools that it calls with `vis.call`.\n" +
				"- `destructive`, `idempotent`: hints for clients. Their defaults depend on whether the tool is read-only.\n" +
				"- `replay`: a `vis.Replay`.",
		},
		{
			Name: "method", Signature: dialect.DeclareSignature("(fn: Callable = None, " + optionParams + ")"), Fn: wrapPureBuiltin(declareMethod),
			Doc: "Sets the options of one function in a namespace. The options are the same as those of `vis.Symbol`. Without `fn`, it returns a " +
				"function that takes `fn`, as in `vis.method(tag = \"mutation\")(fn)`.",
		},
		{
			Name: "Replay", Signature: dialect.DeclareSignature("(elide_args: dict[str, int] = {}, retry_on: list[str] = [], retry_overrides: dict = {}) -> vis.Replay"), Fn: wrapPureBuiltin(declareReplay),
			Doc: "Declares how a tool's calls are stored in the conversation history of an embedding program.\n\n" +
				"`elide_args` maps argument names to sizes in bytes. After a call succeeds, an argument that is longer than its size is " +
				"replaced in the history by its size and digest. A call that failed with a code in `retry_on` can be rerun by its id, with " +
				"`retry_overrides` merged into its arguments.",
		},
	}
}

// A declValue is the opaque value that a declaration builtin, such as vis.Symbol, returns to the script.
type declValue[T any] = contract.Opaque[T]

// declArg unpacks a [declValue] that holds a T.
type declArg[T any] struct{ data *T }

// Unpack implements [starlark.Unpacker].
func (d *declArg[T]) Unpack(arg starlark.Value) error {
	opaque, ok := arg.(declValue[T])
	if !ok {
		return fmt.Errorf("got %s, expected %s", arg.Type(), describeDeclType(d.data))
	}
	d.data = opaque.Data
	return nil
}

func describeDeclType(data any) string {
	switch data.(type) {
	case *extensionDecl:
		return "a vis.Extension(...)"
	case *symbolDecl:
		return "a vis.Symbol(...)"
	case *hookDecl:
		return "a vis.Guard(...) or vis.OpHook(...)"
	case *activityDecl:
		return "a vis.Activity(...)"
	case *extension.Replay:
		return "a vis.Replay(...)"
	}
	return "a vis.SlashCommand, vis.Resource, vis.ResourceTemplate or vis.Prompt"
}

func newDeclValue[T any](call *builtinCall, data *T) starlark.Value {
	return declValue[T]{Name: call.Name, Data: data}
}

// getCallerPosition returns the source position of the call expression.
func (call *builtinCall) getCallerPosition() syntax.Position { return call.Thread.CallFrame(1).Pos }

type extensionDecl struct {
	extension.Extension
	pos                          syntax.Position
	symbols                      listArg[declArg[symbolDecl]]
	hooks                        listArg[declArg[hookDecl]]
	commands, resources, prompts listArg[declArg[endpointDecl]]
	context, activation          starlark.Callable
	prompt                       starlark.Value
	implementations              *starlark.Dict
}

func registerExtension(call *builtinCall) (starlark.Value, error) {
	load, err := getLoadContext(call.Thread, call.Name)
	if err != nil {
		return nil, err
	}
	var ext declArg[extensionDecl]
	if err := call.UnpackArgs(&ext); err != nil || len(load.fileStack) > 1 {
		return starlark.None, err
	}
	if load.registered != nil {
		return nil, fmt.Errorf("%s: this file has already registered %s; put each extension in a file of its own", call.Name, load.registered.Name)
	}
	load.registered = ext.data
	return starlark.None, nil
}

func declareExtension(call *builtinCall) (starlark.Value, error) {
	declaration := &extensionDecl{pos: call.getCallerPosition()}
	var stateScope string
	err := call.UnpackArgs(&declaration.Name, &declaration.Description, &declaration.Alias, &declaration.Version,
		&declaration.symbols, &declaration.hooks, &declaration.context, &declaration.prompt, &declaration.activation,
		&declaration.commands, &declaration.resources, &declaration.prompts,
		(*listArg[string])(&declaration.Env), (*listArg[string])(&declaration.Secrets), &stateScope,
		&declaration.implementations)
	if err != nil {
		return nil, err
	}
	declaration.UserState = stateScope == "user"
	return newDeclValue(call, declaration), call.WrapError(cmp.Or(
		extension.CheckName(declaration.Name),
		validateEndpointKinds("slash_commands", declaration.commands, extension.KindCommand),
		validateEndpointKinds("resources", declaration.resources, extension.KindResource, extension.KindTemplate),
		validateEndpointKinds("prompts", declaration.prompts, extension.KindPrompt),
	))
}

func validateEndpointKinds(paramName string, endpoints listArg[declArg[endpointDecl]], expectedKinds ...extension.Kind) error {
	for _, endpoint := range endpoints {
		if !slices.Contains(expectedKinds, endpoint.data.kind) {
			return fmt.Errorf("%s: got the %s %s, expected a %s", paramName, endpoint.data.kind, endpoint.data.name, expectedKinds[0])
		}
	}
	return nil
}

// toolOptions holds a tool's options as written in one declaration. An omitted option has its zero value.
type toolOptions struct {
	extension.Options
	hidden, destructive, idempotent starlark.Value
	capabilities                    listArg[string]
	activity                        declArg[activityDecl]
	replay                          declArg[extension.Replay]
}

// unpackOptions unpacks the leading parameters into leadingTargets, and those of [optionParams] into opts.
func (call *builtinCall) unpackOptions(opts *toolOptions, leadingTargets ...any) error {
	err := call.UnpackArgs(append(leadingTargets,
		&opts.Tag, &opts.Title, &opts.activity, &opts.hidden, &opts.Expose,
		(*secondsArg)(&opts.Timeout), &opts.Category, &opts.Sensitivity,
		&opts.capabilities, &opts.destructive, &opts.idempotent, &opts.replay)...)
	if err != nil {
		return err
	}
	for _, flag := range []starlark.Value{opts.hidden, opts.destructive, opts.idempotent} {
		if _, ok := flag.(starlark.Bool); flag != nil && !ok {
			return fmt.Errorf("%s: is_hidden, destructive or idempotent: got %s, expected True or False", call.Name, flag.Type())
		}
	}
	if opts.capabilities != nil {
		capabilities, err := extension.ParseCapabilities(opts.capabilities)
		if err != nil {
			return call.WrapError(err)
		}
		opts.Capabilities = &capabilities
	}
	return nil
}

// inheritFrom returns a copy of o in which each omitted option has its value from outer.
func (o toolOptions) inheritFrom(outer toolOptions) toolOptions {
	o.Title, o.Tag, o.Category = cmp.Or(o.Title, outer.Title), cmp.Or(o.Tag, outer.Tag), cmp.Or(o.Category, outer.Category)
	o.Sensitivity, o.Expose = cmp.Or(o.Sensitivity, outer.Sensitivity), cmp.Or(o.Expose, outer.Expose)
	o.Timeout, o.Capabilities = cmp.Or(o.Timeout, outer.Timeout), cmp.Or(o.Capabilities, outer.Capabilities)
	o.hidden, o.destructive, o.idempotent = cmp.Or(o.hidden, outer.hidden), cmp.Or(o.destructive, outer.destructive), cmp.Or(o.idempotent, outer.idempotent)
	o.activity, o.replay = cmp.Or(o.activity, outer.activity), cmp.Or(o.replay, outer.replay)
	return o
}

// A symbolDecl holds the arguments of vis.Symbol or vis.method.
type symbolDecl struct {
	toolOptions
	name   string
	target starlark.Value
	pos    syntax.Position
}

func declareSymbol(call *builtinCall) (starlark.Value, error) {
	declaration := &symbolDecl{pos: call.getCallerPosition()}
	if err := call.unpackOptions(&declaration.toolOptions, handlerArg{&declaration.target}, &declaration.name); err != nil {
		return nil, err
	}
	if declaration.name = cmp.Or(declaration.name, getFunctionName(declaration.target)); declaration.name == "" {
		return nil, fmt.Errorf(`%s: a %s has no name of its own; give one, as in name = "notes"`, call.Name, declaration.target.Type())
	}
	return newDeclValue(call, declaration), nil
}

// getFunctionName returns the name of a function or vis.method, or "" if target is a lambda or another kind of
// value.
func getFunctionName(target starlark.Value) string {
	switch target := target.(type) {
	case declValue[symbolDecl]:
		return target.Data.name
	case starlark.Callable:
		if target.Name() != "lambda" {
			return target.Name()
		}
	}
	return ""
}

func declareMethod(call *builtinCall) (starlark.Value, error) {
	declaration := &symbolDecl{pos: call.getCallerPosition()}
	var fn starlark.Callable
	if err := call.unpackOptions(&declaration.toolOptions, &fn); err != nil {
		return nil, err
	}
	bindFunction := func(fn starlark.Callable) starlark.Value {
		bound := *declaration
		bound.target, bound.name = fn, getFunctionName(fn)
		return newDeclValue(call, &bound)
	}
	if fn != nil {
		return bindFunction(fn), nil
	}
	return contract.NewBuiltin(call.Name, dialect.DeclareSignature("(fn: Callable)"), func(decoration contract.BuiltinCall) (starlark.Value, error) {
		var fn starlark.Callable
		if err := decoration.UnpackArgs(&fn); err != nil {
			return nil, err
		}
		return bindFunction(fn), nil
	}), nil
}

func declareReplay(call *builtinCall) (starlark.Value, error) {
	var (
		replay               extension.Replay
		elideArgs, overrides starlark.Value = new(starlark.Dict), new(starlark.Dict)
	)
	if err := call.UnpackArgs(&elideArgs, (*listArg[string])(&replay.RetryOn), &overrides); err != nil {
		return nil, err
	}
	sizeType := contract.Int.WithRules(contract.Rules{GE: starlark.MakeInt(0)})
	return newDeclValue(call, &replay), cmp.Or(
		call.DecodeArg("elide_args", contract.NewDictType(sizeType), elideArgs, &replay.ElideArgs),
		call.DecodeArg("retry_overrides", contract.NewDictType(contract.Any), overrides, &replay.RetryOverrides),
	)
}
