package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

type checkFlags struct{ isStrict, shouldFix, shouldShowDiff bool }

func (c *commandSet) newCheckCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use: "check", Short: "Load every extension, and report or fix its errors", Args: RequireArgs(0),
		Long: "Load every extension from its files on disk, analyze it and its test files, and report each error and warning.\n\n" +
			"No tool, hook or test runs. An extension that does not load is an error, even if it has a last good version.",
		RunE: func(cmd *cobra.Command, _ []string) error { return c.runCheck(cmd.Context(), flags) },
	}
	cmd.Flags().BoolVar(&flags.isStrict, "strict", false, "also check every tool against the catalog quality rules")
	cmd.Flags().BoolVar(&flags.shouldFix, "fix", false, "first rewrite Python-only syntax as Starlark, wherever that keeps its meaning")
	cmd.Flags().BoolVar(&flags.shouldShowDiff, "diff", false, "print the changes that --fix would make, and write nothing")
	return cmd
}

// A checkReport is the output of check --json.
type checkReport struct {
	resultHeader
	Findings []starhost.Finding `json:"findings"`
	// Fixed lists the files that --fix changed, or that it would change with --diff.
	Fixed []string `json:"fixed,omitempty"`
	Diff  string   `json:"diff,omitempty"`
}

func (c *commandSet) runCheck(ctx context.Context, flags checkFlags) error {
	host, err := c.openHost(ctx, ModeCheck)
	if err != nil {
		return err
	}
	if text := hostapi.Get(host).FormatTrustWarning(); text != "" {
		c.PrintDiagnostic(terminal.Yellow, "warning", text)
	}
	report := checkReport{Findings: listFindings(ctx, host, flags.isStrict)}
	var fixedFiles []*fixedFile
	if flags.shouldFix || flags.shouldShowDiff {
		if fixedFiles, err = computeFixes(ctx, host, report.Findings); err != nil {
			return err
		}
	}
	for _, file := range fixedFiles {
		if report.Fixed = append(report.Fixed, file.path); flags.shouldShowDiff {
			report.Diff += host.Mask(file.formatDiff(c.ShortenPath(file.path)))
			continue
		}
		if err := file.writeToDisk(); err != nil {
			return err
		}
		c.PrintDiagnostic(terminal.Green, "fixed", fmt.Sprintf("%s in %s", FormatCount(file.fixCount, "error"), c.ShortenPath(file.path)))
	}
	if len(fixedFiles) > 0 && !flags.shouldShowDiff {
		_ = host.Reload(ctx) // Check reports a directory that cannot be listed
		report.Findings = listFindings(ctx, host, flags.isStrict)
	}
	return cmp.Or(ctx.Err(), c.showCheckReport(report, flags.shouldShowDiff))
}

// listFindings returns the findings of the host, followed by those of the test files.
func listFindings(ctx context.Context, host *starhost.Host, isStrict bool) []starhost.Finding {
	return append(host.Check(isStrict), checkTestFiles(ctx, host)...)
}

func hasSafeFix(finding starhost.Finding) bool {
	return finding.Diagnostic != nil && finding.Diagnostic.Fix != nil && finding.Diagnostic.Fix.Safe
}

// showCheckReport prints report. With showsDiff, the diff replaces the findings that it fixes.
func (c *Console) showCheckReport(report checkReport, showsDiff bool) (err error) {
	fixableCount := 0
	for _, finding := range report.Findings {
		style, label := terminal.Red, "error"
		if finding.Warning {
			style, label = terminal.Yellow, "warning"
		}
		if hasSafeFix(finding) {
			fixableCount++
		}
		if !showsDiff || !hasSafeFix(finding) {
			_ = c.Err.PrintText(c.FormatError(c.Err, style, label, finding.Error))
		}
	}
	if fixableCount > 0 {
		c.PrintDiagnostic(terminal.Cyan, "note", "`starhost check --fix` fixes "+FormatCount(fixableCount, "error"))
	}
	firstErrorIndex := slices.IndexFunc(report.Findings, func(finding starhost.Finding) bool { return !finding.Warning })
	if report.resultHeader = newResultHeader(nil); firstErrorIndex >= 0 {
		report.resultHeader = newResultHeader(report.Findings[firstErrorIndex].Error)
	}
	switch {
	case c.JSON:
		report.Findings = append([]starhost.Finding{}, report.Findings...) // not null
		err = c.PrintJSON(report)
	case report.Diff != "":
		err = c.PrintText(report.Diff)
	case firstErrorIndex < 0:
		err = c.Out.PrintText(c.Out.ApplyStyle(terminal.Green, "ok") + "\n")
	}
	if firstErrorIndex >= 0 {
		return ExitStatus(1)
	}
	return err
}
