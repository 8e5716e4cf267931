# The shell command lines in this file are parsed, never executed.

def parse_command_names(line):
    return [command.name for command in shlex.commands(line)]

def test_lists_pipes_and_wrappers_are_expanded():
    for line in [
        "cd x && git push",
        "ls | git push",
        "(git push)",
        "echo $(git push)",
        "echo `git push`",
        "sh -c 'git push'",
        "eval 'git push'",
        "A=1 env B=2 git push",
        "sudo -u me /usr/bin/git push",
        "xargs -n1 git push",
        "if true; then git push; fi",
    ]:
        assert.contains(parse_command_names(line), "git", line)

def test_quoted_text_is_no_command():
    assert.eq(parse_command_names("git commit -m 'rm x; $(rm y)'"), ["git"])

def test_the_parts_of_a_command():
    command = shlex.commands("cd /src && rm -rf --level=2 'a b' > out.txt")[-1]
    assert.eq(command.args, ["-rf", "--level=2", "a b"])
    assert.eq(command.flags, ["-rf", "-r", "-f", "--level"])
    assert.eq([command.operands, command.redirects, command.cwd, command.dynamic], [["a b"], ["out.txt"], "/src", False])
    assert.true(shlex.commands("rm $FILE")[0].dynamic)

def test_what_does_not_parse_fails():
    assert.fails(lambda: shlex.commands("echo 'open"), "quote")
