package agent

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/starhost-dev/starhost/hooks"
)

// buildToolOps returns the operations of the tool call in payload.
func (e *Event) buildToolOps(payload objectMembers) []hooks.Op {
	name, input := e.eventType.toolName, payload
	if name == "" {
		value := unwrapJSONString(payload["tool_input"])
		name, input = payload.getString("tool_name"), parseObject(value)
		if input == nil && !isNullOrMissing(value) {
			input = objectMembers{"input": value}
		}
	}
	if e.eventType.isMCP {
		name = "MCP:" + strings.TrimPrefix(name, "MCP:")
	}
	if isStarhostTool(name, payload) {
		return nil
	}
	ops, err := e.normalizeOps(toolCall{input, e}.buildOps(name))
	if err != nil {
		e.warning = fmt.Sprintf("starhost could not parse this call to %s (%v), so only hooks on agent/%s ran.", name, err, name)
	}
	if len(ops) > 0 {
		return ops
	}
	arguments := make(opArgs, len(input))
	for key, value := range input {
		arguments[key] = convertToOpValue(value)
	}
	return []hooks.Op{{Name: "agent/" + name, Args: arguments}}
}

func (e *Event) normalizeOps(ops []hooks.Op) ([]hooks.Op, error) {
	for i, op := range ops {
		var err error
		if ops[i], err = hooks.NormalizeOp(op, e.Cwd); err != nil {
			return nil, err
		}
	}
	return ops, nil
}

// isStarhostTool reports whether a tool belongs to starhost's MCP server, which runs the hooks itself.
func isStarhostTool(name string, payload objectMembers) bool {
	if server := cmp.Or(parseObject(payload["mcp_context"]).getString("server_name"), payload.getString("mcp_server_name")); server != "" {
		return server == MCPServerName
	}
	return strings.HasPrefix(name, "mcp__"+MCPServerName+"__") || strings.HasPrefix(name, "mcp_"+MCPServerName+"_")
}

// A toolCall holds the input of a tool, and the event that reported it.
type toolCall struct {
	objectMembers
	event *Event
}

// buildOps returns the built-in operations that the tool toolName maps to, if any. A tool name
// has the same meaning in every agent that uses it, so all agents share one mapping.
func (c toolCall) buildOps(toolName string) []hooks.Op {
	switch toolName {
	case "Bash", "PowerShell", "Shell", "run_shell_command":
		return c.buildShellOps()
	case "Monitor": // watches a command or a socket
		if c.hasMember("command") {
			return c.buildShellOps()
		}
	case "Write", "write_file":
		if c.hasMember("new_string") { // Cursor reports its edits as writes
			return c.buildPatchOps(hooks.KindEdit, c.getString("new_string"))
		}
		return c.buildPatchOps(hooks.KindWrite, c.getString("content", "contents", "file_text"))
	case "Edit", "StrReplace", "replace":
		if c.hasMember("input") && len(c.listPaths()) == 0 { // Copilot CLI reports apply_patch as Edit
			return c.buildOps("apply_patch")
		}
		return c.buildPatchOps(hooks.KindEdit, c.getString("new_string", "new_str"))
	case "MultiEdit":
		var replacements []string
		for _, edit := range listElements(c.objectMembers["edits"]) {
			if replacement := parseObject(edit).getString("new_string"); replacement != "" {
				replacements = append(replacements, replacement)
			}
		}
		return c.buildPatchOps(hooks.KindEdit, strings.Join(replacements, "\n"))
	case "NotebookEdit", "EditNotebook":
		return c.buildPatchOps(hooks.KindEdit, c.getString("new_source", "new_string"))
	case "Delete":
		return c.buildPatchOps(hooks.KindDelete, "")
	case "apply_patch", "ApplyPatch":
		return newOpList(hooks.Patch, opArgs{"changes": parsePatch(c.getString("command", "patch", "input"), "")})
	case "Read", "ReadFile", "NotebookRead", "read_file", "view_image":
		return newOpList(hooks.Read, opArgs{"paths": c.listPaths()})
	case "read_many_files":
		return c.buildReadManyOps()
	case "Grep", "grep_search", "search_file_content":
		return c.buildGrepOps()
	case "Glob", "glob":
		pattern := c.getString("pattern", "glob_pattern")
		return c.buildSearchOps(pattern, pattern)
	case "LS", "List", "list_directory":
		return c.buildSearchOps("", "")
	case "WebFetch", "web_fetch":
		return c.buildFetchOps()
	}
	return nil
}

