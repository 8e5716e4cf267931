package command

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost"
)

func (c *commandSet) newRunCommand() *cobra.Command {
	return parseArgsManually(&cobra.Command{
		Use: "run NAME [ARG...]", Short: "Run a slash command", Args: RequireArgs(-1, "NAME"),
		Long: "Run a slash command that an extension defines.\n\n" +
			"The command receives every argument except starhost's own flags. Arguments after -- are always passed to it.",
		ValidArgsFunction: c.newTopicCompleter(kindCommand),
		RunE: c.wrapWithHost(func(cmd *cobra.Command, host *starhost.Host, args []string) error {
			reply, err := host.Run(c.WithCaller(cmd.Context()), args[0], args[1:]...)
			text := strings.Trim(reply.Title+"\n"+reply.Body, "\n")
			if err == nil && !reply.OK {
				err = &starhost.Error{Code: starhost.CodeFailed, Message: cmp.Or(text, args[0]+" failed"), Data: reply.Data}
			}
			return c.printResponse(reply.ResponseMetadata, err, struct {
				*starhost.Reply
				Error *starhost.Error `json:"error"`
			}{reply, newResultHeader(err).Error}, func() error {
				if text == "" && !isNull(reply.Data) {
					return c.PrintJSON(reply.Data)
				}
				return c.PrintText(text)
			})
		}),
	}, true)
}

func isNull(data json.RawMessage) bool { return len(data) == 0 || string(data) == "null" }

// wrapWithHost returns a RunE function that opens the host for running handlers, and then calls run.
func (c *commandSet) wrapWithHost(run func(*cobra.Command, *starhost.Host, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		host, err := c.openHost(cmd.Context(), ModeRun)
		if err != nil {
			return err
		}
		return run(cmd, host, args)
	}
}

func (c *commandSet) newContextCommand() *cobra.Command {
	return &cobra.Command{
		Use: "context", Short: "Print the prompt, context and warnings that a model would get now", Args: RequireArgs(0),
		RunE: c.wrapWithHost(func(cmd *cobra.Command, host *starhost.Host, _ []string) error {
			modelContext := host.BuildModelContext(c.WithCaller(cmd.Context()))
			c.ShowMetadata(modelContext.ResponseMetadata, nil)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			return c.PrintJSON(struct {
				*starhost.ModelContext
				Warnings []string `json:"warnings"`
			}{modelContext, append([]string{}, modelContext.Warnings...)})
		}),
	}
}

func (c *commandSet) newResourceCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resource URI", Short: "Print the content of a resource", Args: RequireArgs(0, "URI"), ValidArgsFunction: c.newTopicCompleter(kindResource),
		RunE: c.wrapWithHost(func(cmd *cobra.Command, host *starhost.Host, args []string) error {
			resource, err := host.Resource(c.WithCaller(cmd.Context()), args[0])
			return c.printResponse(resource.ResponseMetadata, err, struct {
				resultHeader
				*starhost.Resource
			}{newResultHeader(err), resource}, func() error {
				if resource.Data == "" {
					return c.PrintText(resource.Text)
				}
				data, err := base64.StdEncoding.DecodeString(resource.Data)
				if err != nil {
					return err
				}
				return c.Printf("%s", data)
			})
		}),
	}
}

func (c *commandSet) newPromptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prompt NAME [KEY=VALUE...]", Short: "Print a prompt, built from the given arguments", Args: RequireArgs(-1, "NAME"), ValidArgsFunction: c.newCallCompleter(kindPrompt),
		RunE: c.wrapWithHost(func(cmd *cobra.Command, host *starhost.Host, args []string) error {
			promptArgs, err := c.readNamedArguments(cmd, args[1:])
			if err != nil {
				return err
			}
			prompt, err := host.Prompt(c.WithCaller(cmd.Context()), args[0], promptArgs)
			return c.printResponse(prompt.ResponseMetadata, err, struct {
				resultHeader
				*starhost.Prompt
			}{newResultHeader(err), prompt}, func() error { return c.PrintText(formatMessages(prompt.Messages)) })
		}),
	}
	cmd.Flags().String("args", "", argsFlagUsage)
	return cmd
}

// formatMessages formats the messages of a prompt, each prefixed with its role. The prefix is omitted if
// there is only one message and its role is "user".
func formatMessages(messages []starhost.Message) string {
	parts := make([]string, len(messages))
	for i, message := range messages {
		if parts[i] = message.Content.Text; message.Content.Type != "text" {
			parts[i] = fmt.Sprintf("[%s %s]\n%s", message.Content.Type, cmp.Or(message.Content.URI, message.Content.MIMEType), message.Content.Text)
		}
		if len(messages) > 1 || message.Role != "user" {
			parts[i] = message.Role + ": " + strings.TrimRight(parts[i], "\n")
		}
	}
	return strings.Join(parts, "\n\n")
}

func (c *commandSet) newCompleteCommand() *cobra.Command {
	return parseArgsManually(&cobra.Command{
		Use: "complete REF ARG [PARTIAL]", Short: "Suggest values for an argument of a prompt or a resource template", Args: RequireArgs(1, "REF", "ARG"),
		Long: "Suggest values for the argument ARG. REF is the name of a prompt or the URI template of a resource.\n" +
			"PARTIAL is the part of the value that has been typed so far.",
		Example: "  starhost complete review file src/\n  starhost complete 'notes://day/{date}' date 2027-",
		RunE: c.wrapWithHost(func(cmd *cobra.Command, host *starhost.Host, args []string) error {
			values, err := host.Complete(c.WithCaller(cmd.Context()), args[0], args[1], strings.Join(args[2:], ""))
			metadata := starhost.ResponseMetadata{Warnings: host.Warnings()}
			return c.printResponse(metadata, err, struct {
				resultHeader
				Values   []string `json:"values"`
				Warnings []string `json:"warnings,omitempty"`
			}{newResultHeader(err), append([]string{}, values...), metadata.Warnings}, func() error { return c.PrintText(strings.Join(values, "\n")) })
		}),
	}, false)
}

func newNotFoundErrorf(format string, args ...any) *starhost.Error {
	return extension.Errorf(starhost.CodeNotFound, format, args...)
}
