"""`Specialization`: a function for one shape of row, and how it is recorded.

1. `try_out` calls it on the eager engine, to see what it gives and what it writes to.
2. `record` runs it on symbols, takes back what that run did, and compares the recording with the eager result.

A function that is made only of our own parts needs neither the eager call nor the comparison.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.rows import Argument, RowFunction, RowRunner
from ..ops.random import replaying
from ..state import Changes, NamedState, State, has_other_threads
from ..state.reachable import Entry
from ..value import Value
from .checks import rehearsal, side_effects
from .checks.side_effects import Leftover
from .executable import Executable
from .interface import Backend
from .process import without_collecting
from .trace.refusals import NotCompilable, TooLarge
from .trace.tracer import watching_gradients, watching_missing_attributes
from .trace.tracing import Trace, require_a_narrow_row

_FIRST_ROWS = 64
_ADVICE = (
    "In a compiled function the row's numbers are Values too: use cg. functions such as cg.exp in place of "
    "math's, cg.pick(sequence, index) to look up and cg.where to choose."
)


class Trial(NamedTuple):
    """One eager call."""

    row: int
    results: np.ndarray | None  # None if it raised an error
    draws: Sequence[float] = ()


class Specialization:
    """Unless the function `has_rows`, each of its arguments is one row."""

    def __init__(
        self,
        function: RowFunction,
        parameters: Sequence[Value],
        arguments: Sequence[Argument],
        backend: Backend,
        has_rows: bool = True,
    ) -> None:
        require_a_narrow_row(arguments)
        self.function, self.parameters, self.arguments = function, parameters, arguments
        self._backend, self._has_rows = backend, has_rows
        self.player = RowRunner(function, arguments)
        self.state: State | None = None  # all that the function can reach, as it was last seen
        self._swallowed: side_effects.Errors = {}  # by the latest run on symbols
        self.executable: Executable | None = None  # the latest
        self._is_asked_for = False  # whether the user compiled it
        self.is_pure = False  # whether the latest attempt to record it succeeded, and it wrote to nothing

    def current(self, theta: np.ndarray, arrays: Sequence[np.ndarray]) -> Executable:
        """For a function that the user has asked to compile. It is recorded only if its fingerprint has changed."""
        executable = self.executable
        if executable is not None and executable.is_current() and not executable.fixed_theta:
            return executable
        if executable is None or not executable.is_current() or not _takes(executable, theta):
            executable = self._record_on_request(arrays)
        if not _takes(executable, theta):
            raise read_in_another_thread()
        return executable

    def is_current(self) -> bool:
        """Whether it has an executable, and nothing has changed since."""
        return self.executable is not None and self.executable.is_current()

    def look(self, again: bool = False) -> State:
        """All that the function can change, as it stands now. With no other thread, that is all that it can reach."""
        state = self.state
        if state is None or again or not state.is_unchanged() or self._misses_attributes(state):
            state = self.state = State(self.function)
            self.player.as_objects = "data" in state.names
        else:
            state.catch_up()
        if state.has_users_code and has_other_threads():
            named = NamedState(self.function, state)
            # Where a change cannot be told from another thread's, `fit` and `predict` have the eager engine to go to.
            return state if self._is_asked_for and named.may_miss_a_change else named
        return state

    def _misses_attributes(self, state: State) -> bool:
        """That test looks at every weight. So `fit` and `predict` skip it for code that has been doing without."""
        return (state.may_set_attributes or self._is_asked_for or not self.is_pure) and state.misses_attributes()

    def try_out(
        self, state: State, rows: Iterable[int], play: Callable[[int, State], Trial], is_first: bool = True
    ) -> tuple[list[Trial], State, Changes] | None:
        """`play` rows until it is clear what each call changes, or give None if they run out before that.

        The first call may build things that later ones only use, so its changes do not count. Gives the calls, the
        state before the last one and what that changed.
        """
        trials = []
        for row in rows:
            trials.append(play(row, state))
            changes = state.changes()
            if not (is_first and (changes or state.may_have_grown())):
                return trials, state, changes
            state = self.look(again=True)
            is_first = False
        return None

    @without_collecting
    def record(
        self,
        state: State,
        arrays: Sequence[np.ndarray],
        trials: list[Trial],
        changes: Changes,
        on_request: bool = False,
    ) -> Executable:
        """Record a function whose last eager trial made these `changes`. It is all left as `state` has it.

        What is compiled `on_request` may count its calls and print, although that then happens only now and then.
        """
        written, trial, self.is_pure = changes.entries, trials[-1], False
        if changes.is_out_of_reach and not on_request:
            raise side_effects.keeps_state().at(side_effects.first_line(state))
        side_effects.refuse_changed_contents(changes, state, lambda: self._replay(arrays, trial))
        trace, filled, changes = self._trace(state, written, trial, on_request)
        if changes.entries - filled:  # the eager call put back the very objects that were there, such as True or 0
            trace, filled, changes = self._trace(state, written | changes.entries, trial, on_request)
        if changes.entries - filled or changes.contents:
            raise side_effects.keeps_state().at(side_effects.first_line(state))
        executable, self.is_pure = self._adopt(trace, state, arrays, trials), not filled
        return executable

    @without_collecting
    def record_if_pure(self, state: State, arrays: Sequence[np.ndarray], on_request: bool = False) -> Executable | None:
        """The same with no eager call before it. None, with nothing changed, if the function fails or writes."""
        self.is_pure = False
        try:
            trace, _, changes = self._trace(state, set(), None, on_request)
        except Exception as error:  # an eager call will show whose fault it is
            if isinstance(error, TooLarge) or not state.has_users_code:
                raise
            return None
        if state.has_users_code and (changes or state.may_have_grown()):
            return None
        executable, self.is_pure = self._adopt(trace, state, arrays, []), True
        return executable

    def _record_on_request(self, arrays: Sequence[np.ndarray]) -> Executable:
        """Here no eager call is due, so the symbols go first, and a function that is far too large is refused at once.

        Whatever the function does to its state is kept from one eager call, or if it is refused from none.
        """
        self._is_asked_for = True
        first = self.look()
        side_effects.refuse_iterators(first)
        if executable := self.record_if_pure(first, arrays, on_request=True):
            return executable
        row = _telling_row(arrays)
        try:
            tried = self.try_out(first, [0, row], lambda row, state: self._replay(arrays, Trial(row, None), state))
            assert tried is not None
            trials, state, changes = tried
            state.restore()
            return self.record(state, arrays, trials, changes, on_request=True)
        except BaseException:
            first.restore()
            raise

    def _replay(self, arrays: Sequence[np.ndarray], trial: Trial, state: State | None = None) -> Trial:
        """An eager call that takes no numbers from the stream of draws."""
        try:
            with replaying(trial.draws):
                return trial._replace(results=self.player.play(arrays, trial.row, state.restore if state else None))
        except NotCompilable:
            raise
        except Exception:  # bad input, which the compiled code refuses in its turn
            return trial._replace(results=None)

    def _trace(
        self, state: State, written: set[Entry], trial: Trial | None, on_request: bool
    ) -> tuple[Trace, set[Entry], Changes]:
        """Run the function on symbols. Also gives the entries that held a `Leftover`, and all that the run changed."""
        leftover = Leftover(may_count=on_request)

        def start_again() -> None:
            self._swallowed.clear()
            state.restore()
            state.replace(written, leftover)

        try:
            filled = state.replace(written, leftover)
            may_use_gradients = not state.names.isdisjoint(("grad", "grads", "zero_grad", "backward"))
            run = partial(self._same_or_new_trace, state, start_again, on_request)
            if (self.state or state).may_use_any_attribute:
                run = partial(watching_missing_attributes, run)
            trace = watching_gradients(run) if may_use_gradients else run()
            if filled and not on_request and state.holds(leftover):  # it has been passed along, as in a queue
                raise side_effects.keeps_state().at(side_effects.first_line(state))
            changes = state.changes()
            if changes or filled:
                state.restore()
        except BaseException as error:  # Ctrl-C among them, even if it comes during the first `restore`
            state.restore()
            has_run_eagerly = trial is not None and trial.results is not None
            if has_run_eagerly and isinstance(error, Exception) and not isinstance(error, NotCompilable):
                raise NotCompilable(f"{error}. {_ADVICE}").with_traceback(error.__traceback__) from None
            raise
        return trace, filled, changes

    def _same_or_new_trace(self, state: State, start_again: Callable[[], None], allows_text: bool) -> Trace:
        last = self.executable
        if last is not None and last.may_come_out_again and last.state.codes == (self.state or state).codes:
            with side_effects.watching(state, for_errors=False):
                if last.comes_out_again(self.function, allows_text):
                    return last.trace
            start_again()
        with side_effects.watching(state) as self._swallowed:
            return Trace(self.function, self.parameters, self.arguments, start_again, self._has_rows, allows_text)

    def _adopt(self, trace: Trace, state: State, arrays: Sequence[np.ndarray], trials: list[Trial]) -> Executable:
        """Make the executable, unless the recording differs from the eager function."""
        executable, rows = self.executable, list[int]()
        if executable is None or executable.trace is not trace:
            self._refuse_swallowed_errors(state, arrays)
            rehearsal.leave_odd_rows_to_the_eager_engine(trace, state)
            executable = Executable(trace, state, self.player, self._backend, executable)
            rows = [] if trials else [_telling_row(arrays)]
        if state.has_users_code and executable.staleness() is None:
            for row in rehearsal.unlike_rows(arrays) if rehearsal.asks_for_types(state) else rows:
                try:
                    trials.append(self._replay(arrays, Trial(row, None), state))
                finally:
                    state.restore()
            for row, results, draws in trials:
                if results is not None:
                    rehearsal.rehearse(trace, arrays, row, draws, results, state)
        if self.state and self.state.may_use_any_attribute and self.state.misses_attributes():
            self.look()  # to watch the Values that the function has asked for a missing attribute
        self.executable, executable.state = executable, self.state or state
        return executable

    def _refuse_swallowed_errors(self, state: State, arrays: Sequence[np.ndarray]) -> None:
        """If only a symbol raises an error, as in `math.log(x)`, the `except` that was recorded is the wrong path."""
        swallowed, self._swallowed = self._swallowed, {}
        if not swallowed:
            return
        try:
            with side_effects.watching(state) as on_numbers:
                self._replay(arrays, Trial(_telling_row(arrays), None), state)
        finally:
            state.restore()
        for (place, kind), error in swallowed.items():
            if (place, kind) not in on_numbers:
                raise NotCompilable(f"{error}. {_ADVICE}").at(place)


def _telling_row(arrays: Sequence[np.ndarray]) -> int:
    return rehearsal.unlike_rows([array[:_FIRST_ROWS] for array in arrays])[0]


def _takes(executable: Executable, theta: np.ndarray) -> bool:
    return all(theta[index] == number for index, number in executable.fixed_theta)


def read_in_another_thread() -> NotCompilable:
    """The error for a function whose parameters would have to keep their numbers."""
    return NotCompilable(
        "cannot compile a function that reads a parameter in another thread: its number there would be "
        "fixed. Do all the work in one thread; compiled code uses the other cores by itself."
    )
