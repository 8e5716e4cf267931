Sum = record("Sum", sum = int)
User = record("User", id = int, name = str, email = str, score = float, active = bool)
Users = record("Users", users = list[User])

def add(a: int, b: int) -> Sum:
    """Add two integers."""
    return Sum(a + b)

def users(count: int) -> Users:
    """List users."""
    return Users([User(i, "user %d" % i, "user%d@example.com" % i, i / 2, i % 2 == 0) for i in range(count)])

def revision() -> str:
    """Return the revision of this file that is loaded."""
    return "revision-0"

vis.register_extension(vis.Extension(
    name = "server",
    description = "The tools that every server has.",
    symbols = [vis.Symbol(add), vis.Symbol(users), vis.Symbol(revision)],
))
