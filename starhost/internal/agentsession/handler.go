// Package agentsession runs the hooks for one event of a coding agent and builds the reply.
// Each event is handled by a new process, so the state that later events of the session need
// is stored in the data directory.
package agentsession

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// An EventHandler runs the hooks for one event and collects their output.
type EventHandler struct {
	event        *agent.Event
	hasTrustFlag bool

	outcome            hooks.Outcome
	modelContext       *starhost.ModelContext // nil unless the ctx callbacks have run
	hasPromptFragments bool                   // the prompt callbacks have also run
	// persistentWarnings apply until an extension is fixed; eventWarnings apply only to this event.
	persistentWarnings, eventWarnings []string
	feedback, notices                 []string
}

// NewEventHandler returns the handler for event, which must have at least one operation.
// hasTrustFlag is true if the hook command has --trust, which identifies the project's hook.
func NewEventHandler(event *agent.Event, hasTrustFlag bool) *EventHandler {
	return &EventHandler{event: event, hasTrustFlag: hasTrustFlag}
}

// RecordNotice adds notice to the reply's warning. Use it as [starhost.Caller.OnNotice].
func (h *EventHandler) RecordNotice(notice starhost.Notice) {
	h.notices = append(h.notices, notice.Extension+": "+notice.Text)
}

func (h *EventHandler) hasOpName(name string) bool { return h.event.Ops[0].Name == name }

// BuildReply runs host's hooks on the event, updates the session state, and returns the reply.
func (h *EventHandler) BuildReply(ctx context.Context, host *starhost.Host) agent.Reply {
	record := openSessionRecord(host, h.event, h.hasTrustFlag)
	oldState := record.readState()
	h.persistentWarnings = host.Warnings()
	if h.hasOpName(hooks.Stop) {
		h.event.Ops[0].Args["attempt"] = h.computeStopAttempt(oldState)
	}
	if err := h.runHooks(ctx, host); err != nil {
		return NewFailClosedReply(h.event, err)
	}
	h.evaluateModelContext(ctx, host, oldState)

	modelMessage, newState := h.buildModelMessage(oldState)
	if !newState.isEqual(oldState) {
		// Tools run in parallel, so another process may have updated the state since it was read.
		err := record.updateState(func(currentState sessionState) (newState sessionState) {
			modelMessage, newState = h.buildModelMessage(currentState)
			return newState
		})
		if err != nil {
			h.notices = append(h.notices, "starhost: "+err.Error())
			if h.event.FollowsBlockedStop { // without a stored count, the stop could be blocked forever
				h.outcome = hooks.Outcome{}
			}
		}
	}
	return agent.Reply{
		Decision: h.outcome.Decision, Reason: h.outcome.FormatReason(), Context: modelMessage,
		Warning: strings.Join(slices.Concat(prefixWarnings(h.persistentWarnings), prefixWarnings(h.eventWarnings), h.notices), "\n"),
	}
}

// computeStopAttempt returns the attempt number of this stop event. The count is reset only if
// a prompt has arrived and FollowsBlockedStop is false. Neither suffices alone: some agents
// continue after a blocked stop by sending a prompt.
func (h *EventHandler) computeStopAttempt(state sessionState) int {
	if state.HasPromptSinceBlock && !h.event.FollowsBlockedStop {
		state.BlockedStopCount = 0
	}
	return max(state.BlockedStopCount+1, h.event.Ops[0].GetAttempt())
}

func (h *EventHandler) runHooks(ctx context.Context, host *starhost.Host) error {
	var verdicts []hooks.Verdict
	for _, op := range h.event.Ops {
		outcome, err := host.Consult(ctx, op)
		// After a timeout each remaining hook fails, so outcome still has a verdict for it.
		if err != nil && (ctx.Err() == nil || extension.AsError(err).Code == starhost.CodeInvalidArguments) {
			return err
		}
		for _, verdict := range outcome.Verdicts {
			// A failing extension never blocks a prompt, so that the user can ask for a fix.
			if h.hasOpName(hooks.Prompt) && op.Name == hooks.Read && verdict.Err != nil && verdict.Decision != hooks.Pass {
				h.eventWarnings = appendUnique(h.eventWarnings, "the prompt's files were not checked: "+verdict.Reason)
				continue
			}
			verdicts = append(verdicts, verdict)
		}
		h.recordMetadata(outcome.ResponseMetadata)
	}
	h.outcome = hooks.CombineVerdicts(verdicts)
	return nil
}

func (h *EventHandler) recordMetadata(metadata starhost.ResponseMetadata) {
	h.feedback = appendUnique(h.feedback, metadata.Feedback...)
	for _, warning := range metadata.Warnings {
		if !slices.Contains(h.persistentWarnings, warning) {
			h.eventWarnings = appendUnique(h.eventWarnings, warning)
		}
	}
}

// evaluateModelContext runs the prompt and ctx callbacks if this event needs their output.
// It skips them before a tool call that is allowed, because the event after the call runs them.
func (h *EventHandler) evaluateModelContext(ctx context.Context, host *starhost.Host, state sessionState) {
	canDeliverContext, isBlocked := h.event.CanDeliverContext(h.outcome.Decision), h.event.IsBlockedBy(h.outcome.Decision)
	switch {
	case ctx.Err() != nil:
		return
	case !canDeliverContext && (isBlocked || !h.hasOpName(hooks.Prompt)):
		return
	case h.hasOpName(hooks.Start) || h.hasOpName(hooks.Prompt) || state.HasPendingFragments || h.event.SubagentID != "" && !state.SubagentHasFragments:
		h.modelContext, h.hasPromptFragments = host.BuildModelContext(ctx), true
	case isBlocked || h.event.Ops[0].After:
		h.modelContext = hostapi.Get(host).BuildContextWithoutPrompt(ctx)
	default:
		return
	}
	h.recordMetadata(h.modelContext.ResponseMetadata)
}

// NewFailClosedReply returns the reply to event when cause prevented the hooks from running.
// It blocks a tool call, because a guard might have blocked it. Other events proceed, so that
// the user can intervene.
func NewFailClosedReply(event *agent.Event, cause error) agent.Reply {
	message := fmt.Sprintf("starhost could not run its hooks: %v", cause)
	if !isToolOp(event.Ops[0]) || !event.CanBlock {
		return agent.Reply{Context: message, Warning: message}
	}
	return agent.Reply{
		Decision: hooks.Block, Warning: message,
		Reason: message + "\nHint: This is blocked because a guard might have refused it. Ask the user to run `starhost doctor`.",
	}
}

func isToolOp(op hooks.Op) bool {
	return op.Name != hooks.Start && op.Name != hooks.Prompt && op.Name != hooks.Stop
}

func prefixWarnings(warnings []string) (lines []string) {
	for _, warning := range warnings {
		lines = append(lines, "starhost: "+warning)
	}
	return lines
}

// appendUnique appends the values that are neither empty nor already in list.
func appendUnique(list []string, values ...string) []string {
	for _, value := range values {
		if value != "" && !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}
