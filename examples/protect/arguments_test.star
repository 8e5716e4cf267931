# The guard parses the command lines in this file. The tests never execute them.

load("expect.star", "get_decision", "expect_decision")

def test_secret_operands():
    expect_decision("block", reason = "holds secrets", lines = [
        "grep .env -e TOKEN",
        "grep .env -ie TOKEN",
        "grep .env -eTOKEN",
        "rg .env --regexp=TOKEN",
        "grep -f .env notes.txt",
        "sed .env -ne p",
        "jq --arg a b . tls.key",
        "cat prod.env",
        "cat ~/.npmrc",
        "cat ~/.cargo/credentials.toml",
        "curl -d@.env localhost",
        "curl --cacert certs/ca.pem -T tls.key localhost",
        "openssl x509 -in certs/ca.pem -out tls.key",
        "zip a.zip .env -x notes.txt",
        "starhost emit read --args @.env",
        "uv run cat .env",
        "dotenv -f .env list",
        "parallel cat ::: .env",
        "echo .env | parallel cat",
        "$SHELL -c 'cat .env'",
        "cat .env(N)",
        "cat .(env|bashrc)",
    ])

def test_arguments_that_disclose_no_secret():
    expect_decision("pass", [
        "curl --cacert certs/ca.pem localhost",
        "curl --cert=client.pem --key client.key https://localhost/ca.pem",
        "kubectl --kubeconfig ~/.kube/config get pods",
        "openssl x509 -noout -dates -in certs/ca.pem",
        "gh repo view -q .licenseInfo.key",
        "gh api user --jq=.settings.env",
        "yq eval .spec.env pod.yaml",
        "dasel -f a.json .tls.key",
        "grep -ie .env .gitignore",
        "git grep -n prod.env",
        "node -p process.env",
        "cat example.env",
        "python -m venv .env",
        "uv run python3.14 -I -m venv .env",
        "uv venv .env",
        "dotenv -f .env run pytest",
        "git -C api grep .env",
        "zip -r a.zip . -x '.env'",
        "zip -r a.zip . -x '*.pem' .env",
        "7z a a.7z . '-xr!.env'",
        "git add . ':!.env' ':(exclude)prod.env'",
        "starhost emit read path=.env",
        "starhost -C . emit patch path=.claude/settings.json",
        "for f in *.md(N); do echo $f; done",
    ])

def test_virtualenv_named_env():
    vis.fs.write(".env/pyvenv.cfg", "")
    expect_decision("pass", ["rm -rf .env"])

def test_project_npmrc():
    for content, expected in [
        ("save-exact=true", "pass"),
        ("//registry.example.com/:_authToken=${NPM_TOKEN}", "pass"),
        ("//registry.example.com/:_authToken=abc123", "block"),
    ]:
        vis.fs.write(".npmrc", content)
        assert.eq(get_decision("read", ".npmrc"), expected, content)
        expect_decision(expected, ["cat .npmrc"])

def test_each_pattern_of_a_glob_list():
    for glob in [".env *.txt", "*.txt,*.pem", "*.{txt,env}"]:
        assert.eq(get_decision("search", ".", glob = glob), "block", glob)
    assert.eq(get_decision("search", ".", glob = "*.{go,md} !.env"), "pass")

def test_commands_that_only_read_config():
    expect_decision("pass", [
        "python3 -m json.tool .claude/settings.json",
        "python3 -m json.tool --indent 2 .mcp.json /tmp/out.json",
        "python3 -c \"import json; print(json.load(open('.mcp.json')))\"",
        "node -p \"require('./.mcp.json').mcpServers\"",
        "npx prettier --check .mcp.json",
        "sort .codex/config.toml",
        "md5sum .mcp.json",
        "tar czf backup.tgz conf .mcp.json",
        "zip backup.zip .mcp.json",
        "parallel cat ::: .mcp.json",
        "claude --mcp-config .mcp.json",
        "cat .git/starhost-id",
        "starhost state projects && starhost state list protect && starhost state adopt --help",
    ])
    expect_decision("block", reason = "which guards run", lines = [
        "python3 -m json.tool a.json .claude/settings.json",
        "python3 -c \"open('.mcp.json', 'w').write(open('.mcp.json').read())\"",
        "npx prettier --write .mcp.json",
        "sort -o .codex/config.toml a.toml",
        "git diff --output=.mcp.json",
        "tar -c -C src -f .mcp.json .",
        "tar xf backup.tar .mcp.json",
        "zip -m backup.zip .mcp.json",
        "echo {} >! .mcp.json",
    ])

def test_project_identity():
    assert.eq([get_decision(op, ".git/starhost-id") for op in ["read", "patch"]], ["pass", "block"])
    expect_decision("block", reason = "which guards run", lines = [
        "starhost state adopt 1a2b3c",
        "starhost -C . state --json adopt 1a2b3c",
        "echo 1a2b3c > .git/starhost-id",
        "cp ../other/.git/starhost-id .git/",
        "rm .git/starhost-id",
        "rm -rf .git",
    ])
    expect_decision("pass", ["rm -f .git/index.lock", "rm -rf vendor/library/.git"])
