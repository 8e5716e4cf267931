package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// Main runs the command line on the process's arguments, and exits. Ctrl-C and
// SIGTERM cancel the command.
func Main(options starhost.Options) {
	sandbox.Main()
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "hook" {
		os.Exit(runHookMain(options, args))
	}
	a := newApp(options)
	ctx, installHandlers := newSignalContext()
	go installHandlers() // it starts two threads, so run it concurrently with loading the extensions
	a.waitUntilReady = installHandlers
	os.Exit(a.ExecuteCommandTree(ctx, a.newCommandTree(), args))
}

// newSignalContext returns a context that is cancelled by a signal after installHandlers has
// returned. Before that, a signal terminates the process. installHandlers is idempotent.
func newSignalContext() (_ context.Context, installHandlers func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	return ctx, sync.OnceFunc(func() {
		signalCtx := installSignalHandlers()
		context.AfterFunc(signalCtx, func() { cancel(context.Cause(signalCtx)) })
	})
}

func installSignalHandlers() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores SIGHUP
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	// With a SIGPIPE handler, a write to a closed stream returns an error instead of
	// terminating the process before its child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return ctx
}
