// Package mcpserver serves a [starhost.Host] over the Model Context Protocol, versions 2025-06-18, 2025-11-25
// and 2026-07-28.
//
// [New] creates a server. [Server.ServeStream] runs it on stdin and stdout, [Server.Serve] on any transport of
// the MCP SDK, and [Server.Handler] over HTTP.
//
// The SDK implements the protocol, but no tool, resource or prompt is registered with it. Each request is
// handled from the host's current snapshot, so a reload is as atomic for a client as it is for a Go program.
package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

// Options configure a [Server]. The zero value is valid.
type Options struct {
	// Name and Version identify the server to clients. They default to "starhost" and "devel".
	Name, Version string
	// Tools are listed after the host's tools, and take precedence in a name conflict.
	Tools []Tool
	// OnlyTools exposes only Tools: the host's tools are neither listed nor callable.
	OnlyTools bool
	// OmitModelContext, if set, reports whether the named client receives the prompt fragments and ctx by another
	// mechanism. The server's instructions then contain only warnings.
	OmitModelContext func(client string) bool
	// MaxMessage is the maximum size in bytes of a client message, on a stream or over HTTP. It defaults to 16 MiB.
	MaxMessage int
	// Logger receives the server's internal errors. It defaults to [slog.Default].
	Logger *slog.Logger
}

// A Server serves one host to any number of clients. It is safe for concurrent use.
type Server struct {
	host *starhost.Host
	opts Options
	sdk  *mcp.Server
	// sendToSession sends a message to one session. The methods of mcp.Server would broadcast to all sessions.
	sendToSession mcp.MethodHandler
	forms         formRegistry
	buffers       bufferPool
	scheduler     scheduler

	lifetimeCtx    context.Context // cancelled by Close
	cancelLifetime context.CancelFunc
	activeWork     sync.WaitGroup // counts the goroutines that Close waits for

	mu       sync.Mutex
	sessions map[*mcp.ServerSession]*session
}

var errClosed = errors.New("the server is closed")

// New returns a server for host. Close it before the host.
func New(host *starhost.Host, opts Options) *Server {
	opts.MaxMessage, opts.Logger = cmp.Or(opts.MaxMessage, 16<<20), cmp.Or(opts.Logger, slog.Default())
	s := &Server{host: host, opts: opts, sessions: map[*mcp.ServerSession]*session{}}
	s.scheduler = scheduler{subscriptions: map[string]*sharedSubscription{}, sharedTrigger: make(trigger, 1)}
	s.lifetimeCtx, s.cancelLifetime = context.WithCancel(context.Background())
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: cmp.Or(opts.Name, "starhost"), Version: cmp.Or(opts.Version, "devel")}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Completions: &mcp.CompletionCapabilities{},
			Logging:     &mcp.LoggingCapabilities{}, //nolint:staticcheck // deprecated by 2026-07-28, and still in use
		},
		SubscribeHandler:   s.handleSubscribe,
		UnsubscribeHandler: s.handleUnsubscribe,
	})
	s.sdk.AddSendingMiddleware(func(send mcp.MethodHandler) mcp.MethodHandler {
		s.sendToSession = send
		return send
	})
	s.sdk.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (_ mcp.Result, err error) {
			defer s.recoverPanic(&err)
			growStack()
			client, err := s.ensureSession(ctx, req.GetSession().(*mcp.ServerSession))
			if err != nil {
				return nil, err
			}
			return client.handleRequest(ctx, req, func(ctx context.Context) (mcp.Result, error) { return next(ctx, method, req) })
		}
	})
	return s
}

// Serve handles the requests on transport until the client disconnects, ctx is cancelled or the server is
// closed. It returns an error only if the transport fails.
func (s *Server) Serve(ctx context.Context, transport mcp.Transport) error {
	peer, err := s.sdk.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	client, err := s.ensureSession(ctx, peer)
	if err != nil {
		return errors.Join(err, peer.Close())
	}
	defer context.AfterFunc(ctx, client.closeConnection)()
	if err := peer.Wait(); ctx.Err() == nil && s.lifetimeCtx.Err() == nil {
		return err
	}
	return nil
}

// Close cancels running and suspended calls, closes every session, and waits for them. It does not close the host.
func (s *Server) Close() error {
	s.mu.Lock()
	s.cancelLifetime()
	s.mu.Unlock()
	s.activeWork.Wait()
	return nil
}

// recoverPanic logs a panic and stores an internal error in *err. The SDK does not recover, so the process would exit.
func (s *Server) recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		s.opts.Logger.Error("panic in MCP request handler", "panic", cause, "stack", string(debug.Stack()))
		*err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal server error; see the server log for the cause"}
	}
}

func newInvalidParamsError(format string, args ...any) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}
