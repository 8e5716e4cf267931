"""Find control flow that is nested too deep. The files are parsed, never run.

Reads {"limit": N, "files": [...]} on stdin, and prints a JSON list of findings.
"""

import ast
import json
import sys

# Node types are listed by name, because older Python versions do not define all of them.
CONTROL = {"If", "IfExp", "For", "AsyncFor", "While", "With", "AsyncWith", "Try", "TryStar", "Match"}
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def is_elif(node, parent):
    """The tree puts an elif inside its if, but a reader sees them side by side."""
    if isinstance(parent, ast.IfExp):
        return isinstance(node, ast.IfExp) and node is parent.orelse
    return isinstance(parent, ast.If) and parent.orelse == [node] and node.col_offset == parent.col_offset


def deep_lines(tree, limit):
    """Yield each line where the depth goes from the limit to one more."""
    stack = [(tree, None, 0)]
    while stack:
        node, parent, depth = stack.pop()
        if isinstance(node, SCOPES):
            depth = 0
        elif type(node).__name__ in CONTROL and not is_elif(node, parent):
            depth += 1
            if depth == limit + 1:
                yield node.lineno
        stack.extend((child, node, depth) for child in ast.iter_child_nodes(node))


def scan(file, limit):
    try:
        with open(file, "rb") as source:  # binary mode lets ast.parse detect the source encoding
            tree = ast.parse(source.read(), file)
    except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
        return [(getattr(error, "lineno", None) or 1, f"won't parse: {getattr(error, 'msg', error)}")]
    return [(line, f"control flow is nested over {limit} deep") for line in sorted(set(deep_lines(tree, limit)))]


if __name__ == "__main__":
    job = json.load(sys.stdin.buffer)
    findings = [
        {"file": file, "line": line, "message": message}
        for file in job["files"]
        for line, message in scan(file, job["limit"])
    ]
    json.dump(findings, sys.stdout)
