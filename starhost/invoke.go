package starhost

import (
	"context"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// Invoke calls tool with the fields of the struct input as its arguments, and returns its result as an Out. It takes
// the same steps as [Host.Call]. input may also be a pointer to a struct, a map, or nil.
//
// Values are converted directly, with the field names and options of encoding/json. A []byte, a [time.Time], a
// [time.Duration] and an [*Object] keep their types in both directions, and a nil slice or map is empty. A result
// that does not fit Out is an error with [CodeInvalidResult].
func (h *Host) Invoke[Out any](ctx context.Context, tool string, input any) (Out, error) {
	if h.middlewareChain != nil {
		result, err := h.Do(ctx, h.newTypedRequest(tool, input))
		return decodeResult[Out](h, tool, result, err)
	}
	var result Result
	err := h.callTool(ctx, &callInput{Tool: tool, isTyped: true, input: input}, &result)
	return decodeResult[Out](h, tool, &result, err)
}

// newTypedRequest returns a request with the arguments in input. Middleware inspects Request.Args, so if there is
// any, the arguments go there.
func (h *Host) newTypedRequest(tool string, input any) Request {
	req := Request{Tool: tool, isTyped: true, input: input}
	if h.middlewareChain == nil {
		return req
	}
	args, ok := contract.SplitGoStruct(input)
	if inputMap, isMap := input.(map[string]any); isMap {
		args = maps.Clone(inputMap)
	} else if !ok {
		converted, err := contract.ConvertFromGo(input, h.limits)
		if err != nil {
			return req // binding reports the error
		}
		args, _ = contract.ConvertToGo(converted).(map[string]any)
	}
	req.Args, req.isSplit = args, args != nil || input == nil
	return req
}

func decodeResult[Out any](h *Host, tool string, result *Result, err error) (Out, error) {
	var output, zero Out
	if err != nil {
		return zero, err
	}
	if result.tool != nil && !result.tool.Contract.TakesDict {
		err = contract.DecodeNative(result.getValue(), &output, nil)
	} else { // the result of a Go tool or of a middleware has the JSON forms of native values
		err = result.Decode(&output)
	}
	if err != nil {
		return zero, h.maskOptionalError(extension.Errorf(CodeInvalidResult, "the result of %s does not fit %s: %w", tool, reflect.TypeFor[Out](), err))
	}
	return output, nil
}

// An ExtensionResult is one extension's answer to [Host.CallAll].
type ExtensionResult[Out any] struct {
	// Extension is the extension's name. It is set even if the call failed.
	Extension string
	Value     Out
	Usage     Usage
	ResponseMetadata
}

// CallAll calls the extension point on every active extension that implements it, in load order, and yields each
// result or error. A script declares vis.Extension(implements = {"name": function}), and a Go extension sets
// [Extension.Implements]. Each call takes the same steps as [Host.Invoke], including the hooks on point, and all of
// them use the same version of the extensions. An implementation gets only the fields of input that it declares.
//
// An extension that has failed to load, or is untrusted, yields an error, so that a missing plugin is never skipped silently.
func (h *Host) CallAll[Out any](ctx context.Context, point string, input any) iter.Seq2[ExtensionResult[Out], error] {
	return func(yield func(ExtensionResult[Out], error) bool) {
		if err := h.checkExtensionPoint(point); err != nil {
			yield(ExtensionResult[Out]{}, err)
			return
		}
		snapshot := h.newRequestContext(ctx).snapshot
		for _, entry := range snapshot.entries {
			result, err := h.callImplementation(ctx, snapshot, entry, point, input)
			if result == nil || errors.Is(err, errInactive) {
				continue
			}
			value, err := decodeResult[Out](h, point, result, err)
			if !yield(ExtensionResult[Out]{entry.name, value, result.Usage, result.ResponseMetadata}, err) {
				return
			}
		}
	}
}

// An implementation is the target of one call of an extension point.
type implementation struct {
	handlerRef
	snapshot *snapshot
}

// callImplementation returns a nil result if entry is known not to implement point.
func (h *Host) callImplementation(ctx context.Context, snapshot *snapshot, entry *extensionEntry, point string, input any) (*Result, error) {
	if entry.lazyExtension == nil {
		return new(Result), h.maskOptionalError(entry.err)
	}
	index := slices.Index(entry.manifest.RouteKeys, extension.RouteKey{Kind: extension.KindExtensionPoint, Name: point})
	switch {
	case index < 0 || entry.isShadowed:
		return nil, nil
	case entry.isUntrusted:
		return new(Result), h.maskOptionalError(extension.Errorf(CodeDenied, "%s", formatUntrustedWarning(entry.dir.root)))
	}
	req := h.newTypedRequest(point, input)
	req.implementation = &implementation{handlerRef{entry, index}, snapshot}
	return h.Do(ctx, req)
}

// checkExtensionPoint returns an error if [Options.ExtensionPoints] is set and does not list point.
func (h *Host) checkExtensionPoint(point string) *Error {
	if points := h.opts.ExtensionPoints; points != nil && !slices.Contains(points, point) {
		return extension.Errorf(CodeUnknownTool, "unknown extension point %q%s, expected one of %q", point, dialect.FormatSuggestion(point, points), points)
	}
	return nil
}
