package cli_test

import (
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/builtins/state"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

func TestStateListUsesConfiguredStore(t *testing.T) {
	withFiles := starhost.Options{WorkDir: t.TempDir(), DataDir: t.TempDir()}
	withMemory := withFiles
	withMemory.Store = state.NewMemory()
	runCommand := func(opts starhost.Options, args ...string) string {
		t.Helper()
		var stdout, stderr strings.Builder
		cmd := cli.Command(opts)
		cmd.SetOut(&stdout)
		cmd.SetErr(&stderr)
		cmd.SetArgs(args)
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, &stderr)
		}
		return stdout.String()
	}
	runCommand(withFiles, "state", "set", "in_files", "key", "1")
	runCommand(withMemory, "state", "set", "in_memory", "key", "1")
	if actual := runCommand(withMemory, "state", "list"); actual != "in_memory  1 key\n" {
		t.Errorf("state list printed %q, expected only in_memory", actual)
	}
}
