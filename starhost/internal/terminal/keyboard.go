package terminal

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

const ctrlC = 3

// A keyboard reads continuously from a terminal in raw mode, so that Ctrl-C is detected while code
// runs. All other keys are buffered for the next reader.
type keyboard struct {
	keys          chan byte
	cancelOnCtrlC atomic.Pointer[context.CancelFunc] // if nil, Ctrl-C is buffered like any other key
}

func newKeyboard(input io.Reader) *keyboard {
	k := &keyboard{keys: make(chan byte, 64<<10)}
	go func() {
		defer close(k.keys)
		for reader := bufio.NewReader(input); ; {
			key, err := reader.ReadByte()
			if err != nil {
				return
			}
			if cancel := k.cancelOnCtrlC.Load(); key == ctrlC && cancel != nil {
				(*cancel)()
			} else {
				k.keys <- key
			}
		}
	}()
	return k
}

// A keyReader returns one buffered key per call to Read, until ctx is done.
type keyReader struct {
	ctx  context.Context
	keys <-chan byte
}

func (r keyReader) Read(p []byte) (int, error) {
	select {
	case key, ok := <-r.keys:
		if !ok {
			return 0, io.EOF
		}
		return copy(p, []byte{key}), nil
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// NewCancelableReader returns a reader of input whose Read returns an error as soon as ctx is done.
// The underlying read is abandoned, and any data that it returns later is lost.
func NewCancelableReader(ctx context.Context, input io.Reader) io.Reader {
	return cancelableReader{ctx, input}
}

type cancelableReader struct {
	ctx   context.Context
	input io.Reader
}

func (r cancelableReader) Read(p []byte) (int, error) {
	var (
		buffer = make([]byte, min(len(p), 64<<10))
		n      int
		done   = make(chan error, 1)
	)
	go func() {
		var err error
		n, err = r.input.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, fmt.Errorf("reading the input: %w", r.ctx.Err())
	}
}
