package testkit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
)

func (t *Test) newTestingModule() *contract.Module {
	newMember := func(name, signature string, fn func(*testCall, extension.Scope) (starlark.Value, error), doc string) contract.Member {
		return t.newMember(name, signature, func(call *testCall) (starlark.Value, error) {
			scope, err := extension.GetScope(call.Thread, call.Name)
			if err != nil {
				return nil, extension.AsError(err).WithHint("Call it inside a test_ function; each has a host of its own.")
			}
			return fn(call, scope)
		}, doc)
	}
	const stubParams = `sent: str | list[str] | set[str] = [], times: int = 1, error: str = "") -> None`
	const stubDoc = " `match` is a string that must occur in it, in which `*` matches any text. Matching stubs respond in the order in which they " +
		"were added. Each must be used `times` times, or at least once if `times` is 0. `sent` lists more patterns, which must occur " +
		"in the request. `error` makes the request fail with that message."
	return &contract.Module{
		Name: "vis.testing",
		Doc: "Stubs and recorded events for the `test_*` functions of a `*_test.star` file. Each function has its own directory, state and " +
			"host, and calls registered tools with `vis.call`. The test fails if a stub or an answer is never used.",
		Members: []contract.Member{
			newMember("stub_shell", `(match: str, stdout: str = "", stderr: str = "", exit: int = 0, timed_out: bool = False, `+stubParams, stubShell,
				"Adds a stub that responds to a command, selected by its command line."+stubDoc+" A command that matches no stub is executed normally."),
			newMember("stub_http", `(match: str, json = ..., body: str = "", status: int = 200, headers: dict[str, str] = {}, `+stubParams, stubHTTP,
				"Adds a stub that responds to an HTTP request, selected by its request line: the method and the URL."+stubDoc+
					" A request that matches no stub fails the test, unless its host is a loopback address."),
			newMember("sent", "() -> list[vis.testing.SentCommand | vis.testing.SentRequest]", listSentRequests,
				"Returns every command and HTTP request so far. Each has the fields `kind` (`shell` or `http`) and `line`. A command also has "+
					"`argv cwd env stdin`, and an HTTP request also has `method url params headers body`."),
			newMember("answer", `(values: dict = {}, reason: Literal["submitted", "declined", "cancelled", ""] = "submitted") -> None`, addAnswer,
				"Queues the answer to the next form: a dict that maps field names to values, or the reason `declined` or `cancelled`. A "+
					"`vis.confirm` is a form with the field `confirm`. If no answer is queued, the form is `undeliverable`."),
			newMember("setenv", "(name: str, value: str) -> None", setEnv, "Sets a variable in the host's environment, which does not inherit the user's variables. The value `\"\"` unsets it."),
			newMember("emit", `(op: str, args: dict = {}, after: bool = False, result = None, error: str = "", **kwargs) -> vis.testing.Outcome`, emitOperation,
				"Runs the hooks on an operation. The result has the fields `decision` (`pass`, `confirm` or `block`), `blocked`, `reason`, "+
					"`verdicts`, `feedback` and `warnings`. For a file operation, `path = FILE` is the only argument needed."),
			newMember("context", "() -> vis.testing.ModelContext", getModelContext, "Returns the `prompt`, `context` and `warnings` that the model would receive now."),
			newMember("run", "(name: str, /, *args: str) -> vis.Reply", runCommand, "Runs the slash command `name` with the words in `args`. The reply has the fields `ok title body data`."),
			newMember("activity", "() -> list[vis.testing.ActivityEvent]", listActivity,
				"Returns the Activity events so far. Each has the fields `tool phase headline summary content code`. The phase is `start`, "+
					"`progress`, `success` or `failure`."),
			newMember("feedback", "() -> list[str]", listFeedback, "Returns the strings passed to `vis.feedback` so far."),
			newMember("notices", "() -> list[vis.testing.Notice]", listNotices, "Returns the messages passed to `vis.notify` so far. Each has the fields `level` and `text`."),
			newMember("skip", `(reason: str = "")`, skipTest, "Ends the test as skipped."),
			newMember("assert_catalog", "(catalog: vis.Catalog, names: list[str] | set[str], mutations: list[str] | set[str] = []) -> None", assertCatalog,
				"Fails unless a `vis.Catalog` has exactly the tools in `names`, exactly the tools in `mutations` are tagged `mutation`, and "+
					"every tool has help."),
		},
	}
}

