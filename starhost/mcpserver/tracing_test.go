package mcpserver_test

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/starhost-dev/starhost/starhost"
)

func TestCallSpanContinuesTheClientTrace(t *testing.T) {
	const traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	forEachConnection(t, func(t *testing.T, config connectionConfig) {
		recorder := tracetest.NewSpanRecorder()
		opts := starhost.Options{Trust: true, TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))}
		c := newFixture(t, opts, "t.star", buildExtension("t", "def ping():\n    'A test.'\n", "symbols = [vis.Symbol(ping)]")).connectClient(config, nil)
		c.listToolsByName()
		for _, traceparent := range []any{"00-" + traceID + "-" + parentID + "-01", "invalid", 5} {
			mustSucceed(c.CallTool(t.Context(), &mcp.CallToolParams{Name: "ping", Meta: mcp.Meta{"traceparent": traceparent}}))
		}
		spans := recorder.Ended()
		if len(spans) != 3 || spans[1].Parent().IsValid() || spans[2].Parent().IsValid() {
			t.Fatalf("got %d spans, expected 3, of which only the first has a parent", len(spans))
		}
		span, attributes := spans[0], attribute.NewSet(spans[0].Attributes()...)
		method, _ := attributes.Value("mcp.method.name")
		if span.Name() != "tools/call ping" || span.SpanKind() != trace.SpanKindServer || method.AsString() != "tools/call" ||
			span.SpanContext().TraceID().String() != traceID || span.Parent().SpanID().String() != parentID {
			t.Errorf("got %+v, expected a server span under the client's span", tracetest.SpanStubFromReadOnlySpan(span))
		}
	})
}
