package command

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// callerLogsKey is the key that marks a context whose caller already prints the log records of scripts.
type callerLogsKey struct{}

// NewHostLogHandler returns a handler for a host's logger. It prints records of level info and above to stderr,
// except those logged within a [Console.WithCaller], which the caller's logger prints.
func (c *Console) NewHostLogHandler() slog.Handler {
	return &consoleLogHandler{console: c, isHostLogger: true}
}

func (c *Console) newCallLogger() *slog.Logger { return slog.New(&consoleLogHandler{console: c}) }

// A consoleLogHandler prints each log record as one line on stderr.
type consoleLogHandler struct {
	console      *Console
	isHostLogger bool
	attrs        []slog.Attr
}

func (h *consoleLogHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelInfo && (!h.isHostLogger || ctx.Value(callerLogsKey{}) == nil)
}

func (h *consoleLogHandler) Handle(_ context.Context, record slog.Record) error {
	screen := h.console.Err
	var extensionPrefix, fields, stack string
	record = record.Clone()
	record.AddAttrs(h.attrs...)
	record.Attrs(func(attr slog.Attr) bool {
		switch {
		case attr.Key == "extension":
			extensionPrefix = attr.Value.String() + ": "
		case attr.Key == "stack" && record.Level == slog.LevelError:
			stack = attr.Value.String()
		default:
			fields += " " + formatField(attr.Key, attr.Value)
		}
		return true
	})
	level := strings.ToLower(record.Level.String())
	line := strings.TrimSuffix(screen.FormatLabeledLine(getLevelStyle(level), level, extensionPrefix+record.Message), "\n")
	return screen.PrintText(line + screen.ApplyStyle(terminal.Dim, fields) + "\n" + formatStack(screen, stack))
}

func (h *consoleLogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &consoleLogHandler{h.console, h.isHostLogger, slices.Concat(attrs, h.attrs)}
}

func (h *consoleLogHandler) WithGroup(string) slog.Handler { return h }

// formatStack indents the lines of a traceback or a Go stack, to follow the line of their record.
func formatStack(screen *terminal.Screen, stack string) string {
	var formatted strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(stack, "\t", indentUnit)) {
		formatted.WriteString(indentUnit + screen.ApplyStyle(terminal.Dim, terminal.SanitizeLine(strings.TrimSuffix(line, "\n"))) + "\n")
	}
	return formatted.String()
}

// formatField returns "key=value", with a string value quoted if necessary.
func formatField(key string, value slog.Value) string {
	if data, ok := value.Any().(json.RawMessage); ok {
		return key + "=" + string(data)
	}
	return key + "=" + quoteIfNeeded(value.String())
}

func quoteIfNeeded(text string) string {
	if text == "" || strings.ContainsAny(text, " \"=\n\t") {
		return strconv.Quote(text)
	}
	return text
}
