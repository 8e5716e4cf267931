package source

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// acquireLease takes a read lease on file, which the kernel refuses while any process has it
// open for writing. If the result is writersNone, a new writer blocks in open until
// [releaseLease]. Leases require ownership of the file, and not every file system supports
// them.
func acquireLease(file *os.File) writerStatus {
	if isOnSharedFileSystem(file) {
		return writersUnknown
	}
	// The kernel sends a signal when a writer blocks. Every Go program tolerates a spurious
	// SIGURG, but not necessarily the default, SIGIO.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG))
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		return writersNone
	case errors.Is(err, unix.EAGAIN):
		return writersPresent
	}
	return writersUnknown
}

// isOnSharedFileSystem reports whether file may have writers that this kernel cannot detect,
// as on a network drive or in a directory that a virtual machine shares with its host.
func isOnSharedFileSystem(file *os.File) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &stat) != nil {
		return false
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC,
		unix.CEPH_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return true
	}
	return false
}

// releaseLease releases the lease on file. Closing it is not enough, because a child process
// shares the descriptor between fork and exec.
func releaseLease(file *os.File) {
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
}
