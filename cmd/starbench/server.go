package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// A server is a running MCP server, and a [transport] over its stdin and stdout.
type server struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
	lines         *bufio.Reader
	startTime     time.Time
	// stop kills the server and its descendants, and waits for the server to exit.
	stop func()
}

// startServer starts argv as a server that runs until runCleanups. Its stderr is written to log.
func (p *project) startServer(argv []string, log io.Writer) (*server, error) {
	childStdin, stdin, inErr := os.Pipe()
	stdout, childStdout, outErr := os.Pipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		return nil, err
	}
	defer childStdin.Close()
	defer childStdout.Close()
	s := &server{cmd: p.newCommand(p.ctx, argv), stdin: stdin, stdout: stdout, lines: bufio.NewReaderSize(stdout, 1<<20)}
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = childStdin, childStdout, log
	s.cmd.Cancel = func() error { return s.killProcessTree(false) }
	s.startTime = time.Now()
	if err := s.cmd.Start(); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	s.stop = sync.OnceFunc(func() {
		_ = s.killProcessTree(p.peakFile != "") // fails if the process has already exited
		_ = s.cmd.Wait()                        // the exit status of a killed process is irrelevant
		stdin.Close()
		stdout.Close()
	})
	p.cleanups = append(p.cleanups, s.stop)
	return s, nil
}

// listProcessTree returns the server's process, and then its descendants.
func (s *server) listProcessTree() ([]*process.Process, error) {
	tree := []*process.Process{{Pid: int32(s.cmd.Process.Pid)}}
	for i := 0; i < len(tree); i++ {
		children, err := tree[i].Children()
		if err != nil {
			return tree, err
		}
		tree = append(tree, children...)
	}
	return tree, nil
}

// killProcessTree kills the server and its descendants. If skipRoot is set, the root process is not killed, so
// that programs/peak can record its child's memory and exit.
func (s *server) killProcessTree(skipRoot bool) error {
	tree, err := s.listProcessTree()
	if err != nil || !skipRoot {
		err = errors.Join(err, s.cmd.Process.Kill())
	}
	for _, descendant := range tree[1:] {
		err = errors.Join(err, descendant.Kill())
	}
	return err
}

// readResidentMemory returns the resident bytes of all the server's processes.
func (s *server) readResidentMemory() (float64, error) {
	tree, err := s.listProcessTree()
	var resident uint64
	for _, member := range tree {
		info, err := member.MemoryInfo()
		if err != nil {
			return 0, err
		}
		resident += info.RSS
	}
	return float64(resident), err
}

func (s *server) sendMessage(message []byte) error {
	_, err := s.stdin.Write(message)
	return err
}

func (s *server) receiveLine(deadline time.Time) ([]byte, error) {
	// deadline applies only to the first byte of a line, so that a timeout never leaves a line partially read.
	if err := s.stdout.SetReadDeadline(deadline); err != nil {
		return nil, err
	}
	if _, err := s.lines.Peek(1); err != nil {
		return nil, err
	}
	if err := s.stdout.SetReadDeadline(deadline.Add(responseTimeout)); err != nil {
		return nil, err
	}
	return s.lines.ReadBytes('\n')
}

// connectStdio starts a server on stdio, and opens a session with it.
func (p *project) connectStdio(argv []string) (*client, *server, error) {
	var log bytes.Buffer
	s, err := p.startServer(argv, &log)
	if err != nil {
		return nil, nil, err
	}
	c := &client{transport: s}
	if err := c.initializeSession(); err != nil {
		s.stop()
		return nil, nil, newCommandError(s.cmd, err, log.String())
	}
	return c, s, nil
}
