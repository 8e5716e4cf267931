package stdlib_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/dialect/parser"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/internal/stdlib"
)

// fakeScope is the local value of a run. Its value is the project root.
type fakeScope string

var _ extension.PureScope = fakeScope("")

func (s fakeScope) GetRoot() string                         { return string(s) }
func (fakeScope) WriteLog(slog.Level, string, ...slog.Attr) {}

func newPredeclared() starlark.StringDict {
	names := dialect.NewBuiltins()
	for _, module := range stdlib.NewModules() {
		names[module.Name] = module
	}
	for _, fn := range stdlib.NewFunctions() {
		names[fn.Name] = fn.BuildValue(fn.Name)
	}
	return names
}

// A loadedScript is an executed file whose project root is /proj.
type loadedScript struct {
	runner  *dialect.Runner
	sources dialect.Sources
	globals starlark.StringDict
}

func loadScript(t testing.TB, name, src string, limits dialect.Limits, names starlark.StringDict) (*loadedScript, error) {
	t.Helper()
	script := &loadedScript{runner: dialect.NewRunner(limits)}
	t.Cleanup(script.runner.Close)
	program, err := dialect.CompileFile(parser.Parse(name, []byte(src), parser.Options{}), names.Has)
	if err != nil {
		t.Fatal(err)
	}
	run := script.runner.StartRun(t.Context(), 0, fakeScope("/proj"))
	defer run.ReleaseToPool()
	script.globals, err = script.sources.ExecProgram(run, program, names, nil)
	return script, err
}

func mustLoadScript(t testing.TB, src string, limits dialect.Limits) *loadedScript {
	t.Helper()
	script, err := loadScript(t, "test.star", src, limits, newPredeclared())
	if err != nil {
		t.Fatal(err)
	}
	return script
}

func (s *loadedScript) callFunction(ctx context.Context, name string, args ...starlark.Value) (starlark.Value, error) {
	run := s.runner.StartRun(ctx, 0, fakeScope("/proj"))
	defer run.ReleaseToPool()
	return run.CallFunction(&s.sources, s.globals[name], args, nil)
}

// newAssertions returns the builtins assert_eq(actual, expected, *context) and assert_fails(fn, substring), which
// report to t.
func newAssertions(t *testing.T) starlark.StringDict {
	assertEqual := func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		// Compare the repr strings, because 1 == 1.0.
		if actual, expected := args[0].String(), args[1].String(); actual != expected {
			t.Errorf("%s: got %s, expected %s %s", thread.CallFrame(1).Pos, actual, expected, args[2:])
		}
		return starlark.None, nil
	}
	assertFails := func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		expected := string(args[1].(starlark.String))
		if result, err := starlark.Call(thread, args[0], nil, nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v and error %v, expected an error with %q", thread.CallFrame(1).Pos, result, err, expected)
		}
		return starlark.None, nil
	}
	return starlark.StringDict{"assert_eq": starlark.NewBuiltin("assert_eq", assertEqual), "assert_fails": starlark.NewBuiltin("assert_fails", assertFails)}
}

// TestScripts calls each test_ function of each file in testdata.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.star")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			src, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			names := newPredeclared()
			maps.Copy(names, newAssertions(t))
			script, err := loadScript(t, file, string(src), dialect.Limits{}, names)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range script.globals.Keys() {
				if !strings.HasPrefix(name, "test_") {
					continue
				}
				if _, err := script.callFunction(t.Context(), name); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
	}
}

func TestEveryMemberHasHelp(t *testing.T) {
	members := stdlib.NewFunctions()
	for _, module := range stdlib.NewModules() {
		members = append(members, module.Members...)
		if module.Doc == "" {
			t.Errorf("module %s has no help", module.Name)
		}
	}
	for _, member := range members {
		if member.Doc == "" || (member.Fn != nil) != (member.Signature != nil) {
			t.Errorf("%s: got usage %q and help %q", member.Name, member.FormatUsage(), member.Doc)
		}
	}
}

func TestCommandsDocExample(t *testing.T) {
	help := newPredeclared()["shlex"].(*contract.Module).Members[0].Doc
	paragraphs := strings.Split(help, "\n\n")
	example := strings.NewReplacer(`call.args["command"]`, "line", `call.args["cwd"]`, `"/proj/src"`, "vis.block", "bool").
		Replace(paragraphs[len(paragraphs)-1])
	script := mustLoadScript(t, "def guard(line):\n"+example, dialect.Limits{})
	for line, blocked := range map[string]bool{ // these are only parsed
		"rm -rf ../build":       false,
		"rm ../../file":         false,
		"cd .. && rm -rf ../x":  true,
		"sudo rm -fr ~/x":       true,
		`cd "$X" && rm -r y`:    true,
		"ls | xargs rm -r":      true,
		"echo 'rm -rf /' > log": false,
	} {
		if actual, err := script.callFunction(t.Context(), "guard", starlark.String(line)); err != nil || bool(actual.Truth()) != blocked {
			t.Errorf("%s: got %v and error %v, expected %v", line, actual, err, blocked)
		}
	}
}

