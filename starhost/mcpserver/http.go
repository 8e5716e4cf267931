package mcpserver

import (
	"context"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// HTTPOptions configure access control for [Server.Handler].
type HTTPOptions struct {
	// Token is the bearer token that every request must carry.
	Token string
	// NoAuth accepts requests without a token. If NoAuth is false and Token is empty, every request is rejected.
	NoAuth bool
	// Origins lists the allowed values of the Origin header, such as "https://app.example.com". Loopback origins
	// and requests without the header are always allowed.
	Origins []string
}

// sessionIdleTimeout is the time after its last request at which an HTTP session expires.
const sessionIdleTimeout = 24 * time.Hour

// statelessKey marks the context of a session that lasts for one request.
type statelessKey struct{}

// Handler returns the streamable HTTP endpoint, which can be mounted at any path. On a loopback address, it
// also rejects a request whose Host header names another machine.
func (s *Server) Handler(opts HTTPOptions) http.Handler {
	// The SDK serves 2026-07-28 only in stateless mode. Older clients need sessions for elicitation and notifications.
	getServer, limit := func(*http.Request) *mcp.Server { return s.sdk }, int64(s.opts.MaxMessage)
	stateful := mcp.NewStreamableHTTPHandler(getServer, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: limit, SessionTimeout: sessionIdleTimeout})
	stateless := mcp.NewStreamableHTTPHandler(getServer, &mcp.StreamableHTTPOptions{MaxRequestBodyBytes: limit, Stateless: true, PropagateRequestCancellation: true})
	endpoint := s.requireValidVersion(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(versionHeader) >= firstModernVersion {
			stateless.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), statelessKey{}, true)))
			return
		}
		if r.Method == http.MethodDelete {
			s.cancelSessionCalls(r.Header.Get(sessionHeader))
		}
		stateful.ServeHTTP(w, r)
	}))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch origin := r.Header.Get("Origin"); {
		case origin != "" && !isLoopbackOrigin(origin) && !slices.Contains(opts.Origins, origin):
			http.Error(w, fmt.Sprintf("origin %q is not allowed", origin), http.StatusForbidden)
		case !opts.NoAuth && !hasBearerToken(r, opts.Token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "missing or invalid token; expected the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		case s.lifetimeCtx.Err() != nil:
			http.Error(w, errClosed.Error(), http.StatusServiceUnavailable)
		default:
			endpoint.ServeHTTP(w, r)
		}
	})
}

func isLoopbackOrigin(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

func hasBearerToken(r *http.Request, token string) bool {
	scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(credentials), []byte(token)) == 1
}

// cancelSessionCalls cancels the calls of the session that is being deleted. The SDK would otherwise wait for them.
func (s *Server) cancelSessionCalls(sessionID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for peer, c := range s.sessions {
		if sessionID != "" && peer.ID() == sessionID {
			c.cancelCalls()
		}
	}
}
