package starhost

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// The phases of an [Activity].
const (
	PhaseStart    = "start"
	PhaseProgress = "progress"
	PhaseSuccess  = "success"
	PhaseFailure  = "failure"
)

// Activity describes one phase of a tool call for display to the user. Its strings come from a
// script: they are masked and truncated, but may contain control characters.
type Activity struct {
	// ID is the same for every phase of one call.
	ID uint64 `json:"id"`
	// Depth is the number of nested vis.call calls between the external caller and this call.
	Depth int    `json:"depth"`
	Tool  string `json:"tool"`
	Tag   string `json:"tag"`
	Phase string `json:"phase"`
	// Declared is false if the tool declares no Activity. The headline is then its title or name.
	Declared bool `json:"declared"`
	Presentation
	// Code is the error code, in the failure phase.
	Code     string        `json:"code,omitempty"`
	Duration time.Duration `json:"-"`
}

// callRecord holds the data of a tool call that hooks, Activity observers and the debug log need.
// It is created only if one of them is present.
type callRecord struct {
	id        uint64
	startTime time.Time
	// args and result are frozen copies, created only if a hook or a renderer receives them.
	args, result starlark.Value
}

func (r *requestContext) hasActivityObserver() bool {
	return r.caller.OnActivity != nil || r.host.opts.OnActivity != nil
}

func (inv *invocation) hasRenderer() bool {
	return inv.hasActivityObserver() && inv.tool.Activity != nil && inv.tool.Activity.Render != nil
}

// beginCallRecord creates inv.record if the call has hooks, an Activity observer or a debug log.
// It must run before the tool, which may modify args.
func (inv *invocation) beginCallRecord(args contract.Arguments) {
	isVisibleToScripts := inv.hasHooks(false) || inv.hasHooks(true) || inv.hasRenderer()
	if !isVisibleToScripts && !inv.hasActivityObserver() && !inv.isDebugLogEnabled() {
		return
	}
	inv.record = &callRecord{id: inv.host.lastActivityID.Add(1), startTime: time.Now()}
	if isVisibleToScripts {
		inv.record.args = contract.CopyFrozen(args.BuildDict())
	}
}

// freezeCallResult returns the result or the error of the call in the form that after hooks and
// renderers receive. The frozen result is cached in inv.record.
func (inv *invocation) freezeCallResult(result starlark.Value, err error) (starlark.Value, *Error) {
	if err != nil {
		return starlark.None, extension.AsError(err)
	}
	if inv.record.result == nil {
		inv.record.result = contract.CopyFrozen(result)
	}
	return inv.record.result, nil
}

func (inv *invocation) reportStart() {
	if inv.hasActivityObserver() && (inv.tool.Activity == nil || !inv.tool.Activity.EndOnly) {
		inv.reportActivity(PhaseStart, "", inv.renderPresentation(PhaseStart, starlark.None, nil))
	}
}

// PublishActivity implements [extension.Scope].
func (inv *invocation) PublishActivity(presentation Presentation) {
	if inv.hasActivityObserver() && inv.tool != nil {
		inv.reportActivity(PhaseProgress, "", presentation)
	}
}

func (inv *invocation) reportEnd(result starlark.Value, err error) {
	if inv.record == nil {
		return
	}
	phase, failure := PhaseSuccess, new(Error)
	if err != nil {
		phase, failure = PhaseFailure, extension.AsError(err)
	}
	if inv.isDebugLogEnabled() {
		inv.writeDebugRecord("call", "tool", inv.tool.Name, "outcome", cmp.Or(failure.Code, "ok"), "error", failure.Message, "extension", inv.ext.Name,
			"ms", strconv.FormatInt(time.Since(inv.record.startTime).Milliseconds(), 10), "trace", formatTrace(failure))
	}
	if inv.hasActivityObserver() {
		inv.reportActivity(phase, failure.Code, inv.renderPresentation(phase, result, err))
	}
}

func (inv *invocation) reportActivity(phase, code string, presentation Presentation) {
	if inv.tool.Activity != nil {
		presentation.Headline = cmp.Or(presentation.Headline, inv.tool.Activity.Label)
	}
	presentation.Headline = cmp.Or(presentation.Headline, inv.tool.Title, inv.tool.Name)
	activity := Activity{
		ID: inv.record.id, Depth: inv.depth, Tool: inv.tool.Name, Tag: cmp.Or(inv.tool.Tag, extension.TagObservation), Phase: phase,
		Declared: inv.tool.Activity != nil, Presentation: presentation.MaskAndTruncate(inv.masker.maskMessage), Code: inv.masker.maskMessage(code), Duration: time.Since(inv.record.startTime),
	}
	for _, observer := range []func(Activity){inv.caller.OnActivity, inv.host.opts.OnActivity} {
		if observer != nil {
			observer(activity)
		}
	}
}

// renderPresentation calls the tool's render function for phase. It returns the zero Presentation
// if there is no such function, or if it fails or returns None.
func (inv *invocation) renderPresentation(phase string, result starlark.Value, err error) (presentation Presentation) {
	if !inv.hasRenderer() || inv.host.lifetimeCtx.Err() != nil {
		return presentation
	}
	var failure *Error
	if phase != PhaseStart {
		result, failure = inv.freezeCallResult(result, err)
	}
	// A requestContext is not an [extension.Scope], so the render function cannot have side
	// effects. Cancellation is ignored because cancelled calls are rendered too.
	run := inv.host.runner.StartRun(context.WithoutCancel(inv.ctx), inv.limits.getHookTimeout(renderTimeout), inv.requestContext)
	defer run.ReleaseToPool()
	activity := inv.tool.Activity
	returned, err := run.CallFunction(inv.ext.Sources, activity.Render, nil, activity.BuildRenderKwargs(phase, inv.record.args, result, failure))
	var rendered *Presentation
	if err == nil {
		rendered, err = extension.ConvertPresentation(returned)
	}
	if err != nil {
		inv.addWarningf("the Activity of %s failed to render the %s phase: %v", inv.tool.Name, phase, extension.AsError(err))
	}
	return *cmp.Or(rendered, &presentation)
}

// renderTimeout limits one call of a render function. It is short because a cancelled call does
// not return until it has been rendered.
const renderTimeout = time.Second
