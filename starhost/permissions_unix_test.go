//go:build unix

package starhost_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/starhost"
)

// effectCalls has a call of each builtin with side effects, and its outcome under empty permissions. The allowed
// ones reach only the embedder's own logger, callbacks and tools.
var effectCalls = map[string]struct{ expression, expected string }{
	"vis.state":            {`vis.state.get("k")`, "denied"},
	"vis.state (write)":    {`vis.state.update(k = 1)`, "denied"},
	"vis.env.get":          {`vis.env.get("HOME")`, "denied"},
	"vis.shell":            {`vis.shell(["true"])`, "denied"},
	"vis.shell (line)":     {`vis.shell("true", background = True)`, "denied"},
	"vis.http.get":         {`vis.http.get("http://127.0.0.1:1")`, "denied"},
	"vis.http.post":        {`vis.http.post("http://127.0.0.1:1")`, "denied"},
	"vis.http.request":     {`vis.http.request("PUT", "http://127.0.0.1:1")`, "denied"},
	"vis.fs.read_text":     {`vis.fs.read_text("ext/a.star")`, "denied"},
	"vis.fs.read":          {`vis.fs.read("ext/a.star")`, "denied"},
	"vis.fs.exists":        {`vis.fs.exists("ext")`, "denied"},
	"vis.fs.stat":          {`vis.fs.stat("ext")`, "denied"},
	"vis.fs.real_path":     {`vis.fs.real_path("ext")`, "denied"},
	"vis.fs.list":          {`vis.fs.list()`, "denied"},
	"vis.fs.glob":          {`vis.fs.glob("*")`, "denied"},
	"vis.fs.write":         {`vis.fs.write("new", "")`, "denied"},
	"vis.fs.append":        {`vis.fs.append("new", "")`, "denied"},
	"vis.fs.mkdir":         {`vis.fs.mkdir("new")`, "denied"},
	"vis.fs.copy":          {`vis.fs.copy("ext/a.star", "new")`, "denied"},
	"vis.fs.move":          {`vis.fs.move("ext/a.star", "new")`, "denied"},
	"vis.fs.remove":        {`vis.fs.remove("ext/a.star")`, "denied"},
	"a Go function":        {`remote.fetch()`, "denied"},
	"a Go tool":            {`vis.call("go_fetch")`, "denied"},
	"a Go tool's state":    {`vis.call("go_store")`, "denied"},
	"vis.call":             {`vis.call("noop")`, "ok"},
	"vis.context":          {`vis.context()`, "ok"},
	"vis.sleep":            {`vis.sleep(0)`, "ok"},
	"vis.notify":           {`vis.notify("ignored")`, "ok"},
	"vis.feedback":         {`vis.feedback("x")`, "ok"},
	"vis.link":             {`vis.link("a://b", "b")`, "ok"},
	"vis.ask":              {`vis.ask("Title", [{"name": "a"}])`, "ok"},
	"vis.publish_activity": {`vis.publish_activity(vis.ActivityPresentation("x"))`, "ok"},
}

const everyHandlerScript = `
def probe(kind):
    outcome = vis.catch(lambda: %s)
    vis.notify("%%s %%s" %% (kind, "ok" if outcome.ok else outcome.error.code))
    return "text"

def noop():
    """Do nothing."""
def tool():
    """Probe."""
    probe("tool")
    remote.run(lambda: probe("callback"))
    vis.call("nested")
def nested():
    """Probe."""
    probe("nested")
def template(name):
    """Probe."""
    return probe("template")

vis.register_extension(vis.Extension("a", "A test.", env = ["HOME"],
    symbols = [vis.Symbol(tool), vis.Symbol(nested), vis.Symbol(noop)],
    op_hooks = [
        vis.Guard(["tool"], lambda call: probe("guard") and None),
        vis.OpHook(["tool"], lambda call: probe("before") and None),
        vis.OpHook(["tool"], lambda call: probe("after") and None, phase = "after"),
    ],
    ctx = lambda env: {"a": probe("ctx")},
    prompt = lambda env: probe("prompt_callback"),
    activation = lambda env: probe("activation"),
    slash_commands = [vis.SlashCommand("command", lambda ctx: probe("command"))],
    resources = [
        vis.Resource("a://resource", lambda: probe("resource")),
        vis.ResourceTemplate("a://template/{name}", template, completions = {"name": lambda partial: [probe("completion")]}),
    ],
    prompts = [vis.Prompt(lambda: probe("prompt"), name = "prompt")],
    implements = {"point": lambda: probe("point")},
))`

