load("temporary.star", "is_scratch")
load("words.star", "INPUT_RUNNERS", "has_option", "is_unknown", "get_program")

# Programs that remove a directory with all its contents, as rm -r does.
RECURSIVE_REMOVERS = ["rimraf", "trash", "trash-put"]

# Programs that remove or move individual files. The guard checks their operands only for .git data.
FILE_REMOVERS = ["rm", "unlink", "shred", "truncate", "mv"]

REMOVERS = ["find"] + RECURSIVE_REMOVERS + FILE_REMOVERS

def confirm_unknown_removal(what):
    return vis.confirm("This removes %s, which is only known at run time." % what, hint = "Write out the paths.")

def block_outside_project(target):
    return vis.block("This removes %s, which is outside the project." % target, hint = "If it has to go, ask the user to remove it.")

def block_history_loss(target):
    return vis.block("This removes %s, and the project's history with it." % target, hint = "Name what should go.")

def get_project_root(target):
    """Returns the real path of the project, in the git worktree that contains target."""
    return vis.fs.real_path(path.root(target))

def expand_pattern(pattern):
    if not re.search(r"[*?[]", pattern):
        return []
    return vis.catch(vis.fs.glob, re.sub(r"\*+", "*", pattern)).value or []

def resolve_targets(given_path):
    """Returns the real paths that removing an absolute path or pattern starts from.

    rm removes a link itself, but follows one that comes earlier in the path or ends in /.
    """
    directory, _, name = given_path.rpartition("/")
    return [path.join(vis.fs.real_path(directory), name) for directory in [directory + "/"] + expand_pattern(directory)]

def is_git_data(file):
    """Reports whether file is in the .git of the project or of the repository that the agent is in. A stale lock file may be removed."""
    match = re.match(r"(?i)(.*?)/\.git(/|$)", file)
    if not match or file.endswith(".lock"):
        return False
    return any([path.inside(directory, match.group(1) or "/") for directory in [get_project_root(file), vis.fs.real_path(vis.context().cwd)]])

def check_git_data(target):
    # A wildcard only matches .git if the pattern starts with a dot.
    for file in [target] + (expand_pattern(target) if path.base(target).startswith(".") else []):
        if is_git_data(file):
            return block_history_loss(file)

def make_absolute(word, c):
    return word if path.is_abs(word) or is_unknown(word) else c.cwd + "/" + word

def check_target(word, c, removes_all):
    """Returns the verdict on removing one operand: the whole of it, or else only files in it."""
    if word.startswith("~"):
        return block_outside_project(word)
    given_path = make_absolute(word, c)
    if given_path.startswith("$(mktemp") and ".." not in given_path:
        return None
    if c.dynamic and re.search("[$`]", given_path):
        # A path such as build/$name is assumed to resolve inside its static prefix, build.
        prefix = re.split("[$`]", given_path)[0]
        directory, _, name = prefix.rpartition("/")
        if not directory or ".." in given_path[len(directory):]:
            return confirm_unknown_removal(word)
        directory = vis.fs.real_path(directory)

        # If $name is empty, /tmp/$name expands to /tmp itself, whereas /tmp/job-$name is still a temporary path.
        is_too_broad = path.inside(get_project_root(directory), directory) or is_scratch(directory + "/unknown")
        if is_too_broad and not is_scratch(directory + "/" + name + "*"):
            return confirm_unknown_removal(word)
        given_path = prefix + "unknown"
    for target in resolve_targets(given_path):
        root = get_project_root(target)
        if removes_all and (target == root or path.inside(target, root) and is_git_data(target + "/.git") and vis.fs.exists(target + "/.git")):
            return block_history_loss(target)
        verdict = check_git_data(target) if removes_all else None
        if verdict:
            return verdict
        if removes_all and path.dir(target) == root and re.fullmatch(r"\.?\*+", path.base(target)):
            return vis.confirm("This removes all of the project's files.", hint = "Name what should go.")

        # A path that exits the project through .. or a symlink is not temporary, even if the project is in /tmp.
        if not path.inside(target, root) and (given_path.startswith(path.root(c.cwd) + "/") or not is_scratch(target)):
            return block_outside_project(target)

def check_file(word, c):
    """Returns the verdict on removing one operand without recursion."""
    given_path = make_absolute(word, c)
    return pick_strongest([check_git_data(target) for target in resolve_targets(given_path)]) if path.is_abs(given_path) else None

def list_start_directories(find):
    """Returns the directories that a find command searches."""
    directories = []
    for word in find.args:
        if word in ["-H", "-L", "-P"]:
            continue
        if word.startswith(("-", "(", "!")):
            break
        directories.append(word)
    return directories or ["."]

def check_found_git_data(find, start):
    """Returns the verdict on the files in .git that find selects below start."""
    names = [word for i, word in enumerate(find.args[1:]) if find.args[i] in ["-name", "-iname"] and find.args[i - 1] not in ["!", "-not"]]
    directory = vis.fs.real_path(make_absolute(start, find))
    if is_git_data(directory):
        return None if names == ["*.lock"] else block_history_loss(directory)
    if ".git" in " ".join(find.args) and any([word in find.args for word in ["-prune", "!", "-not"]]):
        return None  # the expression excludes .git
    for name in names:
        files = [directory + "/.git"] if name == ".git" else vis.catch(vis.fs.glob, directory + "/.git/**/" + name).value
        for file in files or []:
            if is_git_data(file):
                return block_history_loss(file)

def check_found(find):
    has_filter = any([re.match(r"-(i?name|i?path|i?regex|empty|[amc](time|min)|newer|size)$", word) for word in find.args])
    return [check_target(word, find, removes_all = not has_filter) or check_found_git_data(find, word) for word in list_start_directories(find)]

def pick_strongest(verdicts):
    found = [verdict for verdict in verdicts if verdict]
    return ([verdict for verdict in found if verdict.decision == "block"] + found + [None])[0]

def check_removal(c, earlier):
    """Returns the verdict on one of REMOVERS, given the commands just ahead of it."""
    name = get_program(c)
    find_commands = [e for e in earlier if e.name == "find"]
    if name == "find":
        runs_rm = any([path.base(word) == "rm" for word in c.args if word]) and "-exec" in " ".join(c.args)
        return pick_strongest(check_found(c)) if "-delete" in c.args or runs_rm else None
    operands = [word for word in c.operands if word and not (find_commands and "{}" in word)]
    if name == "mv":
        sources = operands[1:] if "-t" in c.args[:1] else operands[:-1]
        return pick_strongest([check_file(word, c) for word in sources])
    is_recursive = "-r" in c.flags or "-R" in c.flags or has_option(c.flags, "--recursive", len("--r"))
    if not (name in RECURSIVE_REMOVERS or is_recursive and (name == "rm" or is_unknown(name))):
        return pick_strongest([check_file(word, c) for word in operands])
    found = [check_target(word, c, removes_all = True) for word in operands]
    if c.dynamic and any([e.name in INPUT_RUNNERS for e in earlier]):
        found += check_found(find_commands[-1]) if find_commands else [confirm_unknown_removal("what xargs or parallel is given")]
    return pick_strongest(found)
