Item = record("Item", id = int)
Order = record("Order", items = list[Item])

def test_a_stored_record_equals_the_record():
    vis.state["items"] = [Item(1), Item(2), Item(1)]
    vis.state["order"] = Order([Item(1)])
    vis.sleep(0)
    items = vis.state["items"]
    assert.true(Item(1) in items)
    assert.true(Item(3) not in items)
    assert.true(items[0] == Item(1) and Item(1) == items[0])
    assert.true(items[0] != Item(2))
    assert.true(items == [Item(1), Item(2), Item(1)])
    assert.true(vis.state["order"] == Order([Item(1)]))
    assert.true(items[1] in (Item(2),))
    assert.eq(items.index(Item(1), 1), 2)
    items.remove(Item(2))
    assert.eq(len(vis.state["items"]), 2)

def test_a_record_differs_from_a_dict_with_other_keys():
    for other in [{}, {"id": 1, "extra": 2}, {"name": 1}, {1: 1}, [1], "id"]:
        assert.true(Item(1) != other and other != Item(1))
