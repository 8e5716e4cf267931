package mcpserver_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/mcpserver"
)

func Example() {
	extensions := fstest.MapFS{"math.star": {Data: []byte(`
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b

vis.register_extension(vis.Extension(name = "math", description = "Sums.", symbols = [vis.Symbol(add)]))
`)}}
	host, err := starhost.New(starhost.Options{FS: []fs.FS{extensions}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()
	server := mcpserver.New(host, mcpserver.Options{Name: "calculator"})
	defer server.Close()

	// A program that runs as a client's subprocess would call server.ServeStream(ctx, os.Stdin, os.Stdout).
	ctx := context.Background()
	clientTransport, serverTransport := mcp.NewInMemoryTransports()
	go func() { _ = server.Serve(ctx, serverTransport) }()

	client, err := mcp.NewClient(&mcp.Implementation{Name: "example"}, nil).Connect(ctx, clientTransport, nil)
	if err != nil {
		panic(err)
	}
	defer client.Close()
	result, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "add", Arguments: map[string]any{"a": 2, "b": 3}})
	fmt.Println(result.StructuredContent, err)
	// Output: map[result:5] <nil>
}

func ExampleServer_Handler() {
	host, err := starhost.New(starhost.Options{Dirs: []string{"ext"}, Watch: true, Policy: starhost.PolicyReadOnly})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()
	server := mcpserver.New(host, mcpserver.Options{})
	defer server.Close()

	http.Handle("/mcp", server.Handler(mcpserver.HTTPOptions{Token: os.Getenv("MCP_TOKEN")}))
	log.Print(http.ListenAndServe("127.0.0.1:8080", nil))
}
