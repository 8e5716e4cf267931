# Defines the counter namespace with a read method and a write method, and a catalog of both.

# The host validates arguments against these types before it calls a function.
File = Annotated[str, "The file that holds the count, from the project root.", Field(min_length = 1)]
Count = Annotated[int, "The count.", Field(ge = 0)]

def read(file: File = "count.txt") -> Count:
    """Read the count in a file. A missing file reads as zero, and is not created."""
    if not vis.fs.exists(file):
        return 0
    text = vis.fs.read_text(file).strip()
    if not re.fullmatch("[0-9]*", text):
        vis.fail("%s holds something other than a count" % file, code = "not_a_count", hint = "Name another file.")
    return int(text or "0")

def write(file: File = "count.txt", *, value: Count) -> Count:
    """Replace the count in a file, which is created if need be, and return the new count."""
    read(file)  # fails if file contains anything but a count, which prevents overwriting that file
    vis.fs.write(file, "%d\n" % value)
    return value

def new_activity(label):
    def show(*, phase, args, result):
        if phase == "success":
            return vis.ActivityPresentation(label, "%d in %s" % (result, args["file"]))

    return vis.Activity(label, show_start = False, render = show)

counter = vis.Symbol(
    struct(
        read = vis.method(read, title = "Read count", capabilities = ["read_fs"], activity = new_activity("Read count")),
        write = vis.method(
            write,
            title = "Write count",
            tag = "mutation",
            capabilities = ["read_fs", "write_fs"],
            idempotent = True,
            activity = new_activity("Write count"),
        ),
    ),
    name = "counter",
)

catalog = vis.Catalog([counter])

vis.register_extension(vis.Extension(
    name = "counter",
    description = "Keeps a count in a file.",
    symbols = [counter, vis.Symbol(catalog, name = "counter_catalog")],
))
