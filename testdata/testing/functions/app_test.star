def test_each_test_has_its_own_state_and_directory():
    assert.false(vis.state or vis.fs.exists("mark"))
    vis.state["mark"] = 1
    vis.fs.write("mark", "")

test_and_so_has_this_one = test_each_test_has_its_own_state_and_directory

def test_answers_come_in_order():
    vis.testing.answer({"cups": 2})
    vis.testing.answer(reason = "declined")
    assert.eq([vis.call("order") for _ in range(3)], [{"cups": 2}, "declined", "undeliverable"])

def test_activity():
    vis.call("order")
    assert.eq([(a.phase, a.headline) for a in vis.testing.activity()], [("start", "Order"), ("progress", "Pouring"), ("success", "Order")])

def test_emit_shows_a_confirm_as_it_is():
    outcome = vis.testing.emit("shell", command = "git push")
    assert.eq([outcome.decision, outcome.blocked, outcome.verdicts[0]["reason"]], ["confirm", False, "Really?"])
    assert.eq(vis.testing.emit("shell", {"command": "ls"}).decision, "pass")

def test_after_hooks_share_the_tests_state():
    assert.eq(vis.testing.emit("shell", command = "ls", after = True, result = [1]).feedback, ["seen"])
    assert.eq(vis.state["last"], [1])
    vis.testing.emit("shell", command = "ls", after = True, error = "no")
    assert.eq(vis.testing.feedback(), ["seen", "seen"])
    assert.eq(vis.testing.context(), {"prompt": "## app\nBe brief.", "context": {"last": "no"}, "warnings": []})

def test_a_slash_command():
    assert.eq(vis.testing.run("note", "a", "b"), {"ok": True, "title": "Noted", "body": "a b", "data": None})
    assert.eq(vis.testing.run("echo", "hi").data, None)

def test_what_was_sent():
    vis.testing.stub_http("POST", json = {"id": 1}, status = 201, headers = {"link": "next"}, sent = ["X-Key: k"])
    vis.testing.stub_shell("sort", timed_out = True)
    response = vis.http.post("https://example.com/a", params = {"q": "x y"}, headers = {"x-key": "k"}, body = "hi")
    assert.eq([response.status, response.json(), response.headers["Link"]], [201, {"id": 1}, "next"])
    assert.false(vis.shell(["sort", "-u"], env = {"A": "b"}, stdin = "text").ok)
    request, command = vis.testing.sent()
    assert.eq([request.method, request.params, request.headers["x-key"], request.body], ["POST", {"q": "x y"}, "k", "hi"])
    assert.eq([command.argv, command.env, command.stdin, command.cwd], [["sort", "-u"], {"A": "b"}, "text", vis.root])
