// Package agent implements the hook protocols of the coding agents Claude Code, Codex,
// Gemini CLI and Cursor. It also supports Copilot CLI, which runs Claude Code's hooks.
//
// # Handling an event
//
// An agent starts the hook command once for each event, with JSON on standard input.
// The command calls [FindByName] and [Agent.ReadEvent], runs the hooks on each of the
// event's Ops, and passes the strongest decision to [Event.EncodeReply]. It prints the
// result and nothing else on standard output, and exits with status 0 before [HookTimeout].
// If [Event.CanDeliverContext] is false, the command stores the context for a later event.
// An event with Skip set needs no hooks loaded, but still gets the zero [Reply].
//
// If ReadEvent fails, or the command cannot continue, it prints the error on standard error
// and exits with status 2, the only status on which every agent blocks the tool call.
//
// # Limitations
//
// No event is sent for Codex's hosted tools, for the input that Codex writes to a running
// process, or for a file that is already open in Cursor. Codex reads and searches files
// through the shell, and reports a failed command as a result, so its Op.Error is empty.
// Gemini CLI may apply an edit of a nonexistent relative path to another file whose path
// has the same suffix. Cursor reports some reads twice, as a tool event and as a file event.
// Its event after an MCP call has no server name, so after hooks receive a call to one of
// starhost's own tools as "agent/MCP:<tool>".
package agent
