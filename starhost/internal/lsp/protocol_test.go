package lsp_test

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/jsonrpc2"
)

func getErrorCode(err error) jsonrpc2.Code {
	if rpcErr, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		return rpcErr.Code
	}
	return 0
}

func TestLifeCycle(t *testing.T) {
	c := newFixture(t, nil).connectClient("--stdio")
	cursor, initializeParams := c.openDocument("main.star", "‸a = 1"), object{"capabilities": object{}}
	c.expectEqual("before initialize", getErrorCode(c.tryMethod("textDocument/hover", cursor, nil)), jsonrpc2.ServerNotInitialized)
	c.expectEqual("invalid initialize", getErrorCode(c.tryMethod("initialize", object{"capabilities": 1}, nil)), jsonrpc2.InvalidParams)
	c.callMethod("initialize", initializeParams, nil)
	c.expectEqual("didOpen before initialize", c.getHoverText(cursor), "")
	c.expectEqual("second initialize", getErrorCode(c.tryMethod("initialize", initializeParams, nil)), jsonrpc2.InvalidRequest)
	c.callMethod("shutdown", nil, nil)
	c.expectEqual("after shutdown", getErrorCode(c.tryMethod("textDocument/hover", cursor, nil)), jsonrpc2.InvalidRequest)
	c.sendNotification("exit", nil)
	c.expectEqual("exit after shutdown", c.process.waitForExit(), 0)

	c = c.startClient(nil)
	c.sendNotification("exit", nil)
	c.expectEqual("exit without shutdown", c.process.waitForExit(), 1)

	c = c.startClient(nil)
	c.requireNoError(c.process.Close())
	c.expectEqual("end of input without shutdown", c.process.waitForExit(), 1)
}

func frameBody(body string) string {
	return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body)
}

func frameRequest(method, params string) string {
	return frameBody(`{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":` + params + `}`)
}

// A rawClient writes arbitrary input to an initialized server.
type rawClient struct {
	*fixture
	process *serverProcess
	stream  jsonrpc2.Stream
}

func (f *fixture) startRawClient() *rawClient {
	c := &rawClient{fixture: f, process: f.startServer()}
	c.stream = jsonrpc2.NewHeaderStream(c.process)
	c.exchangeInput(frameRequest("initialize", `{"capabilities":{}}`))
	return c
}

// exchangeInput sends input and then a valid request. It returns the ID and the error code or result of each earlier response.
func (c *rawClient) exchangeInput(input string) string {
	c.Helper()
	defer time.AfterFunc(timeout, func() { _ = c.process.cmd.Process.Kill() }).Stop()
	_, err := io.WriteString(c.process, input+frameBody(`{"jsonrpc":"2.0","id":"last","method":"$/unknown"}`))
	c.requireNoError(err)
	var responses []string
	for {
		message, _, err := c.stream.Read(c.Context())
		c.requireNoError(err)
		response, ok := message.(*jsonrpc2.Response)
		if !ok {
			continue
		}
		id, _ := response.ID().Number()
		switch {
		case response.ID().IsString():
			return strings.Join(responses, " ")
		case response.Err() != nil:
			responses = append(responses, fmt.Sprintf("%d:%d", id, getErrorCode(response.Err())))
		default:
			responses = append(responses, fmt.Sprintf("%d:%s", id, response.Result()))
		}
	}
}

