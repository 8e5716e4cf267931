def greet(name = "world"):
    """Greet someone."""
    return "Hello, " + name

def check_call(call):
    check_value("vis.Call", call)
    return vis.confirm("Continue?") if call.op == "deploy" else None

def run_command(ctx):
    check_value("vis.CommandContext", ctx)
    return vis.ok("Done.")

vis.register_extension(vis.Extension(
    "sample",
    "Passes the arguments of its handlers to check_value.",
    symbols = [vis.Symbol(greet)],
    op_hooks = [vis.Guard(["greet", "deploy"], check_call)],
    slash_commands = [vis.SlashCommand("run", run_command, "Runs.")],
    activation = lambda env: check_value("vis.Env", env) or True,
))
