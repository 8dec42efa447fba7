"""Runs the function eagerly on a few unlike rows, to find what tracing cannot see, such as `isinstance`."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...ops.node import numbers_of
from ...ops.spreading import number_of
from ..eager import Player
from ..ir.interpreter import interpret
from ..ir.program import ROW
from ..trace.refusals import NotCompilable
from ..trace.tracing import RowFunction, Trace
from .outside import ASK_IF_MISSING, Outside

_MOST_ROWS = 6
_FIRST_ROWS = 64
_MOST_GAPS = 32
_MOST_TURNS = 6
_MANY = 720_720_000  # most small numbers and round ones divide it
_TOLERANCE = 1e-9

Row = list[np.ndarray]  # one row of each data array, each as a table


def rehearse(
    function: RowFunction, trace: Trace, arrays: Sequence[np.ndarray], before: Outside, after: Outside
) -> None:
    """Raise NotCompilable if the eager function, on some row, is not what was recorded.

    `before` and `after` are the world around the trace. Whatever the rehearsal does to it is undone.
    """
    player = Player(function, trace.arguments, as_objects="data" in after.attributes)
    recorded = _Recorded(trace)
    draws = [np.random.default_rng(0).random((1, trace.draw_count))] if trace.draw_count else []

    def eagerly(row: Row) -> list[float] | None:
        try:
            return [number_of(result) for result in player.play(row + draws, 0).flat]
        except NotCompilable:
            raise
        except Exception:  # bad input, which the compiled code refuses in its turn
            return None

    def compare(row: Row, expected: list[float] | None, cause: str) -> None:
        is_possible = all(not given.is_of_ints or not np.any(entry % 1) for given, entry in zip(trace.arguments, row))
        if is_possible and expected is not None and (difference := recorded.differs_from(expected, row + draws)):
            shown = ", ".join(f"{name} = {entry[0].tolist()!s:.60}" for (name, *_), entry in zip(trace.arguments, row))
            raise NotCompilable(
                f"cannot compile this function: {f'for {shown} ' if row else ''}it gives {difference[0]:.10g}, "
                f"but what was recorded of it gives {difference[1]:.10g}. {cause}"
            ).at(after.suspects[0] if after.suspects else after.first_line)

    # A row costs a tenth of compiling, so there are more only for code that asks what kind of thing it has.
    rows = _unlike_rows(arrays) if after.suspects else _unlike_rows([array[:_FIRST_ROWS] for array in arrays])[:1]
    try:
        before.generators.refuse_draws(lambda: eagerly(rows[0]))
        with before.generators.refusing_entropy():
            expected = eagerly(rows[0])
        compare(rows[0], expected, _CAUSES)
        counters = None if after.watch.is_unchanged() else after.watch.counters()
        for row in rows[1:]:
            compare(row, eagerly(row), _CAUSES)
        for row in _invented(rows[0], after) if after.suspects else ():
            compare(row, eagerly(row), f"That row is made up, but a later call may have one like it. {_CAUSES}")
        if counters is not None:
            compare(rows[0], eagerly(rows[0]), _COUNTS)
        # A count matters when it reaches a number in the code, or a multiple of one.
        turns = sorted(int(number) for number in after.numbers if 2 < number < _MANY and number % 1 == 0)
        for turn in [*turns[-_MOST_TURNS:], _MANY] if counters else ():
            for set_counter in counters or ():
                set_counter(turn - 1)
            for _ in range(2):
                compare(rows[0], eagerly(rows[0]), _COUNTS)
    finally:
        if not after.watch.is_unchanged():
            after.watch.restore()


_COUNTS = "It reads a number that it changes at each call. Keep that outside, in a Value."
_CAUSES = (
    "Recording cannot see isinstance, pd.isna, a lookup in a dict, a random draw, or what changes from call to call. "
    "Use cg.where, np.isnan and cg.pick, and pass what changes as data."
)


def _unlike_rows(arrays: Sequence[np.ndarray]) -> list[Row]:
    """Rows with an array's largest or smallest number, or a NaN. The first is seldom all zeros."""
    indices = [
        int(extreme(array)) // array[0].size for array in arrays for extreme in (np.argmax, np.argmin) if array.size
    ]
    chosen = list(dict.fromkeys(indices or [0]))[:_MOST_ROWS]
    return [[np.array(array[index : index + 1], float) for array in arrays] for index in chosen]


def _invented(row: Row, outside: Outside) -> Iterator[Row]:
    """Rows at and beyond the numbers in the code, and if it asks about them, rows with some numbers missing."""
    turns = sorted(outside.numbers - {0, 1}, key=abs)[-_MOST_TURNS:]
    for number in 0, 1, -1, *turns, 2 * max(map(abs, turns), default=500):
        yield [np.full_like(entry, number) for entry in row] if abs(number) < 1e300 else row
    for index, entry in enumerate(row if outside.attributes & ASK_IF_MISSING else ()):
        for offset in range(min(entry.size, _MOST_GAPS)):
            gapped = entry.copy()
            gapped.reshape(-1)[offset::_MOST_GAPS] = math.nan
            yield [*row[:index], gapped, *row[index + 1 :]]


class _Recorded:
    """Works out what the trace gives for a row."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._operations = trace, trace.recording.operations
        self._numbers = [*numbers_of(tuple(trace.parameters)), *[0.0] * (len(self._operations) - len(trace.parameters))]
        for position, number in trace.recording.constants.items():
            self._numbers[position] = number
        for value, symbol in trace.captured.items():
            self._numbers[symbol.position] = value.data
        self._computed = [at for at, operation in enumerate(self._operations) if operation.arguments]
        self._per_row = [at for at in self._computed if self._operations[at].stage is ROW]
        self._pending = self._computed  # what does not depend on the row is needed only once

    def differs_from(self, expected: list[float], row: Row) -> tuple[float, float] | None:
        """An eager result and the recorded one, if they are further apart than rounding can take them."""
        entries = [entry.ravel().tolist() for entry in row]
        for position, column in self._trace.recording.columns.items():
            self._numbers[position] = entries[column.array][column.offset]
        interpret(self._operations, self._pending, self._numbers)
        self._pending = self._per_row if self._trace.has_rows else self._computed
        if not all(self._numbers[requirement] for requirement in self._trace.recording.requirements):
            return None
        if len(expected) != len(self._trace.outputs):
            return len(expected), len(self._trace.outputs)
        for wanted, position in zip(expected, self._trace.outputs):
            found = self._numbers[position]
            if not _is_near(wanted, found, _TOLERANCE * abs(found)) and not self._may_be_rounding(wanted, position):
                return wanted, found
        return None

    def _may_be_rounding(self, wanted: float, position: int) -> bool:
        """Eager code may add a row up in another order, and cancellation or chaos can make much of that."""
        for seed in range(8):
            numbers = self._numbers[:]
            interpret(self._operations, self._computed, numbers, random.Random(seed))
            if _is_near(wanted, numbers[position], 100 * abs(numbers[position] - self._numbers[position])):
                return True
        return False


def _is_near(a: float, b: float, distance: float) -> bool:
    return a == b or (a != a and b != b) or (math.isfinite(a - b) and abs(a - b) <= distance + 1e-300)
