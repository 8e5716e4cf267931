package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/extension"
	"github.com/starhost-dev/starhost/starhost/internal/command"
)

func (a *app) newCompletionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use: "completion bash|zsh|fish|powershell", Short: "Print a shell's completion script", Args: command.RequireArgs(0, "the shell"), ValidArgs: shells,
		Long:    "Print a script that adds tab completion to a shell. It completes commands, tool names,\ntool parameters, and the values of parameters that have a Literal type.",
		Example: "  source <(starhost completion bash)\n  starhost completion fish | source",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			case "powershell":
				err = root.GenPowerShellCompletionWithDesc(&script)
			default:
				err = command.NewUsageErrorf("%v", extension.ValidateEnum("the shell", args[0], shells...))
			}
			switch {
			case err != nil:
				return err
			case a.JSON:
				return a.PrintJSON(map[string]string{"shell": args[0], "script": script.String()})
			}
			return a.PrintText(script.String())
		},
	}
}
