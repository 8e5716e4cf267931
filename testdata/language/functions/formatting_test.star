Row = record("Row", name = str, count = int)

def test_format_method_applies_specs():
    assert.eq("{:>8.2f}|{:<5}|{:^5}|{:,}".format(3.14159, "é", "ab", 1 << 70), "    3.14|é    | ab  |1,180,591,620,717,411,303,424")
    assert.eq("{n:#010_b} {n:+.1%} {n:c}".format(n = 65), "0b100_0001 +6500.0% A")
    assert.eq("{0:{fill}>{width}} {{}}".format("x", fill = "*", width = 3), "**x {}")
    assert.eq("{0!r:>5} {0!a} {1!s:6}|".format("é", None), '  "é" "\\xe9" None  |')

def test_format_method_reads_attributes_and_keys():
    row = Row("a", 3)
    assert.eq("{0.name} {0[count]:02} {rows[0].count} {1[0]}".format(row, "école", rows = [row]), "a 03 3 é")
    assert.eq("{a.b}".format(**{"a.b": 1}), "1")

def test_percent_operator_applies_flags():
    assert.eq("%-5s|%05.1f|%+d|%#x|%*d|%.2s" % ("é", 2.55, 3, 255, 4, 7, "日本語"), "é    |002.5|+3|0xff|   7|日本")
    assert.eq("%(name)-3s%(count)3d" % Row("a", 3), "a    3")
    assert.eq("%x %d %r %g" % (255.0, 1.5, "a", 1234567.0), 'ff 1 "a" 1.23457e+06')

def test_format_need_not_be_a_literal():
    template, templates = "%03d", {"k": "%03d"}
    assert.eq(template % 7, "007")
    template %= 8
    templates["k"] %= 9
    assert.eq([template, templates["k"], getattr("{:03}", "format")(1)], ["008", "009", "001"])
    assert.eq(map("{:.1f}".format, [1, 2.25]), ["1.0", "2.2"])

def test_floats_convert_as_in_python():
    for value, expected in [(1234567.0, "1234567.0"), (1e16, "1e+16"), (0.00001, "1e-05"), (-0.0, "-0.0"), (math.inf, "inf"), (math.nan, "nan")]:
        assert.eq([str(value), repr(value), "%s" % value, "%r" % value, "{}".format(value)], [expected] * 5)
