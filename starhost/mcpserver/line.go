package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/starhost-dev/starhost/builtins/fsutil"
)

// A lineReader reads newline-delimited JSON-RPC messages.
type lineReader struct {
	in          *bufio.Reader
	maxLineSize int
}

// readMessage returns the next message. Reading can continue after a [*messageError].
func (r lineReader) readMessage() (jsonrpc.Message, error) {
	for {
		line, err := r.readLine()
		if err != nil {
			return nil, err
		}
		if line = bytes.TrimSpace(fsutil.TrimBOM(line)); len(line) == 0 {
			continue
		}
		if !json.Valid(line) {
			return nil, newMessageError(nil, jsonrpc.CodeParseError, "parse message: invalid JSON: %v", json.Unmarshal(line, new(struct{})))
		}
		message, err := jsonrpc.DecodeMessage(line)
		switch reply, _ := message.(*jsonrpc.Response); {
		case line[0] == '[':
			return nil, newMessageError(nil, jsonrpc.CodeInvalidRequest, "batches are not supported; expected one message per line")
		case err != nil && findMember(line, "error") != nil: // responding to an invalid error response could cause an endless loop
		case err != nil:
			return nil, newMessageError(line, jsonrpc.CodeInvalidRequest, "invalid JSON-RPC message: %v", err)
		case reply != nil && reply.Result == nil && reply.Error == nil:
			return nil, newMessageError(line, jsonrpc.CodeInvalidRequest, "invalid JSON-RPC message: it has no method, result or error")
		default:
			return message, nil
		}
	}
}

// readLine returns the next line, which is valid until the next call.
func (r lineReader) readLine() ([]byte, error) {
	var accumulated []byte
	for size := 0; ; {
		chunk, err := r.in.ReadSlice('\n')
		size += len(bytes.TrimSuffix(chunk, []byte("\n")))
		switch isPartial := errors.Is(err, bufio.ErrBufferFull); {
		case isPartial && size > r.maxLineSize && accumulated != nil:
		case isPartial:
			accumulated = append(accumulated, chunk...)
		case err != nil && (size == 0 || !errors.Is(err, io.EOF)):
			return nil, err
		case size > r.maxLineSize:
			lineErr := newMessageError(append(accumulated, chunk...), jsonrpc.CodeInvalidRequest, "the message has %d bytes, and the limit is %d", size, r.maxLineSize)
			if i := bytes.LastIndex(chunk, []byte(`"id":`)); lineErr.id == nil && i >= 0 { // some clients write the id as the last member
				lineErr.id = findMessageID(append([]byte("{"), chunk[i:]...))
			}
			return nil, lineErr
		case accumulated != nil:
			return append(accumulated, chunk...), nil
		default:
			return chunk, nil
		}
	}
}

// A messageError describes an invalid incoming message, for which the server sends an error response.
type messageError struct {
	id    json.RawMessage // nil if the message has no readable id
	cause jsonrpc.Error
}

func newMessageError(line []byte, code int64, format string, args ...any) *messageError {
	return &messageError{findMessageID(line), jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// findMessageID returns the id member of line, which may be truncated or invalid after the id. It returns nil
// unless the id is a number or a string.
func findMessageID(line []byte) json.RawMessage {
	if id := findMember(line, "id"); id.Kind() == jsontext.KindNumber || id.Kind() == jsontext.KindString {
		return bytes.Clone(id)
	}
	return nil
}

func (e *messageError) Error() string { return e.cause.Message }

// encodeResponse returns the error response as a line. It writes an unknown id as null, which the SDK would omit.
func (e *messageError) encodeResponse() []byte {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": e.id, "error": &e.cause}) // findMessageID has validated the id
	return append(line, '\n')
}

// An outputLine is a line to write. It is split into three slices so that a large result is not copied.
type outputLine struct{ prefix, members, suffix []byte }

// encodeResultLine encodes reply with members added to its result object. It parses neither of them.
func encodeResultLine(reply *jsonrpc.Response, members []byte) outputLine {
	prefix := append(make([]byte, 0, 64), `{"jsonrpc":"2.0","id":`...)
	switch id := reply.ID.Raw().(type) {
	case int64:
		prefix = strconv.AppendInt(prefix, id, 10)
	case string:
		prefix = appendJSONString(prefix, id)
	}
	if prefix = append(prefix, `,"result":`...); members == nil {
		return outputLine{prefix: append(append(prefix, reply.Result...), "}\n"...)}
	}
	return outputLine{append(prefix, '{'), members, append(appendObjectTail(nil, reply.Result), "}\n"...)}
}

// writeTo writes and flushes the line. w combines the slices of a short line into one write.
func (l outputLine) writeTo(w *bufio.Writer) error {
	for _, part := range [...][]byte{l.prefix, l.members, l.suffix} {
		_, _ = w.Write(part) // Flush returns the error
	}
	return w.Flush()
}
