package builtins

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
)

// State is the vis.state of one handler invocation. The first access begins a transaction, which has exclusive
// access to the extension's state until [State.CommitTransaction].
type State struct {
	scope   extension.Scope
	run     *dialect.Run
	beginTx func(context.Context) (state.Tx, error)

	tx state.Tx // nil if no transaction is open
	// trackedValues holds, by key, the lists and dicts whose changes are written back on commit.
	trackedValues   map[string]trackedValue
	valuesToFreeze  starlark.Tuple
	writtenSizes    map[string]int // bytes by key
	hasFrozenValues bool
	err             error // from a method that cannot return an error, such as Len
}

// A trackedValue is a mutable value that the script has read, and its JSON encoding as last read or written.
type trackedValue struct {
	value      starlark.Value
	storedJSON []byte
}

// NewState returns the state of the handler that executes on run. It calls beginTx to begin each transaction.
func NewState(scope extension.Scope, run *dialect.Run, beginTx func(context.Context) (state.Tx, error)) *State {
	return &State{scope: scope, run: run, beginTx: beginTx}
}

// CommitTransaction commits the open transaction, if there is one. It rolls back instead if the run has stopped or an error
// occurs.
func (s *State) CommitTransaction() error {
	if s.tx == nil {
		return s.err
	}
	defer s.closeTransaction()
	if err := cmp.Or(s.err, s.run.GetStopError()); err != nil {
		return err
	}
	for key, tracked := range s.trackedValues {
		data, err := s.encodeValue(key, tracked.value)
		if err == nil && !bytes.Equal(data, tracked.storedJSON) {
			if err = s.ensureTransaction(extension.WriteState); err == nil {
				err = s.tx.Put(key, data)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := dialect.FreezeValue(s.valuesToFreeze, s.run.GetLimits()); err != nil {
		return err
	}
	s.hasFrozenValues = s.hasFrozenValues || len(s.valuesToFreeze) > 0
	return s.tx.Commit()
}

// closeTransaction rolls back the open transaction, unless it was committed.
func (s *State) closeTransaction() {
	if s.tx != nil {
		_ = s.tx.Rollback() // does nothing after a commit
	}
	s.tx, s.trackedValues, s.valuesToFreeze, s.writtenSizes = nil, nil, nil, nil
}

// GetRetainedSize returns the approximate number of bytes that the open transaction holds in memory.
func (s *State) GetRetainedSize() (size int64) {
	for _, writtenSize := range s.writtenSizes {
		size += int64(writtenSize)
	}
	for _, tracked := range s.trackedValues {
		size += int64(len(tracked.storedJSON))
	}
	return size
}

// FinishHandler ends the last transaction of a handler that returned result and err, and returns the call's final result
// and error. If result is s itself, it is copied to a dict. The transaction rolls back after any error except one
// from fail or vis.fail.
func (s *State) FinishHandler(result starlark.Value, err error) (starlark.Value, error) {
	if result == starlark.Value(s) {
		result, err = s.copyToDict()
	}
	err = s.finishTransaction(err)
	s.err = errHandlerReturned // the run will be reused for another handler
	return result, err
}

var errHandlerReturned = errors.New("its handler has returned")

func (s *State) copyToDict() (starlark.Value, error) {
	items, err := s.readItems()
	dict := starlark.NewDict(len(items))
	for _, item := range items {
		err = cmp.Or(err, dict.SetKey(item[0], item[1]))
	}
	return dict, err
}

func (s *State) finishTransaction(err error) error {
	if err != nil && !errors.Is(err, dialect.ErrExplicitFailure) {
		s.closeTransaction()
	}
	if commitErr := s.CommitTransaction(); commitErr != nil && (err == nil || s.run.GetStopError() == nil) {
		return commitErr
	}
	if !s.hasFrozenValues || !errors.Is(err, dialect.ErrFrozen) {
		return err
	}
	return extension.AsError(err).WithHint("A value read from vis.state freezes at the next blocking call (shell, http, ask, sleep, vis.call), because another call may " +
		"then change it. Read it again from vis.state after the blocking call.")
}

// ensureTransaction checks that the handler has the required capabilities, and begins a transaction unless one is
// open.
func (s *State) ensureTransaction(required extension.Capabilities) error {
	if err := cmp.Or(s.err, s.scope.AuthorizeCapabilities(required)); err != nil {
		return fmt.Errorf("vis.state: %w", err)
	}
	if s.tx != nil {
		return nil
	}
	return s.run.RunBlockingCall(func(ctx context.Context) (err error) {
		s.tx, err = s.beginTx(ctx)
		return err
	})
}

// abortOnError aborts the run if err is not nil. It is for methods that cannot return an error.
func (s *State) abortOnError(err error) {
	if err != nil && s.err == nil {
		s.err = err
		s.run.AbortWithError(err)
	}
}

func (s *State) encodeValue(key string, value starlark.Value) ([]byte, error) {
	value, err := contract.Any.ValidateValue("", value, s.run.GetLimits())
	if err != nil {
		return nil, fmt.Errorf("vis.state[%q]: %w", key, err)
	}
	return contract.AppendValidatedJSON(nil, value), nil
}

// readValue returns the value of key, or nil if key is absent.
func (s *State) readValue(key string) (starlark.Value, error) {
	if err := s.ensureTransaction(extension.ReadState); err != nil {
		return nil, err
	}
	if tracked, ok := s.trackedValues[key]; ok {
		return tracked.value, nil
	}
	data, ok, err := s.tx.Get(key)
	if err != nil || !ok {
		return nil, err
	}
	// A Go handler can store a json.RawMessage that is not UTF-8.
	value, err := contract.ParseJSON(strings.ToValidUTF8(string(data), "\ufffd"), s.run.GetLimits())
	if err != nil {
		return nil, fmt.Errorf("vis.state[%q]: %w", key, err)
	}
	if _, isMutable := value.(starlark.Iterable); isMutable {
		if s.trackedValues == nil {
			s.trackedValues = map[string]trackedValue{}
		}
		// Re-encode the value, because another writer may have formatted the same JSON differently.
		s.trackedValues[key] = trackedValue{value, contract.AppendValidatedJSON(data[:0], value)}
		s.valuesToFreeze = append(s.valuesToFreeze, value)
	}
	return value, nil
}

// writeValue stores a copy of value under key, or deletes key if value is None.
func (s *State) writeValue(key string, value starlark.Value) error {
	if err := s.ensureTransaction(extension.WriteState); err != nil {
		return err
	}
	if value == starlark.None {
		delete(s.trackedValues, key)
		return s.tx.Delete(key)
	}
	if !utf8.ValidString(key) {
		return fmt.Errorf("vis.state: the key %q is not valid UTF-8; encode binary data as base64", key)
	}
	data, err := s.encodeValue(key, value)
	if err != nil {
		return err
	}
	if tracked, ok := s.trackedValues[key]; ok && tracked.value == value {
		s.trackedValues[key] = trackedValue{value, data}
	} else {
		delete(s.trackedValues, key)
	}
	if s.writtenSizes == nil {
		s.writtenSizes = map[string]int{}
	}
	s.writtenSizes[key] = len(key) + len(data)
	return s.tx.Put(key, data)
}

// removeValue deletes key and returns its previous value, or nil if key was absent. The value stays mutable after
// the commit.
func (s *State) removeValue(key string) (starlark.Value, error) {
	freezeCount := len(s.valuesToFreeze)
	value, err := s.readValue(key)
	if err != nil || value == nil {
		return nil, err
	}
	s.valuesToFreeze = s.valuesToFreeze[:freezeCount]
	return value, s.writeValue(key, starlark.None)
}

func (s *State) listKeys(required extension.Capabilities) ([]string, error) {
	if err := s.ensureTransaction(required); err != nil {
		return nil, err
	}
	return s.tx.Keys()
}
