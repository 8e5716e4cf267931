package builtins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/shell"
)

func newShellMembers() []contract.Member {
	return []contract.Member{{
		Name: "shell", Fn: wrapEffectBuiltin(extension.Exec, runShell),
		// The first or second argument can be the dict of options, which unpackShellJob replaces with keyword arguments.
		Signature: dialect.DeclareSignature("(command: str | list[str] | dict, cwd: str | dict = None, env: dict = {}, stdin: str | bytes = None, " +
			"timeout: float = None, check: bool = False, background: bool = False) -> vis.ShellResult | vis.Process").WithReusableNames(2),
		Doc: "Runs a command. A string is run with `sh -c`. A list is the program and its arguments, and is the safe way to pass input " +
			"from a caller. The options may also be passed as one dict. By default, the command runs in the project root with empty " +
			"stdin. Its environment is the host's, plus `env`.\n\n" +
			"The result has the fields `exit ok stdout stderr out timed_out truncated duration_ms`, where `out` is stdout and stderr " +
			"combined. With `check = True`, the call fails if the command is not `ok`. If the program does not exist, the call fails with " +
			"the code `not_found`.\n\n" +
			"With `background = True`, the result is a handle to the running process:\n\n" +
			"- `logs()` returns the output so far.\n" +
			"- `send(text)` writes to stdin, and `close()` closes stdin.\n" +
			"- `stop()` terminates the process and returns its result.\n" +
			"- `wait(timeout)` returns the result, or None if the process is still running after `timeout` seconds.\n\n" +
			"The process group is terminated on timeout, on cancellation, and when the call or the host ends.",
	}}
}

var shellResultType = &contract.ObjectType{
	Name: "vis.ShellResult", RuntimeName: "shell_result", Doc: "The result of a command that has ended.",
	Fields: []contract.ObjectField{
		{Name: "exit", Type: "int", Doc: "The exit status."},
		{Name: "ok", Type: "bool", Doc: "Whether the exit status is 0 and the command did not time out."},
		{Name: "stdout", Type: "str", Doc: "The standard output."},
		{Name: "stderr", Type: "str", Doc: "The standard error output."},
		{Name: "out", Type: "str", Doc: "stdout and stderr combined."},
		{Name: "timed_out", Type: "bool", Doc: "Whether the command exceeded its timeout."},
		{Name: "truncated", Type: "bool", Doc: "Whether the output exceeded the size limit and was truncated."},
		{Name: "duration_ms", Type: "int", Doc: "The duration in milliseconds."},
	},
}

// A shellCallArgs holds the arguments of one vis.shell call.
type shellCallArgs struct {
	shell.Command
	failsOnError bool
}

