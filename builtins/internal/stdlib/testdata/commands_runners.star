# These lines are only parsed, never run.

def list_words(line, name):
    return [c.args for c in shlex.commands(line) if c.name == name]

def list_names(line):
    return [c.name for c in shlex.commands(line)]

def test_runners():
    for prefix in [
        "uv run",
        "uv -q --project api run --no-build --with rich -p 3.14 --",
        "uv tool run --from x",
        "uvx --python=3.14",
        "poetry -P api run",
        "pipenv run",
        "pdm run -p api",
        "hatch -e test run",
        "conda run -n base --no-capture-output",
        "pixi run -e test",
        "npx -y -p x",
        "npm exec --package x --",
        "npm -w web x",
        "pnpm --filter web exec",
        "yarn exec",
        "bun x",
        "bunx --bun",
        "npx cross-env A=1",
        "bundle exec",
        "asdf exec",
        "rustup run stable",
        "direnv exec .",
        "mise exec node@26 go@1.27 --",
        "mise x --",
        "nix develop .#ci -c",
        "dotenv -e a.txt --",
        "dotenv run",
        "op run --env-file a.txt --",
        "aws-vault exec production --",
        "sudo uv run timeout 5 npx",
        "repeat 3",
    ]:
        assert_eq(list_words(prefix + " git push -f", "git"), [["push", "-f"]], prefix)

def test_script_options():
    for prefix in [
        "npx -c",
        "npm exec --call",
        "pnpm -c exec",
        "mise exec node@26 -c",
        "nix-shell -p git --run",
        "doppler run --command",
        "$SHELL -c",
        '"$SHELL" -lc',
        '"${SHELL:-/bin/sh}" -c',
        "$CONFIG_SHELL -c",
        "$BASH -c",
        "$0 -c",
        "$(which zsh) -c",
        "sudo $SHELL <<<",
        "parallel ::: true",
    ]:
        assert_eq(list_words(prefix + " 'git push -f'", "git"), [["push", "-f"]], prefix)

def test_other_subcommands_run_no_command():
    for line in ["uv add git", "uv tool install git", "uv run --help git", "npm install exec git", "mise use git", "direnv exec git", "$PYTHON -c 'print(1)'"]:
        assert_eq(len(list_names(line)), 1, line)

def test_runner_working_directory():
    for prefix in ["uv --directory x run", "uv run --directory=x", "poetry -C x run", "pnpm -C x exec", "mise x -C x --", "parallel --wd x"]:
        assert_eq(shlex.commands(prefix + " a", "/p")[-1].cwd, "/p/x", prefix)

def test_parallel():
    for line, expected in [
        ("parallel rm -r ::: a 'b c' \"d'\"", [["-r", "a"], ["-r", "b c"], ["-r", "d'"]]),
        ("parallel -j 4 --halt now,fail=1 'cd x; rm {}/y' ::: a", [["a/y"]]),
        ("parallel -I % rm %.o ::: a", [["a.o"]]),
        ("parallel rm {2}/{1} ::: a b ::: c", [["c/a"], ["c/b"]]),
        ("parallel -q sh -c 'rm {}' ::: a", [["a"]]),
        ("parallel echo ::: 'a; rm b'", []),
        ("parallel --dry-run rm ::: a", []),
        ("echo rm a | parallel", [["a"]]),
    ]:
        assert_eq(list_words(line, "rm"), expected, line)
    assert_eq([c.globs for c in shlex.commands("parallel rm ::: *.o '*.a'")[1:]], [["*.o"], []])
    for line in ["a | parallel rm", "parallel rm :::: list", "parallel -a list rm", "parallel rm {//} ::: a/b", "parallel rm ::: {1..20} ::: {1..20}", "a | parallel"]:
        assert_eq(shlex.commands(line)[-1].dynamic, True, line)
