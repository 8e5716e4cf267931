package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

// protocolVersion is the latest MCP version that every peer supports.
const protocolVersion = "2025-11-25"

// A transport carries lines to and from a server.
type transport interface {
	sendMessage(message []byte) error
	receiveLine(deadline time.Time) ([]byte, error)
}

// A client is a minimal MCP client. It stops timing at the last byte of a response, before decoding it, so
// that only the server's time is measured.
type client struct {
	transport
	lastID int
}

// A response is a server's response to a request.
type response struct {
	ID          int
	Result      json.RawMessage
	Error       *struct{ Message string }
	receiveTime time.Time
}

type toolResult struct {
	Content           []struct{ Text string }
	StructuredContent json.RawMessage
	IsError           bool
}

// encodeJSON returns the JSON encoding of value, which must be encodable.
func encodeJSON[T any](value T) []byte {
	data, _ := json.Marshal(value)
	return data
}

// encodeRequest returns the line for a new request. params is JSON.
func (c *client) encodeRequest(method, params string) []byte {
	c.lastID++
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
}

func formatCallParams(tool, args string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args)
}

// readResponse returns the next response. It skips notifications, and the status lines that `node --watch`
// writes to stdout.
func (c *client) readResponse(deadline time.Time) (response, error) {
	for {
		line, err := c.receiveLine(deadline)
		if err != nil {
			return response{}, err
		}
		r := response{receiveTime: time.Now()}
		if json.Unmarshal(line, &r) == nil && (r.Result != nil || r.Error != nil) {
			return r, nil
		}
	}
}

// errRejected is wrapped by the error for a JSON-RPC error response or a tool error.
var errRejected = errors.New("the server returned an error")

// timeRequest sends a request, validates its result, and returns the response latency in seconds.
func (c *client) timeRequest(method, params string, validate validator) (float64, error) {
	message, startTime := c.encodeRequest(method, params), time.Now()
	if err := c.sendMessage(message); err != nil {
		return 0, err
	}
	r, err := c.readResponse(startTime.Add(responseTimeout))
	if err != nil {
		return 0, err
	}
	return r.receiveTime.Sub(startTime).Seconds(), cmp.Or(expectEqual(r.ID, c.lastID), r.validateResult(validate))
}

func (r response) validateResult(validate validator) error {
	if r.Error != nil {
		return fmt.Errorf("%w: %.300s", errRejected, r.Error.Message)
	}
	return validate(r.Result)
}

func (c *client) initializeSession() error {
	params := `{"protocolVersion":"` + protocolVersion + `","capabilities":{},"clientInfo":{"name":"starbench","version":"1"}}`
	validateVersion := expectJSON(func(r struct{ ProtocolVersion string }) error { return expectEqual(r.ProtocolVersion, protocolVersion) })
	if _, err := c.timeRequest("initialize", params, validateVersion); err != nil {
		return err
	}
	return c.sendMessage([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n"))
}

// expectToolSuccess returns a validator that requires a successful tool result with one content block, and
// then calls validate.
func expectToolSuccess(validate func(toolResult) error) validator {
	return expectJSON(func(r toolResult) error {
		if r.IsError {
			return fmt.Errorf("%w: %.300v", errRejected, r.Content)
		}
		if len(r.Content) != 1 {
			return fmt.Errorf("got the content %.300v, expected one block", r.Content)
		}
		return validate(r)
	})
}

// timeToolCall times a call of a tool with structured output. It validates both the structured content and the
// text block, so that no server can save time by omitting one.
func (c *client) timeToolCall(tool, args string, validate validator) (float64, error) {
	return c.timeRequest("tools/call", formatCallParams(tool, args), expectToolSuccess(func(r toolResult) error {
		return cmp.Or(validate(r.StructuredContent), validate([]byte(r.Content[0].Text)))
	}))
}

// reloadTimeout is the maximum time between a file write and the first response from the new version.
const reloadTimeout = 15 * time.Second

var errReloadTimeout = errors.New("the reload was not observed")

// waitForToolText calls tool until it returns the text expected, and returns the time at which that response arrived.
//
// A restarted server inherits the pipes, and the client does not repeat the handshake. A request that the
// previous process read without responding is resent with exponential backoff, so that the new process finds a
// request waiting but no large backlog.
func (c *client) waitForToolText(tool, expected string) (time.Time, error) {
	const initialRetryInterval = 10 * time.Millisecond
	var actual string
	storeText := expectToolSuccess(func(r toolResult) error { actual = r.Content[0].Text; return nil })
	for startTime, retryInterval := time.Now(), initialRetryInterval; time.Since(startTime) < reloadTimeout; {
		if err := c.sendMessage(c.encodeRequest("tools/call", formatCallParams(tool, "{}"))); err != nil {
			return time.Time{}, err
		}
		// A response to an earlier request can also match, but only the response to the latest one triggers a new request.
		for deadline := time.Now().Add(retryInterval); ; {
			r, err := c.readResponse(deadline)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				retryInterval *= 2
				break
			}
			if err == nil {
				err = r.validateResult(storeText)
			}
			if err != nil || actual == expected {
				return r.receiveTime, err
			}
			if r.ID == c.lastID {
				// Sleep for 1% of the elapsed time, so that polling does not take CPU time from a slow reload.
				time.Sleep((time.Since(startTime) / 100).Truncate(time.Millisecond))
				retryInterval = initialRetryInterval
				break
			}
		}
	}
	return time.Time{}, fmt.Errorf("%w after %v: %w", errReloadTimeout, reloadTimeout, expectEqual(actual, expected))
}
