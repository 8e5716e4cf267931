// Package keylock provides a mutex for each string key, whose acquisition can be cancelled.
package keylock

import (
	"context"
	"sync"
)

// A Set holds a FIFO queue of goroutines for each key that is in use. The zero value is ready to use.
type Set struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	semaphore chan struct{} // capacity 1; full while a goroutine holds the key
	refCount  int           // guarded by Set.mu
}

// LockKey blocks until no other goroutine holds key, or returns ctx.Err(). The caller must call unlock exactly once.
func (s *Set) LockKey(ctx context.Context, key string) (unlock func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	q := s.retainQueue(key)
	select {
	case q.semaphore <- struct{}{}:
		return func() {
			<-q.semaphore
			s.releaseQueue(key, q)
		}, nil
	case <-ctx.Done():
		s.releaseQueue(key, q)
		return nil, ctx.Err()
	}
}

func (s *Set) retainQueue(key string) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queues[key]
	if q == nil {
		if s.queues == nil {
			s.queues = map[string]*queue{}
		}
		q = &queue{semaphore: make(chan struct{}, 1)}
		s.queues[key] = q
	}
	q.refCount++
	return q
}

func (s *Set) releaseQueue(key string, q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.refCount--; q.refCount == 0 {
		delete(s.queues, key)
	}
}
