Row = record("Row", count = int)
FROZEN_LISTS = [[], [2, 1]]

def get_error(function, *args, **kwargs):
    return vis.catch(lambda: function(*args, **kwargs)).error.message

def test_padding_counts_code_points():
    assert.eq(["é".ljust(3), "é".rjust(3, "·"), "ab".center(5, "*"), "-é".zfill(4)], ["é  ", "··é", "**ab*", "-00é"])
    assert.eq(get_error("a".center, 3, "ab"), "center: for parameter fillchar: got 2 code points, expected 1")

def test_casefold_expands_letters():
    assert.eq("Straße ΣΑΣ".casefold(), "strasse σασ")

def test_split_accepts_keywords():
    assert.eq("a b c".split(maxsplit = 1), ["a", "b c"])
    assert.eq("a,b,c".rsplit(**{"sep": ",", "maxsplit": 1}), ["a,b", "c"])

def test_encode_and_decode_use_utf8():
    assert.eq(["é".encode(), b"\xc3\xa9".decode("UTF-8"), b"a\xe9".decode(errors = "replace")], [b"\xc3\xa9", "é", "a\ufffd"])
    assert.contains(get_error(b"a\xe9".decode), "byte 0xE9 at offset 1 is not valid UTF-8")
    assert.contains(get_error("a".encode, "latin-1"), 'got "latin-1", expected "utf-8"')
    assert.contains(get_error(b"a".decode, errors = "skip"), 'decode: errors: got "skip", expected one of strict, replace, ignore')

def test_sort_is_stable_and_in_place():
    words = ["bb", "a", "aa", "b"]
    assert.eq([words.sort(key = len, reverse = True), words], [None, ["bb", "aa", "a", "b"]])
    words.sort(key = None)
    words.reverse()
    assert.eq(words, ["bb", "b", "aa", "a"])

def test_failed_sort_leaves_the_list_unchanged():
    items = [3, 2, 1, "a"]
    assert.contains(get_error(items.sort), "not implemented")
    assert.contains(get_error(items.sort, key = items.append), "during iteration")
    assert.contains(get_error(items.sort, len), "expected at most 0")
    for _ in items:
        assert.eq(get_error(items.sort), "cannot sort list during iteration")
    assert.eq(items, [3, 2, 1, "a"])
    for frozen in FROZEN_LISTS:
        assert.eq([get_error(frozen.sort), get_error(frozen.reverse)], ["cannot sort frozen list", "cannot reverse frozen list"])

def test_copy_is_shallow_and_mutable():
    items = FROZEN_LISTS.copy()
    items.append(1)
    assert.eq([items, len(FROZEN_LISTS)], [[[], [2, 1], 1], 2])
    for original in [{"a": 1}, set([1])]:
        duplicate = original.copy()
        assert.eq(duplicate, original)
        duplicate.clear()
        assert.eq(len(original), 1)

def test_count_equates_records_and_dicts():
    assert.eq([[Row(1), {"count": 1}, Row(2)].count(Row(1)), [1, 1.0, True].count(1)], [2, 2])

def test_other_values_keep_their_attributes():
    assert.eq([Row(3).count, json.encode([1]), struct(sort = 1).sort, "aa".count("a")], [3, "[1]", 1, 2])
    assert.contains(get_error(lambda: "a".sort), "string has no .sort field or method")
    assert.contains(get_error(lambda: (1,).copy), "tuple has no .copy field or method")

def test_reflection_sees_the_methods():
    assert.eq([hasattr([], "sort"), hasattr("", "sort"), "zfill" in dir(""), getattr({}, "sort", 1)], [True, False, True, 1])
    assert.eq([getattr("7", "zfill")(2), str([].sort), type([].sort)], ["07", "<built-in method sort of list value>", type([].append)])

def test_max_and_min_accept_default():
    assert.eq([max([], default = 0), min("".codepoints(), default = None), max("ab".codepoints(), default = 0)], [0, None, "b"])
    assert.eq([min(["bb", "c"], key = len, default = ""), max(1, 2, key = None)], ["c", 2])
    assert.contains(get_error(max, 1, 2, default = 0), "expected one iterable")

def test_map_and_filter_return_lists():
    assert.eq([map(str, range(2)), map(lambda *args: args, [1, 2, 3], {"a": 0, "b": 0})], [["0", "1"], [(1, "a"), (2, "b")]])
    assert.eq([filter(None, [0, 1, "", "a"]), filter(lambda n: n % 2, range(4))], [[1, "a"], [1, 3]])
    assert.contains(get_error(map, str, [], len), "got builtin_function_or_method, expected Iterable")
    assert.contains(get_error(filter, range(1), []), "got range, expected Callable | None")
