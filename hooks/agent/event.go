package agent

import (
	"bufio"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/starhost-dev/starhost/hooks"
)

// MaxEventSize is the default limit on the size of an event, in bytes.
const MaxEventSize = 64 << 20

// ignoredPrefixChars may precede an event: the byte order mark and JSON whitespace.
const ignoredPrefixChars = "\ufeff \t\r\n"

// An Event is one message from an agent to its hook.
type Event struct {
	// Agent is the sender. Cursor and Copilot CLI also run the hooks installed for Claude
	// Code, so it may differ from the receiver of [Agent.ReadEvent].
	Agent *Agent
	// Name is the event name in the agent's protocol, such as "PreToolUse".
	Name string
	// Ops holds the normalized operations to run the hooks on. There are several for a shell
	// command that applies a patch, a fetch of multiple URLs, a search with a list of globs, and
	// a prompt that attaches files. A tool that maps to no built-in operation becomes
	// "agent/<name>", with the tool's input as its arguments.
	Ops []hooks.Op
	// Skip is true, and Ops is empty, when no hook should run: for an unknown event, a call
	// to starhost's own MCP server, a denied tool call, an aborted turn, or an event that
	// another installed hook handles.
	Skip bool
	// SessionID identifies the conversation.
	SessionID string
	// SubagentID identifies the subagent that sent the event, and is "" for the main agent.
	// A subagent shares its parent's SessionID, but has its own model context.
	SubagentID string
	// Cwd is the working directory of the tool call. ProjectDir is the directory in which the
	// agent was started, and in which extension discovery starts. It never depends on Cwd,
	// which the model controls. Both are absolute paths.
	Cwd, ProjectDir string
	// FollowsBlockedStop is true for a stop event that follows a blocked stop. Only Cursor
	// counts blocked stops, so for other agents the "attempt" argument is 1 or 2. A caller that
	// needs the exact number keeps a count per SessionID, and resets it when this field is false.
	FollowsBlockedStop bool
	// CanBlock, CanConfirm and CanAddContext report whether a reply can block the operation,
	// ask the user for confirmation, and add model context without blocking.
	CanBlock, CanConfirm, CanAddContext bool

	eventType eventType
	warning   string // a problem in parsing the event, reported to the user
}

// ReadOptions configures [Agent.ReadEvent]. The zero value is valid.
type ReadOptions struct {
	// MaxSize is the maximum event size in bytes; zero means [MaxEventSize].
	MaxSize int
	// IsDuplicate, if not nil, reports whether another installed hook handles the event, which
	// is then skipped. It is called before the event's Ops and Skip are set.
	IsDuplicate func(*Event) bool
	// WorkDir is the hook process's working directory; "" is the current directory.
	WorkDir string
}

// ReadEvent reads one event from r, without waiting for EOF. It fails if the event is too
// large or is not a JSON object, or if its project directory cannot be determined.
func (a *Agent) ReadEvent(r io.Reader, opts ReadOptions) (*Event, error) {
	data, err := readJSON(r, cmp.Or(opts.MaxSize, MaxEventSize))
	if err != nil {
		return nil, fmt.Errorf("reading the event from %s: %w", a.Title, err)
	}
	payload := parseObject(data)
	event := &Event{
		Agent: a.detectSender(payload), Name: payload.getString("hook_event_name"),
		SessionID: payload.getString("session_id", "conversation_id"), SubagentID: payload.getString("agent_id"),
	}
	if err := event.setDirectories(payload, opts.WorkDir); err != nil {
		return nil, fmt.Errorf("finding the project directory of %s: %w", event.Agent.Title, err)
	}
	event.resolveEventType()
	if opts.IsDuplicate == nil || !opts.IsDuplicate(event) {
		event.Ops = event.buildOps(payload)
	}
	for i := range event.Ops {
		event.Ops[i].Agent, event.Ops[i].Raw = event.Agent.Name, []byte(data)
	}
	event.Skip = len(event.Ops) == 0
	return event, nil
}

// detectSender returns the agent that sent an event to a's hook.
func (a *Agent) detectSender(payload objectMembers) *Agent {
	switch {
	case a.Name != "claude":
		return a
	case payload.hasMember("cursor_version") || payload.hasMember("conversation_id") && payload.hasMember("workspace_roots"):
		return newCursor()
	// A Claude Code that Copilot CLI starts inherits the variables, but sends no timestamp.
	case payload.hasMember("timestamp") && cmp.Or(os.Getenv("COPILOT_CLI"), os.Getenv("COPILOT_PROJECT_DIR")) != "":
		return newCopilot()
	}
	return a
}

