# The guard parses the command lines in this file. The tests never execute them.

load("expect.star", "expect_decision")

def add_worktree(directory):
    vis.shell("git init -q && git commit -q --allow-empty -m initial && git worktree add -q " + directory, check = True)

def test_worktrees_get_the_verdicts_of_the_checkout():
    for worktree in ["../sibling", ".worktrees/nested", "$TMPDIR/job/temporary"]:
        add_worktree(worktree)
        expect_decision("block", reason = "history", lines = [line % worktree for line in [
            "cd %s && rm -rf .",
            "rm -rf %s",
            "rm %s/.git",
            "cd %s && rm -rf .git",
            "cd %s && rm -rf " + vis.root + "/.git/objects",
        ]])
        expect_decision("confirm", ["cd %s && rm -rf *" % worktree])
        expect_decision("pass", ["rm -rf %s/node_modules" % worktree, "cd %s && find . -name '*.pyc' -delete" % worktree])

def test_scratch_directory_that_holds_a_worktree():
    add_worktree("$TMPDIR/job/temporary")
    expect_decision("block", ["rm -rf $TMPDIR/job"])
    expect_decision("pass", ["rm -rf $TMPDIR/other"])