func runShell(call *builtinCall) (_ starlark.Value, err error) {
	job, err := unpackShellJob(call)
	if err != nil {
		return nil, err
	}
	var (
		process *shell.Process
		result  *shell.Result
	)
	endSpan := call.TraceCommand(&job.Command)
	defer func() {
		if process == nil {
			endSpan(result, err)
		}
	}()
	err = call.RunBlockingCall(func(ctx context.Context) (err error) {
		if stub := call.GetSystem().Shell; stub != nil {
			if result, err = stub(ctx, job.Command); err != nil || result != nil {
				return err
			}
		}
		if !job.Interactive {
			result = new(shell.Result)
			*result, err = shell.RunCommand(ctx, job.Command)
		} else if process, err = shell.StartProcess(ctx, job.Command); err == nil {
			call.DeferCleanup(func() { endSpan(new(process.StopGroup()), nil) })
		}
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, extension.Errorf(extension.CodeNotFound, "%s: %w", call.Name, err)
	case err != nil:
		return nil, call.WrapError(err)
	case !job.Interactive:
		return job.convertResult(*result)
	case result != nil:
		return job.newProcessHandle(stubbedProcess(*result)), nil
	}
	return job.newProcessHandle(process), nil
}

func unpackShellJob(call *builtinCall) (*shellCallArgs, error) {
	if lastIndex := len(call.Args) - 1; lastIndex == 0 || lastIndex == 1 {
		if options, ok := call.Args[lastIndex].(*starlark.Dict); ok {
			if _, err := contract.NewDictType(contract.Any).ValidateValue("options", options, call.GetLimits()); err != nil {
				return nil, call.WrapError(err)
			}
			call.Args, call.Kwargs = call.Args[:lastIndex], append(options.Items(), call.Kwargs...)
		}
	}
	var (
		job     = &shellCallArgs{MaxOutput: call.GetSystem().MaxOutput}
		command starlark.Value
		env     pairsArg
	)
	err := call.UnpackArgs(&command, &job.Dir, &env, (*bytesArg)(&job.Stdin),
		(*secondsArg)(&job.Timeout), &job.failsOnError, &job.Interactive)
	if err != nil {
		return nil, err
	}
	if line, ok := command.(starlark.String); ok {
		job.Line = string(line)
	} else if err := (*listArg[string])(&job.Argv).Unpack(command); err != nil {
		return nil, fmt.Errorf("%s: for parameter command: %w", call.Name, err)
	}
	if job.Line == "" && len(job.Argv) == 0 {
		return nil, fmt.Errorf("%s: the command is empty", call.Name)
	}
	job.Dir = call.resolvePath(job.Dir)
	job.Trimmer, _ = call.Scope.(shell.TruncationTrimmer)
	for _, pair := range env {
		if pair[0] == "" || strings.Contains(pair[0], "=") {
			return nil, fmt.Errorf("%s: env: %q is not a valid environment variable name", call.Name, pair[0])
		}
		job.Env = append(job.Env, pair[0]+"="+pair[1])
	}
	return job, call.WrapError(call.PrepareCommand(&job.Command))
}

// convertResult converts result to its Starlark value. If j.failsOnError is set and the command failed, it returns
// an error that includes the end of the output.
func (j *shellCallArgs) convertResult(result shell.Result) (starlark.Value, error) {
	ok := result.Exit == 0 && !result.TimedOut
	value := shellResultType.NewRecord(starlark.MakeInt(result.Exit), starlark.Bool(ok), starlark.String(result.Stdout), starlark.String(result.Stderr),
		starlark.String(result.Out), starlark.Bool(result.TimedOut), starlark.Bool(result.Truncated), starlark.MakeInt64(result.Duration.Milliseconds()))
	if ok || !j.failsOnError {
		return value, nil
	}
	line := cmp.Or(j.Line, strings.Join(j.Argv, " "))
	failure := extension.Errorf(extension.CodeFailed, "%s: exit status %d", line, result.Exit)
	if result.TimedOut {
		failure = extension.Errorf(extension.CodeTimeout, "%s: timed out after %s", line, j.Timeout)
	}
	const maxTailLines = 20
	lines := strings.Split(strings.TrimSpace(cmp.Or(result.Stderr, result.Stdout)), "\n")
	tail := strings.Join(lines[max(0, len(lines)-maxTailLines):], "\n")
	if len(lines) > maxTailLines && j.Trimmer != nil { // a secret may span several lines
		_, tail = j.Trimmer.TrimTruncation("", "\n"+tail)
	}
	failure.Message = strings.TrimSpace(failure.Message + "\n" + strings.TrimPrefix(tail, "\n"))
	failure.Data = fmt.Appendf(nil, `{"exit":%d}`, result.Exit)
	return nil, failure
}

// A backgroundProcess is the process that a handle from vis.shell(background = True) controls.
type backgroundProcess interface {
	WaitForExit(context.Context) (shell.Result, error)
	SendInput(context.Context, string) error
	CloseInput()
	GetOutput() string
	StopGroup() shell.Result
}

// A stubbedProcess is the [backgroundProcess] of a stubbed command. It has already exited.
type stubbedProcess shell.Result

func (p stubbedProcess) WaitForExit(context.Context) (shell.Result, error) {
	return shell.Result(p), nil
}
func (stubbedProcess) SendInput(context.Context, string) error { return nil }
func (stubbedProcess) CloseInput()                             {}
func (p stubbedProcess) GetOutput() string                     { return p.Out }
func (p stubbedProcess) StopGroup() shell.Result               { return shell.Result(p) }

func (j *shellCallArgs) newProcessHandle(process backgroundProcess) starlark.Value {
	return &contract.Module{Name: "process", Members: j.listProcessMethods(process)}
}

func (j *shellCallArgs) listProcessMethods(process backgroundProcess) []contract.Member {
	waitForExit := func(call *builtinCall) (starlark.Value, error) {
		timeout := secondsArg(-1)
		if err := call.UnpackArgs(&timeout); err != nil {
			return nil, err
		}
		var result *shell.Result
		err := call.RunBlockingCall(func(ctx context.Context) error {
			if timeout >= 0 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout))
				defer cancel()
			}
			exitResult, err := process.WaitForExit(ctx)
			if err == nil {
				result = &exitResult
			} else if ctx.Err() != nil { // timeout expired; if the handler was stopped instead, the enclosing blocking call reports it
				return nil
			}
			return err
		})
		if err != nil || result == nil {
			return starlark.None, err
		}
		return j.convertResult(*result)
	}
	sendInput := func(call *builtinCall) (starlark.Value, error) {
		var text bytesArg
		if err := call.UnpackArgs(&text); err != nil {
			return nil, err
		}
		return starlark.None, call.WrapError(call.RunBlockingCall(func(ctx context.Context) error { return process.SendInput(ctx, string(text)) }))
	}
	stopProcess := func(call *builtinCall) (starlark.Value, error) {
		var result shell.Result
		if err := cmp.Or(call.UnpackArgs(), call.RunBlockingCall(func(context.Context) error { result = process.StopGroup(); return nil })); err != nil {
			return nil, err
		}
		return (&shellCallArgs{}).convertResult(result)
	}
	closeInput := func(call *builtinCall) (starlark.Value, error) {
		process.CloseInput()
		return starlark.None, call.UnpackArgs()
	}
	getOutput := func(call *builtinCall) (starlark.Value, error) {
		return starlark.String(process.GetOutput()), call.UnpackArgs()
	}
	return []contract.Member{
		{Name: "logs", Signature: dialect.DeclareSignature("() -> str"), Fn: wrapPureBuiltin(getOutput), Doc: "Returns the output so far."},
		{
			Name: "wait", Signature: dialect.DeclareSignature("(timeout: float = None) -> vis.ShellResult | None"), Fn: wrapEffectBuiltin(0, waitForExit),
			Doc: "Returns the result, or None if the process is still running after `timeout` seconds.",
		},
		{Name: "send", Signature: dialect.DeclareSignature("(text: str | bytes) -> None"), Fn: wrapEffectBuiltin(0, sendInput), Doc: "Writes to stdin."},
		{Name: "close", Signature: dialect.DeclareSignature("() -> None"), Fn: wrapEffectBuiltin(0, closeInput), Doc: "Closes stdin."},
		{Name: "stop", Signature: dialect.DeclareSignature("() -> vis.ShellResult"), Fn: wrapEffectBuiltin(0, stopProcess), Doc: "Terminates the process and returns its result."},
	}
}
