package starhost

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/redact"
)

// A Host runs a set of extensions. It is safe for concurrent use. Two hosts share only the files
// in a common data directory.
type Host struct {
	opts         Options // with defaults filled in
	root         string
	limits       dialect.Limits
	dataDir      *datadir.DataDir
	system       extension.System
	runner       *dialect.Runner
	loader       builtins.Loader
	strictMasker *redact.StrictMasker // nil unless the policy is strict
	allowLists   *allowLists          // nil without Options.Permissions
	tracer       trace.Tracer         // nil without Options.TracerProvider
	storeSecrets map[string]string    // the credentials of the store, by name
	serverToken  string               // the bearer token of the HTTP server, which is masked
	callLimits   CallLimits           // the part of opts.Limits that a request can override

	goExtensions            []*extensionEntry // the extensions in Go
	modules, sandboxModules []*extensionEntry
	sandboxRoutes           map[string]handlerRef // the functions of sandboxModules, by qualified name
	middlewareChain         CallFunc              // callTool wrapped in Options.Middleware; nil if there is none

	currentSnapshot atomic.Pointer[snapshot]
	secretCache     atomic.Pointer[secretCache]
	transport       atomic.Pointer[http.Transport] // created on first use
	lastActivityID  atomic.Uint64
	requestPool     sync.Pool // of zeroed *requestContext
	sources         sourceState
	published       publishedEntries

	lifetimeCtx    context.Context // cancelled by Close
	cancelLifetime context.CancelFunc
	mu             sync.Mutex     // serializes beginWork and Close
	activeWork     sync.WaitGroup // the goroutines and invocations that Close waits for
}

// New returns a host with the extensions that opts specify. It fails only for invalid options:
// [Host.Extensions] reports an extension that fails to load.
func New(opts Options) (*Host, error) { return NewContext(context.Background(), opts) }

// NewContext is like [New], but returns an error if ctx is done before the extensions have loaded.
// After it returns, ctx has no effect on the host.
func NewContext(ctx context.Context, opts Options) (*Host, error) {
	host := &Host{opts: opts, limits: opts.Limits.toDialectLimits()}
	if err := host.resolveOptions(); err != nil {
		return nil, fmt.Errorf("starhost: %w", err)
	}
	predeclared := builtins.NewPredeclared()
	if err := cmp.Or(host.addModules(predeclared), host.addPredeclared(predeclared)); err != nil {
		return nil, fmt.Errorf("starhost: %w", err)
	}
	host.addGoExtensions()
	host.applyMiddleware()
	host.lifetimeCtx, host.cancelLifetime = context.WithCancel(context.Background())
	host.runner = dialect.NewRunner(host.limits)
	host.runner.GracePeriod, host.runner.InitThread = opts.Limits.Grace, opts.InitThread
	host.loader = builtins.Loader{
		Runner: host.runner, Timeout: opts.Limits.getLoadTimeout(), Predeclared: predeclared, Resolve: opts.Resolve, CheckOp: host.checkOpSpelling,
		Logger: slog.New(maskingLogHandler{host.opts.Logger.Handler(), host}),
	}
	host.currentSnapshot.Store(newSnapshot(host, nil))
	if err := host.Reload(ctx); ctx.Err() != nil {
		_ = host.Close() // always returns nil
		return nil, extension.Errorf(CodeCancelled, "cancelled while loading the extensions: %w", ctx.Err())
	} else if err != nil {
		host.opts.Logger.Warn("loading extensions", "error", err)
	}
	if opts.Watch && host.usesDiscovery() {
		host.activeWork.Go(host.watchProjects)
	}
	return host, nil
}

