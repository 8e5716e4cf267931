# The guard parses the command lines in this file. The tests never execute them.

load("expect.star", "expect_decision")

def test_temporary_files():
    expect_decision("pass", [
        "rm -rf /tmp/scratch-job/out",
        "rm -rf /tmp/scratch-job /var/tmp/scratch-job/",
        "rm -rf /tmp/scratch-job-*",
        "rm -rf /tmp/scratch-job/$name /tmp/scratch-job-$$",
        'rm -rf "$TMPDIR/out"',
        "cd /tmp && rm -rf scratch-job",
        "find /tmp/scratch-job -delete",
    ])
    expect_decision("confirm", ["rm -rf /tmp/$name", "rm -rf $TMPDIR/$name"])
    expect_decision("block", ["rm -rf /tmp", "rm -rf /tmp/", "rm -rf /tmp/*", "rm -rf $TMPDIR", "rm -rf $TMPDIR/*", "rm -rf /tmp/x/../../opt", "find /tmp -name x -delete"])

def test_project_and_home_in_a_scratch_directory():
    parent = path.dir(vis.root)  # parent also contains the test's home directory
    vis.testing.setenv("TMPDIR", path.dir(parent))
    expect_decision("pass", ["rm -rf $TMPDIR/scratch-job"])
    expect_decision("block", ["rm -rf " + target for target in [vis.root, parent, parent + "/other", parent[:-1] + "*", "~", "~/notes", "../../scratch-job"]])

def test_home_is_never_a_scratch_directory():
    vis.testing.setenv("HOME", "/home/you")
    vis.testing.setenv("TMPDIR", "/home/you")
    expect_decision("block", ["rm -rf ~/notes"])

def test_git_directory():
    vis.shell("git init -q && touch .git/objects/pack/a.pack", check = True)
    expect_decision("block", reason = "history", lines = [
        "rm -rf .git/objects",
        "rm -rf .git/*",
        "rm -rf .GIT/refs/",
        "rm -rf .g*",
        "rm -rf .git/$name",
        "cd .git && rm -rf refs",
        "rm .git/HEAD",
        "unlink .git/index",
        "mv .git /tmp/scratch-job",
        "mv -t /tmp/scratch-job .git",
        "find .git -name '*.pack' -delete",
        "find . -name '*.pack' -delete",
        "find . -name .git -exec rm -rf {} +",
    ])
    expect_decision("pass", [
        "rm -f .git/index.lock",
        "rm .git/HEAD/../../x '[a/b' " + "a" * 300 + "/b",
        "find .git -name '*.lock' -delete",
        "rm -rf .github .gitignore vendor/library/.git",
        "mv pre-commit .git/hooks/",
        "find . -name '*.pack' -not -path './.git/*' -delete",
        "find . -name '*.orig' -delete",
    ])
