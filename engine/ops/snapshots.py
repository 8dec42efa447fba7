"""The numbers of many Values as one array, which is read again only after some Value's `.data` has been set."""

from collections.abc import Iterable
from weakref import WeakValueDictionary

import numpy as np

from ..numbers.recorders import snapshots, tracers
from ..value import Value
from .methods import equality_tests
from .node import numbers_of

_shared: "WeakValueDictionary[bytes, Snapshot]" = WeakValueDictionary()


class Snapshot:
    """One serves all who ask for the same Values, such as a compiled function and an optimiser."""

    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self._taken: tuple[object, np.ndarray] = None, np.empty(0)

    @staticmethod
    def of(values: Iterable[Value], last: "Snapshot | None" = None) -> "Snapshot":
        """The snapshot of these Values, in this order. It is quicker to find if it is the caller's `last` one."""
        tests = equality_tests[0]  # a list that tests no Value's number for equality holds the very same Values
        if last is not None and last.values == values and tests == equality_tests[0]:
            return last
        values = list(values)
        return _shared.setdefault(np.fromiter(map(id, values), np.uintp).tobytes(), Snapshot(values))

    def numbers(self) -> np.ndarray:
        """Their numbers now. Do not change the array."""
        if tracers and tracers.has_one_here():
            return np.array(numbers_of(tuple(self.values)), object)
        moment, numbers = self._taken
        if moment is not (now := _now()):
            self._taken = now, (numbers := np.array(numbers_of(tuple(self.values)), float))
        return numbers

    def write(self, numbers: np.ndarray) -> None:
        """Set every Value's `.data`."""
        for value in self.values if tracers else ():
            tracers.before_writing(value)
        for value, number in zip(self.values, numbers.tolist()):
            value._data = number
        snapshots.clear()
        self._taken = _now(), numbers.copy()

    def __reduce__(self) -> tuple[object, ...]:
        return Snapshot.of, (self.values,)


def _now() -> object:
    """An object that stays the same until some Value's `.data` is set."""
    return snapshots.get("now") or snapshots.setdefault("now", object())
