# These lines are only parsed, never run.

def test_commands_in_zsh_syntax():
    for line in [
        "for f in *.md(N); do git push -f; done",
        "for f (a) git push -f",
        "for key value in a b; do git push -f; done",
        "foreach f (a)\ngit push -f\nend",
        "repeat 3 { git push -f }",
        "repeat $(git push -f); do a; done",
        "{ a } always { git push -f }",
        "{ git push -f } always { a }",
        "() { git push -f } a",
        "() { a } $(git push -f)",
        'echo ${(f)"$(git push -f)"}',
        "diff =(git push -f) a",
        "ls x(a|`git`); git push -f &!",
        "=git push -f",
        "eval 'ls *.md(N); git push -f'",
    ]:
        assert_eq(len([c for c in shlex.commands(line, env = {}) if c.name == "git" and c.args[:2] == ["push", "-f"]]), 1, line)
    assert_eq([c.name for c in shlex.commands("a x(b|$(c))")], ["a", "c"])

def test_glob_groups():
    for word, expected in [
        ("*.md(N)", ["*.md"]),
        ("src/*(N.)", ["src/*"]),
        ("**/*.go(.om[1,3])", ["**/*.go"]),
        ("*.log(Lk+100)", ["*.log"]),
        ("*.(md|txt)(N)", ["*.md", "*.txt"]),
        ("(a|b)/{c,d}", ["a/c", "a/d", "b/c", "b/d"]),
        ("'(N)' x(N)", ["(N)", "x"]),
    ]:
        command = shlex.commands("ls -l " + word)[0]
        assert_eq((command.operands, command.dynamic), (expected, False), word)
    command = shlex.commands("ls x/y(:h)")[0]
    assert_eq((command.args, command.dynamic), (["x/y(:h)"], True))

def test_clobber_redirect():
    assert_eq(shlex.commands("echo a >! b")[0].writes, ["!", "b"])
    assert_eq(shlex.commands("echo a(N) >! b")[0].writes, ["b"])

def test_working_directory():
    assert_eq(shlex.commands("() { cd x }; a", "/p")[-1].cwd, "/p/x")
    assert_eq(shlex.commands("function f g { cd x }; g; a", "/p")[-1].cwd, "$PWD")

def test_syntax_that_hides_a_command_is_an_error():
    for line in ["ls *.md(e:'b':)", "ls *(e{b})", "ls *.md(N+b)", "echo ${(e)x}"]:
        assert_fails(lambda: shlex.commands(line), "runs code")
    assert_fails(lambda: shlex.commands("echo a (git push -f)"), "contains whitespace")
