"""Runs beside a Python snippet. The result goes to a file, where printing cannot disturb it.

The snippet becomes a function body as a syntax tree. Indenting its text would change its multi-line strings.
"""

import ast
import io
import json
import os
import sys
import traceback
from pathlib import Path
from types import CodeType

HERE = Path(__file__).parent
SNIPPET = HERE / "snippet.py"


def parse(source: str) -> ast.Module:
    try:
        return ast.parse(source, str(SNIPPET))
    except IndentationError:
        if not source.lstrip("\r\n").startswith((" ", "\t")):
            raise
        return ast.increment_lineno(ast.parse("if 1:\n" + source, str(SNIPPET)), -1)


def belongs_to_module(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


class StarImports(ast.NodeTransformer):
    """A function may not hold `from m import *`, but it may run that in its module."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if node.names[0].name != "*":
            return node
        call = ast.parse(f"exec('from {node.module} import *', globals())")
        return ast.increment_lineno(call, node.lineno - 1).body[0]


def as_function(source: str) -> CodeType:
    tree = StarImports().visit(parse(source))
    # To its author the snippet's variables are global, and its functions may say so.
    shared = sorted({name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names} - {"input"})
    module = ast.parse("def snippet(input):\n " + ("global " + ", ".join(shared) if shared else "pass"))
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body += [node for node in tree.body if not belongs_to_module(node)]
    module.body[:0] = [node for node in tree.body if belongs_to_module(node)]
    return compile(module, str(SNIPPET), "exec")


def main() -> int:
    # Python adds this by itself when it finds no locale.
    if os.environ.get("LC_CTYPE") in ("C.UTF-8", "UTF-8"):
        del os.environ["LC_CTYPE"]
    # On Windows it would print CRLF, unlike the other runtimes.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(newline="\n")
    sys.path[0] = os.getcwd()
    scope: dict = {"__name__": "__main__"}
    try:
        exec(as_function(SNIPPET.read_text("utf-8")), scope)
        result = scope["snippet"](json.loads((HERE / "input.json").read_text("utf-8")))
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(SNIPPET):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    try:
        (HERE / "result.json").write_text(json.dumps(result, allow_nan=False), "utf-8")
    except (TypeError, ValueError, RecursionError) as error:
        print(f"The returned value is not JSON: {error}. Return dicts, lists, strings and numbers.", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
