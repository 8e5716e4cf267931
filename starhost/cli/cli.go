// Package cli implements the starhost command line, for a program that builds its own
// binary with [Main] or mounts [Command] in its cobra command tree.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
)

// Command returns a new command tree. Its hosts are created from options, overridden
// by the global flags. It can be the root command or a subcommand.
//
// Its commands stop when their context is done. They print their own errors, and return
// an error to pass to [ExitCode]. For eval, the REPL and serve --sandbox, the program
// must first call sandbox.Main, as [Main] does.
func Command(options starhost.Options) *cobra.Command {
	return newApp(options).newCommandTree()
}

// ExitCode returns the exit status for the error from executing a [Command]: 0 for nil,
// 2 for a usage error, 3 for a blocked or denied operation, and 1 otherwise.
func ExitCode(err error) int { return command.GetExitCode(err) }

// newRootCommand returns the root command with the global flags and no subcommands.
func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "starhost",
		Short: "Run Starlark extensions: tools, hooks and context",
		Long: "Run Starlark extensions: tools, hooks and context.\n\n" +
			"Extensions are the .star files in .vis/extensions. Run `starhost init` to create your first one.",
	}
	a.addFlags(root)
	return root
}

func (a *app) newCommandTree() *cobra.Command {
	root := a.newRootCommand()
	root.AddCommand(a.NewCommands(a.openHostForMode)...)
	root.AddCommand(
		a.newServeCommand(),
		a.newTestCommand(),
		a.newFmtCommand(),
		a.newLSPCommand(),
		a.newHookCommand(), a.newInstallCommand(), a.newUninstallCommand(),
		a.newDevCommand(),
		a.newInitCommand(),
		a.newTrustCommand(),
		a.newDoctorCommand(),
		a.newCompletionCommand(),
		a.newVersionCommand(),
	)
	a.PrepareCommandTree(root)
	return root
}
