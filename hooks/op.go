// Package hooks defines operations, the verdicts that hooks return for them, and the chain
// that combines those verdicts. It is independent of how a hook is implemented: the caller
// of [Chain.RunHooks] supplies the function that runs one.
package hooks

import (
	"encoding/json"
	"strings"
)

// The built-in operations. [ListOpArguments] gives the arguments of each.
const (
	Shell     = "shell"
	Patch     = "patch"
	Read      = "read"
	Search    = "search"
	Fetch     = "fetch"
	Start     = "start"
	Prompt    = "prompt"
	Stop      = "stop"
	Execution = "starlark_execution"
)

// MaxStopBlocks is the number of consecutive times that a [Stop] can be blocked. The next
// attempt passes.
const MaxStopBlocks = 3

// The kinds of change in a [Patch].
const (
	KindWrite  = "write"  // content is the whole file
	KindEdit   = "edit"   // content is the inserted text
	KindMove   = "move"   // the path is the source or the destination
	KindDelete = "delete" // content is empty
)

// ListBuiltinOps returns the names of the built-in operations, which tools may not use as their
// names.
func ListBuiltinOps() []string {
	return []string{Shell, Patch, Read, Search, Fetch, Start, Prompt, Stop, Execution}
}

// ListOpArguments returns the keys that [NormalizeOp] gives the arguments of a built-in operation.
func ListOpArguments(op string) []string {
	return map[string][]string{
		Shell: {"command", "cwd"}, Patch: {"paths", "changes"}, Read: {"paths"}, Search: {"paths", "pattern", "glob"},
		Fetch: {"url"}, Prompt: {"text"}, Stop: {"attempt"}, Execution: {"code"},
	}[op]
}

// IsLifecycleOp reports whether name is [Start], [Prompt] or [Stop]. These are not tool
// calls, and have no after phase.
func IsLifecycleOp(name string) bool { return name == Start || name == Prompt || name == Stop }

// An Op is an operation that is about to run, or has just run.
type Op struct {
	// Name is a built-in operation, a tool's name, "agent/<tool>" or an embedder's own.
	Name string `json:"op"`
	// Args is plain data. A value may be a [json.RawMessage].
	Args map[string]any `json:"args"`
	// Agent names the coding agent that the operation came from, if any.
	Agent string `json:"agent,omitempty"`
	// Raw is that agent's event, as it was sent.
	Raw json.RawMessage `json:"raw,omitempty"`
	// After is true when the operation has run.
	After bool `json:"after,omitempty"`
	// Result is the operation's return value, as plain data or a [json.RawMessage].
	Result any `json:"result,omitempty"`
	// Error is the operation's error message, or empty if it succeeded.
	Error string `json:"error,omitempty"`
}

// GetAttempt returns the attempt number of a normalized [Stop], and 0 for any other operation.
func (op Op) GetAttempt() int {
	if op.Name != Stop {
		return 0
	}
	attempt, _ := op.Args["attempt"].(int)
	return attempt
}

// GetSubject returns the command, URL or first path of a normalized built-in operation.
func (op Op) GetSubject() (subject string) {
	switch op.Name {
	case Shell:
		subject, _ = op.Args["command"].(string)
	case Fetch:
		subject, _ = op.Args["url"].(string)
	case Patch, Read, Search:
		if paths := op.GetPaths(); len(paths) > 0 {
			subject = paths[0]
		}
	}
	return subject
}

// MatchOpName reports whether pattern matches the whole of an operation's name.
// A * matches any text, and every other character matches itself.
func MatchOpName(pattern, op string) bool {
	prefix, pattern, hasWildcard := strings.Cut(pattern, "*")
	if !hasWildcard {
		return prefix == op
	}
	op, ok := strings.CutPrefix(op, prefix)
	for ok {
		var literal string
		if literal, pattern, hasWildcard = strings.Cut(pattern, "*"); !hasWildcard {
			return strings.HasSuffix(op, literal)
		}
		_, op, ok = strings.Cut(op, literal)
	}
	return false
}
