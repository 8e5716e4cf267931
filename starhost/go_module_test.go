package starhost

import (
	"context"
	"testing"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
)

func TestModuleMembersHaveSignatures(t *testing.T) {
	type retryInput struct {
		Names   []string      `json:"names"`
		Timeout time.Duration `json:"timeout"`
		Count   int           `json:"count" default:"3"`
		OnRetry Callback      `json:"on_retry"`
	}
	retry := Func{Name: "retry", Description: "Retries.", Handler: Typed(func(context.Context, retryInput) (bool, error) { return true, nil })}
	invalid := retry
	invalid.Capabilities = []string{"unknown"}
	host := &Host{opts: Options{Modules: []Module{{Name: "valid", Funcs: []Func{retry}}, {Name: "invalid", Funcs: []Func{invalid}}}}}
	predeclared := starlark.StringDict{}
	if err := host.addModules(predeclared); err != nil {
		t.Fatal(err)
	}
	for moduleName, expected := range map[string]string{
		"valid":   "retry(names: list[str], timeout: time.Duration, count: int = 3, on_retry: Callable) -> bool",
		"invalid": "retry(*args, **kwargs)",
	} {
		if member := predeclared[moduleName].(*contract.Module).Members[0]; member.FormatUsage() != expected || member.Doc != retry.Description {
			t.Errorf("%s: got %s with the documentation %q, expected %s", moduleName, member.FormatUsage(), member.Doc, expected)
		}
	}
}
