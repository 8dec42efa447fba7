"""Notices a side effect under a branch. Compiled code has no place for one, since every row runs both sides."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...state import State, has_other_threads
from ...state.places import ITERATOR
from ...state.value_attributes import namespaces_of
from ...value import Value
from .joining import is_scalar


class Surroundings(NamedTuple):
    """What a function that is being recorded can reach, and how to take back what it does there."""

    state: State
    undo: Callable[[], None] = lambda: None  # for the next path
    start_again: Callable[[], object] = lambda: None  # for a new recording
    effects: Callable[[], Hashable] = lambda: None  # tells which places have been written to


class SameEffects:
    """For the whole function, which may overwrite something, as long as every path does."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.undo, self.written = surroundings.undo, surroundings.effects
        self._seen: set[Hashable] = set()

    def at_first_branch(self) -> None:
        """The whole function is watched from its start."""

    def before_next_path(self) -> None:
        """Take back what the last path has done."""
        self.undo()

    def allows(self, written: Hashable, result: object) -> bool:
        """Whether this path has written to the same places as the others."""
        if not isinstance(result, Exception):
            self._seen.add(written)
        return len(self._seen) <= 1


class NoEffects:
    """For a function that is forked on its own. It must change nothing that it can reach, even in its caller.

    Most calls never branch, so the watch begins only at the first branch. What the function has changed before that
    shows when it runs again. `states` keeps the last `State` of each function, for the next neuron to use.
    """

    def __init__(
        self, function: object, arguments: Sequence[Any], states: dict[int, State], may_copy_results: bool
    ) -> None:
        self._function, self._arguments, self._states = function, arguments, states
        self._may_copy_results = may_copy_results

    def at_first_branch(self) -> None:
        """Note how everything stands."""
        function, arguments = self._function, self._arguments
        self._bare_values = [argument for argument in arguments if isinstance(argument, Value)]
        if not all(map(is_scalar, arguments)) or namespaces_of(self._bare_values):
            self._bare_values, self._state = [], State(function, *arguments)
            return
        state = self._states.get(id(function))  # it keeps its function alive, so the id is no other's
        if state is None or state.changes():
            state = self._states[id(function)] = State(function)
        self._state = state

    def before_next_path(self) -> None:
        """There is nothing to undo."""

    def allows(self, written: Hashable, result: object) -> bool:
        """Whether nothing has changed. An iterator may have moved without showing it."""
        has_an_iterator = any(stream.what == ITERATOR for stream in self._state.streams)
        if written or has_an_iterator or namespaces_of(self._bare_values):
            return False
        return self._may_copy_results or not self._is_shared(result)

    def undo(self) -> None:
        """Take back what has changed, unless that may have been another thread's doing."""
        if not has_other_threads():
            self._state.restore()

    def written(self) -> Hashable:
        """Which places have been written to."""
        changes = self._state.changes()
        return changes.places or changes.is_out_of_reach

    def _is_shared(self, result: object) -> bool:
        """Whether it holds a list or the like that the caller knows by another name too."""
        if isinstance(result, np.ndarray):
            return self._state.reaches(result) or (result.base is not None and self._is_shared(result.base))
        if isinstance(result, list | dict) and self._state.reaches(result):
            return True
        parts = result.values() if isinstance(result, dict) else result if isinstance(result, list | tuple) else ()
        return any(map(self._is_shared, parts))
