"""`Executable`: the one driver of compiled code.

It runs the plain program. If that gives NaN, it runs one that guards against 0 × inf. If something is still wrong, it
finds the rows at fault by halving, and the eager engine has the answer for those, or the error.
"""

import math
import threading
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..calculus import as_numbers
from ..core.faults import result_is_not_finite
from ..core.graph import nodes_since
from ..core.tracers import numbers_of
from ..data.dependence import refuse_to_cut, variables_in_play
from ..data.rows import RowFunction, RowRunner, at_row
from ..ops.random import stream
from ..state import State
from ..state.snapshots import Snapshot
from ..value import Value, as_value
from .cache import CacheEntry, results_of
from .eager import out_of_date
from .interface import Backend, Captured, Descent, Outcome, Runner
from .ir.passes import optimize
from .ir.program import Program
from .process import without_collecting
from .trace.builder import Guard
from .trace.gradient import forward_program, gradient_program
from .trace.jacobian import Layout, jacobian_program
from .trace.tracer import Substitution, own_number
from .trace.tracing import Trace

_THREADING = {"threading", "concurrent", "multiprocessing", "queue", "_queue", "asyncio", "joblib"}


class Job(Enum):
    """What a program gives, besides the function's mean over the rows."""

    RESULTS = "the results for each row"
    GRADIENT = "the gradient of that mean"
    JACOBIAN = "for each row, the slope of each result by each parameter"
    MEAN_JACOBIAN = "the mean of those slopes over the rows"

    __hash__ = object.__hash__


RESULTS, GRADIENT, JACOBIAN, MEAN_JACOBIAN = Job


class _Fault(NamedTuple):
    """What is wrong with a run, gravest first: bad input is the likeliest cause, and a NaN slope often an effect."""

    has_bad_input: bool
    has_bad_result: bool
    has_nan_slope: bool


