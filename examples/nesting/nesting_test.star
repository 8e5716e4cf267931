def require_python():
    if not vis.catch(vis.shell, ["python3", "-V"], check = True):
        vis.testing.skip("needs python3")

def build_nested_code(*headers):
    """Return Python source with each header inside the one before."""
    return "".join(["    " * i + line + "\n" for i, line in enumerate(headers + ("pass",))])

def get_report():
    return vis.testing.context().context["nesting"]

def test_what_counts_as_depth():
    require_python()
    cases = {  # file name: (source, expected line numbers)
        "src/three.py": (build_nested_code("if a:", "for b in c:", "while d:"), []),
        "src/five.py": (build_nested_code("if a:", "for b in c:", "while d:", "with e:", "if f:"), [4]),
        "src/in/async.py": (build_nested_code("async def f():", "async for a in b:", "async with c:", "if d:", "if e:"), [5]),
        "src/try.py": ("try: pass\nexcept E:\n if a:\n  if b:\n   if c: pass\n", [5]),
        "src/def.py": (build_nested_code("if a:", "if b:", "if c:", "def f():", "if d:"), []),
        "src/class.py": (build_nested_code("if a:", "if b:", "if c:", "class C:", "if d:"), []),
        "src/choice.py": ("if a:\n if b:\n  if c:\n   x = 1 if d else 2\n", [4]),
        "src/lambda.py": ("if a:\n if b:\n  if c:\n   x = lambda: 1 if d else 2\n", []),
        "src/elif.py": ("if a: pass\n" + "elif b: pass\n" * 9, []),
        "src/else.py": ("if a: pass\nelse:\n if b:\n  if c:\n   if d: pass\n", [5]),
        "src/windows.py": ("\ufeff" + build_nested_code("if a:", "if b:", "if c:", "if d:").replace("\n", "\r\n"), [4]),
        "src/broken.py": ("x = 1\ndef (\n", [2]),
        "src/binary.py": ("\0", [1]),
        "tests/elsewhere.py": (build_nested_code("if a:", "if b:", "if c:", "if d:"), []),
    }
    for file, (source, _) in cases.items():
        vis.fs.write(file, source)
    findings = vis.call("nesting.check").findings
    for file, (_, lines) in cases.items():
        assert.eq([f.line for f in findings if f.file == file], lines, file)

def test_edit_check_and_fix():
    require_python()
    vis.fs.write("src/app.py", build_nested_code("if a:", "if b:", "if c:", "if d:"))
    vis.testing.emit("patch", path = "src/app.py", after = True)
    assert.eq(get_report()["findings"], [{"file": "src/app.py", "line": 4, "message": "control flow is nested over 3 deep"}])

    # Simulate a shell command that fixes src/app.py and then fails.
    vis.fs.write("src/app.py", build_nested_code("if a and b and c and d:"))
    vis.testing.emit("shell", command = "make fix", after = True, error = "exit status 2")
    assert.eq(get_report(), {"status": "passed", "summary": "0 findings in 1 file", "findings": []})

def test_activity_lists_the_findings():
    vis.fs.write("src/app.py", "")
    vis.testing.stub_shell("scan.py", stdout = json.encode([{"file": "src/app.py", "line": 4, "message": "too deep"}]))
    vis.call("nesting.check")
    assert.eq(vis.testing.activity()[-1].content[0]["rows"], [["src/app.py:4", "too deep"]])

def test_no_files_is_not_a_pass():
    vis.fs.mkdir("src/directory.py")
    assert.eq(vis.call("nesting.check").status, "no_files")
    assert.eq(vis.testing.sent(), [], "there is no need to start Python")

def test_a_broken_scan_replaces_a_pass():
    vis.fs.write("src/app.py", "")
    vis.testing.stub_shell("scan.py", stdout = "[]")
    vis.testing.stub_shell("scan.py", timed_out = True)
    for status in ["passed", "error"]:
        vis.testing.emit("patch", path = "src/app.py", after = True)
        assert.eq(get_report()["status"], status)
