package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/lsp"
)

func (a *app) newLSPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "lsp", Short: "Run the language server for an editor", Args: command.RequireArgs(0),
		Long: "Serve the Language Server Protocol on stdin and stdout: diagnostics, completion, hover, signature help,\n" +
			"definitions, references, document symbols, quick fixes and formatting.\n\n" +
			"An editor starts this command. It runs no handler, writes no file, and needs no trust.",
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runLSP(cmd.Context()) },
	}
	cmd.Flags().Bool("stdio", false, "ignored; some clients pass it to select stdin and stdout")
	return cmd
}

func (a *app) runLSP(ctx context.Context) error {
	a.JSON = false // --json would print an error to stdout
	opts, err := a.buildOptions()
	if err != nil {
		return err
	}
	opts.Dirs = slices.Clone(opts.Dirs)
	for i, dir := range opts.Dirs {
		opts.Dirs[i] = command.ResolvePath(a.Dir, dir)
	}
	if stdout := os.Stdout; a.Stdout == stdout { // the embedder's Go code may print
		os.Stdout = os.Stderr
		defer func() { os.Stdout = stdout }()
	}
	if a.Getenv("GOGC") == "" { // each analysis allocates more than the live heap
		defer startGCTuner().stopTuning()
	}
	a.waitUntilReady()
	err = lsp.Serve(ctx, lsp.Config{Options: opts, Version: getVersion(), Logger: slog.New(a.NewHostLogHandler())}, a.Stdin, a.Stdout)
	if errors.Is(err, lsp.ErrNoShutdown) {
		return command.ExitStatus(1)
	}
	return err
}
