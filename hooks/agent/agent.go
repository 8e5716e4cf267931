package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// HookTimeout is the timeout of an installed hook. When it expires, most agents run
	// the operation anyway, so the hook command must reply earlier.
	HookTimeout = 10 * time.Minute
	// MCPServerName is the name of starhost's MCP server in an agent's configuration.
	MCPServerName = "starhost"
)

// An Agent describes the hook protocol of one coding agent. [FindByName] returns one.
type Agent struct {
	// Name identifies the agent on the command line and in [hooks.Op].
	Name string
	// Title is the product name, for use in messages.
	Title string

	eventTypes         []eventType
	projectDirVariable string // the environment variable that holds the project directory
	maxTextBytes       int    // the maximum size of one string that the agent passes to the model
	emptyReply         string // the output for a reply that has no members
	buildReply         func(*Event, Reply) jsonObject
}

// An eventStage is the step of the agent loop at which an event is sent.
type eventStage int

const (
	stageUnknown eventStage = iota
	stageBeforeTool
	stageAfterTool
	stageToolFailure
	stageStart
	stagePrompt
	stageStop
)

// A replyCapability is a set of flags for the effects, other than blocking, that a reply can have.
type replyCapability int

const (
	canAddContext replyCapability = 1 << iota // add text to the model's context
	canConfirm                                // ask the user for confirmation
)

// An eventType describes an event that starhost handles.
type eventType struct {
	name         string
	stage        eventStage
	capabilities replyCapability
	toolName     string // set if the event's top-level members are the input of this tool
	isMCP        bool   // the event names an MCP tool, without Cursor's "MCP:" prefix
}

// defaultMaxTextBytes is Agent.maxTextBytes for the agents that document no limit.
const defaultMaxTextBytes = 40_000

func newClaude() *Agent {
	return &Agent{
		Name: "claude", Title: "Claude Code",
		eventTypes: []eventType{
			{name: "SessionStart", stage: stageStart, capabilities: canAddContext},
			{name: "UserPromptSubmit", stage: stagePrompt, capabilities: canAddContext},
			{name: "PreToolUse", stage: stageBeforeTool, capabilities: canAddContext | canConfirm},
			{name: "PreSkillShellCommand", stage: stageBeforeTool}, // a skill's inline command skips PreToolUse
			{name: "PostToolUse", stage: stageAfterTool, capabilities: canAddContext},
			{name: "PostToolUseFailure", stage: stageToolFailure, capabilities: canAddContext},
			{name: "Stop", stage: stageStop}, // adding context would continue the turn
		},
		projectDirVariable: "CLAUDE_PROJECT_DIR", maxTextBytes: 10_000, buildReply: buildClaudeReply,
	}
}

func newCodex() *Agent {
	return &Agent{
		Name: "codex", Title: "Codex",
		eventTypes: []eventType{
			{name: "SessionStart", stage: stageStart, capabilities: canAddContext},
			{name: "UserPromptSubmit", stage: stagePrompt, capabilities: canAddContext},
			{name: "PreToolUse", stage: stageBeforeTool, capabilities: canAddContext},
			{name: "PostToolUse", stage: stageAfterTool, capabilities: canAddContext},
			{name: "Stop", stage: stageStop},
		},
		maxTextBytes: 9_000, // slightly less than 2,500 tokens
		buildReply:   buildClaudeReply,
	}
}

func newGemini() *Agent {
	return &Agent{
		Name: "gemini", Title: "Gemini CLI",
		eventTypes: []eventType{
			{name: "SessionStart", stage: stageStart, capabilities: canAddContext},
			{name: "BeforeAgent", stage: stagePrompt, capabilities: canAddContext},
			{name: "BeforeTool", stage: stageBeforeTool, capabilities: canConfirm},
			{name: "AfterTool", stage: stageAfterTool, capabilities: canAddContext},
			{name: "AfterAgent", stage: stageStop},
		},
		projectDirVariable: "GEMINI_PROJECT_DIR", maxTextBytes: defaultMaxTextBytes, buildReply: buildGeminiReply,
		emptyReply: "{}\n", // if standard output is empty, Gemini CLI parses standard error as the reply
	}
}

