package mcpserver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

// resultCases maps a tool name to its return annotation, its return expression and the expected structured content.
var resultCases = map[string][3]string{
	"text":          {"str", `"a \"b\"\n\\"`, `null`},
	"record":        {"Point", `Point(1, "é\"\n")`, `{"label":"é\"\n","x":1}`},
	"counts":        {"dict[str, int]", `{"a": 1}`, `{"a":1}`},
	"empty":         {"dict", `{}`, `{}`},
	"bounded":       {"Annotated[dict[str, int], Field(max_length = 1)]", `{"a": 1}`, `{"a":1}`},
	"either":        {"Point | dict[str, int]", `{"a": 1}`, `{"a":1}`},
	"records":       {"list[Point]", `[Point(1, "a")]`, `{"result":[{"label":"a","x":1}]}`},
	"maybe":         {"Point | None", `Point(1, "a")`, `{"result":{"label":"a","x":1}}`},
	"maybe_text":    {"str | None", `"a"`, `{"result":"a"}`},
	"nothing":       {"None", `None`, `{"result":null}`},
	"huge":          {"int", `1 << 70`, `{"result":1180591620717411303424}`},
	"masked":        {`list[Annotated[str, Field(pattern = "(?P<all>^hunter\\d$)", max_length = 7)]]`, `[vis.env.get("KEY")]`, `{"result":["[secret KEY]"]}`},
	"untyped_text":  {"", `"a"`, `null`},
	"untyped_dict":  {"", `{"a": [1]}`, `{"a":[1]}`},
	"untyped_list":  {"", `[1, "a"]`, `{"result":[1,"a"]}`},
	"untyped_none":  {"", `None`, `{"result":null}`},
	"content_or_no": {"vis.Image | list[int]", `[1]`, `{"result":[1]}`},
}

func buildResultCasesScript() string {
	var src strings.Builder
	src.WriteString(`Point = record("Point", x = int, label = str)` + "\n")
	for name, resultCase := range resultCases {
		if resultCase[0] != "" {
			resultCase[0] = " -> " + resultCase[0]
		}
		fmt.Fprintf(&src, "def %s(feedback = \"\")%s:\n  \"Doc.\"\n  if feedback: vis.feedback(feedback)\n  return %s\n", name, resultCase[0], resultCase[1])
	}
	return strings.Replace(buildToolExtension(src.String()), "symbols = ", `secrets = ["KEY"], symbols = `, 1)
}

func expectValidOutput(t *testing.T, tool *mcp.Tool, structured any) {
	t.Helper()
	var (
		schema jsonschema.Schema
		value  any
	)
	if tool.OutputSchema == nil {
		return
	}
	err := errors.Join(json.Unmarshal([]byte(encodeJSON(tool.OutputSchema)), &schema), json.Unmarshal([]byte(encodeJSON(structured)), &value))
	if err = errors.Join(err, mustSucceed(schema.Resolve(nil)).Validate(value)); err != nil || schema.Type != "object" {
		t.Errorf("%s: %s does not match the schema %s: %v", tool.Name, encodeJSON(structured), encodeJSON(tool.OutputSchema), err)
	}
}

func TestEveryResultMatchesOutputSchema(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{Environ: func() []string { return []string{"KEY=hunter2"} }}, "t.star", buildResultCasesScript()).connectClient(config, nil)
		listed := c.listToolsByName()
		for name, resultCase := range resultCases {
			if hasSchema := listed[name].OutputSchema != nil; hasSchema != (resultCase[0] != "" && resultCase[0] != "str" && name != "content_or_no") {
				t.Errorf("%s has the output schema %s", name, encodeJSON(listed[name].OutputSchema))
			}
			result := c.mustCallTool(name, "{}")
			expectJSON(t, result.StructuredContent, resultCase[2])
			expectValidOutput(t, listed[name], result.StructuredContent)
			if len(result.Content) != 1 {
				t.Fatalf("%s returned %s, expected one block", name, encodeJSON(result))
			}

			withNotice := c.mustCallTool(name, `{"feedback": "mind \"this\""}`)
			expectValidOutput(t, listed[name], withNotice.StructuredContent)
			expectJSON(t, getTextBlocks(withNotice), encodeJSON([]string{getTextBlocks(result)[0], `mind "this"`}))
			if result.StructuredContent == nil {
				expectJSON(t, withNotice.StructuredContent, "null") // otherwise clients would show only the notice
				continue
			}
			decoder := json.NewDecoder(strings.NewReader(getTextBlocks(result)[0]))
			decoder.UseNumber()
			var decodedText map[string]any
			if err := decoder.Decode(&decodedText); err != nil {
				t.Fatal(err)
			}
			expectJSON(t, decodedText, resultCase[2])
			decodedText["_notice"] = `mind "this"`
			expectJSON(t, withNotice.StructuredContent, encodeJSON(decodedText))
		}
		c.expectToolText("text", "{}", "a \"b\"\n\\")
		c.expectToolText("record", "{}", `{"x":1,"label":"é\"\n"}`)
	})
}

