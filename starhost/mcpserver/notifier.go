package mcpserver

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/starhost-dev/starhost/starhost"
)

// A serverRequest is any SDK request that a server receives.
type serverRequest interface {
	mcp.Request
	ProtocolVersion() string
	ClientCapabilities() *mcp.ClientCapabilities
}

// A callNotifier sends the log messages and progress of one running call to its client. A suspended call
// outlives the request that started it, so request is replaced when the call resumes.
type callNotifier struct {
	mu       sync.Mutex
	request  activeRequest
	progress progressTracker
}

// An activeRequest is the request that is currently waiting for a call's result.
type activeRequest struct {
	ctx context.Context // the SDK reads the request's stream and log level from it
	req serverRequest
}

func (r activeRequest) getPeer() *mcp.ServerSession { return r.req.GetSession().(*mcp.ServerSession) }

func (r activeRequest) getProgressToken() any { return r.req.GetParams().GetMeta()["progressToken"] }

// runOrResumeCall runs handler with the client as its caller, or resumes the suspended call that retry identifies.
func (c *session) runOrResumeCall(ctx context.Context, req serverRequest, retry retryParams, handler requestHandler) (mcp.Result, error) {
	if retry.requestState != "" {
		return c.resumeCall(activeRequest{ctx, req}, retry)
	}
	notifier := &callNotifier{request: activeRequest{ctx, req}}
	caller := starhost.Caller{Channel: channelName, SessionID: c.id, Logger: slog.New(clientLogHandler{notifier: notifier})}
	if notifier.request.getProgressToken() != nil {
		caller.OnActivity = notifier.sendProgress
	}
	if supportsFormElicitation(req) {
		if isModern(req) {
			return c.runSuspendableCall(notifier, caller, retry, handler)
		}
		caller.Ask = filterPasswordFields(func(ctx context.Context, form starhost.Form) (starhost.Answer, error) {
			return c.sendElicitation(ctx, form, req.ProtocolVersion())
		})
	}
	if c.stream == nil { // a stream cancels its requests through the SDK, which needs no extra context per call
		var cancel context.CancelFunc
		ctx, cancel = mergeCancel(ctx, c.callsCtx)
		defer cancel()
	}
	return handler(starhost.WithCaller(ctx, caller))
}

func (n *callNotifier) getActiveRequest() activeRequest {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.request
}

// A progressTracker converts Activity events to strictly increasing progress values, as the protocol requires.
type progressTracker struct {
	limiter      *rate.Limiter // nil until the first notification
	value, total float64
}

const (
	// Progress notifications are rate-limited after an initial burst, for scripts that report in a tight loop.
	progressBurst, progressPerSecond = 100, 20
	// minProgressIncrement is added to the value when a notification changes only the message.
	minProgressIncrement = 1.0 / 1024
)

// advanceTo reports whether activity should be sent, and if so updates p.value and p.total.
func (p *progressTracker) advanceTo(activity starhost.Activity) bool {
	if activity.Phase != starhost.PhaseProgress && !activity.Declared {
		return false
	}
	nextValue, isFinal := p.value+minProgressIncrement, activity.Depth == 0 && (activity.Phase == starhost.PhaseSuccess || activity.Phase == starhost.PhaseFailure)
	if p.limiter == nil {
		p.limiter, nextValue = rate.NewLimiter(progressPerSecond, progressBurst), 0
	}
	progressIndex := slices.IndexFunc(activity.Content, func(b starhost.Block) bool { return b.Kind == "progress" })
	switch {
	case !p.limiter.Allow() && !isFinal:
		return false
	case progressIndex >= 0 && activity.Depth == 0:
		nextValue, p.total = max(nextValue, activity.Content[progressIndex].Value), activity.Content[progressIndex].Total
	case isFinal && activity.Phase == starhost.PhaseSuccess:
		nextValue = max(nextValue, p.total)
	}
	if p.value = nextValue; p.total > 0 {
		p.total = max(p.total, nextValue)
	}
	return true
}

// sendProgress sends activity as a progress notification, if the active request has a progress token.
func (n *callNotifier) sendProgress(activity starhost.Activity) {
	n.mu.Lock()
	defer n.mu.Unlock()
	token := n.request.getProgressToken()
	if token == nil || !n.progress.advanceTo(activity) {
		return
	}
	messageParts := []string{activity.Headline, activity.Summary}
	for _, block := range activity.Content {
		if block.Kind == "progress" {
			messageParts = append(messageParts, block.Text)
		}
	}
	// A disconnected client must not fail the call, so the error is ignored.
	_ = n.request.getPeer().NotifyProgress(n.request.ctx, &mcp.ProgressNotificationParams{
		ProgressToken: token, Message: joinNonEmpty(messageParts, ": "), Progress: n.progress.value, Total: n.progress.total,
	})
}

// A clientLogHandler sends a call's log records to the client, at the log level that the client has requested.
type clientLogHandler struct {
	notifier *callNotifier
}

func (clientLogHandler) Enabled(context.Context, slog.Level) bool { return true }

func (l clientLogHandler) Handle(_ context.Context, record slog.Record) error {
	r := l.notifier.getActiveRequest()
	return mcp.NewLoggingHandler(r.getPeer(), nil).Handle(r.ctx, record) //nolint:staticcheck // deprecated by 2026-07-28, and still in use
}

// WithAttrs and WithGroup are never called, because the host puts all attributes on each record.
func (l clientLogHandler) WithAttrs([]slog.Attr) slog.Handler { return l }
func (l clientLogHandler) WithGroup(string) slog.Handler      { return l }
