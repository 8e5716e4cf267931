package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/starhost-dev/starhost/builtins/state"
)

func readStateFile(t *testing.T, dir string) []byte {
	t.Helper()
	data, err := os.ReadFile(getStatePath(dir))
	requireNoError(t, err)
	return data
}

// expectCorruptionError asserts that err is ErrCorrupt and names the file, and that the file still contains data.
func expectCorruptionError(t *testing.T, err error, dir string, data []byte) {
	t.Helper()
	if !errors.Is(err, state.ErrCorrupt) || !strings.Contains(err.Error(), getStatePath(dir)) {
		t.Fatalf("got %v, expected ErrCorrupt for %s", err, getStatePath(dir))
	}
	if !bytes.Equal(readStateFile(t, dir), data) {
		t.Fatalf("the file was changed, after %v", err)
	}
}

// editWithBolt modifies the state file directly through bbolt.
func editWithBolt(t *testing.T, dir string, edit func(*bbolt.Tx) error) {
	db, err := bbolt.Open(getStatePath(dir), 0o600, nil)
	requireNoError(t, err)
	requireNoError(t, errors.Join(db.Update(edit), db.Close()))
}

func TestCorruptFileIsReportedAndUnchanged(t *testing.T) {
	dir, pageSize := t.TempDir(), os.Getpagesize()
	requireNoError(t, updateState(dir, putKeys(1000, `"a value"`)))
	original := readStateFile(t, dir)
	zeroRange := func(from, to int) []byte { return slices.Concat(original[:from], make([]byte, to-from), original[to:]) }
	for name, data := range map[string][]byte{
		"empty":                       {},
		"text":                        bytes.Repeat([]byte("not a database\n"), 5000),
		"truncated in a header":       original[:pageSize+20],
		"truncated after the headers": original[:2*pageSize],
		"truncated in the data":       original[:6*pageSize+1],
		"first header":                zeroRange(0, pageSize),
		"second header":               zeroRange(pageSize, 2*pageSize),
		"data":                        zeroRange(2*pageSize, len(original)),
		"values":                      bytes.ReplaceAll(original, []byte("a value"), []byte("a valuE")),
		"a key":                       bytes.ReplaceAll(original, []byte(formatKey(7)), []byte(formatKey(7)[:7]+"!")),
	} {
		t.Run(name, func(t *testing.T) {
			requireNoError(t, os.WriteFile(getStatePath(dir), data, 0o600))
			err := updateState(dir, func(tx state.Tx) error {
				_, _, _ = tx.Get(formatKey(7)) // Even if this error is ignored, nothing is written.
				_ = tx.Put("new", []byte("1"))
				return nil
			})
			expectCorruptionError(t, err, dir, data)
		})
	}
}

func TestForeignBoltFileIsRejected(t *testing.T) {
	dir := t.TempDir()
	editWithBolt(t, dir, func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket([]byte("other"))
		return err
	})
	data := readStateFile(t, dir)
	expectCorruptionError(t, updateState(dir, putValue("k", "1")), dir, data)
}

func TestNewerFormat(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, updateState(dir, putValue("k", "1")))
	editWithBolt(t, dir, func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("2")) })
	data := readStateFile(t, dir)
	err := updateState(dir, putValue("k", "2"))
	expected := "state file " + getStatePath(dir) + ": written by a newer starhost: got format 2, expected 1; upgrade to read it"
	if !errors.Is(err, state.ErrNewerFormat) || err.Error() != expected || !bytes.Equal(readStateFile(t, dir), data) {
		t.Errorf("got %v, expected %s", err, expected)
	}
}

func TestFormat1(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	requireNoError(t, updateState(dir, putValue("added", "4")))
	requireNoError(t, updateState(dir, func(tx state.Tx) error {
		keys, err := tx.Keys()
		if expected := []string{"z", "", strings.Repeat("long", 50), "added"}; !slices.Equal(keys, expected) {
			t.Errorf("got %q, expected %q", keys, expected)
		}
		for i, key := range keys {
			if value, _, err := tx.Get(key); string(value) != fmt.Sprint(i+1) {
				t.Errorf("%q: got %q, %v", key, value, err)
			}
		}
		return err
	}))
}

func TestReadingWritesNothing(t *testing.T) {
	dir := t.TempDir()
	read := func(tx state.Tx) error { return errors.Join(getValue("k", new(string))(tx), tx.Delete("absent")) }
	requireNoError(t, updateState(dir, read))
	if _, err := os.Stat(getStatePath(dir)); err == nil {
		t.Error("a read created the file")
	}
	requireNoError(t, updateState(dir, putValue("k", "1")))
	data := readStateFile(t, dir)
	requireNoError(t, updateState(dir, read))
	if !bytes.Equal(readStateFile(t, dir), data) {
		t.Error("a read changed the file")
	}
}

// TestFlippedBits flips one bit at a time, mostly in page headers and element tables. Each transaction
// must then either read the stored values, or report corruption and write nothing.
func TestFlippedBits(t *testing.T) {
	for _, keyCount := range []int{3, 200} {
		dir, pageSize := t.TempDir(), os.Getpagesize()
		requireNoError(t, updateState(dir, putKeys(keyCount, `"a value"`)))
		requireNoError(t, updateState(dir, putValue("other", "1")))
		original := readStateFile(t, dir)
		usedPageCount, random := (len(bytes.TrimRight(original, "\x00"))-1)/pageSize+1, rand.New(rand.NewPCG(1, 2))
		for range getIterationCount(400, 50_000) {
			data := bytes.Clone(original)
			offset := random.IntN(usedPageCount)*pageSize + random.IntN([]int{64, 512, pageSize}[random.IntN(3)])
			data[offset] ^= 1 << random.IntN(8)
			requireNoError(t, errors.Join(os.Remove(getStatePath(dir)), os.WriteFile(getStatePath(dir), data, 0o600)))
			err := updateState(dir, func(tx state.Tx) error {
				for i := range keyCount {
					if value, _, err := tx.Get(formatKey(i)); err != nil {
						return err
					} else if string(value) != `"a value"` {
						return fmt.Errorf("with byte %d changed to %#x, key %d reads as %q", offset, data[offset], i, value)
					}
				}
				_, err := tx.Keys()
				return errors.Join(err, tx.Put("new", []byte("1")), tx.Delete(formatKey(0)))
			})
			if errors.Is(err, state.ErrNewerFormat) && original[offset] == '1' {
				continue // The flipped bit increased the format version.
			}
			if err != nil {
				expectCorruptionError(t, err, dir, data)
			}
		}
	}
}
