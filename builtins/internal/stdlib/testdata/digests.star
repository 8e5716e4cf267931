def test_base64():
    assert_eq((base64.b64encode("é?>"), base64.encode(b"\xfb\xff"), base64.urlsafe_b64encode(b"\xfb\xff")), ("w6k/Pg==", "+/8=", "-_8="))
    assert_eq([base64.b64decode(s) for s in ["w6k/Pg==", "w6k/Pg", "w6k/\r\nPg==\n", b"w6k/Pg=="]], ["é?>"] * 4)
    assert_eq((base64.urlsafe_b64decode("w6k_Pg"), base64.decode("")), ("é?>", ""))
    assert_fails(lambda: base64.b64decode("w6k_Pg"), 'base64 at offset 3')
    assert_fails(lambda: base64.b64encode(1), "got int, expected string or bytes")

STARTED = hashlib.md5()

def test_hashlib():
    assert_eq(hashlib.md5("abc").hexdigest(), "900150983cd24fb0d6963f7d28e17f72")
    assert_eq(hashlib.sha1(b"abc").hexdigest(), "a9993e364706816aba3e25717850c26c9cd0d89d")
    assert_eq(hashlib.sha512("abc").hexdigest()[:16], "ddaf35a193617aba")
    h = hashlib.sha256("a")
    h.update("bc")
    assert_eq(h.hexdigest(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    assert_eq((h.digest()[:2], h.name, h.digest_size), (b"\xba\x78", "sha256", 32))
    assert_fails(lambda: STARTED.update("a"), "frozen")
