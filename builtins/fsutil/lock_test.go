package fsutil_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

func TestMain(m *testing.M) {
	if path := os.Getenv("FSUTIL_TEST_HOLD"); path != "" {
		unlock, err := fsutil.LockWithoutQueue(context.Background(), path)
		if err != nil {
			panic(err)
		}
		defer unlock()
		fmt.Println()
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	goleak.VerifyTestMain(m)
}

// lockInChildProcess returns once a child process holds the lock on path.
func lockInChildProcess(t *testing.T, path string) (kill func()) {
	executable, err := os.Executable()
	requireNoError(t, err)
	cmd := exec.Command(executable)
	cmd.Env = append(os.Environ(), "FSUTIL_TEST_HOLD="+path)
	_, err = cmd.StdinPipe()
	requireNoError(t, err)
	stdout, err := cmd.StdoutPipe()
	requireNoError(t, errors.Join(err, cmd.Start()))
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	_, err = stdout.Read(make([]byte, 1))
	requireNoError(t, err)
	return kill
}

type lockFunc func(context.Context, string) (func(), error)

func expectLockTimeout(t *testing.T, lock lockFunc, path string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if _, err := lock(ctx, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, expected the context's error", err)
	}
}

func mustAcquireLock(t *testing.T, lock lockFunc, path string) (unlock func()) {
	t.Helper()
	unlock, err := lock(t.Context(), path)
	requireNoError(t, err)
	t.Cleanup(unlock)
	return unlock
}

func TestLockExcludesGoroutines(t *testing.T) {
	path, before := filepath.Join(t.TempDir(), "lock"), goleak.IgnoreCurrent()
	unlock := mustAcquireLock(t, fsutil.LockWithoutQueue, path)
	goleak.VerifyNone(t, before)
	expectLockTimeout(t, fsutil.LockWithoutQueue, path)
	unlock()
	mustAcquireLock(t, fsutil.LockWithoutQueue, path)
	unlock() // A second call must not release the new holder's lock.
	expectLockTimeout(t, fsutil.LockWithoutQueue, path)
}

func TestLockIsHeldUntilProcessExits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	kill := lockInChildProcess(t, path)
	expectLockTimeout(t, fsutil.LockWithoutQueue, path)
	go kill()
	mustAcquireLock(t, fsutil.LockWithoutQueue, path)
}

func TestLockInMissingDirectory(t *testing.T) {
	var locks fsutil.FileLocks
	path := filepath.Join(t.TempDir(), "missing", "lock")
	for range 2 { // A failed call must leave the queue.
		if _, err := locks.LockFile(t.Context(), path); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestChildrenDoNotInheritALock(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	listDescriptors := func() string {
		out, err := exec.Command("ls", "/proc/self/fd").Output()
		requireNoError(t, err)
		return string(out)
	}
	before := listDescriptors()
	mustAcquireLock(t, fsutil.LockWithoutQueue, filepath.Join(t.TempDir(), "lock"))
	if after := listDescriptors(); after != before {
		t.Errorf("a child has the descriptors %q, expected %q", after, before)
	}
}

func TestCancelledLockCallsLeaveOneGoroutine(t *testing.T) {
	var locks fsutil.FileLocks
	path := filepath.Join(t.TempDir(), "lock")
	kill := lockInChildProcess(t, path)
	before := runtime.NumGoroutine()
	for range 20 {
		expectLockTimeout(t, locks.LockFile, path)
	}
	if extra := runtime.NumGoroutine() - before; extra > 3 { // one waiter, plus timer goroutines that are exiting
		t.Errorf("%d goroutines are left", extra)
	}
	kill()
	mustAcquireLock(t, locks.LockFile, path)
}

// synctest.Wait would not return if a waiter were in a system call, holding a thread.
func TestLocksAreAcquiredInFIFOOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	synctest.Test(t, func(t *testing.T) {
		var locks fsutil.FileLocks
		var group sync.WaitGroup
		acquired := make(chan int, 200)
		unlock := mustAcquireLock(t, locks.LockFile, path)
		for i := range cap(acquired) {
			group.Go(func() {
				if unlock, err := locks.LockFile(t.Context(), path); err == nil {
					acquired <- i
					unlock()
				}
			})
			synctest.Wait()
		}
		unlock()
		group.Wait()
		var order []int
		for len(acquired) > 0 {
			order = append(order, <-acquired)
		}
		if len(order) != cap(acquired) || !slices.IsSorted(order) {
			t.Errorf("got %v", order)
		}
	})
}
