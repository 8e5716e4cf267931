// Package shell runs commands with bounded output, and terminates all of their descendant processes.
//
// A command and its descendants form a group: on Unix a new session without a controlling terminal,
// and on Windows a job object. The group is terminated when the command exits, times out or is
// stopped. Only a daemon that has already started its own session survives.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// defaultMaxOutput is the number of bytes kept of each stream if [Command.MaxOutput] is 0.
const defaultMaxOutput = 8 << 20

// A Command describes a process to run. Exactly one of Line and Argv must be set.
type Command struct {
	Line        string            // runs under sh -c
	Argv        []string          // runs without a shell; Argv[0] is looked up in the PATH of Env
	Dir         string            // working directory; "" means the host's
	Env         []string          // complete environment, in which the last duplicate applies; nil means the host's
	SearchPath  string            // if not empty, replaces the PATH of Env in that look-up
	Stdin       []byte            // nil means empty input
	Timeout     time.Duration     // 0 means no timeout
	MaxOutput   int               // bytes kept of each of Stdout, Stderr and Out; 0 means 8 MiB
	Interactive bool              // keeps standard input open for [Process.SendInput]
	Trimmer     TruncationTrimmer `json:"-"` // adjusts where output over MaxOutput is truncated; may be nil
}

// TruncationTrimmer extends the range that truncation removes from a command's output, so that no partial secret remains.
type TruncationTrimmer interface {
	// TrimTruncation takes the output before and after the removed range, and returns a prefix of head and a
	// suffix of tail. It may be called from any goroutine.
	TrimTruncation(head, tail string) (trimmedHead, trimmedTail string)
}

// A Result holds the exit status and output of a command. Its strings are valid UTF-8.
type Result struct {
	Exit      int // 128+n after signal n; -1 if the command could not be killed
	Stdout    string
	Stderr    string
	Out       string // both streams, in the order they arrived
	TimedOut  bool
	Truncated bool // the middle of some output was replaced by a marker line
	Duration  time.Duration
}

// RunCommand runs c to completion. Neither a non-zero exit status nor exceeding c.Timeout is an error. If ctx
// is done first, it stops the group and returns the partial output with ctx.Err().
func RunCommand(ctx context.Context, c Command) (Result, error) {
	p, err := StartProcess(ctx, c)
	if err != nil {
		return Result{}, err
	}
	result, err := p.WaitForExit(ctx)
	if err != nil {
		return p.StopGroup(), err
	}
	return result, nil
}

// buildExecCmd validates c and resolves the path of its program.
func (c Command) buildExecCmd() (*exec.Cmd, error) {
	argv := c.Argv
	switch {
	case c.Line != "" && len(argv) > 0:
		return nil, errors.New("got both a command line and a list of arguments, expected one")
	case c.Line != "":
		argv = []string{shellProgram, "-c", c.Line}
	case len(argv) == 0 || argv[0] == "":
		return nil, errors.New("the command is empty")
	}
	if c.Timeout < 0 {
		return nil, fmt.Errorf("got a timeout of %v, expected 0 or more", c.Timeout)
	}
	if c.MaxOutput < 0 {
		return nil, fmt.Errorf("got an output limit of %d, expected 0 or more", c.MaxOutput)
	}
	if slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return nil, errors.New("the command has a NUL byte, which is not allowed in an argument")
	}
	if err := checkDir(c.Dir); err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Args: argv, Dir: c.Dir, Env: c.Env}
	var err error
	if cmd.Path, err = c.findProgram(argv[0]); err != nil {
		return nil, err
	}
	return cmd, checkArguments(cmd)
}

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return notExistError(fmt.Sprintf("working directory %s does not exist", dir))
	case err != nil:
		return fmt.Errorf("working directory: %w", err)
	case !info.IsDir():
		return fmt.Errorf("working directory %s is a file", dir)
	}
	return nil
}

// findProgram is [exec.LookPath] with the command's own PATH and working directory.
func (c Command) findProgram(program string) (string, error) {
	if filepath.Base(program) != program {
		path, err := c.resolveExecutable(program)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
			return "", notExistError(fmt.Sprintf("program %q does not exist", program))
		} else if err != nil {
			return "", fmt.Errorf("cannot run %q: %w", program, err)
		}
		return path, nil
	}
	for _, dir := range filepath.SplitList(c.getSearchPath()) {
		if dir == "" {
			continue // An empty PATH entry must not select a file from the project.
		}
		if path, err := c.resolveExecutable(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", notExistError(fmt.Sprintf("program %q is not on PATH", program))
}

// resolveExecutable returns the absolute path of the program at path, which may be relative to c.Dir.
func (c Command) resolveExecutable(path string) (_ string, err error) {
	if !filepath.IsAbs(path) {
		if path, err = filepath.Abs(filepath.Join(c.Dir, path)); err != nil {
			return "", err
		}
	}
	path, err = exec.LookPath(path)
	return path, errors.Unwrap(err) // The caller names the program.
}

func (c Command) getSearchPath() string {
	if c.SearchPath != "" {
		return c.SearchPath
	}
	env := c.Env
	if env == nil {
		env = os.Environ()
	}
	for _, variable := range slices.Backward(env) {
		if name, value, _ := strings.Cut(variable, "="); isPathVariable(name) {
			return value
		}
	}
	return DefaultPath
}

// newStartError describes err, the operating system's failure to start the resolved program of cmd.
func newStartError(cmd *exec.Cmd, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return notExistError(fmt.Sprintf(
			"the interpreter of %q does not exist; check its #! line, and that it has no CRLF line ends", cmd.Args[0]))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot run %q: %w", cmd.Args[0], err)
}

// A notExistError is an [fs.ErrNotExist] whose message names the missing file.
type notExistError string

func (e notExistError) Error() string { return string(e) }
func (notExistError) Unwrap() error   { return fs.ErrNotExist }
