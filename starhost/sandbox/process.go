package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// A process is the parent's handle to a child process.
type process struct {
	*connection
	cmd          *exec.Cmd
	settings     childSettings
	stderrPrefix prefixWriter // safe to read after the process has exited
}

func (s *Sandbox) startProcess() (*process, error) {
	hostLimits := hostapi.Get(s.host).GetLimits()
	limits := dialect.Limits{Depth: hostLimits.Depth, Source: hostLimits.Source, Value: hostLimits.Value, Nesting: hostLimits.Nesting, Heap: s.opts.Memory}
	p := &process{settings: childSettings{s.host.Root(), s.opts.Output, limits.ApplyDefaults()}}
	if err := p.startCommand(); err != nil {
		return nil, fmt.Errorf("starting the sandbox's process: %w", err)
	}
	return p, nil
}

func (p *process) startCommand() error {
	path, err := getExecutablePath()
	if err != nil {
		return err
	}
	p.cmd = &exec.Cmd{
		Path: path, Args: []string{os.Args[0], childFlag}, Env: []string{}, Dir: string(filepath.Separator),
		Stderr: &p.stderrPrefix, SysProcAttr: getChildAttributes(),
	}
	in, err := p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return errors.Join(err, in.Close())
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	p.connection = newConnection(out, in)
	encoded, _ := json.Marshal(p.settings)                              // strings and integers always encode
	_ = p.sendMessage(message{kindSettings, []string{string(encoded)}}) // if the child has exited, its first job reports the error
	return nil
}

func (p *process) sendKill() {
	_ = p.cmd.Process.Kill() // fails only if the process has already exited
}

// killAndWait kills the process and waits for it to exit. It is idempotent.
func (p *process) killAndWait() {
	p.sendKill()
	_ = p.cmd.Wait() // the exit status is never 0
}

// diagnoseCrash kills a process whose connection failed with cause, and returns an error that describes the failure.
func (p *process) diagnoseCrash(cause error) *starhost.Error {
	p.killAndWait()
	stderr := string(p.stderrPrefix)
	containsAny := func(substrings ...string) bool {
		return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(stderr, substring) })
	}
	// The Go runtime reports the reason for a fatal error only as text on stderr.
	switch {
	case containsAny(outOfMemoryMessage, "cannot allocate", "failed to allocate", "address space"):
		return extension.Errorf(starhost.CodeLimit, "the code needs more memory than the limit of %s", dialect.FormatByteSize(p.settings.Limits.Heap)).
			WithHint("Process the data in smaller batches.")
	case containsAny("stack overflow"):
		return extension.Errorf(starhost.CodeLimit, "a value is nested too deeply").WithHint("Use a flat list instead of nested values.")
	case errors.Is(cause, errProtocol):
		return extension.Errorf(starhost.CodeFailed, "the sandbox's process was stopped: %w", cause).
			WithHint("The program must write nothing to stdout before it calls sandbox.Main.")
	}
	firstLine, _, _ := strings.Cut(strings.ToValidUTF8(stderr, ""), "\n")
	return extension.Errorf(starhost.CodeFailed, "the sandbox's process died: %s", cmp.Or(firstLine, p.cmd.ProcessState.String()))
}

// outOfMemoryMessage is what the Go runtime and startMemoryMonitor write to stderr when memory is exhausted.
const outOfMemoryMessage = "out of memory"

// A prefixWriter keeps the first 1024 bytes written to it, and discards the rest.
type prefixWriter []byte

func (w *prefixWriter) Write(p []byte) (int, error) {
	const maxLength = 1024
	*w = append(*w, p[:min(len(p), maxLength-len(*w))]...)
	return len(p), nil
}
