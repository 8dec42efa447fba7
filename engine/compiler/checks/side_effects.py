"""Compiled rows are independent. This finds a function whose rows are not, because it keeps something between them.

An eager call shows which places the function writes to. While it is recorded, those hold a `Leftover`. A function that
only overwrites them, as `self.last = out` does, never notices. One that reads them, as `self.mu = 0.9 * self.mu + h`
does, is stopped at that line, before it can act on anything that is not true.
"""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any, NoReturn, Self

from ...state import Changes, State
from ...state.places import GENERATOR, ITERATOR
from ..trace.refusals import NotCompilable, SourceLine, users_line
from ..trace.stepping import line_that_changes, stepping

_RANDOM = vars(random)
_SEEDING = {
    "seed",
    "random",
    "getrandbits",
    "randbytes",
}  # the functions of `random` that can ask the system for entropy
_MAKE_GENERATORS = {"default_rng", "Random", "RandomState", "SystemRandom", "SeedSequence", "secrets", "uuid", "seed"}
# The special methods by which code could read a `Leftover`.
_USES = (
    "bool len iter getitem setitem contains call float int index neg abs round eq ne lt le gt ge hash getattr "
    "array array_ufunc divmod rdivmod "
    "sub rsub mul rmul truediv rtruediv floordiv rfloordiv mod rmod pow rpow matmul rmatmul and rand or ror xor rxor"
)

Errors = dict[tuple[SourceLine | None, type], BaseException]  # the first of each kind at each line


def keeps_state(state: State | None = None) -> NotCompilable:
    """The error for a function whose rows depend on each other. With a `state`, it points at the function."""
    return NotCompilable(
        "cannot compile a function that builds on something that it changes at each call, such as a count, a running "
        "mean or a growing list: compiled rows are independent. Keep that outside the function."
    ).at(first_line(state) if state else None)


class Leftover:
    """Stands for whatever the last call left behind. If it `may_count`, it can be added to, but still not read."""

    def __init__(self, may_count: bool) -> None:
        self._may_count = may_count

    def _count(self, step: object) -> Self:
        if not (self._may_count and type(step) in (int, float, str, type(None))):
            raise keeps_state()
        return self

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise keeps_state()

    def __repr__(self) -> str:
        self._count(None)
        return "<what the last call left>"

    def append(self, item: object) -> None:
        """Appending a plain item to a log is a way of counting."""
        self._count(item)

    __add__ = __radd__ = _count
    vars().update(dict.fromkeys([f"__{use}__" for use in _USES.split()], _refuse))


def first_line(state: State) -> SourceLine | None:
    """Where the first of the user's functions begins."""
    return SourceLine(state.codes[0].co_filename, state.codes[0].co_firstlineno) if state.codes else None


def refuse_iterators(state: State) -> None:
    """Refuse code that names `next` and can reach an iterator. That cannot be put back, so it must not run first."""
    if any(stream.what == ITERATOR for stream in state.streams):
        for code in state.codes:
            if not {"next", "__next__", "send"}.isdisjoint(code.co_names):
                raise NotCompilable(
                    "cannot compile taking the next item of an iterator, which changes from call to call. "
                    "Pass the items as data."
                ).at(SourceLine(code.co_filename, code.co_firstlineno))


def refuse_changed_contents(changes: Changes, state: State, run: Callable[[], object]) -> None:
    """Refuse the changes that a `Leftover` cannot stand in for, such as those to an array or a generator.

    To find the line of a random draw, it calls `run`, which runs the function once more.
    """
    if changes.has_a_flag:  # a `Leftover` cannot notice `is None`
        raise keeps_state(state)
    for contents in changes.contents:
        if contents.what == GENERATOR:
            try:
                raise _draws(line_that_changes(contents.read, run))
            finally:
                state.restore()
    for contents in changes.contents:
        message = f"cannot compile a function that changes {contents.what} at each call: compiled rows are independent."
        raise NotCompilable(message).at(first_line(state))


@contextmanager
def watching(state: State, for_errors: bool = True) -> Iterator[Errors]:
    """Collects the errors that reach the user's lines within this, even those that an `except` then swallows.

    It also refuses a random generator that is made with no seed. NumPy's get their entropy through `random` too.
    """
    errors: Errors = {}
    unseeded: list[SourceLine | None] = []

    def on_call(frame: FrameType, _event: str, _argument: object) -> object:
        if frame.f_globals is _RANDOM and frame.f_code.co_name in _SEEDING and frame.f_locals.get("a") is None:
            unseeded.append(users_line(frame))
        return on_event if frame.f_code in codes else None

    def on_event(frame: FrameType, event: str, argument: Any) -> object:
        if event == "exception" and issubclass(argument[0], Exception) and argument[0] is not StopIteration:
            errors.setdefault((users_line(frame), argument[0]), argument[1])
        return on_event

    codes = set(state.codes if for_errors and state.may_catch_errors else ())
    may_make_one = not _MAKE_GENERATORS.isdisjoint(state.names | state.packages) or "random" in state.packages
    with stepping(on_call) if may_make_one or codes else nullcontext():
        yield errors
    if unseeded:
        raise _draws(unseeded[0])


def _draws(place: SourceLine | None) -> NotCompilable:
    return NotCompilable(
        "cannot compile a random draw: it would be drawn once and reused for every row and call. "
        "Use cg.uniform(), cg.normal() or nn.Dropout, or draw the numbers beforehand and pass them as data."
    ).at(place)
