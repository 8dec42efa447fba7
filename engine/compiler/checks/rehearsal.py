"""Makes sure that the function does on plain numbers what it did on symbols."""

import math
import random
from collections.abc import Sequence

import numpy as np

from ... import rules
from ...core.node import number_of
from ...core.primitives import Primitive
from ...core.tracers import numbers_of
from ...state import State
from ..ir.interpreter import interpret
from ..trace.refusals import NotCompilable
from ..trace.symbols import Symbol
from ..trace.tracing import Trace
from .side_effects import catches_errors, first_line

_MOST_ROWS = 6
_TOLERANCE = 1e-9
_ASK_FOR_TYPES = {"type", "hasattr", "id", "str", "repr", "dtype"}
_ASK_IF_MISSING = {"isna", "notna", "isnull", "notnull"}


def leave_odd_rows_to_the_eager_engine(trace: Trace, state: State) -> None:
    """On some rows a symbol cannot act as a float does. Such a row is made to raise the alarm, as bad input does.

    A float raises ZeroDivisionError, which the function may catch, and `pd.isna` sees only a float's NaN.
    """
    recording, divisors = trace.recording, list[float]()
    if "ZeroDivisionError" in state.names:
        divisors = [Symbol(recording, of[1]) for kind, of in recording.computed_at if kind is Primitive.DIV]
    elif catches_errors(state):
        divisors = [node.inputs[1] for node in trace.data if node.op is rules.DIVIDE]
    with recording.open():
        for divisor in divisors:
            if type(divisor) is Symbol:
                (divisor != 0)._require()
        for position in recording.columns if state.names & _ASK_IF_MISSING else ():
            (Symbol(recording, position) == Symbol(recording, position))._require()
    trace.computed = list(recording.computed_at.values())


def asks_for_types(state: State) -> bool:
    """Whether the code may tell a Value from a float. Then one row is too few to go by."""
    return not _ASK_FOR_TYPES.isdisjoint(state.names) or {"isinstance", "Value"} <= state.names


def unlike_rows(arrays: Sequence[np.ndarray]) -> list[int]:
    """Those with an array's largest or smallest number, among the rows with no NaN. The first is seldom all zeros."""
    tables = [array.reshape(len(array), -1) for array in arrays if array.size]
    whole = np.flatnonzero(~np.any([np.isnan(table).any(axis=1) for table in tables], axis=0))
    indices: list[int] = []
    for table in tables if len(whole) else ():
        indices += [int(whole[extreme(table[whole]) // table.shape[1]]) for extreme in (np.argmax, np.argmin)]
    return list(dict.fromkeys(indices or [0]))[:_MOST_ROWS]


def rehearse(
    trace: Trace, arrays: Sequence[np.ndarray], index: int, draws: Sequence[float], results: np.ndarray, state: State
) -> None:
    """Raise NotCompilable unless the recording gives the `results` that the eager engine gave for this row."""
    row = [np.array(array[index], float) for array in arrays]
    row.append(np.array([*draws, *[0.5] * trace.draw_count]))  # as `replaying` goes on
    if difference := _difference(trace, row, list(map(number_of, results.flat))):
        shown = ", ".join(f"{name} = {entry.tolist()!s:.60}" for (name, *_), entry in zip(trace.arguments, row))
        raise NotCompilable(
            f"cannot compile this function: {f'for {shown} ' if shown else ''}it gives {difference[0]:.10g}, "
            f"but what was recorded of it gives {difference[1]:.10g}. Recording cannot see a test of a number's type, "
            "or what changes from call to call. Use cg.where, and pass what changes as data."
        ).at(first_line(state))


def _difference(trace: Trace, row: list[np.ndarray], expected: list[float]) -> tuple[float, float] | None:
    """An eager result and the recorded one, if they are further apart than rounding can take them."""
    recording, entries = trace.recording, [entry.ravel().tolist() for entry in row]
    operations, computed = recording.operations, trace.computed
    numbers = [*numbers_of(tuple(trace.parameters)), *[0.0] * (len(operations) - len(trace.parameters))]
    for position, number in (recording.constants | trace.lifted).items():
        numbers[position] = number
    for value, symbol in trace.captured.items():
        numbers[symbol.position] = value._data
    for position, column in recording.columns.items():
        numbers[position] = entries[column.array][column.offset]
    interpret(operations, computed, numbers)
    last = max(computed, default=0)  # the rules may have added requirements since

    def may_be_rounding(wanted: float, position: int) -> bool:
        """Eager code may add a row up in another order, and cancellation or chaos can make much of that."""
        for seed in range(8):
            interpret(operations, computed, noisy := numbers[:], random.Random(seed))
            if _is_near(wanted, noisy[position], 100 * abs(noisy[position] - numbers[position])):
                return True
        return False

    if not all(numbers[requirement] for requirement in recording.requirements if requirement <= last):
        return None
    if len(expected) != len(trace.outputs):
        return len(expected), len(trace.outputs)
    for wanted, position in zip(expected, trace.outputs):
        found = numbers[position]
        if not _is_near(wanted, found, _TOLERANCE * abs(found)) and not may_be_rounding(wanted, position):
            return wanted, found
    return None


def _is_near(a: float, b: float, distance: float) -> bool:
    return a == b or (a != a and b != b) or (math.isfinite(a - b) and abs(a - b) <= distance + 1e-300)
