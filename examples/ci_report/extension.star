# Parses a CI report. The file is external input, so every field is validated.

Report = record("Report", "The test counts of one CI run.",
    status = Annotated[Literal["passed", "failed", "no_tests"], "A run without tests is not a pass."],
    passed = Annotated[int, "How many tests passed."],
    failed = Annotated[int, "How many tests failed."],
)

SHAPE = 'A report looks like {"passed": 12, "failed": 0}.'

def read_count(data, key, file):
    if key not in data:
        vis.fail("%s has no %r count" % (file, key), code = "bad_report", hint = SHAPE)
    value = data[key]
    if type(value) == "float" and value % 1 == 0:  # accept an integral float, because JSON does not distinguish 5.0 from 5
        value = int(value)
    if type(value) != "int":
        vis.fail("%s: %r must be a whole number, not %s" % (file, key, json.encode(value)), code = "bad_report", hint = SHAPE)
    if value < 0:
        vis.fail("%s: %r can't be negative, but is %d" % (file, key, value), code = "bad_report")
    return value

def read(file: Annotated[str, "The absolute path of the JSON report."]) -> Report:
    """Read the counts of passed and failed tests from a CI run's JSON report.

    It runs no tests. Failing tests are still a successful read: look at the status.
    """
    if not path.is_abs(file):
        vis.fail("file must be an absolute path, not %r" % file, code = "invalid_arguments", hint = "Try %s" % path.join(vis.root, file))
    if not vis.fs.exists(file):
        vis.fail("there is no report at %s" % file, code = "not_found", hint = "Run the tests first.")
    parsed = vis.catch(json.loads, vis.fs.read_text(file))
    if not parsed.ok:
        vis.fail("%s: %s" % (file, parsed.error.message.removeprefix("json.loads: ")), code = "bad_report", hint = SHAPE)
    if type(parsed.value) != "dict":
        vis.fail("%s must hold a JSON object" % file, code = "bad_report", hint = SHAPE)

    passed, failed = read_count(parsed.value, "passed", file), read_count(parsed.value, "failed", file)
    return Report("failed" if failed else "passed" if passed else "no_tests", passed, failed)

def render_activity(*, phase, result):
    if phase == "success":
        summary = "no tests" if result.status == "no_tests" else "%d passed, %d failed" % (result.passed, result.failed)
        return vis.ActivityPresentation("Read CI report", summary)

vis.register_extension(vis.Extension(
    name = "ci_report",
    description = "Reads the test counts of a CI run.",
    symbols = [vis.Symbol(
        struct(read = vis.method(
            read,
            title = "Read CI report",
            capabilities = ["read_fs"],
            activity = vis.Activity("Read CI report", show_start = False, render = render_activity),
        )),
        name = "ci_report",
    )],
))
