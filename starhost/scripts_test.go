package starhost_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
)

// startMemoryHost starts a host that has no directories, no home directory and, by default, no variables.
func startMemoryHost(tb testing.TB, opts starhost.Options) *starhost.Host {
	tb.Helper()
	opts.Dirs, opts.NoBundles, opts.Store = []string{}, true, cmp.Or(opts.Store, starhost.Store(state.NewMemory()))
	if opts.Logger = slog.New(slog.DiscardHandler); opts.Environ == nil {
		opts.Environ = func() []string { return nil }
	}
	host, err := starhost.New(opts)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { host.Close() })
	return host
}

func loadScript(tb testing.TB, host *starhost.Host, name, source string) {
	tb.Helper()
	if err := host.Load(tb.Context(), name, []byte(source)); err != nil {
		tb.Fatal(err)
	}
}

// buildTool returns an extension whose one tool, called name, has the parameters params and the statements body.
func buildTool(name, params, body string) string {
	return buildScript(name, fmt.Sprintf("def %s(%s):\n    \"\"\"A test.\"\"\"\n    %s", name, params, strings.ReplaceAll(body, "\n", "\n    ")), name)
}

func expectInvoke[Out comparable](tb testing.TB, host *starhost.Host, tool string, input any, expected Out) {
	tb.Helper()
	if actual, err := host.Invoke[Out](tb.Context(), tool, input); err != nil || actual != expected {
		tb.Errorf("%s(%+v) = %+v, %v; expected %+v", tool, input, actual, err, expected)
	}
}

func TestFailedLoadKeepsTheLastGoodVersion(t *testing.T) {
	var events []string
	host := startMemoryHost(t, starhost.Options{OnReload: func(event starhost.ReloadEvent) { events = append(events, event.Event+" "+event.Extension) }})
	loadScript(t, host, "tenant/rules.star", "\ufeff"+strings.ReplaceAll(buildTool("answer", "", "return 1"), "\n", "\r\n"))

	broken := []byte(buildTool("answer", "", "return missing"))
	for _, err := range []error{host.Validate(t.Context(), "tenant/rules.star", broken), host.Load(t.Context(), "tenant/rules.star", broken)} {
		if diagnostic, ok := errors.AsType[*starhost.Error](err); !ok || diagnostic.Line != 3 || diagnostic.Column != 12 || !strings.HasSuffix(diagnostic.File, "rules.star") {
			t.Errorf("got %#v, expected an error at rules.star:3:12", err)
		}
	}
	if result, err := host.Call(t.Context(), "answer", nil); err != nil || result.Value() != int64(1) || !result.Stale {
		t.Errorf("got %+v, %v; expected the stale result 1", result, err)
	}
	if err := host.Validate(t.Context(), "tenant/rules.star", []byte(buildTool("answer", "", "return 3"))); err != nil {
		t.Error(err)
	}
	expectInvoke(t, host, "answer", nil, 1)
	loadScript(t, host, "tenant/rules.star", buildTool("answer", "", "return 2"))
	if err := host.Reload(t.Context()); err != nil || len(host.Warnings()) > 0 {
		t.Errorf("got %v and the warnings %q, expected none", err, host.Warnings())
	}
	expectInvoke(t, host, "answer", nil, 2)

	if err := host.Unload("tenant/rules.star"); err != nil {
		t.Error(err)
	}
	_, err := host.Call(t.Context(), "answer", nil)
	expectError(t, err, starhost.CodeUnknownTool)
	expectError(t, host.Unload("tenant/rules.star"), starhost.CodeNotFound)
	if expected := []string{"loaded answer", "stale answer", "loaded answer", "removed answer"}; !slices.Equal(events, expected) {
		t.Errorf("got the events %q, expected %q", events, expected)
	}
}

func TestFailedFirstLoadStopsOperations(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{Ops: []string{"ship"}})
	expectError(t, host.Load(t.Context(), "rules", []byte(`vis.Guard(["ship"], missing)`)), starhost.CodeFailed, "undefined: missing")
	_, err := host.Emit(t.Context(), starhost.Op{Name: "ship"})
	expectError(t, err, starhost.CodeFailed, "rules for ship are unknown")
	if err := host.Unload("rules"); err != nil {
		t.Fatal(err)
	}
	if _, err := host.Emit(t.Context(), starhost.Op{Name: "ship"}); err != nil {
		t.Error(err)
	}
}

