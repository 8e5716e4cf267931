package lsp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/uri"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

const (
	// programVariable makes the test binary run cli.Main: as starhost itself, or with the value "embedder" as an embedder's binary.
	programVariable = "STARHOST_LSP_TEST_PROGRAM"
	timeout         = time.Minute
	// cursorMarker marks the cursor in the source of a test.
	cursorMarker = "‸"
)

func TestMain(m *testing.M) {
	switch os.Getenv(programVariable) {
	case "":
		os.Exit(m.Run())
	case "embedder":
		cli.Main(newEmbedderOptions())
	default:
		cli.Main(starhost.Options{})
	}
}

type object = map[string]any

// The types of the protocol are declared again, so that the tests check the encoded form.
type (
	position struct {
		Line      int `json:"line"`
		Character int `json:"character"`
	}
	textRange struct {
		Start position `json:"start"`
		End   position `json:"end"`
	}
	textEdit struct {
		Range   textRange
		NewText string
	}
	diagnostic struct {
		Range         textRange
		Severity      int
		Code, Message string
	}
	publication struct {
		URI         string
		Version     int
		Diagnostics []diagnostic
	}
)

func newRange(line, start, end int) textRange {
	return textRange{position{line, start}, position{line, end}}
}

// A fixture is a temporary home directory with a project.
type fixture struct {
	testing.TB
	home, root, program string
}

func newFixture(tb testing.TB, files map[string]string) *fixture {
	home := pathutil.ResolveRealPath(tb.TempDir())
	f := &fixture{TB: tb, home: home, root: filepath.Join(home, "my project"), program: "starhost"}
	f.requireNoError(os.MkdirAll(f.getPath(""), 0o777))
	for name, content := range files {
		f.writeFile(name, content)
	}
	return f
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) expectEqual(subject string, actual, expected any) {
	f.Helper()
	if !reflect.DeepEqual(actual, expected) {
		f.Errorf("%s:\ngot      %#v\nexpected %#v", subject, actual, expected)
	}
}

// getPath returns the path of name, which is relative to the extensions directory.
func (f *fixture) getPath(name string) string {
	return filepath.Join(project.GetExtensionsDir(f.root), name)
}

func (f *fixture) getURI(name string) string {
	if strings.Contains(name, ":") {
		return name
	}
	return string(uri.File(f.getPath(name)))
}

func (f *fixture) writeFile(name, content string) {
	f.requireNoError(os.MkdirAll(filepath.Dir(f.getPath(name)), 0o777))
	f.requireNoError(os.WriteFile(f.getPath(name), []byte(content), 0o666))
}

