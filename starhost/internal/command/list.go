package command

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// loadCatalog opens the host and returns the catalog that [starhost.Host.Search] builds for match. It
// prints the catalog's warnings, and the load errors of untrusted extensions.
func (c *commandSet) loadCatalog(cmd *cobra.Command, match func(name string) bool) (*starhost.Host, *starhost.Catalog, error) {
	host, err := c.openHost(cmd.Context(), ModeRead)
	if err != nil {
		return nil, nil, err
	}
	catalog := host.Search(c.WithCaller(cmd.Context()), match)
	c.ShowMetadata(catalog.ResponseMetadata, nil)
	for _, ext := range catalog.Extensions {
		if ext.Untrusted && ext.Error != nil { // the host's warning mentions only the missing trust
			c.showWarning(ext.Name+" failed to load: "+ext.Error.Error(), ext.Error)
		}
	}
	return host, catalog, nil
}

func (c *commandSet) newListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the extensions, with their status, tools and hooks", Args: RequireArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, catalog, err := c.loadCatalog(cmd, nil)
			if err != nil {
				return err
			}
			if c.JSON {
				return c.PrintJSON(struct {
					Extensions []starhost.ExtensionInfo `json:"extensions"`
					Warnings   []string                 `json:"warnings,omitempty"`
				}{catalog.Extensions, catalog.Warnings})
			}
			if len(catalog.Extensions) == 0 {
				c.PrintDiagnostic(terminal.Cyan, "no extensions", "`starhost init` creates an example extension")
			}
			sections, topics := make([]string, len(catalog.Extensions)), groupTopicsByExtension(catalog)
			for i, ext := range catalog.Extensions {
				sections[i] = c.formatExtension(ext, topics.getTopics(ext))
			}
			return c.Out.PrintText(strings.Join(sections, "\n"))
		},
	}
}

// GetStatusStyle returns the color for an extension's status or for the type of a reload event.
func GetStatusStyle(status string) terminal.Style {
	switch starhost.Status(status) {
	case starhost.StatusOK, "loaded":
		return terminal.Green
	case starhost.StatusFailed:
		return terminal.Red
	}
	return terminal.Yellow
}

// formatExtension formats the status and description of ext, followed by its topics and hooks.
func (c *Console) formatExtension(ext starhost.ExtensionInfo, topics []helpTopic) string {
	screen, status := c.Out, string(ext.Status)
	if ext.Untrusted {
		status += ", untrusted"
	}
	text := fmt.Sprintf("%s  %s  %s\n", screen.ApplyStyle(terminal.Bold, terminal.SanitizeLine(strings.TrimSpace(ext.Name+" "+ext.Version))),
		screen.ApplyStyle(GetStatusStyle(status), status), screen.ApplyStyle(terminal.Dim, terminal.SanitizeLine(c.ShortenPath(ext.File))))
	if ext.Description != "" {
		text += terminal.IndentLines(terminal.SanitizeText(ext.Description), "  ")
	}
	var rows [][]string
	for _, t := range topics {
		rows = append(rows, []string{t.Kind, t.Name, t.Summary})
	}
	for _, hook := range ext.Hooks {
		kind, phase := "hook", "before"
		if hook.Guard {
			kind = "guard"
		} else if hook.After {
			phase = "after"
		}
		rows = append(rows, []string{kind, phase + " " + strings.Join(hook.Ops, ", "), terminal.FormatPosition(c.ShortenPath(hook.File), hook.Line, 0)})
	}
	return text + terminal.IndentLines(screen.FormatColumns(rows, terminal.Dim, terminal.Cyan), "  ")
}
