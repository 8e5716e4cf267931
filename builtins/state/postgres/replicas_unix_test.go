//go:build unix

package postgres_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const ledgerScript = `
def record_id(id: str) -> int:
    """Store an id, and count it."""
    vis.state["count"] = vis.state.get("count", 0) + 1
    vis.state[id] = vis.state["count"]
    return vis.state["count"]

def show_environment() -> list[str]:
    """Return a child's variables, and the store's URL."""
    return [vis.shell(["env"]).stdout.upper(), vis.env.get("STARHOST_STORE", "")]

def stall_database():
    """Write, and commit only after the test has stalled the database."""
    vis.state["count"] = -1
    vis.fs.write("in_transaction", "")
    while not vis.fs.exists("stalled"):
        pass

vis.register_extension(vis.Extension("ledger", "A test.", env = ["STARHOST_STORE"],
    symbols = [vis.Symbol(record_id), vis.Symbol(show_environment), vis.Symbol(stall_database)]))
`

// A machine is a project and a home directory of its own, from which the binary runs.
type machine struct {
	t                 *testing.T
	binary, directory string
	variables         []string
}

func newMachine(t *testing.T, binary string, variables ...string) machine {
	m := machine{t, binary, t.TempDir(), variables}
	requireNoError(t, os.Mkdir(filepath.Join(m.directory, "ext"), 0o777))
	requireNoError(t, os.WriteFile(filepath.Join(m.directory, "ext", "ledger.star"), []byte(ledgerScript), 0o666))
	return m
}

func (m machine) newCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.t.Context(), m.binary, append([]string{"--dir", "ext"}, args...)...)
	cmd.Dir, cmd.Env = m.directory, append([]string{"HOME=" + m.directory, "PATH=" + os.Getenv("PATH")}, m.variables...)
	return cmd
}

func (m machine) expectOutput(expectedStatus int, expected string, args ...string) string {
	m.t.Helper()
	cmd := m.newCommand(args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != expectedStatus || !strings.Contains(string(output), expected) || strings.Contains(strings.ToLower(string(output)), password) {
		m.t.Errorf("%q: got %v and %s; expected the status %d and %q, without the password", args, cmd.ProcessState, output, expectedStatus, expected)
	}
	return string(output)
}

// startReplica starts serve --http, and returns its process and its endpoint.
func (m machine) startReplica() (*os.Process, string) {
	cmd := m.newCommand("serve", "--http", "127.0.0.1:0", "--no-auth")
	stderr, err := cmd.StderrPipe()
	requireNoError(m.t, err)
	requireNoError(m.t, cmd.Start())
	m.t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	for scanner := bufio.NewScanner(stderr); scanner.Scan(); {
		if endpoint := regexp.MustCompile(`http://\S+/mcp`).FindString(scanner.Text()); endpoint != "" {
			go func() { _, _ = io.Copy(io.Discard, stderr) }() // so that the server never blocks on its log
			return cmd.Process, endpoint
		}
	}
	m.t.Fatal("the server exited without printing its endpoint")
	return nil, ""
}

func TestBinary(t *testing.T) {
	t.Parallel()
	s, binary := startServer(t), filepath.Join(t.TempDir(), "starhost")
	if output, err := exec.Command("go", "build", "-o", binary, "github.com/starhost-dev/starhost/cmd/starhost").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for name, test := range map[string]func(*testing.T, *server, string){
		"Replicas":        testReplicasLoseNoAcknowledgedUpdate,
		"ExportAndImport": testExportAndImport,
		"Password":        testPasswordReachesNoOutput,
		"StalledDatabase": testStalledDatabaseEndsAtTheDeadline,
	} {
		t.Run(name, func(t *testing.T) { test(t, s, binary) })
	}
}

// A ledgerClient calls record_id on any replica, and remembers the acknowledged results.
type ledgerClient struct {
	sessions     []*mcp.ClientSession
	acknowledged sync.Map // the result by id
	successes    chan struct{}
	lastID       atomic.Int64
}

func (c *ledgerClient) recordUntilCancelled(ctx context.Context) {
	for ctx.Err() == nil {
		number := c.lastID.Add(1)
		id := fmt.Sprint("id", number)
		result, err := c.sessions[int(number)%len(c.sessions)].CallTool(ctx, &mcp.CallToolParams{Name: "record_id", Arguments: map[string]string{"id": id}})
		if err != nil || result.IsError {
			continue
		}
		c.acknowledged.Store(id, result.Content[0].(*mcp.TextContent).Text)
		select {
		case c.successes <- struct{}{}:
		default:
		}
	}
}

func (c *ledgerClient) waitForSuccesses() {
	for range 100 {
		<-c.successes
	}
}

func testReplicasLoseNoAcknowledgedUpdate(t *testing.T, s *server, binary string) {
	variables := []string{"STARHOST_STORE=" + formatURL(s.address, s.createDatabase(t)), "STARHOST_NAMESPACE=production"}
	client := &ledgerClient{successes: make(chan struct{})}
	var processes []*os.Process
	for range 3 {
		process, endpoint := newMachine(t, binary, variables...).startReplica()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: endpoint, MaxRetries: -1}, nil)
		requireNoError(t, err)
		defer session.Close()
		processes, client.sessions = append(processes, process), append(client.sessions, session)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	for range 8 {
		group.Go(func() { client.recordUntilCancelled(ctx) })
	}
	client.waitForSuccesses()
	requireNoError(t, processes[0].Kill())
	client.waitForSuccesses()
	s.crashAndRestart()
	client.waitForSuccesses()
	cancel()
	group.Wait()

	var stored map[string]int
	requireNoError(t, json.Unmarshal([]byte(newMachine(t, binary, variables...).expectOutput(0, "count", "state", "export", "ledger")), &stored))
	for id, count := range client.acknowledged.Range {
		if actual := fmt.Sprintf(`{"result":%d}`, stored[id.(string)]); actual != count {
			t.Errorf("%s was acknowledged with %s, but is stored as %s", id, count, actual)
		}
	}
	if stored["count"] != len(stored)-1 {
		t.Errorf("got the count %d for %d ids, expected one increment for each", stored["count"], len(stored)-1)
	}
}