// listFiles returns the path of each file and directory in the home directory.
func (f *fixture) listFiles() (paths []string) {
	f.requireNoError(filepath.WalkDir(f.home, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func (f *fixture) newCommand(args ...string) *exec.Cmd {
	self, err := os.Executable()
	f.requireNoError(err)
	cmd := exec.CommandContext(f.Context(), self, args...)
	cmd.Dir = f.root
	cmd.Env = []string{programVariable + "=" + f.program, "HOME=" + f.home, "USERPROFILE=" + f.home, project.CeilingVariable + "=" + f.home, "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// A serverProcess is a running starhost lsp. Reading and writing it uses its stdout and stdin.
type serverProcess struct {
	io.Reader
	io.WriteCloser
	cmd    *exec.Cmd
	stderr bytes.Buffer
}

func (f *fixture) startServer(args ...string) *serverProcess {
	process := &serverProcess{cmd: f.newCommand(append([]string{"lsp"}, args...)...)}
	var err error
	process.WriteCloser, err = process.cmd.StdinPipe()
	f.requireNoError(err)
	process.Reader, err = process.cmd.StdoutPipe()
	f.requireNoError(err)
	process.cmd.Stderr = &process.stderr
	f.requireNoError(process.cmd.Start())
	f.Cleanup(func() {
		if process.waitForExit(); f.Failed() {
			f.Log("stderr:", process.stderr.String())
		}
	})
	return process
}

// waitForExit returns the exit status, or -1 if the process was killed because the test ended or timed out.
func (p *serverProcess) waitForExit() int {
	defer time.AfterFunc(timeout, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

// A client is a JSON-RPC connection to a server process.
type client struct {
	*fixture
	process      *serverProcess
	conn         jsonrpc2.Conn
	publications chan publication
	version      int
	encoding     string // as the server selected it
}

func (f *fixture) connectClient(args ...string) *client {
	c := &client{fixture: f, process: f.startServer(args...), publications: make(chan publication, 4096)}
	c.conn = jsonrpc2.NewConn(jsonrpc2.NewHeaderStream(c.process))
	c.conn.Go(context.Background(), func(_ context.Context, request *jsonrpc2.Request) (any, error) {
		var params publication
		err := json.Unmarshal(request.Params(), &params)
		c.publications <- params
		return nil, err
	})
	return c
}

// startClient returns an initialized client with capabilities, which may be nil.
func (f *fixture) startClient(capabilities object, args ...string) *client {
	c := f.connectClient(args...)
	if capabilities == nil {
		capabilities = object{}
	}
	var result struct {
		Capabilities struct{ PositionEncoding string }
	}
	c.callMethod("initialize", object{"processId": nil, "rootUri": nil, "capabilities": capabilities}, &result)
	c.encoding = result.Capabilities.PositionEncoding
	c.sendNotification("initialized", object{})
	return c
}

func (c *client) tryMethod(method string, params, result any) error {
	ctx, cancel := context.WithTimeout(c.Context(), timeout)
	defer cancel()
	var encoded json.RawMessage
	if _, err := c.conn.Call(ctx, method, params, &encoded); err != nil || result == nil || encoded == nil {
		return err
	}
	return json.Unmarshal(encoded, result) // unlike the connection's codec, it ignores the case of field names
}

func (c *client) callMethod(method string, params, result any) {
	c.Helper()
	c.requireNoError(c.tryMethod(method, params, result))
}

func (c *client) sendNotification(method string, params any) {
	c.Helper()
	c.requireNoError(c.conn.Notify(c.Context(), method, params))
}

func (c *client) newDocumentParams(name string) object {
	return object{"textDocument": object{"uri": c.getURI(name)}}
}

func (c *client) newPositionParams(name string, cursor position) object {
	params := c.newDocumentParams(name)
	params["position"] = cursor
	return params
}

// openDocument opens source without its cursor marker, and returns the params of a request at that marker.
func (c *client) openDocument(name, source string) object {
	before, after, _ := strings.Cut(source, cursorMarker)
	c.version++
	c.sendNotification("textDocument/didOpen", object{"textDocument": object{"uri": c.getURI(name), "languageId": "starlark", "version": c.version, "text": before + after}})
	return c.newPositionParams(name, computeEndPosition(before, c.encoding))
}

func (c *client) changeDocument(name string, changes ...object) {
	c.version++
	c.sendNotification("textDocument/didChange", object{"textDocument": object{"uri": c.getURI(name), "version": c.version}, "contentChanges": changes})
}

// waitForPublication returns the next diagnostics of name that satisfy predicate.
func (c *client) waitForPublication(name string, predicate func(publication) bool) []diagnostic {
	c.Helper()
	var last publication
	for deadline := time.After(timeout); ; {
		select {
		case last = <-c.publications:
			if last.URI == c.getURI(name) && predicate(last) {
				return last.Diagnostics
			}
		case <-deadline:
			c.Fatalf("timeout waiting for the diagnostics of %s; the last were %+v", name, last)
		}
	}
}

// waitForDiagnostics returns the diagnostics for the last text that the client sent, which is that of name.
func (c *client) waitForDiagnostics(name string) []diagnostic {
	c.Helper()
	return c.waitForPublication(name, func(p publication) bool { return p.Version == c.version })
}

// waitForDiagnosticCount returns the next diagnostics of main.star that have the length count.
func (c *client) waitForDiagnosticCount(count int) []diagnostic {
	c.Helper()
	return c.waitForPublication("main.star", func(p publication) bool { return len(p.Diagnostics) == count })
}

// computeEndPosition returns the position after text.
func computeEndPosition(text, encoding string) position {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	end := position{Line: len(lines) - 1}
	for _, r := range lines[end.Line] {
		switch {
		case encoding == "utf-8":
			end.Character += len(string(r))
		case encoding == "utf-16" && r > 0xFFFF:
			end.Character += 2
		default:
			end.Character++
		}
	}
	return end
}

// applyEdits returns text after edits, which are sorted.
func (c *client) applyEdits(text string, edits []textEdit) string {
	offsets := map[position]int{}
	for offset := range text + " " {
		if !strings.HasSuffix(text[:offset], "\r") || !strings.HasPrefix(text[offset:], "\n") {
			offsets[computeEndPosition(text[:offset], c.encoding)] = offset
		}
	}
	var result strings.Builder
	previousEnd := 0
	for _, edit := range edits {
		start, isStartValid := offsets[edit.Range.Start]
		end, isEndValid := offsets[edit.Range.End]
		if !isStartValid || !isEndValid {
			c.Fatalf("the edit %+v is outside %q", edit, text)
		}
		fmt.Fprint(&result, text[previousEnd:start], edit.NewText)
		previousEnd = end
	}
	return result.String() + text[previousEnd:]
}

func (c *client) getHoverText(params object) string {
	c.Helper()
	var hover struct{ Contents struct{ Value string } }
	c.callMethod("textDocument/hover", params, &hover)
	return hover.Contents.Value
}

type completionItem struct {
	Label, Detail string
	TextEdit      textEdit
}

func (c *client) listCompletions(params object) []completionItem {
	c.Helper()
	var list struct{ Items []completionItem }
	c.callMethod("textDocument/completion", params, &list)
	return list.Items
}

func (c *client) listCompletionLabels(params object) (labels []string) {
	c.Helper()
	for _, item := range c.listCompletions(params) {
		labels = append(labels, item.Label)
	}
	return labels
}
