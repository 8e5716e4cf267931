def test_match_object():
    m = re.search(r"(?P<key>\w+)=(\d+)(;)?", "é a=12")
    assert_eq((m.group(), m.group(1), m.group("key", 2), m[0], m["key"], m[3]), ("a=12", "a", ("a", "12"), "a=12", "a", None))
    assert_eq((m.groups(), m.groups(""), m.groupdict()), (("a", "12", None), ("a", "12", ""), {"key": "a"}))
    assert_eq((m.start(), m.end(), m.span(2), m.span(3)), (3, 7, (5, 7), (-1, -1)))
    assert_eq(m.string[m.start():m.end()], "a=12")
    assert_eq((m.lastindex, m.lastgroup, m.re.groups, m.expand(r"\2\g<key>")), (2, None, 3, "12a"))
    assert_eq(re.match("(?P<a>x)|(?P<b>y)", "y").lastgroup, "b")
    assert_eq(repr(m), '<re.Match span=(3, 7), match="a=12">')
    assert_eq(bool(re.match("", "a")), True)
    assert_fails(lambda: m.group(4), 'no such group: got "4", expected 0 to 3 or key')
    assert_fails(lambda: m["ky"], "no such group")
    assert_fails(lambda: m.span(-1), "no such group")

def test_anchoring():
    assert_eq((re.match("b", "ab"), re.search("b", "ab").span()), (None, (1, 2)))
    assert_eq(re.match("a|b", "cb"), None)
    assert_eq(re.match("b", "a\nb", re.M), None)
    assert_eq(re.fullmatch("a|ab", "ab").span(), (0, 2))
    assert_eq((re.fullmatch("a$", "a\n"), re.fullmatch("a\nb$", "a\nb\n")), (None, None))

def test_dollar():
    assert_eq([bool(re.search("a$", t)) for t in ["a", "a\n", "b\na\n", "a\nb", "a\nb\n", "a\n\n"]], [True, True, True, False, False, False])
    assert_eq(re.search(r"(\w$)()", "a\nb\n").groups(), ("b", ""))
    assert_eq(re.search(r"(\w)$", "a\nb\n").span(), (2, 3))
    assert_eq(re.sub("$", "!", "a\nb\n"), "a\nb!\n!")
    assert_eq(re.sub("b$\n", "", "ab\n"), "a")
    assert_eq((re.search(r"a\Z", "a\n"), re.search(r"a\Z", "a").span()), (None, (0, 1)))
    assert_eq(re.findall(r"\w$", "a\nb\n", re.M), ["a", "b"])
    assert_eq(re.findall(r"(?m:\w$)|[$]|\$", "a\n$"), ["a", "$"])

def test_findall():
    assert_eq(re.findall(r"\d+", "1 22"), ["1", "22"])
    assert_eq(re.findall(r"(\d)x|y", "1x y"), ["1", ""])
    assert_eq(re.findall(r"(\d)(x)?", "1x 2"), [("1", "x"), ("2", "")])
    assert_eq(re.findall("x*", "éxb"), ["", "x", "", ""])
    assert_eq(re.findall("^a", "aaa\na"), ["a"])
    assert_eq(re.findall("^a", "aaa\na", re.MULTILINE), ["a", "a"])
    assert_eq(re.findall(r"\ba|^b", "aa ab"), ["a", "a"])
    assert_eq([m.span() for m in re.finditer(r"\Ba", "aaa")], [(1, 2), (2, 3)])

def test_split():
    assert_eq(re.split(r"\s*,\s*", "a , b,"), ["a", "b", ""])
    assert_eq(re.split("(,)|;", "a,b;c"), ["a", ",", "b", None, "c"])
    assert_eq(re.split(",", "a,b,c", maxsplit = 1), ["a", "b,c"])
    assert_eq(re.split(r"\b", "a b"), ["", "a", " ", "b", ""])

def test_sub():
    assert_eq(re.sub(r"(?P<a>\w)(\d)?", r"[\2\g<a>\g<0>\n\\$1\-\0\101]", "x"), "[xx\n\\$1\\-\x00A]")
    assert_eq(re.sub("x*", "-", "abxd"), "-a-b--d-")
    assert_eq(re.sub("a", "b", "aAa", count = 2, flags = re.I), "bba")
    assert_eq(re.subn(r"\d", lambda m: str(int(m[0]) * 2), "1 7"), ("2 14", 2))
    assert_eq(re.sub("a", lambda m: r"\1", "a"), r"\1")
    assert_fails(lambda: re.sub("a", r"\1", "b"), "in the replacement: no such group")
    assert_fails(lambda: re.sub("a", r"C:\dir", "a"), r"unknown escape \d")
    assert_fails(lambda: re.sub("a", lambda m: 1, "a"), "lambda returned int, expected string")
    assert_fails(lambda: re.sub("a", 1, "a"), "got int, expected str | Callable")

