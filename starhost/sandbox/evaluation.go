package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

const (
	// interruptGracePeriod is the time between interrupting a child and killing it. A child that stops within it
	// reports its source position and keeps its variables.
	interruptGracePeriod = 250 * time.Millisecond
	// totalTimeoutFactor is the timeout for an evaluation including its tool calls, as a multiple of Options.Time.
	totalTimeoutFactor = 10
	// maxMetadataItems limits the number of warnings, of feedback messages and of links in a result.
	maxMetadataItems = 100
	// maxErrorSize is the maximum size in bytes of a JSON-encoded error from the child.
	maxErrorSize = 1 << 20
)

// An evaluation is the parent's state for one job of a session's child process. It treats every message from
// the child as untrusted input.
type evaluation struct {
	*Session
	host      *starhost.Host
	opts      *Options
	callerCtx context.Context
	// ctx is a child of callerCtx that is also cancelled on a timeout or when the session is closed.
	ctx               context.Context
	cancel            context.CancelCauseFunc
	stopCloseCallback func() bool

	result       Result
	output       io.Writer
	printedBytes int

	// requestMu is held while the parent handles a request from the child.
	requestMu sync.Mutex
	// childTime is the time spent running the child. toolTime is the time spent handling its requests, excluding
	// waits for user input.
	childTime, toolTime time.Duration
	help                *helpIndex // nil until first use
}

// beginEvaluation locks the session. The caller must call [evaluation.endEvaluation].
func (s *Session) beginEvaluation(ctx context.Context, output io.Writer) *evaluation {
	s.mu.Lock()
	e := &evaluation{Session: s, host: s.sandbox.host, opts: &s.sandbox.opts, callerCtx: ctx, output: output}
	caller := hostapi.Get(e.host).GetCaller(ctx)
	if ask := caller.Ask; ask != nil {
		caller.Ask = func(ctx context.Context, form starhost.Form) (starhost.Answer, error) {
			defer func(startTime time.Time) { e.toolTime -= time.Since(startTime) }(time.Now())
			return ask(ctx, form)
		}
	}
	e.ctx, e.cancel = context.WithCancelCause(starhost.WithCaller(ctx, caller))
	e.stopCloseCallback = context.AfterFunc(s.lifetimeCtx, func() { e.cancel(newClosedError()) })
	return e
}

func (e *evaluation) endEvaluation() {
	e.stopCloseCallback()
	e.cancel(nil)
	e.mu.Unlock()
}

// evaluateCode runs the before hooks of starlark_execution, then code, then the after hooks.
func (e *evaluation) evaluateCode(code string) error {
	if e.lifetimeCtx.Err() != nil {
		return newClosedError()
	}
	if maxSourceSize := (dialect.Limits{Source: hostapi.Get(e.host).GetLimits().Source}).ApplyDefaults().Source; len(code) > maxSourceSize {
		return extension.Errorf(starhost.CodeLimit, "the code is larger than the limit of %s", dialect.FormatByteSize(maxSourceSize))
	}
	op := starhost.Op{Name: hooks.Execution, Args: map[string]any{"code": code}}
	if err := e.runHooks(e.ctx, op); err != nil {
		return err
	}
	e.toolTime = 0 // a confirmation in a before hook has subtracted its wait time
	err := e.runJob(message{kindEval, []string{e.allocateFilename(), code}})
	if e.callerCtx.Err() != nil || e.lifetimeCtx.Err() != nil {
		return err
	}
	if op.After = true; err != nil {
		op.Error = err.Error()
	} else if e.result.Value != nil {
		op.Result = e.result.Value
	}
	if hookErr := e.runHooks(e.callerCtx, op); hookErr != nil {
		e.addWarning("the after hooks on " + op.Name + " did not run: " + hookErr.Error())
	}
	return err
}

func (e *evaluation) runHooks(ctx context.Context, op starhost.Op) error {
	outcome, err := hostapi.Get(e.host).EnforceHooks(ctx, op)
	e.mergeMetadata(outcome.ResponseMetadata)
	return err
}

// runJob sends job to the child process, which it starts if necessary, and handles its requests until the job ends.
func (e *evaluation) runJob(job message) error {
	if e.lifetimeCtx.Err() != nil {
		return newClosedError()
	}
	release, err := e.sandbox.acquireSemaphore(e.ctx)
	if err != nil {
		return err
	}
	defer release()
	hadVariables := e.process != nil
	if !hadVariables {
		if e.process, err = e.sandbox.startProcess(); err != nil {
			return err
		}
	}
	stopInterrupt := e.interruptOnCancel()
	finalMessage, err := e.serveJobRequests(job)
	if err == nil {
		err = e.decodeJobResult(finalMessage)
	}
	failure, isEvaluationError := errors.AsType[*starhost.Error](err)
	if stopInterrupt() || err != nil && !isEvaluationError {
		failure = e.process.diagnoseCrash(err)
		if e.stopProcess(); hadVariables {
			e.addWarning("the session's process has ended, and its variables were lost")
		}
	}
	switch {
	case e.ctx.Err() != nil:
		contextErr := getContextError(e.ctx)
		if failure != nil {
			contextErr.File, contextErr.Line, contextErr.Column, contextErr.Source, contextErr.Trace = failure.File, failure.Line, failure.Column, failure.Source, failure.Trace
		}
		return contextErr
	case failure == nil:
		return nil
	}
	return failure
}

