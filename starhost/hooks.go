package starhost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

// An Outcome is the combined result of the hooks on an operation.
type Outcome struct {
	Decision Decision `json:"decision"`
	// Reason explains a block or a confirm to a user or a model.
	Reason string `json:"reason,omitempty"`
	// Verdicts holds every block, confirm and failure, each with its file.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	ResponseMetadata
}

// Emit runs the hooks on op, and returns a nil error only if op may proceed. A confirm is
// presented through [Caller.Ask], and becomes a block unless the user accepts it. Emit also
// returns an error while an extension has failed or the project is untrusted, because the rules
// are then unknown; its code is then [CodeFailed] or [CodeDenied], not [CodeBlocked]. The outcome is never nil.
func (h *Host) Emit(ctx context.Context, op Op) (*Outcome, error) {
	request := h.newRequestContext(ctx)
	if tool, ok := strings.CutPrefix(op.Name, agentPrefix); ok && hooks.FindOpForAgentName(tool) != "" {
		return request.finishOutcome(hooks.Outcome{}, extension.Errorf(CodeInvalidArguments, "invalid op %q: an agent's %s reaches hooks as the op %q", op.Name, tool, hooks.FindOpForAgentName(tool)))
	}
	outcome, err := request.runOpHooks(op)
	if err == nil && len(request.snapshot.missingHookReasons) > 0 && outcome.Decision != hooks.Block {
		code := CodeFailed
		if len(request.snapshot.untrustedRoots) > 0 {
			code = CodeDenied
		}
		err = extension.Errorf(code, "the rules for %s are unknown: %s", op.Name, strings.Join(request.snapshot.missingHookReasons, "; "))
	}
	if err == nil {
		err = request.enforceOutcome(nil, op.Name, &outcome)
	}
	return request.finishOutcome(outcome, err)
}

// Consult is like [Host.Emit], for a caller that enforces the outcome itself, such as a coding
// agent. It returns a block or a confirm without an error.
//
// If an extension that may declare a guard has no runnable version, the outcome is at least a
// confirm, except for the operations that are needed to fix that extension. Other failed
// extensions, and an untrusted project, cause only a warning.
func (h *Host) Consult(ctx context.Context, op Op) (*Outcome, error) {
	request := h.newRequestContext(ctx)
	return request.finishOutcome(request.runOpHooks(op))
}

// finishOutcome masks outcome and err for an external caller. The decision is a block if err is
// not nil.
func (r *requestContext) finishOutcome(outcome hooks.Outcome, err error) (*Outcome, error) {
	if err != nil {
		outcome.Decision = hooks.Block
	}
	for i := range outcome.Verdicts {
		verdict := &outcome.Verdicts[i]
		verdict.Reason, verdict.Hint, verdict.Err = r.masker.maskMessage(verdict.Reason), r.masker.maskMessage(verdict.Hint), r.maskFailure(verdict.Err)
	}
	return &Outcome{Decision: cmp.Or(outcome.Decision, hooks.Pass), Reason: outcome.FormatReason(), Verdicts: outcome.Verdicts, ResponseMetadata: r.buildMetadata()}, r.maskFailure(err)
}

// runOpHooks normalizes op, runs its hooks in each work tree that it affects, and combines their
// verdicts.
func (r *requestContext) runOpHooks(op Op) (outcome hooks.Outcome, err error) {
	if r.host.lifetimeCtx.Err() != nil {
		return outcome, newClosedError()
	}
	if op, err = hooks.NormalizeOp(op, r.GetEnv().Cwd); err != nil {
		return outcome, wrapValidationError(err, CodeInvalidArguments, "invalid arguments") // err names the operation
	}
	if !r.snapshot.chain.HasHooks(op.Name, op.After) {
		if r.warnIfOpMisspelled(op.Name); len(r.snapshot.missingGuards) == 0 {
			return outcome, nil
		}
	}
	op.Args = r.bindOpArguments(op)
	var verdicts []hooks.Verdict
	for _, located := range r.splitByWorkTree(op) {
		workTreeVerdicts, err := r.collectVerdicts(located)
		if err != nil {
			return outcome, err
		}
		verdicts = append(verdicts, workTreeVerdicts...)
	}
	if outcome = hooks.CombineVerdicts(verdicts); op.GetAttempt() > hooks.MaxStopBlocks && outcome.Decision != hooks.Pass {
		outcome = r.overrideStopBlock(outcome)
	}
	return outcome, r.ctx.Err()
}

// collectVerdicts runs the hooks on op, and adds a verdict for each guard that is missing.
func (r *requestContext) collectVerdicts(op locatedOp) ([]hooks.Verdict, error) {
	call, err := r.buildHookArgument(op.Op)
	if err != nil {
		return nil, wrapValidationError(err, CodeInvalidArguments, "invalid arguments for "+op.Name)
	}
	r.emittedOp, r.workTreePath = &op.Op, op.workTreePath
	dirs := r.listEditableDirs()
	failOpen := hooks.TargetsExtensionFiles(op.Op, dirs)
	verdicts := r.runHooks(nil, op.Name, op.After, failOpen, call).Verdicts
	if op.After || failOpen || len(r.snapshot.missingGuards) == 0 || hooks.InspectsDirs(op.Op, dirs) {
		return verdicts, nil
	}
	return append(verdicts, r.listMissingGuards(op.Name, op.Name == hooks.Execution)...), nil
}

