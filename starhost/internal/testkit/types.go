package testkit

import (
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
)

// ListTypes returns the types that vis.testing adds to those of package builtins.
func ListTypes() (types []dialect.TypeDeclaration) {
	for _, objectType := range []*contract.ObjectType{sentCommandType, sentRequestType, outcomeType, modelContextType, activityEventType, noticeType} {
		types = append(types, objectType.DeclareType())
	}
	return types
}

var sentCommandType = &contract.ObjectType{
	Name: "vis.testing.SentCommand", RuntimeName: "sent", Doc: "A command that the test has run.",
	Fields: []contract.ObjectField{
		{Name: "kind", Type: "str", Doc: "Always `shell`."},
		{Name: "line", Type: "str", Doc: "The command line."},
		{Name: "argv", Type: "list[str]", Doc: "The program and its arguments, or an empty list if the command was a string."},
		{Name: "cwd", Type: "str", Doc: "The working directory."},
		{Name: "env", Type: "dict[str, str]", Doc: "The environment variables that were not inherited."},
		{Name: "stdin", Type: "str", Doc: "The standard input."},
	},
}

var sentRequestType = &contract.ObjectType{
	Name: "vis.testing.SentRequest", RuntimeName: "sent", Doc: "An HTTP request that the test has sent.",
	Fields: []contract.ObjectField{
		{Name: "kind", Type: "str", Doc: "Always `http`."},
		{Name: "line", Type: "str", Doc: "The method and the URL."},
		{Name: "method", Type: "str", Doc: "The method."},
		{Name: "url", Type: "str", Doc: "The URL."},
		{Name: "params", Type: "dict[str, str]", Doc: "The query parameters."},
		{Name: "headers", Type: "dict[str, str]", Doc: "The headers, with lowercase names."},
		{Name: "body", Type: "str", Doc: "The body."},
	},
}

var outcomeType = &contract.ObjectType{
	Name: "vis.testing.Outcome", RuntimeName: "outcome", Doc: "The combined result of the hooks on one operation.",
	Fields: []contract.ObjectField{
		{Name: "decision", Type: "str", Doc: "`pass`, `confirm` or `block`."},
		{Name: "blocked", Type: "bool", Doc: "Whether the decision is `block`."},
		{Name: "reason", Type: "str", Doc: "The explanation of the decision."},
		{Name: "verdicts", Type: "list[dict]", Doc: "The verdicts that the hooks returned."},
		{Name: "feedback", Type: "list[str]", Doc: "The strings that the hooks passed to `vis.feedback`."},
		{Name: "warnings", Type: "list[str]", Doc: "The warnings, such as the errors of advisory hooks."},
	},
}

var modelContextType = &contract.ObjectType{
	Name: "vis.testing.ModelContext", RuntimeName: "briefing", Doc: "The input that the extensions add to a request to the model.",
	Fields: []contract.ObjectField{
		{Name: "prompt", Type: "str", Doc: "The combined results of the `prompt` functions."},
		{Name: "context", Type: "dict", Doc: "The merged results of the `ctx` functions."},
		{Name: "warnings", Type: "list[str]", Doc: "The errors of those functions."},
	},
}

var activityEventType = &contract.ObjectType{
	Name: "vis.testing.ActivityEvent", RuntimeName: "activity", Doc: "One update of the display of a call.",
	Fields: []contract.ObjectField{
		{Name: "tool", Type: "str", Doc: "The name of the tool."},
		{Name: "phase", Type: "str", Doc: "`start`, `progress`, `success` or `failure`."},
		{Name: "headline", Type: "str", Doc: "The main line."},
		{Name: "summary", Type: "str", Doc: "The text that follows the headline."},
		{Name: "content", Type: "list[dict]", Doc: "The blocks below the headline."},
		{Name: "code", Type: "str", Doc: "The error code in the phase `failure`, or else \"\"."},
	},
}

var noticeType = &contract.ObjectType{
	Name: "vis.testing.Notice", RuntimeName: "notice", Doc: "A message that was passed to `vis.notify`.",
	Fields: []contract.ObjectField{
		{Name: "level", Type: "str", Doc: "`info`, `success`, `warn` or `error`."},
		{Name: "text", Type: "str", Doc: "The message."},
	},
}
