// Package command implements the commands that operate on an existing host, and the output that all
// commands share: results on stdout, and Activity, logs, warnings, errors and forms on stderr.
//
// Package cli adds [Console.NewCommands] to its command tree. Other code that has a host, such as a scenario,
// runs the commands with [Console.RunCommand].
package command

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A Console holds the streams, working directory and environment of the running command. It runs one
// command at a time.
type Console struct {
	// Set the streams before calling [Console.RunCommand]. In other cases they are taken from the running cobra
	// command.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Dir is the working directory. It is absolute while a command runs.
	Dir string
	// ResolveWorkDir, if not nil, is called after the flags are parsed, and returns the value for Dir.
	ResolveWorkDir func() (string, error)
	// Environ, if not nil, replaces [os.Environ].
	Environ func() []string
	// AskForm answers forms. If it is nil and the console is interactive, forms are shown on the terminal.
	AskForm func(context.Context, starhost.Form) (starhost.Answer, error)
	// JSON is the --json flag.
	JSON bool

	// Out and Err write to Stdout and Stderr while a command runs.
	Out, Err *terminal.Screen

	ctx     context.Context // the context of the running command
	noStale bool            // the --no-stale flag of [Console.RunCommand]
	parent  *Console        // nil unless this is a nested console
	host    atomic.Pointer[starhost.Host]

	lineEditor *terminal.LineEditor // if not nil, a REPL is open and has exclusive use of Stdin

	hasPrintedJSON   atomic.Bool // the command's JSON document has been written to stdout
	lastActivityText atomic.Pointer[string]

	mu       sync.Mutex
	cleanups []func() error
}

// NewNestedConsole returns a console for a command that runs inside the command of c. It has an empty stdin, and
// omits the details of load errors, which c prints.
func (c *Console) NewNestedConsole() *Console {
	return &Console{Stdin: strings.NewReader(""), Stdout: c.Stdout, Stderr: c.Stderr, Dir: c.Dir, Environ: c.Environ, AskForm: c.AskForm, parent: c}
}

// A HostMode specifies how a command uses its host.
type HostMode int

// The values of [HostMode].
const (
	ModeRun   HostMode = iota // run handlers, which requires trust and writes to the project log
	ModeRead                  // inspect the extensions and their stored data
	ModeCheck                 // load the files on disk, without falling back to a last good version
)

// A HostOpener returns the host for a command, configured for the given [HostMode].
type HostOpener func(context.Context, HostMode) (*starhost.Host, error)

// NewCommands returns the cobra commands that operate on the host that openHost returns.
func (c *Console) NewCommands(openHost HostOpener) []*cobra.Command {
	set := &commandSet{c, openHost}
	return []*cobra.Command{
		set.newCallCommand(), set.newEvalCommand(), set.newEmitCommand(), set.newRunCommand(), set.newContextCommand(), set.newResourceCommand(), set.newPromptCommand(), set.newCompleteCommand(),
		set.newListCommand(), set.newDocCommand(), set.newAproposCommand(), set.newCheckCommand(), set.newStateCommand(), set.newLogsCommand(),
	}
}

// A commandSet holds what the commands share: the console, and the function that opens their host.
type commandSet struct {
	*Console
	openHost HostOpener
}

// ListCommandNames returns the names of the commands that [Console.RunCommand] accepts.
func ListCommandNames() (names []string) {
	for _, cmd := range new(Console).NewCommands(nil) {
		names = append(names, cmd.Name())
	}
	return names
}

// RunCommand runs the command line args, such as {"call", "marks.find", "--json"}, against host, and returns the
// exit status. The only global flags that it accepts are --json and --no-stale.
func (c *Console) RunCommand(ctx context.Context, host *starhost.Host, args []string) int {
	root := &cobra.Command{Use: "starhost", CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}}
	root.PersistentFlags().BoolVar(&c.noStale, "no-stale", false, "treat an extension that does not load as failed, instead of running its last good version")
	c.SetHost(host)
	root.AddCommand(c.NewCommands(func(context.Context, HostMode) (*starhost.Host, error) { return host, nil })...)
	c.PrepareCommandTree(root)
	root.SetIn(c.Stdin)
	root.SetOut(c.Stdout)
	root.SetErr(c.Stderr)
	return c.ExecuteCommandTree(ctx, root, args)
}

// SetHost sets the host of the running command. The console uses it to shorten paths and to look up load
// errors.
func (c *Console) SetHost(host *starhost.Host) { c.host.Store(host) }

// Getenv returns the value of the variable name in the console's environment.
func (c *Console) Getenv(name string) string {
	if c.Environ == nil {
		return os.Getenv(name)
	}
	for _, entry := range slices.Backward(c.Environ()) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// WithCaller returns a copy of ctx with a caller that shows Activity, logs, notices and forms on the console.
func (c *Console) WithCaller(ctx context.Context) context.Context {
	return starhost.WithCaller(context.WithValue(ctx, callerLogsKey{}, true), c.newCaller())
}

func (c *Console) newCaller() starhost.Caller {
	ask := c.AskForm
	if ask == nil && c.IsInteractive() {
		ask = c.askOnTerminal
	}
	caller := starhost.Caller{Channel: "cli", Cwd: c.Dir, Ask: ask, OnActivity: c.showActivity, OnNotice: c.showNotice, Logger: c.newCallLogger()}
	if c.noStale {
		return hostapi.Get(c.host.Load()).DisallowStaleVersions(caller)
	}
	return caller
}

// ResolvePath returns path if it is absolute, and otherwise joins it to dir.
func ResolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// ShortenPath returns the absolute path as a path relative to c.Dir if that is shorter, and otherwise unchanged.
func (c *Console) ShortenPath(path string) string {
	if relativePath, err := filepath.Rel(c.Dir, path); err == nil && len(relativePath) < len(path) {
		return relativePath
	}
	return path
}

// ShortenEmbeddedPaths applies [Console.ShortenPath] to each path in text that is inside one of the host's extensions
// directories.
func (c *Console) ShortenEmbeddedPaths(text string) string {
	const separator = string(filepath.Separator)
	if host := c.host.Load(); host != nil {
		for _, dir := range host.Dirs() {
			text = strings.ReplaceAll(text, dir+separator, strings.TrimPrefix(c.ShortenPath(dir)+separator, "."+separator))
		}
	}
	return text
}
