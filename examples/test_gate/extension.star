# Blocks an agent's stop event while the tests fail after its edits. After three
# consecutive blocks, starhost allows the stop and notifies the user.

load("fingerprint.star", "compute_fingerprint")

# The first listed file that exists in the project selects the command, unless TEST_GATE_COMMAND is set.
COMMANDS = {
    "go.mod": "go test ./...",
    "Cargo.toml": "cargo test --quiet",
    "package.json": "npm test --silent",
    "pytest.ini": "python3 -m pytest -q",
    "pyproject.toml": "python3 -m pytest -q",
    "Makefile": "make test",
}
TIMEOUT = 480  # seconds; less than the agent's 10-minute timeout for all hooks
MAX_LINES = 60  # maximum number of test output lines to report
LAST_ATTEMPT = 4

def find_test_command() -> str:
    found = [command for file, command in COMMANDS.items() if vis.fs.exists(file)]
    return vis.env.get("TEST_GATE_COMMAND") or "".join(found[:1])

def get_session_key() -> str:
    """Returns the key of this session's turn, which is {"edited": bool, "before": fingerprint}."""
    return "session " + vis.context().session_id

def begin_turn(call):
    # Some agents resume a blocked stop with a prompt event, which does not start a new turn.
    if get_session_key() not in vis.state:
        # Store the entry first, so that the tests still run if compute_fingerprint times out.
        vis.state[get_session_key()] = {"edited": False, "before": None}
        before = compute_fingerprint()
        vis.state[get_session_key()] = {"edited": False, "before": before}

def record_edit(call):
    if not call.error and any([path.inside(file) for file in call.args["paths"]]):
        vis.state[get_session_key()] = {"edited": True, "before": ""}

def run_tests():
    command = find_test_command()
    if not command:
        vis.notify("No tests were run. Set TEST_GATE_COMMAND to the command that runs them.", "warn")
        return None
    run = vis.shell(command, timeout = TIMEOUT, env = {"CI": "1"})  # CI=1 disables the watch mode of test runners
    if run.ok:
        return None
    outcome = "took over %d seconds" % TIMEOUT if run.timed_out else "fails"
    return vis.block(
        "`%s` %s:\n%s" % (command, outcome, "\n".join(run.out.strip().splitlines()[-MAX_LINES:])),
        hint = "Fix the cause before you finish. Don't weaken or skip a test to make it pass.",
    )

def has_changes(turn) -> bool:
    """Reports whether the project may have changed during the turn, by an edit tool or by a shell command."""
    return turn["edited"] or not turn["before"] or turn["before"] != compute_fingerprint()

def check_stop(call):
    turn = vis.state.get(get_session_key())
    verdict = run_tests() if turn and has_changes(turn) else None
    if not verdict or call.args["attempt"] >= LAST_ATTEMPT:
        vis.state.pop(get_session_key(), None)
    return verdict

vis.register_extension(vis.Extension(
    name = "test_gate",
    description = "Keeps the agent from stopping while the tests fail after an edit.",
    op_hooks = [
        vis.OpHook(["prompt"], begin_turn),
        vis.OpHook(["patch"], record_edit, phase = "after"),
        vis.Guard(["stop"], check_stop, timeout = TIMEOUT + 30),
    ],
    env = ["TEST_GATE_COMMAND"],
))
