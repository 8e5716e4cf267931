//nolint:staticcheck // logging is deprecated by 2026-07-28, and still in use
package mcpserver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

func TestWaitForPreviousIsRemovedUnlessDeclared(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		echo := mcpserver.Tool{
			Name: "echo", InputSchema: map[string]any{"type": "object"},
			Call: func(_ context.Context, args json.RawMessage) (string, starhost.ResponseMetadata, error) {
				return string(args), starhost.ResponseMetadata{}, nil
			},
		}
		c := newFixtureWithOptions(t, starhost.Options{Trust: true}, mcpserver.Options{Tools: []mcpserver.Tool{echo}}, "t.star", buildToolExtension(`
def plain(number: int = 0) -> str:
    "Doc."
    return str(number)
def variadic(**kwargs) -> str:
    "Doc."
    return str(kwargs)
def declared(wait_for_previous: bool) -> str:
    "Doc."
    return str(wait_for_previous)
`)).connectClient(config, nil)
		c.expectToolText("plain", `{"wait_for_previous": true}`, "0")
		c.expectToolText("plain", `{"wait_for_previous": false, "number": 9007199254740993}`, "9007199254740993")
		c.expectToolText("variadic", `{"b": {"wait_for_previous": 1}, "wait_for_previous": true, "a": 2}`, `{"b": {"wait_for_previous": 1}, "a": 2}`)
		c.expectToolText("declared", `{"wait_for_previous": true}`, "True")
		c.expectToolText("echo", `{"a":1,"wait_for_previous":true}`, `{"a":1}`)
		expectToolError(t, c.mustCallTool("plain", `{"wait_for_previous": true, "other": 1}`), "invalid_arguments", "other")
	})
}

func TestEquivalentURIsReadTheSameResource(t *testing.T) {
	c := newFixture(t, starhost.Options{}, "t.star", buildExtension("t", `
def get_name(name: str):
    return name
def get_path(path: str):
    return path
`, `resources = [
	vis.Resource("shop://café/hours", lambda: "static"),
	vis.ResourceTemplate("shop://menü/{name}", get_name),
	vis.ResourceTemplate("shop://tag/{name}", get_name),
	vis.ResourceTemplate("shop://tag/{name}@{version}", lambda name, version: name + " version " + version),
	vis.ResourceTemplate("shop://search{?name}", get_name),
	vis.ResourceTemplate("shop://files/{+path}", get_path),
]`)).connectClient(connectionConfig{"stream", legacyVersion}, nil)
	for uri, expected := range map[string]string{
		"shop://men%C3%BC/a+b":       "a+b",
		"shop://men%c3%bc/a%2Bb":     "a+b",
		"shop://menü/a+b":            "a+b",
		"SHOP://menü/crème brûlée":   "crème brûlée",
		"shop://menü/12:30":          "12:30",
		"shop://menü/a,b":            "a,b",
		"shop://menü/a%2Fb":          "a/b",
		"shop://menü/100%25":         "100%",
		"shop://menü/%2541":          "%41",
		"shop://tag/a@1":             "a version 1",
		"shop://search?name=a+b":     "a+b",
		"shop://files/a+b/%C3%BC.md": "a+b/ü.md",
		"shop://caf%C3%A9/hours":     "static",
	} {
		if result, err := c.readResource(uri); err != nil {
			t.Errorf("read %s: %v", uri, err)
		} else if actual := result.Contents[0]; actual.Text != expected || actual.URI != uri {
			t.Errorf("read %s: got %q at %s, expected %q", uri, actual.Text, actual.URI, expected)
		}
	}
	for _, uri := range []string{"shop://menu/a", "shop://menü/a/b", "shop://menü%2Fa"} {
		_, err := c.readResource(uri)
		expectProtocolError(t, err, -32002, "not_found")
	}
}

