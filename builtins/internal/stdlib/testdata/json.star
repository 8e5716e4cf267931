DATA = {"b": [1, 2.0, None, True], "a": {}, "é": ("x,: \"[\\", [])}

def test_starlark_names():
    assert_eq(json.encode(DATA), r'{"b":[1,2.0,null,true],"a":{},"é":["x,: \"[\\",[]]}')
    assert_eq(json.encode_indent({"a": [1], "b": []}), '{\n\t"a": [\n\t\t1\n\t],\n\t"b": []\n}')
    assert_eq(json.indent('\ufeff [ 1.50 , { } ] ', prefix = "#", indent = " "), "[\n# 1.50,\n# {}\n#]")
    assert_eq(json.decode('\ufeff{"z": 123456789012345678901234567890, "a": 1e2}\r\n'), {"z": 123456789012345678901234567890, "a": 100.0})
    assert_eq((json.decode("{", default = None), json.decode("", 5), json.decode(b"[1]")), (None, 5, [1]))
    assert_eq(json.decode(json.encode(shlex.commands("a")))[0]["name"], "a")
    assert_fails(lambda: json.decode('{\n  "a": oops}'), "json.decode: invalid JSON at line 2, column 8")
    assert_fails(lambda: json.indent("[1,]"), "line 1, column 4")
    assert_fails(lambda: json.encode([len]), "builtin_function_or_method")

def test_python_names():
    assert_eq(json.dumps(DATA), r'{"b": [1, 2.0, null, true], "a": {}, "\u00e9": ["x,: \"[\\", []]}')
    assert_eq(json.dumps("😀"), r'"\ud83d\ude00"')
    assert_eq(json.dumps({"b": {"d": "é", "c": 1}, "a": 2}, sort_keys = True, separators = (",", ":"), ensure_ascii = False), '{"a":2,"b":{"c":1,"d":"é"}}')
    assert_eq(json.dumps({"a": [1, {}]}, indent = 2), '{\n  "a": [\n    1,\n    {}\n  ]\n}')
    assert_eq((json.dumps([1, 2], indent = 0), json.dumps([1, 2], indent = None)), ("[\n1,\n2\n]", "[1, 2]"))
    assert_eq(json.dumps({10: 0, 9: 0, 1.5: 0}, sort_keys = True), '{"1.5": 0, "9": 0, "10": 0}')
    assert_eq(json.dumps({None: 0, True: 0}), '{"null": 0, "true": 0}')
    assert_eq(json.dumps({"t": time.hour}, default = str), '{"t": "1h0m0s"}')
    assert_eq(json.loads(json.dumps({"é": [1 << 80]})), {"é": [1 << 80]})
    assert_fails(lambda: json.dumps({1: 0, "a": 0}, sort_keys = True), "can't sort the keys")
    assert_fails(lambda: json.dumps({(1, 2): 0}), "expected string keys")
    assert_fails(lambda: json.dumps(math.nan), "expected a finite number")
    assert_fails(lambda: json.dumps(1, separators = [","]), "expected two strings")
    assert_fails(lambda: json.loads("{'a': 1}"), "json.loads: invalid JSON at line 1, column 2")
