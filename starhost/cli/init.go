package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/builtins/dialect"
	"github.com/starhost-dev/starhost/examples"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/internal/hostapi"
	"github.com/starhost-dev/starhost/starhost/internal/project"
	"github.com/starhost-dev/starhost/starhost/internal/terminal"
)

func (a *app) newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init [EXAMPLE]", Short: "Copy an example into the project's extensions", Args: command.RequireArgs(1),
		Long: "Copy an example extension into .vis/extensions, or into the last --dir directory.\n" +
			"The default EXAMPLE is greeter. Existing files are never overwritten.\n" +
			"If this command creates .vis/extensions, it also marks the project as trusted.",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return examples.ListNames(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			name := append(args, "greeter")[0]
			if names := examples.ListNames(); !slices.Contains(names, name) {
				return command.NewUsageErrorf("there is no example %q%s", name, dialect.FormatSuggestion(name, names)).WithHint("The examples are " + strings.Join(names, ", ") + ".")
			}
			host, err := a.openHostForMode(cmd.Context(), command.ModeRead)
			if err != nil {
				return err
			}
			dirs := host.Dirs()
			if len(dirs) == 0 {
				return errors.New("this program loads no extensions from disk; specify a directory with --dir")
			}
			dir := dirs[len(dirs)-1]
			_, err = os.Lstat(dir)
			// Only a new .vis/extensions proves that the project has no unreviewed extensions. In a linked
			// worktree, trusting the project would also run the extensions of the main checkout.
			createsProject := errors.Is(err, fs.ErrNotExist) && dir == project.GetExtensionsDir(host.Root()) && !hostapi.Get(host).IsUntrusted()
			if err := copyExample(name, dir); err != nil {
				return err
			}
			if createsProject {
				err = trustAndReload(cmd.Context(), host, host.Root())
			} else {
				err = host.Reload(cmd.Context())
			}
			if err != nil {
				return err
			}
			a.ShowMetadata(starhost.ResponseMetadata{Warnings: host.Warnings()}, nil)
			if a.JSON {
				return a.PrintJSON(map[string]any{"ok": true, "example": name, "path": filepath.Join(dir, name), "trusted": !hostapi.Get(host).IsUntrusted()})
			}
			defer a.PrintDiagnostic(terminal.Cyan, "next", "`starhost list` shows what it provides, and `starhost dev` reloads it each time you save")
			return a.Printf("created %s\n", a.ShortenPath(filepath.Join(dir, name)))
		},
	}
}

// copyExample atomically creates dir/name with the files of the example name.
func copyExample(name, dir string) error {
	target := filepath.Join(dir, name)
	for _, conflictingPath := range []string{target, target + ".star"} {
		if _, err := os.Lstat(conflictingPath); err == nil {
			return fmt.Errorf("%s already exists, and was not changed", conflictingPath)
		}
	}
	files, err := examples.GetFiles(name)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	stagingDir, err := os.MkdirTemp(dir, ".init-") // discovery skips hidden directories
	if err != nil {
		return err
	}
	defer os.RemoveAll(stagingDir)
	if err := os.CopyFS(filepath.Join(stagingDir, name), files); err != nil {
		return err
	}
	return os.Rename(filepath.Join(stagingDir, name), target)
}
