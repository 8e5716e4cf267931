package builtins

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

func newMessageMembers() []contract.Member {
	return []contract.Member{
		{
			Name: "log", Signature: dialect.DeclareSignature(`(level: Literal["trace", "debug", "info", "warn", "error", ""], message, **fields) -> None`).WithReusableNames(2), Fn: wrapPureBuiltin(logMessage),
			Doc: "Writes a log message. `level` is `trace`, `debug`, `info`, `warn` or `error`. Logs go to stderr and to `starhost logs`, " +
				"never into a result or to the stdout of a protocol.",
		},
		{
			Name: "notify", Signature: dialect.DeclareSignature(`(text: str, level: Literal["info", "success", "warn", "error", ""] = "info") -> None`), Fn: wrapEffectBuiltin(0, notifyUser),
			Doc: "Shows a message to the user. `level` is `info`, `success`, `warn` or `error`.",
		},
		{
			Name: "feedback", Signature: dialect.DeclareSignature("(text: str) -> None"), Fn: wrapEffectBuiltin(0, addFeedback),
			Doc: "Sends a message to the model, as part of the reply to the current operation.",
		},
	}
}

var printMember = contract.Member{
	Name: "print", Signature: dialect.DeclareSignature(`(*values, sep: str = " ") -> None`), Fn: wrapPureBuiltin(printValues),
	Doc: "Logs its arguments at the level `info`. A script's output never goes to stdout.",
}

func (call *builtinCall) getPureScope() extension.PureScope {
	return dialect.GetRun(call.Thread).GetLocal().(extension.PureScope)
}

// formatValue formats value as str does. It returns an error if value exceeds the size limits.
func (call *builtinCall) formatValue(value starlark.Value) (string, error) {
	if text, ok := value.(starlark.String); ok {
		return string(text), nil
	}
	if number, ok := value.(starlark.Float); ok {
		return dialect.FormatFloat(float64(number)), nil
	}
	if err := dialect.CheckSize(value, call.GetLimits()); err != nil {
		return "", call.WrapError(err)
	}
	return value.String(), nil
}

func printValues(call *builtinCall) (_ starlark.Value, err error) {
	var values starlark.Tuple
	separator := " "
	if err := call.UnpackArgs(&values, &separator); err != nil {
		return nil, err
	}
	parts, remainingBytes := make([]string, len(values)), call.GetLimits().Value+len(separator)
	for i, arg := range values {
		if parts[i], err = call.formatValue(arg); err != nil {
			return nil, err
		}
		if remainingBytes -= len(parts[i]) + len(separator); remainingBytes < 0 {
			return nil, call.WrapError(fmt.Errorf("%w: the line is larger than %s", dialect.ErrLimit, dialect.FormatByteSize(call.GetLimits().Value)))
		}
	}
	call.getPureScope().WriteLog(slog.LevelInfo, strings.Join(parts, separator))
	return starlark.None, nil
}

func logMessage(call *builtinCall) (starlark.Value, error) {
	var (
		levelName string
		message   starlark.Value
		kwargs    []starlark.Tuple
		fields    []slog.Attr
	)
	if err := call.UnpackArgs(&levelName, &message, &kwargs); err != nil {
		return nil, err
	}
	for _, kwarg := range kwargs {
		value, err := call.convertLogValue(kwarg[1])
		if err != nil {
			return nil, err
		}
		fields = append(fields, slog.Attr{Key: contract.FormatValue(kwarg[0]), Value: value})
	}
	text, err := call.formatValue(message)
	if err != nil {
		return nil, err
	}
	var level slog.Level
	if level.UnmarshalText([]byte(levelName)) != nil { // slog has no level named "trace"
		level = extension.LevelTrace
	}
	call.getPureScope().WriteLog(level, text, fields...)
	return starlark.None, nil
}

// convertLogValue converts a scalar to its Go value, other plain data to JSON, and any other value to a string.
func (call *builtinCall) convertLogValue(field starlark.Value) (slog.Value, error) {
	validated, err := contract.Any.ValidateValue("", field, call.GetLimits())
	if err != nil {
		text, err := call.formatValue(field)
		return slog.StringValue(text), err
	}
	if value := slog.AnyValue(contract.ConvertToGo(validated)); value.Kind() != slog.KindAny {
		return value, nil
	}
	return slog.AnyValue(json.RawMessage(contract.AppendValidatedJSON(nil, validated))), nil
}

func notifyUser(call *builtinCall) (starlark.Value, error) {
	notice := extension.Notice{Extension: call.GetExtension().Name, Level: "info"}
	if err := call.UnpackArgs(&notice.Text, &notice.Level); err != nil {
		return nil, err
	}
	call.SendNotice(notice)
	return starlark.None, nil
}

func addFeedback(call *builtinCall) (starlark.Value, error) {
	var text string
	if err := call.UnpackArgs(&text); err != nil {
		return nil, err
	}
	call.AddFeedback(text)
	return starlark.None, nil
}