def test_syntax():
    assert_eq(re.findall(r"\w+", "naïve 東京_1"), ["naïve", "東京_1"])
    assert_eq(re.findall(r"\w+", "naïve", re.A), ["na", "ve"])
    assert_eq(re.findall(r"[^\W\d_]+", "é1_a-b"), ["é", "a", "b"])
    assert_eq(re.split(r"\s", "a\u00a0b\vc"), ["a", "b", "c"])
    assert_eq(re.findall(r"[\w-]+", "a-b c"), ["a-b", "c"])
    assert_eq(re.findall(r"a{,2}b|\u00e9|[]\b[]", "aaabé]\b["), ["aab", "é", "]", "\b", "["])
    assert_eq(re.findall("a.b", "a\nb", re.S), ["a\nb"])
    assert_eq(re.findall("(?i)é(?#note)(?-i:b)", "ÉbÉB"), ["Éb"])
    assert_eq(re.match(r"(\d+) \  # number (of things)" + "\n[ #]x", "12 #x", re.X).groups(), ("12",))
    assert_eq(re.findall("(?x) a b", "ab"), ["ab"])
    assert_eq(re.findall(r"[[:upper:]]\pL", "aBé"), ["Bé"])

def test_escape():
    text = "a.b*c d\n#é[\\]-_"
    assert_eq(re.escape(text), "a\\.b\\*c\\ d\\\n\\#é\\[\\\\\\]\\-_")
    assert_eq([bool(re.fullmatch(re.escape(text), text, flags)) for flags in [0, re.X]], [True, True])

def test_compiled():
    p = re.compile(r"(?P<n>\d)", re.I | re.M)
    assert_eq((p.pattern, p.flags, p.groups, p.groupindex), (r"(?P<n>\d)", 10, 1, {"n": 1}))
    assert_eq((p.findall("123", 1), p.findall("123", endpos = 2), p.match("a1", pos = 1).span()), (["2", "3"], ["1", "2"], (1, 2)))
    assert_eq((p.sub("x", "12", 1), p.split("a1b"), re.findall(p, "1")), ("x2", ["a", "1", "b"], ["1"]))
    assert_eq((re.compile("^b").match("ab", 1), re.compile(r"\bb").search("ab b", 1).span()), (None, (3, 4)))
    assert_eq(({p: 1}[re.compile(p.pattern, 10)], p == re.compile(p.pattern)), (1, False))
    assert_fails(lambda: re.search(p, "1", re.S), "pass them to re.compile")

def test_error_messages():
    for pattern, expected in [
        ("a(?=b)", "re.compile: invalid pattern `a(?=b)`: patterns run on Go's engine, which lacks lookahead and lookbehind"),
        ("(?<!a)b", "lacks lookahead and lookbehind"),
        (r"(a)\1", "lacks backreferences"),
        ("(?P<a>x)(?P=a)", "lacks backreferences"),
        ("a++", "possessive"),
        ("a{1001}", "at most 1000"),
        ("(a", "missing closing )"),
        ("a)(b", "unexpected )"),
        ("[a", "missing closing ]"),
        ("a\\", "ends in a backslash"),
        (r"\y", r"invalid escape sequence: \y"),
        ("(?z)", "expected a flag"),
        ("(?P<a>x)(?P<a>y)", "two groups are named a"),
    ]:
        assert_fails(lambda: re.compile(pattern), expected)
    assert_fails(lambda: re.search("a", None), "re.search: for parameter string: got None, expected str")
    assert_fails(lambda: re.compile("a", 1), "got flags 1")

def test_literal_prefilter_keeps_valid_matches():
    for pattern, text in [
        ("(?i)git", "GIT"),
        ("[Gg]it", "git"),
        ("a(bc)?d", "ad"),
        ("a(bc)*d", "ad"),
        ("a(bc){0,2}d", "ad"),
        ("(ab|cd)+e", "cde"),
        ("a$", "a\n"),
        ("\ufffd", base64.decode("ww==")),
    ]:
        assert_eq(bool(re.search(pattern, text)), True, pattern)
    assert_eq(re.search(r"\bgit\s+push", "git pull"), None)
