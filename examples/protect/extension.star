# Prevents an agent from reading or modifying secret files, and from modifying the
# configuration that enables guards. files.star defines the protected files.

load("arguments.star", "get_program")
load("files.star", "expand_pattern", "holds_config", "is_config", "is_extension", "is_secret", "names_secret")
load("shell.star", "list_file_uses")

UNLOCK_MINUTES = 15
UNLOCK_HINT = "The user can edit it, or allow edits for a while with `starhost run unprotect`."

def block_secret(file):
    return vis.block(
        "%s holds secrets, so it can't be read or changed." % format_path(file),
        hint = "Work from a template such as .env.example, or ask the user.",
    )

def block_config(file):
    return vis.block("%s decides which guards run, so it can't be changed." % format_path(file), hint = "Tell the user what to change there.")

def format_path(file):
    return path.rel(file) if path.inside(file) else file

def is_unlocked():
    return vis.state.get("unlocked_until", 0) > time.time()

def split_globs(text):
    """Returns the patterns in a list such as "*.{env,txt} a,b", with the first braces of each expanded."""
    globs = []
    for pattern in re.findall(r"(?:\{[^}]*\}|[^\s,])+", text):
        prefix, _, rest = pattern.partition("{")
        alternatives, _, suffix = rest.partition("}")
        globs += [prefix + alternative + suffix for alternative in alternatives.split(",")]
    return globs

def check_read(call):
    for given_path in call.args["paths"]:
        for file in expand_pattern(given_path):
            if names_secret(file):
                return block_secret(file)
    for glob in split_globs(call.args.get("glob") or ""):
        if glob and not glob.startswith("!") and names_secret(glob):
            return block_secret(glob)

def check_patch(call):
    verdict = None
    for file in call.args["paths"]:
        if is_secret(file):
            return block_secret(file)
        if is_extension(file):
            # vis.confirm lets the user approve a fix to a guard. If the agent cannot prompt, the user runs unprotect.
            if not is_unlocked():
                verdict = vis.confirm("%s is part of an extension, which may hold guards." % format_path(file), hint = UNLOCK_HINT)
        elif is_config(file) or holds_config(file):
            return block_config(file)
    return verdict

def check_shell(call):
    env = {name: vis.env.get(name) for name in ["HOME", "STARHOST_HOME"]}
    parsed = vis.catch(shlex.commands, call.args["command"], call.args["cwd"], env)
    if not parsed.ok:
        return vis.block("This line can't be checked: " + parsed.error.message, hint = "Write it as plain sh or bash.")
    for c in parsed.value:
        if changes_configuration(c):
            return vis.block("This changes which guards run.", hint = "Ask the user to run it.")
    for use in list_file_uses(parsed.value):
        if names_secret(use.file):
            return block_secret(use.file)
        if use.changes and is_extension(use.file):
            if not is_unlocked():
                return vis.block("%s is part of an extension, so a command can't change it." % format_path(use.file), hint = "Use the edit tool. " + UNLOCK_HINT)
        elif use.changes and is_config(use.file) or use.removes and holds_config(use.file):
            return block_config(use.file)

def changes_configuration(c):
    name = get_program(c)
    if name in ["starhost:install", "starhost:uninstall", "starhost:trust"] or name == "starhost:state" and "adopt" in c.operands:
        return "--dry-run" not in c.args and "--help" not in c.args
    if name == "starhost:state":
        return "protect" in c.operands and any([verb in c.operands for verb in ["set", "delete", "import"]])
    return name == "starhost:run" and "unprotect" in c.operands

def unprotect(ctx):
    """Let the agent edit extensions for a while, to write a guard or fix one. 0 locks them again."""
    given = ctx.raw.strip() or str(UNLOCK_MINUTES)
    if not given.isdigit():
        return vis.err("got %r, expected a number of minutes" % given)
    vis.state["unlocked_until"] = time.time() + 60 * int(given)
    return "Extensions can be edited for %s minutes." % given if int(given) else "Extensions are protected again."

vis.register_extension(vis.Extension(
    name = "protect",
    description = "Keeps secret files, and the agents' and starhost's own configuration, out of an agent's reach.",
    op_hooks = [
        vis.Guard(["read", "search"], check_read),
        vis.Guard(["patch"], check_patch),
        vis.Guard(["shell"], check_shell),
    ],
    slash_commands = [vis.SlashCommand(
        "unprotect",
        unprotect,
        usage = "[MINUTES]",
        title = "Allow edits to extensions",
        capabilities = ["write_state"],
    )],
    env = ["HOME", "STARHOST_HOME"],
))
