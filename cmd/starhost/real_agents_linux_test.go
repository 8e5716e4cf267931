package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// The tests in this file run the coding agents' executables. Run them with testdata/agents/real.sh.

var (
	installableAgents = []string{"claude", "codex", "gemini"}
	allRealAgents     = []string{"claude", "codex", "gemini", "copilot"}
)

// touchGuardSource blocks touch, which is non-destructive, because an agent executes every call that no hook blocks.
// The markers are formatted with %, so that only hook output, not the source, contains them.
const touchGuardSource = `
def check(call):
    for c in shlex.commands(call.args["command"]):
        if c.name == "touch" and "refused" in c.operands:
            return vis.block("REASON-%d" % 1, hint = "HINT-%d" % 1)
        if c.name == "touch" and "unconfirmed" in c.operands:
            return vis.confirm("QUESTION-%d" % 1)
`

const sessionHooksSource = `
def record_edit(call):
    change = call.args["changes"][0]
    vis.feedback("FEEDBACK-%s-%s" % (path.base(change["path"]), change["content"].strip()))
    vis.state["edited"] = True

def get_context(env):
    return {"note": "CONTEXT-%s" % vis.state.get("edited", False)}

def block_stop(call):
    return vis.block("ATTEMPT-%d" % call.args["attempt"])
`

const modelContextOptions = `ctx = get_context, prompt = "FRAGMENT-%d" % 1`

func (r *realAgent) writeTouchGuard() {
	r.writeProjectExtension("touch", touchGuardSource, `op_hooks = [vis.Guard(["shell"], check)]`)
}

func TestRealAgentsSession(t *testing.T) {
	forEachRealAgent(t, allRealAgents, func(r *realAgent) {
		r.copyExample("protect")
		r.writeTouchGuard()
		r.writeProjectExtension("session", sessionHooksSource, modelContextOptions+`,
			op_hooks = [vis.OpHook(["patch"], record_edit, phase = "after"), vis.Guard(["stop"], block_stop)]`)
		r.installHooks()
		requests, _ := r.runPrompt("Go.",
			r.newShellCall("cd . && touch refused"), r.newShellCall("touch allowed"), r.newWriteCall("tls.pem", "A=1"), r.newWriteCall("notes.txt", "hello"))
		// Each request contains the result of the preceding step, and the fourth stop event ends the run.
		r.expectRequests(requests,
			[]string{"FRAGMENT-1", "CONTEXT-False", "!REASON-1"},
			[]string{"REASON-1", "HINT-1"},
			[]string{"!holds secrets"},
			[]string{"tls.pem holds secrets", "!FEEDBACK-", "!CONTEXT-True"},
			[]string{"FEEDBACK-notes.txt-hello", "CONTEXT-True"},
			[]string{"ATTEMPT-1"}, []string{"ATTEMPT-2"}, []string{"ATTEMPT-3"})
		r.expectFiles(map[string]bool{"refused": false, "allowed": true, "tls.pem": false, "notes.txt": true})
	})
}

// Gemini CLI is excluded, because it waits for confirmation without a timeout even in headless mode.
func TestRealAgentsConfirmWithoutUser(t *testing.T) {
	forEachRealAgent(t, []string{"claude", "codex", "copilot"}, func(r *realAgent) {
		r.writeTouchGuard()
		r.installHooks()
		requests, _ := r.runPrompt("Go.", r.newShellCall("touch unconfirmed"))
		r.expectRequests(requests, nil, nil)
		r.expectFiles(map[string]bool{"unconfirmed": false})
	})
}

func TestRealAgentsBlockedPrompt(t *testing.T) {
	forEachRealAgent(t, allRealAgents, func(r *realAgent) {
		r.writeProjectExtension("prompts", "def check(call):\n    return vis.block('REASON-1')", `op_hooks = [vis.Guard(["prompt"], check)]`)
		r.installHooks()
		requests, _ := r.runPrompt("Go.")
		r.expectRequests(requests)
	})
}

