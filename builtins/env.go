package builtins

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// newEnvMembers returns vis.root, vis.dir, vis.context and vis.env. The values of root and dir differ between
// extensions, so [visValue.Attr] supplies them.
func newEnvMembers() []contract.Member {
	stringType := dialect.StaticType{{Name: string(dialect.StringKind)}}
	return []contract.Member{
		{Name: "root", Type: stringType, Doc: "The absolute path of the root directory of this extension's project. In a hook on an operation in a linked git worktree, it " +
			"is the corresponding directory in that worktree."},
		{Name: "dir", Type: stringType, Doc: "The absolute path of the directory that contains this extension's entry file."},
		{
			Name: "context", Signature: dialect.DeclareSignature("() -> vis.Env"), Doc: "Returns the current `env`, which has the fields `cwd root session_id channel`.",
			Fn: wrapEffectBuiltin(0, func(call *builtinCall) (starlark.Value, error) { return call.GetEnv().ToStarlark(), call.UnpackArgs() }),
		},
		newModuleMember(&contract.Module{
			Name: "vis.env", Doc: "The host's environment variables.",
			Members: []contract.Member{{
				Name: "get", Signature: dialect.DeclareSignature("(name: str, default = None)"), Fn: wrapEffectBuiltin(0, getEnv),
				Doc: "Returns the value of an environment variable, or `default` if it is not set. The extension must list the name in `env` or " +
					"`secrets`. The value of a secret is masked in every result, error, log and Activity.",
			}},
		}),
	}
}

func getEnv(call *builtinCall) (starlark.Value, error) {
	var (
		name     string
		fallback starlark.Value = starlark.None
	)
	if err := call.UnpackArgs(&name, &fallback); err != nil {
		return nil, err
	}
	if declaredNames := slices.Concat(call.GetExtension().Env, call.GetExtension().Secrets); !slices.Contains(declaredNames, name) {
		return nil, extension.Errorf(extension.CodeDenied, "%s: the extension doesn't list %s%s", call.Name, name, dialect.FormatSuggestion(name, declaredNames)).
			WithHint("Add it to env = [...] in vis.Extension, or to secrets = [...] if its value must not be shown.")
	}
	if err := call.AuthorizeVariable(name); err != nil {
		return nil, call.WrapError(err)
	}
	if value, ok := call.GetSystem().LookupEnv(name); ok {
		return starlark.String(value), nil
	}
	return fallback, nil
}