// warnIfOpMisspelled adds a warning if op is unknown and similar to the name of a known operation.
func (r *requestContext) warnIfOpMisspelled(op string) {
	knownOps := slices.Concat(hooks.ListBuiltinOps(), r.host.opts.Ops)
	if _, isTool := r.snapshot.toolRoutes[op]; isTool || slices.Contains(knownOps, op) {
		return
	}
	if suggestion := dialect.FormatSuggestion(op, knownOps); suggestion != "" {
		r.addWarningf("no hook is on the unknown op %q%s", op, suggestion)
	}
}

// bindOpArguments returns op.Args as validated and completed by the contract of the tool that op
// names. It returns op.Args unchanged if op is not a tool or the arguments are invalid.
func (r *requestContext) bindOpArguments(op Op) map[string]any {
	ref, isTool := r.snapshot.toolRoutes[op.Name]
	if !isTool {
		return op.Args
	}
	ext, err := ref.entry.getExtension()
	if err != nil {
		return op.Args
	}
	boundArgs, err := r.bindArguments(ext.Tools[ref.index], &callInput{Args: op.Args})
	if err != nil {
		return op.Args
	}
	args := map[string]any{}
	for name, value := range boundArgs.BuildDict().Entries() {
		args[contract.FormatValue(name)] = value
	}
	return args
}

// overrideStopBlock changes every verdict in outcome to a pass, so that a hook cannot prevent an
// agent from stopping indefinitely.
func (r *requestContext) overrideStopBlock(outcome hooks.Outcome) hooks.Outcome {
	reason := fmt.Sprintf("stop is let through after %d blocks", hooks.MaxStopBlocks)
	r.addWarningf("%s, although a hook still blocks it: %s", reason, outcome.FormatReason())
	for i, verdict := range outcome.Verdicts {
		if outcome.Verdicts[i].Decision = hooks.Pass; verdict.Decision != hooks.Pass {
			r.logVerdict(hooks.Stop, hooks.Hook{Extension: verdict.Extension, File: verdict.File, Line: verdict.Line}, hooks.Verdict{Reason: reason}, nil)
		}
	}
	return hooks.CombineVerdicts(outcome.Verdicts)
}

