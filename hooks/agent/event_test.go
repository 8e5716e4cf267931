package agent_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/hooks/agent"
)

// TestMain isolates the tests from the real home directory and from the environment variables of any calling agent.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	os.Setenv("USERPROFILE", home)
	for _, name := range []string{"CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR", "COPILOT_PROJECT_DIR", "COPILOT_CLI"} {
		os.Unsetenv(name)
	}
	m.Run()
}

func findAgent(t testing.TB, name string) *agent.Agent {
	t.Helper()
	a, err := agent.FindByName(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// formatEvent returns an event in the format of the agent name, with the working directory /p.
func formatEvent(name, event, members string) string {
	common := `"session_id":"s1","cwd":"/p"`
	if name == "cursor" {
		common = `"conversation_id":"s1","cursor_version":"3.15.6","workspace_roots":["/p"]`
	}
	if members != "" {
		members = "," + members
	}
	return fmt.Sprintf(`{"hook_event_name":%q,%s%s}`, event, common, members)
}

func formatToolMembers(name, input string) string {
	return fmt.Sprintf(`"tool_name":%q,"tool_input":%s`, name, input)
}

func readEvent(t testing.TB, name, event string) *agent.Event {
	t.Helper()
	parsedEvent, err := findAgent(t, name).ReadEvent(strings.NewReader(event), agent.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return parsedEvent
}

// summarizeOps formats ops on one line, with Unix-style paths.
func summarizeOps(ops []hooks.Op) string {
	var parts []string
	for _, op := range ops {
		args, _ := json.Marshal(op.Args)
		text := string(args)
		if changes, ok := op.Args["changes"].([]any); ok && op.Name == hooks.Patch {
			var descriptions []string
			for _, element := range changes {
				change := element.(map[string]any)
				descriptions = append(descriptions, fmt.Sprintf("%s %s %q", change["kind"], filepath.ToSlash(change["path"].(string)), change["content"]))
			}
			text = strings.Join(descriptions, ", ")
		}
		parts = append(parts, op.Name+" "+strings.ReplaceAll(text, `\\`, "/"))
	}
	root, _ := filepath.Abs("/")
	return strings.ReplaceAll(strings.Join(parts, "; "), filepath.ToSlash(root), "/")
}

var opTestCases = []struct{ agent, event, members, expected string }{
	{"claude", "SessionStart", `"source":"startup"`, `start {}`},
	{"claude", "UserPromptSubmit", `"prompt":"hi"`, `prompt {"text":"hi"}`},
	{"claude", "Stop", `"stop_hook_active":false`, `stop {"attempt":1}`},
	{"claude", "Stop", `"stop_hook_active":true`, `stop {"attempt":2}`},
	{"claude", "PreToolUse", formatToolMembers("Bash", `{"command":"ls"}`), `shell {"command":"ls","cwd":"/p"}`},
	{"claude", "PreToolUse", formatToolMembers("Bash", `{"command":"a","comm\u0061nd":"b"}`), `shell {"command":"b","cwd":"/p"}`},
	{"claude", "PreToolUse", formatToolMembers("PowerShell", `{"command":"dir"}`), `shell {"command":"dir","cwd":"/p"}`},
	{"claude", "PreToolUse", formatToolMembers("Monitor", `{"command":"tail log"}`), `shell {"command":"tail log","cwd":"/p"}`},
	{"claude", "PreToolUse", formatToolMembers("Write", `{"file_path":"/p/a","content":"x\n"}`), `patch write /p/a "x\n"`},
	{"claude", "PreToolUse", formatToolMembers("Edit", `{"file_path":"b/../a","old_string":"o","new_string":"n"}`), `patch edit /p/a "n"`},
	{"claude", "PreToolUse", formatToolMembers("MultiEdit", `{"file_path":"a","edits":[{"new_string":"1"},{"new_string":"2"}]}`), `patch edit /p/a "1\n2"`},
	{"claude", "PreToolUse", formatToolMembers("NotebookEdit", `{"notebook_path":"n.ipynb","new_source":"1"}`), `patch edit /p/n.ipynb "1"`},
	{"claude", "PreToolUse", formatToolMembers("Read", `{"file_path":"/p/.env"}`), `read {"paths":["/p/.env"]}`},
	{"claude", "PreToolUse", formatToolMembers("Grep", `{"pattern":"key","path":"src","glob":"*.go"}`), `search {"glob":"*.go","paths":["/p/src"],"pattern":"key"}`},
	{"claude", "PreToolUse", formatToolMembers("Grep", `{"pattern":"k","glob":" a,b\t*.{c,d} "}`), `search {"glob":"a","paths":["/p"],"pattern":"k"}; search {"glob":"b","paths":["/p"],"pattern":"k"}; search {"glob":"*.{c,d}","paths":["/p"],"pattern":"k"}`},
	{"claude", "PreToolUse", formatToolMembers("Grep", `{"pattern":"k","glob":" , "}`), `search {"glob":"","paths":["/p"],"pattern":"k"}`},
	{"claude", "PreSkillShellCommand", formatToolMembers("Bash", `{"command":"ls"}`), `shell {"command":"ls","cwd":"/p"}`},
	{"claude", "PreToolUse", formatToolMembers("Glob", `{"pattern":"*.go"}`), `search {"glob":"*.go","paths":["/p"],"pattern":"*.go"}`},
	{"claude", "PreToolUse", formatToolMembers("WebFetch", `{"url":"https://a.test","prompt":"see https://b.test"}`), `fetch {"url":"https://a.test"}`},
	{"claude", "PreToolUse", formatToolMembers("Task", `{"n":12345678901234567890,"o":{"z":1,"a":2}}`), `agent/Task {"n":12345678901234567890,"o":{"z":1,"a":2}}`},
	{"claude", "PreToolUse", formatToolMembers("mcp__db__query", `{"q":"x"}`), `agent/mcp__db__query {"q":"x"}`},
	{"claude", "PreToolUse", formatToolMembers("mcp__starhost_x__find", `{}`), `agent/mcp__starhost_x__find {}`},
	{"claude", "PreToolUse", formatToolMembers("mcp__starhost__marks_find", `{}`), ``},
	{"claude", "Notification", `"message":"m"`, ``},

	{"codex", "SessionStart", ``, `start {}`},
	{"codex", "UserPromptSubmit", `"prompt":"hi"`, `prompt {"text":"hi"}`},
	{"codex", "Stop", ``, `stop {"attempt":1}`},
	{"codex", "PreToolUse", formatToolMembers("Bash", `{"command":"ls"}`), `shell {"command":"ls","cwd":"/p"}`},
	{"codex", "PreToolUse", formatToolMembers("apply_patch", `{"command":"*** Begin Patch\n*** Delete File: a\n*** End Patch"}`), `patch delete /p/a ""`},
	{"codex", "PreToolUse", formatToolMembers("view_image", `{"path":"a.png"}`), `read {"paths":["/p/a.png"]}`},
	{"codex", "PostToolUse", formatToolMembers("mcp__starhost__marks_find", `{}`), ``},

	{"gemini", "SessionStart", ``, `start {}`},
	{"gemini", "BeforeAgent", `"prompt":"hi"`, `prompt {"text":"hi"}`},
	{"gemini", "AfterAgent", `"prompt":"hi","stop_hook_active":true`, `stop {"attempt":2}`},
	{"gemini", "BeforeTool", formatToolMembers("run_shell_command", `{"command":"ls","dir_path":"sub"}`), `shell {"command":"ls","cwd":"/p/sub"}`},
	{"gemini", "BeforeTool", formatToolMembers("write_file", `{"file_path":"a","content":""}`), `patch write /p/a ""`},
	{"gemini", "BeforeTool", formatToolMembers("replace", `{"file_path":"a","old_string":"o","new_string":"n"}`), `patch edit /p/a "n"`},
	{"gemini", "BeforeTool", formatToolMembers("read_file", `{"file_path":"a"}`), `read {"paths":["/p/a"]}`},
	{"gemini", "BeforeTool", formatToolMembers("read_file", `{"file_path":"@.env"}`), `read {"paths":["/p/@.env","/p/.env"]}`},
	{"gemini", "BeforeTool", formatToolMembers("read_file", `{"file_path":"a%20b"}`), `read {"paths":["/p/a%20b","/p/a b"]}`},
	{"gemini", "BeforeTool", formatToolMembers("read_many_files", `{"include":["a","*.pem"]}`), `read {"paths":["/p/a","/p/*.pem"]}; search {"glob":"*.pem","paths":["/p"],"pattern":"*.pem"}`},
	{"gemini", "BeforeTool", formatToolMembers("grep_search", `{"pattern":"k","dir_path":"d","include_pattern":"*.js"}`), `search {"glob":"*.js","paths":["/p/d"],"pattern":"k"}`},
	{"gemini", "BeforeTool", formatToolMembers("glob", `{"pattern":"*","dir_path":"d"}`), `search {"glob":"*","paths":["/p/d"],"pattern":"*"}`},
	{"gemini", "BeforeTool", formatToolMembers("list_directory", `{"dir_path":"d"}`), `search {"glob":"","paths":["/p/d"],"pattern":""}`},
	{"gemini", "BeforeTool", formatToolMembers("web_fetch", `{"prompt":"Compare https://a.test/x, and (http://b.test)."}`), `fetch {"url":"https://a.test/x"}; fetch {"url":"http://b.test"}`},
	{"gemini", "BeforeTool", formatToolMembers("mcp_starhost_find", `{}`) + `,"mcp_context":{"server_name":"starhost"}`, ``},
	{"gemini", "BeforeTool", formatToolMembers("mcp_starhost_x_find", `{}`) + `,"mcp_context":{"server_name":"starhost_x"}`, `agent/mcp_starhost_x_find {}`},
	{"gemini", "BeforeModel", ``, ``},

	{"cursor", "sessionStart", ``, `start {}`},
	{"cursor", "beforeSubmitPrompt", `"prompt":"hi"`, `prompt {"text":"hi"}`},
	{"cursor", "beforeSubmitPrompt", `"prompt":"hi","attachments":[{"type":"file","file_path":"/p/a"},{"type":"rule","filePath":"b"},{}]`, `prompt {"text":"hi"}; read {"paths":["/p/a","/p/b"]}`},
	{"cursor", "stop", `"status":"completed","loop_count":3`, `stop {"attempt":4}`},
	{"cursor", "stop", `"status":"aborted","loop_count":0`, ``},
	{"cursor", "preToolUse", formatToolMembers("Shell", `{"command":"ls","working_directory":"/q"}`) + `,"cwd":""`, `shell {"command":"ls","cwd":"/q"}`},
	{"cursor", "PreToolUse", formatToolMembers("Shell", `{"command":"ls"}`), `shell {"command":"ls","cwd":"/p"}`},
	{"cursor", "beforeShellExecution", `"command":"ls","cwd":"/p/sub"`, `shell {"command":"ls","cwd":"/p/sub"}`},
	{"cursor", "beforeReadFile", `"file_path":"/p/.env","content":"K=1"`, `read {"paths":["/p/.env"]}`},
	{"cursor", "preToolUse", formatToolMembers("Write", `{"path":"a","contents":"x"}`), `patch write /p/a "x"`},
	{"cursor", "preToolUse", formatToolMembers("Write", `{"file_path":"a","new_string":"x"}`), `patch edit /p/a "x"`},
	{"cursor", "preToolUse", formatToolMembers("Delete", `{"file_path":"a"}`), `patch delete /p/a ""`},
	{"cursor", "preToolUse", formatToolMembers("ApplyPatch", `"*** Begin Patch\n*** Delete File: a\n*** End Patch"`), `patch delete /p/a ""`},
	{"cursor", "preToolUse", formatToolMembers("Read", `{"path":"a"}`), `read {"paths":["/p/a"]}`},
	{"cursor", "preToolUse", formatToolMembers("Grep", `{"pattern":"k","file_path":"a"}`), `search {"glob":"","paths":["/p/a"],"pattern":"k"}`},
	{"cursor", "beforeMCPExecution", formatToolMembers("query", `"{\"q\":1}"`) + `,"mcp_server_name":"db"`, `agent/MCP:query {"q":1}`},
	{"cursor", "beforeMCPExecution", formatToolMembers("marks_find", `"{}"`) + `,"mcp_server_name":"starhost"`, ``},
	{"cursor", "postToolUseFailure", formatToolMembers("Shell", `{"command":"ls"}`) + `,"failure_type":"permission_denied"`, ``},
	{"cursor", "afterAgentThought", ``, ``},
}

func TestReadEventBuildsOps(t *testing.T) {
	for _, testCase := range opTestCases {
		event := formatEvent(testCase.agent, testCase.event, testCase.members)
		parsedEvent := readEvent(t, testCase.agent, event)
		if actual := summarizeOps(parsedEvent.Ops); actual != testCase.expected || parsedEvent.Skip != (testCase.expected == "") || parsedEvent.SessionID != "s1" {
			t.Errorf("%s\ngot      %s (skip %t, session %q)\nexpected %s", event, actual, parsedEvent.Skip, parsedEvent.SessionID, testCase.expected)
		}
		for _, op := range parsedEvent.Ops {
			if op.Agent != testCase.agent || string(op.Raw) != event || op.After {
				t.Errorf("%s: got %+v", event, op)
			}
		}
	}
}

func TestReadEventExtractsToolResult(t *testing.T) {
	shellInput := `{"command":"ls"}`
	for _, testCase := range []struct{ agent, event, members, expectedResult, expectedError string }{
		{"claude", "PostToolUse", formatToolMembers("Bash", shellInput) + `,"tool_response":{"stdout":"a"}`, `{"stdout":"a"}`, ""},
		{"claude", "PostToolUseFailure", formatToolMembers("Bash", shellInput) + `,"error":"exit 1"`, `null`, "exit 1"},
		{"claude", "PostToolUseFailure", formatToolMembers("Bash", shellInput), `null`, "the tool failed"},
		{"codex", "PostToolUse", formatToolMembers("Bash", shellInput) + `,"tool_response":"12"`, `"12"`, ""},
		{"gemini", "AfterTool", formatToolMembers("run_shell_command", shellInput) + `,"tool_response":{"llmContent":"a","error":null}`, `"a"`, ""},
		{"gemini", "AfterTool", formatToolMembers("run_shell_command", shellInput) + `,"tool_response":{"llmContent":"","error":{"message":"no"}}`, `""`, "no"},
		{"cursor", "postToolUse", formatToolMembers("Shell", shellInput) + `,"tool_output":"{\"exitCode\":0}"`, `{"exitCode":0}`, ""},
		{"cursor", "postToolUseFailure", formatToolMembers("Shell", shellInput) + `,"error_message":"slow","failure_type":"timeout"`, `null`, "slow"},
	} {
		op := readEvent(t, testCase.agent, formatEvent(testCase.agent, testCase.event, testCase.members)).Ops[0]
		if actualResult, _ := json.Marshal(op.Result); !op.After || op.Name != hooks.Shell || string(actualResult) != testCase.expectedResult || op.Error != testCase.expectedError {
			t.Errorf("%s %s: got %s after=%t result=%s error=%q", testCase.agent, testCase.members, op.Name, op.After, actualResult, op.Error)
		}
	}
}

func TestReadEventResolvesProjectDirectory(t *testing.T) {
	makeAbsolute := func(path string) string { path, _ = filepath.Abs(path); return path }
	t.Setenv("CLAUDE_PROJECT_DIR", "/claude")
	t.Setenv("GEMINI_PROJECT_DIR", "/gemini")
	for name, expected := range map[string]string{"claude": "/claude", "gemini": "/gemini", "codex": ".", "cursor": "/p"} {
		if parsedEvent := readEvent(t, name, formatEvent(name, "x", "")); parsedEvent.ProjectDir != makeAbsolute(expected) || parsedEvent.Cwd != makeAbsolute("/p") {
			t.Errorf("%s: got project %s and cwd %s, expected %s and /p", name, parsedEvent.ProjectDir, parsedEvent.Cwd, expected)
		}
	}
}

func TestUnrecognizedToolInputFallsBackToAgentOp(t *testing.T) {
	parsedEvent := readEvent(t, "claude", formatEvent("claude", "PreToolUse", formatToolMembers("Write", `{"target":"a"}`)))
	if actual := summarizeOps(parsedEvent.Ops); actual != `agent/Write {"target":"a"}` {
		t.Errorf("got %s", actual)
	}
	if reply := string(parsedEvent.EncodeReply(agent.Reply{})); !strings.Contains(reply, "could not parse this call to Write") {
		t.Errorf("got reply %q, expected a warning for the user", reply)
	}
}

func TestDuplicateEventIsSkipped(t *testing.T) {
	event := "\ufeff" + formatEvent("cursor", "preToolUse", formatToolMembers("Shell", `{"command":"ls"}`)) + "\r\n"
	for _, isDuplicate := range []bool{false, true} {
		opts := agent.ReadOptions{IsDuplicate: func(parsedEvent *agent.Event) bool { return isDuplicate && parsedEvent.Agent.Name == "cursor" }}
		parsedEvent, err := findAgent(t, "claude").ReadEvent(strings.NewReader(event), opts)
		if err != nil || parsedEvent.Skip != isDuplicate || (len(parsedEvent.Ops) == 0) != isDuplicate {
			t.Errorf("got %+v, %v; expected Skip to be %t", parsedEvent, err, isDuplicate)
		}
	}
}

type infiniteReader struct{}

func (infiniteReader) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestReadEventRejectsInvalidInput(t *testing.T) {
	for expected, r := range map[string]io.Reader{
		"got empty input":                    strings.NewReader(" \n"),
		"not JSON: invalid character 'h'":    strings.NewReader("hello"),
		"not JSON: unexpected EOF":           strings.NewReader(`{"hook_event_name":"Pre`),
		`got "[1]", expected a JSON object`:  strings.NewReader("[1]"),
		"exceeded max depth":                 strings.NewReader(`{"a":` + strings.Repeat("[", 500_000)),
		"exceeds the limit of 1000000 bytes": io.MultiReader(strings.NewReader(`{"a":"`), infiniteReader{}),
	} {
		if _, err := findAgent(t, "codex").ReadEvent(r, agent.ReadOptions{MaxSize: 1e6}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
	if _, err := agent.FindByName("claud"); err == nil || !strings.Contains(err.Error(), "claude, codex, gemini, cursor") {
		t.Errorf("got %v, expected the list of agents", err)
	}
}

func newLargeWriteEvent() (event, content string) {
	content = strings.Repeat("\tif name == \"é\" { return nil } // a line of code\n", 100_000)
	return formatEvent("claude", "PreToolUse", formatToolMembers("Write", `{"file_path":"a","content":`+strconv.Quote(content)+`}`)), content
}

func TestReadEventPreservesLargeContent(t *testing.T) {
	event, content := newLargeWriteEvent()
	if actual := readEvent(t, "claude", event).Ops[0].Args["changes"].([]any)[0].(map[string]any)["content"]; actual != content {
		t.Error("the operation's content differs from the event's")
	}
}

// BenchmarkReadEvent compares ReadEvent with json.Unmarshal of the same bytes into an any.
func BenchmarkReadEvent(b *testing.B) {
	largeEvent, _ := newLargeWriteEvent()
	for name, event := range map[string]string{"small": formatEvent("claude", "PreToolUse", formatToolMembers("Bash", `{"command":"ls"}`)), "5MB": largeEvent} {
		b.Run(name+"/Read", func(b *testing.B) {
			for b.Loop() {
				readEvent(b, "claude", event)
			}
		})
		b.Run(name+"/Unmarshal", func(b *testing.B) {
			for b.Loop() {
				if err := json.Unmarshal([]byte(event), new(any)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzReadEvent(f *testing.F) {
	for _, testCase := range opTestCases {
		f.Add(formatEvent(testCase.agent, testCase.event, testCase.members))
	}
	f.Fuzz(func(t *testing.T, event string) {
		for _, name := range agent.ListNames() {
			parsedEvent, err := findAgent(t, name).ReadEvent(strings.NewReader(event), agent.ReadOptions{})
			if err != nil {
				return
			}
			for _, op := range parsedEvent.Ops {
				if _, err := json.Marshal(op); err != nil {
					t.Fatal(err)
				}
				if renormalized, err := hooks.NormalizeOp(op, parsedEvent.Cwd); err != nil || !reflect.DeepEqual(renormalized, op) {
					t.Fatalf("not normalized: %v became %v, %v", op.Args, renormalized.Args, err)
				}
			}
			reply := parsedEvent.EncodeReply(agent.Reply{Decision: hooks.Block, Reason: event})
			if (parsedEvent.CanBlock || len(reply) > 0) && !json.Valid(reply) {
				t.Fatalf("got the reply %q", reply)
			}
		}
	})
}
