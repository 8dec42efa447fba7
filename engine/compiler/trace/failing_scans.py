"""Names the op at fault in a long scan, without taking all of its steps on the eager engine.

The `watching_program` repeats each long loop, and keeps the last state before any of its numbers is inf or NaN. Then
the function runs on the eager engine, with a `Shortcut` as its scanner. That starts from the kept state, and stops as
soon as the state has the infs and NaNs that it ends with. For all the other steps, compiled code's numbers stand in.
"""

import math
from collections.abc import Callable, Sequence
from contextvars import copy_context
from itertools import islice
from typing import Any

from ...core.faults import culprit_of, result_is_not_finite
from ...core.node import number_of
from ...core.primitives import Primitive
from ...ops.loops import Step, checked_pair, item_of, scanner
from ...ops.random import uniform
from ...ops.structures import numbers_in, with_numbers
from ...value import Value, as_value
from ..ir.program import Entry, Outputs, Program
from .builder import Builder, Guard
from .loop_nodes import Carried, FinalNode, LoopNode
from .recording import Recording
from .rolling import Scan, as_arrays
from .symbols import Symbol, position_of
from .tracing import Trace

_LEAST_STEPS = 1000  # a shorter scan is quick enough on the eager engine


def has_a_long_scan(trace: Trace) -> bool:
    """Whether a `Shortcut` is worth trying."""
    return any(scan.loop.length >= _LEAST_STEPS for scan in trace.scans)


def watching_program(trace: Trace) -> Program:
    """The program whose results a `Shortcut` needs.

    For each long scan they are the count of sound steps, the state after those, the last state, and the used outputs.
    """
    builder, positions = Builder(trace, Guard.NONE), []
    for scan in trace.scans:
        if scan.loop.length >= _LEAST_STEPS:
            positions += _watch(scan, trace.recording)
            positions += [position for entries in _used_entries(scan, trace) for position in entries.values()]
    outputs, results = Outputs(builder.zero, builder.zero), tuple(positions)
    return builder.program(outputs._replace(per_row=results) if trace.has_rows else outputs._replace(vector=results))


def _used_entries(scan: Scan, trace: Trace) -> list[dict[int, int]]:
    """For each number of the output, the steps at which the function uses it, and its positions there."""
    entries: dict[int, dict[int, int]] = {stack: {} for stack in scan.stacks}
    for position in trace.computed:
        operation = trace.recording.operations[position]
        if type(operation.kind) is Entry and operation.arguments[0] in entries:
            entries[operation.arguments[0]][operation.kind.step] = position
    return [entries[stack] for stack in scan.stacks]


def _watch(scan: Scan, recording: Recording) -> list[int]:
    """Record the loop again with more states. Gives the positions of that count and those two states."""
    loop = scan.loop
    states = loop.states[: len(numbers_in(scan.state))]
    was_sound, count, *kept = [
        as_value(Symbol(recording, recording.variable(("watching", index), loop.stage)))
        for index in range(2 + len(states))
    ]
    are_finite = [abs(node._data) < math.inf for node in (*(state.following for state in states), *loop.results)]
    is_sound: Any = was_sound._data
    for is_finite in are_finite:
        is_sound = is_sound._emit(Primitive.AND, is_sound, is_finite)
    watchers = [
        Carried.of(recording, was_sound, 1.0, is_sound),
        Carried.of(recording, count, 0.0, count._data + is_sound),
    ]
    for variable, state in zip(kept, states):
        latest = is_sound._emit(Primitive.WHERE, is_sound, state.following._data, variable._data)
        watchers.append(Carried.of(recording, variable, state.first, latest))
    watched = LoopNode(recording, loop.stage, loop.length, False, loop.start, loop.states + watchers, loop.items, [])
    variables = count, *kept, *(state.variable for state in states)
    return [position_of(FinalNode(watched, variable)._data, recording) for variable in variables]