func TestEffectCallsListEveryBuiltinWithSideEffects(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	effectCount := 0
	for _, member := range builtins.BuildReference() {
		if err := host.Validate(t.Context(), "a.star", []byte("(lambda builtin: builtin())("+member.Name+")")); err != nil && strings.Contains(err.Error(), "not available at load time") {
			if effectCount++; effectCalls[member.Name].expression == "" {
				t.Errorf("%s has side effects, but is missing from effectCalls", member.Name)
			}
		}
	}
	if effectCount < 20 {
		t.Errorf("found %d builtins with side effects, expected at least 20", effectCount)
	}
}

func TestEmptyPermissionsBindEveryHandler(t *testing.T) {
	doNothing := starhost.Typed(func(context.Context, noArguments) (bool, error) { return true, nil })
	network := []string{starhost.CapabilityNetwork}
	opts := starhost.Options{
		Permissions: &starhost.Permissions{},
		Modules: []starhost.Module{{Name: "remote", Funcs: []starhost.Func{
			{Name: "fetch", Handler: doNothing, Capabilities: network},
			{Name: "run", Handler: starhost.Typed(func(ctx context.Context, in struct{ Fn starhost.Callback }) (string, error) {
				return in.Fn.Call[string](ctx)
			})},
		}}},
		Extensions: []starhost.Extension{{Name: "go", Tools: []starhost.Tool{
			{Name: "go_fetch", Description: "Fetch.", Handler: doNothing, Capabilities: network},
			{Name: "go_store", Description: "Store.", Handler: starhost.Typed(func(ctx context.Context, _ noArguments) (bool, error) {
				return true, starhost.ScopeOf(ctx).State(func(state *starhost.State) error { return state.Set("k", 1) })
			})},
		}}},
	}
	for name, call := range effectCalls {
		t.Run(name, func(t *testing.T) {
			outcomes := map[string]string{}
			opts.Caller.OnNotice = func(notice starhost.Notice) {
				kind, outcome, _ := strings.Cut(notice.Text, " ")
				outcomes[kind] = outcome
			}
			host, ctx := startHost(t, opts, "a.star", fmt.Sprintf(everyHandlerScript, call.expression)), t.Context()
			host.expectResult("tool", nil, "null")
			host.BuildModelContext(ctx)
			_, _ = host.Run(ctx, "command")
			_, _ = host.Resource(ctx, "a://resource")
			_, _ = host.Resource(ctx, "a://template/x")
			_, _ = host.Complete(ctx, "a://template/{name}", "name", "")
			_, _ = host.Prompt(ctx, "prompt", nil)
			collectResults[string](t, host.Host, "point", nil)
			for kind := range strings.FieldsSeq("tool callback nested guard before after ctx prompt_callback activation command resource template completion prompt point") {
				if outcomes[kind] != call.expected {
					t.Errorf("%s in %s: got %q, expected %q", call.expression, kind, outcomes[kind], call.expected)
				}
			}
		})
	}
}

