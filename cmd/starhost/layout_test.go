package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// layoutGuardSource blocks one shell command, and protects go.sum at the project root with two rule types.
const layoutGuardSource = `load("_rules.star", "GUARDS")
vis.register_extension(vis.Extension("rules", "A test.", op_hooks = GUARDS))
`

const layoutRulesSource = `GENERATED = vis.root + "/generated.txt"

def check_shell(call):
    for c in shlex.commands(call.args["command"], call.args["cwd"]):
        if c.name == "forbidden" or any([path.match("/go.sum", p) for p in c.writes]):
            return vis.block("The rule says no.")

def check_patch(call):
    if any([p == GENERATED or path.match("/go.sum", p) for p in call.args["paths"]]):
        return vis.block("The rule says no.")

GUARDS = [vis.Guard(["shell"], check_shell), vis.Guard(["patch"], check_patch)]
`

func (s *agentClient) runGit(dir string, args ...string) {
	s.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		s.Skip(err)
	}
	runProgram(s, dir, []string{"HOME=" + s.home, "GIT_CONFIG_NOSYSTEM=1"},
		append([]string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
}

func (s *agentClient) requireNoError(errs ...error) {
	s.Helper()
	if err := cmp.Or(errs...); err != nil {
		s.Fatal(err)
	}
}

func (s *agentClient) createSymlink(target, path string) {
	s.Helper()
	if err := os.Symlink(target, path); err != nil {
		s.Skip("no symbolic links:", err)
	}
}

// createGuardedRepository initializes a git repository in the project and adds the extension package "rules".
func (s *agentClient) createGuardedRepository(isCommitted bool) {
	s.Helper()
	s.writeFile("web/.vis/extensions/.keep", "")
	s.writeFile("docs/.keep", "")
	s.runGit(s.root, "init", "-q")
	writeGuard := func() {
		s.writeFile(".vis/extensions/rules/extension.star", layoutGuardSource)
		s.writeFile(".vis/extensions/rules/_rules.star", layoutRulesSource)
	}
	if isCommitted {
		writeGuard()
	}
	s.runGit(s.root, "add", ".")
	s.runGit(s.root, "commit", "-qm", "start")
	writeGuard()
}

// sendFrom sends a tool event from an agent whose project directory is projectDir and whose working directory is cwd.
func (s *agentClient) sendFrom(projectDir, cwd string, tool object) hookReply {
	s.Helper()
	relocatedClient := *s
	relocatedClient.root, relocatedClient.cwd = projectDir, cwd
	if input := tool["tool_input"].(object); tool["tool_name"] == "Shell" {
		input["cwd"] = cwd
	}
	return relocatedClient.sendBeforeTool(tool)
}

func TestWorktreeVerdictsMatchMainCheckout(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.copyExample("safe_shell")
		s.createGuardedRepository(true)
		for _, worktree := range []string{filepath.Join(s.root, ".claude", "worktrees", "nested"), filepath.Join(filepath.Dir(s.root), "beside")} {
			s.runGit(s.root, "worktree", "add", "-q", worktree)
			for _, projectDir := range []string{s.root, worktree} {
				s.expectDecision(s.sendFrom(projectDir, worktree, s.newEditTool(filepath.Join(worktree, "go.sum"), "x")), "deny", "The rule says no")
				s.expectDecision(s.sendFrom(projectDir, worktree, s.newShellTool("rm -rf .")), "deny")
				s.expectEmptyReply(s.sendFrom(projectDir, worktree, s.newEditTool(filepath.Join(worktree, "docs", "go.sum"), "x")))
				s.expectEmptyReply(s.sendFrom(projectDir, worktree, s.newShellTool("rm -rf node_modules")))
			}
		}
	})
}

func TestEnclosingProjectGuardsTheWorktreesOfARepository(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.copyExample("safe_shell")
	s.writeProjectExtension("outer", "def check(call):\n    if path.match('/app/go.sum', call.args['paths'][0]):\n        return vis.block('No.')", "op_hooks = [vis.Guard(['patch'], check)]")
	s.requireNoError(s.newCommand("trust").Run())
	checkout := filepath.Join(s.root, "app")
	s.writeFile("app/go.sum", "")
	s.runGit(checkout, "init", "-q")
	s.runGit(checkout, "commit", "-qm", "start", "--allow-empty")
	workTrees := []string{checkout, filepath.Join(checkout, "nested"), filepath.Join(filepath.Dir(s.root), "outside")}
	for _, workTree := range workTrees {
		if workTree != checkout {
			s.runGit(checkout, "worktree", "add", "-q", workTree)
		}
		for _, projectDir := range []string{checkout, workTree} {
			s.expectDecision(s.sendFrom(projectDir, workTree, s.newEditTool(filepath.Join(workTree, "go.sum"), "x")), "deny")
			s.expectDecision(s.sendFrom(projectDir, workTree, s.newShellTool("rm -rf .")), "deny")
			s.expectDecision(s.sendFrom(projectDir, workTree, s.newShellTool("rm -rf .git")), "deny")
			s.expectEmptyReply(s.sendFrom(projectDir, workTree, s.newShellTool("rm -rf node_modules")))
		}
	}
}