func TestNoticeDoesNotOverwriteResultKey(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "t.star", buildToolExtension(`
def own() -> dict[str, int]:
    "Doc."
    vis.feedback("hello")
    return {"_notice": 5}
`)).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	result := c.mustCallTool("own", "{}")
	expectJSON(t, getTextBlocks(result), `["{\"_notice\":5}","hello"]`)
	expectJSON(t, result.StructuredContent, `{"_notice":5}`)
	expectValidOutput(t, c.listToolsByName()["own"], result.StructuredContent)
}

func TestListTools(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "t.star", buildExtension("t", `
def look(word: Annotated[str, "What to find."], limit = 5) -> str:
    "Look."
    return word
`, `symbols = [
    vis.Symbol(struct(look = vis.method(look, title = "Look", capabilities = ["read_fs"], category = "files", sensitivity = "public")), name = "ns"),
    vis.Symbol(look, name = "anything"),
    vis.Symbol(look, name = "hidden", is_hidden = True),
    vis.Symbol(look, name = "sandbox_only", expose = "sandbox"),
    vis.Symbol(look, name = "long" * 20),
]`), "u.star", buildExtension("u", "def ns_look():\n  'Doc.'", "symbols = [vis.Symbol(ns_look)]")).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	listed := c.listToolsByName()
	names := slices.Sorted(maps.Keys(listed))
	if len(names) != 3 || names[0] != "anything" || len(names[1]) > 49 || names[2] != "ns_look" {
		t.Fatalf("got the tools %q", names)
	}
	lookTool := listed["ns_look"]
	expectJSON(t, lookTool.InputSchema, `{"additionalProperties":false,"properties":{"limit":{"default":5,"type":"number"},`+
		`"word":{"description":"What to find.","type":"string"}},"required":["word"],"type":"object"}`)
	expectJSON(t, lookTool.Annotations, `{"destructiveHint":false,"idempotentHint":true,"openWorldHint":false,"readOnlyHint":true,"title":"Look"}`)
	expectJSON(t, lookTool.Meta, `{"starhost/capabilities":["read_fs"],"starhost/category":"files","starhost/sensitivity":"public","starhost/tag":"observation"}`)
	expectJSON(t, listed["anything"].Annotations, `{"destructiveHint":true,"idempotentHint":false,"openWorldHint":true,"readOnlyHint":false}`)

	c.expectToolText("hidden", `{"word": "found"}`, "found")
	c.expectToolText(names[1], `{"word": "found"}`, "found")
	expectContains(t, c.InitializeResult().Instructions, "ns_look conflicts with ns.look")
	_, err := c.tryCallTool("sandbox_only", `{"word": ""}`)
	expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "only be called from the sandbox")
	for _, name := range []string{"ns.look", "ns_lok"} {
		_, err = c.tryCallTool(name, "{}")
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, `did you mean "ns_look"`)
	}
}

