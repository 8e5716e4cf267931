package starhost_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
)

func TestLoadErrorHasEveryDiagnostic(t *testing.T) {
	err := startMemoryHost(t, starhost.Options{}).Validate(t.Context(), "a.star", []byte("def f(x):\n    unused = vis.blok()\n    return x is None"))
	loadErr, _ := errors.AsType[*starhost.Error](err)
	if loadErr == nil || loadErr.Line != 2 {
		t.Fatalf("got %v, expected an error on line 2", err)
	}
	var rules []string
	for _, diagnostic := range loadErr.Diagnostics {
		rules = append(rules, diagnostic.Rule)
	}
	if expected := []string{"unused-name", "unknown-member", "python-syntax"}; !slices.Equal(rules, expected) {
		t.Errorf("got %q, expected %q", rules, expected)
	}
}

// An upgrade can make the analysis reject files that have not changed. Here the program loses a function.
func TestLastGoodVersionRunsDespiteNewAnalysisError(t *testing.T) {
	newModules := func(functionName string) []starhost.Module {
		handler := starhost.Typed(func(context.Context, noArguments) (int, error) { return 1, nil })
		return []starhost.Module{{Name: "lib", Funcs: []starhost.Func{{Name: functionName, Handler: handler}}}}
	}
	fixture := startHost(t, starhost.Options{Modules: newModules("old")}, "a.star", buildTool("a", "rare = False", "return lib.old() if rare else 7"))
	fixture.expectResult("a", nil, "7")
	fixture.opts.Modules = newModules("renamed")
	for range 2 { // the second host would find cached code if the first had stored any
		upgraded := fixture.startAnotherHost()
		if result, err := upgraded.Call(t.Context(), "a", nil); err != nil || !result.Stale || result.Value() != int64(7) {
			t.Errorf("got %+v and %v, expected 7 from a stale version", result, err)
		}
		if findings := upgraded.Check(false); len(findings) != 1 || findings[0].Diagnostic.Rule != "unknown-member" {
			t.Errorf("got %+v, expected the unknown member", findings)
		}
	}
}