func TestWorktreeOfASubmoduleInheritsItsGuards(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.createGuardedRepository(false)
	parentDirectory := filepath.Dir(s.root)
	s.runGit(parentDirectory, "init", "-q")
	s.runGit(parentDirectory, "submodule", "add", "-q", "./project")
	s.runGit(parentDirectory, "submodule", "--quiet", "absorbgitdirs")
	worktree := filepath.Join(t.TempDir(), "worktree")
	s.runGit(s.root, "worktree", "add", "-q", worktree)
	s.expectDecision(s.sendFrom(worktree, worktree, s.newShellTool("forbidden")), "deny")
}

func TestOperationInTwoWorktreesIsCheckedInEach(t *testing.T) {
	t.Parallel()
	s := newClient(t, "codex")
	s.createGuardedRepository(true)
	s.runGit(s.root, "worktree", "add", "-q", "../beside")
	for file, decision := range map[string]string{"generated.txt": "deny", "other.txt": ""} {
		patch := "*** Begin Patch\n*** Add File: main.go\n+x\n*** Add File: ../beside/" + file + "\n+x\n*** End Patch\n"
		s.expectDecision(s.sendBeforeTool(object{"tool_name": "apply_patch", "tool_input": object{"command": patch}}), decision)
	}
}

func TestNestedWorktreeOfARenamedRepositoryIsGuarded(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	s.createGuardedRepository(true)
	s.runGit(s.root, "worktree", "add", "-q", "nested")
	renamed := s.root + "-renamed"
	s.requireNoError(os.Rename(s.root, renamed))
	s.expectDecision(s.sendFrom(renamed, renamed, s.newEditTool(filepath.Join(renamed, "nested", "go.sum"), "x")), "deny")
}

func TestLoadErrorBlocksToolsExceptExtensionEdits(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeFile(".vis/extensions/tools.star", "def (")
		s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "").userText, "tools failed to load")

		s.writeFile(".vis/extensions/rules/_rules.star", layoutRulesSource)
		s.writeFile(".vis/extensions/rules/extension.star", layoutGuardSource+"def (\n")
		blockedReply := s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), selectForAgent(s, "ask", "deny", "ask", "deny"))
		s.expectContains("the reply", blockedReply.rawOutput, "may hold a guard", "extension.star:3", "never closed")
		s.expectDecision(s.sendBeforeTool(s.newEditTool(filepath.Join(s.root, "main.go"), "x")), selectForAgent(s, "ask", "deny", "ask", "deny"))
		s.expectDecision(s.sendBeforeTool(s.newEditTool(filepath.Join(s.root, ".vis/extensions/rules/extension.star"), layoutGuardSource)), "")
		for _, line := range []string{"cat .vis/extensions/rules/extension.star", "sed -n '1,200p' .vis/extensions/rules/_rules.star", "ls -la .vis/extensions"} {
			s.expectDecision(s.sendBeforeTool(s.newShellTool(line)), "")
		}
		for _, line := range []string{"cat .vis/extensions/tools.star .env", "cat .vis/extensions/tools.star > x", "sed -n 1p -i .vis/extensions/tools.star", "ls -la"} {
			s.expectDecision(s.sendBeforeTool(s.newShellTool(line)), blockedReply.decision)
		}
		s.expectDecision(s.sendPrompt("Fix it."), "")
		s.expectDecision(s.sendStop(0), "")

		s.flags = nil
		s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "").userText, "untrusted")
	})
}

// TestGuardsApplyInRandomLayouts generates random projects, corrupts their guards and sends guarded
// operations. Each operation must be blocked or, if the project is untrusted, produce a warning.
func TestGuardsApplyInRandomLayouts(t *testing.T) {
	t.Parallel()
	caseCount := 48
	if os.Getenv("STARHOST_FULL") != "" {
		caseCount = 1000
	}
	for seed := range caseCount {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			l := &layout{random: random}
			l.agentClient = newClient(t, l.chooseOption("agent", "claude", "codex", "gemini", "cursor"))
			l.buildProject()
			for range 4 {
				l.checkGuardedOperation()
			}
		})
	}
}

// A layout is a randomly generated directory structure of a guarded repository.
type layout struct {
	*agentClient
	random    *rand.Rand
	choices   []string // the selected options, included in failure messages
	workTrees []string
	isTrusted bool
}

func (l *layout) chooseOption(name string, options ...string) string {
	option := options[l.random.IntN(len(options))]
	l.choices = append(l.choices, name+"="+option)
	return option
}