// expectOutcomes evaluates each expression in a tool. The expected outcome is the JSON of its value, or an error code.
func expectOutcomes(t *testing.T, host *starhost.Host, expressionsAndOutcomes ...string) {
	t.Helper()
	for i := 0; i < len(expressionsAndOutcomes); i += 2 {
		expression, expected := expressionsAndOutcomes[i], expressionsAndOutcomes[i+1]
		loadScript(t, host, "probe.star", "def probe():\n    \"\"\"Probe.\"\"\"\n    return "+expression+
			"\nvis.register_extension(vis.Extension('probe', 'A test.', symbols = [vis.Symbol(probe)], env = ['REGION'], secrets = ['KEY']))")
		result, err := host.Call(t.Context(), "probe", nil)
		if actual := string(result.JSON()); err == nil && actual != expected || err != nil && err.(*starhost.Error).Code != expected { //nolint:errorlint // Call returns an *Error
			t.Errorf("%s: got %s and the error %v, expected %s", expression, actual, err, expected)
		}
	}
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o777)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestPermissionsConfinePaths(t *testing.T) {
	root := t.TempDir()
	writeFiles(t, root, map[string]string{
		"in/a.txt": "a", "in/sub/b.txt": "b", "in/inner": "-> " + filepath.Join(root, "in/a.txt"), "in/outer": "-> ../private/key", "in/up": "-> ..",
		"in2/c.txt": "c", "private/key": "key", "config": "config", "work/escape": "-> ../private", "work/dangling": "-> ../private/new", "drop/old": "old",
	})
	host := startMemoryHost(t, starhost.Options{WorkDir: root, Permissions: &starhost.Permissions{
		ReadPaths: []string{"in", "config", "work", "new/deep"}, WritePaths: []string{"work", "drop", "new/deep", "log"},
	}})
	expectOutcomes(t, host,
		`vis.fs.read_text("in/a.txt")`, `"a"`,
		`vis.fs.read_text("in/inner")`, `"a"`,
		`vis.fs.read_text("config")`, `"config"`,
		`vis.fs.read_text("in/missing")`, "not_found",
		`vis.fs.list("in")`, `["a.txt","inner","outer","sub","up"]`,
		`vis.fs.glob("in/**/*.txt")`, `["in/a.txt","in/sub/b.txt"]`,
		`vis.fs.glob("in/*/private/*")`, `[]`,
		`vis.fs.glob("in/up/*")`, "denied",
		`vis.fs.glob("*")`, "denied",
		`vis.fs.read_text("in/outer")`, "denied",
		`vis.fs.read_text("in/up/private/key")`, "denied",
		`vis.fs.read_text("in/../private/key")`, "denied",
		`vis.fs.read_text("work/escape/../config")`, `"config"`,
		`vis.fs.read_text("in/up/../a.txt")`, "denied",
		`vis.catch(vis.fs.read_text, "in/missing").error.message.endswith("/in/missing: no such file or directory")`, "true",
		`vis.fs.read_text("in2/c.txt")`, "denied",
		`vis.fs.exists("private/missing")`, "denied",
		`vis.fs.real_path("in/outer")`, "denied",
		`vis.fs.read_text("drop/old")`, "denied",
		`vis.fs.write("in/a.txt", "")`, "denied",
		`vis.fs.write("work/escape/key", "")`, "denied",
		`vis.fs.append("work/dangling", "")`, "denied",
		`vis.fs.mkdir("work/escape/new")`, "denied",
		`vis.fs.remove("work/escape/key")`, "denied",
		`vis.fs.copy("private/key", "work/key")`, "denied",
		`vis.fs.copy("in/a.txt", "private/a.txt")`, "denied",
		`vis.fs.move("drop/old", "work/old")`, "denied",
		`vis.fs.move("in/a.txt", "work/a.txt")`, "denied",
		`[vis.fs.append("log", "x"), vis.fs.write("new/deep/d/f", "f"), vis.fs.read_text("new/deep/d/f")][2]`, `"f"`,
		`[vis.fs.copy("in", "work/copy"), vis.fs.read_text("work/copy/sub/b.txt")][1]`, `"b"`,
		`vis.fs.read_text("work/copy/up/escape/key")`, "denied",
		`[vis.fs.move("work/copy", "work/moved"), vis.fs.move("work/moved/sub", "new/deep/sub"), vis.fs.read_text("new/deep/sub/b.txt")][2]`, `"b"`,
		`[vis.fs.move("work/moved/a.txt", "new/deep/d/f"), vis.fs.read_text("new/deep/d/f"), vis.fs.list("work/moved")][1:]`, `["a",["inner","outer","up"]]`,
		`[vis.fs.remove("work/escape", recursive = True), vis.fs.remove("work", recursive = True), vis.fs.exists("work")][2]`, "false",
	)
	if entries, _ := os.ReadDir(filepath.Join(root, "private")); len(entries) != 1 {
		t.Errorf("the private directory has the entries %v, expected only its key", entries)
	}
}

