"""What the server scenarios of @modelcontextprotocol/conformance expect to find, by the names that they use."""

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
SILENCE = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA=="

def pixel():
    return vis.Image(PIXEL, "image/png")

def test_simple_text() -> str:
    """Return one text."""
    return "This is a simple text response for testing."

def test_image_content() -> vis.Image:
    """Return an image."""
    return pixel()

def test_audio_content() -> vis.Audio:
    """Return a sound."""
    return vis.Audio(SILENCE, "audio/wav")

def test_embedded_resource() -> vis.Embedded:
    """Return a resource's content."""
    return vis.Embedded("test://embedded-resource", "This is an embedded resource content.")

def test_multiple_content_types() -> list[str | vis.Image | vis.Embedded]:
    """Return a text, an image and a resource."""
    return ["Multiple content types test:", pixel(), vis.Embedded("test://mixed-content-resource", {"test": "data", "value": 123})]

def test_tool_with_logging() -> str:
    """Log three messages while running."""
    for message in ["Tool execution started", "Tool processing data", "Tool execution completed"]:
        vis.log("info", message)
        vis.sleep(0.05)
    return "logged"

def test_tool_with_progress() -> str:
    """Report progress three times."""
    for done in [0, 50, 100]:
        vis.publish_activity(vis.ActivityPresentation("Counting", content = vis.ActivityProgress(value = done, total = 100)))
        vis.sleep(0.05)
    return "counted"

def test_error_handling():
    """Fail."""
    vis.fail("This tool intentionally returns an error for testing")

def ask_form(title, *fields):
    answer = vis.ask(title, list(fields))
    return "User response: action=%s, content=%s" % (answer.reason, json.encode(answer.values))

def make_required_field(name, type = "plaintext"):
    return dict(name = name, type = type, is_required = True)

def test_elicitation(message: str) -> str:
    """Ask for a user name and an address."""
    return ask_form(message, make_required_field("username"), make_required_field("email"))

def test_elicitation_sep1034_defaults() -> str:
    """Ask a form with a default of each type."""
    return ask_form(
        "Check these",
        dict(name = "name", default = "John Doe"),
        dict(name = "age", type = "range", default = 30),
        dict(name = "score", type = "range", default = 95.5),
        dict(name = "status", type = "select", options = ["active", "inactive", "pending"], default = "active"),
        dict(name = "verified", type = "checkbox", default = True),
    )

def test_elicitation_sep1330_enums() -> str:
    """Ask a form with each kind of choice."""
    plain = ["option%d" % n for n in (1, 2, 3)]
    labelled = lambda prefix: [dict(value = "%s%d" % (prefix, n), label = "Choice %d" % n) for n in (1, 2, 3)]
    return ask_form(
        "Choose",
        dict(name = "untitledSingle", type = "select", options = plain),
        dict(name = "titledSingle", type = "select", options = labelled("value")),
        dict(name = "legacyEnum", type = "select", options = labelled("opt")),
        dict(name = "untitledMulti", type = "multiselect", options = plain),
        dict(name = "titledMulti", type = "multiselect", options = labelled("value")),
    )

def static_text():
    """A text that never changes."""
    return "This is the content of the static text resource."

def static_binary():
    """An image that never changes."""
    return bytes(base64.decode(PIXEL))

def watched():
    """A text to subscribe to."""
    return "watched"

def data(id: str):
    """The data under an id."""
    return {"id": id, "templateTest": True, "data": "Data for ID: " + id}

def test_simple_prompt():
    """A prompt without arguments."""
    return "This is a simple prompt for testing."

def test_prompt_with_arguments(arg1: str, arg2: str):
    """A prompt with two arguments."""
    return "Prompt with arguments: arg1='%s', arg2='%s'" % (arg1, arg2)

def test_prompt_with_embedded_resource(resourceUri: str):
    """A prompt that carries a resource."""
    return [vis.Embedded(resourceUri, "Embedded resource content for testing."), "Please process the embedded resource above."]

def test_prompt_with_image():
    """A prompt that carries an image."""
    return [pixel(), "Please analyze the image above."]

def words(partial):
    return [word for word in ["paris", "park", "party"] if word.startswith(partial)]

vis.register_extension(vis.Extension(
    name = "conformance",
    description = "The fixture for the MCP conformance suite.",
    symbols = [vis.Symbol(fn) for fn in [
        test_simple_text,
        test_image_content,
        test_audio_content,
        test_embedded_resource,
        test_multiple_content_types,
        test_tool_with_logging,
        test_tool_with_progress,
        test_error_handling,
        test_elicitation,
        test_elicitation_sep1034_defaults,
        test_elicitation_sep1330_enums,
    ]],
    resources = [
        vis.Resource("test://static-text", static_text, mime_type = "text/plain"),
        vis.Resource("test://static-binary", static_binary, mime_type = "image/png"),
        vis.Resource("test://watched-resource", watched),
        vis.ResourceTemplate("test://template/{id}/data", data),
    ],
    prompts = [
        vis.Prompt(test_simple_prompt),
        vis.Prompt(test_prompt_with_arguments, completions = {"arg1": words}),
        vis.Prompt(test_prompt_with_embedded_resource),
        vis.Prompt(test_prompt_with_image),
    ],
))
