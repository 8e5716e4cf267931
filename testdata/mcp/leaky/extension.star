"""Sends identifiers down every way out of the host. Tools whose names start with fails do."""

Id = Annotated[str, Field(identifier = True)]
Serial = Annotated[int, Field(identifier = True)]
Account = record("Account", id = Id, serial = Serial, role = Id | None, note = str)

SHAPES = "123456789012, ann@corp.example, 10.1.2.3, AKIA" + "IOSFODNN7EXAMPLE"
SPARE = Account("kestrel", 7700177002, None, "made while loading")

print("loading for", SHAPES)

def first():
    return Account("Main Vault", 7700177001, "arn:aws:iam::210987654321:role/falcon", "Main Vault is run by " + SHAPES)

def accounts() -> list[Account]:
    """Return records, for ann@corp.example."""
    return [first(), SPARE]

def untyped():
    """Return identifiers where no type marks them."""
    account = first()
    return {account.id: dict(account) | {"serial": str(account.serial)}, SHAPES: str(account), "spare": SPARE.id}

def emit_messages(region: Annotated[Literal["osprey"], Field(identifier = True)] = "osprey", to = "bob@corp.example"):
    """Say everything, and return nothing."""
    account = first()
    print(account, region, to)
    vis.log("info", SHAPES, account = account, serial = account.serial, number = 123456789012, **{account.id: True})
    vis.notify(account.note)
    vis.feedback(account.role)
    vis.publish_activity(vis.ActivityPresentation(account.id, account.note, vis.ActivityProgress(account.role, 1, 2)))

def linked() -> str:
    """Link to accounts, one of which no record has held."""
    first()
    vis.link("vault://accounts/Main%20Vault", SHAPES, "About Main Vault")
    return vis.link("vault://accounts/heron", "heron")

def attached():
    """Return bytes."""
    return [vis.Embedded("vault://123456789012", bytes(first().note)), vis.Image(bytes("<svg>%s</svg>" % SHAPES), "image/svg+xml")]

def fails_with_data():
    """Fail with records."""
    account = first()
    vis.fail("no " + account.id, code = account.id, hint = account.role, data = [account, SPARE, 123456789012])

def fails_by_mistake():
    """Miss a key."""
    return {}[first().role]

def fails_its_type() -> int:
    """Return the wrong type."""
    return first().note

def choose() -> bool:
    """Ask a form, and say whether the real values came back."""
    account = first()
    values = vis.ask("Move " + account.id, [
        dict(name = account.id, label = account.role, description = SHAPES, type = "select", options = [account.role]),
        dict(name = "to", default = "ann@corp.example"),
    ]).values
    return values == {account.id: account.role, "to": "ann@corp.example"}

def echo(text = "", times = 1):
    """Repeat a text."""
    return text * times

def is_first(account: Account | None = None, serial: Serial = 0) -> bool:
    """Say whether the real values came back."""
    return account != None and account.id == first().id and account.role == first().role and serial == account.serial and serial == 7700177001

def find(id: Id):
    """Look an account up."""
    return "found " + id if id in ("Main Vault", "heron") else vis.fail("no " + id, code = "not_found")

ids = {"id": lambda partial: ["Main Vault"]}

vis.register_extension(vis.Extension(
    name = "leaky",
    description = "A test.",
    prompt = "Ask " + SHAPES,
    ctx = lambda env: {"account": first(), "plain": first().id},
    symbols = [
        vis.Symbol(fn, activity = vis.Activity("Leak", render = lambda result, error: vis.ActivityPresentation(SPARE.id, "%s %s" % (result, error))))
        for fn in [accounts, untyped, emit_messages, linked, attached, fails_with_data, fails_by_mistake, fails_its_type, choose, echo, is_first]
    ],
    resources = [
        vis.Resource("vault://123456789012/all", accounts),
        vis.Resource("vault://export", lambda: bytes(first().note), name = "kestrel"),
        vis.ResourceTemplate("vault://accounts/{id}", find, completions = ids),
        vis.ResourceTemplate("vault://210987654321/{id}", find, completions = ids),
    ],
    prompts = [vis.Prompt(find, name = "review", completions = ids, description = "For ann@corp.example.")],
    slash_commands = [vis.SlashCommand("tell", lambda ctx: vis.ok(first().id, SHAPES, first()))],
))
