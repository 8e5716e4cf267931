Todo = record("Todo", text = str)

def settle():
    """Ends the transaction, so that what follows reads from the store."""
    vis.sleep(0)

def test_it_has_a_dicts_methods():
    assert.false(vis.state)
    vis.state.update({"c": 3}, b = 2, a = 1)
    settle()
    assert.eq([len(vis.state), "a" in vis.state, "z" in vis.state], [3, True, False])
    assert.eq(vis.state.keys(), ["c", "b", "a"])
    assert.eq([key for key in vis.state], ["c", "b", "a"])
    assert.eq(vis.state.values(), [3, 2, 1])
    assert.eq(vis.state.items()[0], ("c", 3))
    assert.eq([vis.state.get("z"), vis.state.get("z", 0), vis.state.setdefault("a", 9)], [None, 0, 1])
    assert.eq([vis.state.pop("b"), vis.state.pop("b", 0), vis.state.popitem()], [2, 0, ("c", 3)])
    assert.fails(lambda: vis.state.pop("b"), "missing key")
    assert.fails(lambda: vis.state["b"], '"b"')
    vis.state.clear()
    settle()
    assert.eq(dict(vis.state), {})

def test_assignment_stores_a_copy():
    items = [1]
    vis.state["items"] = items
    items.append(2)
    settle()
    items.append(3)
    assert.eq(vis.state["items"], [1])

def test_records_are_stored_as_dicts():
    vis.state["todos"] = [Todo("a")]
    assert.eq(type(vis.state["todos"][0]), "dict")

def test_storing_none_deletes():
    vis.state["a"] = 1
    vis.state["a"] = None
    assert.not_contains(vis.state, "a")

def test_data_round_trips():
    value = {"z": 1 << 80, "a": [2.0, "é\n", None, True], "": {}}
    vis.state["v"] = value
    settle()
    assert.eq(repr(vis.state["v"]), repr(value))

def test_a_value_writes_through_however_it_was_read():
    vis.state.update(a = [], b = {"inner": []}, c = [], d = [])
    settle()
    vis.state["a"].append(1)
    vis.state.get("b")["inner"].append(2)
    vis.state.setdefault("new", []).append(3)
    vis.state["c"] += [4]
    for key, value in vis.state.items():
        if key == "d":
            value.append(5)
    settle()
    assert.eq(dict(vis.state), {"a": [1], "b": {"inner": [2]}, "c": [4], "d": [5], "new": [3]})

def test_two_reads_are_one_value():
    vis.state["a"] = []
    first, second = vis.state["a"], vis.state["a"]
    first.append(1)
    second.append(2)
    settle()
    assert.eq(vis.state["a"], [1, 2])

def test_each_blocking_call_commits_the_transaction():
    vis.state["a"] = []
    vis.testing.stub_shell("true")
    vis.testing.stub_http("example.com")
    for wait in [
        lambda: vis.shell("true"),
        lambda: vis.http.get("https://example.com"),
        lambda: vis.ask("Go?", []),
        lambda: vis.sleep(0),
        lambda: vis.catch(vis.call, "nothing"),
    ]:
        value = vis.state["a"]
        wait()
        assert.fails(lambda: value.append(1), "frozen")

def test_files_and_logs_do_not_commit():
    value = vis.state.setdefault("a", [])
    vis.fs.write("f", "")
    vis.log("debug", "written")
    value.append(1)

def test_only_plain_data_under_string_keys():
    assert.fails(lambda: vis.state.update(f = settle), "function")
    assert.fails(lambda: vis.state.update(f = {1: 2}), "key")
    assert.fails(lambda: vis.state.update({1: 2}), "expected a string")
    assert.eq(dict(vis.state), {})
