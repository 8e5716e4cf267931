"""What the suite's scenarios for 2026-07-28 expect, as far as a script can say it: a script has no sampling and no roots."""

def ask(title, name, type = "plaintext"):
    return vis.ask(title, [dict(name = name, type = type, is_required = True)]).values.get(name)

def test_input_required_result_elicitation() -> str:
    """Ask for a name."""

    # The suite expects the request key user_name, which is the name of the first field, and submits a value for the field "name".
    answer = vis.ask("What is your name?", [dict(name = "user_name"), dict(name = "name")])
    return "Hello, %s!" % answer.values.get("name")

def test_input_required_result_request_state() -> str:
    """Ask for a confirmation."""
    return "state-ok: %s" % ask("Please confirm", "ok", "checkbox")

def test_input_required_result_multi_round() -> str:
    """Ask twice."""
    return "%s likes %s" % (ask("Step 1: What is your name?", "name"), ask("Step 2: What is your favorite color?", "color"))

def test_input_required_result_prompt():
    """Ask before filling in the prompt."""
    return "Use this context: %s" % ask("What context should the prompt use?", "context")

def test_logging_tool() -> str:
    """Log a message."""
    vis.log("info", "logged")
    return "logged"

vis.register_extension(vis.Extension(
    name = "modern",
    description = "The fixture for the 2026-07-28 scenarios of the MCP conformance suite.",
    symbols = [
        vis.Symbol(test_input_required_result_elicitation),
        vis.Symbol(test_input_required_result_request_state),
        vis.Symbol(test_input_required_result_request_state, name = "test_input_required_result_tampered_state"),
        vis.Symbol(test_input_required_result_request_state, name = "test_input_required_result_capabilities"),
        vis.Symbol(test_input_required_result_request_state, name = "test_streaming_elicitation"),
        vis.Symbol(test_input_required_result_multi_round),
        vis.Symbol(test_logging_tool),
    ],
    prompts = [vis.Prompt(test_input_required_result_prompt)],
))