// buildHookArgument converts op to the frozen call record that hooks receive.
func (r *requestContext) buildHookArgument(op Op) (starlark.Value, error) {
	var (
		agent, raw any
		failure    *Error
	)
	if op.Agent != "" {
		agent = op.Agent
	}
	if len(op.Raw) > 0 {
		raw = op.Raw
	}
	if op.Error != "" {
		failure = &Error{Code: CodeFailed, Message: op.Error}
	}
	values := []starlark.Value{starlark.String(op.Name)}
	for _, goValue := range []any{op.Args, agent, raw, op.Result} {
		value, err := contract.ConvertFromGo(goValue, r.host.limits)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	call := extension.CallType.NewRecord(append(values, failure.ToStarlark())...)
	call.Freeze()
	return call, nil
}

// runHooks runs the before or after hooks on op with the argument call. With failOpen, a guard
// that fails causes a warning instead of a block.
func (r *requestContext) runHooks(parent *invocation, op string, after, failOpen bool, call starlark.Value) hooks.Outcome {
	var waitForPreload func()
	outcome := r.snapshot.chain.RunHooks(op, after, failOpen, func(i int) (hooks.Verdict, error) {
		ref := r.snapshot.hooks[i]
		if waitForPreload == nil && r.locateRoot(ref.entry.dir.root) == ref.entry.dir.root && ref.entry.selectForHooks().loaded.Load() == nil {
			waitForPreload = r.snapshot.preloadHooks(op, after)
		}
		endSpan := r.traceHook(op, ref)
		verdict, err := r.runHook(parent, ref, call)
		endSpan(verdict, err)
		if r.isDebugLogEnabled() {
			r.logVerdict(op, ref.entry.manifest.Hooks[ref.index], verdict, err)
		}
		return verdict, err
	})
	if waitForPreload != nil {
		waitForPreload()
	}
	r.Warnings = append(r.Warnings, outcome.Warnings...)
	return outcome
}

func (r *requestContext) runHook(parent *invocation, ref handlerRef, call starlark.Value) (noVerdict hooks.Verdict, _ error) {
	inv, err := r.newInvocation(parent, ref.entry, ref.entry.selectForHooks())
	if err != nil {
		return noVerdict, err
	}
	inv.hook = ref
	hook := inv.ext.Hooks[ref.index]
	for ancestor := parent; ancestor != nil; ancestor = ancestor.parent {
		if ancestor.hook == inv.hook { // a hook is not run recursively
			return noVerdict, nil
		}
	}
	returned, err := inv.runHandler(hook.Fn, r.limits.getHookTimeout(hook.Timeout), starlark.Tuple{call}, nil)
	switch {
	case err != nil:
		return noVerdict, extension.AsError(err)
	case !hook.After:
		return extension.ConvertVerdict(returned)
	case returned != starlark.None:
		r.addWarningf("%s:%d: an after hook returned a %s, which is ignored; use vis.feedback or ctx to send a message to the model", hook.File, hook.Line, returned.Type())
	}
	return noVerdict, nil
}

func (r *requestContext) logVerdict(op string, hook hooks.Hook, verdict hooks.Verdict, err error) {
	phase, decision := "before", string(cmp.Or(verdict.Decision, hooks.Pass))
	if hook.After {
		phase = "after"
	}
	trace := ""
	if err != nil {
		decision, verdict.Reason, trace = "error", err.Error(), formatTrace(extension.AsError(err))
	}
	subject := ""
	if decision != string(hooks.Pass) && r.emittedOp != nil && r.emittedOp.Name == op {
		subject = fmt.Sprintf("%.200s", redact.MaskCredentials(r.masker.maskMessage(r.emittedOp.GetSubject()))) // mask before truncating, so that no partial secret remains
	}
	r.writeDebugRecord("hook", "op", op, "phase", phase, "decision", decision, "on", subject, "reason", verdict.Reason,
		"extension", hook.Extension, "at", hook.File+":"+strconv.Itoa(hook.Line), "trace", trace)
}

// enforceOutcome asks the user if outcome is a confirm, and returns a [CodeBlocked] error if op
// may not proceed.
func (r *requestContext) enforceOutcome(parent *invocation, op string, outcome *hooks.Outcome) error {
	if outcome.Decision != hooks.Block && outcome.Decision != hooks.Confirm {
		return nil
	}
	if err := r.ctx.Err(); err != nil {
		return err
	}
	blockErr := extension.Errorf(CodeBlocked, "%s is blocked", op)
	if outcome.Decision == hooks.Confirm {
		refusalReason, err := r.requestConfirmation(parent, op, outcome.FormatReason())
		if err != nil {
			return err
		}
		if refusalReason == "" {
			outcome.Decision = hooks.Pass
			return nil
		}
		blockErr.Message += ", as " + refusalReason
	}
	var reasons, hints []string
	for _, verdict := range outcome.Verdicts {
		if verdict.Decision != outcome.Decision {
			continue
		}
		// The first guard that failed in a script supplies the position and the traceback.
		if failure, ok := errors.AsType[*Error](verdict.Err); ok && len(failure.Trace) > 0 && blockErr.Trace == nil {
			blockErr.File, blockErr.Line, blockErr.Column, blockErr.Source, blockErr.Trace = failure.File, failure.Line, failure.Column, failure.Source, failure.Trace
			if failure.Hint != "" {
				hints = append(hints, failure.Hint)
			}
		}
		reasons, hints = append(reasons, verdict.Reason), append(hints, verdict.Hint)
		blockErr = blockErr.SetDefaultPosition(verdict.File, verdict.Line)
	}
	blockErr.Message += ": " + strings.Join(reasons, "\n")
	blockErr.Hint = strings.TrimSpace(strings.Join(hints, "\n"))
	blockErr.Data, _ = json.Marshal(map[string][]Verdict{"verdicts": outcome.Verdicts}) // cannot fail: it contains only strings and integers
	return blockErr
}

func (inv *invocation) runToolHooks(after bool, result starlark.Value, failure *Error) hooks.Outcome {
	call := extension.CallType.NewRecord(starlark.String(inv.tool.Name), inv.record.args, starlark.None, starlark.None, result, failure.ToStarlark())
	call.Freeze()
	return inv.runHooks(inv.parent, inv.tool.Name, after, false, call)
}

func (inv *invocation) hasHooks(after bool) bool {
	return inv.tool.Kind.IsOperation() && inv.snapshot.chain.HasHooks(inv.tool.Name, after)
}

func (inv *invocation) runBeforeHooks() error {
	var outcome hooks.Outcome
	if inv.record != nil && inv.hasHooks(false) {
		outcome = inv.runToolHooks(false, starlark.None, nil)
	}
	if len(inv.snapshot.missingGuards) > 0 && inv.tool.Kind.IsOperation() {
		outcome = hooks.CombineVerdicts(append(outcome.Verdicts, inv.listMissingGuards(inv.tool.Name, true)...))
	}
	return inv.enforceOutcome(inv.parent, inv.tool.Name, &outcome)
}

func (inv *invocation) runAfterHooks(result starlark.Value, err error) {
	if inv.record != nil && inv.hasHooks(true) && inv.ctx.Err() == nil {
		result, failure := inv.freezeCallResult(result, err)
		inv.runToolHooks(true, result, failure)
	}
}
