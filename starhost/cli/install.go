package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/hooks/agent"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/install"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

func (a *app) newInstallCommand() *cobra.Command {
	return a.configureInstallCommand(&cobra.Command{
		Use:   "install AGENT",
		Short: "Add the hooks and the MCP server to a coding agent's configuration",
		Long: "Add the hooks and the MCP server to a coding agent's configuration.\n" +
			"AGENT is claude, codex, gemini or cursor.\n\n" +
			"Everything else in the configuration files is preserved. Run this command again after you\n" +
			"upgrade starhost; it changes only the entries that are outdated.",
	}, true)
}

func (a *app) newUninstallCommand() *cobra.Command {
	return a.configureInstallCommand(&cobra.Command{Use: "uninstall AGENT", Short: "Remove the hooks and the MCP server from a coding agent's configuration"}, false)
}

// A configReport lists the changes that install or uninstall made, or would make with --dry-run.
type configReport struct {
	OK       bool         `json:"ok"`
	Agent    string       `json:"agent"`
	DryRun   bool         `json:"dry_run"`
	Changes  []fileChange `json:"changes"`
	Warnings []string     `json:"warnings,omitempty"`
}

type fileChange struct {
	File   string `json:"file"`
	Action string `json:"action"` // create, update or delete
	Diff   string `json:"diff"`
}

func (a *app) configureInstallCommand(cmd *cobra.Command, isInstall bool) *cobra.Command {
	var isUserScope, dryRun bool
	cmd.Flags().BoolVar(&isUserScope, "user", false, "change the user's configuration instead of the project's")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes without making them")
	cmd.Args, cmd.ValidArgs = cobra.ExactArgs(1), agent.ListNames()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		codingAgent, err := lookupAgent(args[0])
		if err != nil {
			return err
		}
		installer := install.NewInstaller(codingAgent)
		opts, warning := a.buildInstallOptions(cmd, isUserScope)
		report, buildPlan := configReport{OK: true, Agent: installer.Name, DryRun: dryRun, Changes: []fileChange{}}, installer.PlanUninstall
		if isInstall {
			buildPlan = installer.PlanInstall
			if opts.Variables, err = a.listServerVariables(cmd.Context(), installer, isUserScope); err != nil {
				return err
			}
		}
		plan, err := buildPlan(opts)
		if err == nil && !dryRun {
			err = plan.ApplyChanges()
		}
		if err != nil {
			return err
		}
		for _, change := range plan.Changes {
			report.Changes = append(report.Changes, a.describeChange(change))
		}
		if isInstall {
			report.Warnings = []string{warning, a.checkDuplicateInstall(cmd, installer, isUserScope)}
			if len(plan.Changes) > 0 && !dryRun {
				report.Warnings = append(report.Warnings, installer.PostInstallNotice)
			}
			report.Warnings = slices.DeleteFunc(report.Warnings, func(message string) bool { return message == "" })
		}
		return a.showConfigReport(report, isInstall)
	}
	return cmd
}

// buildInstallOptions returns the options for the user's or the project's configuration, and
// a warning if the agent might not find the program in opts.Command.
func (a *app) buildInstallOptions(cmd *cobra.Command, isUserScope bool) (opts install.Options, warning string) {
	opts = install.Options{ProjectDir: project.FindRoot(a.Dir, a.Getenv), IsUserScope: isUserScope, Getenv: a.Getenv}
	opts.CommandPrefix = strings.Fields(cmd.Parent().CommandPath())[1:]
	if dir, err := datadir.GetDefaultPath(a.Getenv); err == nil || a.baseOptions.DataDir != "" {
		if dataDir := datadir.New(cmp.Or(a.baseOptions.DataDir, dir)); !errors.Is(dataDir.CheckWritable(), datadir.ErrNewerFormat) {
			opts.BackupDir = dataDir.GetBackupsDir()
		}
	}
	opts.Command, warning = resolveProgramName(isUserScope)
	return opts, warning
}

