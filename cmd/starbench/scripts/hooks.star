# COUNT guards on add, each of which blocks one negative number.

def make_guard(number):
    def check_call(call):
        if call.args["a"] == -number:
            return vis.block("Blocked by guard %d." % number)

    return vis.Guard(["add"], check_call)

vis.register_extension(vis.Extension(
    name = "hooks",
    description = "Guards the add tool.",
    op_hooks = [make_guard(i + 1) for i in range(COUNT)],
))
