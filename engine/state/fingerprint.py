"""A quick test of whether any of many objects has changed. A compiled function makes it at every call.

It gathers all the watched objects into one list, with loops that run in C, and compares that with the list that it
gathered at first. The comparison has to go by identity, since `==` would take a Value for any other that has the same
number. A list keeps its items' addresses side by side in memory, so they are compared as one string of bytes.
"""

import ctypes
from collections.abc import Callable, Iterable
from gc import get_referents
from itertools import repeat
from operator import getitem
from typing import Any

import numpy as np

from .stand_ins import without_stand_ins

_BOUNDARY = (object(),)  # so that an item cannot slip from the end of one list to the start of the next
_LONG = 64  # from this length, it is quicker to read a list where it lies than to copy it
_ADDRESS_SIZE = ctypes.sizeof(ctypes.c_void_p)
_ITEMS = list.__basicsize__ - 2 * _ADDRESS_SIZE  # a list ends with a pointer to its items, and its capacity
_pointer_at: Callable[[int], Any] = ctypes.POINTER(ctypes.c_char).from_address


def address_reader(things: list[Any]) -> Callable[[], object]:
    """A function that gives, as bytes, the `id` of each thing that is in the list at that time.

    It is one call in C, so that no other thread can shorten the list between taking its length and reading it.
    """
    sizes = map(_ADDRESS_SIZE.__mul__, map(len, repeat(things)))
    return map(getitem, repeat(_pointer_at(id(things) + _ITEMS)), map(slice, sizes)).__next__


class Fingerprint:
    """Add the things to watch, `take` it, and from then on ask whether it `matches`."""

    def __init__(self) -> None:
        self.holders: list[object] = []  # what these refer to is watched, as the garbage collector sees it
        self.readers: list[Callable[[], object]] = []  # what these return is watched, by `==`
        self._collections: list[Iterable[object]] = []
        self._namespaces: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._arrays: list[memoryview] = []
        self._copies: list[bytearray] = []

    def add_items(self, collection: Iterable[object]) -> None:
        """Watch what is in a list, a set or a view of a dict. The caller has to keep the items alive."""
        if isinstance(collection, list) and len(collection) >= _LONG:
            self.readers.append(address_reader(collection))
        else:
            self._collections += collection, _BOUNDARY

    def add_entries(self, namespace: dict[str, Any], names: Iterable[str]) -> None:
        """Watch only these entries of a dict."""
        for name in names:
            self._namespaces.append(namespace)
            self._names.append(name)

    def add_array(self, array: np.ndarray, copy: bytearray) -> None:
        """Watch the memory of a contiguous array. Comparing it with a bytearray is one memcmp."""
        self._arrays.append(array.data)
        self._copies.append(copy)

    def take(self) -> None:
        """Remember how it all stands now."""
        self._holders = tuple(self.holders)
        # They are kept alive, so that no other object can come to have the address of one.
        self._objects = list(without_stand_ins(self._find_objects()))
        self._addresses = address_reader(self._objects)()
        self._readings = [(read, read()) for read in self.readers]

    def matches(self) -> bool:
        """Whether it all stands as it did."""
        try:
            objects = self._find_objects()
            if _pointer_at(id(objects) + _ITEMS)[: _ADDRESS_SIZE * len(objects)] != self._addresses:
                originals = without_stand_ins(objects)  # some function may be being recorded just now
                if originals is objects or address_reader(list(originals))() != self._addresses:
                    return False
            for read, reading in self._readings:
                if read() != reading:
                    return False
            return self._copies == self._arrays
        except (RuntimeError, ValueError):  # a dict has changed size in another thread, or a buffer has been closed
            return False

    def _find_objects(self) -> list[object]:
        objects = get_referents(*self._holders)
        for collection in self._collections:
            objects += collection
        if self._names:
            objects += map(dict.get, self._namespaces, self._names)
        return objects
