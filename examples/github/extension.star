# Implements a typed, paginated search over HTTP. GITHUB_TOKEN is a secret, not a tool parameter.

MAX_RESULTS = 1000  # the GitHub search API returns at most this many results per query

Issue = record("Issue", "An issue on GitHub.",
    number = Annotated[int, "Its number in its repository."],
    title = Annotated[str, "Its title, as its author wrote it."],
    state = Annotated[Literal["open", "closed"], "Whether it is still open."],
    labels = Annotated[list[str], "The names of its labels."],
    url = Annotated[str, "Its web page."],
)

def get_retry_delay(response) -> int:
    """Returns the seconds until GitHub accepts requests again."""
    retry_after = response.headers.get("Retry-After", "")  # secondary rate limit
    if retry_after.isdigit():
        return int(retry_after)
    reset_time = response.headers.get("X-RateLimit-Reset", "")  # primary rate limit, as a Unix timestamp
    if response.headers.get("X-RateLimit-Remaining") == "0" and reset_time.isdigit():
        return max(int(reset_time) - int(time.time()), 1)
    return 60

def request_json(route, params):
    token = vis.env.get("GITHUB_TOKEN", "").strip()
    if not token:
        vis.fail("GITHUB_TOKEN is not set", code = "unauthorized", hint = "Set it where starhost runs. `gh auth token` prints one.")
    api = vis.env.get("GITHUB_API_URL") or "https://api.github.com"
    response = vis.http.get(api.rstrip("/") + route, params = params, headers = {
        "Accept": "application/vnd.github+json",
        "Authorization": "Bearer " + token,
    })
    if response.ok:
        return response.json()

    # Callers branch on the error code, so errors with different remedies have different codes.
    message = "GitHub answered %d: %s" % (response.status, response.text.strip())
    if response.status == 401:
        vis.fail(message, code = "unauthorized", hint = "GITHUB_TOKEN is wrong or has expired.")
    if response.status == 429 or response.status == 403 and "rate limit" in response.text:
        vis.fail(message, code = "rate_limited", hint = "Try again in %d seconds." % get_retry_delay(response))
    vis.fail(message, code = "invalid_arguments" if response.status == 422 else "failed")

def search_issues(
    query: Annotated[str, "Words to look for, and qualifiers such as label:bug.", Field(min_length = 1)],
    *,
    repo: Annotated[str, "Search only this OWNER/NAME.", Field(pattern = r"^[\w.-]+/[\w.-]+$")] | None = None,
    state: Annotated[Literal["open", "closed", "all"], "Which issues to search."] = "open",
    limit: Annotated[int, "The most issues to return.", Field(ge = 1, le = 100)] = 20,
    cursor: vis.Cursor = "",
) -> vis.Page[Issue]:
    """Search GitHub's issues, the best match first. Pull requests are left out.

    For more, pass next_cursor with the same other arguments. Pages end after 1,000 issues.
    """
    terms = [query, "is:issue"]
    if repo:
        terms.append("repo:" + repo)
    if state != "all":
        terms.append("state:" + state)

    # Paginating over result indexes gives a cursor that is valid only for this search.
    window = vis.paginate(range(MAX_RESULTS), limit, cursor, key = [terms, limit])
    first = window.items[0]
    found = request_json("/search/issues", {"q": " ".join(terms), "per_page": limit, "page": first // limit + 1})
    if found.get("incomplete_results"):
        vis.feedback("GitHub ran out of time, so some matches may be missing. Narrow the search.")

    issues = [
        Issue(item["number"], item["title"], item["state"], [label["name"] for label in item["labels"]], item["html_url"])
        for item in found["items"]
    ]
    more = first + limit < found["total_count"]
    return vis.Page(issues, found["total_count"], len(issues), window.next_cursor if more else None)

def render_activity(*, phase, args, result):
    if phase == "start":
        return vis.ActivityPresentation("Search issues", args["query"])
    if phase == "success":
        table = vis.ActivityTable(["Issue", "State", "Title"], [["#%d" % i.number, i.state, i.title] for i in result.items])
        return vis.ActivityPresentation("Search issues", "%d of %d" % (result.returned, result.total), [table] if result.items else [])

vis.register_extension(vis.Extension(
    name = "github",
    description = "Searches GitHub's issues.",
    env = ["GITHUB_API_URL"],  # for GitHub Enterprise
    secrets = ["GITHUB_TOKEN"],
    symbols = [vis.Symbol(
        struct(search_issues = vis.method(
            search_issues,
            title = "Search issues",
            tag = "external",
            capabilities = ["network"],
            destructive = False,
            idempotent = True,
            activity = vis.Activity("Search issues", render = render_activity),
        )),
        name = "github",
    )],
))
