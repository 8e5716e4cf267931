package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/fsutil"
	"github.com/starhost-dev/starhost/examples"
	"github.com/starhost-dev/starhost/hooks/pathutil"
)

type object = map[string]any

// An agentClient simulates a coding agent. The client sends each event in the agent's format
// to a new hook process, and decodes only the reply fields that the agent supports.
type agentClient struct {
	testing.TB
	agent      string
	program    string
	root, home string
	sessionID  string
	cwd        string   // the agent's working directory
	flags, env []string // additional flags and environment variables of the hook command
}

func newClient(t testing.TB, agent string) *agentClient {
	dir := pathutil.ResolveRealPath(t.TempDir())
	s := &agentClient{TB: t, agent: agent, program: getTestBinary(t), sessionID: "one", flags: []string{"--trust"}}
	s.root, s.home = filepath.Join(dir, "project"), filepath.Join(dir, "home")
	s.cwd = s.root
	s.writeFile(".vis/extensions/.keep", "")
	return s
}

func runForEachAgent(t *testing.T, test func(s *agentClient)) {
	t.Parallel()
	for _, agent := range []string{"claude", "codex", "gemini", "cursor"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(newClient(t, agent))
		})
	}
}

func (s *agentClient) writeFile(name, text string) {
	s.Helper()
	file := filepath.Join(s.root, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), fsutil.WriteAtomic(file, []byte(text), 0o666)); err != nil {
		s.Fatal(err)
	}
}