// The TypeScript SDK rejects the whole tool list if it contains one of these schemas unmodified.
func TestNonPortableSchemasAreNormalized(t *testing.T) {
	extension := starhost.Extension{Name: "non_portable", Description: "A test.", Tools: []starhost.Tool{{
		Name: "non_portable", Description: "Doc.",
		Handler: starhost.WithSchema(
			`{"type": "object", "properties": {"a": true}}`,
			`{"type": "array", "items": {"$ref": "#/$defs/word"}, "$defs": {"word": {"type": "string", "pattern": "(?i)a"}}}`,
			func(context.Context, json.RawMessage) (any, error) { return []string{"A"}, nil }),
	}}}
	c := newFixture(t, starhost.Options{Extensions: []starhost.Extension{extension}}).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	tool := c.listToolsByName()["non_portable"]
	expectJSON(t, tool.InputSchema, `{"properties":{"a":{}},"type":"object"}`)
	if schema := encodeJSON(tool.OutputSchema); strings.Contains(schema, "$ref") || strings.Contains(schema, "pattern") {
		t.Errorf("got the output schema %s", schema)
	}
	expectValidOutput(t, tool, c.mustCallTool("non_portable", "{}").StructuredContent)
}

func TestToolErrors(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", buildToolExtension(`
def find_owner() -> dict:
    "Doc."
    vis.feedback("try again")
    vis.fail("no such owner", code = "not_found", hint = "Pick a known one.", data = {"known": ["ops"]})
def call_unknown():
    "Doc."
    return vis.call("gone")
def echo(items: list[int], text: str):
    "Doc."
    return [items, text]
`), "rules.star", buildExtension("rules", "", `op_hooks = [vis.Guard(["echo"], lambda call: vis.block("not that", hint = "Say less.") if call.args["text"] == "no" else None)]`),
		).connectClient(config, nil)

		result := c.mustCallTool("find_owner", "{}")
		expectToolError(t, result, "not_found", "no such owner", "hint: Pick a known one.", `data: {"known":["ops"]}`, "t.star:5", "try again")
		expectContains(t, encodeJSON(result.Meta), `"data":{"known":["ops"]}`, `"hint":"Pick a known one."`, `"message":"no such owner"`)
		expectToolError(t, c.mustCallTool("call_unknown", "{}"), "unknown_tool", "gone")
		expectToolError(t, c.mustCallTool("echo", `{"items": ["x"], "txet": 1}`), "invalid_arguments", "items[0]", "txet")
		expectToolError(t, c.mustCallTool("echo", `[1]`), "invalid_arguments", "expected an object")
		expectToolError(t, c.mustCallTool("echo", `{"items": [], "text": "no"}`), "blocked", "not that", "Say less.")
		_, err := c.tryCallTool("gone", "{}")
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, `unknown tool "gone"`)

		// A string is decoded as JSON only if the parameter does not accept strings, and integers are not rounded.
		c.expectToolText("echo", `{"items": "[1,9007199254740993]", "text": "[1,2]"}`, `{"result":[[1,9007199254740993],"[1,2]"]}`)
	})
}

func TestContentAndLinks(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", buildToolExtension(`
def rich():
    "Doc."
    vis.link("a://b", "b")
    return ["hi", vis.Image(b"\x01", "image/png"), vis.Audio(b"\x02", "audio/wav"), vis.Embedded("a://c", b"\x03"), vis.Embedded("a://d", [1])]
def linked() -> list[int]:
    "Doc."
    vis.link("a://b", "b")
    return [1]
`)).connectClient(config, nil)
		const link = `{"type":"resource_link","uri":"a://b","name":"b"}`
		expectJSON(t, c.mustCallTool("rich", "{}").Content, `[{"type":"text","text":"hi"},{"type":"image","mimeType":"image/png","data":"AQ=="},`+
			`{"type":"audio","mimeType":"audio/wav","data":"Ag=="},`+
			`{"type":"resource","resource":{"uri":"a://c","mimeType":"application/octet-stream","blob":"Aw=="}},`+
			`{"type":"resource","resource":{"uri":"a://d","mimeType":"application/json","text":"[1]"}},`+link+`]`)
		expectJSON(t, c.mustCallTool("linked", "{}").Content, `[{"type":"text","text":"{\"result\":[1]}"},`+link+`]`)
	})
}

func TestProgressAndLogs(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c := newFixture(t, starhost.Options{}, "t.star", buildExtension("t", `
def work(label):
    "Doc."
    vis.log("debug", "too fine")
    vis.log("warn", label, n = 1)
    vis.notify("look", "error")
    for done in [0, 2, 1, None]:
        vis.publish_activity(vis.ActivityPresentation("Work", content = done != None and [vis.ActivityProgress("step", done, 4)] or []))
`, `symbols = [vis.Symbol(work, activity = vis.Activity("Work"))]`)).connectClient(config, nil)
		c.mustCallTool("work", `{"label": "not asked for"}`)
		mustSucceed(c.CallTool(t.Context(), c.newVerboseParams("work", `{"label": "asked for"}`)))

		log := receiveWithTimeout(t, c.logs)
		expectContains(t, string(log.Level)+encodeJSON(log.Data), "warning", `"msg":"asked for"`, `"n":1`, `"extension":"t"`)
		log = receiveWithTimeout(t, c.logs)
		expectContains(t, string(log.Level)+encodeJSON(log.Data), "error", `"msg":"look"`)

		last := -1.0
		for _, expected := range []string{"0/0 Work", "0/4 Work: step", "2/4 Work: step", "2/4 Work: step", "2/4 Work", "4/4 Work"} {
			p := receiveWithTimeout(t, c.progress)
			if actual := fmt.Sprintf("%.0f/%.0f %s", p.Progress, p.Total, p.Message); actual != expected || p.Progress <= last || p.ProgressToken != "p" {
				t.Fatalf("got %+v after %v, expected %s", p, last, expected)
			}
			last = p.Progress
		}
	})
}

func TestClientCancelsCall(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		errorCodes := make(chan string, 10)
		c := newFixture(t, starhost.Options{OnActivity: newErrorCodeObserver(errorCodes)}, "t.star", buildToolExtension(`
def wait(seconds):
    "Doc."
    vis.publish_activity(vis.ActivityPresentation("Waiting"))
    vis.sleep(seconds)
    return "done"
`)).connectClient(config, nil)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-c.progress; cancel() }()
		if _, err := c.CallTool(ctx, c.newVerboseParams("wait", `{"seconds": 200}`)); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		expectJSON(t, receiveWithTimeout(t, errorCodes), `"cancelled"`)
		c.expectToolText("wait", `{"seconds": 0}`, "done")
	})
}

// newErrorCodeObserver returns an OnActivity callback that sends the error code of each failed call to errorCodes.
func newErrorCodeObserver(errorCodes chan<- string) func(starhost.Activity) {
	return func(a starhost.Activity) {
		if a.Phase == starhost.PhaseFailure {
			errorCodes <- a.Code
		}
	}
}

func TestServerTools(t *testing.T) {
	serverTool := mcpserver.Tool{
		Name: "own", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(_ context.Context, args json.RawMessage) (string, starhost.ResponseMetadata, error) {
			if string(args) != "{}" {
				panic("oops")
			}
			return "mine", starhost.ResponseMetadata{Feedback: []string{"noted"}}, nil
		},
	}
	src := buildToolExtension("def own():\n  'Doc.'\ndef other():\n  'Doc.'\n  return 'theirs'\n")
	for onlyTools, expected := range map[bool]string{false: `["other","own"]`, true: `["own"]`} {
		f := newFixtureWithOptions(t, starhost.Options{Trust: true}, mcpserver.Options{Tools: []mcpserver.Tool{serverTool}, OnlyTools: onlyTools}, "t.star", src)
		c := f.connectClient(connectionConfig{"stream", legacyVersion}, nil)
		expectJSON(t, slices.Sorted(maps.Keys(c.listToolsByName())), expected)
		if _, err := c.tryCallTool("other", "{}"); (err != nil) != onlyTools {
			t.Errorf("with OnlyTools = %v, calling the host's tool returned %v", onlyTools, err)
		}
		_, err := c.tryCallTool("own", `{"panic": true}`)
		expectProtocolError(t, err, jsonrpc.CodeInternalError)
		expectContains(t, f.log.String(), "oops")
		expectJSON(t, getTextBlocks(c.mustCallTool("own", "{}")), `["mine","noted"]`)
	}
}

func TestMiddlewareResultWithoutSpecIsServed(t *testing.T) {
	cacheMiddleware := func(starhost.CallFunc) starhost.CallFunc {
		return func(context.Context, starhost.Request) (*starhost.Result, error) { return starhost.NewResult([]int{1}) }
	}
	c := newFixture(t, starhost.Options{Middleware: []starhost.Middleware{cacheMiddleware}}).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	c.expectToolText("any", "{}", `{"result":[1]}`)
}
