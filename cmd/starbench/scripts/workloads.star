def fill_keys(count: int) -> int:
    """Store count keys, each with its index as the value."""
    for i in range(count):
        vis.state["key%d" % i] = i
    return len(vis.state)

def sum_values() -> int:
    """Return the sum of all stored values."""
    return sum(vis.state.values())

def read_key(i: int) -> int:
    """Read one key."""
    return vis.state["key%d" % i]

def increment_key() -> int:
    """Add one to the first key."""
    vis.state["key0"] += 1
    return vis.state["key0"]

def fill_list(count: int) -> int:
    """Store one list of zeros."""
    vis.state["list"] = [0] * count
    return len(vis.state["list"])

def increment_item() -> int:
    """Add one to the last item of the list."""
    vis.state["list"][-1] += 1
    return vis.state["list"][-1]

def list_lines(count: int) -> list[str]:
    """List numbered lines of 1,000 bytes."""
    return [str(1000000000 + i) + "lorem ipsum" * 90 for i in range(count)]

vis.register_extension(vis.Extension(
    name = "workloads",
    description = "Workloads with a variable input size.",
    symbols = [vis.Symbol(f) for f in [fill_keys, sum_values, read_key, increment_key, fill_list, increment_item, list_lines]],
))
