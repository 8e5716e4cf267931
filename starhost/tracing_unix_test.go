//go:build unix

package starhost_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/starhost-dev/starhost/starhost"
)

const tracedScript = `
def outer(url):
    """Use everything that has a span."""
    key = vis.env.get("KEY")
    vis.shell(["false", key])
    vis.shell("exec cat", background = True)
    vis.catch(vis.shell, [key])
    vis.catch(vis.call, key)
    vis.call("inner", url + "/" + key + "?key=" + key)
def inner(url):
    """Fail with the secret."""
    vis.http.get(url)
    vis.fail(url, code = vis.env.get("KEY"))
vis.register_extension(vis.Extension("a", "A test.", symbols = [vis.Symbol(outer), vis.Symbol(inner)], secrets = ["KEY"],
    op_hooks = [vis.Guard(["inner"], lambda call: None)]))`

func TestSpans(t *testing.T) {
	traceparents := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		traceparents <- r.Header.Get("Traceparent")
		w.WriteHeader(http.StatusTeapot)
	}))
	defer server.Close()
	recorder := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	const secret = "s3cr3t-value"
	host := startMemoryHost(t, starhost.Options{TracerProvider: provider, Environ: func() []string { return []string{"KEY=" + secret} }})
	loadScript(t, host, "a", tracedScript)
	ctx, root := provider.Tracer("test").Start(t.Context(), "request")
	_, _ = host.Call(ctx, "outer", map[string]any{"url": server.URL})
	root.End()

	names := map[string]string{}
	for _, span := range recorder.Ended() {
		names[span.SpanContext().SpanID().String()] = span.Name()
	}
	var actual []string
	for _, span := range recorder.Ended() {
		line := names[span.Parent().SpanID().String()] + " > " + span.Name()
		for _, attr := range span.Attributes() {
			if attr.Key == "error.type" {
				line += ": " + attr.Value.AsString()
			}
		}
		if actual = append(actual, line); strings.Contains(fmt.Sprintf("%+v", tracetest.SpanStubFromReadOnlySpan(span)), secret) {
			t.Errorf("the span %s contains the secret", line)
		}
	}
	expected := []string{
		"execute_tool outer > command false: failed",
		"execute_tool outer > command [secret KEY]: not_found",
		"execute_tool outer > execute_tool [secret KEY]: unknown_tool",
		"execute_tool inner > hook inner",
		"execute_tool inner > GET: 418",
		"execute_tool outer > execute_tool inner: [secret KEY]",
		"execute_tool outer > command sh: failed",
		"request > execute_tool outer: [secret KEY]",
		" > request",
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("got the spans:\n%s\nexpected:\n%s", strings.Join(actual, "\n"), strings.Join(expected, "\n"))
	}
	if traceparent := <-traceparents; !strings.Contains(traceparent, root.SpanContext().TraceID().String()) {
		t.Errorf("the server got the traceparent %q, expected the caller's trace", traceparent)
	}
}