func TestRealAgentsModelContextIsSentOnce(t *testing.T) {
	for name, configure := range map[string]func(r *realAgent){
		"hooks and server": func(*realAgent) {},
		"only hooks": func(r *realAgent) {
			r.removeSetting(selectForAgent(r.agentClient, ".mcp.json", "", ".gemini/settings.json", ""), "mcpServers")
		},
		"only server": func(r *realAgent) { r.removeSetting("."+r.agent+"/settings.json", "hooks") },
	} {
		t.Run(name, func(t *testing.T) {
			forEachRealAgent(t, []string{"claude", "gemini"}, func(r *realAgent) {
				r.writeProjectExtension("session", sessionHooksSource, modelContextOptions)
				r.installHooks()
				configure(r)
				requests, _ := r.runPrompt("Go.")
				r.expectRequests(requests, nil)
				for _, marker := range []string{"FRAGMENT-1", "CONTEXT-False"} {
					if count := strings.Count(strings.Join(requests, ""), marker); count != 1 {
						r.Errorf("the request holds %s %d times, expected once", marker, count)
					}
				}
			})
		})
	}
}

func TestRealAgentsModelContextIsResentAfterCompaction(t *testing.T) {
	forEachRealAgent(t, []string{"claude"}, func(r *realAgent) {
		r.writeProjectExtension("session", sessionHooksSource, modelContextOptions)
		r.installHooks()
		r.runPrompt("FIRST-PROMPT", r.newShellCall("touch allowed"))
		r.extraArgs = []string{"--continue"}
		r.runPrompt("/compact")
		requests, _ := r.runPrompt("Go on.")
		r.expectRequests(requests, []string{"!FIRST-PROMPT", "FRAGMENT-1", "CONTEXT-False"})
	})
}

func TestRealAgentsSubagentContext(t *testing.T) {
	forEachRealAgent(t, []string{"claude"}, func(r *realAgent) {
		r.writeProjectExtension("session", sessionHooksSource, modelContextOptions+`, op_hooks = [vis.OpHook(["patch"], record_edit, phase = "after")]`)
		r.installHooks()
		subagentCall := toolCall{name: "Agent", input: object{"description": "A test.", "prompt": "Write.", "subagent_type": "general-purpose", "run_in_background": false}}
		requests, _ := r.runPrompt("MAIN-PROMPT", subagentCall, r.newWriteCall("notes.txt", "hello"))
		r.expectRequests(requests,
			[]string{"MAIN-PROMPT", "CONTEXT-False"},
			[]string{"!MAIN-PROMPT"},
			[]string{"!MAIN-PROMPT", "FRAGMENT-1", "CONTEXT-True"},
			[]string{"MAIN-PROMPT", "CONTEXT-True"})
	})
}

func TestRealAgentsCommandWorkdir(t *testing.T) {
	forEachRealAgent(t, []string{"codex"}, func(r *realAgent) {
		r.writeTouchGuard()
		r.installHooks()
		r.writeFile("../plain/.keep", "")
		r.runGit("init", "-q", "../other")
		r.writeExtension("../other/.vis/extensions", "foreign", "def check(call):\n    return vis.block('FOREIGN-1')", `op_hooks = [vis.Guard(["shell"], check)]`)
		newCall := func(command, directory string) toolCall {
			return toolCall{name: "exec_command", input: object{"cmd": command, "workdir": filepath.Join(r.root, directory)}}
		}
		requests, _ := r.runPrompt("Go.", newCall("touch refused", "../plain"), newCall("touch refused", "../other"), newCall("touch allowed", "../other"))
		r.expectRequests(requests, nil, []string{"REASON-1"}, nil, []string{"!FOREIGN-1"})
		r.expectFiles(map[string]bool{"../plain/refused": false, "../other/refused": false, "../other/allowed": true})
	})
}

