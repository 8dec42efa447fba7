"""Runs a student's code, and sends on what it prints and draws."""

import ast
import io
import linecache
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from ..diagram.drawing import Diagram
from ..page.page import Page

FILE = "<scratchpad>"
_MOST_CHARACTERS, _MOST_PICTURES = 100_000, 40
_HAS = "The scratchpad has cleargrad, NumPy, SymPy and most of Python's own library. Plots need an installed cleargrad."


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
        if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant):
            call = ast.Call(ast.Name("__show__", ast.Load()), [node.value, ast.Constant(node is tree.body[-1])], [])
            node.value = ast.copy_location(call, node.value)
    return ast.fix_missing_locations(tree)


def _no_input(_prompt: object = "") -> str:
    raise RuntimeError("the scratchpad cannot ask for input; put the value into the code")


def run(code: str, send: Callable[..., object]) -> str:
    """Run `code` with new variables. `send(kind=..., text=...)` gets each piece of output. Says how it ended."""
    output, started = _Output(send), time.perf_counter()
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    names: dict[str, Any] = {"__name__": "__main__", "__show__": output.show, "input": _no_input}
    names["display"] = lambda thing: output.show(thing, True)
    try:
        with (
            redirect_stdout(_Stream(output, "text")),
            redirect_stderr(_Stream(output, "warning")),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", module="tqdm")  # it asks for a thread, and does without
            exec(compile(_showing(ast.parse(code, FILE)), FILE, "exec"), names)
    except SystemExit:
        pass
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
        is_ours = isinstance(error, SyntaxError) and error.filename == FILE
        line = error.lineno if is_ours else frames[-1].lineno if frames else 0  # type: ignore[attr-defined]
        calls = [f"line {frame.lineno}: {frame.line}\n" for frame in frames[-5:]]
        words = [
            part
            for part in traceback.TracebackException.from_exception(error).format_exception_only()
            if FILE not in part
        ]
        send(
            kind="error",
            line=line or 0,
            text="".join([*calls, *words, _HAS * isinstance(error, ImportError)])[:5000].rstrip(),
        )
        return "It stopped with an error."
    return f"Finished in {time.perf_counter() - started:.2f} s."
