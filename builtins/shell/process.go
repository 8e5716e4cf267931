package shell

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const (
	terminateTimeout = 500 * time.Millisecond // wait after SIGTERM, before SIGKILL
	killTimeout      = 5 * time.Second        // wait after SIGKILL, before abandoning the group
)

// A Process is a started command. It is safe for concurrent use.
type Process struct {
	pid            int
	group          group
	output         outputCollector
	capture        *pipeCapture
	stdin          *os.File      // nil unless the command has input
	stdinSemaphore chan struct{} // capacity 1; held during a write to stdin; nil unless interactive

	exited        chan int // receives the exit status
	stopOnce      sync.Once
	stopRequested chan struct{}
	done          chan struct{} // closed once the group has exited and result is set
	result        Result
}

// StartProcess starts c, unless ctx is already done; after that ctx has no effect. The error for a missing
// program or directory wraps [io/fs.ErrNotExist].
func StartProcess(ctx context.Context, c Command) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cmd, err := c.buildExecCmd()
	if err != nil {
		return nil, err
	}
	p := &Process{exited: make(chan int, 1), stopRequested: make(chan struct{}), done: make(chan struct{})}
	p.output.limit, p.output.trimmer = cmp.Or(c.MaxOutput, defaultMaxOutput), c.Trimmer

	var stdout, stderr *os.File
	if p.capture, stdout, stderr, err = startCapture(&p.output); err != nil {
		return nil, newStartError(cmd, err)
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	startTime := time.Now()
	err = p.spawnProcess(cmd, c.Interactive || len(c.Stdin) > 0)
	stdout.Close()
	stderr.Close()
	if err != nil {
		p.closePipes()
		return nil, newStartError(cmd, err)
	}
	p.writeStdin(c)
	go p.superviseGroup(startTime, c.Timeout)
	return p, nil
}

// spawnProcess starts cmd, and a goroutine that sends its exit status to p.exited.
func (p *Process) spawnProcess(cmd *exec.Cmd, hasInput bool) error {
	if hasInput {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer r.Close()
		cmd.Stdin, p.stdin = r, w
	}
	started := make(chan error, 1)
	go func() {
		// Linux sends the parent-death signal when the forking thread exits. Locking the thread
		// prevents any other goroutine from terminating it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := p.group.startCommand(cmd); err != nil {
			started <- err
			return
		}
		p.pid = cmd.Process.Pid
		started <- nil
		_ = cmd.Wait() // cmd.ProcessState holds the outcome.
		p.exited <- getExitStatus(cmd.ProcessState)
	}()
	return <-started
}

// writeStdin writes c.Stdin in the background. The command is not required to read it.
func (p *Process) writeStdin(c Command) {
	if p.stdin == nil {
		return
	}
	afterWrite := func() { p.stdin.Close() }
	if c.Interactive {
		p.stdinSemaphore = make(chan struct{}, 1)
		p.stdinSemaphore <- struct{}{}
		afterWrite = func() { <-p.stdinSemaphore }
	}
	go func() {
		defer afterWrite()
		_, _ = p.stdin.Write(c.Stdin)
	}()
}

// superviseGroup waits until the command exits, times out or is stopped, then terminates the group and
// sets p.result.
func (p *Process) superviseGroup(startTime time.Time, timeout time.Duration) {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	result := Result{Exit: -1}
	select {
	case result.Exit = <-p.exited:
		if !p.group.isEmpty() {
			p.group.waitUntilBlocked()
			p.terminateGroup()
		}
	case <-expired:
		result.TimedOut = true
		result.Exit = p.interruptCommand()
	case <-p.stopRequested:
		result.Exit = p.interruptCommand()
	}
	if stillOpen := p.closePipes(); stillOpen {
		p.terminateGroup() // for a job that moved to a process group of its own
	}
	p.group.releaseResources()
	result.Duration = time.Since(startTime)
	p.output.fillResult(&result)
	p.result = result
	close(p.done)
}

// interruptCommand terminates a command that is still running, and returns its exit status.
func (p *Process) interruptCommand() int {
	p.terminateGroup()
	select {
	case status := <-p.exited:
		return status
	case <-time.After(killTimeout):
		return -1
	}
}

func (p *Process) terminateGroup() {
	p.group.terminateAll()
	pollUntil(terminateTimeout, func() bool { return !p.group.isAlive() })
	pollUntil(killTimeout, func() bool {
		p.group.killAll()
		return !p.group.isAlive()
	})
}

// pollUntil calls condition with exponential backoff until it returns true or timeout expires. No
// supported platform has a notification for the exit of a whole group.
func pollUntil(timeout time.Duration, condition func() bool) {
	deadline := time.Now().Add(timeout)
	for interval := 200 * time.Microsecond; !condition() && time.Now().Before(deadline); interval = min(2*interval, 20*time.Millisecond) {
		time.Sleep(interval)
	}
}

// closePipes collects the remaining output, and reports whether a process still had an output pipe open.
func (p *Process) closePipes() (stillOpen bool) {
	if p.stdin != nil {
		p.stdin.Close()
	}
	return p.capture.drainAndClose()
}

// WaitForExit blocks until the command and its group have exited. If ctx is done first, it returns ctx.Err()
// and the command keeps running.
func (p *Process) WaitForExit(ctx context.Context) (Result, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
		if p.isRunning() {
			return Result{}, ctx.Err()
		}
	}
	return p.result, nil
}

// StopGroup sends SIGTERM to the group and SIGKILL after 500 ms, and returns once the group has exited. If
// the command has already exited, it only returns the result.
func (p *Process) StopGroup() Result {
	p.stopOnce.Do(func() { close(p.stopRequested) })
	<-p.done
	return p.result
}

// SendInput writes text to the standard input of an interactive command, after all earlier input. If ctx is
// done while the command is not reading, it returns ctx.Err(); text is then delivered completely or
// not at all.
func (p *Process) SendInput(ctx context.Context, text string) error {
	if p.stdinSemaphore == nil {
		return errors.New("the command's input is closed: it was not started as interactive")
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.stdinSemaphore <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.WriteString(text)
		<-p.stdinSemaphore
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return errors.New("the command has ended or closed its input")
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// CloseInput closes the standard input of an interactive command after all pending writes complete. It
// does not block.
func (p *Process) CloseInput() {
	if p.stdinSemaphore == nil {
		return
	}
	go func() {
		p.stdinSemaphore <- struct{}{} // a pending write returns when the command exits, at the latest
		p.stdin.Close()
		<-p.stdinSemaphore
	}()
}

// GetOutput returns the output of both streams so far, truncated like [Result.Out].
func (p *Process) GetOutput() string { return p.output.getCombinedOutput() }

// isRunning reports whether [Process.WaitForExit] would block.
func (p *Process) isRunning() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}
