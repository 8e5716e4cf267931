package command

import (
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.starlark.net/starlark"

	"github.com/starhost-dev/starhost/builtins/contract"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/projectlog"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

func (c *commandSet) newLogsCommand() *cobra.Command {
	var maxCount int
	cmd := &cobra.Command{
		Use: "logs [EXTENSION]", Short: "Show the log of hook and tool calls in this project", Args: RequireArgs(1),
		ValidArgsFunction: c.newTopicCompleter(kindExtension),
		RunE: func(cmd *cobra.Command, args []string) error {
			host, err := c.openHost(cmd.Context(), ModeRead)
			if err != nil {
				return err
			}
			c.ShowMetadata(starhost.ResponseMetadata{Warnings: host.Warnings()}, nil)
			records, err := projectlog.QueryRecords(host, maxCount, strings.Join(args, ""))
			if err != nil {
				return err
			}
			if c.JSON {
				entries := make([]json.RawMessage, len(records))
				for i, record := range records {
					entries[i] = contract.AppendValidatedJSON(nil, record.Dict)
				}
				return c.PrintJSON(map[string]any{"entries": entries})
			}
			if len(records) == 0 {
				c.PrintDiagnostic(terminal.Cyan, "no logs", "nothing has been recorded for "+host.Root())
			}
			var b strings.Builder
			for _, record := range records {
				b.WriteString(c.formatLogRecord(record))
			}
			return c.Out.PrintText(b.String())
		},
	}
	cmd.Flags().IntVarP(&maxCount, "lines", "n", 50, "show the last `N` records; 0 shows all stored records")
	return cmd
}

func (c *Console) formatLogRecord(record projectlog.Record) string {
	screen := c.Out
	timestamp := record.PopString(slog.TimeKey)
	if parsedTime, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
		timestamp = parsedTime.Local().Format(time.DateTime)
	}
	label := strings.ToLower(strings.Replace(record.PopString(slog.LevelKey), "DEBUG-4", "trace", 1))
	message, extensionName, style := record.PopString(slog.MessageKey), record.PopString("extension"), getLevelStyle(label)
	stack := ""
	setOutcome := func(subject, key string) {
		stack = c.ShortenEmbeddedPaths(record.PopString("trace"))
		outcome := record.PopString(key)
		if label, message, style = message, subject+" "+outcome, terminal.Green; outcome != "ok" && outcome != "pass" {
			style = terminal.Red
		}
	}
	switch {
	case label == "debug" && message == "call" && record.GetString("tool") != "":
		setOutcome(record.PopString("tool"), "outcome")
	case label == "debug" && message == "hook" && record.GetString("op") != "":
		setOutcome(record.PopString("phase")+" "+record.PopString("op"), "decision")
	case label == "error" && record.GetString("stack") != "":
		stack = record.PopString("stack")
	}
	if extensionName != "" {
		message = extensionName + ": " + message
	}
	var fields strings.Builder
	for key, value := range record.Entries() {
		text := contract.FormatValue(value)
		if _, isString := value.(starlark.String); isString {
			text = quoteIfNeeded(c.ShortenEmbeddedPaths(text))
		}
		fields.WriteString(" " + contract.FormatValue(key) + "=" + text)
	}
	return screen.ApplyStyle(terminal.Dim, timestamp) + " " + screen.ApplyStyle(style, (label + "     ")[:5]) + " " + terminal.SanitizeLine(message) + screen.ApplyStyle(terminal.Dim, terminal.SanitizeLine(fields.String())) + "\n" +
		formatStack(screen, stack)
}
