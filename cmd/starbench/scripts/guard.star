def block_force_push(call):
    for command in shlex.commands(call.args["command"]):
        if command.name == "git" and "push" in command.operands and "--force" in command.flags:
            return vis.block("Force pushes are not allowed.")

vis.register_extension(vis.Extension(
    name = "guard",
    description = "Blocks force pushes.",
    op_hooks = [vis.Guard(["shell"], block_force_push)],
))
