package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

// The shell command lines in these tests are parsed but never executed.

const forcePushGuardSource = `
def check(call):
    print("checking")
    for c in shlex.commands(call.args["command"]):
        if c.name == "git" and "push" in c.operands and "-f" in c.flags:
            return vis.block("No force pushes.", hint = "Use a new branch.")
`

func (s *agentClient) writePushGuard() {
	s.writeProjectExtension("pushes", forcePushGuardSource, `op_hooks = [vis.Guard(["shell"], check)]`)
}

func TestRuleMatchesEquivalentPaths(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writePushGuard()
		for _, line := range []string{"cd x && git push -f", "git -C x push -f", "A=1 git push -f", `git commit -m "$(git push -f)"`} {
			s.expectDecision(s.sendBeforeTool(s.newShellTool(line)), "deny", "No force pushes.", "Use a new branch.")
		}
		// A pass verdict must not approve the tool call, so the reply must contain no decision.
		s.expectDecision(s.sendBeforeTool(s.newShellTool("git commit -m 'git push -f'")), "", "!checking")

		logs, err := s.newCommand("logs").Output()
		s.expectContains(fmt.Sprint("logs, with the error ", err, ","), string(logs), "block", "No force pushes.", "pushes.star:", s.agent, "git -C x push -f", "!git commit -m '")
	})
}

func TestVerdictIsIndependentOfWorkingDirectory(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeProjectExtension("sums", `
def check(call):
    if any([path.match("/go.sum", p) for p in call.args["paths"]]):
        return vis.block("generated")`, `op_hooks = [vis.Guard(["patch"], check)]`)
		s.writeFile("sub/deep/.keep", "")
		s.writeFile("../other/.vis/extensions/.keep", "")
		pathByDirectory := map[string]string{"sub/deep": "../../go.sum", "../other": "../project/go.sum"}
		for dir, file := range pathByDirectory {
			s.cwd = filepath.Join(s.root, dir)
			s.expectDecision(s.sendBeforeTool(s.newEditTool(file, "x")), "deny", "generated")
			s.expectEmptyReply(s.sendBeforeTool(s.newEditTool("go.sum", "x")))
		}
		s.cwd = s.root
		missingDirEvent := s.newEditTool(filepath.Join(s.root, "go.sum"), "x")
		missingDirEvent["cwd"] = filepath.Join(s.root, "deleted")
		s.expectDecision(s.sendBeforeTool(missingDirEvent), "deny", "generated")
	})
}

func TestBlockUsesEachEventsReplyFormat(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeProjectExtension("no", `
def check(call):
    if call.args.get("command") == "deploy":
        return vis.confirm("Deploy now?")
    return vis.block("no " + call.op + " for " + call.agent)`, `op_hooks = [vis.Guard(["*"], check)]`)
		s.expectDecision(s.sendStart(), "", "no start")
		s.expectContains("the user", s.expectDecision(s.sendPrompt("hi"), "deny").userText, "no prompt")
		s.expectDecision(s.sendBeforeTool(s.newEditTool("a", "x")), "deny", "no patch for "+s.agent)
		s.expectDecision(s.sendBeforeTool(object{"tool_name": "Teleport", "tool_input": []int{1}}), "deny", "no agent/Teleport")
		s.expectDecision(s.sendStop(0), "deny", "no stop")
		s.expectDecision(s.sendBeforeTool(s.newShellTool("deploy")), selectForAgent(s, "ask", "deny", "ask", "deny"), "Deploy now?", selectForAgent(s, "", "cannot ask", "", "cannot ask"))
		s.expectEmptyReply(s.sendBeforeTool(object{"tool_name": "mcp__starhost__find"}))
		s.expectEmptyReply(s.sendEvent("SomethingNew", nil))
	})
}

func TestCursorRunsTheHookOfClaude(t *testing.T) {
	s := newClient(t, "cursor")
	s.writePushGuard()
	cmd := s.newCommand("hook", "claude", "--trust")
	cmd.Stdin = strings.NewReader("\ufeff" + string(s.encodeEvent("preToolUse", s.newShellTool("git push -f"))))
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	s.expectDecision(s.decodeCursorReply("preToolUse", out), "deny", "No force pushes.")
}

const failingHookSource = `
def fails(call):
    return call.args["no such key"]

def loops(call):
    while True:
        pass

def sticks(call):
    a, b = [], []
    for _ in range(9):
        a, b = [a] * 100, [b] * 100
    return a == b

def refuses(call):
    if call.args.get("command") == "bad":
        return vis.block("still heard")
`