func TestLoadRejectsInvalidScripts(t *testing.T) {
	opts := newGoExtensionOptions(newGoTool("go_tool", func(context.Context, noArguments) (bool, error) { return true, nil }))
	opts.Extensions[0].Name, opts.Limits.Source = "billing", 1000
	host := startMemoryHost(t, opts)
	for source, expected := range map[string]string{
		buildTool("billing", "", "pass"):                        "conflicts with that of go:billing",
		`load("scripts_test.go", "x")`:                          "can only load the libraries of its host",
		buildScript("a", "def go_tool(): 'A test.'", "go_tool"): "a.star:1: the tool go_tool conflicts with that of billing",
		`vis.fs.read("scripts_test.go")`:                        "not available at load time",
		"":                                                      "never calls vis.register_extension",
		strings.Repeat("# comment\n", 101):                      "1000 bytes",
	} {
		if err := host.Load(t.Context(), "a.star", []byte(source)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.40q: got %v, expected %q", source, err, expected)
		}
	}
	expectInvoke(t, host, "go_tool", nil, true)
}

func TestCancelledLoadChangesNothing(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expectError(t, host.Load(ctx, "a.star", []byte(buildTool("a", "", "pass"))), starhost.CodeCancelled)
	if extensions := host.Extensions(t.Context()); len(extensions) != 0 {
		t.Errorf("got %+v, expected no extension", extensions)
	}
}

func TestConcurrentLoadsAndCalls(t *testing.T) {
	host := startMemoryHost(t, starhost.Options{})
	var group sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		group.Go(func() {
			for version := range 20 {
				if err := host.Load(t.Context(), name, []byte(buildTool(name, "", fmt.Sprint("return ", version)))); err != nil {
					t.Error(err)
				}
				expectInvoke(t, host, name, nil, version)
			}
		})
	}
	group.Wait()
}

func TestIdleMemoryHostHasNoGoroutine(t *testing.T) {
	existing := goleak.IgnoreCurrent()
	host := startMemoryHost(t, starhost.Options{Watch: true, Limits: starhost.Limits{Grace: 1e9}})
	loadScript(t, host, "a.star", buildTool("a", "", "vis.state['n'] = 1\nreturn 1"))
	expectInvoke(t, host, "a", nil, 1)
	goleak.VerifyNone(t, existing)
}

func TestResolveProvidesLibraries(t *testing.T) {
	libraries := map[string]string{
		"lib/math.star":   "load('./base.star', 'base')\ndef add(n): return base + n",
		"lib/base.star":   "base = 40",
		"lib/escape.star": "load('../a.star', 'x')",
		"lib/effect.star": "x = vis.shell('true')",
		"lib/cycle.star":  "load('@lib/cycle.star', 'x')",
	}
	host := startMemoryHost(t, starhost.Options{Resolve: func(_ context.Context, name string) ([]byte, error) {
		if source, ok := libraries[name]; ok {
			return []byte(source), nil
		}
		return nil, fs.ErrNotExist
	}})
	loadScript(t, host, "a.star", "load('@lib/math.star', 'add')\n"+buildTool("a", "", "return add(2)"))
	expectInvoke(t, host, "a", nil, 42)
	for module, expected := range map[string]string{
		"@lib/escape.star": "leaves the library", "@../secret": "leaves the library", "@lib/../../secret": "leaves the library",
		"@lib/effect.star": "not available at load time", "@lib/cycle.star": "load cycle", "@missing": "there is no file @missing",
	} {
		if err := host.Validate(t.Context(), "b.star", fmt.Appendf(nil, "load(%q, 'x')", module)); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", module, err, expected)
		}
	}
}

func TestResolvedLibraryIsNotCached(t *testing.T) {
	library := "name = 'first'"
	opts := starhost.Options{Resolve: func(context.Context, string) ([]byte, error) { return []byte(library), nil }}
	fixture := startHost(t, opts, "a.star", "load('@names', 'name')\n"+buildScript("a", "def f():\n    'A test.'\n    return name", "f, name = name"))
	fixture.expectResult("first", nil, `"first"`)
	library = "name = 'second'"
	fixture.startAnotherHost().expectResult("second", nil, `"second"`)
	for _, step := range []struct {
		library, expected string
		isStale           bool
	}{{"name = 'third'", "third", false}, {"name = ", "third", true}, {"name = 'fourth'", "fourth", false}} {
		library = step.library
		if err := fixture.Reload(t.Context()); err != nil {
			t.Fatal(err)
		}
		if result, err := fixture.Call(t.Context(), step.expected, nil); err != nil || result.Stale != step.isStale {
			t.Errorf("%s: got %+v and %v after Reload, expected the tool %s with Stale = %t", library, result, err, step.expected, step.isStale)
		}
	}
}