func (l *layout) buildProject() {
	parentDirectory := filepath.Dir(l.root)
	l.createGuardedRepository(l.chooseOption("guard", "committed", "untracked") == "committed")
	switch l.chooseOption("subproject", "empty", "same name", "broken", "repository") {
	case "same name":
		l.writeFile("web/.vis/extensions/rules.star", `vis.register_extension(vis.Extension("rules", "A test."))`)
	case "broken":
		l.writeFile("web/.vis/extensions/tools.star", "def (")
	case "repository":
		l.runGit(filepath.Join(l.root, "web"), "init", "-q")
	}
	l.requireNoError(os.MkdirAll(filepath.Join(parentDirectory, l.chooseOption("enclosing", ".vis/extensions", "elsewhere")), 0o777), os.MkdirAll(filepath.Join(parentDirectory, "elsewhere"), 0o777))

	if l.isTrusted = l.chooseOption("trust", "stored", "stored", "none") == "stored"; l.isTrusted {
		l.requireNoError(l.newCommand("trust").Run())
	}
	if l.chooseOption("flag", "none", "--trust") == "none" {
		l.flags = nil
	}
	if l.chooseOption("history", "new", "used") == "used" {
		l.sendStart()
	}
	if l.chooseOption("path", "original", "renamed") == "renamed" {
		l.requireNoError(os.Rename(l.root, l.root+"-renamed"))
		l.root += "-renamed"
	}
	l.workTrees = []string{l.root}
	if worktree := l.chooseOption("worktree", "none", ".claude/worktrees/nested", "../beside"); worktree != "none" {
		l.runGit(l.root, "worktree", "add", "-q", worktree)
		l.workTrees = append(l.workTrees, filepath.Join(l.root, worktree))
	}
	l.moveWithoutGit()
	l.corruptGuard(parentDirectory)
}

// moveWithoutGit randomly renames the worktree with os.Rename, which makes git's worktree metadata stale.
func (l *layout) moveWithoutGit() {
	if len(l.workTrees) > 1 && l.chooseOption("worktree path", "original", "moved") == "moved" {
		l.requireNoError(os.Rename(l.workTrees[1], l.workTrees[1]+"-moved"))
		l.workTrees[1], l.isTrusted = l.workTrees[1]+"-moved", false
	}
}

func (l *layout) corruptGuard(parentDirectory string) {
	dir := filepath.Join(l.root, ".vis", "extensions")
	pkg := filepath.Join(dir, "rules")
	replaceWithLink := func(path, target string) {
		l.requireNoError(os.Rename(path, filepath.Join(parentDirectory, "moved")))
		l.createSymlink(filepath.Join(parentDirectory, target), path)
	}
	switch l.chooseOption("breakage", "none", "none", "entry", "helper", "missing helper", "too large", "unregistered", "link", "dangling package",
		"dangling directory", "dangling .vis", "submodule", "wrong op") {
	case "entry":
		l.writeFile(".vis/extensions/rules/extension.star", layoutGuardSource+"def (")
	case "helper":
		l.writeFile(".vis/extensions/rules/_rules.star", layoutRulesSource+"fail()")
	case "missing helper":
		l.requireNoError(os.Remove(filepath.Join(pkg, "_rules.star")))
	case "too large":
		l.requireNoError(os.Truncate(filepath.Join(pkg, "extension.star"), 2<<20))
	case "unregistered":
		l.writeFile(".vis/extensions/rules/extension.star", strings.Replace(layoutGuardSource, "vis.register_extension", "", 1))
	case "link":
		replaceWithLink(pkg, "moved")
	case "dangling package":
		replaceWithLink(pkg, "absent")
	case "dangling directory":
		replaceWithLink(dir, "absent")
	case "dangling .vis":
		replaceWithLink(filepath.Dir(dir), "absent")
	case "submodule":
		l.requireNoError(os.RemoveAll(pkg), os.Mkdir(pkg, 0o777))
		l.writeFile(".gitmodules", "[submodule \"rules\"]\r\n\tpath = .vis/extensions/rules\r\n")
	case "wrong op":
		l.writeFile(".vis/extensions/rules/_rules.star", strings.NewReplacer(`["shell"]`, `["Bash"]`, `["patch"]`, `["pach"]`).Replace(layoutRulesSource))
	}
}

func (l *layout) checkGuardedOperation() {
	projectDir := filepath.Join(l.chooseOption("opened", l.workTrees...), l.chooseOption("subdirectory", ".", "web", "docs"))
	if l.chooseOption("through", "path", "link") == "link" {
		link := filepath.Join(l.TempDir(), "link")
		l.createSymlink(projectDir, link)
		projectDir = link
	}
	workTree := l.chooseOption("target", l.workTrees...)
	cwd := l.chooseOption("cwd", projectDir, workTree, filepath.Join(filepath.Dir(l.root), "elsewhere"))
	var tool object
	switch operation := l.chooseOption("operation", "forbidden", "redirect", "go.sum", "generated.txt"); operation {
	case "forbidden":
		tool = l.newShellTool("forbidden")
	case "redirect":
		tool = l.newShellTool("echo x > '" + filepath.ToSlash(filepath.Join(workTree, "go.sum")) + "'")
	default:
		tool = l.newEditTool(filepath.Join(workTree, operation), "x")
	}
	if reply := l.sendFrom(projectDir, cwd, tool); reply.decision == "" && (l.isTrusted || !strings.Contains(reply.userText, "untrusted")) {
		l.Errorf("the operation passed with the reply %q; the choices were %q", reply.rawOutput, l.choices)
	}
}
