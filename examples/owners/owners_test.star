def build_row(id, **more):
    return dict(id = id, name = id, kind = "queue", owner = "ops", account = "1") | more

def save_inventory(rows):
    vis.fs.write("inventory.json", json.encode(rows))

def test_pages_cover_the_list_once():
    save_inventory([build_row("a%d" % n) for n in range(7)])
    names, cursor = [], ""
    while cursor != None:
        page = vis.call("owners.find", limit = 3, cursor = cursor)
        assert.eq(page.total, 7)
        names += [brief.name for brief in page.items]
        cursor = page.next_cursor
    assert.eq(names, ["a%d" % n for n in range(7)])

def test_a_cursor_is_valid_only_for_its_list():
    cursor = vis.call("owners.find", "payments", limit = 1).next_cursor
    assert.fails(lambda: vis.call("owners.find", cursor = cursor), code = "invalid_arguments")
    save_inventory([build_row("a", owner = "payments"), build_row("b", owner = "payments")])
    assert.fails(lambda: vis.call("owners.find", "payments", cursor = cursor), code = "invalid_arguments")

def test_a_miss_names_the_known_owners():
    error = assert.fails(lambda: vis.call("owners.find", "paymnets"), code = "not_found")
    assert.eq(error.data, {"owners": ["payments", "platform", "search"]})

def test_an_empty_inventory():
    save_inventory([])
    assert.eq(vis.call("owners.find").items, [])

def test_an_invalid_inventory_reports_the_position():
    for rows, message in [
        ({}, "it is not a list"),
        ([build_row("a"), build_row("a")], "entry 2: its id is taken"),
        ([build_row("a b")], "entry 1: Asset: id"),
        ([build_row("a", onwer = "ops")], "onwer"),
        (["a"], "entry 1"),
    ]:
        save_inventory(rows)
        assert.fails(lambda: vis.call("owners.find"), message, code = "bad_inventory")
    vis.fs.write("inventory.json", "[\n,]")
    assert.fails(lambda: vis.call("owners.find"), "line 2", code = "bad_inventory")
