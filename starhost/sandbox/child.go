package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/analysis"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

// childFlag is the only command-line argument of a child process.
const childFlag = "--starhost-sandbox"

// hasMainRun records that Main has run. In a program that does not call Main, a child process would run the
// whole program and start child processes of its own.
var hasMainRun atomic.Bool

// Main must be called first in the main function of a program that uses a [Sandbox]. In a sandbox child
// process it serves the parent and never returns. In any other process it returns immediately.
func Main() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		hasMainRun.Store(true)
		return
	}
	fmt.Fprintln(os.Stderr, serveParent())
	os.Exit(1)
}

// A child holds the state of the sandbox child process.
type child struct {
	*connection
	settings childSettings
	inbound  chan inboundMessage
	runner   *dialect.Runner
	session  *dialect.Session
	decoder  valueDecoder

	// These fields are reset for each job.
	existsCache  map[string]bool // whether each name is a tool or a namespace
	printedBytes int
}

// An inboundMessage is a message from the parent, with the context of the job that it belongs to.
type inboundMessage struct {
	message
	ctx context.Context
}

// serveParent runs the parent's jobs until the process is killed or orphaned.
func serveParent() error {
	c := &child{connection: newConnection(openParentInput(), os.Stdout), inbound: make(chan inboundMessage, 1), decoder: valueDecoder{layouts: map[string]recordLayout{}}}
	settingsMessage, err := c.receiveMessage(math.MaxInt)
	if err == nil {
		err = json.Unmarshal([]byte(settingsMessage.getField(0)), &c.settings)
	}
	if err != nil {
		return fmt.Errorf("reading the sandbox's settings: %w", err)
	}
	memoryLimit := c.settings.Limits.Heap
	runtime.GOMAXPROCS(2) // one for the evaluation, and one for the receive loop and the memory monitor
	debug.SetMemoryLimit(memoryLimit)
	debug.SetMaxStack(64 << 20)
	if err := confineProcess(memoryLimit); err != nil {
		return fmt.Errorf("confining the sandbox: %w", err)
	}
	go c.runReceiveLoop()

	names := builtins.NewPredeclared()
	for _, member := range c.listPredeclared() {
		if value := member.BuildValue(member.Name); value != nil {
			names[member.Name] = value
		}
	}
	c.runner, c.session = dialect.NewRunner(c.settings.Limits), dialect.NewSession(names, c, analysis.AnalyzeChunk)
	for {
		if err := c.sendMessage(c.runJob(<-c.inbound)); err != nil {
			return err
		}
	}
}

// runReceiveLoop reads the parent's messages concurrently with the evaluation. It exits the process when the
// pipe closes, which happens however the parent terminates.
func (c *child) runReceiveLoop() {
	ctx, interrupt := context.WithCancel(context.Background())
	for {
		received, err := c.receiveMessage(math.MaxInt)
		switch {
		case err != nil:
			os.Exit(1)
		case received.kind == kindInterrupt:
			interrupt()
			continue
		case received.kind == kindEval || received.kind == kindComplete:
			interrupt()
			ctx, interrupt = context.WithCancel(context.Background())
		}
		c.inbound <- inboundMessage{received, ctx}
	}
}

// runJob runs an eval or completion job, and returns its reply.
func (c *child) runJob(job inboundMessage) message {
	c.existsCache, c.printedBytes = map[string]bool{}, 0
	run := c.runner.StartRun(job.ctx, 0, c)
	defer run.ReleaseToPool()
	defer startMemoryMonitor(2 * c.settings.Limits.Heap)()
	var (
		value starlark.Value
		err   error
	)
	if job.kind == kindComplete {
		value = contract.NewStringList(c.completeName(job.getField(0)))
	} else {
		value, err = c.session.EvalChunk(run, job.getField(0), []byte(job.getField(1)))
	}
	var encoded []byte
	if err == nil {
		encoded, err = c.encodeResult(value)
	}
	if err != nil {
		return newErrorReply(truncateError(extension.AsError(err)))
	}
	return message{kindValueReply, []string{string(encoded)}}
}

