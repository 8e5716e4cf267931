package lsp_test

import (
	"slices"
	"strings"
	"testing"
)

const helperSource = `Mode = Literal["fast", "safe"]
Task = record("Task", "A unit of work.", title = str, mode = Mode)
_PRIVATE = 1

def scale(value: int, factor = 2) -> int:
    """Multiply value.

    The factor is optional.
    """
    return value * factor * _PRIVATE
`

const toolsSource = `def build(name):
    def run():
        """Run."""
    return vis.Symbol(run, name = "made_" + name)

vis.register_extension(vis.Extension("tools", "Tools.", symbols = [build("a")]))
`

func TestCompletion(t *testing.T) {
	c := newFixture(t, map[string]string{"_helpers.star": helperSource, "tools.star": toolsSource, "pkg/util.star": "", "tools_test.star": ""}).startClient(nil)
	const (
		load  = `load("_helpers.star", "Task", "Mode", "scale")` + "\n"
		guard = "\nvis.Guard([\"shell\"], check)\n"
	)
	// expected lists labels, separated by commas. A label after - must be absent. An empty list requires no completion.
	for _, test := range []struct{ source, expected string }{
		{"LIMIT = 1\ndef f(a):\n    b = 1\n    ‸\ndef g(c): pass\n", "a,b,f,g,LIMIT,vis,len,json,return,-c,-assert"},
		{"def f(a):\n    ‸", "a"},
		{"def f(a):\n    pass\n‸", "f,-a"},
		{"def f(a):\n    def g(b):\n        pass\n    ‸", "a,g,-b"},
		{"x = [it‸ for item in []]\n", "item"},
		{"x = [1 for item in []]\n‸", "x,-item"},
		{"f = lambda arg: ‸", "arg"},
		{"vis.‸", "fs,Guard,call,-len"},
		{"def f():\n    vis.fs.re‸\n    return 1\n", "read_text,-Guard"},
		{"s = 'a'\ns.in‸", "index,split"},
		{"print(vis.‸\n    1)", "fs"},
		{"def f(s: str):\n    return f'{s.‸}'", "split"},
		{"def f(name):\n    return f'a {‸} b'", "name"},
		{"re.search('a', 'b').‸", "group"},
		{load + "def f(task: Task):\n    task.‸", "title,mode"},
		{load + "def f(task: Task):\n    task['‸']", "title,mode"},
		{load + "Task(‸", "title =,mode =,scale"},
		{load + "Task('a', mode = '‸')", "fast,safe,-scale"},
		{load + "Task(mode = ‸)", `"fast",scale,-title =`},
		{load + "def f(task: Task):\n    if task.mode == \"‸", "fast,safe"},
		{load + "def f(mode: Mode = '‸'):\n    return mode in ['fast']", "fast,safe"},
		{load + "def f(mode: Mode):\n    return mode in ['‸']", "fast,safe"},
		{load + "scale(1, ‸)", "factor =,-value ="},
		{load + "scale(1 + ‸)", "scale,-factor ="},
		{"vis.Extension(\n    name = 'a',\n    ‸\n    version = '1',\n)", "description =,-name =,-version ="},
		{"vis.Extension(\n    name = 'a',\n    ‸", "description =,-name ="},
		{"vis.OpHook([], print, phase = \"‸\")", "before,after,-"},
		{"def check(call):\n    call.‸" + guard, "args,op"},
		{"def check(call):\n    call.args[\"‸\"]" + guard, "command,cwd,-paths"},
		{"def check(call):\n    call.args[\"co‸" + guard, "command"},
		{"def check(call):\n    call.args.get('‸')" + guard, "command"},
		{"def check(call):\n    return '‸' in call.args" + guard, "command"},
		{"def check(call):\n    return f\"{call.args['‸']}\"" + guard, "command"},
		{"def check(call):\n    return call.op == '‸'" + guard, "shell,made_a"},
		{"vis.Guard([\"‸", "shell,patch,made_a"},
		{"vis.OpHook(fn = print, ops = ['read', '‸'])", "shell,made_a"},
		{"def unsaved(): pass\nvis.Symbol(unsaved)\ndef f():\n    vis.call('‸')", "made_a,unsaved,-shell"},
		{"load('‸", "_helpers.star,pkg/util.star,-main.star,-tools_test.star"},
		{"load('_helpers.star', 'Task', '‸')", "Mode,scale,-Task,-_PRIVATE"},
		{"load('_helpers.star', s = 'sc‸", "scale"},
		{"load('_helpers.star', ‸)", ""},
		{"# vis.‸", ""},
		{"x = 'vis.‸'", ""},
		{"x = f'vis.‸ {1}'", ""},
		{"x = 'a'‸", ""},
		{"x = 1.‸", ""},
		{"def na‸(): pass", ""},
		{"def f(unknown):\n    unknown.‸", ""},
		{"def f():\n    vis.call('made_a', '‸')", ""},
	} {
		labels := c.listCompletionLabels(c.openDocument("main.star", test.source))
		if test.expected == "" {
			c.expectEqual(test.source, labels, []string(nil))
			continue
		}
		for expected := range strings.SplitSeq(test.expected, ",") {
			if label, isExcluded := strings.CutPrefix(expected, "-"); slices.Contains(labels, label) == isExcluded {
				t.Errorf("%q: got %q, expected %q", test.source, labels, expected)
			}
		}
	}
	c.expectEqual("load paths in a package", c.listCompletionLabels(c.openDocument("pkg/extension.star", "load('‸')")),
		[]string{"../_helpers.star", "../main.star", "util.star", "../tools.star"})
	if labels := c.listCompletionLabels(c.openDocument("a_test.star", "assert.‸")); !slices.Contains(labels, "fails") {
		t.Errorf("got %q, expected the members of assert", labels)
	}
}

func TestCompletionReplacesTheTypedText(t *testing.T) {
	c := newFixture(t, map[string]string{"pkg/util.star": ""}).startClient(nil)
	for _, test := range []struct{ source, label, expected string }{
		{"x = '😀'; vis.fs.rea‸", "read_text", "x = '😀'; vis.fs.read_text"},
		{"vis.Extension(na‸)", "name =", "vis.Extension(name = )"},
		{"vis.Extension(na‸ = 'a')", "name =", "vis.Extension(name = 'a')"},
		{"load('pkg/u‸', 'a')", "pkg/util.star", "load('pkg/util.star', 'a')"},
		{"def f(a: Literal[\"it's\"]): pass\nf('‸')", "it's", "def f(a: Literal[\"it's\"]): pass\nf('it\\'s')"},
	} {
		items := c.listCompletions(c.openDocument("main.star", test.source))
		index := slices.IndexFunc(items, func(item completionItem) bool { return item.Label == test.label })
		if index < 0 {
			t.Fatalf("%q: got %v, expected %s", test.source, items, test.label)
		}
		c.expectEqual(test.source, c.applyEdits(strings.Replace(test.source, cursorMarker, "", 1), []textEdit{items[index].TextEdit}), test.expected)
	}
}