class Executable:
    """A recording, and the compiled programs built from it so far."""

    def __init__(
        self, trace: Trace, state: State, player: RowRunner, backend: Backend, previous: "Executable | None"
    ) -> None:
        """`state` is all that the function could reach when it was recorded. `previous` is of the same function."""
        self.trace, self.state, self._player, self._backend = trace, state, player, backend
        self.entry: CacheEntry = CacheEntry(trace, backend, previous.entry if previous else None)
        self._programs = self.entry.programs
        self._in_use: dict[Job, tuple[Runner, Layout]] = {}  # each job's plain program, until it has needed a guard
        self._jacobian_shape = len(trace.results), len(trace.parameters)
        self._lock = threading.RLock()  # programs are built one at a time, as each adds to the trace's recording
        self._is_sound = True
        self._captured, self._lifted = Snapshot(trace.captured), list(trace.lifted.values())
        self._has_captured = bool(trace.captured or trace.lifted)

        # Where a Value's number or gradient is built into the program, the program holds only while that stays.
        substitution, self._reads_only_inputs = trace.substitution, _reads_only_inputs(trace)
        in_threads = set(substitution.read_by_other_threads if state.packages & _THREADING else ())
        self._built_in = _Pinned([*trace.assumed.items(), *zip(in_threads, map(own_number, in_threads))])
        self._gradients = substitution.gradients_read
        parameters = enumerate(trace.parameters if in_threads else ())
        self.fixed_theta = [(index, own_number(value)) for index, value in parameters if value in in_threads]
        self.outside_values = *self._captured.values, *self._built_in.values
        self.computed_beforehand = list(substitution.computed_beforehand)
        self._origins = _Pinned(
            (operand, number)
            for node in substitution.inputs
            for operand, number in (*zip(node.operands, node.inputs), (node, node.data))
            if operand in substitution.numbers
        )

    def is_current(self) -> bool:
        """Whether everything that the function can read, other than Values' numbers, is as it was."""
        return self._is_sound and self.state.is_unchanged() and (self._reads_only_inputs or not self._has_moved())

    def _has_moved(self) -> bool:
        return self._built_in.have_moved() or any(value.grad != read for value, read in self._gradients.items())

    @property
    def may_come_out_again(self) -> bool:
        """Whether `comes_out_again` can tell."""
        return self._is_sound and self._reads_only_inputs and not self._lifted

    def comes_out_again(self, function: RowFunction, allows_text: bool) -> bool:
        """Run the function, to see if it would be recorded just so. That is quicker than making a new recording."""
        with self._lock:
            try:
                self._is_sound = False  # for the child of a fork, in which the lock would stay held
                again = self.trace.again(function, allows_text)
                return again is not None and _reads_only_inputs(again) and results_of(again) == self.entry.results
            finally:
                self._is_sound = True

    def staleness(self) -> ValueError | None:
        """The error to raise if a Value computed beforehand no longer goes with the parameters' numbers."""
        if self.computed_beforehand and self._origins.have_moved():
            return out_of_date(self.computed_beforehand[0], "is out of date now that a number has changed")
        return None

    def run(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None, strict: bool
    ) -> tuple[float, np.ndarray]:
        """The function's mean, and what the job is for."""
        if self.trace.draw_count and len(arrays) == len(self.trace.arguments):
            arrays, rows = self.with_draws(arrays, rows), None
        outcome, answer = self._run(job, theta, arrays, rows)
        if not outcome.saw_nan and math.isfinite(outcome.mean):
            return outcome.mean, answer

        fault = _fault(job, outcome, answer)
        may_be_a_cut = fault.has_nan_slope and self._in_use[job] is self.load(job)  # the NaN may be only a 0 × inf
        if may_be_a_cut and self.load(job, Guard.ALL):
            self._use(job, Guard.ALL)
            return self.run(job, theta, arrays, rows, strict)
        if not (fault.has_bad_input or may_be_a_cut or (strict and any(fault))):
            return outcome.mean, answer
        rows = np.arange(len(arrays[0]) if arrays else 1) if rows is None else rows
        with np.errstate(all="ignore"):
            mean, answer = self._mended(job, theta, arrays, rows, strict, (outcome, answer))
        if strict and job is not RESULTS and (np.isnan(answer).any() or not math.isfinite(mean)):
            raise FloatingPointError("no single row is at fault, but adding the rows up overflows or gives inf − inf")
        return mean, answer

    def descend(
        self, descent: Descent, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner`. Draws are made for each batch, so with those it does nothing."""
        if self.trace.draw_count or variables_in_play():
            return 0, 0.0
        runner, _ = self._in_use.get(GRADIENT) or self._use(GRADIENT, Guard.NONE)
        return runner.descend(descent, self.captured_numbers(), arrays, order, size)

    def with_draws(
        self, arrays: Sequence[np.ndarray], rows: np.ndarray | None, taken: Sequence[float] = ()
    ) -> list[np.ndarray]:
        """These rows of the data, and then the random numbers that the eager engine would draw, after those `taken`."""
        chosen = list(arrays) if rows is None else [array[rows] for array in arrays]
        shape = len(chosen[0]) if chosen else 1, self.trace.draw_count
        draws = stream()((math.prod(shape) - len(taken),))
        return [*chosen, (np.concatenate([taken, draws]) if taken else draws).reshape(shape)]

    def captured_numbers(self) -> Captured:
        """Those of the Values from outside, and then the constants that have been made inputs."""
        captured = self._captured.numbers() if self._captured.values else ()
        return np.concatenate([captured, self._lifted]) if self._lifted else captured

    @without_collecting
    def program(self, job: Job, guard: Guard, *, padded: bool = False) -> tuple[Program, Layout] | None:
        """A new, optimised program. None if it would be too large with this guard."""
        with self._lock, self.trace.recording.open():
            was_sound, self._is_sound = self._is_sound, False  # if this is cut short, the recording may be torn
            if job is RESULTS:
                found: tuple[Program, Layout] | None = forward_program(self.trace), Layout()
            elif job is GRADIENT:
                found = gradient_program(self.trace, guard, padded=padded), Layout()
            else:
                found = jacobian_program(self.trace, guard, averaged=job is MEAN_JACOBIAN, padded=padded)
            self._is_sound = was_sound
        return found and (optimize(found[0]), found[1])

    def load(self, job: Job, guard: Guard = Guard.NONE) -> tuple[Runner, Layout] | None:
        """That program, ready to run."""
        if (job, guard) not in self._programs:
            self._programs.setdefault((job, guard), self._build(job, guard))
        return self._programs[job, guard]

    @without_collecting
    def _build(self, job: Job, guard: Guard) -> tuple[Runner, Layout] | None:
        found = self.program(job, guard, padded=self._backend.pads_rows)
        return found and (self._backend.load(found[0]), found[1])

    def _run(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> tuple[Outcome, np.ndarray]:
        runner, layout = self._in_use.get(job) or self._use(job, Guard.NONE)
        if variables_in_play():
            refuse_to_cut([*self.trace.parameters, *self.outside_values])
        trace, captured = self.trace, self.captured_numbers() if self._has_captured else ()
        if arrays and not trace.has_rows:
            captured, arrays = np.concatenate([captured, *arrays], axis=None), ()
        outcome = runner.run(theta, captured, arrays if layout.directions is None else [layout.directions], rows)
        if job is GRADIENT:
            return outcome, outcome.vector

        shape = trace.result_shape if job is RESULTS else self._jacobian_shape
        if trace.has_rows and job is not MEAN_JACOBIAN:
            shape = (len(arrays[0]),) + shape
            return outcome, np.empty(shape) if outcome.per_row is None else outcome.per_row.reshape(shape)
        if outcome.per_row is not None:
            return outcome, outcome.per_row if layout.is_reverse else outcome.per_row.T
        if layout.places is None:
            return outcome, outcome.vector[: math.prod(shape)].reshape(shape)
        slopes = np.zeros(shape)
        slopes.ravel()[layout.places] = outcome.vector
        return outcome, slopes

    def _use(self, job: Job, guard: Guard) -> tuple[Runner, Layout]:
        loaded = self.load(job, guard)
        assert loaded is not None
        self._in_use[job] = loaded
        return loaded

    def _mended(
        self,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray,
        strict: bool,
        attempt: tuple[Outcome, np.ndarray],
    ) -> tuple[float, np.ndarray]:
        """`attempt` is what `_run` gave for these rows."""
        outcome, answer = attempt
        if not any(_fault(job, outcome, answer)):
            return outcome.mean, answer
        if len(rows) == 1:
            with at_row(rows[0] if self.trace.has_rows else None):
                mean, mended = self._eagerly(job, theta, arrays, rows[0], strict, as_values=not outcome.is_alarmed)
            return mean, mended.reshape(answer.shape)

        halves = np.array_split(rows, 2)
        attempts = [self._run(job, theta, [array[half] for array in arrays], None) for half in halves]
        gravest_first = (0, 1) if _fault(job, *attempts[0]) >= _fault(job, *attempts[1]) else (1, 0)
        found = {side: self._mended(job, theta, arrays, halves[side], strict, attempts[side]) for side in gravest_first}
        (first_mean, first), (second_mean, second), share = found[0], found[1], len(halves[0]) / len(rows)
        mean = first_mean * share + second_mean * (1 - share)
        if job in (RESULTS, JACOBIAN):
            return mean, np.concatenate([first, second])
        return mean, first * share + second * (1 - share)

    def _eagerly(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], row: int, strict: bool, as_values: bool
    ) -> tuple[float, np.ndarray]:
        """A row that is given `as_values` has labels, which make for a better message."""
        parameters = self.trace.parameters
        substitution = Substitution(dict(zip(parameters, theta.tolist())), own_number)

        def answer() -> tuple[float, np.ndarray]:
            results = list(map(as_value, self._player.play(arrays, row, as_values=as_values).flat))
            if job is RESULTS:
                return 0.0, np.array(numbers_of(tuple(results)))
            # In a Hessian the later results are the first one's slopes, whose own pass says best what is wrong.
            sound = list(takewhile(lambda result: math.isfinite(result.data) or not strict, results))
            own_inputs = {node: node.inputs for node in substitution.inputs}  # computed beforehand, from other numbers
            try:
                for node, inputs in substitution.inputs.items():
                    node.inputs = inputs
                slopes = as_numbers.jacobian(nodes_since(0, sound)[0], parameters, sound, strict)
                if len(sound) < len(results):
                    raise result_is_not_finite(results[len(sound)])
            finally:
                for node, inputs in own_inputs.items():
                    node.inputs = inputs
            return results[0].data if job is GRADIENT else 0.0, slopes

        return substitution.run(answer)


def _reads_only_inputs(trace: Trace) -> bool:
    reads = trace.substitution
    return not (trace.assumed or reads.inputs or reads.gradients_read or reads.read_by_other_threads)


def _fault(job: Job, outcome: Outcome, answer: np.ndarray) -> _Fault:
    is_alarmed, is_finite = outcome.is_alarmed, math.isfinite(outcome.mean)
    has_nan_slope = job is not RESULTS and outcome.saw_nan and bool(np.isnan(answer).any())
    return _Fault(is_alarmed, not (is_alarmed or is_finite), has_nan_slope and is_finite and not is_alarmed)


class _Pinned:
    """Some Values, and the numbers that they are meant to keep."""

    def __init__(self, pairs: Iterable[tuple[Value, float]]) -> None:
        self.values, self._numbers = tuple(zip(*pairs)) or ((), ())

    def have_moved(self) -> bool:
        return numbers_of(self.values) != self._numbers
