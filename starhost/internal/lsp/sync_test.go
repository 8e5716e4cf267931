package lsp_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func TestDiagnosticsFollowTheText(t *testing.T) {
	c := newFixture(t, map[string]string{"main.star": "saved = 1\n"}).startClient(nil)
	c.openDocument("main.star", "def f():\n    unused = 1\n    return vis.fs.red\n")
	diagnostics := c.waitForDiagnostics("main.star")
	c.expectEqual("warning", []any{diagnostics[0].Severity, diagnostics[0].Code, diagnostics[0].Range}, []any{2, "unused-name", newRange(1, 4, 10)})
	c.expectEqual("error", diagnostics[1], diagnostic{newRange(2, 18, 21), 1, "unknown-member", `module vis.fs has no member red (did you mean "read"?)`})

	c.changeDocument("main.star", object{"range": textRange{position{1, 0}, position{2, 0}}, "text": ""}, object{"range": newRange(1, 20, 20), "text": "a"})
	c.expectEqual("after two edits", c.waitForDiagnostics("main.star"), []diagnostic{})
	c.changeDocument("main.star", object{"text": "x = ("})
	c.expectEqual("after a replacement", c.waitForDiagnostics("main.star")[0].Code, "syntax")

	c.sendNotification("textDocument/didClose", c.newDocumentParams("main.star"))
	c.expectEqual("after closing", c.waitForDiagnosticCount(0), []diagnostic{})
	c.expectEqual("hover after closing", c.getHoverText(c.newPositionParams("main.star", position{})), "")
}

func TestDiagnosticsFollowLoadedFiles(t *testing.T) {
	c := newFixture(t, map[string]string{"_middle.star": "load('_base.star', 'f')\ng = f\n", "_base.star": "def f(a): pass\n"}).startClient(nil)
	c.openDocument("main.star", "load('_middle.star', 'g')\ng(1)\n")
	c.waitForDiagnosticCount(0)
	c.openDocument("_base.star", "def f(): pass\n")
	c.waitForDiagnosticCount(1)
	c.changeDocument("_base.star", object{"range": newRange(0, 6, 6), "text": "b"})
	c.waitForDiagnosticCount(0)
	c.writeFile("_base.star", "def f(a, b): pass\n")
	c.sendNotification("textDocument/didClose", c.newDocumentParams("_base.star"))
	c.waitForDiagnosticCount(1)

	// The client reports none of these changes.
	c.writeFile("_middle.star", "g = print\n")
	c.waitForDiagnosticCount(0)
	c.requireNoError(os.Remove(c.getPath("_middle.star")))
	c.expectEqual("deleted file", c.waitForDiagnosticCount(1)[0].Code, "load")
	c.writeFile("_middle.star", "load('main.star', 'cycle')\ng = print\n")
	c.waitForDiagnosticCount(0)
}

func TestPositionEncodings(t *testing.T) {
	const prefix = "é = '😀'; print(é, " // 18 code points
	for _, test := range []struct {
		offered                 []string
		selected                string
		prefixLength, bomLength int
	}{
		{nil, "utf-16", 19, 1}, {[]string{"utf-7"}, "utf-16", 19, 1}, {[]string{"utf-16", "utf-8"}, "utf-16", 19, 1},
		{[]string{"utf-8", "utf-16"}, "utf-8", 23, 3}, {[]string{"utf-7", "utf-32"}, "utf-32", 18, 1},
	} {
		c := newFixture(t, nil).startClient(object{"general": object{"positionEncodings": test.offered}})
		c.expectEqual("encoding", c.encoding, test.selected)
		for header, start := range map[string]position{
			"": {0, 0}, "\ufeff": {0, test.bomLength}, "\ufeff\n": {1, 0}, "pass\r\n\r\n": {2, 0}, "pass\r\r": {2, 0}, "\n\r\r\n": {3, 0},
		} {
			subject, line, column := fmt.Sprintf("%s after %q", test.selected, header), start.Line, start.Character+test.prefixLength
			c.openDocument("main.star", header+prefix+"bad)\r\n")
			c.expectEqual(subject, c.waitForDiagnostics("main.star")[0].Range, newRange(line, column, column+3))
			c.changeDocument("main.star", object{"range": newRange(line, column, column+3), "text": "len"})
			c.expectEqual(subject, c.waitForDiagnostics("main.star"), []diagnostic{})
			var hover struct{ Range textRange }
			c.callMethod("textDocument/hover", c.newPositionParams("main.star", position{line, column}), &hover)
			c.expectEqual(subject, hover.Range, newRange(line, column, column+3))
		}
	}
}

