package builtins

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newActivityMembers() []contract.Member {
	return []contract.Member{
		{
			Name: "Activity", Signature: dialect.DeclareSignature("(label: str, show_start: bool = True, render: Callable = None) -> vis.Activity"), Fn: wrapPureBuiltin(declareActivity),
			Doc: "Declares how a tool's calls are displayed to the user.\n\n" +
				"`render` is a function without side effects that returns a `vis.ActivityPresentation` or None. It may declare any of the " +
				"parameters `phase`, `args`, `result` and `error`. The phase is `start`, `success` or `failure`; a cancelled call counts as a " +
				"failure. `render` only supplies the wording: the host adds the outcome and the duration. If `render` fails, the tool's " +
				"result is not affected.\n\n" +
				"`show_start = False` hides the line that is displayed while the call runs. A finished call is always displayed.",
		},
		newRecordMember(extension.PresentationType,
			"The text to display for one phase of a call. `content` is a list of blocks, such as `vis.ActivityText`. A block that is too "+
				"long is truncated and marked as such."),
		newRecordMember(extension.TextType, "A block of plain text."),
		newRecordMember(extension.MarkdownType, "A block of Markdown."),
		newRecordMember(extension.CodeType, "A block of source code."),
		newRecordMember(extension.DiffType, "A block that contains a unified diff."),
		newRecordMember(extension.TableType, "A table. `columns` is a list of headings, and `rows` is a list of rows, each a list of cells."),
		newRecordMember(extension.ProgressType, "A progress bar that shows `value` out of `total`. Without `total`, it shows only a count."),
		{
			Name: "publish_activity", Signature: dialect.DeclareSignature("(presentation: vis.ActivityPresentation | None) -> None"), Fn: wrapEffectBuiltin(0, publishActivity),
			Doc: "Updates what is displayed for the running call. An MCP client receives the update as a progress notification.",
		},
	}
}

type activityDecl struct {
	extension.Activity
	pos syntax.Position
}

func declareActivity(call *builtinCall) (starlark.Value, error) {
	declaration, showStart := &activityDecl{pos: call.getCallerPosition()}, true
	err := call.UnpackArgs(&declaration.Label, &showStart, &declaration.Render)
	declaration.EndOnly = !showStart
	return newDeclValue(call, declaration), err
}

func publishActivity(call *builtinCall) (starlark.Value, error) {
	var value starlark.Value
	if err := call.UnpackArgs(&value); err != nil {
		return nil, err
	}
	presentation, err := extension.ConvertPresentation(value)
	if presentation != nil {
		call.PublishActivity(*presentation)
	}
	return starlark.None, call.WrapError(err)
}
