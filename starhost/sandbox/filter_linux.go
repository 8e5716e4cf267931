//go:build amd64 || arm64

package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filterSystemCalls installs a seccomp filter on every thread. It allows only the system calls that the Go
// runtime and the C library need for computation and pipe I/O. The filter is irreversible, and also sets
// no_new_privs.
func filterSystemCalls() {
	allowed := []uint32{
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_FUTEX, unix.SYS_EPOLL_PWAIT, unix.SYS_NANOSLEEP, unix.SYS_SCHED_YIELD,
		unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_TGKILL, unix.SYS_CLONE, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
		unix.SYS_SCHED_GETAFFINITY, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_GETRANDOM, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	}
	const (
		load, ifEqual, returnAction = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
		numberOffset, archOffset    = 0, 4 // in struct seccomp_data
	)
	var arch uint32 = unix.AUDIT_ARCH_X86_64
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	filter := []unix.SockFilter{{Code: load, K: archOffset}, {Code: ifEqual, K: arch, Jf: uint8(len(allowed) + 1)}, {Code: load, K: numberOffset}}
	for i, number := range allowed {
		filter = append(filter, unix.SockFilter{Code: ifEqual, K: number, Jt: uint8(len(allowed) - i)})
	}
	// Other system calls return ENOSYS, which libraries treat as an old kernel and handle with a fallback.
	filter = append(filter, unix.SockFilter{Code: returnAction, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}, unix.SockFilter{Code: returnAction, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	// A kernel or an emulator may reject both calls. That is not fatal, because Starlark itself has no I/O.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	_, _, _ = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program)))
}
