"""A tenant's script. It drops repeated deliveries, and sends large orders to their own queue."""

Decision = record("Decision", accepted = bool, queue = str | None)

MAX_REMEMBERED_IDS = 1000

def route(type: str, payload: dict) -> Decision:
    """Decide whether to accept an event, and choose its queue."""
    if type != "order.created" or payload["id"] in vis.state:
        return Decision(False)
    vis.state[payload["id"]] = True
    if len(vis.state) > MAX_REMEMBERED_IDS:
        vis.state.popitem()
    return Decision(True, "large" if payload["cents"] >= 100000 else "default")

vis.register_extension(vis.Extension("orders", "Routes orders.", symbols = [vis.Symbol(route)]))
