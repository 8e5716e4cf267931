package builtins

import (
	"cmp"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newCatalogMembers() []contract.Member {
	return []contract.Member{{
		Name: "Catalog", Signature: dialect.DeclareSignature("(symbols: list[vis.Symbol]) -> vis.Catalog"), Fn: wrapPureBuiltin(newCatalog),
		Doc: "Returns a frozen description of the tools in a list of `vis.Symbol`, without the hidden tools.\n\n" +
			"`spec()` returns the contracts of all the tools. `spec(name)` returns the contract of one tool, as `starhost doc --json` " +
			"prints it, or a list of contracts if `name` is a namespace. `help(name)` returns a record with `name` and `text`, where " +
			"`text` is what `starhost doc` prints.\n\n" +
			"A catalog never runs a tool, and also works at load time. Pass it to `vis.Symbol` to offer `spec` and `help` as tools.",
	}}
}

// A catalog is the value that vis.Catalog returns.
type catalog struct {
	*contract.Module
	specs []*extension.Spec
}

var helpType = contract.NewRecordType("Help", "The help for a tool or a namespace.",
	contract.Field{Name: "name", Type: contract.String, Doc: "The name of the tool or the namespace."},
	contract.Field{Name: "text", Type: contract.String, Doc: "The text that `starhost doc` prints."},
).WithDeclaredName("vis.Help")

func (cat *catalog) listMethods() []contract.Member {
	return []contract.Member{
		{
			Name: "spec", Signature: dialect.DeclareSignature(`(name: str = "")`), Fn: wrapPureBuiltin(cat.getSpec),
			Doc: "Returns the contract of one tool, or a list of those in a namespace or in the whole catalog.",
		},
		{
			Name: "help", Signature: dialect.DeclareSignature("(name: str) -> vis.Help"), Fn: wrapPureBuiltin(cat.getHelp),
			Doc: "Returns the help for one tool or namespace.",
		},
	}
}

func newCatalog(call *builtinCall) (starlark.Value, error) {
	var symbols listArg[declArg[symbolDecl]]
	if err := call.UnpackArgs(&symbols); err != nil {
		return nil, err
	}
	builder := &extensionBuilder{run: dialect.GetRun(call.Thread)}
	if load, ok := builder.run.GetLocal().(*loadContext); ok {
		builder.sources = load.sources
	} else if scope, err := extension.GetScope(call.Thread, call.Name); err == nil {
		builder.sources = scope.GetExtension().Sources
	} else {
		return nil, err
	}
	if builder.addSymbols(symbols); builder.err != nil {
		return nil, builder.err
	}
	result := new(catalog)
	for _, tool := range builder.tools {
		if !tool.Hidden {
			result.specs = append(result.specs, tool.GetSpec())
		}
	}
	result.Module = &contract.Module{Name: "catalog", Members: result.listMethods()}
	return result, nil
}

// findSpecs returns the spec of the tool called name, or the specs in the namespace called name. It returns all
// specs if name is "".
func (cat *catalog) findSpecs(name string) ([]*extension.Spec, error) {
	var (
		found []*extension.Spec
		names []string
	)
	for _, spec := range cat.specs {
		if spec.Name == name {
			return []*extension.Spec{spec}, nil
		}
		if name == "" || strings.HasPrefix(spec.Name, name+".") {
			found = append(found, spec)
		}
		names = append(names, spec.Name)
	}
	if found == nil && name != "" {
		return nil, extension.Errorf(extension.CodeNotFound, "the catalog has no tool %q%s", name, dialect.FormatSuggestion(name, names))
	}
	return found, nil
}

func (cat *catalog) getSpec(call *builtinCall) (starlark.Value, error) {
	var name string
	if err := call.UnpackArgs(&name); err != nil {
		return nil, err
	}
	specs, err := cat.findSpecs(name)
	if err != nil {
		return nil, err
	}
	values := make([]starlark.Value, len(specs))
	for i, spec := range specs {
		if values[i], err = spec.ToStarlark(); err != nil || spec.Name == name {
			return values[i], err
		}
	}
	return starlark.NewList(values), nil
}

func (cat *catalog) getHelp(call *builtinCall) (starlark.Value, error) {
	var name string
	if err := call.UnpackArgs(&name); err != nil {
		return nil, err
	}
	specs, err := cat.findSpecs(name)
	return helpType.NewRecord(starlark.String(name), starlark.String(extension.FormatHelp(name, specs))), err
}

// buildTools returns the catalog's spec and help methods as tools in namespace.
func (cat *catalog) buildTools(namespace string, opts extension.Options) []*extension.Tool {
	nameType := contract.String.WithRules(contract.Rules{Description: "The full name of a tool or a namespace."})
	contracts := []*contract.Contract{
		{
			Doc:    "Return the contract of one tool, or a list of those in a namespace or in the whole catalog.",
			Params: []contract.Param{{Name: "name", Type: contract.NewUnionType(nameType, contract.None), Default: starlark.None, ShowDefault: true}},
			Result: contract.Any,
		},
		{
			Doc:    "Return the help text for one tool or namespace of the catalog, without running it.",
			Params: []contract.Param{{Name: "name", Type: nameType}},
			Result: helpType,
		},
	}
	var tools []*extension.Tool
	for i, member := range cat.Members {
		tool := &extension.Tool{Kind: extension.KindTool, Name: namespace + "." + member.Name, Contract: contracts[i], Options: opts}
		tool.Fn = contract.NewBuiltin(tool.Name, member.Signature, member.Fn)
		tool.Title = cmp.Or(tool.Title, fmt.Sprintf("Read a tool's %s", member.Name))
		tool.Capabilities = cmp.Or(tool.Capabilities, new(extension.Capabilities))
		tool.Activity = cmp.Or(tool.Activity, &extension.Activity{Label: tool.Title, EndOnly: true})
		tools = append(tools, tool)
	}
	return tools
}
