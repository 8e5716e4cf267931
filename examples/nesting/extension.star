# Implements an edit, check and fix loop: a hook rescans after each edit, vis.state
# stores the latest report, and the ctx callback adds that report to the model context.

SOURCES = "src/**/*.py"
LIMIT = 3
MAX_FINDINGS = 50  # limits the report size, because every model request includes the report

Finding = record("Finding", "A source position to fix.",
    file = Annotated[str, "Path from the project root."],
    line = Annotated[int, "Its line, counted from 1."],
    message = Annotated[str, "What is wrong there."],
)

Report = record("Report", "The outcome of one scan.",
    status = Annotated[Literal["passed", "failed", "no_files", "error"], "Only passed is a pass."],
    summary = Annotated[str, "The outcome in words."],
    findings = Annotated[list[Finding], "The first %d findings." % MAX_FINDINGS],
)

def format_count(items, noun):
    return "%d %s%s" % (len(items), noun, "" if len(items) == 1 else "s")

def run_scanner() -> Report:
    files = [f for f in vis.fs.glob(SOURCES) if vis.fs.exists(f) and vis.fs.stat(f).is_file]
    if not files:
        return Report("no_files", "nothing was checked: no file matches " + SOURCES, [])

    run = vis.shell(
        ["python3", "-I", path.join(vis.dir, "scan.py")],  # -I (isolated mode) prevents imports from the project
        stdin = json.encode({"limit": LIMIT, "files": files}),
        timeout = 8,  # less than the 10-second hook timeout, so that a scan timeout is reported
        check = True,
    )
    findings = json.decode(run.stdout)
    summary = "%s in %s" % (format_count(findings, "finding"), format_count(files, "file"))
    return Report("failed" if findings else "passed", summary, findings[:MAX_FINDINGS])

def check() -> Report:
    """Scan src/**/*.py for control flow that is nested over three deep.

    Depth restarts in each function, class and lambda, and an elif adds none. A file
    that won't parse is a finding. Findings don't fail the call: read the status.
    """
    scanned = vis.catch(run_scanner)

    # A failed scan replaces the report too; otherwise an outdated pass would remain.
    vis.state["report"] = scanned.value or Report("error", "the scan failed: " + scanned.error.message, [])
    if not scanned.ok:
        vis.fail(scanned.error.message, code = scanned.error.code, hint = "The scan needs python3 on the PATH.")
    return scanned.value

def scan_after_edit(call):
    # call.error is ignored, because a failed command may still have modified files.
    check()

def context(env):
    if "report" in vis.state:
        return {"nesting": vis.state["report"]}

def render_activity(*, phase, result):
    if phase == "success":
        rows = [["%s:%d" % (f.file, f.line), f.message] for f in result.findings]
        return vis.ActivityPresentation("Check nesting", result.summary, [vis.ActivityTable(["Where", "What"], rows)] if rows else [])

vis.register_extension(vis.Extension(
    name = "nesting",
    description = "Keeps Python control flow shallow, by rescanning after each edit.",
    symbols = [vis.Symbol(
        struct(check = vis.method(
            check,
            title = "Check nesting",
            tag = "verification",
            capabilities = ["read_fs", "exec", "write_state"],
            destructive = False,
            idempotent = True,
            activity = vis.Activity("Check nesting", render = render_activity),
        )),
        name = "nesting",
    )],
    op_hooks = [vis.OpHook(["patch", "shell"], scan_after_edit, phase = "after")],
    ctx = context,
    prompt = "After each edit, `nesting` in the context holds a fresh scan of %s. Fix its findings before you finish." % SOURCES,
))
