package command

import (
	"strings"

	"github.com/starhost-dev/starhost/hooks"
)

// Paragraphs that several operations share.
const (
	pathsArgumentHelp = "- `paths`: a list of absolute, normalized paths. If a symbolic link makes a path resolve to a different one, both are listed.\n"
	pathsEmitHelp     = "`starhost emit` also accepts `path` for a single path. It resolves a relative path against the argument `cwd`, " +
		"or the working directory by default, and expands a leading `~` to the home directory."
	lifecycleHelp = "This operation has no after phase. A guard that fails on it causes only a warning, so that the guard can still be fixed."
)

// agentOperation is the topic for every operation whose name it matches.
const agentOperation = "agent/*"

// listOperationTopics returns a topic for each built-in operation. The arguments are those that
// [hooks.NormalizeOp] guarantees.
func listOperationTopics() []helpTopic {
	newTopic := func(name, summary, details string) helpTopic {
		argumentNames := strings.Join(hooks.ListOpArguments(name), ", ")
		if name == agentOperation {
			argumentNames = "..."
		}
		return helpTopic{
			Name: name, Kind: kindOperation, Summary: summary,
			usage: "operation " + name + "(" + argumentNames + ")", text: summary + "\n\n" + details + "\n",
		}
	}
	const argumentsHeading = "A hook reads these arguments from `call.args`:\n\n"
	return []helpTopic{
		newTopic(hooks.Shell, "An agent runs a shell command.", argumentsHeading+
			"- `command`: the command line, as one string.\n"+
			"- `cwd`: the absolute path of the directory in which it runs.\n\n"+
			"Parse `command` with `shlex.commands`, not with a regular expression. To run a command from an extension, see `starhost doc vis.shell`.\n\n"+
			"Example: `starhost emit shell command='git push'`"),
		newTopic(hooks.Patch, "An agent writes, edits, moves or deletes files.", argumentsHeading+
			pathsArgumentHelp+
			"- `changes`: a list of dicts, each with `path`, `kind` and `content`.\n\n"+
			"The `kind` of a change is one of:\n\n"+
			"- `write`: `content` is the whole new file.\n"+
			"- `edit`: `content` is the text that the edit inserts.\n"+
			"- `move`: `path` is the source or the destination of a move.\n"+
			"- `delete`: `content` is empty.\n\n"+
			pathsEmitHelp+" Instead of `changes`, it accepts `content` and `kind` for the given paths; `kind` defaults to `write`.\n\n"+
			"Example: `starhost emit patch path=go.sum`"),
		newTopic(hooks.Read, "An agent reads files.", argumentsHeading+
			pathsArgumentHelp+"\n"+pathsEmitHelp+"\n\n"+
			"Example: `starhost emit read path=.env`"),
		newTopic(hooks.Search, "An agent searches for files or in their content.", argumentsHeading+
			pathsArgumentHelp+
			"- `pattern`: the pattern to search for, or an empty string.\n"+
			"- `glob`: the pattern that file names must match, or an empty string.\n\n"+
			"If the search names no path, `paths` holds the working directory. "+pathsEmitHelp+"\n\n"+
			"Example: `starhost emit search pattern=TODO glob='*.go'`"),
		newTopic(hooks.Fetch, "An agent fetches a URL.", argumentsHeading+
			"- `url`: the URL, as a string.\n\n"+
			"Example: `starhost emit fetch url=https://example.com`"),
		newTopic(hooks.Start, "An agent's session starts.", "It has no arguments.\n\n"+
			lifecycleHelp+"\n\n"+
			"Example: `starhost emit start`"),
		newTopic(hooks.Prompt, "The user submits a prompt to an agent.", argumentsHeading+
			"- `text`: the text of the prompt, which may be empty.\n\n"+
			lifecycleHelp+"\n\n"+
			"Example: `starhost emit prompt text='Fix the build'`"),
		newTopic(hooks.Stop, "An agent is about to finish its turn.", argumentsHeading+
			"- `attempt`: the number of this attempt to stop, starting at 1.\n\n"+
			"Blocking it makes the agent continue, with the reason as the model's next instruction. "+
			"After three consecutive blocks in one session, the stop is allowed and the user is told why.\n\n"+
			lifecycleHelp+"\n\n"+
			"Example: `starhost emit stop attempt=2`"),
		newTopic(agentOperation, "An agent calls one of its own tools that no other operation covers.",
			"The operation's name is `agent/` followed by the agent's name for the tool, such as `agent/WebSearch`. "+
				"`call.args` is the tool's input as the agent sent it, so its keys depend on the agent.\n\n"+
				"Example: `starhost emit agent/WebSearch query=starlark`"),
		newTopic(hooks.Execution, "The sandbox evaluates Starlark code.", argumentsHeading+
			"- `code`: the source code, as a string.\n\n"+
			"An after hook also gets `call.result` or `call.error`. Each tool call in the code passes through the hooks separately, "+
			"so write guards for the tools, not for the source code.\n\n"+
			"Example: `starhost emit starlark_execution code='1 + 1'`"),
	}
}
