package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/shell"
	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/agentsession"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/install"
	"github.com/starhost-dev/starhost/starhost/internal/projectlog"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

const (
	// eventTimeout limits the total time of all hooks on one event. It is shorter than the
	// agent's timeout, because an agent runs the operation when its own timeout expires.
	eventTimeout = agent.HookTimeout - 30*time.Second
	// hookGracePeriod is how long to wait for cancelled work to finish.
	hookGracePeriod = 2 * time.Second
)

// runHookMain replaces [Main] for the hook command. An agent starts that command twice per
// tool call, so it initializes only what it needs.
func runHookMain(options starhost.Options, args []string) int {
	debug.SetGCPercent(400)    // most events then finish before the first garbage collection
	runtime.MemProfileRate = 0 // each sample walks the stack, and the profile is unused

	// Signal handling starts two threads, and is needed only when there is a child process to terminate.
	ctx, installHandlers := newSignalContext()
	intercept := options.Shell
	options.Shell = func(ctx context.Context, command shell.Command) (result *shell.Result, err error) {
		if installHandlers(); intercept != nil {
			result, err = intercept(ctx, command)
		}
		return result, err
	}

	a := newApp(options)
	// The command line that install writes is recognized without a command tree or a flag parser.
	if words := args[1:]; len(words) == 1 || len(words) == 2 && words[1] == "--trust" {
		if codingAgent, err := agent.FindByName(words[0]); err == nil {
			a.flags.trust = len(words) == 2
			return a.RunWithoutFlags(ctx, func() error { return a.handleEvent(ctx, codingAgent) })
		}
	}
	root := a.newRootCommand()
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(a.newHookCommand())
	a.PrepareCommandTree(root)
	return a.ExecuteCommandTree(ctx, root, args)
}

func (a *app) newHookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook AGENT",
		Short: "Handle one event from a coding agent",
		Long: "Handle one event from a coding agent. AGENT is claude, codex, gemini or cursor.\n\n" +
			"You do not normally run this command: `starhost install` configures the agent to run it.\n" +
			"It reads the event from stdin, runs the hooks, and prints the reply in the agent's format.\n" +
			"The exit status is 0 if the event could be read, and 2 otherwise.\n\n" +
			"For this command, --timeout limits the total time of all hooks on the event.\n" +
			"The default and maximum is 9m30s.",
		Args: cobra.ExactArgs(1), ValidArgs: agent.ListNames(),
		PreRun: func(*cobra.Command, []string) {
			if a.flags.chdir == "" { // the agent may name the project, and the current directory may be deleted
				a.ResolveWorkDir, a.Dir = nil, string(filepath.Separator)
			}
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			codingAgent, err := lookupAgent(args[0])
			if err != nil {
				return err
			}
			return a.handleEvent(cmd.Context(), codingAgent)
		},
	}
}

// handleEvent reads one event from stdin, and writes the reply.
func (a *app) handleEvent(ctx context.Context, codingAgent *agent.Agent) error {
	readOptions := agent.ReadOptions{
		WorkDir:     a.baseOptions.WorkDir,
		IsDuplicate: func(event *agent.Event) bool { return install.IsDuplicateEvent(codingAgent, event, a.flags.trust) },
	}
	if a.flags.chdir != "" {
		readOptions.WorkDir = a.Dir
	}
	event, err := codingAgent.ReadEvent(a.Stdin, readOptions)
	if err != nil {
		return command.NewUsageErrorf("%w", err)
	}
	var reply agent.Reply
	if !event.Skip {
		reply = a.computeReplyWithTimeout(ctx, event)
	}
	if _, err = a.Stdout.Write(event.EncodeReply(reply)); err == nil && reply.Warning != "" {
		a.PrintDiagnostic(terminal.Yellow, event.Name, reply.Warning)
	}
	return err
}

func lookupAgent(name string) (*agent.Agent, error) {
	codingAgent, err := agent.FindByName(name)
	if err != nil {
		return nil, command.NewUsageErrorf("%w", err)
	}
	return codingAgent, nil
}

// computeReplyWithTimeout returns a reply even if the hooks panic or exceed the timeout.
// After a timeout, their goroutine may still be running.
func (a *app) computeReplyWithTimeout(ctx context.Context, event *agent.Event) agent.Reply {
	timeout := min(cmp.Or(a.flags.timeout, eventTimeout), eventTimeout)
	if a.flags.chdir == "" {
		a.Dir = findNearestExistingDir(event.ProjectDir)
	}
	opts, err := a.buildOptions()
	if err != nil {
		return agentsession.NewFailClosedReply(event, err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	replies, hostClosed := make(chan agent.Reply, 2), make(chan struct{})
	go func() {
		defer close(hostClosed)
		defer func() {
			if cause := recover(); cause != nil {
				_ = a.Err.PrintText(string(debug.Stack())) // the reply names the cause
				replies <- agentsession.NewFailClosedReply(event, fmt.Errorf("internal error: %v", cause))
			}
		}()
		a.runHooksAndSendReply(ctx, opts, event, replies)
	}()

	reply, ok := receiveWithTimeout(timeout+hookGracePeriod, replies)
	if !ok {
		return agentsession.NewFailClosedReply(event, fmt.Errorf("timeout after %v", timeout))
	}
	receiveWithTimeout(hookGracePeriod, hostClosed) // the agent waits for the process to exit, so replying earlier would save no time
	return reply
}

// receiveWithTimeout receives from channel. ok is false if channel is closed or timeout expires.
func receiveWithTimeout[T any](timeout time.Duration, channel <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-channel:
	case <-time.After(timeout):
	}
	return value, ok
}

// runHooksAndSendReply opens a host, sends its reply to event on replies, and then closes the host.
func (a *app) runHooksAndSendReply(ctx context.Context, opts starhost.Options, event *agent.Event, replies chan<- agent.Reply) {
	logWriter := &projectlog.Writer{ShouldBatch: true}
	opts.Logger, opts.Watch, opts.SandboxModules = a.newHostLogger(logWriter.NewHandler()), false, nil
	opts.Limits.Grace = cmp.Or(opts.Limits.Grace, scriptGracePeriod)
	handler := agentsession.NewEventHandler(event, a.flags.trust)
	opts.Caller = starhost.Caller{Channel: event.Agent.Name, SessionID: event.SessionID, Cwd: event.Cwd, OnNotice: handler.RecordNotice}
	host, err := starhost.New(opts)
	if err != nil {
		replies <- agentsession.NewFailClosedReply(event, err)
		return
	}
	logWriter.AttachHost(host)
	defer logWriter.Close()
	replies <- handler.BuildReply(ctx, host)
	_ = host.Close() // Close always returns nil
}

// findNearestExistingDir returns dir or, if it has been deleted, its nearest existing ancestor.
func findNearestExistingDir(dir string) string {
	for dir != filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}
