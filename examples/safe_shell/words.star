# Environment variables that are assumed to be equal in the agent's shell and in the hook process.
KNOWN_VARIABLES = ["HOME", "TMPDIR", "STARHOST_HOME"]

# Programs that append arguments from stdin to the command that they run.
INPUT_RUNNERS = ["xargs", "gxargs", "parallel"]

def parse_commands(line: str, cwd: str) -> list:
    """Lists a line's commands, with ~ and the variables that can be known expanded."""
    return shlex.commands(line, cwd, env = {name: vis.env.get(name) for name in KNOWN_VARIABLES})

def get_program(c) -> str:
    """Returns a command's name, without what macOS and Windows ignore in it, or npx's @version."""
    return c.name.lower().removesuffix(".exe").partition("@")[0]

def is_unknown(word: str) -> bool:
    """Reports whether a word starts with something that the shell has yet to expand."""
    return word.startswith(("$", "`"))

def get_placeholders(earlier: list) -> list[str]:
    """Returns the words that xargs and parallel, among the commands in earlier, replace with their input."""
    lines = [" ".join(c.args) for c in earlier if c.name in INPUT_RUNNERS]
    return [word for line in lines for word in ["{}"] + re.findall(r"(?:^| )(?:-\w*?[IJ] ?|-i|--replace=)(\S+)", line)]

def has_option(words: list[str], option: str, shortest: int) -> bool:
    """Reports whether words hold a long option, or its first `shortest` or more characters."""
    given = [word.partition("=")[0] for word in words]
    return any([len(word) >= shortest and option.startswith(word) for word in given])
