package starhost

import (
	"context"
	"net/http"
	"path/filepath"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
)

// Spans hold only names, codes and numbers. Arguments, results, messages, command lines and URL paths are never
// recorded, because they may contain secrets that the host does not know.

const tracerName = "github.com/starhost-dev/starhost/starhost"

// addSpan returns ctx with the span of the handler that is running, if there is one.
func (r *requestContext) addSpan(ctx context.Context) context.Context {
	if r.span == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, r.span)
}

// startSpan starts a child of the running handler's span. Tracing must be on.
func (r *requestContext) startSpan(name string, kind trace.SpanKind, attributes ...attribute.KeyValue) trace.Span {
	for i, attr := range attributes {
		attributes[i] = attr.Key.String(r.masker.maskMessage(attr.Value.AsString()))
	}
	_, span := r.host.tracer.Start(r.addSpan(r.ctx), r.masker.maskMessage(name), trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
	return span
}

func (r *requestContext) endSpan(span trace.Span, err error) {
	if err != nil {
		setErrorType(span, r.masker.maskMessage(extension.AsError(err).Code))
	}
	span.End()
}

func setErrorType(span trace.Span, errorType string) {
	span.SetAttributes(attribute.String("error.type", errorType))
	span.SetStatus(codes.Error, "")
}

// enterSpan makes span the parent of the spans that start until the returned function ends it.
func (r *requestContext) enterSpan(span trace.Span) (end func(error)) {
	previous := r.span
	r.span = span
	return func(err error) {
		r.span = previous
		r.endSpan(span, err)
	}
}

// traceCall starts the span of a call of the handler name, following OpenTelemetry's conventions for MCP and for tools.
func (r *requestContext) traceCall(parent *invocation, kind extension.Kind, req *Request) (end func(error)) {
	name := req.Tool
	var attributes []attribute.KeyValue
	if ref, ok := r.findHandler(kind, req); ok && ref.entry.manifest.RouteKeys != nil {
		name = ref.entry.manifest.RouteKeys[ref.index].Name
		attributes = append(attributes, attribute.String("starhost.extension", ref.entry.name))
	}
	operation, nameKey, mcpMethod := "execute_tool", "gen_ai.tool.name", "tools/call"
	switch kind {
	case extension.KindCommand:
		operation, nameKey, mcpMethod = "run_command", "starhost.command.name", ""
	case extension.KindPrompt:
		operation, nameKey, mcpMethod = "get_prompt", "gen_ai.prompt.name", "prompts/get"
	case extension.KindResource, extension.KindTemplate:
		operation, nameKey, mcpMethod = "read_resource", "starhost.resource.name", "resources/read"
	default:
	}
	if parent != nil || req.Sandboxed || mcpMethod == "" || r.caller.Channel != "mcp" {
		return r.enterSpan(r.startSpan(operation+" "+name, trace.SpanKindInternal, append(attributes, attribute.String(nameKey, name))...))
	}
	if kind == extension.KindTool { // the client knows the tool by its wire name
		name = req.Tool
	}
	return r.enterSpan(r.startSpan(mcpMethod+" "+name, trace.SpanKindServer, append(attributes, attribute.String(nameKey, name), attribute.String("mcp.method.name", mcpMethod))...))
}

// traceHook starts the span of one hook on op.
func (r *requestContext) traceHook(op string, ref handlerRef) (end func(Verdict, error)) {
	if r.host.tracer == nil {
		return func(Verdict, error) {}
	}
	phase := "before"
	if ref.entry.manifest.Hooks[ref.index].After {
		phase = "after"
	}
	span := r.startSpan("hook "+op, trace.SpanKindInternal, attribute.String("starhost.extension", ref.entry.name), attribute.String("starhost.hook.phase", phase))
	endSpan := r.enterSpan(span)
	return func(verdict Verdict, err error) {
		if verdict.Decision != "" {
			span.SetAttributes(attribute.String("starhost.hook.decision", string(verdict.Decision)))
		}
		endSpan(err)
	}
}

// TraceCommand implements [extension.Scope].
func (inv *invocation) TraceCommand(command *shell.Command) func(*shell.Result, error) {
	if inv.host.tracer == nil {
		return func(*shell.Result, error) {}
	}
	program := filepath.Base(inv.masker.maskMessage(getProgram(command)))
	span := inv.startSpan("command "+program, trace.SpanKindClient, attribute.String("process.executable.name", program))
	return func(result *shell.Result, err error) {
		if err == nil {
			span.SetAttributes(attribute.Int("process.exit.code", result.Exit))
		}
		if err == nil && result.TimedOut {
			setErrorType(span, CodeTimeout)
		} else if err == nil && result.Exit != 0 {
			setErrorType(span, CodeFailed)
		}
		inv.endSpan(span, err)
	}
}

// A tracingTransport records a span for each HTTP request, up to the response's headers, and sends its traceparent.
type tracingTransport struct {
	next http.RoundTripper
	host *Host
}

func (t tracingTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	method := t.host.Mask(req.Method)
	ctx, span := t.host.tracer.Start(req.Context(), method, trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(attribute.String("http.request.method", method), attribute.String("server.address", t.host.Mask(req.URL.Hostname()))))
	defer span.End()
	req = req.Clone(ctx)
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(req.Header))
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		setErrorType(span, extension.AsError(err).Code)
		return nil, err
	}
	if span.SetAttributes(attribute.Int("http.response.status_code", resp.StatusCode)); resp.StatusCode >= http.StatusBadRequest {
		setErrorType(span, strconv.Itoa(resp.StatusCode))
	}
	return resp, nil
}
