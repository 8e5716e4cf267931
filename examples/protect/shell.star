# Determines the files that a command line accesses. A program that is not listed in
# this file is assumed to read and modify every file that its arguments name.

load("arguments.star", "get_program", "split_arguments")
load("files.star", "CONFIG_DIRECTORIES", "expand_pattern")
load("find.star", "list_selected_config")

Use = record("Use", "A file that a command reads.",
    file = Annotated[str, "Its path, or a pattern."],
    changes = Annotated[bool, "The command may also change it."],
    removes = Annotated[bool, "If it is a directory, the command may change all that is in it."],
)

# Programs that neither print nor modify the content of a file.
NAMES_ONLY = """echo printf ls stat test [ cd pushd pwd basename dirname realpath readlink du tree file wc which mkdir
    find export git:status git:check-ignore git:ls-files git:ls-tree git:commit git:branch git:tag git:switch git:stash
    python:venv python:virtualenv virtualenv uv:venv ssh-add openssl:verify starhost:doc starhost:apropos""".split()

# Programs that modify no file unless an in-place flag is given.
READERS = """cat tac less more head tail bat nl cut sort column fold paste comm diff cmp grep rg ag jq yq sed awk od hexdump
    strings base64 cksum md5 md5sum sha1sum sha256sum sha512sum shasum jsonlint starhost
    git:diff git:log git:show git:blame git:grep git:add git:cat-file git:shortlog git:rev-list""".split()

FILTERS = ["python:json.tool", "python:json", "uniq", "xxd"]  # the second operand is the output file
FORMATTERS = ["prettier", "biome", "taplo", "dprint"]  # read-only when --check is given
COPIERS = ["cp", "install", "rsync", "scp", "ln", "mv"]  # the last operand is the destination
REMOVERS = ["rm", "mv", "trash", "rimraf", "unlink", "shred", "truncate", "git:rm", "git:mv"]
RECURSIVE_WRITERS = ["chmod", "chown", "git:checkout", "git:restore", "git:clean"]  # allowed on ".", but not on a configuration directory
INPUT_RUNNERS = ["xargs", "parallel"]
INTERPRETERS = r"(python[\d.]*|node|deno|bun|ruby|perl|php)$"

# READING_CALL matches a Python, JavaScript or Ruby call that only reads its file argument.
READING_CALL = r"""(?x)
    (^|[^\w.]) open\( ["'][^"']+["'] (,\s*["']r[bt]?["'])? (,\s*encoding=[^,)]+)? \) |
    Path\( ["'][^"']+["'] \)\.read_ |
    \b (require|readFile|readFileSync|File\.read) \( ["'][^"']+["']
"""

def get_own_args(c, following):
    """Returns a command's arguments, less the command that it wraps, as sudo and xargs do."""
    at = len(c.args) - len(following.args) - 1 if following else -1
    if at >= 0 and c.args[at].split("/")[-1] == following.name and list(c.args[at + 1:]) == list(following.args):
        return c.args[:at]
    return c.args

def list_code_names(c, code):
    quoted = re.findall(r"""["']([^"'\s]+)["']""", code)
    return [text for text in quoted if not text.endswith(".key") or vis.fs.exists(path.join(c.cwd, text))]  # a .key string that names no file is a dict key

def list_inner_names(c, word):
    """Returns (name, only_read) for the file names inside a word, as in if=.env, @.env, HEAD:.env and open('.env')."""
    if re.match(INTERPRETERS, c.name):
        not_only_read = list_code_names(c, re.sub(READING_CALL, " ", word))
        return [(name, name not in not_only_read) for name in list_code_names(c, word)]
    if word.startswith(("$(", "`")) and "\n" not in word:
        return [(name, False) for name in re.findall(r"[\w./-]+", word)]
    found = re.findall(r"^(\S*[=@:])([^=@:\s]+)$", word) if "://" not in word else []
    return [(name, prefix == "if=" or prefix.endswith("@")) for prefix, name in found]

def resolve_paths(c, word):
    """Returns the paths that a word may stand for, with patterns expanded and links followed."""
    if word.startswith(("~", "$", "`")):
        return [word]
    given_path = path.join(c.cwd, word)
    if not path.is_abs(given_path):
        return [given_path]
    if re.search(r"\s", word) and not vis.catch(vis.fs.exists, given_path).value:
        return []  # word is prose or script source, not a path
    found = expand_pattern(given_path) if c.globs else [given_path]
    real = [vis.fs.real_path(file) for file in found + [word if path.is_abs(word) else c.cwd + "/" + word]]
    return list(set(found + real))

