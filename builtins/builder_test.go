package builtins_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func TestHookMustAcceptOneArgument(t *testing.T) {
	runner := dialect.NewRunner(dialect.Limits{})
	defer runner.Close()
	loader := builtins.Loader{Runner: runner, Predeclared: builtins.NewPredeclared()}
	for params, isValid := range map[string]bool{
		"call": true, "call = None": true, "*args": true, "call, more = 1, *args, flag = 2, **kwargs": true,
		"": false, "**kwargs": false, "call, more": false, "*, call": false, "*args, flag": false, "call = None, *, flag": false,
	} {
		src := "def guard(" + params + "): pass\n" +
			`vis.register_extension(vis.Extension("a", "A test.", op_hooks = [vis.Guard(["shell"], guard)]))`
		files := fstest.MapFS{"a.star": {Data: []byte(src)}}
		_, err := loader.LoadExtension(t.Context(), builtins.Source{Entry: "a.star", ReadFile: files.ReadFile})
		if (err == nil) != isValid || err != nil && !strings.Contains(err.Error(), "write guard(call)") {
			t.Errorf("guard(%s): got error %v, expected an error: %v", params, err, !isValid)
		}
	}
}
