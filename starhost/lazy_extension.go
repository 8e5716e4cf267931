package starhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost/internal/compilecache"
	"github.com/starhost-dev/starhost/starhost/internal/source"
)

// A lazyExtension is one valid version of an extension, whose code runs on first use.
//
// Loading depends only on the source. If the files are identical to those of an earlier load, the
// cached manifest is sufficient for routing, so a hook process loads only the extensions that it
// uses.
type lazyExtension struct {
	source        *builtins.Source // nil for a Go extension
	usesResolve   bool
	manifest      extension.Manifest
	loaded        atomic.Pointer[extension.Extension]
	mu            sync.Mutex
	loadExtension func() (*extension.Extension, error)
	// hooksOnly, if set, is the same extension without its tools, whose contracts take half of the
	// load time. It reduces the total time of a hook process by 23% with 50 extensions that each
	// guard the event.
	hooksOnly *lazyExtension
	// newForRoot returns the same version for another project root. It is nil for a Go extension.
	newForRoot func(root string) *lazyExtension
	relocated  sync.Map // the results of newForRoot, by root
}

// relocateToRoot returns l as loaded with the project root root. A separate load is necessary
// because vis.root is bound at load time.
func (l *lazyExtension) relocateToRoot(root string) *lazyExtension {
	if l.newForRoot == nil {
		return l
	}
	relocated, ok := l.relocated.Load(root)
	if !ok {
		relocated, _ = l.relocated.LoadOrStore(root, l.newForRoot(root))
	}
	return relocated.(*lazyExtension)
}

// selectForHooks returns l.hooksOnly if it exists and l is not loaded yet, and otherwise l. Both
// provide the hooks and the ctx, prompt and activation callbacks.
func (l *lazyExtension) selectForHooks() *lazyExtension {
	if l.hooksOnly == nil || l.loaded.Load() != nil {
		return l
	}
	return l.hooksOnly
}

