// Gosdk serves the benchmark's tools as the MCP Go SDK's typed tools, which
// validate arguments and results against schemas derived from their structs.
package main

import (
	"context"
	"log"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type addInput struct {
	A int `json:"a"`
	B int `json:"b"`
}

type addOutput struct {
	Sum int `json:"sum"`
}

func addIntegers(_ context.Context, _ *mcp.CallToolRequest, in addInput) (*mcp.CallToolResult, addOutput, error) {
	return nil, addOutput{in.A + in.B}, nil
}

type usersInput struct {
	Count int `json:"count"`
}

type usersOutput struct {
	Users []user `json:"users"`
}

type user struct {
	ID     int     `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Score  float64 `json:"score"`
	Active bool    `json:"active"`
}

func listUsers(_ context.Context, _ *mcp.CallToolRequest, in usersInput) (*mcp.CallToolResult, usersOutput, error) {
	list := make([]user, in.Count)
	for i := range list {
		suffix := strconv.Itoa(i)
		list[i] = user{i, "user " + suffix, "user" + suffix + "@example.com", float64(i) / 2, i%2 == 0}
	}
	return nil, usersOutput{list}, nil
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "server", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "add", Description: "Add two integers."}, addIntegers)
	mcp.AddTool(server, &mcp.Tool{Name: "users", Description: "List users."}, listUsers)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
