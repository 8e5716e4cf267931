package lsp_test

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"
)

// listLocations returns the result of method as FILE:LINE:START-END, separated by spaces.
func (c *client) listLocations(method string, params object) string {
	c.Helper()
	var locations []struct {
		URI   string
		Range textRange
	}
	c.callMethod("textDocument/"+method, params, &locations)
	var parts []string
	for _, l := range locations {
		parts = append(parts, fmt.Sprintf("%s:%d:%d-%d", path.Base(l.URI), l.Range.Start.Line, l.Range.Start.Character, l.Range.End.Character))
	}
	return strings.Join(parts, " ")
}

func (c *client) listReferences(params object, includesDeclaration bool) string {
	c.Helper()
	params["context"] = object{"includeDeclaration": includesDeclaration}
	return c.listLocations("references", params)
}

func TestDefinition(t *testing.T) {
	c := newFixture(t, map[string]string{"_helpers.star": "\ufeff" + helperSource}).startClient(nil)
	const load = `load("../_helpers.star", "Task", "Mode", times = "scale")` + "\n"
	for source, expected := range map[string]string{
		load + "ti‸mes(1)":                          "_helpers.star:4:4-9",
		load + "def f(m: Mo‸de): pass":              "_helpers.star:0:0-4",
		load + "times(fact‸or = 1)":                 "_helpers.star:4:22-28",
		load + "def f(t: Task): t.tit‸le":           "_helpers.star:1:41-46",
		load + "Task(tit‸le = 'a')":                 "_helpers.star:1:41-46",
		`load("../_help‸ers.star", "Task")`:         "_helpers.star:0:0-0",
		"load('missing.star', 'a')\n‸a":             "extension.star:0:22-23",
		"a = 1\ndef f(a):\n    return lambda: ‸a\n": "extension.star:1:6-7",
		"vis.f‸s": "",
	} {
		c.expectEqual(source, c.listLocations("definition", c.openDocument("pkg/extension.star", source)), expected)
	}
}

func TestReferences(t *testing.T) {
	c := newFixture(t, map[string]string{
		"_helpers.star":    "def scale(value): pass\nTask = record('Task', title = str)\n",
		"edited.star":      "load('_helpers.star', 'scale')\nscale(1)\nscale(2)\n",
		"other.star":       "def scale(): pass\nscale()\n",
		"pkg/a_test.star":  "load('../_helpers.star', 'Task', s = 'scale')\ns(value = Task(title = 'a').title)\n",
		"../../outer.star": "load('.vis/extensions/_helpers.star', 'scale')\n",
	}).startClient(nil)
	c.openDocument("edited.star", "\nload('_helpers.star', 'scale')\n")
	cursor := c.openDocument("unsaved.star", "load('_helpers.star', 'scale')\nprint(f'{sc‸ale(1)}', lambda scale: scale)\n")
	const uses = "edited.star:1:23-28 a_test.star:0:33-34 a_test.star:0:38-43 a_test.star:1:0-1 unsaved.star:0:23-28 unsaved.star:1:9-14"
	c.expectEqual("with the declaration", c.listReferences(cursor, true), "_helpers.star:0:4-9 "+uses)
	c.expectEqual("without the declaration", c.listReferences(cursor, false), uses)

	cursor = c.openDocument("_helpers.star", "def scale(val‸ue): pass\nTask = record('Task', title = str)\n")
	c.expectEqual("parameter", c.listReferences(cursor, false), "a_test.star:1:2-7")
	c.expectEqual("field", c.listReferences(c.newPositionParams("_helpers.star", position{1, 23}), false), "a_test.star:1:15-20 a_test.star:1:28-33")
}

func TestDocumentsOutsideAnExtensionsDirectory(t *testing.T) {
	c := newFixture(t, map[string]string{"../../lib.star": "a = 1\n", "../../user.star": "load('lib.star', 'a')\n"}).startClient(nil)
	cursor := c.openDocument("../../main.star", "load('lib.star', 'a')\nprint(‸a)\n")
	c.expectEqual("diagnostics", c.waitForDiagnostics("../../main.star"), []diagnostic{})
	c.expectEqual("references", c.listReferences(cursor, true), "lib.star:0:0-1 main.star:0:18-19 main.star:1:6-7 user.star:0:18-19")

	cursor = c.openDocument("untitled:Untitled-1", "a = 1\nprint(‸a, b)\n")
	c.expectEqual("untitled diagnostics", c.waitForDiagnostics("untitled:Untitled-1")[0].Range, newRange(1, 9, 10))
	c.expectEqual("untitled references", c.listReferences(cursor, true), "untitled:Untitled-1:0:0-1 untitled:Untitled-1:1:6-7")
	c.expectEqual("untitled load paths", c.listCompletionLabels(c.openDocument("untitled:Untitled-1", "load('‸')")), []string(nil))
}

func TestLoadStaysInsideTheExtensionsDirectory(t *testing.T) {
	f := newFixture(t, map[string]string{"../../scripts/lib.star": "a = 1\n", "../../../.starhost/extensions/lib.star": "a = 1\n"})
	c := f.startClient(nil, "--dir", "scripts")
	for name, errorCount := range map[string]int{"../../scripts/pkg/a.star": 0, "../../../.starhost/extensions/pkg/a.star": 0, "a.star": 1} {
		c.openDocument(name, "load('../lib.star', 'a')\nprint(a)\n")
		c.expectEqual(name, len(c.waitForDiagnostics(name)), errorCount)
	}
}

func TestBufferOverridesItsFileThroughASymbolicLink(t *testing.T) {
	c := newFixture(t, map[string]string{"../../shared.star": "a = 1\n"}).startClient(nil)
	if err := os.Symlink(c.getPath("../../shared.star"), c.getPath("_link.star")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	c.openDocument("../../shared.star", "\n\na = 1\n")
	c.expectEqual("definition", c.listLocations("definition", c.openDocument("main.star", "load('_link.star', '‸a')")), "shared.star:2:0-1")
}

func TestDocumentSymbols(t *testing.T) {
	const source = "load('a.star', 'a')\nTask = record('Task', title = str)\ndef outer(p):\n    local = 1\n    def inner(): pass\nLIMIT = [x for x in a]\ndef (\n"
	type symbol struct {
		Name, ContainerName string
		Kind                int
		Range               textRange
		Children            []symbol
	}
	c := newFixture(t, nil).startClient(object{"textDocument": object{"documentSymbol": object{"hierarchicalDocumentSymbolSupport": true}}})
	var symbols, flatSymbols []symbol
	c.callMethod("textDocument/documentSymbol", c.openDocument("main.star", source), &symbols)
	c.expectEqual("hierarchy", symbols, []symbol{
		{Name: "Task", Kind: 5, Range: newRange(1, 0, 34), Children: []symbol{{Name: "title", Kind: 8, Range: newRange(1, 22, 33)}}},
		{Name: "outer", Kind: 12, Range: textRange{position{2, 0}, position{4, 21}}, Children: []symbol{{Name: "inner", Kind: 12, Range: newRange(4, 4, 21)}}},
		{Name: "LIMIT", Kind: 13, Range: newRange(5, 0, 22)},
	})
	c = c.startClient(nil)
	c.callMethod("textDocument/documentSymbol", c.openDocument("main.star", source), &flatSymbols)
	c.expectEqual("flat", flatSymbols, []symbol{
		{Name: "Task", Kind: 5}, {Name: "title", ContainerName: "Task", Kind: 8},
		{Name: "outer", Kind: 12}, {Name: "inner", ContainerName: "outer", Kind: 12}, {Name: "LIMIT", Kind: 13},
	})
}
