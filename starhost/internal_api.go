package starhost

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// An internalAPI provides the host methods that only this module's front ends use. They obtain it
// with [hostapi.Get].
type internalAPI struct{ host *Host }

// Internal is for the other packages of this module, and is not part of the API.
func (h *Host) Internal(hostapi.AccessToken) internalAPI { return internalAPI{h} } //nolint:revive // an exported type would be part of the public API

// GetDataDir returns the data directory.
func (a internalAPI) GetDataDir() *datadir.DataDir { return a.host.dataDir }

// DescribeStore returns the store and the namespace, or "" if both are the default.
func (a internalAPI) DescribeStore() string {
	opts := &a.host.opts
	var parts []string
	if store, ok := opts.Store.(fmt.Stringer); ok {
		parts = append(parts, a.host.Mask(store.String()))
	}
	if opts.Namespace != "" {
		parts = append(parts, fmt.Sprintf("the namespace %q", opts.Namespace))
	}
	return strings.Join(parts, ", ")
}

// BeginStoredStateTx begins a transaction on the current project's state that is stored under storedName.
func (a internalAPI) BeginStoredStateTx(ctx context.Context, storedName string) (state.Tx, error) {
	return a.host.beginScopeTx(ctx, state.Scope{Project: a.host.getStateProject(), Extension: storedName})
}

// IsTracing reports whether [Options.TracerProvider] is set.
func (a internalAPI) IsTracing() bool { return a.host.tracer != nil }

// GetLimits returns [Options.Limits]. A zero field selects its default.
func (a internalAPI) GetLimits() Limits { return a.host.opts.Limits }

// GetCaller returns the caller that applies to calls with ctx.
func (a internalAPI) GetCaller(ctx context.Context) Caller { return *a.host.getCaller(ctx) }

// DisallowStaleVersions returns a copy of caller whose calls behave as if [Options.NoStale] were set.
func (internalAPI) DisallowStaleVersions(caller Caller) Caller {
	caller.rejectsStale = true
	return caller
}

// MaskJSON is [Host.Mask] for each string and key in a JSON value.
func (a internalAPI) MaskJSON(data json.RawMessage) json.RawMessage {
	outputMasker := a.host.newMasker(a.host.currentSnapshot.Load())
	return outputMasker.maskTypedJSON(contract.Any, data)
}

// ListModules returns [Options.Modules].
func (a internalAPI) ListModules() []Module { return a.host.opts.Modules }

// IndexLoadErrors returns the load error behind each warning about a stale or failed extension, by that warning.
func (a internalAPI) IndexLoadErrors() map[string]*Error {
	request, errorsByWarning := a.host.newRequestContext(context.Background()), map[string]*Error{}
	for _, entry := range request.snapshot.entries {
		if entry.err != nil {
			errorsByWarning[request.masker.maskMessage(entry.formatWarning())] = request.masker.maskError(entry.err)
		}
	}
	return errorsByWarning
}

// IsUntrusted reports whether the current project has extensions that do not run because it is not
// trusted.
func (a internalAPI) IsUntrusted() bool { return slices.Contains(a.ListUntrustedRoots(), a.host.root) }

// ListUntrustedRoots returns the roots of the untrusted projects that have extensions, outermost
// first.
func (a internalAPI) ListUntrustedRoots() []string {
	return a.host.currentSnapshot.Load().untrustedRoots
}

// FormatTrustWarning returns the elements of [Host.Warnings] that report untrusted projects, one per
// line.
func (a internalAPI) FormatTrustWarning() string {
	var lines []string
	for _, root := range a.ListUntrustedRoots() {
		lines = append(lines, a.host.Mask(formatUntrustedWarning(root)))
	}
	return strings.Join(lines, "\n")
}

// IterateToolNames yields each tool name that a sandboxed [Request] can have, in unspecified order. It
// loads and runs nothing, so unlike [Host.Catalog] it includes hidden, inactive, denied and
// untrusted tools. Use it only for routing, never for display.
func (a internalAPI) IterateToolNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range a.host.sandboxRoutes {
			if !yield(name) {
				return
			}
		}
		for _, entry := range a.host.currentSnapshot.Load().entries {
			if entry.lazyExtension == nil || entry.isShadowed {
				continue
			}
			for _, routeKey := range entry.manifest.RouteKeys {
				if routeKey.Kind == extension.KindTool && !yield(routeKey.Name) {
					return
				}
			}
		}
	}
}

// EnforceHooks is like [Host.Emit], for an operation whose only side effects are tool calls. As with a
// tool call, a failed extension that has no guard on op causes only a warning.
func (a internalAPI) EnforceHooks(ctx context.Context, op Op) (*Outcome, error) {
	request := a.host.newRequestContext(ctx)
	outcome, err := request.runOpHooks(op)
	if err == nil {
		err = request.enforceOutcome(nil, op.Name, &outcome)
	}
	return request.finishOutcome(outcome, err)
}

// BuildContextWithoutPrompt is like [Host.BuildModelContext], but does not call the prompt callbacks.
func (a internalAPI) BuildContextWithoutPrompt(ctx context.Context) *ModelContext {
	return a.host.newRequestContext(ctx).buildModelContext(false)
}

// RunCommandLine is like [Host.Run], but takes the arguments as the unsplit text that the user typed
// after name.
func (a internalAPI) RunCommandLine(ctx context.Context, name, text string) (*Reply, error) {
	return a.host.runCommand(ctx, name, strings.Fields(text), text)
}

// GetInputSchema returns the input schema of the tool with that wire name, or nil
// if there is none. It runs no handler, so it also finds hidden and inactive tools.
func (a internalAPI) GetInputSchema(wireName string) json.RawMessage {
	ref, ok := a.host.currentSnapshot.Load().wireRoutes[wireName]
	if !ok {
		return nil
	}
	ext, err := ref.entry.getExtension()
	if err != nil {
		return nil
	}
	return ext.Tools[ref.index].GetSpec().InputSchema
}

