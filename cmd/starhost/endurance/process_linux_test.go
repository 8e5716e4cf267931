package endurance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// grandchildSource is an extension in which every handler type starts a grandchild process
// that ignores signals, writes its process ID to the pipe PIDS, and blocks.
const grandchildSource = `
def linger():
    "Wait."
    vis.shell(["sh", "-c", "trap '' TERM INT HUP; sh -c 'echo $$ >\"PIDS\"; exec sleep 600' & wait"])
    return "done"

vis.register_extension(vis.Extension("a", "For a test.", symbols = [vis.Symbol(linger)],
    op_hooks = [vis.Guard(["shell"], lambda call: linger())], ctx = lambda env: {"a": linger()} if env.channel == "cli" and vis.fs.exists("ctx") else {},
    slash_commands = [vis.SlashCommand("linger", lambda ctx: linger(), "Wait.")],
    resources = [vis.Resource("a://linger", linger)], prompts = [vis.Prompt(lambda topic = "": linger(), name = "wait", description = "Wait.", completions = {"topic": lambda partial: linger()})]))
`

const mcpCall = `{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}}
{"jsonrpc": "2.0", "method": "notifications/initialized"}
{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "linger"}}
`

// expectTermination sends signal to a command or closes its stdin, and checks that the command and its grandchild exit.
func expectTermination(t *testing.T, line string, signal os.Signal) {
	t.Parallel()
	s := newFixture(t)
	s.writeFile("a.txtar", "call linger\n")
	s.writeFile("a.star", strings.Replace(grandchildSource, "PIDS", filepath.Join(s.root, "pids"), 1))
	if line == "context" {
		s.requireNoError(os.WriteFile(filepath.Join(s.root, "ctx"), nil, 0o666))
	}
	s.requireNoError(syscall.Mkfifo(filepath.Join(s.root, "pids"), 0o600))
	pids, err := os.OpenFile(filepath.Join(s.root, "pids"), os.O_RDWR, 0)
	s.requireNoError(err)
	defer pids.Close()

	cmd, output := s.newCommand("--trust "+line), new(strings.Builder)
	cmd.Stdout, cmd.Stderr = output, output
	stdin, err := cmd.StdinPipe()
	s.requireNoError(err, cmd.Start(), pids.SetDeadline(time.Now().Add(time.Minute)))
	switch line {
	case "serve":
		_, err = io.WriteString(stdin, mcpCall)
	case "hook claude":
		_, err = io.WriteString(stdin, s.encodeEvent("PreToolUse", "s", "ls"))
		stdin.Close()
	}
	s.requireNoError(err)
	var grandchild string
	if _, err := fmt.Fscan(pids, &grandchild); err != nil {
		_ = cmd.Process.Kill()
		t.Fatalf("no grandchild started (%v): %s", cmd.Wait(), output)
	}
	if signal == nil {
		s.requireNoError(stdin.Close())
	} else {
		s.requireNoError(cmd.Process.Signal(signal))
	}
	if _ = cmd.Wait(); !cmd.ProcessState.Exited() {
		t.Errorf("got %v, expected an exit: %s", cmd.ProcessState, output)
	}
	// Poll the grandchild, because SIGKILL takes effect only when the process is next scheduled.
	for deadline := time.Now().Add(20 * time.Second); ; sleepMidWrite() {
		if stat, err := os.ReadFile("/proc/" + grandchild + "/stat"); err != nil || strings.Contains(string(stat), ") Z") {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the grandchild is still there: %s\n%s", stat, output)
		}
	}
}

func TestSignalStopsRunningCommands(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"call linger", "emit shell command=ls", "run linger", "context", "resource a://linger", "prompt wait",
		"complete wait topic x", "eval linger()", "test", "dev --test", "serve", "hook claude",
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			t.Run(fmt.Sprint(line, ", ", signal), func(t *testing.T) { expectTermination(t, line, signal) })
		}
	}
}

func TestClosedInputStopsServer(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"dev --test", "serve"} {
		t.Run(line, func(t *testing.T) { expectTermination(t, line, nil) })
	}
}

// Each command receives SIGTERM while it is blocked on reading stdin or on loading an extension.
func TestSignalStopsBlockedCommands(t *testing.T) {
	for _, line := range []string{"list", "doc a", "apropos a", "check", "doctor", "state list a", "serve --http 127.0.0.1:0", "eval -", "call a --args -", "hook claude"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t)
			loading := !strings.HasSuffix(line, " -") && line != "hook claude"
			if loading {
				s.writeFile("a.star", "print('loading')\nwhile True: pass")
			}
			cmd := s.newCommand(line + " --trust")
			stdin, err := cmd.StdinPipe()
			s.requireNoError(err)
			lines, lastLine := s.startCommand(cmd), ""
			if loading {
				s.readAfterMarker(lines, "loading")
			} else {
				_, err := stdin.Write([]byte(strings.Repeat(" ", 1<<17))) // exceeds the pipe buffer, so Write returns only after the command reads
				s.requireNoError(err)
			}
			s.requireNoError(cmd.Process.Signal(syscall.SIGTERM))
			for lines.Scan() {
				lastLine = lines.Text()
			}
			// A process that has not started a child may still have the default SIGTERM disposition.
			if _ = cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM && !strings.Contains(lastLine, "cancel") {
				t.Errorf("got %v and %q, expected a cancel", cmd.ProcessState, lastLine)
			}
		})
	}
}

