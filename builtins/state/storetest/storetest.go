// Package storetest provides conformance tests for implementations of [state.Store]. A single test
// function runs all of them:
//
//	func TestStore(t *testing.T) {
//		storetest.Run(t, func(*testing.T) state.Store { return state.NewMemory() })
//	}
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/state"
)

// Run runs the conformance tests. Each subtest calls newStore, which must return an empty store.
func Run(t *testing.T, newStore func(t *testing.T) state.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, state.Store)
	}{
		{"Order", testOrder},
		{"Rollback", testRollback},
		{"AnyKey", testAnyKey},
		{"ValuesAreCopies", testValuesAreCopies},
		{"ScopesAreSeparate", testScopesAreSeparate},
		{"Ended", testEndedTransaction},
		{"Waiting", testBeginBlocks},
		{"Counter", testCounter},
		{"Model", testModel},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, newStore(t)) })
	}
}

func newNotesScope() state.Scope { return state.Scope{Project: "/project", Extension: "notes"} }

// A testTx is a transaction with assertion helpers that fail the test on any error.
type testTx struct {
	state.Tx
	t *testing.T
}

func beginTx(t *testing.T, store state.Store, scope state.Scope) testTx {
	t.Helper()
	tx, err := store.Begin(t.Context(), scope)
	if err != nil {
		t.Fatalf("Begin(%+v): %v", scope, err)
	}
	t.Cleanup(func() { _ = tx.Rollback() })
	return testTx{tx, t}
}

func (c testTx) requireNoError(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c testTx) putValue(key, value string) {
	c.t.Helper()
	c.requireNoError(c.Put(key, []byte(value)))
}

// expectValue asserts the value of key. An empty expected means that key must be absent.
func (c testTx) expectValue(key, expected string) {
	c.t.Helper()
	actual, ok, err := c.Get(key)
	if err != nil || ok != (expected != "") || string(actual) != expected {
		c.t.Fatalf("Get(%.40q) = %.40q, %v, %v; expected %.40q", key, actual, ok, err, expected)
	}
}

func (c testTx) expectKeys(expected ...string) {
	c.t.Helper()
	if actual, err := c.Keys(); err != nil || !slices.Equal(actual, expected) {
		c.t.Fatalf("Keys() = %.40q, %v; expected %.40q", actual, err, expected)
	}
	if actual, err := c.Len(); err != nil || actual != len(expected) {
		c.t.Fatalf("Len() = %d, %v; expected %d", actual, err, len(expected))
	}
}

// expectSize asserts the size that a [state.Sizer] reports for the content values.
func (c testTx) expectSize(values map[string]string) {
	c.t.Helper()
	sizer, ok := c.Tx.(state.Sizer)
	if !ok {
		return
	}
	var expected int64
	for key, value := range values {
		expected += int64(len(key) + len(value))
	}
	if actual, err := sizer.Size(); err != nil || actual != expected {
		c.t.Fatalf("Size() = %d, %v; expected %d", actual, err, expected)
	}
}

func testOrder(t *testing.T, store state.Store) {
	tx := beginTx(t, store, newNotesScope())
	tx.expectKeys()
	tx.putValue("c", "1")
	tx.putValue("a", "2")
	tx.putValue("b", "3")
	tx.requireNoError(tx.Commit())

	tx = beginTx(t, store, newNotesScope())
	tx.putValue("c", "4")
	tx.requireNoError(tx.Delete("a"))
	tx.requireNoError(tx.Delete("absent"))
	tx.expectValue("a", "")
	tx.putValue("a", "5")
	tx.expectKeys("c", "b", "a")
	tx.requireNoError(tx.Commit())

	tx = beginTx(t, store, newNotesScope())
	tx.expectKeys("c", "b", "a")
	tx.expectValue("c", "4")
}

func testRollback(t *testing.T, store state.Store) {
	tx := beginTx(t, store, newNotesScope())
	tx.putValue("changed", "1")
	tx.putValue("deleted", "2")
	tx.requireNoError(tx.Commit())

	tx = beginTx(t, store, newNotesScope())
	tx.putValue("changed", "3")
	tx.putValue("added", "4")
	tx.requireNoError(tx.Delete("deleted"))
	tx.requireNoError(tx.Rollback())

	tx = beginTx(t, store, newNotesScope())
	tx.expectKeys("changed", "deleted")
	tx.expectValue("changed", "1")
}

func testAnyKey(t *testing.T, store state.Store) {
	longKey := strings.Repeat("k", 100_000)
	keys := []string{longKey + "b", "", "\x00", "\xff\xfe", "a", "A", "é", "../a", longKey + "a"}
	tx := beginTx(t, store, newNotesScope())
	for i, key := range keys {
		tx.putValue(key, strconv.Itoa(i))
	}
	tx.requireNoError(tx.Commit())

	tx = beginTx(t, store, newNotesScope())
	tx.expectKeys(keys...)
	tx.expectValue(longKey, "")
	for i, key := range keys {
		tx.expectValue(key, strconv.Itoa(i))
	}
}

