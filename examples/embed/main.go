// Release tags a version of a git repository, once the project's own checks
// have passed. A check is a guard on the operation "release", in a .star file
// in the directory .release; checks/ contains examples to copy.
//
//	release check VERSION [--watch]
//	release tag VERSION
//	release plan VERSION   (what the plugins would build)
//	release ext COMMAND    (list, call, doc, test, serve and the rest)
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

// newHostOptions returns the host configuration that every command uses.
func newHostOptions() starhost.Options {
	return starhost.Options{
		Dirs:            []string{".release"},
		Ops:             []string{"release"},
		ExtensionPoints: []string{planPoint},
		Extensions:      []starhost.Extension{newChangelogExtension()},
		Modules:         []starhost.Module{newSemverModule()},
		SandboxModules:  []starhost.Module{newSemverModule()},
	}
}

func main() {
	extensionCommand := cli.Command(newHostOptions())
	extensionCommand.Use, extensionCommand.Short = "ext", "Manage the checks"
	rootCommand := &cobra.Command{Use: "release", Short: "Tag a version once its checks pass", SilenceUsage: true}
	rootCommand.AddCommand(newCheckCommand(), newTagCommand(), newPlanCommand(), extensionCommand)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand.ExecuteContext(ctx)
	stop()
	os.Exit(cli.ExitCode(err))
}

func newCheckCommand() *cobra.Command {
	opts := newHostOptions()
	cmd := &cobra.Command{
		Use: "check VERSION", Short: "Run the checks", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := starhost.New(opts)
			if err != nil {
				return err
			}
			defer host.Close()
			for {
				changed := host.Changed() // obtained first, so that a reload during the checks is not missed
				if err := runChecks(cmd, host, args[0]); !opts.Watch {
					return err
				} else if err != nil {
					cmd.PrintErrln(err)
				}
				select {
				case <-changed:
				case <-cmd.Context().Done():
					return nil
				}
			}
		},
	}
	cmd.Flags().BoolVar(&opts.Watch, "watch", false, "run them again whenever one is saved")
	return cmd
}

func newTagCommand() *cobra.Command {
	return &cobra.Command{
		Use: "tag VERSION", Short: "Run the checks, and tag HEAD with the version's notes", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts := newHostOptions()
			opts.NoStale = true // a release must not use the last good version of a check
			host, err := starhost.New(opts)
			if err != nil {
				return err
			}
			defer host.Close()
			if err := runChecks(cmd, host, args[0]); err != nil {
				return err
			}
			entry, err := findEntry(host.Root(), args[0])
			if err != nil {
				return err
			}
			if _, err = runGit(cmd.Context(), "tag", "--annotate", "--cleanup=whitespace", "--message", entry.String(), entry.Version); err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "tagged", entry.Version)
			}
			return err
		},
	}
}

// runChecks emits the operation "release" for version, and prints each verdict.
func runChecks(cmd *cobra.Command, host *starhost.Host, version string) error {
	if _, err := parseVersion(version); err != nil {
		return err
	}
	tags, err := runGit(cmd.Context(), "tag", "--list", "v*")
	if err != nil {
		return err
	}
	args := map[string]any{"version": version, "previous": findLatestVersion(strings.Fields(tags))}
	outcome, err := host.Emit(cmd.Context(), starhost.Op{Name: "release", Args: args})
	for _, warning := range outcome.Warnings {
		cmd.PrintErrln("warning:", warning)
	}
	for _, verdict := range outcome.Verdicts {
		fmt.Fprintf(cmd.OutOrStdout(), "%s:%d: %s\n", verdict.File, verdict.Line, strings.TrimSpace(verdict.Reason+" "+verdict.Hint))
	}
	if errors.Is(err, starhost.ErrBlocked) {
		return fmt.Errorf("%s is not ready", version)
	}
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), version, "is ready")
	}
	return err
}

func runGit(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, "git", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(string(output)))
	}
	return string(output), nil
}