// readJSON returns the JSON object at the start of r, after any byte order marks.
func readJSON(r io.Reader, maxBytes int) (jsontext.Value, error) {
	limitedReader := &io.LimitedReader{R: r, N: int64(maxBytes) + 1}
	bufferedReader := bufio.NewReader(limitedReader)
	for {
		char, _, err := bufferedReader.ReadRune()
		if err != nil {
			break // the decoder repeats the read and returns the error
		}
		if !strings.ContainsRune(ignoredPrefixChars, char) {
			_ = bufferedReader.UnreadRune() // it cannot fail after ReadRune
			break
		}
	}
	data, err := jsontext.NewDecoder(bufferedReader, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).ReadValue()
	syntaxError, isInvalid := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case limitedReader.N == 0:
		return nil, fmt.Errorf("input exceeds the limit of %d bytes", maxBytes)
	case isInvalid:
		return nil, fmt.Errorf("input is not JSON: %w", syntaxError.Err)
	case errors.Is(err, io.EOF):
		return nil, errors.New("got empty input, expected a JSON object on standard input")
	case err != nil:
		return nil, err
	case data.Kind() != '{':
		return nil, fmt.Errorf("got %.40q, expected a JSON object", []byte(data))
	}
	return data, nil
}

// setDirectories sets e.Project and e.Cwd. The event's "cwd" never selects the project:
// Codex sends a command's workdir in it, and the other agents the shell's current directory.
func (e *Event) setDirectories(payload objectMembers, workDir string) (err error) {
	var firstRoot string
	if roots := payload["workspace_roots"]; roots.Kind() == '[' {
		firstRoot = decodeString(readNextValue(openContainer(roots), roots))
	}
	// Only the sender's variable is used: an agent that another agent starts inherits that agent's variable.
	projectDir := cmp.Or(os.Getenv(e.Agent.projectDirVariable), firstRoot, workDir)
	if e.ProjectDir, err = filepath.Abs(trimDriveSlash(projectDir)); err != nil {
		return err
	}
	e.Cwd, err = filepath.Abs(trimDriveSlash(cmp.Or(payload.getString("cwd"), e.ProjectDir)))
	return err
}

// trimDriveSlash converts Cursor's Windows path format, /C:/work, to C:/work.
func trimDriveSlash(path string) string {
	if rest, ok := strings.CutPrefix(path, "/"); ok && filepath.VolumeName(rest) != "" {
		return rest
	}
	return path
}

// resolveEventType sets e.eventType from e.Name, and the capability fields from e.eventType.
func (e *Event) resolveEventType() {
	e.eventType = e.Agent.findEventType(e.Name)
	if e.eventType.stage == stageUnknown && e.Agent.Name == "cursor" {
		// Cursor also accepts Claude Code's event names.
		claudeType := newClaude().findEventType(e.Name)
		if i := slices.IndexFunc(e.Agent.eventTypes, func(candidate eventType) bool { return candidate.stage == claudeType.stage }); i >= 0 {
			e.eventType = e.Agent.eventTypes[i]
		}
	}
	if e.Name == "" {
		e.warning = "starhost ran no hook: the event has no hook_event_name."
	}
	stage := e.eventType.stage
	e.CanBlock = stage == stageBeforeTool || stage == stagePrompt || stage == stageStop
	e.CanConfirm, e.CanAddContext = e.eventType.capabilities&canConfirm != 0, e.eventType.capabilities&canAddContext != 0
}

func (e *Event) buildOps(payload objectMembers) []hooks.Op {
	switch e.eventType.stage {
	case stageStart:
		return []hooks.Op{{Name: hooks.Start, Args: opArgs{}}}
	case stagePrompt:
		return append(newOpList(hooks.Prompt, opArgs{"text": payload.getString("prompt")}), e.buildAttachmentOps(payload)...)
	case stageStop:
		if status := payload.getString("status"); status == "aborted" || status == "error" {
			return nil
		}
		loopCount, _ := strconv.ParseInt(formatValue(payload["loop_count"]), 10, 64) // 0 if missing
		blockCount := int(min(max(loopCount, 0), 1<<30))
		if isActive, _ := strconv.ParseBool(formatValue(payload["stop_hook_active"])); isActive {
			blockCount = max(blockCount, 1)
		}
		e.FollowsBlockedStop = blockCount > 0
		return []hooks.Op{{Name: hooks.Stop, Args: opArgs{"attempt": blockCount + 1}}}
	case stageBeforeTool:
		return e.buildToolOps(payload)
	case stageAfterTool, stageToolFailure:
		if payload.getString("failure_type") == "permission_denied" {
			return nil
		}
		ops := e.buildToolOps(payload)
		result, errorMessage := extractToolResult(payload)
		if e.eventType.stage == stageToolFailure {
			errorMessage = cmp.Or(errorMessage, "the tool failed")
		}
		for i := range ops {
			ops[i].After, ops[i].Result, ops[i].Error = true, result, errorMessage
		}
		return ops
	}
	return nil
}

// extractToolResult returns the tool's result and, if the tool failed, its error message.
func extractToolResult(payload objectMembers) (result any, errorMessage string) {
	errorMessage = payload.getString("error", "error_message", "failure_type")
	response := payload["tool_response"]
	if output := payload["tool_output"]; output != nil {
		response = unwrapJSONString(output)
	}
	if text := parseObject(payload["tool_result"])["text_result_for_llm"]; text != nil {
		response = text
	}
	if parts := parseObject(response); parts.hasMember("llmContent") {
		response = parts["llmContent"]
		if cause := parts["error"]; !isNullOrMissing(cause) {
			errorMessage = cmp.Or(parseObject(cause).getString("message"), formatValue(cause))
		}
	}
	return convertToOpValue(response), errorMessage
}

// opArgs holds the arguments of an operation by name.
type opArgs = map[string]any