func (s *agentClient) readFile(name string) string {
	s.Helper()
	data, err := os.ReadFile(filepath.Join(s.root, name))
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

// writeProjectExtension writes the extension name, which consists of code and a registration with options.
func (s *agentClient) writeProjectExtension(name, code, options string) {
	s.Helper()
	s.writeExtension(".vis/extensions", name, code, options)
}

// writeExtension is [agentClient.writeProjectExtension] for a directory that is relative to the project.
func (s *agentClient) writeExtension(directory, name, code, options string) {
	s.Helper()
	s.writeFile(directory+"/"+name+".star",
		strings.TrimPrefix(code, "\n")+"\nvis.register_extension(vis.Extension(name = '"+name+"', description = 'A test.', "+options+"))\n")
}

func (s *agentClient) copyExample(name string) {
	s.Helper()
	files, err := examples.GetFiles(name)
	if err = cmp.Or(err, os.CopyFS(filepath.Join(s.root, ".vis/extensions", name), files)); err != nil {
		s.Fatal(err)
	}
}

func (s *agentClient) newCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), s.program, args...)
	cmd.Args[0], cmd.Dir = "starhost", s.cwd
	cmd.Env = []string{"HOME=" + s.home, "USERPROFILE=" + s.home, "PATH=" + os.Getenv("PATH"), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	if s.agent == "codex" { // Codex sets no project variable and runs hooks in its initial working directory
		cmd.Dir = s.root
	} else {
		cmd.Env = append(cmd.Env, strings.ToUpper(s.agent)+"_PROJECT_DIR="+s.root)
	}
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// selectForAgent returns the argument that corresponds to s.agent.
func selectForAgent[T any](s *agentClient, claude, codex, gemini, cursor T) T {
	return map[string]T{"claude": claude, "codex": codex, "gemini": gemini, "cursor": cursor}[s.agent]
}

// A hookReply is a reply as the agent interprets it.
type hookReply struct {
	decision            string // "deny", "ask" or ""
	modelText, userText string // the messages for the model and for the user
	rawOutput           string
}

func (s *agentClient) encodeEvent(name string, fields object) []byte {
	event := object{"hook_event_name": name, "session_id": s.sessionID, "cwd": s.cwd}
	if s.agent == "cursor" {
		event = object{"hook_event_name": name, "conversation_id": s.sessionID, "cwd": s.cwd, "workspace_roots": []string{s.root}, "cursor_version": "3.0.0"}
	}
	maps.Copy(event, fields)
	data, err := json.Marshal(event)
	if err != nil {
		s.Fatal(err)
	}
	return data
}

func (s *agentClient) sendEvent(name string, fields object) hookReply {
	s.Helper()
	var stderr bytes.Buffer
	cmd := s.newCommand(append([]string{"hook", s.agent}, s.flags...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(s.encodeEvent(name, fields)), &stderr
	out, err := cmd.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	if len(out) == 0 && selectForAgent(s, true, true, false, false) {
		return hookReply{}
	}
	reply := selectForAgent(s, s.decodeClaudeReply, s.decodeClaudeReply, s.decodeGeminiReply, s.decodeCursorReply)(name, out)
	if reply.rawOutput = string(out); s.agent == "cursor" { // Cursor displays stderr in its hook log
		reply.userText += stderr.String()
	}
	return reply
}

func (s *agentClient) decodeReply(data []byte, reply any) {
	s.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(reply); err != nil || !json.Valid(data) {
		s.Fatalf("got %q, expected one reply: %v", data, err)
	}
}

func (s *agentClient) decodeClaudeReply(name string, data []byte) hookReply {
	var r struct {
		Decision, Reason, SystemMessage string
		HookSpecificOutput              struct{ HookEventName, PermissionDecision, PermissionDecisionReason, AdditionalContext string }
	}
	s.decodeReply(data, &r)
	reply, hookOutput := hookReply{userText: r.SystemMessage}, r.HookSpecificOutput
	switch {
	case (name == "PreToolUse" || name == "PreSkillShellCommand") && hookOutput.HookEventName == name:
		reply.decision, reply.modelText = hookOutput.PermissionDecision, hookOutput.PermissionDecisionReason+hookOutput.AdditionalContext
	case r.Decision == "block" && name == "Stop":
		reply.decision, reply.modelText = "deny", r.Reason
	case r.Decision == "block" && name == "UserPromptSubmit":
		reply.decision, reply.userText = "deny", r.Reason+reply.userText
	case hookOutput.HookEventName == name && name != "Stop":
		reply.modelText = hookOutput.AdditionalContext
	}
	return reply
}

func (s *agentClient) decodeGeminiReply(name string, data []byte) hookReply {
	var r struct {
		Decision, Reason, SystemMessage string
		HookSpecificOutput              struct{ HookEventName, AdditionalContext string }
	}
	s.decodeReply(data, &r)
	reply := hookReply{decision: strings.Replace(r.Decision, "block", "deny", 1), modelText: r.Reason, userText: r.SystemMessage}
	switch {
	case name == "BeforeAgent" && reply.decision != "":
		reply.modelText, reply.userText = "", r.Reason+reply.userText
	case name != "BeforeTool" && name != "AfterAgent":
		reply.modelText += r.HookSpecificOutput.AdditionalContext
	}
	return reply
}

func (s *agentClient) decodeCursorReply(name string, data []byte) hookReply {
	var r struct {
		Permission string
		Continue   bool
		User       string `json:"user_message"`
		Agent      string `json:"agent_message"`
		Context    string `json:"additional_context"`
		Followup   string `json:"followup_message"`
	}
	s.decodeReply(data, &r)
	switch name {
	case "beforeSubmitPrompt":
		if !r.Continue {
			return hookReply{decision: "deny", userText: r.User}
		}
	case "preToolUse", "beforeShellExecution":
		if r.Permission != "allow" {
			return hookReply{decision: cmp.Or(r.Permission, "a failure"), modelText: r.Agent, userText: r.User}
		}
	case "stop":
		if r.Followup != "" {
			return hookReply{decision: "deny", modelText: r.Followup}
		}
	default:
		return hookReply{modelText: r.Context}
	}
	return hookReply{}
}

func (s *agentClient) sendStart() hookReply {
	s.Helper()
	return s.sendEvent(selectForAgent(s, "SessionStart", "SessionStart", "SessionStart", "sessionStart"), nil)
}

func (s *agentClient) sendPrompt(text string) hookReply {
	s.Helper()
	return s.sendEvent(selectForAgent(s, "UserPromptSubmit", "UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"), object{"prompt": text})
}

// sendStop sends a stop event. The parameter blockedCount is the number of preceding blocked stops.
func (s *agentClient) sendStop(blockedCount int) hookReply {
	s.Helper()
	if s.agent == "cursor" {
		return s.sendEvent("stop", object{"status": "completed", "loop_count": blockedCount})
	}
	return s.sendEvent(selectForAgent(s, "Stop", "Stop", "AfterAgent", ""), object{"stop_hook_active": blockedCount > 0})
}

func (s *agentClient) sendBeforeTool(tool object) hookReply {
	s.Helper()
	if tool["tool_name"] == "Shell" {
		return s.sendEvent("beforeShellExecution", tool["tool_input"].(object))
	}
	return s.sendEvent(selectForAgent(s, "PreToolUse", "PreToolUse", "BeforeTool", "preToolUse"), tool)
}

func (s *agentClient) sendAfterTool(tool object) hookReply {
	s.Helper()
	return s.sendEvent(selectForAgent(s, "PostToolUse", "PostToolUse", "AfterTool", "postToolUse"), tool)
}

func (s *agentClient) newShellTool(line string) object {
	return object{"tool_name": selectForAgent(s, "Bash", "Bash", "run_shell_command", "Shell"), "tool_input": object{"command": line}}
}

func (s *agentClient) newEditTool(file, content string) object {
	if s.agent == "codex" {
		patch := "*** Begin Patch\n*** Add File: " + file + "\n+" + strings.ReplaceAll(content, "\n", "\n+") + "\n*** End Patch\n"
		return object{"tool_name": "apply_patch", "tool_input": object{"command": patch}}
	}
	return object{"tool_name": selectForAgent(s, "Write", "", "write_file", "Write"), "tool_input": object{"file_path": file, "content": content}}
}

// expectDecision checks that the reply has decision and that its modelText contains each of messages.
func (s *agentClient) expectDecision(reply hookReply, decision string, messages ...string) hookReply {
	s.Helper()
	if reply.decision != decision {
		s.Errorf("got the decision %q, expected %q: %.2000s", reply.decision, decision, reply.rawOutput)
	}
	s.expectContains("the model", reply.modelText, messages...)
	return reply
}

func (s *agentClient) expectContains(recipient, actual string, parts ...string) {
	s.Helper()
	for _, text := range parts {
		if forbidden, ok := strings.CutPrefix(text, "!"); ok == strings.Contains(actual, forbidden) {
			s.Errorf("%s got %.2000q, expected %q", recipient, actual, text)
		}
	}
}

// expectEmptyReply checks that a reply has no decision and no message.
func (s *agentClient) expectEmptyReply(reply hookReply) {
	s.Helper()
	if reply.decision+reply.modelText+reply.userText != "" {
		s.Errorf("got %+v, expected silence", reply)
	}
}
