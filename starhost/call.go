package starhost

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// Request specifies a tool call. Its arguments can be given in Values, Args and JSON, in any
// combination.
type Request struct {
	Tool string
	// Values holds positional arguments, and Args keyword arguments. Each may be any value that
	// encoding/json can encode. A string is decoded if its parameter does not accept strings.
	Values []any
	Args   map[string]any
	// JSON is an object of arguments by name.
	JSON json.RawMessage

	// Wire means that Tool is a wire name, as in [Spec].
	Wire bool
	// Sandboxed means that the caller is code in the sandbox. It is checked against the tool's
	// expose option.
	Sandboxed bool

	// isTyped marks a request of [Host.Invoke] or [Host.CallAll], whose arguments are in input. If isSplit is true,
	// they have been copied to Args, where middleware may change them.
	isTyped, isSplit bool
	input            any
	implementation   *implementation // replaces the look-up of Tool
}

// Call calls tool with the keyword arguments args. The error is an [*Error]. The result is never
// nil: after a failure it still has its [ResponseMetadata].
func (h *Host) Call(ctx context.Context, tool string, args map[string]any) (*Result, error) {
	return h.Do(ctx, Request{Tool: tool, Args: args})
}

// Do is like [Host.Call], but takes a complete [Request].
func (h *Host) Do(ctx context.Context, req Request) (*Result, error) {
	if h.middlewareChain != nil {
		return h.middlewareChain(ctx, req)
	}
	return h.callWithoutMiddleware(ctx, req)
}

func (h *Host) callWithoutMiddleware(ctx context.Context, req Request) (*Result, error) {
	result, startTime := new(Result), h.runner.ReadClock()
	err := h.callTool(ctx, &callInput{Request: req}, result)
	result.Usage.Duration = h.runner.ReadClock() - startTime
	return result, err
}

// callTool calls the tool that input names, and stores the masked result in result.
func (h *Host) callTool(ctx context.Context, input *callInput, result *Result) error {
	request, kind := h.newRequestContext(ctx), extension.KindTool
	if input.implementation != nil {
		request.snapshot, kind = input.implementation.snapshot, extension.KindExtensionPoint
	}
	masked, err := request.finishResult(request.callHandler(nil, kind, input))
	*result = *masked
	request.releaseToPool()
	return err
}

// callHandler is the only path to a handler, for every kind of tool and every front end. Its steps
// are look-up, policy, argument validation, before hooks, execution under limits, result
// validation, after hooks and Activity. parent is the invocation that called vis.call, or nil for
// an external caller.
func (r *requestContext) callHandler(parent *invocation, kind extension.Kind, arguments *callInput) (result starlark.Value, err error) {
	if r.host.tracer != nil {
		endSpan := r.traceCall(parent, kind, &arguments.Request)
		defer func() { endSpan(err) }()
	}
	inv, err := r.lookUpHandler(parent, kind, &arguments.Request)
	if err != nil {
		return nil, err
	}
	tool := inv.tool
	if err := r.host.authorizeTool(inv.policy, tool); err != nil {
		return nil, err
	}
	args, err := r.bindArguments(tool, arguments)
	if err != nil {
		return nil, err
	}
	inv.beginCallRecord(args)

	if err = inv.runBeforeHooks(); err == nil {
		inv.reportStart()
		positional, keywords := args.SplitArguments()
		if result, err = inv.runHandler(tool.Fn, r.limits.getToolTimeout(tool.Timeout), positional, keywords); err == nil {
			result, err = inv.validateResult(result, arguments.isTyped)
		}
		inv.runAfterHooks(result, err)
	}
	inv.reportEnd(result, err)
	return result, err
}

// errInactive is the cause of the error for a handler of an inactive extension.
var errInactive = errors.New("inactive here")

// findHandler returns the handler that kind and req identify.
func (r *requestContext) findHandler(kind extension.Kind, req *Request) (ref handlerRef, ok bool) {
	switch {
	case req.implementation != nil:
		return req.implementation.handlerRef, true
	case req.Wire:
		ref, ok = r.snapshot.wireRoutes[req.Tool]
	case kind == extension.KindTool:
		ref, ok = r.snapshot.toolRoutes[req.Tool]
	default:
		ref, ok = r.snapshot.routes[extension.RouteKey{Kind: kind, Name: req.Tool}]
	}
	if !ok && req.Sandboxed {
		ref, ok = r.host.sandboxRoutes[req.Tool]
	}
	return ref, ok
}

// maxCallDepth is the maximum nesting depth of vis.call.
const maxCallDepth = 16

