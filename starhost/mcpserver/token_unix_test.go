//go:build unix

package mcpserver_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
)

func TestServeRemovesTokenFromChildEnvironment(t *testing.T) {
	t.Setenv("STARHOST_TOKEN", "token-4f9a71")
	t.Setenv("UNRELATED", "inherited")
	printEnv := func(ctx context.Context, _ struct{}) (string, error) {
		output, err := exec.CommandContext(ctx, "sh", "-c", `echo "${STARHOST_TOKEN-unset} $UNRELATED"`).Output()
		return strings.TrimSpace(string(output)) + " token-4f9a71", err
	}
	cmd := cli.Command(starhost.Options{WorkDir: t.TempDir(), DataDir: t.TempDir(), Dirs: []string{t.TempDir()}, Extensions: []starhost.Extension{{
		Name: "native", Description: "A test.", Tools: []starhost.Tool{{Name: "print_env", Description: "A test.", Handler: starhost.Typed(printEnv)}},
	}}})
	var stdout syncBuffer
	cmd.SetArgs([]string{"serve"})
	cmd.SetIn(strings.NewReader(initializeRequest + "\n" + formatCallRequest(1, "print_env", "{}")))
	cmd.SetOut(&stdout)
	if err := cmd.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	expectContains(t, stdout.String(), "unset inherited [secret STARHOST_TOKEN]")
}
