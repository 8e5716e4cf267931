package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins"
	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A devJob is a task that dev runs at startup and after each reload. It prints its own results.
type devJob func(context.Context, *starhost.Host)

// A devSession is one execution of the dev command.
type devSession struct {
	*app
	jobs       []devJob
	testRunner *devTestRunner // nil without --test
	reloaded   chan struct{}
	cancel     context.CancelFunc

	mu            sync.Mutex
	started       bool                   // reload events are printed immediately
	pendingEvents []starhost.ReloadEvent // the events received before started was set
}

func (a *app) newDevCommand() *cobra.Command {
	var (
		commandLines   []string
		shouldRunTests bool
	)
	cmd := &cobra.Command{
		Use: "dev", Short: "Watch the extensions, and report each reload", Args: command.RequireArgs(0),
		Long:    "Watch the extensions, and report each reload.\nOn a terminal, this command also starts a REPL in which you can call the current tools.",
		Example: "  starhost dev --run 'call marks.find FIXME'",
		RunE: func(cmd *cobra.Command, _ []string) error {
			session := &devSession{app: a, reloaded: make(chan struct{}, 1)}
			for _, line := range commandLines {
				job, err := session.newCommandJob(line)
				if err != nil {
					return command.NewUsageErrorf("--run: %w", err)
				}
				session.jobs = append(session.jobs, job)
			}
			if shouldRunTests {
				session.testRunner = &devTestRunner{devSession: session, pollTicks: time.Tick(testPollInterval)}
				session.jobs = append(session.jobs, session.testRunner.runAndReport)
			}
			return session.watchExtensions(cmd.Context())
		},
	}
	cmd.Flags().StringArrayVar(&commandLines, "run", nil, "run `COMMAND`, such as 'call marks.find', now and after each save (repeatable)")
	cmd.Flags().BoolVar(&shouldRunTests, "test", false, "run the tests now and after each save")
	return cmd
}

func (d *devSession) watchExtensions(ctx context.Context) error {
	ctx, d.cancel = context.WithCancel(ctx)
	defer d.cancel()
	opts, err := d.buildOptions()
	if err != nil {
		return err
	}
	opts.Watch, opts.OnReload = true, d.handleReload
	opts.Limits.Grace = cmp.Or(opts.Limits.Grace, scriptGracePeriod)
	host, err := d.openHost(ctx, opts)
	if err == nil {
		err = d.promptForTrust(ctx, host)
	}
	if err != nil {
		return err
	}
	d.startReporting(host)
	runForeground := d.waitForShutdown
	if d.CanRunREPL() {
		repl, err := d.NewREPL(host)
		if err != nil {
			return err
		}
		runForeground = repl.RunLoop
	}

	quit := make(chan struct{})
	var jobs sync.WaitGroup
	jobs.Go(func() { d.runJobsOnChange(ctx, host, quit) })
	err = runForeground(ctx)
	close(quit)
	defer time.AfterFunc(lastJobGracePeriod, d.cancel).Stop()
	jobs.Wait()
	return err
}

// lastJobGracePeriod is how long a running job may continue after the input ends.
const lastJobGracePeriod = time.Second

// waitForShutdown blocks until ctx is done or, if stdin is a pipe, until it is closed.
func (d *devSession) waitForShutdown(ctx context.Context) error {
	stdinClosed := make(chan struct{})
	if isPipe(d.Stdin) {
		go func() {
			_, _ = io.Copy(io.Discard, d.Stdin) // a read error is treated as EOF
			close(stdinClosed)
		}()
	}
	select {
	case <-stdinClosed:
	case <-ctx.Done():
	}
	return nil
}

func isPipe(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// runJobsOnChange runs the jobs once, and again whenever the extensions have changed since the
// last run started. It returns when quit is closed.
func (d *devSession) runJobsOnChange(ctx context.Context, host *starhost.Host, quit <-chan struct{}) {
	var lastChangeSignal <-chan struct{}
	for {
		// One save can cause several reload events, but only one new snapshot.
		if changeSignal := host.Changed(); changeSignal != lastChangeSignal {
			lastChangeSignal = changeSignal
			for _, job := range d.jobs {
				job(ctx, host)
			}
		}
		select {
		case <-d.reloaded:
		case <-d.testRunner.getPollChannel():
			d.testRunner.runTestsIfChanged(ctx, host)
		case <-quit:
			return
		}
	}
}

// startReporting prints the watched directories and the latest pending event of each file.
// Later events are printed as they arrive.
func (d *devSession) startReporting(host *starhost.Host) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.JSON {
		dirs := host.Dirs()
		for i, dir := range dirs {
			dirs[i] = d.ShortenPath(dir)
		}
		d.PrintDiagnostic(terminal.Dim, "watching", strings.Join(dirs, ", "))
	}
	for i, event := range d.pendingEvents {
		if !slices.ContainsFunc(d.pendingEvents[i+1:], func(later starhost.ReloadEvent) bool { return later.File == event.File }) {
			d.reportReload(event)
		}
	}
	d.started = true
	if warning := hostapi.Get(host).FormatTrustWarning(); warning != "" {
		d.PrintDiagnostic(terminal.Yellow, "warning", warning)
	}
}

func (d *devSession) handleReload(event starhost.ReloadEvent) {
	if d.baseOptions.OnReload != nil {
		d.baseOptions.OnReload(event)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.started {
		d.pendingEvents = append(d.pendingEvents, event)
		return
	}
	d.reportReload(event)
	select {
	case d.reloaded <- struct{}{}:
	default:
	}
}

func (d *devSession) reportReload(event starhost.ReloadEvent) {
	style := command.GetStatusStyle(event.Event)
	switch {
	case d.JSON:
		d.printEvent(event)
	case event.Error == nil:
		d.PrintDiagnostic(style, event.Event, fmt.Sprintf("%s (%s)", event.Extension, d.ShortenPath(event.File)))
	default:
		loadErr := *event.Error
		loadErr.Message = event.Extension + ": " + loadErr.Message
		_ = d.Err.PrintText(d.FormatError(d.Err, style, event.Event, &loadErr)) // a failed write to stderr cannot be reported
	}
}

// printEvent prints event as one line of JSON, and cancels the session if the write fails.
func (d *devSession) printEvent(event any) {
	if json.NewEncoder(d.Out.GetResultWriter()).Encode(event) != nil {
		d.cancel()
	}
}

// newCommandJob returns a job that runs the starhost command line on the session's host.
func (d *devSession) newCommandJob(line string) (devJob, error) {
	words, err := builtins.SplitWords(line)
	if err != nil {
		return nil, err
	}
	if len(words) > 0 && words[0] == "starhost" {
		words = words[1:]
	}
	if name, names := append(words, "")[0], command.ListCommandNames(); !slices.Contains(names, name) {
		return nil, fmt.Errorf("got %q%s, expected one of %s", name, dialect.FormatSuggestion(name, names), strings.Join(names, ", "))
	}
	return func(ctx context.Context, host *starhost.Host) {
		nested := d.NewNestedConsole()
		if !d.JSON {
			_ = d.Err.PrintText(d.Err.ApplyStyle(terminal.Dim, "$ "+terminal.SanitizeLine(line)) + "\n")
			nested.RunCommand(ctx, host, words)
			return
		}
		var stdout strings.Builder
		nested.Stdout = &stdout
		status := nested.RunCommand(ctx, host, words)
		d.printEvent(struct {
			Event   string `json:"event"`
			Command string `json:"command"`
			Exit    int    `json:"exit"`
			Stdout  string `json:"stdout"`
		}{"run", line, status, stdout.String()})
	}, nil
}
