// Package projectlog writes and queries the log of a host's project.
package projectlog

import (
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

// A Writer appends a host's log records to its project's log, as JSON lines. It discards records before
// [Writer.AttachHost] is called and while the project is untrusted.
type Writer struct {
	// ShouldBatch buffers lines that arrive in quick succession, and writes them together. One write per line would
	// take an eighth of the time of a small call on a server.
	ShouldBatch bool

	host atomic.Pointer[starhost.Host]
	log  *datadir.Log

	mu            sync.Mutex
	lastWriteTime time.Time // the time of the last call to Write
	pendingLines  []byte
	flushTimer    *time.Timer // flushes pendingLines
}

const (
	maxBatchGap   = 200 * time.Microsecond // the maximum interval between two lines of a batch
	maxFlushDelay = 2 * time.Millisecond
	maxBatchSize  = 32 << 10
)

// NewHandler returns the handler for the host's logger.
func (w *Writer) NewHandler() slog.Handler {
	return slog.NewJSONHandler(w, &slog.HandlerOptions{Level: extension.LevelTrace, ReplaceAttr: maskLogField})
}

// maskLogField removes credentials from a field. The log stores the commands and
// URLs that an agent used, whose credentials no extension has declared as secrets.
func maskLogField(_ []string, field slog.Attr) slog.Attr {
	switch field.Value.Kind() {
	case slog.KindString:
		field.Value = slog.StringValue(redact.MaskCredentials(field.Value.String()))
	case slog.KindTime: // in UTC, so that a hook's process need not load the time zone
		field.Value = slog.TimeValue(field.Value.Time().UTC())
	case slog.KindAny:
		switch value := field.Value.Any().(type) {
		case slog.Level: // as a string, it is encoded without reflection
			field.Value = slog.StringValue(value.String())
		case error:
			field.Value = slog.StringValue(redact.MaskCredentials(value.Error()))
		default:
			data, _ := json.Marshal(value) // the handler reports a value that does not encode
			if parsed, err := contract.ParseJSON(string(data), dialect.Limits{}.ApplyDefaults()); err == nil {
				field.Value = slog.AnyValue(json.RawMessage(contract.AppendValidatedJSON(nil, maskCredentials(parsed))))
			}
		}
	}
	return field
}

// maskCredentials applies [redact.MaskCredentials] to each string in value.
func maskCredentials(value starlark.Value) starlark.Value {
	return contract.Any.MapStrings(value, func(text string, _ bool) string { return redact.MaskCredentials(text) })
}

// AttachHost sets the host whose project log receives the records. It must be called only once.
func (w *Writer) AttachHost(host *starhost.Host) {
	w.log = getProjectLog(host)
	w.host.Store(host)
}

func getProjectLog(host *starhost.Host) *datadir.Log {
	return hostapi.Get(host).GetDataDir().OpenLog(host.Root())
}

// Write receives one JSON line from the handler, and writes or buffers it.
func (w *Writer) Write(line []byte) (int, error) {
	if host := w.host.Load(); host == nil || hostapi.Get(host).IsUntrusted() {
		return len(line), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	previousWriteTime := w.lastWriteTime
	if w.lastWriteTime = time.Now(); !w.ShouldBatch || w.lastWriteTime.Sub(previousWriteTime) > maxBatchGap || len(w.pendingLines)+len(line) > maxBatchSize {
		w.flushLocked()
		return w.log.Write(line)
	}
	if len(w.pendingLines) == 0 {
		w.flushTimer = time.AfterFunc(maxFlushDelay, w.lockAndFlush)
	}
	w.pendingLines = append(w.pendingLines, line...)
	return len(line), nil
}

func (w *Writer) lockAndFlush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushLocked()
}

func (w *Writer) flushLocked() {
	if len(w.pendingLines) > 0 {
		w.flushTimer.Stop()
		_, _ = w.log.Write(w.pendingLines) // slog also ignores a handler's errors
		w.pendingLines = w.pendingLines[:0]
	}
}

// Close flushes the buffered lines and closes the log file.
func (w *Writer) Close() error {
	w.lockAndFlush()
	return w.log.Close()
}
