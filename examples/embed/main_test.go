package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost/scenario"
)

// TestMain makes the command starhost in a scenario run this program.
func TestMain(m *testing.M) { scenario.Main(m, main) }

func TestScenarios(t *testing.T) {
	opts := newHostOptions()
	opts.Dirs = []string{"checks"} // each scenario starts with a copy
	scenario.Test(t, opts, "testdata")
}

func TestWatchReloadsChecks(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("STARHOST_HOME", t.TempDir())
	if output, err := exec.Command("git", "init").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	cmd, done := newCheckCommand(), make(chan error)
	cmd.SetArgs([]string{"v1.0.0", "--watch"})
	cmd.SetOut(writer)
	cmd.SetErr(writer)
	go func() { done <- cmd.ExecuteContext(ctx) }()
	scanner := bufio.NewScanner(reader)
	expectLine := func(expected string) {
		t.Helper()
		if scanner.Scan(); !strings.Contains(scanner.Text(), expected) {
			t.Fatalf("got %q, expected %q", scanner.Text(), expected)
		}
	}
	saveCheck := func(source string) {
		t.Helper()
		if err := os.MkdirAll(".release", 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(".release/mine.star", []byte(source), 0o666); err != nil {
			t.Fatal(err)
		}
	}

	expectLine("v1.0.0 is ready")
	saveCheck(`vis.register_extension(vis.Extension("mine", "", op_hooks = [vis.Guard(["release"], lambda call: vis.block("Not yet."))]))`)
	expectLine("mine.star:1: Not yet.")
	expectLine("v1.0.0 is not ready")
	saveCheck("def (")
	expectLine("mine is stale")
	expectLine("Not yet.")
	expectLine("v1.0.0 is not ready")
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