func TestClockUnavailableAtLoadTime(t *testing.T) {
	for _, src := range []string{"time.now()", "time.time()", "time.monotonic()", `time.strftime("%Y")`} {
		_, err := loadScript(t, "test.star", src, dialect.Limits{}, newPredeclared())
		if err == nil || !strings.Contains(err.Error(), "can't be read while loading") {
			t.Errorf("%s: got %v, expected a load-time error", src, err)
		}
	}
	mustLoadScript(t, `time.strftime("%Y", time.time(year = 2030))`, dialect.Limits{})
}

func TestOversizedResultsReturnLimitError(t *testing.T) {
	for _, expr := range []string{
		`re.sub("", text, text)`,
		`re.sub("a", lambda m: text, text)`,
		`re.sub("(a+)", r"\1" * 1000, text)`,
		`re.match("(a+)", text).expand(r"\1" * 1000)`,
		`re.findall("", text * 10)`,
		`re.finditer("a", text * 10)`,
		`re.split("", text * 10)`,
		`json.decode("[" * 300 + "]" * 300, default = None)`,
		`json.dumps([[1] * 1000], indent = text)`,
		`json.indent("[1,2,3,4,5,6,7,8,9,10,11]", prefix = text * 10)`,
		`json.dumps({1: new_cycle()})`,
		`json.dumps(len, default = lambda v: [v])`,
		`json.encode(new_cycle())`,
		`sum([[1] * 1000] * 1000, [])`,
		`shlex.join([text] * 1000)`,
		`shlex.quote("'" * 90000)`,
		`shlex.commands("$(" * 40000)`,
		`path.join(*[text] * 1000)`,
		`base64.b64encode(text * 90)`,
		`math.factorial(1 << 40)`,
	} {
		script := mustLoadScript(t, `
text = "a" * 1000
def new_cycle():
    x = []
    x.append(x)
    return x
def run():
    `+expr, dialect.Limits{Value: 100_000})
		if _, err := script.callFunction(t.Context(), "run"); !errors.Is(err, dialect.ErrLimit) {
			t.Errorf("%s: got %v, expected a limit error", expr, err)
		}
	}
}

func TestCallbackErrorKeepsPosition(t *testing.T) {
	script := mustLoadScript(t, "def repl(m):\n    return 1 // 0\ndef run():\n    re.sub('a', repl, 'a')\n", dialect.Limits{})
	_, err := script.callFunction(t.Context(), "run")
	if scriptErr, ok := errors.AsType[*dialect.Error](err); !ok || scriptErr.Line != 2 {
		t.Errorf("got %v, expected an error at line 2", err)
	}
}

// Several goroutines concurrently compile more patterns than the cache holds, which forces evictions.
func TestModulesAreSafeForConcurrentUse(t *testing.T) {
	script := mustLoadScript(t, `
word = re.compile(r"\w+$")
digest = hashlib.sha256("abc")
def run():
    for i in range(700):
        text = "é%d\n" % i
        if not re.search("%d$" % i, text) or word.findall(text) != [text[:-1]] or digest.hexdigest()[:4] != "ba78":
            fail(i)
`, dialect.Limits{})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			if _, err := script.callFunction(t.Context(), "run"); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

// A thread that does not belong to a host has no project root, so paths are not resolved.
func Example() {
	names := starlark.StringDict{}
	for _, module := range stdlib.NewModules() {
		names[module.Name] = module
	}
	thread := &starlark.Thread{Print: func(_ *starlark.Thread, text string) { fmt.Println(text) }}
	_, err := starlark.ExecFileOptions(&syntax.FileOptions{TopLevelControl: true}, thread, "example.star", `
for c in shlex.commands("cd app && sudo -u deploy sh -c 'rm -rf build'"):
    print(c.name, c.flags, c.cwd or ".")
print(path.match("/etc/*.conf", "/etc/a.conf"), path.inside("a/b"), path.inside("../b"), path.rel("/a/b"))
`, names)
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// cd [] .
	// sudo ["-u", "-c"] app
	// sh ["-c"] app
	// rm ["-rf", "-r", "-f"] app
	// True True False /a/b
}
