# The guard parses the command lines in this file. The tests never execute them.

load("expect.star", "get_decision", "expect_decision")

def test_worktree_gets_the_verdicts_of_the_checkout():
    vis.shell("git init -q && git add . && git commit -qm initial && git worktree add -q ../worktree", check = True)
    vis.fs.write("../worktree/.npmrc", "save-exact=true")
    assert.eq(get_decision("patch", "../worktree/.git"), "block")
    expect_decision("block", [
        "cd ../worktree && rm -rf .",
        "rm ../worktree/.git",
        "find ../worktree -name '*.star' -delete",
    ])
    expect_decision("pass", ["rm -rf ../worktree/node_modules", "cat ../worktree/.npmrc"])