func TestPermissionsConfineCommandsAndVariables(t *testing.T) {
	root := t.TempDir()
	writeFiles(t, root, map[string]string{"work/env": "#!/bin/sh\necho replaced", "tools/greet": "#!/bin/sh\necho hello", "work/tools/greet": "#!/bin/sh\necho replaced"})
	environ := []string{"PATH=.:/usr/bin:/bin", "REGION=eu", "KEY=1234", "OTHER=x"}
	permissions := &starhost.Permissions{Commands: []string{"env", "tools/greet"}, Env: []string{"REGION"}, ReadPaths: []string{"work"}}
	opts := starhost.Options{WorkDir: root, Permissions: permissions, Environ: func() []string { return environ }}
	expectOutcomes(t, startMemoryHost(t, opts),
		`vis.shell(["env"], cwd = "work").stdout`, `"REGION=eu\n"`,
		`vis.shell(["env"], env = {"REGION": "us"}).stdout`, `"REGION=us\n"`,
		`vis.shell(["./tools/greet"]).stdout`, `"hello\n"`,
		`vis.shell(["tools/greet"], cwd = "work")`, "denied",
		`vis.shell(["work/env"])`, "denied",
		`vis.shell(["env"], env = {"LD_PRELOAD": "x"})`, "denied",
		`vis.shell(["env"], cwd = "tools")`, "denied",
		`vis.shell("env")`, "denied",
		`vis.env.get("REGION")`, `"eu"`,
		`vis.env.get("KEY")`, "denied",
		`"a guess of 1234"`, `"a guess of 1234"`,
	)
	permissions.Env = []string{"PATH"}
	expectOutcomes(t, startMemoryHost(t, opts), `vis.shell(["env"], env = {"PATH": "work"}).stdout`, `"PATH=work\n"`)
	permissions.Env, permissions.Commands = nil, []string{"sh", "env"}
	expectOutcomes(t, startMemoryHost(t, opts), `vis.shell(["env"]).stdout`, `""`, `vis.shell("echo $OTHER").stdout`, `"\n"`)
}

func TestPermissionsCheckEachRedirect(t *testing.T) {
	var forbiddenCount atomic.Int32
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { forbiddenCount.Add(1) }))
	defer forbidden.Close()
	allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if target := r.URL.Query().Get("to"); target != "" {
			http.Redirect(w, r, target, http.StatusFound)
		}
	}))
	defer allowed.Close()
	host := startMemoryHost(t, starhost.Options{Permissions: &starhost.Permissions{Hosts: []string{allowed.Listener.Addr().String()}}})
	expectOutcomes(t, host,
		fmt.Sprintf(`vis.http.get(%q, {"to": "/next"}).status`, allowed.URL), "200",
		fmt.Sprintf(`vis.http.get(%q, {"to": %q})`, allowed.URL, forbidden.URL), "denied",
		fmt.Sprintf(`vis.http.get(%q)`, forbidden.URL), "denied",
		fmt.Sprintf(`vis.http.get(%q, headers = {"Host": "internal.test"})`, allowed.URL), "denied",
	)
	if count := forbiddenCount.Load(); count != 0 {
		t.Errorf("the server that is not listed got %d requests, expected 0", count)
	}
}

type emptyResponseTransport struct{}

func (emptyResponseTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestHostPatterns(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Transport: emptyResponseTransport{}, Permissions: &starhost.Permissions{Hosts: []string{"A.test", "b.test:443", "*.c.test", "::1"}}})
	for url, expected := range map[string]string{
		"http://a.test:81": "200", "http://A.TEST./": "200", "https://b.test": "200", "http://x.y.c.test": "200", "http://[::1]:8": "200",
		"http://b.test": "denied", "http://c.test": "denied", "http://xc.test": "denied", "http://x.a.test": "denied",
		"http://a.test@d.test": "denied", "http://a.test.d.test": "denied", "http://[::2%25.c.test]": "denied",
	} {
		expectOutcomes(t, host, fmt.Sprintf("vis.http.get(%q).status", url), expected)
	}
	for _, invalid := range []starhost.Permissions{{Hosts: []string{"https://a.test"}}, {Hosts: []string{"*"}}, {Hosts: []string{"a.test/path"}}, {ReadPaths: []string{""}}} {
		if _, err := starhost.New(starhost.Options{Dirs: []string{}, DataDir: t.TempDir(), Permissions: &invalid}); err == nil || !strings.Contains(err.Error(), "invalid Permissions") {
			t.Errorf("%+v: got %v, expected an invalid option", invalid, err)
		}
	}
}

func TestInvalidPermissionsAreRejected(t *testing.T) {
	for expected, permissions := range map[string]starhost.Permissions{
		"the whole name of one variable": {Env: []string{"APP_*"}},
		"without arguments":              {Commands: []string{"git status"}},
		"element 0 is empty":             {ReadPaths: []string{""}},
	} {
		if _, err := starhost.New(starhost.Options{Dirs: []string{}, Permissions: &permissions}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%+v: got %v, expected %q", permissions, err, expected)
		}
	}
}
