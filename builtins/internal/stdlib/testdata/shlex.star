def test_split():
    assert_eq(shlex.split(r'''a  'b c' "d \"e\" \x \$" f\ g '' h#i;j'''), ["a", "b c", 'd "e" \\x \\$', "f g", "", "h#i;j"])
    assert_eq(shlex.split("a b# c\n'#' #d", comments = True), ["a", "b", "#"])
    assert_eq(shlex.split(" \t\r\n"), [])
    assert_fails(lambda: shlex.split("a 'b c"), "shlex.split: no closing ' in the word that starts 4 bytes before the end")
    assert_fails(lambda: shlex.split("a\\"), "ends in a backslash")

def test_quote():
    assert_eq([shlex.quote(w) for w in ["a/b-c.d", "", "a b", "it's", "$x", "é"]], ["a/b-c.d", "''", "'a b'", "'it'\"'\"'s'", "'$x'", "'é'"])
    words = ["a", "", "b c", "'\"\\", "$(d)", "\n", "*", "~", "{e,f}", "#"]
    assert_eq(shlex.split(shlex.join(words)), words)
    assert_eq([(c.args, c.dynamic) for c in shlex.commands(shlex.join(words))], [(words[1:], False)])
    assert_fails(lambda: shlex.join(["a", 1]), "item 1: got int, expected string")
    assert_fails(lambda: shlex.join("ab"), "got str, expected Iterable[str]; a string is not iterable")
