package builtins_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"testing/fstest"
	"time"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

func Example() {
	files := fstest.MapFS{"greet.star": {Data: []byte(`
def hello(name: str = "world") -> str:
    """Greet someone."""
    return "Hello, " + name

vis.register_extension(vis.Extension("greet", "Greets people.", symbols = [vis.Symbol(hello)]))
`)}}
	runner := dialect.NewRunner(dialect.Limits{})
	loader := builtins.Loader{Runner: runner, Timeout: 5 * time.Second, Predeclared: builtins.NewPredeclared(), Logger: slog.Default()}
	loaded, err := loader.LoadExtension(context.Background(), builtins.Source{Dir: "ext", Entry: "greet.star", ReadFile: files.ReadFile})
	runner.Close()
	if err != nil {
		log.Fatal(err)
	}
	for _, tool := range loaded.Extension.Tools {
		fmt.Println(tool.GetSpec().Usage)
	}
	// Output: hello(name: str = "world") -> str
}
