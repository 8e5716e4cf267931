package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// A message is the unit of the parent-child protocol: a kind and up to three string fields.
type message struct {
	kind   byte
	fields []string
}

// Message kinds. The trailing comments list the fields.
const (
	// The parent sends the settings once, and then one job at a time.
	kindSettings  = 'S' // settings as JSON
	kindEval      = 'E' // filename, code
	kindComplete  = 'C' // prefix
	kindInterrupt = 'I'

	// During a job the child may send these requests. It waits for the reply to each.
	kindCall     = 'c' // tool, a JSON array of arguments, a JSON object of keywords
	kindExists   = 'x' // a tool or namespace
	kindMembers  = 'm' // a namespace, which is "" for the top level
	kindTools    = 't'
	kindContract = 'k' // tool
	kindDoc      = 'd' // name
	kindApropos  = 'a' // pattern
	kindSession  = 's'
	kindPrint    = 'p' // the printed string; there is no reply

	// Replies to a job or a request.
	kindValueReply = '=' // JSON from the child; the encoding of appendValue from the parent
	kindErrorReply = '!' // a starhost.Error as JSON
)

// getField returns the field at index, or "" if the sender omitted it.
func (m message) getField(index int) string {
	if index < len(m.fields) {
		return m.fields[index]
	}
	return ""
}

// childSettings is the configuration that the child receives before its first job.
type childSettings struct {
	Root   string
	Output int
	Limits dialect.Limits
}

// maxNameLength is the maximum length in bytes of the first field of a request.
const maxNameLength = 1024

// errProtocol is the error for a message that is malformed or too large.
var errProtocol = errors.New("protocol error: malformed or oversized message")

// A connection carries messages over a pair of pipes. Any goroutine may send, and one may receive.
type connection struct {
	in *bufio.Reader

	mu  sync.Mutex
	out io.Writer
}

func newConnection(in io.Reader, out io.Writer) *connection {
	return &connection{in: bufio.NewReader(in), out: out}
}

func (c *connection) sendMessage(msg message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	data := []byte{msg.kind, byte(len(msg.fields))}
	for _, field := range msg.fields {
		data = appendString(data, field)
	}
	_, err := c.out.Write(data)
	return err
}

func appendString(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// receiveMessage returns the next message, or errProtocol if its fields exceed maxSize bytes in total.
func (c *connection) receiveMessage(maxSize uint64) (msg message, _ error) {
	const maxFields = 3
	var header [2]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return msg, err
	}
	if header[1] > maxFields {
		return msg, errProtocol
	}
	msg = message{header[0], make([]string, header[1])}
	for i := range msg.fields {
		size, err := binary.ReadUvarint(c.in)
		if err != nil {
			return msg, err
		}
		if size > maxSize {
			return msg, errProtocol
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(c.in, data); err != nil {
			return msg, err
		}
		msg.fields[i], maxSize = string(data), maxSize-size
	}
	return msg, nil
}
