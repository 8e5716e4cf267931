package lsp_test

import (
	"strings"
	"testing"
)

// listActionResults opens source, and returns the text after each code action at its cursor, by kind and title.
func (c *client) listActionResults(source string, kinds ...string) map[string]string {
	c.Helper()
	params := c.openDocument("main.star", source)
	params["range"], params["context"] = object{"start": params["position"], "end": params["position"]}, object{"diagnostics": []any{}, "only": kinds}
	var actions []struct {
		Title, Kind string
		Edit        struct{ Changes map[string][]textEdit }
	}
	c.callMethod("textDocument/codeAction", params, &actions)
	results := map[string]string{}
	for _, action := range actions {
		results[action.Kind+": "+action.Title] = c.applyEdits(strings.Replace(source, cursorMarker, "", 1), action.Edit.Changes[c.getURI("main.star")])
	}
	return results
}

func TestCodeActions(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	const source, fixAll = "a = {1, *[2]}\r\nb = '😀', 1 in{‸1}\r\npritn(a is None)\r\n", "source.fixAll: Apply all safe fixes"
	c.expectEqual("safe", c.listActionResults(source, "quickfix"),
		map[string]string{"quickfix: Call set": "a = {1, *[2]}\r\nb = '😀', 1 in set([1])\r\npritn(a is None)\r\n"})
	c.expectEqual("fix all", c.listActionResults(source, "source"),
		map[string]string{fixAll: "a = set([1] + list([2]))\r\nb = '😀', 1 in set([1])\r\npritn(a == None)\r\n"})
	c.expectEqual("several passes", c.listActionResults("def f(a: Optional[Optional[List[int]]]): pass\n‸"),
		map[string]string{fixAll: "def f(a: list[int] | None | None): pass\n"})
	c.expectEqual("unsafe", c.listActionResults("pri‸tn(1)"), map[string]string{"quickfix: Change to print": "print(1)"})
	c.expectEqual("other kind", c.listActionResults(source, "refactor"), map[string]string{})
}

func (c *client) formatMainFile() (edits []textEdit) {
	c.Helper()
	params := c.newDocumentParams("main.star")
	params["options"] = object{"tabSize": 8, "insertSpaces": false}
	c.callMethod("textDocument/formatting", params, &edits)
	return edits
}

func TestFormatting(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	for source, expected := range map[string]string{
		"def f( a ):\n  return a\nx = 1\ny='😀'": "def f(a):\n    return a\nx = 1\ny = '😀'\n",
		"\ufeffx=1\r\ny = 2\r\nz=3\r\n":         "\ufeffx = 1\r\ny = 2\r\nz = 3\r\n",
		"x=1\ry=2\r":                            "x = 1\ry = 2\r",
		"x=(1\n":                                "x=(1\n",
	} {
		c.openDocument("main.star", source)
		c.expectEqual(source, c.applyEdits(source, c.formatMainFile()), expected)
	}
	c.openDocument("main.star", "x = 1\n")
	c.expectEqual("formatted file", c.formatMainFile(), []textEdit{})
}
