// Package state stores each extension's data as an ordered dictionary of JSON values, modified in
// exclusive transactions.
//
// [Bolt] stores it on disk and [Memory] in memory, and package postgres in a database. Package storetest provides
// conformance tests for other implementations of [Store].
package state

import (
	"context"
	"errors"

	"github.com/starhost-dev/starhost/builtins/state/internal/table"
)

// A Scope identifies one dictionary.
type Scope struct {
	Project   string // "namespace:NAME"; else the project's root directory, or "" for state shared by all projects
	Extension string
}

// A Store holds a dictionary for each scope. It is safe for concurrent use.
type Store interface {
	// Begin blocks until no goroutine or process has a transaction on scope, and starts one. If ctx is
	// done first, it returns ctx.Err(). Once Begin has returned, ctx has no effect.
	Begin(ctx context.Context, scope Scope) (Tx, error)
}

// A Lister is a [Store] that can list its scopes. The state commands use it to
// show the state of extensions that are no longer loaded.
type Lister interface {
	// Extensions returns the sorted names of the extensions that have state in project.
	Extensions(project string) ([]string, error)
}

// A SecretHolder is a [Store] that has credentials. A host masks them, and withholds them from commands.
type SecretHolder interface {
	// Secrets returns each credential, by the name of the environment variable that conventionally holds it.
	Secrets() map[string]string
}

// A Tx is a transaction with exclusive access to one scope until Commit or Rollback. It reads its own
// writes. Any string is a valid key. It is not safe for concurrent use.
type Tx interface {
	// Get returns the JSON stored under key. The caller owns the returned slice.
	Get(key string) (value []byte, ok bool, err error)
	// Put stores a copy of value. A new key is appended to the key order, and an existing key keeps its position.
	Put(key string, value []byte) error
	// Delete removes key. It does nothing if key is absent.
	Delete(key string) error
	// Keys returns the keys in insertion order.
	Keys() ([]string, error)
	// Len returns the number of keys.
	Len() (int, error)
	// Commit stores the writes atomically and durably. It ends the transaction even if it fails.
	Commit() error
	// Rollback discards the writes and ends the transaction. It does nothing if the transaction has
	// already ended, so it can be deferred.
	Rollback() error
}

// A Sizer is a [Tx] that knows the size of its scope. If a host limits that size and the transaction is not a
// Sizer, the host reads every value before the transaction's first write.
type Sizer interface {
	// Size returns the total number of bytes in the keys and values, including uncommitted writes.
	Size() (int64, error)
}

// A RemoteTx is a [Tx] whose methods can block on a network. The host sets a context before it calls each
// method, so that a stalled server cannot keep a call beyond its deadline.
type RemoteTx interface {
	Tx
	// SetContext makes the following methods fail when ctx is done. Rollback must never block.
	SetContext(ctx context.Context)
}

var (
	// ErrTxDone is returned by a transaction that has ended.
	ErrTxDone = table.ErrTxDone
	// ErrCorrupt is wrapped by the error for a state file that fails an integrity check.
	ErrCorrupt = errors.New("corrupt database")
	// ErrNewerFormat is wrapped by the error for a file or a schema from a later release.
	ErrNewerFormat = errors.New("written by a newer starhost")
)
