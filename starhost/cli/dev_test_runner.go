package cli

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/starhost-dev/starhost/hooks/pathutil"
	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/command"
	"github.com/starhost-dev/starhost/starhost/scenario"
)

// testPollInterval is how often dev --test polls for changes to files that the host does
// not watch, such as test files.
const testPollInterval = 200 * time.Millisecond

// A devTestRunner implements the job of dev --test.
type devTestRunner struct {
	*devSession
	pollTicks <-chan time.Time
	// testedListing and polledListing are the results of listTestFiles at the last run and the last poll.
	testedListing, polledListing string
}

// getPollChannel returns the channel that signals when to call runTestsIfChanged, or nil if t is nil.
func (t *devTestRunner) getPollChannel() <-chan time.Time {
	if t == nil {
		return nil
	}
	return t.pollTicks
}

// runTestsIfChanged runs the tests if the files have changed and then stayed unchanged for one poll interval.
func (t *devTestRunner) runTestsIfChanged(ctx context.Context, host *starhost.Host) {
	previousListing := t.polledListing
	if t.polledListing = t.listTestFiles(); t.polledListing == previousListing && previousListing != t.testedListing {
		t.runAndReport(ctx, host)
	}
}

func (t *devTestRunner) runAndReport(ctx context.Context, _ *starhost.Host) {
	t.testedListing = t.listTestFiles()
	switch report, err := t.runTests(ctx, scenario.Suite{}, nil); {
	case ctx.Err() != nil:
	case err != nil:
		t.ShowError(err)
	case t.JSON:
		t.printEvent(struct {
			Event string `json:"event"`
			testReport
		}{"test", report})
	}
}

// listTestFiles returns the path, size and modification time of each file in the test
// directories. It skips hidden files, such as an editor's swap files.
func (t *devTestRunner) listTestFiles() string {
	var listing strings.Builder
	opts, _ := t.buildOptions() // this call already succeeded when the host was opened
	for _, dir := range t.listDefaultDirs(opts) {
		dir = pathutil.ResolveRealPath(command.ResolvePath(t.Dir, dir))
		// Unreadable entries are skipped here; the test run reports them.
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == dir {
				return nil
			}
			isHidden := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"
			if isHidden && entry.IsDir() {
				return fs.SkipDir
			}
			if info, err := entry.Info(); err == nil && !isHidden && !entry.IsDir() {
				fmt.Fprintln(&listing, path, info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	return listing.String()
}
