package install

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/starhost-dev/starhost/hooks/agent"
)

// A tomlServer is starhost's entry in Codex's agentConfig.toml.
type tomlServer struct {
	exists  bool
	command string
	args    []string
	// variables holds the names in env_vars and the keys of env.
	variables []string
}

const (
	tomlServersKey   = "mcp_servers"
	tomlServerHeader = "[" + tomlServersKey + "." + agent.MCPServerName + "]"
)

func readTOMLServer(text string) (tomlServer, error) {
	var document map[string]any
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := decodeErr.Position()
			cause = fmt.Sprintf("line %d, column %d: %s", line, column, cause)
		}
		return tomlServer{}, fmt.Errorf("invalid TOML: %s", cause)
	}
	servers, _ := document[tomlServersKey].(map[string]any)
	entry, found := servers[agent.MCPServerName].(map[string]any)
	server := tomlServer{exists: found}
	server.command, _ = entry["command"].(string)
	list, _ := entry["args"].([]any)
	for _, arg := range list {
		server.args = append(server.args, fmt.Sprint(arg))
	}
	list, _ = entry["env_vars"].([]any)
	for _, variable := range list {
		if table, ok := variable.(map[string]any); ok { // {name = "X", source = "local"}
			variable = table["name"]
		}
		server.variables = append(server.variables, fmt.Sprint(variable))
	}
	envTable, _ := entry["env"].(map[string]any)
	server.variables = slices.AppendSeq(server.variables, maps.Keys(envTable))
	return server, nil
}

// A tomlStatement is a table header or a key-value assignment.
type tomlStatement struct {
	key      []string // the full key, starting at the root table
	isHeader bool
	start    int // the offset of the statement's first line
	keyEnd   int
	valueEnd int // the offset after an assignment's value
	end      int // the offset of the next line
}

// listServerStatements returns the statements of a valid file that belong to starhost's entry.
func listServerStatements(text string) []tomlStatement {
	var (
		parser     unstable.Parser
		table      []string
		statements []tomlStatement
	)
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		statement := tomlStatement{isHeader: node.Kind != unstable.KeyValue}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			statement.key, statement.keyEnd = append(statement.key, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
		}
		statement.start, statement.valueEnd = strings.LastIndexByte(text[:statement.keyEnd], '\n')+1, statement.keyEnd
		if statement.isHeader {
			table = statement.key
		} else {
			statement.key, statement.valueEnd = slices.Concat(table, statement.key), int(node.Raw.Offset+node.Raw.Length)
		}
		rest, _, _ := strings.Cut(text[statement.valueEnd:], "\n")
		statement.end = min(statement.valueEnd+len(rest)+1, len(text))
		if len(statement.key) >= 2 && statement.key[0] == tomlServersKey && statement.key[1] == agent.MCPServerName {
			statements = append(statements, statement)
		}
	}
	return statements
}

// addTOMLServer adds or updates the entry, and keeps any other keys in it.
func (in installation) addTOMLServer(text string) (string, error) {
	existing, err := readTOMLServer(text)
	if err != nil {
		return "", err
	}
	args := in.buildServerArgs(existing.args)
	isCurrent := func(server tomlServer) bool {
		return server.command == in.command && slices.Equal(server.args, args) && len(subtractNames(in.variables, server.variables)) == 0
	}
	if isCurrent(existing) {
		return text, nil
	}
	newline := detectLineEnding(text)
	if !existing.exists {
		if text != "" {
			text = strings.TrimSuffix(text, newline) + newline + newline
		}
		text += tomlServerHeader + newline
	}
	if missing := subtractNames(in.variables, existing.variables); len(missing) > 0 {
		text = prependTOMLValues(text, "env_vars", missing)
	}
	text = setTOMLKey(text, "args", args)
	text = setTOMLKey(text, "command", in.command)
	if updated, _ := readTOMLServer(text); !isCurrent(updated) {
		return "", newInlineTOMLError()
	}
	return text, nil
}

func newInlineTOMLError() error {
	return errors.New(tomlServersKey + " is written in a form that starhost cannot edit; give each server a table of its own, such as " + tomlServerHeader)
}

// setTOMLKey replaces the value of key in starhost's entry, or inserts the assignment after the
// entry's header. It writes value as JSON, whose strings and string arrays are also valid TOML.
func setTOMLKey(text, key string, value any) string {
	assignment := " = " + string(appendJSON(nil, value, jsonLayout{separatorSpace: " "}))
	if statement, ok := findAssignment(text, key); ok {
		return text[:statement.keyEnd] + assignment + text[statement.valueEnd:]
	}
	for _, statement := range listServerStatements(text) {
		if statement.isHeader && len(statement.key) == 2 {
			newline := detectLineEnding(text)
			return strings.TrimSuffix(text[:statement.end], newline) + newline + key + assignment + newline + text[statement.end:]
		}
	}
	return text
}

// prependTOMLValues inserts values at the start of the array key in starhost's entry, and creates
// the array if it is missing. Existing elements and comments are preserved.
func prependTOMLValues(text, key string, values []string) string {
	statement, ok := findAssignment(text, key)
	if !ok {
		return setTOMLKey(text, key, values)
	}
	head, elements, isArray := strings.Cut(text[statement.keyEnd:statement.valueEnd], "[")
	if !isArray {
		return text
	}
	inserted := strings.TrimSuffix(string(appendJSON(nil, values, jsonLayout{separatorSpace: " "})), "]") + ","
	if strings.TrimLeft(elements, jsonWhitespace+"]") == elements {
		inserted += " "
	}
	return text[:statement.keyEnd] + head + inserted + elements + text[statement.valueEnd:]
}

// findAssignment returns the statement that assigns a key of the entry.
func findAssignment(text, key string) (_ tomlStatement, found bool) {
	for _, statement := range listServerStatements(text) {
		if !statement.isHeader && len(statement.key) == 3 && statement.key[2] == key {
			return statement, true
		}
	}
	return tomlStatement{}, false
}

// removeTOMLServer removes the lines of starhost's entry, and the blank line before each of its table headers.
func removeTOMLServer(text string) (string, error) {
	if existing, err := readTOMLServer(text); err != nil || !existing.exists {
		return text, err
	}
	newline := detectLineEnding(text)
	for _, statement := range slices.Backward(listServerStatements(text)) {
		if statement.isHeader && strings.HasSuffix(text[:statement.start], "\n"+newline) {
			statement.start -= len(newline)
		}
		text = text[:statement.start] + text[statement.end:]
	}
	if updated, err := readTOMLServer(text); err != nil || updated.exists {
		return "", newInlineTOMLError()
	}
	return text, nil
}