// ListVariables returns the names in every extension's env and secrets, with duplicates.
// Those of untrusted extensions are included only with includeUntrusted. It runs no handler.
func (a internalAPI) ListVariables(includeUntrusted bool) (names []string) {
	for _, entry := range a.host.currentSnapshot.Load().entries {
		if entry.lazyExtension == nil || entry.isUntrusted && !includeUntrusted {
			continue
		}
		if ext, err := entry.getExtension(); err == nil {
			names = append(append(names, ext.Env...), ext.Secrets...)
		}
	}
	return names
}

// BeginStateRead is like [Host.BeginStateTx] for a read-only transaction. It does not persist which
// extension owns the state stored under name.
func (a internalAPI) BeginStateRead(ctx context.Context, name string) (state.Tx, error) {
	return a.host.beginNamedStateTx(ctx, name, false)
}

// ListStateNames returns the sorted names, as [Host.BeginStateTx] takes them, of the loaded extensions.
// If the store is a [state.Lister], it includes unloaded extensions that have stored state.
func (a internalAPI) ListStateNames() (names []string, _ error) {
	host, snapshot := a.host, a.host.currentSnapshot.Load()
	var (
		candidates []string
		scopes     []state.Scope
	)
	for _, entry := range slices.Backward(snapshot.entries) {
		if extension.CheckName(entry.name) != nil { // a failed entry has its file's name, which may be invalid
			continue
		}
		if candidates = append(candidates, entry.name); entry.dir.stateLayer == datadir.UserLayer {
			candidates = append(candidates, entry.name+"@"+string(datadir.UserLayer))
		}
	}
	if lister, ok := host.opts.Store.(state.Lister); ok {
		storedNames, err := lister.Extensions(host.getStateProject())
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, storedNames...)
	}
	for _, name := range candidates {
		scope, err := host.findStateScope(snapshot, name, false)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(scopes, scope) {
			names, scopes = append(names, name), append(scopes, scope)
		}
	}
	slices.Sort(names)
	return names, nil
}

// LoadTest loads the test file of src. dir is the host's copy of the directory of src. The
// extension under test is the package that contains the file, else x.star for x_test.star, else an
// extension that the file loads, else the only extension. The error is an [*Error]; if the
// extension under test fails to load, it is that load error.
func (a internalAPI) LoadTest(ctx context.Context, dir string, src builtins.Source, names builtins.TestPredeclared) (*hostapi.TestFile, error) {
	host := a.host
	entriesByFile := host.currentSnapshot.Load().indexByFile()
	findEntry := func(name string) *extensionEntry { return entriesByFile[filepath.Join(dir, filepath.FromSlash(name))] }
	packageDir, _, _ := strings.Cut(src.Entry, "/")
	testedEntry := cmp.Or(findEntry(packageDir+"/extension.star"), findEntry(strings.TrimSuffix(path.Base(src.Entry), "_test.star")+".star"))
	visDir := dir
	if testedEntry != nil {
		visDir = filepath.Dir(testedEntry.file)
	}
	src.Root = host.root
	file, err := host.loader.LoadTest(ctx, src, visDir, names)
	if err != nil {
		return nil, err
	}
	for _, loadedFile := range slices.Sorted(maps.Keys(file.Programs)) {
		testedEntry = cmp.Or(testedEntry, findEntry(loadedFile))
	}
	if entries := host.currentSnapshot.Load().entries; testedEntry == nil && len(entries) == 1 {
		testedEntry = entries[0]
	}
	testExtension := extension.Extension{Name: "test"} // the extension under test, but with the test's own sources
	if testedEntry != nil {
		if testedEntry.err != nil {
			return nil, testedEntry.err
		}
		ext, err := testedEntry.getExtension()
		if err != nil {
			return nil, err
		}
		testExtension = *ext
	}
	testExtension.Sources, testedEntry = file.Sources, cmp.Or(testedEntry, &extensionEntry{dir: extensionDir{root: host.root}})
	return &hostapi.TestFile{
		TestNames: listTestNames(file.Globals), Programs: file.Programs,
		RunTest: func(ctx context.Context, testName string, onFeedback func(string)) ([]string, error) {
			if !file.Globals.Has(testName) {
				return nil, extension.Errorf(CodeNotFound, "there is no test %s", testName)
			}
			caller := a.GetCaller(ctx)
			caller.onFeedback = onFeedback
			return host.runTest(WithCaller(ctx, caller), testedEntry, &testExtension, file.Globals[testName])
		},
	}, nil
}

// listTestNames returns the names of the test_* functions, sorted.
func listTestNames(globals starlark.StringDict) []string {
	return slices.DeleteFunc(globals.Keys(), func(name string) bool {
		_, isCallable := globals[name].(starlark.Callable)
		return !isCallable || !strings.HasPrefix(name, "test_")
	})
}

// runTest calls test as a handler of ext, which replaces the extension of entry.
func (h *Host) runTest(ctx context.Context, entry *extensionEntry, ext *extension.Extension, test starlark.Value) (warnings []string, _ error) {
	request := h.newRequestContext(ctx)
	// The tools that a test calls are at depth 0, as they are for any other caller.
	inv := &invocation{requestContext: request, callRights: callRights{h.opts.Policy, extension.AllCapabilities}, entry: entry, ext: ext, root: entry.dir.root, depth: -1}
	_, err := inv.runHandler(test, request.limits.getToolTimeout(0), nil, nil)
	return request.buildMetadata().Warnings, request.maskFailure(err)
}
