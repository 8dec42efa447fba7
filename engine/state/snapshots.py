"""The numbers of many Values as one array, which is read again only after some Value's `.data` has been set.

Setting any `.data` empties the dict `snapshots`. So an object that is kept there marks a period in which no number has
changed, and an array that was read in that period is still right.
"""

from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

import numpy as np

from ..core.node import snapshots
from ..core.pickling import stored
from ..core.tracers import numbers_of, tracers
from ..value import Value
from .fingerprint import address_reader
from .reporting import Opaque


@stored
class Snapshot(Opaque):
    """The numbers of some Values, in their order."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values = tuple(values)
        self._taken: tuple[object, np.ndarray] = object(), np.empty(0)  # a period, and the numbers in it

    @staticmethod
    def of(values: Iterable[Value], last: "Snapshot | None" = None) -> "Snapshot":
        """The caller's `last` snapshot, if it is of these very Values in this order. Otherwise a new one."""
        return last if last is not None and last.is_of(values) else Snapshot(values)

    def is_of(self, values: Iterable[Value]) -> bool:
        """Whether these are its Values, in their order."""
        return address_reader(values if type(values) is list else list(values))() == self._addresses

    def numbers(self) -> np.ndarray:
        """Their numbers now, in an array that cannot be changed."""
        if tracers and tracers.has_one_here():
            return np.array(numbers_of(self.values), object)
        period, numbers = self._taken
        if period is not snapshots.get("now"):
            now = current_period()
            written = snapshots.get(self._serials) if len(snapshots) > 1 else None
            numbers = _frozen(np.array(numbers_of(self.values), float)) if written is None else written
            self._taken = now, numbers
        return numbers

    def write(self, numbers: np.ndarray) -> None:
        """Set every Value's `.data`."""
        if tracers:
            for value in self.values:
                tracers.before_writing(value)
        try:
            for value, number in zip(self.values, numbers.tolist()):
                value._data = number
        finally:
            snapshots.clear()
        # An optimiser's step leaves the array here, where the compiled function of the same Values will find it.
        snapshots[self._serials] = numbers = _frozen(numbers)
        self._taken = current_period(), numbers

    @cached_property
    def _addresses(self) -> object:
        return address_reader(list(self.values))()

    @cached_property
    def _serials(self) -> bytes:
        return np.fromiter(map(attrgetter("serial"), self.values), np.int64).tobytes()

    def __reduce__(self) -> tuple[object, ...]:
        return Snapshot, (self.values,)


class _FrozenBytes(bytes):
    """The memory of a snapshot's array. Any other array, even a read-only one, may have a view that can be written."""


def _frozen(numbers: np.ndarray) -> np.ndarray:
    return np.frombuffer(_FrozenBytes(numbers.tobytes()), numbers.dtype)


def is_frozen(numbers: np.ndarray) -> bool:
    """Whether the array is a snapshot's, so that a copy of it never goes out of date."""
    return type(numbers.base) is _FrozenBytes


def current_period() -> object:
    """An object that stays the same until some Value's `.data` is set."""
    return snapshots.setdefault("now", object())
