package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

const sessionName, toolsName, contractName = "session", "tools", "contract"

// listPredeclared returns the names that the sandbox predeclares, and those whose documentation it overrides.
func (c *child) listPredeclared() []contract.Member {
	return []contract.Member{
		{
			Name: "apropos", Signature: dialect.DeclareSignature(`(pattern: str | Callable = "") -> list`), Fn: c.newHelpBuiltin(kindApropos),
			Doc: "Lists the tools, skills and pages whose names match a regular expression, ignoring case. Each has `name usage summary`.",
		},
		{
			Name: "doc", Signature: dialect.DeclareSignature(`(name: str | Callable = "") -> str`), Fn: c.newHelpBuiltin(kindDoc),
			Doc: "Returns the help for a tool, namespace, skill, page or builtin. With no name, it lists every tool.",
		},
		{
			Name: toolsName, Usage: `["name"]`, Value: toolProxy{child: c},
			Doc: "Looks up a tool by its full name. Use it for a name that is not an identifier or that conflicts with a builtin.",
		},
		builtins.NewCatchMember(),
		{Name: sessionName, Type: dialect.ParseStaticType("dict"), Doc: "A dict of the merged results of the extensions' `ctx` functions, computed when the evaluation starts."},
		{Name: "print", Signature: dialect.DeclareSignature(`(*values, sep: str = " ") -> None`), Doc: "Adds a line to the output."},
	}
}

// newHelpBuiltin returns a builtin that sends its one argument to the parent in a request of requestKind.
func (c *child) newHelpBuiltin(requestKind byte) contract.BuiltinFunc {
	return func(call contract.BuiltinCall) (starlark.Value, error) {
		var name helpTopic
		if err := call.UnpackArgs(&name); err != nil {
			return nil, err
		}
		return c.sendRequest(requestKind, string(name))
	}
}

// A helpTopic is an argument of doc or apropos: a string, or the name of a tool, module or builtin value.
type helpTopic string

// Unpack implements [starlark.Unpacker].
func (t *helpTopic) Unpack(v starlark.Value) error {
	switch v := v.(type) {
	case starlark.String:
		*t = helpTopic(v)
	case starlark.Callable:
		*t = helpTopic(v.Name())
	case *contract.Module:
		*t = helpTopic(v.Name)
	default:
		return fmt.Errorf("got %s, expected a name, a tool or a module", v.Type())
	}
	return nil
}

// GetRoot implements [extension.PureScope].
func (c *child) GetRoot() string { return c.settings.Root }

// WriteLog implements [extension.PureScope]. Only print calls it. It sends one byte more than the output limit,
// so that the parent detects the overflow and adds the truncation marker.
func (c *child) WriteLog(_ slog.Level, text string, _ ...slog.Attr) {
	if remainingBytes := c.settings.Output + 1 - c.printedBytes; remainingBytes > 0 {
		text = (text + "\n")[:min(len(text)+1, remainingBytes)]
		c.printedBytes += len(text)
		_ = c.sendMessage(message{kindPrint, []string{text}}) // runReceiveLoop detects a broken pipe
	}
}

// LookupName implements [dialect.NameProvider].
func (c *child) LookupName(name string) starlark.Value {
	if name == sessionName {
		session, _ := c.sendRequest(kindSession) // fails only after the job is cancelled
		return session
	}
	if c.hasToolOrNamespace(name) {
		return toolProxy{c, name}
	}
	return nil
}

// ListNames implements [dialect.NameProvider]. It includes full tool names, so that code that uses an MCP wire name
// gets a suggestion.
func (c *child) ListNames() []string {
	return append(c.requestNames(kindTools, ""), append(c.requestNames(kindMembers, ""), sessionName)...)
}

func (c *child) requestNames(requestKind byte, name string) (names []string) {
	if list, err := c.sendRequest(requestKind, name); err == nil {
		for item := range starlark.Elements(list.(*starlark.List)) {
			names = append(names, contract.FormatValue(item))
		}
	}
	return names
}

func (c *child) hasToolOrNamespace(name string) bool {
	found, isCached := c.existsCache[name]
	if !isCached {
		reply, _ := c.sendRequest(kindExists, name) // a name for which the request fails is not a tool
		found = reply == starlark.True
		c.existsCache[name] = found
	}
	return found
}

// A toolProxy is the Starlark value of a tool or a namespace of tools. It holds only the name, so it always
// resolves to the currently loaded version.
type toolProxy struct {
	child *child
	name  string // "" for the top level
}

var (
	_ starlark.Callable = toolProxy{}
	_ starlark.HasAttrs = toolProxy{}
	_ starlark.Mapping  = toolProxy{}
)

func (t toolProxy) Name() string          { return t.name }
func (t toolProxy) String() string        { return "<tool " + cmp.Or(t.name, "*") + ">" }
func (toolProxy) Type() string            { return "tool" }
func (toolProxy) Freeze()                 {}
func (toolProxy) Truth() starlark.Bool    { return true }
func (t toolProxy) Hash() (uint32, error) { return starlark.String(t.name).Hash() }

func (t toolProxy) Attr(member string) (starlark.Value, error) {
	name := joinName(t.name, member)
	switch {
	case t.child.hasToolOrNamespace(name):
		return toolProxy{t.child, name}, nil
	case member == contractName:
		return t.child.sendRequest(kindContract, t.name)
	}
	suggestion := dialect.FormatSuggestion(name, t.child.requestNames(kindTools, ""))
	return nil, extension.Errorf(starhost.CodeUnknownTool, "unknown tool %q%s", name, suggestion).WithHint(listToolsHint)
}

func (t toolProxy) AttrNames() []string {
	if members := t.child.requestNames(kindMembers, t.name); len(members) > 0 || t.name == "" {
		return members
	}
	return []string{contractName}
}

// Get is like Attr, but accepts names that are not identifiers. The in operator treats an error as False.
func (t toolProxy) Get(key starlark.Value) (starlark.Value, bool, error) {
	member, ok := starlark.AsString(key)
	if !ok {
		return nil, false, fmt.Errorf("got %s, expected the name of a tool", key.Type())
	}
	value, err := t.Attr(member)
	return value, err == nil, err
}

func (t toolProxy) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	fields, err := encodeArguments(args, kwargs, contract.GetLimits(thread))
	if err != nil {
		failure := extension.AsError(fmt.Errorf("invalid arguments for %s: %w", t.name, err))
		if failure.Code != starhost.CodeLimit {
			failure.Code = starhost.CodeInvalidArguments
		}
		return nil, failure
	}
	return t.child.sendRequest(kindCall, t.name, fields[0], fields[1])
}

// encodeArguments returns a JSON array of args, and an object of kwargs or else "".
func encodeArguments(args starlark.Tuple, kwargs []starlark.Tuple, limits dialect.Limits) (fields [2]string, _ error) {
	array, err := contract.AppendJSON(nil, args, limits)
	var object []byte
	if err == nil && len(kwargs) > 0 {
		keywords := starlark.NewDict(len(kwargs))
		for _, pair := range kwargs {
			_ = keywords.SetKey(pair[0], pair[1]) // cannot fail: the keys are strings, and the dict is not frozen
		}
		if keywords.Len() < len(kwargs) {
			return fields, errors.New("duplicate keyword argument")
		}
		object, err = contract.AppendJSON(nil, keywords, limits)
	}
	if err == nil && len(array)+len(object) > limits.Value {
		err = fmt.Errorf("%w: the encoded arguments are larger than %s", dialect.ErrLimit, dialect.FormatByteSize(limits.Value))
	}
	return [2]string{string(array), string(object)}, err
}
