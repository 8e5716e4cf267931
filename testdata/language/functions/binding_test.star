"""Tests how builtins bind their arguments to their signatures."""

def test_none_selects_the_default_of_a_typed_parameter():
    assert.eq(re.sub("a", "b", "aa", count = None, flags = None), "bb")
    assert.eq(math.log(1, None), 0.0)
    assert.eq(time.parse_time("2030-01-31T09:00:00Z", None, None).year, 2030)

def test_none_is_a_value_of_an_untyped_parameter():
    assert.eq(json.decode("{", None), None)
    assert.eq(json.dumps("é", ensure_ascii = None), '"é"')
    assert.eq(vis.state.pop("missing", None), None)
    assert.fails(lambda: vis.paginate([1], cursor = None), code = "invalid_arguments")

def test_none_is_not_sent_as_json():
    vis.testing.stub_http("POST")
    vis.http.post("http://127.0.0.1/", json = None, body = "text")
    assert.eq(vis.testing.sent()[0].body, "text")

def test_wrong_kind_is_an_error():
    for value in [1]:
        assert.fails(lambda: path.base(value), "path.base: for parameter path: got int, expected str")

def test_unknown_choice_is_an_error():
    for level in ["inf"]:
        assert.fails(lambda: vis.log(level, "text"), 'level: got "inf" .*expected one of trace, debug, info, warn, error$')

def test_log_field_can_have_the_name_of_a_parameter():
    vis.log("debug", "text", level = 3, message = "other")
    vis.log(level = "debug", message = "text")

def test_shell_options_combine_with_keywords():
    vis.testing.stub_shell("make", times = 2)
    assert.true(vis.shell("make", {"check": True}, cwd = ".").ok)
    assert.true(vis.shell({"check": True}, command = "make").ok)
    assert.fails(lambda: vis.shell("make", ".", cwd = "."), "got argument cwd twice")
