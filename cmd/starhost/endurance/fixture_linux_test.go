package endurance

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/yaml"
)

const (
	binaryVariable = "ENDURANCE_BINARY"
	childVariable  = "ENDURANCE_CHILD"
)

// TestMain builds starhost, unless a parent test process has already set binaryVariable.
func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) == "" {
		dir, err := os.MkdirTemp("", "endurance")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
		if out, err := exec.Command("go", "build", "-o", dir, "..").CombinedOutput(); err != nil {
			panic(string(out))
		}
		os.Setenv(binaryVariable, filepath.Join(dir, "starhost"))
	}
	_ = flag.Set("test.parallel", "8") // most tests block on a child process; a command-line flag overrides this value
	m.Run()
}

// selectByTestMode returns full if STARHOST_FULL is 1, and quick otherwise.
func selectByTestMode[T any](quick, full T) T {
	if os.Getenv("STARHOST_FULL") == "1" {
		return full
	}
	return quick
}

// newLimitedCommand returns a command that runs argv with an address space limit and is killed after timeout.
func newLimitedCommand(tb testing.TB, timeout time.Duration, argv ...string) *exec.Cmd {
	// Limit the address space, since the data limit excludes the Go heap. Go and Starlark reserve about 6 GiB unused.
	kibibytes := selectByTestMode("8000000", "13000000")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		kibibytes = "unlimited" // the race detector reserves terabytes of address space
	}
	ctx, cancel := context.WithTimeout(tb.Context(), timeout)
	tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", append([]string{"-c", `ulimit -v "$0" && exec "$@"`, kibibytes}, argv...)...)
	cmd.WaitDelay = time.Second
	return cmd
}

// newUserNamespace returns attributes that start a process as uid in new user and mount namespaces.
// There, uid 0 can mount file systems and set namespace limits, and any other uid is unprivileged.
func newUserNamespace(uid int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Getgid(), Size: 1}},
	}
}

// runInChildProcess returns true in the child process for t. In the parent, it runs t in a child and returns false.
func runInChildProcess(t *testing.T, attr *syscall.SysProcAttr) bool {
	if os.Getenv(childVariable) == t.Name() {
		return true
	}
	t.Parallel()
	testPattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	child := newLimitedCommand(t, selectByTestMode(5*time.Minute, time.Hour), os.Args[0], "-test.v", "-test.run", testPattern)
	child.Env, child.SysProcAttr = append(os.Environ(), childVariable+"="+t.Name()), attr
	out, err := child.CombinedOutput()
	switch t.Logf("%.20000s", out); {
	case attr != nil && child.Process == nil, err == nil && strings.Contains(string(out), "--- SKIP"):
		t.Skip("this system cannot create the test environment:", err)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()):
		t.Errorf("the child failed: %v", err)
	}
	return false
}

// A fixture is a temporary project directory and a data directory.
type fixture struct {
	testing.TB
	root, dataDir string
	env           []string
}

func newFixture(tb testing.TB) *fixture {
	s := &fixture{TB: tb, root: filepath.Join(tb.TempDir(), "project"), dataDir: tb.TempDir()}
	s.requireNoError(os.MkdirAll(s.getExtensionPath(""), 0o777))
	return s
}

func (s *fixture) requireNoError(errs ...error) {
	if s.Helper(); errors.Join(errs...) != nil {
		s.Fatal(errors.Join(errs...))
	}
}

// getExtensionPath returns the path of name in the project's extensions directory.
func (s *fixture) getExtensionPath(name string) string {
	return filepath.Join(s.root, ".vis", "extensions", name)
}

func (s *fixture) writeFile(name, text string) {
	s.Helper()
	s.requireNoError(os.MkdirAll(filepath.Dir(s.getExtensionPath(name)), 0o777), os.WriteFile(s.getExtensionPath(name), []byte(text), 0o666))
}

// writeExtension writes the extension name, which contains code and registers the functions listed in tools.
func (s *fixture) writeExtension(name, code, tools, options string) {
	s.Helper()
	s.writeFile(name+".star", fmt.Sprintf("%s\nvis.register_extension(vis.Extension(%q, \"For a test.\", symbols = [vis.Symbol(f) for f in [%s]], %s))\n", code, name, tools, options))
}

func (s *fixture) newHost(opts starhost.Options) *starhost.Host {
	opts.WorkDir, opts.DataDir, opts.Trust = s.root, s.dataDir, true
	opts.Logger, opts.Modules = slog.New(slog.NewJSONHandler(io.Discard, nil)), []starhost.Module{yaml.Module()}
	host, err := starhost.New(opts)
	s.requireNoError(err)
	s.Cleanup(func() { host.Close() })
	return host
}

// newCommand returns a command that runs the starhost binary with the fields of line as arguments.
func (s *fixture) newCommand(line string) *exec.Cmd {
	cmd := newLimitedCommand(s, time.Minute, append([]string{os.Getenv(binaryVariable)}, strings.Fields(line)...)...)
	cmd.Dir = s.root
	cmd.Env = append([]string{"STARHOST_HOME=" + s.dataDir, "HOME=" + filepath.Dir(s.root), "PATH=" + os.Getenv("PATH")}, s.env...)
	return cmd
}

// expectCommand runs starhost with line, and checks the exit status and that the output contains each of parts.
func (s *fixture) expectCommand(line string, status int, parts ...string) {
	s.Helper()
	s.expectCommandWithInput("", line, status, parts...)
}

// expectCommandWithInput is like expectCommand, but writes input to stdin.
func (s *fixture) expectCommandWithInput(input, line string, status int, parts ...string) {
	s.Helper()
	cmd := s.newCommand(line)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(out), part) }) {
		s.Errorf("starhost %s: got %v and %.2000s\nexpected status %d and %q", line, err, out, status, parts)
	}
}

// startCommand starts cmd and returns a line scanner for its combined stdout and stderr.
func (s *fixture) startCommand(cmd *exec.Cmd) *bufio.Scanner {
	output, err := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	s.requireNoError(err, cmd.Start())
	return bufio.NewScanner(output)
}

// readAfterMarker scans lines until one contains marker, and returns the rest of that line.
func (s *fixture) readAfterMarker(lines *bufio.Scanner, marker string) string {
	s.Helper()
	var scannedLines []string
	for lines.Scan() {
		if _, rest, ok := strings.Cut(lines.Text(), marker); ok {
			return rest
		}
		scannedLines = append(scannedLines, lines.Text())
	}
	s.Fatalf("expected %q, but the output ended: %q", marker, scannedLines)
	return ""
}

// readDataFiles returns the content of each file in the data directory.
func (s *fixture) readDataFiles() map[string]string {
	files := map[string]string{}
	s.requireNoError(filepath.WalkDir(s.dataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

// findDataFile returns the path of the only file in the data directory that matches pattern.
func (s *fixture) findDataFile(pattern string) string {
	s.Helper()
	found, _ := filepath.Glob(filepath.Join(s.dataDir, pattern))
	if len(found) != 1 {
		s.Fatalf("got %q, expected one %s", found, pattern)
	}
	return found[0]
}

// encodeEvent returns a Claude Code hook event for the shell command line, which is never executed.
func (s *fixture) encodeEvent(name, session, line string) string {
	return fmt.Sprintf(`{"hook_event_name": %q, "session_id": %q, "cwd": %q, "prompt": %[4]q, "tool_name": "Bash", "tool_input": {"command": %[4]q}, "tool_response": {"stdout": %[4]q}}`+"\n", name, session, s.root, line)
}
