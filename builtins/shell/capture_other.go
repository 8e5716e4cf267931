//go:build !linux

package shell

import (
	"os"
	"sync"
	"time"
)

// drainTimeout is how long the pipes may stay open after the group has exited.
const drainTimeout = time.Second

// A pipeCapture copies a command's stdout and stderr pipes into an outputCollector.
type pipeCapture struct {
	pipes     [2]*os.File
	copyGroup sync.WaitGroup
}

// startCapture starts copying into o, and returns the write ends of the pipes, which the caller must close.
func startCapture(o *outputCollector) (c *pipeCapture, stdout, stderr *os.File, err error) {
	c = new(pipeCapture)
	if c.pipes[stdoutStream], stdout, err = os.Pipe(); err != nil {
		return nil, nil, nil, err
	}
	if c.pipes[stderrStream], stderr, err = os.Pipe(); err != nil {
		stdout.Close()
		c.closeFiles()
		return nil, nil, nil, err
	}
	for stream, pipe := range c.pipes {
		c.copyGroup.Go(func() {
			buf := make([]byte, 32<<10)
			for {
				n, err := pipe.Read(buf)
				if err != nil {
					return
				}
				o.writeStream(stream, buf[:n])
			}
		})
	}
	return c, stdout, stderr, nil
}

// drainAndClose copies the remaining output and closes the pipes. It reports whether a process still had one open.
func (c *pipeCapture) drainAndClose() (stillOpen bool) {
	defer c.closeFiles()
	timer := time.AfterFunc(drainTimeout, c.closeFiles)
	c.copyGroup.Wait()
	return !timer.Stop()
}

func (c *pipeCapture) closeFiles() {
	for _, pipe := range c.pipes {
		pipe.Close()
	}
}
