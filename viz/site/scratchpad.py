"""Runs a student's code for the scratchpad, and sends the page what it prints, draws and saves.

A diagram has to show wherever it stands, even inside a loop. So before the code runs, each statement that is only an
expression is rewritten: `viz.draw(L)` becomes `__show__(viz.draw(L), is_last)`.
"""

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
from ..replay import Recorder, page_of
from .stand_ins import NoPlot, standing_in

FILE = "<scratchpad>"
_MOST_CHARACTERS, _MOST_PICTURES, _MOST_FILES, _MOST_BYTES = 100_000, 40, 40, 20_000_000
# Advice for a beginner, for each error whose message matches the pattern.
_ADVICE = {
    r"^(Import|ModuleNotFound)Error": "The scratchpad has cleargrad, NumPy, SymPy and most of Python's own library. "
    "For anything else, such as SciPy or pandas, install cleargrad on a computer.",
    r"\bNoPlot\b": "The scratchpad has no matplotlib, so what a plotting call returns cannot be used here.",
    r"name '(Value|nn|viz)' is not defined": r"Import it first: from cleargrad import \1",
    r"name 'cg' is not defined": "Import it first: import cleargrad as cg",
    r"name 'np' is not defined": "Import it first: import numpy as np",
    r"operand type\(s\) for \^": "In Python a power is written x ** 2.",
    r"must be real number, not Value": "A math function would cut the graph. Use x.sin(), x.exp() and the like.",
}


class _Output:
    """Sends output to the page, up to a limit, since a loop that never ends must not fill the page's memory."""

    def __init__(self, send: Callable[..., object]) -> None:
        self.send, self._characters_left, self._pictures_left = send, _MOST_CHARACTERS, _MOST_PICTURES
        self.notes: dict[str, None] = {}  # what the run has left out, as an ordered set

    def note(self, sentence: str) -> None:
        """Say that something is left out, unless that has been said."""
        if sentence not in self.notes:
            self.notes[sentence] = None
            self.write("note", f"{sentence}\n")

    def write(self, kind: str, text: str) -> None:
        if self._characters_left > 0:
            self.send(kind=kind, text=text[: self._characters_left])
            self._characters_left -= len(text)
            if self._characters_left <= 0:
                self.send(kind="warning", text=f"\nOnly the first {_MOST_CHARACTERS:,} characters are shown.\n")

    def show(self, thing: object, is_last: bool) -> None:
        """A diagram or a page that stands as a statement is shown, and so is whatever the last line gives."""
        pictures: list[Any] = thing if isinstance(thing, list) and thing else [thing]
        if all(isinstance(picture, Diagram | Page) for picture in pictures):
            for picture in pictures:
                self._draw(picture)
        elif is_last and thing is not None and not isinstance(thing, NoPlot):
            self.write("text", f"{thing!r}\n")

    def _draw(self, picture: Diagram | Page) -> None:
        self._pictures_left -= 1
        if self._pictures_left == -1:
            self.send(kind="warning", text=f"Only the first {_MOST_PICTURES} pictures are shown.\n")
        if self._pictures_left < 0:
            return
        if isinstance(picture, Page):
            self.send(kind="page", text=picture.html)
        else:
            self.send(kind="svg", text=picture._repr_svg_())

    def offer(self, files: list[Path]) -> None:
        """Send the files that the code has written, so that the page can offer them for download."""
        room = _MOST_BYTES
        for count, path in enumerate(files):
            room -= path.stat().st_size
            if room < 0 or count == _MOST_FILES:
                limit = f"{_MOST_FILES} files and {_MOST_BYTES / 1e6:g} MB"
                self.send(kind="warning", text=f"Only {limit} can be downloaded, so {path.name} and the rest cannot.\n")
                return
            self.send(kind="file", name=path.name, text=base64.b64encode(path.read_bytes()).decode())


class _Stream(io.TextIOBase):
    """Takes the place of standard output or of standard error."""

    def __init__(self, output: _Output, kind: str) -> None:
        self._output, self._kind = output, kind

    def write(self, text: str) -> int:
        self._output.write(self._kind, text)
        return len(text)


def _with_calls_to_show(tree: ast.Module) -> ast.Module:
    """Hand each expression that is a statement to `__show__`. Functions stay as they are, so that they can compile."""
    pending: list[ast.AST] = [tree]
    for node in pending:  # the list grows as it is read
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr):
            pending += ast.iter_child_nodes(node)
        # A constant that is not last may be the docstring, which has to stay one.
        if isinstance(node, ast.Expr) and (node is tree.body[-1] or not isinstance(node.value, ast.Constant)):
            call = ast.Call(ast.Name("__show__", ast.Load()), [node.value, ast.Constant(node is tree.body[-1])], [])
            node.value = ast.copy_location(call, node.value)
    return ast.fix_missing_locations(tree)


def _no_input(_prompt: object = "") -> str:
    raise RuntimeError("the scratchpad cannot ask for input; put the value into the code")


def _files(folder: Path) -> set[tuple[Path, int]]:
    """Each file, with the time at which it was last written."""
    return {(path, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def _describe(error: BaseException) -> dict[str, object]:
    """The number of the student's own line at which the error arose, or else 0, and the text to show."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    line = frames[-1].lineno if frames else 0
    if isinstance(error, SyntaxError) and error.filename == FILE:
        line = error.lineno
    calls = "".join(f"line {frame.lineno}: {frame.line}\n" for frame in frames[-5:])
    # Unlike traceback.format_exception_only, this has the traceback, from which Python guesses at misspelt names.
    parts = traceback.TracebackException.from_exception(error).format_exception_only()
    message = "".join(part for part in parts if FILE not in part)
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, message):
            message = f"{type(error).__name__}: {error}\n{found.expand(advice)}"  # without Python's own guess
    return {"line": line or 0, "text": (calls + message)[:5000].rstrip()}


def run(code: str, send: Callable[..., object], is_stepped: bool = False) -> str:
    """Run `code` with new variables. `send(kind=..., text=...)` gets each piece of output. Returns how it ended.

    If it `is_stepped`, the last piece is the page that replays it.
    """
    recorder = Recorder(FILE, code) if is_stepped else None
    execute: Callable[..., object] = recorder.run if recorder else exec
    output, started = _Output(send), time.perf_counter()
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE  # for tracebacks to quote
    names: dict[str, Any] = {"__name__": "__main__", "__show__": output.show, "input": _no_input}
    names["display"] = lambda thing: output.show(thing, True)
    names["exit"] = names["quit"] = sys.exit  # Python's own would close standard input for the next run
    folder = Path.cwd()
    before = _files(folder)
    try:
        with (
            redirect_stdout(_Stream(output, "text")),
            redirect_stderr(_Stream(output, "warning")),
            warnings.catch_warnings(),
            standing_in(output.note),
        ):
            warnings.filterwarnings("ignore", "tqdm:disabling monitor")  # tqdm wants a thread, but does without
            execute(compile(_with_calls_to_show(ast.parse(code, FILE)), FILE, "exec"), names)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and error.code in (None, 0)):
            send(kind="error", **_describe(error))
            return "It stopped with an error."
    finally:
        output.offer(sorted(path for path, _ in _files(folder) - before))
        if recorder and recorder.log.entries:
            recorder.notes |= output.notes
            send(kind="replay", text=page_of(recorder).html)
    return f"Finished in {time.perf_counter() - started:.2f} s."
