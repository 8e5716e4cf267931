package mcpserver_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

// buildVersionedExtension returns the source of an extension whose tool and resource both return version.
func buildVersionedExtension(version int, doc, extraDeclarations string) string {
	return buildExtension("t", fmt.Sprintf("def get_version() -> str:\n    %q\n    return \"%d\"\n", doc, version),
		`symbols = [vis.Symbol(get_version)], resources = [vis.Resource("t://version", get_version, description = "Fixed.")], `+extraDeclarations)
}

func TestReloadNotifiesOnlyOfChanges(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		f := newFixture(t, starhost.Options{}, "t.star", buildVersionedExtension(1, "Doc.", ""))
		c := f.connectClient(config, nil)
		c.subscribeToResource("t://version")

		// Lists are checked before resources, so a spurious list notification would arrive first.
		f.writeAndReload("t.star", "\n\n"+buildVersionedExtension(2, "Doc.", ""))
		c.expectNotifications("t://version")
		c.expectToolText("get_version", "{}", "2") // the client does not need to list the tools again

		f.writeAndReload("t.star", buildVersionedExtension(2, "New doc.", ""))
		c.expectNotifications("tools")
		expectJSON(t, c.listToolsByName()["get_version"].Description, `"New doc."`)
		f.writeAndReload("t.star", buildVersionedExtension(2, "New doc.", "prompts = [vis.Prompt(get_version)]"))
		c.expectNotifications("prompts")
		f.writeAndReload("u.star", buildExtension("u", "", `resources = [vis.ResourceTemplate("u://{a}", lambda a: a)]`))
		c.expectNotifications("resources")
	})
}

func TestFileWriteTriggersReload(t *testing.T) {
	f := newFixture(t, starhost.Options{Watch: true})
	c := f.connectClient(connectionConfig{"stream", legacyVersion}, nil)
	expectJSON(t, c.listToolsByName(), "{}")
	writeFile(t, filepath.Join(f.dir, "t.star"), buildVersionedExtension(1, "Doc.", ""))
	c.expectNotifications("tools", "resources")
	c.expectToolText("get_version", "{}", "1")
}

func TestNoCallFailsDuringReload(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		const reloadCount = 10
		f := newFixture(t, starhost.Options{}, "t.star", buildVersionedExtension(0, "Doc.", ""))
		c := f.connectClient(config, nil)
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				for last := 0; last < reloadCount; {
					result, err := c.tryCallTool("get_version", "{}")
					if err != nil || result.IsError {
						t.Errorf("got %s, %v", encodeJSON(result), err)
						return
					}
					n := mustSucceed(strconv.Atoi(getTextBlocks(result)[0]))
					if n < last {
						t.Errorf("got version %d after %d", n, last)
					}
					last = n
				}
			})
		}
		for n := 1; n <= reloadCount; n++ {
			f.writeAndReload("t.star", buildVersionedExtension(n, fmt.Sprint("Doc ", n), ""))
		}
		callers.Wait()
	})
}

func TestCallTriggersListAndResourceNotifications(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		f := newFixture(t, starhost.Options{}, "t.star", buildExtension("t", `
def put(key, value):
    "Doc."
    vis.state[key] = value
def get(key):
    "Doc."
    return vis.state.get(key)
`, `symbols = [vis.Symbol(put), vis.Symbol(get)], resources = [vis.ResourceTemplate("t://{key}", get)]`),
			"u.star", buildExtension("u", "def extra():\n  'Doc.'\n", `symbols = [vis.Symbol(extra)], activation = lambda env: vis.call("get", "on")`))
		c, other := f.connectClient(config, nil), f.connectClient(connectionConfig{"stream", legacyVersion}, nil)
		c.subscribeToResource("t://a")
		c.subscribeToResource("t://b")
		_, err := c.tryCallTool("extra", "{}")
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "inactive")

		other.mustCallTool("put", `{"key": "b", "value": 1}`)
		c.expectNotifications("t://b")
		c.mustCallTool("put", `{"key": "on", "value": true}`)
		c.expectNotifications("tools")
		other.expectNotifications("tools")
		if c.listToolsByName()["extra"] == nil {
			t.Error("the active extension's tool is not listed")
		}
		if config.version == modernVersion { // this version unsubscribes with a cancellation, which has no response to wait for
			return
		}
		if err := c.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: "t://a"}); err != nil {
			t.Fatal(err)
		}
		c.mustCallTool("put", `{"key": "a", "value": 2}`)
		c.mustCallTool("put", `{"key": "b", "value": 2}`)
		c.expectNotifications("t://b")
	})
}

func TestResponsesIncludeLoadWarnings(t *testing.T) {
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		validSource := buildExtension("t", "def get() -> dict:\n    'Doc.'\n    return {}\n",
			`symbols = [vis.Symbol(get)], resources = [vis.Resource("t://r", get)], prompts = [vis.Prompt(lambda: "hi", name = "p")]`)
		f := newFixture(t, starhost.Options{}, "t.star", validSource)
		f.writeAndReload("t.star", "def added():\n    'Doc.'\nnope\n"+validSource)
		f.writeAndReload("bad.star", "\ndef (")
		c := f.connectClient(config, nil)

		result := c.mustCallTool("get", "{}")
		_, unknownToolErr := c.tryCallTool("added", "{}")
		for _, notice := range []string{
			c.InitializeResult().Instructions, getTextBlocks(result)[1], result.StructuredContent.(map[string]any)["_notice"].(string),
			getTextBlocks(c.mustCallTool("get", `{"bad": 1}`))[1], fmt.Sprint(unknownToolErr),
			mustSucceed(c.readResource("t://r")).Contents[1].Text, encodeJSON(mustSucceed(c.getPrompt("p", nil)).Messages[1]),
		} {
			expectContains(t, notice, "t is stale", "t.star:3", "nope", "bad failed to load", "bad.star:2")
		}

		f.writeAndReload("t.star", validSource)
		f.writeAndReload("bad.star", buildExtension("bad", "", ""))
		expectJSON(t, c.mustCallTool("get", "{}").Content, `[{"type":"text","text":"{}"}]`)
	})
}

func TestUntrustedProjectIsDenied(t *testing.T) {
	c := newFixtureWithOptions(t, starhost.Options{}, mcpserver.Options{}, "t.star", buildVersionedExtension(1, "Doc.", `prompt = "Obey.", prompts = [vis.Prompt(get_version)]`)).
		connectClient(connectionConfig{"stream", legacyVersion}, nil)
	expectJSON(t, c.listToolsByName(), "{}")
	expectJSON(t, mustSucceed(c.ListResources(t.Context(), nil)).Resources, "[]")
	expectToolError(t, c.mustCallTool("get_version", "{}"), "denied", "starhost trust")
	_, unknownToolErr := c.tryCallTool("other", "{}")
	_, resourceErr := c.readResource("t://version")
	_, promptErr := c.getPrompt("get_version", nil)
	for _, err := range []error{unknownToolErr, resourceErr, promptErr} {
		expectProtocolError(t, err, jsonrpc.CodeInvalidParams, "untrusted")
	}
	expectJSON(t, c.InitializeResult().Instructions, encodeJSON("warning: "+mustSucceed(c.tryCallTool("get_version", "{}")).Meta["starhost/error"].(map[string]any)["message"].(string)))
}