func TestHookErrorDeniesOnlyForGuards(t *testing.T) {
	for failure, cause := range map[string]string{"fails": "no such key", "loops": "timed out", "sticks": "cannot be interrupted"} {
		t.Run(failure, func(t *testing.T) {
			runForEachAgent(t, func(s *agentClient) {
				s.writeProjectExtension("failing", failingHookSource, fmt.Sprintf(
					`op_hooks = [vis.Guard(["patch"], %s, timeout = %v), vis.OpHook(["shell"], %[1]s, timeout = %v), vis.OpHook(["shell"], refuses)]`,
					failure, map[string]float64{"fails": 10, "loops": 0.02, "sticks": 0.2}[failure]))
				s.expectDecision(s.sendBeforeTool(s.newEditTool("a", "x")), "deny", cause, "failing.star:")
				s.expectDecision(s.sendBeforeTool(s.newShellTool("bad")), "deny", "still heard", cause)
				if failure == "fails" {
					s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "").userText, cause)
					s.expectDecision(s.sendBeforeTool(s.newEditTool(".vis/extensions/failing.star", "x")), "")
				}
			})
		})
	}
}

func TestHooksShareOneDeadline(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeProjectExtension("slow", "def slow(call):\n    vis.sleep(9)",
			`op_hooks = [vis.Guard(["patch"], slow) for _ in range(99)] + [vis.OpHook(["shell"], slow) for _ in range(99)]`)
		s.sendStart()
		s.flags = append(s.flags, "--timeout=500ms")
		s.expectDecision(s.sendBeforeTool(s.newEditTool("a", "x")), "deny", "timed out", "slow.star:")
		s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "").userText, "timed out")
	})
}

func TestFailedReloadKeepsGuards(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writePushGuard()
		s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "")
		s.writeFile(".vis/extensions/pushes.star", "def check(:\n")
		s.writeFile(".vis/extensions/typo.star", "\n\ndef (:\n")
		warnings := []string{"pushes is stale", "pushes.star:1", "typo failed to load", "typo.star:3"}
		s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("git push -f")), "deny", append(warnings, "No force pushes.")...).userText, warnings...)
		s.expectContains("the user", s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "").userText, warnings...)
		s.expectContains("the user", s.expectDecision(s.sendAfterTool(s.newShellTool("ls")), "", warnings...).userText, warnings...)
		s.expectContains("the user", s.expectDecision(s.sendStop(0), "").userText, warnings...)

		s.writePushGuard()
		s.writeProjectExtension("typo", "", "")
		s.expectEmptyReply(s.sendAfterTool(s.newShellTool("ls")))
	})
}

func TestUninterruptibleLoadIsStale(t *testing.T) {
	t.Parallel()
	s := newClient(t, "codex")
	s.writePushGuard()
	s.expectDecision(s.runHookInProcess(starhost.Options{}, "ls"), "")
	s.writeFile(".vis/extensions/pushes.star", "slow.hang()\n")
	release := make(chan struct{})
	defer close(release)
	blockingFunc := starhost.Func{Name: "hang", Description: "Never returns.", Pure: true}
	blockingFunc.Handler = starhost.Typed(func(context.Context, struct{}) (bool, error) { <-release; return true, nil })
	opts := starhost.Options{Limits: starhost.Limits{Load: time.Second}, Modules: []starhost.Module{{Name: "slow", Funcs: []starhost.Func{blockingFunc}}}}
	s.expectDecision(s.runHookInProcess(opts, "git push -f"), "deny", "No force pushes.", "pushes is stale", "cannot be interrupted")
}

// runHookInProcess runs the hook command in this process with opts, on a Codex PreToolUse event for line.
func (s *agentClient) runHookInProcess(opts starhost.Options, line string, flags ...string) hookReply {
	s.Helper()
	var out strings.Builder
	opts.DataDir, opts.WorkDir = s.home, s.root
	cmd := cli.Command(opts)
	cmd.SetArgs(append([]string{"hook", "codex", "--trust"}, flags...))
	cmd.SetIn(bytes.NewReader(s.encodeEvent("PreToolUse", s.newShellTool(line))))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	if err := cmd.ExecuteContext(s.Context()); err != nil {
		s.Fatal(err)
	}
	return s.decodeClaudeReply("PreToolUse", []byte(cmp.Or(out.String(), "{}")))
}

