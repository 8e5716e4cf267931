package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// sandboxDescription names no project tool, so it stays correct for a client that never refreshes its tool list.
const sandboxDescription = `Run Starlark, a small dialect of Python, with this project's tools as functions. Use it to chain, loop over and filter tool calls in one step, and to call tools that are missing from your list: it always uses the current ones. It returns the printed output and the last expression.

Find tools first:
  doc()               every tool's signature and summary
  apropos("regex")    tools, skills and pages by name
  doc("ns.tool")      full help; also doc("re") for a module
  ns.tool.contract    its schemas, as data

Call a tool by its dotted name, with arguments by position or keyword:
  rows = ns.search("text", limit = 50)
  sorted([r.file for r in rows if r.line > 10])[:5]
Records read as r.x or r["x"], and dicts as d["x"]. If a name is not an identifier or conflicts with a builtin, use tools["my-tool"](...). session is a dict of the project's current context.

A failed call stops the code; earlier calls are not undone. To continue, write r = catch(ns.tool, arg) and read r.ok, r.value or r.error.message. fail("message") raises an error.

There are def, lambda, if, for, while, comprehensions, f-strings, set() and the modules json, math, time, re, path, shlex, base64 and hashlib, with no import. There is no try, raise, class, with, is, ** or generator expression: write x == None and [f(x) for x in items]. Strings are not iterable.

Only tools can access files, commands and the network. Variables do not persist between runs. Time, memory and output are limited, so return only what you need.`

// SandboxTool returns the tool starlark_execution, for [Options].Tools. It runs a model's code in box.
func SandboxTool(box *sandbox.Sandbox) Tool {
	const title = "Run Starlark"
	return Tool{
		Name: hooks.Execution, Title: title, Description: sandboxDescription,
		InputSchema: json.RawMessage(`{"type":"object","properties":{"code":{"type":"string","description":"The Starlark to run."}},` +
			`"required":["code"],"additionalProperties":false}`),
		Annotations: &mcp.ToolAnnotations{Title: title, DestructiveHint: new(true), OpenWorldHint: new(true)},
		Call: func(ctx context.Context, args json.RawMessage) (string, starhost.ResponseMetadata, error) {
			var arguments struct{ Code *string }
			decoder := json.NewDecoder(bytes.NewReader(args))
			decoder.DisallowUnknownFields()
			if decoder.Decode(&arguments) != nil || arguments.Code == nil {
				return "", starhost.ResponseMetadata{}, extension.Errorf(starhost.CodeInvalidArguments, "invalid arguments for %s: expected exactly one argument, code, of type string", hooks.Execution)
			}
			result, err := box.Eval(ctx, *arguments.Code)
			lines := []string{strings.TrimSuffix(result.Text(), "\n")}
			for _, link := range result.Links {
				lines = append(lines, "link: "+link.Name+" "+link.URI)
			}
			text := joinNonEmpty(lines, "\n")
			if err == nil {
				text = cmp.Or(text, "The code ran, and had no output and no last expression.")
			}
			return text, result.ResponseMetadata, err
		},
	}
}
