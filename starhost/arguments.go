package starhost

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// callInput holds the arguments of a call: the Request of an external caller, or the args and
// kwargs of a script.
type callInput struct {
	Request
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

// bindArguments converts arguments to Starlark values and validates them against the contract of
// tool.
func (r *requestContext) bindArguments(tool *extension.Tool, arguments *callInput) (args contract.Arguments, err error) {
	binder := tool.Contract.NewBinder(r.host.limits)
	if tool.Contract.TakesDict { // true only for Go handlers
		binder.RequireUTF8()
	}
	if r.host.opts.ExactArguments {
		binder.RequireExactTypes()
	}
	if tool.Kind == extension.KindExtensionPoint {
		binder.IgnoreUnknown()
	}
	if arguments.args != nil || arguments.kwargs != nil {
		binder.AddCallArguments(arguments.args, arguments.kwargs)
	}
	if err = r.bindRequest(&binder, &arguments.Request); err == nil {
		args, err = binder.ValidateArguments()
	}
	if err != nil && tool.Kind == extension.KindExtensionPoint { // the implementation declares what it needs, so the cause is there
		return args, wrapValidationError(err, CodeInvalidArguments, "the parameters of this implementation do not fit the input of "+tool.Name).SetDefaultPosition(tool.File, tool.Line)
	} else if err != nil {
		return args, wrapValidationError(err, CodeInvalidArguments, "invalid arguments for "+tool.Name).WithHint("Usage: " + tool.GetSpec().Usage)
	}
	if r.masker.strict != nil {
		argsByName := args.BuildDict()
		for _, param := range tool.Contract.Params {
			if value, isPresent, _ := argsByName.Get(starlark.String(param.Name)); isPresent { // Get cannot fail for a string key
				r.masker.registerIdentifiers(param.Type, value)
			}
		}
	}
	return args, nil
}

func (r *requestContext) bindRequest(binder *contract.Binder, req *Request) error {
	for i, goValue := range req.Values {
		value, err := r.convertCallerValue(goValue)
		if err != nil {
			return fmt.Errorf("value %d: %w", i+1, err)
		}
		binder.AddPositional(value)
	}
	if len(req.JSON) > 0 {
		object, err := r.convertCallerValue(req.JSON)
		if err != nil {
			return err
		}
		if dict, ok := object.(*starlark.Dict); ok {
			for name, value := range contract.IterateEntries(dict) {
				binder.AddKeyword(contract.FormatValue(name), value)
			}
		} else if object != starlark.None {
			return fmt.Errorf("got a JSON %s, expected an object of arguments by name", object.Type())
		}
	}
	if req.isTyped {
		arguments := req.input
		if req.isSplit {
			arguments = req.Args
		}
		return cmp.Or(binder.AddGoArguments(arguments, r.masker.unmaskValue), binder.AddOmittedFields(req.input))
	}
	// Sort the names so that validation errors have a deterministic order.
	names := make([]string, 0, 8)
	for name := range req.Args {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		value, err := r.convertCallerValue(req.Args[name])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		binder.AddKeyword(name, value)
	}
	return nil
}

// convertCallerValue converts an external caller's goValue to Starlark, and replaces pseudonyms
// with their original values.
func (r *requestContext) convertCallerValue(goValue any) (starlark.Value, error) {
	value, err := contract.ConvertFromGo(goValue, r.host.limits)
	if err != nil {
		return nil, err
	}
	return r.masker.unmaskValue(value), nil
}
