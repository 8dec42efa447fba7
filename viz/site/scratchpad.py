"""Runs a student's code, and sends on what it prints and draws."""

import ast
import base64
import io
import linecache
import re
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from ..diagram.drawing import Diagram
from ..page.page import Page

FILE = "<scratchpad>"
_MOST_CHARACTERS, _MOST_PICTURES, _MOST_FILES, _MOST_BYTES = 100_000, 40, 40, 20_000_000
# What a beginner needs to hear, by a pattern of the error's words.
_ADVICE = {
    r"^(Import|ModuleNotFound)Error": "The scratchpad has cleargrad, NumPy, SymPy and most of Python's own library. "
    "For anything else, such as matplotlib's plots, install cleargrad on a computer.",
    r"name '(Value|nn|viz)' is not defined": r"Import it first: from cleargrad import \1",
    r"name 'cg' is not defined": "Import it first: import cleargrad as cg",
    r"name 'np' is not defined": "Import it first: import numpy as np",
    r"operand type\(s\) for \^": "In Python a power is written x ** 2.",
    r"must be real number, not Value": "A math function would cut the graph. Use x.sin(), x.exp() and the like.",
}


class _Output:
    """A loop that never ends must not fill the page's memory, so there is only so much room."""

    def __init__(self, send: Callable[..., object]) -> None:
        self.send, self._room, self._pictures = send, _MOST_CHARACTERS, _MOST_PICTURES

    def write(self, kind: str, text: str) -> None:
        if self._room > 0:
            self.send(kind=kind, text=text[: self._room])
            self._room -= len(text)
            if self._room <= 0:
                self.send(kind="warning", text=f"\nOnly the first {_MOST_CHARACTERS:,} characters are shown.\n")

    def show(self, thing: object, is_last: bool) -> None:
        """A diagram or a page that stands as a statement is shown, and so is whatever the last line gives."""
        pictures: list[Any] = thing if isinstance(thing, list) and thing else [thing]
        if not all(isinstance(picture, Diagram | Page) for picture in pictures):
            return self.write("text", f"{thing!r}\n") if is_last and thing is not None else None
        for picture in pictures:
            self._pictures -= 1
            if self._pictures == -1:
                self.send(kind="warning", text=f"Only the first {_MOST_PICTURES} pictures are shown.\n")
            elif self._pictures >= 0:
                is_a_page = isinstance(picture, Page)
                self.send(kind="page" if is_a_page else "svg", text=picture.html if is_a_page else picture._repr_svg_())

    def offer(self, files: list[Path]) -> None:
        """Files that the code has written, to be downloaded."""
        room = _MOST_BYTES
        for count, path in enumerate(files):
            room -= path.stat().st_size
            if room < 0 or count == _MOST_FILES:
                limit = f"{_MOST_FILES} files and {_MOST_BYTES / 1e6:g} MB"
                self.send(kind="warning", text=f"Only {limit} can be downloaded, so {path.name} and the rest cannot.\n")
                return
            self.send(kind="file", name=path.name, text=base64.b64encode(path.read_bytes()).decode())


class _Stream(io.TextIOBase):
    def __init__(self, output: _Output, kind: str) -> None:
        self._output, self._kind = output, kind

    def write(self, text: str) -> int:
        self._output.write(self._kind, text)
        return len(text)


def _showing(tree: ast.Module) -> ast.Module:
    """Each expression that is a statement is handed to `__show__`. Functions stay as they are, for the compiler."""
    pending: list[ast.AST] = [tree]
    for node in pending:
        pending += [
            child
            for child in ast.iter_child_nodes(node)
            if not isinstance(child, ast.FunctionDef | ast.ClassDef | ast.expr)
        ]
        # A constant that is not last may be the docstring, which has to stay one.
        if isinstance(node, ast.Expr) and (node is tree.body[-1] or not isinstance(node.value, ast.Constant)):
            call = ast.Call(ast.Name("__show__", ast.Load()), [node.value, ast.Constant(node is tree.body[-1])], [])
            node.value = ast.copy_location(call, node.value)
    return ast.fix_missing_locations(tree)


def _no_input(_prompt: object = "") -> str:
    raise RuntimeError("the scratchpad cannot ask for input; put the value into the code")


def _files(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def _fault(error: BaseException) -> dict[str, object]:
    """The student's own line, and the words for it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    is_ours = isinstance(error, SyntaxError) and error.filename == FILE
    line = error.lineno if is_ours else frames[-1].lineno if frames else 0  # type: ignore[attr-defined]
    calls = "".join(f"line {frame.lineno}: {frame.line}\n" for frame in frames[-5:])
    parts = traceback.TracebackException.from_exception(error).format_exception_only()
    words = "".join(part for part in parts if FILE not in part)
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, words):
            words = f"{type(error).__name__}: {error}\n{found.expand(advice)}"  # without Python's own guess
    return {"line": line or 0, "text": (calls + words)[:5000].rstrip()}


def run(code: str, send: Callable[..., object]) -> str:
    """Run `code` with new variables. `send(kind=..., text=...)` gets each piece of output. Says how it ended."""
    output, started = _Output(send), time.perf_counter()
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    names: dict[str, Any] = {"__name__": "__main__", "__show__": output.show, "input": _no_input}
    names["display"] = lambda thing: output.show(thing, True)
    names["exit"] = names["quit"] = sys.exit  # Python's own would close standard input for the next run
    before = _files(folder := Path.cwd())
    try:
        with (
            redirect_stdout(_Stream(output, "text")),
            redirect_stderr(_Stream(output, "warning")),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "tqdm:disabling monitor")  # it asks for a thread, and does without
            exec(compile(_showing(ast.parse(code, FILE)), FILE, "exec"), names)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and error.code in (None, 0)):
            send(kind="error", **_fault(error))
            return "It stopped with an error."
    finally:
        output.offer(sorted(path for path, _ in _files(folder) - before))
    return f"Finished in {time.perf_counter() - started:.2f} s."
