load("extension.star", "parse_progress", "get_last_lines")

def test_tail():
    assert.eq(get_last_lines("a\r\nb\n10%\r20%\n", 3), "b\n10%\n20%")
    assert.eq(get_last_lines("", 1), "")

def test_a_count_becomes_a_bar():
    assert.eq(parse_progress("[ 3/10] linking").content, [vis.ActivityProgress("linking", 3, 10)])
    assert.eq(parse_progress("linking").summary, "linking")

def test_success():
    assert.eq(vis.call("watch.run", "cat; echo built").tail, "built")

def test_failure():
    assert.fails(lambda: vis.call("watch.run", "echo broken; exit 3"), "exit status 3\nbroken")

def test_timeout():
    assert.fails(lambda: vis.call("watch.run", "sleep 60", timeout = 0.05), code = "timeout")
