"""`Executable`: runs a recording on arrays. All compiled code is run from here.

It runs the plain program, which is nearly always enough. If a derivative comes out as NaN, that may be only a 0 × inf
on a path that is cut, so it runs a program that guards against those. If something is still wrong, it finds the rows
at fault by halving. The eager engine then gives the answer for those rows, or the error that names the op.

Building a long program takes as long as many eager rows do. So where a fault is likely, one eager row goes first.
"""

import math
import threading
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from contextvars import copy_context
from enum import Enum
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..calculus import float_jacobian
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
from .eager import is_strict
from .interface import Backend, Captured, Descent, Outcome, Runner
from .ir.passes import optimize
from .ir.program import Program
from .process import without_collecting
from .trace.branch_effects import Surroundings
from .trace.builder import Guard
from .trace.failing_scans import Shortcut, has_a_long_scan, watching_program
from .trace.gradient import forward_program, gradient_program
from .trace.jacobian import Layout, jacobian_program
from .trace.substitution import Substitution, own_number
from .trace.tracing import Trace

# A function that can reach one of these packages may do some of its work in another thread.
_THREADING = {"threading", "concurrent", "multiprocessing", "queue", "_queue", "asyncio", "joblib"}
_MOST_DRAWS_AT_ONCE = 2**20
_LEAST_ROWS_AT_ONCE = 256  # however many draws they take, since fewer would leave lanes and threads idle
_LEAST_OPERATIONS_OF_A_LONG_PROGRAM = 5000  # which takes long enough to build that an eager row is worth trying first


class Job(Enum):
    """What a program gives, besides the function's mean over the rows."""

    RESULTS = "the results for each row"
    GRADIENT = "the gradient of that mean"
    JACOBIAN = "for each row, the derivative of each result by each parameter"
    MEAN_JACOBIAN = "the mean of those derivatives over the rows"
    SOUND_STEPS = "for one row, how far each long scan gets before it meets inf or NaN"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every call hashes a job


RESULTS, GRADIENT, JACOBIAN, MEAN_JACOBIAN, SOUND_STEPS = Job


