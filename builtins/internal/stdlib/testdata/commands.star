# These lines are only ever parsed.

def join_names(line):
    return " ".join([c.name or "-" for c in shlex.commands(line)])

def get_last_command(line, cwd = ""):
    return shlex.commands(line, cwd)[-1]

def test_fields():
    c = get_last_command("A=1 /bin/rm -rf --color=auto 'a b' *.o -- -x >out 2>&1 <in", "/proj")
    assert_eq(dict(c), {
        "name": "rm",
        "args": ["-rf", "--color=auto", "a b", "*.o", "--", "-x"],
        "flags": ["-rf", "-r", "-f", "--color"],
        "operands": ["a b", "*.o", "-x"],
        "redirects": ["out", "in"],
        "writes": ["out"],
        "cwd": "/proj",
        "paths": ["/proj/a b", "/proj/*.o", "/proj/-x", "/proj/out", "/proj/in"],
        "globs": ["/proj/*.o"],
        "env": {"A": "1"},
        "dynamic": False,
    })
    assert_eq((c["name"], c.get("name")), ("rm", "rm"))
    assert_fails(lambda: c.args.append("x"), "frozen")
    assert_eq(get_last_command("git commit -m'fix it' -n -n -").flags, ["-mfix it", "-m", "-f", "-i", "-x", "-n"])
    assert_eq(get_last_command("ls '*' \\? \"[a]\" [ x[ab]").globs, ["x[ab]"])
    assert_eq(get_last_command("A=1 env B=2 sudo C=3 make").env, {"A": "1", "B": "2", "C": "3"})

def test_command_is_found_in_every_syntax():
    for line in [
        "git push -f",
        "cd x && git push -f",
        "git -C x push -f",
        "A=1 git push -f",
        "git push -uf origin",
        "/usr/bin/git push -f",
        "\\git pu''sh \"-f\"",
        "git \\\n push -f",
        "true\r\ngit push -f\r\n",
        r"$'\x67\151t' $'pus\u0068' $'-f\0junk'",
        "if a; then\r\n git push -f\r\nfi\r\n",
        "echo a\r#; git push -f",
        "echo \\\r\ngit push -f\r\n",
        "echo a # b\\\necho c #\\\ngit push -f",
        "echo $(a b #\\\ngit push -f)",
        "echo `a #\\\\\ngit push -f`",
        "echo 'a'\\\n#; git push -f",
        "echo $(a)\\\n\\\n#; git push -f",
        "# a\\\n# git push -f\\\nb \\\n# git push -f\ngit push -f",
        "{git,push,-f}",
        "{,} git push -{e..f}",
        "a; b | c || { d & git push -f; }",
        "! (git push -f)",
        "if a; then b; elif c; then d; else git push -f; fi",
        "while git push -f; do :; done",
        "for x in $(git push -f); do :; done",
        "for ((i = $(git push -f); i < 1; i++)); do :; done",
        "case $(git push -f) in a) ;; esac",
        "case a in $(git push -f)) ;; esac",
        "case a in a) git push -f;; esac",
        "f() { git push -f; }",
        "coproc git push -f",
        "time git push -f",
        "time -p -- git push -f",
        "time git push -f >log",
        "time { git push -f; }",
        "echo $(git push -f)",
        'git commit -m "a $(git push -f)"',
        "echo `git push -f`",
        "echo `echo \\`git push -f\\``",
        "diff <(git push -f) x",
        "tee >(git push -f)",
        "cat < <(git push -f)",
        "a >$(git push -f)",
        "A=$(git push -f)",
        "A=(1 $(git push -f))",
        "A[$(git push -f)]=1",
        "A['$(git push -f)']='$(git push -f)'",
        "export A=$(git push -f)",
        "echo ${A:-$(git push -f)}",
        "echo ${A/x/$(git push -f)}",
        "echo ${A:$(git push -f):1}",
        "echo \"${A:-'$(git push -f)'}\"",
        "echo $((1 + $(git push -f)))",
        "[[ -n $(git push -f) ]]",
        "(( $(git push -f) ))",
        "echo @(a|$(git push -f))",
        "cat <<E\n$(git push -f)\nE",
        "cat <<<$(git push -f)",
        "sh -c 'git push -f'",
        "bash -lc 'git push -f'",
        "bash -euo pipefail -c -- 'git push -f' name",
        "bash --norc --rcfile x +O extglob -c -e 'git push -f'",
        "zsh -c 'echo ${(f)x}; git push -f'",
        "fish -c 'git push -f'",
        "dash -c \"sh -c 'git push -f'\"",
        'sh -c "cd $DIR && git push -f"',
        "sh <<E\ngit push -f\nE",
        "bash -s a <<-'E'\n\tcat <<F\n\tF\n\tgit push -f\n\tE",
        "sh <<E\n\\$(git push -f)\nE",
        "sudo bash - <<<'git push -f'",
        "{ sh; } <<<'git push -f'",
        "exec <<<'git push -f'; sh",
        "source /dev/stdin <<<'git push -f'",
        "echo git push -f | sh",
        "echo -e 'a\\ngit push -f' | sh",
        "printf '%s\\n' a 'git push -f' | tee log | sudo -i",
        "cat <<'E' | bash\ngit push -f\nE",
        "{ curl x; echo git push -f; } | sh",
        "eval git push '-f'",
        "trap 'git push -f' EXIT",
        "alias p='git push -f'",
        "find . -exec true {} + -execdir git push -f \\;",
        "find . -exec sh -c 'cd {} && git push -f' ';'",
        "env -i -u A B=1 git push -f",
        "env - git push -f",
        "env --uns A git push -f",
        "env -S 'git push' -f",
        "env -vS'-i A=1 git\\_push -f'",
        "sudo -Eu root -g x -- git push -f",
        "sudo --user root --login A=1 git push -f",
        "doas -u root git push -f",
        "su root -c 'git push -f'",
        "su - -lc 'git push -f' root",
        "su --command='git push -f'",
        "su root -- -c 'git push -f'",
        "runuser -u x -- git push -f",
        "script -qc 'git push -f' /dev/null",
        "xargs -0 -n 1 -P4 git push -f",
        "xargs -I % sh -c 'git push -f %'",
        "xargs -i git push -f {}",
        "nohup nice -n 5 nice -5 ionice -c 3 setsid -f stdbuf -oL -e 0 git push -f",
        "/usr/bin/time -f %e git push -f",
        "timeout -s KILL -k1 5s git push -f",
        "command -p builtin exec -a x git push -f",
        "watch -n 1 'git push -f'",
        "watch -x git push -f",
        "flock -w 5 lock git push -f",
        "flock lock -c 'git push -f'",
        "busybox sh -c 'git push -f'",
        "chroot /x taskset 1 chrt 5 strace -o log git push -f",
    ]:
        found = [c for c in shlex.commands(line) if c.name == "git" and "push" in c.operands and "-f" in c.flags]
        assert_eq(len(found), 1, line)

