package lsp_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"

	"github.com/starhost-dev/starhost/starhost"
)

func newEmbedderOptions() starhost.Options {
	type query struct {
		City string `json:"city"`
	}
	forecast := starhost.Typed(func(context.Context, query) (string, error) {
		fmt.Println("this line is not a protocol message")
		return "rain", nil
	})
	resolveCount := 0
	return starhost.Options{
		Modules:    []starhost.Module{{Name: "weather", Description: "Forecasts.", Funcs: []starhost.Func{{Name: "forecast", Description: "Predict the weather.", Handler: forecast, Pure: true}}}},
		Extensions: []starhost.Extension{{Name: "native", Description: "In Go.", Tools: []starhost.Tool{{Name: "go_tool", Description: "A tool.", Handler: forecast}}}},
		Resolve: func(_ context.Context, name string) ([]byte, error) {
			if name == "unstable" {
				if resolveCount++; resolveCount > 1 {
					panic("the second resolution panics")
				}
			} else if name != "units" {
				return nil, fs.ErrNotExist
			}
			return []byte("def convert(degrees): pass\n"), nil
		},
	}
}

func TestEmbedderEnvironment(t *testing.T) {
	f := newFixture(t, map[string]string{"saved.star": "vis.register_extension(vis.Extension('saved', weather.forecast('Oslo')))\n"})
	f.program = "embedder"
	c := f.startClient(nil)
	cursor := c.openDocument("main.star", "load('@units', 'convert')\nconvert(weather.‸forecast(town = 'Oslo'))\n")
	diagnostics := c.waitForDiagnostics("main.star")
	c.expectEqual("diagnostics", []any{len(diagnostics), diagnostics[0].Range}, []any{1, newRange(1, 25, 29)})
	c.expectEqual("members", c.listCompletionLabels(cursor), []string{"forecast"})
	help, err := c.newCommand("doc", "weather.forecast").Output()
	c.requireNoError(err)
	for _, line := range []string{"weather.forecast(city: str) -> str", "Predict the weather."} {
		c.expectEqual(line, []bool{strings.Contains(c.getHoverText(cursor), line), strings.Contains(string(help), line)}, []bool{true, true})
	}
	cursor = c.newPositionParams("main.star", position{1, 0})
	c.expectEqual("hover in a library", c.getHoverText(cursor), "convert(degrees)")
	c.expectEqual("definition in a library", c.listLocations("definition", cursor), "")

	// Listing the tools loads saved.star, which prints.
	c.expectEqual("tools", c.listCompletionLabels(c.openDocument("main.star", "vis.call('‸')")), []string{"go_tool"})
	c.requireNoError(c.process.Close())
	c.process.waitForExit()
	c.expectEqual("stderr", c.process.stderr.String(), "this line is not a protocol message\n")
}

func TestPanicFailsOneRequest(t *testing.T) {
	f := newFixture(t, map[string]string{"other.star": "load('@unstable', 'convert')\n"})
	f.program = "embedder"
	c := f.startClient(nil)
	cursor := c.openDocument("main.star", "load('@unstable', 'convert')\n‸convert(1)\n")
	cursor["context"] = object{"includeDeclaration": true}
	c.expectEqual("references", getErrorCode(c.tryMethod("textDocument/references", cursor, nil)), jsonrpc2.InternalError)
	c.expectEqual("hover", c.getHoverText(cursor), "convert(degrees)")

	c.changeDocument("main.star", object{"range": newRange(1, 8, 9), "text": "2"})
	if diagnostics := c.waitForDiagnostics("main.star"); len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, "internal error") {
		t.Errorf("got %+v, expected an internal error", diagnostics)
	}
	c.changeDocument("main.star", object{"text": "pass"})
	c.expectEqual("diagnostics", c.waitForDiagnostics("main.star"), []diagnostic{})
}

func TestServerRunsNoHandlerAndWritesNoFile(t *testing.T) {
	const source = `print("loading")

def touch(*args):
    vis.fs.write("marker", "ran")
    vis.state["ran"] = True
    return {}

def tool():
    """Write the marker."""
    touch()
    vis.call("‸tool")

vis.register_extension(vis.Extension(
    "effects", "Writes a file.", symbols = [vis.Symbol(tool, name = "saved" + "_tool")],
    activation = touch, ctx = touch, prompt = touch, op_hooks = [vis.Guard(["*"], touch)],
))
`
	f := newFixture(t, map[string]string{"effects.star": strings.Replace(source, cursorMarker, "", 1)})
	f.requireNoError(f.newCommand("trust").Run())
	filesBefore := f.listFiles()
	c := f.startClient(nil, "--trust", "--policy", "strict")
	params := c.openDocument("effects.star", source)
	c.expectEqual("tools", c.listCompletionLabels(params), []string{"saved_tool"})
	params["position"], params["range"], params["context"] = position{9, 5}, newRange(9, 5, 5), object{}
	for _, method := range []string{"completion", "hover", "signatureHelp", "definition", "references", "documentSymbol", "codeAction", "formatting"} {
		c.callMethod("textDocument/"+method, params, nil)
	}
	c.callMethod("shutdown", nil, nil)
	c.sendNotification("exit", nil)
	c.expectEqual("exit status", c.process.waitForExit(), 0)
	c.expectEqual("files", f.listFiles(), filesBefore)
	c.expectEqual("stderr", c.process.stderr.String(), "")

	f.requireNoError(f.newCommand("context").Run())
	if _, err := os.Stat(f.getPath("../../marker")); err != nil {
		t.Errorf("got %v, expected a command that runs the handlers to write the marker", err)
	}
}

func TestToolCompletionSurvivesAnEndlessLoad(t *testing.T) {
	c := newFixture(t, map[string]string{"endless.star": "while True:\n    pass\n", "tools.star": toolsSource}).startClient(nil)
	if labels := c.listCompletionLabels(c.openDocument("untitled:a", "vis.call('‸')")); !slices.Contains(labels, "made_a") {
		t.Errorf("got %q, expected the tool of the other extension", labels)
	}
}