func TestPositionsAreClamped(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	c.openDocument("main.star", "a = '😀'\r\nb = ")
	c.changeDocument("main.star",
		object{"range": newRange(0, 6, 6), "text": "x"}, // inside the surrogate pair
		object{"range": newRange(0, 999, 999), "text": ".split()"},
		object{"range": newRange(1<<31-1, 1<<31-1, 1<<31-1), "text": "a"})
	c.expectEqual("diagnostics", c.waitForDiagnostics("main.star"), []diagnostic{})
	for _, cursor := range []position{{1, 999}, {999, 0}} {
		c.expectEqual(fmt.Sprint(cursor), c.getHoverText(c.newPositionParams("main.star", cursor)), "a: list")
	}
}

func TestUnpairedSurrogateCountsAsOneCodeUnit(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	sendRawNotification := func(method, params string) { // the connection's codec rejects the surrogate
		_, err := io.WriteString(c.process, frameBody(`{"jsonrpc":"2.0","method":"textDocument/`+method+`","params":`+params+`}`))
		c.requireNoError(err)
	}
	const text = `"text":"print('\ud83d', bad)"`
	sendRawNotification("didOpen", `{"textDocument":{"uri":"untitled:a",`+text+`}}`)
	c.expectEqual("didOpen", c.waitForDiagnostics("untitled:a")[0].Range, newRange(0, 11, 14))
	sendRawNotification("didChange", `{"textDocument":{"uri":"untitled:a"},"contentChanges":[{`+text+`}]}`)
	c.expectEqual("didChange", c.waitForDiagnostics("untitled:a")[0].Range, newRange(0, 11, 14))
}

func TestDocumentOverTheSourceLimit(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	cursor := c.openDocument("main.star", "‸a=1\n#"+strings.Repeat("x", 1<<20))
	if diagnostics := c.waitForDiagnostics("main.star"); len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, "larger than the limit of 1 MiB") {
		t.Errorf("got %+v, expected the size error", diagnostics)
	}
	c.expectEqual("hover", c.getHoverText(cursor), "")
	c.expectEqual("formatting", c.formatMainFile(), []textEdit(nil))
	c.changeDocument("main.star", object{"range": newRange(1, 0, 1<<21), "text": ""})
	c.expectEqual("hover after shrinking", c.getHoverText(cursor), "a: int")
}

func TestRejectedChangeDisablesEdits(t *testing.T) {
	c := newFixture(t, nil).startClient(nil)
	for _, change := range []object{{"range": "all", "text": "b=2"}, {"range": object{}, "text": "b=2"}, {"range": newRange(-1, 0, 0), "text": "b=2"}, {"text": 2}, {}} {
		cursor := c.openDocument("main.star", "‸a=1\n")
		c.changeDocument("main.star", change)
		c.changeDocument("main.star", object{"range": newRange(0, 0, 0), "text": "c"})
		if diagnostics := c.waitForDiagnostics("main.star"); len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, "reopen") {
			t.Errorf("%v: got %+v, expected advice to reopen the file", change, diagnostics)
		}
		c.expectEqual("formatting", c.formatMainFile(), []textEdit(nil))
		c.changeDocument("main.star", object{"text": "a = 1"})
		c.expectEqual("hover after a replacement", c.getHoverText(cursor), "a: int")
	}
}

// BenchmarkChangeToDiagnostics times a keystroke, from sending didChange to receiving publishDiagnostics.
func BenchmarkChangeToDiagnostics(b *testing.B) {
	const function = `def find_%d(word: str, limit: int = 10) -> list[str]:
    """Find the lines that contain word."""
    found = []
    for line in vis.fs.read_text("notes.txt").splitlines():
        if word in line.lower() and len(found) < limit:
            found.append(f"{len(found)}: {line.strip()}")
    if not found:
        vis.fail("no line has %%s" %% word, code = "not_found")
    return sorted(found)

`
	for _, lineCount := range []int{2000, 20000} {
		b.Run(fmt.Sprint("lines=", lineCount), func(b *testing.B) {
			var source strings.Builder
			for i := range lineCount / strings.Count(function, "\n") {
				fmt.Fprintf(&source, function, i)
			}
			c := newFixture(b, nil).startClient(nil)
			c.openDocument("main.star", source.String())
			c.expectEqual("diagnostics", c.waitForDiagnostics("main.star"), []diagnostic{})
			for b.Loop() { // alternately misspells and corrects the name sorted
				c.changeDocument("main.star", object{"range": newRange(lineCount/2+8, 11, 12), "text": []string{"s", "z"}[c.version%2]})
				c.expectEqual("diagnostic count", len(c.waitForDiagnostics("main.star")), 1-c.version%2)
			}
		})
	}
}
