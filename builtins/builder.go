package builtins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// An extensionBuilder converts declarations to the tools, hooks and callbacks of an extension. It runs after all
// files have executed, so that an annotation can refer to any global. It records only its first error.
type extensionBuilder struct {
	run     *dialect.Run
	sources *dialect.Sources
	tools   []*extension.Tool
	// handlers are frozen only at the end of the load.
	handlers starlark.Tuple
	err      error
}

func (load *loadContext) buildExtension(declaration *extensionDecl) (*extension.Extension, error) {
	builder := &extensionBuilder{run: load.run, sources: load.sources}
	ext := &declaration.Extension
	ext.Sources = load.sources
	if !load.src.SkipTools {
		builder.addSymbols(declaration.symbols)
		for _, endpoint := range slices.Concat(declaration.commands, declaration.resources, declaration.prompts) {
			builder.addEndpoint(endpoint.data)
		}
		builder.addImplementations(declaration.implementations, declaration.pos)
	}
	for _, hookArg := range declaration.hooks {
		hook := hookArg.data.Hook
		handler := builder.newCallback(hook.Fn, hookArg.data.pos, "a hook", "call")
		hook.Extension, hook.File, hook.Line = ext.Name, handler.File, handler.Line
		ext.Hooks = append(ext.Hooks, &hook)
	}
	ext.Context, ext.Activation = builder.newEnvCallback(declaration.context, declaration.pos, "ctx"), builder.newEnvCallback(declaration.activation, declaration.pos, "activation")
	ext.Prompt = builder.newEnvCallback(declaration.prompt, declaration.pos, "prompt")
	ext.Tools = builder.tools
	if builder.err != nil {
		return nil, builder.err
	}
	if err := dialect.FreezeValue(builder.handlers, load.run.GetLimits()); err != nil {
		return nil, err
	}
	return ext, ext.ValidateDeclarations()
}

// recordError records err, unless it is nil or an error is already recorded. pos is its position if it has none.
func (b *extensionBuilder) recordError(pos syntax.Position, err error) {
	if err == nil || b.err != nil {
		return
	}
	extensionErr := extension.AsError(err)
	if extensionErr.File == "" {
		located := b.sources.NewErrorAt(pos, "", "")
		extensionErr.File, extensionErr.Line, extensionErr.Column, extensionErr.Source = located.File, located.Line, located.Column, located.Source
	}
	b.err = extensionErr
}

// newHandler returns the handler for fn, and its signature. On failure it records the error and returns an empty
// signature.
func (b *extensionBuilder) newHandler(fn starlark.Value, pos syntax.Position, role string) (extension.Handler, *dialect.Signature) {
	if fn.Type() != "function" {
		b.recordError(pos, fmt.Errorf("%s: %w", role, newHandlerTypeError(fn)))
		return extension.Handler{}, new(dialect.Signature)
	}
	signature, err := b.sources.ReadSignature(b.run, fn)
	if err != nil {
		b.recordError(pos, err)
		return extension.Handler{}, new(dialect.Signature)
	}
	b.handlers = append(b.handlers, fn)
	return extension.Handler{Fn: fn.(starlark.Callable), File: signature.Pos.Filename(), Line: int(signature.Pos.Line)}, signature
}

func newHandlerTypeError(fn starlark.Value) error {
	return fmt.Errorf("got %s, expected a function defined with def; pass the function itself, without calling it", fn.Type())
}

// newCallback returns the handler for a function that is called with one argument.
func (b *extensionBuilder) newCallback(fn starlark.Value, pos syntax.Position, role, paramName string) *extension.Handler {
	handler, signature := b.newHandler(fn, pos, role)
	b.recordError(signature.Pos, validateSingleParam(signature, role, paramName))
	return &handler
}

func validateSingleParam(signature *dialect.Signature, role, paramName string) error {
	acceptsPositional, hasExtraRequired := false, false
	for _, param := range signature.Params {
		switch {
		case param.Kind == dialect.VariadicArgs, param.Kind == dialect.Positional && !acceptsPositional:
			acceptsPositional = true
		case param.Kind != dialect.VariadicKwargs && param.Default == nil:
			hasExtraRequired = true
		}
	}
	if !acceptsPositional || hasExtraRequired {
		return fmt.Errorf("%s is called with one argument, so write %s(%s)", role, signature.Name, paramName)
	}
	return nil
}

// newEnvCallback returns the handler for the ctx, prompt or activation callback, or nil if value is nil. The
// function may omit its env parameter, and a prompt may be a string.
func (b *extensionBuilder) newEnvCallback(value starlark.Value, pos syntax.Position, role string) *extension.Handler {
	if value == nil {
		return nil
	}
	if _, isString := value.(starlark.String); isString {
		fn := contract.NewBuiltin(role, nil, func(contract.BuiltinCall) (starlark.Value, error) { return value, nil })
		return &extension.Handler{Fn: fn, File: pos.Filename(), Line: int(pos.Line)}
	}
	handler, signature := b.newHandler(value, pos, role)
	if len(signature.Params) == 0 {
		handler.Fn = contract.NewBuiltin(role, nil, func(call contract.BuiltinCall) (starlark.Value, error) {
			return starlark.Call(call.Thread, value, nil, nil)
		})
	} else {
		b.recordError(signature.Pos, validateSingleParam(signature, role, "env"))
	}
	return &handler
}

