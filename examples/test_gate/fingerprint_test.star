NO_COMMIT = "git init -q"
COMMITTED = "git init -q && git add . && git commit -qm initial"
NESTED = "git init -q lib && echo a > lib/a.txt && git -C lib add . && git -C lib commit -qm initial"

def get_stop_decision(setup, turn):
    """Returns the decision on a stop with failing tests. setup runs before the prompt, and turn after it."""
    vis.testing.setenv("TEST_GATE_COMMAND", "exit 1")
    vis.shell("echo a > main.txt && " + setup, check = True)
    vis.testing.emit("prompt", text = "start")
    vis.shell(turn, check = True)
    return vis.testing.emit("stop").decision

def test_committed_edit():
    assert.eq(get_stop_decision(COMMITTED, "echo b > main.txt && git commit -qam edit"), "block")

def test_edit_of_an_untracked_file():
    assert.eq(get_stop_decision(COMMITTED + " && echo a > 'new é.txt'", "echo b > 'new é.txt'"), "block")

def test_second_staged_edit():
    assert.eq(get_stop_decision(COMMITTED + " && echo b > main.txt && git add .", "echo c > main.txt && git add ."), "block")

def test_stashed_changes():
    assert.eq(get_stop_decision(COMMITTED + " && echo b > main.txt", "git stash -q"), "block")

def test_applied_and_committed_stash():
    assert.eq(get_stop_decision(COMMITTED + " && echo b > main.txt && git stash -q", "git stash pop && git commit -qam edit"), "block")

def test_deleted_file():
    assert.eq(get_stop_decision(COMMITTED, "rm main.txt"), "block")

def test_edit_in_a_submodule():
    assert.eq(get_stop_decision(NESTED + " && " + COMMITTED + " && echo b > lib/a.txt", "echo c > lib/a.txt"), "block")

def test_edit_in_an_untracked_repository():
    assert.eq(get_stop_decision(COMMITTED + " && " + NESTED, "echo b > lib/a.txt"), "block")

def test_edit_before_the_first_commit():
    assert.eq(get_stop_decision(NO_COMMIT, "echo b > main.txt"), "block")

def test_edit_without_git():
    assert.eq(get_stop_decision("true", "echo b > main.txt"), "block")

def test_unknown_fingerprint_runs_the_tests():
    vis.testing.stub_shell("cksum", timed_out = True)
    assert.eq(get_stop_decision("true", "true"), "block")

def test_commit_without_an_edit():
    setup = COMMITTED + " && echo b > new.txt && rm main.txt && " + NESTED
    assert.eq(get_stop_decision(setup, "git add -A && git commit -qm earlier"), "pass")

def test_ignored_file():
    assert.eq(get_stop_decision("echo '*.log' > .gitignore && " + NO_COMMIT, "echo a > test.log"), "pass")

def test_generated_file_without_git():
    assert.eq(get_stop_decision("true", "mkdir __pycache__ && echo a > __pycache__/main.pyc"), "pass")
