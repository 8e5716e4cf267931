package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCommandDirectoryNeverSelectsTheProject(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writePushGuard()
		s.writeFile("../plain/.keep", "")
		s.writeFile("../other/.git/HEAD", "")
		s.writeExtension("../other/.vis/extensions", "foreign", "def check(call):\n    return vis.block('foreign guard')", `op_hooks = [vis.Guard(["*"], check)]`)
		// If the agent's PROJECT_DIR variable is unset or empty, the project is the hook process's working directory.
		for _, env := range [][]string{nil, {"CLAUDE_PROJECT_DIR=", "GEMINI_PROJECT_DIR=", "CURSOR_PROJECT_DIR="}} {
			for _, directory := range []string{"../plain", "../other"} {
				s.env = env
				event := s.newShellTool("git push -f")
				event["cwd"] = filepath.Join(s.root, directory)
				reply := s.sendEvent(selectForAgent(s, "PreToolUse", "PreToolUse", "BeforeTool", "preToolUse"), event)
				s.expectDecision(reply, "deny", "No force pushes.", "!foreign guard")
			}
		}
	})
}

func TestHookRepliesWhileStdinIsOpen(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.writePushGuard()
	for _, prefix := range []string{"", "\ufeff", "\ufeff\ufeff", "\ufeff\r\n\ufeff"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { reader.Close(); writer.Close() })
		if _, err := writer.WriteString(prefix + string(s.encodeEvent("PreToolUse", s.newShellTool("git push -f")))); err != nil {
			t.Fatal(err)
		}
		cmd := s.newCommand("hook", "claude", "--trust")
		cmd.Stdin = reader
		stdout, err := cmd.Output()
		if err != nil {
			t.Fatalf("with the prefix %q: %v", prefix, err)
		}
		s.expectDecision(s.decodeClaudeReply("PreToolUse", stdout), "deny", "No force pushes.")
	}
}
