package shell

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pipeCapture copies a command's stdout and stderr pipes into an outputCollector.
//
// It uses its own epoll instance, which reports pipes in the order they were written to. With one
// goroutine for each pipe, the output order of "echo a; echo b >&2" would be nondeterministic.
type pipeCapture struct {
	output    *outputCollector
	epollFile *os.File // the epoll instance, itself registered with Go's poller
	epollFD   int
	pipes     [2]int // -1 once closed
	buf       []byte
	done      chan struct{}
}

// A pipe buffers 64 KiB, unless its writer raises that to at most 1 MiB.
const (
	pipeSize    = 64 << 10
	maxPipeSize = 1 << 20
)

// startCapture starts copying into o, and returns the write ends of the pipes, which the caller must close.
func startCapture(o *outputCollector) (c *pipeCapture, stdout, stderr *os.File, err error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, nil, nil, err
	}
	err = unix.SetNonblock(fd, true)
	c = &pipeCapture{
		output: o, epollFile: os.NewFile(uintptr(fd), "epoll"), epollFD: fd,
		pipes: [2]int{-1, -1}, buf: make([]byte, 1024), done: make(chan struct{}),
	}
	if err == nil {
		stdout, err = c.openPipe(stdoutStream)
	}
	if err == nil {
		stderr, err = c.openPipe(stderrStream)
	}
	if err != nil {
		stdout.Close()
		c.closeFiles()
		return nil, nil, nil, err
	}
	go c.copyPipes()
	return c, stdout, stderr, nil
}

func (c *pipeCapture) openPipe(stream int) (*os.File, error) {
	var pipeFDs [2]int
	if err := unix.Pipe2(pipeFDs[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	c.pipes[stream] = pipeFDs[0]
	if err := errors.Join(unix.SetNonblock(pipeFDs[0], true), c.armPipe(unix.EPOLL_CTL_ADD, stream)); err != nil {
		unix.Close(pipeFDs[1])
		return nil, err
	}
	return os.NewFile(uintptr(pipeFDs[1]), "pipe"), nil
}

// armPipe registers a pipe for one event, so that a pipe that was just read moves to the end of the ready list.
func (c *pipeCapture) armPipe(op, stream int) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(stream)}
	return unix.EpollCtl(c.epollFD, op, c.pipes[stream], &event)
}

// copyPipes copies output until both pipes reach EOF or drainAndClose interrupts it.
func (c *pipeCapture) copyPipes() {
	defer close(c.done)
	conn, _ := c.epollFile.SyscallConn() // It fails only for a nil file.
	for c.isOpen() {
		if conn.Read(func(uintptr) bool { return c.copyNext() }) != nil {
			return
		}
	}
}

// copyNext reads once from the pipe that has been ready longest, if there is one.
func (c *pipeCapture) copyNext() (ready bool) {
	var event [1]unix.EpollEvent
	if n, _ := unix.EpollWait(c.epollFD, event[:], 0); n < 1 {
		return false
	}
	stream := int(event[0].Fd)
	n, err := unix.Read(c.pipes[stream], c.buf)
	if n == len(c.buf) && n < pipeSize {
		// Most commands write little, so the full-size buffer is allocated only now.
		c.buf = append(c.buf, make([]byte, pipeSize-n)...)
		extraCount, _ := unix.Read(c.pipes[stream], c.buf[n:])
		n += max(extraCount, 0)
	}
	if n > 0 {
		c.output.writeStream(stream, c.buf[:n])
	}
	if n == 0 || err != nil && !errors.Is(err, unix.EAGAIN) || c.armPipe(unix.EPOLL_CTL_MOD, stream) != nil {
		c.closePipe(stream)
	}
	return true
}

// drainAndClose copies the data that is buffered in the pipes and closes them. It reports whether a
// process still had one open.
func (c *pipeCapture) drainAndClose() (stillOpen bool) {
	_ = c.epollFile.SetReadDeadline(time.Unix(0, 1))
	<-c.done
	// Enough reads to reach EOF on two full pipes. The count is bounded because a daemon may write indefinitely.
	for range 2 * (maxPipeSize/pipeSize + 1) {
		if !c.isOpen() || !c.copyNext() {
			break
		}
	}
	defer c.closeFiles()
	return c.isOpen()
}

func (c *pipeCapture) isOpen() bool { return c.pipes != [2]int{-1, -1} }

func (c *pipeCapture) closePipe(stream int) {
	if c.pipes[stream] >= 0 {
		unix.Close(c.pipes[stream])
		c.pipes[stream] = -1
	}
}

func (c *pipeCapture) closeFiles() {
	c.closePipe(stdoutStream)
	c.closePipe(stderrStream)
	c.epollFile.Close()
}
