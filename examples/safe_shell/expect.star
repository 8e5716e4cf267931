# An assertion helper for the guard decisions in the safe_shell tests.

def expect_decision(decision, lines, reason = ""):
    for line in lines:
        actual = vis.testing.emit("shell", command = line)
        assert.eq(actual.decision, decision, line + ": " + actual.reason)
        assert.contains(actual.reason, reason, line)
