# The greeting logic does not depend on the host, so greeting_test.star calls it directly.

Greeting = record("Greeting", "A greeting that is ready to show.",
    text = Annotated[str, "The greeting."],
    characters = Annotated[int, "Its length in Unicode code points."],
)

def hello(
    name: Annotated[str, "Who to greet. It must not be blank."],
    *,
    uppercase: Annotated[bool, "Write the greeting in capitals."] = False,
) -> Greeting:
    """Greet someone by name, and count the characters of the greeting."""
    if not name.strip():
        fail("name must not be blank")
    text = "Hello, %s!" % name.strip()
    if uppercase:
        text = text.upper()
    return Greeting(text, len(list(text.codepoints())))  # len(text) counts bytes
