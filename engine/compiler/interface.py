"""What a back end has to do. native/ and arrays/ each implement these protocols."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from .ir.program import Program

# An optimiser's formula for one parameter: (*arrays, extra, *settings) -> arrays. It may use + - * / and ** 0.5.
Update = Callable[..., Sequence[Any]]
Captured = Sequence[float] | np.ndarray  # the numbers at `Program.captured`. Nothing may change them.


class Outcome:
    """The numbers of a program's `Outputs`, after one run."""

    __slots__ = ("per_row", "mean", "vector", "saw_nan", "is_alarmed")

    def __init__(self, per_row: np.ndarray | None, totals: np.ndarray, saw_nan: bool) -> None:
        """The `totals` are in the order of `Outputs.totals`."""
        self.per_row = per_row  # None if the program has no such outputs
        self.mean: float = totals.item(1)  # of the function over the rows
        self.vector = totals[2:]  # the gradient, or the results of a function that has no rows
        self.saw_nan = saw_nan  # among the totals
        self.is_alarmed = saw_nan and totals.item(0) != 0  # whether a row failed one of the checks on its input


class Runner(Protocol):
    """A program that is ready to run. It can be run from several threads at once."""

    def run(
        self, theta: np.ndarray, captured: Captured, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> Outcome:
        """`rows`, an int64 array, chooses among the rows of `arrays`, which must then be row-major float64."""

    def descend(
        self, descent: "Descent", captured: Captured, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """Step on batches of `order` for as long as that is quicker done here, and nothing is inf or NaN.

        Gives the count of rows that were done, which may be 0, and their mean result.
        """


class InPlace(Protocol):
    """Keeps flat arrays of one length, and applies an `Update` to them."""

    arrays: np.ndarray

    def apply(self, extra: np.ndarray, settings: tuple[float, ...]) -> None:
        """`arrays[:] = update(*arrays, extra, *settings)`, element by element."""


class Descent(Protocol):
    """An optimiser at work. The first of its `update`'s arrays is theta."""

    update: InPlace

    def settings(self, count: int) -> list[tuple[float, ...]]:
        """Those of the next so many steps."""

    def advance(self, count: int) -> None:
        """Note that so many steps have been taken."""


class Backend(Protocol):
    """One way to run programs."""

    pads_rows: bool  # whether it runs whole blocks of rows, so that a program must give the padding no weight

    def load(self, program: Program) -> Runner:
        """Make an optimised program ready to run."""

    def in_place(self, update: Update, arrays: np.ndarray) -> InPlace:
        """Take a copy of `arrays`, to be updated again and again."""
