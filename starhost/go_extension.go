package starhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost/internal/source"
)

// An Extension declares an extension in Go. Its fields correspond to the parameters of
// vis.Extension, and every front end treats it like a script extension. An invalid declaration
// gives it [StatusFailed] and does not affect other extensions.
type Extension struct {
	Name, Description, Alias, Version string

	Tools []Tool
	// Resources declares resources. The Name of each is a URI or a URI template.
	Resources []Tool
	Prompts   []Tool
	Commands  []Command
	Hooks     []Hook
	// Implements declares implementations of extension points for [Host.CallAll]. The Name of each is that of its point.
	Implements []Tool

	// Context returns a map or a struct.
	Context    func(context.Context, Env) (any, error)
	Prompt     func(context.Context, Env) (string, error)
	Activation func(context.Context, Env) (bool, error)

	// Pages holds skills/NAME/SKILL.md and docs/NAME.md.
	Pages fs.FS
	// Secrets names environment variables whose values are masked.
	Secrets []string
	// UserState shares the state across projects.
	UserState bool
}

// A Tool declares a tool, a resource or a prompt in Go. Only its Name,
// Description and Handler are required; the rest are the options of vis.Symbol.
type Tool struct {
	// Name may have dots, for namespaces.
	Name, Description string
	Handler           Handler

	// Tag, Sensitivity and Expose take constants such as [TagMutation],
	// [SensitivityRestricted] and [ExposeSandbox].
	Title, Tag, Category, Sensitivity, Expose string
	Hidden                                    bool
	Timeout                                   time.Duration
	// Capabilities lists values such as [CapabilityReadFS]. The host cannot enforce them on Go
	// code. Nil means undeclared, and an empty list means that the tool needs none.
	Capabilities            []string
	Destructive, Idempotent *bool
	Activity                *Display
	Replay                  *Replay

	// MIMEType is the media type of a resource.
	MIMEType string
	// Completions suggest values for a template's variables or a prompt's arguments.
	Completions map[string]func(ctx context.Context, partial string) ([]string, error)
}

// A Display specifies how a tool's calls are displayed. It corresponds to vis.Activity.
type Display struct {
	Label string
	// EndOnly suppresses the Activity of the start phase.
	EndOnly bool
	// Render, if set, returns the presentation of one phase of a call, or nil to display only
	// Label.
	Render func(phase string, call Call) *Presentation
}

// A Call describes an operation or a tool call to a [Hook] or to [Display.Render]. Its
// values have the types that [Result.Value] returns.
type Call struct {
	Op   string
	Args map[string]any
	// Agent and Raw are set for an operation of a coding agent.
	Agent string
	Raw   any
	// Result or Error is set after the operation has run.
	Result any
	Error  *Error
}

// A Hook declares a hook in Go, as vis.OpHook and vis.Guard do.
type Hook struct {
	Ops []string
	// After runs the hook after the operation. Guard makes a failure of the hook block the
	// operation.
	After, Guard bool
	Timeout      time.Duration
	// Run returns the zero Verdict to pass, or a Verdict with a Decision and a Reason.
	Run func(context.Context, Call) (Verdict, error)
}

// A Command declares a slash command in Go.
type Command struct {
	Name, Description, Usage string
	// Run receives the arguments that follow the command name. It must set Reply.OK unless the
	// command failed.
	Run func(ctx context.Context, args []string) (Reply, error)
}

// addGoExtensions converts [Options.Extensions] to the representation that script extensions have.
func (h *Host) addGoExtensions() {
	for i, declared := range h.opts.Extensions {
		entry := &extensionEntry{name: cmp.Or(declared.Name, fmt.Sprintf("extension%d", i+1)), dir: extensionDir{root: h.root}, isGo: true}
		entry.file = "go:" + entry.name
		ext, err := declared.buildExtension()
		if err == nil {
			err = cmp.Or(ext.ValidateDeclarations(), h.checkReservedNames(ext))
		}
		if err != nil {
			entry.err, entry.summary = extension.AsError(err).SetDefaultPosition(entry.file, 0), declared.summarizeDeclaration()
		} else {
			entry.lazyExtension = wrapLoadedExtension(ext)
		}
		h.goExtensions = append(h.goExtensions, entry)
	}
}

func (e *Extension) buildExtension() (*extension.Extension, error) {
	ext := &extension.Extension{
		Name: e.Name, Description: e.Description, Alias: e.Alias, Version: e.Version, Secrets: e.Secrets, UserState: e.UserState,
		Context: newEnvHandler("ctx", e.Context), Prompt: newEnvHandler("prompt", e.Prompt), Activation: newEnvHandler("activation", e.Activation),
	}
	for i, declared := range slices.Concat(e.Tools, e.Resources, e.Prompts, e.Implements) {
		kind := extension.KindPrompt
		switch {
		case i < len(e.Tools):
			kind = extension.KindTool
		case i < len(e.Tools)+len(e.Resources) && strings.Contains(declared.Name, "{"):
			kind = extension.KindTemplate
		case i < len(e.Tools)+len(e.Resources):
			kind = extension.KindResource
		case i >= len(e.Tools)+len(e.Resources)+len(e.Prompts):
			kind = extension.KindExtensionPoint
		}
		tool, err := declared.buildTool(kind)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind, declared.Name, err)
		}
		ext.Tools = append(ext.Tools, tool)
	}
	for _, command := range e.Commands {
		if command.Run == nil {
			return nil, fmt.Errorf("slash command %s has no Run", command.Name)
		}
		ext.Tools = append(ext.Tools, command.buildTool())
	}
	for _, hook := range e.Hooks {
		if hook.Run == nil || hook.Guard && hook.After {
			return nil, fmt.Errorf("the hook on %q needs a Run, and can't be both a Guard and After", hook.Ops)
		}
		ext.Hooks = append(ext.Hooks, hook.buildHook(e.Name))
	}
	var err error
	ext.Pages, err = e.readPages()
	return ext, err
}

