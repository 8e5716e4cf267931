package state_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/builtins/state"
)

// newChildCommand returns a command that calls runChildRole in a copy of the test binary.
func newChildCommand(t *testing.T, role, dir string) *exec.Cmd {
	executable, err := os.Executable()
	requireNoError(t, err)
	cmd := exec.CommandContext(t.Context(), executable)
	cmd.Env = append(os.Environ(), "STATE_TEST_ROLE="+role, "STATE_TEST_DIR="+dir, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func runChildRole(role, dir string) error {
	switch role {
	case "add":
		_, _ = io.Copy(io.Discard, os.Stdin) // blocks until all the children have started
		return updateState(dir, advanceGeneration(new(int)))
	case "add forever":
		for n := 0; ; {
			if _, err := fmt.Println(n); err != nil {
				return err
			}
			if err := updateState(dir, advanceGeneration(&n)); err != nil {
				return err
			}
		}
	}
	return runRestrictedRole(role, dir)
}

// buildGeneration returns the expected content after n steps. It spans several pages, and its size and
// one of its keys change at each step.
func buildGeneration(n int) map[string]string {
	if n == 0 {
		return nil
	}
	content := map[string]string{"n": strconv.Itoa(n), fmt.Sprint("only-", n): "true"}
	for i := range 8 {
		content[fmt.Sprint("copy-", i)] = strconv.Quote(strings.Repeat(fmt.Sprint(n, ","), 100+(n*131+i*977)%1500))
	}
	return content
}

// verifyGeneration checks that the content is exactly one generation, and stores its number in *n.
func verifyGeneration(n *int) func(state.Tx) error {
	return func(tx state.Tx) error {
		var value string
		err := getValue("n", &value)(tx)
		*n, _ = strconv.Atoi(value)
		content := buildGeneration(*n)
		keys, keysErr := tx.Keys()
		if err = errors.Join(err, keysErr); err != nil || len(keys) != len(content) {
			return errors.Join(err, fmt.Errorf("step %d has the keys %q", *n, keys))
		}
		for key, expected := range content {
			if err := getValue(key, &value)(tx); err != nil || value != expected {
				return errors.Join(err, fmt.Errorf("step %d has %s = %.20s", *n, key, value))
			}
		}
		return nil
	}
}

func advanceGeneration(n *int) func(state.Tx) error {
	return func(tx state.Tx) error {
		err := errors.Join(verifyGeneration(n)(tx), tx.Delete(fmt.Sprint("only-", *n)))
		*n++
		for key, value := range buildGeneration(*n) {
			err = errors.Join(err, tx.Put(key, []byte(value)))
		}
		return err
	}
}

func TestConcurrentProcessesIncrementCounter(t *testing.T) {
	dir := t.TempDir()
	barrierReader, barrierWriter, err := os.Pipe()
	requireNoError(t, err)
	defer barrierReader.Close()
	var children []*exec.Cmd
	for range 60 {
		cmd := newChildCommand(t, "add", dir)
		cmd.Stdin, cmd.Stdout = barrierReader, t.Output()
		requireNoError(t, cmd.Start())
		children = append(children, cmd)
	}
	barrierWriter.Close()
	for _, cmd := range children {
		requireNoError(t, cmd.Wait())
	}
	var n int
	if err := updateState(dir, verifyGeneration(&n)); err != nil || n != 60 {
		t.Errorf("got %d, %v; expected 60", n, err)
	}
}

func TestKillDuringWrites(t *testing.T) {
	for _, isNewFile := range []bool{false, true} {
		t.Run(fmt.Sprint("new file=", isNewFile), func(t *testing.T) {
			dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
			var stored, writes, unacknowledged, unfinishedFiles int
			for iteration := range getIterationCount(25, 1000) {
				maxKillDelay := 4 * time.Millisecond
				if isNewFile {
					os.Remove(getStatePath(dir))
					stored, maxKillDelay = 0, 2*time.Millisecond
				}
				before := stored
				acknowledged := max(before, killWriter(t, dir, time.Duration(random.Int64N(int64(maxKillDelay)))))
				if err := updateState(dir, verifyGeneration(&stored)); err != nil || stored != acknowledged && stored != acknowledged+1 {
					t.Fatalf("round %d: got step %d, %v; step %d was acknowledged", iteration, stored, err, acknowledged)
				}
				writes, unacknowledged = writes+stored-before, unacknowledged+stored-acknowledged
				if _, err := os.Stat(getStatePath(dir) + ".new"); err == nil {
					unfinishedFiles++
				}
			}
			t.Logf("%d commits; %d kills between a commit and its reply; %d left an unfinished file", writes, unacknowledged, unfinishedFiles)
		})
	}
}

// killWriter starts a writer process, kills it after delay, and returns the last step that it acknowledged.
func killWriter(t *testing.T, dir string, delay time.Duration) (acknowledged int) {
	cmd := newChildCommand(t, "add forever", dir)
	stdout, err := cmd.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, cmd.Start())
	defer func() { _ = cmd.Wait() }()
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
	for lines.Scan() {
		acknowledged, err = strconv.Atoi(lines.Text())
		requireNoError(t, err)
	}
	return acknowledged
}
