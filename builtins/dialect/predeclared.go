package dialect

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// NewBuiltins returns a new dict of frozen builtins that replace standard ones. range, str, repr
// and fail enforce the limits of the thread's [Run], or the default limits if it has none.
// enumerate accepts start as a keyword, max and min accept default, bytes copies a string exactly, and getattr,
// hasattr and dir see the same methods as a dot expression. The dict also has map and filter, for which
// [IsFallbackBuiltin] holds. Callers add their own names and pass the dict to [Sources.ExecProgram].
func NewBuiltins() starlark.StringDict {
	return starlark.StringDict{
		"range":     boundedRange{getStandardBuiltin("range")},
		"str":       wrapStringConversion(getStandardBuiltin("str")),
		"repr":      wrapStringConversion(getStandardBuiltin("repr")),
		"fail":      starlark.NewBuiltin("fail", raiseFailure),
		"enumerate": starlark.NewBuiltin("enumerate", enumerateItems),
		"bytes":     starlark.NewBuiltin("bytes", convertToBytes),
		"getattr":   starlark.NewBuiltin("getattr", inspectAttributes),
		"hasattr":   starlark.NewBuiltin("hasattr", inspectAttributes),
		"dir":       starlark.NewBuiltin("dir", inspectAttributes),
		"max":       starlark.NewBuiltin("max", findExtremum),
		"min":       starlark.NewBuiltin("min", findExtremum),
		"map":       fallbackBuiltin{starlark.NewBuiltin("map", mapElements)},
		"filter":    fallbackBuiltin{starlark.NewBuiltin("filter", filterElements)},
	}
}

// A fallbackBuiltin is a builtin whose name standard Starlark does not reserve.
type fallbackBuiltin struct{ *starlark.Builtin }

// IsFallbackBuiltin reports whether names binds name to a builtin of [NewBuiltins] that standard Starlark
// does not have. A module or a tool with that name takes precedence over the builtin.
func IsFallbackBuiltin(names starlark.StringDict, name string) bool {
	b, ok := names[name].(fallbackBuiltin)
	return ok && b.Name() == name
}

// convertToBytes keeps the bytes of a string that are not UTF-8, which the standard bytes replaces with U+FFFD.
func convertToBytes(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) == 1 && len(kwargs) == 0 {
		if s, ok := args[0].(starlark.String); ok {
			return starlark.Bytes(s), nil
		}
	}
	return getStandardBuiltin(b.Name()).CallInternal(thread, args, kwargs)
}

// inspectAttributes implements getattr, hasattr and dir.
func inspectAttributes(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) > 0 {
		args = append(starlark.Tuple{wrapReceiver(args[0], getLimits(thread))}, args[1:]...)
	}
	return getStandardBuiltin(b.Name()).CallInternal(thread, args, kwargs)
}

func enumerateItems(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var items, start starlark.Value = nil, starlark.MakeInt(0)
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "iterable", &items, "start?", &start); err != nil {
		return nil, err
	}
	return getStandardBuiltin(b.Name()).CallInternal(thread, starlark.Tuple{items, start}, nil)
}

func getStandardBuiltin(name string) *starlark.Builtin {
	return starlark.Universe[name].(*starlark.Builtin)
}

func getLimits(thread *starlark.Thread) *Limits {
	if run := GetRun(thread); run != nil {
		return &run.runner.limits
	}
	return new(Limits{}.ApplyDefaults())
}

// wrapStringConversion wraps b, the standard str or repr, to check the size of a container and to format a float as Python does.
func wrapStringConversion(b *starlark.Builtin) *starlark.Builtin {
	return starlark.NewBuiltin(b.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		if len(args) == 1 && len(kwargs) == 0 && (isContainer(args[0]) || GetValueKind(args[0]) == FloatKind) {
			text, err := formatRepr(args[0], getLimits(thread))
			return starlark.String(text), err
		}
		return b.CallInternal(thread, args, kwargs)
	})
}

// raiseFailure implements fail. Unlike the standard builtin, it does not prefix the message with "fail: ".
func raiseFailure(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if err := checkArguments(args, getLimits(thread)); err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if f, ok := arg.(starlark.Float); ok {
			args[i] = starlark.String(FormatFloat(float64(f)))
		}
	}
	_, err := getStandardBuiltin("fail").CallInternal(thread, args, kwargs)
	message := strings.TrimPrefix(err.Error(), "fail: ")
	if message == "" {
		message = "failed"
	}
	return nil, &Error{Message: message, cause: ErrExplicitFailure}
}

// A boundedRange is the range builtin with a length limit, because builtins such as list and max
// iterate without interruption. A for loop can be interrupted, so it uses the standard builtin.
type boundedRange struct{ *starlark.Builtin }

func (r boundedRange) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	v, err := r.Builtin.CallInternal(thread, args, kwargs)
	if err != nil {
		return nil, err
	}
	// The length is negative when it overflows.
	if length, maxLength := starlark.Len(v), getLimits(thread).Value/elementSize; length < 0 || length > maxLength {
		return nil, newLimitError("A longer range is allowed only as the operand of a loop: for i in range(...).",
			"%s is longer than the limit of %d elements", v, maxLength)
	}
	return v, nil
}
