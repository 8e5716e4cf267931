package builtins

import (
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
)

func newHookMembers() []contract.Member {
	return []contract.Member{
		{
			Name: "OpHook", Signature: dialect.DeclareSignature(`(ops: list[str], fn: Callable, phase: Literal["before", "after", ""] = "before", timeout: float = 10) -> vis.OpHook`), Fn: wrapPureBuiltin(newHookConstructor(false)),
			Doc: "Declares an advisory hook, to list in `op_hooks`. If the hook fails, the error is reported and the operation continues.\n\n" +
				"`ops` lists the names of tools and operations; `*` matches any text. `fn` receives a frozen `call` with the fields `op args " +
				"agent raw`, and in the phase `after` also `result` and `error`. A before hook returns None, `vis.block(...)` or " +
				"`vis.confirm(...)`. An after hook also runs when the operation failed, and reports to the model through `vis.feedback` or " +
				"`ctx`.",
		},
		{
			Name: "Guard", Signature: dialect.DeclareSignature("(ops: list[str], fn: Callable, timeout: float = 10) -> vis.Guard"), Fn: wrapPureBuiltin(newHookConstructor(true)),
			Doc: "Declares a before hook that enforces a mandatory rule. Guards run before other hooks. If a guard fails, times out or returns " +
				"an invalid verdict, the operation is blocked.\n\n" +
				"So that a broken guard can be fixed, its failure is only a warning on `start`, `prompt` and `stop`, and on a `read` or " +
				"`patch` whose files are all inside the extensions directories.",
		},
		{
			Name: "block", Signature: dialect.DeclareSignature(`(reason: str, hint: str = "") -> vis.Verdict`), Fn: wrapPureBuiltin(newVerdictConstructor(hooks.Block)),
			Doc: "Returns the verdict that blocks an operation. A before hook must return this value: calling `vis.block` as a statement is a load error.",
		},
		{
			Name: "confirm", Signature: dialect.DeclareSignature(`(reason: str, hint: str = "") -> vis.Verdict`), Fn: wrapPureBuiltin(newVerdictConstructor(hooks.Confirm)),
			Doc: "Returns the verdict that asks the user to confirm an operation. A block from another hook takes precedence. If there is no " +
				"user to ask, the operation is blocked.",
		},
	}
}

type hookDecl struct {
	extension.Hook
	pos syntax.Position
}

func newHookConstructor(isGuard bool) func(*builtinCall) (starlark.Value, error) {
	return func(call *builtinCall) (starlark.Value, error) {
		declaration := &hookDecl{pos: call.getCallerPosition()}
		var (
			phase   string
			timeout secondsArg
		)
		targets := []any{(*listArg[string])(&declaration.Ops), &declaration.Fn}
		if !isGuard {
			targets = append(targets, &phase)
		}
		if err := call.UnpackArgs(append(targets, &timeout)...); err != nil {
			return nil, err
		}
		declaration.Guard, declaration.After, declaration.Timeout = isGuard, phase == "after", time.Duration(timeout)
		return newDeclValue(call, declaration), nil
	}
}

func newVerdictConstructor(decision hooks.Decision) func(*builtinCall) (starlark.Value, error) {
	return func(call *builtinCall) (starlark.Value, error) {
		var reason, hint string
		err := call.UnpackArgs(&reason, &hint)
		return extension.NewVerdict(decision, reason, hint), err
	}
}
