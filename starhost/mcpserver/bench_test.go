package mcpserver_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
)

type (
	rowsInput struct {
		N int `json:"n"`
	}
	row struct {
		ID     int     `json:"id"`
		Name   string  `json:"name"`
		Score  float64 `json:"score"`
		Active bool    `json:"active"`
	}
	rowsOutput struct {
		Rows []row `json:"rows"`
	}
)

// BenchmarkCall compares a Starlark tool with the same tool written in Go as a typed tool of the SDK.
func BenchmarkCall(b *testing.B) {
	f := newFixture(b, starhost.Options{}, "t.star", buildToolExtension(`
Row = record("Row", id = int, name = str, score = float, active = bool)
Table = record("Table", rows = list[Row])
def rows(n: int) -> Table:
    "Doc."
    return Table([Row(i, "row %d" % i, i / 2, i % 2 == 0) for i in range(n)])
`))
	sdk := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, nil)
	mcp.AddTool(sdk, &mcp.Tool{Name: "rows"}, func(_ context.Context, _ *mcp.CallToolRequest, in rowsInput) (_ *mcp.CallToolResult, out rowsOutput, _ error) {
		for i := range in.N {
			out.Rows = append(out.Rows, row{i, fmt.Sprint("row ", i), float64(i) / 2, i%2 == 0})
		}
		return nil, out, nil
	})
	for _, n := range []int{1, 1000} {
		b.Run(fmt.Sprintf("rows=%d/server=starhost", n), func(b *testing.B) {
			benchmarkRowCalls(b, n, func(in *io.PipeReader, out *io.PipeWriter) error { return f.ServeStream(b.Context(), in, out) })
		})
		b.Run(fmt.Sprintf("rows=%d/server=sdk", n), func(b *testing.B) {
			benchmarkRowCalls(b, n, func(in *io.PipeReader, out *io.PipeWriter) error {
				return sdk.Run(b.Context(), &mcp.IOTransport{Reader: in, Writer: out})
			})
		})
	}
}

func benchmarkRowCalls(b *testing.B, rowCount int, serve func(*io.PipeReader, *io.PipeWriter) error) {
	benchmarkRequest(b, formatCallRequest(1, "rows", encodeJSON(rowsInput{rowCount})), fmt.Sprintf(`"row %d"`, rowCount-1), serve)
}

// benchmarkRequest times round trips of request to the server that serve runs. The response must contain expected.
func benchmarkRequest(b *testing.B, request, expected string, serve func(*io.PipeReader, *io.PipeWriter) error) {
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	defer requests.Close()
	go func() { out.CloseWithError(serve(in, out)) }()
	lines := bufio.NewReaderSize(replies, 1<<20)
	roundTrip := func(line []byte) []byte {
		mustSucceed(requests.Write(line))
		return mustSucceed(lines.ReadSlice('\n'))
	}
	roundTrip([]byte(initializeRequest + "\n"))
	line := []byte(request + "\n")
	if reply := roundTrip(line); !bytes.Contains(reply, []byte(expected)) {
		b.Fatalf("got %s, expected it to contain %s", reply, expected)
	}
	b.ReportAllocs()
	for b.Loop() {
		roundTrip(line)
	}
}

// BenchmarkListTools measures tools/list for 100 tools that have input and output schemas.
func BenchmarkListTools(b *testing.B) {
	var source strings.Builder
	source.WriteString(`Row = record("Row", id = int, name = Annotated[str, "The row's name."], active = bool)` + "\n")
	for i := range 100 {
		fmt.Fprintf(&source, "def find_%d(query: Annotated[str, 'The search string.'], limit: int = 10) -> list[Row]:\n  'Doc.'\n  return []\n", i)
	}
	f := newFixture(b, starhost.Options{}, "t.star", buildToolExtension(source.String()))
	benchmarkRequest(b, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, `"find_99"`, func(in *io.PipeReader, out *io.PipeWriter) error {
		return f.ServeStream(b.Context(), in, out)
	})
}