// listServerVariables returns the sorted names of the environment variables that the agent must be
// configured to pass to the MCP server. An untrusted project adds none to the user's configuration.
func (a *app) listServerVariables(ctx context.Context, installer *install.Installer, isUserScope bool) ([]string, error) {
	if !installer.FiltersEnvironment {
		return nil, nil
	}
	host, err := a.openHostForMode(ctx, command.ModeRead)
	if err != nil {
		return nil, err
	}
	names := append(hostapi.Get(host).ListVariables(!isUserScope), "STARHOST_HOME")
	for _, name := range []string{hostapi.StoreVariable, hostapi.NamespaceVariable} {
		if a.Getenv(name) != "" { // otherwise the server and the hooks would use different state
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// resolveProgramName returns the name or path of this program to write to an agent's configuration.
// A team shares a project's files, so for a project it prefers any bare name that is found on PATH.
func resolveProgramName(isUserScope bool) (command, warning string) {
	executable, err := os.Executable()
	if err != nil {
		return agent.MCPServerName, ""
	}
	name := strings.TrimSuffix(filepath.Base(executable), ".exe")
	for _, bareName := range []string{agent.MCPServerName, name} {
		if foundPath, err := exec.LookPath(bareName); err == nil && isSameFile(foundPath, executable) {
			return bareName, ""
		}
	}
	foundPath, err := exec.LookPath(name)
	switch {
	case err == nil && isUserScope:
		return executable, ""
	case err == nil:
		return name, fmt.Sprintf("the agent will run %s, which is first on PATH, and not this program, %s", foundPath, executable)
	case strings.Contains(executable, "go-build"): // a temporary executable from "go run"
		return name, name + " is not on PATH, and the agent can't run its hooks until it is"
	}
	warning = fmt.Sprintf("%s is not on PATH, so the configuration names it as %s", name, executable)
	if !isUserScope {
		warning += ", which only works on this machine; put it on PATH and install again before you commit the files"
	}
	return executable, warning
}

func isSameFile(firstPath, secondPath string) bool {
	firstInfo, err := os.Stat(firstPath)
	secondInfo, secondErr := os.Stat(secondPath)
	return err == nil && secondErr == nil && os.SameFile(firstInfo, secondInfo)
}

// checkDuplicateInstall returns a warning if the hooks are also installed in the other scope (user or project).
func (a *app) checkDuplicateInstall(cmd *cobra.Command, installer *install.Installer, isUserScope bool) string {
	opts, _ := a.buildInstallOptions(cmd, !isUserScope)
	if status, err := installer.GetStatus(opts); err != nil || status == install.StatusMissing {
		return ""
	}
	return fmt.Sprintf("%s has the hooks both in this project and for the user, so each may run twice; "+
		"`starhost uninstall %s`, with or without --user, removes one set", installer.Title, installer.Name)
}

func (a *app) describeChange(planned install.Change) fileChange {
	change := fileChange{File: planned.Path, Action: "update"}
	switch {
	case planned.Before == nil:
		change.Action = "create"
	case planned.After == nil:
		change.Action = "delete"
	}
	change.Diff = formatRedactedDiff(a.ShortenPath(planned.Path), planned.Before, planned.After)
	return change
}

func (a *app) showConfigReport(report configReport, isInstall bool) error {
	var text strings.Builder
	for _, change := range report.Changes {
		if report.DryRun {
			fmt.Fprintf(&text, "would %s %s\n%s", change.Action, a.ShortenPath(change.File), change.Diff)
		} else {
			fmt.Fprintf(&text, "%sd %s\n", change.Action, a.ShortenPath(change.File))
		}
	}
	unchanged := "is not installed"
	if isInstall {
		unchanged = "is up to date"
	}
	for _, warning := range report.Warnings {
		defer a.PrintDiagnostic(terminal.Yellow, "warning", warning)
	}
	if a.JSON {
		return a.PrintJSON(report)
	}
	return a.PrintText(cmp.Or(text.String(), fmt.Sprintf("nothing to change: %s %s", report.Agent, unchanged)))
}
