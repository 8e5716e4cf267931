//go:build unix

package state_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/starhost-dev/starhost/builtins/state"
)

// runRestrictedRole runs one transaction with reduced privileges or a file size limit.
func runRestrictedRole(role, dir string) error {
	if role == "full disk" {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 20_000, Max: 20_000}); err != nil {
			return err
		}
		return updateState(dir, advanceGeneration(new(int)))
	}
	// Root bypasses permissions, so drop privileges. Change directory first, since an unprivileged
	// user may be unable to traverse the parents of dir.
	if err := os.Chdir(dir); err != nil {
		return err
	}
	if os.Getuid() == 0 {
		if err := syscall.Setuid(65534); err != nil {
			return err
		}
	}
	if role == "read" {
		return updateState(".", verifyGeneration(new(int)))
	}
	return updateState(".", advanceGeneration(new(int)))
}

// expectWriteFailure runs a child process whose transaction must fail with cause and leave the state unchanged.
func expectWriteFailure(t *testing.T, role, dir, cause string, steps int) {
	t.Helper()
	out, err := newChildCommand(t, role, dir).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "ext-notes.db") || !strings.Contains(string(out), cause) {
		t.Errorf("got %v, %q; expected the file's name and %q", err, out, cause)
	}
	t.Logf("%s", out)
	if _, err := os.Stat(getStatePath(dir) + ".new"); err == nil {
		t.Error("a temporary file was left")
	}
	var n int
	if err := updateState(dir, verifyGeneration(&n)); err != nil || n != steps {
		t.Errorf("afterwards: got step %d, %v; expected %d", n, err, steps)
	}
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	for steps := range 4 {
		expectWriteFailure(t, "full disk", dir, "file too large", steps)
		requireNoError(t, updateState(dir, advanceGeneration(new(int))))
	}
}

func TestReadOnlyDirectory(t *testing.T) {
	for steps := range 2 {
		dir := t.TempDir()
		requireNoError(t, updateState(dir, func(tx state.Tx) error {
			if steps == 0 {
				return nil
			}
			return advanceGeneration(new(int))(tx)
		}))
		files, err := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			err = errors.Join(err, os.Chmod(file, 0o444))
		}
		requireNoError(t, errors.Join(err, os.Chmod(dir, 0o555)))
		t.Cleanup(func() { requireNoError(t, os.Chmod(dir, 0o700)) })

		expectWriteFailure(t, "write", dir, "permission denied", steps)
		if out, err := newChildCommand(t, "read", dir).CombinedOutput(); err != nil {
			t.Errorf("reading: %v, %s", err, out)
		}
	}
}

func TestFileTruncatedDuringTransaction(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, updateState(dir, putKeys(1000, "1")))
	err := updateState(dir, func(tx state.Tx) error {
		_, err := tx.Keys()
		requireNoError(t, errors.Join(err, os.Truncate(getStatePath(dir), 0)))
		return getValue(formatKey(1), new(string))(tx)
	})
	expectCorruptionError(t, err, dir, nil)
}
