//nolint:staticcheck // logging is deprecated by 2026-07-28, and still in use
package mcpserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

// runAsProgramVariable is the environment variable that makes the test binary run as starhost.
const runAsProgramVariable = "MCPSERVER_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(runAsProgramVariable) != "" {
		cli.Main(starhost.Options{})
	}
	goleak.VerifyTestMain(m)
}

const (
	oldestVersion = "2025-06-18"
	legacyVersion = "2025-11-25"
	modernVersion = "2026-07-28"
)

// A fixture is a server whose host has temporary working and data directories.
type fixture struct {
	*mcpserver.Server
	tb   testing.TB
	host *starhost.Host
	dir  string
	log  syncBuffer // the host's log output
}

// newFixture returns a server for a trusted project. files alternates file names and contents.
func newFixture(tb testing.TB, opts starhost.Options, files ...string) *fixture {
	opts.Trust = true
	return newFixtureWithOptions(tb, opts, mcpserver.Options{}, files...)
}

// newFixtureWithOptions is newFixture with serverOpts. It does not set opts.Trust.
func newFixtureWithOptions(tb testing.TB, opts starhost.Options, serverOpts mcpserver.Options, files ...string) *fixture {
	tb.Helper()
	opts.WorkDir, opts.DataDir = tb.TempDir(), tb.TempDir()
	f := &fixture{tb: tb, dir: filepath.Join(opts.WorkDir, ".vis", "extensions")}
	for i := 0; i < len(files); i += 2 {
		writeFile(tb, filepath.Join(f.dir, files[i]), files[i+1])
	}
	if _, isBenchmark := tb.(*testing.B); !isBenchmark {
		opts.Logger = slog.New(slog.NewJSONHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	var err error
	if f.host, err = starhost.New(opts); err != nil {
		tb.Fatal(err)
	}
	serverOpts.Logger = opts.Logger
	f.Server = mcpserver.New(f.host, serverOpts)
	tb.Cleanup(func() { f.Close(); f.host.Close() })
	return f
}

func writeFile(tb testing.TB, path, content string) {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		tb.Fatal(err)
	}
}

// writeAndReload writes content to the extension file name, and returns after the host has reloaded.
func (f *fixture) writeAndReload(name, content string) {
	f.tb.Helper()
	writeFile(f.tb, filepath.Join(f.dir, name), content)
	if err := f.host.Reload(f.tb.Context()); err != nil {
		f.tb.Fatal(err)
	}
}

// buildExtension appends a vis.register_extension call to src. declarations are additional vis.Extension arguments.
func buildExtension(name, src, declarations string) string {
	return src + "\nvis.register_extension(vis.Extension(name = \"" + name + "\", description = \"A test.\", " + declarations + "))\n"
}

// buildToolExtension returns the source of an extension that registers each top-level function of src as a tool.
func buildToolExtension(src string) string {
	var symbols []string
	for line := range strings.Lines(src) {
		if rest, ok := strings.CutPrefix(line, "def "); ok {
			name, _, _ := strings.Cut(rest, "(")
			symbols = append(symbols, "vis.Symbol("+name+")")
		}
	}
	return buildExtension("t", src, "symbols = ["+strings.Join(symbols, ", ")+"]")
}

// A syncBuffer is a bytes.Buffer that is safe for concurrent use.
type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (t *syncBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buffer.Write(p)
}

func (t *syncBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.buffer.String()
}

// A connectionConfig selects a transport and a protocol version.
type connectionConfig struct{ transport, version string }

// forEachConnection runs test for each protocol version on a stream and over HTTP, and once on the SDK's
// in-memory transport.
func forEachConnection(t *testing.T, test func(*testing.T, connectionConfig)) {
	for _, config := range []connectionConfig{
		{"stream", oldestVersion}, {"stream", legacyVersion}, {"stream", modernVersion}, {"http", oldestVersion}, {"http", legacyVersion}, {"http", modernVersion}, {"memory", modernVersion},
	} {
		t.Run(config.transport+"/"+config.version, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

// A client is a session of the Go SDK's client that records the notifications it receives.
type client struct {
	*mcp.ClientSession
	tb         testing.TB
	received   syncBuffer    // the server's raw output; stream transport only
	listenAcks chan struct{} // receives a value for each acknowledged subscriptions/listen request
	changes    chan string
	progress   chan *mcp.ProgressNotificationParams
	logs       chan *mcp.LoggingMessageParams
}

type elicitationHandler = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error)

// connectClient returns a client that receives change notifications. If handleElicitation is nil, the client
// does not declare the elicitation capability.
func (f *fixture) connectClient(config connectionConfig, handleElicitation elicitationHandler) *client {
	f.tb.Helper()
	c := &client{
		tb: f.tb, listenAcks: make(chan struct{}, 100), changes: make(chan string, 1000),
		progress: make(chan *mcp.ProgressNotificationParams, 1000), logs: make(chan *mcp.LoggingMessageParams, 1000),
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler:          handleElicitation,
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { c.changes <- "tools" },
		PromptListChangedHandler:    func(context.Context, *mcp.PromptListChangedRequest) { c.changes <- "prompts" },
		ResourceListChangedHandler:  func(context.Context, *mcp.ResourceListChangedRequest) { c.changes <- "resources" },
		ResourceUpdatedHandler:      func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { c.changes <- req.Params.URI },
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { c.progress <- req.Params },
		LoggingMessageHandler:       func(_ context.Context, req *mcp.LoggingMessageRequest) { c.logs <- req.Params },
	})
	sdk.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "notifications/subscriptions/acknowledged" {
				c.listenAcks <- struct{}{}
			}
			return next(ctx, method, req)
		}
	})
	var err error
	if c.ClientSession, err = sdk.Connect(f.tb.Context(), f.newTransport(config, &c.received), &mcp.ClientSessionOptions{ProtocolVersion: config.version}); err != nil {
		f.tb.Fatal(err)
	}
	f.tb.Cleanup(func() { c.Close() })
	if actual := c.InitializeResult().ProtocolVersion; actual != config.version {
		f.tb.Fatalf("got the version %s, expected %s", actual, config.version)
	}
	if config.version == modernVersion {
		receiveWithTimeout(f.tb, c.listenAcks)
	}
	return c
}

