package terminal

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// A LineEditor reads code from a terminal, with history and completion. Until it is closed, the
// terminal is in raw mode and the output of both screens passes through the editor, which prints it
// above the line that the user is typing.
type LineEditor struct {
	stdout, stderr *Screen
	fd             int
	originalState  *term.State
	terminal       *term.Terminal
	keyboard       *keyboard

	keys            io.Reader // the input of the current call to ReadCode
	isLineCancelled bool      // the current line was ended by Ctrl-C
}

// NewLineEditor puts the terminal stdin in raw mode, and returns an editor that prompts on stderr.
func NewLineEditor(stdin *os.File, stdout, stderr *Screen) (*LineEditor, error) {
	e := &LineEditor{stdout: stdout, stderr: stderr, fd: int(stdin.Fd())}
	var err error
	if e.originalState, err = term.MakeRaw(e.fd); err != nil {
		return nil, err
	}
	e.keyboard = newKeyboard(stdin)
	e.terminal = term.NewTerminal(editorStream{e, stderr.output}, "")
	stdout.redirectOutput(e.terminal)
	stderr.redirectOutput(e.terminal)
	return e, nil
}

// Close restores the terminal's mode and the output of both screens.
func (e *LineEditor) Close() error {
	e.stdout.redirectOutput(nil)
	e.stderr.redirectOutput(nil)
	e.terminal.SetBracketedPasteMode(false)
	return term.Restore(e.fd, e.originalState)
}

// SetHistory sets the history to lines, oldest first. saveLine is called for each line that is added.
func (e *LineEditor) SetHistory(lines []string, saveLine func(line string)) {
	e.terminal.History = &lineHistory{lines, saveLine, &e.isLineCancelled}
}

// SetCompleter makes Tab complete the dotted name before the cursor. listNames returns the names
// that start with prefix, in sorted order.
func (e *LineEditor) SetCompleter(listNames func(prefix string) []string) {
	e.terminal.AutoCompleteCallback = func(line string, cursor int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		insertion := e.completeName(line[:cursor], listNames)
		return line[:cursor] + insertion + line[cursor:], cursor + len(insertion), true
	}
}

// CancelOnCtrlC makes Ctrl-C call cancel, until unregister is called.
func (e *LineEditor) CancelOnCtrlC(cancel context.CancelFunc) (unregister func()) {
	e.keyboard.cancelOnCtrlC.Store(&cancel)
	return func() { e.keyboard.cancelOnCtrlC.Store(nil) }
}

// NewKeyReader returns a reader of the keys that the user types, which fails once ctx is done.
// While the editor is open, it is the only way to read stdin.
func (e *LineEditor) NewKeyReader(ctx context.Context) io.Reader {
	return keyReader{ctx, e.keyboard.keys}
}

// ReadCode reads lines until isIncomplete returns false for the code so far, and returns that code.
// It returns "" if the user presses Ctrl-C, and [io.EOF] for Ctrl-D.
func (e *LineEditor) ReadCode(ctx context.Context, isIncomplete func(code []byte) bool) (string, error) {
	defer e.stderr.suspendTasks()()
	e.terminal.SetBracketedPasteMode(true)
	defer e.terminal.SetBracketedPasteMode(false)
	e.keys = e.NewKeyReader(ctx)
	var lines []string
	for prompt := ">>> "; ; prompt = "... " {
		e.updateSize()
		e.terminal.SetPrompt(e.stderr.ApplyStyle(Cyan, prompt))
		line, err := e.terminal.ReadLine()
		isPasted := errors.Is(err, term.ErrPasteIndicator) // the remaining pasted lines belong to the same input
		if err != nil && !isPasted {
			return "", err
		}
		if e.isLineCancelled {
			e.isLineCancelled = false
			return "", nil
		}
		lines = append(lines, line)
		if code := strings.Join(lines, "\n"); !isPasted && !isIncomplete([]byte(code)) {
			return code, nil
		}
	}
}

// ClearPrompt erases the prompt, so that later output does not redraw it.
func (e *LineEditor) ClearPrompt() {
	e.terminal.SetPrompt("")
	_, _ = e.terminal.Write(nil)
}

// updateSize passes the terminal's current size to e.terminal, and returns the width.
func (e *LineEditor) updateSize() int {
	width, height, err := term.GetSize(e.fd)
	if err != nil || width <= 0 {
		return 80
	}
	_ = e.terminal.SetSize(width, height) // the next key press reports a write error
	return width
}

// completeName returns the string that Tab inserts after text. If several names match and have no
// longer common prefix, it prints them and returns "".
func (e *LineEditor) completeName(text string, listNames func(prefix string) []string) string {
	if strings.TrimSpace(text) == "" {
		return "    "
	}
	isNameRune := func(r rune) bool { return r == '.' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	prefix := text[len(strings.TrimRightFunc(text, isNameRune)):]
	names := listNames(prefix)
	if len(names) == 0 {
		return ""
	}
	commonPrefix := []rune(names[0]) // names is sorted, so comparing the first and the last is sufficient
	for !strings.HasPrefix(names[len(names)-1], string(commonPrefix)) {
		commonPrefix = commonPrefix[:len(commonPrefix)-1]
	}
	insertion := SanitizeLine(strings.TrimPrefix(string(commonPrefix), prefix))
	if insertion == "" && len(names) > 1 {
		maxLength := len(slices.MaxFunc(names, func(a, b string) int { return len(a) - len(b) }))
		columnCount := max(e.updateSize()/(maxLength+columnGap), 1)
		_ = e.stderr.PrintText(e.stderr.FormatColumns(slices.Collect(slices.Chunk(names, columnCount))))
	}
	return insertion
}

// An editorStream is the [io.ReadWriter] of a LineEditor's [term.Terminal].
type editorStream struct {
	editor *LineEditor
	io.Writer
}

// Read translates Ctrl-C, which [term.Terminal] treats as EOF, into keys that end the current line.
func (s editorStream) Read(p []byte) (int, error) {
	const moveToEndOfLine = "\x05"
	n, err := s.editor.keys.Read(p)
	if s.editor.updateSize(); n == 1 && p[0] == ctrlC {
		s.editor.isLineCancelled = true
		return copy(p, moveToEndOfLine+"^C\r"), nil
	}
	return n, err
}
