package source

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// getSaveStyles returns the methods by which editors and tools replace a file, by name.
func getSaveStyles() map[string]func(fixture *dirFixture, name, text string) {
	return map[string]func(fixture *dirFixture, name, text string){
		"in place": (*dirFixture).writeFile,
		"rename over": func(fixture *dirFixture, name, text string) {
			fixture.writeFile(name+".tmp", text)
			fixture.renamePath(name+".tmp", name)
		},
		"delete then create": func(fixture *dirFixture, name, text string) {
			fixture.removePath(name)
			sleepMidWrite()
			fixture.writeFile(name, text)
		},
		"backup then create": func(fixture *dirFixture, name, text string) {
			fixture.renamePath(name, name+"~")
			sleepMidWrite()
			fixture.writeFile(name, text)
			fixture.removePath(name + "~")
		},
		"empty then fill": func(fixture *dirFixture, name, text string) {
			fixture.writeFile(name, "")
			sleepMidWrite()
			fixture.writeFile(name, text)
		},
		"slow writer": func(fixture *dirFixture, name, text string) {
			file, err := os.Create(fixture.getPath(name))
			fixture.requireNoError(err)
			for line := range strings.Lines(text) {
				_, err := file.WriteString(line)
				fixture.requireNoError(err)
				sleepMidWrite()
			}
			fixture.requireNoError(file.Close())
		},
		"directory removed and restored": func(fixture *dirFixture, name, text string) {
			fixture.removePath("..")
			sleepMidWrite()
			fixture.writeFile(name, text)
		},
		"directory swapped": func(fixture *dirFixture, name, text string) {
			fixture.writeFile("../new/"+name, text)
			fixture.renamePath(".", "../old")
			sleepMidWrite()
			fixture.renamePath("../new", ".")
			fixture.removePath("../old")
		},
	}
}

// sleepMidWrite pauses a writer long enough for the watcher to read the intermediate state.
func sleepMidWrite() { time.Sleep(2 * debounceInterval) }

func TestSaveStyles(t *testing.T) {
	for style, save := range getSaveStyles() {
		for _, name := range []string{"a.star", "a/extension.star"} {
			t.Run(style+"/"+filepath.Base(name), func(t *testing.T) {
				fixture := newFixture(t, name, formatExtension("0"))
				set := fixture.startWatching("a=0")
				for i := 1; i <= 3; i++ {
					save(fixture, name, formatExtension(strconv.Itoa(i)))
					set.waitForList("a=" + strconv.Itoa(i))
				}
				save(fixture, name, formatExtension("4")+"invalid\n")
				set.waitForList("a=3!")
				save(fixture, name, formatExtension("3"))
				set.waitForList("a=3")
				set.expectPublished("a=0", "a=1", "a=2", "a=3", "a=3!", "a=3")
				set.expectWarnings()
			})
		}
	}
}

func TestWatchMissingDirectory(t *testing.T) {
	fixture := newFixture(t)
	set := fixture.newSet()
	set.pollInterval = time.Hour
	set.StartWatcher()
	set.waitForList("")
	fixture.writeFile("a.star", formatExtension("a"))
	set.waitForList("a=a")
	fixture.writeFile("p/notes.txt", "")
	fixture.writeFile("b.star", formatExtension("b"))
	set.waitForList("a=a b=b")
	fixture.writeFile("p/extension.star", "register\nload(\"lib/deep/x.star\")\n")
	set.waitForList("a=a b=b p!")
	fixture.writeFile("p/lib/deep/x.star", "add x")
	set.waitForList("a=a b=b p=x")
	fixture.renamePath("p", "q")
	set.waitForList("a=a b=b q=x")
	fixture.writeFile("q/lib/deep/x.star", "add y")
	set.waitForList("a=a b=b q=y")
	fixture.removePath(".")
	set.waitForList("")
	set.expectWarnings()
}

func TestSaveBeforeWatchIsDetected(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet()
	set.pollInterval = time.Hour
	set.expectScan("a=1")
	fixture.writeFile("a.star", formatExtension("2"))
	set.StartWatcher()
	set.waitForList("a=2")
}

func TestWatchPages(t *testing.T) {
	fixture := newFixture(t, "p/extension.star", "register\npages\n")
	set := fixture.startWatching("p=")
	fixture.writeFile("p/docs/a.md", "A")
	set.waitForList("p=docs/a.md:A")
	fixture.writeFile("p/skills/s/SKILL.md", "S")
	set.waitForList("p=docs/a.md:A+skills/s/SKILL.md:S")
	getSaveStyles()["delete then create"](fixture, "p/docs/a.md", "B")
	set.waitForList("p=docs/a.md:B+skills/s/SKILL.md:S")
	fixture.removePath("p/skills/s")
	set.waitForList("p=docs/a.md:B")
	set.expectPublished("p=", "p=docs/a.md:A", "p=docs/a.md:A+skills/s/SKILL.md:S", "p=docs/a.md:B+skills/s/SKILL.md:S", "p=docs/a.md:B")
}

