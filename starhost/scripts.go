package starhost

import (
	"bytes"
	"context"
	"slices"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/extension"
)

// Load loads source as an extension, or as the new version of the one that was loaded under the same name. name
// identifies the script to [Host.Unload], and is its file name in errors. The script can load only what
// [Options.Resolve] provides.
//
// If the script does not load, the error is an [*Error] with its position. The last good version then keeps
// running, marked stale. If there is none, the extension is failed until a later Load or Unload, exactly like a
// file that does not load. If ctx is done first, nothing changes.
func (h *Host) Load(ctx context.Context, name string, source []byte) error {
	src := h.newMemorySource(ctx, name, source)
	ext, loadErr := h.compileScript(ctx, src)
	if loadErr != nil && (name == "" || ctx.Err() != nil || h.lifetimeCtx.Err() != nil) {
		return h.maskOptionalError(loadErr)
	}
	h.published.mu.Lock()
	defer h.published.mu.Unlock()
	if loadErr == nil {
		loadErr = h.checkNameConflicts(ctx, name, ext)
	}
	h.published.lastRevision++
	entry := &extensionEntry{name: name, stem: name, file: name, dir: extensionDir{root: h.root}, revision: h.published.lastRevision, err: loadErr, isFromMemory: true}
	i := h.published.findScript(name)
	if loadErr == nil {
		entry.lazyExtension, entry.name = wrapLoadedExtension(ext), ext.Name
		entry.source = &src
	} else if entry.summary = summarizeSources([][]byte{source}, true); i >= 0 && !h.opts.NoStale {
		entry.lazyExtension, entry.name = h.published.scripts[i].lazyExtension, h.published.scripts[i].name
	}
	if i < 0 {
		h.published.scripts = append(h.published.scripts, entry)
	} else {
		h.published.scripts[i] = entry
	}
	h.publishSnapshot()
	return h.maskOptionalError(loadErr)
}

// Validate returns the error that [Host.Load] would return, and changes nothing. Like every load, it runs only the
// script's top level, which can have no side effects.
func (h *Host) Validate(ctx context.Context, name string, source []byte) error {
	ext, err := h.compileScript(ctx, h.newMemorySource(ctx, name, source))
	if err == nil {
		err = h.checkNameConflicts(ctx, name, ext)
	}
	return h.maskOptionalError(err)
}

// Unload removes the script that [Host.Load] loaded under name, and keeps its state. Running calls finish. It
// returns an error with [CodeNotFound] if there is no such script.
func (h *Host) Unload(name string) error {
	h.published.mu.Lock()
	defer h.published.mu.Unlock()
	i := h.published.findScript(name)
	if i < 0 {
		return extension.Errorf(CodeNotFound, "no script is loaded under the name %q", name)
	}
	h.published.scripts = slices.Delete(h.published.scripts, i, i+1)
	h.publishSnapshot()
	return nil
}

func (p *publishedEntries) findScript(name string) int {
	return slices.IndexFunc(p.scripts, func(entry *extensionEntry) bool { return entry.file == name })
}

func (h *Host) newMemorySource(ctx context.Context, name string, source []byte) builtins.Source {
	source = bytes.Clone(source)
	return builtins.Source{Entry: name, Root: h.root, StepLimit: h.getCallLimits(ctx).Steps, ReadFile: func(string) ([]byte, error) { return source, nil }}
}

func (h *Host) compileScript(ctx context.Context, src builtins.Source) (*extension.Extension, *Error) {
	if src.Entry == "" {
		return nil, extension.Errorf(CodeInvalidArguments, "the name of the script is empty")
	}
	if h.lifetimeCtx.Err() != nil {
		return nil, extension.AsError(newClosedError())
	}
	if err := h.getCallLimits(ctx).checkNonNegative(); err != nil {
		return nil, extension.Errorf(CodeInvalidArguments, "%w", err)
	}
	loaded, err := h.loader.LoadExtension(ctx, src)
	if err == nil {
		err = h.checkReservedNames(loaded.Extension)
	}
	if err != nil {
		return nil, extension.AsError(err)
	}
	return loaded.Extension, nil
}

// checkNameConflicts returns an error if ext, the script with the given name, would take over the state or a handler
// of another extension, or would get a second state quota.
func (h *Host) checkNameConflicts(ctx context.Context, name string, ext *extension.Extension) *Error {
	snapshot := h.currentSnapshot.Load()
	isPreviousVersion := func(entry *extensionEntry) bool { return entry.isFromMemory && entry.file == name }
	for _, entry := range snapshot.entries {
		switch {
		case entry.lazyExtension == nil:
		case !isPreviousVersion(entry) && entry.name == ext.Name:
			return extension.Errorf(CodeFailed, "the extension name %s conflicts with that of %s", ext.Name, entry.file).SetDefaultPosition(name, 1)
		case isPreviousVersion(entry) && entry.name != ext.Name && h.getCallLimits(ctx).StateBytes > 0:
			return extension.Errorf(CodeLimit, "the extension is named %s, expected %s: a new name would have a new limit on the size of its state", ext.Name, entry.name).
				SetDefaultPosition(name, 1)
		}
	}
	for _, tool := range ext.Tools {
		existing, exists := snapshot.routes[extension.RouteKey{Kind: tool.Kind, Name: tool.Name}]
		if exists && !isPreviousVersion(existing.entry) {
			return extension.Errorf(CodeFailed, "the %s %s conflicts with that of %s", tool.Kind, tool.Name, existing.entry.name).SetDefaultPosition(tool.File, tool.Line)
		}
	}
	return nil
}

// maskOptionalError masks err, and returns an untyped nil if it is nil.
func (h *Host) maskOptionalError(err *Error) error {
	if err == nil {
		return nil
	}
	outputMasker := h.newMasker(h.currentSnapshot.Load())
	return outputMasker.maskError(err)
}
