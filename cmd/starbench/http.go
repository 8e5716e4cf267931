package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"time"
)

// connectHTTP starts starhost on a free loopback port, and opens a session with it.
func (p *project) connectHTTP() (*client, error) {
	logReader, logWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	connection := &httpTransport{client: http.Client{Transport: new(http.Transport), Timeout: responseTimeout}}
	p.cleanups = append(p.cleanups, func() { logReader.Close() }, connection.client.CloseIdleConnections)
	p.env = []string{"STARHOST_TOKEN=" + httpToken}
	_, err = p.startServer(p.buildStarhostArgv("serve", "--http", "127.0.0.1:0"), logWriter)
	if err := errors.Join(err, logWriter.Close()); err != nil {
		return nil, err
	}
	defer time.AfterFunc(responseTimeout, func() { logReader.Close() }).Stop()
	line, err := bufio.NewReader(logReader).ReadString('\n')
	if connection.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`).FindString(line); connection.url == "" {
		return nil, errors.Join(fmt.Errorf("got %q, expected the server's address", line), err)
	}
	// Drain stderr, because a full pipe would block the server. The copy ends when runCleanups closes logReader.
	go func() { _, _ = io.Copy(io.Discard, logReader) }()
	c := &client{transport: connection}
	return c, c.initializeSession()
}

const httpToken = "starbench"

// An httpTransport implements MCP streamable HTTP on one keep-alive connection.
type httpTransport struct {
	client         http.Client
	url, sessionID string
	body           []byte // the unread lines of the last response
}

func (t *httpTransport) sendMessage(message []byte) error {
	req, err := http.NewRequest(http.MethodPost, t.url, bytes.NewReader(message))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+httpToken)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if t.sessionID != "" {
		req.Header.Set("Mcp-Session-Id", t.sessionID)
		req.Header.Set("Mcp-Protocol-Version", protocolVersion)
	}
	httpResponse, err := t.client.Do(req)
	if err != nil {
		return err
	}
	defer httpResponse.Body.Close()
	t.sessionID = cmp.Or(t.sessionID, httpResponse.Header.Get("Mcp-Session-Id"))
	if t.body, err = io.ReadAll(httpResponse.Body); err == nil && httpResponse.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %.300s", httpResponse.Status, t.body)
	}
	return err
}

func (t *httpTransport) receiveLine(time.Time) (line []byte, err error) {
	if len(t.body) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	line, t.body, _ = bytes.Cut(t.body, []byte("\n"))
	return bytes.TrimPrefix(line, []byte("data:")), nil
}
