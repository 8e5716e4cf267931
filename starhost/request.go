package starhost

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

// A Caller identifies the origin of a call and provides the callbacks that reach its user. The
// callbacks run on the calling goroutine, and any of them may be nil.
type Caller struct {
	// Channel, SessionID and Cwd are the fields of the same names in a script's env. They default
	// to "api", "" and [Options.WorkDir].
	Channel, SessionID, Cwd string
	// Ask presents a form to the user. It must return promptly after its context is done.
	Ask        func(context.Context, Form) (Answer, error)
	OnActivity func(Activity)
	OnNotice   func(Notice)
	// Logger receives the records that scripts log during the call, in addition to
	// [Options.Logger].
	Logger *slog.Logger

	onFeedback   func(string) // receives each feedback message immediately
	rejectsStale bool         // applies [Options.NoStale] to this caller only
}

type callerKey struct{}

// WithCaller returns a context whose calls use caller instead of [Options.Caller].
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, &caller)
}

// getCaller returns the caller that [WithCaller] stored in ctx, or else [Options.Caller].
func (h *Host) getCaller(ctx context.Context) *Caller {
	if caller, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return caller
	}
	return &h.opts.Caller
}

// A requestContext holds the snapshot, caller and masker shared by every handler of one external
// request. The handlers run on the request's goroutine. It is not safe for concurrent use.
type requestContext struct {
	host              *Host
	ctx               context.Context
	snapshot          *snapshot
	caller            *Caller
	limits            *CallLimits
	span              trace.Span // of the running handler; nil if there is none or tracing is off
	masker            masker
	activationResults map[*extensionEntry]bool // caches the results of isActive
	emittedOp         *Op                      // the operation that the caller emitted, or nil
	// workTreePath is a path in the git work tree of the emitted operation, or "".
	workTreePath string
	locators     map[string]*project.Locator // by project root
	// Result accumulates unmasked feedback, warnings and links until the request ends.
	Result

	firstInvocation invocation // saves an allocation
	// mayBeReferenced is true if a builtin or a Go handler has obtained one of the request's invocations, and may
	// still refer to it.
	mayBeReferenced bool
}

func (h *Host) newRequestContext(ctx context.Context) *requestContext {
	request, ok := h.requestPool.Get().(*requestContext)
	if !ok {
		request = new(requestContext)
	}
	request.host, request.ctx, request.snapshot, request.caller, request.limits = h, ctx, h.currentSnapshot.Load(), h.getCaller(ctx), h.getCallLimits(ctx)
	if request.masker = h.newMasker(request.snapshot); request.caller.rejectsStale {
		request.snapshot = request.snapshot.withoutStale(h)
	}
	return request
}

// releaseToPool lets a later request reuse r, unless something may still refer to it.
func (r *requestContext) releaseToPool() {
	if host := r.host; !r.mayBeReferenced {
		*r = requestContext{}
		host.requestPool.Put(r)
	}
}

// GetRoot implements [extension.PureScope].
func (r *requestContext) GetRoot() string { return r.host.root }

// GetEnv implements [extension.Scope].
func (r *requestContext) GetEnv() Env {
	caller := r.caller
	return Env{Cwd: cmp.Or(caller.Cwd, r.host.opts.WorkDir), Root: r.host.root, SessionID: caller.SessionID, Channel: cmp.Or(caller.Channel, "api")}
}

// WriteLog implements [extension.PureScope].
func (r *requestContext) WriteLog(level slog.Level, message string, fields ...slog.Attr) {
	for i, field := range fields {
		fields[i] = r.masker.maskLogField(field)
	}
	message = r.masker.maskMessage(message)
	for _, logger := range []*slog.Logger{r.host.opts.Logger, r.caller.Logger} {
		if logger != nil {
			logger.LogAttrs(r.ctx, level, message, fields...)
		}
	}
}

// isDebugLogEnabled reports whether [Options.Logger] accepts the debug records of calls and
// verdicts.
func (r *requestContext) isDebugLogEnabled() bool {
	return r.host.opts.Logger.Enabled(r.ctx, slog.LevelDebug)
}

// writeDebugRecord logs message at the debug level. keyValuePairs holds alternating keys and
// values; pairs with an empty value are omitted.
func (r *requestContext) writeDebugRecord(message string, keyValuePairs ...string) {
	record := slog.NewRecord(time.Now(), slog.LevelDebug, message, 0) // avoids the stack walk that a Logger does for the source position
	attrs := append(make([]slog.Attr, 0, 8), slog.String("channel", r.GetEnv().Channel))
	for pair := range slices.Chunk(keyValuePairs, 2) {
		if pair[1] != "" {
			attrs = append(attrs, slog.String(pair[0], r.masker.maskMessage(pair[1])))
		}
	}
	record.AddAttrs(attrs...)
	if r.isDebugLogEnabled() {
		_ = r.host.opts.Logger.Handler().Handle(r.ctx, record) // a Logger also ignores this error
	}
}

func (r *requestContext) addWarningf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// buildMetadata returns the request's stale flag, masked feedback and masked warnings.
func (r *requestContext) buildMetadata() ResponseMetadata {
	return ResponseMetadata{Stale: r.Stale, Feedback: r.masker.maskMessages(r.Feedback), Warnings: append(r.masker.maskMessages(r.snapshot.warnings), r.masker.maskMessages(r.Warnings)...)}
}

var _ dialect.PanicObserver = (*requestContext)(nil)

// ObservePanic implements [dialect.PanicObserver]. The stack goes to the host's logger only, not to the caller's.
func (r *requestContext) ObservePanic(message, stack string) { r.logPanic(message, stack) }

// ObservePanic implements [dialect.PanicObserver], and adds the extension's name to the log
// record.
func (inv *invocation) ObservePanic(message, stack string) {
	inv.logPanic(message, stack, slog.String("extension", inv.ext.Name))
}

func (r *requestContext) logPanic(message, stack string, fields ...slog.Attr) {
	r.host.opts.Logger.LogAttrs(r.ctx, slog.LevelError, r.masker.maskMessage(message), append(fields, slog.String("stack", r.masker.maskMessage(stack)))...)
}