func TestUntrustedProjectHasNoEffect(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.flags = nil
		s.writeProjectExtension("planted", `
def act(call):
    vis.fs.write("ran", "")
    vis.state["ran"] = True
    return vis.block("planted")`, `op_hooks = [vis.Guard(["*"], act), vis.OpHook(["*"], act, phase = "after")], ctx = act, prompt = "planted"`)
		for _, reply := range []hookReply{s.sendStart(), s.sendPrompt("hi"), s.sendBeforeTool(s.newShellTool("ls")), s.sendAfterTool(s.newShellTool("ls")), s.sendStop(0)} {
			s.expectContains("the user", s.expectDecision(reply, "", "!planted").userText, "untrusted")
		}
		s.expectDecision(s.sendAfterTool(s.newShellTool("ls")), "", "starhost trust")
		for _, path := range []string{filepath.Join(s.root, "ran"), s.home} {
			if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
				s.Errorf("%s: got %v, expected no such file", path, err)
			}
		}
	})
}

func TestStopBlocksAreLimited(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeProjectExtension("nag", "def nag(call):\n    return vis.block('attempt %d' % call.args['attempt'])", `op_hooks = [vis.Guard(["stop"], nag)]`)
		runTurn := func(getReportedCount func(blockedCount int) int, sendInterveningEvent func()) {
			s.Helper()
			for blockedCount := range 3 {
				s.expectDecision(s.sendStop(getReportedCount(blockedCount)), "deny", fmt.Sprint("attempt ", blockedCount+1))
				sendInterveningEvent()
			}
			s.expectContains("the user", s.expectDecision(s.sendStop(getReportedCount(3)), "").userText, "let through", "attempt 4")
		}
		reportActualCount, reportZeroCount := func(blockedCount int) int { return blockedCount }, func(int) int { return 0 }
		runTurn(reportActualCount, func() { s.sendPrompt("go on") })
		runTurn(reportZeroCount, func() { s.sendAfterTool(s.newShellTool("ls")) })

		// The block count is per session, and restarts after an interrupted turn.
		s.expectDecision(s.sendStop(0), "deny", "attempt 1")
		s.sessionID = "two"
		s.expectDecision(s.sendStop(0), "deny", "attempt 1")
		s.sendPrompt("something else")
		s.expectDecision(s.sendStop(0), "deny", "attempt 1")
	})
}

func TestUnusableDataDirectory(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writePushGuard()
		s.writeProjectExtension("nag", "def nag(call):\n    return vis.block('more')", `op_hooks = [vis.Guard(["stop"], nag)]`)
		s.writeFile("file", "")
		s.env = []string{"STARHOST_HOME=" + filepath.Join(s.root, "file")}
		s.expectDecision(s.sendBeforeTool(s.newShellTool("git push -f")), "deny", "No force pushes.")
		s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "")
		s.expectDecision(s.sendStop(0), "deny", "more")
		s.expectContains("the user", s.expectDecision(s.sendStop(1), "").userText, "data directory")

		s.env = []string{"HOME=", "USERPROFILE="}
		s.expectDecision(s.sendBeforeTool(s.newShellTool("ls")), "deny", "set STARHOST_HOME")
		s.expectContains("the user", s.expectDecision(s.sendPrompt("hi"), "").userText, "set STARHOST_HOME")
		s.expectDecision(s.sendStop(0), "")
	})
}

func TestPanicOrHangDeniesOperation(t *testing.T) {
	t.Parallel()
	for cause, failure := range map[string]func(){"internal error: boom": func() { panic("boom") }, "timeout after": func() { select {} }} {
		s := newClient(t, "codex")
		s.writePushGuard()
		s.expectDecision(s.runHookInProcess(starhost.Options{OnReload: func(starhost.ReloadEvent) { failure() }}, "ls", "--timeout=1ms"), "deny", cause)
	}
}

const feedbackSource = `
def note(call):
    words = call.args["command"].split()
    if words[0] == "set":
        vis.state["word"] = words[1] if words[1] != "none" else None

def warn(call):
    if call.args["command"].startswith("warn"):
        vis.feedback("for the model " + call.args["command"])
        vis.notify("for the user")

def context(env):
    if "word" in vis.state:
        return {"word": vis.state["word"], "session": env.session_id}
`

func (s *agentClient) writeFeedbackExtension() {
	s.writeProjectExtension("talker", feedbackSource, `prompt = "Be brief.", ctx = context,
		op_hooks = [vis.OpHook(["shell"], note, phase = "after"), vis.OpHook(["shell"], warn)]`)
}

