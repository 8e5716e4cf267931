package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/builtins/state/postgres"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/projectlog"
)

// An app holds the state that the commands of one command tree share.
//
// Each command has a method that returns its [cobra.Command], and is registered in
// [app.newCommandTree]. Its RunE gets a host from [app.openHostForMode], or from
// [app.buildOptions] and [app.openHost] if it changes the options, and writes through the
// Console. An error that it returns is printed as text or JSON, and sets the exit status.
type app struct {
	*command.Console
	baseOptions    starhost.Options
	waitUntilReady func() // blocks until the signal handlers are installed, so that scripts can run
	flags          struct {
		chdir, policy, store, namespace string
		dirs                            []string
		trust, noStale                  bool
		timeout                         time.Duration
	}
}

func newApp(base starhost.Options) *app {
	return &app{Console: &command.Console{Environ: base.Environ, AskForm: base.Caller.Ask}, baseOptions: base, waitUntilReady: func() {}}
}

func (a *app) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&a.flags.chdir, "chdir", "C", "", "run as if starhost were started in `DIR`")
	flags.StringArrayVar(&a.flags.dirs, "dir", nil, "load the extensions in `DIR` instead of discovering them (repeatable)")
	flags.BoolVar(&a.flags.trust, "trust", false, "allow the project's extensions to run, for this command only")
	flags.StringVar(&a.flags.policy, "policy", "", "restrict what callers can do: `POLICY` is open (default), read_only or strict")
	flags.DurationVar(&a.flags.timeout, "timeout", 0, "timeout of each tool call, such as 30s (default 5m)")
	flags.BoolVar(&a.flags.noStale, "no-stale", false, "report an extension that does not load as failed, instead of running its last good version")
	flags.StringVar(&a.flags.store, "store", "", "keep state in the PostgreSQL database at `URL` (default $"+hostapi.StoreVariable+")")
	flags.StringVar(&a.flags.namespace, "namespace", "", "keep state under `NAME` instead of the project's path (default $"+hostapi.NamespaceVariable+")")
	// These fail only for a flag that doesn't exist.
	_, _ = root.MarkPersistentFlagDirname("chdir"), root.MarkPersistentFlagDirname("dir")
	a.ResolveWorkDir = a.resolveWorkDir
}

// resolveWorkDir returns the command's working directory, after applying --chdir.
func (a *app) resolveWorkDir() (string, error) {
	dir := cmp.Or(a.baseOptions.WorkDir, ".")
	if a.flags.chdir == "" {
		return dir, nil
	}
	dir = command.ResolvePath(dir, a.flags.chdir)
	return dir, validateDirectory("-C", a.flags.chdir, dir)
}

func validateDirectory(flag, flagValue, path string) error {
	switch info, err := os.Stat(path); {
	case os.IsNotExist(err) || flagValue == "":
		return command.NewUsageErrorf("%s %s: no such directory", flag, flagValue)
	case err != nil:
		return command.NewUsageErrorf("%s %s: %w", flag, flagValue, err)
	case !info.IsDir():
		return command.NewUsageErrorf("%s %s: got a file, expected a directory", flag, flagValue)
	}
	return nil
}

// buildOptions returns a.baseOptions, overridden by the global flags.
func (a *app) buildOptions() (starhost.Options, error) {
	opts, flags := a.baseOptions, &a.flags
	opts.WorkDir = a.Dir
	opts.Trust, opts.NoStale = opts.Trust || flags.trust, opts.NoStale || flags.noStale
	opts.Policy = cmp.Or(starhost.Policy(flags.policy), opts.Policy)
	opts.Limits.Tool = cmp.Or(flags.timeout, opts.Limits.Tool)
	opts.Caller.Channel = cmp.Or(opts.Caller.Channel, "cli")
	if flags.timeout < 0 {
		return opts, command.NewUsageErrorf("--timeout: got %s, expected a positive duration", flags.timeout)
	}
	if err := extension.ValidateEnum("--policy", flags.policy, "open", "read_only", "strict"); err != nil {
		return opts, command.NewUsageErrorf("%w", err)
	}
	if len(flags.dirs) > 0 {
		opts.Dirs = slices.Clone(flags.dirs)
	}
	for _, dir := range flags.dirs {
		if err := validateDirectory("--dir", dir, command.ResolvePath(a.Dir, dir)); err != nil {
			return opts, err
		}
	}
	return opts, a.selectStore(&opts)
}

