def test_a_result():
    run = vis.shell("echo out; echo err >&2; exit 3")
    assert.eq([run.exit, run.ok, run.stdout, run.stderr, run.timed_out, run.truncated], [3, False, "out\n", "err\n", False, False])
    assert.eq(sorted(run.out.split()), ["err", "out"])
    assert.eq(type(run.duration_ms), "int")

def test_a_list_is_never_read_by_a_shell():
    assert.eq(vis.shell(["echo", "$HOME; echo *"]).stdout, "$HOME; echo *\n")

def test_it_runs_in_the_root_with_empty_stdin():
    assert.eq(vis.shell("pwd; cat").stdout, vis.root + "\n")

def test_options_by_name_or_as_one_dict():
    vis.fs.mkdir("sub")
    vis.testing.setenv("INHERITED", "a")
    options = {"cwd": "sub", "env": {"ADDED": 1}, "stdin": "in"}
    line = 'echo "${PWD##*/} $INHERITED $ADDED $(cat)"'
    assert.eq(vis.shell(line, options).stdout, "sub a 1 in\n")
    assert.eq(vis.shell(line, **options).stdout, "sub a 1 in\n")
    assert.fails(lambda: vis.shell(line, timout = 1), 'did you mean "timeout"')
    assert.fails(lambda: vis.shell(line, {"timout": 1}), 'did you mean "timeout"')

def test_an_unknown_option_lists_the_valid_ones():
    assert.fails(lambda: vis.shell("true", capture_output = True), "it takes command, cwd, env, ")

def test_check():
    error = assert.fails(lambda: vis.shell("echo why >&2; exit 2", check = True), "exit status 2\nwhy", code = "failed")
    assert.eq(error.data, {"exit": 2})

def test_a_missing_program_or_directory():
    assert.fails(lambda: vis.shell(["no-such-program"]), "no-such-program", code = "not_found")
    assert.fails(lambda: vis.shell("true", cwd = "nowhere"), "nowhere", code = "not_found")

def test_a_timeout_is_a_result():
    run = vis.shell("sleep 60", timeout = 0.01)
    assert.eq([run.timed_out, run.ok], [True, False])
    assert.fails(lambda: vis.shell("sleep 60", timeout = 0.01, check = True), code = "timeout")

def test_long_output_is_truncated_in_the_middle():
    run = vis.shell("echo first; head -c 9000000 /dev/zero; echo last")
    assert.true(run.truncated and run.stdout.startswith("first") and run.stdout.endswith("last\n"))
    assert.lt(len(run.stdout), 8500000)

def test_a_background_process():
    process = vis.shell("read word; echo got $word", background = True)
    assert.eq(process.wait(timeout = 0), None)
    process.send("this\n")
    assert.eq(process.wait().stdout, "got this\n")
    assert.eq(process.logs(), "got this\n")
    assert.false(vis.shell("sleep 60", background = True).stop().ok)

def test_command_in_the_dict():
    assert.eq(vis.shell({"command": ["cat"], "stdin": "in"}).stdout, "in")
