package starhost

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/dialect"
)

// Options configures a [Host]. The zero value discovers extensions from the working directory, as
// the command line does.
type Options struct {
	// WorkDir is the starting directory. The current project is the nearest
	// directory at or above it with .vis/extensions or .git, else WorkDir itself.
	WorkDir string
	// FS and Dirs hold extensions, and are loaded in that order. If both are
	// nil, the user's extensions are loaded instead, then those of the enclosing
	// projects, then the current project's. An empty, non-nil Dirs loads none.
	FS   []fs.FS
	Dirs []string
	// Extensions are written in Go, and are loaded before all others.
	Extensions []Extension
	// Modules are predeclared in every extension, and SandboxModules in the sandbox.
	Modules, SandboxModules []Module
	// Predeclared adds existing Starlark values, such as the modules in go.starlark.net/lib, to every extension.
	// One with the name of a built-in module, such as json, replaces it. New freezes them. Their Go code is not
	// bound by Permissions, and scripts can call it at load time; see [ContextOf].
	Predeclared starlark.StringDict
	// InitThread is called once with each new Starlark thread, for Predeclared values that need a thread-local
	// value. Threads are reused, so it must only call SetLocal.
	InitThread func(*starlark.Thread)
	// Resolve returns the source for load("@name", ...), which runs under the same rules as the loading script.
	// name is the script's text after the @; it has no ".." element, but is otherwise unchecked. For an unknown
	// name, return an error that wraps [fs.ErrNotExist].
	Resolve func(ctx context.Context, name string) ([]byte, error)
	// ExtensionPoints, if not nil, lists the names that [Host.CallAll] may use. An extension that implements any
	// other name then fails to load, so that a misspelled plugin is not silently ignored.
	ExtensionPoints []string
	// Trust runs the extensions of the current project, and of the enclosing projects in the same
	// git work tree, even if the user has not trusted them.
	Trust bool
	// Watch reloads an extension whenever its files change.
	Watch bool
	// NoStale marks an extension that fails to load as failed, instead of running its last good
	// version.
	NoStale bool
	// NoBundles keeps last good versions in memory only, so that loading writes no file.
	NoBundles bool

	// DataDir is the data directory, which holds state, last good versions and trust records. It
	// defaults to $STARHOST_HOME, or else to .starhost in the user's home directory.
	DataDir string
	// Store stores the state of extensions. It defaults to files in DataDir.
	Store Store
	// Namespace, if set, replaces the project's path as the key of all state, including that of extensions with
	// state_scope = "user". Hosts share state exactly if they have the same Store and Namespace.
	Namespace string

	// Permissions, if not nil, lists the only state, files, commands, hosts and variables that handlers may use.
	Permissions *Permissions
	// ExactArguments rejects a string for a parameter that does not accept strings. By default it is decoded, so
	// that "5" is a valid int, which the command line and some MCP clients depend on.
	ExactArguments bool
	Policy         Policy
	Limits         Limits
	// Ops lists the program's own operations for [Host.Emit]. The names of the built-in operations
	// are reserved, and no tool can use a name in Ops.
	Ops []string
	// Middleware wraps each external tool call. The first element is the outermost.
	Middleware []Middleware

	// Logger receives the output of vis.log and print, and a debug record for each call and
	// verdict. It defaults to [slog.Default].
	Logger *slog.Logger
	// TracerProvider, if set, records an OpenTelemetry span for each call, hook, command and HTTP request.
	TracerProvider trace.TracerProvider
	// Caller applies to each call whose context has none from [WithCaller].
	Caller Caller
	// OnActivity receives the Activity of every call, regardless of its caller. It runs on the
	// calling goroutine.
	OnActivity func(Activity)
	// OnReload is called for each extension that loads, fails to load or is removed, including
	// during [New]. It must not call Load, Unload, Reload or Close.
	OnReload func(ReloadEvent)

	// Environ replaces [os.Environ] as the source of environment variables.
	Environ func() []string
	// Transport sends the requests of vis.http.
	Transport http.RoundTripper
	// Shell intercepts each command of vis.shell. If it returns a non-nil result, that result is
	// used and the command does not run.
	Shell func(context.Context, ShellCommand) (*ShellResult, error)
}