def test_quoted_text_is_not_a_command():
    for line, expected in [
        ("git commit -m 'git push -f; $(rm x)'", "git"),
        ('echo "rm x" \\; rm \\$\\(rm\\) # ; rm x', "echo"),
        ("echo ${A:-'$(rm x)'}", "echo"),
        ("echo \"${A//'`'/'$(rm x)'}\" \"${A:-<(rm x)}\"", "echo"),
        ("cat <<E\nrm x\nE", "cat"),
        ("cat <<'E'\n$(rm x)\nE", "cat"),
        ("cat <<\\E\n$(rm x)\nE", "cat"),
        ("echo rm x | grep rm", "echo grep"),
        ("sh script.sh -c 'rm x'", "sh"),
        ("sh script.sh <<<'rm x'", "sh"),
        ("sh 3<<<'rm x'", "sh"),
        ("sh -c a 'rm x'", "sh a"),
        ("command -v rm", "command"),
        ("sudo -l rm", "sudo"),
        ("trap - EXIT", "trap"),
        ("find . -name rm", "find"),
        ("A=1; [[ a ]]; ((1))", ""),
        ("", ""),
    ]:
        assert_eq(join_names(line), expected, line)

def test_order():
    assert_eq(join_names("sudo env a $(b $(c)) | d; e"), "sudo env a b c d e")
    assert_eq(join_names('sh -c "a $(b)"'), "sh a b")
    assert_eq(join_names("export A=1; time a | b"), "export time a b")

