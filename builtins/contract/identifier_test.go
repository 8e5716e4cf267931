package contract_test

import (
	"testing"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestMapTextDoesNotExpandSharedParts(t *testing.T) {
	const depth = 24
	var v starlark.Value = starlark.String("secret")
	for range depth {
		v = starlark.Tuple{v, v}
	}
	v, err := contract.Any.ValidateValue("", v, dialect.Limits{Value: 1 << 30}.ApplyDefaults())
	if err != nil {
		t.Fatal(err)
	}
	callCount := 0
	v = contract.NewUnionType(contract.NewListType(contract.Any), contract.None).MapStrings(v, func(string, bool) string {
		callCount++
		return "masked"
	})
	for range depth {
		v = v.(*starlark.List).Index(1)
	}
	if v != starlark.String("masked") || callCount > 1<<20 {
		t.Errorf("got the last leaf %v after %d calls; expected \"masked\" after at most %d", v, callCount, 1<<20)
	}
}
