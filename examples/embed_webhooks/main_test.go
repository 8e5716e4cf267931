package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m, func() { cli.Main(starhost.Options{}) }) }

// TestScenarios runs the scripts' scenarios under a tenant's permissions and limits.
func TestScenarios(t *testing.T) {
	opts := new(service).newHostOptions("test")
	opts.Dirs, opts.ExactArguments = []string{"scripts"}, false // a scenario passes its arguments as strings
	scenario.Test(t, opts, "scripts")
}

type replica struct {
	t   *testing.T
	url string
}

func startReplica(t *testing.T, store starhost.Store) replica {
	service := &service{store: store, token: "secret"}
	server := httptest.NewServer(service.newHandler())
	t.Cleanup(service.closeHosts)
	t.Cleanup(server.Close)
	return replica{t, server.URL}
}

func (r replica) expectReply(method, path, body string, expectedStatus int, expectedText string) {
	r.t.Helper()
	req, _ := http.NewRequestWithContext(r.t.Context(), method, r.url+"/tenants/"+path, strings.NewReader(body))
	req.Header.Set("Authorization", "Bearer secret")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		r.t.Fatal(err)
	}
	defer resp.Body.Close()
	if text, _ := io.ReadAll(resp.Body); resp.StatusCode != expectedStatus || !strings.Contains(string(text), expectedText) {
		r.t.Errorf("%s %s: got %d %s, expected %d with %s", method, path, resp.StatusCode, text, expectedStatus, expectedText)
	}
}

const orderEvent = `{"type": "order.created", "payload": {"id": "a", "cents": 500}}`

func TestTenantsOnTwoReplicas(t *testing.T) {
	script, err := os.ReadFile("scripts/orders.star")
	if err != nil {
		t.Fatal(err)
	}
	store := state.NewMemory()
	first, second := startReplica(t, store), startReplica(t, store)
	first.expectReply("POST", "acme/events", orderEvent, 404, "has no script")
	first.expectReply("PUT", "acme/script", string(script), 200, "")
	first.expectReply("PUT", "globex/script", string(script), 200, "")

	second.expectReply("POST", "acme/events", orderEvent, 200, `{"accepted":true,"queue":"default"}`)
	first.expectReply("POST", "acme/events", orderEvent, 200, `{"accepted":false}`)
	first.expectReply("POST", "globex/events", orderEvent, 200, `"accepted":true`)

	first.expectReply("PUT", "acme/script", "def route(:", 422, `"line":1`)
	second.expectReply("POST", "acme/events", orderEvent, 200, `{"accepted":false}`)
	second.expectReply("POST", "acme/events", "{", 422, "invalid request body")
	first.expectReply("DELETE", "acme/script", "", 200, "")
	second.expectReply("POST", "acme/events", orderEvent, 404, "has no script")
}

func TestTenantScriptIsConfined(t *testing.T) {
	service := startReplica(t, state.NewMemory())
	for statement, code := range map[string]string{
		`vis.fs.read_text("main.go")`:                          "denied",
		`vis.shell(["true"])`:                                  "denied",
		`vis.http.get("` + service.url + `")`:                  "denied",
		`vis.env.get("PATH")`:                                  "denied",
		`while True: pass`:                                     "limit",
		`vis.state.update(a = "x" * 600000, b = "x" * 600000)`: "limit",
	} {
		script := "def route(type, payload):\n    'Route.'\n    " + statement + "\nvis.register_extension(vis.Extension('a', '', symbols = [vis.Symbol(route)], env = ['PATH']))"
		service.expectReply("PUT", "acme/script", script, 200, "")
		service.expectReply("POST", "acme/events", orderEvent, 422, `"code":"`+code+`"`)
	}
}