// getExtension returns the extension, and loads it on first use. A failed load is retried on the
// next call.
func (l *lazyExtension) getExtension() (*extension.Extension, error) {
	if ext := l.loaded.Load(); ext != nil {
		return ext, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.loaded.Load() == nil {
		ext, err := l.loadExtension()
		if err != nil {
			return nil, err
		}
		l.loaded.Store(ext)
		l.loadExtension = nil
	}
	return l.loaded.Load(), nil
}

func wrapLoadedExtension(ext *extension.Extension) *lazyExtension {
	lazyExt := &lazyExtension{manifest: ext.BuildManifest()}
	lazyExt.loaded.Store(ext)
	return lazyExt
}

// newEntryLoader returns the function that builds a lazyExtension from the files of an entry in
// dirs. The function receives the entry's cached data, and returns new data to cache, or nil to
// keep the existing data.
func (h *Host) newEntryLoader(dirs []extensionDir) func(context.Context, source.Entry, *source.Files, []byte) (*lazyExtension, []byte, error) {
	buildID := h.computeBuildID()
	return func(ctx context.Context, entry source.Entry, files *source.Files, cacheData []byte) (*lazyExtension, []byte, error) {
		src := builtins.Source{Dir: dirs[entry.DirIndex].path, Entry: entry.Name, Root: dirs[entry.DirIndex].root, ReadFile: files.ReadFile, IsLastGood: files.IsFallback}
		buildKey := buildID + "\x00" + src.Dir // a manifest holds the paths of its hooks
		cached, ok := compilecache.DecodeEntry(cacheData)
		if ok = ok && buildID != "" && cached.BuildKey == buildKey; ok {
			src.Bytecode = cached.Programs
		}
		if ok && (cached.Root == "" || cached.Root == src.Root) {
			lazyExt := h.newLazyExtension(cached.Manifest, src, files)
			if src.SkipTools = true; h.strictMasker == nil { // the strict policy needs the identifiers in tool declarations
				lazyExt.hooksOnly = h.newLazyExtension(cached.Manifest, src, files)
			}
			return lazyExt, nil, nil
		}
		loaded, err := h.loadScript(ctx, src, files)
		if errors.Is(err, builtins.ErrUnregistered) {
			err = errors.Join(err, source.ErrNotEntry)
		} else if loadErr, ok := errors.AsType[*Error](err); ok && loadErr.Diagnostics != nil {
			err = errors.Join(err, source.ErrAllowedAsFallback)
		}
		if err != nil {
			return nil, nil, err
		}
		lazyExt := wrapLoadedExtension(loaded.Extension)
		lazyExt.source, lazyExt.usesResolve = &src, loaded.UsesResolve
		lazyExt.newForRoot = h.newLazyExtension(lazyExt.manifest, src, files).newForRoot
		// Keep another host's cache, so that two hosts do not overwrite it alternately. Cached code is not analyzed
		// again, so code that the analysis has not accepted is not cached.
		if ok || src.IsLastGood {
			return lazyExt, nil, nil
		}
		cacheEntry := compilecache.Entry{BuildKey: buildKey, Manifest: lazyExt.manifest, Programs: map[string][]byte{}}
		if loaded.UsesGoModule || h.hasGoValues() {
			cacheEntry.Root = compilecache.NoRoot
		} else if loaded.UsesRoot {
			cacheEntry.Root = src.Root
		}
		for name, program := range loaded.Programs {
			cacheEntry.Programs[name] = program.EncodeBytecode()
		}
		return lazyExt, compilecache.EncodeEntry(cacheEntry), nil
	}
}

func (h *Host) newLazyExtension(manifest extension.Manifest, src builtins.Source, files *source.Files) *lazyExtension {
	return &lazyExtension{
		source: &src, manifest: manifest,
		loadExtension: func() (*extension.Extension, error) {
			loaded, err := h.loadScript(h.lifetimeCtx, src, files)
			if err == nil && !hasSameHandlers(loaded.Extension.BuildManifest(), manifest, src.SkipTools) {
				err = extension.Errorf(CodeFailed, "%s declares different tools or hooks with the root %s than in its first load", manifest.Name, src.Root).
					SetDefaultPosition(filepath.Join(src.Dir, src.Entry), 1)
			}
			return loaded.Extension, err
		},
		newForRoot: func(root string) *lazyExtension {
			relocated := src
			relocated.Root = root
			return h.newLazyExtension(manifest, relocated, files)
		},
	}
}

// hasSameHandlers reports whether actual and expected have the same hooks in the same order and,
// unless ignoreTools is true, the same tools.
func hasSameHandlers(actual, expected extension.Manifest, ignoreTools bool) bool {
	return (ignoreTools || slices.Equal(actual.RouteKeys, expected.RouteKeys)) && slices.EqualFunc(actual.Hooks, expected.Hooks, func(actualHook, expectedHook hooks.Hook) bool {
		return actualHook.Guard == expectedHook.Guard && actualHook.After == expectedHook.After && actualHook.Line == expectedHook.Line && slices.Equal(actualHook.Ops, expectedHook.Ops)
	})
}

func (h *Host) loadScript(ctx context.Context, src builtins.Source, files *source.Files) (builtins.LoadResult, error) {
	loaded, err := h.loader.LoadExtension(ctx, src)
	if err != nil {
		return builtins.LoadResult{}, err
	}
	ext := loaded.Extension
	pages, err := files.ReadPages()
	ext.Pages = parsePages(ext.Name, pages)
	return *loaded, errors.Join(err, h.checkReservedNames(ext))
}

// parsePages converts files, the page files of the extension extensionName, to pages.
func parsePages(extensionName string, files []source.Page) (pages []Page) {
	for _, file := range files {
		pages = append(pages, extension.NewPage(extensionName, file.Name, file.Data))
	}
	return pages
}

// hasGoValues reports whether a load can read a value of the embedder without calling a Go module.
func (h *Host) hasGoValues() bool {
	return len(h.opts.Predeclared) > 0 || slices.ContainsFunc(h.opts.Modules, func(module Module) bool { return len(module.Constants) > 0 })
}

// checkReservedNames returns an error if a tool of ext has a name that is in [Options.Ops], or if ext implements an
// extension point that is not in [Options.ExtensionPoints].
func (h *Host) checkReservedNames(ext *extension.Extension) error {
	for _, tool := range ext.Tools {
		if tool.Kind == extension.KindExtensionPoint {
			if err := h.checkExtensionPoint(tool.Name); err != nil {
				return extension.Errorf(CodeFailed, "implements: %s", err.Message).SetDefaultPosition(tool.File, tool.Line)
			}
		}
		if tool.Kind == extension.KindTool && slices.Contains(h.opts.Ops, tool.Name) {
			return extension.Errorf(CodeFailed, "tool %s: the name is reserved for an operation in Options.Ops; choose another", tool.Name).SetDefaultPosition(tool.File, tool.Line)
		}
	}
	return nil
}

// computeBuildID returns a string that identifies every input of a load except the source. It
// returns "" if the executable cannot be identified.
func (h *Host) computeBuildID() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	names := h.loader.Predeclared.Keys()
	for _, module := range h.opts.Modules {
		for _, fn := range module.Funcs {
			names = append(names, module.Name+"."+fn.Name)
		}
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), h.limits, h.opts.Ops, h.opts.ExtensionPoints, h.opts.Resolve != nil, strings.Join(names, " "))
}

// preloadHooks starts loading the extensions that have hooks on op, on the processors that the
// request does not use. The returned function stops the workers and waits for them.
//
// This reduces the total time of a hook process by 24% with 50 extensions that each guard the
// event.
func (s *snapshot) preloadHooks(op string, after bool) (wait func()) {
	var pending []*lazyExtension
	for _, i := range s.chain.ListMatchingHooks(op, after) {
		if lazyExt := s.hooks[i].entry.selectForHooks(); lazyExt.loaded.Load() == nil {
			pending = append(pending, lazyExt)
		}
	}
	pending = slices.Compact(pending)

	var (
		workers        sync.WaitGroup
		remainingCount atomic.Int64
	)
	remainingCount.Store(int64(len(pending)))
	for range min(runtime.GOMAXPROCS(0), len(pending)) - 1 {
		workers.Go(func() {
			// Load in reverse order, because the request starts with the first hook.
			for i := remainingCount.Add(-1); i > 0; i = remainingCount.Add(-1) {
				_, _ = pending[i].getExtension() // the request retries the load and reports the error
			}
		})
	}
	return func() {
		remainingCount.Store(0)
		workers.Wait()
	}
}
