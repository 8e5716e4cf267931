//go:build unix

package mcpserver_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// newServeCommand returns a starhost serve command for the extension source src, with a temporary data directory.
func newServeCommand(t *testing.T, src string, args ...string) *exec.Cmd {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "ext", "t.star"), src)
	cmd := exec.CommandContext(t.Context(), mustSucceed(os.Executable()), append([]string{"--dir", "ext", "serve"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{runAsProgramVariable + "=1", "STARHOST_HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func TestShutdownKillsDescendantProcesses(t *testing.T) {
	// The grandchild process ignores SIGTERM, and keeps a named pipe open until it exits.
	src := buildToolExtension(`
def start_child():
    "Doc."
    vis.shell("(trap '' TERM; exec sleep 200) > alive & wait")
def fill_stdout():
    "Doc."
    for _ in range(100):
        vis.publish_activity(vis.ActivityPresentation("x" * 1000))
    return "x" * 1000000
`)
	type serverProcess struct {
		*exec.Cmd
		stdin  io.WriteCloser
		stdout io.ReadCloser
	}
	for name, shutDown := range map[string]func(serverProcess) error{
		"Ctrl-C":       func(p serverProcess) error { return p.Process.Signal(os.Interrupt) },
		"SIGTERM":      func(p serverProcess) error { return p.Process.Signal(syscall.SIGTERM) },
		"closed stdin": func(p serverProcess) error { return p.stdin.Close() },
		"closed stdout": func(p serverProcess) error {
			p.stdout.Close()
			_, err := fmt.Fprintln(p.stdin, "invalid JSON, which causes a response")
			return err
		},
		"SIGTERM, with stdout full": func(p serverProcess) error {
			fmt.Fprintln(p.stdin, formatCallRequest(2, "fill_stdout", `{},"_meta":{"progressToken":1}`))
			mustSucceed(io.ReadFull(p.stdout, make([]byte, 2000)))
			return p.Process.Signal(syscall.SIGTERM)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := newServeCommand(t, src)
			fifoPath := filepath.Join(cmd.Dir, "alive")
			p := serverProcess{cmd, mustSucceed(cmd.StdinPipe()), mustSucceed(cmd.StdoutPipe())}
			if err := errors.Join(syscall.Mkfifo(fifoPath, 0o600), cmd.Start()); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintln(p.stdin, initializeRequest+"\n"+formatCallRequest(1, "start_child", "{}"))
			fifo := mustSucceed(os.Open(fifoPath))
			defer fifo.Close()
			if err := shutDown(p); err != nil {
				t.Fatal(err)
			}
			done := make(chan error, 1)
			go func() { _, err := io.ReadAll(fifo); done <- err }()
			if err := receiveWithTimeout(t, done); err != nil {
				t.Fatal(err)
			}
			go func() { done <- cmd.Wait() }()
			if err := receiveWithTimeout(t, done); err != nil && name != "closed stdout" {
				t.Fatal(err)
			}
		})
	}
}

type bearerTransport struct {
	*http.Transport
	token string
}

func (b bearerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(req)
}

func TestServeHTTPRequiresTokenAndStopsOnInterrupt(t *testing.T) {
	for _, token := range []string{"", "sesame"} {
		cmd := newServeCommand(t, waitScript, "--http", ":0")
		cmd.Env = append(cmd.Env, "STARHOST_TOKEN="+token)
		stderr := bufio.NewReader(mustSucceed(cmd.StderrPipe()))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		readLastField := func() string {
			fields := strings.Fields(mustSucceed(stderr.ReadString('\n')))
			return fields[len(fields)-1]
		}
		url := readLastField()
		if !strings.HasPrefix(url, "http://127.0.0.1:") {
			t.Fatalf("got the URL %s, expected a loopback address", url)
		}
		if token == "" {
			token = readLastField()
		}
		connect := func(token string) (*mcp.ClientSession, error) {
			transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearerTransport{&http.Transport{DisableKeepAlives: true}, token}}}
			return mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: legacyVersion})
		}
		if _, err := connect("wrong"); err == nil {
			t.Error("the server accepted an invalid token")
		}
		c := &client{ClientSession: mustSucceed(connect(token)), tb: t}
		c.expectToolText("wait", "{}", "done")

		// The client's open stream must not delay the server's shutdown.
		if err := cmd.Process.Signal(os.Interrupt); err != nil {
			t.Fatal(err)
		}
		if rest := mustSucceed(io.ReadAll(stderr)); len(rest) > 0 || cmd.Wait() != nil {
			t.Errorf("got stderr %q and %s, expected no output and exit status 0", rest, cmd.ProcessState)
		}
		c.Close()
	}
}

func TestEveryConcurrentCallIsLogged(t *testing.T) {
	const callCount = 2000
	cmd := newServeCommand(t, waitScript)
	lines := []string{initializeRequest}
	for id := range callCount {
		lines = append(lines, formatCallRequest(id+1, "wait", "{}"))
	}
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	mustSucceed(cmd.Output())
	logs := exec.CommandContext(t.Context(), cmd.Path, "logs", "-n", "10000")
	logs.Dir, logs.Env = cmd.Dir, cmd.Env
	if actual := strings.Count(string(mustSucceed(logs.Output())), "wait"); actual != callCount {
		t.Errorf("the log has %d calls, expected %d", actual, callCount)
	}
}
