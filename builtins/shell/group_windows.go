package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	shellProgram = "sh" // provided by Git for Windows
	// DefaultPath is where programs are looked up if PATH is not set.
	DefaultPath  = ""
	killedStatus = 128 + 9 // as after SIGKILL
)

func isPathVariable(name string) bool { return strings.EqualFold(name, "PATH") }

// checkArguments rejects batch file arguments that contain cmd.exe metacharacters, because no quoting
// makes them safe.
func checkArguments(cmd *exec.Cmd) error {
	if ext := strings.ToLower(filepath.Ext(cmd.Path)); ext != ".bat" && ext != ".cmd" {
		return nil
	}
	for _, arg := range cmd.Args[1:] {
		if i := strings.IndexAny(arg, "\"%!^&|<>\r\n"); i >= 0 {
			return fmt.Errorf("cannot pass %q to the batch file %s: cmd.exe would interpret the character %q", arg, cmd.Path, arg[i])
		}
	}
	return nil
}

func getExitStatus(state *os.ProcessState) int { return state.ExitCode() }

// A group is a job object. Windows terminates it if the host exits.
type group struct{ job windows.Handle }

// startCommand starts cmd suspended and resumes it once it is in the job, so that all of its children
// are in the job too.
func (g *group) startCommand(cmd *exec.Cmd) (err error) {
	if g.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	if err = cmd.Start(); err == nil {
		if err = g.assignToJob(cmd.Process); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		g.releaseResources()
	}
	return err
}

func (g *group) assignToJob(process *os.Process) error {
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinner runtime.Pinner // The system call takes the address as a uintptr.
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err := windows.SetInformationJobObject(g.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err != nil {
		return err
	}
	var assignErr error
	err = process.WithHandle(func(handle uintptr) {
		assignErr = windows.AssignProcessToJobObject(g.job, windows.Handle(handle))
	})
	if err = errors.Join(err, assignErr); err != nil {
		return err
	}
	return resumeProcess(process.Pid)
}

// resumeProcess resumes the only thread of a process that was created suspended.
func resumeProcess(pid int) error {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(snapshot)
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	err = windows.Thread32First(snapshot, &entry)
	for err == nil && entry.OwnerProcessID != uint32(pid) {
		err = windows.Thread32Next(snapshot, &entry)
	}
	if err != nil {
		return err
	}
	thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(thread)
	_, err = windows.ResumeThread(thread)
	return err
}

// jobAccounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type jobAccounting struct {
	_               [4]int64
	_               [2]uint32
	activeProcesses uint32
	_               uint32
}

func (g *group) isAlive() bool {
	info := new(jobAccounting)
	var pinner runtime.Pinner // The system call takes the address as a uintptr.
	pinner.Pin(info)
	defer pinner.Unpin()
	err := windows.QueryInformationJobObject(g.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(info)), uint32(unsafe.Sizeof(*info)), nil)
	return err == nil && info.activeProcesses > 0
}

func (g *group) isEmpty() bool { return !g.isAlive() }

// terminateAll kills the group, because Windows has no equivalent of SIGTERM that every program handles.
func (g *group) terminateAll() { g.killAll() }

func (g *group) killAll() { _ = windows.TerminateJobObject(g.job, killedStatus) }

func (g *group) releaseResources() { _ = windows.CloseHandle(g.job) }

// waitUntilBlocked does nothing, since no process leaves the job object.
func (g *group) waitUntilBlocked() {}
