def test_many_fields():
    values = {"f%d" % i: i for i in range(50000)}
    Wide = record("Wide", **{name: int for name in values})
    assert.eq(Wide(**values), struct(**values))
    assert.eq([Wide(**values).f49999, struct(**values).get("f50000")], [49999, None])
    assert.fails(lambda: Wide(**{"x" + name: 0 for name in values}), "and 99980 more")
    assert.fails(lambda: struct(f40 = 0, **values), "got member f40 twice")

def test_a_field_has_one_type():
    assert.fails(lambda: record("Point", x = int, **{"x": str}), "record Point: got field x twice")

def test_a_validation_error_under_many_optional_levels():
    t, value = int, "text"
    for _ in range(60):
        t, value = list[t] | None, [value]
    assert.fails(lambda: record("Deep", value = t)(value), "expected int")

def test_a_union_has_each_member_once():
    assert.eq(str((int | str) | (str | None) | int), "int | str | None")

def test_forms_compare():
    assert.eq([Literal == Literal, Literal == Annotated], [True, False])
