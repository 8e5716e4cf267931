//go:build unix

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/builtins/state/postgres"
	"github.com/starhost-dev/starhost/builtins/state/storetest"
)

var notesScope = state.Scope{Project: "tenant", Extension: "notes"}

func openStore(t *testing.T, url string) *postgres.Store {
	store, err := postgres.Open(url)
	requireNoError(t, err)
	t.Cleanup(func() { store.Close() })
	return store
}

func beginTx(t *testing.T, store state.Store, scope state.Scope) state.RemoteTx {
	t.Helper()
	tx, err := store.Begin(t.Context(), scope)
	requireNoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx.(state.RemoteTx)
}

func incrementCounter(ctx context.Context, store state.Store, scope state.Scope) error {
	tx, err := store.Begin(ctx, scope)
	if err != nil {
		return err
	}
	value, _, err := tx.Get("n")
	n, _ := strconv.Atoi(string(value))
	return errors.Join(err, tx.Put("n", []byte(strconv.Itoa(n+1))), tx.Commit())
}

func expectCounter(t *testing.T, store state.Store, expected int) {
	t.Helper()
	tx := beginTx(t, store, notesScope)
	if actual, _, err := tx.Get("n"); err != nil || string(actual) != strconv.Itoa(expected) {
		t.Errorf("n = %s, %v; expected %d", actual, err, expected)
	}
	requireNoError(t, tx.Rollback())
}

func TestStore(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	t.Run("Conformance", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) state.Store { return openStore(t, formatURL(s.address, s.createDatabase(t))) })
	})
	for name, test := range map[string]func(*testing.T, *server, string){
		"ConcurrentStores":  testConcurrentStores,
		"BusyScope":         testBusyScopeLeavesConnectionsFree,
		"ListExtensions":    testListExtensions,
		"NewerSchema":       testNewerSchemaIsNotModified,
		"StalledServer":     testStalledServer,
		"LostConnection":    testLostConnection,
		"Restart":           testRestart,
		"PasswordInNoError": testPasswordIsInNoError,
	} {
		t.Run(name, func(t *testing.T) { test(t, s, s.createDatabase(t)) })
	}
}

