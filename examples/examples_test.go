package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/cli"
	"github.com/starhost-dev/starhost/starhost/scenario"
)

func TestMain(m *testing.M) { scenario.Main(m, func() { cli.Main(starhost.Options{}) }) }

// runStarhost runs starhost with args in the repository root and returns its output.
func runStarhost(t *testing.T, args ...string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, args...)
	cmd.Args[0], cmd.Dir, cmd.Env = "starhost", "..", append(os.Environ(), "STARHOST_HOME="+t.TempDir())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("starhost %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func TestExampleTestsPass(t *testing.T) {
	out := runStarhost(t, "test", "examples")
	entries, _ := filepath.Glob("*/extension.star") // Glob fails only for a malformed pattern
	for _, entry := range entries {
		if name := filepath.Dir(entry); !strings.Contains(out, " examples/"+name+"/") {
			t.Errorf("%s has no tests", name)
		}
	}
}

func TestStrictCheck(t *testing.T) { runStarhost(t, "--dir", "examples", "check", "--strict") }
