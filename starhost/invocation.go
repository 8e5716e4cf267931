package starhost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
)

// An invocation is one execution of one handler. It implements the [extension.Scope] that the
// handler uses.
type invocation struct {
	*requestContext
	callRights
	parent *invocation // the invocation that called vis.call, or nil
	depth  int         // the number of enclosing vis.call calls
	entry  *extensionEntry
	ext    *extension.Extension
	// root is the root of the entry's project, in the work tree of the emitted operation.
	root   string
	tool   *extension.Tool // nil unless the handler is a tool
	hook   handlerRef      // zero unless the handler is a hook
	record *callRecord     // nil unless beginCallRecord created one

	run           *dialect.Run
	state         *builtins.State
	cleanups      []func()
	threadContext context.Context // created by ContextOf
	callbackOwner contract.Owner
	isActiveWork  bool // counted in Host.activeWork
}

var _ extension.Scope = (*invocation)(nil)

// newInvocation loads lazyExt if necessary, and returns an invocation with unrestricted
// rights for one of its handlers. lazyExt is the extension of entry, or its hooks-only form.
func (r *requestContext) newInvocation(parent *invocation, entry *extensionEntry, lazyExt *lazyExtension) (*invocation, error) {
	if r.host.lifetimeCtx.Err() != nil {
		return nil, newClosedError()
	}
	if r.limits != &r.host.callLimits {
		if err := r.limits.checkNonNegative(); err != nil {
			return nil, extension.Errorf(CodeInvalidArguments, "%w", err)
		}
	}
	root := r.locateRoot(entry.dir.root)
	if root != entry.dir.root {
		lazyExt = lazyExt.relocateToRoot(root)
	}
	ext, err := lazyExt.getExtension()
	if err != nil {
		return nil, err
	}
	r.masker.registerExtensionIdentifiers(ext)
	r.Stale = r.Stale || entry.err != nil
	inv := &r.firstInvocation
	if inv.requestContext != nil {
		inv = new(invocation)
	}
	inv.requestContext, inv.callRights, inv.parent, inv.entry, inv.ext, inv.root = r, unrestrictedRights, parent, entry, ext, root
	if parent != nil {
		inv.depth = parent.depth
	}
	return inv, nil
}

// isCalledFrom reports whether inv or one of its ancestors runs a handler of ext. inv may be nil.
func (inv *invocation) isCalledFrom(ext *extension.Extension) bool {
	return inv != nil && (inv.ext.Name == ext.Name || inv.parent.isCalledFrom(ext))
}

func (inv *invocation) releaseResources() {
	for _, fn := range slices.Backward(inv.cleanups) {
		fn()
	}
	if inv.parent == nil { // a parent's run counts the steps of its children
		inv.Usage.Steps += inv.run.CountSteps()
	}
	if inv.run.IsLocalShared() {
		inv.mayBeReferenced = true
	}
	inv.run.ReleaseToPool()
	if inv.isActiveWork {
		inv.host.activeWork.Done()
	}
}

// bindToHostLifetime wraps the blocking call fn so that [Host.Close] cancels it and waits until
// the invocation has ended.
func (inv *invocation) bindToHostLifetime(fn func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if !inv.isActiveWork {
			if err := inv.host.beginWork(); err != nil {
				return err
			}
			inv.isActiveWork = true
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(inv.host.lifetimeCtx, cancel)()
		return fn(inv.addSpan(dialect.ReportTimeout(ctx)))
	}
}

func (inv *invocation) commitStateTx() error {
	if inv.state == nil {
		return nil
	}
	return inv.state.CommitTransaction()
}

// GetExtension implements [extension.Scope].
func (inv *invocation) GetExtension() *extension.Extension { return inv.ext }

// GetRoot implements [extension.Scope].
func (inv *invocation) GetRoot() string { return inv.root }

// GetEnv implements [extension.Scope].
func (inv *invocation) GetEnv() Env {
	env := inv.requestContext.GetEnv()
	env.Root = inv.root
	return env
}

// GetSystem implements [extension.Scope].
func (inv *invocation) GetSystem() *extension.System { return &inv.host.system }

// GetState implements [extension.Scope].
func (inv *invocation) GetState() starlark.Value {
	if inv.state == nil {
		inv.state = builtins.NewState(inv, inv.run, func(ctx context.Context) (tx state.Tx, err error) {
			err = inv.bindToHostLifetime(func(ctx context.Context) (err error) {
				tx, err = inv.beginStateTx(ctx)
				return err
			})(ctx)
			return tx, err
		})
	}
	return inv.state
}

// RunBlockingCall implements [extension.Scope].
func (inv *invocation) RunBlockingCall(fn func(context.Context) error) error {
	if err := inv.commitStateTx(); err != nil {
		return err
	}
	return inv.run.RunBlockingCall(inv.bindToHostLifetime(fn))
}

// DeferCleanup implements [extension.Scope].
func (inv *invocation) DeferCleanup(fn func()) { inv.cleanups = append(inv.cleanups, fn) }

// CallTool implements [extension.Scope].
func (inv *invocation) CallTool(name string, args starlark.Tuple, kwargs []starlark.Tuple) (result starlark.Value, _ error) {
	err := inv.RunBlockingCall(func(context.Context) (err error) {
		if result, err = inv.callHandler(inv, extension.KindTool, &callInput{Request{Tool: name}, args, kwargs}); err != nil {
			return extension.AsError(err) // the calling script's trace is added to this error
		}
		return nil
	})
	return result, err
}