func TestWatchLinkTargets(t *testing.T) {
	fixture := newFixture(t, "../one/a.star", formatExtension("1"), "../two/a.star", formatExtension("2"))
	fixture.replaceSymlink("a.star", fixture.getPath("../one/a.star"))
	set := fixture.startWatching("a=1")
	getSaveStyles()["rename over"](fixture, "../one/a.star", formatExtension("2"))
	set.waitForList("a=2")
	fixture.replaceSymlink("a.star", "../two/a.star") // the same content at a different target
	fixture.writeFile("b.star", formatExtension("b"))
	set.waitForList("a=2 b=b")
	fixture.writeFile("../two/a.star", formatExtension("3"))
	set.waitForList("a=3 b=b")
}

func TestWatchLinkedDirectory(t *testing.T) {
	fixture := newFixture(t, "../v1/a.star", formatExtension("1"), "../v2/a.star", formatExtension("2"), "../v3/a.star", "invalid")
	fixture.replaceSymlink("../extensions", "v1")
	set := fixture.startWatching("a=1")
	fixture.replaceSymlink("../extensions", "v2")
	set.waitForList("a=2")
	fixture.writeFile("b.star", formatExtension("b"))
	set.waitForList("a=2 b=b")
	fixture.replaceSymlink("../extensions", "v3")
	set.waitForList("a=2!")
	fixture.scanOnce("a=2!")
}

// swapVolume replaces files as Kubernetes does in a mounted volume.
func swapVolume(fixture *dirFixture, version string, namesAndContents ...string) {
	old, _ := os.Readlink(fixture.getPath("..data"))
	for i := 0; i < len(namesAndContents); i += 2 {
		fixture.writeFile(".."+version+"/"+namesAndContents[i], namesAndContents[i+1])
	}
	fixture.replaceSymlink("..data", ".."+version)
	for i := 0; i < len(namesAndContents); i += 2 {
		if _, err := os.Lstat(fixture.getPath(namesAndContents[i])); err != nil {
			fixture.replaceSymlink(namesAndContents[i], "..data/"+namesAndContents[i])
		}
	}
	if old != "" {
		fixture.removePath(old)
	}
}

func TestWatchVolumeSwap(t *testing.T) {
	fixture := newFixture(t)
	swapToVersion := func(version string) {
		swapVolume(fixture, version, "lib.star", "add "+version, "a.star", formatExtension(version)+"load(\"lib.star\")\n")
	}
	swapToVersion("1")
	set := fixture.startWatching("a=1+1")
	for _, version := range []string{"2", "3"} {
		swapToVersion(version)
		set.waitForList("a=" + version + "+" + version)
	}
	set.expectPublished("a=1+1", "a=2+2", "a=3+3")
}

func TestSlowLoadsDoNotBlockOtherUnits(t *testing.T) {
	fixture := newFixture(t, "z.star", formatExtension("1"))
	set := fixture.startWatching("z=1")
	for i := range 8 {
		fixture.writeFile("slow"+strconv.Itoa(i)+".star", "hang")
	}
	fixture.writeFile("z.star", formatExtension("2"))
	set.waitForList("z=2")
	fixture.writeFile("slow0.star", formatExtension("fixed"))
	set.waitForList("slow0=fixed z=2")
	set.expectPublished("z=1", "z=2", "slow0=fixed z=2")
}

func TestPollingWithoutFileEvents(t *testing.T) {
	fixture := newFixture(t, "a.star", formatExtension("1"))
	set := fixture.newSet(func(cfg *Config[string]) { cfg.Dirs[0].FS = os.DirFS(fixture.dir) })
	set.pollInterval = 5 * time.Millisecond
	set.StartWatcher()
	set.waitForList("a=1")
	getSaveStyles()["delete then create"](fixture, "a.star", formatExtension("2"))
	set.waitForList("a=2")
	fixture.removePath("a.star")
	set.waitForList("")
	set.expectPublished("a=1", "a=2", "")
}

func TestOrphanedHelperFails(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"lib.star\")\n", "lib.star", "add 1")
	fixture.scanOnce("a=1")
	set := fixture.startWatching("a=1")
	fixture.writeFile("a.star", formatExtension("2"))
	set.waitForList("a=2 lib!")
	set.expectError("lib.star registers no extension")
}

func TestDeletingHelperAndLoaderPublishesNoError(t *testing.T) {
	fixture := newFixture(t, "a.star", "register\nload(\"lib.star\")\n", "lib.star", "add 1")
	set := fixture.startWatching("a=1")
	fixture.writeFile("lib.star", "add 2")
	set.waitForList("a=2")
	fixture.removePath("a.star")
	sleepMidWrite()
	fixture.removePath("lib.star")
	set.waitForList("")
	set.expectScan("")
	set.expectPublished("a=1", "a=2", "")
}
