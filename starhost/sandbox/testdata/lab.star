Row = record("Row", n = int, tags = dict)

def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b

def echo(value: Any) -> Any:
    """Return the value."""
    return value

def rows(n: int) -> list[Row]:
    """Return n rows."""
    return [Row(i, {"items": i}) for i in range(n)]

def sleep(seconds: float) -> None:
    """Sleep for seconds."""
    vis.sleep(seconds)

def ask() -> str:
    """Ask for a name."""
    return vis.ask("Who?", [{"name": "name", "type": "plaintext"}]).values["name"]

vis.register_extension(vis.Extension(
    name = "lab",
    description = "Tools for the sandbox's tests.",
    symbols = [vis.Symbol(struct(add = add, echo = echo, rows = rows, sleep = sleep, ask = ask), name = "lab")],
))