class Executable:
    """A recording, and the compiled programs built from it so far."""

    def __init__(
        self, trace: Trace, state: State, row_runner: RowRunner, backend: Backend, previous: "Executable | None"
    ) -> None:
        """`state` is all that the function could reach when it was recorded. `previous` is of the same function."""
        self.trace, self.state, self._row_runner, self._backend = trace, state, row_runner, backend
        self._entry: CacheEntry = CacheEntry(trace, backend, previous._entry if previous else None)
        self._in_use: dict[Job, tuple[Runner, Layout]] = {}  # each job's plain program, until it has needed a guard
        self._jacobian_shape = *trace.result_shape, len(trace.parameters)
        self._lock = threading.RLock()  # programs are built one at a time, as each adds to the trace's recording
        self._is_intact = True  # false while the recording is added to, and for good if that is cut short
        self._captured, self._lifted = Snapshot(trace.captured), list(trace.lifted.values())
        self._has_captured = bool(trace.captured or trace.lifted)
        self.is_likely_to_fail = False  # whether the eager call that checked the recording gave inf or NaN

        # Where a Value's number is built into the program, the program holds only while that number stays.
        substitution, self._reads_only_inputs = trace.substitution, trace.reads_only_inputs()
        in_threads = set(substitution.read_by_other_threads if state.packages & _THREADING else ())
        self._built_in = _ExpectedNumbers([*trace.assumed.items(), *zip(in_threads, map(own_number, in_threads))])
        self.fixed_theta: dict[int, float] = {}  # the numbers of the parameters among those, by index
        if in_threads:
            self.fixed_theta = {
                at: own_number(value) for at, value in enumerate(trace.parameters) if value in in_threads
            }
        self.outside_values = *self._captured.values, *self._built_in.values

        # A Value computed from a parameter outside the function goes with the numbers that it was computed from.
        self.computed_beforehand = list(substitution.computed_beforehand)
        self._origins = _ExpectedNumbers(
            (operand, number)
            for node in substitution.inputs
            for operand, number in (*zip(node.operands, node.inputs), (node, node.data))
            if operand in substitution.numbers
        )

    # ---- Whether the recording still holds ----

    def is_current(self) -> bool:
        """Whether everything that the function can read, other than the programs' inputs, is as it was."""
        if not (self._is_intact and self.state.is_unchanged()):
            return False
        if self._reads_only_inputs:
            return True
        gradients = self.trace.substitution.gradients_read.items()
        return not (self._built_in.have_changed() or any(value.grad != read for value, read in gradients))

    def accepts(self, theta: np.ndarray) -> bool:
        """Whether `theta` agrees with the parameters' numbers that are built in."""
        return all(theta[index] == number for index, number in self.fixed_theta.items())

    def is_out_of_date(self) -> bool:
        """Whether a Value that was computed beforehand no longer goes with the parameters' numbers."""
        return bool(self.computed_beforehand) and self._origins.have_changed()

    @property
    def may_be_recorded_again(self) -> bool:
        """Whether `is_recorded_again` can tell."""
        return self._is_intact and self._reads_only_inputs and not self._lifted

    def is_recorded_again(self, function: RowFunction, allows_text: bool, surroundings: Surroundings) -> bool:
        """Run the function, to see if it gives this very recording. That is quicker than making a new one."""
        with self._lock:
            try:
                self._is_intact = False  # for the child of a fork, in which the lock would stay held
                again = self.trace.again(function, allows_text, surroundings)
                return again is not None and again.reads_only_inputs() and results_of(again) == self._entry.results
            finally:
                self._is_intact = True

    # ---- Building programs ----

    @without_collecting
    def program(self, job: Job, guard: Guard, *, padded: bool = False) -> tuple[Program, Layout] | None:
        """A new, optimised program. None if it would be too large with this guard."""
        with self._lock, self.trace.recording.open():
            was_intact, self._is_intact = self._is_intact, False
            if job is RESULTS:
                found: tuple[Program, Layout] | None = forward_program(self.trace), Layout()
            elif job is GRADIENT:
                found = gradient_program(self.trace, guard, padded=padded), Layout()
            elif job is SOUND_STEPS:
                found = watching_program(self.trace), Layout()
            else:
                found = jacobian_program(self.trace, guard, averaged=job is MEAN_JACOBIAN, padded=padded)
            self._is_intact = was_intact
        return found and (optimize(found[0]), found[1])

    @without_collecting
    def _load(self, job: Job, guard: Guard = Guard.NONE) -> tuple[Runner, Layout] | None:
        """That program, ready to run, from the cache if it is there."""
        programs = self._entry.programs
        if (job, guard) not in programs:
            found = self.program(job, guard, padded=self._backend.pads_rows)
            programs.setdefault((job, guard), found and (self._backend.load(found[0]), found[1]))
        return programs[job, guard]

    def ready(self, job: Job) -> tuple[Runner, Layout]:
        """The program that is in use for this job. It is built now if there is none yet."""
        loaded = self._in_use.get(job) or self._load(job)
        assert loaded is not None
        return self._in_use.setdefault(job, loaded)

    # ---- Running them ----

    def run(
        self,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None,
        strict: bool,
        row_numbers: np.ndarray | None = None,
    ) -> tuple[float, np.ndarray]:
        """The function's mean over these rows, or over all of them, and what the job is for.

        If the arrays are only a part of the user's data, an error calls their rows by these `row_numbers`.
        """
        if self.trace.draw_count and len(arrays) == len(self.trace.arguments):
            return self.run_with_draws(job, theta, arrays, rows, strict)[:2]
        if self.is_likely_to_fail and strict and job is not RESULTS:
            self._try_the_first_row(job, theta, arrays, 0 if rows is None else rows[0], row_numbers)
        outcome, answer = self._attempt(job, theta, arrays, rows)
        if not outcome.saw_nan and math.isfinite(outcome.mean):
            return outcome.mean, answer

        fault = _fault(job, outcome, answer)
        may_be_a_cut = fault.has_nan_derivative and self._in_use[job] is self._load(job)
        all_rows = np.arange(len(arrays[0]) if arrays else 1) if rows is None else rows
        if may_be_a_cut and strict and self._is_long and (job, Guard.ALL) not in self._entry.programs:
            # If the eager engine refuses the first row that has a NaN, no guard can help.
            row = self._first_faulty_row(job, theta, arrays, all_rows)
            self._eagerly(job, theta, arrays, row, row_numbers, strict)
        guarded = self._load(job, Guard.ALL) if may_be_a_cut else None
        if guarded:
            self._in_use[job] = guarded
            return self.run(job, theta, arrays, rows, strict, row_numbers)
        may_be_a_cut |= fault.has_nan_derivative and self.trace.recording.has_loops  # no guard sees across steps
        may_be_a_cut |= fault.has_nan_derivative and self.trace.recording.has_lookups  # nor which rows were picked
        if not (fault.has_bad_input or may_be_a_cut or (strict and any(fault))):
            return outcome.mean, answer
        with np.errstate(all="ignore"):
            mean, answer = self._by_halving(job, theta, arrays, all_rows, row_numbers, strict, (outcome, answer))
        if strict:
            _require_a_sound_total(job, mean, answer)
        return mean, answer

    def descend(
        self, descent: Descent, arrays: Sequence[np.ndarray], order: np.ndarray, size: int
    ) -> tuple[int, float]:
        """See `Runner.descend`. It takes no steps if the function draws, since draws are made for each batch."""
        if self.trace.draw_count or variables_in_play():
            return 0, 0.0
        runner, _ = self.ready(GRADIENT)
        return runner.descend(descent, self.captured_numbers(), arrays, order, size)

    def run_with_draws(
        self,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None,
        strict: bool,
        taken: Sequence[float] = (),
    ) -> tuple[float, np.ndarray, list[np.ndarray]]:
        """`run`, with one more array: the random numbers that the eager engine would draw for these rows.

        The first of those may have been `taken` from the stream already. They are drawn for one chunk of rows at a
        time, so that they never fill the memory. The last chunk's arrays are returned too.
        """
        count, width = len(rows) if rows is not None else len(arrays[0]) if arrays else 1, self.trace.draw_count
        size = max(_MOST_DRAWS_AT_ONCE // width // _LEAST_ROWS_AT_ONCE, 1) * _LEAST_ROWS_AT_ONCE
        mean, answer = 0.0, np.zeros(())
        for start in range(0, count, size):
            span = slice(start, min(start + size, count))
            row_numbers = np.arange(span.start, span.stop) if rows is None else rows[span]
            chunk = [array[span if rows is None else row_numbers] for array in arrays]
            draws = stream()((len(row_numbers) * width - len(taken),))
            if taken:
                draws, taken = np.concatenate([taken, draws]), ()
            chunk.append(draws.reshape(-1, width))
            chunk_mean, chunk_answer = self.run(job, theta, chunk, None, strict, row_numbers)
            if count <= size:
                return chunk_mean, chunk_answer, chunk

            share = len(row_numbers) / count
            mean += chunk_mean * share
            if job in (RESULTS, JACOBIAN):
                if not start:
                    answer = np.empty((count, *chunk_answer.shape[1:]))
                answer[span] = chunk_answer
            else:
                with np.errstate(all="ignore"):
                    answer = answer + chunk_answer * share
        if strict:
            _require_a_sound_total(job, mean, answer)
        return mean, answer, chunk

    def captured_numbers(self) -> Captured:
        """The numbers of the Values from outside, and then the constants that have been made inputs."""
        captured = self._captured.numbers() if self._captured.values else ()
        return np.concatenate([captured, self._lifted]) if self._lifted else captured

    def _attempt(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None
    ) -> tuple[Outcome, np.ndarray]:
        """Run the job's program once. Returns its outcome, and the answer from that in its proper shape."""
        runner, layout = self._in_use.get(job) or self.ready(job)
        trace = self.trace
        if variables_in_play():
            refuse_to_cut([*trace.parameters, *self.outside_values])
        captured = self.captured_numbers() if self._has_captured else ()
        if arrays and not trace.has_rows:
            captured, arrays = np.concatenate([captured, *arrays], axis=None), ()
        if job is GRADIENT:
            outcome = runner.run(theta, captured, arrays, rows)
            return outcome, outcome.vector

        outcome = runner.run(theta, captured, arrays if layout.directions is None else [layout.directions], rows)
        if job is SOUND_STEPS:
            return outcome, outcome.vector if outcome.per_row is None else outcome.per_row[0]
        shape = trace.result_shape if job is RESULTS else self._jacobian_shape
        if trace.has_rows and job is not MEAN_JACOBIAN:
            shape = (len(arrays[0]),) + shape
            return outcome, np.empty(shape) if outcome.per_row is None else outcome.per_row.reshape(shape)
        if outcome.per_row is not None:
            return outcome, (outcome.per_row if layout.is_reverse else outcome.per_row.T).reshape(shape)
        if layout.places is None:
            return outcome, outcome.vector[: math.prod(shape)].reshape(shape)
        jacobian = np.zeros(shape)
        jacobian.ravel()[layout.places] = outcome.vector
        return outcome, jacobian

    # ---- When a run gives inf or NaN ----

    @property
    def _is_long(self) -> bool:
        """Whether building a program takes far longer than an eager row, as it does not with a loop."""
        return len(self.trace.computed) >= _LEAST_OPERATIONS_OF_A_LONG_PROGRAM and not self.trace.recording.has_loops

    def _try_the_first_row(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], row: int, row_numbers: np.ndarray | None
    ) -> None:
        """Raise the first row's error, if it has one, before time is spent on building a long program.

        Bad input in a later row would be the worse fault, and only the program can look for that.
        """
        may_have_bad_input = self.trace.has_rows and self.trace.recording.requirements
        if self._is_long and (job, Guard.NONE) not in self._entry.programs and not may_have_bad_input:
            self._eagerly(job, theta, arrays, row, row_numbers, strict=True)
        self.is_likely_to_fail = False

    def _first_faulty_row(self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray) -> int:
        """The first of these rows that has a fault, or the last if none has."""
        while len(rows) > 1:
            first, second = np.array_split(rows, 2)
            attempt = self._attempt(job, theta, [array[first] for array in arrays], None)
            rows = first if any(_fault(job, *attempt)) else second
        return rows.item()

    def _by_halving(
        self,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray,
        row_numbers: np.ndarray | None,
        strict: bool,
        attempt: tuple[Outcome, np.ndarray],
    ) -> tuple[float, np.ndarray]:
        """The mean and the answer, with each faulty row's from the eager engine. `attempt` was for these rows."""
        outcome, answer = attempt
        if not any(_fault(job, outcome, answer)):
            return outcome.mean, answer
        if len(rows) == 1:
            if strict and _fault(job, outcome, answer).has_bad_result and has_a_long_scan(self.trace):
                self._try_a_shortcut(theta, arrays, rows[0], row_numbers)
            mean, eager = self._eagerly(job, theta, arrays, rows[0], row_numbers, strict, not outcome.is_alarmed)
            return mean, eager.reshape(answer.shape)

        halves = np.array_split(rows, 2)
        attempts = [self._attempt(job, theta, [array[half] for array in arrays], None) for half in halves]
        worst_first = (0, 1) if _fault(job, *attempts[0]) >= _fault(job, *attempts[1]) else (1, 0)
        found = {
            at: self._by_halving(job, theta, arrays, halves[at], row_numbers, strict, attempts[at])
            for at in worst_first
        }
        (first_mean, first), (second_mean, second) = found[0], found[1]
        share = len(halves[0]) / len(rows)
        mean = first_mean * share + second_mean * (1 - share)
        if job in (RESULTS, JACOBIAN):
            return mean, np.concatenate([first, second])
        return mean, first * share + second * (1 - share)

    @without_collecting
    def _try_a_shortcut(
        self, theta: np.ndarray, arrays: Sequence[np.ndarray], row: int, row_numbers: np.ndarray | None
    ) -> None:
        """Raise the error for this row's result, if a few steps of its scans are enough to name the op."""
        _, numbers = self._attempt(SOUND_STEPS, theta, [array[[row]] for array in arrays], None)
        substitution = Substitution(dict(zip(self.trace.parameters, theta.tolist())), own_number)
        play = partial(self._play, arrays, row, strict=True, as_values=True)
        if error := substitution.run(partial(Shortcut(self.trace, numbers.tolist()).error_of, play)):
            with self._at_row(row, row_numbers):
                raise error

    def _play(self, arrays: Sequence[np.ndarray], row: int, strict: bool, as_values: bool) -> list[Value]:
        context = copy_context()
        context.run(is_strict.set, strict)
        return list(map(as_value, context.run(self._row_runner.play, arrays, row, as_values=as_values).flat))

    def _at_row(self, row: int, row_numbers: np.ndarray | None) -> AbstractContextManager[None]:
        number = row if row_numbers is None else row_numbers[row]
        return at_row(number if self.trace.has_rows else None)

    @without_collecting
    def _eagerly(
        self,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        row: int,
        row_numbers: np.ndarray | None,
        strict: bool,
        as_values: bool = True,
    ) -> tuple[float, np.ndarray]:
        """Do the job for one row. A row that is given `as_values` has labels, which make for a better message."""
        parameters = self.trace.parameters
        substitution = Substitution(dict(zip(parameters, theta.tolist())), own_number)

        def answer() -> tuple[float, np.ndarray]:
            results = self._play(arrays, row, strict, as_values)
            if job is RESULTS:
                return 0.0, np.array(numbers_of(tuple(results)))
            # In a Hessian the later results are the first one's gradient, whose own pass says best what is wrong.
            finite = list(takewhile(lambda result: math.isfinite(result.data) or not strict, results))
            own_inputs = {node: node.inputs for node in substitution.inputs}  # computed beforehand, from other numbers
            try:
                for node, inputs in substitution.inputs.items():
                    node.inputs = inputs
                jacobian = float_jacobian.jacobian(nodes_since(0, finite)[0], parameters, finite, strict)
                if len(finite) < len(results):
                    raise result_is_not_finite(results[len(finite)])
            finally:
                for node, inputs in own_inputs.items():
                    node.inputs = inputs
            return results[0].data if job is GRADIENT else 0.0, jacobian

        with self._at_row(row, row_numbers), np.errstate(all="ignore"):
            return substitution.run(answer)


def _require_a_sound_total(job: Job, mean: float, answer: np.ndarray) -> None:
    if job is not RESULTS and (np.isnan(answer).any() or not math.isfinite(mean)):
        raise FloatingPointError("no single row is at fault, but adding the rows up overflows or gives inf − inf")


class _Fault(NamedTuple):
    """What is wrong with a run, worst first: bad input is the likeliest cause, and a NaN derivative often an effect."""

    has_bad_input: bool = False
    has_bad_result: bool = False
    has_nan_derivative: bool = False


def _fault(job: Job, outcome: Outcome, answer: np.ndarray) -> _Fault:
    if outcome.is_alarmed:
        return _Fault(has_bad_input=True)
    if not math.isfinite(outcome.mean):
        return _Fault(has_bad_result=True)
    return _Fault(has_nan_derivative=job is not RESULTS and outcome.saw_nan and bool(np.isnan(answer).any()))


class _ExpectedNumbers:
    """Some Values, each with the number that it is expected to keep."""

    def __init__(self, pairs: Iterable[tuple[Value, float]]) -> None:
        self.values, self._numbers = tuple(zip(*pairs)) or ((), ())

    def have_changed(self) -> bool:
        return numbers_of(self.values) != self._numbers