func TestRealAgentsSkillCommand(t *testing.T) {
	forEachRealAgent(t, []string{"claude"}, func(r *realAgent) {
		r.writeTouchGuard()
		r.installHooks()
		var calls []toolCall
		for _, name := range []string{"refused", "unconfirmed", "allowed"} {
			r.writeFile(".claude/skills/"+name+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: A test.\n---\nOutput: !`touch %[1]s`\n", name))
			calls = append(calls, toolCall{name: "Skill", input: object{"skill": name}})
		}
		requests, _ := r.runPrompt("Go.", calls...)
		r.expectRequests(requests, nil, []string{"REASON-1"}, []string{"QUESTION-1"}, nil)
		r.expectFiles(map[string]bool{"refused": false, "unconfirmed": false, "allowed": true})
	})
}

func TestRealAgentsReadAndSearch(t *testing.T) {
	calls := map[string]toolCall{
		"claude":  {name: "Grep", input: object{"pattern": "VALUE", "glob": ".env *.txt", "output_mode": "content"}},
		"codex":   {name: "view_image", input: object{"path": ".env"}},
		"copilot": {name: "grep", input: object{"pattern": "VALUE", "paths": []string{".env"}, "output_mode": "content"}},
	}
	forEachRealAgent(t, []string{"claude", "codex", "copilot"}, func(r *realAgent) {
		r.copyExample("protect")
		r.writeFile(".env", "KEY=VALUE-1\n")
		r.installHooks()
		requests, _ := r.runPrompt("Go.", calls[r.agent])
		r.expectRequests(requests, nil, []string{".env holds secrets", "!VALUE-1"})
	})
}

// With a GPT model, Copilot CLI provides the tools apply_patch and rg instead of create, edit and grep.
func TestRealAgentsCopilotWithGPTTools(t *testing.T) {
	forEachRealAgent(t, []string{"copilot"}, func(r *realAgent) {
		r.copyExample("protect")
		r.writeFile(".env", "KEY=VALUE-1\n")
		r.installHooks()
		r.env = append(r.env, "COPILOT_MODEL=gpt-5.5")
		requests, _ := r.runPrompt("Go.",
			toolCall{name: "apply_patch", input: "*** Begin Patch\n*** Add File: tls.pem\n+A=1\n*** End Patch\n"},
			toolCall{name: "rg", input: object{"pattern": "VALUE", "paths": ".env", "output_mode": "content"}})
		r.expectRequests(requests, nil, []string{"tls.pem holds secrets"}, []string{".env holds secrets", "!VALUE-1"})
		r.expectFiles(map[string]bool{"tls.pem": false})
	})
}

func TestRealAgentsFileMention(t *testing.T) {
	forEachRealAgent(t, []string{"claude", "gemini"}, func(r *realAgent) {
		r.copyExample("protect")
		r.writeFile(".env", "KEY=VALUE-1\n")
		r.writeFile("my keys/tls.pem", "VALUE-2\n")
		r.writeFile("notes.txt", "NOTES-1: never send @.env\n")
		r.installHooks()
		// Gemini CLI resolves a partial file name, such as @tls.
		for _, prompt := range selectForAgent(r.agentClient, []string{"Read @.env.", `Read @"my keys/tls.pem"`}, nil, []string{"Read @.env.", "Read @tls"}, nil) {
			requests, agentOutput := r.runPrompt(prompt)
			r.expectRequests(requests)
			r.expectContains("the user", agentOutput, "holds secrets")
		}
		requests, _ := r.runPrompt("Read @notes.txt")
		r.expectRequests(requests, []string{"NOTES-1"})
	})
}

func TestRealAgentsServerEnvironment(t *testing.T) {
	forEachRealAgent(t, installableAgents, func(r *realAgent) {
		r.writeProjectExtension("probe", `
def read_env() -> str:
    "Describes the environment."
    return "RESULT-%d-%s-%s" % (len(vis.env.get("PROBE_TOKEN", "")), vis.env.get("PROBE_KEY_ID"), vis.env.get("PROBE_UNSET", "default"))
`, `symbols = [vis.Symbol(read_env)], secrets = ["PROBE_TOKEN"], env = ["PROBE_KEY_ID", "PROBE_UNSET"]`)
		r.env = append(r.env, "PROBE_TOKEN=0123456789", "PROBE_KEY_ID=seven", "STARHOST_HOME="+filepath.Join(r.home, "data"))
		r.installHooks()
		if r.agent == "codex" { // simulate the user's approval of the MCP tool
			r.extraArgs = []string{"--config", `mcp_servers.starhost.default_tools_approval_mode="approve"`}
		}
		call := selectForAgent(r.agentClient,
			toolCall{name: "mcp__starhost__read_env", input: object{}},
			toolCall{namespace: "mcp__starhost", name: "read_env", input: object{}},
			toolCall{name: "mcp_starhost_read_env", input: object{"wait_for_previous": true}},
			toolCall{})
		requests, _ := r.runPrompt("Go.", call)
		r.expectRequests(requests, nil, []string{"RESULT-10-seven-default"})
		r.expectFiles(map[string]bool{"../home/data": true, "../home/.starhost": false})
	})
}

func TestRealAgentsMissingExecutable(t *testing.T) {
	forEachRealAgent(t, allRealAgents, func(r *realAgent) {
		r.installHooks()
		r.removeProgram()
		requests, _ := r.runPrompt("Go.", r.newShellCall("touch unguarded"))
		if r.agent == "gemini" { // Gemini CLI blocks the prompt if the hook command fails
			r.expectRequests(requests)
		} else {
			r.expectRequests(requests, nil, nil)
		}
		r.expectFiles(map[string]bool{"unguarded": r.agent == "codex"})
	})
}
