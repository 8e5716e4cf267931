package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/hooks"
)

// A Reply is the response to an event. The zero value leaves the decision to the agent.
type Reply struct {
	// Decision is the strongest decision among the event's operations. A pass is encoded as no
	// decision, so the agent's own permission prompt still appears.
	Decision hooks.Decision
	// Reason explains a block or a confirm; see [hooks.Outcome.FormatReason].
	Reason string
	// Context is text for the model. It is dropped if [Event.CanDeliverContext] is false.
	Context string
	// Warning is text for the user. Copilot CLI has no field for it, and Cursor has one only
	// for a block, so the hook command also prints it on standard error.
	Warning string
}

// EncodeReply returns the hook command's output for reply, in the agent's format for this
// event. The output may be empty.
//
// If CanConfirm is false, a confirm becomes a block with an explanation. If CanBlock is false,
// the reason becomes context. Text that exceeds the agent's limit is truncated in the middle.
func (e *Event) EncodeReply(reply Reply) []byte {
	body := e.Agent.buildReply(e, e.adaptReply(reply)).omitEmpty()
	if len(body) == 0 {
		return []byte(e.Agent.emptyReply)
	}
	return body.encodeLine()
}

// IsBlockedBy reports whether a reply with decision blocks the operation.
func (e *Event) IsBlockedBy(decision hooks.Decision) bool {
	return e.CanBlock && (decision == hooks.Block || decision == hooks.Confirm && !e.CanConfirm)
}

// CanDeliverContext reports whether the model receives the context of a reply with decision.
// A block appends the context to its reason, but the model receives nothing for a blocked prompt.
func (e *Event) CanDeliverContext(decision hooks.Decision) bool {
	if e.IsBlockedBy(decision) {
		return e.eventType.stage != stagePrompt
	}
	return e.CanAddContext
}

// adaptReply converts reply to the capabilities and the size limit of the event.
func (e *Event) adaptReply(reply Reply) Reply {
	reply.Warning = joinParagraphs(e.warning, reply.Warning)
	if reply.Decision == hooks.Block || reply.Decision == hooks.Confirm {
		// Codex ignores a block that has no reason.
		reply.Reason = cmp.Or(strings.TrimSpace(reply.Reason), hooks.Outcome{Decision: reply.Decision}.FormatReason())
	} else {
		reply.Decision, reply.Reason = hooks.Pass, ""
	}
	switch {
	case !e.CanBlock:
		reply.Decision, reply.Reason, reply.Context = hooks.Pass, "", joinParagraphs(reply.Reason, reply.Context)
	case reply.Decision == hooks.Confirm && e.IsBlockedBy(reply.Decision):
		reply.Decision = hooks.Block
		reply.Reason = joinParagraphs(reply.Reason, "This needs the user's confirmation, which "+e.Agent.Title+
			" cannot ask for here, so it is blocked.")
	}
	if !e.CanDeliverContext(reply.Decision) {
		reply.Context = ""
	}
	if reply.Decision == hooks.Block { // some versions of Codex ignore a block that has context
		reply.Reason, reply.Context = joinParagraphs(reply.Reason, reply.Context), ""
	}
	maxBytes := e.Agent.maxTextBytes
	return Reply{reply.Decision, TruncateMiddle(reply.Reason, maxBytes), TruncateMiddle(reply.Context, maxBytes), TruncateMiddle(reply.Warning, maxBytes)}
}

func joinParagraphs(paragraphs ...string) string {
	return strings.Join(slices.DeleteFunc(paragraphs, func(paragraph string) bool { return strings.TrimSpace(paragraph) == "" }), "\n\n")
}

// TruncateMiddle returns text as valid UTF-8 of at most maxBytes bytes. It keeps both ends,
// because a reason starts with its summary and ends with its hint.
func TruncateMiddle(text string, maxBytes int) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if len(text) <= maxBytes {
		return text
	}
	marker := fmt.Sprintf("\n[... truncated from %d bytes ...]\n", len(text))
	halfLength := (maxBytes - len(marker)) / 2
	return strings.ToValidUTF8(text[:halfLength]+marker+text[len(text)-halfLength:], "")
}

// formatPermission returns the permission value that all agents use for decision. It returns
// "" for a pass, because "allow" would bypass the agent's own permission prompt.
func formatPermission(decision hooks.Decision) string {
	switch decision {
	case hooks.Block:
		return "deny"
	case hooks.Confirm:
		return "ask"
	}
	return ""
}

// buildHookSpecificOutput returns the "hookSpecificOutput" member, or the zero member if content is empty.
func buildHookSpecificOutput(event *Event, content jsonObject) jsonMember {
	if content = content.omitEmpty(); len(content) == 0 {
		return jsonMember{}
	}
	return jsonMember{"hookSpecificOutput", append(jsonObject{{"hookEventName", event.Name}}, content...)}
}

// buildClaudeReply is also used for Codex, which rejects a reply with an unknown key.
func buildClaudeReply(event *Event, reply Reply) jsonObject {
	warning := jsonMember{"systemMessage", reply.Warning}
	if reply.Decision == hooks.Block && event.eventType.stage != stageBeforeTool {
		return jsonObject{{"decision", "block"}, {"reason", reply.Reason}, warning}
	}
	return jsonObject{buildHookSpecificOutput(event, jsonObject{
		{"permissionDecision", formatPermission(reply.Decision)},
		{"permissionDecisionReason", reply.Reason},
		{"additionalContext", reply.Context},
	}), warning}
}

func buildGeminiReply(event *Event, reply Reply) jsonObject {
	decision := formatPermission(reply.Decision)
	switch {
	case reply.Decision == hooks.Confirm: // the confirmation dialog shows systemMessage, not reason
		reply.Warning = joinParagraphs(reply.Reason, reply.Warning)
	case reply.Decision == hooks.Block && event.eventType.stage != stageBeforeTool:
		decision = "block"
	}
	return jsonObject{
		{"decision", decision},
		{"reason", reply.Reason},
		buildHookSpecificOutput(event, jsonObject{{"additionalContext", reply.Context}}),
		{"systemMessage", reply.Warning},
	}
}

// buildCopilotReply writes top-level keys, because Copilot CLI drops context in hookSpecificOutput.
func buildCopilotReply(event *Event, reply Reply) jsonObject {
	if reply.Decision == hooks.Block && event.eventType.stage != stageBeforeTool {
		return jsonObject{{"decision", "block"}, {"reason", reply.Reason}}
	}
	return jsonObject{
		{"permissionDecision", formatPermission(reply.Decision)},
		{"permissionDecisionReason", reply.Reason},
		{"additionalContext", reply.Context},
	}
}

func buildCursorReply(event *Event, reply Reply) jsonObject {
	userMessage := jsonMember{"user_message", joinParagraphs(reply.Reason, reply.Warning)}
	switch event.eventType.stage {
	case stageBeforeTool:
		// Cursor has no neutral permission value, and treats a reply without "permission" as a failure.
		return jsonObject{{"permission", cmp.Or(formatPermission(reply.Decision), "allow")}, userMessage, {"agent_message", reply.Reason}}
	case stagePrompt:
		return jsonObject{{"continue", reply.Decision != hooks.Block}, userMessage}
	case stageStop:
		return jsonObject{{"followup_message", reply.Reason}}
	}
	return jsonObject{{"additional_context", reply.Context}}
}
