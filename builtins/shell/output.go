package shell

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Indexes of the output streams.
const (
	stdoutStream = iota
	stderrStream
)

// An outputCollector accumulates a command's output. It is safe for concurrent use.
type outputCollector struct {
	limit   int
	trimmer TruncationTrimmer // may be nil

	mu          sync.Mutex
	streams     [2]headTailBuffer
	combined    *headTailBuffer // both streams interleaved; nil while at most one has output
	finalOutput *string         // replaces the buffers once the command has exited
}

func (o *outputCollector) writeStream(stream int, data []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if other := &o.streams[1-stream]; o.combined == nil && other.totalBytes > 0 {
		o.combined = &headTailBuffer{slices.Clone(other.head), slices.Clone(other.tail), other.tailStart, other.totalBytes}
	}
	o.streams[stream].appendData(data, o.limit)
	if o.combined != nil {
		o.combined.appendData(data, o.limit)
	}
}

func (o *outputCollector) getCombinedOutput() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.finalOutput != nil:
		return *o.finalOutput
	case o.combined != nil:
		return o.combined.formatText(o.trimmer)
	}
	return o.streams[stdoutStream].formatText(o.trimmer) + o.streams[stderrStream].formatText(o.trimmer)
}

// fillResult moves the output into r and releases the buffers.
func (o *outputCollector) fillResult(r *Result) {
	o.mu.Lock()
	defer o.mu.Unlock()
	stdout, stderr := &o.streams[stdoutStream], &o.streams[stderrStream]
	r.Stdout, r.Stderr = stdout.formatText(o.trimmer), stderr.formatText(o.trimmer)
	r.Truncated = stdout.totalBytes+stderr.totalBytes > int64(o.limit)
	if o.combined != nil {
		r.Out = o.combined.formatText(o.trimmer)
	} else {
		r.Out = r.Stdout + r.Stderr
	}
	o.streams, o.combined, o.finalOutput = [2]headTailBuffer{}, nil, &r.Out
}

// A headTailBuffer keeps the first and last bytes written to it, and discards the middle.
type headTailBuffer struct {
	head       []byte
	tail       []byte // a ring buffer once it is full
	tailStart  int    // index of the oldest byte in tail
	totalBytes int64
}

func (c *headTailBuffer) appendData(data []byte, limit int) {
	c.totalBytes += int64(len(data))
	c.head, data = appendUpTo(c.head, data, limit/2)
	c.tail, data = appendUpTo(c.tail, data, limit-limit/2)
	for len(data) > 0 {
		n := copy(c.tail[c.tailStart:], data)
		c.tailStart, data = (c.tailStart+n)%len(c.tail), data[n:]
	}
}

// appendUpTo appends data to buf until buf has size bytes, and returns the rest of data.
func appendUpTo(buf, data []byte, size int) (filled, rest []byte) {
	n := min(len(data), size-len(buf))
	if n > cap(buf)-len(buf) {
		buf = append(make([]byte, 0, min(size, 2*len(buf)+n)), buf...)
	}
	return append(buf, data[:n]...), data[n:]
}

func (c *headTailBuffer) formatText(trimmer TruncationTrimmer) string {
	var text string
	if c.totalBytes == int64(len(c.head)+len(c.tail)) {
		text = string(c.head) + string(c.tail)
	} else {
		head, tail := string(c.head), string(c.tail[c.tailStart:])+string(c.tail[:c.tailStart])
		if trimmer != nil {
			head, tail = trimmer.TrimTruncation(head, tail)
		}
		text = head + fmt.Sprintf("\n[... %d bytes cut ...]\n", c.totalBytes-int64(len(head)+len(tail))) + tail
	}
	if utf8.ValidString(text) { // much faster than strings.ToValidUTF8
		return text
	}
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}
