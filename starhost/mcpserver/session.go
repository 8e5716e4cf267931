package mcpserver

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// channelName is the value of env.channel in scripts.
const channelName = "mcp"

// A session is one client's connection. Under 2026-07-28 over HTTP, it lasts for one request.
type session struct {
	*Server
	peer *mcp.ServerSession
	// id is empty for a stateless session, which handles one request.
	id     string
	stream *stream // nil on other transports

	// callsCtx is done when the client's calls must be cancelled. It carries the Caller that withCaller sets.
	callsCtx    context.Context
	cancelCalls context.CancelFunc

	initialized      atomic.Bool // the client sent initialize, so its protocol version is before 2026-07-28
	watcher          atomic.Pointer[watcher]
	startWatcherOnce sync.Once
}

// ensureSession returns the session of peer, and creates it on first use.
func (s *Server) ensureSession(ctx context.Context, peer *mcp.ServerSession) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetimeCtx.Err() != nil {
		return nil, errClosed
	}
	if c := s.sessions[peer]; c != nil {
		return c, nil
	}
	c := &session{Server: s, peer: peer}
	if ctx.Value(statelessKey{}) == nil {
		c.id = rand.Text() // the transport's session id is a credential, so scripts get a separate one
	}
	parent := s.lifetimeCtx
	if c.stream, _ = ctx.Value(streamKey{}).(*stream); c.stream != nil {
		parent = c.stream.callsCtx
	}
	c.callsCtx, c.cancelCalls = context.WithCancel(c.withCaller(parent))
	s.sessions[peer] = c
	s.activeWork.Go(func() {
		defer context.AfterFunc(s.lifetimeCtx, c.closeConnection)()
		_ = peer.Wait() // Serve returns this error
		c.cancelCalls()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, peer)
	})
	return c, nil
}

// closeConnection cancels the client's calls, which the SDK would otherwise wait for, and closes the connection.
func (c *session) closeConnection() {
	c.cancelCalls()
	if c.stream != nil {
		_ = c.stream.Close() // unblocks the calls that are waiting to write
	}
	_ = c.peer.Close() // Serve returns the error of peer.Wait instead
}

// withCaller returns ctx with a Caller that identifies the session and has no callbacks for logs, progress or forms.
func (c *session) withCaller(ctx context.Context) context.Context {
	return starhost.WithCaller(ctx, starhost.Caller{Channel: channelName, SessionID: c.id})
}

// mergeCancel returns a child of ctx that is also cancelled when otherCtx is done.
func mergeCancel(ctx, otherCtx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(otherCtx, cancel)
	return ctx, func() { stop(); cancel() }
}

// withInputLifetime returns a child of ctx that is also cancelled when the client can send no more messages.
func (c *session) withInputLifetime(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.stream == nil {
		return mergeCancel(ctx, c.callsCtx)
	}
	return mergeCancel(ctx, c.stream.inputCtx)
}

// A requestHandler computes the result of one request.
type requestHandler func(context.Context) (mcp.Result, error)

