package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
)

// diagnoseState verifies that all of the project's state is readable, and reports the state of orphaned projects.
func diagnoseState(ctx context.Context, host *starhost.Host) (diagnostics []diagnostic) {
	if hostapi.Get(host).GetDataDir().CheckWritable() != nil { // diagnoseProject reports it
		return nil
	}
	if store := hostapi.Get(host).DescribeStore(); store != "" {
		diagnostics = append(diagnostics, diagnostic{"store", severityOK, store, ""})
	}
	names, err := hostapi.Get(host).ListStateNames()
	for _, name := range names {
		if err := verifyState(ctx, host, name); err != nil {
			diagnostics = append(diagnostics, diagnostic{name, severityProblem, "its state cannot be read: " + err.Error(), "Restore the file from a backup, or delete it to start with empty state."})
		}
	}
	projects, listErr := command.ListStoredProjects(host)
	if err = errors.Join(err, listErr); err != nil {
		diagnostics = append(diagnostics, diagnostic{"state", severityProblem, err.Error(), ""})
	}
	var orphans []string
	for _, project := range projects {
		if (project.Status == datadir.ProjectMissing || project.Status == datadir.ProjectUnknown) && !project.IsAdopted && len(project.Extensions) > 0 {
			orphans = append(orphans, project.ID)
		}
	}
	if len(orphans) > 0 {
		const maxShown = 3
		detail := fmt.Sprintf("state is stored for %s whose directory is missing or unknown, such as %s",
			command.FormatCount(len(orphans), "project"), strings.Join(orphans[:min(len(orphans), maxShown)], ", "))
		diagnostics = append(diagnostics, diagnostic{"state", severityWarning, detail, "`starhost state projects` lists them, and `starhost state adopt ID` assigns a project's state to this project."})
	}
	return diagnostics
}

func verifyState(ctx context.Context, host *starhost.Host, name string) error {
	tx, err := hostapi.Get(host).BeginStateRead(ctx, name)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	_, err = command.ReadEntries(tx)
	return err
}
