package source

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestFIFOsDoNotBlockScan(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", "register\npages\n", "p/docs/a.md", "A", "b.star", "register\nload(\"_pipe.star\")\n")
	for _, name := range []string{"a.star", "_pipe.star", "pipe", "p/docs/pipe.md", "p/skills"} {
		fixture.requireNoError(syscall.Mkfifo(fixture.getPath(name), 0o600))
	}
	fixture.startWatching("a! b! p=docs/a.md:A").expectError("a.star: not a regular file")
}

func TestFileHeldOpenByAWriter(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	watchingSet := fixture.startWatching("a=1")
	writer, err := os.Create(fixture.getPath("a.star"))
	fixture.requireNoError(err)
	defer writer.Close()
	_, err = writer.WriteString(formatExtension("half"))
	fixture.requireNoError(err)

	fixture.scanOnce("a=1!").expectError("a.star: file is still open for writing")
	watchingSet.expectPublished("a=1")

	_, err = writer.WriteString("add whole\n")
	fixture.requireNoError(errors.Join(err, writer.Close()))
	watchingSet.waitForList("a=half+whole")
	watchingSet.expectPublished("a=1", "a=half+whole")
}

func TestWriteTimeoutIsReported(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet()
	set.pollInterval = 5 * time.Millisecond
	set.expectScan("a=1")
	writer, err := os.OpenFile(fixture.getPath("a.star"), os.O_WRONLY|os.O_APPEND, 0)
	fixture.requireNoError(err)
	defer writer.Close()
	_, err = writer.WriteString("add 2\n")
	fixture.requireNoError(err)
	fixture.backdateFiles("a.star")
	set.StartWatcher()
	set.waitForList("a=1!")
	fixture.requireNoError(writer.Close())
	set.waitForList("a=1+2")
	set.expectPublished("a=1", "a=1!", "a=1+2")
}

func TestQueueOverflow(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.startWatching("a=1")
	fixture.writeFile("a.star", formatExtension("2"))
	set.waitForList("a=2")
	runWithQueueOverflow(set, fixture, func() { fixture.writeFile("b.star", formatExtension("b")) })
	set.waitForList("a=2 b=b")
}

func TestIrrelevantTreesAreNotWatched(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", formatExtension("1")+"pages\n", "p/node_modules/a/b/c.js", "", "p/.git/x/y", "", "_vendor/a/b", "")
	set := fixture.startWatching("p=1")
	fixture.writeFile("p/extension.star", formatExtension("2")+"pages\n")
	set.waitForList("p=2")
	if actual := set.watcher.Load().events.WatchList(); len(actual) != 3 {
		t.Errorf("watching %q, expected the directory, its parent and the package", actual)
	}
}

// TestWithoutInotify runs in a user namespace, which has separate inotify limits.
func TestWithoutInotify(t *testing.T) {
	const variable = "SOURCE_TEST_LIMIT"
	limit := os.Getenv(variable)
	if limit == "" {
		for _, limit := range []string{"max_inotify_instances", "max_inotify_watches"} {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestWithoutInotify$", "-test.v")
			child.Env = append(os.Environ(), variable+"="+limit)
			child.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
			out, err := child.CombinedOutput()
			if child.Process == nil || strings.Contains(string(out), "--- SKIP") {
				t.Skipf("no user namespaces: %v\n%s", err, out)
			}
			if err != nil {
				t.Errorf("%s: %v\n%s", limit, err, out)
			}
		}
		return
	}
	if ids, _ := os.ReadFile("/proc/self/uid_map"); !strings.HasSuffix(string(ids), " 1\n") {
		t.Skip("not in a separate user namespace")
	}
	if err := os.WriteFile("/proc/sys/user/"+limit, []byte("0"), 0); err != nil {
		t.Skip(err)
	}

	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet()
	set.pollInterval = 5 * time.Millisecond
	set.StartWatcher()
	set.waitForList("a=1")
	getSaveStyles()["delete then create"](fixture, "a.star", formatExtension("2"))
	set.waitForList("a=2")
	fixture.writeFile("p/extension.star", formatExtension("p"))
	set.waitForList("a=2 p=p")
	set.expectPublished("a=1", "a=2", "a=2 p=p")
	set.expectWarnings(noEventsWarning)
}
