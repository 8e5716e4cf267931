//go:build unix

package postgres_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

const password = "correct-horse-7319"

// A server is a PostgreSQL server on loopback, with its data in a temporary directory.
type server struct {
	t             *testing.T
	binDirectory  string
	dataDirectory string
	address       string
	credential    *syscall.Credential // nil unless the test runs as root, which PostgreSQL refuses
	databaseCount atomic.Int32
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// findBinDirectory returns the directory of initdb and pg_ctl, which Debian does not put on the PATH.
func findBinDirectory(t *testing.T) string {
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	if directories, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(directories) > 0 {
		return filepath.Dir(directories[len(directories)-1])
	}
	if os.Getenv("STARHOST_REQUIRE_POSTGRES") != "" {
		t.Fatal("STARHOST_REQUIRE_POSTGRES is set, but initdb is not installed")
	}
	t.Skip("skipped: this test starts a PostgreSQL server, but initdb is not installed")
	return ""
}

func startServer(t *testing.T) *server {
	s := &server{t: t, binDirectory: findBinDirectory(t), address: findFreeAddress(t)}
	directory, err := os.MkdirTemp("", "starhost-postgres-") //nolint:usetesting // the parent of t.TempDir is not accessible to another user
	requireNoError(t, err)
	t.Cleanup(func() { os.RemoveAll(directory) })
	if os.Geteuid() == 0 {
		account, err := user.Lookup("nobody")
		requireNoError(t, err)
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		s.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		requireNoError(t, os.Chown(directory, uid, gid))
	}
	s.dataDirectory = filepath.Join(directory, "data")
	passwordFile := filepath.Join(directory, "password")
	requireNoError(t, os.WriteFile(passwordFile, []byte(password), 0o644))
	s.runProgram("initdb", "--username=app", "--pwfile="+passwordFile, "--auth=scram-sha-256", "--no-sync", "--no-locale")
	t.Cleanup(func() { s.runProgram("pg_ctl", "stop", "--mode=immediate") })
	s.runControlCommand("start")
	return s
}

func findFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (s *server) runProgram(name string, args ...string) {
	s.t.Helper()
	cmd := exec.Command(filepath.Join(s.binDirectory, name), append(args, "--pgdata="+s.dataDirectory)...)
	cmd.Dir = filepath.Dir(s.dataDirectory)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.credential}
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// runControlCommand starts the server with the two defaults that would lose updates if the store relied on them.
func (s *server) runControlCommand(args ...string) {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.address)
	options := fmt.Sprintf("-h %s -p %s -k '' -c synchronous_commit=off -c default_transaction_isolation='repeatable read'", host, port)
	s.runProgram("pg_ctl", append(args, "--log="+filepath.Join(s.dataDirectory, "log"), "--options="+options)...)
}

// crashAndRestart stops the server without a checkpoint, so that it recovers from its write-ahead log.
func (s *server) crashAndRestart() { s.runControlCommand("restart", "--mode=immediate") }

func formatURL(address, database string) string {
	return fmt.Sprintf("postgres://app:%s@%s/%s?sslmode=disable", password, address, database)
}

func (s *server) executeSQL(t *testing.T, database, sql string) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), formatURL(s.address, database))
	requireNoError(t, err)
	defer conn.Close(context.Background())
	requireNoError(t, conn.Exec(t.Context(), sql).Close())
}

// createDatabase returns the name of a new, empty database.
func (s *server) createDatabase(t *testing.T) string {
	name := fmt.Sprint("test", s.databaseCount.Add(1))
	s.executeSQL(t, "postgres", "CREATE DATABASE "+name)
	return name
}

// A proxy forwards TCP connections to a server, and can stall or close them.
type proxy struct {
	address   string
	isStalled atomic.Bool // discards the clients' requests

	mu          sync.Mutex
	connections []net.Conn
}

func startProxy(t *testing.T, target string) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	p := &proxy{address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		p.closeConnections()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forwardConnection(client, target)
		}
	}()
	return p
}

func (p *proxy) forwardConnection(client net.Conn, target string) {
	defer client.Close()
	upstream, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer upstream.Close()
	p.mu.Lock()
	p.connections = append(p.connections, client, upstream)
	p.mu.Unlock()
	go func() {
		_, _ = io.Copy(client, upstream)
		client.Close()
	}()
	buffer := make([]byte, 32<<10)
	for {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if !p.isStalled.Load() {
			_, _ = upstream.Write(buffer[:n])
		}
	}
}

func (p *proxy) closeConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.connections {
		conn.Close()
	}
	p.connections = nil
}
