# The template for an extension of typical size. starbench substitutes the uppercase placeholders in each copy.

Note = record("Note", "A note that NAME keeps.",
    id = Annotated[int, "The note's number."],
    text = Annotated[str, "What the note says."],
    done = bool,
)

def add(text: Annotated[str, "What the note says.", Field(min_length = 1)]) -> Note:
    """Add a note to NAME."""
    notes = vis.state.setdefault("notes", [])
    note = Note(len(notes) + 1, text.strip(), False)
    notes.append(note)
    return note

def find(
        word: Annotated[str, "Text to look for."] = "",
        status: Annotated[Literal["open", "done", "all"], "Which notes to list."] = "open") -> list[Note]:
    """List the notes of NAME that contain word."""
    found = []
    for note in vis.state.get("notes", []):
        if status != "all" and note["done"] != (status == "done"):
            continue
        if word.lower() in note["text"].lower():
            found.append(Note(**note))
    return found

def block_purge(call):
    for command in shlex.commands(call.args["command"]):
        if command.name == "NAME" and "--purge" in command.flags:
            return vis.block("NAME may not be purged.")

vis.register_extension(vis.Extension(
    name = "NAME",
    description = "Keeps the notes of NAME.",
    symbols = [vis.Symbol(struct(add = add, find = find), name = "NAME")],
    op_hooks = HOOKS,
))
