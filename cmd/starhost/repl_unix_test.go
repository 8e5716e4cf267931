//go:build unix

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A replProcess is starhost dev running on a pseudo-terminal.
type replProcess struct {
	sandboxProject
	cmd      *exec.Cmd
	terminal *os.File
	output   *bufio.Reader
}

func (p sandboxProject) startREPL(args ...string) replProcess {
	cmd := p.newCommand(append([]string{"dev"}, args...)...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 200})
	if err != nil {
		p.Fatal(err)
	}
	killTimer := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	p.Cleanup(func() { killTimer.Stop(); terminal.Close() })
	process := replProcess{p, cmd, terminal, bufio.NewReader(terminal)}
	process.sendKeys("", ">>> ")
	return process
}

// sendKeys writes keys to the terminal, and reads until the output contains each of expectedParts in order.
func (p replProcess) sendKeys(keys string, expectedParts ...string) {
	p.Helper()
	if _, err := p.terminal.WriteString(keys); err != nil {
		p.Fatal(err)
	}
	for _, expected := range expectedParts {
		for receivedOutput := ""; !strings.HasSuffix(receivedOutput, strings.ReplaceAll(expected, "\n", "\r\n")); {
			r, _, err := p.output.ReadRune()
			if receivedOutput += string(r); err != nil {
				p.Fatalf("after %q: got %q, expected %q", keys, receivedOutput, expected)
			}
		}
	}
}

func (p replProcess) waitForExit() {
	p.sendKeys("\x04")
	go func() { _, _ = p.output.Discard(1 << 20) }() // on macOS, process exit blocks until the terminal output is drained
	if err := p.cmd.Wait(); err != nil {
		p.Fatal(err)
	}
}

func TestREPL(t *testing.T) {
	project := newSandboxProject(t)
	p := project.startREPL()
	p.sendKeys("def f():\r", "... ")
	p.sendKeys("\treturn on\t.r\t()\r\rf().upper()\r", "FIRST\n", ">>> ")
	p.sendKeys("json.en\t\t", "json.encode_indent", ">>> json.encode")
	p.sendKeys("\x03[1,\r", "^C\n", "... ")
	p.sendKeys("\x03n = 6\r", "^C\n", "n = 6\n")

	// The reload message appears above the input line, which is preserved.
	p.sendKeys("f().up", "f().up")
	p.writeExtension("one", `return vis.ask("Who?", [{"name": "name", "type": "plaintext"}]).values["name"]`)
	p.sendKeys("", "loaded", ">>> f().up")
	p.sendKeys("per()\r", "Who?")
	p.sendKeys("me\r", "ME\n", ">>> ")

	p.sendKeys("while True: print('a' * 2) if n == 6 else 0; n = 7\r", "aa\n")
	p.sendKeys("\x03", "cancelled", ">>> ")
	p.sendKeys("\x1b[200~def g():\r\tk = 6\r\r\treturn n * k\rg()\x1b[201~\r\r", "42\n", ">>> ")
	p.sendKeys("1000 + 1\r", "1001\n", ">>> ")
	p.waitForExit()

	p = project.startREPL()
	p.sendKeys("\x1b[A\r", "1001\n")
	p.waitForExit()
}

func TestREPLPreservesInputDuringBackgroundJob(t *testing.T) {
	p := newSandboxProject(t).startREPL("--run", "call one.run")
	p.sendKeys("1 + ", "1 + ")
	p.writeExtension("one", `return "second"`)
	p.sendKeys("", "second\n>>> 1 + ")
	p.sendKeys("1\r", "2\n")
	p.waitForExit()
}
