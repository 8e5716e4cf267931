package main

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestFirstPromptOmitsSessionStartContext(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.writeFeedbackExtension()
	s.sendAfterTool(s.newShellTool("set red"))
	s.expectDecision(s.sendStart(), "", "Be brief.", `"red"`)
	s.expectEmptyReply(s.sendPrompt("first"))
	s.expectDecision(s.sendPrompt("second"), "", "Be brief.", `"red"`)
	s.expectDecision(s.sendEvent("SessionStart", object{"source": "compact"}), "", "Be brief.", `"red"`)

	// The prompt reply includes the model context that changed after the start event.
	s.writeProjectExtension("extra", "", `prompt = "Be kind."`)
	s.expectDecision(s.sendPrompt("third"), "", "Be brief.", "Be kind.", `!"red"`)
	s.sendStart()
	s.writeProjectExtension("extra", "", `prompt = "Be kind.", ctx = lambda env: {"size": 2}`)
	s.expectDecision(s.sendPrompt("fourth"), "", `"size":2`, "!Be kind.")

	// A session without a start event receives the complete model context with its first prompt.
	s.sessionID = "two"
	s.expectDecision(s.sendPrompt("first"), "", "Be brief.", `"red"`)
}

func TestEachSubagentHasItsOwnContext(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.writeFeedbackExtension()
	sendAfterToolAs := func(agentID, command string) hookReply {
		event := s.newShellTool(command)
		event["agent_id"] = agentID
		return s.sendAfterTool(event)
	}
	s.sendStart()
	s.expectDecision(sendAfterToolAs("a1", "set red"), "", "Be brief.", `"red"`)
	s.expectEmptyReply(sendAfterToolAs("a1", "ls"))
	s.expectDecision(sendAfterToolAs("a2", "ls"), "", "Be brief.", `"red"`)
	s.expectDecision(s.sendAfterTool(s.newShellTool("ls")), "", "!Be brief.", `"red"`)
	s.expectEmptyReply(s.sendAfterTool(s.newShellTool("ls")))
}

func TestInstructionsOmitContextSentByHooks(t *testing.T) {
	t.Parallel()
	const geminiClient = "gemini-cli-mcp-client"
	for _, c := range []struct {
		name, client        string
		install, serveFlags []string
		files               map[string]string
		expected            string
	}{
		{name: "no hooks", client: "claude-code", expected: "Be brief."},
		{name: "project hooks", client: "claude-code", install: []string{"claude"}, serveFlags: []string{"--trust"}, expected: "!Be brief."},
		{name: "user hooks", client: "claude-code", install: []string{"claude", "--user"}, expected: "!Be brief."},
		{name: "user hooks without the server's trust", client: "claude-code", install: []string{"claude", "--user"}, serveFlags: []string{"--trust"}, expected: "Be brief."},
		{name: "other extensions", client: "claude-code", install: []string{"claude"}, serveFlags: []string{"--dir", "../home/.starhost/extensions"}, expected: "Be brief."},
		{name: "other client", client: geminiClient, install: []string{"claude"}, expected: "Be brief."},
		{name: "gemini", client: geminiClient, install: []string{"gemini"}, expected: "!Be brief."},
		{name: "codex may not trust its hooks", client: "codex-mcp-client", install: []string{"codex"}, expected: "Be brief."},
		{
			name: "claude hooks disabled", client: "claude-code", install: []string{"claude"}, expected: "Be brief.",
			files: map[string]string{".claude/settings.local.json": `{"disableAllHooks": true}`},
		},
		{
			name: "gemini hooks disabled", client: geminiClient, install: []string{"gemini"}, expected: "Be brief.",
			files: map[string]string{"../home/.gemini/settings.json": `{"hooksConfig": {"enabled": false}}`},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newClient(t, "claude")
			s.writeExtension("../home/.starhost/extensions", "style", "", `prompt = "Be brief."`)
			for name, content := range c.files {
				s.writeFile(name, content)
			}
			if c.install != nil {
				if out, err := s.newCommand(append([]string{"install"}, c.install...)...).CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, out)
				}
			}
			for _, version := range []string{"2025-11-25", "2026-07-28"} {
				transport := &mcp.CommandTransport{Command: s.newCommand(append([]string{"serve"}, c.serveFlags...)...)}
				session, err := mcp.NewClient(&mcp.Implementation{Name: c.client}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
				if err != nil {
					t.Fatal(err)
				}
				s.expectContains("the client of version "+version, session.InitializeResult().Instructions, c.expected)
				session.Close()
			}
		})
	}
}
