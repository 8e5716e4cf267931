package mcpserver

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

const (
	// checkDelay is the delay between a call and the change check, so that a burst of calls causes one check.
	checkDelay = 20 * time.Millisecond
	// maxSubscriptions limits the subscriptions of a session, and so the number of resources that one check reads.
	maxSubscriptions = 1000
)

// A watcher sends change notifications to one client. A script's dependencies are unknown, so the watcher
// detects changes by re-evaluating lists and resources after each reload and when the [scheduler] selects it.
type watcher struct {
	*session
	trigger trigger
	catalog *starhost.Catalog

	mu            sync.Mutex
	subscriptions map[string]*subscription
}

type subscription struct {
	referenceCount int // a 2026-07-28 client can have several listen requests for one resource
	digest         [sha256.Size]byte
}

// ensureWatcher starts the session's watcher, if it has none yet.
func (c *session) ensureWatcher() *watcher {
	c.startWatcherOnce.Do(func() {
		changed := c.host.Changed()
		w := &watcher{session: c, trigger: make(trigger, 1), subscriptions: map[string]*subscription{}}
		c.markRecent(w) // precedes the baseline catalog, so that no call between the two is missed
		w.catalog = c.host.Catalog(c.callsCtx)
		c.watcher.Store(w)
		c.activeWork.Go(func() {
			defer c.scheduler.removeWatcher(w)
			c.runCheckLoop(c.callsCtx, w.trigger, changed, w.checkForChanges)
		})
	})
	return c.watcher.Load()
}

// requestCheck schedules a change check. It does nothing if w is nil.
func (w *watcher) requestCheck() {
	if w != nil {
		w.trigger.requestCheck()
	}
}

// A trigger holds at most one pending request for a change check.
type trigger chan struct{}

func (t trigger) requestCheck() {
	select {
	case t <- struct{}{}:
	default:
	}
}

// runCheckLoop calls check after each reload, and checkDelay after each value on requested, until ctx is done.
// changed is the result of Host.Changed at the baseline.
func (s *Server) runCheckLoop(ctx context.Context, requested trigger, changed <-chan struct{}, check func(reloaded bool)) {
	pending := requested
	var delayElapsed <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-pending:
			pending, delayElapsed = nil, time.After(checkDelay)
			continue
		case <-delayElapsed:
		case <-changed:
		}
		previous := changed
		pending, delayElapsed, changed = requested, nil, s.host.Changed()
		check(changed != previous)
	}
}

func (w *watcher) checkForChanges(reloaded bool) {
	if reloaded || w.catalog.IsDynamic {
		w.checkListsChanged()
	}
	w.checkResourcesChanged()
}

func (w *watcher) checkListsChanged() {
	previous := &w.catalog.Listing
	w.catalog = w.host.Catalog(w.callsCtx)
	current := &w.catalog.Listing
	if reflect.DeepEqual(previous, current) {
		return
	}
	if !slices.EqualFunc(w.selectExposedTools(previous), w.selectExposedTools(current), isSameTool) {
		sendNotification(w.session, "notifications/tools/list_changed", &mcp.ToolListChangedParams{}, w.peer.NotifyToolListChanged)
	}
	if !reflect.DeepEqual(listPrompts(previous), listPrompts(current)) {
		sendNotification(w.session, "notifications/prompts/list_changed", &mcp.PromptListChangedParams{}, w.peer.NotifyPromptListChanged)
	}
	if !reflect.DeepEqual(listResources(previous), listResources(current)) || !reflect.DeepEqual(listTemplates(previous), listTemplates(current)) {
		sendNotification(w.session, "notifications/resources/list_changed", &mcp.ResourceListChangedParams{}, w.peer.NotifyResourceListChanged)
	}
}

// isSameTool reports whether a and b convert to the same MCP tool. After a reload most specs are equal, so it
// compares them before converting.
func isSameTool(a, b *starhost.Spec) bool {
	return reflect.DeepEqual(a, b) || reflect.DeepEqual(convertTool(a), convertTool(b))
}

// listSubscriptions returns the subscribed URIs, sorted.
func (w *watcher) listSubscriptions() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.subscriptions))
}

func (w *watcher) checkResourcesChanged() {
	for _, uri := range w.listSubscriptions() {
		if w.updateDigest(uri, w.computeDigest(w.callsCtx, uri)) {
			sendNotification(w.session, "notifications/resources/updated", &mcp.ResourceUpdatedNotificationParams{URI: uri}, w.peer.NotifyResourceUpdated)
		}
	}
}

// updateDigest stores digest for uri, and reports whether it changed. It returns false if uri is no longer subscribed.
func (w *watcher) updateDigest(uri string, digest [sha256.Size]byte) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	existing := w.subscriptions[uri]
	if existing == nil || existing.digest == digest {
		return false
	}
	existing.digest = digest
	return true
}

// computeDigest returns a hash of the content or error that results from reading uri.
func (s *Server) computeDigest(ctx context.Context, uri string) [sha256.Size]byte {
	resource, err := s.loadResource(ctx, uri)
	return sha256.Sum256(fmt.Append(nil, resource.Content, err))
}

// sendNotification sends a notification directly to a client that sent initialize. For a 2026-07-28 client it
// calls notifyListeners, which sends it only to matching listen requests.
func sendNotification[P mcp.Params](c *session, method string, params P, notifyListeners func(context.Context, P) error) {
	var err error
	switch {
	case c.callsCtx.Err() != nil: // the session has ended, and the detected change is only a cancellation error
	case c.initialized.Load():
		_, err = c.sendToSession(c.callsCtx, method, &mcp.ServerRequest[P]{Session: c.peer, Params: params})
	default:
		err = notifyListeners(c.callsCtx, params)
	}
	if err != nil { // expected over HTTP, where a client need not keep a notification stream open
		c.opts.Logger.Debug("sending "+method, "error", err)
	}
}

func (s *Server) handleSubscribe(ctx context.Context, req *mcp.SubscribeRequest) error {
	c, err := s.ensureSession(ctx, req.Session)
	if err != nil {
		return err
	}
	w, uri := c.ensureWatcher(), req.Params.URI
	defer w.requestCheck() // detects a change that occurs while the digest is computed
	digest := c.computeDigest(c.withCaller(ctx), uri)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch existing := w.subscriptions[uri]; {
	case existing != nil:
		existing.referenceCount++
	case len(w.subscriptions) == maxSubscriptions:
		return newInvalidParamsError("subscribe to %s: the session has reached the limit of %d subscriptions", uri, maxSubscriptions)
	default:
		w.subscriptions[uri] = &subscription{1, digest}
		s.scheduler.addSubscriber(w, uri, digest)
	}
	return nil
}

func (s *Server) handleUnsubscribe(ctx context.Context, req *mcp.UnsubscribeRequest) error {
	c, err := s.ensureSession(ctx, req.Session)
	if err != nil {
		return err
	}
	w := c.ensureWatcher()
	w.mu.Lock()
	defer w.mu.Unlock()
	if existing := w.subscriptions[req.Params.URI]; existing != nil {
		if existing.referenceCount--; existing.referenceCount == 0 || c.initialized.Load() {
			delete(w.subscriptions, req.Params.URI)
			s.scheduler.removeSubscriber(w, req.Params.URI)
		}
	}
	return nil
}