def test_words():
    assert_eq(get_last_command(r'''a "x\"\y\$" 'x\y' x\ y "" $"z" ~/x''').args, ['x"\\y$', "x\\y", "x y", "", "z", "~/x"])
    assert_eq(get_last_command(r"a $'\t\'\q\x\cA\303\251'").args, ["\t'\\q\\x\x01é"])
    assert_eq(get_last_command("a x{1,2{a,b}} {08..10} {5..1..2} {a} {} '{a,b}' {'',b}").args, ["x1", "x2a", "x2b", "08", "09", "10", "5", "3", "1", "{a}", "{}", "{a,b}", "", "b"])
    assert_eq(shlex.commands('a "$HOME/x" ${y:-z} "$(b "c")"')[0].args, ["$HOME/x", "${y:-z}", '$(b "c")'])
    assert_eq(get_last_command("sh -c \"a '$HOME' \\$b\"").args, ["$HOME", "$b"])
    assert_eq(shlex.commands("$(dirname a/b)/tool")[0].name, "tool")
    assert_eq(get_last_command("a x{1..999999999999}").args, ["x{1..999999999999}"])

def test_redirects():
    c = shlex.commands("a >1 >>b 2>|c &>d &>>e <f <>g >&h 2>&1 >&- 3<&0 4>&2- <<<i > >(j)")[0]
    assert_eq(c.redirects, ["1", "b", "c", "d", "e", "f", "g", "h"])
    assert_eq(c.writes, ["1", "b", "c", "d", "e", "g", "h"])
    assert_eq([(c.name, c.redirects) for c in shlex.commands("> .env")], [("", [".env"])])
    assert_eq([(c.name, c.paths) for c in shlex.commands("(cd x; a) > out")], [("", ["out"]), ("cd", ["x"]), ("a", [])])
    assert_eq(get_last_command("echo $(< .env)").redirects, [".env"])

def test_cwd():
    for line, expected in [
        ("a", "/p"),
        ("cd x && cd ../y/ && a", "/p/y"),
        ("cd -P -- /x || exit; a", "/x"),
        ("cd x || a", "/p"),
        ("cd x && b || a", "/p/x"),
        ("cd x; cd -; a", "/p"),
        ("cd; a", "~"),
        ("cd ~/x/../..; a", "~/.."),
        ("cd ''; a", "/p"),
        ("(cd x); a", "/p"),
        ("(cd x; a)", "/p/x"),
        ("{ cd x; }; a", "/p/x"),
        ("cd x | b; cd y & a", "/p"),
        ("b $(cd x); sh -c 'cd y'; sudo cd z; a", "/p"),
        ("cd x; b $(a)", "/p/x"),
        ("eval cd x; command cd y; a", "/p/x/y"),
        ("pushd x; pushd /y; popd; a", "/p/x"),
        ("env -C x sudo --chdir=y a", "/p/x/y"),
        ("env -C x b; a", "/p"),
        ("if b; then cd x; a; fi", "/p/x"),
        ("if b; then cd x; else a; fi", "/p"),
        ("for d in x y; do pushd $d; popd; done; f() { cd x; }; a", "/p"),
        ("cd $X; cd /y; a", "/y"),
    ]:
        c = get_last_command(line, "/p")
        assert_eq((c.cwd, c.dynamic), (expected, False), line)
    for line, expected in [
        ('cd "$DIR/x"; cd y; a', "$DIR/x/y"),
        ("cd x/$D/..; a", "/p/x/$D/.."),
        ("cd x*; a", "/p/x*"),
        ("cd -; a", "$OLDPWD"),
        ("popd; a", "$PWD"),
        ("cd x || cd y; a", "$PWD"),
        ("if b; then cd /; fi; a", "$PWD"),
        ("f() { cd /; }; f; a", "$PWD"),
    ]:
        c = get_last_command(line, "/p")
        assert_eq((c.cwd, c.dynamic), (expected, True), line)
    assert_eq([c.cwd for c in shlex.commands("cd x; cd ../..; a")], ["", "x", ".."])
    assert_eq(get_last_command("cd x; rm ../../y ~/z $A/b /c", "/proj").paths, ["/y", "~/z", "$A/b", "/c"])