func testValuesAreCopies(t *testing.T, store state.Store) {
	expected := strconv.Quote(strings.Repeat("x", 1<<20))
	tx := beginTx(t, store, newNotesScope())
	input := []byte(expected)
	tx.requireNoError(tx.Put("k", input))
	clear(input)
	for range 2 {
		actual, _, err := tx.Get("k")
		tx.requireNoError(err)
		clear(actual)
		tx.expectValue("k", expected)
		tx.requireNoError(tx.Commit())
		tx = beginTx(t, store, newNotesScope())
	}
	retained, _, err := tx.Get("k")
	tx.requireNoError(err)
	tx.putValue("k", "0")
	tx.requireNoError(tx.Commit())
	if !bytes.Equal(retained, []byte(expected)) {
		t.Error("a value changed after its transaction ended")
	}
}

func testScopesAreSeparate(t *testing.T, store state.Store) {
	scopes := []state.Scope{
		newNotesScope(),
		{Project: "/project", Extension: "Notes"},
		{Project: "/project", Extension: "con"},
		{Project: "/other", Extension: "notes"},
		{Extension: "notes"},
	}
	var openTxs []testTx // open concurrently, since scopes must not block each other
	for i, scope := range scopes {
		tx := beginTx(t, store, scope)
		tx.putValue("k", strconv.Itoa(i))
		openTxs = append(openTxs, tx)
	}
	for _, tx := range openTxs {
		tx.requireNoError(tx.Commit())
	}
	for i, scope := range scopes {
		beginTx(t, store, scope).expectValue("k", strconv.Itoa(i))
	}
}

func testEndedTransaction(t *testing.T, store state.Store) {
	for _, endTx := range []func(state.Tx) error{state.Tx.Commit, state.Tx.Rollback} {
		tx := beginTx(t, store, newNotesScope())
		tx.requireNoError(endTx(tx))
		_, _, getErr := tx.Get("k")
		_, keysErr := tx.Keys()
		_, lenErr := tx.Len()
		for i, err := range []error{getErr, keysErr, lenErr, tx.Put("k", []byte("1")), tx.Delete("k"), tx.Commit()} {
			if !errors.Is(err, state.ErrTxDone) {
				t.Errorf("call %d after the transaction ended: got %v, expected ErrTxDone", i, err)
			}
		}
		tx.requireNoError(tx.Rollback())
	}
	beginTx(t, store, newNotesScope()).expectKeys()
}

func testBeginBlocks(t *testing.T, store state.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := store.Begin(ctx, newNotesScope())
	cancel()
	holder := testTx{tx, t}
	holder.requireNoError(err)

	timeoutCtx, cancelTimeout := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancelTimeout()
	if _, err := store.Begin(timeoutCtx, newNotesScope()); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("Begin on a locked scope: got %v, expected the context's error", err)
	}
	holder.putValue("k", "1")
	holder.requireNoError(holder.Commit())

	if _, err := store.Begin(ctx, newNotesScope()); !errors.Is(err, context.Canceled) {
		t.Fatalf("Begin after a cancel: got %v, expected the context's error", err)
	}
	beginTx(t, store, newNotesScope()).expectValue("k", "1")
}

func testCounter(t *testing.T, store state.Store) {
	const workerCount = 60
	increment := func() error {
		tx, err := store.Begin(t.Context(), newNotesScope())
		if err != nil {
			return err
		}
		value, _, err := tx.Get("n")
		n, _ := strconv.Atoi(string(value)) // 0 if the key is absent
		return errors.Join(err, tx.Put("n", []byte(strconv.Itoa(n+1))), tx.Commit())
	}
	var group sync.WaitGroup
	for range workerCount {
		group.Go(func() {
			if err := increment(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	beginTx(t, store, newNotesScope()).expectValue("n", strconv.Itoa(workerCount))
}

// testModel compares seeded random transactions with a reference model: a map and a list of keys. The
// store alternately grows and shrinks, with enough data to span many pages.
func testModel(t *testing.T, store state.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	var savedKeys []string
	savedValues := map[string]string{}
	for iteration := range 120 {
		keys, values := slices.Clone(savedKeys), maps.Clone(savedValues)
		deleteProbability := []float64{0.1, 0.95}[iteration/20%2]
		tx := beginTx(t, store, newNotesScope())
		for range random.IntN(100) {
			key := fmt.Sprint("key", random.IntN(200))
			tx.expectValue(key, values[key])
			if random.Float64() < deleteProbability {
				tx.requireNoError(tx.Delete(key))
				delete(values, key)
				keys = slices.DeleteFunc(keys, func(k string) bool { return k == key })
				continue
			}
			if values[key] == "" {
				keys = append(keys, key)
			}
			values[key] = strconv.Quote(strings.Repeat("v", random.IntN(600)))
			tx.putValue(key, values[key])
		}
		tx.expectKeys(keys...)
		tx.expectSize(values)
		if random.IntN(5) == 0 {
			tx.requireNoError(tx.Rollback())
		} else {
			tx.requireNoError(tx.Commit())
			savedKeys, savedValues = keys, values
		}
	}
}