func TestMalformedMessages(t *testing.T) {
	c := newFixture(t, nil).startRawClient()
	const parseError, invalidRequest, invalidParams = "0:-32700", "0:-32600", "7:-32602" // 0 stands for the null ID
	hover := frameRequest("textDocument/hover", `{"textDocument":{"uri":"file:///closed.star"},"position":{"line":0,"character":0}}`)
	for _, test := range []struct{ input, expected string }{
		{frameBody(`{"jsonrpc":`), parseError},
		{frameBody(``), parseError},
		{frameRequest("textDocument/hover", `{"a":tru}`), parseError},
		{frameBody(strings.Repeat("[", 1<<20)), parseError},
		{frameBody(`[]`), invalidRequest},
		{frameBody(`5`), invalidRequest},
		{frameBody(`{"id":7,"method":"shutdown"}`), "7:-32600"},
		{frameBody(`{"jsonrpc":"2.0","id":7,"method":5}`), "7:-32600"},
		{frameBody(`{"jsonrpc":"2.0","id":{},"method":"shutdown"}`), invalidRequest},
		{frameRequest("textDocument/rename", `{}`), "7:-32601"},
		{frameRequest("textDocument/hover", `null`), invalidParams},
		{frameRequest("textDocument/hover", `[1]`), invalidParams},
		{frameRequest("textDocument/hover", `{}`), invalidParams},
		{frameRequest("textDocument/hover", `{"textDocument":{"uri":5}}`), invalidParams},
		{frameRequest("textDocument/hover", `{"textDocument":{"uri":"file:///a"},"position":{"line":"1"}}`), invalidParams},
		{frameRequest("textDocument/hover", `{"textDocument":{"uri":"file:///a"},"position":{"line":-1}}`), invalidParams},
		{frameBody(`{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{"textDocument":5}}`), ""},
		{frameBody(`{"jsonrpc":"2.0","method":"$/cancelRequest","params":{"id":1}}`), ""},
		{frameBody(`{"jsonrpc":"2.0","id":1,"result":null}`), ""},
		{"Content-Length: many\r\n\r\n{}", parseError},
		{"Content-Length: -2\r\n\r\n{}", parseError},
		{"Content-Type: text/plain\r\n\r\n{}", parseError},
		{"no header\r\nat all\r\n", parseError},
		{strings.Repeat("x", 1<<20), parseError},
		{"Content-Length: 1\r\n\r\n{}", parseError + " " + parseError},
		{"Content-Length: 9000000000\r\n\r\n", invalidRequest},
		{"Content-Length: 99999999999999999999999\r\n\r\n{}", invalidRequest},
		{frameRequest("shutdown", `"`+strings.Repeat(`Content-Length: 2\r\n\r\n`, 1<<19)+`"`), invalidRequest},
		{"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\n" + hover, "7:null"},
		{"\r\n" + strings.Replace(hover, "Content-Length: ", "content-length:", 1), "7:null"},
	} {
		c.expectEqual(fmt.Sprintf("%.120q", test.input), c.exchangeInput(test.input), test.expected)
	}
	_, err := io.WriteString(c.process, "Content-Length: 50\r\n\r\n{")
	c.requireNoError(errors.Join(err, c.process.Close()))
	c.expectEqual("truncated message", c.process.waitForExit(), 1)
}

func TestSkippedChangeDisablesEdits(t *testing.T) {
	c := newFixture(t, nil).startRawClient()
	const document = `"textDocument":{"uri":"untitled:a","version":1,"text":"a=1"}`
	c.exchangeInput(frameBody(`{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{` + document + `}}`))
	formatting, hugeText := frameRequest("textDocument/formatting", "{"+document+"}"), `"`+strings.Repeat("x", 9<<20)+`"`
	if actual := c.exchangeInput(frameRequest("unrelated", hugeText) + formatting); !strings.Contains(actual, "a = 1") {
		t.Errorf("got %s, expected an edit", actual)
	}
	change := frameBody(`{"jsonrpc":"2.0","params":{` + document + `,"contentChanges":[{"text":` + hugeText + `}]},"method":"textDocument/didChange"}`)
	c.expectEqual("formatting", c.exchangeInput(change+formatting), "0:-32600 7:null")
}

func TestLibraryImportsNoLanguageServer(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "github.com/starhost-dev/starhost/starhost").Output()
	if err != nil || strings.Contains(string(output), "go.lsp.dev") || strings.Contains(string(output), "internal/lsp") {
		t.Errorf("got the error %v and the dependencies:\n%s", err, output)
	}
}
