"""`Automatic`: compiles a function for `fit` and `predict`. Nobody asked it to, so it must do just what a loop would.

It assumes nothing about the user's code, and records it afresh. Unless that code wrote to nothing last time, the first
row is run on the eager engine before that, as the loop would run it. If the function then cannot be compiled, the loop
goes on from the second row, and nothing has happened twice.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from ..data.rows import at_row
from ..ops.random import noting_draws
from ..state import State
from ..state.snapshots import Snapshot
from .checks.side_effects import refuse_iterators
from .eager import EagerRows, computed_beforehand, single_result
from .executable import GRADIENT, RESULTS, Executable, Job
from .interface import Descent
from .specialization import Specialization, Trial
from .trace.refusals import NotCompilable, read_in_another_thread

_ROWS_WORTH_A_RECORDING = 8


class Automatic:
    """Runs a function on rows, for as long as no other code of the user's runs. Call `finish` before any does.

    `snapshot` is of the parameters, whose numbers may be left at any `theta` that has been used. If the function
    sets a parameter's `.data`, `theta` follows. `report` is told if the function has to run on the eager engine.
    """

    def __init__(
        self, specialization: Specialization, snapshot: Snapshot, report: Callable[[NotCompilable], None]
    ) -> None:
        self._specialization, self._snapshot, self._report = specialization, snapshot, report
        self.executable: Executable | None = None
        self.is_refused = False
        self._has_run = False  # whether the function has had its first eager call
        self._overwrites = False  # whether it compiled although it writes to something, as `self.last = out` does
        self._results_ahead: dict[int, np.ndarray] = {}  # of the rows that were run eagerly before the recording
        self._draws_ahead: list[float] = []  # the random numbers that those rows took
        self._last_row: Callable[[], None] | None = None  # runs the latest compiled row on the eager engine

    @property
    def runs_users_code(self) -> bool:
        """Whether the user's code runs at each use, and not only to be recorded."""
        return self.is_refused or self._overwrites

    @property
    def is_all_our_own(self) -> bool:
        """Whether the function had no code of the user's when it was last seen."""
        state = self._specialization.state
        return state is not None and not state.has_users_code

    @property
    def is_the_same_in_any_mode(self) -> bool:
        """Whether training mode makes no difference. Of our own parts, only those that draw random numbers ask."""
        executable = self.executable
        return executable is not None and not (executable.state.has_users_code or executable.trace.draw_count)

    def may_read(self, thing: object, *attributes: str) -> bool:
        """Whether the function can reach `thing`, and names one of these attributes."""
        state = self._specialization.current_state()
        return not state.names.isdisjoint(attributes) and state.reaches(thing)

    def evaluate(self, theta: np.ndarray, arrays: Sequence[np.ndarray], is_the_only_call: bool = False) -> np.ndarray:
        """The results for each row."""
        count = len(arrays[0])
        if is_the_only_call and count < _ROWS_WORTH_A_RECORDING and self._needs_a_recording(theta, arrays):
            return self._eager_at(theta).evaluate(arrays)
        if self.executable or self._compile(RESULTS, theta, arrays, range(count)):
            return self._run(RESULTS, theta, arrays, None, True)[1]
        results = self._eager_at(theta).evaluate(arrays)
        theta[:] = self._snapshot.numbers()
        return results

    def gradient(
        self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None = None, strict: bool = True
    ) -> tuple[float, np.ndarray]:
        """The mean over these rows, or over all of them, and its gradient."""
        if not self.executable:
            listed = range(len(arrays[0])) if rows is None else rows.tolist()
            if not self._compile(GRADIENT, theta, arrays, listed):
                found = self._eager_at(theta).gradient(arrays, listed)
                theta[:] = self._snapshot.numbers()
                return found
        return self._run(GRADIENT, theta, arrays, rows, strict)

    def batches(
        self,
        theta: np.ndarray,
        arrays: Sequence[np.ndarray],
        order: np.ndarray | None,
        size: int,
        descent: Descent | None,
    ) -> Iterator[tuple[float, np.ndarray | None, int]]:
        """Each batch's mean, gradient and count of rows, for one epoch. With no `order`, all the rows are one batch.

        With a `descent`, the back end may take the steps too. Those batches come as one, with no gradient.
        Without one, the steps are the user's code, and may change what the function reads.
        """
        start, count, may_descend = 0, len(arrays[0]), True
        while start < count:
            if descent is None and self.executable and not self.executable.is_current():
                self.executable, self._has_run = None, False
            if may_descend and descent and order is not None and self.executable and not self._overwrites:
                done, mean = self.executable.descend(descent, arrays, order[start:], size)
                if done:
                    yield mean, None, done
                    start += done
                    continue
                may_descend = False
            mean, gradient = self.gradient(theta, arrays, None if order is None else order[start : start + size])
            if descent is None:
                self.finish()
            yield mean, gradient, min(size, count - start)
            start += size

    def finish(self) -> None:
        """Compiled code sets no `self.last = out`. So this runs the latest row once more, on the eager engine."""
        run, self._last_row = self._last_row, None
        if run:
            run()

    def _run(
        self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: np.ndarray | None, strict: bool
    ) -> tuple[float, np.ndarray]:
        executable = self.executable
        assert executable is not None
        if executable.trace.draw_count:
            taken, self._draws_ahead = self._draws_ahead, []
            mean, answer, latest = executable.run_with_draws(job, theta, arrays, rows, strict, taken)
        else:
            mean, answer = executable.run(job, theta, arrays, rows, strict)
            latest = None
        if self._overwrites:
            last, count = (-1, len(arrays[0])) if rows is None else (rows[-1], len(rows))
            share = 1 / count if job is GRADIENT else 0
            row = [array[[-1]] for array in latest] if latest else [array[[last]] for array in arrays]
            self._last_row = partial(self._run_again, theta.copy(), row, share)
        return mean, answer

    def _run_again(self, theta: np.ndarray, row: list[np.ndarray], share: float) -> None:
        """`share` is the row's weight in the batch's mean, or 0 if no gradient was taken."""
        numbers = self._snapshot.numbers()
        try:
            eager = self._eager_at(theta)
            results = self._specialization.row_runner.play(row, 0)
            if share:  # so that `self.last.grad` is right too
                with suppress(FloatingPointError):
                    eager.gradient_of(single_result(results) * share)
        finally:
            self._eager_at(numbers)

    @cached_property
    def _eager(self) -> EagerRows:
        return EagerRows(self._specialization.row_runner, self._specialization.parameters, self._results_ahead)

    def _eager_at(self, theta: np.ndarray) -> EagerRows:
        """The eager engine, with the parameters set to `theta`."""
        if len(theta) and not np.array_equal(theta, self._snapshot.numbers(), equal_nan=True):
            self._snapshot.write(theta)
        return self._eager

    def _needs_a_recording(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> bool:
        """Whether the function has code of the user's, which would have to be recorded for just this call."""
        specialization, known = self._specialization, self._specialization.state
        if known and known.has_users_code and specialization.row_runner.has_played:
            return True
        self.executable = self.executable or self._reusable()
        if self.executable:
            return False
        state = specialization.current_state()
        if state.has_users_code:  # its first call may have to be undone, if it turns out to need Values for its row
            self._eager_at(theta)
            self._run_ahead(arrays, 0, state)
        return state.has_users_code

    def _reusable(self) -> Executable | None:
        """The last executable, if it is of our own parts alone. They read nothing but what their `State` watches."""
        last = self._specialization.executable
        if last and not (last.state.has_users_code or last.computed_beforehand) and last.is_current():
            return last
        return None

    def _run_ahead(self, arrays: Sequence[np.ndarray], row: int, state: State) -> Trial:
        """Run a row eagerly, as the loop would. Its results are kept, in case the function cannot be compiled."""
        earlier_draws = len(self._draws_ahead)
        with at_row(row), noting_draws(self._draws_ahead):
            results = self._results_ahead[row] = self._specialization.row_runner.play(arrays, row, state.restore)
        self._has_run = True
        return Trial(row, results, self._draws_ahead[earlier_draws:])

    def _compile(self, job: Job, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: Sequence[int]) -> bool:
        """Set `executable`, and return whether there is one. If not, these rows have to run on the eager engine."""
        if self.is_refused:
            return False
        try:
            executable = self._reusable() or self._record(theta, arrays, rows)
            if executable:
                if executable.fixed_theta:
                    raise read_in_another_thread()
                if executable.computed_beforehand:
                    raise computed_beforehand(executable.computed_beforehand[0])
                executable.ready(job)
                self.executable = executable
                self._results_ahead.clear()
                return True
        except NotCompilable as refusal:
            self.is_refused = True
            self._report(refusal)
        self._draws_ahead = []
        return False

    def _record(self, theta: np.ndarray, arrays: Sequence[np.ndarray], rows: Sequence[int]) -> Executable | None:
        """None if there are too few rows to tell what each call changes."""
        specialization = self._specialization
        state = specialization.current_state()
        refuse_iterators(state)
        self._overwrites, self._draws_ahead = False, []
        # An eager row would run every step of a scan, so there the symbols go first too.
        is_likely_pure = specialization.is_pure or not state.has_users_code or "scan" in state.names
        executable = specialization.record_if_pure(state, arrays) if is_likely_pure else None
        if executable:
            return executable
        self._eager_at(theta)
        tried = specialization.try_out(state, rows[:2], partial(self._run_ahead, arrays), is_first=not self._has_run)
        theta[:] = self._snapshot.numbers()
        if tried is None:
            return None
        trials, state, changes = tried
        executable = specialization.record(
            specialization.current_state() if changes else state, arrays, trials, changes
        )
        self._overwrites = not specialization.is_pure
        return executable
