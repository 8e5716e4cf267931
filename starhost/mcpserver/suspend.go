package mcpserver

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

// Pending forms are limited in number and duration, because each blocks a call and a client may never answer.
const (
	maxPendingForms    = 256
	elicitationTimeout = time.Hour
)

// A formRegistry holds the forms that are waiting for user input, oldest first.
type formRegistry struct {
	mu    sync.Mutex
	forms []*pendingForm
}

type pendingForm struct {
	cancel context.CancelFunc

	// The remaining fields are set only for a suspended call.
	call         *suspendedCall
	requestState string // a single-use token that the client sends back with its answer
	form         elicitation
	reply        chan *mcp.ElicitResult
}

// registerForm adds form to the registry until unregister is called. If the registry is full, it cancels the
// oldest form.
func (r *formRegistry) registerForm(form *pendingForm) (unregister func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.forms) == maxPendingForms {
		r.forms[0].cancel()
		r.forms = slices.Delete(r.forms, 0, 1)
	}
	r.forms = append(r.forms, form)
	timer := time.AfterFunc(elicitationTimeout, form.cancel)
	return func() {
		timer.Stop()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.forms = slices.DeleteFunc(r.forms, func(other *pendingForm) bool { return other == form })
	}
}

// claimForm returns the form that retry identifies, or nil, and the answer in retry. If there is an answer,
// the form is removed, so it cannot be claimed again.
func (r *formRegistry) claimForm(sessionID string, retry retryParams) (*pendingForm, *mcp.ElicitResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.forms, func(f *pendingForm) bool {
		return f.requestState == retry.requestState && f.call.sessionID == sessionID && f.call.initialParams.kind == retry.kind && f.call.initialParams.name == retry.name
	})
	if i < 0 {
		return nil, nil
	}
	form := r.forms[i]
	reply, _ := retry.responses[form.getInputKey()].(*mcp.ElicitResult)
	if reply != nil {
		r.forms = slices.Delete(r.forms, i, i+1)
	}
	return form, reply
}

// getInputKey returns the form's key in the inputRequests map of a result.
func (f *pendingForm) getInputKey() string {
	if len(f.form.Fields) == 0 {
		return "form"
	}
	return f.form.Fields[0].Name
}

// retryParams holds the request fields with which a 2026-07-28 client answers a form.
type retryParams struct {
	kind, name   string // "tool", "prompt" or "resource", and its name or URI
	requestState string
	responses    mcp.InputResponseMap
}

// A suspendedCall is a call that can be suspended for input under version 2026-07-28, where the client
// receives a form as the result of its request and repeats the request with the answer. The call blocks on its
// own goroutine between the requests, so its handler runs only once.
type suspendedCall struct {
	*callNotifier
	sessionID     string // empty for a stateless session
	initialParams retryParams
	cancel        context.CancelFunc
	forms         chan *pendingForm

	done   chan struct{}
	result mcp.Result
	err    error
}

func (c *session) runSuspendableCall(notifier *callNotifier, caller starhost.Caller, initialParams retryParams, handler requestHandler) (mcp.Result, error) {
	lifetimeCtx := c.callsCtx
	if c.id == "" { // a stateless session ends with this request
		lifetimeCtx = c.lifetimeCtx
	}
	ctx, cancel := mergeCancel(context.WithoutCancel(notifier.request.ctx), lifetimeCtx)
	call := &suspendedCall{callNotifier: notifier, sessionID: c.id, initialParams: initialParams, cancel: cancel, forms: make(chan *pendingForm), done: make(chan struct{})}
	caller.Ask = filterPasswordFields(func(ctx context.Context, form starhost.Form) (starhost.Answer, error) {
		return c.suspendForInput(ctx, call, form)
	})
	c.activeWork.Go(func() {
		defer close(call.done)
		defer cancel()
		defer c.recoverPanic(&call.err)
		call.result, call.err = handler(starhost.WithCaller(ctx, caller))
	})
	return call.waitForResult(notifier.getActiveRequest())
}

// suspendForInput passes form to the active request of call, and blocks until a later request provides the answer.
func (c *session) suspendForInput(ctx context.Context, call *suspendedCall, form starhost.Form) (starhost.Answer, error) {
	pending := &pendingForm{cancel: call.cancel, call: call, requestState: rand.Text(), form: elicitation{Form: form}, reply: make(chan *mcp.ElicitResult, 1)}
	defer c.forms.registerForm(pending)()
	for forms := call.forms; ; forms = nil {
		select {
		case forms <- pending:
		case reply := <-pending.reply:
			return pending.form.decodeAnswer(reply), nil
		case <-ctx.Done():
			return starhost.Answer{}, ctx.Err()
		}
	}
}

// resumeCall delivers the answer in retry to its suspended call, and waits for the next form or the result.
func (c *session) resumeCall(r activeRequest, retry retryParams) (mcp.Result, error) {
	form, reply := c.forms.claimForm(c.id, retry)
	switch {
	case form == nil:
		return nil, newInvalidParamsError("no suspended call of %s %s has this requestState: the state is already used, cancelled or invalid; repeat the request without it", retry.kind, retry.name)
	case reply == nil:
		return form.buildInputRequiredResult(r.req), nil
	}
	call := form.call
	call.mu.Lock()
	call.request = r
	call.mu.Unlock()
	form.reply <- reply
	return call.waitForResult(r)
}

// waitForResult returns the call's next form or its final result. It cancels the call if r is cancelled.
func (call *suspendedCall) waitForResult(r activeRequest) (mcp.Result, error) {
	select {
	case form := <-call.forms:
		return form.buildInputRequiredResult(r.req), nil
	case <-r.ctx.Done():
		call.cancel()
		<-call.done
	case <-call.done:
	}
	return call.result, call.err
}

func (f *pendingForm) buildInputRequiredResult(req serverRequest) mcp.Result {
	inputs := mcp.InputRequestMap{f.getInputKey(): f.form.buildParams()}
	switch req.(type) {
	case *mcp.GetPromptRequest:
		return &mcp.GetPromptResult{InputRequests: inputs, RequestState: f.requestState}
	case *mcp.ReadResourceRequest:
		return &mcp.ReadResourceResult{InputRequests: inputs, RequestState: f.requestState, Cacheable: newNoCachePolicy()}
	}
	return &mcp.CallToolResult{InputRequests: inputs, RequestState: f.requestState}
}
