package starhost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// ModelContext holds the prompt and the context that the extensions contribute to a model request.
type ModelContext struct {
	// Prompt is the concatenation of Fragments in load order, each under a heading with its label.
	Prompt    string     `json:"prompt"`
	Fragments []Fragment `json:"-"`
	// Context is a JSON object: the results of all ctx callbacks, deep-merged in load order.
	Context json.RawMessage `json:"context"`
	ResponseMetadata
}

// A Fragment is one extension's part of the prompt.
type Fragment struct {
	Extension string
	// Label is the extension's alias, or else its name.
	Label string
	Text  string
}

// BuildModelContext calls the prompt and ctx callbacks of each active extension. A callback that fails causes
// only a warning.
func (h *Host) BuildModelContext(ctx context.Context) *ModelContext {
	return h.newRequestContext(ctx).buildModelContext(true)
}

func (r *requestContext) buildModelContext(includePrompt bool) *ModelContext {
	var (
		modelContext ModelContext
		sections     []string
		merged       starlark.Value = new(starlark.Dict)
	)
	for _, entry := range r.snapshot.runnableEntries {
		if !entry.manifest.HasModelContext || !r.isActive(nil, entry) {
			continue
		}
		if contextValue := r.callEnvCallback(nil, entry, "ctx", contract.NewDictType(contract.Any), func(ext *extension.Extension) *extension.Handler { return ext.Context }); contextValue != nil {
			merged = mergeMappings(merged, contextValue)
		}
		if !includePrompt {
			continue
		}
		prompt := r.callEnvCallback(nil, entry, "prompt", contract.String, func(ext *extension.Extension) *extension.Handler { return ext.Prompt })
		if prompt != nil && strings.TrimSpace(contract.FormatValue(prompt)) != "" {
			fragment := Fragment{entry.name, cmp.Or(entry.selectForHooks().loaded.Load().Alias, entry.name), r.masker.maskMessage(strings.TrimSpace(contract.FormatValue(prompt)))}
			modelContext.Fragments, sections = append(modelContext.Fragments, fragment), append(sections, fmt.Sprintf("## %s\n%s", fragment.Label, fragment.Text))
		}
	}
	modelContext.Prompt, modelContext.Context, modelContext.ResponseMetadata = strings.Join(sections, "\n\n"), contract.AppendValidatedJSON(nil, r.masker.maskValue(contract.Any, merged)), r.buildMetadata()
	return &modelContext
}

// callEnvCallback calls the prompt, ctx or activation callback of entry that selectHandler
// returns, and validates its result against resultType. It returns nil if the callback is not
// declared, returns None or fails; a failure also adds a warning. A nil resultType accepts any
// value, including None.
func (r *requestContext) callEnvCallback(parent *invocation, entry *extensionEntry, callbackName string, resultType *contract.Type, selectHandler func(*extension.Extension) *extension.Handler) starlark.Value {
	result, err := func() (starlark.Value, error) {
		inv, err := r.newInvocation(parent, entry, entry.selectForHooks())
		if err != nil || selectHandler(inv.ext) == nil {
			return nil, err
		}
		handler := selectHandler(inv.ext)
		result, err := inv.runHandler(handler.Fn, r.limits.getHookTimeout(0), starlark.Tuple{inv.GetEnv().ToStarlark()}, nil)
		if err != nil || resultType == nil {
			return result, err
		}
		if result == starlark.None {
			return nil, nil
		}
		if result, err = resultType.ValidateValue("result", result, r.host.limits); err != nil {
			return nil, extension.AsError(err).SetDefaultPosition(handler.File, handler.Line)
		}
		return result, nil
	}()
	if err != nil {
		r.addWarningf("the %s of %s failed: %v", callbackName, entry.name, extension.AsError(err))
		return nil
	}
	return result
}

// isActive calls the activation callback of entry, and caches the result for the rest of the
// request. An extension whose callback is missing or fails is active.
func (r *requestContext) isActive(parent *invocation, entry *extensionEntry) bool {
	if isActive, isCached := r.activationResults[entry]; isCached {
		return isActive
	}
	result := r.callEnvCallback(parent, entry, "activation", nil, func(ext *extension.Extension) *extension.Handler { return ext.Activation })
	if r.activationResults == nil {
		r.activationResults = map[*extensionEntry]bool{}
	}
	r.activationResults[entry] = result == nil || bool(result.Truth())
	return r.activationResults[entry]
}

// mergeMappings returns the recursive merge of base and override if both are dicts or records, and
// otherwise override. It modifies neither argument.
func mergeMappings(base, override starlark.Value) starlark.Value {
	baseMapping, isBaseMapping := base.(starlark.IterableMapping)
	overrideMapping, isOverrideMapping := override.(starlark.IterableMapping)
	if !isBaseMapping || !isOverrideMapping {
		return override
	}
	merged := new(starlark.Dict)
	for _, item := range append(baseMapping.Items(), overrideMapping.Items()...) {
		existing, _, _ := merged.Get(item[0]) // cannot fail: the keys are strings, and merged is not frozen
		_ = merged.SetKey(item[0], mergeMappings(existing, item[1]))
	}
	return merged
}