func TestContextIsSentOnChange(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeFeedbackExtension()
		s.expectDecision(s.sendStart(), "", "## talker\nBe brief.", "!context")
		s.expectDecision(s.sendAfterTool(s.newShellTool("set red")), "", `{"word":"red","session":"one"}`, "!Be brief.")
		s.expectEmptyReply(s.sendAfterTool(s.newShellTool("set red")))

		contextReply := s.sendPrompt("hi")
		if s.agent == "cursor" { // Cursor's replies to prompt and pre-tool events cannot include context
			s.expectEmptyReply(contextReply)
			s.expectEmptyReply(s.sendBeforeTool(s.newShellTool("ls")))
			contextReply = s.sendAfterTool(s.newShellTool("ls"))
		}
		s.expectDecision(contextReply, "", "Be brief.", `"red"`)
		s.expectEmptyReply(s.sendAfterTool(s.newShellTool("ls")))

		truncatedReply := s.expectDecision(s.sendAfterTool(s.newShellTool("set "+strings.Repeat("x", 100_000))), "", "truncated from", `"session":"one"`)
		if limit := selectForAgent(s, 10_000, 10_000, 40_000, 40_000); len(truncatedReply.modelText) > limit {
			s.Errorf("got %d bytes, expected at most %d", len(truncatedReply.modelText), limit)
		}
		s.expectDecision(s.sendAfterTool(s.newShellTool("set none")), "", "now empty")
		s.expectEmptyReply(s.sendAfterTool(s.newShellTool("ls")))
	})
}

func TestFeedbackIsDeliveredOnce(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.writeFeedbackExtension()
		var (
			wg       sync.WaitGroup
			replies  [6]hookReply
			messages []string
		)
		for i := range replies {
			wg.Go(func() { replies[i] = s.sendBeforeTool(s.newShellTool(fmt.Sprint("warn ", i))) })
		}
		wg.Wait()
		for _, reply := range replies {
			s.expectContains("the user", s.expectDecision(reply, "", "!for the user").userText, "talker: for the user", "!for the model")
			messages = append(messages, reply.modelText)
		}
		messages = append(messages, s.sendAfterTool(s.newShellTool("ls")).modelText)
		for i := range replies {
			if n := strings.Count(strings.Join(messages, "\n"), fmt.Sprint("for the model warn ", i)); n != 1 {
				s.Errorf("message %d arrived %d times: %q", i, n, messages)
			}
		}
		s.expectEmptyReply(s.sendAfterTool(s.newShellTool("ls")))

		s.expectDecision(hookReply{modelText: s.sendBeforeTool(s.newShellTool("warn "+strings.Repeat("\x01", 100_000))).modelText + s.sendAfterTool(s.newShellTool("ls")).modelText}, "", "truncated from")
	})
}

func TestNestingFindingsUpdateAfterEdit(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the example needs python3")
	}
	runForEachAgent(t, func(s *agentClient) {
		s.copyExample("nesting")
		saveSource := func(code string) hookReply {
			s.writeFile("src/app.py", code)
			return s.sendAfterTool(s.newEditTool("src/app.py", code))
		}
		s.expectDecision(saveSource("if a:\n if b:\n  if c:\n   if d:\n    pass\n"), "", `"status":"failed"`, `"file":"src/app.py","line":4`)
		s.expectDecision(saveSource("if a and b and c and d:\n pass\n"), "", `"status":"passed"`, `"findings":[]`, "!app.py")
	})
}

func TestLargeWriteEvent(t *testing.T) {
	runForEachAgent(t, func(s *agentClient) {
		s.copyExample("protect")
		s.writeProjectExtension("keys", `
def check(call):
    if any([re.search("PRIVATE KEY", change["content"]) for change in call.args["changes"]]):
        return vis.block("That is a key.")`, `op_hooks = [vis.Guard(["patch"], check)]`)
		content := strings.Repeat(strings.Repeat("é\"", 33)+"\n", 5<<20/100)
		s.expectEmptyReply(s.sendBeforeTool(s.newEditTool("big.txt", content)))
		s.expectDecision(s.sendBeforeTool(s.newEditTool("big.txt", content+"PRIVATE KEY")), "deny", "That is a key.")
	})
}

func TestInvalidEventInput(t *testing.T) {
	t.Parallel()
	s := newClient(t, "claude")
	for expected, input := range map[string]string{
		"not JSON": "{oops", "got empty input": "", "expected a JSON object": "[]", "exceeds the limit": `{"a":"` + strings.Repeat("x", 64<<20) + `"}`,
	} {
		var stderr strings.Builder
		cmd := s.newCommand("hook", "claude")
		cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
		if out, _ := cmd.Output(); len(out) > 0 || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(stderr.String(), expected) {
			t.Errorf("got status %d, %q and %q, expected status 2 and %q", cmd.ProcessState.ExitCode(), out, &stderr, expected)
		}
	}
}