// WriteLog implements [extension.Scope].
func (inv *invocation) WriteLog(level slog.Level, message string, fields ...slog.Attr) {
	// Clip forces append to copy fields, which are then masked in place.
	inv.requestContext.WriteLog(level, message, append(slices.Clip(fields), slog.String("extension", inv.ext.Name))...)
}

// SendNotice implements [extension.Scope]. It logs notice if the caller has no OnNotice callback.
func (inv *invocation) SendNotice(notice Notice) {
	if inv.caller.OnNotice == nil {
		level := slog.LevelInfo
		_ = level.UnmarshalText([]byte(notice.Level)) // "success" is not a slog level, and stays LevelInfo
		inv.WriteLog(level, notice.Text)
		return
	}
	notice.Text = inv.masker.maskMessage(notice.Text)
	inv.caller.OnNotice(notice)
}

// AddFeedback implements [extension.Scope].
func (inv *invocation) AddFeedback(text string) {
	inv.Feedback = append(inv.Feedback, text)
	if inv.caller.onFeedback != nil {
		inv.caller.onFeedback(inv.masker.maskMessage(text))
	}
}

// AddLink implements [extension.Scope].
func (inv *invocation) AddLink(link Link) {
	inv.registerURIIdentifiers(link.URI)
	inv.Links = append(inv.Links, link)
}

var _ dialect.MemoryRetainer = (*invocation)(nil)

// GetRetainedSize implements [dialect.MemoryRetainer] for the handler's uncommitted state, feedback and links.
func (inv *invocation) GetRetainedSize() (size int64) {
	const stringHeaderSize = 16
	if inv.state != nil {
		size = inv.state.GetRetainedSize()
	}
	for _, text := range inv.Feedback {
		size += int64(stringHeaderSize + len(text))
	}
	for _, link := range inv.Links {
		size += int64(4*stringHeaderSize + len(link.URI) + len(link.Name) + len(link.Description) + len(link.MIMEType))
	}
	return size
}

// The environment variables that answer or suppress forms when no user is present.
const (
	answersVariable        = "VIS_OUTSIDE_ANSWERS"
	noninteractiveVariable = "VIS_OUTSIDE_NONINTERACTIVE"
)

// AskUser implements [extension.Scope].
func (inv *invocation) AskUser(form Form) (answer Answer, err error) {
	if err := inv.commitStateTx(); err != nil {
		return answer, err
	}
	answer.Reason = extension.AnswerUndeliverable
	answerSource := "the answer"
	switch presetJSON := inv.host.getEnvVariable(answersVariable); {
	case presetJSON != "":
		answerSource = answersVariable
		answer, err = parsePresetAnswer(form, presetJSON)
	case inv.caller.Ask != nil && inv.host.getEnvVariable(noninteractiveVariable) != "1":
		err = inv.run.WaitWithTimeoutPaused(inv.bindToHostLifetime(func(ctx context.Context) (err error) {
			answer, err = inv.caller.Ask(ctx, inv.masker.maskForm(form))
			return err
		}))
	}
	if answer.Warning != "" {
		inv.addWarningf("%s", answer.Warning)
	}
	if err != nil || answer.Reason != extension.AnswerSubmitted {
		return Answer{Reason: cmp.Or(answer.Reason, extension.AnswerCancelled)}, err
	}
	if answer.Values, err = form.ParseValues(inv.masker.unmaskFormValues(answer.Values)); err != nil {
		return answer, wrapValidationError(err, CodeInvalidArguments, fmt.Sprintf("%s is invalid for the form %q", answerSource, form.Title))
	}
	return answer, nil
}

// parsePresetAnswer returns the answer to form that objectJSON, a JSON object of values by field
// name, provides. The answer is undeliverable if a required field has no value.
func parsePresetAnswer(form Form, objectJSON string) (Answer, error) {
	var rawValues map[string]json.RawMessage
	if err := cmp.Or(contract.ValidateJSON([]byte(objectJSON)), json.Unmarshal([]byte(objectJSON), &rawValues)); err != nil {
		return Answer{}, extension.Errorf(CodeInvalidArguments, "%s must be a JSON object of values by field name: %w", answersVariable, err)
	}
	answer := Answer{Reason: extension.AnswerSubmitted, Values: map[string]any{}}
	for name, value := range rawValues {
		if string(value) != "null" {
			answer.Values[name] = value
		}
	}
	if slices.ContainsFunc(form.Fields, func(field FormField) bool {
		return field.Required && field.Default == nil && answer.Values[field.Name] == nil
	}) {
		answer.Reason = extension.AnswerUndeliverable
	}
	return answer, nil
}

// requestConfirmation asks the user whether op may run, with reason as the title of the form.
// refusalReason is "" if the user confirms.
func (r *requestContext) requestConfirmation(parent *invocation, op, reason string) (refusalReason string, err error) {
	form := Form{Title: reason, Fields: []FormField{{Name: "confirm", Label: "Allow " + op + "?", Type: extension.FieldCheckbox, Required: true}}}
	var answer Answer
	// The form gets its own run, so that the time spent waiting does not count toward the timeouts
	// of parent.
	inv := &invocation{requestContext: r, parent: parent, ext: new(extension.Extension)}
	_, err = inv.runHandler(starlark.NewBuiltin("confirm", func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (_ starlark.Value, err error) {
		answer, err = inv.AskUser(form)
		return starlark.None, err
	}), r.limits.getHookTimeout(0), nil, nil)
	switch {
	case answer.Reason == extension.AnswerUndeliverable:
		return "it needs confirmation and no user is available", err
	case answer.Values["confirm"] != true:
		return "it was not confirmed", err
	}
	return "", err
}