func newCursor() *Agent {
	return &Agent{
		Name: "cursor", Title: "Cursor",
		eventTypes: []eventType{
			{name: "sessionStart", stage: stageStart, capabilities: canAddContext},
			{name: "beforeSubmitPrompt", stage: stagePrompt},
			{name: "preToolUse", stage: stageBeforeTool},
			// The next two events accept the permission "ask", but Cursor's default mode is
			// reported to run the tool without confirmation, so they do not have canConfirm.
			{name: "beforeShellExecution", stage: stageBeforeTool, toolName: "Shell"},
			{name: "beforeMCPExecution", stage: stageBeforeTool, isMCP: true},
			{name: "beforeReadFile", stage: stageBeforeTool, toolName: "Read"}, // some reads skip preToolUse
			{name: "postToolUse", stage: stageAfterTool, capabilities: canAddContext},
			{name: "postToolUseFailure", stage: stageToolFailure, capabilities: canAddContext},
			{name: "stop", stage: stageStop},
		},
		projectDirVariable: "CURSOR_PROJECT_DIR", maxTextBytes: defaultMaxTextBytes, buildReply: buildCursorReply,
		emptyReply: "{}\n", // Cursor treats empty output as a hook failure
	}
}

// newCopilot returns Copilot CLI's protocol. [FindByName] does not return it, because Copilot CLI
// runs the hooks in .claude/settings.json, with Claude Code's event names and tool names.
func newCopilot() *Agent {
	return &Agent{
		Name: "copilot", Title: "Copilot CLI",
		eventTypes: []eventType{
			{name: "SessionStart", stage: stageStart, capabilities: canAddContext},
			{name: "UserPromptSubmit", stage: stagePrompt, capabilities: canAddContext},
			{name: "PreToolUse", stage: stageBeforeTool, capabilities: canConfirm},
			{name: "PostToolUse", stage: stageAfterTool, capabilities: canAddContext},
			{name: "PostToolUseFailure", stage: stageToolFailure, capabilities: canAddContext},
			{name: "Stop", stage: stageStop},
		},
		projectDirVariable: "COPILOT_PROJECT_DIR", maxTextBytes: 10_000, buildReply: buildCopilotReply,
	}
}

func listAgents() []*Agent { return []*Agent{newClaude(), newCodex(), newGemini(), newCursor()} }

// ListNames returns the names that [FindByName] accepts.
func ListNames() []string {
	var names []string
	for _, agent := range listAgents() {
		names = append(names, agent.Name)
	}
	return names
}

// FindByName returns the agent with the given name, or an error that lists the valid names.
func FindByName(name string) (*Agent, error) {
	for _, agent := range listAgents() {
		if agent.Name == name {
			return agent, nil
		}
	}
	return nil, fmt.Errorf("unknown agent %q: expected one of %s", name, strings.Join(ListNames(), ", "))
}

// ListEventNames returns the names of the events that need a hook, in the order of the agent loop.
func (a *Agent) ListEventNames() []string {
	names := make([]string, len(a.eventTypes))
	for i := range a.eventTypes {
		names[i] = a.eventTypes[i].name
	}
	return names
}

// IsBeforeToolEvent reports whether the agent sends the event eventName before it runs a tool.
func (a *Agent) IsBeforeToolEvent(eventName string) bool {
	return a.findEventType(eventName).stage == stageBeforeTool
}

// findEventType returns the event type with the given name. An unknown name has stageUnknown.
func (a *Agent) findEventType(name string) eventType {
	if i := slices.IndexFunc(a.eventTypes, func(candidate eventType) bool { return candidate.name == name }); i >= 0 {
		return a.eventTypes[i]
	}
	return eventType{name: name}
}
