package command

import (
	"cmp"
	"strings"
	"time"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

func isFinished(activity starhost.Activity) bool {
	return activity.Phase == starhost.PhaseSuccess || activity.Phase == starhost.PhaseFailure
}

// showActivity displays one Activity update on stderr.
func (c *Console) showActivity(activity starhost.Activity) {
	screen, indent := c.Err, strings.Repeat("  ", activity.Depth)
	switch {
	case screen.IsAnimated() && isFinished(activity):
		_ = screen.FinishTask(activity.ID, terminal.IndentLines(formatFinalActivity(screen, activity)+formatBlocks(screen, activity.Content), indent))
	case screen.IsAnimated():
		screen.ShowTask(terminal.Task{ID: activity.ID, Depth: activity.Depth, Title: strings.TrimSuffix(activity.Headline+" · "+activity.Summary, " · "), Lines: formatLiveLines(screen, activity.Content)})
	case activity.Declared || screen.IsTerminal():
		text := terminal.IndentLines(formatPlainActivity(screen, activity)+formatBlocks(screen, activity.Content), indent)
		// Print consecutive identical progress updates only once.
		if previousText := c.lastActivityText.Swap(&text); previousText == nil || *previousText != text || activity.Phase != starhost.PhaseProgress {
			_ = screen.PrintText(text)
		}
	}
}

// getFailureLabel returns the display label for the error code of a failed call.
func getFailureLabel(code string) string {
	switch code {
	case starhost.CodeCancelled, starhost.CodeBlocked, starhost.CodeDenied:
		return code
	case starhost.CodeTimeout:
		return "timed out"
	}
	return "failed"
}

func formatPlainActivity(screen *terminal.Screen, activity starhost.Activity) string {
	summary := activity.Summary
	switch activity.Phase {
	case starhost.PhaseStart:
		summary = cmp.Or(summary, "started")
	case starhost.PhaseProgress:
		summary = cmp.Or(summary, "running")
	case starhost.PhaseSuccess:
		summary = cmp.Or(summary, "done")
	default: // always include the host's failure label, even if the tool supplied a summary
		if label := getFailureLabel(activity.Code); summary == "" || strings.EqualFold(summary, label) {
			summary = label
		} else {
			summary += " (" + label + ")"
		}
	}
	return screen.FormatLabeledLine(terminal.Plain, activity.Headline, summary)
}

func formatFinalActivity(screen *terminal.Screen, activity starhost.Activity) string {
	statusIcon, timing := screen.ApplyStyle(terminal.Green, "✓"), formatDuration(activity.Duration)
	if activity.Phase == starhost.PhaseFailure {
		statusIcon, timing = screen.ApplyStyle(terminal.Red, "✗"), getFailureLabel(activity.Code)+" after "+timing
	}
	line := statusIcon + " " + screen.ApplyStyle(terminal.Bold, terminal.SanitizeLine(activity.Headline))
	if activity.Summary != "" {
		line += " · " + terminal.SanitizeLine(activity.Summary)
	}
	return line + " " + screen.ApplyStyle(terminal.Dim, timing) + "\n"
}

// formatDuration rounds duration to 100 ms if it is at least one second, and otherwise to 1 ms.
func formatDuration(duration time.Duration) string {
	if duration >= time.Second {
		return duration.Round(100 * time.Millisecond).String()
	}
	return max(duration.Round(time.Millisecond), time.Millisecond).String()
}

func formatBlocks(screen *terminal.Screen, blocks []starhost.Block) string {
	var b strings.Builder
	for _, block := range blocks {
		switch block.Kind {
		case "markdown":
			b.WriteString(screen.FormatMarkdown(block.Text))
		case "code":
			b.WriteString(screen.FormatCode(block.Text, block.Language))
		case "diff":
			b.WriteString(screen.FormatDiff(block.Text))
		case "table":
			rows, truncationNotice := block.Rows, ""
			if lastIndex := len(rows) - 1; block.Cut && lastIndex >= 0 {
				rows, truncationNotice = rows[:lastIndex], screen.ApplyStyle(terminal.Dim, strings.Join(rows[lastIndex], " "))+"\n"
			}
			b.WriteString(screen.FormatTable(block.Columns, rows) + truncationNotice)
		case "progress":
			b.WriteString(screen.FormatProgress(block.Text, block.Value, block.Total) + "\n")
		default:
			b.WriteString(screen.FormatCode(block.Text, ""))
		}
	}
	return terminal.IndentLines(b.String(), "  ")
}

// formatLiveLines returns the lines to display for a running call: each progress bar, and the last
// maxLinesPerBlock lines of every other block.
func formatLiveLines(screen *terminal.Screen, blocks []starhost.Block) (lines []string) {
	const maxLinesPerBlock = 5
	for _, block := range blocks {
		text := block.Text
		switch block.Kind {
		case "progress":
			text = screen.FormatProgress(block.Text, block.Value, block.Total)
		case "table":
			text = screen.FormatColumns(block.Rows)
		}
		if text = strings.TrimRight(terminal.SanitizeText(text), "\n"); text != "" {
			blockLines := strings.Split(text, "\n")
			lines = append(lines, blockLines[max(len(blockLines)-maxLinesPerBlock, 0):]...)
		}
	}
	return lines
}
