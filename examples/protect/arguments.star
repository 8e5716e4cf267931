# Determines which arguments of a command may be file paths. A table key is a
# program name, "program:subcommand", or "*", which applies to every program.

# Global options that take the next argument as their value, for programs that have subcommands.
GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree",
    "starhost": "-C --chdir --dir --policy --timeout",
    "uv": "--directory --project",
    "openssl": "",
    "dotenv": "-e -f",
    "dotenvx": "",
}

# Options whose value is a plain string, or a file that the program neither prints nor modifies.
HARMLESS_OPTIONS = {
    "*": """--exclude --exclude-dir --ignore --ignore-pattern --env-file --message --title --body --grep --query --jq
        --cacert --ca-cert --cafile --ca-file --ca-bundle --ca-certificate --certificate-authority --cert --certfile --cert-file
        --client-certificate --client-key --keyfile --key-file --private-key --ssl-keyfile --ssl-certfile --tlscacert --tlscert
        --tlskey --kubeconfig --userconfig --netrc-file --defaults-file --defaults-extra-file""",
    "curl": "-E --key --capath --proxy-cacert --proxy-cert --proxy-key --pinnedpubkey",
    "wget": "--certificate",
    "openssl": "-CAfile",
    "openssl:s_client": "-cert -key",
    "openssl:x509": "-in",  # prints only the certificate
    "ssh": "-i -F -o",
    "scp": "-i -F -o",
    "sftp": "-i -F -o",
    "dotenv": "-e",
    "dotenv:run": "-f",
    "dotenvx:run": "-f",
    "gh": "-q -t -b --template --search",
    "helm": "--set --set-string",
    "git": "-c -m -S -G",
    "git:clean": "-e",
    "git:grep": "-A -B -C",
    "grep": "-A -B -C -m",
    "rg": "-A -B -C -m -t -T -r",
    "jq": "--arg --argjson --indent",
    "awk": "-F -v",
    "diff": "-x",
    "fd": "-E",
    "zip": "-x",
    "unzip": "-x",
}

# Options whose value is a file that the program reads but does not modify.
INPUT_OPTIONS = {
    "*": "--config --mcp-config --settings",
    "grep": "-f --file --include",
    "git:grep": "-f",
    "rg": "-f -g --file --glob --iglob",
    "sed": "-f --file",
    "awk": "-f --file",
    "jq": "-f --from-file",
}

# Options whose value is an output file, even if the program is otherwise read-only.
OUTPUT_OPTIONS = {"*": "--output", "sort": "-o", "base64": "-o", "curl": "-o", "openssl": "-out"}

# The first operand of each listed program is a pattern or script, unless a listed option supplies it.
SCRIPT_OPTIONS = {
    "grep": "-e --regexp",
    "git:grep": "-e",
    "rg": "-e --regexp",
    "ag": "",
    "sed": "-e --expression",
    "awk": "-e --source",
    "jq": "",
    "yq": "--expression",
}

ALIASES = {"egrep": "grep", "fgrep": "grep", "ggrep": "grep", "gsed": "sed", "gawk": "awk", "gfind": "find"}

def get_program(c) -> str:
    """Returns a command's name, with its subcommand or Python module if it has one: git:diff, python:venv."""
    name = c.name.lower().removesuffix(".exe")
    if re.fullmatch(r"python[\d.]*|py", name):
        match = re.match(r"(?:-[^cm ]+ )*-m ?(\S+)", " ".join(c.args))
        return "python:" + match.group(1) if match else "python"
    if name not in GLOBAL_OPTIONS:
        return ALIASES.get(name, name)
    valued = GLOBAL_OPTIONS[name].split()
    verbs = [word for i, word in enumerate(c.args) if not word.startswith("-") and c.args[max(i - 1, 0)] not in valued]
    return "git:status" if name == "git" and verbs[:1] == ["rm"] and "--cached" in c.flags else name + ":" + "".join(verbs[:1])

def get_options(table, program):
    return " ".join([table.get(key, "") for key in ["*", program, program.partition(":")[0]]]).split()

def split_option(word, valued):
    """Returns the option in word and its attached value, or None if the value is in the next word."""
    if word in valued:
        return word, None
    if not word.startswith("--"):
        for i, letter in enumerate(re.match(r"-([A-Za-z]*)", word).group(1).elems()):
            if "-" + letter in valued:
                return "-" + letter, word[i + 2:] or None
        if "=" not in word:
            return word[:2], word[2:]
    option, _, value = word.partition("=")
    return option, value

def pair_arguments(program, args, valued):
    """Returns (option, value) for each option in args, and ("", word) for each operand."""
    pairs = []
    pending = []  # options whose values are the following arguments
    for i, word in enumerate(args):
        if pending:
            pairs.append((pending.pop(), word))
        elif word == "--":
            return pairs + [("", operand) for operand in args[i + 1:]]
        elif word.startswith("-") and word != "-":
            option, value = split_option(word, valued)
            if value == None:
                pending = [option] * (2 if option in ["--arg", "--argjson"] else 1)
            else:
                pairs.append((option, value))
        elif program in ["zip", "unzip"] and pairs and pairs[-1][0] == "-x":  # -x accepts multiple patterns
            pairs.append(("-x", word))
        else:
            pairs.append(("", word))
    return pairs

def is_text(c, program, word):
    """Reports whether an argument only looks like a file."""
    if re.match(r"r?!|:[!^]|:\(exclude", word):  # an exclusion pattern of rg, 7z or git
        return True
    if re.match(r"https?://", word):
        return program != "wget" and "-O" not in c.flags  # wget and curl -O write a file named after the URL
    if program == "starhost:emit":  # starhost emit runs the hooks without executing the operation
        return not word.startswith("@")

    # A word such as .license.key is a query expression, unless a file with that name exists.
    return bool(re.fullmatch(r"\.([^/]+\.)?key", word)) and not vis.catch(vis.fs.exists, path.join(c.cwd, word)).value

def split_arguments(c, program: str, args: list[str]):
    """Returns the arguments that may be files: operands, inputs, outputs, and the values attached to other options."""
    harmless, inputs, outputs, scripts = [get_options(table, program) for table in [HARMLESS_OPTIONS, INPUT_OPTIONS, OUTPUT_OPTIONS, SCRIPT_OPTIONS]]
    pairs = pair_arguments(program, args, harmless + inputs + outputs + scripts)
    operands = [word for option, word in pairs if not option and word != program.partition(":")[2]]
    if program == "yq" and operands[:1] in [["e"], ["eval"], ["ea"], ["eval-all"]]:
        operands = operands[1:]
    if program in SCRIPT_OPTIONS and not any([option in scripts + ["-f", "--file", "--from-file"] for option, _ in pairs]):
        operands = operands[1:]
    values = [(option, word) for option, word in pairs if option and word and option not in harmless + scripts and not is_text(c, program, word)]
    return struct(
        operands = [word for word in operands if word and not is_text(c, program, word)],
        inputs = [word for option, word in values if option in inputs],
        outputs = [word for option, word in values if option in outputs],
        values = [word for option, word in values if option not in inputs + outputs],
    )