func newOpList(name string, arguments opArgs) []hooks.Op {
	return []hooks.Op{{Name: name, Args: arguments}}
}

func (c toolCall) buildShellOps() []hooks.Op {
	dir := c.getString("dir_path", "working_directory", "workdir", "cwd")
	ops := newOpList(hooks.Shell, opArgs{"command": convertToOpValue(c.objectMembers["command"]), "cwd": dir})
	if changes := findShellPatches(c.getString("command"), dir); len(changes) > 0 {
		ops = append(ops, newOpList(hooks.Patch, opArgs{"changes": changes})...)
	}
	return ops
}

// listPaths returns the file and directory paths in the input, from every key that an agent uses for one.
func (c toolCall) listPaths() []string {
	paths := listStrings(c.objectMembers["paths"])
	for _, key := range []string{"file_path", "path", "notebook_path", "target_notebook", "absolute_path", "dir_path", "target_directory"} {
		if path := c.getString(key); path != "" {
			paths = append(paths, path)
		}
	}
	return c.appendGeminiPathVariants(paths)
}

// appendGeminiPathVariants appends the paths that Gemini CLI would open instead of paths. It
// strips a leading @ unless a file with that name exists, and decodes %XX escapes.
func (c toolCall) appendGeminiPathVariants(paths []string) []string {
	if c.event.Agent.Name != "gemini" {
		return paths
	}
	for _, path := range paths {
		if rest := strings.TrimLeft(strings.TrimPrefix(path, "@"), `/\`); path[0] == '@' && rest != "" {
			if _, err := os.Stat(filepath.Join(c.event.Cwd, path)); err != nil {
				paths, path = append(paths, rest), rest
			}
		}
		if decoded, err := url.PathUnescape(path); err == nil && decoded != path {
			paths = append(paths, decoded)
		}
	}
	return paths
}

func (c toolCall) buildPatchOps(kind, content string) []hooks.Op {
	var changes []any
	for _, path := range c.listPaths() {
		changes = append(changes, newFileChange(path, kind, content))
	}
	return newOpList(hooks.Patch, opArgs{"changes": changes})
}

func newFileChange(path, kind, content string) any {
	return opArgs{"path": path, "kind": kind, "content": content}
}

func (c toolCall) buildSearchOps(pattern, glob string) []hooks.Op {
	return newOpList(hooks.Search, opArgs{"paths": c.listPaths(), "pattern": pattern, "glob": glob})
}

// buildGrepOps returns one search for each glob of the call. Claude Code's "glob" is a list:
// it splits it at white space, and then at commas in each item that has no braces.
func (c toolCall) buildGrepOps() []hooks.Op {
	pattern, glob := c.getString("pattern"), c.getString("glob", "include_pattern", "include")
	if c.event.Agent.Name != "claude" {
		return c.buildSearchOps(pattern, glob)
	}
	var ops []hooks.Op
	for item := range strings.FieldsSeq(glob) {
		hasBraces := strings.Contains(item, "{") && strings.Contains(item, "}")
		for part := range strings.FieldsFuncSeq(item, func(char rune) bool { return char == ',' && !hasBraces }) {
			ops = append(ops, c.buildSearchOps(pattern, part)...)
		}
	}
	if len(ops) == 0 {
		return c.buildSearchOps(pattern, "")
	}
	return ops
}

// buildReadManyOps returns a read of every entry as a literal path, and a search for each entry that is a glob.
func (c toolCall) buildReadManyOps() []hooks.Op {
	entries := append(listStrings(c.objectMembers["include"]), listStrings(c.objectMembers["paths"])...)
	ops := newOpList(hooks.Read, opArgs{"paths": c.appendGeminiPathVariants(entries)})
	for _, entry := range entries {
		if strings.ContainsAny(entry, "*?[{") {
			ops = append(ops, newOpList(hooks.Search, opArgs{"pattern": entry, "glob": entry})...)
		}
	}
	return ops
}

// buildFetchOps returns a fetch of the "url" member or, if it is missing, of each URL in "prompt".
func (c toolCall) buildFetchOps() []hooks.Op {
	var ops []hooks.Op
	if !c.hasMember("url") {
		for word := range strings.FieldsSeq(c.getString("prompt")) {
			if strings.Contains(word, "://") {
				ops = append(ops, newOpList(hooks.Fetch, opArgs{"url": strings.Trim(word, "\"'`<>(),.;")})...)
			}
		}
	}
	if len(ops) == 0 {
		return newOpList(hooks.Fetch, opArgs{"url": convertToOpValue(c.objectMembers["url"])})
	}
	return ops
}
