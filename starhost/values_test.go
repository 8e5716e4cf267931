package starhost_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

func TestIntegersStayExactInInterfaceValues(t *testing.T) {
	type payload struct {
		Fields map[string]any `json:"fields"`
	}
	const id = int64(9007199254740993)
	fixture := startHost(t, newGoExtensionOptions(newGoTool("store", func(ctx context.Context, input payload) (output payload, _ error) {
		if input.Fields["id"] != id || input.Fields["ratio"] != 0.5 {
			return output, fmt.Errorf("got the fields %#v", input.Fields)
		}
		err := starhost.ScopeOf(ctx).State(func(state *starhost.State) error {
			err := state.Set("payload", input)
			_, getErr := state.Get("payload", &output)
			return errors.Join(err, getErr)
		})
		return output, err
	})))
	result := fixture.expectResult("store", map[string]any{"fields": map[string]any{"id": id, "ids": []any{id, nil}, "ratio": 0.5}},
		`{"fields":{"id":9007199254740993,"ids":[9007199254740993,null],"ratio":0.5}}`)
	var decoded payload
	if err := result.Decode(&decoded); err != nil || decoded.Fields["id"] != id {
		t.Errorf("Decode gave %#v, %v; expected id %d", decoded, err, id)
	}
}

type treeNode struct {
	Kind     string   `json:"kind" identifier:"true"`
	Children treeList `json:"kids,omitempty"`
}

type treeList []*treeNode

func TestRecursiveGoTypeIsValidatedAtEveryDepth(t *testing.T) {
	opts := newGoExtensionOptions(newGoTool("echo", func(_ context.Context, node treeNode) (treeList, error) { return treeList{&node}, nil }))
	fixture := startHost(t, opts, "a.star", buildScript("a", `
def descend() -> list[str]:
    """Return the type and kind of the node at each depth."""
    node, found = vis.call("echo", "a", [{"kind": "b", "kids": [{"kind": "c", "kids": [{"kind": "d"}]}]}])[0], []
    while node.kids:
        node = node.kids[0]
        found.append(type(node) + " " + node.kind)
    return found
`, "descend"))
	fixture.expectResult("descend", nil, `["treeNode b","treeNode c","treeNode d"]`)
	invalid := json.RawMessage(`[{"kind": "b", "kids": [{"kind": "c", "kids": [{"kind": 1}]}]}]`)
	fixture.expectCallError("echo", map[string]any{"kind": "a", "kids": invalid}, starhost.CodeInvalidArguments, "kids[0].kids[0].kids[0].kind")
	for _, spec := range fixture.Catalog(t.Context()).Tools {
		if spec.Name == "echo" && !strings.Contains(string(spec.InputSchema), `{"type":"object","title":"treeNode"}`) {
			t.Errorf("the input schema does not name the recursive type: %s", spec.InputSchema)
		}
	}
}

func TestNullIsOmittedUnlessSchemaAllowsIt(t *testing.T) {
	const schema = `{"type": "object", "properties": {"limit": {"type": "integer", "default": 10}, "order": {"enum": ["up"]},
		"id": {"anyOf": [{"type": "integer"}, {"type": "string"}]}, "after": {"type": ["integer", "null"], "default": 5}}}`
	fixture := startHost(t, newGoExtensionOptions(starhost.Tool{Name: "echo", Description: "A test.", Handler: starhost.WithSchema(schema, "",
		func(_ context.Context, args json.RawMessage) (any, error) { return args, nil })}))
	fixture.expectResult("echo", map[string]any{"limit": nil, "order": nil, "id": nil, "after": nil}, `{"limit":10,"after":null}`)
}

func TestGoFunctionsRejectInvalidUTF8(t *testing.T) {
	opts := newGoExtensionOptions(findUserTool)
	opts.Modules = []starhost.Module{yaml.Module()}
	fixture := startHost(t, opts, "a.star", buildScript("a", `
def parse(text: str) -> dict:
    """Parse text as YAML."""
    return yaml.decode(text)
`, "parse"))
	fixture.expectCallError("parse", map[string]any{"text": "name: caf\xe9"}, starhost.CodeFailed, "yaml.decode: text: ", "UTF-8")
	fixture.expectCallError("people.find", map[string]any{"name": "caf\xe9"}, starhost.CodeInvalidArguments, "name: ", "UTF-8")
}

func TestGoStateTransactionRollsBack(t *testing.T) {
	type input struct {
		Key string `json:"key"`
	}
	errExpected := errors.New("expected failure")
	fixture := startHost(t, newGoExtensionOptions(
		newGoTool("write", func(ctx context.Context, params input) (any, error) {
			err := starhost.ScopeOf(ctx).State(func(state *starhost.State) error {
				err := state.Set(params.Key, 1)
				switch params.Key {
				case "error":
					return errExpected
				case "panic":
					panic(errExpected)
				}
				return err
			})
			return nil, errors.Join(err, errExpected)
		}),
		newGoTool("keys", func(ctx context.Context, _ noArguments) (keys []string, err error) {
			err = starhost.ScopeOf(ctx).State(func(state *starhost.State) (err error) { keys, err = state.Keys(); return err })
			return keys, err
		}),
	))
	for _, key := range []string{"error", "panic", "committed"} {
		fixture.expectCallError("write", map[string]any{"key": key}, starhost.CodeFailed, errExpected.Error())
	}
	fixture.expectResult("keys", nil, `["committed"]`)
}

