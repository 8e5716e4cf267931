package endurance

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/starhost"
)

// In ledgerSource, each step is one state transaction that modifies keys on several database pages.
const ledgerSource = `
def step():
    "Take a step."
    n = vis.state.get("n", 0) + 1
    vis.state["n"] = n
    vis.state["filler"] = str(n % 10) * (5000 + n * 7919 % 30000)
    vis.state["at %d" % n] = n
    vis.state["at %d" % (n - 50)] = None
    vis.state.setdefault("last", {})["n"] = n
    return n

def walk():
    "Increment the counter, and report each step after its transaction commits."
    while True:
        n = step()
        vis.sleep(0)
        print("step", n)

def audit():
    "Return the last step, if all of it is there."
    n = vis.state["n"]
    expected = {"at %d" % i: i for i in range(max(1, n - 49), n + 1)}
    expected.update(n = n, filler = str(n % 10) * (5000 + n * 7919 % 30000), last = {"n": n})
    return n if dict(vis.state.items()) == expected else fail("step %d is torn" % n)

def hold():
    "Keep the state locked."
    vis.state["n"] = -1
    print("holding")
    while True: pass

def wait():
    "Wait for the lock."
    vis.notify("waiting")
    return vis.state["n"]
`

func newLedger(t *testing.T) *fixture {
	s := newFixture(t)
	s.writeExtension("ledger", ledgerSource+aliveToolSource, "step, walk, audit, hold, wait, alive", "")
	return s
}

func (s *fixture) verifyLedger(host *starhost.Host) (n int) {
	s.Helper()
	res, err := host.Call(s.Context(), "audit", nil)
	s.requireNoError(err)
	s.requireNoError(res.Decode(&n))
	return n
}

func TestKillLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	host, random := s.newHost(starhost.Options{}), rand.New(rand.NewPCG(1, 2))
	rounds, n, unacknowledgedCount := selectByTestMode(20, 1000), 0, 0
	for range rounds {
		loopCommand, stepCommand := s.newCommand("--trust call walk"), s.newCommand("--trust call step")
		lines, reply := s.startCommand(loopCommand), new(bytes.Buffer)
		acknowledgedSteps := []string{s.readAfterMarker(lines, "step ")}
		stepCommand.Stdout = reply
		s.requireNoError(stepCommand.Start())
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond) // randomizes the time of the kill
		_, _ = stepCommand.Process.Kill(), loopCommand.Process.Kill()
		for lines.Scan() {
			_, step, _ := strings.Cut(lines.Text(), "step ")
			acknowledgedSteps = append(acknowledgedSteps, step)
		}
		_, _ = stepCommand.Wait(), loopCommand.Wait()
		acknowledgedSteps = append(acknowledgedSteps, strings.Fields(reply.String())...)

		before := n
		n = s.verifyLedger(host)
		for _, step := range acknowledgedSteps {
			if stepNumber, err := strconv.Atoi(step); err != nil || stepNumber <= before || stepNumber > n {
				t.Fatalf("step %q was acknowledged, but the state went from %d to %d", step, before, n)
			}
		}
		// Each of the two processes may have been killed between its commit and its acknowledgement.
		if extraStepCount := n - before - len(acknowledgedSteps); extraStepCount < 0 || extraStepCount > 2 {
			t.Fatalf("%d steps were acknowledged, but the state went from %d to %d", len(acknowledgedSteps), before, n)
		}
		unacknowledgedCount += n - before - len(acknowledgedSteps)
	}
	t.Logf("%d rounds, %d writes, of which %d were killed before their reply", rounds, n, unacknowledgedCount)
}

func TestCloseCancelsWaitForStateLock(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	s.expectCommand("--trust call step", 0)
	holder := s.newCommand("--trust call hold")
	s.readAfterMarker(s.startCommand(holder), "holding")

	waiting, callErrors := make(chan struct{}), make(chan error)
	host := s.newHost(starhost.Options{Caller: starhost.Caller{OnNotice: func(starhost.Notice) { close(waiting) }}})
	go func() {
		_, err := host.Call(t.Context(), "wait", nil)
		callErrors <- err
	}()
	<-waiting
	s.expectCommand("--trust --timeout 50ms call wait --json", 1, `"code": "timeout"`)
	s.requireNoError(host.Close())
	if e, ok := errors.AsType[*starhost.Error](<-callErrors); !ok || e.Code != starhost.CodeCancelled {
		t.Errorf("got %v, expected a cancel", e)
	}
	s.requireNoError(holder.Process.Kill())
	_ = holder.Wait()
	if n := s.verifyLedger(s.newHost(starhost.Options{})); n != 1 {
		t.Errorf("got step %d, expected 1", n)
	}
}

