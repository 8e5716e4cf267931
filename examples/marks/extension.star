Mark = record("Mark", "A marker comment in a tracked file.",
    file = Annotated[str, "Path from the project root."],
    line = Annotated[int, "Its line, counted from 1."],
    text = Annotated[str, "That line, without the space around it."],
)

def find(word: Annotated[str, "The marker to look for.", Field(min_length = 1)] = "TODO") -> list[Mark]:
    """List the lines of tracked files that hold a marker, such as TODO or FIXME."""

    # -z terminates each file name and line number with NUL, so a name may contain any character.
    # -I skips binary files, and the --no-* options override the user's git configuration.
    grep = ["git", "grep", "-znIF", "--no-color", "--no-column", "--no-full-name", "-e", word]
    started = vis.catch(vis.shell, grep)
    if not started.ok:
        vis.fail(started.error.message, code = started.error.code, hint = "marks needs git on the PATH.")
    run = started.value
    if run.exit not in (0, 1):  # git grep exits with status 1 if no line matches
        vis.fail(run.stderr.strip(), hint = "Run this inside a git repository.")
    if run.truncated:
        vis.fail("too many lines hold %r" % word, code = "limit", hint = "Look for a rarer word.")

    # A field after a line number contains the matched line, a newline and the next file name.
    fields = run.stdout.split("\0")
    marks, file = [], fields[0]
    for i in range(1, len(fields) - 1, 2):
        text, _, next_file = fields[i + 1].partition("\n")
        marks.append(Mark(file, int(fields[i]), text.strip()))
        file = next_file

    vis.state["searches"] = vis.state.get("searches", 0) + 1
    vis.log("info", "searched", word = word, found = len(marks))
    return marks

def render_activity(*, phase, result):
    if phase == "success":
        return vis.ActivityPresentation("Find markers", "%d found" % len(result))

def protect_checksums(call):
    if any([path.match("go.sum", p) for p in call.args["paths"]]):
        return vis.block("go.sum is generated.", hint = "Run go mod tidy instead.")

vis.register_extension(vis.Extension(
    name = "marks",
    description = "Finds marker comments, and keeps go.sum from being edited.",
    symbols = [vis.Symbol(
        struct(find = vis.method(
            find,
            title = "Find markers",
            tag = "mutation",  # the tool increments a search counter in vis.state
            capabilities = ["exec", "read_state", "write_state"],
            destructive = False,
            activity = vis.Activity("Find markers", render = render_activity),
        )),
        name = "marks",
    )],
    op_hooks = [vis.Guard(["patch"], protect_checksums)],
))