// newObject returns a record of objectType from goValues, one for each field in order.
func (call *testCall) newObject(objectType *contract.ObjectType, goValues ...any) (starlark.Value, error) {
	values := make([]starlark.Value, len(goValues))
	for i, goValue := range goValues {
		var err error
		if values[i], err = contract.ConvertFromGo(goValue, call.GetLimits()); err != nil {
			return nil, call.WrapError(err)
		}
	}
	return objectType.NewRecord(values...), nil
}

// newObjectList returns a list with the result of convertItem for each item. It also rejects any arguments of call.
func newObjectList[T any](call *testCall, items []T, convertItem func(T) (starlark.Value, error)) (starlark.Value, error) {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		var err error
		if values[i], err = convertItem(item); err != nil {
			return nil, err
		}
	}
	return starlark.NewList(values), call.UnpackArgs()
}

// unpackStub unpacks the parameters that all stubs share into stub. replyTargets are the targets of the
// parameters that follow match.
func (call *testCall) unpackStub(stub *Stub, replyTargets ...any) error {
	var sent starlark.Value
	stub.ExpectedUseCount = 1
	targets := append(append([]any{&stub.Pattern}, replyTargets...), &sent, &stub.ExpectedUseCount, &stub.Err)
	if err := call.UnpackArgs(targets...); err != nil {
		return err
	}
	if stub.ExpectedUseCount < 0 {
		return fmt.Errorf("%s: times: got %d, expected 0 or more", call.Name, stub.ExpectedUseCount)
	}
	if text, ok := sent.(starlark.String); ok {
		sent = starlark.Tuple{text}
	}
	return call.DecodeArg("sent", contract.NewListType(contract.String), sent, &stub.ExpectedPatterns)
}

func stubShell(call *testCall, _ extension.Scope) (starlark.Value, error) {
	stub := Stub{Kind: KindShell}
	if err := call.unpackStub(&stub, &stub.Result.Stdout, &stub.Result.Stderr, &stub.Result.Exit, &stub.Result.TimedOut); err != nil {
		return nil, err
	}
	call.Stubs.AddStub(stub)
	return starlark.None, nil
}

func stubHTTP(call *testCall, _ extension.Scope) (starlark.Value, error) {
	var (
		stub             = Stub{Kind: KindHTTP, Status: http.StatusOK, Header: http.Header{}}
		payload, headers starlark.Value
		headerValues     map[string]string
	)
	if err := call.unpackStub(&stub, &payload, &stub.Body, &stub.Status, &headers); err != nil {
		return nil, err
	}
	if payload != nil {
		body, err := contract.AppendJSON(nil, payload, call.GetLimits())
		if err != nil {
			return nil, fmt.Errorf("%s: json: %w", call.Name, err)
		}
		stub.Body = string(body)
		stub.Header.Set("Content-Type", "application/json")
	}
	if err := call.DecodeArg("headers", contract.NewDictType(contract.String), headers, &headerValues); err != nil {
		return nil, err
	}
	for name, value := range headerValues {
		stub.Header.Set(name, value)
	}
	call.Stubs.AddStub(stub)
	return starlark.None, nil
}

