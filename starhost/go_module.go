package starhost

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// A Module exposes Go functions to scripts under one name, like the json and re modules. An
// invalid module or function name makes [New] fail. Any other invalid declaration makes calls of
// the module fail, and is reported by [Host.Check].
type Module struct {
	Name, Description string
	Funcs             []Func
	// Constants holds values that are converted as in [Host.Invoke], and frozen. The sandbox does not support them.
	Constants map[string]any
}

// A Func is one function of a [Module], or one method of an [Object]. Scripts pass the fields of its input by
// position or by name, and can catch its errors.
//
// Outside the sandbox, the input and the result of a [Typed] handler are not limited to JSON. A []byte, a
// [time.Time] and a [time.Duration] are the script's bytes, time and duration. An [*Object], or any other type that
// implements [starlark.Value], passes unchanged. A [Callback] field receives a script's function.
type Func struct {
	Name, Description string
	Handler           Handler
	// Capabilities lists the capabilities that a tool needs in order to call the function.
	Capabilities []string
	// Pure allows calls at load time. The result must then depend only on the arguments.
	Pure bool
}

// addModules adds [Options.Modules] to predeclared, and creates the routes of
// [Options.SandboxModules]. It validates only their names, because building contracts by
// reflection would slow every start.
func (h *Host) addModules(predeclared starlark.StringDict) error {
	h.sandboxRoutes = map[string]handlerRef{}
	for _, module := range h.opts.SandboxModules {
		entry, err := module.newEntry(predeclared, h.root, false)
		if err != nil {
			return err
		}
		h.sandboxModules = append(h.sandboxModules, entry)
		for i, fn := range module.Funcs {
			h.sandboxRoutes[module.Name+"."+fn.Name] = handlerRef{entry, i}
		}
	}
	for _, module := range h.opts.Modules {
		entry, err := module.newEntry(predeclared, h.root, true)
		if err != nil {
			return err
		}
		value := &contract.Module{Name: module.Name, Doc: module.Description}
		for i, fn := range module.Funcs {
			ref := handlerRef{entry, i}
			value.Members = append(value.Members, contract.Member{Name: fn.Name, Signature: deriveModuleSignature(ref), Doc: fn.Description, Fn: newModuleBuiltin(ref, fn.Pure)})
		}
		for _, name := range slices.Sorted(maps.Keys(module.Constants)) {
			constant, err := contract.ConvertNativeFromGo(module.Constants[name], h.limits)
			if err = cmp.Or(checkIdentifier(name), err); err == nil && slices.Contains(value.AttrNames(), name) {
				err = errors.New("the name conflicts with a function")
			}
			if err != nil {
				return fmt.Errorf("module %s: constant %s: %w", module.Name, name, err)
			}
			constant.Freeze()
			value.Members = append(value.Members, contract.Member{Name: name, Value: constant})
		}
		predeclared[module.Name], h.modules = value, append(h.modules, entry)
	}
	return nil
}

// newEntry returns an entry for a lazily built extension whose tools are the functions of m. It
// returns an error if a name is invalid or is already in predeclared, other than as a fallback builtin.
func (m Module) newEntry(predeclared starlark.StringDict, root string, isNative bool) (*extensionEntry, error) {
	if m.Name == "vis" || predeclared.Has(m.Name) && !dialect.IsFallbackBuiltin(predeclared, m.Name) || starlark.Universe.Has(m.Name) {
		return nil, fmt.Errorf("module %s: the name conflicts with a predeclared name", m.Name)
	}
	err := checkIdentifier(m.Name)
	for _, fn := range m.Funcs {
		err = cmp.Or(err, checkIdentifier(fn.Name))
	}
	if err != nil {
		return nil, fmt.Errorf("module %s: %w", m.Name, err)
	}
	loadExtension := func() (*extension.Extension, error) { return m.buildExtension(isNative) }
	return &extensionEntry{lazyExtension: &lazyExtension{loadExtension: loadExtension}, name: m.Name, file: "go:" + m.Name, dir: extensionDir{root: root}}, nil
}

func checkIdentifier(name string) error {
	if !parser.IsIdentifier(name) {
		return fmt.Errorf("the name %q is not an identifier", name)
	}
	return nil
}

func (m Module) buildExtension(isNative bool) (*extension.Extension, error) {
	ext := &extension.Extension{Name: m.Name, Description: m.Description}
	for _, fn := range m.Funcs {
		tool, err := fn.buildTool(m.Name, isNative)
		if err != nil {
			return nil, err
		}
		ext.Tools = append(ext.Tools, tool)
	}
	return ext, ext.ValidateDeclarations()
}

// buildTool returns f as a member of the module or the object type ownerName.
func (f *Func) buildTool(ownerName string, isNative bool) (*extension.Tool, error) {
	tool, err := f.Handler.buildTool(extension.KindFunction, ownerName+"."+f.Name, f.Description, isNative)
	capabilities, capabilitiesErr := extension.ParseCapabilities(f.Capabilities)
	if err = cmp.Or(err, capabilitiesErr); err == nil && f.Pure && capabilities != 0 {
		err = errors.New("a Pure function cannot have Capabilities")
	}
	if err != nil {
		return nil, fmt.Errorf("the Go function %s.%s has an invalid declaration: %w", ownerName, f.Name, err)
	}
	tool.Capabilities = &capabilities
	return tool, nil
}

// deriveModuleSignature returns the signature of the module function ref. If the module's declaration is invalid, the
// signature accepts any arguments, and the call reports the error.
func deriveModuleSignature(ref handlerRef) *dialect.BuiltinSignature {
	return dialect.DeriveSignature(func() ([]dialect.BuiltinParam, dialect.StaticType) {
		module, err := ref.entry.getExtension()
		if err != nil {
			return dialect.DeclareSignature("(*args, **kwargs)").GetParams(), nil
		}
		functionContract := module.Tools[ref.index].Contract
		return functionContract.DeclareParams(), functionContract.Result.GetStaticType()
	})
}

// newModuleBuiltin returns the builtin through which a script calls the module function ref.
func newModuleBuiltin(ref handlerRef, isPure bool) contract.BuiltinFunc {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		module, err := ref.entry.getExtension()
		if err != nil {
			return nil, err
		}
		return callGoFunction(call.Thread, module.Tools[ref.index], isPure, call.Args, call.Kwargs)
	}
}

// callGoFunction calls fn, a function of a module or a method of an object, for the script that thread executes.
func callGoFunction(thread *starlark.Thread, fn *extension.Tool, isPure bool, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if !isPure {
		scope, err := extension.GetScope(thread, fn.Name)
		if err != nil {
			return nil, err
		}
		if err := scope.AuthorizeCapabilities(*fn.Capabilities); err != nil {
			return nil, fmt.Errorf("%s: %w", fn.Name, err)
		}
	}
	builtins.RecordGoCall(thread)
	limits := contract.GetLimits(thread)
	binder := fn.Contract.NewBinder(limits)
	binder.RequireUTF8()
	if !fn.Contract.HasSchemas() {
		binder.AllowNative()
	}
	if inv, ok := dialect.GetRun(thread).GetLocal().(*invocation); ok && inv.host.opts.ExactArguments {
		binder.RequireExactTypes()
	}
	binder.AddCallArguments(args, kwargs)
	boundArgs, err := binder.ValidateArguments()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fn.Name, err)
	}
	args, kwargs = boundArgs.SplitArguments()
	result, err := fn.Fn.CallInternal(thread, args, kwargs)
	if err == nil {
		result, _, err = fn.Contract.ValidateResult(result, limits, true)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fn.Name, err)
	}
	return result, nil
}
