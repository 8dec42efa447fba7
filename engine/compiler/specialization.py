"""`Specialization`: a function for one shape of row. It decides when the function is recorded, and records it.

Recording means running the user's code on symbols, so whatever that run writes has to be taken back. Most functions
write to nothing, and `record_if_pure` is all that they need. A function such as

    def __call__(self, x):
        self.last = self.w * x
        return self.last

takes two steps:

1. `try_out` calls it on the eager engine, and finds that it writes to `self.last`.
2. `record` puts a `Leftover` there, which refuses to be read, runs the function on symbols, and restores `self.last`.

Either way, the recording of any code of the user's is then compared with an eager call on a real row.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.node import number_of
from ..data.rows import Argument, RowFunction, RowRunner
from ..ops.random import replaying
from ..state import Changes, NamedState, State, has_other_threads
from ..state.reachable import Entry
from ..value import Value
from .checks import agreement, side_effects
from .executable import Executable
from .interface import Backend
from .process import without_collecting
from .trace.branch_effects import Surroundings
from .trace.refusals import CannotFork, NotCompilable, TooLarge, read_in_another_thread
from .trace.substitution import watching_gradients, watching_missing_attributes
from .trace.tracing import Trace, require_a_narrow_row

_ADVICE = (
    "In a compiled function the row's numbers are Values too: use cg. functions such as cg.exp on them, "
    "and cg.pick(sequence, index) to look up."
)


class Trial(NamedTuple):
    """One eager call of the function."""

    row: int
    results: np.ndarray | None  # None if it raised an error
    draws: Sequence[float] = ()  # the random numbers that it took


class Specialization:
    """A function, and its latest recording. Unless it `has_rows`, each of its arguments is a single row."""

    def __init__(
        self,
        function: RowFunction,
        parameters: Sequence[Value],
        arguments: Sequence[Argument],
        backend: Backend,
        has_rows: bool = True,
    ) -> None:
        require_a_narrow_row(arguments, has_rows)
        self.function, self.parameters, self.arguments = function, parameters, arguments
        self._backend, self._has_rows = backend, has_rows
        self.row_runner = RowRunner(function, arguments)
        self.state: State | None = None  # all that the function can reach, as it was last seen
        self.executable: Executable | None = None
        self.is_pure = False  # whether the latest attempt to record it succeeded, and it wrote to nothing
        # What the user has asked to compile may count its calls and print, though that then happens only now and then.
        self._is_asked_for = False
        self._swallowed: side_effects.Errors = {}  # by an `except` in the latest run on symbols

    def current(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> Executable:
        """The executable of a function that the user has asked to compile. It is recorded only if need be."""
        executable = self.executable
        if not (executable and executable.is_current()) or (executable.fixed_theta and not executable.accepts(theta)):
            executable = self._record_on_request(arrays)
            if not executable.accepts(theta):
                raise read_in_another_thread()
        return executable

    def current_state(self, is_out_of_date: bool = False) -> State:
        """All that the function can change, as it stands now. With no other thread, that is all that it can reach."""
        state = self.state
        if state is None or is_out_of_date or not state.is_unchanged() or self._misses_attributes(state):
            state = self.state = State(self.function)
            self.row_runner.as_objects = "data" in state.names
        else:
            state.catch_up()
        if state.has_users_code and has_other_threads():
            named = NamedState(self.function, state)
            # If a change cannot be told from another thread's, `fit` and `predict` can still go to the eager engine.
            return state if self._is_asked_for and named.may_miss_a_change else named
        return state

    def _misses_attributes(self, state: State) -> bool:
        """That test looks at every weight. So `fit` and `predict` skip it for code that has been doing without."""
        return (state.may_use_any_attribute or self._is_asked_for or not self.is_pure) and state.misses_attributes()

    @without_collecting
    def record_if_pure(self, state: State, arrays: Sequence[np.ndarray]) -> Executable | None:
        """Record the function with no eager call first. If it fails or writes, undo that and return None."""
        self.is_pure = False
        try:
            trace, _, changes = self._trace(state, set())
        except Exception as error:  # an eager call will show whether the function or the recording is at fault
            if isinstance(error, TooLarge | CannotFork) or not state.has_users_code:
                raise
            return None
        if state.has_users_code and (changes or state.may_have_grown()):
            return None
        executable = self._checked_executable(trace, state, arrays, [])
        self.is_pure = True
        return executable

    def try_out(
        self, state: State, rows: Iterable[int], call: Callable[[int, State], Trial], is_first: bool = True
    ) -> tuple[list[Trial], State, Changes] | None:
        """`call` the function on rows until it is clear what each call changes. None if the rows run out before that.

        The very first call may build things that later ones only use, so its changes do not count.
        Returns the calls, the state before the last one, and what that one changed.
        """
        trials = []
        for row in rows:
            trials.append(call(row, state))
            changes = state.changes()
            if not (is_first and (changes or state.may_have_grown())):
                return trials, state, changes
            state, is_first = self.current_state(is_out_of_date=True), False
        return None

    @without_collecting
    def record(self, state: State, arrays: Sequence[np.ndarray], trials: list[Trial], changes: Changes) -> Executable:
        """Record a function whose last trial made these `changes`. Everything is left as `state` has it."""
        self.is_pure = False
        trial = trials[-1]
        if changes.is_out_of_reach and not self._is_asked_for:
            raise side_effects.keeps_state(state)
        side_effects.refuse_changed_contents(changes, state, lambda: self._replay(arrays, trial.row, None, trial.draws))
        try:
            trace, filled, written = self._trace(state, changes.entries)
            if written.entries - filled:  # the eager call wrote the very objects that were there, such as True or 0
                trace, filled, written = self._trace(state, changes.entries | written.entries)
        except Exception as error:
            if trial.results is None or isinstance(error, NotCompilable):
                raise
            # It ran on plain numbers, so it is the symbols that it cannot take.
            raise NotCompilable(f"{str(error).removesuffix('.')}. {_ADVICE}").with_traceback(
                error.__traceback__
            ) from None
        if written.entries - filled or written.contents:
            raise side_effects.keeps_state(state)
        executable = self._checked_executable(trace, state, arrays, trials)
        self.is_pure = not filled
        return executable

    def _record_on_request(self, arrays: Sequence[np.ndarray]) -> Executable:
        """No eager call is due here, so the symbols go first, and a function that is far too large is refused at once.

        A function that writes to something is left with the effects of one eager call, or of none if it is refused.
        """
        self._is_asked_for = True
        first = self.current_state()
        side_effects.refuse_iterators(first)
        if executable := self.record_if_pure(first, arrays):
            return executable
        try:
            tried = self.try_out(first, [0, agreement.sample_row(arrays)], partial(self._replay, arrays))
            assert tried is not None
            trials, state, changes = tried
            state.restore()
            return self.record(state, arrays, trials, changes)
        except BaseException:
            first.restore()
            raise

    def _replay(
        self, arrays: Sequence[np.ndarray], row: int, state: State | None, draws: Sequence[float] = ()
    ) -> Trial:
        """An eager call that leaves the stream of random numbers where it is."""
        try:
            with replaying(draws):
                return Trial(row, self.row_runner.play(arrays, row, state.restore if state else None))
        except NotCompilable:
            raise
        except Exception:  # bad input, which the compiled code refuses in its turn
            return Trial(row, None)

    def _replay_and_undo(self, arrays: Sequence[np.ndarray], row: int, state: State) -> Trial:
        try:
            return agreement.with_short_loops(partial(self._replay, arrays, row, state))
        finally:
            state.restore()

    def _trace(self, state: State, written: set[Entry]) -> tuple[Trace, set[Entry], Changes]:
        """Run the function on symbols, with a `Leftover` in the entries that it is known to write, and undo the run.

        Returns the trace, the entries that held the `Leftover`, and all that the run had changed.
        """
        leftover = side_effects.Leftover(may_count=self._is_asked_for)

        def undo() -> None:
            state.restore()
            state.replace(written, leftover)

        def effects() -> Hashable:
            untouched = state.entries_holding(leftover) if written else ()
            return state.changes().places, frozenset(untouched)

        def start_again() -> None:
            self._swallowed.clear()
            undo()

        run: Callable[[], Trace] = partial(self._same_or_new_trace, Surroundings(state, undo, start_again, effects))
        if not state.names.isdisjoint(("grad", "grads", "zero_grad", "backward")):
            run = partial(watching_gradients, run)
        if state.whole.may_use_any_attribute:
            run = partial(watching_missing_attributes, run)
        try:
            filled = state.replace(written, leftover)
            trace = run()
            if filled and not self._is_asked_for and state.entries_holding(leftover):
                raise side_effects.keeps_state(state)  # it has been passed along, as in a queue
            changes = state.changes()
            if changes or filled:
                state.restore()
        except BaseException:  # Ctrl-C among them, even if it comes during the `restore` above
            state.restore()
            raise
        return trace, filled, changes

    def _same_or_new_trace(self, surroundings: Surroundings) -> Trace:
        last, allows_text, state = self.executable, self._is_asked_for, surroundings.state
        if last and last.may_be_recorded_again and last.state.codes == state.whole.codes:
            with side_effects.watching(state, for_errors=False):
                if last.is_recorded_again(self.function, allows_text, surroundings):
                    return last.trace
            surroundings.start_again()
        with side_effects.watching(state) as self._swallowed:
            return Trace(self.function, self.parameters, self.arguments, surroundings, self._has_rows, allows_text)

    def _checked_executable(
        self, trace: Trace, state: State, arrays: Sequence[np.ndarray], trials: list[Trial]
    ) -> Executable:
        """Make the trace the current executable, or raise NotCompilable if it differs from the eager function."""
        executable = self.executable
        rows: list[int] = []  # to compare on, besides those of the trials
        if executable is None or executable.trace is not trace:
            self._refuse_swallowed_errors(trace, state, arrays)
            agreement.leave_odd_rows_to_the_eager_engine(trace, state)
            executable = Executable(trace, state, self.row_runner, self._backend, executable)
            if not trials:
                rows = [agreement.sample_row(arrays)]
        if state.has_users_code and not executable.is_out_of_date():
            if agreement.asks_for_types(state):
                rows = agreement.extreme_rows(arrays)
            if trace.recording.has_loops:  # the trials ran every step, which would take long to follow
                trials, rows = [], rows or [trial.row for trial in trials]
            for row, results, draws in trials + [self._replay_and_undo(arrays, row, state) for row in rows]:
                if results is not None:
                    agreement.require_agreement(trace, arrays, row, draws, results, state)
                    executable.is_likely_to_fail = not all(math.isfinite(number_of(each)) for each in results.flat)
        if state.whole.may_use_any_attribute and state.whole.misses_attributes():
            state = self.current_state()  # which watches the Values that were asked for a missing attribute
        self.executable, executable.state = executable, state.whole
        return executable

    def _refuse_swallowed_errors(self, trace: Trace, state: State, arrays: Sequence[np.ndarray]) -> None:
        """If only a symbol raises an error, as in `float(x)`, the `except` that was recorded is the wrong path."""
        swallowed, self._swallowed = self._swallowed, {}
        if not swallowed:
            return
        with side_effects.watching(state) as on_numbers:
            self._replay_and_undo(arrays, agreement.sample_row(arrays), state)
        for (line, kind), error in swallowed.items():
            if (line, kind) not in on_numbers and error not in trace.errors_of_paths:
                raise NotCompilable(f"{error}. {_ADVICE}").at(line)
