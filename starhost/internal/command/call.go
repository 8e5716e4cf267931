package command

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/hooks"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

// A callDocument is the output of call --json.
type callDocument struct {
	resultHeader
	Result   json.RawMessage `json:"result"`
	Activity *finalActivity  `json:"activity"`
	Links    []starhost.Link `json:"links,omitempty"`
	starhost.ResponseMetadata
}

// A finalActivity is the last Activity of a call.
type finalActivity struct {
	starhost.Activity
	// Outcome is "success", "failure" or "cancelled".
	Outcome    string  `json:"outcome"`
	DurationMS float64 `json:"duration_ms"`
}

func (c *commandSet) newCallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "call TOOL [VALUE...] [KEY=VALUE...]", Short: "Call a tool", Args: RequireArgs(-1, "TOOL"), ValidArgsFunction: c.newCallCompleter(kindTool),
		Long: "Call a tool and print its result.\n\n" +
			"An argument of the form KEY=VALUE sets the parameter named KEY. The other arguments are passed by position.\n" +
			"A string result is printed unchanged, and any other result is printed as JSON.",
		Example: "  starhost call marks.find FIXME\n  starhost call marks.find word=FIXME\n  starhost call marks.find --args '{\"word\": \"FIXME\"}'",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			req := starhost.Request{Tool: args[0]}
			if req.Values, req.Args, err = splitArgs(args[1:]); err != nil {
				return err
			}
			if req.JSON, err = c.readArgsFlag(cmd); err != nil {
				return err
			}
			host, err := c.openHost(cmd.Context(), ModeRun)
			if err != nil {
				return err
			}
			return c.callTool(cmd.Context(), host, req)
		},
	}
	cmd.Flags().String("args", "", argsFlagUsage)
	return parseArgsManually(cmd, false)
}

func (c *commandSet) callTool(ctx context.Context, host *starhost.Host, req starhost.Request) error {
	var lastActivity *finalActivity
	caller := c.newCaller()
	caller.OnActivity = func(activity starhost.Activity) {
		c.showActivity(activity)
		if activity.Depth == 0 && isFinished(activity) {
			lastActivity = &finalActivity{activity, activity.Phase, float64(activity.Duration.Microseconds()) / 1000}
			if activity.Code == starhost.CodeCancelled {
				lastActivity.Outcome = activity.Code
			}
		}
	}
	result, err := host.Do(starhost.WithCaller(c.WithCaller(ctx), caller), req)
	document := callDocument{resultHeader: newResultHeader(err), Activity: lastActivity, Links: result.Links, ResponseMetadata: result.ResponseMetadata}
	if c.JSON {
		document.Result = result.JSON()
	}
	return c.printResponse(result.ResponseMetadata, err, document, func() error {
		c.showLinks(result.Links)
		if text, ok := result.Text(); ok {
			return c.PrintText(text)
		}
		return c.PrintJSON(result.JSON())
	})
}

func (c *Console) showLinks(links []starhost.Link) {
	for _, link := range links {
		c.PrintDiagnostic(terminal.Cyan, "link", link.Name+" "+link.URI)
	}
}

// printResponse prints the host's response. It writes the warnings and feedback of metadata to stderr. It
// then prints document if --json is set, and otherwise calls printPlainText if err is nil.
func (c *Console) printResponse(metadata starhost.ResponseMetadata, err error, document any, printPlainText func() error) error {
	c.ShowMetadata(metadata, err)
	switch {
	case c.JSON:
		return cmp.Or(err, c.PrintJSON(document))
	case err != nil:
		return err
	}
	return printPlainText()
}

func (c *commandSet) newEmitCommand() *cobra.Command {
	var op hooks.Op
	cmd := &cobra.Command{
		Use: "emit OP [KEY=VALUE...]", Short: "Run the hooks for an operation, without performing it", Args: RequireArgs(-1, "OP"), ValidArgs: hooks.ListBuiltinOps(),
		Long: "Run the hooks for an operation, without performing the operation. Use it to try a guard without an agent.\n" +
			"The exit status is 3 if a hook blocks the operation.\n\n" +
			"`starhost doc OP` describes the arguments of a built-in operation, such as shell or patch.",
		Example: "  starhost emit patch path=go.sum\n  starhost emit shell command='git push'",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			op.Name = args[0]
			if op.Args, err = c.readNamedArguments(cmd, args[1:]); err != nil {
				return err
			}
			host, err := c.openHost(cmd.Context(), ModeRun)
			if err != nil {
				return err
			}
			result, err := host.Emit(c.WithCaller(cmd.Context()), op)
			return c.printResponse(result.ResponseMetadata, err, struct {
				resultHeader
				*starhost.Outcome
			}{newResultHeader(err), result}, func() error { return nil })
		},
	}
	cmd.Flags().String("args", "", argsFlagUsage)
	cmd.Flags().BoolVar(&op.After, "after", false, "run the after hooks, as if the operation had been performed")
	return cmd
}

// readNamedArguments merges the KEY=VALUE arguments in keywordArgs with the JSON object of the --args flag.
func (c *Console) readNamedArguments(cmd *cobra.Command, keywordArgs []string) (map[string]any, error) {
	args, err := parseKeywordArgs(keywordArgs)
	if err != nil {
		return nil, err
	}
	object, err := c.readArgsFlag(cmd)
	if object == nil {
		return args, err
	}
	var jsonArgs map[string]json.RawMessage
	err = json.Unmarshal(object, &jsonArgs)
	for name, value := range jsonArgs {
		if args[name] != nil {
			return nil, NewUsageErrorf("%s is given twice", name)
		}
		args[name] = value
	}
	return args, err
}
