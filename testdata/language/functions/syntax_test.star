Row = record("Row", "One row.", name = str, doc = str | None, tags = Annotated[list[str], Field(default = [])])
Ids = list[int] | None

# for and if statements are allowed at the top level.
SQUARES = {}
for n in range(3):
    if n:
        SQUARES[n] = n * n

def test_sets_while_and_recursion():
    def factorial(n: int) -> int:
        return 1 if n < 2 else n * factorial(n - 1)

    left = set([1, 2, 2, 3])
    total = 0
    while left:
        total += factorial(left.pop())
    assert.eq(total, 9)
    assert.eq(SQUARES, {1: 1, 2: 4})

def test_a_subscript_takes_a_trailing_comma():
    assert.eq(str(dict[str, int,]), "dict[str, int]")
    assert.eq(str(list[str,]), "list[str]")

def test_types_still_convert():
    assert.eq([int("5"), str(5), float("1.5"), bool(0), list((1,)), dict(a = 1)], [5, "5", 1.5, False, [1], {"a": 1}])

def test_a_record_may_have_fields_called_name_and_doc():
    row = Row("a", doc = "b")
    assert.eq([row.name, row["doc"], row.get("tags"), row.get("other", 1)], ["a", "b", [], 1])
    assert.eq(dict(Row("a")), {"name": "a", "doc": None, "tags": []})

def test_a_record_checks_copies_and_freezes():
    tags = ["x"]
    row = Row("a", tags = tags)
    tags.append("y")
    assert.eq(row.tags, ["x"])
    assert.fails(lambda: row.tags.append("z"), "frozen")
    assert.fails(lambda: Row(1, tags = [2]), r"(?s)name: .*tags\[0\]: ")
    assert.fails(lambda: Row(), "name")
    assert.fails(lambda: Row("a", tag = []), 'did you mean "tags"')
    assert.fails(lambda: row.nmae, "Row has no field nmae, only name, doc, tags")

def test_records_compare_by_value():
    assert.true(Row("a") == Row("a"))
    assert.true(Row("a") != Row("b"))

def test_host_values_read_like_records():
    env = vis.context()
    assert.eq([env.root, env["root"], env.get("root"), dict(env)["root"]], [vis.root] * 4)
    assert.eq(sorted(dict(env)), ["channel", "cwd", "root", "session_id"])

def test_isinstance():
    assert.true(isinstance([1], Ids) and isinstance(None, Ids) and isinstance(Row("a"), Row))
    assert.true(isinstance("a", (int, str)))
    assert.false(isinstance(True, int) or isinstance(["a"], Ids) or isinstance("5", int))

def test_field_bounds():
    Bounded = record("Bounded", a = Annotated[float, Field(gt = 0, lt = 1)], b = Annotated[list, Field(max_length = 1)], c = Annotated[int, Field(le = 3)])
    assert.eq(Bounded(0.5, [1], 3).c, 3)
    assert.fails(lambda: Bounded(0, [1, 2], 4), "(?s)a: .*b: .*c: ")
    assert.fails(lambda: Bounded(1, [], 0), "a: ")

def test_the_other_predeclared_names():
    assert.eq([sum([1, 2]), round(2.567, 2), struct(a = 1).a], [3, 2.57, 1])
    assert.eq(json.decode(json.encode({"b": 1 << 70, "a": None})).items(), [("b", 1 << 70), ("a", None)])
    assert.eq(math.fixed(math.sqrt(2), 2), "1.41")
    assert.gt(time.now().year, 2000)
    assert.eq(re.findall(r"\d+", "a1 b22"), ["1", "22"])
    assert.eq(re.sub(r"(\w)(\d)", r"\2\1", "a1"), "1a")
    assert.eq(base64.b64encode("hi"), "aGk=")
    assert.eq(hashlib.sha256("abc").hexdigest()[:8], "ba7816bf")

def test_enumerate_takes_start_by_name():
    assert.eq([enumerate(["a"]), enumerate(["a"], 1), enumerate(["a"], start = 2)], [[(0, "a")], [(1, "a")], [(2, "a")]])

def test_python_members_get_hints():
    assert.contains(assert.fails(lambda: path.exists("a")).hint, "vis.fs")
    assert.contains(assert.fails(lambda: time.sleep(1)).hint, "vis.sleep")

def test_path():
    assert.eq([path.join("a", "b.c"), path.dir("a/b.c"), path.base("a/b.c"), path.ext("a/b.c")], ["a/b.c", "a", "b.c", ".c"])
    assert.eq(path.rel(path.join(vis.root, "a")), "a")
    assert.true(path.is_abs(vis.root))

def test_path_match_reads_a_pattern_as_gitignore_does():
    for pattern, name, expected in [
        ("go.sum", "a/go.sum", True),
        ("/go.sum", "a/go.sum", False),
        ("vendor/", "a/vendor/b/c.go", True),
        ("src/*.py", "src/a/b.py", False),
        ("src/**/*.py", "src/b.py", True),
    ]:
        assert.eq(path.match(pattern, name), expected, pattern)
        assert.eq(path.match(pattern, path.join(vis.root, name)), expected, pattern)