// listDefaultDirs returns the directories of a command that got no PATH. They exclude the user's extensions directory.
func (a *app) listDefaultDirs(opts starhost.Options) []string {
	if len(opts.Dirs) > 0 {
		return opts.Dirs
	}
	return []string{a.ShortenPath(project.GetExtensionsDir(project.FindRoot(a.Dir, a.Getenv)))}
}

// selectStore applies --store and --namespace to opts. Their environment variables do not override the program's own options.
func (a *app) selectStore(opts *starhost.Options) error {
	opts.Namespace = cmp.Or(a.flags.namespace, opts.Namespace, a.Getenv(hostapi.NamespaceVariable))
	url, origin := a.flags.store, "--store"
	if url == "" && opts.Store == nil {
		url, origin = strings.TrimSpace(a.Getenv(hostapi.StoreVariable)), hostapi.StoreVariable
	}
	if url == "" {
		return nil
	}
	store, err := postgres.Open(url)
	if err != nil {
		return command.NewUsageErrorf("%s: %w", origin, err)
	}
	opts.Store = store
	a.AddCleanup(store.Close)
	return nil
}

// openHost returns a host that is closed when the command ends. Script logs are written to stderr
// and, together with the scripts' activity, to the project log. It does not prompt for trust.
func (a *app) openHost(ctx context.Context, opts starhost.Options) (*starhost.Host, error) {
	return a.openHostWithLogWriter(ctx, opts, new(projectlog.Writer))
}

func (a *app) openHostWithLogWriter(ctx context.Context, opts starhost.Options, logWriter *projectlog.Writer) (*starhost.Host, error) {
	host, err := a.openHostWithoutProjectLog(ctx, opts, logWriter.NewHandler())
	if err == nil {
		logWriter.AttachHost(host)
		a.AddCleanup(logWriter.Close)
	}
	return host, err
}

// openHostWithoutProjectLog is [app.openHost] without the project's log.
func (a *app) openHostWithoutProjectLog(ctx context.Context, opts starhost.Options, handlers ...slog.Handler) (*starhost.Host, error) {
	opts.Logger = a.newHostLogger(handlers...)
	host, err := starhost.NewContext(ctx, opts)
	if err == nil {
		a.waitUntilReady()
		a.SetHost(host)
		a.AddCleanup(host.Close)
	}
	return host, err
}

// newHostLogger returns a logger that writes to handlers, to the program's own logger and to stderr.
func (a *app) newHostLogger(handlers ...slog.Handler) *slog.Logger {
	if a.baseOptions.Logger != nil {
		handlers = append(handlers, a.baseOptions.Logger.Handler())
	}
	return slog.New(slog.NewMultiHandler(append(handlers, a.NewHostLogHandler())...))
}

// scriptGracePeriod is how long a command waits for a script to stop after a timeout or a cancellation.
const scriptGracePeriod = 500 * time.Millisecond

// openHostForMode returns a host that is configured by the global flags. If mode runs scripts,
// it prompts an interactive user to trust each untrusted project.
func (a *app) openHostForMode(ctx context.Context, mode command.HostMode) (*starhost.Host, error) {
	opts, err := a.buildOptions()
	if err != nil {
		return nil, err
	}
	opts.Limits.Grace = cmp.Or(opts.Limits.Grace, scriptGracePeriod)
	if mode != command.ModeRun {
		opts.NoStale = opts.NoStale || mode == command.ModeCheck
		return a.openHostWithoutProjectLog(ctx, opts)
	}
	host, err := a.openHost(ctx, opts)
	if err != nil {
		return nil, err
	}
	return host, a.promptForTrust(ctx, host)
}
