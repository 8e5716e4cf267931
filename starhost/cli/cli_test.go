package cli_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/spf13/cobra"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

func newArithmeticOptions(dataDir string) starhost.Options {
	type operands struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := starhost.Tool{Name: "add", Description: "Add two numbers.", Handler: starhost.Typed(func(_ context.Context, in operands) (int, error) {
		return in.A + in.B, nil
	})}
	return starhost.Options{
		WorkDir: dataDir, DataDir: dataDir,
		Extensions: []starhost.Extension{{Name: "arithmetic", Description: "Sums.", Tools: []starhost.Tool{add}}},
	}
}

func ExampleCommand() {
	dataDir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dataDir)

	scripts := cli.Command(newArithmeticOptions(dataDir))
	scripts.Use = "scripts"
	root := &cobra.Command{Use: "app"}
	root.AddCommand(scripts)

	root.SetArgs([]string{"scripts", "call", "add", "7", "-2"})
	fmt.Println("status", cli.ExitCode(root.Execute()))
	// Output:
	// 5
	// status 0
}

func TestMountedCommandInheritsParentFlagsAndStreams(t *testing.T) {
	var (
		stdout, stderr           strings.Builder
		profile, observedProfile string
	)
	root := &cobra.Command{Use: "app", PersistentPreRun: func(*cobra.Command, []string) { observedProfile = profile }}
	root.PersistentFlags().StringVar(&profile, "profile", "", "")
	root.AddCommand(cli.Command(newArithmeticOptions(t.TempDir())))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	root.SetArgs([]string{"--profile", "work", "starhost", "call", "ad", "--json"})
	status := cli.ExitCode(root.Execute())
	if status != 2 || observedProfile != "work" || !strings.Contains(stdout.String(), `"unknown_tool"`) || strings.Count(stderr.String(), "\n") != 1 {
		t.Errorf("got status %d, profile %q, stdout %q and stderr %q", status, observedProfile, stdout.String(), stderr.String())
	}
}

func TestInitInCustomDirectoryDoesNotTrustProject(t *testing.T) {
	project, dataDir := t.TempDir(), t.TempDir()
	if err := os.CopyFS(project, fstest.MapFS{".vis/extensions/unread.star": {Data: []byte(`vis.register_extension(vis.Extension("unread", "A test."))`)}}); err != nil {
		t.Fatal(err)
	}
	opts := starhost.Options{WorkDir: project, DataDir: dataDir}
	customOptions := opts
	customOptions.Dirs = []string{"scripts"}
	root := cli.Command(customOptions)
	root.SetOut(io.Discard)
	root.SetErr(io.Discard)
	root.SetArgs([]string{"init"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	host, err := starhost.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	defer host.Close()
	if actual := host.Extensions(t.Context()); len(actual) != 1 || !actual[0].Untrusted {
		t.Errorf("got %+v, expected one untrusted extension", actual)
	}
}