func (f *fixture) newTransport(config connectionConfig, received io.Writer) mcp.Transport {
	var serve func() error
	var transport mcp.Transport
	switch config.transport {
	case "http":
		httpServer := f.startHTTPServer(mcpserver.HTTPOptions{NoAuth: true})
		return &mcp.StreamableClientTransport{Endpoint: httpServer.URL, HTTPClient: httpServer.Client()}
	case "memory":
		clientTransport, serverTransport := mcp.NewInMemoryTransports()
		transport, serve = clientTransport, func() error { return f.Serve(context.Background(), serverTransport) }
	default:
		in, requests := io.Pipe()
		replies, out := io.Pipe()
		transport, serve = &mcp.IOTransport{Reader: replies, Writer: requests}, func() error {
			defer in.Close()
			defer out.Close()
			return f.ServeStream(context.Background(), in, io.MultiWriter(received, out))
		}
	}
	go serve() //nolint:errcheck // the client sees a failure too
	return transport
}

func (f *fixture) startHTTPServer(opts mcpserver.HTTPOptions) *httptest.Server {
	httpServer := httptest.NewServer(f.Handler(opts))
	f.tb.Cleanup(func() {
		f.Close()
		httpServer.Close()
		httpServer.Client().Transport.(*http.Transport).CloseIdleConnections()
	})
	return httpServer
}

// receiveWithTimeout returns the next value from channel. The timeout only prevents a failing test from hanging.
func receiveWithTimeout[T any](tb testing.TB, channel <-chan T) T {
	tb.Helper()
	select {
	case v := <-channel:
		return v
	case <-time.After(30 * time.Second):
		tb.Fatal("timed out after 30s waiting for a channel value")
		panic("unreachable")
	}
}

