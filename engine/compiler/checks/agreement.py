"""Makes sure that the function does on plain numbers what it did on symbols.

Recording cannot see a test such as `type(x) is float`, which sends a symbol one way and a float the other. So the
recording is interpreted on a real row, and must give what an eager call gave for that row, up to rounding.
"""

import math
import random
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np

from ...core.node import number_of
from ...core.tracers import numbers_of
from ...ops.loops import Step, run_steps, scanner, stacked
from ...ops.structures import like, numbers_in, with_numbers
from ...state import State
from ...value import Value, as_value
from ..ir.interpreter import STEPS_TO_CHECK, interpret
from ..ir.loops import Layout
from ..trace import odd_numbers
from ..trace.refusals import NotCompilable
from ..trace.tracing import Trace
from .side_effects import first_line

Result = TypeVar("Result")

_MOST_ROWS = 6  # that are compared
_FIRST_ROWS = 64  # among which a sample row is chosen
_TOLERANCE = 1e-9
_ASK_FOR_TYPES = {"type", "hasattr", "id", "str", "repr", "dtype"}


def leave_odd_rows_to_the_eager_engine(trace: Trace, state: State) -> None:
    """Make the rows on which a symbol cannot act as a float fail a check. A scan's step has made its own checks."""
    recording = trace.recording
    with recording.open():
        for bound in odd_numbers.bounds(recording, state, trace.row_values, recording.columns, trace.has_branched):
            odd_numbers.require(*bound)
    trace.computed = list(recording.computed_at.values())


def with_short_loops(job: Callable[[], Result]) -> Result:
    """Do `job` with each scan cut short as the interpreter cuts it, so that a long one is as quick to check."""

    def scan(step: Step, state: Any, xs: Any, length: int) -> tuple[Any, Any]:
        state, outputs = run_steps(step, state, xs, min(length, STEPS_TO_CHECK))
        zeros = (as_value(0.0) if isinstance(number, Value) else 0.0 for number in numbers_in(outputs[-1]))
        return state, _padded(stacked([*outputs, with_numbers(outputs[-1], zeros)]), length)

    context = copy_context()
    context.run(scanner.set, scan)
    return context.run(job)


def _padded(outputs: Any, length: int) -> Any:
    """Stacked outputs, with the last repeated or dropped to make up this length."""
    if isinstance(outputs, tuple):
        return like(outputs, [_padded(part, length) for part in outputs])
    if isinstance(outputs, dict):
        return {key: _padded(part, length) for key, part in outputs.items()}
    return None if outputs is None else outputs[np.arange(length).clip(max=len(outputs) - 1)]


def asks_for_types(state: State) -> bool:
    """Whether the code may tell a Value from a float. Then one row is too few to go by."""
    return not _ASK_FOR_TYPES.isdisjoint(state.names) or {"isinstance", "Value"} <= state.names


def extreme_rows(arrays: Sequence[np.ndarray]) -> list[int]:
    """The rows that hold each array's largest and smallest number, among the rows that have no NaN."""
    tables = [array.reshape(len(array), -1) for array in arrays if array.size]
    whole = np.flatnonzero(~np.any([np.isnan(table).any(axis=1) for table in tables], axis=0))
    if not tables or not len(whole):
        return [0]
    rows = [int(whole[find(table[whole]) // table.shape[1]]) for table in tables for find in (np.argmax, np.argmin)]
    return list(dict.fromkeys(rows))[:_MOST_ROWS]


def sample_row(arrays: Sequence[np.ndarray]) -> int:
    """One row to try the function on. It is an extreme one, since a row of zeros would hide most differences."""
    return extreme_rows([array[:_FIRST_ROWS] for array in arrays])[0]


def require_agreement(
    trace: Trace, arrays: Sequence[np.ndarray], index: int, draws: Sequence[float], results: np.ndarray, state: State
) -> None:
    """Raise NotCompilable unless the recording gives the `results` that the eager engine gave for this row."""
    row = [np.array(array[index], float) for array in arrays]
    row.append(np.array([*draws, *[0.5] * trace.draw_count]))  # as `replaying` goes on
    if difference := _difference(trace, row, list(map(number_of, results.flat))):
        shown = ", ".join(f"{name} = {entry.tolist()!s:.60}" for (name, *_), entry in zip(trace.arguments, row))
        where = f"for {shown} " if shown else ""
        raise NotCompilable(
            f"cannot compile this function: {where}it gives {difference[0]:.10g}, "
            f"but what was recorded of it gives {difference[1]:.10g}. Recording cannot see a test of a number's type, "
            "or what changes from call to call. Use cg.where, and pass what changes as data."
        ).at(first_line(state))


def _difference(trace: Trace, row: list[np.ndarray], expected: list[float]) -> tuple[float, float] | None:
    """An eager result and the recorded one, if they are further apart than rounding can take them."""
    recording, entries = trace.recording, [entry.ravel().tolist() for entry in row]
    operations, computed = recording.operations, trace.computed
    if recording.has_loops:
        layout = Layout(operations, computed)
        operations, computed = layout.operations, layout.order
    numbers: list[Any] = [*numbers_of(tuple(trace.parameters)), *[0.0] * (len(operations) - len(trace.parameters))]
    for position, number in (recording.constants | trace.lifted).items():
        numbers[position] = number
    for position, table in recording.tables.items():
        numbers[position] = table[:STEPS_TO_CHECK].tolist()
    for value, symbol in trace.captured.items():
        numbers[symbol.position] = value._data
    for position, column in recording.columns.items():
        numbers[position] = entries[column.array][column.offset]
    interpret(operations, computed, numbers)
    last = max(trace.computed, default=0)  # the rules may have added requirements since

    def may_be_rounding(wanted: float, position: int) -> bool:
        """Eager code may add a row up in another order, and cancellation or chaos can make much of that."""
        for seed in range(8):
            noisy = numbers.copy()
            interpret(operations, computed, noisy, random.Random(seed))
            if _is_near(wanted, noisy[position], 100 * abs(noisy[position] - numbers[position])):
                return True
        return False

    if not all(numbers[requirement] for requirement in recording.requirements if requirement <= last):
        return None  # compiled code would hand this row to the eager engine
    if len(expected) != len(trace.outputs):
        return len(expected), len(trace.outputs)
    for wanted, position in zip(expected, trace.outputs):
        found = numbers[position]
        if not _is_near(wanted, found, _TOLERANCE * abs(found)) and not may_be_rounding(wanted, position):
            return wanted, found
    return None


def _is_near(a: float, b: float, distance: float) -> bool:
    return math.isclose(a, b, rel_tol=0, abs_tol=distance + 1e-300) or (math.isnan(a) and math.isnan(b))
