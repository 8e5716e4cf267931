load("words.star", "has_option", "is_unknown")

# Global git options that take the next argument as their value.
VALUED = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"]

# A git alias cannot override a built-in subcommand, so the COMMON names need no alias lookup.
COMMON = """add blame branch checkout clone commit config diff fetch grep init log ls-files merge mv pull
    rebase remote restore rev-parse rm show stash status switch tag worktree""".split()

# A dynamic word that matches NAMES_A_REF is treated as a ref or remote name, as in git push origin "$BRANCH".
NAMES_A_REF = r"(?i)branch|remote|tag|version|commit|sha|rev-parse|symbolic-ref|merge-base|describe"

def split_global_options(args):
    """Returns git's own options, its subcommand and that one's arguments."""
    at = 0
    while at < len(args) and args[at].startswith("-"):
        at += 2 if args[at] in VALUED else 1
    return args[:at], (args[at:] + [""])[0], args[at + 1:]

def check_unknown(verb, words):
    for word in words:
        if is_unknown(word) and not re.search(NAMES_A_REF, word):
            return vis.confirm("What %s adds to `git %s` is only known at run time." % (word, verb), hint = "Write it as a literal.")

def check_push(options, args):
    # Skip the value of -o and --push-option, which is an arbitrary string.
    words = [word for i, word in enumerate(args) if i == 0 or args[i - 1] not in ["-o", "--push-option"]]
    letters = "".join([word[1:].partition("o")[0] for word in words if re.match(r"-\w", word)])
    if (
        "f" in letters or
        has_option(words, "--force-with-lease", len("--for")) or  # also matches --force, which is a prefix of this option
        has_option(words, "--mirror", len("--m")) or
        any([word.startswith("+") for word in words]) or
        any([re.match(r"(?i)remote\..*\.(push=\+|mirror(=(true|yes|on|1))?$)", option) for option in options])
    ):
        return vis.block(
            "A force push can overwrite other people's commits.",
            hint = "Pull and push again, or push to a new branch. If history must be rewritten, ask the user to push.",
        )
    if "d" in letters or has_option(words, "--delete", len("--de")) or "--prune" in words or any([re.match(":.", word) for word in words]):
        return vis.confirm("This push deletes a branch or a tag on the remote.")
    return check_unknown("push", words)

def check_reset(args):
    words = args[:args.index("--")] if "--" in args else args
    if has_option(words, "--hard", len("--h")):
        return vis.block(
            "A hard reset throws away uncommitted work.",
            hint = "`git stash` sets changes aside, and `git reset --keep` moves the branch without losing any.",
        )
    return check_unknown("reset", words)

def resolve_alias(name, options, cwd):
    """Returns what an alias stands for, or ""."""
    if not re.fullmatch(r"[\w.-]+", name):
        return ""
    directory = cwd if vis.fs.exists(cwd) else vis.root
    settings = [word for i, word in enumerate(options) if word == "-c" or i > 0 and options[i - 1] == "-c"]
    run = vis.catch(vis.shell, ["git"] + settings + ["config", "--get", "alias." + name], cwd = directory)
    return run.value.stdout.strip() if run.ok else ""

def check_git(c, check_line, depth = 0):
    """Returns the verdict on a git command. check_line judges the line that an alias stands for."""
    options, verb, args = split_global_options(c.args)
    if verb == "push":
        return check_push(options, args)
    if verb == "reset":
        return check_reset(args)
    if is_unknown(c.name) or verb in COMMON:
        return None
    if is_unknown(verb):
        return vis.confirm("Which git command %s is, is only known at run time." % verb, hint = "Write it as a literal.")
    if verb == "submodule" and "foreach" in args:
        script = [word for word in args[args.index("foreach") + 1:] if word not in ["--recursive", "--quiet"]]
        return check_line(" ".join(script), c.cwd, depth + 1)
    meaning = resolve_alias(verb, options, c.cwd) if depth < 5 else ""
    if meaning:
        line = meaning[1:] if meaning.startswith("!") else shlex.join(["git"] + options) + " " + meaning
        return check_line(line + " " + shlex.join(args), c.cwd, depth + 1)