func mustSucceed[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encodeJSON(v any) string { return string(mustSucceed(json.Marshal(v))) }

func (c *client) tryCallTool(tool, args string) (*mcp.CallToolResult, error) {
	return c.CallTool(c.tb.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
}

func (c *client) mustCallTool(tool, args string) *mcp.CallToolResult {
	c.tb.Helper()
	result, err := c.tryCallTool(tool, args)
	if err != nil {
		c.tb.Fatalf("calling %s: %v", tool, err)
	}
	return result
}

// expectToolText calls tool with args, and checks that the first text block equals expected.
func (c *client) expectToolText(tool, args, expected string) {
	c.tb.Helper()
	if actual := getTextBlocks(c.mustCallTool(tool, args))[0]; actual != expected {
		c.tb.Fatalf("%s returned %s, expected %s", tool, actual, expected)
	}
}

func (c *client) listToolsByName() map[string]*mcp.Tool {
	byName := map[string]*mcp.Tool{}
	for _, tool := range mustSucceed(c.ListTools(c.tb.Context(), nil)).Tools {
		byName[tool.Name] = tool
	}
	return byName
}

func (c *client) readResource(uri string) (*mcp.ReadResourceResult, error) {
	return c.ReadResource(c.tb.Context(), &mcp.ReadResourceParams{URI: uri})
}

func (c *client) getPrompt(name string, args map[string]string) (*mcp.GetPromptResult, error) {
	return c.GetPrompt(c.tb.Context(), &mcp.GetPromptParams{Name: name, Arguments: args})
}

func (c *client) completeArgument(ref, arg, partial string) (*mcp.CompleteResult, error) {
	reference := &mcp.CompleteReference{Type: "ref/prompt", Name: ref}
	if strings.Contains(ref, ":") {
		reference = &mcp.CompleteReference{Type: "ref/resource", URI: ref}
	}
	return c.Complete(c.tb.Context(), &mcp.CompleteParams{Ref: reference, Argument: mcp.CompleteParamsArgument{Name: arg, Value: partial}})
}

func (c *client) subscribeToResource(uri string) {
	c.tb.Helper()
	if err := c.Subscribe(c.tb.Context(), &mcp.SubscribeParams{URI: uri}); err != nil {
		c.tb.Fatal(err)
	}
	if c.InitializeResult().ProtocolVersion == modernVersion {
		receiveWithTimeout(c.tb, c.listenAcks)
	}
}

// expectNotifications checks that the next change notifications are expected, in order.
func (c *client) expectNotifications(expected ...string) {
	c.tb.Helper()
	for _, expectedChange := range expected {
		if actual := receiveWithTimeout(c.tb, c.changes); actual != expectedChange {
			c.tb.Fatalf("got a change notification for %s, expected %s", actual, expectedChange)
		}
	}
}

// newVerboseParams returns call parameters that enable progress and log notifications.
func (c *client) newVerboseParams(tool, args string) *mcp.CallToolParams {
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args), Meta: mcp.Meta{"progressToken": "p"}}
	if c.InitializeResult().ProtocolVersion == modernVersion {
		params.Meta[mcp.MetaKeyLogLevel] = "info"
	} else if err := c.SetLoggingLevel(c.tb.Context(), &mcp.SetLoggingLevelParams{Level: "info"}); err != nil {
		c.tb.Fatal(err)
	}
	return params
}

func getTextBlocks(result *mcp.CallToolResult) (textBlocks []string) {
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			textBlocks = append(textBlocks, text.Text)
		}
	}
	return textBlocks
}

func expectContains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("expected %s in: %s", part, text)
		}
	}
}

func expectJSON(tb testing.TB, actual any, expected string) {
	tb.Helper()
	if encodeJSON(actual) != expected {
		tb.Errorf("got      %s\nexpected %s", encodeJSON(actual), expected)
	}
}

// expectProtocolError checks that err is a JSON-RPC error with code, and that its message or data contains
// each of parts.
func expectProtocolError(tb testing.TB, err error, code int64, parts ...string) {
	tb.Helper()
	protocolErr, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || protocolErr.Code != code {
		tb.Fatalf("got the error %#v, expected the code %d", err, code)
	}
	expectContains(tb, protocolErr.Message+string(protocolErr.Data), parts...)
}

// expectToolError checks that res is a tool error with code, and that its text contains each of parts.
func expectToolError(tb testing.TB, result *mcp.CallToolResult, code string, parts ...string) {
	tb.Helper()
	if details, _ := result.Meta["starhost/error"].(map[string]any); !result.IsError || details["code"] != code || result.StructuredContent != nil {
		tb.Fatalf("got %s, expected a failure with the code %s", encodeJSON(result), code)
	}
	expectContains(tb, strings.Join(getTextBlocks(result), "\n"), parts...)
}

func acceptForm(content map[string]any) (*mcp.ElicitResult, error) {
	return &mcp.ElicitResult{Action: "accept", Content: content}, nil
}