const secretEchoSource = `
def said():
    return "it is " + vis.env.get("TOKEN")

def tell(*_):
    print(said(), [said()])
    vis.log("error", said(), **{said(): said(), "nested": {said(): [said()]}, "json": json.encode(said())})
    vis.notify(said())
    vis.feedback(said())
    vis.publish_activity(vis.ActivityPresentation(said(), said()))

def leak(how = "", given = ""):
    "Put the secret everywhere."
    tell()
    if how == "fail":
        vis.fail(said(), code = vis.env.get("TOKEN"), hint = said(), data = [said()])
    if how == "crash":
        int(said())
    if how == "shell":
        vis.shell('echo "$TOKEN" >&2; exit 1', check = True)
    return {said(): said()}

hooks = [
    vis.Guard(["shell"], lambda call: vis.block(said(), hint = said())), vis.Guard(["fetch"], lambda call: fail(said())),
    vis.OpHook(["*"], tell), vis.OpHook(["*"], lambda call: tell() or fail(said()), phase = "after"),
]
`

func TestNoSecretIsWritten(t *testing.T) {
	t.Parallel()
	const secret, secretSubstring = `hunter2"é\hunter2`, "hunter2"
	s := newFixture(t)
	s.env = []string{"TOKEN=" + secret}
	s.writeExtension("a", secretEchoSource, "leak", `secrets = ["TOKEN"], op_hooks = hooks, ctx = lambda env: tell() or {"a": said()}, prompt = lambda env: said()`)
	s.expectCommand("trust", 0)
	s.expectCommand("call leak given="+secret, 0, "TOKEN")
	for _, method := range []string{"fail", "crash", "shell"} {
		s.expectCommand("call leak --json how="+method, 1, "TOKEN")
	}
	s.expectCommand("call "+secret, 2)
	s.expectCommand("emit shell command="+secret, 3, "TOKEN")
	s.expectCommand("emit fetch url="+secret, 3, "TOKEN")
	s.expectCommand("context", 0, "TOKEN")
	s.expectCommand("eval leak()", 0, "TOKEN")
	s.expectCommandWithInput(strings.Replace(mcpCall, "linger", "leak", 1), "serve", 0, "TOKEN")
	for _, name := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"} {
		s.expectCommandWithInput(s.encodeEvent(name, secret, "echo '"+secret+"'"), "hook claude", 0, "TOKEN")
	}
	repl := s.newCommand("dev")
	repl.Env = append(repl.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(repl, &pty.Winsize{Rows: 24, Cols: 80})
	s.requireNoError(err)
	defer terminal.Close()
	terminalOutput := bufio.NewReader(terminal)
	_, err = terminalOutput.ReadString('>')
	s.requireNoError(err)
	_, err = io.WriteString(terminal, "len(r'"+secret+"')\r\x04")
	_, _ = io.Copy(io.Discard, terminalOutput) // reading a closed terminal returns an error
	s.requireNoError(err, repl.Wait())

	// uninstall must restore the empty object, so install records a backup note for this file.
	config := filepath.Join(s.root, ".mcp.json")
	s.requireNoError(os.WriteFile(config, fmt.Appendf(nil, `{"mcpServers": {}, "env": {"TOKEN": %q}}`, secret), 0o600))
	s.expectCommand("install claude", 0)

	for _, pattern := range []string{"projects/*/log", "projects/*/conversations/[^.]*", "bundles/*/a.file", "backups/*", "projects/*/history"} {
		s.findDataFile(pattern)
	}
	for name, content := range s.readDataFiles() {
		if index := strings.Index(name+content, secretSubstring); index >= 0 {
			t.Errorf("%s has the secret: %.300q", name, (name + content)[max(index-150, 0):])
		}
	}
}

func TestDataDirectorySizeIsBounded(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	s.writeExtension("a", `
def chatter(call):
    for _ in range(20): print("x" * 100000)
    vis.feedback("y" * 1000000)`, "", `op_hooks = [vis.OpHook(["stop"], chatter)]`)
	for i := range selectByTestMode(6, 300) {
		s.expectCommandWithInput(s.encodeEvent("Stop", fmt.Sprint(i), ""), "hook claude --trust", 0)
	}
	logs, records := 0, 0
	for name, content := range s.readDataFiles() {
		if strings.HasPrefix(filepath.Base(name), "log") {
			logs += len(content)
		} else if strings.Contains(name, "conversations") && len(content) > 0 {
			if records++; len(content) > 64<<10 {
				t.Errorf("%s has %d bytes", name, len(content))
			}
		}
	}
	if logs < 2<<20 || logs > 2*(2<<20+65<<10) || records != selectByTestMode(6, 256) {
		t.Errorf("got %d bytes of log and %d records", logs, records)
	}
}
