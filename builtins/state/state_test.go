package state_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/builtins/state/storetest"
)

func TestMain(m *testing.M) {
	if role := os.Getenv("STATE_TEST_ROLE"); role != "" {
		if err := runChildRole(role, os.Getenv("STATE_TEST_DIR")); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// getIterationCount returns the number of iterations of a stress test: full if STARHOST_FULL is 1, and
// otherwise quick.
func getIterationCount(quick, full int) int {
	if os.Getenv("STARHOST_FULL") == "1" {
		return full
	}
	return quick
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBoltStore(dir string) *state.Bolt {
	return state.NewBolt(func(project string) (string, error) { return filepath.Join(dir, project), nil })
}

// getStatePath returns the path of the file that updateState uses.
func getStatePath(dir string) string { return filepath.Join(dir, "ext-notes.db") }

func updateState(dir string, fn func(state.Tx) error) error {
	return updateScope(newBoltStore(dir), state.Scope{Extension: "notes"}, fn)
}

func updateScope(store state.Store, scope state.Scope, fn func(state.Tx) error) error {
	tx, err := store.Begin(context.Background(), scope)
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func putValue(key, value string) func(state.Tx) error {
	return func(tx state.Tx) error { return tx.Put(key, []byte(value)) }
}

func getValue(key string, value *string) func(state.Tx) error {
	return func(tx state.Tx) error {
		data, _, err := tx.Get(key)
		*value = string(data)
		return err
	}
}

// formatKey returns the key for index i. Keys are hashed, so that insertion order differs from sorted order.
func formatKey(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) }

func putKeys(keyCount int, value string) func(state.Tx) error {
	return func(tx state.Tx) (err error) {
		for i := 0; i < keyCount && err == nil; i++ {
			err = tx.Put(formatKey(i), []byte(value))
		}
		return err
	}
}

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) state.Store { return state.NewMemory() })
}

func TestBolt(t *testing.T) {
	storetest.Run(t, func(t *testing.T) state.Store { return newBoltStore(t.TempDir()) })
}

func TestExtensions(t *testing.T) {
	dir := t.TempDir()
	store := newBoltStore(dir)
	newScope := func(name string) state.Scope { return state.Scope{Project: "project", Extension: name} }
	if actual, err := store.Extensions("project"); actual != nil || err != nil {
		t.Fatalf("before any use: got %q, %v", actual, err)
	}
	expected := []string{"%41", "../up", "A", "Notes", "a", "notes"}
	for _, name := range append(expected, "emptied") {
		requireNoError(t, updateScope(store, newScope(name), putValue("k", "1")))
	}
	requireNoError(t, updateScope(store, newScope("emptied"), func(tx state.Tx) error { return tx.Delete("k") }))
	requireNoError(t, updateScope(store, newScope("only-read"), getValue("k", new(string))))
	requireNoError(t, os.WriteFile(filepath.Join(dir, "project", "stray.db"), nil, 0o600))
	if actual, err := store.Extensions("project"); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("got %q, %v; expected %q", actual, err, expected)
	}

	requireNoError(t, filepath.Walk(filepath.Join(dir, "project"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && (info.Name() != strings.ToLower(info.Name()) || runtime.GOOS != "windows" && info.Mode()&0o077 != 0) {
			t.Errorf("got %v %s, expected a private file with no capitals in its name", info.Mode(), info.Name())
		}
		return err
	}))
	if _, err := store.Begin(t.Context(), newScope(strings.Repeat("x", 300))); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("a long name: got %v", err)
	}
}

func TestManyKeys(t *testing.T) {
	const keyCount = 100_000
	dir := t.TempDir()
	requireNoError(t, updateState(dir, putKeys(keyCount, "1")))
	requireNoError(t, updateState(dir, func(tx state.Tx) error {
		keys, err := tx.Keys()
		if err != nil || len(keys) != keyCount {
			t.Fatalf("got %d keys, %v", len(keys), err)
		}
		for i, key := range keys[:keyCount-1] {
			if key != formatKey(i) {
				t.Fatalf("key %d: got %q, expected %q", i, key, formatKey(i))
			}
			requireNoError(t, tx.Delete(key))
		}
		return nil
	}))
	requireNoError(t, updateState(dir, putValue("last", "2")))
	requireNoError(t, updateState(dir, func(tx state.Tx) error {
		keys, err := tx.Keys()
		if expected := []string{formatKey(keyCount - 1), "last"}; !slices.Equal(keys, expected) {
			t.Errorf("got %q, expected %q", keys, expected)
		}
		return err
	}))
}

func BenchmarkBolt(b *testing.B) {
	for _, n := range []int{10, 10_000, 100_000} {
		dir := b.TempDir()
		b.Run(fmt.Sprint("fill/", n), func(b *testing.B) {
			for b.Loop() {
				os.Remove(getStatePath(dir))
				requireNoError(b, updateState(dir, putKeys(n, `"a value"`)))
			}
		})
		requireNoError(b, updateState(dir, putKeys(n, `"a value"`)))
		for name, fn := range map[string]func(state.Tx) error{"get/": getValue(formatKey(5), new(string)), "put/": putValue(formatKey(5), "1")} {
			b.Run(fmt.Sprint(name, n), func(b *testing.B) {
				for b.Loop() {
					requireNoError(b, updateState(dir, fn))
				}
			})
		}
	}
}

func Example() {
	ctx, scope := context.Background(), state.Scope{Project: "/src/app", Extension: "todo"}
	tx, err := state.NewMemory().Begin(ctx, scope)
	if err != nil {
		panic(err)
	}
	err = errors.Join(tx.Put("open", []byte(`["write docs"]`)), tx.Put("done", []byte(`[]`)))
	keys, _ := tx.Keys()
	fmt.Println(keys, errors.Join(err, tx.Commit()))
	// Output: [open done] <nil>
}

// TestDeepTree adds and deletes ranges of long keys, so that pages split and merge at several levels,
// and checks that none of this is reported as corruption.
func TestDeepTree(t *testing.T) {
	dir, random, model := t.TempDir(), rand.New(rand.NewPCG(1, 2)), map[string]string{}
	drawInt := func(limits ...int) int { return 1 + random.IntN(limits[random.IntN(len(limits))]) }
	for range getIterationCount(40, 2000) {
		requireNoError(t, updateState(dir, func(tx state.Tx) error {
			remove, first, step := drawInt(2) == 1, drawInt(4000), drawInt(2)
			for i := range drawInt(5, 100, 2000) {
				key, actual := fmt.Sprintf("%0127d", first+i*step), ""
				if requireNoError(t, getValue(key, &actual)(tx)); actual != model[key] {
					t.Fatalf("%s: got %q, expected %q", key, actual, model[key])
				}
				if remove {
					delete(model, key)
					requireNoError(t, tx.Delete(key))
				} else {
					model[key] = strings.Repeat("1", drawInt(10, 10, 300, 6000))
					requireNoError(t, putValue(key, model[key])(tx))
				}
			}
			keys, err := tx.Keys()
			if len(keys) != len(model) {
				t.Fatalf("got %d keys, %v; expected %d", len(keys), err, len(model))
			}
			return err
		}))
	}
}
