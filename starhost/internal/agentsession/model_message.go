package agentsession

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/hooks"
)

// buildModelMessage returns the text for the model, and the session state to store when it is sent.
func (h *EventHandler) buildModelMessage(state sessionState) (string, sessionState) {
	isBlocked := h.event.IsBlockedBy(h.outcome.Decision)
	switch {
	case h.hasOpName(hooks.Stop) && isBlocked:
		state.BlockedStopCount, state.HasPromptSinceBlock = h.event.Ops[0].GetAttempt(), false
	case h.hasOpName(hooks.Stop):
		state.BlockedStopCount, state.HasPromptSinceBlock = 0, false
	case h.hasOpName(hooks.Prompt):
		state.HasPromptSinceBlock = state.BlockedStopCount > 0
	}

	messages := appendUnique(slices.Clone(state.PendingMessages), h.feedback...)
	if !h.event.CanDeliverContext(h.outcome.Decision) {
		state.HasPendingFragments = state.HasPendingFragments || h.hasPromptFragments && (h.modelContext.Prompt != "" || string(h.modelContext.Context) != "{}" || state.ContextDigest != "")
		state.PendingMessages = keepNewestMessages(appendUnique(messages, prefixWarnings(h.eventWarnings)...))
		return "", state
	}
	parts := appendUnique(appendUnique(prefixWarnings(h.persistentWarnings), prefixWarnings(h.eventWarnings)...), messages...)
	state.PendingMessages = nil
	parts = appendUnique(parts, h.selectModelContext(&state)...)
	return strings.Join(parts, "\n\n"), state
}

// selectModelContext returns the parts of h.modelContext that the model needs, and records them in
// state. Each prompt event repeats the prompt fragments and the ctx, because the agent may have dropped
// earlier ones. A prompt directly after the start event shares its model request, so it sends only changes.
func (h *EventHandler) selectModelContext(state *sessionState) (parts []string) {
	startPromptDigest := state.StartPromptDigest
	state.StartPromptDigest = ""
	if h.modelContext == nil {
		return nil
	}
	followsStart := h.hasOpName(hooks.Prompt) && startPromptDigest != ""
	contextMessage, contextDigest := formatContextMessage(h.modelContext.Context)
	if h.hasPromptFragments {
		promptDigest := computeDigest([]byte(h.modelContext.Prompt))
		if !followsStart || promptDigest != startPromptDigest {
			parts = append(parts, h.modelContext.Prompt)
		}
		if h.modelContext.Prompt != "" || contextDigest != "" { // an empty model context needs no stored state
			state.SubagentHasFragments = h.event.SubagentID != ""
			if h.hasOpName(hooks.Start) {
				state.StartPromptDigest = promptDigest
			}
		}
		state.HasPendingFragments = false
	}
	if contextDigest != state.ContextDigest || contextDigest != "" && h.hasPromptFragments && !followsStart {
		parts, state.ContextDigest = append(parts, contextMessage), contextDigest
	}
	return parts
}

func computeDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// formatContextMessage returns the message for mergedContext and its digest, which is "" if the context is empty.
func formatContextMessage(mergedContext []byte) (text, digest string) {
	if string(mergedContext) == "{}" {
		return "The context from starhost's extensions is now empty: the earlier context no longer applies.", ""
	}
	return fmt.Sprintf("The context from starhost's extensions, which replaces any earlier one:\n%s", mergedContext), computeDigest(mergedContext)
}
