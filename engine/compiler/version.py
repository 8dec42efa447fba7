"""A function as traced for one set of row shapes, and the programs built from that so far."""

import copy
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from ..numbers.dependence import refuse_to_cut, variables_in_play
from ..ops.chance import replaying, stream
from ..ops.node import numbers_of
from ..ops.snapshots import Snapshot
from ..ops.sums import SUM
from ..value import Value, as_value
from .checks.outside import Outside
from .checks.rehearsal import rehearse
from .eager import Player, at_row, out_of_date
from .interface import Backend, Captured, Descent, Outcome, Runner
from .ir.passes import optimize
from .ir.program import Program
from .process import building
from .trace.builder import Guard
from .trace.gradient import forward_program, gradient_program
from .trace.refusals import NotCompilable
from .trace.tracer import Substitution, own_number
from .trace.tracing import Argument, RowFunction, Trace, results_of

_ADVANCES = (
    "cannot compile taking the next item of an iterator, which changes from call to call. Pass the items as data."
)


class Version:
    """Its programs go by their guard. None is the forward program."""

    def __init__(
        self,
        function: RowFunction,
        parameters: Sequence[Value],
        arguments: Sequence[Argument],
        arrays: Sequence[np.ndarray],
        backend: Backend,
        warms_up: bool = False,
        has_rows: bool = True,
    ) -> None:
        """If it `warms_up`, what the function leaves behind, such as `self.hidden`, holds numbers and not symbols."""
        self._function, self.backend = function, backend
        self._guard = Guard.NONE  # what the gradient has needed so far
        self._runners: dict[Guard | None, Runner] = {}
        self._lock = threading.RLock()  # programs are built one at a time, as each adds to the trace's recording
        self._is_sound = True
        with building(), replaying(()):
            before = Outside(function)
            if before.advances:
                raise NotCompilable(_ADVANCES).at(before.advances)
            try:
                self.trace = _trace(function, parameters, arguments, arrays, before, has_rows)
                if before.watch.is_unchanged():
                    start = after = before
                # Values that it builds on its first call have to be there beforehand, to count as inputs.
                elif (warms_up or self.trace.makes_leaves()) and _runs_eagerly(function, arguments, arrays, before):
                    start = Outside(function)
                    self.trace = _trace(function, parameters, arguments, arrays, start, has_rows)
                    start.watch.restore()
                    after = start if start.watch.is_unchanged() else Outside(function)
                else:
                    start, after = before, Outside(function)
                self._pin_down(after)
                if after.first_line and self.stale() is None:
                    rehearse(function, self.trace, arrays, start, after)
            except NotCompilable:
                before.restore()  # so that the function can run eagerly, as if this had never been tried
                raise
        self._watch, self._captured = after.watch, Snapshot.of(self.trace.captured)
        self.outside_values = *self._captured.values, *self._assumed.values

    def _pin_down(self, outside: Outside) -> None:
        """Note the Values whose numbers are built into the program, so that it holds only while they stay."""
        trace, substitution = self.trace, self.trace.substitution
        seen = {value: value.data for value in list(substitution.read_by_other_threads) if outside.uses_threads}
        self._assumed = _Pinned((trace.assumed | seen).items())
        parameters = enumerate(trace.parameters if seen else ())
        self.fixed_theta = [(index, seen[value]) for index, value in parameters if value in seen]
        self.computed_beforehand = list(substitution.computed_beforehand)
        self._origins = _Pinned(
            (operand, number)
            for node in substitution.inputs
            for operand, number in (*zip(node.operands, node.inputs), (node, node.data))
            if operand in substitution.numbers
        )

    def is_current(self) -> bool:
        """Whether everything that the function read, other than Values' numbers, is as it was."""
        return (
            self._is_sound and self._watch.is_unchanged() and not (self._assumed.values and self._assumed.have_moved())
        )

    def takes(self, theta: np.ndarray) -> bool:
        """Whether it holds for these parameters. Only those that another thread read are fixed."""
        return all(theta[index] == number for index, number in self.fixed_theta)

    def stale(self) -> ValueError | None:
        """The error to raise if a Value computed beforehand no longer goes with the parameters' numbers."""
        if self.computed_beforehand and self._origins.have_moved():
            return out_of_date(self.computed_beforehand[0], "is out of date now that a number has changed")
        return None

    def evaluate(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The results for each row."""
        arrays, _ = self.with_draws(arrays)
        outcome, shape = self._run(None, theta, arrays), self.trace.result_shape
        if outcome.is_alarmed:
            self._blame(None, theta, arrays)
        if not self.trace.has_rows:
            return outcome.vector.reshape(shape)[()]
        shape = len(arrays[0]), *shape
        return np.empty(shape) if outcome.per_row is None else outcome.per_row.reshape(shape)

    def gradient(
        self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None, strict: bool = True
    ) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient."""
        arrays, rows = self.with_draws(arrays, rows)
        guard = self._guard
        outcome = self._run(guard, theta, arrays, rows)
        mean = outcome.mean
        if outcome.saw_nan or not math.isfinite(mean):
            if guard is Guard.NONE and not outcome.is_alarmed and math.isfinite(mean):
                self._guard = Guard.ALL  # the NaN may be only a 0 × inf
                return self.gradient(theta, arrays, rows, strict)
            if strict or outcome.is_alarmed:
                self._blame(guard, theta, arrays, rows)
        return mean, outcome.vector

    def descend(
        self, descent: Descent, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner`. Draws are made for each batch, so with those it does nothing."""
        if self.trace.draw_count or self.fixed_theta:
            return 0, 0.0
        runner = self._runners.get(self._guard) or self._load(self._guard)
        return runner.descend(descent, *self.inputs(arrays), order, size)

    def program(self, guard: Guard | None, *, padded: bool = False) -> Program:
        """A new, optimised program."""
        with self.adding():
            trace = self.trace
            return optimize(forward_program(trace) if guard is None else gradient_program(trace, guard, padded=padded))

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Within this, a program can be built from the trace."""
        with building(self._spoil), self._lock, self.trace.recording.open():
            yield

    def with_draws(
        self, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> tuple[Sequence[np.ndarray], np.ndarray | None]:
        """The data, with the random numbers that the eager engine would draw for it. A second try keeps its draws."""
        if not self.trace.draw_count or len(arrays) > len(self.trace.arguments):
            return arrays, rows
        chosen = arrays if rows is None else [array[rows] for array in arrays]
        return [*chosen, stream()((len(chosen[0]) if chosen else 1, self.trace.draw_count))], None

    def inputs(self, arrays: Sequence[np.ndarray]) -> tuple[Captured, Sequence[np.ndarray]]:
        """A `Runner`'s `captured` and `arrays`."""
        if variables_in_play():
            refuse_to_cut([*self.trace.parameters, *self.outside_values])
        captured = self._captured.numbers() if self._captured.values else ()
        if arrays and not self.trace.has_rows:
            return np.concatenate([captured, *arrays], axis=None), ()
        return captured, arrays

    def on_values(self, theta: np.ndarray, arrays: Sequence[np.ndarray], row: int) -> tuple[list[Value], list[Value]]:
        """The parameters and one row's results, from the eager engine, as a graph that nothing else shares."""
        parameters, copies = self.trace.parameters, dict[int, Any]()
        with Substitution(dict(zip(parameters, theta.tolist())), own_number) as substitution:
            entries = [np.ravel(array[row]).astype(float).tolist() for array in arrays]
            with replaying(entries[-1] if self.trace.draw_count else ()):
                results = results_of(self._function, list(map(Argument.of_values, self.trace.arguments, entries)))
            whole = copy.deepcopy(as_value(0.0)._apply(SUM, (*parameters, *results.flat)), copies)
        for node, inputs in substitution.inputs.items():  # those that were computed beforehand, from other numbers
            if id(node) in copies:
                copies[id(node)].inputs = inputs
        return list(whole.operands[: len(theta)]), list(whole.operands[len(theta) :])

    def _run(
        self, guard: Guard | None, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> Outcome:
        captured, arrays = self.inputs(arrays)
        return (self._runners.get(guard) or self._load(guard)).run(theta, captured, arrays, rows)

    def _load(self, guard: Guard | None) -> Runner:
        with building(self._spoil), self._lock:
            if guard not in self._runners:
                self._runners[guard] = self.backend.load(self.program(guard, padded=self.backend.pads_rows))
            return self._runners[guard]

    def _spoil(self) -> None:
        self._is_sound = False

    def _blame(
        self, guard: Guard | None, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None
    ) -> NoReturn:
        """Find the first row that goes wrong by halving, and let the eager engine say what is wrong with it."""
        if rows is not None:
            arrays = [array[rows] for array in arrays]

        def fault(start: int, end: int) -> tuple[bool, bool, bool]:
            """Bad input is the likeliest cause, and a NaN gradient is often only an effect."""
            outcome = self._run(guard, theta, [array[start:end] for array in arrays])
            is_finite = math.isfinite(outcome.mean) or outcome.is_alarmed
            return outcome.is_alarmed, not is_finite, outcome.saw_nan and is_finite

        start, end = 0, len(arrays[0]) if arrays else 1
        worst = fault(start, end)
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (start, middle) if fault(start, middle) >= worst else (middle, end)

        with at_row((start if rows is None else rows[start]) if self.trace.has_rows else None):
            self.on_values(theta, arrays, start)[1][0].backward()
        raise FloatingPointError("no single row is at fault, but adding the rows up overflows or gives inf − inf")


class _Pinned:
    """Some Values, and the numbers that they are meant to keep."""

    def __init__(self, pairs: Iterable[tuple[Value, float]]) -> None:
        self.values, self._numbers = tuple(zip(*pairs)) or ((), ())

    def have_moved(self) -> bool:
        return numbers_of(self.values) != self._numbers


def _runs_eagerly(
    function: RowFunction, arguments: Sequence[Argument], arrays: Sequence[np.ndarray], before: Outside
) -> bool:
    """Take back what tracing did, and run the function on the first row."""
    before.restore()
    try:
        Player(function, arguments).play(arrays, 0)
    except Exception:  # bad input, which the compiled code refuses in its turn
        return False
    return True


def _trace(
    function: RowFunction,
    parameters: Sequence[Value],
    arguments: Sequence[Argument],
    arrays: Sequence[np.ndarray],
    before: Outside,
    has_rows: bool,
) -> Trace:
    """An error that a row of plain numbers does not cause is a limit of tracing, and no fault of the function's."""
    try:
        return Trace(function, parameters, arguments, before.restore, has_rows)
    except NotCompilable:
        raise
    except Exception as error:
        before.restore()
        player = Player(function, arguments)
        try:
            with Substitution({}, own_number):
                player.play(arrays, 0)
        except Exception:
            raise error from None
        finally:
            before.restore()
        advice = (
            "In a compiled function the row's numbers are Values too: use cg. functions such as cg.exp in place of "
            "math's, cg.pick(sequence, index) to look up and cg.where to choose."
        )
        raise NotCompilable(f"{error}. {advice}").with_traceback(error.__traceback__) from None
