"""Random numbers that can be compiled.

They all come from one stream of uniform numbers. Compiled code takes as many from it for each row as the eager engine
would, so one seed gives the same results either way.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from .exponentials import log1p, sqrt
from .trigonometry import cos

Stream = Callable[..., Any]  # gives one number, or an array of the shape that it is given

_own: list[Stream] = []  # made at the first draw, since NumPy's generators are slow to import
_borrowed: ContextVar[Stream | None] = ContextVar("stream", default=None)


def seed(n: int | None = None) -> None:
    """Make the draws of `cg.uniform`, `cg.normal` and `nn.Dropout` repeatable from here on."""
    if _borrowed.get():  # as in a function that is being compiled, whose draws are then the same for every row
        _borrowed.set(np.random.default_rng(n).random)
    else:
        _own[:] = [np.random.default_rng(n).random]


def stream() -> Stream:
    """Where draws come from now."""
    return _borrowed.get() or _own_stream()


def go_on_drawing_from(other: Stream) -> None:
    """Draws come from `other`, until the `drawing_from` around this call ends."""
    _borrowed.set(other)


def _own_stream() -> Stream:
    if not _own:
        _own.append(np.random.default_rng().random)
    return _own[0]


def uniform() -> float:
    """A number from 0 to just below 1, all equally likely. In compiled code it is fresh for each row and call."""
    return stream()()


def normal() -> float:
    """A number from the bell curve with mean 0 and standard deviation 1, by Box and Muller's method."""
    return sqrt(-2 * log1p(-uniform())) * cos(2 * math.pi * uniform())


@contextmanager
def drawing_from(other: Stream | None) -> Iterator[None]:
    """Within this, draws come from `other`, if there is one."""
    token = _borrowed.set(other or _borrowed.get())
    try:
        yield
    finally:
        _borrowed.reset(token)


@contextmanager
def noting_draws(taken: list[float]) -> Iterator[None]:
    """Within this, each draw is also added to `taken`."""
    outer = _borrowed.get()

    def draw(*shape: tuple[int, ...]) -> Any:
        drawn = (outer or _own_stream())(*shape)
        taken.extend(np.ravel(drawn).tolist())
        return drawn

    with drawing_from(draw):
        yield


def replaying(draws: Iterable[float]) -> AbstractContextManager[None]:
    """Within this, the draws are these, and the stream does not move."""
    return drawing_from(itertools.chain(draws, itertools.repeat(0.5)).__next__)
