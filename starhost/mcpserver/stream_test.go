package mcpserver_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

const initializeRequest = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"t","version":"1"}}}`

func formatCallRequest(id any, tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, encodeJSON(id), tool, args)
}

var waitScript = buildToolExtension(`
def wait(seconds = 0, text = "done"):
    "Doc."
    vis.sleep(seconds)
    return text
def ask():
    "Doc."
    return vis.ask("Well?").reason
`)

// serveLines runs server with lines as its complete input, and returns the response lines keyed by JSON-encoded id.
func serveLines(t *testing.T, server *mcpserver.Server, lines ...string) map[string][]string {
	t.Helper()
	var out bytes.Buffer
	if err := server.ServeStream(t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out); err != nil {
		t.Fatal(err)
	}
	responses := map[string][]string{}
	for line := range strings.Lines(out.String()) {
		var message struct {
			ID      json.RawMessage
			JSONRPC string
			Method  string
		}
		if err := json.Unmarshal([]byte(line), &message); err != nil || message.JSONRPC != "2.0" {
			t.Fatalf("got the line %q: %v", line, err)
		}
		if message.Method == "" {
			responses[string(message.ID)] = append(responses[string(message.ID)], line)
		}
	}
	return responses
}

func TestEveryRequestGetsResponseAfterEOF(t *testing.T) {
	const callCount = 3000 // exceeds maxPendingRequests
	lines := []string{"\ufeff" + initializeRequest + "\r", "", formatCallRequest(`a"b`, "wait", "{}"), formatCallRequest("form", "ask", "{}")}
	for id := range callCount {
		lines = append(lines, formatCallRequest(id+1, "wait", fmt.Sprintf(`{"seconds": 0.01, "text": "<%d>"}`, id+1)))
	}
	responses := serveLines(t, newFixture(t, starhost.Options{}, "t.star", waitScript).Server, lines...)
	for id := 1; id <= callCount; id++ {
		expectContains(t, strings.Join(responses[fmt.Sprint(id)], ""), fmt.Sprintf("<%d>", id))
	}
	expectContains(t, responses[`"a\"b"`][0], "done")
	expectContains(t, responses[`"form"`][0], "undeliverable")
}

func TestEOFCancelsSlowCallsAndListeners(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "t.star"), waitScript)
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	synctest.Test(t, func(t *testing.T) {
		host := mustSucceed(starhost.New(starhost.Options{Dirs: []string{dir}, DataDir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)}))
		defer host.Close()
		server := mcpserver.New(host, mcpserver.Options{})
		defer server.Close()
		responses := serveLines(t, server,
			`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},`+meta+`}}`,
			formatCallRequest(2, "wait", `{"seconds": 2},`+meta), formatCallRequest(3, "wait", `{"seconds": 4},`+meta), formatCallRequest(4, "wait", `{"seconds": 200},`+meta),
			formatCallRequest(5, "wait", `{"seconds": 200},`+meta), `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5}}`)
		expectContains(t, responses["1"][0], `"result"`)
		expectContains(t, responses["2"][0], "done", `"resultType":"complete"`, "serverInfo")
		expectContains(t, responses["3"][0], "done")
		expectContains(t, responses["4"][0], `"code":"cancelled"`)
		expectJSON(t, responses["5"], "null")
	})
}

func TestInvalidLineGetsErrorAndReadingContinues(t *testing.T) {
	const maxMessageBytes = 200_000
	f := newFixtureWithOptions(t, starhost.Options{Trust: true}, mcpserver.Options{MaxMessage: maxMessageBytes}, "t.star", waitScript)
	buildArguments := func(n int) string { return `{"text": "` + strings.Repeat("x", n) + `"}` }
	maxTextLength := maxMessageBytes - len(formatCallRequest(7, "wait", buildArguments(0)))
	for name, test := range map[string]struct{ line, id, expected string }{
		"not JSON":           {"hello", "null", `"code":-32700`},
		"truncated":          {`{"jsonrpc":"2.0","id":7,"method":"pi`, "null", `"code":-32700`},
		"two on a line":      {formatCallRequest(7, "wait", "{}") + formatCallRequest(8, "wait", "{}"), "null", `"code":-32700`},
		"binary":             {"\x00\xff", "null", `"code":-32700`},
		"not an object":      {"5", "null", `"code":-32600`},
		"a batch":            {"[" + formatCallRequest(7, "wait", "{}") + "]", "null", "batches"},
		"no version":         {`{"id":7,"method":"ping"}`, "7", `"code":-32600`},
		"no method":          {`{"jsonrpc":"2.0","id":7}`, "7", "no method"},
		"object id":          {`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", `"code":-32600`},
		"unknown method":     {`{"jsonrpc":"2.0","id":7,"method":"nope"}`, "7", `"code":-32601`},
		"no params":          {`{"jsonrpc":"2.0","id":7,"method":"tools/call"}`, "7", `"code":-32600`},
		"invalid params":     {`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":5}}`, "7", `"code":-32602`},
		"no ref":             {`{"jsonrpc":"2.0","id":7,"method":"completion/complete","params":{}}`, "7", `"code":-32602`},
		"too deep":           {formatCallRequest(7, "wait", strings.Repeat("[", 2000)+strings.Repeat("]", 2000)), "7", "depth"},
		"at the limit":       {formatCallRequest(7, "wait", buildArguments(maxTextLength)), "7", `xxx"}]`},
		"over the limit":     {formatCallRequest(7, "wait", buildArguments(maxTextLength+1)), "7", "the limit is 200000"},
		"oversized, id last": {`{"method":"ping","params":` + buildArguments(10*maxMessageBytes) + `,"jsonrpc":"2.0","id":7}`, "7", "the limit is 200000"},
		"duplicate id":       {formatCallRequest(7, "wait", `{"seconds": 0.2}`) + "\n" + formatCallRequest(7, "wait", "{}"), "null", "still running"},
	} {
		responses := serveLines(t, f.Server, initializeRequest, test.line, formatCallRequest(1, "wait", "{}"))
		if actual := strings.Join(responses[test.id], ""); !strings.Contains(actual, test.expected) || len(responses["1"]) != 1 {
			t.Errorf("%s: got %.300q, expected %s under the id %s, and the next call answered", name, fmt.Sprint(responses), test.expected, test.id)
		}
	}
	if responses := serveLines(t, f.Server, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"what?"}}`); len(responses) > 0 {
		t.Errorf("got %q for an error response, expected no response", responses)
	}
}
