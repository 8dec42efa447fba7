"""Remembers how some places in memory stood, to notice a change or to undo it."""

import copy
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...ops.methods import equality_tests
from .reporting import reports

ABSENT = object()
_LONGEST_LOG = 10_000
_BY_VALUE = (float, int, str, np.generic)


def _are_alike(now: object, was: object) -> bool:
    return type(now) is type(was) and isinstance(was, _BY_VALUE) and repr(now) == repr(was)


class Places:
    """Each kind of place is checked in the quickest way for it."""

    def __init__(self) -> None:
        self._entries: list[tuple[Any, object, object]] = []
        self._attributes: list[tuple[object, str, object]] = []
        self._readings: list[tuple[Callable[[], object], object]] = []
        self._containers: list[Any] = []
        self._copies: list[Any] = []
        self._arrays: list[tuple[np.ndarray, np.ndarray]] = []  # the copy keeps an object array's entries alive

    def entry(self, mapping: Any, key: object) -> object:
        """Watch a global, an attribute in a `__dict__`, or an entry of any dict. Gives what it holds."""
        self._entries.append((mapping, key, held := mapping.get(key, ABSENT)))
        return held

    def attribute(self, owner: object, name: str) -> object:
        """Watch a slot, or a closure's cell. Gives what it holds."""
        self._attributes.append((owner, name, held := getattr(owner, name, ABSENT)))
        return held

    def reading(self, read: Callable[[], object]) -> None:
        """Watch what `read` gives."""
        self._readings.append((read, read()))

    def container(self, container: object) -> None:
        """Watch all of a list, a dict or a set."""
        self._containers.append(container)
        self._copies.append(list(container) if isinstance(container, list) else copy.copy(container))

    def array(self, array: np.ndarray) -> None:
        """Watch all of an array."""
        self._arrays.append((array, np.array(array)))
        if array.flags.c_contiguous and array.dtype.kind in "fiubO":
            self._containers.append(array.data)  # comparing this with a bytearray is one memcmp
            self._copies.append(bytearray(array.tobytes()))
        else:
            self.reading(array.tobytes)

    def are_unchanged(self) -> bool:
        """Whether every place holds what it did."""
        try:
            for mapping, key, was in self._entries:
                if mapping.get(key, ABSENT) is not was and not _are_alike(mapping.get(key), was):
                    return False
            for owner, name, was in self._attributes:
                if getattr(owner, name, ABSENT) is not was and not _are_alike(getattr(owner, name), was):
                    return False
            # Lists compare their items by identity first, so a test of a Value's number means that it was replaced.
            tests = equality_tests[0]
            for read, was in self._readings:
                if read() != was:
                    return False
            return self._copies == self._containers and tests == equality_tests[0]
        except (AttributeError, TypeError, ValueError):  # such as an array where a number was
            return False

    def restore(self) -> None:
        """Put back what has changed."""
        for mapping, key, was in self._entries:
            if isinstance(mapping, dict) and mapping.get(key, ABSENT) is not was:
                mapping.pop(key) if was is ABSENT else mapping.update({key: was})
        for owner, name, was in self._attributes:
            if was is not ABSENT and getattr(owner, name, ABSENT) is not was:
                setattr(owner, name, was)
        for container, items in zip(self._containers, self._copies):
            if not isinstance(container, memoryview) and _identities(container) != _identities(items):
                container.clear()
                (container.extend if hasattr(container, "extend") else container.update)(items)
        for array, numbers in self._arrays:
            if array.flags.writeable and array.tobytes() != numbers.tobytes():
                array[...] = numbers

    def counters(self) -> list[Callable[[int], object]]:
        """For each number that has moved and list that has grown, what sets it as after some count of such steps."""
        changes: list[tuple[Callable[[object], None], Any, Any]] = []
        setters: list[Callable[[int], object]] = []
        for mapping, key, was in self._entries:
            changes += [(partial(operator.setitem, mapping, key), mapping.get(key), was)] * isinstance(mapping, dict)
        for owner, name, was in self._attributes:
            changes.append((partial(setattr, owner, name), getattr(owner, name, None), was))
        for array, numbers in self._arrays:
            for index in np.flatnonzero(array != numbers)[:8].tolist() if array.dtype.kind in "fi" else ():
                changes.append((partial(array.put, index), array.item(index), numbers.item(index)))
        for container, items in zip(self._containers, self._copies):
            if isinstance(container, list) and len(container) > len(items):
                setters.append(partial(_lengthen, container, container[len(items) :]))
            elif isinstance(container, list | dict) and len(container) == len(items):
                keys = container.keys() & items if isinstance(container, dict) else range(len(items))
                changes += [(partial(operator.setitem, container, key), container[key], items[key]) for key in keys]
        moved = [(put, now, was) for put, now, was in changes if {type(now), type(was)} <= {int, float} and now != was]
        return setters + [partial(_count_on, put, now - was) for put, now, was in moved]


def _count_on(put: Callable[[object], None], step: float, count: int) -> None:
    put(step * count)


def _lengthen(log: list[object], added: list[object], count: int) -> None:
    log[:] = added * min(count, _LONGEST_LOG)


def _identities(container: Any) -> list[int]:
    return [id(item) for item in (*container, *(container.values() if isinstance(container, dict) else ()))]


class Watch:
    """Two sets of places: those that report their changes, and the `others`."""

    def __init__(self) -> None:
        self.reporting, self.others = Places(), Places()
        self._count = -1

    def begin(self) -> None:
        """Call this once the places have been added."""
        self._count = reports.count

    def is_unchanged(self) -> bool:
        """Whether every place holds what it did."""
        if self._count != (count := reports.count):
            if not self.reporting.are_unchanged():
                return False
            self._count = count
        return self.others.are_unchanged()

    def restore(self) -> None:
        """Put back what has changed."""
        self.reporting.restore()
        self.others.restore()

    def counters(self) -> list[Callable[[int], object]]:
        """See `Places.counters`."""
        return self.reporting.counters() + self.others.counters()
