package mcpserver_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

// recentSessionCount is the number of sessions that the server checks for changes after every call.
const recentSessionCount = 8

var storeFiles = []string{
	"store.star", buildExtension("store", `
def put(key, value):
    "Doc."
    vis.state[key] = value
def get(key):
    "Doc."
    return vis.state.get(key)
def get_session_id() -> str:
    "Doc."
    return vis.context().session_id
def read_counted(key):
    vis.log("info", "resource ran")
    return get(key)
`, `symbols = [vis.Symbol(put), vis.Symbol(get), vis.Symbol(get_session_id)], resources = [vis.ResourceTemplate("t://{key}", read_counted)]`),
	"gated.star", buildExtension("gated", `
def extra():
    "Doc."
def is_active(env):
    vis.log("info", "activation ran")
    return vis.call("get", "on") in (True, env.session_id)
`, `symbols = [vis.Symbol(extra)], activation = is_active`),
}

func TestCallCostIsIndependentOfIdleSessions(t *testing.T) {
	const idleSessionCount, callCount = 1000, 20
	f := newFixture(t, starhost.Options{}, storeFiles...)
	httpServer := f.startHTTPServer(mcpserver.HTTPOptions{NoAuth: true})
	for range idleSessionCount {
		response := sendRequest(t, httpServer, "POST", initializeRequest)
		mustSucceed(io.ReadAll(response.Body))
		subscribe := `{"jsonrpc":"2.0","id":1,"method":"resources/subscribe","params":{"uri":"t://constant"}}`
		expectContains(t, string(mustSucceed(io.ReadAll(sendRequest(t, httpServer, "POST", subscribe, "Mcp-Session-Id", response.Header.Get("Mcp-Session-Id")).Body))), `"result"`)
	}
	c := f.connectClient(connectionConfig{"http", legacyVersion}, nil)
	c.subscribeToResource("t://counter")
	logOffset := len(f.log.String())
	for i := range callCount {
		c.mustCallTool("put", fmt.Sprintf(`{"key": "counter", "value": %d}`, i))
		c.expectNotifications("t://counter") // prevents two calls from sharing one check
	}
	for _, message := range []string{"activation ran", "resource ran"} {
		// Each session may still have had one check pending from its subscription.
		limit := idleSessionCount + callCount*3*recentSessionCount
		if runCount := strings.Count(f.log.String()[logOffset:], message); runCount < callCount || runCount > limit {
			t.Errorf("%s %d times in %d calls, expected %d to %d", message, runCount, callCount, callCount, limit)
		}
	}
}

// connectIdleClient returns a subscriber of t://a that is not among the recent sessions, its session id, and an active client.
func connectIdleClient(t *testing.T) (idle *client, sessionID string, active *client) {
	f := newFixture(t, starhost.Options{}, storeFiles...)
	idle = f.connectClient(connectionConfig{"memory", legacyVersion}, nil)
	idle.subscribeToResource("t://a")
	sessionID = getTextBlocks(idle.mustCallTool("get_session_id", "{}"))[0]
	for range recentSessionCount {
		active = f.connectClient(connectionConfig{"memory", legacyVersion}, nil)
	}
	time.Sleep(time.Second) // advances the fake clock past the pending checks
	return idle, sessionID, active
}

func TestIdleSessionIsNotifiedOfSharedChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle, _, active := connectIdleClient(t)
		active.mustCallTool("put", `{"key": "a", "value": 1}`)
		idle.expectNotifications("t://a")
		active.mustCallTool("put", `{"key": "on", "value": true}`)
		idle.expectNotifications("tools")
	})
}

func TestIdleSessionIsNotifiedOfItsOwnChangeAtItsNextRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idle, sessionID, active := connectIdleClient(t)
		active.mustCallTool("put", fmt.Sprintf(`{"key": "on", "value": %q}`, sessionID))
		if err := idle.Ping(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		idle.expectNotifications("tools")
		if idle.listToolsByName()["extra"] == nil || active.listToolsByName()["extra"] != nil {
			t.Error("expected the tool extra in the idle session only")
		}
	})
}
