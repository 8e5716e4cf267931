# The project root is /proj.

def test_parts():
    assert_eq([path.join("a", "b/", "../c"), path.join("a", "/b", "c"), path.join("", "a"), path.join()], ["a/c", "/b/c", "a", ""])
    assert_eq([path.dir(p) for p in ["/a/b", "a/b/", "a", "/"]], ["/a", "a", ".", "/"])
    assert_eq([path.base(p) for p in ["/a/b.c", "a/b/"]], ["b.c", "b"])
    assert_eq([path.ext(p) for p in ["a.tar.gz", "a.b/c", ".env", "a/.env.local"]], [".gz", "", "", ".local"])
    assert_eq((path.is_abs("/a"), path.is_abs("a")), (True, False))
    assert_fails(lambda: path.join(["a", "b"]), "for parameter parts: got list, expected str")

def test_rel():
    assert_eq([path.rel(p) for p in ["/proj/a/b", "a/./b", "/proj", "/etc", "~/a"]], ["a/b", "a/b", ".", "../etc", "~/a"])
    assert_eq((path.rel("/a/b", "/a/c"), path.rel("/proj/src/a", start = "src"), path.rel("~/a/b", "~/a")), ("../b", "a", "b"))
    assert_fails(lambda: path.rel("/a", "~"), "no relative path")

def test_inside():
    for p in ["/proj", "/proj/a", "a", ".", "..a", "../proj/a", "./~", "/proj/$id.tsx"]:
        assert_eq(path.inside(p), True, p)
    for p in ["/", "/project", "/proj/../etc", "..", "a/../../b", "~", "~/a", "~/../proj", "$HOME/a", "`pwd`"]:
        assert_eq(path.inside(p), False, p)
    assert_eq([path.inside("/proj/src/a", "src"), path.inside("a", dir = "/tmp"), path.inside("/tmp/a", "/tmp/"), path.inside("~/.ssh/id", "~/.ssh")], [True, False, True, True])

def test_match():
    for pattern, matching, non_matching in [
        (".env", [".env", "/proj/a/.env", ".env/a", "/other/.env", "../.env", "~/.env"], [".envrc", "a.env", ".env/.."]),
        ("*.pem", ["a.pem", "a/.pem", "a.pem/b"], ["a.pem.txt"]),
        ("proj", ["a/proj"], ["/proj", "/proj/a"]),
        ("/go.sum", ["go.sum", "/proj/go.sum", "a/../go.sum"], ["a/go.sum", "/go.sum", "../go.sum", "~/go.sum"]),
        ("docs/*.md", ["docs/a.md"], ["a/docs/a.md", "docs/a/b.md", "/docs/a.md"]),
        ("build/", ["build/a", "a/build/b/c", "build/"], ["build", "builds/a"]),
        ("/a/b", ["a/b", "a/b/c"], ["a", "a/bc"]),
        ("a/**", ["a/b", "a/b/c"], ["a", "b/a/c"]),
        ("a/**/b/c", ["a/b/c", "a/b/x/b/c"], ["a/b/x/c", "ab/c"]),
        ("**/.ssh/*", [".ssh/id", "/home/u/.ssh/id"], [".ssh"]),
        ("a**b", ["axb"], ["a/b"]),
        ("a[!x]?", ["abc"], ["a/c", "axc"]),
        ("[[:digit:]x]", ["1", "x"], ["d"]),
        ("*.{js,ts}", ["a.{js,ts}"], ["a.js"]),
        ("a  \r\n", ["a"], ["a "]),
        ("\\#\\*\\ ", ["#* "], ["#a ", "#*"]),
        ("#a", [], ["#a"]),
        ("", [], ["a"]),
        ("/", [], ["a"]),
    ]:
        assert_eq([p for p in matching + non_matching if path.match(pattern, p)], matching, pattern)
    assert_eq((path.match(".env", ".ENV"), path.match(".env", ".ENV", ignore_case = True)), (False, True))
    assert_fails(lambda: path.match("!a", "a"), "not path.match")
    assert_fails(lambda: path.match("./a", "a"), 'start with "/"')
    assert_fails(lambda: path.match("[a", "a"), "unclosed [")
