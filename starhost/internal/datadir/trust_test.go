package datadir_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/starhost-dev/starhost/starhost/internal/datadir"
)

// expectTrust checks that the trust of each named directory under tempDir equals expected.
func expectTrust(t *testing.T, dataDir *datadir.DataDir, tempDir string, expected bool, names ...string) {
	t.Helper()
	for _, name := range names {
		if actual, err := dataDir.IsTrusted(filepath.Join(tempDir, name)); actual != expected || err != nil {
			t.Errorf("Trusted(%s) = %v, %v, expected %v", name, actual, err, expected)
		}
	}
}

func createSymlink(t *testing.T, target, path string) {
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	if err := os.Symlink(target, path); err != nil {
		t.Skip("no symbolic links:", err)
	}
}

// createRepository creates the repository tempDir/main and its linked worktree tempDir/tree.
func createRepository(t *testing.T, tempDir string) (runGit func(args ...string)) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	runGit = func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		cmd.Dir, cmd.Env = tempDir, []string{"HOME=" + tempDir, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	runGit("init", "main")
	runGit("-C", "main", "commit", "--allow-empty", "-m", "first")
	runGit("-C", "main", "worktree", "add", "../tree")
	return runGit
}

func TestTrustAppliesToOneDirectory(t *testing.T) {
	dataDir, tempDir := newDataDir(t), t.TempDir()
	writeFile(t, filepath.Join(tempDir, "a/sub/file"), "")
	createSymlink(t, "a", filepath.Join(tempDir, "link"))
	expectTrust(t, dataDir, tempDir, false, "a")
	requireNoError(t, dataDir.TrustProject(filepath.Join(tempDir, "link")))
	expectTrust(t, dataDir, tempDir, true, "a", "link")
	expectTrust(t, dataDir, tempDir, false, ".", "a/sub", "b/a")
	requireNoError(t, dataDir.UntrustProject(filepath.Join(tempDir, "a")))
	expectTrust(t, dataDir, tempDir, false, "a", "link")
}

func TestTrustCoversWorktrees(t *testing.T) {
	dataDir, tempDir := newDataDir(t), t.TempDir()
	requireNoError(t, dataDir.TrustProject(filepath.Join(tempDir, "main"))) // before it is a repository
	runGit := createRepository(t, tempDir)
	runGit("-C", "main", "worktree", "add", "inner/nested")
	runGit("clone", "main", "clone")
	expectTrust(t, dataDir, tempDir, true, "main", "tree", "main/inner/nested")
	expectTrust(t, dataDir, tempDir, false, "clone", "tree/sub")

	writeFile(t, filepath.Join(tempDir, "tree/.git"), "gitdir: ../main/.git/worktrees/tree\r\n")
	writeFile(t, filepath.Join(tempDir, "main/.git/worktrees/tree/gitdir"), "../../../../tree/.git\n")
	requireNoError(t, dataDir.TrustProject(filepath.Join(tempDir, "tree/sub")))
	requireNoError(t, dataDir.UntrustProject(filepath.Join(tempDir, "tree")))
	expectTrust(t, dataDir, tempDir, true, "main/sub")
	expectTrust(t, dataDir, tempDir, false, "main", "tree")

	runGit("clone", "--bare", "main", "bare.git")
	runGit("-C", "bare.git", "worktree", "add", "../one")
	runGit("-C", "bare.git", "worktree", "add", "../two")
	requireNoError(t, dataDir.TrustProject(filepath.Join(tempDir, "one")))
	expectTrust(t, dataDir, tempDir, true, "one", "two")
}

func TestForgedWorktreeIsNotTrusted(t *testing.T) {
	dataDir, tempDir := newDataDir(t), t.TempDir()
	createRepository(t, tempDir)
	requireNoError(t, dataDir.TrustProject(filepath.Join(tempDir, "main")))
	for name, text := range map[string]string{
		"copy/.git":   "gitdir: ../main/.git/worktrees/tree\n",
		"direct/.git": "gitdir: ../main/.git\n",

		"forged/.git":                       "gitdir: fake/worktrees/x\n",
		"forged/fake/worktrees/x/gitdir":    "../../../.git\n",
		"forged/fake/worktrees/x/commondir": "../../../../main/.git\n",

		"main/worktrees/x/.git":   "gitdir: .\n",
		"main/worktrees/x/gitdir": ".git\n",
	} {
		writeFile(t, filepath.Join(tempDir, name), text)
	}
	createSymlink(t, "../tree/.git", filepath.Join(tempDir, "linked/.git"))
	createSymlink(t, "../main/.git", filepath.Join(tempDir, "shared/.git"))
	expectTrust(t, dataDir, tempDir, false, "copy", "direct", "forged", "main/worktrees/x", "linked", "shared")
}
