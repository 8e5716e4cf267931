package agent_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/agent"
)

func TestEncodeReplyUsesAgentFormat(t *testing.T) {
	var (
		pass          = agent.Reply{Decision: hooks.Pass}
		block         = agent.Reply{Decision: hooks.Block, Reason: "no"}
		confirm       = agent.Reply{Decision: hooks.Confirm, Reason: "sure?"}
		withContext   = agent.Reply{Context: "ctx"}
		withWarning   = agent.Reply{Warning: "stale"}
		withAllFields = agent.Reply{Decision: hooks.Block, Reason: "no", Context: "ctx", Warning: "stale"}
	)
	formatDecision := func(decision, reason string) string {
		return fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"%s","permissionDecisionReason":"%s"}`, decision, reason)
	}
	formatContext := func(event, text string) string {
		return fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":"%s","additionalContext":"%s"}}`, event, text)
	}
	formatCannotConfirm := func(title string) string {
		return `sure?\n\nThis needs the user's confirmation, which ` + title + ` cannot ask for here, so it is blocked.`
	}
	for _, testCase := range []struct {
		agent, event string
		reply        agent.Reply
		expected     string
	}{
		{"claude", "PreToolUse", pass, ``},
		{"claude", "PreToolUse", block, formatDecision("deny", "no") + `}`},
		{"claude", "PreToolUse", confirm, formatDecision("ask", "sure?") + `}`},
		{"claude", "PreToolUse", withContext, formatContext("PreToolUse", "ctx")},
		{"claude", "PreToolUse", withWarning, `{"systemMessage":"stale"}`},
		{"claude", "PostToolUseFailure", withContext, formatContext("PostToolUseFailure", "ctx")},
		{"claude", "SessionStart", block, formatContext("SessionStart", "no")},
		{"claude", "UserPromptSubmit", withAllFields, `{"decision":"block","reason":"no","systemMessage":"stale"}`},
		{"claude", "UserPromptSubmit", confirm, `{"decision":"block","reason":"` + formatCannotConfirm("Claude Code") + `"}`},
		{"claude", "Stop", block, `{"decision":"block","reason":"no"}`},
		{"claude", "Stop", withContext, ``},
		{"claude", "Notification", block, ``},

		{"codex", "PreToolUse", pass, ``},
		{"codex", "PreToolUse", withAllFields, formatDecision("deny", `no\n\nctx`) + `,"systemMessage":"stale"}`},
		{"codex", "PreToolUse", confirm, formatDecision("deny", formatCannotConfirm("Codex")) + `}`},
		{"codex", "PreToolUse", agent.Reply{Decision: hooks.Block, Reason: " "}, formatDecision("deny", "Blocked by a hook.") + `}`},
		{"codex", "PostToolUse", block, formatContext("PostToolUse", "no")},
		{"codex", "UserPromptSubmit", withContext, formatContext("UserPromptSubmit", "ctx")},
		{"codex", "Stop", block, `{"decision":"block","reason":"no"}`},

		{"gemini", "BeforeTool", pass, `{}`},
		{"gemini", "BeforeTool", withContext, `{}`},
		{"gemini", "BeforeTool", block, `{"decision":"deny","reason":"no"}`},
		{"gemini", "BeforeTool", confirm, `{"decision":"ask","reason":"sure?","systemMessage":"sure?"}`},
		{"gemini", "AfterTool", block, formatContext("AfterTool", "no")},
		{"gemini", "BeforeAgent", block, `{"decision":"block","reason":"no"}`},
		{"gemini", "AfterAgent", withAllFields, `{"decision":"block","reason":"no\n\nctx","systemMessage":"stale"}`},
		{"gemini", "BeforeModel", pass, `{}`},

		{"cursor", "preToolUse", pass, `{"permission":"allow"}`},
		{"cursor", "postToolUse", pass, `{}`},
		{"cursor", "preToolUse", withAllFields, `{"permission":"deny","user_message":"no\n\nctx\n\nstale","agent_message":"no\n\nctx"}`},
		{"cursor", "preToolUse", confirm, fmt.Sprintf(`{"permission":"deny","user_message":"%s","agent_message":"%[1]s"}`, formatCannotConfirm("Cursor"))},
		{"cursor", "beforeShellExecution", confirm, fmt.Sprintf(`{"permission":"deny","user_message":"%s","agent_message":"%[1]s"}`, formatCannotConfirm("Cursor"))},
		{"cursor", "beforeMCPExecution", confirm, fmt.Sprintf(`{"permission":"deny","user_message":"%s","agent_message":"%[1]s"}`, formatCannotConfirm("Cursor"))},
		{"cursor", "beforeReadFile", block, `{"permission":"deny","user_message":"no","agent_message":"no"}`},
		{"cursor", "sessionStart", withContext, `{"additional_context":"ctx"}`},
		{"cursor", "postToolUse", withContext, `{"additional_context":"ctx"}`},
		{"cursor", "beforeSubmitPrompt", withContext, `{"continue":true}`},
		{"cursor", "beforeSubmitPrompt", block, `{"continue":false,"user_message":"no"}`},
		{"cursor", "stop", block, `{"followup_message":"no"}`},
		{"cursor", "stop", withContext, `{}`},
	} {
		parsedEvent := readEvent(t, testCase.agent, formatEvent(testCase.agent, testCase.event, formatToolMembers("Task", "{}")+`,"command":"ls","file_path":"a"`))
		if actual := strings.TrimSuffix(string(parsedEvent.EncodeReply(testCase.reply)), "\n"); actual != testCase.expected {
			t.Errorf("%s %s %+v\ngot      %s\nexpected %s", testCase.agent, testCase.event, testCase.reply, actual, testCase.expected)
		}
	}
}

func TestPassReplyGrantsNoPermission(t *testing.T) {
	for _, testCase := range opTestCases {
		reply := string(readEvent(t, testCase.agent, formatEvent(testCase.agent, testCase.event, testCase.members)).EncodeReply(agent.Reply{Reason: "r", Context: "c", Warning: "w"}))
		if testCase.agent == "cursor" { // Cursor has no neutral permission value
			reply = strings.Replace(reply, `"permission":"allow"`, "", 1)
		}
		if strings.Contains(reply, "permission") || strings.Contains(reply, "decision") {
			t.Errorf("%s %s: got %s", testCase.agent, testCase.event, reply)
		}
	}
}

func TestEncodeReplyTruncatesLongText(t *testing.T) {
	var reply struct {
		HookSpecificOutput struct{ AdditionalContext string }
	}
	text := "first\x00\xff\"" + strings.Repeat("日本", 50_000) + "last"
	if err := json.Unmarshal(readEvent(t, "claude", formatEvent("claude", "SessionStart", "")).EncodeReply(agent.Reply{Context: text}), &reply); err != nil {
		t.Fatal(err)
	}
	actual := reply.HookSpecificOutput.AdditionalContext
	if len(actual) > 10_000 || len(actual) < 9_900 || !strings.HasPrefix(actual, "first\x00\ufffd\"") || !strings.HasSuffix(actual, "last") ||
		!strings.Contains(actual, "truncated from") || strings.Count(actual, "\ufffd") != 1 {
		t.Errorf("got %d bytes: %.40q", len(actual), actual)
	}
}