// handleRequest handles request with the host, or delegates it to sdkHandler.
func (c *session) handleRequest(ctx context.Context, request mcp.Request, sdkHandler requestHandler) (mcp.Result, error) {
	if err := validateParams(request); err != nil {
		return nil, err
	}
	if hostapi.Get(c.host).IsTracing() {
		ctx = extractTraceContext(ctx, request)
	}
	if w := c.watcher.Load(); w != nil && c.markRecent(w) {
		w.requestCheck() // the session was not checked after the calls made while it was idle
	}
	switch req := request.(type) {
	case *mcp.CallToolRequest:
		params := req.Params
		result, err := c.runOrResumeCall(ctx, req, retryParams{"tool", params.Name, params.RequestState, params.InputResponses}, func(ctx context.Context) (mcp.Result, error) {
			return c.callTool(ctx, params)
		})
		if encoded, ok := result.(*encodedResult); ok {
			return c.finalizeResult(req, encoded), nil
		}
		return result, err
	case *mcp.GetPromptRequest:
		params := req.Params
		return c.runOrResumeCall(ctx, req, retryParams{"prompt", params.Name, params.RequestState, params.InputResponses}, func(ctx context.Context) (mcp.Result, error) {
			return c.getPrompt(ctx, params)
		})
	case *mcp.ReadResourceRequest:
		params := req.Params
		return c.runOrResumeCall(ctx, req, retryParams{"resource", params.URI, params.RequestState, params.InputResponses}, func(ctx context.Context) (mcp.Result, error) {
			return c.readResource(ctx, params.URI, isModern(req))
		})
	case *mcp.SubscriptionsListenRequest:
		c.ensureWatcher()
		ctx, cancel := c.withInputLifetime(ctx)
		defer cancel()
		return sdkHandler(ctx)
	}

	ctx, cancel := mergeCancel(c.withCaller(ctx), c.callsCtx)
	defer cancel()
	switch req := request.(type) {
	// Each list is returned in one page, so that a reload cannot occur between pages.
	case *mcp.ListToolsRequest:
		return &mcp.ListToolsResult{Cacheable: newNoCachePolicy(), Tools: c.listTools(c.getListing(ctx))}, nil
	case *mcp.ListPromptsRequest:
		return &mcp.ListPromptsResult{Cacheable: newNoCachePolicy(), Prompts: listPrompts(c.getListing(ctx))}, nil
	case *mcp.ListResourcesRequest:
		return &mcp.ListResourcesResult{Cacheable: newNoCachePolicy(), Resources: listResources(c.getListing(ctx))}, nil
	case *mcp.ListResourceTemplatesRequest:
		return &mcp.ListResourceTemplatesResult{Cacheable: newNoCachePolicy(), ResourceTemplates: listTemplates(c.getListing(ctx))}, nil
	case *mcp.CompleteRequest:
		return c.completeArgument(ctx, req.Params)
	}

	result, err := sdkHandler(ctx)
	if err != nil {
		return nil, err
	}
	switch result := result.(type) {
	case *mcp.InitializeResult:
		c.initialized.Store(true)
		c.ensureWatcher()
		result.Instructions = c.buildInstructions(ctx, request)
	case *mcp.DiscoverResult:
		result.Instructions, result.Cacheable = c.buildInstructions(ctx, request), newNoCachePolicy()
	}
	return result, nil
}

// finalizeResult returns the value that the SDK encodes as the response to req. On a stream, result.members
// bypasses the SDK and is spliced into the output line.
// Passing it through the SDK takes about 15% more CPU time in BenchmarkCall for 1 row, and 70% more for 1,000.
func (c *session) finalizeResult(req mcp.Request, result *encodedResult) mcp.Result {
	if isModern(req) {
		result.Type = "complete"
	}
	if c.stream == nil {
		return result
	}
	c.stream.attachMembers(req.GetID(), result.members)
	return &result.resultEnvelope
}

// isModern reports whether req follows 2026-07-28 or later, where each request
// names its version and the server makes no requests of its own.
func isModern(req mcp.Request) bool {
	version, _ := req.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion].(string)
	return version >= firstModernVersion
}

const firstModernVersion = "2026-07-28"

// newNoCachePolicy returns the cache settings for all host data, which any reload can change.
func newNoCachePolicy() mcp.Cacheable { return mcp.Cacheable{CacheScope: "private"} }

// getListing returns the tools, commands, resources and prompts that are currently available to the client.
func (c *session) getListing(ctx context.Context) *starhost.Listing {
	defer c.watcher.Load().requestCheck() // the listing may differ from the watcher's last one
	return &c.host.Catalog(ctx).Listing
}

// buildInstructions returns the server instructions. Warnings come first, because clients truncate long instructions.
func (c *session) buildInstructions(ctx context.Context, request mcp.Request) string {
	modelContext := c.host.BuildModelContext(ctx)
	if req, ok := request.(interface{ ClientInfo() *mcp.Implementation }); ok && c.opts.OmitModelContext != nil {
		if client := req.ClientInfo(); client != nil && c.opts.OmitModelContext(client.Name) {
			return formatNotice(modelContext.ResponseMetadata)
		}
	}
	parts := []string{formatNotice(modelContext.ResponseMetadata), modelContext.Prompt}
	if string(modelContext.Context) != "{}" {
		parts = append(parts, "Context when this connection began: "+string(modelContext.Context))
	}
	return joinNonEmpty(parts, "\n\n")
}

// joinNonEmpty joins the parts that are not empty.
func joinNonEmpty(parts []string, separator string) string {
	var nonEmpty []string
	for _, part := range parts {
		if part != "" {
			nonEmpty = append(nonEmpty, part)
		}
	}
	return strings.Join(nonEmpty, separator)
}
