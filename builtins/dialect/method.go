package dialect

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// A methodFunc implements a method that the dialect adds to a core type, or one that it replaces.
type methodFunc func(m *boundMethod, thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error)

// findMethod returns the dialect's implementation of the method name of kind, or nil if it has none.
func findMethod(kind ValueKind, name string) methodFunc {
	switch kind {
	case StringKind:
		switch name {
		case "casefold":
			return foldStringCase
		case "center", "ljust", "rjust":
			return justifyString
		case "encode":
			return encodeString
		case "format":
			return formatString
		case "join":
			return joinStrings
		case "replace":
			return replaceSubstrings
		case "rsplit", "split":
			return splitString
		case "splitlines":
			return splitLines
		case "zfill":
			return padWithZeros
		}
	case BytesKind:
		if name == "decode" {
			return decodeBytes
		}
	case ListKind:
		switch name {
		case "copy":
			return copyCollection
		case "count":
			return countElements
		case "index", "remove":
			return searchList
		case "reverse":
			return reverseList
		case "sort":
			return sortList
		}
	case DictKind, SetKind:
		if name == "copy" {
			return copyCollection
		}
	default:
	}
	return nil
}

// isDialectMethod reports whether findMethod has a method called name for some kind.
func isDialectMethod(name string) bool {
	return slices.ContainsFunc([]ValueKind{StringKind, BytesKind, ListKind, DictKind, SetKind}, func(kind ValueKind) bool { return findMethod(kind, name) != nil })
}

// rewriteMethodAccess turns x.name into $receiver[x].name, where isDialectMethod holds for name.
func (r *rewriter) rewriteMethodAccess(x *syntax.DotExpr) syntax.Expr {
	if x.Name.Name == "format" && isStringLiteral(x.X) {
		return r.hoistConstant(x.Dot, r.wrapInCheck(x.Dot, braceLiteralCheck, x.X))
	}
	return &syntax.DotExpr{X: r.wrapInCheck(x.Dot, receiverCheck, x.X), Dot: x.Dot, NamePos: x.NamePos, Name: x.Name}
}

// wrapReceiver returns a value that has the attributes of v, including the dialect's methods.
// The result is valid for one attribute lookup.
func wrapReceiver(v starlark.Value, limits *Limits) starlark.Value {
	switch v := v.(type) {
	case starlark.String, starlark.Bytes, *starlark.List, *starlark.Dict, *starlark.Set:
		return &methodReceiver{receiver: v, limits: limits}
	}
	return v
}

// A methodReceiver wraps the operand of a dot expression. It is never visible to a script.
// Attr converts it to the bound method, which saves an allocation.
type methodReceiver boundMethod

func (r *methodReceiver) String() string        { return r.receiver.String() }
func (r *methodReceiver) Type() string          { return r.receiver.Type() }
func (r *methodReceiver) Freeze()               { r.receiver.Freeze() }
func (r *methodReceiver) Truth() starlark.Bool  { return r.receiver.Truth() }
func (r *methodReceiver) Hash() (uint32, error) { return r.receiver.Hash() }

func (r *methodReceiver) Attr(name string) (starlark.Value, error) {
	if r.name, r.call = name, findMethod(GetValueKind(r.receiver), name); r.call != nil {
		return (*boundMethod)(r), nil
	}
	return r.receiver.(starlark.HasAttrs).Attr(name)
}

func (r *methodReceiver) AttrNames() []string {
	names, kind := r.receiver.(starlark.HasAttrs).AttrNames(), GetValueKind(r.receiver)
	for _, declaration := range ListCoreTypes() {
		for _, member := range declaration.Members {
			if findMethod(kind, member.Name) != nil {
				names = append(names, member.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// requireAttribute returns the value of the dot expression v.name.
func requireAttribute(v starlark.Value, name string, limits *Limits) (starlark.Value, error) {
	if object, ok := wrapReceiver(v, limits).(starlark.HasAttrs); ok {
		if attribute, err := object.Attr(name); attribute != nil || err != nil {
			return attribute, err
		}
	}
	return nil, fmt.Errorf("%s has no .%s field or method", v.Type(), name)
}

// A boundMethod is a methodFunc with its receiver. To a script it looks like a standard method.
type boundMethod struct {
	receiver starlark.Value
	name     string
	call     methodFunc
	limits   *Limits
}

func (m *boundMethod) Name() string             { return m.name }
func (m *boundMethod) Receiver() starlark.Value { return m.receiver }
func (*boundMethod) Type() string               { return "builtin_function_or_method" }
func (m *boundMethod) Freeze()                  { m.receiver.Freeze() }
func (*boundMethod) Truth() starlark.Bool       { return true }
func (m *boundMethod) Hash() (uint32, error)    { return starlark.String(m.name).Hash() }

func (m *boundMethod) String() string {
	return fmt.Sprintf("<built-in method %s of %s value>", m.name, m.receiver.Type())
}

func (m *boundMethod) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return m.call(m, thread, args, kwargs)
}

// callStandard calls the interpreter's method that m replaces.
func (m *boundMethod) callStandard(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	method, _ := m.receiver.(starlark.HasAttrs).Attr(m.name) // a core type's Attr cannot fail
	return method.(*starlark.Builtin).CallInternal(thread, args, kwargs)
}

// getText returns the receiver of a method of a string.
func (m *boundMethod) getText() string { return string(m.receiver.(starlark.String)) }

// unpackNamedArgs is [BuiltinSignature.UnpackArgs] with an error that names the builtin.
func unpackNamedArgs(name string, signature *BuiltinSignature, args starlark.Tuple, kwargs []starlark.Tuple, targets ...any) error {
	if err := signature.UnpackArgs(args, kwargs, targets...); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
