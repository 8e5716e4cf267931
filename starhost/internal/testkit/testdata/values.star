def get_greeting():
    """Return a greeting."""
    return "Hello."

def test_values():
    vis.testing.stub_shell("make", times = 0)
    vis.testing.stub_http("GET", json = {}, headers = {"ETag": "1"})
    response = vis.http.get("http://127.0.0.1/")
    catalog = vis.Catalog([vis.Symbol(get_greeting)])
    vis.notify("Started.")
    vis.call("greet")
    for type_name, value in [
        ("Field", Field()),
        ("struct", struct()),
        ("hashlib.Hash", hashlib.md5()),
        ("re.Pattern", re.compile("a")),
        ("re.Match", re.match("a", "a")),
        ("re.Match", re.match("(?P<first>a)", "a")),
        ("shlex.Command", shlex.commands("ls")[0]),
        ("time.Time", time.now()),
        ("time.Duration", time.hour),
        ("vis.Activity", vis.Activity("label")),
        ("vis.ActivityCode", vis.ActivityCode("")),
        ("vis.ActivityDiff", vis.ActivityDiff("")),
        ("vis.ActivityMarkdown", vis.ActivityMarkdown("")),
        ("vis.ActivityPresentation", vis.ActivityPresentation("")),
        ("vis.ActivityProgress", vis.ActivityProgress()),
        ("vis.ActivityTable", vis.ActivityTable([], [])),
        ("vis.ActivityText", vis.ActivityText("")),
        ("vis.Answer", vis.ask("Continue?")),
        ("vis.Audio", vis.Audio(b"")),
        ("vis.Catalog", catalog),
        ("vis.Caught", vis.catch(int, "x")),
        ("vis.Embedded", vis.Embedded("notes://today", "")),
        ("vis.Env", vis.context()),
        ("vis.Error", vis.catch(int, "x").error),
        ("vis.Extension", vis.Extension("name", "description")),
        ("vis.Guard", vis.Guard([], get_greeting)),
        ("vis.Help", catalog.help("get_greeting")),
        ("vis.Image", vis.Image(b"")),
        ("vis.Message", vis.Message("user", "")),
        ("vis.OpHook", vis.OpHook([], get_greeting)),
        ("vis.Page", vis.paginate([])),
        ("vis.Process", vis.shell("make", background = True)),
        ("vis.Prompt", vis.Prompt(get_greeting)),
        ("vis.Replay", vis.Replay()),
        ("vis.Reply", vis.testing.run("run")),
        ("vis.Resource", vis.Resource("notes://today", get_greeting)),
        ("vis.ResourceTemplate", vis.ResourceTemplate("notes://{day}", get_greeting)),
        ("vis.ShellResult", vis.shell("make")),
        ("vis.SlashCommand", vis.SlashCommand("name", get_greeting)),
        ("vis.Symbol", vis.Symbol(get_greeting)),
        ("vis.Verdict", vis.block("No.")),
        ("vis.fs.Stat", vis.fs.stat(".")),
        ("vis.http.Headers", response.headers),
        ("vis.http.Response", response),
        ("vis.state", vis.state),
        ("vis.testing.ActivityEvent", vis.testing.activity()[0]),
        ("vis.testing.ModelContext", vis.testing.context()),
        ("vis.testing.Notice", vis.testing.notices()[0]),
        ("vis.testing.Outcome", vis.testing.emit("deploy")),
        ("vis.testing.SentCommand", vis.testing.sent()[1]),
        ("vis.testing.SentRequest", vis.testing.sent()[0]),
    ]:
        check_value(type_name, value)
    for module in [vis, vis.env, vis.fs, vis.http, vis.testing, assert, json, math, time, re, path, shlex, base64, hashlib]:
        check_module(module)
