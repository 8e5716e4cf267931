load("greeting.star", "hello")

def render_activity(*, phase, result):
    if phase == "success":
        return vis.ActivityPresentation("Greet", "%d characters" % result.characters)

vis.register_extension(vis.Extension(
    name = "greeter",
    description = "Greets people by name.",
    symbols = [vis.Symbol(
        struct(hello = vis.method(
            hello,
            title = "Greet someone",
            capabilities = [],
            # show_start is False because the call returns immediately and needs no progress line.
            activity = vis.Activity("Greet", show_start = False, render = render_activity),
        )),
        name = "greet",
    )],
))
