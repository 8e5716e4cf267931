package fsutil

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/starhost-dev/starhost/builtins/internal/keylock"
)

// lockPath is [FileLocks.LockFile] without the queue. It calls onRelease once it neither holds the lock nor
// waits for it. If ctx is done while it blocks, a goroutine remains that releases the lock as soon as
// it acquires it.
func lockPath(ctx context.Context, path string, onRelease func()) (unlock func(), err error) {
	f, err := openAndLock(ctx, path, false)
	if errors.Is(err, errLocked) {
		return waitForLock(ctx, path, onRelease)
	}
	return newUnlockFunc(f, err, onRelease)
}

func waitForLock(ctx context.Context, path string, onRelease func()) (unlock func(), err error) {
	type lockResult struct {
		unlock func()
		err    error
	}
	results := make(chan lockResult)
	go func() {
		f, err := openAndLock(ctx, path, true)
		unlock, err := newUnlockFunc(f, err, onRelease)
		select {
		case results <- lockResult{unlock, err}:
		case <-ctx.Done():
			if err == nil {
				unlock()
			}
		}
	}()
	select {
	case result := <-results:
		return result.unlock, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// newUnlockFunc converts the results of openAndLock to those of lockPath.
func newUnlockFunc(f *os.File, err error, onRelease func()) (func(), error) {
	if err != nil {
		onRelease()
		return nil, err
	}
	return sync.OnceFunc(func() {
		unlockAndClose(f)
		onRelease()
	}), nil
}

var errLocked = errors.New("locked")

// openAndLock opens and locks the file at path. If the lock is held and block is false, it returns errLocked.
func openAndLock(ctx context.Context, path string, block bool) (*os.File, error) {
	for ctx.Err() == nil {
		f, err := openLockFile(path)
		if err != nil {
			return nil, err
		}
		if err := lockFile(f, block); err != nil {
			f.Close()
			return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		if !isUnlinked(f) {
			return f, nil
		}
		// The file was deleted in the meantime, so other callers now lock a new file.
		unlockAndClose(f)
	}
	return nil, ctx.Err()
}

// unlockAndClose unlocks f before closing it, because a child process between fork and exec shares the
// descriptor and would keep the lock.
func unlockAndClose(f *os.File) {
	unlockFile(f)
	f.Close()
}

// FileLocks acquires file locks, with a FIFO queue of goroutines for each path. Only the first goroutine
// in a queue occupies a thread and a descriptor, regardless of how many wait or are cancelled. The
// zero value is ready to use.
type FileLocks struct{ queues keylock.Set }

// LockFile acquires an exclusive lock on the file at path, creating the file if needed; its directory must
// exist. The lock excludes other processes and goroutines until unlock is called or the process exits,
// and child processes do not inherit it. unlock is idempotent.
//
// It blocks in the kernel instead of polling. If ctx is done first, it returns ctx.Err().
func (l *FileLocks) LockFile(ctx context.Context, path string) (unlock func(), err error) {
	leaveQueue, err := l.queues.LockKey(ctx, path)
	if err != nil {
		return nil, err
	}
	return lockPath(ctx, path, leaveQueue)
}
