package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// drainTimeout is the maximum wait for the next response after the input ends. When it expires, the running
	// calls are cancelled.
	drainTimeout = 3 * time.Second
	// maxPendingRequests is the number of requests without a response at which reading pauses.
	maxPendingRequests = 1024
)

// ServeStream is [Server.Serve] on the stdio transport, with one message per line. A line that is malformed or
// too long gets an error response, and reading continues. After EOF on in, the requests already read still get
// responses; the remaining calls are cancelled when none has finished for three seconds.
//
// It closes neither in nor out. If it returns for a reason other than EOF on in, a Read or Write may remain
// blocked until the caller closes them.
func (s *Server) ServeStream(ctx context.Context, in io.Reader, out io.Writer) error {
	st := &stream{
		lines:    lineReader{in: bufio.NewReaderSize(in, 64<<10), maxLineSize: s.opts.MaxMessage},
		buffers:  &s.buffers,
		incoming: make(chan jsonrpc.Message), outgoing: make(chan outputLine),
		pending: map[jsonrpc.ID]*pendingResponse{}, responseSent: make(chan struct{}, 1),
	}
	st.connectionCtx, st.closeConnection = context.WithCancelCause(context.Background())
	st.callsCtx, st.cancelCalls = context.WithCancel(st.connectionCtx)
	st.inputCtx, st.cancelInput = context.WithCancel(st.callsCtx)
	defer st.Close()
	go st.runReadLoop()
	go st.runWriteLoop(out)
	return s.Serve(context.WithValue(ctx, streamKey{}, st), st)
}

type streamKey struct{}

// A stream implements the stdio transport and its single connection. The SDK's implementation closes at the
// first invalid line, and discards pending responses at EOF.
type stream struct {
	lines    lineReader
	buffers  *bufferPool
	incoming chan jsonrpc.Message
	outgoing chan outputLine

	// Each context is a child of the previous one: the lifetimes of the connection, the calls and the input.
	connectionCtx, callsCtx, inputCtx context.Context
	closeConnection                   context.CancelCauseFunc
	cancelCalls, cancelInput          context.CancelFunc

	mu           sync.Mutex
	pending      map[jsonrpc.ID]*pendingResponse
	unsentCount  int           // counts the entries of pending, plus the responses not yet sent on outgoing
	responseSent chan struct{} // signalled when unsentCount decreases
}

// A pendingResponse holds the state of a response that the SDK has not written yet.
type pendingResponse struct {
	members []byte // JSON members to splice into the result object
	dropped bool   // the client has cancelled the request
}

func (st *stream) Connect(context.Context) (mcp.Connection, error) { return st, nil }

func (st *stream) SessionID() string { return "" }

func (st *stream) Close() error {
	st.closeConnection(io.EOF)
	return nil
}

func (st *stream) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-st.incoming:
		return message, nil
	case <-st.connectionCtx.Done():
		return nil, context.Cause(st.connectionCtx)
	}
}

func (st *stream) runReadLoop() {
	for {
		st.waitForResponses(maxPendingRequests-1, 0)
		message, err := st.lines.readMessage()
		if err == nil {
			err = st.registerRequest(message)
		}
		if messageErr, ok := errors.AsType[*messageError](err); ok {
			_ = st.enqueueLine(outputLine{prefix: messageErr.encodeResponse()}) // a closed stream is detected at the end of this iteration
		} else if err != nil {
			st.drainRequests(err)
			return
		} else {
			st.dispatchMessage(message)
			// Yield so that the call runs on this thread. After a blocking read, the call would have to wait for another
			// thread to wake up.
			runtime.Gosched()
		}
		if st.connectionCtx.Err() != nil {
			return
		}
	}
}

// dispatchMessage passes a message to the SDK.
func (st *stream) dispatchMessage(message jsonrpc.Message) {
	select {
	case st.incoming <- message:
	case <-st.connectionCtx.Done():
	}
}