// resolveOptions validates h.opts and applies its defaults.
func (h *Host) resolveOptions() (err error) {
	opts := &h.opts
	opts.Policy, opts.Logger = cmp.Or(opts.Policy, PolicyOpen), cmp.Or(opts.Logger, slog.Default())
	if err := cmp.Or(opts.Policy.checkName(), opts.Limits.checkNonNegative(), checkProgramOps(opts.Ops)); err != nil {
		return err
	}
	if opts.WorkDir, err = filepath.Abs(opts.WorkDir); err != nil {
		return err
	}
	if info, err := os.Stat(opts.WorkDir); err != nil || !info.IsDir() {
		return cmp.Or(err, fmt.Errorf("invalid Options.WorkDir: %s is not a directory", opts.WorkDir))
	}
	h.system = h.newSystem()
	h.serverToken = h.getEnvVariable(hostapi.TokenVariable)
	h.sources.initialLayers = project.FindLayers(opts.WorkDir, h.getEnvVariable)
	h.root = h.sources.initialLayers[len(h.sources.initialLayers)-1].Root
	if h.allowLists, err = newAllowLists(opts.Permissions, h.root); err != nil {
		return err
	}
	if err := h.resolveStorage(); err != nil {
		return err
	}
	if opts.TracerProvider != nil {
		h.tracer = opts.TracerProvider.Tracer(tracerName)
	}
	h.callLimits = CallLimits{Tool: opts.Limits.Tool, Hook: opts.Limits.Hook, Steps: opts.Limits.Steps, StateBytes: opts.Limits.StateBytes}
	if opts.Policy == PolicyStrict {
		key, err := h.dataDir.EnsureSecretKey()
		if err != nil {
			return fmt.Errorf("the strict policy needs a key for its pseudonyms: %w", err)
		}
		h.strictMasker = redact.NewStrictMasker(key)
	}
	return nil
}

// resolveStorage sets the data directory and the state store.
func (h *Host) resolveStorage() (err error) {
	opts := &h.opts
	if opts.DataDir == "" {
		opts.DataDir, err = datadir.GetDefaultPath(h.getEnvVariable)
	}
	if err == nil {
		opts.DataDir, err = filepath.Abs(opts.DataDir)
	}
	switch {
	case err == nil:
		h.dataDir = datadir.New(opts.DataDir)
	case opts.NoBundles && opts.Store != nil: // the host writes no file
		h.dataDir = datadir.NewUnavailable(err)
	default:
		return err
	}
	if opts.Store == nil && opts.Namespace != "" {
		opts.Store = state.NewBolt(h.dataDir.EnsureNamespaceDir)
	} else if opts.Store == nil {
		opts.Store = state.NewBolt(h.dataDir.EnsureStateDir)
	}
	if holder, ok := opts.Store.(state.SecretHolder); ok {
		h.storeSecrets = holder.Secrets()
	}
	return nil
}

// Root returns the root of the current project.
func (h *Host) Root() string { return h.root }

// DataDir returns the data directory, which contains every file that the host writes. It is "" if the host
// needs none and the user has no home directory.
func (h *Host) DataDir() string { return h.opts.DataDir }

// beginWork makes [Host.Close] wait until h.activeWork.Done is called. It returns an error if the
// host is closed.
func (h *Host) beginWork() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lifetimeCtx.Err() != nil {
		return newClosedError()
	}
	h.activeWork.Add(1)
	return nil
}

// Close cancels the running calls, and returns once the host has no goroutine
// or child process left. A handler or callback must not call it.
func (h *Host) Close() error {
	// Stop the scripts before cancelling their blocking calls, so that no script can catch the
	// cancellation error and continue.
	h.sources.closeSet()
	h.runner.Close()
	h.mu.Lock()
	h.cancelLifetime()
	h.mu.Unlock()
	h.activeWork.Wait()
	if transport := h.transport.Load(); transport != nil {
		transport.CloseIdleConnections()
	}
	return nil
}

// Mask returns text with the masking that the host applies to its output: secrets are removed and,
// under the strict policy, so are keys and identifiers.
func (h *Host) Mask(text string) string {
	outputMasker := h.newMasker(h.currentSnapshot.Load())
	return outputMasker.maskMessage(text)
}

// Warnings returns the warnings that the [ResponseMetadata] of every response currently include: stale,
// failed and untrusted extensions, and name conflicts. It runs no handler.
func (h *Host) Warnings() []string {
	snapshot := h.currentSnapshot.Load()
	outputMasker := h.newMasker(snapshot)
	return outputMasker.maskMessages(snapshot.warnings)
}

// LoadErrors returns the load error of each stale or failed extension. It runs no handler.
func (h *Host) LoadErrors() (errs []*Error) {
	snapshot := h.currentSnapshot.Load()
	outputMasker := h.newMasker(snapshot)
	for _, entry := range snapshot.entries {
		if entry.err != nil {
			errs = append(errs, outputMasker.maskError(entry.err))
		}
	}
	return errs
}