// lookUpHandler returns an invocation of the handler that kind and req.Tool identify. It returns
// an error if the handler is unknown, inactive or not exposed to this caller.
func (r *requestContext) lookUpHandler(parent *invocation, kind extension.Kind, req *Request) (*invocation, error) {
	ref, ok := r.findHandler(kind, req)
	if !ok {
		return nil, r.newNotFoundError(kind, req.Tool, req.Wire)
	}
	inv, err := r.newInvocation(parent, ref.entry, ref.entry.lazyExtension)
	if err != nil {
		return nil, err
	}
	inv.tool = inv.ext.Tools[ref.index]
	inv.callRights = callRights{r.host.opts.Policy, extension.AllCapabilities}
	if parent != nil {
		if inv.callRights, inv.depth = parent.callRights, parent.depth+1; inv.depth > maxCallDepth {
			return nil, extension.Errorf(CodeLimit, "calling %s: vis.call is nested more than %d deep", req.Tool, maxCallDepth)
		}
	}
	if inv.callRights = inv.restrictTo(inv.tool); parent == nil {
		r.tool = inv.tool
	}
	switch {
	case parent == nil && inv.tool.Expose == extension.ExposeSandbox && !req.Sandboxed:
		return nil, extension.Errorf(CodeUnknownTool, "%s can only be called from the sandbox", inv.tool.Name).WithHint("Call it from code, with eval or starlark_execution.")
	case parent == nil && inv.tool.Expose == extension.ExposeDirect && req.Sandboxed:
		return nil, extension.Errorf(CodeUnknownTool, "%s can't be called from the sandbox", inv.tool.Name).WithHint("Call it directly.")
	case inv.ext.Activation != nil && !parent.isCalledFrom(inv.ext) && !r.isActive(parent, ref.entry):
		return nil, extension.Errorf(getNotFoundCode(kind), "unknown %s %s: its extension, %s, is %w", kind, inv.tool.Name, inv.ext.Name, errInactive)
	}
	return inv, nil
}

// runHandler calls fn with args and kwargs under timeout and the host's limits. It then ends the
// state transaction and releases the invocation's resources.
func (inv *invocation) runHandler(fn starlark.Value, timeout time.Duration, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if inv.parent == nil {
		inv.run = inv.host.runner.StartRun(inv.ctx, timeout, inv)
		inv.run.SetStepLimit(inv.limits.Steps, inv.Usage.Steps)
	} else {
		inv.run = inv.parent.run.StartChild(timeout, inv)
	}
	defer inv.releaseResources()
	result, err := inv.run.CallFunction(inv.ext.Sources, fn, args, kwargs)
	if inv.state != nil {
		result, err = inv.state.FinishHandler(result, err)
		if script, ok := fn.(*starlark.Function); ok && err != nil { // a commit error has no position, so use that of the handler
			err = extension.AsError(err).SetDefaultPosition(script.Position().Filename(), int(script.Position().Line))
		}
	}
	return result, err
}

// validateResult validates result against the tool's contract, and registers its identifiers for
// masking. allowsNative is true if the caller can receive bytes, times, durations and objects of any declared type.
func (inv *invocation) validateResult(result starlark.Value, allowsNative bool) (_ starlark.Value, err error) {
	tool, size := inv.tool, 0
	if tool.Kind == extension.KindResource || tool.Kind == extension.KindTemplate {
		result, err = extension.CheckResource(tool.Contract.Result, result, inv.host.limits)
	} else {
		result, size, err = tool.Contract.ValidateResult(result, inv.host.limits, allowsNative)
	}
	if err != nil {
		return nil, wrapValidationError(err, CodeInvalidResult, tool.Name+" returned an invalid result").SetDefaultPosition(tool.File, tool.Line)
	}
	if inv.parent == nil {
		inv.jsonSizeHint = size
	}
	inv.masker.registerIdentifiers(tool.Contract.Result, result)
	return result, nil
}

// finishResult masks the value or err of a call, and returns it to the external caller with the
// request's metadata.
func (r *requestContext) finishResult(value starlark.Value, err error) (*Result, error) {
	if r.ResponseMetadata, r.value = r.buildMetadata(), starlark.None; err != nil {
		r.Links = nil
		return &r.Result, r.maskFailure(err)
	}
	resultType := contract.Any
	if r.tool != nil {
		resultType = r.tool.Contract.Result
	}
	r.value = r.masker.maskValue(resultType, value)
	for i, link := range r.Links {
		r.Links[i] = r.masker.maskLink(link)
	}
	return &r.Result, nil
}

// A CallFunc calls a tool. It has the signature of [Host.Do].
type CallFunc func(context.Context, Request) (*Result, error)

// A Middleware wraps the tool calls of every front end, but not those of vis.call. It receives the
// masked result. It may modify the request, reject it with an error, or return its own result from
// [NewResult].
type Middleware func(next CallFunc) CallFunc

// applyMiddleware sets h.middlewareChain to [Host.callWithoutMiddleware] wrapped in [Options.Middleware].
func (h *Host) applyMiddleware() {
	if len(h.opts.Middleware) == 0 {
		return
	}
	call := CallFunc(h.callWithoutMiddleware)
	for _, middleware := range slices.Backward(h.opts.Middleware) {
		call = middleware(call)
	}
	h.middlewareChain = func(ctx context.Context, req Request) (*Result, error) {
		result, err := call(ctx, req)
		if result == nil {
			result = &Result{}
		}
		if err != nil {
			return result, extension.AsError(err)
		}
		return result, nil
	}
}
