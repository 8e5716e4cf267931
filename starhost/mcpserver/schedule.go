package mcpserver

import (
	"context"
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/starhost-dev/starhost/starhost"
)

// maxRecentSessions is the number of most recently active sessions that are checked for changes after every call.
const maxRecentSessions = 8

// A scheduler selects the sessions to check for changes after a call. An activation callback or a resource may
// depend on the session, so a check runs it once per session. Checking all sessions would make the cost of a
// call grow with the number of idle sessions.
//
// The recent sessions are always checked. One shared check, which runs without a session id, covers the idle
// sessions: they are checked only when it finds a change, or at their own next request.
type scheduler struct {
	mu            sync.Mutex
	recent        []*watcher                     // least recently active first
	subscriptions map[string]*sharedSubscription // by URI

	sharedTrigger   trigger
	startSharedOnce sync.Once
}

// A sharedSubscription holds the subscribers of one resource, and the digest
// that all of them have seen. The digest is zero if they may have seen different ones.
type sharedSubscription struct {
	watchers map[*watcher]struct{}
	digest   [sha256.Size]byte
}

// scheduleChecks requests change checks after a call by c, which may have changed any client's lists or resources.
func (c *session) scheduleChecks() {
	c.watcher.Load().requestCheck() // other sessions may have evicted it from scheduler.recent during the call
	c.scheduler.sharedTrigger.requestCheck()
	c.scheduler.mu.Lock()
	defer c.scheduler.mu.Unlock()
	for _, w := range c.scheduler.recent {
		w.requestCheck()
	}
}

// markRecent makes w the most recently active watcher, and reports whether it was idle.
func (s *Server) markRecent(w *watcher) (wasIdle bool) {
	scheduler := &s.scheduler
	scheduler.mu.Lock()
	defer scheduler.mu.Unlock()
	if len(scheduler.recent) == maxRecentSessions && !slices.Contains(scheduler.recent, w) {
		// The shared check needs its baseline before any session becomes idle. Computing that runs scripts, so the
		// lock is released.
		scheduler.mu.Unlock()
		scheduler.startSharedOnce.Do(s.startSharedChecks)
		scheduler.mu.Lock()
	}
	index := slices.Index(scheduler.recent, w)
	if index >= 0 {
		scheduler.recent = slices.Delete(scheduler.recent, index, index+1)
	} else if len(scheduler.recent) == maxRecentSessions {
		scheduler.recent = slices.Delete(scheduler.recent, 0, 1)
	}
	scheduler.recent = append(scheduler.recent, w)
	return index < 0
}

// addSubscriber records that w subscribes to uri. digest is the hash of the content that w has seen.
func (s *scheduler) addSubscriber(w *watcher, uri string, digest [sha256.Size]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch shared := s.subscriptions[uri]; {
	case w.callsCtx.Err() != nil: // removeWatcher may already have run
	case shared == nil:
		s.subscriptions[uri] = &sharedSubscription{map[*watcher]struct{}{w: {}}, digest}
	default:
		if shared.watchers[w] = struct{}{}; shared.digest != digest {
			clear(shared.digest[:])
		}
	}
}

func (s *scheduler) removeSubscriber(w *watcher, uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if shared := s.subscriptions[uri]; shared != nil {
		if delete(shared.watchers, w); len(shared.watchers) == 0 {
			delete(s.subscriptions, uri)
		}
	}
}

// removeWatcher releases the watcher of a session that has ended.
func (s *scheduler) removeWatcher(w *watcher) {
	for _, uri := range w.listSubscriptions() {
		s.removeSubscriber(w, uri)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent = slices.DeleteFunc(s.recent, func(other *watcher) bool { return other == w })
}

func (s *Server) startSharedChecks() {
	ctx := starhost.WithCaller(s.lifetimeCtx, starhost.Caller{Channel: channelName})
	changed := s.host.Changed()
	catalog := s.host.Catalog(ctx)
	s.checkSharedSubscriptions(ctx)
	s.activeWork.Go(func() {
		s.runCheckLoop(ctx, s.scheduler.sharedTrigger, changed, func(reloaded bool) {
			if previous := catalog; reloaded || catalog.IsDynamic {
				if catalog = s.host.Catalog(ctx); !reflect.DeepEqual(&previous.Listing, &catalog.Listing) {
					s.checkAllSessions()
				}
			}
			s.checkSharedSubscriptions(ctx)
		})
	})
}

func (s *Server) checkAllSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.sessions {
		c.watcher.Load().requestCheck()
	}
}

// checkSharedSubscriptions reads each subscribed resource once, and requests a check by its subscribers if it changed.
func (s *Server) checkSharedSubscriptions(ctx context.Context) {
	scheduler := &s.scheduler
	scheduler.mu.Lock()
	subscriptions := maps.Clone(scheduler.subscriptions)
	scheduler.mu.Unlock()
	for uri, shared := range subscriptions {
		digest := s.computeDigest(ctx, uri)
		scheduler.mu.Lock()
		if shared.digest != digest {
			shared.digest = digest
			for w := range shared.watchers {
				w.requestCheck()
			}
		}
		scheduler.mu.Unlock()
	}
}
