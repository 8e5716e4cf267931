package endurance

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/starhost-dev/starhost/hooks/pathutil"
)

// newFormat1Fixture returns a git project with a copy of a format 1 data directory. The directory
// names in that copy derive from the original project path, /tmp/project, so the function
// renames them for the new project path and leaves their contents unchanged.
func newFormat1Fixture(t *testing.T) *fixture {
	s := newFixture(t)
	s.requireNoError(os.CopyFS(s.dataDir, os.DirFS("../../../testdata/homes/format1")), os.Mkdir(filepath.Join(s.root, ".git"), 0o777))
	for pattern, path := range map[string]string{"projects/*": s.root, "trust/*": s.root, "bundles/extensions-*": s.getExtensionPath("")} {
		stored := s.findDataFile(pattern)
		s.requireNoError(os.Rename(stored, filepath.Join(filepath.Dir(stored), getFormat1Key(path))))
	}
	s.writeFile("notes.star", "def (")
	s.writeFile("tally.star", "def (")
	return s
}

// getFormat1Key returns the format 1 storage key of the directory at path.
func getFormat1Key(path string) string {
	sum := sha256.Sum256([]byte(pathutil.ResolveRealPath(path)))
	return fmt.Sprintf("%s-%x", filepath.Base(path), sum[:16])
}

// expectStoredNotes checks that the notes tool runs from the stored trust record, last good version and state.
func (s *fixture) expectStoredNotes() {
	s.Helper()
	s.expectCommand("call notes --json", 0, `"stale": true`, `"é"`, "1267650600228229401496703205376", "2.5")
}

// expectDataFollowsRename renames the project, and checks that it keeps its data and a new project at the old path has none.
func (s *fixture) expectDataFollowsRename() {
	s.Helper()
	renamed := *s
	renamed.root += "-renamed"
	s.requireNoError(os.Rename(s.root, renamed.root), os.MkdirAll(filepath.Join(s.root, ".git"), 0o777))
	s.writeExtension("notes", aliveToolSource, "alive", "")
	s.expectCommand("call alive", 3, "untrusted")
	s.expectCommand("state list notes --json", 0, `"entries": []`)
	renamed.expectStoredNotes()
}

func TestFormat1DataDirectoryOpens(t *testing.T) {
	t.Parallel()
	s := newFormat1Fixture(t)
	s.expectStoredNotes()
	s.expectCommand("call tally", 0, "42")
	s.expectCommand("logs", 0, "noted")
	s.expectCommand("--policy strict call address", 0, "email_h2yzeyhnum5i3kwk2l65mhxtl6cc2esv5ndf73enh34ds6y0")
	s.expectCommandWithInput(s.encodeEvent("UserPromptSubmit", "stored", "hello"), "hook claude", 0, "held for the model")
	s.expectDataFollowsRename()
}

func TestFormat1DataOfAMovedProjectCanBeAdopted(t *testing.T) {
	t.Parallel()
	s := newFormat1Fixture(t)
	s.requireNoError(os.Rename(s.root, s.root+"-renamed"))
	s.root += "-renamed"
	s.expectCommand("doctor", 1, "state adopt", "project-")
	s.expectCommand("state adopt project-", 0, "notes", "copied")
	s.expectCommand("state export notes", 0, "1267650600228229401496703205376")
}

func TestConcurrentFormat1MigrationsAreConsistent(t *testing.T) {
	t.Parallel()
	for range selectByTestMode(3, 100) {
		s := newFormat1Fixture(t)
		var processes sync.WaitGroup
		for range 4 {
			processes.Go(s.expectStoredNotes)
		}
		processes.Wait()
		s.findDataFile("projects/*")
		s.expectDataFollowsRename()
	}
}

func TestInterruptedFormat1MigrationIsRetried(t *testing.T) {
	t.Parallel()
	// The first command writes the marker, the index and the record, in that order.
	for _, unwritten := range [][]string{{"projects/*/record"}, {"projects/*/record", "identities/[^.]*"}} {
		s := newFormat1Fixture(t)
		s.expectCommand("list", 0)
		for _, pattern := range unwritten {
			s.requireNoError(os.Remove(s.findDataFile(pattern)))
		}
		s.expectStoredNotes()
		s.expectDataFollowsRename()
	}
	for round := range selectByTestMode(8, 400) {
		s := newFormat1Fixture(t)
		cmd := s.newCommand("list")
		s.requireNoError(cmd.Start())
		timer := time.AfterFunc(time.Duration(round%8)*2*time.Millisecond+time.Duration(round)*5*time.Microsecond, func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait() // the process is either killed or exits before the timer fires
		timer.Stop()
		s.expectStoredNotes()
		s.expectDataFollowsRename()
	}
}