func testExportAndImport(t *testing.T, s *server, binary string) {
	url, m := formatURL(s.address, s.createDatabase(t)), newMachine(t, binary)
	m.expectOutput(0, "1", "call", "record_id", "z")
	m.expectOutput(0, "2", "call", "record_id", "a")
	exported := m.expectOutput(0, `"a": 2`, "state", "export", "ledger")
	requireNoError(t, os.WriteFile(filepath.Join(m.directory, "ledger.json"), []byte(exported), 0o666))
	m.expectOutput(0, "", "--store", url, "--namespace", "acme", "state", "import", "ledger", "ledger.json")

	other := newMachine(t, binary, "STARHOST_STORE="+url)
	other.expectOutput(0, exported, "--namespace", "acme", "state", "export", "ledger")
	other.expectOutput(0, "3 keys", "--namespace", "acme", "state", "list")
	other.expectOutput(0, "3", "--namespace", "acme", "call", "record_id", "b")
	other.expectOutput(0, "1", "--namespace", "globex", "call", "record_id", "b")
	m.expectOutput(0, exported, "state", "export", "ledger")
}

func testPasswordReachesNoOutput(t *testing.T, s *server, binary string) {
	url := formatURL(s.address, s.createDatabase(t))
	m := newMachine(t, binary, "STARHOST_STORE="+url, "DATABASE_URL="+url+"&application_name=a", "DSN=user=app password="+password, "PGPASSWORD="+password)
	m.expectOutput(0, "[secret STARHOST_STORE]", "call", "show_environment")
	m.expectOutput(2, "[secret PGPASSWORD]", "call", "record_id", url, password)
	m.expectOutput(0, "store: the PostgreSQL database", "doctor")
	newMachine(t, binary, "STARHOST_STORE="+formatURL(s.address, "missing")).expectOutput(1, `"missing" does not exist`, "call", "record_id", "a")
	m.expectOutput(2, "--store: invalid PostgreSQL URL", "--store", "mysql://app:"+password+"@127.0.0.1", "list")
	requireNoError(t, filepath.WalkDir(m.directory, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), password) {
			t.Errorf("%s contains the password", path)
		}
		return err
	}))
}

func testStalledDatabaseEndsAtTheDeadline(t *testing.T, s *server, binary string) {
	p := startProxy(t, s.address)
	m := newMachine(t, binary, "STARHOST_STORE="+formatURL(p.address, s.createDatabase(t)))
	m.expectOutput(0, "1", "call", "record_id", "a")
	go func() {
		for t.Context().Err() == nil {
			if _, err := os.Stat(filepath.Join(m.directory, "in_transaction")); err == nil {
				p.isStalled.Store(true)
				_ = os.WriteFile(filepath.Join(m.directory, "stalled"), nil, 0o666)
				return
			}
		}
	}()
	m.expectOutput(1, "timed out after 1s", "--timeout", "1s", "call", "stall_database")
	m.expectOutput(1, "timed out after 100ms", "--timeout", "100ms", "call", "record_id", "b")
	p.isStalled.Store(false)
	p.closeConnections()
	m.expectOutput(0, "2", "call", "record_id", "b")
}