func TestHTTPDecodesAndEscapes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Set-Cookie", "a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT")
		w.Header().Add("Set-Cookie", "b=2")
		response := map[string][2]string{
			"/latin1":  {"application/json; charset=ISO-8859-1", "\"caf\xe9\""},
			"/sjis":    {`text/plain; charset="Shift_JIS"`, "\x93\xfa\x96\x7b"},
			"/utf16":   {"text/plain; charset=utf-16", "\xfe\xff\x00\xe9"},
			"/image":   {"image/png", "\x89PNG"},
			"/query":   {"text/plain", r.URL.RawQuery},
			"/unknown": {"text/plain; charset=binary", "é"},
		}[r.URL.Path]
		if r.URL.Path == "/redirect" {
			w.Header().Set("Location", "/query?q=c d")
			w.WriteHeader(http.StatusFound)
		}
		w.Header().Set("Content-Type", response[0])
		fmt.Fprint(w, response[1])
	}))
	defer server.Close()
	fixture := startHost(t, starhost.Options{Transport: server.Client().Transport}, "a.star", buildScript("a", `
def request_all(url: str) -> dict:
    """Request each path of the server at url."""
    latin1 = vis.http.get(url + "/latin1")
    return {
        "text": [latin1.json()] + [vis.http.get(url + p).text for p in ["/sjis", "/utf16", "/unknown"]],
        "binary": [base64.encode(data) for data in [latin1.bytes(), vis.http.get(url + "/image").text]],
        "query": [vis.http.get(url + p, params = {"n": 1}).text for p in ["/query?q=a b+é%21", "/redirect"]],
        "cookies": latin1.headers.get_all("set-cookie") + latin1.headers.get_all("absent"),
    }
`, "request_all"))
	fixture.expectResult("request_all", map[string]any{"url": server.URL}, `{"text":["café","日本","é","é"],"binary":["ImNhZuki","iVBORw=="],`+
		`"query":["q=a%20b+%C3%A9%21&n=1","q=c%20d"],"cookies":["a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT","b=2"]}`)
}

const sharedValueScript = `
Box = record("Box", content = Any)
def double(leaf, count):
    for _ in range(count):
        leaf = (leaf, leaf)
    return leaf
def use(operation: str, count: int) -> Any:
    """Apply operation to a value of 2 ** count leaves."""
    x = double(len if operation == "invalid" else "leaf", count)
    if operation == "state":
        vis.state["x"] = x
    elif operation == "argument":
        vis.call("use", x, 0)
    return {"encode": json.encode, "dumps": json.dumps, "print": str, "record": Box}.get(operation, lambda x: x)(x)
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(use)], secrets = ["VALUES_TEST_TOKEN"],
    op_hooks = [vis.OpHook(["use"], lambda call: None, phase = "after")]))
`

// With a value limit of 1 GiB, a traversal that expands shared values would need gigabytes and
// minutes.
func TestTraversalsDoNotExpandSharedValues(t *testing.T) {
	t.Setenv("VALUES_TEST_TOKEN", "a-secret-value")
	fixture := startHost(t, starhost.Options{Limits: starhost.Limits{Value: 1 << 30}}, "a.star", sharedValueScript)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, operation := range []string{"return", "invalid", "state", "argument", "encode", "dumps", "print", "record"} {
		fixture.expectCallError("use", map[string]any{"operation": operation, "count": 60}, starhost.CodeLimit, "larger than")
	}
	// This value is within the limit, so it is also copied for the after hook, and masked.
	if _, err := fixture.Call(t.Context(), "use", map[string]any{"operation": "return", "count": 26}); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 512<<20 {
		t.Errorf("the calls allocated %d bytes; expected less than 512 MiB", allocated)
	}
}

func TestHeapLimitCountsMemoryHeldByTheHost(t *testing.T) {
	fixture := startHost(t, starhost.Options{Limits: starhost.Limits{Heap: 16 << 20}}, "a.star", buildScript("a", `
def fill(target: Literal["state", "feedback"]) -> None:
    """Write 400 MB to target, and keep none of it in a variable."""
    for i in range(40000):
        if target == "state":
            vis.state[str(i)] = "x" * 10000
        else:
            vis.feedback("x" * 10000)
`, "fill"))
	for _, target := range []string{"state", "feedback"} {
		runtime.GC()
		fixture.expectCallError("fill", map[string]any{"target": target}, starhost.CodeLimit, "memory grew")
	}
}
