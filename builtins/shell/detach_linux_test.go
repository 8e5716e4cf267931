package shell_test

import (
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/shell"
)

func TestDaemonStartedLastOutlivesCommand(t *testing.T) {
	// The daemon blocks until the command has ended. Its own timeout ends it if the test fails.
	const daemon = `timeout 60 sh -c 'echo alive >reply' >/dev/null 2>&1`
	dir := t.TempDir()
	mustRunCommand(t, shell.Command{Line: "mkfifo reply", Dir: dir})
	for _, line := range []string{"setsid " + daemon + " &", "exec setsid " + daemon, "(nohup setsid " + daemon + " &) &"} {
		for range 10 {
			mustRunCommand(t, shell.Command{Line: line, Dir: dir})
			if actual := mustRunCommand(t, shell.Command{Line: "cat reply", Dir: dir, Timeout: 30 * time.Second}); actual.Stdout != "alive\n" {
				t.Fatalf("%s: the daemon did not outlive the command: %+v", line, actual)
			}
		}
	}
}

func TestBackgroundJobThatNeverBlocksIsKilled(t *testing.T) {
	expectProcessExited(t, mustRunCommand(t, shell.Command{Line: "while :; do :; done & echo $!"}).Stdout)
}
