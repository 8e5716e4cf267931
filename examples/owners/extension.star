# Looks up asset ownership. Lists are paginated summaries that link to a detail resource,
# which reduces the model's input. All tools are read-only, so --policy strict allows
# them and replaces ids, accounts and addresses in the output with pseudonyms.

# The AssetId pattern allows only characters that need no percent-encoding in a URI.
AssetId = Annotated[str, "An asset's id.", Field(identifier = True, pattern = r"^[A-Za-z0-9._~-]+$")]
Owner = Annotated[str, "The team that owns it, in any case.", Field(min_length = 1)]

Asset = record("Asset", "All that the inventory says of one asset.",
    id = AssetId,
    name = str,
    kind = str,
    owner = Owner,
    account = Annotated[str, "The cloud account that it runs in.", Field(identifier = True)],
    contact = Annotated[str, "Whom to write to."] | None,
    notes = Annotated[str, Field(default = "")],
)

Brief = record("Brief", "An asset in a list.",
    name = str,
    kind = Annotated[str, "Such as database or bucket."],
    owner = str,
    uri = Annotated[str, "The resource with its details."],
)

SHAPE = 'An inventory is a list such as [{"id": "db-1", "name": "Orders", "kind": "database", "owner": "payments", "account": "111122223333"}].'

def read_inventory() -> list[Asset]:
    """Read the project's inventory.json, or the sample beside this file until there is one."""
    file = "inventory.json" if vis.fs.exists("inventory.json") else path.join(vis.dir, "inventory.json")
    rows = vis.catch(json.loads, vis.fs.read_text(file))
    if not rows.ok or type(rows.value) != "list":
        vis.fail("%s: %s" % (file, "it is not a list" if rows.ok else rows.error.message), code = "bad_inventory", hint = SHAPE)
    assets = {}
    for n, row in enumerate(rows.value, 1):
        asset = vis.catch(lambda: Asset(**row))
        if not asset.ok or asset.value.id in assets:
            vis.fail("%s, entry %d: %s" % (file, n, "its id is taken" if asset.ok else asset.error.message), code = "bad_inventory", hint = SHAPE)
        assets[asset.value.id] = asset.value
    return assets.values()

def list_owners(assets):
    return sorted(set([asset.owner for asset in assets]))

def filter_by_owner(owner, assets):
    owned = [asset for asset in assets if asset.owner.lower() == owner.lower()]
    if not owned:
        vis.fail("%s owns nothing" % owner, code = "not_found", hint = "Pick one of the known owners.", data = {"owners": list_owners(assets)})
    return owned

def build_uri(asset):
    return "owners://assets/" + asset.id

def find(owner: Owner | None = None, *, limit: vis.Limit = 20, cursor: vis.Cursor = "") -> vis.Page[Brief]:
    """List the assets that a team owns, or every asset with its owner.

    Read an asset's uri for its account, contact and notes. For more, pass next_cursor with the same owner.
    """
    assets = read_inventory()
    if owner != None:
        assets = filter_by_owner(owner, assets)

    # The key contains the asset ids, so vis.paginate rejects a cursor after the list changes.
    page = vis.paginate(assets, limit, cursor, key = [asset.id for asset in assets])
    briefs = [Brief(asset.name, asset.kind, asset.owner, vis.link(build_uri(asset), asset.name)) for asset in page.items]
    return vis.Page(briefs, page.total, page.returned, page.next_cursor)

def asset(id: AssetId) -> Asset:
    """The details of one asset: its owner, account, contact and notes."""
    for asset in read_inventory():
        if asset.id == id:
            return asset
    vis.fail("there is no asset " + id, code = "not_found", hint = "owners.find lists them.")

def review(owner: Owner):
    """Review what a team owns, for assets that lack a contact or look unused."""
    request = "Review the assets of %s. Name each one that has no contact or looks unused, and say what to do about it." % owner
    return [request] + [vis.Embedded(build_uri(asset), asset) for asset in filter_by_owner(owner, read_inventory())]

def filter_by_prefix(partial, words):
    return [word for word in words if word.lower().startswith(partial.lower())]

def render_activity(*, phase, result):
    if phase == "success":
        return vis.ActivityPresentation("Find assets", "%d of %d" % (result.returned, result.total))

reads = dict(capabilities = ["read_fs"], category = "inventory", sensitivity = "confidential")

vis.register_extension(vis.Extension(
    name = "owners",
    description = "Says who owns what in an inventory file.",
    symbols = [vis.Symbol(
        struct(find = vis.method(find, title = "Find assets", activity = vis.Activity("Find assets", show_start = False, render = render_activity), **reads)),
        name = "owners",
    )],
    resources = [vis.ResourceTemplate(
        "owners://assets/{id}",
        asset,
        completions = {"id": lambda partial: filter_by_prefix(partial, [asset.id for asset in read_inventory()])},
        mime_type = "application/json",
        **reads
    )],
    prompts = [vis.Prompt(review, completions = {"owner": lambda partial: filter_by_prefix(partial, list_owners(read_inventory()))}, **reads)],
))
