def read(text):
    file = path.join(vis.root, "report.json")
    vis.fs.write(file, text)
    return vis.call("ci_report.read", file)

def test_outcomes():
    for text, status, summary in [
        ('{"passed": 12, "failed": 0, "branch": "main"}', "passed", "12 passed, 0 failed"),
        ('{"passed": 10, "failed": 2}', "failed", "10 passed, 2 failed"),
        ('{"passed": 0, "failed": 0}', "no_tests", "no tests"),
        ('\ufeff{\r\n\t"passed": 3.0,\r\n\t"failed": 0\r\n}\r\n', "passed", "3 passed, 0 failed"),
    ]:
        assert.eq(read(text).status, status, text)
        shown = vis.testing.activity()[-1]
        assert.eq((shown.phase, shown.summary), ("success", summary), text)

def test_each_error_has_its_own_message():
    for text, message in [
        ('{"passed": -1, "failed": 0}', '"passed" can\'t be negative'),
        ('{"passed": 1, "failed": true}', '"failed" must be a whole number, not true'),
        ('{"passed": 1.5, "failed": 0}', "must be a whole number, not 1.5"),
        ('{"passed": "1", "failed": 0}', 'must be a whole number, not "1"'),
        ('{"passed": 1}', 'has no "failed" count'),
        ("[1, 0]", "must hold a JSON object"),
        ('{"passed": 1,', "invalid JSON at line 1"),
        ("", "invalid JSON at line 1"),
    ]:
        assert.fails(lambda: read(text), message, code = "bad_report")
