# All HTTP requests are stubbed. A request that matches no stub is not sent and fails the test.

def call_search(query = "crash", **options):
    vis.testing.setenv("GITHUB_TOKEN", "test-token-123")
    return vis.call("github.search_issues", query, **options)

def stub_page(numbers, total, **more):
    items = [
        {"number": n, "title": "Crash", "state": "open", "labels": [{"name": "bug"}], "html_url": "https://example.com/%d" % n}
        for n in numbers
    ]
    vis.testing.stub_http("GET */search/issues", json = dict(total_count = total, items = items, **more))

def test_request_and_result():
    stub_page([7], total = 1)
    assert.eq(call_search("crash & burn", repo = "acme/app").items, [
        {"number": 7, "title": "Crash", "state": "open", "labels": ["bug"], "url": "https://example.com/7"},
    ])
    request = vis.testing.sent()[0]
    assert.eq(request.params, {"q": "crash & burn is:issue repo:acme/app state:open", "per_page": "20", "page": "1"})
    assert.eq(request.headers["authorization"], "Bearer test-token-123")

def test_pages():
    stub_page([1, 2], total = 4)
    stub_page([3, 4], total = 4)
    first = call_search(limit = 2)
    assert.fails(lambda: call_search("other words", limit = 2, cursor = first.next_cursor), code = "invalid_arguments")
    last = call_search(limit = 2, cursor = first.next_cursor)
    assert.eq((last.total, last.returned, last.next_cursor), (4, 2, None))
    assert.eq([request.params["page"] for request in vis.testing.sent()], ["1", "2"])

def test_partial_results_are_flagged():
    stub_page([], total = 0, incomplete_results = True)
    assert.eq(call_search().next_cursor, None)
    assert.contains(vis.testing.feedback()[0], "may be missing")

def test_each_remedy_has_a_code():
    for status, body, code in [
        (401, "Bad credentials", "unauthorized"),
        (403, "API rate limit exceeded", "rate_limited"),
        (422, "Validation Failed", "invalid_arguments"),
        (502, "Bad Gateway", "failed"),
    ]:
        vis.testing.stub_http("/search/issues", status = status, body = body)
        assert.fails(call_search, body, code = code)
