package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func assertCatalog(call *testCall, _ extension.Scope) (starlark.Value, error) {
	var (
		catalog                          catalogArg
		names, mutations                 starlark.Value
		expectedNames, expectedMutations []string
		specs                            []struct{ Name, Tag, Description string }
		stringListType                   = contract.NewListType(contract.String)
	)
	if err := call.UnpackArgs(&catalog, &names, &mutations); err != nil {
		return nil, err
	}
	callMethod := func(method string, target any, args ...starlark.Value) error {
		fn, _ := catalog.Attr(method) // every catalog has it
		value, err := starlark.Call(call.Thread, fn, args, nil)
		return cmp.Or(err, call.DecodeArg(method, contract.Any, value, target))
	}
	if err := cmp.Or(
		call.DecodeArg("names", stringListType, names, &expectedNames),
		call.DecodeArg("mutations", stringListType, mutations, &expectedMutations),
		callMethod("spec", &specs),
	); err != nil {
		return nil, err
	}
	var actualNames, actualMutations, failures []string
	for _, spec := range specs {
		if actualNames = append(actualNames, spec.Name); spec.Tag == extension.TagMutation {
			actualMutations = append(actualMutations, spec.Name)
		}
		var help struct{ Text string }
		if err := callMethod("help", &help, starlark.String(spec.Name)); err != nil {
			return nil, err
		}
		if strings.TrimSpace(spec.Description) == "" || !strings.Contains(help.Text, spec.Name) {
			failures = append(failures, spec.Name+" has no help")
		}
	}
	reportMissing := func(message string, names, others []string) {
		for _, name := range names {
			if !slices.Contains(others, name) {
				failures = append(failures, name+" "+message)
			}
		}
	}
	reportMissing("is not in the catalog", expectedNames, actualNames)
	reportMissing("is in the catalog, but not in names", actualNames, expectedNames)
	reportMissing("is not tagged as a mutation", expectedMutations, actualMutations)
	reportMissing("is tagged as a mutation, but is not in mutations", actualMutations, expectedMutations)
	if len(failures) > 0 {
		return call.failTest("", "%s", strings.Join(failures, "; "))
	}
	return starlark.None, nil
}

// A catalogArg unpacks a vis.Catalog.
type catalogArg struct{ starlark.HasAttrs }

// Unpack implements [starlark.Unpacker].
func (c *catalogArg) Unpack(arg starlark.Value) error {
	if c.HasAttrs, _ = arg.(starlark.HasAttrs); c.HasAttrs == nil || !slices.Equal(slices.Sorted(slices.Values(c.AttrNames())), []string{"help", "spec"}) {
		return fmt.Errorf("got %s, expected a vis.Catalog; load it from the file that defines it", arg.Type())
	}
	return nil
}