class Shortcut:
    """The `scanner` for one eager call. `numbers` are the results of the `watching_program` for the same row."""

    def __init__(self, trace: Trace, numbers: Sequence[float]) -> None:
        self._trace, self._scans, self._numbers = trace, iter(trace.scans), iter(numbers)
        self._scan_eagerly = scanner.get()
        # A derivative that the function takes through a scan is wrong here, since most of the steps are missing.
        loops = {node for node in trace.inner_nodes if type(node) is LoopNode}
        self._has_derivatives = not loops <= {scan.loop for scan in trace.scans}
        self._steps: list[tuple[range, int]] = []  # those that were taken: the serial numbers of each, and its index
        self._unexplained: set[Value] = set()  # the stand-ins that are inf or NaN

    def error_of(self, play: Callable[[], list[Value]]) -> FloatingPointError | None:
        """The error for the first result that is not finite. None if it takes the whole loop to tell."""
        context = copy_context()
        context.run(scanner.set, self)
        try:
            results = context.run(play)
        except Exception:  # the whole loop will show whether that is the function's own error
            return None
        result = next((result for result in results if not math.isfinite(result.data)), None)
        if result is None:
            return None
        culprit = culprit_of(result)
        step = next((index for serials, index in self._steps if culprit.serial in serials), None)
        if not self._unexplained.isdisjoint([culprit, *culprit.operands]):
            return None
        if self._has_derivatives and (step is None or result is not results[0]):
            return None
        error = result_is_not_finite(result)
        return error if step is None else FloatingPointError(f"step {step} of the scan: {error}")

    def __call__(self, step: Step, state: Any, xs: Any, length: int) -> tuple[Any, Any]:
        scan, token = next(self._scans), scanner.set(self._scan_eagerly)  # for the scans inside this one
        try:
            if length < _LEAST_STEPS:
                return self._scan_eagerly(step, state, xs, length)
            return self._scan_in_part(scan, step, state, xs)
        finally:
            scanner.reset(token)

    def _scan_in_part(self, scan: Scan, step: Step, state: Any, xs: Any) -> tuple[Any, Any]:
        length, size = scan.loop.length, len(numbers_in(state))
        first = int(next(self._numbers))
        kept, last = list(islice(self._numbers, size)), list(islice(self._numbers, size))
        columns = [self._column(entries, length) for entries in _used_entries(scan, self._trace)]

        if first:
            state = with_numbers(scan.state, map(self._stand_in, kept))
        _skip_draws(first * scan.draws_in_a_step)
        end, has_settled = first, False
        while end < length and not has_settled:
            before = numbers_in(state)
            start = Value(0.0).serial
            state, output = checked_pair(step(state, item_of(xs, end)))
            self._steps.append((range(start, Value(0.0).serial), end))
            for column, number in zip(columns, numbers_in(output)):
                column[end] = number
            end += 1
            # An output may come from the state before the step, so that has to be like the last one too.
            has_settled = _fails_alike(before, last) and _fails_alike(numbers_in(state), last)
        _skip_draws((length - end) * scan.draws_in_a_step)

        if not all(map(math.isfinite, last)):  # what has spoilt the state has spoilt the later outputs too
            for column in columns:
                if not math.isfinite(number_of(column[end - 1])):
                    column[end:] = [column[end - 1] if each in self._unexplained else each for each in column[end:]]
        finals = (self._stand_in(final) if math.isfinite(final) else own for own, final in zip(numbers_in(state), last))
        return with_numbers(scan.state, finals), as_arrays(scan.output, map(iter, columns), length)

    def _column(self, entries: dict[int, int], length: int) -> list[Any]:
        """One number of the output for all the steps. Where the function never uses it, any number will do."""
        column = [as_value(0.0)] * length
        for index in entries:
            column[index] = self._stand_in(next(self._numbers))
        return column

    def _stand_in(self, number: float) -> Value:
        value = Value(number)
        if not math.isfinite(number):
            self._unexplained.add(value)
        return value


def _fails_alike(state: list[Any], last: list[float]) -> bool:
    """Whether two states have the same infs and NaNs in the same places."""
    pairs = zip(map(number_of, state), last)
    return all(a == b or (math.isfinite(a) and math.isfinite(b)) or (math.isnan(a) and math.isnan(b)) for a, b in pairs)


def _skip_draws(count: int) -> None:
    for _ in range(count):
        uniform()
