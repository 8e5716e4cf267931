package main

import (
	"context"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// A realAgent runs a coding agent's executable against a scripted model, with an empty home
// directory and no credentials. The agent executes every tool call that no hook blocks, so
// the scripted model requests only non-destructive calls.
type realAgent struct {
	*agentClient
	executable string
	extraArgs  []string
}

// forEachRealAgent runs test for each agent in names, or skips if testdata/agents/real.sh did not set STARHOST_TEST_AGENTS.
func forEachRealAgent(t *testing.T, names []string, test func(r *realAgent)) {
	binDirectory := os.Getenv("STARHOST_TEST_AGENTS")
	if binDirectory == "" {
		t.Skip("run testdata/agents/real.sh")
	}
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) != 1 || interfaces[0].Flags&net.FlagLoopback == 0 {
		t.Fatalf("got the interfaces %v and the error %v, expected only loopback", interfaces, err)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			r := &realAgent{agentClient: newClient(t, name), executable: filepath.Join(binDirectory, name)}
			// The test binary runs main when it is invoked as "starhost".
			programDirectory := t.TempDir()
			r.program = filepath.Join(programDirectory, "starhost")
			if err := os.Symlink(getTestBinary(t), r.program); err != nil {
				t.Fatal(err)
			}
			r.env = []string{"PATH=" + programDirectory + ":" + os.Getenv("PATH")}
			r.runGit("init", "-q")
			test(r)
		})
	}
}

func (r *realAgent) runGit(args ...string) {
	r.Helper()
	runProgram(r, r.root, []string{"HOME=" + r.home}, slices.Concat([]string{"git", "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args)...)
}

// installHooks runs starhost install for r.agent. Copilot CLI uses the configuration files of Claude Code.
func (r *realAgent) installHooks() {
	r.Helper()
	name := r.agent
	if name == "copilot" {
		name = "claude"
	}
	if out, err := r.newCommand("install", name).CombinedOutput(); err != nil {
		r.Fatalf("%v\n%s", err, out)
	}
}

func (r *realAgent) writeHomeFile(name, text string) {
	r.Helper()
	relative, err := filepath.Rel(r.root, filepath.Join(r.home, name))
	if err != nil {
		r.Fatal(err)
	}
	r.writeFile(relative, text)
}

// removeProgram removes the starhost symlink from the agent's PATH.
func (r *realAgent) removeProgram() {
	r.Helper()
	if err := os.Remove(r.program); err != nil {
		r.Fatal(err)
	}
}

// removeSetting deletes the top-level key from the project's JSON file name.
func (r *realAgent) removeSetting(name, key string) {
	r.Helper()
	var settings object
	r.decodeReply([]byte(r.readFile(name)), &settings)
	delete(settings, key)
	r.writeFile(name, encodeJSON(settings))
}

// runPrompt runs the agent with prompt in r.cwd, and returns the model requests and the agent's output.
func (r *realAgent) runPrompt(prompt string, calls ...toolCall) (requests []string, agentOutput string) {
	r.Helper()
	model := &scriptedModel{tb: r, calls: calls}
	server := httptest.NewServer(model)
	defer server.Close()
	var args, env []string
	switch r.agent {
	case "claude":
		model.api = modelAPI{"/v1/messages", buildAnthropicEvents}
		args, env = r.configureClaude(server.URL)
	case "codex":
		model.api = modelAPI{"/responses", buildResponsesEvents}
		args = r.configureCodex(server.URL)
	case "gemini":
		model.api = modelAPI{":streamGenerateContent", buildGeminiEvents}
		args, env = r.configureGemini(server.URL)
	case "copilot":
		model.api = modelAPI{"/chat/completions", buildChatCompletionEvents}
		args, env = configureCopilot(server.URL)
	}
	ctx, cancel := context.WithTimeout(r.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.executable, slices.Concat(args, []string{prompt}, r.extraArgs)...)
	cmd.Dir, cmd.Env = r.cwd, slices.Concat([]string{"HOME=" + r.home}, env, r.env)
	// An agent may re-execute itself in a child process, so the timeout kills the whole process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	r.Logf("%s exited with the error %v:\n%s", r.agent, err, out)
	if ctx.Err() != nil {
		r.Fatal(ctx.Err())
	}
	return model.requests, string(out)
}

// configureClaude and the other configure functions set the agent's model endpoint to url. Their flags and settings
// simulate a user who trusts the project and approves each tool. The caller appends the prompt to args.

func (r *realAgent) configureClaude(url string) (args, env []string) {
	r.writeHomeFile(".claude/settings.json", `{"enableAllProjectMcpServers": true}`)
	return []string{"--model", "sonnet", "--allowedTools", "Bash,Write,Read,Grep,Skill,Agent,mcp__starhost", "--print"},
		[]string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

func (r *realAgent) configureCodex(url string) (args []string) {
	r.writeHomeFile(".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = %q
wire_api = "responses"
[projects.%q]
trust_level = "trusted"
`, url, r.root))
	return []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"}
}

func (r *realAgent) configureGemini(url string) (args, env []string) {
	r.writeHomeFile(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`)
	r.writeHomeFile(".gemini/trustedFolders.json", fmt.Sprintf(`{%q: "TRUST_FOLDER"}`, filepath.Dir(r.home)))
	return []string{"--yolo", "--model", "gemini-2.5-flash", "--prompt"}, []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=none"}
}

func configureCopilot(url string) (args, env []string) {
	return []string{"--allow-all-tools", "--prompt"},
		[]string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + url, "COPILOT_MODEL=scripted", "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true"}
}

func (r *realAgent) newShellCall(command string) toolCall {
	switch r.agent {
	case "codex":
		return toolCall{name: "exec_command", input: object{"cmd": command}}
	case "copilot":
		return toolCall{name: "bash", input: object{"command": command, "description": "A test."}}
	}
	return toolCall{name: selectForAgent(r.agentClient, "Bash", "", "run_shell_command", ""), input: object{"command": command}}
}

// newWriteCall returns a tool call that writes content to the file name, which is relative to r.cwd.
func (r *realAgent) newWriteCall(name, content string) toolCall {
	path := filepath.Join(r.cwd, name)
	switch r.agent {
	case "codex":
		return toolCall{name: "apply_patch", input: r.newEditTool(name, content)["tool_input"].(object)["command"]}
	case "copilot":
		return toolCall{name: "create", input: object{"path": path, "file_text": content}}
	}
	return toolCall{name: selectForAgent(r.agentClient, "Write", "", "write_file", ""), input: object{"file_path": path, "content": content}}
}

// expectRequests checks the request count and that requests[i] contains each string of expected[i]. A ! prefix negates a string.
func (r *realAgent) expectRequests(requests []string, expected ...[]string) {
	r.Helper()
	if len(requests) != len(expected) {
		r.Errorf("got %d requests to the model, expected %d", len(requests), len(expected))
	}
	for i, request := range requests[:min(len(expected), len(requests))] {
		r.expectContains(fmt.Sprint("in request ", i+1, " the model"), request, expected[i]...)
	}
}

// expectFiles checks the existence of each file in expected, whose keys are paths relative to r.root.
func (r *realAgent) expectFiles(expected map[string]bool) {
	r.Helper()
	for name, exists := range expected {
		if _, err := os.Stat(filepath.Join(r.root, name)); (err == nil) != exists {
			r.Errorf("%s: got the error %v, expected it to exist: %t", name, err, exists)
		}
	}
}
