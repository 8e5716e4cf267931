# The guard parses the command lines in this file. The tests never execute them.

load("expect.star", "expect_decision")

def test_find_that_changes_protected_files():
    vis.fs.write("web/.claude/settings.json", "{}")
    expect_decision("block", [
        "find . -name '*.star' -delete",
        "find -iname '*.STAR' -delete",
        "find .. -path '*/protect/*' -delete",
        "find . -regex '.*\\.star' -delete",
        "find . -type f \\( -name '*.tmp' -o -name '*.star' \\) -delete",
        "find . -type f ! -name '*.go' -delete",
        "find . -name node_modules -prune -o -name '*.star' -exec rm {} +",
        "find . -type d -name 'ext*' -exec rm -r {} +",
        "find . -name '*.json' -exec sed -i s/a/b/ {} +",
        "find . -name '*.star' -print0 | xargs -0 rm",
        "find . -name '*.star' | while read f; do rm \"$f\"; done",
        "rm $(find . -name '*.star')",
    ])

def test_find_that_leaves_protected_files():
    vis.fs.write("src/rules.star", "")
    expect_decision("pass", [
        "find . -name '*.star'",
        "find . -name '*.star' -exec wc -l {} +",
        "find . -name '*.star' | xargs grep Guard",
        "find src -name '*.star' -delete",
        "find . -maxdepth 2 -name '*.star' -delete",
        "find . -name '*.star' -not -path './.vis/*' -delete",
        "find . -path ./.vis -prune -o -name '*.star' -exec rm {} +",
        "find . -name node_modules -prune -exec rm -rf {} +",
        "find . -type d -empty -delete",
        "find . -name '[' -delete",
        "find . -size +100M -delete",
        "find . -name '*.go' -exec sed -i s/a/b/ {} +",
    ])
