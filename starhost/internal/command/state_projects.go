package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A StoredProject is a project in the data directory, with the extensions that have state in it.
type StoredProject struct {
	datadir.StoredProject
	Extensions []string `json:"extensions"`
}

func (project StoredProject) openStore() *state.Bolt {
	return state.NewBolt(func(string) (string, error) { return project.StateDir, nil })
}

// ListStoredProjects returns the projects in the host's data directory.
func ListStoredProjects(host *starhost.Host) ([]StoredProject, error) {
	stored, err := hostapi.Get(host).GetDataDir().ListProjects(host.Root())
	projects := make([]StoredProject, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		var names []string
		projects[i].StoredProject = stored[i]
		names, err = projects[i].openStore().Extensions(stored[i].Root)
		projects[i].Extensions = append([]string{}, names...)
	}
	return projects, err
}

func (c *commandSet) openStoredProjects(ctx context.Context) (*starhost.Host, []StoredProject, error) {
	host, err := c.openHost(ctx, ModeRead)
	if err != nil {
		return nil, nil, err
	}
	projects, err := ListStoredProjects(host)
	return host, projects, err
}

func (c *commandSet) newStateProjectsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "projects", Short: "List the stored projects, and show whether each one's directory still exists", Args: RequireArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, projects, err := c.openStoredProjects(cmd.Context())
			if err != nil {
				return err
			}
			if store := hostapi.Get(host).DescribeStore(); store != "" {
				c.PrintDiagnostic(terminal.Cyan, "note", "these are the projects in the data directory, but state is now kept in "+store)
			}
			if c.JSON {
				return c.PrintJSON(map[string][]StoredProject{"projects": projects})
			}
			if len(projects) == 0 {
				c.PrintDiagnostic(terminal.Cyan, "no projects", "the data directory holds none")
			}
			rows := make([][]string, len(projects))
			for i, project := range projects {
				status := string(project.Status)
				if project.IsAdopted {
					status += ", adopted"
				}
				rows[i] = []string{project.ID, status, cmp.Or(project.Root, "-"), cmp.Or(strings.Join(project.Extensions, ", "), "no state")}
			}
			return c.Out.PrintText(c.Out.FormatColumns(rows, terminal.Cyan))
		},
	}
}

// An adoptionResult is the result of copying one extension's state.
type adoptionResult struct {
	Name        string `json:"name"`
	CopiedCount int    `json:"copied"`
	// KeptKeys are the keys that already have a different value in the current project, and were not
	// overwritten.
	KeptKeys []string `json:"kept"`
}

func (c *commandSet) newStateAdoptCommand() *cobra.Command {
	return &cobra.Command{
		Use: "adopt ID", Short: "Copy a stored project's state into this project, keeping existing keys", Args: RequireArgs(0, "ID"),
		Long: "Copy a stored project's state into this project. A key that this project already has keeps its value,\n" +
			"and the stored project keeps all of its state. ID is an ID that `starhost state projects` prints, or a unique prefix of one.",
		RunE: func(cmd *cobra.Command, args []string) error {
			host, projects, err := c.openStoredProjects(cmd.Context())
			if err != nil {
				return err
			}
			source, err := findStoredProject(projects, args[0])
			if err != nil {
				return err
			}
			adoptions := make([]adoptionResult, len(source.Extensions))
			for i, name := range source.Extensions {
				if adoptions[i], err = adoptState(cmd.Context(), host, source, name); err != nil {
					return fmt.Errorf("adopting the state of %s: %w", name, err)
				}
			}
			if err := hostapi.Get(host).GetDataDir().MarkAdopted(source.ID, host.Root()); err != nil {
				return err
			}
			return c.printAdoptions(source.ID, adoptions)
		},
	}
}

func findStoredProject(projects []StoredProject, id string) (StoredProject, error) {
	matches := slices.DeleteFunc(slices.Clone(projects), func(project StoredProject) bool { return project.ID != id })
	if len(matches) == 0 && id != "" {
		matches = slices.DeleteFunc(projects, func(project StoredProject) bool { return !strings.HasPrefix(project.ID, id) })
	}
	switch {
	case len(matches) == 0:
		return StoredProject{}, newNotFoundErrorf("there is no stored project %q; `starhost state projects` lists them", id)
	case len(matches) > 1:
		return StoredProject{}, NewUsageErrorf("ID %q matches %d stored projects; expected one", id, len(matches))
	case matches[0].Status == datadir.ProjectCurrent:
		return StoredProject{}, NewUsageErrorf("ID %q is the current project; expected another one", id)
	}
	return matches[0], nil
}

// adoptState copies the keys that the current project lacks, in one transaction.
// It never holds both stores at once, so two adoptions cannot deadlock.
func adoptState(ctx context.Context, host *starhost.Host, source StoredProject, name string) (adoptionResult, error) {
	result := adoptionResult{Name: name, KeptKeys: []string{}}
	sourceTx, err := source.openStore().Begin(ctx, state.Scope{Extension: name})
	if err != nil {
		return result, err
	}
	entries, err := ReadEntries(sourceTx)
	if err = cmp.Or(err, sourceTx.Rollback()); err != nil {
		return result, err
	}
	targetTx, err := hostapi.Get(host).BeginStoredStateTx(ctx, name)
	if err != nil {
		return result, err
	}
	defer targetTx.Rollback() //nolint:errcheck // has no effect after Commit
	for _, entry := range entries {
		value, exists, err := targetTx.Get(entry.Key)
		if err == nil && !exists {
			result.CopiedCount++
			err = targetTx.Put(entry.Key, entry.Value)
		}
		if err != nil {
			return result, err
		}
		if exists && !slices.Equal(value, entry.Value) {
			result.KeptKeys = append(result.KeptKeys, host.Mask(entry.Key))
		}
	}
	return result, targetTx.Commit()
}

func (c *Console) printAdoptions(id string, adoptions []adoptionResult) error {
	if c.JSON {
		return c.PrintJSON(struct {
			resultHeader
			ID         string           `json:"id"`
			Extensions []adoptionResult `json:"extensions"`
		}{newResultHeader(nil), id, adoptions})
	}
	if len(adoptions) == 0 {
		c.PrintDiagnostic(terminal.Cyan, "no state", id+" has none to adopt")
	}
	rows := make([][]string, len(adoptions))
	for i, adoption := range adoptions {
		if rows[i] = []string{adoption.Name, "copied " + FormatCount(adoption.CopiedCount, "key")}; len(adoption.KeptKeys) > 0 {
			rows[i][1] += fmt.Sprintf("; kept this project's value of %q", adoption.KeptKeys)
		}
	}
	return c.Out.PrintText(c.Out.FormatColumns(rows, terminal.Cyan))
}
