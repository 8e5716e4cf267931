package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A diagnostic is the result of one check of the doctor command.
type diagnostic struct {
	Subject  string   `json:"subject"`
	Severity severity `json:"status"`
	Detail   string   `json:"detail"`
	Hint     string   `json:"hint,omitempty"`
}

// A severity classifies a diagnostic. severityProblem makes doctor exit with status 1.
type severity string

const (
	severityOK      severity = "ok"
	severityWarning severity = "warning"
	severityProblem severity = "problem"
)

func (a *app) newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Diagnose problems with the project, its extensions and the agent installations", Args: command.RequireArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, err := a.openHostForMode(cmd.Context(), command.ModeRead)
			if err != nil {
				return err
			}
			diagnostics := slices.Concat(a.diagnoseProject(host), a.diagnoseExtensions(cmd.Context(), host), diagnoseState(cmd.Context(), host), a.diagnoseAgents(cmd))
			ok := !slices.ContainsFunc(diagnostics, func(entry diagnostic) bool { return entry.Severity == severityProblem })
			if a.JSON {
				err = a.PrintJSON(struct {
					OK     bool         `json:"ok"`
					Checks []diagnostic `json:"checks"`
				}{ok, diagnostics})
			} else {
				err = a.Out.PrintText(a.formatDiagnostics(diagnostics))
			}
			if !ok {
				return command.ExitStatus(1)
			}
			return err
		},
	}
}

func (a *app) formatDiagnostics(diagnostics []diagnostic) (text string) {
	screen, styles := a.Out, map[severity]terminal.Style{severityOK: terminal.Green, severityWarning: terminal.Yellow, severityProblem: terminal.Red}
	for _, entry := range diagnostics {
		text += screen.ApplyStyle(styles[entry.Severity], fmt.Sprintf("%-8s", entry.Severity)) + screen.FormatLabeledLine(terminal.Bold, entry.Subject, a.ShortenEmbeddedPaths(entry.Detail))
		if entry.Hint != "" {
			text += terminal.IndentLines(screen.FormatLabeledLine(terminal.Cyan, "hint", entry.Hint), "        ")
		}
	}
	return text
}

func (a *app) diagnoseProject(host *starhost.Host) []diagnostic {
	dataDir := hostapi.Get(host).GetDataDir()
	diagnostics := []diagnostic{{"version", severityOK, getVersion(), ""}, {"root", severityOK, host.Root(), ""}}
	if err := dataDir.CheckWritable(); err != nil {
		diagnostics = append(diagnostics, diagnostic{"home", severityProblem, err.Error(), "State, trust and last good versions are stored in this directory. Set STARHOST_HOME to use another one."})
	} else {
		diagnostics = append(diagnostics, diagnostic{"home", severityOK, dataDir.GetPath(), ""})
	}
	for _, dir := range host.Dirs() {
		switch _, err := os.ReadDir(dir); {
		case err == nil:
			diagnostics = append(diagnostics, diagnostic{"directory", severityOK, a.ShortenPath(dir), ""})
		case os.IsNotExist(err):
			diagnostics = append(diagnostics, diagnostic{"directory", severityOK, a.ShortenPath(dir) + " (doesn't exist)", ""})
		default:
			diagnostics = append(diagnostics, diagnostic{"directory", severityProblem, err.Error(), ""})
		}
	}
	for _, root := range hostapi.Get(host).ListUntrustedRoots() {
		if root != host.Root() {
			diagnostics = append(diagnostics, diagnostic{"trust", severityProblem, "the enclosing project " + root + " is untrusted, so its extensions don't run", "Read them, then run `starhost trust` there."})
		}
	}
	switch trusted, _ := dataDir.IsTrusted(host.Root()); { // an unreadable data directory is reported above
	case hostapi.Get(host).IsUntrusted():
		return append(diagnostics, diagnostic{"trust", severityProblem, "the project is untrusted, so its extensions don't run", "Read them, then run `starhost trust`."})
	case trusted:
		return append(diagnostics, diagnostic{"trust", severityOK, "the project is trusted", ""})
	}
	return append(diagnostics, diagnostic{"trust", severityOK, "not granted, and not needed for this run", ""})
}

func (a *app) diagnoseExtensions(ctx context.Context, host *starhost.Host) (diagnostics []diagnostic) {
	catalog := host.Catalog(a.WithCaller(ctx))
	if len(catalog.Extensions) == 0 {
		return []diagnostic{{"extensions", severityWarning, "there are none", "An entry is NAME.star or NAME/extension.star, unless NAME starts with _ or a dot. `starhost init` creates one."}}
	}
	for _, ext := range catalog.Extensions {
		diagnostics = append(diagnostics, diagnoseExtensionStatus(ext))
		for _, name := range ext.Secrets {
			if a.Getenv(name) == "" {
				diagnostics = append(diagnostics, diagnostic{ext.Name, severityWarning, "the secret " + name + " is not set", "Set it in the environment of the process that starts starhost."})
			}
		}
	}
	loadErrors := host.LoadErrors()
	for _, finding := range host.Check(false) {
		// Load errors are already reported above. Each one matches only one finding, because
		// Check lists it before any other finding that has the same position.
		if i := slices.IndexFunc(loadErrors, func(loadErr *starhost.Error) bool { return hasSamePosition(loadErr, finding.Error) }); i >= 0 {
			loadErrors = slices.Delete(loadErrors, i, i+1)
			continue
		}
		entry := diagnostic{cmp.Or(finding.Extension, "conflict"), severityProblem, finding.Error.Error(), finding.Error.Hint}
		if finding.Warning {
			entry.Severity = severityWarning
		}
		diagnostics = append(diagnostics, entry)
	}
	// catalog.Warnings starts with host.Warnings. The remaining ones come from the activation callbacks.
	for _, warning := range catalog.Warnings[min(len(host.Warnings()), len(catalog.Warnings)):] {
		diagnostics = append(diagnostics, diagnostic{"activation", severityWarning, warning, ""})
	}
	return diagnostics
}

func hasSamePosition(first, second *starhost.Error) bool {
	return first.File == second.File && first.Line == second.Line && first.Column == second.Column
}

func diagnoseExtensionStatus(ext starhost.ExtensionInfo) diagnostic {
	switch {
	case ext.Status == starhost.StatusStale:
		return diagnostic{ext.Name, severityProblem, "stale, so its last good version runs: " + ext.Error.Error(), ext.Error.Hint}
	case ext.Status == starhost.StatusFailed:
		return diagnostic{ext.Name, severityProblem, "failed to load: " + ext.Error.Error(), ext.Error.Hint}
	case ext.Untrusted:
		return diagnostic{ext.Name, severityWarning, "untrusted: " + ext.File, ""}
	case ext.Status == starhost.StatusInactive:
		return diagnostic{ext.Name, severityWarning, "inactive, because its activation returned false; only its hooks run: " + ext.File, ""}
	case ext.Status == starhost.StatusShadowed:
		return diagnostic{ext.Name, severityWarning, "shadowed by a later extension with the same name; only its guards run: " + ext.File, ""}
	}
	return diagnostic{ext.Name, severityOK, fmt.Sprintf("%s and %s from %s", command.FormatCount(len(ext.Tools), "tool"), command.FormatCount(len(ext.Hooks), "hook"), ext.File), ""}
}
