package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// Options hold a sandbox's limits. A zero field selects its default.
type Options struct {
	// Time is the timeout for one evaluation, excluding time spent in tools. It defaults to the host's tool
	// timeout if that is set, and otherwise to 30 s. To stop a loop over a slow tool, no tool call starts after
	// the total time, including tools, exceeds ten times Time. Waiting for user input counts toward neither limit.
	Time time.Duration
	// Memory is the heap limit of an evaluation in bytes. It defaults to 512 MiB. A single instruction may exceed
	// it, up to about twice the limit.
	Memory int64
	// Output limits the size in bytes of an evaluation's printed output, which is truncated, and of its value,
	// which is rejected. It defaults to 1 MiB for each.
	Output int
	// Parallel is the maximum number of concurrent evaluations. It defaults to 8. Further evaluations wait for up to Time.
	Parallel int
}

// A Sandbox evaluates code against one host. It is safe for concurrent use.
type Sandbox struct {
	host      *starhost.Host
	opts      Options // with defaults filled in
	semaphore chan struct{}

	lifetimeCtx    context.Context // cancelled by Close
	cancelLifetime context.CancelCauseFunc

	mu       sync.Mutex
	sessions map[*Session]bool
}

// New returns a sandbox for host. It starts no process, and fails only if opts is invalid or the program has
// not called [Main].
func New(host *starhost.Host, opts Options) (*Sandbox, error) {
	if !hasMainRun.Load() {
		return nil, errors.New("the sandbox re-executes this program, so call sandbox.Main() first in main, or in a test's TestMain")
	}
	if opts.Time < 0 || opts.Memory < 0 || opts.Output < 0 || opts.Parallel < 0 {
		return nil, fmt.Errorf("invalid sandbox.Options %+v: expected non-negative limits", opts)
	}
	opts.Time = cmp.Or(opts.Time, hostapi.Get(host).GetLimits().Tool, 30*time.Second)
	opts.Memory, opts.Output = cmp.Or(opts.Memory, 512<<20), cmp.Or(opts.Output, 1<<20)
	s := &Sandbox{host: host, opts: opts, semaphore: make(chan struct{}, cmp.Or(opts.Parallel, 8)), sessions: map[*Session]bool{}}
	s.lifetimeCtx, s.cancelLifetime = context.WithCancelCause(context.Background())
	return s, nil
}

// A Result holds the output, value and metadata of an evaluation.
type Result struct {
	// Output is what the code printed.
	Output string
	// Value is the last expression as JSON. A value that JSON cannot represent, such as a function, becomes a
	// string. Value is nil for None, and after an error.
	Value json.RawMessage
	// Notes and Links are collected from the tool calls and hooks, without duplicates.
	starhost.ResponseMetadata
	Links []starhost.Link
}

// Text returns the output followed by the value. A string value is unquoted, and any other value is JSON.
func (r *Result) Text() string {
	var text string
	if json.Unmarshal(r.Value, &text) != nil {
		text = string(r.Value)
	}
	return r.Output + text
}

// Eval runs code in a new process, for the caller in ctx. The error is a
// [*starhost.Error]; one from a tool keeps its code. The result is never nil:
// after a failure it still has the output and the notes.
func (s *Sandbox) Eval(ctx context.Context, code string) (*Result, error) {
	session := s.NewSession(nil)
	defer session.Close()
	return session.Eval(ctx, code)
}

// Close cancels the running evaluations, and returns after every child process has exited. It does not close the host.
func (s *Sandbox) Close() error {
	s.cancelLifetime(newClosedError())
	s.mu.Lock()
	sessions := s.sessions
	s.sessions = nil
	s.mu.Unlock()
	for session := range sessions {
		session.Close()
	}
	return nil
}

func newClosedError() error {
	return extension.Errorf(starhost.CodeCancelled, "the sandbox is closed: %w", context.Canceled)
}

// acquireSemaphore waits until fewer than Options.Parallel evaluations are running, for at most Options.Time.
func (s *Sandbox) acquireSemaphore(ctx context.Context) (release func(), err error) {
	select {
	case s.semaphore <- struct{}{}:
		return func() { <-s.semaphore }, nil
	case <-ctx.Done():
		return nil, getContextError(ctx)
	case <-time.After(s.opts.Time):
		return nil, extension.Errorf(starhost.CodeLimit, "the sandbox is busy with %d other evaluations", cap(s.semaphore)).WithHint("Try again when one has ended.")
	}
}

// A Session is a series of evaluations that share their variables and always use the currently loaded tools.
// It is safe for concurrent use, and runs one evaluation at a time.
type Session struct {
	sandbox        *Sandbox
	output         io.Writer
	lifetimeCtx    context.Context
	cancelLifetime context.CancelCauseFunc

	mu         sync.Mutex
	process    *process // nil before the first job, and after the process has exited
	chunkCount int      // the number of source chunks sent to process
}

// NewSession returns a session, which must be closed. If output is not nil, printed text is streamed to it
// instead of being stored in [Result.Output].
func (s *Sandbox) NewSession(output io.Writer) *Session {
	session := &Session{sandbox: s, output: output}
	session.lifetimeCtx, session.cancelLifetime = context.WithCancelCause(s.lifetimeCtx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessions != nil {
		s.sessions[session] = true
	}
	return session
}

// Eval is like [Sandbox.Eval], but keeps the variables of earlier evaluations. They persist after an error or
// a cancellation, unless the process had to be killed. In that case the result has a warning, and the next
// evaluation starts in a new process.
func (s *Session) Eval(ctx context.Context, code string) (*Result, error) {
	var output strings.Builder
	e := s.beginEvaluation(ctx, cmp.Or[io.Writer](s.output, &output))
	defer e.endEvaluation()
	err := e.evaluateCode(code)
	if e.result.Output = output.String(); err != nil {
		e.result.Value = nil
		return &e.result, extension.AsError(err)
	}
	return &e.result, nil
}

// Complete returns the names that start with prefix, such as "marks.find" for
// "marks.f", in order. It runs no code and no tool.
func (s *Session) Complete(ctx context.Context, prefix string) (names []string, _ error) {
	e := s.beginEvaluation(ctx, io.Discard)
	defer e.endEvaluation()
	if err := e.runJob(message{kindComplete, []string{prefix}}); err != nil {
		return nil, err
	}
	err := json.Unmarshal(e.result.Value, &names)
	return names, err
}

// Close cancels the running evaluation, and returns after the child process has exited.
func (s *Session) Close() {
	s.cancelLifetime(newClosedError())
	s.mu.Lock()
	s.stopProcess()
	s.mu.Unlock()
	s.sandbox.mu.Lock()
	defer s.sandbox.mu.Unlock()
	delete(s.sandbox.sessions, s)
}

func (s *Session) stopProcess() {
	if s.process != nil {
		s.process.killAndWait()
	}
	s.process, s.chunkCount = nil, 0
}

// allocateFilename returns the file name that error positions use for the next source chunk.
func (s *Session) allocateFilename() string {
	if s.chunkCount++; s.chunkCount == 1 {
		return "<code>"
	}
	return fmt.Sprintf("<code %d>", s.chunkCount)
}
