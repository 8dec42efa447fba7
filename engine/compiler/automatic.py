"""`Automatic`: compiles a function unasked, for `fit` and `predict`, and so has to do just what a plain loop would.

It assumes nothing about the user's code, and records it afresh. Unless that code wrote to nothing last time, the first
row is run on the eager engine before that, as the loop would run it. If the function then cannot be compiled, the loop
simply goes on from the second row, and nothing has happened twice.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..data.rows import at_row
from ..ops.random import noting_draws
from ..state import State
from ..state.snapshots import Snapshot
from .checks.side_effects import refuse_iterators
from .eager import IN_TRAINING, EagerRows, only, out_of_date
from .executable import GRADIENT, RESULTS, Executable, Job
from .interface import Descent
from .specialization import Specialization, Trial, read_in_another_thread
from .trace.refusals import NotCompilable

_ROWS_WORTH_A_RECORDING = 8


class _LastRow(NamedTuple):
    theta: np.ndarray
    arrays: list[np.ndarray]
    share: float  # of the batch's mean, or 0 if no gradient was taken


class Automatic:
    """Serves for as long as no other code of the user's runs. Call `finish` before any does.

    `snapshot` is of the parameters, whose numbers may be left at any `theta` that has been used. If the function
    sets a parameter's `.data`, `theta` follows. `report` is told if the function has to run on the eager engine.
    """

    def __init__(
        self, specialization: Specialization, snapshot: Snapshot, report: Callable[[NotCompilable], None]
    ) -> None:
        self._specialization, self._snapshot, self._report = specialization, snapshot, report
        self.executable: Executable | None = None
        self.is_refused = False
        self._eager: EagerRows | None = None
        self._has_run = self._leaves_state = False
        self._draws_taken: list[float] = []  # by the rows that were run ahead
        self._last_row: _LastRow | None = None

    @property
    def runs_users_code(self) -> bool:
        """Whether it does so at each use, and not only to record it."""
        return self.is_refused or self._leaves_state

    @property
    def is_all_our_own(self) -> bool:
        """Whether the function had no code of the user's when it was last seen."""
        return (state := self._specialization.state) is not None and not state.has_users_code

    @property
    def is_the_same_in_any_mode(self) -> bool:
        """Of our own parts, only one that draws random numbers asks whether it is in training."""
        executable = self.executable
        return executable is not None and not (executable.state.has_users_code or executable.trace.draw_count)

    def may_read(self, thing: object, *attributes: str) -> bool:
        """Whether the function can reach `thing`, and names one of these attributes."""
        state = self._specialization.look()
        return not state.names.isdisjoint(attributes) and state.reaches(thing)

    def evaluate(self, theta: np.ndarray, arrays: Sequence[np.ndarray], is_the_only_call: bool = False) -> np.ndarray:
        """The results for each row."""
        if (
            is_the_only_call
            and len(arrays[0]) < _ROWS_WORTH_A_RECORDING
            and (eager := self._for_few_rows(theta, arrays))
        ):
            return eager.evaluate(self._specialization.player, arrays)
        if executable := self.executable or self._compile(RESULTS, theta, arrays, range(len(arrays[0]))):
            return self._run(executable, RESULTS, theta, arrays, None, True)[1]
        results = self._eager_at(theta).evaluate(self._specialization.player, arrays)
        theta[:] = self._snapshot.numbers()
        return results

    def gradient(
        self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None, strict: bool = True
    ) -> tuple[float, np.ndarray]:
        """The mean over the rows and its gradient."""
        if executable := self.executable or self._compile(GRADIENT, theta, arrays, _listed(rows, arrays)):
            return self._run(executable, GRADIENT, theta, arrays, rows, strict)
        found = self._eager_at(theta).gradient(self._specialization.player, arrays, _listed(rows, arrays))
        theta[:] = self._snapshot.numbers()
        return found

    def batches(
        self,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        order: np.ndarray | None,
        size: int,
        descent: Descent | None,
    ) -> Iterator[tuple[float, np.ndarray | None, int]]:
        """One epoch's means, gradients and counts of rows. With no `order`, all the rows are one batch.

        With a `descent`, the back end may take the steps too, and those batches come as one, with no gradient.
        Without one, the steps are the user's code, and may change what the function reads.
        """
        start, count, may_descend = 0, len(arrays[0]), descent is not None and order is not None
        while start < count:
            if descent is None and self.executable and not self.executable.is_current():
                self.executable, self._has_run = None, False
            if may_descend and self.executable and not self._leaves_state:
                done, mean = self.executable.descend(descent, arrays, order[start:], size)  # type: ignore[arg-type,index]
                if may_descend := done > 0:
                    yield mean, None, done
                    start += done
                    continue
            mean, gradient = self.gradient(theta, arrays, None if order is None else order[start : start + size])
            if descent is None:
                self.finish()
            yield mean, gradient, min(size, count - start)
            start += size

    def finish(self) -> None:
        """Compiled code sets no `self.last = out`. So run the latest row once more, on the eager engine."""
        if self._last_row is not None:
            (theta, row, share), self._last_row, numbers = self._last_row, None, self._snapshot.numbers()
            try:
                eager, results = self._eager_at(theta), self._specialization.player.play(row, 0)
                if share:  # for `self.last.grad`
                    with suppress(FloatingPointError):
                        eager.gradient_of(only(results) * share)
            finally:
                self._eager_at(numbers)

    def _run(
        self,
        executable: Executable,
        job: Job,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        rows: np.ndarray | None,
        strict: bool,
    ) -> tuple[float, np.ndarray]:
        if self._draws_taken:
            arrays, rows, self._draws_taken = executable.with_draws(arrays, rows, self._draws_taken), None, []
        if not self._leaves_state:
            return executable.run(job, theta, arrays, rows, strict)
        if executable.trace.draw_count and len(arrays) == len(executable.trace.arguments):
            arrays, rows = executable.with_draws(arrays, rows), None
        found = executable.run(job, theta, arrays, rows, strict)
        share = (job is GRADIENT) / len(arrays[0] if rows is None else rows)
        self._last_row = _LastRow(theta.copy(), [array[[-1 if rows is None else rows[-1]]] for array in arrays], share)
        return found

    def _eager_at(self, theta: np.ndarray) -> EagerRows:
        if len(theta) and not np.array_equal(theta, self._snapshot.numbers(), equal_nan=True):
            self._snapshot.write(theta)
        self._eager = self._eager or EagerRows(self._specialization.parameters)
        return self._eager

    def _for_few_rows(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> EagerRows | None:
        """None if it is all our own code, which needs no new recording."""
        specialization, known = self._specialization, self._specialization.state
        if known is not None and known.has_users_code and specialization.player.has_played:
            return self._eager_at(theta)
        if self.executable or self._reuse() or not (state := specialization.look()).has_users_code:
            return None
        self._run_ahead(self._eager_at(theta), arrays, 0, state)
        return self._eager

    def _reuse(self) -> Executable | None:
        """Our own parts read nothing but what their fingerprint covers."""
        last = self._specialization.executable
        if last is not None and not (last.state.has_users_code or last.computed_beforehand) and last.is_current():
            self.executable = last
        return self.executable

    def _run_ahead(self, eager: EagerRows, arrays: Sequence[np.ndarray], row: int, state: State) -> Trial:
        earlier_draws = len(self._draws_taken)
        with at_row(row), noting_draws(self._draws_taken):
            results = eager.ahead[row] = self._specialization.player.play(arrays, row, state.restore)
        self._has_run = True
        return Trial(row, results, self._draws_taken[earlier_draws:])

    def _compile(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: Sequence[int]
    ) -> Executable | None:
        """None if these rows have to run on the eager engine."""
        try:
            executable = None if self.is_refused else self._reuse() or self._record(theta, arrays, rows)
            if executable and executable.fixed_theta:
                raise read_in_another_thread()
            if executable and executable.computed_beforehand:
                raise out_of_date(executable.computed_beforehand[0], IN_TRAINING)
            if executable:
                executable.load(job)
        except NotCompilable as refusal:
            executable, self.is_refused = None, True
            self._report(refusal)
        if executable is None:
            self._draws_taken = []
        elif self._eager:
            self._eager.ahead.clear()
        self.executable = executable
        return executable

    def _record(self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: Sequence[int]) -> Executable | None:
        specialization, state = self._specialization, self._specialization.look()
        refuse_iterators(state)
        self._leaves_state = False
        needs_no_trial = specialization.is_pure or not state.has_users_code
        if needs_no_trial and (executable := specialization.record_if_pure(state, arrays)):
            return executable
        eager = self._eager_at(theta)
        tried = specialization.try_out(
            state, rows[:2], lambda row, state: self._run_ahead(eager, arrays, row, state), is_first=not self._has_run
        )
        theta[:] = self._snapshot.numbers()
        if tried is None:
            return None
        trials, state, changes = tried
        executable = specialization.record(specialization.look() if changes else state, arrays, trials, changes)
        self._leaves_state = not specialization.is_pure
        return executable


def _listed(rows: np.ndarray | None, arrays: Sequence[np.ndarray]) -> Sequence[int]:
    return range(len(arrays[0])) if rows is None else rows.tolist()
