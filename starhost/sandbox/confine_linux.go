package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// getExecutablePath returns a path to the running executable that stays valid after its file is replaced.
func getExecutablePath() (string, error) { return "/proc/self/exe", nil }

// getChildAttributes puts the child in a new session, so that it has no controlling terminal and does not
// receive Ctrl-C.
func getChildAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// openParentInput returns stdin in non-blocking mode. A read then blocks a goroutine instead of a thread,
// which reduces the latency of each tool call.
func openParentInput() *os.File {
	_ = unix.SetNonblock(unix.Stdin, true) // a failure only affects speed
	return os.NewFile(uintptr(unix.Stdin), "stdin")
}

// confineProcess makes the kernel reject new files and sockets, most system calls, and allocations that are
// too large for [startMemoryMonitor] to detect in time.
func confineProcess(memoryLimit int64) error {
	_, _ = time.Now().Zone() // loads the time zone file while files can still be opened
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pageCount uint64
	if _, err := fmt.Sscan(string(statm), &pageCount); err != nil {
		return err
	}
	// The limit is RLIMIT_AS, because RLIMIT_DATA does not count the mappings of the Go heap. The margin is needed
	// because Go reserves address space in large blocks, and C libraries reserve it for each thread.
	const reservationMargin = 512 << 20
	addressSpaceLimit := pageCount*uint64(os.Getpagesize()) + 2*uint64(memoryLimit) + reservationMargin
	defer filterSystemCalls()
	return errors.Join(closeInheritedFiles(), lowerResourceLimit(unix.RLIMIT_AS, addressSpaceLimit),
		lowerResourceLimit(unix.RLIMIT_CORE, 0), lowerResourceLimit(unix.RLIMIT_FSIZE, 0), lowerResourceLimit(unix.RLIMIT_NOFILE, 0))
}

func lowerResourceLimit(resource int, maximum uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	maximum = min(maximum, limit.Cur)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: maximum, Max: maximum})
}

// closeInheritedFiles closes the file descriptors that the parent itself inherited. Go passes those to child
// processes, and sets FD_CLOEXEC on every descriptor that it opens.
func closeInheritedFiles() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && fd > unix.Stderr && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd) // the descriptor is released even if Close fails
		}
	}
	return err
}
