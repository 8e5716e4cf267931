package command

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// Printf writes to stdout. On a terminal, control characters are escaped.
func (c *Console) Printf(format string, args ...any) error {
	_, err := fmt.Fprintf(c.Out.GetResultWriter(), format, args...)
	return err
}

// PrintText writes text to stdout, and adds a final newline if it has none.
func (c *Console) PrintText(text string) error {
	if text == "" || strings.HasSuffix(text, "\n") {
		return c.Printf("%s", text)
	}
	return c.Printf("%s\n", text)
}

const indentUnit = "  "

// PrintJSON writes v to stdout as indented JSON. With --json a command prints only one document, so a later
// error is written only to stderr.
func (c *Console) PrintJSON(v any) error {
	c.hasPrintedJSON.Store(true)
	if data, ok := v.(json.RawMessage); ok && data != nil {
		return writeIndentedJSON(c.Out.GetResultWriter(), data)
	}
	encoder := json.NewEncoder(c.Out.GetResultWriter())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indentUnit)
	return encoder.Encode(v)
}

// writeIndentedJSON streams data to out token by token. For a large result, [json.Indent] doubles the process's peak memory.
func writeIndentedJSON(out io.Writer, data []byte) error {
	options := json.DefaultOptionsV1()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options)
	encoder := jsontext.NewEncoder(out, options, jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false), jsontext.WithIndent(indentUnit))
	for {
		token, err := decoder.ReadToken()
		if err == nil {
			err = encoder.WriteToken(token)
		}
		if err != nil || decoder.StackDepth() == 0 {
			return err
		}
	}
}

// PrintDiagnostic writes the line "label: text" to stderr, with label in style.
func (c *Console) PrintDiagnostic(style terminal.Style, label, text string) {
	_ = c.Err.PrintText(c.Err.FormatLabeledLine(style, label, text)) // a failure to write to stderr cannot be reported
}

// FormatError formats err for screen: label and the message, then the position, the source line, the
// traceback and the hint. style applies to label and to the caret.
func (c *Console) FormatError(screen *terminal.Screen, style terminal.Style, label string, err *starhost.Error) string {
	text := screen.FormatLabeledLine(style, label, c.ShortenEmbeddedPaths(err.Message))
	if err.File != "" {
		position := terminal.FormatPosition(c.ShortenPath(err.File), err.Line, err.Column)
		text += fmt.Sprintf("  %s %s\n", screen.ApplyStyle(terminal.Dim, "at"), terminal.SanitizeLine(position))
	}
	return text + screen.FormatErrorDetails(err, style, c.ShortenPath)
}

// ShowError writes err to stderr, with its position, traceback and hint.
func (c *Console) ShowError(err error) {
	_ = c.Err.PrintText(c.FormatError(c.Err, terminal.Red, "error", extension.AsError(err)))
}

// ShowMetadata writes the warnings and feedback of metadata to stderr. It omits duplicate warnings, and those
// that the message of err already includes.
func (c *Console) ShowMetadata(metadata starhost.ResponseMetadata, err error) {
	var loadErrors map[string]*starhost.Error
	if host := c.host.Load(); host != nil && len(metadata.Warnings) > 0 {
		loadErrors = hostapi.Get(host).IndexLoadErrors()
	}
	for i, warning := range metadata.Warnings {
		if !slices.Contains(metadata.Warnings[:i], warning) && (err == nil || !strings.Contains(err.Error(), warning)) {
			c.showWarning(warning, loadErrors[warning])
		}
	}
	for _, feedback := range metadata.Feedback {
		c.PrintDiagnostic(terminal.Cyan, "feedback", feedback)
	}
}

// showWarning writes warning to stderr, followed by the source line and hint of loadErr if it is not
// nil. A nested console omits those, because its parent has already printed them.
func (c *Console) showWarning(warning string, loadErr *starhost.Error) {
	text := c.Err.FormatLabeledLine(terminal.Yellow, "warning", c.ShortenEmbeddedPaths(warning))
	if loadErr != nil && c.parent == nil {
		text += c.Err.FormatErrorDetails(loadErr, terminal.Yellow, c.ShortenPath)
	}
	_ = c.Err.PrintText(text)
}

func (c *Console) showNotice(notice starhost.Notice) {
	c.PrintDiagnostic(getLevelStyle(notice.Level), notice.Extension, notice.Text)
}

func getLevelStyle(level string) terminal.Style {
	switch level {
	case "error":
		return terminal.Red
	case "warn":
		return terminal.Yellow
	case "success":
		return terminal.Green
	}
	return terminal.Cyan
}