// getContextError returns the error for ctx, which must be done.
func getContextError(ctx context.Context) *starhost.Error {
	if cause, ok := errors.AsType[*starhost.Error](context.Cause(ctx)); ok {
		return extension.AsError(cause)
	}
	contextErr := extension.AsError(ctx.Err())
	if contextErr.Message = "cancelled"; contextErr.Code == starhost.CodeTimeout {
		contextErr.Message = "timed out at the caller's deadline"
	}
	return contextErr
}

// interruptOnCancel interrupts the child when e.ctx is done, and kills it after interruptGracePeriod.
// stopInterrupt cancels both actions, and reports whether the child was killed.
func (e *evaluation) interruptOnCancel() (stopInterrupt func() bool) {
	p, killTimers := e.process, make(chan *time.Timer, 1)
	stop := context.AfterFunc(e.ctx, func() {
		e.requestMu.Lock() // the grace period starts only after a running tool call has returned
		timer := time.AfterFunc(interruptGracePeriod, p.sendKill)
		e.requestMu.Unlock()
		_ = p.sendMessage(message{kind: kindInterrupt}) // serveJobRequests detects a broken pipe
		killTimers <- timer
	})
	return func() bool { return !stop() && !(<-killTimers).Stop() }
}

// serveJobRequests sends job, handles the child's requests, and returns its final reply. An error is a connection error.
func (e *evaluation) serveJobRequests(job message) (message, error) {
	timer := time.AfterFunc(e.opts.Time, func() {
		e.cancel(extension.Errorf(starhost.CodeTimeout, "timed out after %v", e.opts.Time).WithHint("Check for an infinite loop."))
	})
	defer timer.Stop()
	for outgoing := job; ; {
		sendTime := time.Now()
		received, err := e.sendAndReceive(outgoing)
		if err != nil || received.kind == kindValueReply || received.kind == kindErrorReply {
			return received, err
		}
		timer.Stop()
		receiveTime := time.Now()
		if e.childTime += receiveTime.Sub(sendTime); (e.childTime+e.toolTime)/totalTimeoutFactor > e.opts.Time {
			e.cancel(extension.Errorf(starhost.CodeTimeout, "timed out after %v, including the time in tool calls", totalTimeoutFactor*e.opts.Time).
				WithHint("Make fewer tool calls in one evaluation."))
		}
		e.requestMu.Lock()
		outgoing = e.handleRequest(received)
		e.requestMu.Unlock()
		e.toolTime += time.Since(receiveTime)
		timer.Reset(e.opts.Time - e.childTime)
	}
}

// sendAndReceive sends msg, and returns the next message that is not kindPrint. It writes kindPrint messages
// to e.output.
func (e *evaluation) sendAndReceive(msg message) (_ message, err error) {
	maxSize := uint64(max(e.process.settings.Limits.Value, e.opts.Output) + maxErrorSize)
	for err = e.process.sendMessage(msg); err == nil; {
		if msg, err = e.process.receiveMessage(maxSize); err == nil && msg.kind != kindPrint {
			return msg, nil
		} else if err == nil {
			e.writeOutput(msg.getField(0))
		}
	}
	return msg, err
}

// writeOutput writes text to e.output, and truncates the total at Options.Output bytes.
func (e *evaluation) writeOutput(text string) {
	remainingBytes := e.opts.Output - e.printedBytes
	if remainingBytes < 0 {
		return
	}
	if e.printedBytes += len(text); len(text) > remainingBytes {
		text = strings.ToValidUTF8(text[:remainingBytes], "") + "\n[output truncated at the limit of " + dialect.FormatByteSize(e.opts.Output) + "]\n"
	}
	_, _ = io.WriteString(e.output, strings.ToValidUTF8(text, "\ufffd")) // a write error does not stop the evaluation
}

// decodeJobResult validates the final reply of a job and stores its value. An error that is not a
// [*starhost.Error] is a protocol error.
func (e *evaluation) decodeJobResult(reply message) error {
	data := []byte(reply.getField(0))
	switch failure := new(starhost.Error); {
	case !utf8.Valid(data):
	case reply.kind == kindErrorReply && len(data) <= maxErrorSize && json.Unmarshal(data, failure) == nil:
		if string(failure.Data) == "null" {
			failure.Data = nil
		}
		return failure
	case reply.kind == kindValueReply && string(data) == "null":
		return nil
	case reply.kind == kindValueReply && len(data) <= e.opts.Output && json.Valid(data):
		if estimateDecodedSize(reply.getField(0)) > e.opts.Memory {
			return extension.Errorf(starhost.CodeLimit, "the code ran, but its last expression needs more memory than the limit of %s", dialect.FormatByteSize(e.opts.Memory))
		}
		e.result.Value = data
		return nil
	}
	return errProtocol
}

func (e *evaluation) mergeMetadata(notes starhost.ResponseMetadata) {
	e.result.Stale = e.result.Stale || notes.Stale
	e.result.Feedback = appendUnique(e.result.Feedback, notes.Feedback)
	e.result.Warnings = appendUnique(e.result.Warnings, notes.Warnings)
}

func (e *evaluation) addWarning(text string) { e.result.Warnings = append(e.result.Warnings, text) }

// appendUnique appends each of items that is not in list, up to a length of maxMetadataItems.
func appendUnique[T comparable](list, items []T) []T {
	for _, item := range items {
		if len(list) < maxMetadataItems && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
