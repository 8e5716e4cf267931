package lsp

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// toolLoadTimeout bounds the time that a completion waits for the top level of one extension.
const toolLoadTimeout = time.Second

// disableSideEffects returns options for a host that writes no file, uses no store and calls no observer.
func disableSideEffects(options starhost.Options) starhost.Options {
	options.NoBundles, options.NoStale, options.Watch, options.Trust = true, true, false, false
	options.Policy = starhost.PolicyOpen // the strict policy writes a key
	options.Store, options.Logger = state.NewMemory(), slog.New(slog.DiscardHandler)
	options.OnReload, options.TracerProvider, options.SandboxModules = nil, nil, nil
	return options
}

// listToolNames returns the sorted names of the tools that a script in doc can call or hook. It executes the top level
// of the saved extensions, which has no side effects, and adds the tools that the analysis finds in open documents.
func (w *workspace) listToolNames(ctx context.Context, doc *document) (names []string) {
	options := w.options
	options.Limits.Load, options.Limits.Grace = toolLoadTimeout, toolLoadTimeout
	if _, err := os.Stat(doc.root.dir); err == nil {
		options.WorkDir = doc.root.dir
	}
	if host, err := starhost.NewContext(ctx, options); err == nil { // the options are valid, so only a cancellation fails
		defer host.Close()
		names = slices.Collect(hostapi.Get(host).IterateToolNames())
	}
	for _, other := range w.documents {
		if other.root != doc.root {
			continue
		}
		if w.updateAnalysis(ctx, other); other.result != nil {
			for _, result := range other.result.ListResults() {
				names = append(names, result.ListToolNames()...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
