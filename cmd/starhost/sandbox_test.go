package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A sandboxProject contains the extensions and the home directory for the test binary running as starhost.
type sandboxProject struct {
	*testing.T
	dir string
}

func newSandboxProject(t *testing.T) sandboxProject {
	t.Parallel()
	p := sandboxProject{t, t.TempDir()}
	p.writeExtension("one", `return "first"`)
	return p
}

// writeExtension writes the extension name, whose only tool, name.run, executes body.
func (p sandboxProject) writeExtension(name, body string) {
	source := "def run():\n    \"\"\"Run.\"\"\"\n    " + body + "\n" +
		`vis.register_extension(vis.Extension("` + name + `", "A test.", symbols = [vis.Symbol(struct(run = run), name = "` + name + `")]))`
	if err := os.WriteFile(filepath.Join(p.dir, name+".star"), []byte(source), 0o666); err != nil {
		p.Fatal(err)
	}
}

func (p sandboxProject) newCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), getTestBinary(p), append([]string{"--dir", "."}, args...)...)
	cmd.Args[0], cmd.Dir, cmd.Env = "starhost", p.dir, []string{"STARHOST_HOME=" + filepath.Join(p.dir, ".home"), "TERM=xterm", "NO_COLOR=1"}
	return cmd
}

func (p sandboxProject) connectClient(opts *mcp.ClientOptions, args ...string) (session *mcp.ClientSession, tools string) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, opts).Connect(p.Context(), &mcp.CommandTransport{Command: p.newCommand(args...)}, nil)
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { session.Close() })
	for tool, err := range session.Tools(p.Context(), nil) {
		if err != nil || len(tool.Description) > 2000 {
			p.Fatalf("got the tool %v and the error %v", tool, err)
		}
		tools += tool.Name + " "
	}
	return session, tools
}

// executeCode calls starlark_execution with args and returns the text blocks of the result, prefixed with "error" on failure.
func (p sandboxProject) executeCode(session *mcp.ClientSession, args map[string]any) string {
	res, err := session.CallTool(p.Context(), &mcp.CallToolParams{Name: "starlark_execution", Arguments: args})
	if err != nil {
		p.Fatal(err)
	}
	var parts []string
	if res.IsError {
		parts = []string{"error"}
	}
	for _, block := range res.Content {
		parts = append(parts, block.(*mcp.TextContent).Text)
	}
	return strings.Join(parts, "|")
}

func TestServeSandboxListsItsTool(t *testing.T) {
	p := newSandboxProject(t)
	for flag, expected := range map[string]string{
		"--sandbox=off": "one_run ", "--sandbox": "one_run starlark_execution ", "--sandbox=only": "starlark_execution ",
	} {
		if _, actual := p.connectClient(nil, "serve", flag); actual != expected {
			t.Errorf("%s: got %q, expected %q", flag, actual, expected)
		}
	}
	if out, err := p.newCommand("serve", "--sandbox=olny").CombinedOutput(); err == nil || !strings.Contains(string(out), `did you mean "only"`) {
		t.Errorf("got %q and the error %v", out, err)
	}
}

func TestServeSandboxContinuesAfterEvalError(t *testing.T) {
	p := newSandboxProject(t)
	p.writeExtension("two", `vis.feedback("mind this"); return vis.ask("Who?", [{"name": "name", "type": "plaintext"}]).values["name"]`)
	session, _ := p.connectClient(&mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "me"}}, nil
	}}, "serve", "--sandbox=only", "--timeout", "1s")
	for _, c := range [][2]string{
		{"print(1)\nwhile True: pass", "error|1|timeout: timed out after 1s"},
		// The compiler assumes that len returns an int, so it emits no size check for this allocation.
		{`(lambda len: len() * 1000000000)(lambda: [0])`, "error|limit: "},
		{"x = [one.run()]\nprint(x)\nx", "[\"first\"]\n[\"first\"]"},
		{"x", "error|failed: undefined: x"},
		{"x = 1", "The code ran"},
		{"print(1)\ntwo.run()", "1\nme|mind this"},
	} {
		if actual := p.executeCode(session, map[string]any{"code": c[0]}); !strings.HasPrefix(actual, c[1]) {
			t.Errorf("%s: got %q, expected %q", c[0], actual, c[1])
		}
	}
	for _, args := range []map[string]any{nil, {"code": 1}, {"code": "1", "more": 1}} {
		if actual := p.executeCode(session, args); !strings.HasPrefix(actual, "error|invalid_arguments") {
			t.Errorf("%v: got %q", args, actual)
		}
	}
}

func TestClientCallsNewToolWithoutRelisting(t *testing.T) {
	p := newSandboxProject(t)
	changed := make(chan struct{}, 100)
	session, _ := p.connectClient(&mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }}, "serve", "--sandbox")
	p.writeExtension("two", `return "second"`)
	<-changed
	if actual := p.executeCode(session, map[string]any{"code": `apropos("two")[0].name + " " + two.run()`}); actual != "two.run second" {
		t.Errorf("got %q", actual)
	}
}