func TestInvalidCursorAndLogLevelAreRejected(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		c, ctx := newFixture(t, starhost.Options{}, "t.star", waitScript).connectClient(config, nil), t.Context()
		_, toolsErr := c.ListTools(ctx, &mcp.ListToolsParams{Cursor: "bogus"})
		_, promptsErr := c.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: "bogus"})
		_, resourcesErr := c.ListResources(ctx, &mcp.ListResourcesParams{Cursor: "bogus"})
		_, templatesErr := c.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: "bogus"})
		var levelErr error
		if config.version == modernVersion {
			_, levelErr = c.CallTool(ctx, &mcp.CallToolParams{Name: "wait", Meta: mcp.Meta{mcp.MetaKeyLogLevel: "bogus"}})
		} else {
			levelErr = c.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "bogus"})
		}
		for _, err := range []error{toolsErr, promptsErr, resourcesErr, templatesErr, levelErr} {
			expectProtocolError(t, err, jsonrpc.CodeInvalidParams, `"bogus"`)
		}
		c.expectToolText("wait", "{}", "done")
	})
}

func TestHTTPValidatesTheProtocolVersion(t *testing.T) {
	httpServer := newFixture(t, starhost.Options{}).startHTTPServer(mcpserver.HTTPOptions{NoAuth: true})
	sessionID := sendRequest(t, httpServer, "POST", initializeRequest).Header.Get("Mcp-Session-Id")
	for _, test := range []struct {
		name, headerVersion, metaVersion, sessionID string
		expectedCode                                int64 // 0 for success
	}{
		{"future version", "2099-01-01", "2099-01-01", "", mcp.CodeUnsupportedProtocolVersion},
		{"past version", "1999-01-01", "1999-01-01", "", mcp.CodeUnsupportedProtocolVersion},
		{"malformed version in a session", "latest", "", sessionID, mcp.CodeUnsupportedProtocolVersion},
		{"no header", "", modernVersion, "", mcp.CodeHeaderMismatch},
		{"no version at all", "", "", "", mcp.CodeHeaderMismatch},
		{"header differs from _meta", legacyVersion, modernVersion, "", mcp.CodeHeaderMismatch},
		{"no header in a session", "", "", sessionID, 0},
		{"supported version", modernVersion, modernVersion, "", 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			meta := map[string]any{}
			if test.metaVersion != "" {
				meta = map[string]any{mcp.MetaKeyProtocolVersion: test.metaVersion, mcp.MetaKeyClientCapabilities: struct{}{}}
			}
			request := fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/list","params":{"_meta":%s}}`, encodeJSON(meta))
			response := sendRequest(t, httpServer, "POST", request, "Mcp-Protocol-Version", test.headerVersion, "Mcp-Session-Id", test.sessionID, "Mcp-Method", "tools/list")
			body := string(mustSucceed(io.ReadAll(response.Body)))
			if test.expectedCode == 0 {
				expectContains(t, body, `"tools":[]`)
				return
			}
			var reply struct {
				ID    int
				Error jsonrpc.Error
			}
			if err := json.Unmarshal([]byte(body), &reply); err != nil {
				t.Fatalf("decode response body %q: %v", body, err)
			}
			if response.StatusCode != http.StatusBadRequest || response.Header.Get("Content-Type") != "application/json" ||
				reply.ID != 7 || reply.Error.Code != test.expectedCode {
				t.Fatalf("got %s %s, expected status 400 and error code %d", response.Status, body, test.expectedCode)
			}
			if test.expectedCode == mcp.CodeUnsupportedProtocolVersion {
				expectContains(t, string(reply.Error.Data), `"requested":"`+test.headerVersion+`"`, modernVersion, legacyVersion, oldestVersion)
			}
		})
	}
}

func TestZeroResultFromMiddlewareIsServed(t *testing.T) {
	opts := starhost.Options{Middleware: []starhost.Middleware{func(starhost.CallFunc) starhost.CallFunc {
		return func(context.Context, starhost.Request) (*starhost.Result, error) { return &starhost.Result{}, nil }
	}}}
	result := newFixture(t, opts, "t.star", waitScript).connectClient(connectionConfig{"stream", legacyVersion}, nil).mustCallTool("wait", "{}")
	expectJSON(t, result.StructuredContent, `{"result":null}`)
}
