# Monitors a background process. No cleanup code is needed, because the host terminates
# the process and its descendants when the call returns, fails or is cancelled.

Finished = record("Finished", "A command that succeeded.",
    seconds = Annotated[float, "How long it ran."],
    tail = Annotated[str, "The last 20 lines that it printed."],
)

def get_last_lines(text, count):
    # Treat \r as a line terminator, because progress bars use it to redraw a line.
    return "\n".join(text.replace("\r\n", "\n").replace("\r", "\n").rstrip().rsplit("\n", count)[-count:])

def parse_progress(line):
    """Show a line such as "[3/10] linking" as a bar, and any other as it is."""
    m = re.match(r"\[ *([0-9]+)/([0-9]+)\] *(.*)", line)
    if m:
        return vis.ActivityPresentation("Watch command", content = [vis.ActivityProgress(m[3], int(m[1]), int(m[2]))])
    return vis.ActivityPresentation("Watch command", line)

def run(
    command: Annotated[str, "A shell command, run in the project root.", Field(min_length = 1)],
    *,
    timeout: Annotated[float, "The seconds to allow it.", Field(gt = 0, le = 3600)] = 600,
) -> Finished:
    """Run a slow command, such as a build, and show its progress until it ends.

    The call fails if the command does, with the end of its output.
    """
    process = vis.shell(command, background = True, timeout = timeout, check = True)
    process.close()  # close stdin so that reads return EOF
    shown = ""
    while True:
        result = process.wait(0.1)
        if result:
            return Finished(result.duration_ms / 1000, get_last_lines(result.out, 20))
        line = get_last_lines(process.logs(), 1)
        if line != shown:
            vis.publish_activity(parse_progress(line))
            shown = line

def render_activity(*, args):
    # The host appends the outcome, so a cancellation is not displayed as a command error.
    return vis.ActivityPresentation("Watch command", args["command"])

vis.register_extension(vis.Extension(
    name = "watch",
    description = "Runs a slow command with live progress.",
    # vis.shell does not trigger "shell" hooks. To guard this tool, add "watch.run" to the hook's ops.
    symbols = [vis.Symbol(
        struct(run = vis.method(
            run,
            title = "Watch command",
            tag = "mutation",  # the command may have arbitrary side effects
            capabilities = ["exec"],
            timeout = 3610,  # exceeds the maximum command timeout, so that the command times out first
            activity = vis.Activity("Watch command", render = render_activity),
        )),
        name = "watch",
    )],
))
