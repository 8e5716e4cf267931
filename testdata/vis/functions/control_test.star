def test_fail_and_catch():
    caught = vis.catch(vis.call, "refuse")
    assert.false(caught)
    assert.eq(caught, {"ok": False, "value": None, "error": {"code": "mine", "message": "refused", "hint": "Ask nicely.", "data": {"n": 1}}})
    assert.eq(vis.catch(int, "ff", base = 16), {"ok": True, "value": 255, "error": None})
    assert.eq(vis.catch(fail, "plain", 1).error.code, "failed")
    assert.contains(vis.catch(lambda: 1 // 0).error.message, "division by zero")
    assert.fails(lambda: vis.catch(1), "pass the function")

def test_another_tools_timeout_can_be_caught():
    assert.eq(vis.catch(vis.call, "spin").error.code, "timeout")

def test_call_takes_the_one_path():
    assert.eq(vis.call("echo", value = [1]), [1])
    assert.fails(lambda: vis.call("ecko"), 'did you mean "echo"', code = "unknown_tool")
    assert.fails(lambda: vis.call("descend", True), code = "invalid_arguments")

def test_a_tool_gets_a_copy_of_its_arguments():
    items = [1]
    vis.call("clear", items)
    assert.eq(items, [1])

def test_calls_nest_sixteen_deep():
    assert.eq(vis.call("descend", 16), 16)
    assert.fails(lambda: vis.call("descend", 17), "16 deep", code = "limit")

def test_capabilities_bind_through_a_call():
    assert.fails(lambda: vis.call("relay"), "write_state", code = "denied")
    assert.false(vis.state)

def test_sleep():
    assert.eq(vis.sleep(0), None)
    assert.fails(lambda: vis.sleep(-1), "a non-negative number")
    assert.fails(lambda: vis.sleep("1s"), "seconds")

def test_env_has_only_what_is_listed():
    assert.eq(vis.env.get("REGION", "none"), "none")
    vis.testing.setenv("REGION", "north")
    assert.eq(vis.env.get("REGION"), "north")
    assert.fails(lambda: vis.env.get("PATH"), "doesn't list PATH", code = "denied")
    assert.fails(lambda: vis.env.get("REGOIN"), 'did you mean "REGION"')

def test_root_and_dir():
    assert.eq(path.rel(vis.dir), ".vis/extensions")
    assert.eq(vis.context().cwd, vis.root)

def test_messages():
    vis.notify("done", level = "success")
    vis.feedback("look again")
    assert.eq(vis.testing.notices(), [{"level": "success", "text": "done"}])
    assert.eq(vis.testing.feedback(), ["look again"])
    assert.fails(lambda: vis.notify("x", "warning"), "expected one of")
    assert.fails(lambda: vis.log("warning", "x"), "expected one of")
