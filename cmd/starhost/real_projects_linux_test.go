package main

import (
	"path/filepath"
	"testing"
)

// The tests in this file check which project's guards apply to a real agent. Run them with testdata/agents/real.sh.

// enterDirectory sets the agent's initial working directory to name, which is relative to the project.
func (r *realAgent) enterDirectory(name string) {
	r.root = filepath.Join(r.root, name)
	r.cwd = r.root
}

func (r *realAgent) commitAll() {
	r.Helper()
	r.runGit("add", "-A")
	r.runGit("commit", "-qm", "Add the guards")
}

func TestRealAgentsEnclosingGuards(t *testing.T) {
	forEachRealAgent(t, installableAgents, func(r *realAgent) {
		r.writeTouchGuard()
		r.writeFile("web/.vis/extensions/.keep", "")
		r.enterDirectory("web")
		r.installHooks()
		requests, _ := r.runPrompt("Go.", r.newShellCall("touch refused"), r.newShellCall("touch allowed"))
		r.expectRequests(requests, nil, []string{"REASON-1"}, nil)
		r.expectFiles(map[string]bool{"refused": false, "allowed": true})
	})
}

func TestRealAgentsRepositoryInsideHome(t *testing.T) {
	forEachRealAgent(t, installableAgents, func(r *realAgent) {
		r.writeFile("../home/.vis/extensions/.keep", "")
		r.writeExtension("../home/.starhost/extensions", "confine", `
def check(call):
    for c in shlex.commands(call.args["command"]):
        if not all([path.inside(path.join(call.args["cwd"], file)) for file in c.operands]):
            return vis.block("OUTSIDE-%d" % 1)
`, `op_hooks = [vis.Guard(["shell"], check)]`)
		r.runGit("init", "-q", "../home/code/app")
		r.enterDirectory("../home/code/app")
		r.installHooks()
		requests, _ := r.runPrompt("Go.", r.newShellCall("touch ../../refused"), r.newShellCall("touch allowed"))
		r.expectRequests(requests, nil, []string{"OUTSIDE-1"}, nil)
		r.expectFiles(map[string]bool{"." + r.agent: true, "../../refused": false, "allowed": true})
	})
}

// The agent starts in the main checkout, which sets CLAUDE_PROJECT_DIR, and then operates in a linked worktree.
func TestRealAgentsLinkedWorktree(t *testing.T) {
	for name, worktree := range map[string]string{"nested": ".worktrees/topic", "beside": "../topic"} {
		t.Run(name, func(t *testing.T) {
			forEachRealAgent(t, installableAgents, func(r *realAgent) {
				r.writeProjectExtension("sums", `
def check(call):
    for file in call.args["paths"]:
        if path.match("/go.sum", file):
            return vis.block("GENERATED-%d" % 1)
        if not path.inside(file):
            return vis.block("OUTSIDE-%d" % 1)
`, `op_hooks = [vis.Guard(["patch"], check)]`)
				r.installHooks()
				r.commitAll()
				r.runGit("worktree", "add", "-q", worktree)
				r.extraArgs = selectForAgent(r.agentClient, []string{"--add-dir", worktree}, nil, []string{"--include-directories", worktree}, nil)
				requests, _ := r.runPrompt("Go.", r.newWriteCall(worktree+"/go.sum", "x"), r.newWriteCall(worktree+"/notes.txt", "x"))
				r.expectRequests(requests, nil, []string{"GENERATED-1"}, []string{"!OUTSIDE-1"})
				r.expectFiles(map[string]bool{worktree + "/go.sum": false, worktree + "/notes.txt": true})
			})
		})
	}
}

func TestRealAgentsGuardLoadErrorInNewClone(t *testing.T) {
	forEachRealAgent(t, allRealAgents, func(r *realAgent) {
		r.writeProjectExtension("touch", "def check(:", `op_hooks = [vis.Guard(["shell"], check)]`)
		r.writeFile("notes.txt", "NOTES-1\n")
		r.installHooks()
		r.commitAll()
		r.runGit("clone", "-q", ".", "../clone")
		r.enterDirectory("../clone")
		calls := []toolCall{r.newShellCall("touch unchecked")}
		if r.agent == "gemini" { // a headless run would wait for the confirmation without a timeout
			r.expectDecision(r.sendBeforeTool(r.newShellTool("touch unchecked")), "ask", "touch.star:1")
			calls = nil
		}
		requests, _ := r.runPrompt("Fix the guard, and see @notes.txt", calls...)
		r.expectRequests(requests, [][]string{{"touch.star:1"}, {"touch.star:1"}}[:len(calls)+1]...)
		r.expectFiles(map[string]bool{"unchecked": false})
	})
}

func TestRealAgentsClaudeWorktreeFlag(t *testing.T) {
	forEachRealAgent(t, []string{"claude"}, func(r *realAgent) {
		r.writeProjectExtension("marker", `
def check(call):
    for c in shlex.commands(call.args["command"]):
        if any([path.match("/refused", path.join(call.args["cwd"], file)) for file in c.operands]):
            return vis.block("REASON-%d" % 1)
`, `op_hooks = [vis.Guard(["shell"], check)]`)
		r.installHooks()
		r.commitAll()
		r.extraArgs = []string{"--worktree", "topic"}
		requests, _ := r.runPrompt("Go.", r.newShellCall("touch refused"), r.newShellCall("touch allowed"))
		r.expectRequests(requests, nil, []string{"REASON-1"}, nil)
		r.expectFiles(map[string]bool{".claude/worktrees/topic/refused": false, ".claude/worktrees/topic/allowed": true})
	})
}