def edits_in_place(c):
    return get_program(c) in ["sed", "yq", "awk", "perl", "jsonlint"] and any([flag in c.flags for flag in ["-i", "--in-place", "--inplace"]])

def only_reads(c, name):
    if name in FORMATTERS:
        return "--check" in c.flags and "--write" not in c.flags
    return (name in READERS + NAMES_ONLY or name.partition(":")[0] in READERS) and not edits_in_place(c)

def is_archiving(c, name):
    creates = name == "zip" or name == "tar" and re.match(r"-?[a-z]*c|--create", "".join(c.args[:1]))
    return creates and c.args and "-m" not in c.flags and "--remove-files" not in c.flags

def list_operand_uses(c, name, operands, changes):
    """Returns (word, changes, removes) for a command's operands."""
    if name in FILTERS:
        files = [word for word in operands if not word.isdigit()]  # skip numeric option values, as in --indent 2
        return [(word, i > 0, False) for i, word in enumerate(files)]
    if is_archiving(c, name):
        options = ["-" + c.args[0].lstrip("-")] + list(c.args[1:])  # the dash of the first option is optional, as in tar czf
        archives = operands[:1] if name == "zip" else [word for option, word in zip(options, c.args[1:]) if re.match(r"-\w*f|--file$", option)]
        return [(word, word in archives, False) for word in operands]
    if name not in COPIERS or len(operands) < 2:
        return [(word, changes, name in REMOVERS or name in RECURSIVE_WRITERS and path.base(word) in CONFIG_DIRECTORIES) for word in operands]
    target = "".join(c.args[c.args.index("-t") + 1:][:1]) if "-t" in c.args and name != "rsync" else operands[-1]
    sources = [word for word in operands if word != target]

    # If the destination is a directory, each source is written into it under its base name.
    names = [path.base(file) for word in sources for file in (expand_pattern(path.join(c.cwd, word)) if c.globs else [word])]
    return (
        [(word, name in ["mv", "ln"], name == "mv") for word in sources] +
        [(target, True, False)] +
        [(target + "/" + base, True, base != ".") for base in names]
    )

def drop_find_exclusions(args):
    """Returns find's arguments without the patterns of the files that it skips."""
    return [word for i, word in enumerate(args) if not (i > 1 and args[i - 2] in ["!", "-not"] or args[i + 1:i + 2] == ["-prune"])]

def list_command_uses(c, following, is_piped_on):
    """Returns what one command touches. If fed, the names that it prints may go to another."""
    name = get_program(c)
    found = [(word, word in c.writes, False) for word in c.redirects]
    has_action = name == "find" and any([flag in c.flags for flag in ["-delete", "-exec", "-execdir"]])
    if name not in NAMES_ONLY or has_action or is_piped_on:
        args = [] if name == "parallel" and not c.dynamic else get_own_args(c, following)  # the jobs of parallel are parsed as separate commands
        arguments = split_arguments(c, name, drop_find_exclusions(args) if name == "find" else args)
        changes = "-delete" in c.flags or not (only_reads(c, name) or name in FILTERS)
        found += list_operand_uses(c, name, arguments.operands, changes)
        found += [(word, False, False) for word in arguments.inputs]
        found += [(word, True, False) for word in arguments.outputs]
        found += [(word, changes, False) for word in arguments.values]
        for word in arguments.operands + arguments.values:
            found += [(inner, changes and not only_read, False) for inner, only_read in list_inner_names(c, word)]
    return [Use(file, changes, removes) for word, changes, removes in found for file in resolve_paths(c, word)]

def changes_found_files(find, commands):
    """Reports whether the files that find selects are deleted or rewritten, by find or by another of the line's commands."""
    writers = [c for c in commands if c.dynamic and (get_program(c) in REMOVERS or edits_in_place(c) or "--write" in c.flags)]
    is_piped = any([c.name in INPUT_RUNNERS + ["read"] for c in commands])
    has_action = any([flag in find.flags for flag in ["-exec", "-execdir", "-ok", "-okdir"]])
    is_substituted = any([re.search(r"[(`]find ", word) for c in writers for word in c.args])
    return "-delete" in find.flags or bool(writers) and (is_piped or has_action or is_substituted)

def list_file_uses(commands: list) -> list[Use]:
    """Returns the files that the commands of a line touch."""
    found = []
    for i, c in enumerate(commands):
        following = commands[i + 1] if i + 1 < len(commands) else None
        found += list_command_uses(c, following, is_piped_on = following != None and following.name in INPUT_RUNNERS)
        if get_program(c) == "find" and changes_found_files(c, commands):
            found += [Use(file, True, True) for file in list_selected_config(c)]
    return found