func newEnvHandler[T any](callbackName string, fn func(context.Context, Env) (T, error)) *extension.Handler {
	if fn == nil {
		return nil
	}
	return newGoHandler(callbackName, fn, func(ctx context.Context, _ starlark.Tuple) (any, error) { return fn(ctx, ScopeOf(ctx).Env()) })
}

func (e *Extension) readPages() ([]Page, error) {
	if e.Pages == nil {
		return nil, nil
	}
	files, err := source.ReadPages(e.Pages)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("no page found in Pages; expected docs/*.md or skills/*/SKILL.md")
	}
	return parsePages(e.Name, files), nil
}

func (t *Tool) buildTool(kind extension.Kind) (*extension.Tool, error) {
	if t.Description == "" && kind != extension.KindExtensionPoint {
		return nil, errors.New("it has no Description")
	}
	tool, err := t.Handler.buildTool(kind, t.Name, t.Description, false)
	if err != nil {
		return nil, err
	}
	tool.Options = extension.Options{
		Title: t.Title, Tag: t.Tag, Category: t.Category, Sensitivity: t.Sensitivity, Expose: t.Expose, Hidden: t.Hidden,
		Timeout: t.Timeout, Destructive: t.Destructive, Idempotent: t.Idempotent, Activity: t.Activity.buildActivity(t.Name), Replay: t.Replay,
		MIMEType: t.MIMEType, Completions: map[string]*extension.Handler{},
	}
	if kind == extension.KindResource || kind == extension.KindTemplate {
		tool.Label = cmp.Or(t.Title, t.Name)
	}
	for name, complete := range t.Completions {
		if complete == nil {
			return nil, fmt.Errorf("the completion of %s is nil", name)
		}
		tool.Completions[name] = newGoHandler(name, complete, func(ctx context.Context, args starlark.Tuple) (any, error) {
			return complete(ctx, contract.FormatValue(args[0]))
		})
	}
	if t.Capabilities != nil {
		tool.Capabilities = new(extension.Capabilities)
		*tool.Capabilities, err = extension.ParseCapabilities(t.Capabilities)
	}
	return tool, err
}

func (d *Display) buildActivity(toolName string) *extension.Activity {
	if d == nil {
		return nil
	}
	activity := &extension.Activity{Label: d.Label, EndOnly: d.EndOnly, RenderParams: []string{"phase", "args", "result", "error"}}
	if d.Render == nil {
		return activity
	}
	activity.Render = starlark.NewBuiltin("render", func(_ *starlark.Thread, _ *starlark.Builtin, _ starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		call, err := convertCallRecord(extension.CallType.NewRecord(starlark.String(toolName), kwargs[1][1], starlark.None, starlark.None, kwargs[2][1], kwargs[3][1]))
		if err != nil {
			return nil, err
		}
		return contract.Opaque[Presentation]{Name: "presentation", Data: d.Render(contract.FormatValue(kwargs[0][1]), call)}, nil
	})
	return activity
}

// convertCallRecord converts record, the argument of a script hook, to a [Call].
func convertCallRecord(record *contract.Record) (Call, error) {
	call := Call{Op: contract.FormatValue(record.GetField("op")), Raw: contract.ConvertToGo(record.GetField("raw")), Result: contract.ConvertToGo(record.GetField("result"))}
	call.Args, _ = contract.ConvertToGo(record.GetField("args")).(map[string]any)
	call.Agent, _ = starlark.AsString(record.GetField("agent"))
	return call, contract.DecodeValue(record.GetField("error"), &call.Error)
}

func (c Command) buildTool() *extension.Tool {
	handler := newGoHandler(c.Name, c.Run, func(ctx context.Context, args starlark.Tuple) (any, error) {
		var commandArgs []string
		if err := contract.DecodeValue(args[0].(*contract.Record).GetField("args"), &commandArgs); err != nil {
			return nil, err
		}
		reply, err := c.Run(ctx, commandArgs)
		if err != nil {
			return nil, err
		}
		var data starlark.Value = starlark.None
		if reply.Data != nil {
			data, err = contract.ParseJSON(string(reply.Data), Limits{}.toDialectLimits())
		}
		return extension.ReplyType.NewRecord(starlark.Bool(reply.OK), starlark.String(reply.Title), starlark.String(reply.Body), data), err
	})
	return &extension.Tool{
		Kind: extension.KindCommand, Name: c.Name, Handler: *handler, Contract: extension.NewCommandContract(c.Description),
		Usage: c.Usage,
	}
}

func (h Hook) buildHook(extensionName string) *extension.Hook {
	handler := newGoHandler("hook", h.Run, func(ctx context.Context, args starlark.Tuple) (any, error) {
		call, err := convertCallRecord(args[0].(*contract.Record))
		if err != nil {
			return nil, err
		}
		verdict, err := h.Run(ctx, call)
		if err != nil || verdict.Decision == "" || verdict.Decision == hooks.Pass {
			return nil, err
		}
		return extension.NewVerdict(verdict.Decision, verdict.Reason, verdict.Hint),
			extension.ValidateEnum("its Decision", string(verdict.Decision), string(hooks.Block), string(hooks.Confirm))
	})
	return &extension.Hook{Fn: handler.Fn,
		Ops: h.Ops, After: h.After, Guard: h.Guard, Timeout: h.Timeout, Extension: extensionName, File: handler.File, Line: handler.Line}
}