// Limits bounds the time and memory that extensions use. A zero field selects its default.
type Limits struct {
	// Load bounds the loading of one extension; 5 s by default.
	Load time.Duration
	// Hook and Tool bound one run of a handler; 10 s and 5 min by default. A handler's declared
	// timeout replaces the default, but cannot exceed a nonzero field.
	Hook, Tool time.Duration
	// Grace, if set, is the time that a load or a handler has to return after its timeout. If it
	// is still inside a single uninterruptible operation, the call fails and its goroutine keeps
	// running, even after Close. This is intended for a process that is about to exit. By default
	// the caller waits.
	Grace time.Duration

	Depth   int   // nested function calls; 1,000 by default
	Source  int   // bytes in a source file; 1 MiB by default
	Value   int   // bytes in a value; 64 MiB by default
	Nesting int   // nesting depth of a value; 200 by default
	Output  int   // bytes kept of each stream of a command; 8 MiB by default
	Heap    int64 // growth of the process's heap while scripts run; 1 GiB by default

	// Steps bounds the interpreter steps of one load, and of one request with all its hooks and nested calls.
	// Unlike a timeout, it stops a script at the same point on every machine. There is no limit by default.
	Steps int64
	// StateBytes bounds the total size of the keys and JSON values in one extension's state. There is no limit by default.
	StateBytes int64
}

// CallLimits are the [Limits] that can differ between requests. A zero field selects the host's value.
type CallLimits struct {
	Tool, Hook        time.Duration
	Steps, StateBytes int64
}

type limitsKey struct{}

// WithLimits returns a context whose requests run under limits instead of the host's. A negative field makes them fail.
func WithLimits(ctx context.Context, limits CallLimits) context.Context {
	return context.WithValue(ctx, limitsKey{}, &limits)
}

// getCallLimits returns the limits that apply to a request with ctx.
func (h *Host) getCallLimits(ctx context.Context) *CallLimits {
	override, ok := ctx.Value(limitsKey{}).(*CallLimits)
	if !ok {
		return &h.callLimits
	}
	defaults := &h.callLimits
	return &CallLimits{
		Tool: cmp.Or(override.Tool, defaults.Tool), Hook: cmp.Or(override.Hook, defaults.Hook),
		Steps: cmp.Or(override.Steps, defaults.Steps), StateBytes: cmp.Or(override.StateBytes, defaults.StateBytes),
	}
}

func (l *CallLimits) checkNonNegative() error {
	return cmp.Or(checkLimit("Hook", l.Hook), checkLimit("Tool", l.Tool), checkLimit("Steps", l.Steps), checkLimit("StateBytes", l.StateBytes))
}

func (l Limits) checkNonNegative() error {
	return cmp.Or(
		checkLimit("Load", l.Load), checkLimit("Hook", l.Hook), checkLimit("Tool", l.Tool), checkLimit("Grace", l.Grace),
		checkLimit("Depth", l.Depth), checkLimit("Source", l.Source), checkLimit("Value", l.Value),
		checkLimit("Nesting", l.Nesting), checkLimit("Output", l.Output), checkLimit("Heap", l.Heap),
		checkLimit("Steps", l.Steps), checkLimit("StateBytes", l.StateBytes),
	)
}

func checkLimit[Limit ~int | ~int64](fieldName string, value Limit) error {
	if value < 0 {
		return fmt.Errorf("invalid Limits.%s %v: expected a non-negative value", fieldName, value)
	}
	return nil
}

func (l Limits) toDialectLimits() dialect.Limits {
	return dialect.Limits{Depth: l.Depth, Source: l.Source, Value: l.Value, Nesting: l.Nesting, Heap: l.Heap, Steps: l.Steps}.ApplyDefaults()
}

func (l Limits) getLoadTimeout() time.Duration { return cmp.Or(l.Load, 5*time.Second) }

func (l *CallLimits) getHookTimeout(declared time.Duration) time.Duration {
	return resolveTimeout(l.Hook, declared, 10*time.Second)
}

func (l *CallLimits) getToolTimeout(declared time.Duration) time.Duration {
	return resolveTimeout(l.Tool, declared, 5*time.Minute)
}

// resolveTimeout returns the smaller of the configured limit and the handler's declared timeout,
// ignoring zeros. If both are zero it returns defaultTimeout.
func resolveTimeout(configured, declared, defaultTimeout time.Duration) time.Duration {
	if configured > 0 && declared > 0 {
		return min(configured, declared)
	}
	return cmp.Or(configured, declared, defaultTimeout)
}
