def get_rate_limit_hint(status, headers):
    vis.testing.setenv("GITHUB_TOKEN", "test-token-123")
    vis.testing.stub_http("/search/issues", status = status, body = "API rate limit exceeded", headers = headers)
    return assert.fails(lambda: vis.call("github.search_issues", "crash"), code = "rate_limited").hint

def test_primary_rate_limit_uses_the_reset_time():
    for status in [403, 429]:
        reset_time = int(time.time()) + 1800
        hint = get_rate_limit_hint(status, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset_time)})
        delay = int(re.findall(r"\d+", hint)[0])
        assert.le(delay, 1800)
        assert.ge(delay, reset_time - int(time.time()))

def test_other_retry_delays():
    for headers, expected in [
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1"}, 1),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "9999999999", "retry-after": "7"}, 7),
        ({"x-ratelimit-remaining": "12", "x-ratelimit-reset": "9999999999"}, 60),
        ({}, 60),
    ]:
        assert.eq(get_rate_limit_hint(403, headers), "Try again in %d seconds." % expected)
