load("extension.star", "add", "done", "is_in_repository", "items")

def test_urgent_items_come_first():
    add("tidy up", "low")
    add("fix the\nbuild", "high")
    assert.eq([item.text for item in items()], ["fix the build", "tidy up"])

def test_numbers_are_not_reused():
    assert.eq(done(add("one").id).text, "one")
    assert.eq(add("two").id, 2)
    assert.fails(lambda: done(1), code = "not_found")

def test_project_in_a_subdirectory_of_a_repository():
    env = struct(root = path.join(vis.root, "services/api"))
    assert.false(is_in_repository(env))
    vis.fs.write(".git", "gitdir: elsewhere")  # in a linked worktree, .git is a file
    assert.true(is_in_repository(env))
