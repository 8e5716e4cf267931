package starhost_test

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/starhost-dev/starhost/starhost"
	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

const (
	greetScript = "def greet():\n    \"\"\"Greet.\"\"\"\n    return 'hello'\n"
	blockScript = `vis.register_extension(vis.Extension("rules", "A test.", op_hooks = [vis.Guard(["shell"], lambda call: vis.block("no"))]))`
)

// openHost starts a host in temporary directories, unless opts.WorkDir is set.
func openHost(t *testing.T, opts starhost.Options) *hostFixture {
	t.Helper()
	if opts.WorkDir == "" {
		opts.WorkDir, opts.DataDir = t.TempDir(), t.TempDir()
	}
	opts.Logger = slog.New(slog.DiscardHandler)
	return (&hostFixture{tb: t, opts: opts}).startAnotherHost()
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// A failingFS returns an I/O error for every file while isFailing is true.
type failingFS struct {
	files     fs.FS
	isFailing bool
}

func (s *failingFS) Open(name string) (fs.File, error) {
	if s.isFailing {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.EIO}
	}
	return s.files.Open(name)
}

func TestUnreadableFSBlocksOperations(t *testing.T) {
	fsys := &failingFS{fstest.MapFS{"rules.star": {Data: []byte(blockScript)}}, true}
	host := openHost(t, starhost.Options{FS: []fs.FS{fsys}})
	op := starhost.Op{Name: "shell", Args: map[string]any{"command": "ls"}}
	_, err := host.Emit(t.Context(), op)
	expectError(t, err, starhost.CodeFailed, "rules for shell are unknown", syscall.EIO.Error())
	if outcome, err := host.Consult(t.Context(), op); err != nil || outcome.Decision != "confirm" {
		t.Errorf("Consult returned %+v, %v; expected a confirm", outcome, err)
	}
	if err := host.Reload(t.Context()); !errors.Is(err, syscall.EIO) {
		t.Errorf("Reload returned %v, expected %v", err, syscall.EIO)
	}
	fsys.isFailing = false
	if err := host.Reload(t.Context()); err != nil {
		t.Fatal(err)
	}
	_, err = host.Emit(t.Context(), op)
	expectError(t, err, starhost.CodeBlocked, "no")
}

func TestMissingDirectoryIsOnlyAWarning(t *testing.T) {
	host := openHost(t, starhost.Options{Dirs: []string{"absent"}})
	_, err := host.Emit(t.Context(), starhost.Op{Name: "start"})
	if err = errors.Join(err, host.Reload(t.Context())); err != nil {
		t.Fatal(err)
	}
	if findings := host.Check(false); len(findings) != 1 || !strings.Contains(findings[0].Error.Message, "absent does not exist") {
		t.Errorf("Check returned %+v, expected the missing directory", findings)
	}
}

func TestEmptyDirsLoadsNoScripts(t *testing.T) {
	opts := starhost.Options{WorkDir: t.TempDir(), DataDir: t.TempDir(), Extensions: []starhost.Extension{{Name: "native"}}}
	writeFile(t, filepath.Join(opts.DataDir, "extensions", "mine.star"), buildScript("mine", greetScript, "greet"))
	openHost(t, opts).expectResult("greet", nil, `"hello"`)
	opts.Dirs = []string{}
	if extensions := openHost(t, opts).Extensions(t.Context()); len(extensions) != 1 || extensions[0].Name != "native" {
		t.Errorf("got %+v, expected only the extension in Go", extensions)
	}
}

func TestFSHasLastGoodVersionAfterRestart(t *testing.T) {
	dir, otherDir := t.TempDir(), t.TempDir()
	writeFile(t, filepath.Join(dir, "a.star"), buildScript("a", greetScript, "greet"))
	host := openHost(t, starhost.Options{FS: []fs.FS{os.DirFS(dir)}})
	host.Close()
	writeFile(t, filepath.Join(dir, "a.star"), "def (")
	if result := host.startAnotherHost().expectResult("greet", nil, `"hello"`); !result.Stale {
		t.Error("the result is not marked stale")
	}
	writeFile(t, filepath.Join(otherDir, "a.star"), "def (")
	host.opts.FS = []fs.FS{os.DirFS(otherDir)}
	host.startAnotherHost().expectCallError("greet", nil, starhost.CodeUnknownTool)
}

