package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// getVersion returns the main module's version. In a build from a Git clone, Go derives it from the commit.
func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func (a *app) newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.JSON {
				return a.PrintJSON(map[string]string{"version": getVersion(), "go": runtime.Version(), "platform": platform})
			}
			return a.Printf("starhost %s (%s, %s)\n", getVersion(), runtime.Version(), platform)
		},
	}
}
