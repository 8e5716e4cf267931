package lsp_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/starhost/internal/testkit"
)

func TestHover(t *testing.T) {
	c := newFixture(t, map[string]string{"_helpers.star": helperSource}).startClient(nil)
	const (
		load      = `load("_helpers.star", "Task", "Mode", times = "scale")` + "\n"
		scaleHelp = "scale(value: int, factor = 2) -> int\n\nMultiply value.\n\nThe factor is optional."
	)
	for source, expected := range map[string]string{
		load + "ti‸mes(1)":                    scaleHelp,
		`load("_helpers.star", "sc‸ale")`:     scaleHelp,
		load + "times(fac‸tor = 1)":           "factor = 2",
		load + "Mo‸de":                        `Mode = Literal["fast", "safe"]`,
		load + "Ta‸sk":                        "Task(title: str, mode: Literal[\"fast\", \"safe\"]) -> Task\n\nA unit of work.",
		load + "Task('a', 'fast').ti‸tle":     "Task.title: str",
		load + "def f(a: Task): print(‸a)":    "a: Task",
		"wor‸ds = 'a b'.split()":              "words: list[str]",
		"def f(n: int): return f'{n‸:>3}'":    "n: int",
		"def f(a): return ‸a":                 "a",
		"def f(call: vis.Call): call.o‸p":     "vis.Call.op: str\n\nThe name of the tool or the operation.",
		"undefin‸ed":                          "",
		"x = 'te‸xt' # comment":               "",
		"def broken(:\nnames = ['a']\nna‸mes": "names: list",
	} {
		c.expectEqual(source, c.getHoverText(c.openDocument("main.star", source)), expected)
	}

	c = c.startClient(object{"textDocument": object{"hover": object{"contentFormat": []string{"markdown", "plaintext"}}}})
	c.expectEqual("Markdown", c.getHoverText(c.openDocument("main.star", "x‸ = 1")), "```python\nx: int\n```")
}

func TestHoverMatchesTheDocCommand(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	for _, member := range append(builtins.BuildReference(), testkit.BuildReference()...) {
		c.expectEqual(member.Name, c.getHoverText(c.openDocument("a_test.star", member.Name+cursorMarker)), strings.TrimSpace(member.FormatUsage()+"\n\n"+member.Doc))
	}
	output, err := c.newCommand("doc", "vis.Guard", "--json").Output()
	c.requireNoError(err)
	var topic struct{ Usage, Text string }
	c.requireNoError(json.Unmarshal(output, &topic))
	c.expectEqual("vis.Guard", c.getHoverText(c.openDocument("main.star", "vis.Gu‸ard")), topic.Usage+"\n\n"+topic.Text)
}

type signatureHelp[Label any] struct {
	ActiveParameter int
	Signatures      []struct {
		Label, Documentation string
		Parameters           []struct{ Label Label }
	}
}

func TestSignatureHelp(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	const definition = "def f(a, b = 2, *rest, key = None):\n    'Doc.'\n"
	for call, expected := range map[string]string{
		"f(‸": "a", "f(1‸, 2)": "a", "f(1, ‸": "b = 2", "f(1, 2, 3, ‸)": "*rest", "f(key = ‸)": "key = None", "f(key = ‸, a = 1)": "key = None",
		"f([1, ‸])": "a", "f('a, ‸')": "a", "f(len([]), ‸)": "b = 2", "f(\n    1,\n    ‸": "b = 2", "x = f'{f(1, ‸)}'": "b = 2", "f(f'{1‸}')": "a",
		"f(a = 1, ‸)": "no parameter", "f(1)‸": "no call", "unknown(‸)": "no call",
	} {
		var help signatureHelp[string]
		c.callMethod("textDocument/signatureHelp", c.openDocument("main.star", definition+call), &help)
		actual := "no call"
		for _, signature := range help.Signatures {
			c.expectEqual(call, signature.Label+signature.Documentation, "f(a, b = 2, *rest, key = None)Doc.")
			if actual = "no parameter"; help.ActiveParameter < len(signature.Parameters) {
				actual = signature.Parameters[help.ActiveParameter].Label
			}
		}
		c.expectEqual(call, actual, expected)
	}

	var builtinHelp signatureHelp[string]
	c.callMethod("textDocument/signatureHelp", c.openDocument("main.star", "vis.fs.write(‸"), &builtinHelp)
	signature := builtinHelp.Signatures[0]
	c.expectEqual("builtin", signature.Label+"\n\n"+signature.Documentation, c.getHoverText(c.openDocument("main.star", "vis.fs.write‸")))

	c = c.startClient(object{"textDocument": object{"signatureHelp": object{"signatureInformation": object{"parameterInformation": object{"labelOffsetSupport": true}}}}})
	var help signatureHelp[[2]int]
	c.callMethod("textDocument/signatureHelp", c.openDocument("main.star", "def aé(aa, a): pass\naé(‸)"), &help)
	c.expectEqual("offsets", help.Signatures[0].Parameters, []struct{ Label [2]int }{{[2]int{3, 5}}, {[2]int{7, 8}}})
}
