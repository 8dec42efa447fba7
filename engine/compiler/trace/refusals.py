"""The errors for what cannot be compiled, and the line of the user's that they point to."""

import linecache
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import dropwhile, takewhile
from types import FrameType
from typing import NamedTuple, Self

from ...state.authors import TRUSTED

_raised: ContextVar[list["NotCompilable"]] = ContextVar("raised")

_SHOW_TEXT = ("print", "pprint", "write", "debug", "info", "warning", "warn")


class SourceLine(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int


def is_users(frame: FrameType) -> bool:
    """Whether it runs code other than ours, Python's and the trusted libraries'."""
    return str(frame.f_globals.get("__name__")).partition(".")[0] not in TRUSTED


def users_line(frame: FrameType) -> SourceLine | None:
    """The line of the user's that is running in `frame`, or that led to it."""
    lines = (SourceLine(at.f_code.co_filename, line) for at, line in traceback.walk_stack(frame) if is_users(at))
    return next(lines, None)


def users_line_now() -> SourceLine | None:
    """The line of the user's that has led here."""
    return users_line(sys._getframe())


class NotCompilable(TypeError):
    """The function may run on the eager engine, but its meaning cannot be recorded."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        _raised.get([]).append(self)

    @property
    def place(self) -> SourceLine | None:
        """The line at fault, if that is known."""
        frames = traceback.walk_tb(self.__traceback__)
        inside = dropwhile(lambda step: is_users(step[0]), frames)  # those before ours made the call
        places = [SourceLine(frame.f_code.co_filename, line) for frame, line in inside if is_users(frame)]
        return places[-1] if places else None

    def at(self, place: SourceLine | None) -> Self:
        """This error, with a traceback that ends at `place`."""
        if place:  # raising it from code that claims to be on that line adds the line to the traceback
            with suppress(NotCompilable):
                exec(compile("\n" * (place.line - 1) + "raise error", place.file, "exec"), {"error": self})
        return self


@contextmanager
def raising_swallowed_refusals() -> Iterator[None]:
    """A refusal within this is raised at the end, even if some `except` on its way has swallowed it."""
    raised: list[NotCompilable] = []
    _raised.set(raised)  # a recording has a context of its own, so this needs no reset
    yield
    if raised:
        raise raised[0]


class TooLarge(NotCompilable, ValueError):
    """The function is past the limit on a program's size."""


class CannotFork(NotCompilable):
    """The function's branches are at fault, whichever row it is tried on."""


class CannotJoin(CannotFork):
    """The paths through one call do not come together at its end, though those through its caller may."""


def left_over() -> NotCompilable:
    """The error for a symbol that is used outside its recording."""
    return NotCompilable(
        "this Value was made while a function was being compiled, and holds no number. "
        "A function that is compiled must not keep Values from one call for the next."
    )


def is_only_for_show(frame: FrameType) -> bool:
    """Whether the text that `frame` is making is for a reader. Without its digits, it is no good as a key."""
    stack = (at for at, _ in traceback.walk_stack(frame))
    frames = dropwhile(lambda at: at.f_code.co_name in ("__repr__", "__format__") and not is_users(at), stack)
    askers = list(takewhile(is_users, frames))
    return not askers or any(map(_is_showing, askers))  # with no askers, it is for a debugger, a log or a message


def _is_showing(frame: FrameType) -> bool:
    """Whether the statement that is running names a way to show text. Without its source, that cannot be told."""
    code = frame.f_code
    starts = {first for first, last, *_ in code.co_positions() if first and last and first <= frame.f_lineno <= last}
    source = "".join(linecache.getline(code.co_filename, line) for line in starts)
    return any(name in source for name in code.co_names if name in _SHOW_TEXT)


def turns_into_text() -> NotCompilable:
    """The error for a function that would print or keep a row's numbers as text."""
    return NotCompilable("cannot compile turning a number into text: compiled code makes and prints none for its rows.")


def read_in_another_thread() -> NotCompilable:
    """The error for a function whose parameters would have to keep their numbers."""
    return NotCompilable(
        "cannot compile a function that reads a parameter in another thread: its number there would be "
        "fixed. Do all the work in one thread; compiled code uses the other cores by itself."
    )
