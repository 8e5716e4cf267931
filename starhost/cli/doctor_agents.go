package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost/internal/install"
)

// diagnoseAgents checks each agent's installation, in the project scope and in the user scope.
func (a *app) diagnoseAgents(cmd *cobra.Command) (diagnostics []diagnostic) {
	for _, installer := range install.ListInstallers() {
		diagnostics = append(diagnostics, a.diagnoseAgent(cmd, installer)...)
	}
	return diagnostics
}

func (a *app) diagnoseAgent(cmd *cobra.Command, installer *install.Installer) (diagnostics []diagnostic) {
	userHome, _ := os.UserHomeDir() // GetStatus reports a missing home directory
	installCommand, hasConfigDir := "starhost install "+installer.Name, false
	for _, scope := range []struct{ description, flag string }{{"in this project", ""}, {"for the user", " --user"}} {
		opts, pathWarning := a.buildInstallOptions(cmd, scope.flag != "")
		if !opts.IsUserScope && pathutil.ResolveRealPath(opts.ProjectDir) == pathutil.ResolveRealPath(userHome) {
			continue // the home directory is not a project
		}
		if _, err := os.Stat(filepath.Join(opts.ProjectDir, "."+installer.Name)); err == nil {
			hasConfigDir = true
		}
		status, err := installer.GetStatus(opts)
		var missing []string
		if err == nil && status != install.StatusMissing {
			missing, err = a.listMissingVariables(cmd.Context(), installer, opts)
		}
		if len(missing) > 0 {
			detail := fmt.Sprintf("the install %s does not pass %s to the MCP server", scope.description, strings.Join(missing, ", "))
			diagnostics = append(diagnostics, diagnostic{installer.Name, severityProblem, detail, fmt.Sprintf("Run `%s%s`, then restart %s.", installCommand, scope.flag, installer.Title)})
		}
		switch {
		case err != nil:
			diagnostics = append(diagnostics, diagnostic{installer.Name, severityProblem, err.Error(), ""})
		case status == install.StatusOutdated:
			detail := fmt.Sprintf("the install %s is outdated, so some hooks may not run", scope.description)
			diagnostics = append(diagnostics, diagnostic{installer.Name, severityProblem, detail, fmt.Sprintf("`%s%s --dry-run` shows what differs.", installCommand, scope.flag)})
		case status == install.StatusCurrent && pathWarning != "":
			diagnostics = append(diagnostics, diagnostic{installer.Name, severityWarning, "installed " + scope.description + ", but " + pathWarning, ""})
		case status == install.StatusCurrent && len(missing) == 0:
			diagnostics = append(diagnostics, diagnostic{installer.Name, severityOK, "installed " + scope.description, ""})
		}
	}
	switch {
	case len(diagnostics) > 0:
		return diagnostics
	case hasConfigDir:
		return []diagnostic{{installer.Name, severityWarning, "not installed, though the project has a ." + installer.Name + " directory", "Run `" + installCommand + "`."}}
	}
	return []diagnostic{{installer.Name, severityOK, "not installed", ""}}
}

// listMissingVariables returns the environment variables that the MCP server needs and that its entry does not name.
func (a *app) listMissingVariables(ctx context.Context, installer *install.Installer, opts install.Options) (_ []string, err error) {
	if opts.Variables, err = a.listServerVariables(ctx, installer, opts.IsUserScope); err != nil {
		return nil, err
	}
	return installer.ListMissingVariables(opts)
}
