package fsutil

import "context"

// LockWithoutQueue locks path directly, so that tests exercise the file lock instead of the queue in [FileLocks].
func LockWithoutQueue(ctx context.Context, path string) (unlock func(), err error) {
	return lockPath(ctx, path, func() {})
}
