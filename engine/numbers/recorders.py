"""What may stand where a float would.

Given a `Recorder` in place of a float, arithmetic asks it to record the operation. That is how one rule serves
three purposes: on floats it is the backward pass, on Values a higher derivative, and on the compiler's symbols a
compiled backward pass.
"""

import os
from collections.abc import Sequence
from enum import Enum
from operator import countOf
from threading import get_ident
from typing import Any, Protocol

from ..explain.debugging import which  # noqa: F401

# A float, or a Recorder. Both do the same arithmetic, so a type checker may as well take either for a float.
Number = float
PLAIN = frozenset({float, int, bool})  # `type(x) in PLAIN` is quicker than an isinstance that fails


class _Off(float):
    def __repr__(self) -> str:
        return "OFF"


# The slope along a path that is switched off. It equals 0, but not even an infinite gradient gets through it.
OFF: Number = _Off()


class Recorder:
    """Takes the place of a number, and keeps a record of what is computed from it."""

    __slots__ = ()
    _rank = 0  # when two kinds of recorder meet in one operation, the higher rank records it
    _goes_by_name = False  # whether an op's name is all that it keeps, so that the op need not be computed

    def _record(self, primitive: Enum, *arguments: Number) -> Number:
        raise NotImplementedError


class Unknown(Recorder):
    """A number that is not known yet. A Value can hold one in place of a float."""

    __slots__ = ()

    def _require(self) -> None:
        """Note that this must turn out to be true."""
        raise NotImplementedError

    def _is_logical(self) -> bool:
        """Whether it will turn out to be true or false."""
        raise NotImplementedError

    def _is_on(self) -> Number:
        """Whether this slope will turn out to be other than OFF."""
        raise NotImplementedError


def recorder_among(numbers: Sequence[Number]) -> Recorder | None:
    """The recorder in charge of an operation on `numbers`, or None if they are all plain."""
    if PLAIN.issuperset(map(type, numbers)):
        return None
    if len(numbers) > 8 and countOf(map(type, numbers), type(numbers[0])) == len(numbers):
        numbers = numbers[:1]  # they are all of one kind
    chosen = None
    for number in numbers:
        if isinstance(number, Recorder) and (chosen is None or number._rank > chosen._rank):
            chosen = number
    return chosen


class Tracer(Protocol):
    """Answers for `Value.data` in one thread, while a function is being compiled or derived there."""

    def read(self, value: Any) -> Number:
        """What the Value's number seems to be."""

    def read_all(self, values: Sequence[Any]) -> list[Number]:
        """The same for many."""

    def seen_elsewhere(self, value: Any) -> None:
        """Note that another thread has read the Value's real number."""

    def before_writing(self, value: Any) -> None:
        """Refuse, if the Value's number must not be changed."""


class Tracers(dict[int, Tracer]):
    """The tracer of each thread that has one."""

    def read(self, value: Any) -> Number:
        """The Value's number, as this thread sees it."""
        tracer = self.get(get_ident())
        if tracer is not None:
            return tracer.read(value)
        for elsewhere in list(self.values()):
            elsewhere.seen_elsewhere(value)
        return value._data

    def read_all(self, values: Sequence[Any]) -> list[Number]:
        """The same for many."""
        tracer = self.get(get_ident())
        return list(map(self.read, values)) if tracer is None else tracer.read_all(values)

    def before_writing(self, value: object) -> None:
        """Let this thread's tracer refuse a change."""
        if tracer := self.get(get_ident()):
            tracer.before_writing(value)

    def has_one_here(self) -> bool:
        """Whether this thread is tracing."""
        return get_ident() in self

    def forget_other_threads(self) -> None:
        """They do not survive a fork."""
        for thread in self.keys() - {get_ident()}:
            del self[thread]


tracers = Tracers()
snapshots: dict[object, Any] = {}  # see ops/snapshots.py
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=tracers.forget_other_threads)