// expectWriteFailure checks that step fails with each of parts and leaves the state unchanged, and that a stateless tool succeeds.
func (s *fixture) expectWriteFailure(parts ...string) {
	s.Helper()
	state := s.findDataFile("projects/*/state/*.db")
	before := s.readDataFiles()[state]
	s.expectCommand("--trust call step", 1, parts...)
	s.expectCommand("--trust call alive", 0, "alive")
	if s.readDataFiles()[state] != before {
		s.Error("the state file was changed")
	}
}

func TestFullOrReadOnlyDisk(t *testing.T) {
	if !runInChildProcess(t, newUserNamespace(0)) {
		return
	}
	s := newLedger(t)
	if err := syscall.Mount("home", s.dataDir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(err)
	}
	defer func() { s.requireNoError(syscall.Unmount(s.dataDir, 0)) }()
	s.expectCommand("--trust call step", 0)

	filler := filepath.Join(s.dataDir, "filler")
	if err := os.WriteFile(filler, make([]byte, 1<<20), 0o666); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("got %v, expected a full disk", err)
	}
	s.expectCommand("--trust call step", 1, "ext-ledger.db", "no space left")
	s.expectCommand("--trust call audit", 0, "1")
	s.writeExtension("ledger", ledgerSource+aliveToolSource+"\n# An edit.", "step, audit, alive", "")
	s.expectCommand("--trust call alive", 0, "alive", "no space left")
	s.expectCommand("--trust doctor", 1, "no space left")
	s.requireNoError(os.Remove(filler))
	s.expectCommand("--trust call step", 0, "2")

	s.requireNoError(syscall.Mount("", s.dataDir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	s.expectWriteFailure("ext-ledger.db", "read-only file system")
	s.expectCommand("--trust call audit", 0, "2")
}

func TestDataDirectoryWithoutPermission(t *testing.T) {
	if !runInChildProcess(t, newUserNamespace(1000)) {
		return
	}
	s := newLedger(t)
	s.requireNoError(os.Chmod(s.dataDir, 0o500))
	s.expectCommand("--trust call step", 1, s.dataDir, "permission denied")
	s.expectCommand("--trust call alive", 0, "alive")
	s.expectCommand("trust", 1, "permission denied")

	s.requireNoError(os.Chmod(s.dataDir, 0o700))
	s.expectCommand("--trust call step", 0)
	for file := range s.readDataFiles() {
		s.requireNoError(os.Chmod(file, 0o400))
	}
	s.expectWriteFailure("ext-ledger.db", "permission denied")
	s.expectCommand("--trust call audit", 0, "1")
}

func TestCorruptStateFile(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	s.expectCommand("--trust call step", 0)
	state := s.findDataFile("projects/*/state/*.db")
	validData := s.readDataFiles()[state]
	for _, corruptData := range []string{validData[:len(validData)/8], strings.Repeat("garbage ", 4096), strings.ReplaceAll(validData, `{"n":1}`, `{"n":7}`)} {
		s.requireNoError(os.WriteFile(state, []byte(corruptData), 0o600))
		s.expectWriteFailure("ext-ledger.db", "corrupt", "move it elsewhere")
	}
	s.requireNoError(os.Rename(state, state+".corrupt"))
	s.expectCommand("--trust call step", 0, "1")
}

func TestNewerDataDirectoryIsNotModified(t *testing.T) {
	t.Parallel()
	s := newLedger(t)
	s.expectCommand("--trust call step", 0)
	s.requireNoError(os.WriteFile(s.findDataFile("format"), []byte("2\n"), 0o600))
	before := s.readDataFiles()
	s.expectWriteFailure("has format 2", "upgrade starhost")
	for _, line := range []string{"trust", "logs", "--trust doctor", "--trust state export ledger", "--trust --policy strict call alive"} {
		s.expectCommand(line, 1, "has format 2")
	}
	s.expectCommandWithInput(s.encodeEvent("UserPromptSubmit", "s", "hello"), "hook claude --trust", 0)
	s.requireNoError(os.WriteFile(filepath.Join(s.root, ".mcp.json"), []byte(`{"mcpServers": {}}`), 0o600))
	s.expectCommand("install claude", 0)
	if !maps.Equal(s.readDataFiles(), before) {
		t.Error("the data directory was changed")
	}
}

func TestCorruptBundleIsReportedAndIgnored(t *testing.T) {
	t.Parallel()
	s := newFixture(t)
	corruptFile := func() {
		bundle := s.findDataFile("bundles/*/a.file")
		s.requireNoError(os.WriteFile(bundle, []byte(strings.ReplaceAll(s.readDataFiles()[bundle], "alive", "wrong")), 0o600))
	}
	s.writeExtension("a", aliveToolSource, "alive", "")
	s.expectCommand("--trust call alive", 0)
	corruptFile()
	s.expectCommand("--trust call alive", 0, "alive", "a.file", "corrupt")
	s.writeFile("a.star", "def (")
	s.expectCommand("--trust call alive", 0, "alive", "stale")
	corruptFile()
	s.expectCommand("--trust list", 0, "failed", "a.file", "corrupt")
}