func (b *extensionBuilder) addSymbols(symbols listArg[declArg[symbolDecl]]) {
	for _, symbol := range symbols {
		b.addTarget(symbol.data.name, symbol.data.target, symbol.data.toolOptions, symbol.data.pos)
	}
}

// addTarget adds the tools of a function, a vis.method, a namespace or a catalog.
func (b *extensionBuilder) addTarget(name string, target starlark.Value, opts toolOptions, pos syntax.Position) {
	const maxNamespaceDepth = 8
	if strings.Count(name, ".") > maxNamespaceDepth {
		b.recordError(pos, fmt.Errorf("%s: namespace is nested too deeply, expected at most %d levels", name, maxNamespaceDepth))
	}
	if b.err != nil {
		return
	}
	switch target := target.(type) {
	case declValue[symbolDecl]:
		b.addTarget(name, target.Data.target, target.Data.inheritFrom(opts), target.Data.pos)
	case *contract.Record:
		for key, member := range target.Entries() {
			if key := contract.FormatValue(key); !strings.HasPrefix(key, "_") {
				b.addTarget(name+"."+key, member, opts, pos)
			}
		}
	case *catalog:
		for _, tool := range target.buildTools(name, b.resolveOptions(opts)) {
			tool.File, tool.Line = pos.Filename(), int(pos.Line)
			b.tools = append(b.tools, tool)
		}
	default:
		b.addTool(extension.KindTool, name, target, opts, pos)
	}
}

func (b *extensionBuilder) addTool(kind extension.Kind, name string, fn starlark.Value, opts toolOptions, pos syntax.Position) *extension.Tool {
	tool := &extension.Tool{Kind: kind, Name: name, Options: b.resolveOptions(opts)}
	b.tools = append(b.tools, tool)
	role := fmt.Sprintf("the %s %s", kind, name)
	var (
		signature *dialect.Signature
		err       error
	)
	if tool.Handler, signature = b.newHandler(fn, pos, role); kind == extension.KindCommand {
		tool.Contract, err = extension.NewCommandContract(signature.Doc), validateSingleParam(signature, role, "ctx")
	} else {
		tool.Contract, err = contract.NewFromSignature(signature, b.run.GetLimits())
	}
	if err == nil && kind == extension.KindTool {
		err = tool.ValidateDeclaration()
	}
	b.recordError(signature.Pos, err)
	return tool
}

// addImplementations adds a handler for each entry of implementations, which maps extension points to functions. It may be nil.
func (b *extensionBuilder) addImplementations(implementations *starlark.Dict, pos syntax.Position) {
	if implementations == nil {
		return
	}
	for key, fn := range implementations.Entries() {
		point, ok := key.(starlark.String)
		if !ok {
			b.recordError(pos, fmt.Errorf("implements: got a key of type %s, expected the name of an extension point", key.Type()))
			return
		}
		var opts toolOptions
		if method, ok := fn.(declValue[symbolDecl]); ok {
			fn, opts = method.Data.target, method.Data.toolOptions
		}
		b.addTool(extension.KindExtensionPoint, string(point), fn, opts, pos)
	}
}

func (b *extensionBuilder) addEndpoint(endpoint *endpointDecl) {
	tool := b.addTool(endpoint.kind, endpoint.name, endpoint.target, endpoint.toolOptions, endpoint.pos)
	if b.err != nil {
		return
	}
	tool.Contract.Doc = cmp.Or(endpoint.doc, tool.Contract.Doc)
	tool.Completions = map[string]*extension.Handler{}
	for name, fn := range endpoint.completions {
		tool.Completions[name] = b.newCallback(fn, endpoint.pos, "a completion", "partial")
	}
	b.recordError(endpoint.pos, tool.ValidateDeclaration())
}

func (b *extensionBuilder) resolveOptions(opts toolOptions) extension.Options {
	toOptionalBool := func(flag starlark.Value) *bool {
		if flag == nil {
			return nil
		}
		return new(flag == starlark.True)
	}
	opts.Hidden, opts.Destructive, opts.Idempotent, opts.Replay = opts.hidden == starlark.True, toOptionalBool(opts.destructive), toOptionalBool(opts.idempotent), opts.replay.data
	if activity := opts.activity.data; activity != nil {
		opts.Activity = new(activity.Activity)
		if activity.Render != nil {
			_, signature := b.newHandler(activity.Render, activity.pos, "render")
			var err error
			opts.Activity.RenderParams, err = extension.ListRenderParams(signature)
			b.recordError(signature.Pos, err)
		}
	}
	return opts.Options
}
