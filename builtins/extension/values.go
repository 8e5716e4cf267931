package extension

import (
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/hooks"
)

// verdictType is the result type of a before hook.
var verdictType = &contract.ObjectType{
	Name: "vis.Verdict", RuntimeName: "verdict", Doc: "The result of a before hook, from `vis.block` or `vis.confirm`.",
	Fields: []contract.ObjectField{
		{Name: "decision", Type: `Literal["block", "confirm"]`, Doc: "The decision on the operation."},
		{Name: "reason", Type: "str", Doc: "The explanation of the decision."},
		{Name: "hint", Type: "str", Doc: "How to proceed, or \"\"."},
	},
}

// CallType is the argument type of a hook.
var CallType = &contract.ObjectType{
	Name: "vis.Call", RuntimeName: "call", Doc: "The argument of a hook: a frozen description of one operation.",
	Fields: []contract.ObjectField{
		{Name: "op", Type: "str", Doc: "The name of the tool or the operation."},
		{Name: "args", Type: "dict", Doc: "The arguments, by name."},
		{Name: "agent", Type: "str | None", Doc: "The name of the coding agent that reported the operation."},
		{Name: "raw", Doc: "The event as the coding agent sent it, or None."},
		{Name: "result", Doc: "The result in the phase `after`, or else None."},
		{Name: "error", Type: "vis.Error | None", Doc: "The error in the phase `after`, if the operation failed."},
	},
}

// ReplyType is the structured result type of a slash command.
var ReplyType = &contract.ObjectType{
	Name: "vis.Reply", RuntimeName: "reply", Doc: "The reply of a slash command, from `vis.ok` or `vis.err`.",
	Fields: []contract.ObjectField{
		{Name: "ok", Type: "bool", Doc: "Whether the command succeeded."},
		{Name: "title", Type: "str", Doc: "A one-line summary."},
		{Name: "body", Type: "str", Doc: "The text below the title."},
		{Name: "data", Doc: "Plain data for programs, or None."},
	},
}

// commandType is the argument type of a slash command.
var commandType = contract.NewRecordType("command", "",
	newField("args", contract.NewListType(contract.String), "The arguments as a list of words."),
	newField("raw", contract.String, "The arguments as unsplit text."),
	newField("channel", contract.String, channelDoc),
).WithDeclaredName("vis.CommandContext")

const channelDoc = "The front end: `api`, `cli`, `mcp` or the name of a coding agent."

// DeclareTypes returns the types of the values that this package passes to scripts.
func DeclareTypes() []dialect.TypeDeclaration {
	commandDeclaration, _, _ := commandType.DeclareRecord()
	commandDeclaration.Doc = "The argument of a slash command's function."
	return []dialect.TypeDeclaration{
		CallType.DeclareType(), verdictType.DeclareType(), envType.DeclareType(), commandDeclaration, ReplyType.DeclareType(), errorType.DeclareType(),
	}
}

func newField(name string, t *contract.Type, doc string) contract.Field {
	return contract.Field{Name: name, Type: t, Doc: doc}
}

func newOptionalType(t *contract.Type) *contract.Type { return contract.NewUnionType(t, contract.None) }

func withDefault(t *contract.Type, v starlark.Value) *contract.Type {
	return t.WithRules(contract.Rules{Default: v})
}

// getStringField returns the string field called name of record, or "" if it is None or absent.
func getStringField(record *contract.Record, name string) string {
	s, _ := record.GetField(name).(starlark.String)
	return string(s)
}

// NewCommandContract returns the contract of a slash command.
func NewCommandContract(doc string) *contract.Contract {
	return &contract.Contract{Doc: doc, Params: []contract.Param{{Name: "ctx", Type: commandType}}, Result: contract.Any}
}

// NewVerdict returns the Starlark representation of a verdict.
func NewVerdict(decision hooks.Decision, reason, hint string) starlark.Value {
	return verdictType.NewRecord(starlark.String(decision), starlark.String(reason), starlark.String(hint))
}

// ConvertVerdict converts the result of a before hook. None converts to the zero Verdict.
func ConvertVerdict(v starlark.Value) (hooks.Verdict, error) {
	if v == starlark.None {
		return hooks.Verdict{}, nil
	}
	record := verdictType.AsRecord(v)
	if record == nil {
		return hooks.Verdict{}, Errorf(CodeInvalidResult, "invalid hook result: got %s, expected a verdict or None", v.Type()).
			WithHint("Return vis.block(reason), vis.confirm(reason) or None.")
	}
	return hooks.Verdict{Decision: hooks.Decision(getStringField(record, "decision")), Reason: getStringField(record, "reason"), Hint: getStringField(record, "hint")}, nil
}
