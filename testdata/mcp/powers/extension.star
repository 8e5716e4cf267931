"""A tool for each thing that a policy decides."""

def bump(step = "1") -> str:
    """Write state."""
    vis.state["n"] = vis.state.get("n", 0) + int(step)
    return "bumped"

def counted() -> int:
    """Read what the hook has counted."""
    return vis.state.get("calls", 0)

def count(call):
    vis.state["calls"] = vis.state.get("calls", 0) + 1

def relay_write():
    """Write state through another tool, having declared nothing."""
    return vis.call("undeclared")

def outside() -> bool:
    """Look above the project root."""
    return vis.fs.exists("..")

def payroll() -> str:
    """Give something restricted."""
    return "paid"

vis.register_extension(vis.Extension(
    name = "powers",
    description = "A test.",
    symbols = [
        vis.Symbol(counted, capabilities = ["read_state"]),
        vis.Symbol(bump, name = "declared", capabilities = ["read_state", "write_state"]),
        vis.Symbol(bump, name = "undeclared"),
        vis.Symbol(relay_write, capabilities = []),
        vis.Symbol(outside, capabilities = ["read_fs"]),
        vis.Symbol(payroll, capabilities = [], sensitivity = "restricted"),
    ],
    op_hooks = [vis.OpHook(["counted"], count)],
    resources = [vis.Resource("powers://bump", bump)],
    prompts = [vis.Prompt(bump, name = "undeclared", completions = {"step": lambda partial: [bump()]})],
    slash_commands = [vis.SlashCommand("bump", lambda ctx: bump())],
))
