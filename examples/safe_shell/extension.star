# Blocks destructive shell commands, and requires confirmation for potentially destructive ones.
#
# shlex.commands extracts every command from a command line, including nested and wrapped
# commands, so each rule inspects the arguments of a single program.

load("git.star", "check_git")
load("remove.star", "REMOVERS", "check_removal")
load("words.star", "KNOWN_VARIABLES", "parse_commands", "get_placeholders", "is_unknown", "get_program")

SHELLS = ["sh", "bash", "dash", "zsh", "ksh", "fish"]

def check_terraform(c):
    """Asks before infrastructure changes."""
    verbs = c.operands[:3] if c.name == "terragrunt" else c.operands[:1]  # the verb may follow other operands, as in terragrunt run-all apply
    for verb in verbs:
        if (verb in ["apply", "destroy"] or is_unknown(verb)) and "-help" not in c.args and "--help" not in c.args:
            return vis.confirm("`%s %s` changes real infrastructure." % (c.name, verb), hint = "`%s plan` shows what it would do." % c.name)

def check_unknown(c):
    """Asks before a program that is only known at run time, if its arguments look bad or are unknown too."""
    if re.search(r"\b(init|env|shellenv|export|hook|activate|ssh-agent)\b", c.name):
        return None  # allow shell initialization, such as eval "$(direnv export bash)"
    as_known = [check_git(c, check_line_commands), check_removal(c, []), check_line_commands("command " + shlex.join(c.args), c.cwd)]  # check c as if it were $GIT, $RM or $SUDO
    if not c.args or "SHELL" in c.name and "-s" in c.flags or any(as_known):
        return vis.confirm("What %s runs is only known at run time." % c.name, hint = "Write out the command.")

def reads_script_from_input(c):
    if get_program(c) == "parallel":
        return all([word.isdigit() for word in c.operands])  # without a command operand, parallel reads commands from stdin
    return get_program(c) in SHELLS and "".join(c.operands[:1])[:2] in ["", "<("]

def check_command(c, earlier, depth):
    name = get_program(c)
    if c.dynamic and (c.args[0] if name == "git" and c.args else c.name) in get_placeholders(earlier):
        return vis.confirm("This runs its input as a command, which is only known at run time.", hint = "Write out the command.")
    if name == "git":
        return check_git(c, check_line_commands, depth)
    if name in REMOVERS:
        return check_removal(c, earlier)
    if name in ["terraform", "tofu", "terragrunt"]:
        return check_terraform(c)
    if c.dynamic and reads_script_from_input(c):
        return vis.confirm("This feeds %s a script that can't be seen." % c.name, hint = "Save the script, read it, then run it.")
    if c.dynamic and is_unknown(c.name):
        return check_unknown(c)

def check_line_commands(line, cwd, depth = 0):
    """Returns the verdict on a line: a block if any command earns one, else a confirm, else None."""
    parsed = vis.catch(parse_commands, line, cwd)
    if not parsed.ok:
        return vis.block("This line can't be checked: " + parsed.error.message, hint = "Write it as plain sh or bash.")
    strongest = None
    for i, c in enumerate(parsed.value):
        verdict = check_command(c, parsed.value[max(i - 3, 0):i], depth)
        if verdict and verdict.decision == "block":
            return verdict
        strongest = strongest or verdict
    return strongest

def check_shell(call):
    return check_line_commands(call.args["command"], call.args["cwd"])

vis.register_extension(vis.Extension(
    name = "safe_shell",
    description = "Refuses force pushes, hard resets and recursive removal outside the project, and asks before terraform apply.",
    op_hooks = [vis.Guard(["shell"], check_shell)],
    env = KNOWN_VARIABLES,
))
