// Package lsp implements the language server of starhost lsp. It converts between the Language Server Protocol and
// the queries of package analysis. It runs no handler, and writes no file.
//
// One goroutine handles the messages in order, so the state needs no lock. Diagnostics are published when no message
// is waiting, so a burst of changes is analyzed once.
package lsp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/starhost-dev/starhost/starhost"
)

const (
	// diskPollInterval is how often the server checks the files that open documents load.
	diskPollInterval = 500 * time.Millisecond
	// maxQueuedFrames is the number of messages that the reader can be ahead by.
	maxQueuedFrames = 16
)

// ErrNoShutdown is the result of [Serve] if the client exits without a shutdown request.
var ErrNoShutdown = errors.New("the client exited without a shutdown request")

// Config configures [Serve].
type Config struct {
	// Options describes the environment of the scripts, such as the embedder's modules. Its WorkDir is absolute.
	Options starhost.Options
	// Version is reported to the client.
	Version string
	// Logger receives the errors that no response can carry.
	Logger *slog.Logger
}

type server struct {
	config    Config
	output    io.Writer
	outputErr error // the first error of output
	workspace *workspace
	client    clientCapabilities

	isInitialized, isShutDown, hasExited bool
}

// Serve serves one client until it sends the exit notification, input ends or ctx is done. A read of input may still
// be in progress when it returns.
func Serve(ctx context.Context, config Config, input io.Reader, output io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workspace, err := newWorkspace(ctx, config.Options)
	if err != nil {
		return err
	}
	defer workspace.host.Close()
	s := &server{config: config, output: output, workspace: workspace}

	// JSON escapes a byte as at most 6, so the limit admits every document that can be analyzed.
	reader := frameReader{input: bufio.NewReaderSize(input, 64<<10), maxBodySize: 6*min(workspace.maxSourceSize, 256<<20) + 2<<20}
	frames := make(chan frame, maxQueuedFrames)
	go func() {
		for isOpen := true; isOpen; {
			next := reader.readFrame()
			select {
			case frames <- next:
				isOpen = !isEndOfInput(next.err)
			case <-ctx.Done():
				return
			}
		}
	}()
	return s.handleFrames(ctx, frames)
}

func isEndOfInput(err error) bool {
	_, isRecoverable := errors.AsType[*jsonrpc2.Error](err)
	return err != nil && !isRecoverable
}

func (s *server) handleFrames(ctx context.Context, frames <-chan frame) error {
	ticker := time.NewTicker(diskPollInterval)
	defer ticker.Stop()
	for !s.hasExited && s.outputErr == nil {
		if len(frames) == 0 && !s.isShutDown {
			s.publishChangedDiagnostics(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case next := <-frames:
			if s.hasExited = isEndOfInput(next.err); !s.hasExited {
				s.handleFrame(ctx, next)
			} else if !errors.Is(next.err, io.EOF) {
				return fmt.Errorf("reading a message: %w", next.err)
			}
		}
	}
	if s.outputErr == nil && !s.isShutDown {
		return ErrNoShutdown
	}
	return s.outputErr
}

func (s *server) handleFrame(ctx context.Context, next frame) {
	if next.followsSkippedChange {
		for _, doc := range s.workspace.documents {
			s.workspace.setText(doc, nil)
		}
	}
	message, err := jsonrpc2.Message(nil), next.err
	if err == nil && !json.Valid(next.body) { // DecodeMessage does not validate nested values
		err = jsonrpc2.NewError(jsonrpc2.ParseError, "the message is not valid JSON")
	}
	if err != nil {
		s.sendMessage(jsonrpc2.NewResponse(jsonrpc2.ID{}, nil, err))
		return
	}
	if message, err = jsonrpc2.DecodeMessage(next.body); err != nil {
		s.sendMessage(jsonrpc2.NewResponse(recoverID(next.body), nil, jsonrpc2.NewError(jsonrpc2.InvalidRequest, "the message is not a JSON-RPC 2.0 request")))
		return
	}
	switch request := message.(type) { // the server sends no request, so it ignores responses
	case *jsonrpc2.Call:
		var encoded []byte
		err := s.recoverPanic(func() error {
			result, err := s.handleRequest(ctx, request.Method(), request.Params())
			if err == nil {
				encoded, err = protocol.Marshal(result)
			}
			return err
		})
		s.sendMessage(jsonrpc2.NewResponse(request.ID(), encoded, err))
	case *jsonrpc2.Notification:
		if err := s.recoverPanic(func() error { return s.handleNotification(request.Method(), request.Params()) }); err != nil {
			s.config.Logger.Warn("ignoring a notification", "method", request.Method(), "error", err)
		}
	}
}

// recoverID returns the ID of an invalid request, or the null ID if it has none.
func recoverID(body []byte) jsonrpc2.ID {
	var request struct{ ID json.RawMessage }
	_ = json.Unmarshal(body, &request) // after an error, request.ID is empty
	message, _ := jsonrpc2.DecodeMessage(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"","id":%s}`, request.ID))
	if call, ok := message.(*jsonrpc2.Call); ok {
		return call.ID()
	}
	return jsonrpc2.ID{}
}

// recoverPanic returns the error of run, or an internal error if it panics.
func (s *server) recoverPanic(run func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			s.config.Logger.Error("internal error", "panic", value, "stack", string(debug.Stack()))
			err = jsonrpc2.Errorf(jsonrpc2.InternalError, "internal error: %v", value)
		}
	}()
	return run()
}

func (s *server) sendMessage(message jsonrpc2.Message) {
	if s.outputErr == nil {
		s.outputErr = writeMessage(s.output, message)
	}
}

func (s *server) sendNotification(method string, params any) {
	encoded, err := protocol.Marshal(params)
	s.outputErr = cmp.Or(s.outputErr, err)
	s.sendMessage(jsonrpc2.NewNotification(method, encoded))
}
