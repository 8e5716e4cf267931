def test_write_append_and_read():
    vis.fs.write("a/b/c.txt", "one\r\n")
    vis.fs.append("a/b/c.txt", b"\xff")
    assert.eq(vis.fs.read(path.join(vis.root, "a/b/c.txt")), b"one\r\n\xff")
    vis.fs.write("a/b/c.txt", "\ufeffé\r\n")
    assert.eq(vis.fs.read_text("a/b/c.txt"), "é\r\n")
    assert.eq(vis.fs.list("a/b"), ["c.txt"])

def test_utf16_is_rejected():
    for content in [b"\xff\xfea\x00", b"\xfe\xff\x00a"]:
        vis.fs.write("wide.txt", content)
        assert.fails(lambda: vis.fs.read_text("wide.txt"), "wide.txt is UTF-16, expected UTF-8")

def test_a_missing_file_is_not_found():
    for use in [vis.fs.read, vis.fs.read_text, vis.fs.stat, vis.fs.list, vis.fs.remove]:
        assert.fails(lambda: use("missing"), "missing", code = "not_found")
    for use in [vis.fs.copy, vis.fs.move]:
        assert.fails(lambda: use("missing", "new/target"), "missing", code = "not_found")
    assert.false(vis.fs.exists("missing") or vis.fs.exists("new"))
    assert.eq(vis.fs.glob("missing/*"), [])

def test_a_path_through_a_file_is_not_found():
    vis.fs.write("file", "")
    assert.false(vis.fs.exists("file/inner"))
    assert.fails(lambda: vis.fs.read("file/inner"), code = "not_found")

def test_stat():
    vis.fs.write("f", "abc")
    vis.fs.mkdir("d/e")
    vis.fs.mkdir("d/e")
    assert.eq([(s.is_file, s.is_dir) for s in [vis.fs.stat("f"), vis.fs.stat("d/e")]], [(True, False), (False, True)])
    assert.eq(vis.fs.stat("f").size, 3)
    assert.fails(lambda: vis.fs.read("d"), "not a regular file")

def test_glob():
    for name in ["src/b.py", "src/a.py", "src/deep/er/c.py", "src/d.txt"]:
        vis.fs.write(name, "")
    assert.eq(vis.fs.glob("src/**/*.py"), ["src/a.py", "src/b.py", "src/deep/er/c.py"])
    assert.eq(vis.fs.glob("s?c/*.{txt,md}"), ["src/d.txt"])
    assert.eq(vis.fs.glob(vis.root + "/src/d.*"), [vis.root + "/src/d.txt"])
    assert.fails(lambda: vis.fs.glob("src/[a"), "pattern")

def test_copy_move_and_remove():
    vis.fs.write("a/f", "text")
    vis.fs.copy("a", "b")
    vis.fs.copy("a/f", "b/g")
    vis.fs.move("b", "c/d")
    assert.eq(vis.fs.glob("[a-c]/**/[fg]"), ["a/f", "c/d/f", "c/d/g"])
    assert.fails(lambda: vis.fs.remove("c"), "not empty")
    vis.fs.remove("c", recursive = True)
    vis.fs.remove("a/f")
    assert.eq([vis.fs.exists("c"), vis.fs.list("a")], [False, []])

def test_a_wrong_target_loses_no_file():
    vis.fs.write("a/f", "text")
    assert.fails(lambda: vis.fs.remove("", recursive = True), "empty")
    assert.fails(lambda: vis.fs.remove(".", recursive = True), "contains the project root")
    assert.fails(lambda: vis.fs.write("a/f", {"a": 1}), "json.encode")
    assert.fails(lambda: vis.fs.copy("a", "a/inner"), "into itself")
    vis.fs.copy("a/f", "a/f")
    assert.eq(vis.fs.read_text("a/f"), "text")

def test_real_path():
    vis.fs.mkdir("a/b")
    root = vis.fs.real_path(".")
    assert.eq(vis.fs.real_path("a/../new/file"), root + "/new/file")
    if not vis.shell("ln -s a/b link").ok:
        vis.testing.skip("there are no links here")
    assert.eq([vis.fs.real_path(p) for p in ["link/x", "link/../x"]], [root + "/a/b/x", root + "/a/x"])

def test_a_link_does_not_hide_the_project():
    vis.fs.write("f", "text")
    if not vis.shell("ln -s .. up && ln -s . here").ok:
        vis.testing.skip("there are no links here")
    assert.fails(lambda: vis.fs.remove("up/" + path.base(vis.fs.real_path(".")), recursive = True), "contains the project root")
    vis.fs.remove("here", recursive = True)
    assert.eq([vis.fs.exists("here"), vis.fs.read_text("f")], [False, "text"])
