# Formats each file that an agent edits, and sends formatter and linter diagnostics
# to the model. A command whose executable is not installed is skipped.

PRETTIER = [["node_modules/.bin/prettier", "--write", "--log-level=warn"]]  # the project-local installation

# COMMANDS maps a file extension to its commands. The file path is appended as the last argument.
COMMANDS = {
    ".go": [["gofmt", "-w"]],
    ".py": [["ruff", "format", "--quiet", "--force-exclude"], ["ruff", "check", "--quiet", "--force-exclude", "--output-format=concise"]],
    ".rs": [["rustfmt", "--edition=2021"]],
    ".sh": [["shfmt", "-w"], ["shellcheck", "--format=gcc"]],
    ".tf": [["terraform", "fmt", "-no-color", "-list=false"]],
    ".js": PRETTIER,
    ".jsx": PRETTIER,
    ".ts": PRETTIER,
    ".tsx": PRETTIER,
    ".css": PRETTIER,
}
SKIPPED = ["vendor/", "node_modules/", "testdata/"]
MAX_LINES = 30  # maximum number of diagnostic lines per file

def list_findings(command: list[str], file: str) -> str:
    """Runs a command on a file, and returns its complaints."""
    run = vis.catch(vis.shell, command + ["./" + file], timeout = 20)  # the ./ prefix prevents parsing file as an option
    if not run.ok:
        if run.error.code != "not_found":
            vis.fail(run.error.message)
        vis.log("debug", "not installed", program = command[0])
        return ""
    if run.value.ok:
        return ""
    lines = ["it took too long"] if run.value.timed_out else run.value.out.strip().splitlines()
    if len(lines) > MAX_LINES:
        lines = lines[:MAX_LINES] + ["and %d more lines" % (len(lines) - MAX_LINES)]
    return "%s has findings in %s:\n%s" % (path.base(command[0]), file, "\n".join(lines))

def format_file(file: str):
    before = vis.fs.read(file)
    found = ""
    for command in COMMANDS[path.ext(file)]:
        found = found or list_findings(command, file)  # stop at the first diagnostics, because a linter would repeat a syntax error
    if vis.fs.read(file) != before:
        vis.feedback("%s was reformatted. Read it again before you edit it." % file)
    if found:
        vis.feedback(found)

def format_edited_files(call):
    if call.error:
        return
    root = vis.fs.real_path(vis.root)
    for real in set([vis.fs.real_path(file) for file in call.args["paths"]]):
        if path.inside(real, root) and path.ext(real) in COMMANDS and vis.fs.exists(real):
            file = path.rel(real, root)
            if not any([path.match(pattern, file) for pattern in SKIPPED]):
                format_file(file)

vis.register_extension(vis.Extension(
    name = "format",
    description = "Formats each edited file, and feeds the findings to the model.",
    op_hooks = [vis.OpHook(["patch"], format_edited_files, phase = "after", timeout = 120)],
))
