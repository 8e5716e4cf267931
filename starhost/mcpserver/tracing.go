package mcpserver

import (
	"context"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"
)

// extractTraceContext returns ctx with the client's span as the remote parent. The traceparent in the request's
// _meta takes precedence over that in its HTTP headers. An invalid one is ignored.
func extractTraceContext(ctx context.Context, request mcp.Request) context.Context {
	var propagator propagation.TraceContext
	if extra := request.GetExtra(); extra != nil {
		ctx = propagator.Extract(ctx, propagation.HeaderCarrier(extra.Header))
	}
	params := request.GetParams()
	if params == nil || reflect.ValueOf(params).IsNil() { // a request without parameters holds a typed nil
		return ctx
	}
	carrier := propagation.MapCarrier{}
	for _, field := range propagator.Fields() {
		carrier[field], _ = params.GetMeta()[field].(string)
	}
	return propagator.Extract(ctx, carrier)
}
