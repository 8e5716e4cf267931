package mcpserver_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

// An httpResponse is a response whose body is closed when the test ends.
type httpResponse struct{ *http.Response }

// sendRequest sends an HTTP request to httpServer. headers alternates the names and values of additional headers.
func sendRequest(t *testing.T, httpServer *httptest.Server, method, body string, headers ...string) httpResponse {
	t.Helper()
	req := mustSucceed(http.NewRequestWithContext(t.Context(), method, httpServer.URL, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	result := mustSucceed(httpServer.Client().Do(req)) //nolint:bodyclose // the next line does
	t.Cleanup(func() { result.Body.Close() })
	return httpResponse{result}
}

func TestHTTPAccessControl(t *testing.T) {
	f := newFixtureWithOptions(t, starhost.Options{}, mcpserver.Options{MaxMessage: 1000})
	httpServer := f.startHTTPServer(mcpserver.HTTPOptions{Token: "sesame", Origins: []string{"https://app.example.com"}})
	for _, test := range []struct {
		method, body, header, value string
		expected                    int
	}{
		{"POST", initializeRequest, "Authorization", "", http.StatusUnauthorized},
		{"POST", initializeRequest, "Authorization", "Bearer sesam", http.StatusUnauthorized},
		{"POST", initializeRequest, "Authorization", "Basic sesame", http.StatusUnauthorized},
		{"GET", "", "Authorization", "", http.StatusUnauthorized},
		{"POST", initializeRequest, "Origin", "https://other.example.com", http.StatusForbidden},
		{"POST", initializeRequest, "Origin", "http://localhost.example.com", http.StatusForbidden},
		{"POST", initializeRequest, "Origin", "null", http.StatusForbidden},
		{"GET", "", "Origin", "https://other.example.com", http.StatusForbidden},
		{"POST", initializeRequest, "Host", "other.example.com", http.StatusForbidden},
		{"POST", "{nope", "X-Plain", "", http.StatusBadRequest},
		{"POST", "{nope", "Mcp-Protocol-Version", modernVersion, http.StatusBadRequest},
		{"POST", initializeRequest + strings.Repeat(" ", 1000), "X-Plain", "", http.StatusRequestEntityTooLarge},
		{"POST", initializeRequest + strings.Repeat(" ", 1000), "Mcp-Protocol-Version", modernVersion, http.StatusRequestEntityTooLarge},
		{"POST", initializeRequest, "Origin", "https://app.example.com", http.StatusOK},
		{"POST", initializeRequest, "Origin", "http://localhost:6274", http.StatusOK},
		{"POST", initializeRequest, "Authorization", "bearer sesame", http.StatusOK},
	} {
		if result := sendRequest(t, httpServer, test.method, test.body, "Authorization", "Bearer sesame", test.header, test.value); result.StatusCode != test.expected {
			t.Errorf("%s with %s: %s got %s (%s), expected %d", test.method, test.header, test.value, result.Status, mustSucceed(io.ReadAll(result.Body)), test.expected)
		}
	}
	if result := sendRequest(t, f.startHTTPServer(mcpserver.HTTPOptions{}), "POST", initializeRequest, "Authorization", "Bearer "); result.StatusCode != http.StatusUnauthorized {
		t.Errorf("with no token set, got %s", result.Status)
	}
	f.Close()
	if result := sendRequest(t, httpServer, "POST", initializeRequest, "Authorization", "Bearer sesame"); result.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("after Close, got %s", result.Status)
	}
}

func TestDeleteSessionCancelsItsCalls(t *testing.T) {
	errorCodes := make(chan string, 1)
	f := newFixture(t, starhost.Options{OnActivity: newErrorCodeObserver(errorCodes)}, "t.star", buildToolExtension(`
def ask():
    "Doc."
    vis.ask("Well?")
    vis.sleep(200)
`))
	httpServer := f.startHTTPServer(mcpserver.HTTPOptions{NoAuth: true})
	session := sendRequest(t, httpServer, "POST", initializeRequest).Header.Get("Mcp-Session-Id")
	events := bufio.NewScanner(sendRequest(t, httpServer, "POST", formatCallRequest(1, "ask", "{}"), "Mcp-Session-Id", session).Body)
	for events.Scan() && !strings.Contains(events.Text(), "elicitation/create") {
		t.Log(events.Text())
	}
	if result := sendRequest(t, httpServer, "DELETE", "", "Mcp-Session-Id", session); result.StatusCode != http.StatusNoContent {
		t.Fatal(result.Status)
	}
	expectJSON(t, receiveWithTimeout(t, errorCodes), `"cancelled"`)
}
