package lsp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.lsp.dev/jsonrpc2"
)

const (
	lengthHeader = "content-length:"
	// maxLineSuffix is the number of bytes that the reader keeps of a header line, or of a line that it skips.
	maxLineSuffix = 256
)

// A frame is the body of one message, or a problem with the input.
type frame struct {
	body []byte
	// err is a *jsonrpc2.Error if the reader continues after it.
	err error
	// followsSkippedChange is true if the input that was skipped before this frame included a didChange notification.
	followsSkippedChange bool
}

// A frameReader splits the input into messages. The stream of package jsonrpc2 cannot continue after an invalid header.
type frameReader struct {
	input       *bufio.Reader
	maxBodySize int
	// isSkipping is true from an invalid header to the next Content-Length header. The reader does not skip by the
	// rejected length, which may be wrong. A JSON string has no line break, so its content is never taken for a header.
	isSkipping       bool
	hasSkippedChange bool
	// unreadLine is the next line, if it has already been read.
	unreadLine string
}

func (r *frameReader) readFrame() frame {
	length, err := r.readHeaders()
	next := frame{err: err, followsSkippedChange: r.hasSkippedChange}
	if r.isSkipping, r.hasSkippedChange = err != nil, false; err == nil {
		next.body = make([]byte, length)
		_, next.err = io.ReadFull(r.input, next.body)
	}
	return next
}

// readHeaders reads up to the start of the next body, and returns its length.
func (r *frameReader) readHeaders() (length int, _ error) {
	length, hasHeader := -1, false
	for {
		line, err := r.readLine()
		if err != nil {
			return 0, err
		}
		prefix, value, hasLength := strings.CutLast(strings.ToLower(line), lengthHeader)
		parsedLength, parseErr := strconv.ParseUint(strings.TrimSpace(value), 10, 63)
		hasLength = hasLength && (prefix == "" || !errors.Is(parseErr, strconv.ErrSyntax))
		switch {
		case r.isSkipping && !hasLength, line == "" && !hasHeader:
			continue
		case hasLength && prefix != "" && !r.isSkipping: // the previous body was longer than its header declared
			r.unreadLine = line
			return 0, jsonrpc2.Errorf(jsonrpc2.ParseError, "invalid header: got %q before Content-Length", prefix)
		case hasLength && errors.Is(parseErr, strconv.ErrSyntax):
			return 0, jsonrpc2.Errorf(jsonrpc2.ParseError, "invalid Content-Length: got %q, expected a non-negative integer", strings.TrimSpace(value))
		case hasLength && parsedLength > uint64(r.maxBodySize):
			return 0, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "Content-Length %s exceeds the limit of %d bytes", strings.TrimSpace(value), r.maxBodySize)
		case hasLength:
			length, r.isSkipping = int(parsedLength), false
		case line == "" && length < 0:
			return 0, jsonrpc2.NewError(jsonrpc2.ParseError, "the message has no Content-Length header")
		case line == "":
			return length, nil
		case !strings.Contains(line, ":"):
			return 0, jsonrpc2.Errorf(jsonrpc2.ParseError, "invalid header: got %q, expected NAME: VALUE", line)
		}
		hasHeader = true
	}
}

// readLine returns the last maxLineSuffix bytes of the next line, without its line ending.
func (r *frameReader) readLine() (line string, _ error) {
	if line, r.unreadLine = r.unreadLine, ""; line != "" {
		return line, nil
	}
	var suffix []byte
	for {
		chunk, err := r.input.ReadSlice('\n')
		suffix = append(suffix, chunk...)
		r.hasSkippedChange = r.hasSkippedChange || bytes.Contains(suffix, []byte(`/didChange"`))
		if suffix = append(suffix[:0], suffix[max(len(suffix)-maxLineSuffix, 0):]...); !errors.Is(err, bufio.ErrBufferFull) {
			return string(bytes.TrimRight(suffix, "\r\n")), err
		}
	}
}

func writeMessage(output io.Writer, message jsonrpc2.Message) error {
	body, err := jsonrpc2.EncodeMessage(message)
	if err == nil {
		_, err = fmt.Fprintf(output, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}
	return err
}
