package starhost_test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

const counterScript = `
def bump(by: int = 1) -> int:
    """Add to the count."""
    vis.state["n"] = vis.state.get("n", 0) + by
    return vis.state["n"]
`

func TestResultDecodesRecordsAndBigIntegers(t *testing.T) {
	fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", `
Row = record("Row", name = str, size = int)
def rows(first: Row, size: int) -> list[Row]:
    """Return rows."""
    return [first, {"name": "b", "size": size}]
`, "rows"))
	type row struct {
		Name string   `json:"name"`
		Size *big.Int `json:"size"`
	}
	largeInteger := new(big.Int).Lsh(big.NewInt(1), 100)
	result := fixture.expectResult("rows", map[string]any{"first": row{"a", big.NewInt(1)}, "size": largeInteger},
		fmt.Sprintf(`[{"name":"a","size":1},{"name":"b","size":%v}]`, largeInteger))
	var rows []row
	if err := result.Decode(&rows); err != nil || rows[1].Size.Cmp(largeInteger) != 0 {
		t.Fatalf("decoded %v, %v", rows, err)
	}
	fixture.expectCallError("rows", map[string]any{"first": map[string]any{"nam": "a", "size": true}, "siz": 1}, starhost.CodeInvalidArguments,
		`"siz" (did you mean "size"?)`, `"nam" (did you mean "name"?)`, "first.size: got True, expected int", "size: missing")
	fixture.expectCallError("rowz", nil, starhost.CodeUnknownTool, `did you mean "rows"`)
}

func TestNewFailsOnlyForInvalidOptions(t *testing.T) {
	for _, opts := range []starhost.Options{{Policy: "stricter"}, {Limits: starhost.Limits{Tool: -1}}, {WorkDir: "no/such/directory"}} {
		opts.DataDir = t.TempDir()
		if _, err := starhost.New(opts); err == nil {
			t.Errorf("New(%+v) succeeded", opts)
		}
	}
	fixture := startHost(t, starhost.Options{}, "bad.star", "def (", "good.star", buildScript("good", counterScript, "bump"))
	fixture.expectResult("bump", nil, "1")
	if failedInfo := fixture.Extensions(t.Context())[0]; failedInfo.Name != "bad" || failedInfo.Status != starhost.StatusFailed || failedInfo.Error.Line != 1 {
		t.Errorf("got %+v", failedInfo)
	}
}

func TestFailedReloadKeepsLastGoodVersion(t *testing.T) {
	events := make(chan starhost.ReloadEvent, 10)
	fixture := startHost(t, starhost.Options{Watch: true, OnReload: func(event starhost.ReloadEvent) { events <- event }}, "a.star", buildScript("a", counterScript, "bump"))
	expectEvent := func(expected string) {
		t.Helper()
		if event := <-events; event.Event != expected || event.Extension != "a" {
			t.Fatalf("got %+v, expected the event %s", event, expected)
		}
	}
	expectEvent("loaded")
	fixture.expectResult("bump", nil, "1")

	fixture.saveFile("a.star", "x = 1\ny = (")
	expectEvent("stale")
	fixture.opts.Watch, fixture.opts.OnReload = false, nil
	for i, host := range []*hostFixture{fixture, fixture.startAnotherHost()} {
		if result := host.expectResult("bump", nil, fmt.Sprint(2+i)); !result.Stale || len(result.Warnings) != 1 {
			t.Errorf("host %d: got %+v, expected a stale result with one warning", i, result.ResponseMetadata)
		}
	}
	fixture.opts.NoStale = true
	fixture.startAnotherHost().expectCallError("bump", nil, starhost.CodeUnknownTool)

	if err := os.Remove(fixture.getFilePath("a.star")); err != nil {
		t.Fatal(err)
	}
	expectEvent("removed")
	fixture.expectCallError("bump", nil, starhost.CodeUnknownTool)
	fixture.saveFile("a.star", buildScript("a", counterScript, "bump"))
	expectEvent("loaded")
	if result := fixture.expectResult("bump", nil, "4"); result.Stale {
		t.Error("the result is still stale after a successful reload")
	}
}

func TestRunningCallKeepsItsSnapshot(t *testing.T) {
	const src = `
def inner():
    """Return the version."""
    return %d
def outer():
    """Wait for the user, then call inner."""
    vis.ask("Go on?")
    return vis.call("inner")
`
	var fixture *hostFixture
	fixture = startHost(t, starhost.Options{Caller: starhost.Caller{Ask: func(ctx context.Context, _ starhost.Form) (starhost.Answer, error) {
		fixture.saveFile("a.star", buildScript("a", fmt.Sprintf(src, 2), "inner", "outer"))
		return starhost.Answer{}, fixture.Reload(ctx)
	}}}, "a.star", buildScript("a", fmt.Sprintf(src, 1), "inner", "outer"))
	fixture.expectResult("outer", nil, "1")
	fixture.expectResult("inner", nil, "2")
}

func TestConcurrentCallsAndHostsShareState(t *testing.T) {
	fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", counterScript, "bump"))
	var wg sync.WaitGroup
	for _, host := range []*hostFixture{fixture, fixture.startAnotherHost()} {
		for range 20 {
			wg.Go(func() {
				if _, err := host.Call(t.Context(), "bump", nil); err != nil {
					t.Error(err)
				}
			})
		}
	}
	wg.Wait()
	fixture.expectResult("bump", map[string]any{"by": 0}, "40")
	startHost(t, starhost.Options{}, "a.star", buildScript("a", counterScript, "bump")).expectResult("bump", nil, "1")
}

const blockingScript = counterScript + `
def run_until_timeout(mode):
    """Write twice, with a blocking call between, and never return."""
    bump()
    vis.sleep(0)
    bump(100)
    vis.notify("run_until_timeout")
    if mode == "loop":
        while True:
            vis.catch(len, "")
    elif mode == "sleep":
        vis.state["n"] -= 100
        vis.catch(vis.sleep, 1000)
    else:
        vis.state["n"] -= 100
        vis.catch(vis.shell, "sleep 1000")
`

func TestTimeoutCancelAndCloseAbortCall(t *testing.T) {
	for _, blockingMode := range []string{"loop", "sleep", "shell"} {
		args := map[string]any{"mode": blockingMode}
		t.Run(blockingMode+"/timeout", func(t *testing.T) {
			fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", blockingScript, "bump", "run_until_timeout, timeout = 0.5"))
			_, err := fixture.Call(t.Context(), "run_until_timeout", args)
			if expectError(t, err, starhost.CodeTimeout, "500ms"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%v doesn't wrap DeadlineExceeded", err)
			}
			fixture.expectResult("bump", nil, "2")
		})
		for name, stopCall := range map[string]func(*hostFixture, context.CancelFunc){
			"cancel": func(_ *hostFixture, cancel context.CancelFunc) { cancel() },
			"close":  func(fixture *hostFixture, _ context.CancelFunc) { fixture.Close() },
		} {
			t.Run(blockingMode+"/"+name, func(t *testing.T) {
				fixture := startHost(t, starhost.Options{Limits: starhost.Limits{Tool: time.Minute}}, "a.star", buildScript("a", blockingScript, "bump", "run_until_timeout"))
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var stopGroup sync.WaitGroup
				ctx = starhost.WithCaller(ctx, starhost.Caller{OnNotice: func(starhost.Notice) { stopGroup.Go(func() { stopCall(fixture, cancel) }) }})
				_, err := fixture.Call(ctx, "run_until_timeout", args)
				stopGroup.Wait()
				expectError(t, err, starhost.CodeCancelled)
				fixture.startAnotherHost().expectResult("bump", nil, "2")
			})
		}
	}
}

func TestEmitReturnsEveryVerdict(t *testing.T) {
	const guardScript = `
def check(call):
    if call.args["version"] == "bad":
        return vis.block("no from %[1]s", hint = "Try another.")
vis.register_extension(vis.Extension(name = %[1]q, description = "A test.", op_hooks = [vis.Guard(["release"], check)]))
`
	fixture := startHost(t, starhost.Options{Ops: []string{"release"}}, "a.star", fmt.Sprintf(guardScript, "a"), "b.star", fmt.Sprintf(guardScript, "b"))
	emitRelease := func(version string) (*starhost.Outcome, error) {
		return fixture.Emit(t.Context(), starhost.Op{Name: "release", Args: map[string]any{"version": version}})
	}
	if outcome, err := emitRelease("good"); err != nil || outcome.Decision != "pass" {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	outcome, err := emitRelease("bad")
	expectError(t, err, starhost.CodeBlocked, "no from a", "no from b", "Try another.")
	if len(outcome.Verdicts) != 2 || outcome.Verdicts[1].File != fixture.getFilePath("b.star") || outcome.Verdicts[1].Line != 2 {
		t.Errorf("got %+v", outcome.Verdicts)
	}
	fixture.saveFile("c.star", "def (")
	if err := fixture.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, err = emitRelease("good")
	expectError(t, err, starhost.CodeFailed, "rules for release are unknown", "c.star:1")
}

func TestSearchOmitsNonMatchingExtensions(t *testing.T) {
	buildToolSource := func(name string) string { return "def " + name + "():\n    \"Doc.\"" }
	fixture := startHost(t, starhost.Options{}, "a.star", buildScript("a", buildToolSource("one"), "one"), "b.star", buildScript("b", buildToolSource("two"), "two"),
		"c/extension.star", buildScript("c", buildToolSource("three"), "three"), "c/docs/guide.md", "A guide.")
	fixture.Close()
	host, err := starhost.New(fixture.opts) // this host reads the names from the cached manifests
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	for name, expected := range map[string]string{"a": "one", "two": "two", "guide": "three"} {
		catalog := host.Search(t.Context(), func(candidate string) bool { return candidate == name })
		if len(catalog.Extensions) != 1 || len(catalog.Tools) != 1 || catalog.Tools[0].Name != expected {
			t.Errorf("a search for %s found %+v, expected only the extension of %s", name, catalog.Extensions, expected)
		}
	}
}

func TestNoBundlesWritesNoFiles(t *testing.T) {
	fixture := startHost(t, starhost.Options{NoBundles: true}, "a.star", buildScript("a", counterScript, "bump"))
	if files, _ := os.ReadDir(fixture.DataDir()); len(files) > 0 {
		t.Errorf("the data directory contains %v, expected no files", files)
	}
	fixture.saveFile("a.star", "def (")
	if err := fixture.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	if !fixture.expectResult("bump", nil, "1").Stale {
		t.Error("the last good version is not marked stale")
	}
}

// The second host starts from cached manifests, and runs a hook before it has built the
// extension's tools.
func TestCachedHookCallsToolOfSameExtension(t *testing.T) {
	fixture := startHost(t, starhost.Options{}, "a.star", counterScript+`
def check(call):
    if vis.call("bump") > 1:
        return vis.block("twice")
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(bump)], op_hooks = [vis.Guard(["*"], check)]))
`).startAnotherHost()
	if _, err := fixture.Emit(t.Context(), starhost.Op{Name: "start"}); err != nil {
		t.Fatal(err)
	}
	_, err := fixture.startAnotherHost().Emit(t.Context(), starhost.Op{Name: "start"})
	expectError(t, err, starhost.CodeBlocked, "twice")
}