func listSentRequests(call *testCall, _ extension.Scope) (starlark.Value, error) {
	return newObjectList(call, call.Stubs.ListRequests(), func(request Request) (starlark.Value, error) {
		if request.kind == KindHTTP {
			return call.newObject(sentRequestType, request.kind, request.line, request.httpRequest.Method, request.httpRequest.URL.String(),
				joinValues(request.httpRequest.URL.Query(), strings.Clone), joinValues(request.httpRequest.Header, strings.ToLower), request.body)
		}
		env := map[string]string{}
		for _, entry := range request.command.Env {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		return call.newObject(sentCommandType, request.kind, request.line, ensureNonNil(request.command.Argv), request.command.Dir, env, request.body)
	})
}

func joinValues(values map[string][]string, normalizeKey func(string) string) map[string]string {
	joined := make(map[string]string, len(values))
	for name, items := range values {
		joined[normalizeKey(name)] = strings.Join(items, ", ")
	}
	return joined
}

// ensureNonNil returns a non-nil copy of items, so that an empty slice converts to a list rather than None.
func ensureNonNil[T any](items []T) []T { return append([]T{}, items...) }

func addAnswer(call *testCall, _ extension.Scope) (starlark.Value, error) {
	var (
		answer = starhost.Answer{Reason: extension.AnswerSubmitted}
		values starlark.Value
	)
	if err := call.UnpackArgs(&values, &answer.Reason); err != nil {
		return nil, err
	}
	if err := call.DecodeArg("values", contract.NewDictType(contract.Any), values, &answer.Values); err != nil {
		return nil, err
	}
	call.Stubs.AddAnswer(answer)
	return starlark.None, nil
}

func setEnv(call *testCall, _ extension.Scope) (starlark.Value, error) {
	var name, value string
	if err := call.UnpackArgs(&name, &value); err != nil {
		return nil, err
	}
	call.Setenv(name, value)
	return starlark.None, nil
}

func emitOperation(call *testCall, scope extension.Scope) (starlark.Value, error) {
	var (
		op           starhost.Op
		args, result starlark.Value
		extraKwargs  = new(starlark.Dict)
		kwargs       []starlark.Tuple
	)
	if err := call.UnpackArgs(&op.Name, &args, &op.After, &result, &op.Error, &kwargs); err != nil {
		return nil, err
	}
	for _, kwarg := range kwargs {
		_ = extraKwargs.SetKey(kwarg[0], kwarg[1]) // cannot fail: the dict is mutable and the key is a string
	}
	op.Args = map[string]any{}
	anyDict, extraArgs := contract.NewDictType(contract.Any), map[string]any{}
	if err := cmp.Or(
		call.DecodeArg("args", anyDict, args, &op.Args),
		call.DecodeArg("args", anyDict, extraKwargs, &extraArgs),
		call.DecodeArg("result", contract.Any, result, &op.Result),
	); err != nil {
		return nil, err
	}
	maps.Copy(op.Args, extraArgs)
	var outcome *starhost.Outcome
	if err := scope.RunBlockingCall(func(ctx context.Context) (err error) { outcome, err = call.Host.Consult(ctx, op); return err }); err != nil {
		return nil, err
	}
	for _, verdict := range outcome.Verdicts {
		if verdict.Err != nil && verdict.Decision == hooks.Block { // a test that expects a block would pass
			call.warnings = append(call.warnings, fmt.Sprintf("%s was blocked only because a guard failed: %v", op.Name, verdict.Err))
		}
	}
	return call.newObject(outcomeType, outcome.Decision, outcome.Decision == hooks.Block, outcome.Reason,
		ensureNonNil(outcome.Verdicts), ensureNonNil(outcome.Feedback), ensureNonNil(outcome.Warnings))
}

func getModelContext(call *testCall, scope extension.Scope) (starlark.Value, error) {
	var modelContext *starhost.ModelContext
	if err := cmp.Or(call.UnpackArgs(), scope.RunBlockingCall(func(ctx context.Context) error { modelContext = call.Host.BuildModelContext(ctx); return nil })); err != nil {
		return nil, err
	}
	return call.newObject(modelContextType, modelContext.Prompt, modelContext.Context, ensureNonNil(modelContext.Warnings))
}

func runCommand(call *testCall, scope extension.Scope) (starlark.Value, error) {
	var (
		name  string
		args  starlark.Tuple
		words []string
	)
	if err := call.UnpackArgs(&name, &args); err != nil {
		return nil, err
	}
	if err := call.DecodeArg("args", contract.NewListType(contract.String), args, &words); err != nil {
		return nil, err
	}
	var reply *starhost.Reply
	if err := scope.RunBlockingCall(func(ctx context.Context) (err error) {
		reply, err = call.Host.Run(ctx, name, words...)
		return err
	}); err != nil {
		return nil, err
	}
	return call.newObject(extension.ReplyType, reply.OK, reply.Title, reply.Body, reply.Data)
}

func listActivity(call *testCall, _ extension.Scope) (starlark.Value, error) {
	return newObjectList(call, call.activity, func(event starhost.Activity) (starlark.Value, error) {
		return call.newObject(activityEventType, event.Tool, event.Phase, event.Headline, event.Summary, ensureNonNil(event.Content), event.Code)
	})
}

func listFeedback(call *testCall, _ extension.Scope) (starlark.Value, error) {
	return contract.NewStringList(call.feedback), call.UnpackArgs()
}

func listNotices(call *testCall, _ extension.Scope) (starlark.Value, error) {
	return newObjectList(call, call.notices, func(notice starhost.Notice) (starlark.Value, error) {
		return call.newObject(noticeType, notice.Level, notice.Text)
	})
}

func skipTest(call *testCall, _ extension.Scope) (starlark.Value, error) {
	skipped := new(SkipError)
	if err := call.UnpackArgs(&skipped.Reason); err != nil {
		return nil, err
	}
	call.skipped = skipped
	return nil, extension.Errorf(codeSkipped, "%s", skipped.Reason)
}