// startMemoryMonitor exits the process if the heap exceeds maxHeapSize before stop is called. The runner
// enforces a lower limit, but cannot interrupt a single instruction.
func startMemoryMonitor(maxHeapSize int64) (stop func()) {
	ticker, stopped := time.NewTicker(5*time.Millisecond), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				if dialect.ReadHeapSize() > maxHeapSize {
					fmt.Fprintln(os.Stderr, outOfMemoryMessage)
					os.Exit(1)
				}
			}
		}
	}()
	return func() { close(stopped) }
}

// encodeResult encodes value, the result of the last expression, as JSON.
func (c *child) encodeResult(value starlark.Value) ([]byte, error) {
	if err := dialect.CheckSize(value, c.settings.Limits); err != nil {
		return nil, err
	}
	encoded, err := contract.AppendJSON(nil, value, c.settings.Limits)
	if _, notData := errors.AsType[*contract.ValidationError](err); notData {
		encoded, err = contract.AppendValidatedJSON(nil, starlark.String(value.String())), nil
	}
	if err == nil && value != starlark.None && len(encoded) > c.settings.Output {
		return nil, extension.Errorf(starhost.CodeLimit, "the code ran, but its last expression is larger than the limit of %s", dialect.FormatByteSize(c.settings.Output)).
			WithHint("Make the last expression a slice or a summary of the value.")
	}
	return encoded, err
}

// truncateError truncates the fields of e whose length the evaluated code controls, so that its JSON fits in
// maxErrorSize.
func truncateError(e *starhost.Error) *starhost.Error {
	truncate := func(text *string, maxLength int) {
		if len(*text) > maxLength {
			*text = strings.ToValidUTF8((*text)[:maxLength], "") + "…"
		}
	}
	for _, text := range []*string{&e.Code, &e.Message, &e.Hint, &e.Source} {
		truncate(text, maxErrorSize/64)
	}
	for i := range e.Trace {
		truncate(&e.Trace[i].Function, 100)
	}
	if len(e.Data) > maxErrorSize/16 {
		e.Data = nil
	}
	return e
}

// sendRequest sends a request to the parent, and returns the decoded reply.
func (c *child) sendRequest(kind byte, fields ...string) (starlark.Value, error) {
	if len(fields) > 0 && len(fields[0]) > maxNameLength {
		return nil, extension.Errorf(starhost.CodeLimit, "a name or pattern is longer than the limit of %d bytes", maxNameLength)
	}
	if err := c.sendMessage(message{kind, fields}); err != nil {
		return nil, err
	}
	reply := <-c.inbound
	if reply.kind == kindValueReply {
		c.decoder.remaining = reply.getField(0)
		return c.decoder.readValue(), nil
	}
	failure := new(starhost.Error)
	if err := json.Unmarshal([]byte(reply.getField(0)), failure); err != nil {
		return nil, err
	}
	return nil, failure
}

// completeName returns the dotted names that start with prefix.
func (c *child) completeName(prefix string) []string {
	path := strings.Split(prefix, ".")
	path, partial := path[:len(path)-1], path[len(path)-1]
	var names []string
	if len(path) == 0 {
		names = slices.DeleteFunc(c.session.ListNames(), func(name string) bool { return strings.Contains(name, ".") })
	} else {
		value, _ := c.session.LookupName(path[0]).(starlark.HasAttrs)
		for _, name := range path[1:] {
			if value != nil {
				member, _ := value.Attr(name) // a missing attribute has no completions
				value, _ = member.(starlark.HasAttrs)
			}
		}
		if value != nil {
			names = slices.Sorted(slices.Values(value.AttrNames()))
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, partial) })
	for i, name := range names {
		names[i] = strings.TrimSuffix(prefix, partial) + name
	}
	return names
}