func TestReservedOpsAreRejected(t *testing.T) {
	for _, op := range []string{"stop", "patch", "agent/Bash", "deploy*", ""} {
		if _, err := starhost.New(starhost.Options{Ops: []string{op}, Dirs: []string{}, DataDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "reserved") {
			t.Errorf("New with the op %q returned %v, expected an error", op, err)
		}
	}
}

func TestHostsWithDifferentModulesShareNoManifest(t *testing.T) {
	newFunc := func(name string, result bool) starhost.Func {
		return starhost.Func{Name: name, Pure: true, Handler: starhost.Typed(func(context.Context, struct{}) (bool, error) { return result, nil })}
	}
	for condition, variants := range map[string][2][]starhost.Func{
		`hasattr(db, "drop")`: {{newFunc("drop", true)}, {newFunc("query", true)}},
		`db.is_admin()`:       {{newFunc("is_admin", true)}, {newFunc("is_admin", false)}},
	} {
		opts := starhost.Options{WorkDir: t.TempDir(), DataDir: t.TempDir(), Dirs: []string{"."}}
		writeFile(t, filepath.Join(opts.WorkDir, "a.star"), greetScript+`
def wipe():
    """Wipe."""
    return "wiped"

is_admin = `+condition+`
vis.register_extension(vis.Extension("a", "A test.",
    symbols = [vis.Symbol(fn) for fn in ([wipe, greet] if is_admin else [greet])],
    op_hooks = [] if is_admin else [vis.Guard(["start"], lambda call: vis.block("no"))]))
`)
		for _, variant := range []int{0, 1, 1, 0, 0} {
			opts.Modules = []starhost.Module{{Name: "db", Funcs: variants[variant]}}
			host := openHost(t, opts)
			host.expectResult("greet", nil, `"hello"`)
			if _, err := host.Emit(t.Context(), starhost.Op{Name: "start"}); (err != nil) != (variant == 1) {
				t.Errorf("%s: Emit on host %d returned %v", condition, variant, err)
			}
		}
	}
}

func TestReplacedRepositoryNeverRunsInAWatchingHost(t *testing.T) {
	opts := starhost.Options{WorkDir: filepath.Join(t.TempDir(), "app"), DataDir: t.TempDir(), Watch: true}
	createRepository := func(tool string) {
		writeFile(t, filepath.Join(opts.WorkDir, ".git", "HEAD"), "")
		writeFile(t, filepath.Join(opts.WorkDir, ".vis", "extensions", tool+".star"), buildScript(tool, strings.Replace(greetScript, "greet", tool, 1), tool))
	}
	createRepository("first")
	if err := datadir.New(opts.DataDir).TrustProject(opts.WorkDir); err != nil {
		t.Fatal(err)
	}
	host := openHost(t, opts)
	host.expectResult("first", nil, `"hello"`)
	if err := os.RemoveAll(opts.WorkDir); err != nil {
		t.Fatal(err)
	}
	createRepository("second")
	for {
		changed := host.Changed()
		_, err := host.Call(t.Context(), "second", nil)
		if callErr, ok := errors.AsType[*starhost.Error](err); !ok || callErr.Code != starhost.CodeUnknownTool {
			expectError(t, err, starhost.CodeDenied, "untrusted")
			return
		}
		<-changed
	}
}

func TestWatchingHostAppliesTrustChanges(t *testing.T) {
	t.Parallel()
	opts := starhost.Options{WorkDir: t.TempDir(), DataDir: t.TempDir(), Watch: true}
	dir := filepath.Join(opts.WorkDir, ".vis", "extensions")
	if err := os.CopyFS(dir, shopScripts); err != nil {
		t.Fatal(err)
	}
	fixture, dataDir := (&hostFixture{tb: t, opts: opts}).startAnotherHost(), datadir.New(opts.DataDir)
	changeTrust := func(updateTrust func(root string) error) {
		t.Helper()
		changed := fixture.Changed()
		if err := updateTrust(fixture.Root()); err != nil {
			t.Fatal(err)
		}
		<-changed
	}
	args := map[string]any{"item": "tea"}
	fixture.expectCallError("quote", args, starhost.CodeDenied, "untrusted")
	changeTrust(dataDir.TrustProject)
	fixture.expectResult("quote", args, `{"item":"tea","cents":250}`)
	changeTrust(dataDir.UntrustProject)
	fixture.expectCallError("quote", args, starhost.CodeDenied, "untrusted")
}