// testConcurrentStores also creates the schema from all stores at once.
func testConcurrentStores(t *testing.T, s *server, database string) {
	const storeCount, incrementCount = 6, 20
	var group sync.WaitGroup
	for range storeCount {
		store := openStore(t, formatURL(s.address, database))
		for range incrementCount {
			group.Go(func() {
				if err := incrementCounter(t.Context(), store, notesScope); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	expectCounter(t, openStore(t, formatURL(s.address, database)), storeCount*incrementCount)
}

func testBusyScopeLeavesConnectionsFree(t *testing.T, s *server, database string) {
	holder := beginTx(t, openStore(t, formatURL(s.address, database)), notesScope)
	store := openStore(t, formatURL(s.address, database)+"&pool_max_conns=2")
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() { _ = incrementCounter(t.Context(), store, notesScope) })
	}
	for range 20 {
		requireNoError(t, incrementCounter(t.Context(), store, state.Scope{Project: "other", Extension: "notes"}))
	}
	requireNoError(t, holder.Rollback())
	group.Wait()
	expectCounter(t, store, 10)
}

func testListExtensions(t *testing.T, s *server, database string) {
	store := openStore(t, formatURL(s.address, database))
	for _, scope := range []state.Scope{{Project: "a", Extension: "z"}, {Project: "a", Extension: "B"}, {Extension: "user"}, {Project: "a", Extension: "emptied"}} {
		requireNoError(t, incrementCounter(t.Context(), store, scope))
	}
	tx := beginTx(t, store, state.Scope{Project: "a", Extension: "emptied"})
	requireNoError(t, errors.Join(tx.Delete("n"), tx.Commit()))
	for project, expected := range map[string][]string{"a": {"B", "z"}, "": {"user"}, "b": nil} {
		if actual, err := store.Extensions(project); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("Extensions(%q) = %q, %v; expected %q", project, actual, err, expected)
		}
	}
}

func testNewerSchemaIsNotModified(t *testing.T, s *server, database string) {
	store := openStore(t, formatURL(s.address, database))
	requireNoError(t, incrementCounter(t.Context(), store, notesScope))
	s.executeSQL(t, database, "UPDATE starhost_schema SET version = 2")
	if err := incrementCounter(t.Context(), store, notesScope); !errors.Is(err, state.ErrNewerFormat) {
		t.Errorf("got %v, expected ErrNewerFormat", err)
	}
	s.executeSQL(t, database, "UPDATE starhost_schema SET version = 1")
	expectCounter(t, store, 1)
}

func testStalledServer(t *testing.T, s *server, database string) {
	p := startProxy(t, s.address)
	store := openStore(t, formatURL(p.address, database))
	requireNoError(t, incrementCounter(t.Context(), store, notesScope))
	for name, operation := range map[string]func(context.Context, state.Tx) error{
		"Get":    func(_ context.Context, tx state.Tx) error { _, _, err := tx.Get("other"); return err },
		"Keys":   func(_ context.Context, tx state.Tx) error { _, err := tx.Keys(); return err },
		"Commit": func(_ context.Context, tx state.Tx) error { return tx.Commit() },
		"Begin": func(ctx context.Context, _ state.Tx) error {
			return incrementCounter(ctx, store, state.Scope{Extension: "other"})
		},
	} {
		tx := beginTx(t, store, notesScope)
		requireNoError(t, tx.Put("n", []byte("99")))
		p.isStalled.Store(true)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		tx.SetContext(ctx)
		if err := operation(ctx, tx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v, expected the context's error", name, err)
		}
		cancel()
		requireNoError(t, tx.Rollback())
		p.isStalled.Store(false)
		p.closeConnections()
		expectCounter(t, store, 1)
	}
}

func testLostConnection(t *testing.T, s *server, database string) {
	p := startProxy(t, s.address)
	store := openStore(t, formatURL(p.address, database))
	requireNoError(t, incrementCounter(t.Context(), store, notesScope))
	tx := beginTx(t, store, notesScope)
	requireNoError(t, tx.Put("n", []byte("99")))
	p.closeConnections()
	if err := tx.Commit(); err == nil || !strings.Contains(err.Error(), "connection was lost") {
		t.Errorf("Commit: got %v, expected a lost connection", err)
	}
	expectCounter(t, store, 1)
}

// testRestart checks that a commit survives a crash, and that the next transaction replaces the closed connections.
func testRestart(t *testing.T, s *server, database string) {
	store := openStore(t, formatURL(s.address, database))
	var idleTxs []state.Tx
	for i := range 3 {
		idleTxs = append(idleTxs, beginTx(t, store, state.Scope{Extension: fmt.Sprint(i)}))
	}
	for _, tx := range idleTxs {
		requireNoError(t, tx.Commit())
	}
	requireNoError(t, incrementCounter(t.Context(), store, notesScope))
	s.crashAndRestart()
	expectCounter(t, store, 1)
}

func testPasswordIsInNoError(t *testing.T, s *server, database string) {
	const secret = "hunter2"
	for _, url := range []string{
		"postgres://app:" + secret + "@" + s.address + "/" + database,
		"postgres://app:" + secret + "@" + findFreeAddress(t) + "/" + database,
		"postgres://app:" + secret + "@127.0.0.1:port/db",
		"postgres://app:" + secret + "%zz@" + s.address,
		"postgres://app:1/" + secret + "@" + s.address,
		"postgres://app:x@" + secret + "@" + s.address,
		"postgres://" + s.address + "?password=x@" + secret,
		"postgres://" + s.address + "?password=" + secret + "&sslmode=wrong",
		"postgres://" + s.address + "?password=" + secret + "&pool_max_conns=0",
		"mysql://app:" + secret + "@" + s.address,
		"app:" + secret,
	} {
		store, err := postgres.Open(url)
		if err == nil {
			err = errors.Join(incrementCounter(t.Context(), store, notesScope), store.Close())
		}
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: got %v, expected an error without the password", url, err)
		}
	}
}
