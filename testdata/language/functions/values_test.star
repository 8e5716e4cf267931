def test_bytes_keeps_binary_data():
    image = bytes(base64.b64decode("iVBORw=="))
    assert.eq(image, b"\x89PNG")
    assert.eq(base64.b64encode(image), "iVBORw==")

def test_json_encodes_any_sequence():
    assert.eq(json.encode(range(3)), "[0,1,2]")
    assert.eq(json.encode({"s": "aé".codepoints(), "b": b"a".elems()}), '{"s":["a","é"],"b":[97]}')
    assert.eq(json.dumps([range(2)]), "[[0, 1]]")

def test_json_rejects_latin1():
    for decode in [json.decode, json.loads]:
        assert.contains(vis.catch(decode, b'["caf\xe9"]').error.message, "column 6: byte 0xE9 is not valid UTF-8")
    assert.eq(json.decode('"\ufffd"'), "\ufffd")

def test_regexp_bounds_keep_code_points():
    assert.eq(re.compile(".+").search("éaé", 1, 4).group(), "aé")
