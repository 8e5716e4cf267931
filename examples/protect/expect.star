# Assertion helpers for the guard decisions in the protect tests.

def expect_decision(decision, lines, reason = ""):
    vis.testing.setenv("HOME", "/home/you")
    vis.testing.setenv("STARHOST_HOME", "/home/you/.starhost")
    for line in lines:
        actual = vis.testing.emit("shell", command = line)
        assert.eq(actual.decision, decision, line + ": " + actual.reason)
        assert.contains(actual.reason, reason, line)

def get_decision(op, file, **args):
    return vis.testing.emit(op, path = file, **args).decision
