package dialect_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
)

func Example() {
	const src = `
def rule(width: int = 3) -> str:
    """Draw a line."""
    return "-" * width
`
	names := dialect.NewBuiltins()
	program, err := dialect.CompileFile(parser.Parse("rule.star", []byte(src), parser.Options{}), names.Has)
	if err != nil {
		log.Fatal(err)
	}
	runner := dialect.NewRunner(dialect.Limits{})
	run := runner.StartRun(context.Background(), 5*time.Second, nil)
	var sources dialect.Sources
	globals, err := sources.ExecProgram(run, program, names, nil)
	if err != nil {
		log.Fatal(err)
	}

	sig, _ := sources.ReadSignature(run, globals["rule"])
	fmt.Println(sig.Doc, sig.Params[0].Name, sig.Params[0].Default)
	fmt.Println(run.CallFunction(&sources, globals["rule"], nil, nil))
	fmt.Println(run.CallFunction(&sources, globals["rule"], starlark.Tuple{starlark.MakeInt(1 << 30)}, nil))
	run.ReleaseToPool()
	runner.Close()
	// Output:
	// Draw a line. width 3
	// "---" <nil>
	// <nil> rule.star:4:16: repeated string is larger than the limit of 64 MiB
}
