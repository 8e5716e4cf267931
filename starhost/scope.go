package starhost

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
)

// A Scope provides a Go handler with the equivalent of the vis module. It is safe for concurrent
// use; its methods are serialized. After the handler has returned, the methods that return an
// error fail and the others do nothing.
type Scope struct {
	env        Env
	mu         sync.Mutex
	invocation *invocation  // nil once the handler has returned, and for a pure function outside a handler
	run        *dialect.Run // nil once the handler has returned
	// callbackOwner identifies the callbacks that this scope can call.
	callbackOwner *contract.Owner
}

type scopeKey struct{}

// ScopeOf returns the scope of the handler that received ctx. For any other context it returns a
// scope with no running handler, so that a handler can be tested without a host.
func ScopeOf(ctx context.Context) *Scope {
	if scope, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		return scope
	}
	return new(Scope)
}

func (s *Scope) detachInvocation() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invocation, s.run = nil, nil
}

func (s *Scope) withInvocation(fn func(*invocation) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.invocation == nil {
		return errors.New("starhost: no handler is running in this scope")
	}
	if err := fn(s.invocation); err != nil {
		return extension.AsError(err)
	}
	return nil
}

func (s *Scope) runIfAttached(fn func(*invocation)) {
	_ = s.withInvocation(func(inv *invocation) error { // ignored after the handler has returned
		fn(inv)
		return nil
	})
}

// Env returns the caller's working directory, project root, session and channel.
func (s *Scope) Env() Env { return s.env }

// Log writes a log record, like vis.log. Secrets are masked in message and in string fields.
func (s *Scope) Log(level slog.Level, message string, fields ...slog.Attr) {
	s.runIfAttached(func(inv *invocation) { inv.WriteLog(level, message, fields...) })
}

// Notify sends text to the user, like vis.notify. An empty level means "info".
func (s *Scope) Notify(level, text string) {
	s.runIfAttached(func(inv *invocation) {
		inv.SendNotice(Notice{Extension: inv.ext.Name, Level: cmp.Or(level, "info"), Text: text})
	})
}

// Feedback adds text to the response's messages for the model, like vis.feedback.
func (s *Scope) Feedback(text string) {
	s.runIfAttached(func(inv *invocation) { inv.AddFeedback(text) })
}

// Link adds link to the result, like vis.link.
func (s *Scope) Link(link Link) { s.runIfAttached(func(inv *invocation) { inv.AddLink(link) }) }

// Publish reports presentation as the call's progress, like vis.publish_activity.
func (s *Scope) Publish(presentation Presentation) {
	s.runIfAttached(func(inv *invocation) { inv.PublishActivity(presentation) })
}

// Ask presents form to the user and waits for the answer, like vis.ask.
func (s *Scope) Ask(form Form) (answer Answer, err error) {
	err = s.withInvocation(func(inv *invocation) (err error) {
		if err = form.ValidateFields(); err == nil {
			answer, err = inv.AskUser(form)
		}
		return err
	})
	return answer, err
}

// Call calls tool with args, like vis.call. Unless target is nil, it decodes the result into the
// value that target points to.
func (s *Scope) Call(tool string, args map[string]any, target any) error {
	return s.withInvocation(func(inv *invocation) error {
		argsByName, err := contract.ConvertFromGo(args, inv.host.limits)
		if err != nil {
			return wrapValidationError(err, CodeInvalidArguments, "invalid arguments for "+tool)
		}
		result, err := inv.CallTool(tool, nil, argsByName.(*starlark.Dict).Items())
		if err != nil || target == nil {
			return err
		}
		return contract.DecodeValue(result, target)
	})
}

// State runs fn in an exclusive transaction on the extension's state. The transaction commits if
// fn returns nil, even if the handler fails afterwards. It rolls back if fn returns an error or
// panics, or if the call is cancelled or times out. fn must not use the scope.
func (s *Scope) State(fn func(*State) error) error {
	return s.withInvocation(func(inv *invocation) error {
		return inv.RunBlockingCall(func(ctx context.Context) error {
			tx, err := inv.beginStateTx(ctx)
			if err != nil {
				return err
			}
			defer tx.Rollback() //nolint:errcheck // does nothing after a commit
			if err := cmp.Or(fn(&State{tx, inv}), ctx.Err()); err != nil {
				return err
			}
			return tx.Commit()
		})
	})
}

// State is the persistent dictionary of a Go extension. It is valid only during one call of
// [Scope.State].
type State struct {
	tx         state.Tx
	invocation *invocation
}

// Get decodes the value of key into the value that target points to, and reports whether key
// exists. An interface value in target gets the types of [Result.Value].
func (s *State) Get(key string, target any) (bool, error) {
	if err := s.invocation.AuthorizeCapabilities(extension.ReadState); err != nil {
		return false, err
	}
	data, ok, err := s.tx.Get(key)
	if err != nil || !ok {
		return false, err
	}
	return true, contract.UnmarshalJSON(data, target)
}

// Set stores value under key, as JSON. A nil value deletes the key.
func (s *State) Set(key string, value any) error {
	data, err := json.Marshal(value)
	if err = cmp.Or(s.invocation.AuthorizeCapabilities(extension.WriteState), err); err != nil {
		return err
	}
	if string(data) == "null" {
		return s.tx.Delete(key)
	}
	return s.tx.Put(key, data)
}

// Keys returns the keys, in the order they were added.
func (s *State) Keys() ([]string, error) {
	if err := s.invocation.AuthorizeCapabilities(extension.ReadState); err != nil {
		return nil, err
	}
	return s.tx.Keys()
}