// registerRequest adds message to st.pending if it is a request that needs a response.
func (st *stream) registerRequest(message jsonrpc.Message) error {
	req, ok := message.(*jsonrpc.Request)
	if !ok || !req.IsCall() {
		return nil
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.pending[req.ID] != nil {
		return newMessageError(nil, jsonrpc.CodeInvalidRequest, "duplicate request id %v: a request with this id is still running", req.ID.Raw())
	}
	st.pending[req.ID] = new(pendingResponse)
	st.unsentCount++
	return nil
}

// drainRequests finishes or cancels the pending requests after the input ends, then closes the connection with cause.
func (st *stream) drainRequests(cause error) {
	st.cancelInput()
	st.waitForResponses(0, drainTimeout)
	st.cancelCalls()
	st.cancelPendingRequests()
	st.waitForResponses(0, 0)
	_ = st.enqueueLine(outputLine{}) // the writer receives this empty line only after it has written the previous one
	st.closeConnection(cause)
}

// cancelPendingRequests sends the SDK a cancellation notification for each pending request, as the client would.
func (st *stream) cancelPendingRequests() {
	st.mu.Lock()
	ids := slices.Collect(maps.Keys(st.pending))
	st.mu.Unlock()
	for _, id := range ids {
		params, _ := json.Marshal(mcp.CancelledParams{RequestID: id.Raw(), Reason: "the input has ended"}) // an id is a number or a string
		st.dispatchMessage(&jsonrpc.Request{Method: "notifications/cancelled", Params: params})
	}
}

// waitForResponses blocks until at most maxUnsent responses are outstanding or the stream is closed. If
// timeout is positive, it also returns when no response is sent for that long.
func (st *stream) waitForResponses(maxUnsent int, timeout time.Duration) {
	for {
		st.mu.Lock()
		unsentCount := st.unsentCount
		st.mu.Unlock()
		if unsentCount <= maxUnsent {
			return
		}
		var expired <-chan time.Time
		if timeout > 0 {
			expired = time.After(timeout)
		}
		select {
		case <-st.responseSent:
		case <-expired:
			return
		case <-st.connectionCtx.Done():
			return
		}
	}
}

// attachMembers adds members to the result that the SDK is about to write for id.
func (st *stream) attachMembers(id jsonrpc.ID, members []byte) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.pending[id].members = members
}

// DropResponse is called by the SDK when the request id was cancelled and must get no response.
func (st *stream) DropResponse(id jsonrpc.ID) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if r := st.pending[id]; r != nil && st.callsCtx.Err() == nil { // requests that drainRequests cancels still get a response
		r.dropped = true
	}
}

func (st *stream) Write(_ context.Context, message jsonrpc.Message) error {
	reply, ok := message.(*jsonrpc.Response)
	if ok {
		st.mu.Lock()
		pending := st.pending[reply.ID]
		delete(st.pending, reply.ID)
		st.mu.Unlock()
		defer st.markResponseSent()
		if pending.dropped {
			return nil
		}
		if reply.Error == nil {
			return st.enqueueLine(encodeResultLine(reply, pending.members))
		}
	}
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	return st.enqueueLine(outputLine{prefix: append(line, '\n')})
}

func (st *stream) markResponseSent() {
	st.mu.Lock()
	st.unsentCount--
	st.mu.Unlock()
	select {
	case st.responseSent <- struct{}{}:
	default:
	}
}

// enqueueLine passes line to the writer goroutine. If the client stops reading, only that goroutine blocks indefinitely.
func (st *stream) enqueueLine(line outputLine) error {
	select {
	case st.outgoing <- line:
		return nil
	case <-st.connectionCtx.Done():
		return context.Cause(st.connectionCtx)
	}
}

func (st *stream) runWriteLoop(out io.Writer) {
	w := bufio.NewWriterSize(out, 16<<10)
	for {
		select {
		case line := <-st.outgoing:
			if err := line.writeTo(w); err != nil {
				st.closeConnection(err)
			}
			st.buffers.putBuffer(line.members)
		case <-st.connectionCtx.Done():
			return
		}
	}
}
