package command

import (
	"cmp"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/sandbox"
)

// An evalDocument is the output of eval --json.
type evalDocument struct {
	resultHeader
	Result json.RawMessage `json:"result"`
	Output string          `json:"output"`
	Links  []starhost.Link `json:"links,omitempty"`
	starhost.ResponseMetadata
}

func (c *commandSet) newEvalCommand() *cobra.Command {
	return parseArgsManually(&cobra.Command{
		Use: "eval CODE|-", Short: "Run Starlark code that calls the tools, in a sandbox", Args: RequireArgs(0, "CODE"),
		Long: "Run Starlark code in a child process that has access only to the tools, and print the value of its last expression.\n" +
			"A string is printed unchanged, and any other value is printed as JSON. If CODE is -, the code is read from stdin.\n\n" +
			"The timeout is 30s, unless --timeout is set. Time spent in tool calls does not count toward it.",
		Example:           "  starhost eval 'marks.find(\"FIXME\")[0].file'\n  starhost eval 'doc()'\n  starhost eval - < report.star",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			code := []byte(args[0])
			if args[0] == "-" {
				if code, err = c.readInput("-"); err != nil {
					return err
				}
			}
			host, err := c.openHost(cmd.Context(), ModeRun)
			if err != nil {
				return err
			}
			session, err := c.newSandboxSession(host)
			if err != nil {
				return err
			}
			return c.showEvaluation(session.Eval(c.WithCaller(cmd.Context()), string(code)))
		},
	}, false)
}

// newSandboxSession returns a sandbox session that is closed when the command ends. The code's print output
// goes to stdout, unless --json is set.
func (c *Console) newSandboxSession(host *starhost.Host) (*sandbox.Session, error) {
	codeSandbox, err := sandbox.New(host, sandbox.Options{Output: cmp.Or(hostapi.Get(host).GetLimits().Output, 8<<20)})
	if err != nil {
		return nil, err
	}
	if c.AddCleanup(codeSandbox.Close); c.JSON {
		return codeSandbox.NewSession(nil), nil
	}
	return codeSandbox.NewSession(c.Out.GetResultWriter()), nil
}

func (c *Console) showEvaluation(result *sandbox.Result, err error) error {
	return c.printResponse(result.ResponseMetadata, err, evalDocument{newResultHeader(err), result.Value, result.Output, result.Links, result.ResponseMetadata}, func() error {
		c.showLinks(result.Links)
		if result.Value == nil || result.Value[0] == '"' {
			return c.PrintText(result.Text())
		}
		return c.PrintJSON(result.Value)
	})
}
