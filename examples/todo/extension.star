# Stores a task list in vis.state, with tools for the model and a /todo command for the user.

PRIORITIES = ["high", "normal", "low"]
USAGE = "/todo [add [TEXT] | done ID]"

Text = Annotated[str, "What needs doing.", Field(pattern = r"\S", max_length = 200)]
Priority = Annotated[Literal["high", "normal", "low"], "How soon it matters."]
Id = Annotated[int, "The item's number, which is never reused."]
Item = record("Item", "Something left to do.", id = Id, text = Text, priority = Priority)

def items() -> list[Item]:
    """List what is left to do in this project, the most urgent first."""
    stored = [Item(**item) for item in vis.state.get("items", [])]  # vis.state serializes a record as a dict
    return sorted(stored, key = lambda item: PRIORITIES.index(item.priority))

def add(text: Text, priority: Priority = "normal") -> Item:
    """Add an item to this project's list, to be done in this session or a later one."""

    # The read and the write of last_id are in one state transaction, so concurrent calls get distinct ids.
    item = Item(vis.state.get("last_id", 0) + 1, " ".join(text.split()), priority)
    vis.state["last_id"] = item.id
    vis.state.setdefault("items", []).append(item)
    return item

def done(id: Id) -> Item:
    """Take a finished item off this project's list, and return it."""
    for i, item in enumerate(vis.state.get("items", [])):
        if item["id"] == id:
            return Item(**vis.state["items"].pop(i))
    vis.fail("there is no item %d" % id, code = "not_found", hint = "todo.list shows the numbers.")

def format_item(item):
    return "#%d %s (%s)" % (item.id, item.text, item.priority)

def add_by_form():
    answer = vis.ask("New item", [
        {"name": "text", "label": "To do", "is_required": True},
        {"name": "priority", "label": "Priority", "type": "select", "options": PRIORITIES, "default": "normal"},
    ])
    if not answer:
        return vis.err("Nothing was added", "The form was %s. You can also type /todo add TEXT." % answer.reason)
    return vis.ok("Added " + format_item(vis.call("todo.add", **answer.values)))

def command(ctx):
    """Show the list, add an item, or mark one as done."""
    if not ctx.args:
        left = items()
        return vis.ok("%d to do" % len(left), "\n".join([format_item(item) for item in left]))

    # vis.call validates the user's arguments against the tool's signature.
    verb, rest = ctx.args[0], " ".join(ctx.args[1:])
    if verb == "add":
        return vis.ok("Added " + format_item(vis.call("todo.add", rest))) if rest else add_by_form()
    if verb == "done" and rest:
        return vis.ok("Finished " + format_item(vis.call("todo.done", rest.removeprefix("#"))))
    return vis.err("Usage: " + USAGE)

def prompt(env):
    urgent = ["- " + format_item(item) for item in items()[:5]]
    return "\n".join(["Note work that you put off with todo.add, and call todo.done when you finish an item."] + urgent)

def is_in_repository(env):
    # The function runs before every request, so it searches for .git instead of spawning git.
    directory = env.root
    while not vis.fs.exists(path.join(directory, ".git")):
        if path.dir(directory) == directory:
            return False
        directory = path.dir(directory)
    return True

def declare_tool(fn, title, summarize, **options):
    def show(*, phase, result):
        if phase == "success":
            return vis.ActivityPresentation(title, summarize(result))

    return vis.method(fn, title = title, activity = vis.Activity(title, show_start = False, render = show), **options)

WRITES = ["read_state", "write_state"]

vis.register_extension(vis.Extension(
    name = "todo",
    description = "Keeps a list of things to do for each git repository.",
    symbols = [vis.Symbol(
        struct(
            list = declare_tool(items, "List items", lambda left: "%d to do" % len(left), capabilities = ["read_state"]),
            add = declare_tool(add, "Add item", format_item, tag = "mutation", capabilities = WRITES, destructive = False),
            done = declare_tool(done, "Finish item", format_item, tag = "mutation", capabilities = WRITES),
        ),
        name = "todo",
    )],
    slash_commands = [vis.SlashCommand("todo", command, usage = USAGE)],
    prompt = prompt,
    activation = is_in_repository,
))
