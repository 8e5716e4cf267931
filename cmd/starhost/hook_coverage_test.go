package main

import (
	"bytes"
	"path/filepath"
	"testing"
)

func TestSkillCommandIsAShellOperation(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.writePushGuard()
	s.expectDecision(s.sendEvent("PreSkillShellCommand", s.newShellTool("git push -f")), "deny", "No force pushes.")
	s.expectEmptyReply(s.sendEvent("PreSkillShellCommand", s.newShellTool("git status")))
}

func TestEachGrepGlobIsChecked(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.copyExample("protect")
	for glob, decision := range map[string]string{".env *.txt": "deny", "*.txt,.env": "deny", "!*.md .env": "deny", "*.go *.{md,txt}": "", "*.go !.env": ""} {
		s.expectDecision(s.sendBeforeTool(object{"tool_name": "Grep", "tool_input": object{"pattern": "KEY", "glob": glob}}), decision)
	}
}

// sendAttachmentPrompt submits a prompt that attaches the project file name, and returns the reply.
func (s *agentClient) sendAttachmentPrompt(name string) hookReply {
	s.Helper()
	if s.agent == "cursor" {
		attachments := []object{{"type": "file", "file_path": filepath.Join(s.root, name)}}
		return s.sendEvent("beforeSubmitPrompt", object{"prompt": "Explain this.", "attachments": attachments})
	}
	return s.sendPrompt("Explain @" + name + ", please.")
}

func TestAttachedFileIsAReadOperation(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.copyExample("protect")
		s.writeFile(".env", "")
		s.writeFile("notes.txt", "")
		s.expectDecision(s.sendAttachmentPrompt("notes.txt"), "")
		if s.agent == "codex" { // Codex does not attach files to prompts
			s.expectDecision(s.sendAttachmentPrompt(".env"), "")
			s.expectDecision(s.sendBeforeTool(object{"tool_name": "view_image", "tool_input": object{"path": ".env"}}), "deny", ".env holds secrets")
			return
		}
		s.expectContains("the user", s.expectDecision(s.sendAttachmentPrompt(".env"), "deny").userText, ".env holds secrets")
	})
}

func TestExtensionLoadErrorDoesNotBlockAttachment(t *testing.T) {
	for name, code := range map[string]string{"failing guard": "def check(call):\n    return call.args['missing']", "syntax error": "def check(:"} {
		t.Run(name, func(t *testing.T) {
			runForEachAgent(t, func(s *agentClient) {
				s.writeProjectExtension("broken", code, `op_hooks = [vis.Guard(["read", "prompt"], check)]`)
				s.writeFile("notes.txt", "")
				s.expectContains("the user", s.expectDecision(s.sendAttachmentPrompt("notes.txt"), "").userText, "broken.star:")
				s.env = []string{"HOME=", "USERPROFILE="}
				s.expectContains("the user", s.expectDecision(s.sendAttachmentPrompt("notes.txt"), "").userText, "could not run its hooks")
			})
		})
	}
}

// A copilotReply contains the reply fields that Copilot CLI reads.
type copilotReply struct{ PermissionDecision, PermissionDecisionReason, AdditionalContext, Decision, Reason string }

// sendAsCopilot sends an event to Claude Code's hook, as Copilot CLI does.
func (s *agentClient) sendAsCopilot(name string, fields object) (reply copilotReply) {
	s.Helper()
	fields["timestamp"] = "2027-01-01T00:00:00.000Z"
	cmd := s.newCommand("hook", "claude", "--trust")
	cmd.Stdin = bytes.NewReader(s.encodeEvent(name, fields))
	stdout, err := cmd.Output()
	if err != nil {
		s.Fatal(err)
	}
	if len(stdout) > 0 {
		s.decodeReply(stdout, &reply)
	}
	return reply
}

func TestCopilotRunsTheHookOfClaude(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.env = []string{"COPILOT_CLI=1", "COPILOT_PROJECT_DIR=" + s.root}
	s.writeProjectExtension("describe", `
def describe(call):
    changes = [c["kind"] + " " + c["content"].strip() for c in call.args.get("changes", [])]
    return vis.block(" ".join([call.agent, call.op] + [path.base(p) for p in call.args.get("paths", [])] + changes))

def echo(call):
    vis.feedback("result " + call.result)
`, `prompt = "Be brief.", op_hooks = [vis.Guard(["patch", "read", "search", "stop"], describe), vis.OpHook(["shell"], echo, phase = "after")]`)
	for expected, event := range map[string]object{
		"copilot patch a write x": {"tool_name": "Write", "tool_input": object{"path": "a", "file_text": "x"}},
		"copilot patch a edit y":  {"tool_name": "Edit", "tool_input": object{"path": "a", "old_str": "x", "new_str": "y"}},
		"copilot patch b write z": {"tool_name": "Edit", "tool_input": "*** Begin Patch\n*** Add File: b\n+z\n*** End Patch\n"},
		"copilot read a":          {"tool_name": "Read", "tool_input": object{"path": "a"}},
		"copilot search a b":      {"tool_name": "Grep", "tool_input": object{"pattern": "k", "paths": []string{"a", "b"}}},
		"copilot search c":        {"tool_name": "Glob", "tool_input": object{"pattern": "*", "paths": "c"}},
	} {
		if actual := s.sendAsCopilot("PreToolUse", event); actual != (copilotReply{PermissionDecision: "deny", PermissionDecisionReason: expected}) {
			t.Errorf("got %+v, expected a denial with the reason %q", actual, expected)
		}
	}
	s.expectContains("the model", s.sendAsCopilot("SessionStart", object{}).AdditionalContext, "Be brief.")
	completedTool := s.newShellTool("ls")
	completedTool["tool_result"] = object{"result_type": "success", "text_result_for_llm": "a.txt"}
	s.expectContains("the model", s.sendAsCopilot("PostToolUse", completedTool).AdditionalContext, "result a.txt")
	if actual := s.sendAsCopilot("Stop", object{}); actual != (copilotReply{Decision: "block", Reason: "copilot stop"}) {
		t.Errorf("got %+v, expected a blocked stop", actual)
	}

	// A Claude Code process started by Copilot CLI inherits the same environment variables.
	s.expectDecision(s.sendBeforeTool(s.newEditTool("a", "x")), "deny", "claude patch a")
}
