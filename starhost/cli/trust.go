package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/project"
)

func (a *app) newTrustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Allow this project's extensions to run", Args: command.RequireArgs(0),
		Long: "Allow this project's extensions to run. Trust also applies to the project's git worktrees,\n" +
			"and it remains in effect when the extensions change.\n\n" +
			"Extensions run with all of your permissions, so read them first.\n" +
			"The list, doc and check commands work without trust.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := a.openHostForMode(cmd.Context(), command.ModeRead)
			if err != nil {
				return err
			}
			trustStatus := "trusted"
			if revoke {
				trustStatus, err = "no longer trusted", hostapi.Get(host).GetDataDir().UntrustProject(host.Root())
			} else if err = trustAndReload(cmd.Context(), host, host.Root()); err == nil {
				a.ShowMetadata(starhost.ResponseMetadata{Warnings: host.Warnings()}, nil)
			}
			switch {
			case err != nil:
				return err
			case a.JSON:
				return a.PrintJSON(map[string]any{"ok": true, "root": host.Root(), "trusted": !revoke})
			}
			return a.Printf("%s is %s\n", host.Root(), trustStatus)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "stop trusting this project")
	return cmd
}

// trustAndReload marks the project at root as trusted, and reloads host so that its extensions run.
func trustAndReload(ctx context.Context, host *starhost.Host, root string) error {
	if err := hostapi.Get(host).GetDataDir().TrustProject(root); err != nil {
		return err
	}
	return host.Reload(ctx)
}

// promptForTrust asks an interactive user whether to trust each untrusted project.
func (a *app) promptForTrust(ctx context.Context, host *starhost.Host) error {
	for _, root := range hostapi.Get(host).ListUntrustedRoots() {
		if a.JSON || !a.IsInteractive() {
			break
		}
		title := fmt.Sprintf("The extensions in %s will run with all of your permissions.", a.ShortenPath(project.GetExtensionsDir(root)))
		confirmed, err := a.AskConfirmation(ctx, title, "Trust "+root+"?")
		if confirmed {
			err = trustAndReload(ctx, host, root)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
