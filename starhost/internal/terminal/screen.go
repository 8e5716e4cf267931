// Package terminal implements terminal input and rendering.
//
// A [Screen] renders output: in color on a terminal, and as plain text on any other stream. Strings from
// scripts must pass through [SanitizeText] or [Screen.ApplyStyle], so that they cannot inject escape sequences.
//
// A [LineEditor] reads code interactively, and [AskForm] reads the fields of a form.
package terminal

import (
	"cmp"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// A Screen is one output stream. It is safe for concurrent use. The zero value formats plain text, but
// cannot print.
type Screen struct {
	output          io.Writer
	isTerminal      bool // output is a terminal
	supportsEscapes bool // output is a terminal that interprets escape sequences
	hasColor        bool

	mu               sync.Mutex
	redirectedOutput io.Writer // if not nil, used instead of output
	tasks            []Task
	drawnLineCount   int         // the number of task lines currently on the terminal
	suspendCount     int         // tasks are drawn only while this is 0
	redrawTimer      *time.Timer // nil while no redraw is scheduled
}

// NewScreen returns a screen that writes to output. It respects NO_COLOR and TERM=dumb.
func NewScreen(output io.Writer, getenv func(string) string) *Screen {
	s := &Screen{output: output, isTerminal: IsTerminal(output)}
	s.supportsEscapes = s.isTerminal && getenv("TERM") != "dumb"
	s.hasColor = s.supportsEscapes && getenv("NO_COLOR") == ""
	return s
}

// IsTerminal reports whether stream is an [os.File] that refers to a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// IsTerminal reports whether the screen writes to a terminal.
func (s *Screen) IsTerminal() bool { return s.isTerminal }

// getSize returns the terminal's width and height in cells, or zeros if they are unknown.
func (s *Screen) getSize() (width, height int) {
	if s.isTerminal {
		width, height, _ = term.GetSize(int(s.output.(*os.File).Fd()))
	}
	return max(width, 0), max(height, 0)
}

// PrintText writes text, which must already be sanitized by [SanitizeText] or [Screen.ApplyStyle].
func (s *Screen) PrintText(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeLocked(text)
}

// redirectOutput sends printed text to w, such as a line editor. A nil w restores the original output.
func (s *Screen) redirectOutput(w io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.redirectedOutput = w
}

// writeLocked is [Screen.PrintText] for a caller that holds s.mu.
func (s *Screen) writeLocked(text string) (err error) {
	if text = s.renderFrame(text); text != "" {
		_, err = io.WriteString(cmp.Or(s.redirectedOutput, s.output), text)
	}
	return err
}

// GetResultWriter returns a writer for a command's results. It sanitizes them only if the output is a
// terminal. A write must not split a UTF-8 sequence.
func (s *Screen) GetResultWriter() io.Writer { return resultWriter{s} }

type resultWriter struct{ *Screen }

func (w resultWriter) Write(p []byte) (int, error) {
	if w.isTerminal {
		return len(p), w.PrintText(SanitizeText(string(p)))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.Write(p)
}