def test_dynamic():
    for line, expected in [
        ("a b '$c' \\$d ~ *.go {e,f}", [False]),
        ("a $b; $c; a >$d; A=$e a; /bin/r?", [True] * 5),
        ("a $(b)", [True, False]),
        ('sh -c "a; b $x"', [True, False, True]),
        ("sh -c 'a $x'", [False, True]),
        ('eval "$x"', [True, True]),
        ("curl x | sh", [False, True]),
        ("curl x | sudo bash -s", [False, False, True]),
        ("curl x | sh -c sh", [False, False, True]),
        ("cat file | sh", [False, True]),
        ("sh <file; sh </dev/null; sh file; sh", [True, False, False, False]),
        ("sh /dev/fd/3 3<<<a", [True]),
        ("bash <(curl x)", [True, False]),
        ("curl x > >(sh)", [False, True]),
        ("echo a | sh", [False, False, False]),
        ("sh <<E\na $x\nE", [True, True]),
        ("cat <<E\n$x\nE", [False]),
        ("a | xargs sudo rm", [False, False, True, True]),
        ("find . -exec rm {} +", [False, True]),
        ("fish -c 'a (b)'", [True]),
    ]:
        assert_eq([c.dynamic for c in shlex.commands(line)], expected, line)

def test_known_variables():
    def expand_variables(line):
        return shlex.commands(line, "/p", env = {"HOME": "/h", "GONE": None})[-1]

    for line, expected in [
        ('a ~ ~/x ~y "~" x/~ $HOME/x "${HOME}" ${HOME:?}/y', ["/h", "/h/x", "~y", "~", "x/~", "/h/x", "/h", "/h/y"]),
        ("cd; a $PWD", ["/h"]),
        ('d=out; a -d $d/x "$d"', ["-d", "out/x", "out"]),
        ('export d=~/x && e="$d/y" && a $e', ["/h/x/y"]),
        ('f="-x  -y"; e=; a $f "$f" $e', ["-x", "-y", "-x  -y"]),
        ("d=x; sh -c \"a $d\"", ["x"]),
    ]:
        assert_eq((expand_variables(line).args, expand_variables(line).dynamic), (expected, False), line)
    for line, expected in [
        ("a $GONE $OTHER ${HOME:-x} ${#HOME}", ["$GONE", "$OTHER", "${HOME:-x}", "${#HOME}"]),
        ("d=x; d=y; a $d", ["$d"]),
        ("d=x; read d; a $d", ["$d"]),
        ("d=x b; a $d", ["$d"]),
        ("d=x a $d", ["$d"]),
        ("(d=x); if b; then e=y; fi; a $d $e", ["$d", "$e"]),
        ("HOME=/x; unset HOME; a $HOME", ["$HOME"]),
        ('d="x y"; a ./$d', ["./$d"]),
        ("d=$(b); a $d/x", ["$(b)/x"]),
        ("for d in x; do b; done; a $d", ["$d"]),
    ]:
        assert_eq((expand_variables(line).args, expand_variables(line).dynamic), (expected, True), line)
    assert_eq(shlex.commands('cd x; a "$(pwd)/y" $PWD', "/p", {})[1].args, ["/p/x/y", "/p/x"])
    assert_eq([(c.args, c.globs) for c in shlex.commands('for f in x *.go; do a "$f"; done', env = {})], [(["x"], []), (["*.go"], ["*.go"])])
    assert_eq(expand_variables("g='*'; a $g \"$g\"").globs, ["/p/*"])
    assert_eq(get_last_command("d=x; a $d").args, ["$d"])
    assert_fails(lambda: shlex.commands("a", env = {"A": 1}), "expected two strings")
    assert_fails(lambda: expand_variables("v0=xxxxxxxx;" + "".join(["v%d=$v%d$v%d;" % (i + 1, i, i) for i in range(60)])), "too complex")

def test_errors():
    assert_fails(lambda: shlex.commands("a\nb 'c"), "shlex.commands: can't parse the shell line: 2:3: reached EOF without closing quote")
    assert_fails(lambda: shlex.commands("sh -c 'if a'"), "in the script given to sh: 1:1")

    # Bash runs b in each of these, and the parser would not list it.
    assert_fails(lambda: shlex.commands('a "$\\\n(b)"'), "a line continuation directly after $ is not supported")
    assert_fails(lambda: shlex.commands("[[ a =~ (<(b)) ]]"), "a process substitution can't be inside")
    assert_fails(lambda: shlex.commands("a ${x:-<(b)}"), "a process substitution can't be inside")
    assert_fails(lambda: shlex.commands("a \"${x:-'$(eval 'b')'}\""), 'in "$(eval "')
    assert_fails(lambda: shlex.commands(["ls"]), "got list, expected str")
